//! `picklock check`: judge a recorded history.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use picklock::terminal::words::inert;
use picklock::terminal::{finding, linearizability};
use picklock_checker::jepsen::{self, ModelName, Options, Report};
use picklock_checker::locks::Judge;
use picklock_checker::search::Limits;
use picklock_checker::{Judgement, Verdict};
use picklock_histories::jepsen::{Format, Syntax, Value, quoted, recognise};
use picklock_histories::{Promise, Reader};

const OURS: &str = "For picklock's histories (default: as in the header)";
const JEPSENS: &str = "For Jepsen's histories";
const SEARCH_TIMEOUT: Duration = Duration::from_secs(3600);
const EVENTS_BETWEEN_CLOCK_READINGS: u64 = 4096;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  picklock check run/history.jsonl --promise strict
  picklock check history.edn --model cas-register
  zcat jepsen.log.gz | picklock check - --model mutex --json")]
pub struct Args {
    /// A history of picklock's, or Jepsen's EDN, JSON or log lines; `-` is standard input
    file: PathBuf,
    /// Give up as inconclusive after this long, such as 30s [default: 1h for Jepsen's, else none]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    /// Save the result in this folder, which must be new or empty
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Which faults may excuse two holders: strict, lease or fenced
    #[arg(long, help_heading = OURS)]
    promise: Option<Promise>,
    /// The lock's lease, such as 2s
    #[arg(long, value_name = "TIME", value_parser = milliseconds, help_heading = OURS)]
    lease: Option<u64>,
    /// How long an operation may stay open once nothing stands in its way
    #[arg(long, value_name = "TIME", value_parser = milliseconds, help_heading = OURS)]
    recovery: Option<u64>,

    #[arg(long, value_name = "NAME", help = ModelName::choices(), help_heading = JEPSENS)]
    model: Option<ModelName>,
    /// What each register or key starts as, in EDN [default: nil; for kv the empty string]
    #[arg(long, value_name = "VALUE", value_parser = initial, allow_negative_numbers = true, help_heading = JEPSENS)]
    initial: Option<String>,
    /// The size of a semaphore [default: 2]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = JEPSENS)]
    permits: Option<u32>,
    /// How often the owner may hold a reentrant mutex at once [default: no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..), help_heading = JEPSENS)]
    max_holds: Option<u32>,
    /// Give up as inconclusive rather than use more memory than about this
    #[arg(long, value_name = "SIZE", default_value = "2GiB", help_heading = JEPSENS)]
    memory: ByteSize,
}

fn milliseconds(text: &str) -> Result<u64> {
    let milliseconds = humantime::parse_duration(text)?.as_millis().try_into()?;
    ensure!(milliseconds > 0, "must be at least 1ms");
    Ok(milliseconds)
}

/// A shell takes the quotes off a string, so a bare word is one.
fn initial(text: &str) -> Result<String, String> {
    let is_word =
        text.starts_with(char::is_alphabetic) && !["nil", "true", "false"].contains(&text);
    match is_word || text.is_empty() {
        true => Ok(quoted(text)),
        false => Ok(Value::parse(text)?.canonical().into()),
    }
}

pub fn run(args: Args) -> Result<Verdict> {
    let started = Instant::now();

    if let Some(out) = &args.out {
        prepare(out).with_context(|| format!("cannot save to {}", out.display()))?;
    }
    let path = (args.file != Path::new("-")).then_some(args.file.as_path());
    let name = path.map_or("standard input".into(), |path| {
        inert(&path.to_string_lossy())
    });
    let input: Box<dyn Read> = match path {
        Some(path) => Box::new(File::open(path).with_context(|| name.clone())?),
        None => Box::new(io::stdin().lock()),
    };
    let (format, mut input) = recognise(input).with_context(|| name.clone())?;
    // Our own format takes one pass, and may come from a run that is still going on.
    let timeout = args
        .timeout
        .or((format != Format::Picklock).then_some(SEARCH_TIMEOUT));
    let stop = || timeout.is_some_and(|timeout| started.elapsed() >= timeout);
    let (verdict, torn_line, json, text) = match format {
        Format::Picklock => {
            let (judgement, torn_line) =
                judge_and_copy(&args, input, &stop).with_context(|| name.clone())?;
            let mut json = serde_json::to_value(&judgement)?;
            if let Some(line) = torn_line {
                json["torn_line"] = line.into();
            }
            (
                judgement.verdict,
                torn_line,
                json.to_string(),
                finding::render(&judgement, path),
            )
        }
        Format::Jepsen(syntax) => {
            let report = search(&args, syntax, &mut input, &stop).with_context(|| name.clone())?;
            let json = serde_json::to_string(&report)?;
            (
                report.verdict,
                report.torn_line,
                json,
                linearizability::render(&report, &name),
            )
        }
    };
    if let Some(line) = torn_line {
        eprintln!(
            "warning: {name}: line {line}: the history is cut short here; the rest was judged"
        );
    }
    let json = json + "\n";
    match io::stdout().write_all(if args.json { &json } else { &text }.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            bail!("standard output: {error}")
        }
        _ => {}
    }
    if let Some(out) = &args.out {
        let path = out.join("result.json");
        let saved = File::create_new(&path).and_then(|mut file| file.write_all(json.as_bytes()));
        saved.with_context(|| format!("cannot save {}", path.display()))?;
    }
    Ok(verdict)
}

fn prepare(out: &Path) -> Result<()> {
    fs::create_dir_all(out)?;
    ensure!(
        out.read_dir()?.next().is_none(),
        "the folder is not empty; name a new one"
    );
    Ok(())
}

fn warn_of_unused(flags: &[(&str, bool)], format: &str) {
    for (flag, _) in flags.iter().filter(|(_, given)| *given) {
        eprintln!("warning: {flag} has no effect on {format} history");
    }
}

fn search(
    args: &Args,
    syntax: Syntax,
    input: &mut dyn BufRead,
    stop: &(dyn Fn() -> bool + Sync),
) -> Result<Report> {
    let Some(model) = args.model else {
        bail!(
            "line 1 is not a picklock header. For a history of Jepsen's, add --model with one of {}",
            ModelName::choices()
        );
    };
    let unused = [
        ("--promise", args.promise.is_some()),
        ("--lease", args.lease.is_some()),
        ("--recovery", args.recovery.is_some()),
    ];
    warn_of_unused(&unused, "a Jepsen");
    let defaults = Options::new(model);
    let options = Options {
        model,
        initial: args.initial.clone().unwrap_or(defaults.initial),
        permits: args.permits.unwrap_or(defaults.permits),
        max_holds: args.max_holds.unwrap_or(defaults.max_holds),
    };
    let memory = args.memory.as_u64().try_into().unwrap_or(usize::MAX);
    Ok(jepsen::check(
        syntax,
        input,
        &options,
        &Limits { memory, stop },
    )?)
}

/// With `--out`, the history is copied as it streams by, for a later report.
fn judge_and_copy(
    args: &Args,
    mut input: impl BufRead,
    stop: &dyn Fn() -> bool,
) -> Result<(Judgement, Option<u64>)> {
    let Some(out) = &args.out else {
        return judge(args, &mut input, stop);
    };
    let path = out.join("history.jsonl");
    let copy =
        File::create_new(&path).with_context(|| format!("cannot save {}", path.display()))?;
    let judged = judge(args, &mut BufReader::new(Copying { input, copy }), stop);
    if judged.is_err() {
        // Half a copy would only make the next attempt refuse the folder.
        fs::remove_file(path).ok();
    }
    judged
}

fn judge(
    args: &Args,
    input: &mut dyn BufRead,
    stop: &dyn Fn() -> bool,
) -> Result<(Judgement, Option<u64>)> {
    let unused = [
        ("--model", args.model.is_some()),
        ("--initial", args.initial.is_some()),
        ("--permits", args.permits.is_some()),
        ("--max-holds", args.max_holds.is_some()),
    ];
    warn_of_unused(&unused, "a picklock");
    let mut reader = Reader::new(input)?;
    let mut header = reader.header().clone();
    header.promise = args.promise.unwrap_or(header.promise);
    header.lease_ms = args.lease.unwrap_or(header.lease_ms);
    header.recovery_ms = args.recovery.unwrap_or(header.recovery_ms);
    ensure!(
        header.recovery_ms > header.lease_ms || args.lease.or(args.recovery).is_none(),
        "the recovery bound of {} ms must exceed the lease of {} ms; raise --recovery",
        header.recovery_ms,
        header.lease_ms
    );
    let mut judge = Judge::new(&header);
    let mut cut_off = None;
    while let Some((line, event)) = reader.next_event()? {
        judge.observe(line, &event)?;
        if judge
            .stats()
            .events
            .is_multiple_of(EVENTS_BETWEEN_CLOCK_READINGS)
            && stop()
        {
            cut_off = Some(format!("The time limit was reached at line {line}."));
            break;
        }
    }
    let mut judgement = judge.finish();
    if let Some(reason) = cut_off {
        judgement.doubt(reason);
    }
    Ok((judgement, reader.torn_line()))
}

struct Copying<R> {
    input: R,
    copy: File,
}

impl<R: Read> Read for Copying<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        let copied = self.copy.write_all(&buffer[..read]);
        copied.map_err(|error| io::Error::other(format!("cannot save the copy: {error}")))?;
        Ok(read)
    }
}
