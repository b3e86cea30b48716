//! A run's folder and the files in it.

use crate::error::OrMisuse;
use crate::misuse;
use crate::schedule::{self, Schedule};
use anyhow::{Context, Result};
use picklock_checker::Judgement;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File};
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};

pub const HISTORY: &str = "history.jsonl";
pub const RESULT: &str = "result.json";
/// The scenes as they were played, with their steps resolved.
pub const SCENES: &str = "scenes.jsonl";
/// The named messages between clients and servers, heartbeats aside.
pub const MESSAGES: &str = "messages.jsonl";
pub const LOGS: &str = "logs";
const DEFAULT_PARENT: &str = "picklock-runs";

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// Takes `chosen`, or else a new folder whose name starts with `name`.
    pub fn claim(chosen: Option<&Path>, name: &str) -> Result<Self> {
        if let Some(path) = chosen {
            let Some(folder) = Self::try_claim(path)? else {
                misuse!(
                    "{} already holds a run; choose another --out, or remove it",
                    path.display()
                );
            };
            return Ok(folder);
        }
        let mut path = Path::new(DEFAULT_PARENT).join(name);
        for attempt in 2.. {
            if let Some(folder) = Self::try_claim(&path)? {
                return Ok(folder);
            }
            path.set_file_name(format!("{name}-{attempt}"));
        }
        unreachable!("some name is free")
    }

    /// Making the logs' folder is the claim, so that two runs cannot both get it.
    fn try_claim(path: &Path) -> Result<Option<Self>> {
        if [HISTORY, RESULT, schedule::FILE_NAME]
            .iter()
            .any(|file| path.join(file).exists())
        {
            return Ok(None);
        }
        fs::create_dir_all(path)
            .or_misuse(format_args!("cannot make the folder {}", path.display()))?;
        match fs::create_dir(path.join(LOGS)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
            made => made
                .map(|()| Some(Self(path.to_owned())))
                .or_misuse(format_args!("cannot write in {}", path.display())),
        }
    }

    /// A folder for one play among many.
    pub fn inner(&self, name: impl AsRef<Path>) -> Result<Self> {
        let path = self.0.join(name);
        fs::create_dir_all(&path).with_context(|| format!("cannot make {}", path.display()))?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn create(&self, name: &str) -> Result<File> {
        let path = self.0.join(name);
        File::create(&path).with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn write_schedule(&self, schedule: &Schedule) -> Result<()> {
        self.write_json(schedule::FILE_NAME, schedule)
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let path = self.0.join(name);
        let text = serde_json::to_string_pretty(value)? + "\n";
        // Half a file would keep the rest of the folder from being read.
        fs::write(&path, text)
            .inspect_err(|_| drop(fs::remove_file(&path)))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// A result that cannot be saved is no pass, but its findings are still to be told.
    pub fn save_result<T: Serialize + AsMut<Judgement>>(&self, mut result: T) -> T {
        if let Err(error) = self.write_json(RESULT, &result) {
            result.as_mut().doubt(format!("{error:#}"));
        }
        result
    }

    /// Makes this folder stand for the play in `other` too.
    pub fn adopt(&self, other: &Self) -> Result<()> {
        for name in [HISTORY, schedule::FILE_NAME, SCENES, MESSAGES] {
            fs::copy(other.0.join(name), self.0.join(name))
                .with_context(|| format!("cannot copy {name}"))?;
        }
        Ok(())
    }

    pub fn remove(self) -> Result<()> {
        fs::remove_dir_all(&self.0).with_context(|| format!("cannot remove {}", self.0.display()))
    }
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_reader(BufReader::new(File::open(path).or_misuse(path.display())?))
        .or_misuse(path.display())
}
