//! Gathers a campaign's subjects from flags, `picklock.toml` and saved schedules.

use super::{CampaignOptions, Entry, Expectation, RunFlags};
use crate::error::OrMisuse;
use crate::options::{FILE_NAME, Options};
use crate::schedule::{self, Schedule};
use crate::{misuse, services};
use anyhow::Result;
use std::path::{Path, PathBuf};

/// Each with its name, and with the options that are its alone.
pub fn subjects(
    flags: &RunFlags,
    own: &CampaignOptions,
    top: &Options,
    picks_subjects: bool,
) -> Result<Vec<(String, Options)>> {
    let lock = |name: &str| {
        let options = Options {
            lock: Some(name.to_owned()),
            ..Options::default()
        };
        (name.to_owned(), options)
    };
    let driver = |command: &String| {
        let options = Options {
            driver: Some(command.clone()),
            ..Options::default()
        };
        (command.clone(), options)
    };
    let tables = own.subject.iter().enumerate().map(|(index, table)| {
        read_subject(table.clone()).or_misuse(format_args!("{FILE_NAME}, subject {}", index + 1))
    });
    let tables: Vec<(String, Options)> = tables.collect::<Result<_>>()?;
    let named = |name: &str| {
        let table = tables.iter().find(|(other, _)| other == name);
        table.cloned().unwrap_or_else(|| lock(name))
    };
    let mut subjects = Vec::new();
    if own.all_locks {
        let service = flags.options.service.as_ref().or(top.service.as_ref());
        let service = service.map(|name| services::service(name)).transpose()?;
        let locks = services::locks();
        let locks = locks.filter(|(home, _)| service.is_none_or(|it| it.name == home.name));
        subjects.extend(locks.map(|(_, lock)| named(lock.name)));
    }
    if picks_subjects {
        subjects.extend(flags.locks.iter().map(|name| named(name)));
        subjects.extend(flags.drivers.iter().map(driver));
        return Ok(subjects);
    }
    subjects.extend(own.lock.iter().map(|name| named(name)));
    subjects.extend(tables.iter().cloned());
    if subjects.is_empty() {
        subjects.extend(top.lock.as_deref().map(lock));
        subjects.extend(top.driver.as_ref().map(driver));
    }
    Ok(subjects)
}

fn read_subject(mut table: toml::Table) -> Result<(String, Options)> {
    let name = table.remove("name").map(toml::Value::try_into);
    let name: Option<String> = name.transpose().or_misuse("name")?;
    if let Some(key) = ["seed", "out", "json"]
        .into_iter()
        .find(|key| table.contains_key(*key))
    {
        misuse!("`{key}` is the whole campaign's; put it at the top of the file");
    }
    let options: Options = table.try_into()?;
    match (&options.lock, &options.driver) {
        (Some(subject), None) | (None, Some(subject)) => {
            Ok((name.unwrap_or_else(|| subject.clone()), options))
        }
        _ => misuse!("give either `lock` or `driver`"),
    }
}

pub fn regressions(paths: &[PathBuf], common: &Options) -> Result<Vec<Entry>> {
    let is_schedule = |path: &Path| {
        path.join(schedule::FILE_NAME).is_file() || path.extension().is_some_and(|it| it == "json")
    };
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() || is_schedule(path) {
            files.push(path.components().collect());
            continue;
        }
        let before = files.len();
        for entry in path.read_dir().or_misuse(path.display())? {
            files.extend(Some(entry?.path()).filter(|path| is_schedule(path)));
        }
        if files.len() == before {
            misuse!("{} holds no schedule", path.display());
        }
    }
    files.sort();
    files.dedup();
    let entries = files.iter().map(|path| {
        // The other options would make it another schedule.
        let options = Options {
            proxy: common.proxy,
            start_timeout: common.start_timeout,
            ..Options::default()
        };
        let schedule = Schedule::read(path)?.amended(&options)?;
        Ok(Entry {
            name: path.display().to_string(),
            settings: schedule.settings.clone(),
            regression: Some(schedule),
            options,
            expect: Expectation::Pass,
        })
    });
    entries.collect()
}
