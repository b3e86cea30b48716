//! The moves that a check is written in. Each fails with what it saw and what to do about it.

use super::Status;
use super::checks::Question;
use crate::driver::Claim;
use crate::run::{BEAT, Client, Folder, Pending, Recorder, Stage};
use anyhow::{Result, bail};
use picklock_histories::{Function, Mode, Outcome};
use picklock_nemesis::step::Phase;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};

/// For how long a waiter must stay unanswered, if the lease allows.
const BLOCKED: Duration = Duration::from_millis(300);

/// The driver's doing. Any other error is the harness's.
#[derive(Debug, thiserror::Error)]
#[error("{advice}")]
pub struct Flaw {
    pub status: Status,
    advice: String,
}

pub fn wrong<T>(advice: impl Into<String>) -> Result<T> {
    let (status, advice) = (Status::Fail, advice.into());
    Err(Flaw { status, advice }.into())
}

pub fn doubtful(advice: impl Into<String>) -> Result<()> {
    let (status, advice) = (Status::Warning, advice.into());
    Err(Flaw { status, advice }.into())
}

/// One check's clients, lock and history.
pub struct Exam<'a> {
    pub stage: &'a Stage,
    clients: &'a [Arc<Client>],
    recorder: Arc<Recorder>,
    lock: String,
    began: Instant,
}

#[derive(Clone)]
pub struct Worker<'a> {
    exam: &'a Exam<'a>,
    pub client: &'a Client,
    pub claim: Claim,
}

pub struct Request<'a> {
    worker: Worker<'a>,
    f: Function,
    pub pending: Pending,
}

impl<'a> Exam<'a> {
    pub fn new(stage: &'a Stage, folder: &Folder, clients: &'a [Arc<Client>]) -> Result<Self> {
        Ok(Self {
            stage,
            clients,
            recorder: stage.recorder(folder, stage.settings.header())?,
            lock: stage.new_lock(),
            began: Instant::now(),
        })
    }

    /// Asks the question. A breach of the protocol or a crash comes first, since it explains the rest.
    pub async fn hold(&self, question: &Question) -> Result<()> {
        self.clients
            .iter()
            .for_each(|client| client.join_play(&self.recorder));
        let keep_time = async {
            loop {
                self.stage.check_alive()?;
                self.recorder.beat();
                sleep(BEAT).await;
            }
        };
        let answer = tokio::select! {
            answer = (question.ask)(self) => answer,
            trouble = keep_time => trouble,
        };
        self.clients.iter().for_each(|client| client.leave_play());
        let judgement = self.recorder.finish();
        let answer = match (self.recorder.trouble(), answer, judgement.findings.first()) {
            (Some(breach), ..) => wrong(breach + "."),
            (None, Ok(()), Some(finding)) => {
                wrong(format!("{}: {}", finding.kind, finding.summary))
            }
            (None, answer, _) => answer,
        };
        let is_warning = |flaw: &Flaw| flaw.status == Status::Warning;
        if answer
            .as_ref()
            .is_err_and(|error| !error.downcast_ref().is_some_and(is_warning))
        {
            self.clients.iter().for_each(|client| client.mark_hit());
        }
        answer
    }

    /// The first worker of each client, all at this check's lock.
    pub fn workers(&self) -> [Worker<'_>; super::CLIENTS] {
        std::array::from_fn(|index| Worker {
            exam: self,
            client: &self.clients[index],
            claim: Claim {
                worker: self.clients[index].id,
                lock: self.lock.clone(),
                mode: Mode::Exclusive,
            },
        })
    }

    /// `None` once the recovery time has passed with the machine keeping up.
    pub async fn patiently<T>(&self, awaited: impl Future<Output = T>) -> Option<T> {
        let since = Instant::now();
        let overdue = async {
            while self.recorder.calm(since) < self.stage.settings.recovery {
                sleep(BEAT).await;
            }
        };
        tokio::select! {
            biased;
            value = awaited => Some(value),
            () = overdue => None,
        }
    }

    pub fn short_wait(&self) -> Duration {
        BLOCKED.min(self.stage.settings.lease / 8)
    }

    /// A lock that is not renewed may rightly be gone by now, so a loss would prove nothing.
    pub fn check_lease(&self, advice: &str) -> Result<()> {
        if self.began.elapsed() > self.stage.settings.lease * 3 / 4 {
            bail!(
                "This took most of a lease, so it proves nothing. If the machine is busy, try a longer --lease. If not: {advice}"
            );
        }
        Ok(())
    }
}

impl<'a> Worker<'a> {
    pub fn with(&self, change: impl FnOnce(&mut Claim)) -> Self {
        let mut changed = self.clone();
        change(&mut changed.claim);
        changed
    }

    pub fn ask(&self, f: Function, timeout: Option<Duration>) -> Request<'a> {
        self.client.wire.enter(Some(Phase::Acquire));
        Request {
            worker: self.clone(),
            f,
            pending: self.client.ask(f, &self.claim, timeout),
        }
    }

    pub async fn acquire(&self, advice: &str) -> Result<()> {
        self.ask(Function::Acquire, None).is_ok(advice).await
    }

    pub async fn holds(&self, advice: &str) -> Result<()> {
        let held = self.ask(Function::Held, None).is_ok(advice).await;
        held.or_else(|error| match self.client.last_error() {
            None if self.client.is_pristine() => self.exam.check_lease(advice).and(Err(error)),
            _ => Err(error),
        })
    }

    pub async fn release(&self) -> Result<()> {
        let advice = "Answer ok once the lock is let go.";
        self.ask(Function::Release, None).is_ok(advice).await
    }

    /// Asks for a lock that it must not get yet.
    pub async fn wait(&self, advice: &str) -> Result<Request<'a>> {
        let mut request = self.ask(Function::Acquire, None);
        request.stays_open(advice).await.map(|()| request)
    }
}

impl Request<'_> {
    pub async fn answer(&mut self, advice: &str) -> Result<Outcome> {
        let Worker { exam, client, .. } = self.worker;
        match exam.patiently(self.pending.outcome()).await {
            Some(outcome) if client.is_alive() => Ok(outcome),
            Some(_) => self.died(),
            None => wrong(format!(
                "{} got no answer in {:?}. {advice} Every reply needs its request's id, and must be flushed.{}",
                self.f,
                exam.stage.settings.recovery,
                client.last_words()
            )),
        }
    }

    pub async fn is_ok(&mut self, advice: &str) -> Result<()> {
        match self.answer(advice).await? {
            Outcome::Ok => Ok(()),
            other => wrong(format!("{}. {advice}", self.told(other))),
        }
    }

    /// For an acquire of a lock that another holds.
    pub async fn is_refused(&mut self, advice: &str) -> Result<()> {
        match self.answer(advice).await? {
            Outcome::Ok => self.granted_too_soon(advice),
            _ => Ok(()),
        }
    }

    pub async fn stays_open(&mut self, advice: &str) -> Result<()> {
        match timeout(self.worker.exam.short_wait(), self.pending.outcome()).await {
            Err(_) => Ok(()),
            Ok(Outcome::Ok) => self.granted_too_soon(advice),
            Ok(_) if !self.worker.client.is_alive() => self.died(),
            Ok(other) => wrong(format!(
                "{} behind a holder. Without timeout_ms it must block until it is granted; if the library only tries once, try in a loop.",
                self.told(other)
            )),
        }
    }

    fn granted_too_soon(&self, advice: &str) -> Result<()> {
        self.worker.exam.check_lease(advice)?;
        wrong(format!(
            "acquire was granted while the lock was held. {advice}"
        ))
    }

    fn died<T>(&self) -> Result<T> {
        let words = self.worker.client.last_words();
        wrong(format!(
            "The driver ended instead of answering {}. Catch errors, and answer unknown.{words}",
            self.f
        ))
    }

    fn told(&self, outcome: Outcome) -> String {
        let result = if outcome == Outcome::Fail {
            "fail"
        } else {
            "unknown"
        };
        let error = self.worker.client.last_error();
        let error = error.map(|error| format!(" ({error:.200})"));
        format!("{} answered {result}{}", self.f, error.unwrap_or_default())
    }
}
