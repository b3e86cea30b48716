//! Scenes without faults that exercise what a driver offers.

use super::Terrain;
use crate::scene::{Can, Part, Scene};
use picklock_histories::Mode;
use std::time::Duration;

/// A few scenes that are played in order, and what they try.
#[derive(Clone, Debug)]
pub struct Drill {
    pub name: String,
    pub scenes: Vec<Scene>,
}

pub fn drills(terrain: &Terrain, can: &[Can]) -> Vec<Drill> {
    let hold = terrain.leases(0.05);
    let part = |client| Part::new(client, hold);
    // More than a lease, since releasing one of two nested holds may stop the other's renewal.
    let long = Part::new(0, terrain.leases(1.5));
    let queue = |first: Part| {
        Scene::of(
            [first]
                .into_iter()
                .chain((1..=terrain.permits).map(part))
                .collect(),
        )
    };
    let mut scenes = vec![
        (
            "quick hand-overs".to_owned(),
            terrain.traffic(Duration::ZERO, terrain.leases(0.25), Vec::new()),
        ),
        (
            "a hold of several leases".into(),
            queue(Part::new(0, terrain.leases(2.2))),
        ),
        (
            "re-entry".into(),
            queue(Part {
                reenter: true,
                ..long.clone()
            }),
        ),
        (
            "a downgrade".into(),
            queue(Part {
                downgrade: true,
                ..long.clone()
            }),
        ),
        (
            "a read inside a write".into(),
            queue(Part {
                peek: true,
                ..long.clone()
            }),
        ),
        (
            "workers on one client".into(),
            Scene::of([0, 0, 1, 0].map(part).to_vec()),
        ),
        (
            "a cancel at once".into(),
            Scene::of(vec![
                Part {
                    cancel: Some(Duration::ZERO),
                    ..part(0)
                },
                part(1),
            ]),
        ),
        (
            "a try-lock on a free lock".into(),
            queue(Part {
                timeout: Some(Duration::ZERO),
                ..part(0)
            }),
        ),
    ];
    // Each order in which readers and writers can queue behind a holder. All writers is no news.
    let length = terrain.clients.min(4);
    for readers in 1..1usize << length {
        let reads = |client: usize| readers >> client & 1 == 1;
        let mode = |client| {
            if reads(client) {
                Mode::Shared
            } else {
                Mode::Exclusive
            }
        };
        let order: Vec<&str> = (0..length)
            .map(|client| if reads(client) { "reader" } else { "writer" })
            .collect();
        let parts = (0..length).map(|client| Part {
            mode: mode(client),
            ..part(client)
        });
        scenes.push((order.join(", "), Scene::of(parts.collect())));
    }
    scenes.retain(|(_, scene)| {
        scene.clients() <= terrain.clients && scene.needs().all(|need| can.contains(&need))
    });
    let afterwards = Scene::of(vec![part(terrain.clients - 1)]);
    scenes
        .into_iter()
        .map(|(name, scene)| Drill {
            name,
            scenes: vec![scene, afterwards.clone()],
        })
        .collect()
}
