//! Executors that are not ours.

pub use futures::executor::block_on as on_futures;
pub use smol::block_on as on_smol;

/// Runs `future` on a tokio runtime whose own drivers are off.
pub fn on_tokio<F: Future>(future: F) -> F::Output {
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.expect("tokio starts").block_on(future)
}

/// Turns `async fn name() { .. }` into the tests `name::on_futures`, `name::on_smol` and
/// `name::on_tokio`, each under the watchdog.
#[macro_export]
macro_rules! on_foreign_executors {
    ($(async fn $name:ident() $body:block)*) => {$(
        async fn $name() $body

        mod $name {
            $crate::on_foreign_executors!(@tests $name: on_futures on_smol on_tokio);
        }
    )*};
    (@tests $name:ident: $($peer:ident)*) => {$(
        #[test]
        fn $peer() {
            $crate::watchdog(|| $crate::peers::$peer(super::$name()));
        }
    )*};
}
