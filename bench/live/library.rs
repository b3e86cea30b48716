//! Times `picklock::testing::Test` as users call it, in a debug build, at its usual size and at
//! ten times that.
//!
//!     cargo test --test library -- --nocapture

use picklock::services::redis::locks::{Address, Leased, OneServer};
use picklock::testing::{Test, Tested};
use std::time::Instant;

fn test(is_large: bool) -> Test {
    let test = Test::of::<Leased<OneServer<Address>>>("redis").seed(1);
    let many = is_large.then_some(100);
    test.with(|options| (options.clients, options.locks) = (many, many))
}

#[test]
fn entry_points() {
    // In a client this never returns.
    drop(test(false));
    let scratch = tempfile::tempdir().unwrap();
    for is_large in [false, true] {
        let folder = |name: &str| scratch.path().join(format!("{name}-{is_large}"));
        let time = |name: &str, call: &dyn Fn(Test) -> Tested| {
            let began = Instant::now();
            let tested = call(test(is_large).with(|options| options.out = Some(folder(name))));
            let (verdict, stats) = (tested.judgement.verdict, &tested.judgement.stats);
            let size = if is_large { "large" } else { "usual" };
            let (took, grants) = (began.elapsed(), stats.grants);
            println!("{name}, {size}: {took:.1?}, {grants} grants, {verdict}");
            tested.assert_pass();
        };
        time("run", &Test::run);
        time("replay", &|test| test.replay(folder("run")));
        time("audit", &Test::audit);
    }
}
