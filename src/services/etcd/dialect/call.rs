//! What the messages of one call mean, in either protocol.

use super::Caller;
use crate::services::etcd::gateway::number;
use picklock_nemesis::link::{Direction, Label};
use prost::Message;
use serde_json::Value;

/// Each method's name in gRPC, and its path at the gateway.
const METHODS: &[(&str, &str)] = &[
    ("Range", "kv/range"),
    ("Put", "kv/put"),
    ("DeleteRange", "kv/deleterange"),
    ("Txn", "kv/txn"),
    ("Watch", "watch"),
    ("LeaseGrant", "lease/grant"),
    ("LeaseRevoke", "lease/revoke"),
    ("LeaseKeepAlive", "lease/keepalive"),
    ("LeaseTimeToLive", "lease/timetolive"),
    ("Lock", "lock/lock"),
    ("Unlock", "lock/unlock"),
    ("Campaign", "election/campaign"),
    ("Proclaim", "election/proclaim"),
    ("Leader", "election/leader"),
    ("Observe", "election/observe"),
    ("Resign", "election/resign"),
    ("MemberList", "cluster/member/list"),
    ("Status", "maintenance/status"),
];
const OTHER: &str = "request";

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Protobuf(&'a [u8]),
    Json(&'a Value),
}

pub struct Call {
    method: &'static str,
    revoking: Option<i64>,
    /// Whether a request awaits its reply.
    owed: bool,
}

impl Call {
    /// From a path such as `/etcdserverpb.KV/Txn` or `/v3/kv/txn`.
    pub fn new(path: &str) -> Self {
        let path = path.split('?').next().unwrap_or_default();
        let rest = path.splitn(3, '/').nth(2).unwrap_or_default();
        // Some lease calls also have an older path.
        let rest = rest.replace("kv/lease/", "lease/");
        let known = METHODS
            .iter()
            .find(|&&(name, path)| rest == name || rest == path);
        Self {
            method: known.map_or(OTHER, |&(name, _)| name),
            revoking: None,
            owed: false,
        }
    }

    pub fn names_servers(&self) -> bool {
        self.method == "MemberList"
    }

    pub fn see(&mut self, caller: &Caller, direction: Direction, body: Body) -> Option<Label> {
        self.owed = direction == Direction::ToServer;
        match (self.method, direction) {
            ("Watch", Direction::ToServer) => return WatchRequest::read(body).label(),
            ("Watch", Direction::ToClient) => return WatchResponse::read(body).label(),
            ("LeaseRevoke", Direction::ToServer) => self.revoking = Some(Revoke::read(body).id),
            ("LeaseRevoke", Direction::ToClient) => {
                if let Some(lease) = self.revoking.filter(|_| !body.is_error()) {
                    caller.leases.forget(lease);
                }
            }
            ("LeaseGrant", Direction::ToClient) => match Grant::read(body).id {
                0 => {}
                lease => caller.leases.note(lease),
            },
            _ => {}
        }
        Some(self.label(direction))
    }

    /// The server has ended the call. If it has not replied, this is its reply: an error.
    pub fn end(self) -> Option<Label> {
        self.owed.then(|| self.label(Direction::ToClient))
    }

    fn label(&self, direction: Direction) -> Label {
        Label {
            name: self.method.into(),
            reply: direction == Direction::ToClient,
            heartbeat: self.method == "LeaseKeepAlive",
        }
    }
}

impl Body<'_> {
    fn is_error(self) -> bool {
        matches!(self, Self::Json(json) if json.get("code").is_some())
    }
}

/// The few fields that matter of one of etcd's messages. What cannot be read is all zero.
trait Fields: Message + Default {
    fn from_json(json: &Value) -> Self;

    fn read(body: Body) -> Self {
        match body {
            Body::Protobuf(bytes) => Self::decode(bytes).unwrap_or_default(),
            Body::Json(json) => Self::from_json(json),
        }
    }
}

#[derive(Message)]
struct Ignored {}

#[derive(Message)]
struct Grant {
    #[prost(int64, tag = 2)]
    id: i64,
}

#[derive(Message)]
struct Revoke {
    #[prost(int64, tag = 1)]
    id: i64,
}

#[derive(Message)]
struct WatchRequest {
    #[prost(message, tag = 1)]
    create: Option<Ignored>,
    #[prost(message, tag = 2)]
    cancel: Option<Ignored>,
}

#[derive(Message)]
struct WatchResponse {
    #[prost(bool, tag = 3)]
    created: bool,
    #[prost(bool, tag = 4)]
    canceled: bool,
    #[prost(message, tag = 11)]
    events: Option<Ignored>,
}

impl Fields for Grant {
    fn from_json(json: &Value) -> Self {
        let id = number(&json["ID"]);
        Self { id }
    }
}

impl Fields for Revoke {
    fn from_json(json: &Value) -> Self {
        let id = number(&json["ID"]);
        Self { id }
    }
}

impl Fields for WatchRequest {
    fn from_json(json: &Value) -> Self {
        let has = |names: [&str; 2]| names.iter().find_map(|name| json.get(name));
        Self {
            create: has(["create_request", "createRequest"]).map(|_| Ignored {}),
            cancel: has(["cancel_request", "cancelRequest"]).map(|_| Ignored {}),
        }
    }
}

impl Fields for WatchResponse {
    fn from_json(json: &Value) -> Self {
        let result = &json["result"];
        Self {
            created: result["created"] == true,
            canceled: result["canceled"] == true,
            events: result["events"].get(0).map(|_| Ignored {}),
        }
    }
}

impl WatchRequest {
    fn label(self) -> Option<Label> {
        let name = self.create.map(|_| "Watch");
        name.or(self.cancel.map(|_| "WatchCancel")).map(Label::new)
    }
}

impl WatchResponse {
    /// A report of progress has no name.
    fn label(self) -> Option<Label> {
        match self {
            Self { created: true, .. } => Some(Label::new("Watch").into_reply()),
            Self { canceled: true, .. } => Some(Label::new("WatchCancel").into_reply()),
            _ => self.events.map(|_| Label::new("watch event")),
        }
    }
}
