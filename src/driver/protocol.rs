//! The lines that the harness and a driver exchange.

use super::{Claim, Init};
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: u64,
    #[serde(flatten)]
    pub op: Op,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Op {
    Init(Init),
    Acquire {
        #[serde(flatten)]
        claim: Claim,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        timeout_ms: Option<u64>,
    },
    Held(Claim),
    Release(Claim),
    Cancel {
        of: u64,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Reply {
    pub id: u64,
    pub result: Answer,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<i128>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub can: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Ok,
    Fail,
    Unknown,
}

impl Reply {
    pub fn new(id: u64, result: Answer) -> Self {
        Self {
            id,
            result,
            token: None,
            error: None,
            can: None,
        }
    }

    pub fn unknown(id: u64, error: String) -> Self {
        Self {
            error: Some(error),
            ..Self::new(id, Answer::Unknown)
        }
    }
}
