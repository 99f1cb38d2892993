//! `#[wakeline::main]` and `#[wakeline::test]`, which run an `async fn` on a new runtime.
//!
//! Use them through the `wakeline` crate, which the code that they write refers to.

#![forbid(unsafe_code)]

mod expand;
mod options;
#[cfg(test)]
mod tests;

use proc_macro::TokenStream;

use options::{Api, Entry};

/// Runs an `async fn` on a new runtime, which is dropped when the function returns.
///
/// | option | meaning | default |
/// |---|---|---|
/// | `flavor` | `"multi_thread"` or `"current_thread"` | `"multi_thread"` |
/// | `worker_threads` | the size of a multi-thread runtime | one per core |
/// | `start_paused` | whether a current-thread runtime's clock starts paused | `false` |
/// | `name` | the runtime's name | none |
/// | `crate` | the path of `wakeline`, if it is renamed or re-exported | `"::wakeline"` |
///
/// Any other function may carry it too, with arguments. Each call then builds a runtime.
///
/// # Panics
///
/// The function panics if the runtime cannot be built.
///
/// ```ignore
/// #[wakeline::main(worker_threads = 2)]
/// async fn main() {
///     let answer = wakeline::spawn(async { 42 }).await.unwrap();
///     assert_eq!(answer, 42);
/// }
/// ```
#[proc_macro_attribute]
pub fn main(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::expand(Api::Wakeline, Entry::Main, options.into(), item.into()).into()
}

/// Makes an `async fn` a test, with a runtime of its own.
///
/// It takes the options of [`macro@main`], but `flavor` defaults to `"current_thread"`.
///
/// With `seeds = N` the test runs N times, each on a new current-thread runtime with a paused clock
/// and another seed. The seed fixes the order of ready tasks, of timers due together and of
/// `select!` branches. The first seed that fails is printed, and `WAKELINE_SEED=<seed>` replays it.
/// A seeded test must not depend on other threads.
///
/// ```ignore
/// #[wakeline::test(seeds = 100)]
/// async fn either_branch_may_win() {
///     let winner = wakeline::select! { n = async { 1 } => n, n = async { 2 } => n };
///     assert!(winner == 1 || winner == 2);
/// }
/// ```
#[proc_macro_attribute]
pub fn test(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::expand(Api::Wakeline, Entry::Test, options.into(), item.into()).into()
}

/// Runs an `async fn` on a new runtime with I/O and timers, which is dropped when the function
/// returns. Tasks that are still running then are cancelled.
///
/// | option | meaning | default |
/// |---|---|---|
/// | `flavor` | `"multi_thread"`, `"current_thread"` or `"local"` | `"multi_thread"` |
/// | `worker_threads` | the size of a multi-thread runtime | one per core |
/// | `start_paused` | whether the clock starts paused; it needs one thread and `test-util` | `false` |
/// | `name` | the runtime's name | none |
/// | `crate` | the path of `tokio`, if it is renamed | `"tokio"` |
///
/// # Panics
///
/// The function panics if the runtime cannot be built, or if it is called from async code.
///
/// ```ignore
/// #[tokio::main(worker_threads = 2)]
/// async fn main() {
///     let answer = tokio::spawn(async { 42 }).await.unwrap();
///     assert_eq!(answer, 42);
/// }
/// ```
#[doc(hidden)]
#[proc_macro_attribute]
pub fn tokio_main(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::expand(Api::Tokio, Entry::Main, options.into(), item.into()).into()
}

/// Makes an `async fn` a test, with a runtime of its own.
///
/// It takes the options of `#[tokio::main]`, but `flavor` defaults to `"current_thread"`. On that
/// flavor, `WAKELINE_SEED=<seed>` makes the seed decide the order of the ready tasks. With
/// `start_paused = true`, the clock jumps to the next timer whenever every task waits.
///
/// ```ignore
/// #[tokio::test(start_paused = true)]
/// async fn an_hour_passes_at_once() {
///     tokio::time::sleep(std::time::Duration::from_secs(3600)).await;
/// }
/// ```
#[doc(hidden)]
#[proc_macro_attribute]
pub fn tokio_test(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::expand(Api::Tokio, Entry::Test, options.into(), item.into()).into()
}
