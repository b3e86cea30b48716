//! The server's ids for each client's open connections, as their handshakes tell them.

use parking_lot::Mutex;
use std::sync::{Arc, OnceLock, Weak};

#[derive(Clone, Default)]
pub struct Connections(Arc<Mutex<Vec<Weak<Connection>>>>);

/// Listed until it is dropped.
pub struct Connection {
    client: u64,
    id: OnceLock<u32>,
}

impl Connection {
    pub fn identify(&self, id: u32) {
        self.id.get_or_init(|| id);
    }
}

impl Connections {
    pub fn open(&self, client: u64) -> Arc<Connection> {
        let connection = Arc::new(Connection {
            client,
            id: OnceLock::new(),
        });
        let mut all = self.0.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&connection));
        connection
    }

    /// A server that starts again gives the old ids to other clients.
    pub fn forget_all(&self) {
        self.0.lock().clear();
    }

    pub fn ids(&self, client: u64) -> Vec<u32> {
        let all = self.0.lock();
        all.iter()
            .filter_map(Weak::upgrade)
            .filter(|connection| connection.client == client)
            .filter_map(|connection| connection.id.get().copied())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_only_a_clients_open_connections_to_this_server() {
        let connections = Connections::default();
        let before_restart = connections.open(1);
        connections.forget_all();
        before_restart.identify(7);
        let [mine, closed, other] = [1, 1, 2].map(|client| connections.open(client));
        mine.identify(8);
        closed.identify(9);
        other.identify(7);
        drop(closed);
        assert_eq!(connections.ids(1), [8]);
    }
}
