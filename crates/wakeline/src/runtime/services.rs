//! What a runtime has besides its executor, and how a thread finds it.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use wakeline_reactor::{BlockingPool, Reactor};

use super::RuntimeFlavor;

thread_local! {
    /// It has no destructor, so that a runtime can be dropped by another thread-local's.
    static CURRENT: ManuallyDrop<RefCell<Option<Arc<Services>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

#[derive(Debug)]
pub(crate) struct Services {
    pub(super) flavor: RuntimeFlavor,
    pub(super) reactor: Reactor,
    pub(crate) blocking: BlockingPool,
    #[cfg(feature = "tokio")]
    pub(super) tokio: Option<wakeline_compat::TokioContext>,
}

#[derive(Debug)]
pub(super) struct Entered<'a> {
    before: Option<Arc<Services>>,
    _reactor: wakeline_reactor::EnterGuard,
    #[cfg(feature = "tokio")]
    _tokio: Option<wakeline_compat::TokioGuard<'a>>,
    services: PhantomData<&'a Services>,
}

impl Services {
    pub(super) fn current() -> Option<Arc<Self>> {
        CURRENT.with(|current| current.borrow().clone())
    }

    pub(super) fn enter(self: &Arc<Self>) -> Entered<'_> {
        Entered {
            before: CURRENT.with(|current| current.replace(Some(self.clone()))),
            _reactor: self.reactor.enter(),
            #[cfg(feature = "tokio")]
            _tokio: self.tokio.as_ref().map(|tokio| tokio.enter()),
            services: PhantomData,
        }
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        CURRENT.with(|current| current.replace(self.before.take()));
    }
}
