//! `ruda-test.toml` allows or denies a notice, for one test or for all.

use super::{records, run};

#[derive(Debug, PartialEq)]
enum Fate {
    Quiet,
    Shown,
    Failed,
}

/// One twin gets its notice as it runs, and the other only once its test has ended.
const CARELESS: [(&str, &str, &str); 2] = [
    ("plain_update", "start-passes", "survived"),
    ("unread_outputs", "output-unjudged", "unjudged"),
];

/// Holds each twin to a fate under these settings, in which `CODE` and `KIND` stand for those of its notice.
#[track_caller]
fn holds(settings: &str, expected: Fate) {
    for (name, code, kind) in CARELESS {
        let directory = tempfile::tempdir().unwrap();
        let settings = settings.replace("CODE", code).replace("KIND", kind);
        std::fs::write(directory.path().join("ruda-test.toml"), settings).unwrap();
        let (has_passed, stderr) = run(directory.path(), name, true);
        let fate = match (has_passed, stderr.contains(&format!("[{code}]"))) {
            (true, false) => Fate::Quiet,
            (true, true) => Fate::Shown,
            (false, true) => Fate::Failed,
            (false, false) => panic!("{stderr}"),
        };
        assert_eq!(fate, expected, "{name}: {stderr}");
        // Whatever its fate, it is in the records.
        let records = records(directory.path());
        assert!(
            records.contains(&format!(r#""notice":{{"kind":"{kind}","code":"{code}""#)),
            "{records}"
        );
        assert!(records.contains(&format!(r#""is_allowed":{}"#, fate == Fate::Quiet)), "{records}");
        assert_eq!(records.contains(r#""message":"#), fate == Fate::Failed, "{records}");
        assert!(run(directory.path(), name, false).0, "the twin of {name}");
    }
}

#[test]
fn for_all_tests() {
    holds("", Fate::Shown);
    holds("[notices]\nallow = ['CODE']", Fate::Quiet);
    holds("[notices]\ndeny = ['CODE']", Fate::Failed);
    holds("[notices]\ndeny = ['not-run']", Fate::Shown);
    holds("[notices]\ndeny = ['KIND']", Fate::Failed);
    holds("[notices]\ndeny = ['KIND']\nallow = ['CODE']", Fate::Quiet);
}

#[test]
fn for_one_test() {
    let allow = |test| format!("[[allow]]\nnotice = 'CODE'\ntest = '{test}'\nreason = 'meant'\n");
    let deny = |test| format!("[[deny]]\nnotice = 'CODE'\ntest = '{test}'\n");
    holds(&(allow("notices::child") + "[notices]\ndeny = ['KIND']"), Fate::Quiet);
    holds(&allow("notices::other"), Fate::Shown);
    holds(&(deny("notices::child") + "[notices]\nallow = ['KIND']"), Fate::Failed);
    holds(&deny("notices::other"), Fate::Shown);
}
