//! Sleeps, timeouts and intervals that work under any executor.
//!
//! A timer is never early, and is not rounded to a millisecond. It costs no thread: it is an entry
//! in the wheel of whichever reactor serves the thread that polls it.
//!
//! ```
//! use wakeline_timer::{Duration, sleep, timeout};
//!
//! futures::executor::block_on(async {
//!     let slow = sleep(Duration::from_secs(60));
//!     assert!(timeout(Duration::from_micros(200), slow).await.is_err());
//! });
//! ```

#![forbid(unsafe_code)]

pub mod coarse;
pub mod error;
mod instant;
mod interval;
mod pause;
mod sleep;
mod timeout;

#[doc(no_inline)]
pub use std::time::Duration;

pub use instant::Instant;
pub use interval::{Interval, MissedTickBehavior, interval, interval_at};
pub use pause::{advance, pause, resume};
pub use sleep::{Sleep, TimerFuture, sleep, sleep_until};
pub use timeout::{Timeout, timeout, timeout_at};
