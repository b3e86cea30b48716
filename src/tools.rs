//! Finding the programs that a run starts.

use anyhow::{Result, bail};
use std::env;
use std::path::PathBuf;

pub struct Tool {
    pub name: &'static str,
    pub find: fn() -> Option<PathBuf>,
    /// How to get it, as the end of a sentence that starts "Install it".
    pub install: &'static str,
}

impl Tool {
    pub fn require(&self) -> Result<PathBuf> {
        match (self.find)() {
            Some(path) => Ok(path),
            None => bail!("{} was not found. Install it {}.", self.name, self.install),
        }
    }
}

pub const TOXIPROXY: Tool = Tool {
    name: "Toxiproxy",
    find: || program("TOXIPROXY", "toxiproxy-server", &[]),
    install: "with `scripts/setup toxiproxy`, or put toxiproxy-server on the PATH or its path in TOXIPROXY",
};

/// Where `scripts/setup` puts what the system does not package.
pub fn home() -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("picklock"))
}

/// The program that `variable` names, or else `name`: on the PATH, in [`home`] or in `folders`.
pub fn program(variable: &str, name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let chosen = env::var_os(variable).filter(|path| !path.is_empty());
    let name = chosen.as_deref().unwrap_or(name.as_ref());
    let mut elsewhere = home()
        .map(|home| home.join("bin"))
        .into_iter()
        .chain(folders.iter().cloned());
    which::which(name)
        .ok()
        .or_else(|| elsewhere.find_map(|folder| which::which(folder.join(name)).ok()))
}
