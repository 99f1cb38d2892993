//! The names, stacks and hooks of a runtime's threads.

use std::sync::{Arc, OnceLock, Weak};
use std::{io, thread};

use wakeline_core::{ThreadStarter, contain_panic};

use crate::handle::{Handle, Parts};

/// The runtime that a new thread enters. It is set late and held weakly, because the thread pools
/// are parts of that runtime.
pub(crate) type Owner = Arc<OnceLock<Weak<Parts>>>;

type Hook<R = ()> = Arc<dyn Fn() -> R + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct ThreadSettings {
    pub(crate) name: Option<Hook<String>>,
    pub(crate) stack_size: Option<usize>,
    pub(crate) on_start: Option<Hook>,
    pub(crate) on_stop: Option<Hook>,
}

impl ThreadSettings {
    pub(crate) fn starter(&self, default_name: &'static str, owner: &Owner) -> ThreadStarter {
        let (settings, owner) = (self.clone(), owner.clone());
        ThreadStarter::new(move |body| {
            let (hooks, runtime) = (settings.clone(), owner.get().and_then(Weak::upgrade));
            settings.builder(default_name)?.spawn(move || {
                let _current = runtime.map(|parts| Handle(parts).enter_scope());
                hooks.run(body);
            })
        })
    }

    fn builder(&self, default_name: &str) -> io::Result<thread::Builder> {
        let name = self
            .name
            .as_ref()
            .map_or_else(|| default_name.to_owned(), |name| name());
        if name.contains('\0') {
            let reason = format!("the name {name:?} contains a NUL");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let builder = thread::Builder::new().name(name);
        Ok(self
            .stack_size
            .into_iter()
            .fold(builder, thread::Builder::stack_size))
    }

    fn run(&self, body: impl FnOnce()) {
        let call = |hook: &Option<Hook>| hook.iter().for_each(|hook| contain_panic(&**hook));
        call(&self.on_start);
        body();
        call(&self.on_stop);
    }
}
