//! Data folders take seconds to initialise, so a fresh one is kept in the user's cache and copied.

use anyhow::{Context, Result, bail};
use picklock_nemesis::process::Process;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek};
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use tempfile::TempDir;
use tokio::process::Command;
use tokio::task::spawn_blocking;

pub struct Template(Option<PathBuf>);

impl Template {
    /// `recipe` is all that decides the folder's content, the server's version included.
    pub fn new(service: &str, recipe: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        // Users who share a cache cannot read each other's files.
        (recipe, super::user_id()).hash(&mut hasher);
        let name = format!("picklock/{service}-{:016x}", hasher.finish());
        Self(dirs::cache_dir().map(|cache| cache.join(name)))
    }

    /// Fills the empty folder `data` with files for `owner`, by `initialise` if none are kept.
    pub async fn fill(
        self,
        data: &Path,
        owner: Option<u32>,
        initialise: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let data = data.to_owned();
        match self.0 {
            Some(kept) if kept.is_dir() => {
                let trouble = format!("cannot copy {}; it is safe to delete", kept.display());
                let copying = spawn_blocking(move || copy(&kept, &data, owner));
                copying.await?.context(trouble)
            }
            Some(kept) => {
                initialise.await?;
                // It fails if another run came first or the cache is read-only. Neither matters.
                let _ = spawn_blocking(move || keep(&data, &kept)).await?;
                Ok(())
            }
            None => initialise.await,
        }
    }
}

/// The template appears whole or not at all.
fn keep(data: &Path, kept: &Path) -> io::Result<()> {
    let cache = kept.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(cache)?;
    let draft = TempDir::new_in(cache)?;
    copy(data, draft.path(), None)?;
    fs::rename(draft.path(), kept)
}

fn copy(from: &Path, to: &Path, owner: Option<u32>) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            fs::create_dir(&target)?;
            copy(&entry.path(), &target, owner)?;
        } else {
            fs::copy(entry.path(), &target)?;
        }
        chown(target, owner, owner)?;
    }
    Ok(())
}

/// Runs one of a server's tools to its end, and gives what it printed.
pub async fn output(mut command: Command, input: &str) -> Result<String> {
    let program = command.as_std().get_program().to_owned();
    let mut log = tempfile::tempfile()?;
    command
        .stdin(Stdio::piped())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    let mut process = Process::spawn(command).await?;
    if let Some(mut stdin) = process.stdin.take() {
        // A tool that does not read says why by its status.
        let _ = tokio::io::copy(&mut input.as_bytes(), &mut stdin).await;
    }
    let status = process.ended().await;
    let mut printed = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut printed)?;
    let printed = String::from_utf8_lossy(&printed).trim().to_owned();
    if status != 0 {
        bail!(
            "{} ended with status {status}:\n{printed}",
            program.display()
        );
    }
    Ok(printed)
}
