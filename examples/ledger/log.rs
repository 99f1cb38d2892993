//! A log of lines on the disk, which keeps through a power loss every line that it has accepted.

use std::io;

use wakeline::fs::{self, File};
use wakeline::io::{AsyncWriteExt, BufWriter};

use crate::Bug;

const LOG: &str = "ledger.log";
const DRAFT: &str = "ledger.log.new";
/// How many lines are appended before the file is written anew, as a real log is to compact it.
const REWRITE_EVERY: usize = 3;

pub(crate) struct Log {
    lines: Vec<String>,
    file: BufWriter<File>,
    bug: Option<Bug>,
}

impl Log {
    /// Recovers the lines up to the first that is torn.
    pub(crate) async fn open(bug: Option<Bug>) -> io::Result<Self> {
        let text = match fs::read_to_string(LOG).await {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            text => text?,
        };
        let is_whole = |line: &&str| line.ends_with('\n') && !line.contains('\0');
        let lines = text.split_inclusive('\n').take_while(is_whole);
        let lines: Vec<_> = lines.map(str::to_owned).collect();
        let file = rewrite(&lines, bug).await?;
        Ok(Self { lines, file, bug })
    }

    pub(crate) fn lines(&self) -> &[String] {
        &self.lines
    }

    pub(crate) async fn append(&mut self, line: &str) -> io::Result<()> {
        self.file.write_all(line.as_bytes()).await?;
        // A line goes from the program's buffer to the kernel's, and from there to the disk.
        if self.bug != Some(Bug::NoFlush) {
            self.file.flush().await?;
        }
        if self.bug != Some(Bug::NoSync) {
            self.file.get_ref().sync_data().await?;
        }
        self.lines.push(line.to_owned());
        if self.lines.len().is_multiple_of(REWRITE_EVERY) {
            self.file = rewrite(&self.lines, self.bug).await?;
        }
        Ok(())
    }
}

/// Replaces the log in one step, so that a crash leaves either the old file or the new one.
async fn rewrite(lines: &[String], bug: Option<Bug>) -> io::Result<BufWriter<File>> {
    let mut file = File::create(DRAFT).await?;
    file.write_all(lines.concat().as_bytes()).await?;
    file.flush().await?;
    if bug != Some(Bug::RenameBeforeSync) {
        file.sync_all().await?;
    }
    fs::rename(DRAFT, LOG).await?;
    // A name belongs to its directory.
    File::open(".").await?.sync_all().await?;
    if bug == Some(Bug::RenameBeforeSync) {
        file.sync_all().await?;
    }
    Ok(BufWriter::new(file))
}
