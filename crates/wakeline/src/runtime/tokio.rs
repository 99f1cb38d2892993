//! The hook and the thread behind [`Builder::tokio_context`](super::Builder::tokio_context).

use std::any::Any;
use std::sync::Arc;
use std::{io, thread};

use wakeline_compat::{TokioContext, TokioGuard};
use wakeline_runtime::{Builder, ContextHook, Handle, Runtime};

#[derive(Debug)]
struct Hook(Arc<TokioContext>);

self_cell::self_cell! {
    /// tokio's guard, with the context that it borrows.
    struct Entered {
        owner: Arc<TokioContext>,
        #[covariant]
        dependent: TokioGuard,
    }
}

impl ContextHook for Hook {
    fn enter(&self) -> Box<dyn Any> {
        Box::new(Entered::new(self.0.clone(), |context| context.enter()))
    }

    fn on_shutdown(&self) {
        self.0.stop();
    }
}

pub(super) fn build(builder: &mut Builder) -> io::Result<Runtime> {
    let (context, driver) = TokioContext::new()?;
    if is_drop_in(&context) {
        return builder.build();
    }
    let hook = Arc::new(Hook(Arc::new(context)));
    let built = builder.context_hook(Some(hook)).build();
    builder.context_hook(None);
    let runtime = built?;
    let handle = runtime.handle().clone();
    let thread = thread::Builder::new().name("wakeline-tokio".to_owned());
    thread.spawn(move || {
        // So that a task that tokio spawned can spawn ours in turn.
        let _runtime = handle.enter();
        driver.run();
    })?;
    Ok(runtime)
}

/// If tokio is patched with the drop-in, its runtime is one of ours.
fn is_drop_in(context: &TokioContext) -> bool {
    let current = || Handle::try_current().ok().map(|handle| handle.id());
    let outside = current();
    let _entered = context.enter();
    current() != outside
}
