//! A few clients and their locks. Lanes play side by side, and share nothing but the service.

use super::client::Client;
use super::play::Play;
use anyhow::Result;
use futures::future::join_all;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use tokio::sync::Mutex;

pub struct Lane {
    pub locks: Vec<String>,
    seats: Vec<Mutex<Option<Arc<Client>>>>,
    /// The ids of the further workers of a client.
    workers: parking_lot::Mutex<HashMap<(u64, usize), u64>>,
    stuck: AtomicBool,
}

impl Lane {
    pub fn new(locks: Vec<String>, seats: usize) -> Self {
        Self {
            locks,
            seats: (0..seats).map(|_| Mutex::default()).collect(),
            workers: Default::default(),
            stuck: false.into(),
        }
    }

    /// The client in this seat. One that has died gets a successor.
    pub async fn client(&self, play: &Play<'_>, seat: usize) -> Result<Arc<Client>> {
        let mut seat = self.seats[seat].lock().await;
        loop {
            match seat.take() {
                Some(client) if client.is_alive() => return Ok(seat.insert(client).clone()),
                Some(dead) => play.stage.give_back(dead, false).await,
                None => seat
                    .insert(play.stage.take_client().await?)
                    .join_play(&play.recorder),
            }
        }
    }

    /// A client's first worker has the client's own id.
    pub fn worker(&self, play: &Play, client: &Client, index: usize) -> u64 {
        match index {
            0 => client.id,
            _ => *self
                .workers
                .lock()
                .entry((client.id, index))
                .or_insert_with(|| play.stage.new_id()),
        }
    }

    /// A lane whose lock has stopped is left as it is, to show whether the lock ever comes back.
    pub fn mark_stuck(&self) {
        self.stuck.store(true, Ordering::Relaxed);
    }

    pub fn is_stuck(&self) -> bool {
        self.stuck.load(Ordering::Relaxed)
    }

    pub async fn take_clients(&self) -> Vec<Arc<Client>> {
        join_all(self.seats.iter().map(async |seat| seat.lock().await.take()))
            .await
            .into_iter()
            .flatten()
            .collect()
    }
}
