use picklock_nemesis::fault::{Kind, Target, Way};
use picklock_nemesis::plan::{self, Errand, Explorer, Lesson, Terrain};
use picklock_nemesis::scene::{Act, Can};
use picklock_nemesis::step::{Phase, Step};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use std::collections::BTreeSet;
use std::time::Duration;

const ALL_CANS: [Can; 6] = [
    Can::Timeout,
    Can::Workers,
    Can::Cancel,
    Can::Reenter,
    Can::Shared,
    Can::Downgrade,
];
const RUN: Duration = Duration::from_secs(30);

fn usual() -> Terrain {
    Terrain {
        lease: Duration::from_secs(2),
        clients: 4,
        permits: 1,
        servers: 3,
        clustered: true,
        faults: Kind::ALL.to_vec(),
    }
}

fn terrains() -> impl Strategy<Value = Terrain> {
    let parts = (
        500..5000u64,
        1..4usize,
        1..6usize,
        0..6usize,
        subsequence(Kind::ALL, 0..=8),
    );
    parts.prop_map(|(lease, permits, rivals, servers, faults)| Terrain {
        lease: Duration::from_millis(lease),
        clients: permits + rivals,
        permits,
        servers,
        faults,
        ..usual()
    })
}

fn steps() -> impl Strategy<Value = Step> {
    let phases = select(
        &[
            Phase::Acquire,
            Phase::WakeUp,
            Phase::Cancel,
            Phase::Hold,
            Phase::Release,
        ][..],
    );
    (
        phases,
        "[a-zA-Z]{1,8}( of| event)?",
        any::<bool>(),
        1..200u32,
    )
        .prop_map(|(phase, name, reply, ordinal)| Step {
            phase,
            name,
            reply,
            ordinal,
        })
}

fn faults(acts: Vec<Act>) -> impl Iterator<Item = picklock_nemesis::fault::Fault> {
    acts.into_iter().flat_map(|act| {
        if let Act::Scene(scene) = act {
            scene.faults
        } else {
            Vec::new()
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_plan_is_valid_repeatable_and_survives_its_file(terrain in terrains(), seed: u64) {
        for planner in [plan::aimed, plan::random] {
            let acts = planner(&terrain, seed, RUN);
            prop_assert_eq!(&acts, &planner(&terrain, seed, RUN));
            prop_assert_eq!(&acts, &serde_json::from_str::<Vec<Act>>(&serde_json::to_string(&acts)?)?);
            prop_assert!(acts.iter().all(|act| act.validate().is_ok()));
            for fault in faults(acts) {
                prop_assert!(terrain.faults.contains(&fault.kind));
                prop_assert!(fault.lasts < terrain.lease * 2);
            }
        }
    }

    #[test]
    fn errands_fit_the_driver_and_cover_each_kind_early(
        terrain in terrains(), can in subsequence(&ALL_CANS[..], 0..=6), seen in prop::collection::vec(steps(), 0..6), seed: u64,
    ) {
        let mut explorer = Explorer::new(terrain.clone(), &can, 1, seed);
        let seen = [seen, vec!["the 1st create of an acquire".parse().unwrap()]].concat();
        let mut kinds = BTreeSet::new();
        for count in 0..60 {
            let errand = explorer.next_errand();
            let (Errand::Watch(_, scenes) | Errand::Play(scenes)) = &errand;
            for scene in scenes {
                prop_assert!(scene.validate().is_ok() && scene.clients() <= terrain.clients);
                prop_assert!(scene.needs().all(|need| can.contains(&need)));
                kinds.extend(scene.faults.iter().map(|fault| fault.kind));
            }
            if let Errand::Watch(situation, _) = errand {
                explorer.learn(&Lesson::new(situation, std::slice::from_ref(&seen)));
            }
            if count >= terrain.faults.len() {
                prop_assert_eq!(Vec::from_iter(kinds.iter().copied()), terrain.faults.clone());
            }
        }
    }

    #[test]
    fn a_step_reads_back_from_its_name(step in steps()) {
        prop_assert_eq!(step.to_string().parse::<Step>().unwrap(), step);
    }
}

#[test]
fn seeds_differ_and_reach_every_shape_of_partition() {
    let plans = (0..100).map(|seed| plan::aimed(&usual(), seed, RUN));
    let partitions: Vec<_> = plans
        .flat_map(faults)
        .filter(|fault| fault.kind == Kind::Partition)
        .collect();
    for shape in [
        Target::Leader,
        Target::Follower,
        Target::Minority,
        Target::NoMajority,
        Target::Bridge,
    ] {
        assert!(
            partitions.iter().any(|fault| fault.target == shape),
            "{shape:?}"
        );
    }
    assert!(partitions.iter().any(|fault| fault.way != Way::Both));
}

#[test]
fn a_step_that_shows_only_sometimes_is_not_learnt() {
    let step = |text: &str| text.parse::<Step>().unwrap();
    let (always, once) = (
        step("the 1st create of an acquire"),
        step("the 2nd create of an acquire"),
    );
    let lesson = Lesson::new(
        plan::Situation::Uncontended,
        &[vec![always.clone(), once], vec![always.clone()]],
    );
    assert_eq!(lesson.steps, [always]);
}

#[test]
fn a_reset_is_also_tried_while_a_request_is_under_way() {
    let step = "the 1st SET of an acquire".parse().unwrap();
    let trials = plan::Trial::at_step(&usual(), plan::Situation::Uncontended, &step);
    assert!(trials.iter().any(|trial| trial.blow.kind() == Kind::Reset));
}
