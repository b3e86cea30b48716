//! Each fault and its undoing.

use crate::fault::{Ending, Fault, Kind, Target, Way};
use crate::link::{Caught, Flow, Impairment, Loss, Network, Party, Route};
use crate::process::{Process, Server};
use anyhow::Result;
use async_trait::async_trait;
use futures::future::{join_all, try_join_all};
use tokio::sync::oneshot;

/// The client that a fault hits.
#[async_trait]
pub trait Victim: Send + Sync {
    fn id(&self) -> u64;
    fn process(&self) -> &Process;
    async fn kill(&self);
    /// False if it had nothing that could expire.
    async fn expire(&self) -> Result<bool>;
}

/// A fault whose target has been resolved.
pub struct Strike<'a> {
    pub fault: &'a Fault,
    pub network: &'a Network,
    pub servers: &'a [Server],
    pub aim: Aim<'a>,
}

pub enum Aim<'a> {
    Client(&'a dyn Victim),
    Servers { leader: usize },
}

/// A fault in force.
#[derive(Default)]
pub struct Wound {
    /// False if there turned out to be nothing to hit.
    pub landed: bool,
    impairment: Option<Impairment>,
    held: Option<Caught>,
    silence: Option<oneshot::Sender<()>>,
}

impl Wound {
    /// Returns if the victim itself puts an end to the fault, by hanging up on a silence.
    pub async fn outlived(&mut self) {
        match &mut self.silence {
            Some(silence) => silence.closed().await,
            None => std::future::pending().await,
        }
    }
}

impl Strike<'_> {
    /// `caught` is the message at the fault's step.
    pub async fn inject(&self, mut caught: Option<Caught>) -> Result<Wound> {
        let mut wound = Wound {
            landed: true,
            ..Wound::default()
        };
        let mut lose = |how| caught.take().is_some_and(|message| message.lose(how));
        match (self.fault.kind, &self.aim) {
            (Kind::Partition | Kind::Latency, _) => {
                let slow = self.fault.kind == Kind::Latency;
                let flow = if slow {
                    Flow::Slow(self.fault.latency)
                } else {
                    Flow::Stopped
                };
                let routes = self.routes().await;
                wound.landed = self.network.has(&routes).await;
                wound.impairment = Some(self.network.impair(routes, flow).await?);
            }
            (Kind::Reset, _) => wound.landed = self.network.reset(&self.routes().await).await > 0,
            (Kind::Pause, _) => self.each_process(Process::pause),
            (Kind::Kill, Aim::Client(client)) => {
                client.kill().await;
                lose(Loss::Reset);
            }
            (Kind::Kill, Aim::Servers { .. }) => {
                drop(join_all(self.hit_servers().map(Server::kill)).await)
            }
            (Kind::Expire, Aim::Client(client)) => wound.landed = client.expire().await?,
            (Kind::Expire, Aim::Servers { .. }) => wound.landed = false,
            (Kind::Drop, _) => {
                wound.landed = lose(match self.fault.by {
                    Ending::Rst => Loss::Reset,
                    Ending::Fin => Loss::Close,
                    Ending::Silence => {
                        let (silence, end) = oneshot::channel();
                        wound.silence = Some(silence);
                        Loss::Silence(end)
                    }
                });
            }
            (Kind::Delay, _) => wound.held = caught,
        }
        Ok(wound)
    }

    pub async fn heal(&self, wound: Wound) -> Result<()> {
        drop((wound.held, wound.silence));
        if let Some(impairment) = wound.impairment {
            self.network.repair(impairment).await?;
        }
        match self.fault.kind {
            Kind::Pause => self.each_process(Process::resume),
            Kind::Kill => drop(try_join_all(self.hit_servers().map(Server::revive)).await?),
            _ => {}
        }
        Ok(())
    }

    /// The numbers of the servers that it hits.
    pub fn server_numbers(&self) -> Vec<usize> {
        let count = self.servers.len();
        let ranked = self.ranked();
        let range = match self.fault.target {
            Target::Holder | Target::Waiter | Target::Client(_) => 0..0,
            Target::Leader => 0..1,
            Target::Follower => count - 1..count,
            Target::Minority => 0..((count - 1) / 2).max(1),
            // With the leader or without it.
            Target::Majority if self.fault.pick.is_multiple_of(2) => 0..count / 2 + 1,
            Target::Majority => (count - 1) / 2..count,
            Target::NoMajority | Target::Bridge => 0..count,
        };
        let mut hit = ranked[range].to_vec();
        hit.sort_unstable();
        hit
    }

    /// What happened, as a clause for the history.
    pub fn describe(&self) -> String {
        let fault = self.fault;
        let numbers: Vec<String> = self.server_numbers().iter().map(usize::to_string).collect();
        let servers = format!(
            "server{} {}",
            if numbers.len() == 1 { "" } else { "s" },
            numbers.join(", ")
        );
        let who = match (&self.aim, fault.target) {
            (Aim::Client(client), _) => format!("client {}", client.id()),
            (_, Target::NoMajority) => return "every server was cut off from the others".into(),
            (_, Target::Bridge) => {
                return format!(
                    "the servers were split in two, with server {} reaching both sides",
                    self.bridge().1
                );
            }
            _ if self.servers.len() == 1 => "the server".into(),
            (_, Target::Leader) => format!("the leader ({servers})"),
            (_, Target::Follower) => format!("a follower ({servers})"),
            (_, Target::Minority) => format!("a minority ({servers})"),
            _ => format!("a majority ({servers})"),
        };
        let what = match (fault.kind, fault.way, fault.by) {
            (Kind::Partition, Way::Both, _) => "was cut off".into(),
            (Kind::Partition, Way::Out, _) => "was cut off from sending".into(),
            (Kind::Partition, Way::In, _) => "was cut off from receiving".into(),
            (Kind::Pause, ..) => "was frozen".into(),
            (Kind::Kill, ..) => "was killed".into(),
            (Kind::Expire, ..) => "had its session ended by the service".into(),
            (Kind::Latency, ..) => {
                format!("had its links slowed by {} ms", fault.latency.as_millis())
            }
            (Kind::Reset, ..) => "had its connections reset".into(),
            (Kind::Drop, _, Ending::Rst) => "lost a message to a reset".into(),
            (Kind::Drop, _, Ending::Fin) => "lost a message to a closed connection".into(),
            (Kind::Drop, _, Ending::Silence) => "lost a message to a connection gone silent".into(),
            (Kind::Delay, ..) => "had a message held back".into(),
        };
        match &fault.at {
            Some(step) => format!("{who} {what} at {step}"),
            None => format!("{who} {what}"),
        }
    }

    /// The leader, then the followers in the order that `pick` gives.
    fn ranked(&self) -> Vec<usize> {
        let Aim::Servers { leader } = self.aim else {
            return Vec::new();
        };
        let mut followers: Vec<usize> = (0..self.servers.len())
            .filter(|&server| server != leader)
            .collect();
        let turns = self.fault.pick.checked_rem(followers.len()).unwrap_or(0);
        followers.rotate_left(turns);
        [vec![leader], followers].concat()
    }

    fn bridge(&self) -> (Vec<usize>, usize, Vec<usize>) {
        let (ranked, middle) = (self.ranked(), self.servers.len() / 2);
        (
            ranked[..middle].to_vec(),
            ranked[middle],
            ranked[middle + 1..].to_vec(),
        )
    }

    fn hit_servers(&self) -> impl Iterator<Item = &Server> {
        self.server_numbers()
            .into_iter()
            .map(|number| &self.servers[number])
    }

    fn each_process(&self, signal: fn(&Process)) {
        match self.aim {
            Aim::Client(client) => signal(client.process()),
            Aim::Servers { .. } => self
                .hit_servers()
                .filter_map(Server::process)
                .for_each(|process| signal(&process)),
        }
    }

    async fn routes(&self) -> Vec<Route> {
        let parties =
            |numbers: Vec<usize>| numbers.into_iter().map(Party::Server).collect::<Vec<_>>();
        let (hit, spared) =
            (0..self.servers.len()).partition(|number| self.server_numbers().contains(number));
        let (hit, spared) = (parties(hit), parties(spared));
        let routes = match (&self.aim, self.fault.target) {
            (Aim::Client(client), _) => {
                return self.between(&[Party::Client(client.id())], &spared);
            }
            (_, Target::NoMajority) => self.between(&hit, &hit),
            (_, Target::Bridge) => {
                let (one, _, other) = self.bridge();
                self.between(&parties(one), &parties(other))
            }
            _ => self.between(&hit, &spared),
        };
        // Servers that do not talk to each other can be cut off only from their clients.
        if self.network.has(&routes).await {
            routes
        } else {
            self.between(&hit, &[Party::EveryClient])
        }
    }

    fn between(&self, targets: &[Party], others: &[Party]) -> Vec<Route> {
        let outward = targets
            .iter()
            .flat_map(|&target| others.iter().map(move |&other| (target, other)));
        let inward = outward.clone().map(|(target, other)| (other, target));
        match self.fault.way {
            Way::Both => outward.chain(inward).collect(),
            Way::Out => outward.collect(),
            Way::In => inward.collect(),
        }
    }
}
