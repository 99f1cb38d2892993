//! The shortest way into async code.

use super::Builder;

/// Runs `future` on a new current-thread runtime, and then shuts that down.
///
/// # Panics
///
/// If the runtime can't be built, or inside an async task.
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    match Builder::new_current_thread().build() {
        Ok(runtime) => runtime.block_on(future),
        Err(error) => panic!("could not build a runtime: {error}"),
    }
}
