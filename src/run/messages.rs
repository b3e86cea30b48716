//! `messages.jsonl`: when each named message passed between a client and a server.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;

#[derive(Serialize, Deserialize)]
pub struct MessageLine<'a> {
    /// On the history's clock.
    pub time: u64,
    pub client: u64,
    pub server: u64,
    pub to: Receiver,
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    pub reply: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Receiver {
    Server,
    Client,
}
