//! Whose key is whose, on one server, with no knowledge of the lock.
//!
//! A request does not show whether it wrote anything, least of all a script. The server's keyspace
//! events do, and its `MONITOR` line for the command, which follows them, shows on which
//! connection. The tap says whose connection that is by sending a [`Badge`] down it. A client owns
//! a key if it created the key and nobody else has changed it since. In any doubt, nobody does.

use super::resp::{Frame, Reader};
use anyhow::{Result, anyhow, ensure};
use bytes::BytesMut;
use std::collections::{HashMap, HashSet};
use std::net::SocketAddr;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

const BADGE: &str = "picklock-client-";
const MARK: &str = "picklock-mark-";
const REDIAL_PAUSE: Duration = Duration::from_millis(20);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub database: u32,
    pub name: Vec<u8>,
}

pub struct Owners {
    book: watch::Sender<Book>,
    _following: AbortOnDropHandle<()>,
}

/// What has been seen since the feed last began.
#[derive(Default)]
struct Book {
    /// A number for this feed, while it flows.
    feed: Option<u64>,
    /// By the connection's address.
    clients: HashMap<String, u64>,
    /// The client of the latest command, and so of any script that is running.
    caller: Option<u64>,
    /// Events, by name, whose command is still to come.
    changes: Vec<(Vec<u8>, Key)>,
    owners: HashMap<Key, u64>,
    marks: HashSet<String>,
}

/// An `ECHO` that names a connection's client.
pub struct Badge {
    client: u64,
    book: watch::Receiver<Book>,
    shown_to: Option<u64>,
}

impl Badge {
    /// The request to send, once for each feed.
    pub fn show(&mut self) -> Option<Vec<u8>> {
        let feed = self.book.borrow().feed?;
        (self.shown_to.replace(feed) != Some(feed))
            .then(|| format!("ECHO {BADGE}{}\r\n", self.client).into_bytes())
    }
}

impl Owners {
    pub fn follow(server: SocketAddr) -> Self {
        let book = watch::Sender::new(Book::default());
        let written = book.clone();
        let following = tokio::spawn(async move {
            for feed in 0.. {
                let _ = read_feed(server, feed, &written).await;
                written.send_replace(Book::default());
                tokio::time::sleep(REDIAL_PAUSE).await;
            }
        });
        Self {
            book,
            _following: AbortOnDropHandle::new(following),
        }
    }

    pub fn is_following(&self) -> bool {
        self.book.borrow().feed.is_some()
    }

    pub fn badge(&self, client: u64) -> Badge {
        Badge {
            client,
            book: self.book.subscribe(),
            shown_to: None,
        }
    }

    /// The client's keys, as of a moment after the call. A mark sent down `connection` shows when
    /// the feed has caught up.
    pub async fn keys_of(
        &self,
        client: u64,
        connection: &mut redis::aio::MultiplexedConnection,
    ) -> redis::RedisResult<HashSet<Key>> {
        let mut book = self.book.subscribe();
        let Some(feed) = book.borrow().feed else {
            return Ok(HashSet::new());
        };
        let mark = rand::random::<u64>().to_string();
        let mut echo = redis::cmd("ECHO");
        echo.arg(format!("{MARK}{mark}"))
            .exec_async(connection)
            .await?;
        let _ = book
            .wait_for(|book| book.feed != Some(feed) || book.marks.contains(&mark))
            .await;
        self.book.send_modify(|book| {
            book.marks.remove(&mark);
        });
        let book = book.borrow();
        let owned = book.owners.iter().filter(|&(_, &owner)| owner == client);
        Ok(owned.map(|(key, _)| key.clone()).collect())
    }
}

async fn read_feed(server: SocketAddr, feed: u64, book: &watch::Sender<Book>) -> Result<()> {
    // On one connection, events and commands come in the order in which they happened.
    // DBSIZE is refused while a server loads its file, which raises an event for each past write.
    let mut stream = TcpStream::connect(server).await?;
    stream
        .write_all(b"DBSIZE\r\nHELLO 3\r\nPSUBSCRIBE __keyevent@*\r\nMONITOR\r\n")
        .await?;
    let (mut reader, mut pending) = (Reader::default(), BytesMut::new());
    loop {
        let read = reader.value(&mut pending);
        let Some(frame) = read.map_err(|_| anyhow!("the feed is unreadable"))? else {
            pending.reserve(16 << 10);
            ensure!(stream.read_buf(&mut pending).await? > 0, "the feed ended");
            continue;
        };
        ensure!(frame.kind() != b'-', "the server is not ready");
        book.send_modify(|book| match (frame.kind(), frame.word(0)) {
            (b'+', b"OK") => book.feed = Some(feed),
            (b'+', line) => drop(book.note_command(&String::from_utf8_lossy(line))),
            (b'>', b"pmessage") if book.feed.is_some() => book.changes.extend(change(&frame)),
            _ => {}
        });
    }
}

/// From a message on a channel such as `__keyevent@0__:set`.
fn change(message: &Frame) -> Option<(Vec<u8>, Key)> {
    let channel = std::str::from_utf8(message.word(2)).ok()?;
    let (database, event) = channel.strip_prefix("__keyevent@")?.split_once("__:")?;
    let key = Key {
        database: database.parse().ok()?,
        name: message.word(3).to_vec(),
    };
    Some((event.into(), key))
}

impl Book {
    /// From a line such as `1700000000.1 [0 127.0.0.1:40000] "SET" "a" "1"`.
    fn note_command(&mut self, line: &str) -> Option<()> {
        let (origin, command) = line.split_once("] ")?;
        let (_, connection) = origin.rsplit_once(' ')?;
        let echoed = |prefix| {
            let text = command.strip_prefix("\"ECHO\" \"")?.strip_suffix('"')?;
            text.strip_prefix(prefix)
        };
        if let Some(client) = echoed(BADGE) {
            self.clients
                .insert(connection.to_owned(), client.parse().ok()?);
        }
        self.marks.extend(echoed(MARK).map(str::to_owned));
        if connection != "lua" {
            self.caller = self.clients.get(connection).copied();
        }
        for (event, key) in self.changes.drain(..) {
            // A blocked command that is served later has events and no line of its own.
            let is_named = command.contains(&format!("\"{}\"", key.name.escape_ascii()));
            let author = self.caller.filter(|_| is_named);
            let is_gone = matches!(&event[..], b"del" | b"expired" | b"rename_from");
            match author {
                Some(client) if event == b"new" => drop(self.owners.insert(key, client)),
                Some(client) if !is_gone && self.owners.get(&key) == Some(&client) => {}
                _ => drop(self.owners.remove(&key)),
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::{
        launch::{ask, launch},
        store,
    };
    use super::*;
    use crate::services::Site;
    use picklock_nemesis::link::Network;
    use picklock_nemesis::process::Port;
    use std::fs;

    #[tokio::test]
    async fn the_writes_of_a_whole_run_are_not_heard_again_at_a_restart() {
        let (folder, port) = (tempfile::tempdir().unwrap(), Port::reserve().unwrap());
        let site = Site {
            data: folder.path(),
            logs: folder.path(),
            network: &Network::new(None),
            servers: 1,
            lease: Duration::from_secs(1),
        };
        let writes = redis::cmd("SET").arg(("a", 1)).get_packed_command();
        fs::create_dir(site.data.join("server-0")).unwrap();
        fs::write(
            site.data.join("server-0/appendonly.aof"),
            writes.repeat(4000),
        )
        .unwrap();
        let settings = store::settings(1) + "key-load-delay 100\n";
        let _server = launch(site, 0, &port, &settings, &[]).await.unwrap();

        let owners = Owners::follow(port.address());
        let mut book = owners.book.subscribe();
        let following = book.wait_for(|book| book.feed.is_some());
        drop(
            tokio::time::timeout(Duration::from_secs(60), following)
                .await
                .unwrap(),
        );
        let keys = ask(port.address(), &["DBSIZE"]).await;
        assert_eq!((keys, book.borrow().changes.capacity()), (Some(1), 0));
    }
}
