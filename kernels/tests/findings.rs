//! Each faulty kernel earns its finding on every schedule, and its corrected twin earns none.

use std::sync::Arc;

use ruda_test::sim::{self, FindingKind, Profile};
use ruda_test::{Config, TestTensor};
use ruda_test_cubecl_host as host;
use ruda_test_kernels::faulty::Twin;
use ruda_test_kernels::findings::{ALL, Pair};
use ruda_test_sim::{Recording, Rules, Screening};

const SEEDS: u64 = 16;

fn run(pair: &Pair, twin: Twin, change: impl FnOnce(&mut sim::Settings)) -> TestTensor {
    let mut config = Config::default();
    config.sim.step_limit = 100_000;
    change(&mut config.sim);
    config.scope(|| (pair.run)(twin))
}

fn kinds(output: &TestTensor) -> Vec<FindingKind> {
    let findings = sim::findings(&sim::client(&Profile::nvidia()), &output.handle.handle);
    findings.iter().map(|finding| finding.kind).collect()
}

fn pairs() -> impl Iterator<Item = (FindingKind, &'static Pair)> {
    ALL.into_iter().flat_map(|(kind, pairs)| pairs.iter().map(move |pair| (kind, pair)))
}

#[test]
fn each_faulty_kernel_is_caught_under_its_code_on_every_seed() {
    assert!(pairs().count() >= 30);
    for (kind, pair) in pairs() {
        for seed in 0..SEEDS {
            let output = run(pair, Twin::Faulty, |settings| settings.seed = seed);
            let message = output.read().expect_err(pair.name).to_string();
            let context = format!("{}, seed {seed}: {message}", pair.name);
            assert!(message.contains(&format!("[{kind}]")), "{context}");
            assert!(kinds(&output).iter().all(|&found| found == kind), "{context}");
        }
    }
}

#[test]
fn each_corrected_twin_is_silent_on_every_seed() {
    for (_, pair) in pairs() {
        for seed in 0..SEEDS {
            if let Err(error) = run(pair, Twin::Corrected, |settings| settings.seed = seed).read() {
                panic!("{}, seed {seed}: {error}", pair.name);
            }
        }
    }
}

#[test]
fn an_allowed_kind_is_not_reported() {
    // These would never end.
    let ends =
        |kind, pair: &Pair| kind != FindingKind::StepLimit && pair.name != "wrong_arrival_count";
    for (kind, pair) in pairs().filter(|&(kind, pair)| ends(kind, pair)) {
        let output = run(pair, Twin::Faulty, |settings| settings.allow = vec![kind]);
        assert!(!kinds(&output).contains(&kind), "{}", pair.name);
    }
}

#[test]
fn messages() {
    for (kind, pairs) in ALL {
        let message = |pair: &Pair| {
            format!("# {}\n{}\n", pair.name, run(pair, Twin::Faulty, |_| {}).read().unwrap_err())
        };
        insta::assert_snapshot!(
            kind.to_string(),
            pairs.iter().map(message).collect::<Vec<_>>().join("\n")
        );
    }
}

#[test]
fn a_hook_changes_no_verdict_and_no_value() {
    let client = sim::client(&Profile::nvidia());
    for (pair, twin) in
        pairs().flat_map(|(_, pair)| [(pair, Twin::Faulty), (pair, Twin::Corrected)])
    {
        let result = || {
            run(pair, twin, |_| {})
                .read()
                .map(|host| Vec::from_iter(host.to_vec::<f64>().into_iter().map(f64::to_bits)))
        };
        let screened = || host::hooked(&client, Screening::new(Vec::new()), result).0;
        let recorded = || host::hooked(&client, Recording::default(), screened).0;
        let (hooked, watched) = host::watch(&client, recorded);
        assert!(!watched.unwrap().coverage.is_empty() || hooked.is_err(), "{}", pair.name);
        assert_eq!(hooked, result(), "{}", pair.name);
    }
}

#[test]
fn what_a_test_gave_the_simulator_is_freed_with_it() {
    let rules = Arc::new(Rules::default());
    let (given, (_, pair)) = (rules.clone(), pairs().next().unwrap());
    let test = std::thread::spawn(move || {
        host::scope(
            |context| context.rules = given,
            || (pair.run)(Twin::Faulty).read().unwrap_err(),
        );
        Arc::downgrade(&host::lease())
    });
    let stream = test.join().unwrap();
    host::flush_all();
    assert_eq!((stream.strong_count(), Arc::strong_count(&rules)), (0, 1));
}

mod cuda {
    use ruda_test_kernels::findings::cuda::{ALL, Pair};

    use super::{Config, SEEDS, Twin, kinds};

    fn message(pair: &Pair, twin: Twin, seed: u64) -> Option<String> {
        let mut config = Config::default();
        (config.sim.step_limit, config.sim.seed) = (100_000, seed);
        let output = config.scope(|| pair.run(twin)).unwrap();
        let (found, message) = (kinds(&output), output.read().err().map(|error| error.to_string()));
        assert!(
            found.iter().all(|&kind| kind == pair.kind),
            "{}, seed {seed}: {}",
            pair.name,
            message.unwrap()
        );
        message
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn each_faulty_kernel_is_caught_at_its_line_and_its_twin_is_silent() {
        assert!(super::ALL.iter().all(|(kind, _)| ALL.iter().any(|pair| pair.kind == *kind)));
        for (pair, seed) in ALL.iter().flat_map(|pair| (0..SEEDS).map(move |seed| (pair, seed))) {
            let found = message(pair, Twin::Faulty, seed).unwrap_or_default();
            assert!(pair.is_shown_by(&found), "{}, seed {seed}: {found}", pair.name);
            assert_eq!(message(pair, Twin::Corrected, seed), None, "{}, seed {seed}", pair.name);
        }
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn messages() {
        let all = ALL
            .map(|pair| format!("# {}\n{}\n", pair.name, message(&pair, Twin::Faulty, 0).unwrap()));
        insta::assert_snapshot!(all.join("\n"));
    }
}
