use std::fs;
use std::io::Write;
use std::path::PathBuf;

use picklock_checker::jepsen::Options;
use picklock_checker::search::Limits;

#[test]
fn public_histories_get_their_verdicts() {
    let Some(corpus) = std::env::var_os("PICKLOCK_CORPUS").map(PathBuf::from) else {
        // Unlike `eprintln!`, this is not captured.
        let notice = "skipping the public histories: PICKLOCK_CORPUS is not set";
        return writeln!(std::io::stderr(), "{notice}").unwrap();
    };
    let listing = fs::read_to_string(corpus.join("expected.tsv")).unwrap();
    assert!(listing.lines().count() > 1);
    for line in listing.lines().skip(1) {
        let [file, model, initial, verdict] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        let mut options = Options::new(model.parse().unwrap());
        if initial != "-" {
            options.initial = initial.into();
        }
        let text = fs::read(corpus.join(file)).unwrap();
        let report = crate::check(&text, &options, &Limits::default()).expect(file);
        assert_eq!(
            (report.verdict.to_string().as_str(), report.torn_line),
            (verdict, None),
            "{file}"
        );
    }
}
