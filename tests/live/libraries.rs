//! A real library's bug in each language, and the same schedule on its fix.

use crate::support::{Sandbox, install, kinds};
use serde_json::{Value, json};

const RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/drivers/run");

/// The findings of a driver on one scene.
fn findings(driver: &str, service: &str, scene: &Value) -> Vec<String> {
    install(driver);
    let settings = json!({
        "driver": format!("{} {driver}", shlex::try_quote(RUN).unwrap()), "service": service,
        "servers": picklock::services::service(service).unwrap().sizes[0], "seed": 1, "nemesis": "aimed",
        "permits": 1, "lease": "2s", "recovery": "4s", "faults": [], "promise": "lease", "start_timeout": "60s",
    });
    let sandbox = Sandbox::new();
    let schedule = json!({"picklock": 1, "settings": settings, "acts": [{"scene": scene}]});
    sandbox.write("schedule.json", schedule.to_string());
    let ran = sandbox.run("run --schedule schedule.json --stop-on-finding --json");
    assert!(ran.status <= 1, "{}{}", ran.stdout, ran.stderr);
    let result = serde_json::from_str(&ran.stdout).unwrap();
    kinds(&result).into_iter().map(str::to_owned).collect()
}

fn assert_fixed(versions: [&str; 2], service: &str, scene: Value, kind: &str) {
    let [broken, fixed] = versions.map(|driver| findings(driver, service, &scene));
    assert_eq!(broken, [kind], "{}", versions[0]);
    assert_eq!(fixed, [""; 0], "{}", versions[1]);
}

#[test]
fn kazoos_reader_waited_for_a_later_writer() {
    let scene = json!({"parts": [
        {"client": 0, "hold": "1s"}, {"client": 1, "mode": "shared"}, {"client": 2},
    ]});
    assert_fixed(["kazoo 2.8.0", "kazoo 2.9.0"], "zookeeper", scene, "stall");
}

#[test]
fn curator_let_a_writer_in_after_a_downgrade() {
    let scene = json!({"parts": [
        {"client": 0, "hold": "2s", "downgrade": true}, {"client": 1, "hold": "100ms"},
    ]});
    let versions = ["curator 5.4.0", "curator 5.5.0"];
    assert_fixed(versions, "zookeeper", scene, "double-holder");
}

#[test]
fn redis_semaphore_silently_took_an_expired_lock_again() {
    let scene = json!({
        "parts": [{"client": 0}, {"client": 1, "hold": "100ms"}],
        "faults": [{"fault": "pause", "target": {"client": 0}, "lasts": "4s", "keep": "victim", "linger": "3s"}],
    });
    let versions = ["redis-semaphore 5.3.0", "redis-semaphore 5.3.1"];
    assert_fixed(versions, "redis", scene, "double-holder");
}
