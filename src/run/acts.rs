//! Plays a schedule's acts on its lanes, and then the closing probe.

use super::lane::Lane;
use super::play::Play;
use super::scene::{Take, play_scene};
use anyhow::{Result, bail};
use futures::future::try_join_all;
use parking_lot::Mutex;
use picklock_nemesis::plan::{Errand, Explorer, Lesson};
use picklock_nemesis::scene::{Act, Part, Scene};
use picklock_nemesis::step::Step;
use std::slice;
use std::time::Duration;
use tokio::time::{Instant, sleep};

/// In leases: about how long an errand takes, so that the last ones end with their act.
const ERRAND: u32 = 2;

/// Gives the steps that client 0 took in the last scene.
pub async fn play_acts(play: &Play<'_>, acts: &[Act], lanes: &[Lane]) -> Result<Vec<Step>> {
    let explorer = Mutex::new(Explorer::new(
        play.settings.terrain()?,
        play.stage.can(),
        lanes.len(),
        play.settings.seed,
    ));
    let mut steps = Vec::new();
    for act in acts {
        let Some(lane) = lanes
            .iter()
            .find(|lane| !lane.is_stuck())
            .filter(|_| !play.is_out_of_time())
        else {
            break;
        };
        match act {
            Act::Scene(scene) => {
                steps = play_in_a_row(play, lane, &lane.locks[0], slice::from_ref(scene))
                    .await?
                    .steps
            }
            Act::Explore(spell) => {
                let last_start = Instant::now()
                    + spell
                        .saturating_sub(play.settings.lease * ERRAND)
                        .max(*spell / 2);
                try_join_all(
                    lanes
                        .iter()
                        .map(|lane| explore(play, lane, &explorer, last_start)),
                )
                .await?;
            }
        }
    }
    Ok(steps)
}

async fn explore(
    play: &Play<'_>,
    lane: &Lane,
    explorer: &Mutex<Explorer>,
    last_start: Instant,
) -> Result<()> {
    for lock in lane.locks.iter().cycle() {
        play.await_unhushed().await;
        let errand = {
            let mut explorer = explorer.lock();
            play.take_owed_kinds()
                .into_iter()
                .for_each(|kind| explorer.missed(kind));
            if lane.is_stuck()
                || play.is_out_of_time()
                || (Instant::now() >= last_start && !explorer.owes_a_kind())
            {
                break;
            }
            explorer.next_errand()
        };
        let (Errand::Watch(_, scenes) | Errand::Play(scenes)) = &errand;
        let take = play_in_a_row(play, lane, lock, scenes).await?;
        if let Errand::Watch(situation, _) = errand {
            explorer
                .lock()
                .learn(&Lesson::new(situation, &[take.steps]));
        }
        if !take.granted {
            // A driver that refuses at once must not be asked without rest.
            sleep(play.settings.lease / 10).await;
        }
    }
    Ok(())
}

async fn play_in_a_row(play: &Play<'_>, lane: &Lane, lock: &str, scenes: &[Scene]) -> Result<Take> {
    play.log_scenes(lane, scenes)?;
    let mut take = Take::default();
    for scene in scenes {
        if !lane.is_stuck() {
            take = play_scene(play, lane, lock, scene).await?;
        }
    }
    Ok(take)
}

/// A client that has had no part takes each lock once, while all the others are still alive.
pub async fn probe(play: &Play<'_>, fresh: &Lane) -> Result<()> {
    let scene = Scene::of(vec![Part::new(0, Duration::ZERO)]);
    let began = Instant::now();
    for lock in &fresh.locks {
        while !play.recorder.ask(|judge| judge.is_stuck(lock)) && !fresh.is_stuck() {
            if play_scene(play, fresh, lock, &scene).await?.granted {
                break;
            }
            if began.elapsed() > play.settings.recovery && !fresh.is_stuck() {
                bail!(
                    "at the end, with nothing wrong, a fresh client was refused lock {lock} again and again"
                );
            }
            sleep(play.settings.lease / 10).await;
        }
    }
    Ok(())
}
