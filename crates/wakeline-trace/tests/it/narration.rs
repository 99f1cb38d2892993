use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex};

use wakeline_executor::Handle;
use wakeline_trace::Narrator;

use crate::{AWKWARD_NAME, child_and_parent, observe};

/// Hands what is written to a closure.
struct Sink<F>(F);

impl<F: FnMut(&[u8]) -> io::Result<()>> Write for Sink<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.0)(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn each_step_is_one_line_and_all_are_flushed_at_shutdown() {
    let text = Arc::new(Mutex::new(Vec::new()));
    let same = text.clone();
    let sink = Sink(move |bytes: &[u8]| same.lock().unwrap().write_all(bytes));
    let narrator = Arc::new(Narrator::new(BufWriter::new(sink)));
    let (child, parent) = observe(narrator.clone(), child_and_parent);

    let named = format!("task {child} {AWKWARD_NAME:?}");
    let expected = [
        format!("{named} spawned at "),
        format!("task {parent} spawned at "),
        format!("{named} polled"),
        format!("{named} pending on socket read"),
        format!("{named} woken during its poll"),
        format!("task {parent} polled"),
        format!("task {parent} pending on task {child}"),
        format!("{named} polled"),
        format!("{named} completed"),
        format!("task {parent} woken by task {child}"),
        format!("task {parent} polled"),
        format!("task {parent} completed"),
    ];
    let text = String::from_utf8(text.lock().unwrap().clone()).unwrap();
    assert_eq!(text.lines().count(), expected.len(), "{text}");
    for (line, expected) in text.lines().zip(expected) {
        let words: Vec<_> = line.split_whitespace().skip(2).collect();
        assert!(words.join(" ").starts_with(&expected), "{expected}\n{text}");
    }
}

#[test]
fn a_writer_that_fails_or_calls_back_stops_nothing() {
    let to_call = Arc::new(Mutex::new(None::<Handle>));
    let call = to_call.clone();
    let (inner, spawned) = std::sync::mpsc::channel();
    let sink = Sink(move |_: &[u8]| {
        if let Some(handle) = call.lock().unwrap().take() {
            inner.send(handle.spawn(async {})).unwrap();
        }
        Err(io::ErrorKind::BrokenPipe.into())
    });
    let outer = observe(Narrator::new(sink), move |handle| {
        *to_call.lock().unwrap() = Some(handle.clone());
        handle.spawn(async {})
    });
    assert!(outer.is_finished() && spawned.try_recv().unwrap().is_finished());
}
