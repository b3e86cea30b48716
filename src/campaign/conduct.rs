//! The campaign's loop: start what the machine bears, count what ends, stop on time.

use super::agenda::{Agenda, Task};
use super::child::{Answer, Launcher};
use super::ledger::{KEPT, Ledger, Record, SHRUNK};
use super::pace::Pace;
use super::{Ending, Plan, Summary};
use crate::misuse;
use crate::run::{self, Controls, Stage};
use anyhow::Result;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use picklock_checker::Verdict;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::NamedTempFile;
use tokio::time::{Instant, sleep};

const BEAT: Duration = Duration::from_millis(100);
/// So that even a campaign that is killed knows about how much of its budget is spent.
const SAVE_INTERVAL: Duration = Duration::from_secs(10);
const LONGEST_GRACE: Duration = Duration::from_secs(5);
const LONGEST_SHRINK: Duration = Duration::from_secs(120);
const LONGEST_SLUG: usize = 40;

struct Conductor<'a> {
    plan: &'a Plan,
    controls: &'a Controls,
    ledger: Ledger,
    agenda: Agenda<'a>,
    pace: Pace,
    /// Of the budget, before this start.
    spent: Duration,
    grace: Duration,
}

struct Job {
    task: Task,
    /// Inside the campaign's.
    folder: PathBuf,
    era: u64,
    _schedule: Option<NamedTempFile>,
}

/// Gives the campaign's folder and its results. `program` is the `picklock` command.
pub async fn conduct(
    plan: &Plan,
    program: &Path,
    controls: &Controls,
) -> Result<(PathBuf, Summary)> {
    for entry in &plan.entries {
        Stage::check_tools(&entry.settings)?;
    }
    let mut ledger = Ledger::open(plan)?;
    let played = std::mem::take(&mut ledger.played);
    let mut conductor = Conductor {
        plan,
        controls,
        agenda: Agenda::new(plan, &mut ledger.summary, &played),
        pace: Pace::new(plan.jobs, std::thread::available_parallelism()?.get()),
        spent: Duration::try_from_secs_f64(ledger.summary.seconds)?,
        grace: plan
            .budget
            .map_or(LONGEST_GRACE, |it| LONGEST_GRACE.min(it / 10)),
        ledger,
    };
    conductor.perform(program).await?;
    Ok((conductor.ledger.path, conductor.ledger.summary))
}

impl Conductor<'_> {
    async fn perform(&mut self, program: &Path) -> Result<()> {
        let launcher = &Launcher {
            program: program.to_owned(),
            cut: self.controls.interrupt.child_token(),
            // The rest is for ending the children by force, and for the results.
            grace: self.grace * 3 / 4,
        };
        let mut first = self.first_task()?;
        let mut running = FuturesUnordered::new();
        let (mut next_start, mut next_save) = (Instant::now(), Instant::now());
        loop {
            if self.left().is_zero() {
                launcher.cut.cancel();
            }
            let now = Instant::now();
            if running.is_empty() || (now >= next_start && self.pace.has_room_beside(running.len()))
            {
                let task = first.take().or_else(|| self.next_task());
                match task.filter(|_| !launcher.cut.is_cancelled()) {
                    Some(task) => {
                        let (job, arguments) = self.prepare(task)?;
                        running.push(async move { (job, launcher.ask(arguments).await) });
                        next_start = now + self.pace.gap();
                    }
                    None if running.is_empty() => break,
                    None => {}
                }
            }
            if now >= next_save {
                self.save(Ending::Unfinished)?;
                next_save = now + SAVE_INTERVAL;
            }
            self.show_status(running.len());
            tokio::select! {
                Some((job, answer)) = running.next() => {
                    self.settle(job, answer?, launcher.cut.is_cancelled())?;
                    self.save(Ending::Unfinished)?;
                }
                () = sleep(BEAT) => {}
            }
        }
        let ending = if self.controls.interrupt.is_cancelled() {
            Ending::Unfinished
        } else if !launcher.cut.is_cancelled() && self.agenda.is_done(&self.ledger.summary) {
            Ending::Done
        } else {
            Ending::BudgetSpent
        };
        self.save(ending)
    }

    /// A job that always names the same folder must not pass on an earlier night's results.
    fn first_task(&mut self) -> Result<Option<Task>> {
        let task = self.next_task();
        let (summary, path) = (&self.ledger.summary, self.ledger.path.display());
        if task.is_none() && summary.ending != Ending::Unfinished {
            misuse!(
                "the campaign in {path} is over; choose another --out, or add to its --budget or --seeds"
            );
        }
        let drivers = self.plan.entries.iter().filter_map(|entry| {
            let driver = entry.settings.driver.as_ref();
            Some((&entry.name, driver.filter(|it| **it != entry.name)?))
        });
        for (name, driver) in drivers {
            self.controls
                .notice(format!("{name} is the driver `{driver}`"));
        }
        self.controls.notice(match summary.runs {
            0 => format!("Results go to {path}"),
            runs => format!("Resuming {path} after run {runs}"),
        });
        Ok(task)
    }

    fn next_task(&mut self) -> Option<Task> {
        self.agenda.next(&self.ledger.summary, self.left())
    }

    fn elapsed(&self) -> Duration {
        self.spent + self.controls.began.elapsed()
    }

    /// Until the children are told to end.
    fn left(&self) -> Duration {
        let budget = self.plan.budget.unwrap_or(Duration::MAX);
        budget.saturating_sub(self.elapsed() + self.grace)
    }

    fn save(&mut self, ending: Ending) -> Result<()> {
        self.ledger.summary.ending = ending;
        self.ledger.summary.seconds = run::seconds(self.elapsed());
        self.ledger.save()
    }

    /// Also gives the arguments for the child.
    fn prepare(&self, task: Task) -> Result<(Job, Vec<OsString>)> {
        let (folder, mut arguments, schedule): (_, Vec<OsString>, _) = match task {
            Task::Run { place, seed } => {
                let entry = &self.plan.entries[place];
                let mut file = NamedTempFile::with_prefix("picklock-schedule-")?;
                std::io::Write::write_all(&mut file, &serde_json::to_vec(&entry.schedule(seed)?)?)?;
                let mut arguments = vec!["run".into(), "--schedule".into(), file.path().into()];
                arguments.extend(
                    entry
                        .options
                        .stop_on_finding
                        .then(|| "--stop-on-finding".into()),
                );
                let name = format!("{}-seed{seed}", self.slug(&entry.name));
                (Path::new(KEPT).join(name), arguments, Some(file))
            }
            Task::Shrink { group } => {
                let group = &self.ledger.summary.groups[group];
                let budget = LONGEST_SHRINK.min(self.left() / 4 * 3);
                let arguments = vec![
                    "shrink".into(),
                    std::path::absolute(self.ledger.path.join(&group.kept[0]))?.into(),
                    format!("--finding={}", group.finding.kind).into(),
                    format!(
                        "--after={}",
                        group.finding.fault.as_deref().unwrap_or("none")
                    )
                    .into(),
                    format!("--budget={}s", budget.as_secs()).into(),
                ];
                let cause = group.cause().replace(' ', "-");
                let name = format!("{}-{cause}", self.slug(&group.subject));
                (Path::new(SHRUNK).join(name), arguments, None)
            }
        };
        // A campaign that was killed leaves the folders of what it had under way.
        self.ledger.discard(&folder)?;
        let mut out = OsString::from("--out=");
        out.push(self.ledger.path.join(&folder));
        arguments.push(out);
        let job = Job {
            task,
            folder,
            era: self.pace.era(),
            _schedule: schedule,
        };
        Ok((job, arguments))
    }

    /// A subject's name as part of a folder's, and no other subject's.
    fn slug(&self, name: &str) -> String {
        let words = name.split(|it: char| !it.is_ascii_alphanumeric());
        let mut slug = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
        slug.truncate(LONGEST_SLUG);
        if slug != name {
            let earlier = self.plan.entries.iter().take_while(|it| it.name != name);
            slug += &format!("_{}", earlier.count() + 1);
        }
        slug
    }

    fn settle(&mut self, job: Job, answer: Answer, was_cut: bool) -> Result<()> {
        let Answer { judgement, seconds } = answer;
        if let Task::Shrink { .. } = job.task {
            self.agenda.shrink_ended(seconds.total);
        }
        if was_cut && judgement.verdict == Verdict::Inconclusive {
            return self.ledger.discard(&job.folder);
        }
        match job.task {
            Task::Run { place, seed } => {
                let stalled = run::was_starved(&judgement.stats);
                if stalled || judgement.verdict != Verdict::Inconclusive {
                    self.pace.observe(job.era, stalled);
                }
                let record = self
                    .ledger
                    .add_run(place, seed, job.folder, judgement, seconds)?;
                self.controls.notice(describe(&record));
            }
            Task::Shrink { group } => {
                let is_shrunk = judgement.verdict == Verdict::Fail;
                if !is_shrunk {
                    self.ledger.discard(&job.folder)?;
                }
                let group = &mut self.ledger.summary.groups[group];
                let news = if is_shrunk {
                    group.shrunk = Some(job.folder);
                    "shrunk".into()
                } else {
                    let error = group.shrink_error.insert(judgement.reasons.join("; "));
                    format!("not shrunk: {error}")
                };
                self.controls
                    .notice(format!("{}, {}: {news}", group.subject, group.cause()));
            }
        }
        Ok(())
    }

    fn show_status(&self, running: usize) {
        let summary = &self.ledger.summary;
        let left = self
            .plan
            .budget
            .map(|_| Duration::from_secs(self.left().as_secs()));
        let left = left.map(|left| format!(", {} left", humantime::format_duration(left)));
        self.controls.status(format!(
            "runs: {} done, {running} under way; groups of findings: {}{}",
            summary.runs,
            summary.groups.len(),
            left.unwrap_or_default()
        ));
    }
}

fn describe(record: &Record) -> String {
    let kinds = Vec::from_iter(record.findings.iter().map(ToString::to_string));
    let detail = match record.verdict {
        Verdict::Pass => format!("{} grants", record.stats.grants),
        Verdict::Fail => kinds.join(", "),
        Verdict::Inconclusive => record.reasons.join("; "),
    };
    format!(
        "{}, seed {}: {} in {:.0} s ({detail})",
        record.subject, record.seed, record.verdict, record.seconds.total
    )
}
