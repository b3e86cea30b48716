//! Reports, as headless Chromium shows them after their scripts have run.

use crate::support::Sandbox;
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

const MARKUP: &str = "</script><img src=x onerror=alert(1)>\"'&amp;<!--";

/// Opens a folder's report, and gives the value of `script`, the body of a function.
fn browse(sandbox: &Sandbox, folder: &str, script: &str) -> Value {
    sandbox
        .run(&format!("report {folder}"))
        .expect(0, "report.html");
    let page = fs::read_to_string(sandbox.path(folder).join("report.html")).unwrap();
    let probe = format!(
        r#"<script>
        const errors = [], all = (selector) => [...document.querySelectorAll(selector)];
        const texts = (selector) => all(selector).map((node) => node.textContent);
        const click = (selector) => all(selector)[0].click();
        const pick = (id, index) => Object.assign(all(id)[0], {{ selectedIndex: index }}).onchange();
        addEventListener("error", (event) => errors.push(event.message));
        addEventListener("securitypolicyviolation", (event) => errors.push(event.blockedURI));
        addEventListener("load", () => {{
            const value = (() => {{ {script} }})();
            document.body.textContent = "RESULT" + encodeURIComponent(JSON.stringify([errors, value])) + "RESULT";
        }});
        </script>"#
    );
    sandbox.write("probed.html", page + &probe);
    let program = which::which("chromium").expect("scripts/setup chromium installs it");
    let is_root = fs::metadata(sandbox.path("probed.html")).unwrap().uid() == 0;
    let flags = "--headless --disable-gpu --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --host-resolver-rules=MAP\t*\t~NOTFOUND \
        --window-size=1280,900 --dump-dom";
    let output = Command::new(program)
        .args(flags.split(' ').map(|flag| flag.replace('\t', " ")))
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!(
            "--user-data-dir={}",
            sandbox.path("profile").display()
        ))
        .arg(sandbox.path("probed.html"))
        .output()
        .unwrap();
    let dom = String::from_utf8_lossy(&output.stdout);
    let (_, body) = dom
        .split_once("<body>RESULT")
        .unwrap_or_else(|| panic!("{output:?}"));
    let encoded = body.split("RESULT").next().unwrap();
    let decoded = percent_encoding::percent_decode_str(encoded).decode_utf8_lossy();
    let (errors, value): (Vec<String>, Value) = serde_json::from_str(&decoded).unwrap();
    assert_eq!(errors, Vec::<String>::new());
    value
}

/// A history being written, a millisecond to a line.
struct History(Vec<String>);

impl History {
    fn new() -> Self {
        let header =
            json!({"picklock": 1, "promise": "strict", "lease_ms": 1000, "recovery_ms": 4000});
        Self(vec![header.to_string()])
    }

    fn line(&mut self, rest: &str) {
        let time = self.0.len() * 1_000_000;
        self.0.push(format!(r#"{{"time":{time},{rest}}}"#));
    }

    /// `more` is further keys of the completion.
    fn call(&mut self, client: u64, f: &str, lock: &str, more: &str) {
        let lock = Value::from(lock);
        let who = format!(r#""process":{client},"client":{client},"f":"{f}","lock":{lock}"#);
        self.line(&format!(r#"{who},"type":"invoke""#));
        self.line(&format!(r#"{who},"type":"ok"{more}"#));
    }

    fn turn(&mut self, client: u64, lock: &str) {
        let token = format!(r#","token":{}"#, u64::MAX / 2 + self.0.len() as u64);
        self.call(client, "acquire", lock, &token);
        self.call(client, "release", lock, "");
    }

    /// Client 1 is cut off with the lock, and client 2 is granted it.
    fn overlap(&mut self, lock: &str, words: &str) {
        let words = Value::from(words);
        self.call(1, "acquire", lock, &format!(r#","error":{words}"#));
        self.line(&format!(
            r#""process":"nemesis","type":"info","f":"start","id":1,"fault":{words},"detail":{words},"clients":[1]"#
        ));
        self.call(2, "acquire", lock, "");
        for f in ["held", "held", "release"] {
            self.call(1, f, lock, "");
            self.call(2, f, lock, "");
        }
        self.line(r#""process":"nemesis","type":"info","f":"stop","id":1"#);
    }

    fn save(&self, sandbox: &Sandbox, folder: &str) {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
        sandbox.write(&format!("{folder}/history.jsonl"), self.0.join("\n") + "\n");
    }
}

#[test]
fn a_real_finding_opens_on_its_lock_and_moment_and_can_be_explored() {
    let sandbox = Sandbox::new();
    let result = sandbox.result("run --lock zk-poll --lease 1s --locks 3 --faults partition --seed 1 --stop-on-finding --out run", 1);
    let seen = browse(
        &sandbox,
        "run",
        r##"const band = () => all(".chosen .band")[0]?.getBBox().width, ticks = () => texts("#lanes .tick").join();
        const first = {
            summary: texts("article:not([hidden]) .summary"), lock: all("#lock")[0].value, command: texts(".proof code")[0],
            named: texts("#lanes .named"), servers: texts("#lanes .name").some((name) => name.startsWith("server")),
            missing: ["#lanes .hold", "#lanes .wait", "#lanes .fault", "#lanes .message", ".chosen .band", ".is-message", ".is-finding", "#times .median"]
                .filter((selector) => !all(selector).length),
        };
        const opening = ticks();
        const { x, y } = all("#lanes .hold")[0].getBoundingClientRect(), target = document.elementFromPoint(x + 1, y + 1);
        for (const type of ["pointerdown", "pointerup", "dblclick"]) {
            target.dispatchEvent(new MouseEvent(type, { bubbles: true, clientX: x + 1, clientY: y + 1 }));
        }
        const zooms = ticks() != opening;
        click("#home");
        const resets = ticks() == opening;
        pick("#lock", (all("#lock")[0].selectedIndex + 1) % 3);
        return { ...first, zooms, resets, markFollows: band() !== undefined };"##,
    );
    let finding = &result["findings"][0];
    let processes = finding["processes"].as_array().unwrap();
    let named: Vec<String> = processes.iter().map(|id| format!("client {id}")).collect();
    let wanted = json!({
        "summary": [finding["summary"]], "lock": finding["lock"], "command": "picklock replay run", "named": named,
        "servers": true, "missing": [], "zooms": true, "resets": true, "markFollows": false,
    });
    assert_eq!(seen, wanted);
    sandbox.run("report run --gate").expect(1, "FAIL");
}

#[test]
fn markup_stays_text_in_the_report_of_a_run_that_was_killed() {
    let (sandbox, mut history) = (Sandbox::new(), History::new());
    history.turn(7, "quiet");
    history.overlap(MARKUP, MARKUP);
    history.save(&sandbox, "run");
    let message = json!({"time": 8_000_000, "client": 1, "server": 0, "to": "server", "name": MARKUP, "reply": false});
    sandbox.write("run/messages.jsonl", format!("{message}\n{{\"time\":9"));
    let seen = browse(
        &sandbox,
        "run",
        r##"return { images: all("img").length, verdict: texts("h1 .badge"), lock: all("#lock")[0].value,
            note: texts(".note")[0], log: texts("#log td:last-child"), kind: texts("#recovery tbody th") };"##,
    );
    assert_eq!(
        (&seen["images"], &seen["lock"]),
        (&json!(0), &json!(MARKUP))
    );
    assert_eq!(seen["verdict"], json!(["fail"]));
    assert!(seen["note"].as_str().unwrap().contains("did not finish"));
    let log = seen["log"].as_array().unwrap().iter();
    let quoting = log.filter(|text| text.as_str().unwrap().ends_with(MARKUP));
    assert_eq!(
        quoting.count(),
        3,
        "a fault, a message and an error: {seen}"
    );
}

#[test]
fn a_long_history_gives_a_small_page_that_keeps_the_finding() {
    let (sandbox, mut history) = (Sandbox::new(), History::new());
    for turn in 0..60_000 {
        history.turn(1_000_000 + turn, &format!("lock-{}", turn % 300));
    }
    history.overlap("last", "partition");
    history.save(&sandbox, "run");
    let seen = browse(
        &sandbox,
        "run",
        r##"return [all("#lock")[0].value, texts("#lanes .named"), all("#lanes .hold").length, texts(".flag-text"), texts("#left-out")[0]];"##,
    );
    let note =
        "To keep this page small, it leaves out 45 locks, 30,002 turns. Grey stretches lack turns.";
    assert_eq!(
        seen,
        json!(["last", ["client 1", "client 2"], 2, ["overlap 5 ms"], note])
    );
    assert!(fs::metadata(sandbox.path("run/report.html")).unwrap().len() < 3_000_000);
}

/// Leaves a judged overlap on `lock` in `folder`, and gives its result.
fn failing_case(sandbox: &Sandbox, folder: &str, lock: &str) -> Value {
    let mut history = History::new();
    history.overlap(lock, "partition");
    history.save(sandbox, "source");
    sandbox.result(&format!("check source/history.jsonl --out {folder}"), 1)
}

#[test]
fn a_cell_of_an_audit_leads_to_its_own_timeline() {
    let sandbox = Sandbox::new();
    let mut audit = failing_case(&sandbox, "audit/cells/1", "a");
    failing_case(&sandbox, "audit/cells/2", "b");
    let cell = |fault: &str, status: &str, folder: Option<&str>| {
        let findings = Vec::from_iter(folder.map(|_| "double-holder"));
        json!({"situation": MARKUP, "step": "the 1st create of an acquire", "fault": fault, "status": status, "findings": findings, "folder": folder})
    };
    let cells = [
        cell("drop-rst", "fail", Some("cells/1")),
        cell("pause", "pass", None),
        cell("kill", "fail", Some("cells/2")),
    ];
    let more = json!({"subject": MARKUP, "service": "zookeeper", "proxy": "builtin", "seconds": 1.0, "cells": cells});
    audit
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    sandbox.write("audit/result.json", audit.to_string());
    let seen = browse(
        &sandbox,
        "audit",
        r##"all(".matrix a.fail")[1].click();
        dispatchEvent(new Event("hashchange"));
        return [texts(".matrix tbody :is(th, td)"), all("#lock")[0].value];"##,
    );
    let step = "the 1st create of an acquire";
    assert_eq!(
        seen,
        json!([[MARKUP, step, "double-holder", "✓", "double-holder"], "b"])
    );
}

#[test]
fn shards_merge_into_one_page_that_names_the_missing_one() {
    let sandbox = Sandbox::new();
    for shard in [0, 2] {
        let mut summary = failing_case(&sandbox, &format!("night/{shard}/kept"), "a");
        let more = json!({
            "runs": 2, "seconds": 9.0, "ending": "done", "shard": format!("{shard}/3"), "first_seed": 1,
            "subjects": [{
                "name": MARKUP, "service": "zookeeper", "regression": false, "options": {}, "expect": "pass", "status": "fail",
                "reasons": [], "runs": {"pass": 1, "fail": 1, "inconclusive": 0}, "unplayed": 0, "seconds": 9.0, "stats": {}, "doubts": [],
            }],
            "groups": [{"subject": MARKUP, "finding": summary["findings"][0], "seed": 1, "runs": 1, "expected": false, "kept": ["kept"]}],
        });
        summary
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        sandbox.write(&format!("night/{shard}/result.json"), summary.to_string());
        sandbox.write(&format!("night/{shard}/runs.jsonl"), "");
    }
    let seen = browse(
        &sandbox,
        "night",
        r##"return [texts(".note"), texts(".subjects tbody th"), texts(".subjects a[href]"), texts("#lanes .named")];"##,
    );
    let wanted = json!([
        ["shard 1/3 is missing"],
        [format!("{MARKUP}zookeeper")],
        ["double-holder after partition ×2"],
        ["client 1", "client 2"]
    ]);
    assert_eq!(seen, wanted);
    assert!(sandbox.path("night/junit.xml").exists());
}

#[test]
fn a_jepsen_history_shows_the_operation_that_cannot_be_placed() {
    let sandbox = Sandbox::new();
    let history = r#"{:process 0 :type :invoke :f :write :value 1} {:process 0 :type :ok :f :write :value 1}
        {:process 1 :type :invoke :f :read :value nil} {:process 1 :type :ok :f :read :value "<b>"}"#;
    sandbox.write("history.edn", history);
    sandbox.result("check history.edn --model cas-register --out checked", 1);
    let seen = browse(
        &sandbox,
        "checked",
        r#"return [texts("tbody code"), texts(".failing code")];"#,
    );
    assert_eq!(seen, json!([["write 1", "read \"<b>\""], ["read \"<b>\""]]));
}

#[test]
fn an_unfinished_run_never_passes_and_other_folders_are_refused() {
    let (sandbox, mut history) = (Sandbox::new(), History::new());
    history.turn(1, "a");
    history.save(&sandbox, "run");
    assert_eq!(
        sandbox.result("report run --gate", 3)["verdict"],
        "inconclusive"
    );
    sandbox
        .run("report nowhere")
        .expect(2, "nowhere: No such file");
    sandbox.run("report .").expect(2, "holds nothing to report");
    sandbox.write("run/messages.jsonl", "{}\n");
    sandbox
        .run("report run")
        .expect(2, "messages.jsonl: line 1: missing field");
}
