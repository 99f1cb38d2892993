//! The commands that save a timeline.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use wakeline_inspect::console::wire::{Item, Request, TimelineFormat};
use wakeline_trace::Format;

use crate::client::Client;

/// Saves the next `duration`, or else what the flight recorder has. A file that is there
/// is replaced only by a whole recording.
pub(crate) fn save(socket: &Path, file: &Path, duration: Option<Duration>) -> Result<()> {
    let format = match Format::from_path(file)? {
        Format::Svg => TimelineFormat::Svg,
        _ => TimelineFormat::Json,
    };
    let saving = || format!("save timeline to {file:?}");
    ensure!(!file.is_dir(), "{}: it is a directory", saving());
    let folder = file.parent().with_context(saving)?;
    let mut drafts = tempfile::Builder::new();
    // As for any new file, the umask decides.
    drafts.permissions(Permissions::from_mode(0o666));
    // Tried now, so that a bad path costs no recording. Ctrl-C then leaves nothing behind.
    drop(drafts.tempfile_in(folder).with_context(saving)?);

    let request = duration.map_or(Request::Recorded(format), |it| {
        Request::Timeline(format, it)
    });
    let mut contents = Vec::new();
    let mut dropped = 0;
    Client::connect(socket)?.ask(request, |item| {
        match item {
            Item::Bytes(bytes) => contents.extend_from_slice(&bytes),
            Item::Dropped(events) => dropped = events,
            _ => {}
        }
        Ok(())
    })?;
    let mut draft = drafts.tempfile_in(folder).with_context(saving)?;
    draft.write_all(&contents).with_context(saving)?;
    draft.persist(file).with_context(saving)?;
    if dropped > 0 && duration.is_some() {
        eprintln!("warning: the timeline filled up, and its first {dropped} events were dropped");
    }
    Ok(())
}
