//! The files in `stored` were written by the release at 47b8be4. Users have such files, so each must
//! open whole for good. Never write them again. The command's tests hold that release's records.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ruda_test::check::CheckError;
use ruda_test::stepping::{Network, StateDict, run};
use ruda_test::timing::History;
use ruda_test::{Config, sim};
use ruda_test_kernels::faulty::{Twin, compiler, devices, precision, special_values, strides};
use ruda_test_kernels::stateful::adam::Adam;

fn stored(name: &str) -> PathBuf {
    Path::new("tests/released/stored").join(name)
}

#[test]
fn each_saved_case_still_finds_its_fault() {
    let checks = [
        strides::flat_index,
        strides::mask_reaches_one_head,
        strides::wide_load,
        special_values::masked_row,
        precision::mean_summed_in_f16,
        precision::wrong_epsilon,
        devices::plane_of_32,
        compiler::signed_remainder,
    ];
    assert_eq!(std::fs::read_dir(stored("cases")).unwrap().count(), checks.len());
    let mut config = Config::default();
    (config.check.directory, config.check.save) = (stored("cases"), false);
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
fn a_history_has_every_record() {
    let records = History::at(stored("history.jsonl")).records().unwrap();
    let read = records.iter().map(|record| (&*record.name, &*record.baseline, &record.samples[..]));
    assert!(read.eq([
        ("invented", "main", &[0.255, 0.2475, 0.25, 0.255][..]),
        ("invented", "next", &[0.51, 0.495, 0.5, 0.51][..]),
    ]));
    assert!(records.iter().all(|record| record.commit.as_ref().unwrap().starts_with("47b8be4")));
}

#[test]
fn a_state_goes_on_as_if_it_had_never_stopped() {
    let client = sim::client(&sim::Profile::nvidia());
    let start = || run(Network::new(&client).node("adam", Adam::new(&client, 3, Twin::Corrected)));
    let resumed = start().with_state(&StateDict::load(stored("state.safetensors")).unwrap());
    let unbroken = start().with_seed(7).with_input("adam.gradient", vec![1.0f32, -2.0, 0.5]);
    let [resumed, unbroken] = [(resumed, 2), (unbroken, 5)].map(|(mut run, steps)| {
        (0..steps).for_each(|_| run.step(Duration::from_millis(1)).unwrap());
        run.state_dict().unwrap()
    });
    assert_eq!(resumed, unbroken);
}
