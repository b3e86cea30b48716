//! One history with its judgement, read from a run's folder.

use super::times::Times;
use super::trace::{Names, Trace, Tracer};
use crate::error::OrMisuse;
use crate::run::folder;
use crate::run::messages::{MessageLine, Receiver};
use anyhow::Result;
use picklock_checker::Judgement;
use picklock_checker::locks::Judge;
use picklock_histories::{Lines, ReadError, Reader};

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

const UNFINISHED: &str = "The folder has no result.json, so the run did not finish. \
    What its history holds was judged for this page.";

pub struct Case {
    pub folder: PathBuf,
    pub judgement: Judgement,
    pub trace: Trace,
    pub times: Times,
    pub messages: Vec<Message>,
    pub message_names: Names,
}

pub struct Message {
    pub time: u64,
    pub client: u64,
    pub server: u64,
    pub name: usize,
    pub to_server: bool,
    pub reply: bool,
}

impl Case {
    pub fn read(folder: &Path) -> Result<Self> {
        let stored = crate::replay::stored_judgement(folder)?;
        let history = folder.join(folder::HISTORY);
        let (judgement, trace, times) =
            read_history(&history, stored).or_misuse(history.display())?;
        let mut case = Self {
            folder: folder.to_owned(),
            judgement,
            trace,
            times,
            messages: Vec::new(),
            message_names: Names::default(),
        };
        let messages = folder.join(folder::MESSAGES);
        if messages.exists() {
            case.read_messages(&messages)
                .or_misuse(messages.display())?;
        }
        Ok(case)
    }

    fn read_messages(&mut self, path: &Path) -> Result<()> {
        let mut lines = Lines::new(BufReader::new(File::open(path)?));
        while let Some(line) = lines.next_line()? {
            let message: MessageLine = match serde_json::from_slice(line.text) {
                Ok(message) => message,
                // A harness that is killed leaves its last line unfinished.
                Err(_) if !line.terminated => break,
                Err(cause) => return Err(ReadError::new(line.number, cause).into()),
            };
            self.messages.push(Message {
                time: message.time,
                client: message.client,
                server: message.server,
                name: self.message_names.number(&message.name),
                to_server: message.to == Receiver::Server,
                reply: message.reply,
            });
        }
        Ok(())
    }
}

fn read_history(path: &Path, stored: Option<Judgement>) -> Result<(Judgement, Trace, Times)> {
    let mut reader = Reader::new(BufReader::new(File::open(path)?))?;
    let recovery = reader.header().recovery_ms.saturating_mul(1_000_000);
    let (mut tracer, mut judge) = (Tracer::default(), Judge::new(reader.header()));
    while let Some((line, event)) = reader.next_event()? {
        if stored.is_none() {
            judge.observe(line, &event)?;
        }
        tracer.observe(line, event);
    }
    let judgement = stored.unwrap_or_else(|| {
        let so_far = judge.finish();
        let reasons = [vec![UNFINISHED.into()], so_far.reasons].concat();
        Judgement::new(so_far.findings, so_far.excused, so_far.stats, reasons)
    });
    let (trace, times) = tracer.finish(recovery);
    Ok((judgement, trace, times))
}
