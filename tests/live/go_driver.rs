use crate::support::{Sandbox, install, kinds};
use serde_json::json;

const RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/drivers/run");

#[test]
fn go_zookeeper_leaves_its_node_when_a_listing_is_lost() {
    install("go-zookeeper");
    let driver = format!("{} go-zookeeper", shlex::try_quote(RUN).unwrap());
    let driver = shlex::try_quote(&driver).unwrap();
    let drop = json!({"fault": "drop", "target": {"client": 0}, "at": "the 1st getChildren of an acquire"});
    let parts = json!([{"client": 0}, {"client": 1, "arrives": "healed"}]);
    let sandbox = Sandbox::new();
    let scenes = json!([{"parts": parts, "faults": [drop]}]);
    sandbox.write_schedule("drop.json", "zk-poll", scenes);
    // The session must outlive the reconnection, on a busy machine too.
    let options = "--service zookeeper --lease 3s --recovery 4s --stop-on-finding";
    let arguments = format!("run --schedule drop.json --driver {driver} {options}");
    let result = sandbox.result(&arguments, 1);
    assert_eq!(kinds(&result), ["stall"]);
    let summary = result["findings"][0]["summary"].as_str().unwrap();
    assert!(summary.contains("at the 1st getChildren"), "{summary}");
}
