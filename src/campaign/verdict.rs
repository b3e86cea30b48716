//! What a campaign's counts come to.

use super::{Ending, Expectation, Group, Runs, Shard, Status, Subject, Summary};
use picklock_checker::{Judgement, Kind, Stats};

impl Summary {
    /// Brings the verdict and every status up to date with the counts.
    pub(super) fn judge(&mut self) {
        let is_whole = self.shard == Shard::WHOLE;
        let mut stats = Stats::default();
        let mut reasons = Vec::new();
        for subject in &mut self.subjects {
            let mut groups = Vec::new();
            for group in &mut self.groups {
                if group.subject == subject.name {
                    group.expected = subject.expect.covers(group.finding.kind);
                    groups.push(&*group);
                }
            }
            (subject.status, subject.reasons) = judge_subject(subject, &groups, is_whole);
            stats.add(&subject.stats);
            // A finding that one shard missed may have shown in another.
            if is_whole || subject.status != Status::NoLongerFails {
                let named = |reason| format!("{}: {reason}", subject.name);
                reasons.extend(subject.reasons.iter().map(named));
            }
        }
        self.runs = self.subjects.iter().map(|it| it.runs.total()).sum();
        let unexpected = self.groups.iter().filter(|group| !group.expected);
        self.judgement = Judgement::new(
            unexpected.map(|group| group.finding.clone()).collect(),
            std::mem::take(&mut self.judgement.excused),
            stats,
            [self.gaps(), reasons].concat(),
        );
    }

    /// The reasons against a pass that concern no one subject.
    pub fn gaps(&self) -> Vec<String> {
        let missing = self.missing_shards.iter();
        let mut gaps: Vec<String> = missing
            .map(|shard| format!("shard {shard} is missing"))
            .collect();
        if self.ending == Ending::Unfinished {
            gaps.push("the campaign did not finish; the same command and --out resume it".into());
        }
        if self
            .subjects
            .iter()
            .all(|it| it.status == Status::Elsewhere)
        {
            gaps.push(format!("no run falls to shard {}", self.shard));
        }
        gaps
    }
}

fn judge_subject(subject: &Subject, groups: &[&Group], is_whole: bool) -> (Status, Vec<String>) {
    let Runs {
        pass,
        fail,
        inconclusive,
    } = subject.runs;
    let doubtful = |reason: String| (Status::Inconclusive, vec![reason]);
    if groups.iter().any(|group| !group.expected) {
        return (Status::Fail, Vec::new());
    }
    if let Some(doubt) = subject.doubts.iter().max_by_key(|doubt| doubt.runs)
        && inconclusive >= pass + fail
    {
        let total = subject.runs.total();
        return doubtful(format!(
            "{inconclusive} of {total} runs were inconclusive: {}",
            doubt.reason
        ));
    }
    match (pass + fail, subject.unplayed) {
        (0, 0) if !is_whole => return (Status::Elsewhere, Vec::new()),
        (0, _) => return doubtful("no run was played to its end".into()),
        (_, 0) => {}
        (_, unplayed) => return doubtful(format!("{unplayed} of its seeds were not played")),
    }
    let has_shown = |kind: &&Kind| groups.iter().any(|group| group.finding.kind == **kind);
    let absent: Vec<String> = match &subject.expect {
        Expectation::Pass => return (Status::Pass, Vec::new()),
        Expectation::Fail => Vec::from_iter(groups.is_empty().then(|| "finding".into())),
        Expectation::Findings(kinds) => {
            let absent = kinds.iter().filter(|kind| !has_shown(kind));
            absent.map(Kind::to_string).collect()
        }
    };
    if absent.is_empty() {
        return (Status::FailsAsExpected, Vec::new());
    }
    let explain = |what: &String| {
        format!(
            "the expected {what} showed in 0 of {} runs; if it is fixed, stop expecting it",
            pass + fail
        )
    };
    (Status::NoLongerFails, absent.iter().map(explain).collect())
}
