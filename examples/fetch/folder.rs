//! The output folder. A file gets its name only when it is complete, and never another file's.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use tempfile::TempPath;
use wakeline::fs::{self, File};
use wakeline::http::Url;
use wakeline::task::spawn_blocking;

/// Leaves room for a number within the usual limit of 255 bytes.
const MAX_NAME: usize = 200;

pub(crate) struct Folder {
    path: PathBuf,
    /// How often each name has been tried, so that a thousand `index.html` take a thousand tries.
    tries: RefCell<HashMap<String, usize>>,
}

impl Folder {
    pub(crate) async fn create(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path).await?;
        let (path, tries) = (path.to_owned(), RefCell::default());
        Ok(Self { path, tries })
    }

    /// A new hidden file, which is removed when its `TempPath` is dropped.
    pub(crate) async fn begin(&self) -> io::Result<(File, TempPath)> {
        let folder = self.path.clone();
        let create = move || {
            // Opened here, so that it has the usual permissions rather than a temporary file's.
            let open = |path: &Path| std::fs::File::create_new(path);
            tempfile::Builder::new()
                .suffix(".part")
                .make_in(folder, open)
        };
        let (file, part) = spawn_blocking(create).await??.into_parts();
        Ok((File::from_std(file), part))
    }

    /// Gives `part` the first free name among `a.txt`, `a-2.txt`, `a-3.txt` and so on.
    pub(crate) async fn keep(&self, mut part: TempPath, wanted: String) -> io::Result<String> {
        loop {
            let name = self.next_name(&wanted);
            let path = self.path.join(&name);
            match spawn_blocking(move || part.persist_noclobber(path)).await? {
                Ok(()) => return Ok(name),
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                    part = taken.path;
                }
                Err(failed) => return Err(failed.error),
            }
        }
    }

    fn next_name(&self, wanted: &str) -> String {
        let mut tries = self.tries.borrow_mut();
        let tries = tries.entry(wanted.to_owned()).or_default();
        *tries += 1;
        match (*tries, wanted.split_once('.')) {
            (1, _) => wanted.to_owned(),
            (number, Some((stem, extension))) => format!("{stem}-{number}.{extension}"),
            (number, None) => format!("{wanted}-{number}"),
        }
    }
}

/// A name from the URL's last segment: one visible, ordinary file on any system.
///
/// The server has no say in it, by a redirect or by a header.
pub(crate) fn file_name(url: &Url) -> String {
    let segment = url.path().rsplit('/').next().unwrap_or_default();
    let mut name = String::new();
    for c in percent_decode_str(segment).decode_utf8_lossy().chars() {
        if name.len() < MAX_NAME {
            name.push(if is_harmless(c) { c } else { '_' });
        }
    }
    match name
        .trim_start_matches(['.', ' ', '-'])
        .trim_end_matches(['.', ' '])
    {
        "" => "index.html".to_owned(),
        name if is_windows_device(name) => format!("_{name}"),
        name => name.to_owned(),
    }
}

/// Outside ASCII, words need more than letters and digits: combining marks and joiners, for a start.
/// So all is kept but for what hides or reorders text.
fn is_harmless(c: char) -> bool {
    match c {
        '\0'..='\x7f' => c.is_ascii_alphanumeric() || " .-_+,=@()[]".contains(c),
        // Bidirectional controls.
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' => false,
        // Invisible characters, and more of those controls.
        '\u{ad}' | '\u{200b}' | '\u{2060}'..='\u{206f}' | '\u{feff}' => false,
        _ => !c.is_control() && !c.is_whitespace() && c != char::REPLACEMENT_CHARACTER,
    }
}

fn is_windows_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    let stem = stem.trim_end().to_ascii_uppercase();
    let port = stem.strip_suffix(char::is_numeric);
    matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL") || matches!(port, Some("COM" | "LPT"))
}
