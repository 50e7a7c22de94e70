//! `cargo ruda-test`, on a copy of `tests/outsider-wgpu`.

use std::fs;

use insta::{allow_duplicates, assert_snapshot};

use super::{Outsider, account, records, run};

fn painter() -> Outsider {
    let files = ["Cargo.toml", "src/lib.rs", "src/main.rs", "src/faulty.rs", "src/simulated.rs", "src/sound.rs"];
    Outsider::of("outsider-wgpu", &files)
}

#[test]
#[ignore = "builds wgpu three times; `.ci/wgpu` runs it"]
fn each_version_runs_unchanged_and_has_the_same_findings() {
    let Outsider { place, _turn } = painter();
    for version in ["v29", "v30", "v31"] {
        let ruda = |status, arguments| run(&place, status, &format!("--features {version} {arguments}"));
        let sound = ruda(0, "sound");
        assert!(!sound.contains("warning") && account(&sound).lines().nth(1) == Some("no findings"), "{sound}");
        let (faulty, simulated) = (ruda(1, "--lib faulty"), ruda(0, "--lib simulated"));
        assert!(faulty.contains("test result: ok. 5 passed"), "{faulty}");
        allow_duplicates! {
            assert_snapshot!(account(&faulty), @"");
            assert_snapshot!(account(&simulated), @"");
        }
    }
}

#[test]
#[ignore = "builds wgpu; `.ci/wgpu` runs it"]
fn each_way_to_run_keeps_the_promises_of_the_account() {
    let Outsider { place, _turn } = painter();
    let ruda = |status, arguments| run(&place, status, arguments);

    let adapter = |device| {
        let text = run(&place, 0, &format!("run -q --features v30 --device {device}"));
        text.lines().find(|line| line.contains("vendor")).expect(&text).to_owned()
    };
    assert_snapshot!(["sim", "sim:amd", "sim:webgpu"].map(adapter).join("\n"), @"");
    assert!(account(&ruda(1, "run --features v30 -- racy")).contains("[race]"));
    assert!(!ruda(0, "--features v30 --device sim:webgpu enabled").contains("note:"));
    assert!(ruda(0, "--features v30 --doc").contains("checked 1 launch of"));

    let under_nextest = ruda(1, "nextest --features v30 --lib faulty");
    assert_eq!(account(&under_nextest), account(&ruda(1, "--features v30 --lib faulty")));
    let report = place.ruda(1, &format!("report --require-pass {}", records().display()));
    assert!(report.contains("failed: painter::faulty::race_is_never_read on sim:nvidia: [race]"), "{report}");
    let crashed = ruda(101, "--features v30 --lib -- --include-ignored crash sound");
    assert!(account(&crashed).contains("[race]") && crashed.contains("crashed: painter::faulty::crash_after_a_race"), "{crashed}");

    assert_snapshot!(ruda(2, "--features v28,v30"), @"");

    let allow = "[[allow]]\nfinding = 'race'\nkernel = 'reverse.wgsl'\nreason = 'it is meant to'\n";
    fs::write(place.path("ruda-test.toml"), allow).unwrap();
    assert_snapshot!(account(&ruda(0, "--features v30 --lib never_read")), @"");
}

#[test]
#[ignore = "builds CubeCL again; `.ci/wgpu` runs it"]
fn cubecl_runs_on_wgpu_beside_cuda_and_its_launches_keep_their_tests() {
    let Outsider { place, _turn } = Outsider::new();
    let both = run(&place, 1, "--features both --lib on_wgpu");
    let lines = account(&both).lines().filter(|line| !line.starts_with("      "));
    assert_snapshot!(Vec::from_iter(lines).join("\n"), @"");
}
