//! Drivers that are right but for one defect, to prove that picklock finds each kind unaided.
//!
//! `defects DEFECT` has the defect, and `defects DEFECT --mended` is its twin without it.

mod redis;
mod zookeeper;

use clap::{Parser, ValueEnum};
use picklock::driver::serve;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Defect {
    /// Creates a second node when the reply to the first is lost.
    ZkOrphan,
    /// Does not repeat a delete that was lost.
    ZkLostRelease,
    /// Waits on a predecessor that went between looking and watching.
    ZkMissedWakeUp,
    /// Takes its predecessor's end for a grant.
    ZkPredecessorGone,
    /// Believes until its client declares the session expired.
    ZkIgnoresDisconnect,
    /// Goes on waiting in a new session, for a node that went with the old one.
    ZkGhostWaiter,
    /// Counts the lease from the reply.
    RedisLeaseFromReply,
    /// Checks the owner and deletes in two steps.
    RedisTwoStepRelease,
    /// Renews the key, whoever owns it.
    RedisBlindRenewal,
    /// Deletes the key, whoever owns it.
    RedisBlindRelease,
    /// Lets the counter of tokens expire with the lock.
    RedisTokenGoesBack,
}

#[derive(Parser)]
struct Args {
    defect: Defect,
    #[arg(long)]
    mended: bool,
}

static ARGS: LazyLock<Args> = LazyLock::new(Args::parse);

fn has(defect: Defect) -> bool {
    ARGS.defect == defect && !ARGS.mended
}

fn main() -> anyhow::Result<()> {
    match ARGS
        .defect
        .to_possible_value()
        .is_some_and(|name| name.get_name().starts_with("zk-"))
    {
        true => serve::<zookeeper::Queue>(),
        false => serve::<redis::Lease>(),
    }
}
