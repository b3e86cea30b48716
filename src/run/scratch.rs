//! The temporary folder for the servers' data.

use anyhow::{Context, Result};
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;
use tempfile::TempDir;

const PREFIX: &str = "picklock-data-";
/// A folder this young may not have been locked yet.
const GRACE: Duration = Duration::from_secs(60);

/// Locked while in use, so that a later run can remove one that a killed harness left.
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        for entry in fs::read_dir(std::env::temp_dir())
            .into_iter()
            .flatten()
            .flatten()
        {
            if entry.file_name().to_string_lossy().starts_with(PREFIX) {
                remove_if_abandoned(&entry.path());
            }
        }
        let folder = TempDir::with_prefix(PREFIX).context("cannot make a temporary folder")?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        Ok(Self {
            folder,
            _lock: lock,
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_if_abandoned(path: &Path) -> Option<()> {
    let metadata = fs::symlink_metadata(path)
        .ok()
        .filter(fs::Metadata::is_dir)?;
    metadata
        .modified()
        .ok()?
        .elapsed()
        .ok()
        .filter(|&age| age > GRACE)?;
    File::open(path).ok()?.try_lock().ok()?;
    fs::remove_dir_all(path).ok()
}
