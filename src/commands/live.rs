//! What the commands that start servers share: signals, progress, and how a result is printed.

use anyhow::Result;

use picklock::options::Options;
use picklock::run::{Controls, Folder, Outcome, Stage, Stop, folder};
use picklock::settings::Settings;
use picklock::terminal::finding;
use picklock::terminal::progress::Progress;
use picklock::terminal::words::{hint, quote};
use picklock_checker::Verdict;
use serde::Serialize;
use std::io::Write;

use std::sync::Arc;
use tokio::signal::unix::{SignalKind, signal};

/// Runs `job` with live progress. Ctrl-C, SIGTERM and SIGHUP ask it to end and keep its results.
pub fn perform<T>(
    stop_on_finding: bool,
    job: impl AsyncFnOnce(&Controls) -> Result<T>,
) -> Result<T> {
    bypass_http_proxies();
    let runtime = picklock::run::runtime()?;
    let progress = Arc::new(Progress::default());
    let listener = progress.clone();
    let controls = Controls {
        stop: Stop::on_finding(stop_on_finding),
        listener: Arc::new(move |news| listener.show(news)),
        ..Controls::default()
    };
    let result = runtime.block_on(async {
        for kind in [
            SignalKind::interrupt(),
            SignalKind::terminate(),
            SignalKind::hangup(),
        ] {
            let (mut signals, interrupt) = (signal(kind)?, controls.interrupt.clone());
            tokio::spawn(async move { signals.recv().await.map(|()| interrupt.cancel()) });
        }
        job(&controls).await
    });
    runtime.shutdown_background();
    progress.clear();
    result
}

/// Toxiproxy's client, and some drivers, would send even loopback calls to `http_proxy`.
fn bypass_http_proxies() {
    for name in ["NO_PROXY", "no_proxy"] {
        let hosts = std::env::var(name)
            .or_else(|_| std::env::var("no_proxy"))
            .unwrap_or_default();
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var(name, format!("127.0.0.1,{hosts}").trim_end_matches(',')) };
    }
}

pub fn parse_kind(name: &str) -> serde_json::Result<picklock_checker::Kind> {
    serde_json::from_value(name.into())
}

/// Checks the tools first, so that a run that cannot start leaves no folder.
pub fn claim_folder(options: &Options, settings: &Settings, suffix: &str) -> Result<Folder> {
    Stage::check_tools(settings)?;
    Folder::claim(
        options.out.as_deref(),
        &format!("{}-{suffix}", settings.lock.as_deref().unwrap_or("driver")),
    )
}

/// Says what is about to run. A stored driver command is always seen before it starts.
pub fn announce(controls: &Controls, settings: &Settings) {
    let subject = settings
        .lock
        .clone()
        .unwrap_or_else(|| format!("the driver `{}`", settings.subject()));
    controls.notice(format!(
        "Testing {subject} on {}: seed {}, lease {}, promise {}",
        settings.service,
        settings.seed,
        humantime::format_duration(settings.lease),
        settings.promise,
    ));
}

/// Prints `result` as JSON, or else the text.
pub fn print(json: bool, result: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
    let output = if json {
        serde_json::to_string(result)?
    } else {
        text()
    };
    // The result is in its folder, so a closed pipe changes nothing.
    let _ = writeln!(std::io::stdout(), "{}", output.trim_end());
    Ok(())
}

pub fn describe(outcome: &Outcome) -> String {
    let path = quote(&outcome.folder);
    let mut text = format!(
        "\n{}\n",
        finding::render(
            &outcome.judgement,
            Some(&outcome.folder.join(folder::HISTORY))
        )
        .trim()
    );
    text += &hint("History and logs", &path);
    if outcome.judgement.verdict == Verdict::Fail {
        text += &hint("Run it again", &format!("picklock replay {path}"));
    }
    text
}
