//! Observers that show what an executor's tasks do.
//!
//! - [`Narrator`] writes a line for each spawn, poll, wake and end.
//! - [`Timeline`] keeps the latest of them, and saves a trace for Perfetto or an SVG picture.
//! - `Tracing`, with the feature `tracing`, reports them to that crate's subscriber.
//!
//! Each is a [`wakeline_core::Observer`], and does nothing until an executor is given it.
//!
//! ```
//! use std::sync::Arc;
//! use wakeline_trace::{Format, Timeline};
//!
//! let timeline = Arc::new(Timeline::new());
//! // Give `timeline.clone()` to a runtime builder's `observer`, and run the program.
//! let mut picture = Vec::new();
//! timeline.write(Format::Svg, &mut picture)?;
//! assert!(picture.starts_with(b"<svg"));
//! # std::io::Result::Ok(())
//! ```

mod narrator;
#[cfg(feature = "tracing")]
mod spans;
pub mod svg;
mod timeline;
mod words;

pub use narrator::Narrator;
#[cfg(feature = "tracing")]
pub use spans::{CurrentTask, Tracing};
pub use timeline::{Format, JsonText, Timeline, TimelineFile};
