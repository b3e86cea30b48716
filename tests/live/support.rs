//! Running the command in a folder of its own, and reading what it leaves.

use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use tempfile::TempDir;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const PICKLOCK: &str = env!("CARGO_BIN_EXE_picklock");

/// The working folder of some commands. Its name has a space, as people's folders do.
pub struct Sandbox(TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("picklock test ").unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// `arguments` are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(PICKLOCK);
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.0.path());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// The JSON result of a command that must end with this status.
    pub fn result(&self, arguments: &str, status: i32) -> Value {
        let ran = self.run(&format!("{arguments} --json"));
        ran.expect(status, "");
        serde_json::from_str(&ran.stdout).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub fn lines(&self, name: &str) -> Vec<Value> {
        fs::read_to_string(self.path(name))
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Writes a schedule that plays `scenes` against a built-in lock, at a lease of 1 s.
    pub fn write_schedule(&self, name: &str, lock: &str, scenes: Value) {
        let (service, builtin) = picklock::services::lock(lock).unwrap();
        let settings = json!({
            "lock": lock, "service": service.name, "servers": service.sizes[0], "seed": 1, "nemesis": "aimed",
            "permits": 1, "lease": "1s", "recovery": "4s", "faults": [], "promise": builtin.promise, "start_timeout": "30s",
        });
        let acts: Vec<Value> = scenes
            .as_array()
            .unwrap()
            .iter()
            .map(|scene| json!({"scene": scene}))
            .collect();
        self.write(
            name,
            json!({"picklock": 1, "settings": settings, "acts": acts}).to_string(),
        );
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    /// Asserts the status, and that the output has these words, however it is wrapped.
    #[track_caller]
    pub fn expect(&self, status: i32, words: &str) {
        let output = format!("{}\n{}", self.stdout, self.stderr);
        let flat = output.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            self.status == status && flat.contains(words),
            "wanted {status} and {words:?}, got {}:\n{output}",
            self.status
        );
    }
}

/// The kinds of a result's findings.
pub fn kinds(result: &Value) -> Vec<&str> {
    result["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["kind"].as_str().unwrap())
        .collect()
}

pub fn time(line: &Value) -> u64 {
    line["time"].as_u64().unwrap_or(0)
}

/// The start of each planned fault in a history, and the time of its stop.
pub fn faults(history: &[Value]) -> Vec<(&Value, u64)> {
    let stop = |start: &Value| {
        history
            .iter()
            .find(|line| line["f"] == "stop" && line["id"] == start["id"])
            .map_or(u64::MAX, time)
    };
    history
        .iter()
        .filter(|line| line["f"] == "start" && line["unplanned"].is_null())
        .map(|start| (start, stop(start)))
        .collect()
}

pub fn is(line: &Value, kind: &str, f: &str) -> bool {
    line["type"] == kind && line["f"] == f
}

/// Answers each request from a shell `case`, with no service.
pub fn answering(cases: &str) -> String {
    format!(
        r#"while read -r line; do id=${{line#*:}}; result=ok
        case "$line" in {cases} esac
        echo "{{\"id\":${{id%%,*}},\"result\":\"$result\"}}"; done"#
    )
}

/// Installs a library of `drivers/`, which may take longer than a driver has to start.
pub fn install(driver: &str) {
    let mut command = Command::new(Path::new(ROOT).join("drivers/run"));
    let status = command.arg("--prepare").args(driver.split(' ')).status();
    assert!(status.unwrap().success(), "cannot install {driver}");
}
