//! What the kernel says of a running harness: its descendants and their sockets.

use picklock_nemesis::process::descendants;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

const LOOPBACK: [&str; 2] = ["0100007F", "0000000000000000FFFF00000100007F"];

pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        sleep(Duration::from_millis(20));
    }
}

/// The state letter and the start time, which tells a process from a later one with its id.
fn status(id: u32) -> Option<(char, String)> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    Some((fields[0].chars().next()?, fields[19].to_owned()))
}

pub fn is_frozen(id: u32) -> bool {
    status(id).is_some_and(|(state, _)| state == 'T')
}

pub fn name(id: u32) -> String {
    fs::read_to_string(format!("/proc/{id}/comm"))
        .unwrap_or_default()
        .trim()
        .to_owned()
}

/// Every process that has been seen below a harness.
#[derive(Default)]
pub struct Family(BTreeSet<(u32, String)>);

impl Family {
    pub fn look(&mut self, harness: u32) -> Vec<u32> {
        let members = descendants(harness);
        self.0
            .extend(members.iter().filter_map(|&id| Some((id, status(id)?.1))));
        members
    }

    pub fn survivors(&self) -> Vec<u32> {
        assert!(!self.0.is_empty());
        let lives = |(id, born): &&(u32, String)| {
            status(*id).is_some_and(|(state, start)| state != 'Z' && start == *born)
        };
        self.0.iter().filter(lives).map(|(id, _)| *id).collect()
    }
}

pub struct Socket {
    pub owner: u32,
    pub is_loopback: bool,
    pub port: String,
    /// `None` for a listener.
    pub peer_port: Option<String>,
}

/// The TCP sockets of these processes that listen or are connected.
pub fn sockets(ids: &[u32]) -> Vec<Socket> {
    let tables = ["tcp", "tcp6"]
        .map(|table| fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default());
    let descriptors = ids.iter().flat_map(|&id| {
        fs::read_dir(format!("/proc/{id}/fd"))
            .into_iter()
            .flatten()
            .flatten()
            .map(move |fd| (id, fd))
    });
    let owners: HashMap<_, _> = descriptors
        .filter_map(|(id, fd)| Some((fs::read_link(fd.path()).ok()?.into_os_string(), id)))
        .collect();
    let parse = |row: &str| {
        let fields: Vec<&str> = row.split_whitespace().collect();
        let owner = *owners.get(std::ffi::OsStr::new(&format!("socket:[{}]", fields[9])))?;
        let (host, port) = fields[1].split_once(':')?;
        let peer_port = match fields[3] {
            "0A" => None,
            "01" => Some(fields[2].split_once(':')?.1.to_owned()),
            _ => return None,
        };
        Some(Socket {
            owner,
            is_loopback: LOOPBACK.contains(&host),
            port: port.to_owned(),
            peer_port,
        })
    };
    tables
        .iter()
        .flat_map(|table| table.lines().skip(1))
        .filter_map(parse)
        .collect()
}
