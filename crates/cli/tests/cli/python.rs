//! Files that real NumPy and safetensors write and read. `python3` must have `numpy`, `safetensors`
//! and `ml_dtypes`.

use std::fs;

use ruda_test::HostData;
use serde_json::Value;

use crate::Place;

fn python(place: &Place, task: &str) -> String {
    let ran = place.finish(place.command("python3").args(["-c", include_str!("python.py"), task]));
    assert_eq!(ran.status, 0, "{}", ran.text);
    ran.text
}

#[test]
#[ignore = "needs NumPy; .ci/run runs it"]
fn what_python_writes_reads_right_and_it_reads_back_what_we_write() {
    let place = Place::new();
    python(&place, "write");
    let files: Value =
        serde_json::from_slice(&fs::read(place.path("expected.json")).unwrap()).unwrap();
    let (files, mut tensors) = (files.as_object().unwrap(), 0);
    for (file, expected) in files {
        let shown: Value =
            serde_json::from_str(&place.ruda(0, &format!("show {file} --json"))).unwrap();
        let shown = shown["tensors"].as_array().unwrap();
        assert_eq!(shown.len(), expected.as_object().unwrap().len());
        for tensor in shown {
            let wanted = &expected[tensor["name"].as_str().unwrap()];
            assert_eq!(
                ["dtype", "shape", "values"].map(|key| &tensor[key]),
                ["dtype", "shape", "values"].map(|key| &wanted[key]),
                "{file}"
            );
            tensors += 1;
        }
        let loaded = HostData::load_all(place.path(file)).unwrap();
        HostData::save_all(place.path("back").join(file), &loaded).unwrap();
        place.ruda(0, &format!("diff --exact {file} back/{file}"));
    }
    assert_eq!((files.len(), python(&place, "read").trim().parse()), (147, Ok(tensors)));
}

#[test]
#[ignore = "needs NumPy; .ci/run runs it"]
#[cfg(target_os = "linux")]
fn hostile_files_are_refused_within_a_second_and_a_gibibyte() {
    let place = Place::new();
    python(&place, "hostile");
    let files = [
        "cut.npy",
        "cut.npz",
        "cut.safetensors",
        "pickled.npy",
        "pickled.npz",
        "claims.npy",
        "overlaps.npz",
        "bomb.npz",
    ];
    insta::assert_snapshot!(files.map(|file| crate::diff::capped(&place, file)).concat(), @r#"
    ruda-test: cut.npy: it is cut short: its header claims 4000 bytes of data, and it holds 2872
    ruda-test: cut.npz: it is cut short or damaged (invalid Zip archive: Could not find EOCD)
    ruda-test: cut.safetensors: it is cut short: its header claims 4000 bytes of data, and it holds 2928
    ruda-test: pickled.npy: it holds pickled Python objects, which are never loaded; save an array of numbers with `numpy.save`, or use safetensors
    ruda-test: pickled.npz: array "x": it holds pickled Python objects, which are never loaded; save an array of numbers with `numpy.save`, or use safetensors
    ruda-test: claims.npy: it is cut short: its header claims 12884901888 bytes of data, and it holds 0
    ruda-test: overlaps.npz: its index claims 4245670 bytes, and it holds 68842
    ruda-test: bomb.npz: it unpacks to 4362084480 bytes, past the limit of 4 GiB; save it without compression
    "#);
}
