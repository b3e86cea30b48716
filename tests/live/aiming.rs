//! Audit, replay and shrink.

use crate::support::{PICKLOCK, Sandbox, kinds};
use serde_json::json;

#[test]
fn an_audit_points_at_the_step_and_its_cell_replays() {
    let sandbox = Sandbox::new();
    let audit = sandbox.result(
        "audit --lock zk-poll --locks 12 --faults drop --out audit",
        1,
    );
    let cell = |step: &str| {
        let mut cells = audit["cells"].as_array().unwrap().iter();
        cells
            .find(|cell| cell["step"] == step && cell["fault"] == "drop-rst")
            .unwrap()
    };
    assert_eq!(cell("the 1st create of an acquire")["status"], "pass");
    assert_eq!(
        cell("the 1st delete of a release")["findings"],
        json!(["stall"])
    );
    let orphan = cell("the reply to the 1st create of an acquire");
    assert_eq!(orphan["findings"], json!(["stall"]));

    let folder = format!("audit/{}", orphan["folder"].as_str().unwrap());
    assert_eq!(
        sandbox.result(&format!("replay {folder}"), 1)["reproduced"],
        1
    );
    assert_eq!(
        sandbox.result(&format!("replay {folder} --lock zk-fenced"), 0)["reproduced"],
        0
    );
}

#[test]
fn the_right_lock_passes_its_audit() {
    let ran = Sandbox::new().run("audit --lock zk-fenced --faults expire --locks 14");
    ran.expect(0, "the reply to the 1st create of an acquire ·");
}

#[test]
fn a_fault_that_does_not_land_is_no_pass_and_the_stored_command_is_shown() {
    let sandbox = Sandbox::new();
    let fault =
        json!({"fault": "drop", "target": {"client": 0}, "at": "the 1st setData of a release"});
    sandbox.write_schedule(
        "miss.json",
        "zk-fenced",
        json!([{"parts": [{"client": 0}], "faults": [fault]}]),
    );
    let driver = format!("{PICKLOCK} driver zk-fenced");
    sandbox
        .run(&format!("replay miss.json --driver '{driver}' --out first"))
        .expect(3, "no drop fault took effect");
    sandbox
        .run("replay first")
        .expect(3, &format!("Testing the driver `{driver}`"));
}

#[test]
fn a_shrunk_finding_is_small_and_comes_back() {
    let sandbox = Sandbox::new();
    sandbox.result(
        "run --lock zk-poll --faults partition,kill --locks 4 --stop-on double-holder --out found",
        1,
    );
    let shrunk = sandbox.result("shrink found --finding double-holder --out small", 1);
    assert_eq!(kinds(&shrunk), ["double-holder"]);
    assert_eq!(shrunk["stats"]["faults"], json!({"partition": 1}));
    assert_eq!(
        sandbox.json("small/schedule.json")["settings"]["clients"],
        2
    );
    let replay = sandbox.result("replay small --times 2", 1);
    assert_eq!(
        (&replay["runs"], &replay["reproduced"]),
        (&json!(2), &json!(2))
    );
}

#[test]
fn a_run_stored_in_version_1_still_opens() {
    let sandbox = Sandbox::new();
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/version-1");
    for file in std::fs::read_dir(stored).unwrap().flatten() {
        std::fs::copy(file.path(), sandbox.path(file.file_name())).unwrap();
    }
    assert_eq!(
        kinds(&sandbox.result("check history.jsonl", 1)),
        ["double-holder"]
    );
    sandbox.run("report . --gate").expect(1, "report.html");
    let replay = sandbox.result("replay . --lock zk-fenced", 0);
    assert_eq!(replay["sought"], "double-holder");
}
