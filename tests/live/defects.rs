//! Each kind of defect is found in a driver that picklock knows nothing of, and its twin passes.

use crate::support::{PICKLOCK, Sandbox, kinds};
use std::path::Path;

fn driver(arguments: &str) -> String {
    let program = Path::new(PICKLOCK).with_file_name("examples/defects");
    assert!(
        program.exists(),
        "`cargo build --examples` builds the drivers with defects"
    );
    let service = if arguments.starts_with("zk-") {
        "zookeeper"
    } else {
        "redis"
    };
    format!(
        "--driver '{} {arguments}' --service {service} --seed 1 --lease 1s",
        program.display()
    )
}

macro_rules! defects {
    ($($test:ident under $faults:literal gives $($kind:literal)or+,)*) => {
        $(#[test]
        fn $test() {
            let driver = driver(&stringify!($test).replace('_', "-"));
            let result = Sandbox::new().result(&format!("run {driver} --faults {} --duration 90s --stop-on-finding", $faults), 1);
            assert!([$($kind),+].contains(&kinds(&result)[0]), "{result}");
        })*
    };
}

defects! {
    zk_orphan under "drop" gives "stall",
    zk_lost_release under "drop" gives "stall",
    zk_missed_wake_up under "delay" gives "stall",
    zk_predecessor_gone under "kill" gives "double-holder" or "stale-grant",
    zk_ignores_disconnect under "partition" gives "double-holder" or "stale-grant",
    zk_ghost_waiter under "expire" gives "double-holder" or "stale-grant",
    redis_lease_from_reply under "delay" gives "double-holder" or "stale-grant" or "bad-token",
    redis_two_step_release under "delay" gives "double-holder" or "stolen" or "stale-grant",
    redis_blind_renewal under "expire" gives "double-holder" or "stale-grant",
    redis_blind_release under "pause" gives "stolen" or "double-holder" or "stale-grant",
    redis_token_goes_back under "kill" gives "bad-token",
}

#[test]
fn the_mended_twins_pass() {
    for twin in ["zk-orphan --mended", "redis-blind-release --mended"] {
        Sandbox::new().result(&format!("run {} --duration 12s", driver(twin)), 0);
    }
}
