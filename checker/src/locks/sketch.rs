//! Adds processes, lines and bars of the timeline to a finding.

use super::hold::{Grant, Worker};
use super::progress::Open;
use super::words::NAMED;
use crate::{Activity, Finding, Span};

/// Names one more waiter in a stall.
pub(super) fn add_waiter(stall: &mut Finding, waiter: &Open) {
    cite(stall, waiter.worker, &[waiter.asked.line]);
    if stall.processes.len() <= NAMED && waiter.asked.time < stall.time {
        draw(
            stall,
            waiter.worker,
            Activity::Waiting,
            waiter.asked.time,
            stall.time,
        );
    }
}

pub(super) fn cite(finding: &mut Finding, worker: Worker, lines: &[u64]) {
    insert_sorted(&mut finding.processes, worker.process);
    for &line in lines {
        insert_sorted(&mut finding.lines, line);
    }
}

pub(super) fn insert_sorted(numbers: &mut Vec<u64>, number: u64) {
    if let Err(position) = numbers.binary_search(&number) {
        numbers.insert(position, number);
    }
}

pub(super) fn draw(
    finding: &mut Finding,
    lane: impl ToString,
    activity: Activity,
    from: u64,
    to: u64,
) {
    let lane = lane.to_string();
    finding.timeline.push(Span {
        lane,
        activity,
        from,
        to,
    });
}

pub(super) fn draw_hold(finding: &mut Finding, grant: &Grant, until: u64) {
    draw(
        finding,
        grant.worker,
        Activity::Waiting,
        grant.asked.time,
        grant.at.time,
    );
    draw(
        finding,
        grant.worker,
        Activity::Holding,
        grant.at.time,
        until,
    );
}

pub(super) fn mark(finding: &mut Finding, what: impl ToString, from: u64, to: u64) {
    draw(finding, what, Activity::Violation, from, to);
}
