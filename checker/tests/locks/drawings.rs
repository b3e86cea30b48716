//! Every kind of finding in full: its words, the lines that it cites, and its timeline.

use std::fmt::Write;

use picklock_histories::Function::{Held, Release};
use picklock_histories::Mode;
use picklock_histories::Outcome::{Invoke, Ok as Done};
use picklock_histories::Promise::{self, Fenced, Lease};

use crate::story::{MS, Story};

type Telling = fn(&mut Story) -> &mut Story;

const STORIES: &[(&str, Promise, Telling)] = &[
    ("a reader beside a worker", Lease, |story| {
        story.workers = 2;
        story.acquires(3).mode(Mode::Shared).takes_turn(0);
        story.mode(Mode::Exclusive).finishes(3)
    }),
    ("a full semaphore", Lease, |story| {
        story.header.permits = 5;
        (0..6).for_each(|process| _ = story.acquires(process));
        (0..6).fold(story, Story::confirms)
    }),
    ("a grant never confirmed", Lease, |story| {
        story
            .acquires(0)
            .asks(1)
            .fault(1, "delay", &[1], &[])
            .stop(1);
        story.fault(2, "reset", &[0], &[]).stop(2);
        story.is_granted(1).notices_loss(1).releases(1).finishes(0)
    }),
    ("a frozen holder that gives up in time", Lease, |story| {
        story
            .acquires(0)
            .fault(1, "pause", &[0], &[])
            .fault(2, "reset", &[0], &[]);
        story.takes_turn(1).stop(1).finishes(0)
    }),
    ("a frozen holder that goes on", Lease, |story| {
        story
            .acquires(0)
            .fault(1, "pause", &[0], &[])
            .takes_turn(1)
            .stop(1);
        story.at(2000).finishes(0)
    }),
    ("a pause that was over before the acquire", Lease, |story| {
        story.fault(1, "pause", &[0], &[]).stop(1);
        story.acquires(0).takes_turn(1).finishes(0)
    }),
    ("a fenced holder", Fenced, |story| {
        story
            .acquires(0)
            .token(1)
            .fault(1, "partition", &[], &[0, 1]);
        story.acquires(1).token(2).finishes(1).finishes(0)
    }),
    ("a fenced holder that no fault excuses", Fenced, |story| {
        story.acquires(0).token(1).acquires(1).token(2);
        story.finishes(1).finishes(0)
    }),
    ("a theft", Lease, |story| {
        story.takes_turn(2).fault(1, "delay", &[2], &[]);
        story.acquires(0).confirms(0).acquires(1).notices_loss(0)
    }),
    ("tokens", Fenced, |story| {
        story
            .acquires(0)
            .token(5)
            .finishes(0)
            .fault(1, "kill", &[], &[])
            .stop(1);
        story.fault(2, "reset", &[1], &[]).stop(2);
        story.acquires(1).token(4).finishes(1).takes_turn(2)
    }),
    ("a stall of many", Lease, |story| {
        story.takes_turn(0).fault(1, "drop", &[0], &[]).stop(1);
        (1..7).fold(&mut *story, Story::asks);
        story.at(5000).tick().at(6000).is_granted(1)
    }),
    ("a stall that is joined late", Lease, |story| {
        story.takes_turn(0).asks(1).at(4500).asks(2).at(9000).tick()
    }),
    ("hangs", Lease, |story| {
        story
            .acquires(0)
            .on("b")
            .acquires(1)
            .fault(1, "latency", &[0], &[]);
        story.line(1, Release, Invoke).on("a").line(0, Held, Invoke);
        story.asks(2).timeout(100).stop(1);
        story.at(5000).line(0, Held, Done).at(6000).tick()
    }),
    ("a crash", Lease, |story| {
        story
            .acquires(0)
            .on("b")
            .asks(1)
            .fault(1, "reset", &[1], &[]);
        story
            .fault(2, "crash", &[1], &[])
            .fault(3, "crash", &[], &[])
    }),
];

#[test]
fn findings_are_told_cited_and_drawn() {
    let mut text = String::new();
    for (name, promise, tell) in STORIES {
        let judgement = tell(&mut Story::new(*promise)).judgement();
        writeln!(text, "# {name}: {}", judgement.verdict).unwrap();
        for finding in judgement.findings.iter().chain(&judgement.excused) {
            let (kind, lock, time) = (finding.kind, &finding.lock, finding.time / MS);
            let (processes, lines) = (&finding.processes, &finding.lines);
            writeln!(
                text,
                "{kind} of {lock:?} at {time}, by {processes:?}, on {lines:?}"
            )
            .unwrap();
            writeln!(text, "{}", finding.summary).unwrap();
            for span in &finding.timeline {
                let (from, to) = (span.from / MS, span.to / MS);
                writeln!(text, "  {} {:?} {from}-{to}", span.lane, span.activity).unwrap();
            }
        }
    }
    insta::assert_snapshot!(text);
}
