//! The files in `stored` were written by the releases that its folders are named for. Users have such files, so each
//! must open whole for good. Never write them again. The command's tests hold those releases' records.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ruda_test::check::CheckError;
use ruda_test::stepping::{Network, StateDict, run};
use ruda_test::timing::History;
use ruda_test::{Check, Config, sim};
use ruda_test_kernels::faulty::{self, Twin};
use ruda_test_kernels::stateful::adam::Adam;

const RELEASES: [&str; 2] = ["47b8be4", "fad7823"];

fn stored(release: &str, name: &str) -> PathBuf {
    Path::new("tests/released/stored").join(release).join(name)
}

/// `checks` are those that a release has saved a case of.
fn each_case_finds_its_fault(release: &str, checks: &[fn(Twin) -> Check<'static>]) {
    assert_eq!(std::fs::read_dir(stored(release, "cases")).unwrap().count(), checks.len());
    let mut config = Config::default();
    (config.check.directory, config.check.save) = (stored(release, "cases"), false);
    for check in checks {
        let found = config.scope(|| check(Twin::Faulty).cases(0).try_run()).unwrap_err();
        assert!(
            matches!(found, CheckError::Failed(_)) && found.to_string().contains("the case at "),
            "{found}"
        );
        assert_eq!(config.scope(|| check(Twin::Corrected).cases(8).try_run()).unwrap().saved, 1);
    }
}

#[test]
fn each_case_of_47b8be4_still_finds_its_fault() {
    each_case_finds_its_fault(
        "47b8be4",
        &[
            faulty::strides::flat_index,
            faulty::strides::mask_reaches_one_head,
            faulty::strides::wide_load,
            faulty::special_values::masked_row,
            faulty::precision::mean_summed_in_f16,
            faulty::precision::wrong_epsilon,
            faulty::devices::plane_of_32,
            faulty::compiler::signed_remainder,
        ],
    );
}

#[test]
fn each_case_of_fad7823_still_finds_its_fault() {
    each_case_finds_its_fault(
        "fad7823",
        &[
            faulty::aliases::either_alias,
            faulty::long_sums::long_sum_in_f16,
            faulty::rare_values::block_of_zeros,
            faulty::rare_values::top_bit_of_a_word,
            faulty::schedules::chained_scan,
            faulty::schedules::lost_update,
            faulty::shaders::wgsl_subgroup_of_32,
            faulty::views::q_of_packed_qkv,
        ],
    );
}

#[test]
fn a_history_has_every_record() {
    for release in RELEASES {
        let records = History::at(stored(release, "history.jsonl")).records().unwrap();
        let read =
            records.iter().map(|record| (&*record.name, &*record.baseline, &record.samples[..]));
        assert!(read.eq([
            ("invented", "main", &[0.255, 0.2475, 0.25, 0.255][..]),
            ("invented", "next", &[0.51, 0.495, 0.5, 0.51][..]),
        ]));
        assert!(records.iter().all(|record| record.commit.as_ref().unwrap().starts_with(release)));
    }
}

#[test]
fn a_state_goes_on_as_if_it_had_never_stopped() {
    let client = sim::client(&sim::Profile::nvidia());
    let start = || run(Network::new(&client).node("adam", Adam::new(&client, 3, Twin::Corrected)));
    for release in RELEASES {
        let resumed =
            start().with_state(&StateDict::load(stored(release, "state.safetensors")).unwrap());
        let unbroken = start().with_seed(7).with_input("adam.gradient", vec![1.0f32, -2.0, 0.5]);
        let [resumed, unbroken] = [(resumed, 2), (unbroken, 5)].map(|(mut run, steps)| {
            (0..steps).for_each(|_| run.step(Duration::from_millis(1)).unwrap());
            run.state_dict().unwrap()
        });
        assert_eq!(resumed, unbroken);
    }
}
