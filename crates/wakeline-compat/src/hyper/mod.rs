//! hyper's runtime traits.

#[allow(unsafe_code)]
mod cursor;
mod executor;
mod io;
mod timer;

pub use executor::HyperExecutor;
pub use io::HyperIo;
pub use timer::HyperTimer;
