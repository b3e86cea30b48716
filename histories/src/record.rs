//! Turns one line into an event.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use crate::{Event, Fault, Function, Mode, Operation, Outcome, What};

#[derive(Deserialize)]
struct Worker<'a> {
    time: u64,
    process: u64,
    client: u64,
    r#type: Outcome,
    f: Function,
    #[serde(borrow)]
    lock: Cow<'a, str>,
    mode: Option<Mode>,
    timeout_ms: Option<u64>,
    token: Option<i128>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Nemesis {
    time: u64,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "f", rename_all = "lowercase")]
enum Action {
    Start(Fault),
    Stop {
        id: u64,
        #[serde(default)]
        missed: bool,
    },
    End,
    #[serde(other)]
    Other,
}

pub(crate) fn parse_event(text: &[u8]) -> Result<Event<'_>, serde_json::Error> {
    let error = match serde_json::from_slice::<Worker>(text) {
        Ok(worker) => {
            let what = What::Operation(Operation {
                process: worker.process,
                client: worker.client,
                outcome: worker.r#type,
                f: worker.f,
                lock: worker.lock,
                mode: worker.mode.unwrap_or_default(),
                timeout_ms: worker.timeout_ms,
                token: worker.token,
                error: worker.error.map(Cow::Owned),
            });
            return Ok(Event {
                time: worker.time,
                what,
            });
        }
        Err(error) => error,
    };
    let value: Value = serde_json::from_slice(text)?;
    if value["process"] != "nemesis" {
        return Err(error);
    }
    let Nemesis { time, action } = serde_json::from_value(value)?;
    let what = match action {
        Action::Start(fault) => What::Start(fault),
        Action::Stop { id, missed: false } => What::Stop { id },
        Action::Stop { id, missed: true } => What::Missed { id },
        Action::End => What::End,
        Action::Other => What::Note,
    };
    Ok(Event { time, what })
}
