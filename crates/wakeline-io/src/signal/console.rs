//! The console control handler on Windows. The system runs it on a new thread, where it may wake
//! the listeners itself.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock};
use std::{io, thread};

use wakeline_core::util::lock;
use windows_sys::Win32::System::Console::{
    CTRL_BREAK_EVENT, CTRL_C_EVENT, CTRL_SHUTDOWN_EVENT, SetConsoleCtrlHandler,
};
use windows_sys::core::BOOL;

use super::listener::{Arrivals, Listener};
use crate::error::during;

const EVENTS: usize = CTRL_SHUTDOWN_EVENT as usize + 1;

/// Set for each event that has ever been listened for.
static HANDLED: [OnceLock<Arrivals>; EVENTS] = [const { OnceLock::new() }; EVENTS];

pub(super) fn listen(event: u32) -> io::Result<Listener> {
    install().map_err(|error| during("listen for console events", error))?;
    Ok(Listener::new(
        HANDLED[event as usize].get_or_init(Arrivals::default),
    ))
}

pub(super) fn listen_for_ctrl_c() -> io::Result<Listener> {
    listen(CTRL_C_EVENT)
}

/// The handler wakes the listeners itself.
#[derive(Debug, Default)]
pub(super) struct Relay(());

impl Relay {
    pub(super) fn watch(&mut self, _: &mut std::task::Context<'_>) -> io::Result<()> {
        Ok(())
    }
}

#[allow(unsafe_code)]
fn install() -> io::Result<()> {
    static INSTALLED: Mutex<bool> = Mutex::new(false);

    let mut installed = lock(&INSTALLED);
    // SAFETY: `handle` has the signature that the system expects, and may run on any thread.
    if !*installed && unsafe { SetConsoleCtrlHandler(Some(handle), 1) } == 0 {
        return Err(io::Error::last_os_error());
    }
    *installed = true;
    Ok(())
}

/// Returns whether the event is dealt with. If not, the next handler gets it.
extern "system" fn handle(event: u32) -> BOOL {
    let Some(arrivals) = HANDLED.get(event as usize).and_then(OnceLock::get) else {
        return 0;
    };
    let heard = arrivals.listeners.load(SeqCst) > 0;
    arrivals.record();
    arrivals.event.notify_all();
    match event {
        CTRL_C_EVENT | CTRL_BREAK_EVENT => 1,
        // The process is ended as soon as the handler returns, so leave it the time to clean up.
        _ if heard => loop {
            thread::park();
        },
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use wakeline_testkit::{WakeCount, watchdog};
    use windows_sys::Win32::System::Console::{CTRL_CLOSE_EVENT, CTRL_LOGOFF_EVENT};

    use super::*;
    use crate::signal::windows::{ctrl_break, ctrl_close};

    #[test]
    fn an_event_wakes_its_listeners_and_one_with_none_is_passed_on() {
        watchdog(|| {
            let (mut listener, task) = (ctrl_break().unwrap(), WakeCount::default());
            let mut heard = Box::pin(listener.recv());
            assert!(task.poll(&mut heard).is_pending());
            assert_eq!((handle(CTRL_LOGOFF_EVENT), task.wakes()), (0, 0));
            assert_eq!((handle(CTRL_BREAK_EVENT), task.wakes()), (1, 1));
            assert_eq!(block_on(heard), Some(()));
        });
    }

    #[test]
    fn the_handler_of_a_close_does_not_return_while_it_is_heard() {
        watchdog(|| {
            let mut listener = ctrl_close().unwrap();
            let handler = thread::spawn(|| handle(CTRL_CLOSE_EVENT));
            block_on(listener.recv());
            drop(listener);
            assert_eq!(handle(CTRL_CLOSE_EVENT), 0);
            assert!(!handler.is_finished());
        });
    }
}
