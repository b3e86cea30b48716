//! Words and a timeline for each finding.

use std::collections::VecDeque;

use picklock_histories::{Fault, Function, Promise};

use super::cause::{Cause, Inquiry};
use super::faults::Episode;
use super::hold::{Grant, Hold, Worker};
use super::overlap::{MAX_UNDECIDED, Overlap};
use super::progress::{Open, Waits};
use super::sketch::{cite, draw, draw_hold, insert_sorted, mark};
use super::words::{NAMED, clip, list, mode, seconds, targets};
use super::{Court, faults};
use crate::{Activity, Finding, Kind};

pub(super) struct Scene<'a> {
    pub lock: &'a str,
    pub users: &'a VecDeque<u64>,
    pub court: &'a Court,
}

impl Scene<'_> {
    pub fn overlap(&self, overlap: &Overlap, holds: &[Hold]) -> Finding {
        let newest = &holds[overlap.granted];
        let others: Vec<&Hold> = overlap.others.iter().map(|&index| &holds[index]).collect();
        let (at, first) = (newest.grant.at, others[0]);
        let held = match others[..] {
            [only] => format!(
                "{} was granted {}{} at {} and still claimed it at {}",
                only.grant.worker,
                self.name(),
                mode(&only.grant),
                seconds(only.grant.at.time),
                seconds(only.end.at.time),
            ),
            _ => format!(
                "{} held {}",
                list(others.iter().map(|hold| hold.grant.worker)),
                self.name()
            ),
        };
        let permits = match self.court.terms.permits {
            1 => String::new(),
            permits => format!(", with {permits} permits in all"),
        };
        let unconfirmed = if newest.is_confirmed() {
            ""
        } else {
            "; no check ever confirmed that grant"
        };
        let summary = format!(
            "{held}, yet {} was granted it{} at {}{permits}{unconfirmed}.",
            newest.grant.worker,
            mode(&newest.grant),
            seconds(at.time),
        );
        let mut finding = self.finding(overlap.kind, &summary, at.time);
        let all = || others.iter().copied().chain([newest]);
        for hold in others.iter().copied().take(NAMED).chain([newest]) {
            draw_hold(&mut finding, &hold.grant, hold.end.at.time);
        }
        for hold in all() {
            cite(
                &mut finding,
                hold.grant.worker,
                &[hold.line(), hold.end.at.line],
            );
        }
        let until = all().map(|hold| hold.end.at.time).min().unwrap_or(at.time);
        mark(&mut finding, "overlap", at.time, until);

        let mut suspects: Vec<u64> = all().map(|hold| hold.grant.worker.client).collect();
        if !newest.is_confirmed() {
            suspects.rotate_right(1);
        }
        let inquiry = Inquiry {
            suspects: &suspects,
            from: first.grant.at.time,
            to: at.time,
            before_line: at.line,
            excusing: overlap.excused,
        };
        let cause = self.add_cause(&mut finding, &inquiry);
        let promise = self.court.terms.promise;
        let overstayed = first.end.window.is_none()
            && cause.is_some_and(|episode| {
                episode.stop.is_some_and(|stop| stop > first.grant.asked)
                    && faults::excuses(&episode.fault, first.grant.worker.client, promise)
            });
        finding.summary += match promise {
            Promise::Lease if overlap.excused => {
                " The lease promise allows this, since the stale holder gave up within a lease."
            }
            Promise::Fenced if overlap.excused => {
                " The fenced promise allows this, since the stale holder's token is the lower one."
            }
            Promise::Lease if overstayed => {
                " Such a fault excuses a holder for one lease after it ends, and no longer."
            }
            _ => "",
        };
        finding
    }

    pub fn stolen(&self, hold: &Hold, rival: &Grant) -> Finding {
        let (grant, now) = (&hold.grant, self.court.now);
        let summary = format!(
            "{} was granted {} at {} and found it gone at {}, less than half a lease after asking and with no fault on it; {} had been granted it at {}.",
            grant.worker,
            self.name(),
            seconds(grant.at.time),
            seconds(now.time),
            rival.worker,
            seconds(rival.at.time),
        );
        let mut finding = self.finding(Kind::Stolen, &summary, rival.at.time);
        draw_hold(&mut finding, grant, hold.end.at.time);
        draw_hold(&mut finding, rival, rival.at.time);
        cite(&mut finding, grant.worker, &[grant.at.line, now.line]);
        cite(&mut finding, rival.worker, &[rival.at.line]);
        mark(&mut finding, "stolen", rival.at.time, now.time);
        self.add_cause(&mut finding, &leading_to(rival, &[], grant.asked.time));
        finding
    }

    pub fn bad_token(&self, grant: &Grant, earlier: Option<&Grant>) -> Finding {
        let token = |grant: &Grant| {
            grant
                .token
                .map_or("no token".to_owned(), |token| format!("token {token}"))
        };
        let although = earlier.map_or("the fenced promise needs one".to_owned(), |earlier| {
            format!(
                "{} had been given {} at {}",
                earlier.worker,
                token(earlier),
                seconds(earlier.at.time)
            )
        });
        let summary = format!(
            "{} was granted {} with {} at {}, although {although}.",
            grant.worker,
            self.name(),
            token(grant),
            seconds(grant.at.time),
        );
        let mut finding = self.finding(Kind::BadToken, &summary, grant.at.time);
        for grant in earlier.into_iter().chain([grant]) {
            draw_hold(&mut finding, grant, grant.at.time);
            cite(&mut finding, grant.worker, &[grant.at.line]);
        }
        mark(&mut finding, "bad token", grant.at.time, grant.at.time);
        if let Some(earlier) = earlier {
            self.add_cause(
                &mut finding,
                &leading_to(grant, &[grant.worker.client], earlier.at.time),
            );
        }
        finding
    }

    pub fn stall(&self, waiter: &Open, since: u64, waits: &Waits) -> Finding {
        let (recovery, free) = (self.court.terms.recovery, waits.free_since);
        let last_owner = waits.last_owner.map_or(String::new(), |grant| {
            format!(" ({} had it until {})", grant.worker, seconds(free.time))
        });
        let summary = format!(
            "{} asked for {} at {}, and from {} waited over {} more with no fault open and nobody holding it{last_owner}.",
            waiter.worker,
            self.name(),
            seconds(waiter.asked.time),
            seconds(since),
            seconds(recovery),
        );
        let mut finding = self.finding(Kind::Stall, &summary, since + recovery);
        if let Some(grant) = &waits.last_owner {
            draw_hold(&mut finding, grant, free.time);
        }
        self.draw_wait(&mut finding, waiter, since);
        let inquiry = Inquiry {
            suspects: &[],
            from: free.time,
            to: waits.wanted_since.unwrap_or(since),
            before_line: self.court.now.line,
            excusing: false,
        };
        self.add_cause(&mut finding, &inquiry);
        finding
    }

    pub fn hang(&self, operation: &Open, since: u64) -> Finding {
        let recovery = self.court.terms.recovery;
        let request = match operation.f {
            Function::Acquire => format!(
                "asked, with a timeout of {} ms, for",
                operation.timeout_ms.unwrap_or(0)
            ),
            Function::Held => "asked whether it held".to_owned(),
            Function::Release => "began to release".to_owned(),
        };
        let summary = format!(
            "{} {request} {} at {}, and from {} got no answer for over {} with no fault open.",
            operation.worker,
            self.name(),
            seconds(operation.asked.time),
            seconds(since),
            seconds(recovery),
        );
        let mut finding = self.finding(Kind::Hang, &summary, since + recovery);
        self.draw_wait(&mut finding, operation, since);
        let inquiry = Inquiry {
            suspects: &[operation.worker.client],
            from: operation.asked.time,
            to: operation.asked.time,
            before_line: self.court.now.line,
            excusing: false,
        };
        self.add_cause(&mut finding, &inquiry);
        finding
    }

    /// `workers` are those of the dead clients that were using this lock.
    pub fn crash(&self, crash: &Fault, workers: &[Worker]) -> Finding {
        let now = self.court.now;
        let who = match crash.clients[..] {
            [] => "a driver".to_owned(),
            _ => format!("the driver of {}", targets(crash)),
        };
        let detail = crash
            .detail
            .as_ref()
            .map_or(String::new(), |detail| format!(": {}", clip(detail)));
        let summary = format!("{who} died by itself at {}{detail}.", seconds(now.time));
        let mut finding = self.finding(Kind::Crash, &summary, now.time);
        finding.lock.take_if(|_| workers.is_empty());
        finding.lines.push(now.line);
        for &worker in workers {
            cite(&mut finding, worker, &[]);
        }
        let inquiry = Inquiry {
            suspects: &crash.clients,
            from: now.time,
            to: now.time,
            before_line: now.line,
            excusing: false,
        };
        self.add_cause(&mut finding, &inquiry);
        mark(&mut finding, "crash", now.time, now.time);
        finding
    }

    pub fn given_up(&self) -> String {
        format!(
            "From line {} on, {} was not judged: more than {MAX_UNDECIDED} of its grants were waiting on holders that neither checked nor released.",
            self.court.now.line,
            self.name(),
        )
    }

    fn name(&self) -> String {
        format!("lock \"{}\"", clip(self.lock))
    }

    fn finding(&self, kind: Kind, summary: &str, time: u64) -> Finding {
        let mut summary = summary.to_owned();
        summary[..1].make_ascii_uppercase();
        Finding {
            lock: Some(self.lock.to_owned()),
            time,
            ..Finding::new(kind, summary)
        }
    }

    fn draw_wait(&self, finding: &mut Finding, operation: &Open, since: u64) {
        let until = finding.time;
        draw(
            finding,
            operation.worker,
            Activity::Waiting,
            operation.asked.time,
            until,
        );
        mark(finding, finding.kind, since, until);
        cite(
            finding,
            operation.worker,
            &[operation.asked.line, self.court.now.line],
        );
    }

    fn add_cause(&self, finding: &mut Finding, inquiry: &Inquiry) -> Option<&Episode> {
        let Some(Cause { episode, failover }) = inquiry.find(self.users, self.court) else {
            finding.summary += " No fault came near it.";
            return None;
        };
        let fault = &episode.fault;
        let what = match &fault.detail {
            Some(detail) => clip(detail).to_owned(),
            None => format!("{} of {}", clip(&fault.fault), targets(fault)),
        };
        let and_failover = failover.map_or(String::new(), |failover| {
            format!(
                ", and the service failed over at {}",
                seconds(failover.start.time)
            )
        });
        finding.summary += &format!(
            " It followed a fault at {}: {what}{and_failover}.",
            seconds(episode.start.time)
        );
        finding.fault = Some(fault.fault.clone());
        for episode in [episode].into_iter().chain(failover) {
            let stop = episode.stop.unwrap_or(self.court.now);
            draw(
                finding,
                clip(&episode.fault.fault),
                Activity::Fault,
                episode.start.time,
                stop.time,
            );
            insert_sorted(&mut finding.lines, episode.start.line);
        }
        Some(episode)
    }
}

fn leading_to<'a>(grant: &Grant, suspects: &'a [u64], from: u64) -> Inquiry<'a> {
    Inquiry {
        suspects,
        from,
        to: grant.at.time,
        before_line: grant.at.line,
        excusing: false,
    }
}
