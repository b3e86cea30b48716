//! The running service, its links, and the clients that plays take and give back.

use super::client::Client;
use super::folder::{self, Folder};
use super::recorder::Recorder;
use super::scratch::Scratch;
use super::{Controls, files};
use crate::services::attach::Attached;
use crate::services::{Service, Site};
use crate::settings::{Proxy, Settings};
use crate::tools::TOXIPROXY;
use anyhow::{Context, Result, bail};
use futures::future::join_all;
use parking_lot::Mutex;
use picklock_histories::Header;
use picklock_nemesis::link::{Network, Toxiproxy};
use picklock_nemesis::process::Server;
use picklock_nemesis::scene::Can;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};

/// For how long a service may be away once nothing is wrong with it.
pub const SERVICE_PATIENCE: Duration = Duration::from_secs(60);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const PROBE_PAUSE: Duration = Duration::from_millis(25);
/// The processor time that may go into starting clients when their number is left open.
const START_BUDGET: Duration = Duration::from_secs(6);
/// ZooKeeper takes 60 connections from one address by default.
const MOST_ATTACHED_LANES: usize = 6;

pub struct Stage {
    pub settings: Settings,
    pub proxy: Proxy,
    pub service: Arc<dyn Service>,
    pub network: Network,
    pub(super) logs: PathBuf,
    /// By the limit on open files.
    most_lanes: usize,
    idle: Mutex<Vec<Arc<Client>>>,
    /// What the first client offered, and the processor time that it took to start.
    sample: OnceLock<(Vec<Can>, Duration)>,
    starting: Semaphore,
    next_id: AtomicU64,
    next_lock: AtomicU64,
    _scratch: Scratch,
}

impl Stage {
    /// Fails, saying how to get it, if a program that these settings need is missing.
    pub fn check_tools(settings: &Settings) -> Result<()> {
        let proxy = (settings.proxy == Some(Proxy::Toxiproxy)).then_some(&TOXIPROXY);
        settings
            .service_kind()?
            .tools
            .iter()
            .filter(|_| !settings.is_attached())
            .chain(proxy)
            .try_for_each(|tool| tool.require().map(drop))
    }

    /// Returns once the service answers and the driver has been seen to start.
    pub async fn start(settings: &Settings, folder: &Folder, controls: &Controls) -> Result<Self> {
        let starting = controls.interrupt.run_until_cancelled(async {
            let stage = Self::launch(settings, folder, controls).await?;
            stage.sample_driver().await.map(|()| stage)
        });
        starting.await.context("interrupted before the run began")?
    }

    /// Returns once the service answers, with no client yet.
    pub(crate) async fn launch(
        settings: &Settings,
        folder: &Folder,
        controls: &Controls,
    ) -> Result<Self> {
        Self::check_tools(settings)?;
        controls.status(format!("starting {}", settings.service));
        let most_lanes = files::most_lanes(settings)?;
        let logs = std::path::absolute(folder.inner(folder::LOGS)?.path())?;
        let toxiproxy = match (settings.proxy, (TOXIPROXY.find)()) {
            (Some(Proxy::Builtin), _) => None,
            (_, Some(program)) => {
                Some(Toxiproxy::start(program, logs.join("toxiproxy.log")).await?)
            }
            (_, None) => {
                controls.notice("Toxiproxy is not installed, so the built-in links serve. `picklock doctor` says how to get it.");
                None
            }
        };
        let proxy = if toxiproxy.is_some() {
            Proxy::Toxiproxy
        } else {
            Proxy::Builtin
        };
        let (network, scratch) = (Network::new(toxiproxy), Scratch::new()?);
        let site = Site {
            data: scratch.path(),
            logs: &logs,
            network: &network,
            servers: settings.servers,
            lease: settings.lease,
        };
        let service = if settings.is_attached() {
            let left_out = settings.left_out().join(", ");
            controls.notice(format!("Faults left out: {left_out}"));
            Attached::open(
                &settings.service,
                &settings.attach,
                settings.lease,
                controls,
            )
            .await?
        } else {
            (settings.service_kind()?.start)(site).await?
        };
        let stage = Self {
            service,
            settings: settings.clone(),
            proxy,
            network,
            logs,
            most_lanes,
            idle: Mutex::default(),
            sample: OnceLock::new(),
            starting: Semaphore::new(2 * std::thread::available_parallelism()?.get()),
            next_id: AtomicU64::new(0),
            next_lock: AtomicU64::new(0),
            _scratch: scratch,
        };
        if !stage.await_service().await? {
            bail!(
                "{} did not come up; see the logs in {}",
                settings.service,
                stage.logs.display()
            );
        }
        Ok(stage)
    }

    async fn sample_driver(&self) -> Result<()> {
        // A stranger's driver that fails its first start is reported at once.
        let first = match self.settings.driver {
            Some(_) => Client::start(self).await?,
            None => self.start_client().await?,
        };
        if self.settings.permits > 1 && !first.can.contains(&Can::Permits) {
            crate::misuse!(
                "--permits needs a driver that can \"permits\", and this one does not offer it"
            );
        }
        self.sample
            .get_or_init(|| (first.can.clone(), first.process.cpu_time()));
        self.idle.lock().push(first);
        Ok(())
    }

    pub(crate) fn recorder(&self, folder: &Folder, header: Header) -> Result<Arc<Recorder>> {
        Recorder::new(folder, header, self.service.addresses().len()).map(Arc::new)
    }

    /// What the driver offers.
    pub fn can(&self) -> &[Can] {
        self.sample.get().map_or(&[], |(can, _)| can)
    }

    /// How many scenes the driver's cost and the machine's limits allow side by side, up to `most`.
    pub fn affordable_lanes(&self, most: usize) -> usize {
        let most = if self.settings.is_attached() {
            most.min(MOST_ATTACHED_LANES)
        } else {
            most
        };
        let most = most.min(self.most_lanes);
        let start = self
            .sample
            .get()
            .map_or(Duration::ZERO, |&(_, start)| start);
        let lane = start * self.settings.layout().clients_per_lane as u32;
        (START_BUDGET.div_duration_f64(lane) as usize).clamp(2.min(most), most)
    }

    pub async fn is_ready(&self) -> bool {
        timeout(PROBE_TIMEOUT, self.service.is_ready())
            .await
            .unwrap_or(false)
    }

    /// False if the service is still away after [`SERVICE_PATIENCE`].
    pub async fn await_service(&self) -> Result<bool> {
        let deadline = Instant::now() + SERVICE_PATIENCE;
        while Instant::now() < deadline {
            self.check_alive()?;
            if self.is_ready().await {
                return Ok(true);
            }
            sleep(PROBE_PAUSE).await;
        }
        Ok(false)
    }

    /// Fails if a server or a link has died by itself, after which no verdict would be fair.
    pub fn check_alive(&self) -> Result<()> {
        self.network.check_alive()?;
        self.service
            .servers()
            .iter()
            .try_for_each(Server::check_alive)
    }

    /// An idle client, or a new one.
    pub(super) async fn take_client(&self) -> Result<Arc<Client>> {
        let idle = self.idle.lock().pop();
        match idle {
            Some(client) => Ok(client),
            None => self.start_client().await,
        }
    }

    /// The driver is known to work, so a failure here is put down to a fault until time runs out.
    async fn start_client(&self) -> Result<Arc<Client>> {
        let _turn = self.starting.acquire().await?;
        let deadline = Instant::now() + self.settings.start_timeout;
        loop {
            match Client::start(self).await {
                Err(_) if Instant::now() < deadline => sleep(self.settings.lease / 4).await,
                started => return started,
            }
        }
    }

    /// Keeps a client for another play if nothing has happened to it, and otherwise ends it.
    pub(super) async fn give_back(&self, client: Arc<Client>, reusable: bool) {
        client.leave_play();
        if reusable && client.is_pristine() {
            self.idle.lock().push(client);
        } else {
            self.dismiss(&client).await;
        }
    }

    pub(crate) async fn dismiss(&self, client: &Client) {
        client.end().await;
        // A dead Toxiproxy is reported by `check_alive`.
        let _ = self.network.unlink_client(client.id).await;
    }

    /// For clients and their workers.
    pub(crate) fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// `a` to `z`, then `a2` to `z2`, and so on.
    pub(crate) fn new_lock(&self) -> String {
        let number = self.next_lock.fetch_add(1, Ordering::Relaxed);
        let letter = char::from(b'a' + (number % 26) as u8);
        let namespace = self.service.namespace();
        if number < 26 {
            format!("{namespace}{letter}")
        } else {
            format!("{namespace}{letter}{}", number / 26 + 1)
        }
    }

    /// Returns once every process is gone.
    pub async fn close(self) {
        let idle = std::mem::take(&mut *self.idle.lock());
        join_all(idle.iter().map(|client| client.end())).await;
        join_all(self.service.servers().iter().map(Server::kill)).await;
        self.network.close().await;
        self.service.clean_up().await;
        for log in fs::read_dir(&self.logs).into_iter().flatten().flatten() {
            if log.metadata().is_ok_and(|metadata| metadata.len() == 0) {
                let _ = fs::remove_file(log.path());
            }
        }
    }
}
