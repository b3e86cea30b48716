//! One client process, from the harness's side of the driver protocol.

use super::Stage;
use super::pipes::{
    FAREWELL, LONGEST_REPLY, PROTOCOL_HINT, Replies, Requests, command, greet, last_words,
    next_reply, write_log, write_requests,
};
use super::recorder::Recorder;
use crate::driver::protocol::{Answer, Op, Reply, Request};
use crate::driver::{Claim, Init};
use crate::error::Misuse;
use crate::services::Service;
use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use parking_lot::Mutex;
use picklock_histories::{Fault, Function, Operation, Outcome, What};
use picklock_nemesis::inject::Victim;
use picklock_nemesis::link::Wire;
use picklock_nemesis::process::Process;
use picklock_nemesis::scene::Can;
use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, LinesCodec};

const EXPIRY_PATIENCE: Duration = Duration::from_secs(10);

pub struct Client {
    pub id: u64,
    pub can: Vec<Can>,
    /// What it offers that the protocol has no word for.
    pub unknown_can: Vec<String>,
    pub wire: Arc<Wire>,
    pub process: Process,
    service: Arc<dyn Service>,
    log: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    recorder: Option<Arc<Recorder>>,
    /// `None` once the client has ended.
    requests: Option<Requests>,
    last_id: u64,
    /// By request; a cancel is not an operation of the history.
    open: BTreeMap<u64, Option<Open>>,
    was_hit: bool,
    last_error: Option<String>,
}

struct Open {
    operation: Operation<'static>,
    done: oneshot::Sender<Outcome>,
}

/// A request that has been sent. It is recorded when it ends, whether or not anyone waits.
pub struct Pending {
    pub id: u64,
    done: oneshot::Receiver<Outcome>,
}

impl Pending {
    pub async fn outcome(&mut self) -> Outcome {
        (&mut self.done).await.unwrap_or(Outcome::Info)
    }
}

impl Client {
    pub async fn start(stage: &Stage) -> Result<Arc<Self>> {
        let (id, wire, service) = (
            stage.new_id(),
            Arc::new(Wire::default()),
            stage.service.clone(),
        );
        let dialect = move |server, view: &[_]| service.dialect(id, server, view);
        let view = stage
            .network
            .link_client(id, &stage.service.addresses(), &wire, dialect)
            .await?;
        let log = stage.logs.join(format!("client-{id}.log"));
        let mut command = command(&stage.settings)?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut process = Process::spawn(command).await?;
        let (stdin, stdout) = process
            .stdin
            .take()
            .zip(process.stdout.take())
            .context("the driver has no pipes")?;
        let logging = tokio::spawn(write_log(process.stderr.take(), File::create(&log)?));
        let (requests, queue) = mpsc::unbounded_channel();
        tokio::spawn(write_requests(queue, stdin));
        let mut replies = FramedRead::new(stdout, LinesCodec::new_with_max_length(LONGEST_REPLY));

        let servers = stage
            .service
            .advertised(&view)
            .iter()
            .map(ToString::to_string)
            .collect();
        let init = Init {
            client: id,
            servers,
            lease_ms: stage.settings.header().lease_ms,
            permits: stage.settings.permits,
        };
        let _ = requests.send(Request {
            id: 0,
            op: Op::Init(init),
        });
        let patience = stage.settings.start_timeout;
        let (offers, requests) = match greet(&mut replies, requests, &process, patience).await {
            Ok(greeted) => greeted,
            Err(error) => {
                process.kill().await;
                let _ = logging.await;
                stage.network.unlink_client(id).await?;
                let subject = stage.settings.subject();
                let cause = format!("the driver `{subject}` {error:#}.{}", last_words(&log));
                return Err(if stage.settings.driver.is_some() {
                    Misuse(cause).into()
                } else {
                    anyhow!(cause)
                });
            }
        };
        let state = Mutex::new(State {
            requests: Some(requests),
            ..State::default()
        });
        let client = Arc::new(Self {
            id,
            can: offers.iter().filter_map(|name| name.parse().ok()).collect(),
            unknown_can: offers
                .into_iter()
                .filter(|name| name.parse::<Can>().is_err())
                .collect(),
            wire,
            process,
            service: stage.service.clone(),
            log,
            state,
        });
        tokio::spawn(read_replies(Arc::downgrade(&client), replies));
        Ok(client)
    }

    pub fn join_play(&self, recorder: &Arc<Recorder>) {
        let (id, listener) = (self.id, Arc::downgrade(recorder));
        self.wire.listen(Box::new(move |server, direction, label| {
            if let Some(recorder) = listener.upgrade().filter(|_| !label.heartbeat) {
                recorder.message(id, server, direction, label);
            }
        }));
        recorder.enrol(id, true);
        self.state.lock().recorder = Some(recorder.clone());
    }

    /// Nothing more of this client's is recorded.
    pub fn leave_play(&self) {
        if let Some(recorder) = self.state.lock().recorder.take() {
            recorder.enrol(self.id, false);
        }
    }

    pub fn ask(&self, f: Function, claim: &Claim, timeout: Option<Duration>) -> Pending {
        let timeout_ms = timeout.map(|timeout| timeout.as_millis() as u64);
        let op = match f {
            Function::Acquire => Op::Acquire {
                claim: claim.clone(),
                timeout_ms,
            },
            Function::Held => Op::Held(claim.clone()),
            Function::Release => Op::Release(claim.clone()),
        };
        let operation = Operation {
            process: claim.worker,
            client: self.id,
            outcome: Outcome::Invoke,
            f,
            lock: claim.lock.clone().into(),
            mode: claim.mode,
            timeout_ms,
            token: None,
            error: None,
        };
        let (sender, done) = oneshot::channel();
        let id = self.state.lock().send(
            op,
            Some(Open {
                operation,
                done: sender,
            }),
        );
        Pending { id, done }
    }

    pub fn cancel(&self, request: u64) {
        self.state.lock().send(Op::Cancel { of: request }, None);
    }

    pub fn is_alive(&self) -> bool {
        self.state.lock().requests.is_some()
    }

    pub fn mark_hit(&self) {
        self.state.lock().was_hit = true;
    }

    /// Whether another play could use it without inheriting anything.
    pub fn is_pristine(&self) -> bool {
        let state = self.state.lock();
        state.requests.is_some() && state.open.is_empty() && !state.was_hit
    }

    /// The `error` of its latest reply.
    pub fn last_error(&self) -> Option<String> {
        self.state.lock().last_error.clone()
    }

    pub fn last_words(&self) -> String {
        last_words(&self.log)
    }

    pub fn end_input(&self) {
        self.state.lock().close();
    }

    /// Ends its input, and kills it if it does not take the hint.
    pub async fn end(&self) {
        self.end_input();
        let _ = timeout(FAREWELL, self.process.ended()).await;
        self.process.kill().await;
    }

    fn receive(&self, reply: Reply) -> Result<()> {
        let mut state = self.state.lock();
        if state.requests.is_none() {
            return Ok(());
        }
        let open = state.open.remove(&reply.id).with_context(|| {
            format!(
                "answered request {}, which is not open. {PROTOCOL_HINT}",
                reply.id
            )
        })?;
        state.last_error.clone_from(&reply.error);
        let outcome = match reply.result {
            Answer::Ok => Outcome::Ok,
            Answer::Fail => Outcome::Fail,
            Answer::Unknown => Outcome::Info,
        };
        if let Some(open) = open {
            state.complete(open, outcome, reply.token, reply.error);
        }
        Ok(())
    }

    fn crashed(&self) {
        let mut state = self.state.lock();
        if let Some(recorder) = state.recorder.as_ref().filter(|_| state.requests.is_some()) {
            let detail = format!(
                "client {} ended by itself; its log is {}",
                self.id,
                self.log.display()
            );
            recorder.flash(Fault {
                fault: "crash".into(),
                clients: vec![self.id],
                detail: Some(detail),
                ..Fault::default()
            });
        }
        state.close();
    }
}

impl State {
    fn send(&mut self, op: Op, open: Option<Open>) -> u64 {
        self.last_id += 1;
        if let Some(requests) = &self.requests {
            if let (Some(recorder), Some(open)) = (&self.recorder, &open) {
                recorder.record(What::Operation(open.operation.clone()));
            }
            let _ = requests.send(Request {
                id: self.last_id,
                op,
            });
            self.open.insert(self.last_id, open);
        }
        self.last_id
    }

    fn complete(&self, open: Open, outcome: Outcome, token: Option<i128>, error: Option<String>) {
        if let Some(recorder) = &self.recorder {
            let token = token.filter(|_| open.operation.f == Function::Acquire);
            recorder.record(What::Operation(Operation {
                outcome,
                token,
                error: error.map(Into::into),
                ..open.operation
            }));
        }
        let _ = open.done.send(outcome);
    }

    /// Its open operations end as unknown, and later replies are not heard.
    fn close(&mut self) {
        self.requests = None;
        for open in std::mem::take(&mut self.open).into_values().flatten() {
            self.complete(open, Outcome::Info, None, Some("the client is gone".into()));
        }
    }
}

#[async_trait]
impl Victim for Client {
    fn id(&self) -> u64 {
        self.id
    }

    fn process(&self) -> &Process {
        &self.process
    }

    async fn kill(&self) {
        // Frozen first, or it would see its input end and say goodbye to the service.
        self.process.pause();
        self.state.lock().close();
        self.process.kill().await;
    }

    async fn expire(&self) -> Result<bool> {
        timeout(EXPIRY_PATIENCE, self.service.expire(self.id))
            .await
            .context("the service did not answer a request to expire")?
    }
}

async fn read_replies(client: Weak<Client>, mut replies: Replies) -> Option<()> {
    loop {
        let reply = next_reply(&mut replies).await.transpose();
        let client = client.upgrade()?;
        let Some(reply) = reply else {
            client.crashed();
            return None;
        };
        if let Err(error) = reply.and_then(|reply| client.receive(reply)) {
            let mut state = client.state.lock();
            if let Some(recorder) = state.recorder.as_ref().filter(|_| state.requests.is_some()) {
                recorder.give_up(format!("client {} {error:#}", client.id));
            }
            state.close();
            return None;
        }
    }
}
