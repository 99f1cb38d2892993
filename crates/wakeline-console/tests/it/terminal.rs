//! The console on a pseudo-terminal, whose screen an emulator keeps.

use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::path::Path;
use std::process::{Child, ExitStatus};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use pty_process::Size;
use pty_process::blocking::{Command, Pts, Pty};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};
use wakeline_testkit::eventually;

use crate::program::CONSOLE;

pub(crate) struct Terminal {
    console: Child,
    pty: Arc<Pty>,
    pts: Pts,
    emulator: Arc<Mutex<vt100::Parser>>,
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().unwrap()
}

impl Terminal {
    /// At 80 by 24. It returns once the first snapshot is on the screen.
    pub(crate) fn open(socket: &Path) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(24, 80)).unwrap();
        let mut command = Command::new(CONSOLE).arg(socket).env("TERM", "xterm");
        let terminal = Self {
            console: command.spawn_borrowed(&pts).unwrap(),
            pty: Arc::new(pty),
            pts,
            emulator: Arc::new(Mutex::new(vt100::Parser::new(cells(24), cells(80), 0))),
        };
        let (pty, emulator) = (terminal.pty.clone(), terminal.emulator.clone());
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(len @ 1..) = (&*pty).read(&mut bytes) {
                emulator.lock().unwrap().process(&bytes[..len]);
            }
        });
        terminal.shows(&["pid ", "q quit"]);
        terminal
    }

    pub(crate) fn press(&self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    pub(crate) fn resize(&self, rows: u16, columns: u16) {
        let mut emulator = self.emulator.lock().unwrap();
        emulator.screen_mut().set_size(cells(rows), cells(columns));
        self.pty.resize(Size::new(rows, columns)).unwrap();
    }

    /// Waits for a screen that satisfies `condition`, and returns it.
    #[track_caller]
    pub(crate) fn until(&self, condition: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let emulator = self.emulator.lock().unwrap();
            let screen = Vec::from_iter(emulator.screen().rows(0, u16::MAX)).join("\n");
            drop(emulator);
            if condition(&screen) {
                return screen;
            }
            assert!(start.elapsed().as_secs() < 60, "the screen:\n{screen}");
            thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub(crate) fn shows(&self, texts: &[&str]) -> String {
        self.until(|screen| texts.iter().all(|text| screen.contains(text)))
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.console), signal).unwrap();
    }

    /// Whether it echoes and edits lines, and has its own screen and cursor.
    pub(crate) fn is_restored(&self) -> bool {
        let modes = tcgetattr(&self.pts).unwrap().local_modes;
        let emulator = self.emulator.lock().unwrap();
        modes.contains(LocalModes::ECHO | LocalModes::ICANON)
            && !emulator.screen().alternate_screen()
            && !emulator.screen().hide_cursor()
    }

    pub(crate) fn exit_status(&mut self) -> ExitStatus {
        eventually("it exits", || self.console.try_wait().unwrap().is_some());
        self.console.wait().unwrap()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.console.kill();
        let _ = self.console.wait();
    }
}
