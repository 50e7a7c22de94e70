//! `diff` and `show`.

use std::fs;

use insta::assert_snapshot;
use ruda_test::{HostData, dtype};
use serde_json::{Value, json};

use crate::{Place, binary};

fn ramp(last_column: f32) -> HostData {
    HostData::from_fn([3, 4], |at| {
        (4 * at[0] + at[1]) as f32 / 10.0 + if at[1] == 3 { last_column } else { 0.0 }
    })
}

fn files() -> Place {
    let (place, ids) = (Place::new(), HostData::from_vec([2], vec![u64::MAX, 7]));
    ramp(0.01).save(place.path("got.npy")).unwrap();
    ramp(0.0).save(place.path("expected.npy")).unwrap();
    ramp(0.0).cast(dtype::BF16).save(place.path("coarse.safetensors")).unwrap();
    HostData::save_all(
        place.path("a.npz"),
        [("y", &ramp(0.0)), ("ids", &ids), ("mask", &ids), ("turned", &ramp(0.0))],
    )
    .unwrap();
    HostData::save_all(
        place.path("b.safetensors"),
        [
            ("y", &ramp(0.0)),
            ("ids", &ids),
            ("bias\x1b[2J", &ids),
            ("turned", &ramp(0.0).permute([1, 0])),
        ],
    )
    .unwrap();
    place
}

#[test]
fn a_difference_is_listed_drawn_and_diagnosed() {
    assert_snapshot!(files().ruda(1, "diff got.npy expected.npy"), @r"
    got: different (f32 [3, 4]; atol=1e-5, rtol=1.3e-6)
    3/12 elements mismatched (max |Δ|=0.01, mean |Δ|=0.01, worst at [0, 3])
      [0, 3]: got 0.310, expected 0.300, |Δ|=0.01 > 1.039e-5 allowed
      [1, 3]: got 0.710, expected 0.700, |Δ|=0.01 > 1.091e-5 allowed
      [2, 3]: got 1.110, expected 1.100, |Δ|=0.01 > 1.143e-5 allowed
    === got shape=[3, 4] ===
      |        0         1         2         3
    --+----------------------------------------
    0 | 0.000000  0.100000  0.200000  0.310000*
    1 | 0.400000  0.500000  0.600000  0.710000*
    2 | 0.800000  0.900000  1.000000  1.110000*
    pattern: only the last column is wrong
    ");
}

#[test]
fn tensors_pair_by_name_and_one_on_one_side_only_differs() {
    let place = files();
    assert_snapshot!(place.ruda(1, "diff a.npz b.safetensors"), @r"
    bias\u{1b}[2J: only in b.safetensors
    ids: equal (u64 [2]; exact values)
    mask: only in a.npz
    turned: shapes differ: got [3, 4], expected [4, 3]
    y: equal (f32 [3, 4]; atol=1e-5, rtol=1.3e-6)
    5 tensors: 2 equal, 3 different
    ");
    place.ruda(0, "diff a.npz b.safetensors -t y -t ids");
    place.ruda(1, "diff a.npz b.safetensors -t mask");
    place.ruda(1, "diff a.npz b.safetensors -t mask -t bias\x1b[2J");
    place.ruda(1, "diff expected.npy a.npz");
    place.ruda(0, "diff expected.npy a.npz -t y");
    place.ruda(2, "diff a.npz b.safetensors -t nothing");
    place.ruda(1, "diff coarse.safetensors a.npz -t y");
}

#[test]
fn each_tolerance_and_the_filter_decide_both_ways() {
    let place = files();
    let flags = [
        ("--atol 0.011", "--atol 0.009"),
        ("--rtol 0.04", "--rtol 0.03"),
        ("--epsilon 0.011", "--epsilon 0.009"),
        ("--ulps 400000", "--ulps 300000"),
        ("-f .,0-2", "-f .,2-3"),
    ];
    for (passes, fails) in flags {
        place.ruda(0, &format!("diff got.npy expected.npy {passes}"));
        place.ruda(1, &format!("diff got.npy expected.npy {fails}"));
    }
    assert_snapshot!(place.ruda(0, "diff coarse.safetensors expected.npy"), @r"coarse: equal (bf16 against f32 [3, 4]; atol=1e-5, rtol=0.016)");
    place.ruda(1, "diff coarse.safetensors expected.npy --rtol 1e-4");
    place.ruda(1, "diff coarse.safetensors expected.npy --exact");
    place.ruda(0, "diff got.npy got.npy --exact");
    assert!(place.ruda(0, "diff got.npy expected.npy --atol 5").contains("too loose"));
    for trouble in
        ["-f 9,.", "-f .", "--atol=-1", "--atol nan", "--ulps 1 --exact", "--rtol 1 --epsilon 1"]
    {
        place.ruda(2, &format!("diff got.npy expected.npy {trouble}"));
    }
    HostData::save_all(place.path("none.npz"), None::<(&str, _)>).unwrap();
    assert!(place.ruda(2, "diff none.npz none.npz").contains("nothing was compared"));
}

#[test]
fn integers_are_exact_unless_a_bound_is_given() {
    let place = Place::new();
    HostData::from_vec([2], vec![3i8, 100]).save(place.path("a.npy")).unwrap();
    HostData::from_vec([2], vec![4i8, 100]).save(place.path("b.npy")).unwrap();
    HostData::from_vec([2], vec![3.000_000_01, 100.0]).save(place.path("c.npy")).unwrap();
    place.ruda(1, "diff a.npy b.npy");
    place.ruda(0, "diff a.npy b.npy --atol 1");
    place.ruda(1, "diff a.npy b.npy --atol 0.5");
    assert!(place.ruda(1, "diff a.npy c.npy").contains("got 3, expected 3.00000001"));
}

#[test]
fn a_tensor_can_be_had_from_beside_one_that_is_not_supported() {
    let (place, file) = (Place::new(), "mx.safetensors");
    let header = r#"{"a":{"dtype":"U8","shape":[1],"data_offsets":[0,1]},"scale":{"dtype":"F8_E8M0","shape":[1],"data_offsets":[1,2]}}"#;
    fs::write(
        place.path(file),
        [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &[7, 0]].concat(),
    )
    .unwrap();
    let shown = place.ruda(2, "show mx.safetensors");
    assert!(shown.starts_with("a: u8 [1]") && shown.contains("F8_E8M0 is not supported"));
    place.ruda(0, "show mx.safetensors -t a");
    assert_eq!(HostData::load_named(place.path(file), "a").unwrap().to_vec::<u8>(), [7]);
}

#[test]
fn json_holds_every_number_exactly() {
    let place = files();
    let parsed = |status, arguments: &str| {
        serde_json::from_str::<Value>(&place.ruda(status, &format!("{arguments} --json"))).unwrap()
    };
    HostData::from_vec([2], vec![f64::NAN, 0.5]).save(place.path("nan.npy")).unwrap();
    HostData::from_vec([2], vec![1.0, 0.5]).save(place.path("one.npy")).unwrap();
    assert_snapshot!(format!("{:#}", parsed(1, "diff nan.npy one.npy")), @r#"
    {
      "equal": false,
      "tensors": [
        {
          "compared": 2,
          "equal": false,
          "expected": {
            "dtype": "f64",
            "shape": [
              2
            ]
          },
          "first": [
            {
              "allowed": 2e-7,
              "delta": "inf",
              "expected": 1.0,
              "got": "NaN",
              "index": [
                0
              ]
            }
          ],
          "got": {
            "dtype": "f64",
            "shape": [
              2
            ]
          },
          "mismatched": 1,
          "name": "nan",
          "patterns": [
            "every wrong element is NaN"
          ],
          "tolerance": "atol=1e-7, rtol=1e-7",
          "warning": null,
          "worst": {
            "allowed": 2e-7,
            "delta": "inf",
            "expected": 1.0,
            "got": "NaN",
            "index": [
              0
            ]
          }
        }
      ],
      "version": 1
    }
    "#);
    assert_eq!(parsed(1, "diff a.npz b.safetensors")["tensors"][2]["expected"], Value::Null);
    assert_eq!(parsed(0, "show a.npz -t ids")["tensors"][0]["values"], json!([u64::MAX, 7]));
    let expected = json!({"name": "nan", "dtype": "f64", "shape": [2], "min": 0.5, "mean": 0.5, "max": 0.5, "nan": 1, "infinite": 0, "values": ["NaN", 0.5]});
    assert_eq!(parsed(0, "show nan.npy"), json!({"version": 1, "tensors": [expected]}));
}

#[test]
fn words_can_be_drawn_in_hex() {
    let place = files();
    let words = HostData::from_vec([2], vec![0x8000_00ffu32, 7]);
    HostData::save_all(place.path("words.npz"), [("words", &words)]).unwrap();
    assert!(place.ruda(0, "show words.npz --hex").contains("0x800000ff  0x00000007"));
}

#[test]
fn show_draws_a_few_tensors_and_lists_many() {
    let place = files();
    assert_snapshot!(place.ruda(0, "show expected.npy --filter 1-2,."), @r"
    expected: f32 [3, 4] in 1-2,., from 0.4 to 1.1, mean 0.75
    === expected shape=[3, 4] ===
      |        0         1         2         3
    --+----------------------------------------
    1 | 0.400000  0.500000  0.600000  0.700000
    2 | 0.800000  0.900000  1.000000  1.100000
    ");
    HostData::save_all(
        place.path("many.npz"),
        ["a", "b", "c", "d", "e"].iter().zip([&ramp(0.0); 5]),
    )
    .unwrap();
    assert!(
        place
            .ruda(0, "show many.npz")
            .ends_with("mean 0.55\n5 tensors; draw one with --tensor NAME\n")
    );
}

#[test]
fn the_library_says_how_to_choose_among_tensors() {
    let place = files();
    let errors = [
        HostData::load(place.path("a.npz")).map(drop),
        HostData::load_named(place.path("a.npz"), "x").map(drop),
        ramp(0.0).save(place.path("x.pt")),
        HostData::save_all(place.path("x.npy"), [("a", &ramp(0.0)), ("b", &ramp(0.0))]),
        HostData::save_all(place.path("x.npz"), [("a", &ramp(0.0)); 2]),
        ramp(0.0).cast(dtype::BF16).save(place.path("got.npy")),
    ];
    assert_snapshot!(errors.map(|error| error.unwrap_err().to_string()).join("\n").replace(place.path("").to_str().unwrap(), ""), @r#"
    a.npz: it holds ["ids", "mask", "turned", "y"], not one tensor; use `load_named`
    a.npz: it holds no "x", only ["ids", "mask", "turned", "y"]
    x.pt: its name must end in .npy, .npz or .safetensors
    x.npy: an .npy file holds one tensor, not 2; use .npz or .safetensors
    x.npz: "a" names two tensors
    got.npy: NumPy has no bf16; use .safetensors, or cast it to f32
    "#);
    assert_eq!(
        HostData::load(place.path("got.npy")).unwrap().to_vec::<f32>(),
        ramp(0.01).to_vec::<f32>()
    );
}

/// Runs the command with 1 GiB of address space and one second of processor time.
#[cfg(target_os = "linux")]
pub fn capped(place: &Place, file: &str) -> String {
    let script = r#"ulimit -v 1048576 && ulimit -t 1 && exec "$0" diff "$1" "$1""#;
    let ran = place.finish(place.command("sh").args(["-c", script]).arg(binary()).arg(file));
    assert_eq!(ran.status, 2, "{}", ran.text);
    ran.text
}

#[test]
#[cfg(target_os = "linux")]
fn a_large_file_that_is_cut_short_is_refused_before_it_is_read() {
    let place = Place::new();
    let npy = "{'descr': '<f4', 'fortran_order': False, 'shape': (1000000000,)}\n";
    let safetensors = r#"{"x":{"dtype":"F32","shape":[1000000000],"data_offsets":[0,4000000000]}}"#;
    let starts = [
        [b"\x93NUMPY\x01\x00", &(npy.len() as u16).to_le_bytes()[..], npy.as_bytes()].concat(),
        [&(safetensors.len() as u64).to_le_bytes(), safetensors.as_bytes()].concat(),
        fs::read(files().path("a.npz")).unwrap()[..200].to_vec(),
    ];
    for start in starts {
        fs::write(place.path("cut"), start).unwrap();
        fs::File::options().write(true).open(place.path("cut")).unwrap().set_len(3 << 30).unwrap();
        assert!(capped(&place, "cut").contains("cut short"));
    }
}

#[test]
fn a_string_array_does_not_hide_the_others() {
    let place = Place::new();
    fs::write(place.path("labels.npz"), include_bytes!("stored/with-strings.npz")).unwrap();
    assert_snapshot!(place.ruda(2, "show labels.npz"), @r"
    a: f64 [2], from 1 to 1, mean 1
    === a shape=[2] ===
      |        0         1
    --+--------------------
    0 | 1.000000  1.000000
    z: f64 [1], from 1 to 1, mean 1
    === z shape=[1] ===
      |        0
    --+----------
    0 | 1.000000
    l: not shown, since its dtype `<U2` is not supported; use floats of up to 64 bits, integers or bool
    ");
    assert!(
        place.ruda(2, "show labels.npz --json").contains(r#""unsupported":{"l":"its dtype `<U2`"#)
    );
}

#[test]
fn files_that_hold_no_number_are_not_called_equal() {
    let place = Place::new();
    let [empty, nan, one] = [vec![], vec![f32::NAN; 2], vec![1.0]]
        .map(|values| HostData::from_vec([values.len()], values));
    for (status, tensors) in [
        (2, vec![("e", &empty)]),
        (2, vec![("e", &empty), ("n", &nan)]),
        (0, vec![("n", &nan), ("x", &one)]),
    ] {
        HostData::save_all(place.path("a.npz"), tensors).unwrap();
        for flags in ["", " --json"] {
            assert!(
                place.ruda(status, &format!("diff a.npz a.npz{flags}")).contains("was compared")
            );
        }
    }
}
