//! Checks a driver against the protocol, with no faults, and says what to mend.

mod checks;
mod exam;

use crate::error::Misuse;
use crate::run::{Client, Controls, Folder, Stage, folder};
use crate::settings::Settings;
use anyhow::{Context, Result};
use checks::{CHECKS, Question};
use exam::{Exam, Flaw};
use futures::future::{join_all, try_join_all};
use picklock_checker::Verdict;
use picklock_nemesis::scene::Can;
use serde::Serialize;
use std::sync::Arc;

const INIT: &str = "It starts and answers init";
/// A holder, a rival, and a third for the modes that two can share.
const CLIENTS: usize = 3;

/// `result.json` of a vetting.
#[derive(Debug, Serialize)]
pub struct Vetting {
    pub verdict: Verdict,
    pub subject: String,
    pub service: String,
    pub checks: Vec<Check>,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    /// What a driver that passes does.
    pub about: &'static str,
    pub status: Status,
    /// What is wrong, and how to mend it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    /// The protocol allows it, but it may be a mistake.
    Warning,
    Fail,
    /// The harness could not tell.
    Inconclusive,
}

impl Check {
    fn new(name: &'static str, about: &'static str, result: Result<()>) -> Self {
        let status = match &result {
            Ok(()) => Status::Pass,
            // A driver that cannot start is the user's to mend.
            Err(error) if error.is::<Misuse>() => Status::Fail,
            Err(error) => error
                .downcast_ref::<Flaw>()
                .map_or(Status::Inconclusive, |flaw| flaw.status),
        };
        Self {
            name,
            about,
            status,
            advice: result.err().map(|error| format!("{error:#}")),
        }
    }

    fn is_passed(&self) -> bool {
        matches!(self.status, Status::Pass | Status::Warning)
    }
}

pub async fn vet(settings: &Settings, folder: &Folder, controls: &Controls) -> Result<Vetting> {
    let vetting = controls.interrupt.run_until_cancelled(async {
        let mut stage = Stage::launch(settings, folder, controls).await?;
        let checks = ask_all(&mut stage, folder, controls).await;
        stage.close().await;
        anyhow::Ok(checks)
    });
    let checks = vetting.await.context("the vetting was interrupted")??;
    let mut vetting = Vetting {
        verdict: verdict(&checks),
        subject: settings.subject().to_owned(),
        service: settings.service.clone(),
        checks,
    };
    if let unsaved @ Err(_) = folder.write_json(folder::RESULT, &vetting) {
        vetting
            .checks
            .push(Check::new("result", "Its result is saved", unsaved));
        vetting.verdict = verdict(&vetting.checks);
    }
    Ok(vetting)
}

fn verdict(checks: &[Check]) -> Verdict {
    let has = |status| checks.iter().any(|check| check.status == status);
    match (has(Status::Fail), has(Status::Inconclusive)) {
        (true, _) => Verdict::Fail,
        (false, true) => Verdict::Inconclusive,
        (false, false) => Verdict::Pass,
    }
}

async fn ask_all(stage: &mut Stage, folder: &Folder, controls: &Controls) -> Vec<Check> {
    controls.status(INIT);
    let mut clients = match Client::start(stage).await {
        Ok(first) => vec![first],
        Err(error) => return vec![Check::new("init", INIT, Err(error))],
    };
    let can = clients[0].can.clone();
    let mut checks = vec![Check::new("init", INIT, Ok(()))];
    let is_offered = |question: &&Question| question.needs.is_none_or(|need| can.contains(&need));
    for question in CHECKS.iter().filter(is_offered) {
        controls.status(question.about);
        let result = ask(stage, folder, question, &mut clients).await;
        let check = Check::new(question.name, question.about, result);
        let is_hopeless = question.is_vital && !check.is_passed();
        checks.push(check);
        if is_hopeless {
            break;
        }
    }
    join_all(clients.iter().map(|client| stage.dismiss(client))).await;
    checks
}

/// Keeps the clients that the question before left in good order, since a driver can be slow to start.
async fn ask(
    stage: &mut Stage,
    folder: &Folder,
    question: &Question,
    clients: &mut Vec<Arc<Client>>,
) -> Result<()> {
    let permits = 1 + u32::from(question.needs == Some(Can::Permits));
    let fits = std::mem::replace(&mut stage.settings.permits, permits) == permits;
    let stage = &*stage;
    let is_spent = |client: &mut Arc<Client>| !fits || !client.is_pristine();
    let spent: Vec<_> = clients.extract_if(.., is_spent).collect();
    join_all(spent.iter().map(|client| stage.dismiss(client))).await;
    clients.extend(try_join_all((clients.len()..CLIENTS).map(|_| Client::start(stage))).await?);
    let folder = folder.inner(format!("checks/{}", question.name))?;
    Exam::new(stage, &folder, clients)?.hold(question).await
}
