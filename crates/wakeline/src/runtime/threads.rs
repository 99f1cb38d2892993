//! The names, stacks and hooks of a runtime's threads.

use std::sync::Arc;
use std::{io, thread};

use wakeline_core::{ThreadStarter, contain_panic};

type Hook<R = ()> = Arc<dyn Fn() -> R + Send + Sync>;

#[derive(Clone, Default)]
pub(super) struct ThreadSettings {
    pub(super) name: Option<Hook<String>>,
    pub(super) stack_size: Option<usize>,
    pub(super) on_start: Option<Hook>,
    pub(super) on_stop: Option<Hook>,
}

impl ThreadSettings {
    /// `around` is called on each new thread, with everything else that the thread is to do.
    pub(super) fn starter(
        &self,
        default_name: &'static str,
        around: impl Fn(Box<dyn FnOnce()>) + Clone + Send + Sync + 'static,
    ) -> ThreadStarter {
        let settings = self.clone();
        ThreadStarter::new(move |body| {
            let (hooks, around) = (settings.clone(), around.clone());
            settings
                .builder(default_name)?
                .spawn(move || around(Box::new(move || hooks.run(body))))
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
