//! The smaller schedules that are worth a try. A candidate is a list of scenes for one lock.

use crate::run::Played;
use picklock_checker::Finding;
use picklock_nemesis::fault::{Fault, Keep, Target};
use picklock_nemesis::plan::{Terrain, Trial};
use picklock_nemesis::scene::Scene;
use std::time::Duration;

pub type Candidate = Vec<Scene>;

/// Halving stops here, where chance would start to decide.
const SHORTEST: Duration = Duration::from_millis(400);

/// Faults, then clients, parts, and planned time.
pub fn size(scenes: &[Scene]) -> (usize, usize, usize, Duration) {
    let faults = scenes.iter().flat_map(|scene| &scene.faults);
    let parts = scenes.iter().flat_map(|scene| &scene.parts);
    let times = faults
        .clone()
        .map(|fault| fault.after + fault.lasts + fault.linger);
    let times = times
        .chain(parts.clone().map(|part| part.hold))
        .chain(scenes.iter().filter_map(|scene| scene.busy));
    (
        faults.count(),
        scenes.iter().map(Scene::clients).max().unwrap_or(0),
        parts.count(),
        times.sum(),
    )
}

/// Rounds of guesses at what led to the finding, the likeliest and smallest first.
pub fn suspects(played: &[Played], finding: &Finding, terrain: &Terrain) -> Vec<Vec<Candidate>> {
    let hits_servers = |row: &Played| {
        row.scenes
            .iter()
            .flat_map(|scene| &scene.faults)
            .any(|fault| !fault.target.is_client())
    };
    let is_on_the_lock = |row: &Played| {
        finding
            .lock
            .as_ref()
            .is_none_or(|lock| row.locks.contains(lock))
    };
    let rows: Vec<&Played> = played
        .iter()
        .filter(|row| row.time <= finding.time && (is_on_the_lock(row) || hits_servers(row)))
        .collect();
    let last = |count: usize| -> Candidate {
        rows[rows.len().saturating_sub(count)..]
            .iter()
            .flat_map(|row| row.scenes.clone())
            .collect()
    };
    let Some(busy) = last(1).into_iter().find(|scene| scene.busy.is_some()) else {
        return vec![vec![last(1)], vec![last(2), last(4)]];
    };
    // Traffic meets a bug by chance, so it gets more of it, and its faults are tried with better aim.
    let mut guesses = vec![vec![Scene {
        faults: Vec::new(),
        busy: Some(terrain.lease),
        ..busy.clone()
    }]];
    let is_suspect = |fault: &&Fault| {
        finding
            .fault
            .as_ref()
            .is_none_or(|name| *name == fault.kind.to_string())
    };
    let suspects: Vec<&Fault> = busy.faults.iter().filter(is_suspect).take(3).collect();
    let staged = Trial::at_rest(terrain)
        .into_iter()
        .filter(|trial| suspects.iter().any(|fault| fault.kind == trial.blow.kind()));
    guesses.extend(staged.map(|trial| trial.scenes(terrain)));
    let alone = suspects.into_iter().map(|fault| {
        let fault = Fault {
            after: terrain.lease / 4,
            keep: Keep::Everyone,
            linger: terrain.lease,
            ..fault.clone()
        };
        vec![Scene {
            faults: vec![fault],
            busy: Some(Duration::ZERO),
            ..busy.clone()
        }]
    });
    vec![guesses, alone.collect()]
}

/// Each candidate that is one cut smaller, the smallest first.
pub fn cuts(scenes: &[Scene]) -> Vec<Candidate> {
    let mut cuts: Vec<Candidate> = Vec::new();
    let with_faults: Candidate = scenes
        .iter()
        .filter(|scene| !scene.faults.is_empty())
        .cloned()
        .collect();
    cuts.extend([
        with_faults,
        scenes[scenes.len() / 2..].to_vec(),
        scenes[..scenes.len() / 2].to_vec(),
    ]);
    for (index, scene) in scenes.iter().enumerate() {
        cuts.push(without(scenes, index));
        for smaller in scene_cuts(scene) {
            cuts.push([&scenes[..index], &[smaller], &scenes[index + 1..]].concat());
        }
    }
    cuts.iter_mut().for_each(|cut| renumber(cut));
    cuts.retain(|cut| !cut.is_empty() && size(cut) < size(scenes));
    cuts.sort_by_key(|cut| size(cut));
    cuts.dedup();
    cuts
}

fn scene_cuts(scene: &Scene) -> Vec<Scene> {
    let fewer_faults = (0..scene.faults.len()).map(|index| Scene {
        faults: without(&scene.faults, index),
        ..scene.clone()
    });
    let fewer_parts = (0..scene.parts.len()).map(|index| Scene {
        parts: without(&scene.parts, index),
        ..scene.clone()
    });
    let mut cuts: Vec<Scene> = fewer_faults.chain(fewer_parts).collect();
    cuts.retain(|cut| cut.validate().is_ok());

    let halve = |time: &mut Duration| {
        if *time >= SHORTEST {
            *time = Duration::from_millis(time.as_millis() as u64 / 2);
        }
    };
    let mut briefer = scene.clone();
    briefer
        .parts
        .iter_mut()
        .for_each(|part| halve(&mut part.hold));
    briefer
        .faults
        .iter_mut()
        .flat_map(|fault| [&mut fault.after, &mut fault.linger])
        .for_each(halve);
    cuts.push(briefer);
    cuts
}

fn without<T: Clone>(items: &[T], index: usize) -> Vec<T> {
    [&items[..index], &items[index + 1..]].concat()
}

/// Closes the gaps in the clients' numbers.
fn renumber(scenes: &mut [Scene]) {
    let mut used: Vec<usize> = scenes
        .iter()
        .flat_map(|scene| &scene.parts)
        .map(|part| part.client)
        .collect();
    used.sort_unstable();
    used.dedup();
    let renumber = |client: &mut usize| *client = used.partition_point(|other| other < client);
    for scene in scenes {
        scene
            .parts
            .iter_mut()
            .for_each(|part| renumber(&mut part.client));
        for fault in &mut scene.faults {
            if let Target::Client(client) = &mut fault.target {
                renumber(client);
            }
        }
    }
}
