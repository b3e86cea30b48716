//! A scene's faults: waits for each one's moment, resolves its role, strikes and heals.

use super::board::{Board, Kept, Standing};
use super::client::Client;
use super::scene::Set;
use anyhow::Result;
use picklock_histories::{Fault as Entry, What};
use picklock_nemesis::fault::{Fault, Keep, Kind, Target, Until};
use picklock_nemesis::inject::{Aim, Strike};
use picklock_nemesis::link::Caught;
use picklock_nemesis::scene::Arrival;
use picklock_nemesis::step::{Phase, Step};
use std::sync::Arc;
use tokio::time::{Instant, sleep, timeout};

const EVERYONE: Kept = Kept {
    only: None,
    until: None,
};

struct Mark {
    part: usize,
    client: Arc<Client>,
    caught: Option<Caught>,
}

pub async fn direct(set: &Set<'_>) -> Result<()> {
    for fault in &set.scene.faults {
        let is_busy = set.scene.busy.is_some();
        if !is_busy && fault.at.is_none() {
            set.update(|board| board.kept = Some(EVERYONE));
            set.until(Board::all_arrived).await;
        }
        if !fault.after.is_zero() {
            sleep(fault.after).await;
        }
        if is_busy {
            await_life(set).await;
            set.play.await_unhushed().await;
            if set.play.is_out_of_time() {
                break;
            }
        }
        let landed = match fault.target.is_client() {
            false => strike(set, fault, None).await?,
            true => match find_mark(set, fault).await? {
                Some(mark) => strike(set, fault, Some(mark)).await?,
                None => false,
            },
        };
        if !landed {
            set.play.note_miss(fault.kind);
            set.update(|board| board.kept = None);
        }
    }
    set.update(|board| board.faults_over = true);
    Ok(())
}

/// One fault after another would excuse a stopped lock for ever, so the next waits for a holder.
async fn await_life(set: &Set<'_>) {
    let before = set.board.borrow().grants();
    let is_alive = |board: &Board| board.holder().is_some() || board.grants() > before;
    let _ = timeout(set.play.settings.recovery * 2, set.until(is_alive)).await;
}

async fn find_mark(set: &Set<'_>, fault: &Fault) -> Result<Option<Mark>> {
    let find = |board: &Board| match fault.target {
        Target::Client(client) => set
            .scene
            .parts
            .iter()
            .position(|part| part.client == client),
        Target::Waiter => board.longest_waiter(),
        _ => board.holder(),
    };
    if !matches!(fault.target, Target::Client(_)) {
        set.update(|board| board.kept = Some(EVERYONE));
        let _ = timeout(set.leases(1.5), set.until(|board| find(board).is_some())).await;
    }
    let Some(part) = find(&set.board.borrow()) else {
        return Ok(None);
    };
    let client = set
        .lane
        .client(set.play, set.scene.parts[part].client)
        .await?;
    let caught = match &fault.at {
        None => None,
        Some(step) => match catch(set, part, &client, step).await {
            None => return Ok(None),
            caught => caught,
        },
    };
    Ok(Some(Mark {
        part,
        client,
        caught,
    }))
}

/// Waits for the step, and keeps the holders from moving the victim past it too soon.
async fn catch(set: &Set<'_>, part: usize, client: &Client, step: &Step) -> Option<Caught> {
    let trap = client.wire.trap(step.clone());
    let missed = async {
        if set.scene.busy.is_some() {
            return sleep(set.leases(3.0)).await;
        }
        let is_done = |board: &Board| board.actors[part].standing == Standing::Done;
        let (only, patience) = match step.phase {
            Phase::Hold => (Some(part), 1.2),
            Phase::Acquire | Phase::Cancel => (None, 0.6),
            Phase::WakeUp | Phase::Release => return set.until(is_done).await,
        };
        set.update(|board| board.kept = Some(Kept { only, until: None }));
        set.until(|board| {
            board.all_arrived()
                && (only.is_none() || !matches!(board.actors[part].standing, Standing::Waiting(_)))
        })
        .await;
        set.update(|board| {
            board.kept = Some(Kept {
                only,
                until: Some(Instant::now() + set.leases(patience)),
            })
        });
        set.until(is_done).await;
    };
    tokio::select! {
        biased;
        caught = trap => caught.ok(),
        () = missed => None,
    }
}

/// Whether it took effect.
async fn strike(set: &Set<'_>, fault: &Fault, mut mark: Option<Mark>) -> Result<bool> {
    let (stage, recorder) = (set.play.stage, &set.play.recorder);
    let caught = mark.as_mut().and_then(|mark| mark.caught.take());
    let victim = mark.as_ref().map(|mark| mark.part);
    let aim = match &mark {
        Some(mark) => Aim::Client(&*mark.client),
        None => match set.play.leader().await {
            Some(leader) => Aim::Servers { leader },
            None => return Ok(false),
        },
    };
    let strike = Strike {
        fault,
        network: &stage.network,
        servers: stage.service.servers(),
        aim,
    };
    let only = if fault.keep == Keep::Victim {
        victim
    } else {
        None
    };
    let kept = |until| (fault.keep != Keep::Nobody).then_some(Kept { only, until });

    set.update(|board| {
        (board.kept, board.fault_open) = (kept(None), true);
        board.first_fault_began.get_or_insert_with(Instant::now);
        if let Some(mark) = &mark {
            mark.client.mark_hit();
            board.actors[mark.part].arrived |= caught.is_some();
        }
    });
    let id = recorder.start(Entry {
        fault: fault.kind.to_string(),
        clients: mark.iter().map(|mark| mark.client.id).collect(),
        servers: strike
            .server_numbers()
            .into_iter()
            .map(|server| server as u64)
            .collect(),
        detail: Some(strike.describe()),
        ..Entry::default()
    });
    let mut wound = strike.inject(caught).await?;
    let landed = wound.landed;
    if landed && fault.takes_time() {
        tokio::select! {
            () = sleep(fault.lasts) => {}
            () = evidence(set, fault.until, victim) => {}
            () = wound.outlived() => {}
        }
    }
    set.update(|board| {
        board.hurried = 0;
        // If a check found the lock gone before the newcomer had it, the theft would have no witness.
        if fault.kind == Kind::Delay
            && set
                .scene
                .parts
                .iter()
                .any(|part| part.arrives == Arrival::Healed)
        {
            board.checks_deferred = Some((Instant::now() + set.leases(0.25), board.grants()));
        }
    });
    strike.heal(wound).await?;
    if mark.is_none() {
        set.play.await_service().await?;
    }
    recorder.record(if landed {
        What::Stop { id }
    } else {
        What::Missed { id }
    });
    set.update(|board| {
        (board.kept, board.fault_open) = (kept(Some(Instant::now() + fault.linger)), false)
    });
    Ok(landed)
}

async fn evidence(set: &Set<'_>, until: Option<Until>, victim: Option<usize>) {
    let rivals_grants =
        |board: &Board| board.grants() - victim.map_or(0, |part| board.actors[part].grants);
    match until {
        None => std::future::pending().await,
        Some(Until::RivalGranted) => {
            let before = rivals_grants(&set.board.borrow());
            set.until(|board| rivals_grants(board) > before).await;
            // Time for the victim to claim the lock once more.
            sleep(set.check_interval() * 3).await;
        }
        Some(Until::RivalMoved) => {
            let ahead = victim.unwrap_or(0);
            set.update(|board| board.hurried = ahead);
            set.until(|board| {
                board.all_arrived()
                    && board.actors[..ahead]
                        .iter()
                        .all(|actor| actor.standing == Standing::Done)
            })
            .await;
            // Time for the victim's server to hear of it.
            sleep(set.check_interval()).await;
        }
    }
}
