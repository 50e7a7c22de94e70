//! The renderer, in both views.

use insta::assert_snapshot;
use ruda_test::{HostData, PrintConfig, View, parse_tensor_filter, render_tensors};

fn print(change: impl FnOnce(&mut PrintConfig)) -> PrintConfig {
    let mut print = PrintConfig::default();
    change(&mut print);
    print
}

fn diff(print: PrintConfig) -> Option<String> {
    let got = HostData::from_vec([2, 3], vec![0.0f32, 1.0, 2.0, 4.0, 4.0, f32::NAN]);
    let expected = HostData::from_vec([2, 3], vec![0.0f32, 1.0, 2.0, 3.0, 4.0, 5.0]);
    render_tensors("diff", &[&got, &expected], Some(1e-3), &print)
}

/// Integers that are wrong at `wrong`.
fn large(shape: &[usize], wrong: &[&[usize]], print: &PrintConfig) -> String {
    let got = HostData::from_fn(shape, |index| i32::from(wrong.contains(&index)));
    render_tensors("diff", &[&got, &HostData::from_fn(shape, |_| 0)], None, print).unwrap()
}

#[test]
fn table() {
    assert_snapshot!(diff(print(|_| ())).unwrap(), @"
    === diff shape=[2, 3] ===
      |        0         1         2
    --+------------------------------
    0 | 0.000000  1.000000  2.000000
    1 | 4.000000* 4.000000       NaN*
    ");
    assert_snapshot!(diff(print(|print| print.show_expected = true)).unwrap(), @"
    === diff shape=[2, 3] ===
      |                 0                  1                  2
    --+---------------------------------------------------------
    0 | 0.000000/0.000000  1.000000/1.000000  2.000000/2.000000
    1 | 4.000000/3.000000* 4.000000/4.000000       NaN/5.000000*
    ");
    assert_snapshot!(diff(print(|print| print.fail_only = true)).unwrap(), @"
    === diff shape=[2, 3] ===
      |        0         1         2
    --+------------------------------
    0 |
    1 | 4.000000*                NaN*
    ");
    assert_snapshot!(diff(print(|print| print.filter = parse_tensor_filter("1,1-2").unwrap())).unwrap(), @"
    === diff shape=[2, 3] ===
      |        1         2
    --+--------------------
    1 | 4.000000       NaN*
    ");
}

#[test]
fn lines() {
    assert_snapshot!(diff(print(|print| print.view = View::Lines)).unwrap(), @"
    === diff shape=[2, 3] ===
    index  |      got | expected |        Δ |  allowed | status
    [0, 0] | 0.000000 | 0.000000 | 0.000000 | 0.001000 | ok
    [0, 1] | 1.000000 | 1.000000 | 0.000000 | 0.001000 | ok
    [0, 2] | 2.000000 | 2.000000 | 0.000000 | 0.002000 | ok
    [1, 0] | 4.000000 | 3.000000 | 1.000000 | 0.003000 | FAIL
    [1, 1] | 4.000000 | 4.000000 | 0.000000 | 0.004000 | ok
    [1, 2] |      NaN | 5.000000 |      inf | 0.005000 | FAIL
    ");
    assert_snapshot!(diff(print(|print| (print.view, print.fail_only) = (View::Lines, true))).unwrap(), @"
    === diff shape=[2, 3] ===
    index  |      got | expected |        Δ |  allowed | status
    [1, 0] | 4.000000 | 3.000000 | 1.000000 | 0.003000 | FAIL
    [1, 2] |      NaN | 5.000000 |      inf | 0.005000 | FAIL
    ");
}

#[test]
fn one_tensor_of_each_rank() {
    let draw = |shape: &[usize], view| {
        let tensor = HostData::from_fn(shape, |index| {
            index.iter().fold(0, |digits, &at| 10 * digits + at as i32)
        });
        render_tensors("x", &[&tensor], None, &print(|print| print.view = view)).unwrap()
    };
    let shapes: [&[usize]; 4] = [&[], &[3], &[2, 0], &[2, 1, 2, 2]];
    assert_snapshot!(shapes.map(|shape| draw(shape, View::Table)).concat() + &draw(&[2], View::Lines), @"
    === x shape=[] ===
      | 0
    --+---
    0 | 0
    === x shape=[3] ===
      | 0  1  2
    --+---------
    0 | 0  1  2
    === x shape=[2, 0] ===
    (no elements)
    === x shape=[2, 1, 2, 2] ===
    [0, 0, :, :]
      |  0   1
    --+--------
    0 |  0   1
    1 | 10  11
    [1, 0, :, :]
      |    0     1
    --+------------
    0 | 1000  1001
    1 | 1010  1011
    === x shape=[2] ===
    index | value
    [0]   |     0
    [1]   |     1
    ");
}

#[test]
fn digits_are_added_where_six_would_hide_something() {
    let got = HostData::from_vec([3], vec![1.00000001, 2e-9, 4e12]);
    let expected = HostData::from_vec([3], vec![1.0, 2e-9, 4e12]);
    assert_snapshot!(render_tensors("diff", &[&got, &expected], Some(1e-9), &print(|print| print.view = View::Lines)).unwrap(), @"
    === diff shape=[3] ===
    index |         got |    expected |           Δ |     allowed | status
    [0]   |  1.00000001 |  1.00000000 | 1.000000e-8 | 1.000000e-9 | FAIL
    [1]   | 2.000000e-9 | 2.000000e-9 |    0.000000 | 1.000000e-9 | ok
    [2]   | 4.000000e12 | 4.000000e12 |    0.000000 | 4000.000000 | ok
    ");
}

#[test]
fn nothing_is_drawn_of_what_does_not_fit() {
    let [a, b, c] = [&[2, 3][..], &[3, 2], &[6]].map(|shape| HostData::from_fn(shape, |_| 0.0));
    for tensors in [&[][..], &[&a, &b], &[&a, &c], &[&a, &a, &b]] {
        assert_eq!(render_tensors("x", tensors, None, &PrintConfig::default()), None);
    }
    assert_eq!(render_tensors("x", &[&a, &a], Some(-1.0), &PrintConfig::default()), None);
    for filter in [".", ".,.,.", "7,."] {
        assert_eq!(diff(print(|print| print.filter = parse_tensor_filter(filter).unwrap())), None);
    }
}

#[test]
fn a_large_tensor_is_cut_around_its_failures() {
    assert_snapshot!(large(&[3, 3, 500], &[&[1, 1, 100], &[2, 2, 499]], &print(|_| ())), @"
    === diff shape=[3, 3, 500] ===
    [1, :, :]
      |  98   99  100  101  102  103  104  105  106  107  108  109  110  111  112  113
    --+--------------------------------------------------------------------------------
    0 |   0    0    0    0    0    0    0    0    0    0    0    0    0    0    0    0
    1 |   0    0    1*   0    0    0    0    0    0    0    0    0    0    0    0    0
    2 |   0    0    0    0    0    0    0    0    0    0    0    0    0    0    0    0
    [2, :, :]
      | 484  485  486  487  488  489  490  491  492  493  494  495  496  497  498  499
    --+--------------------------------------------------------------------------------
    0 |   0    0    0    0    0    0    0    0    0    0    0    0    0    0    0    0
    1 |   0    0    0    0    0    0    0    0    0    0    0    0    0    0    0    0
    2 |   0    0    0    0    0    0    0    0    0    0    0    0    0    0    0    1*
    ... 96 of 4500 elements shown, with 2 of 2 failures; for more, set RUDA_TEST_PRINT_FILTER=0,.,0-15
    ");
    assert_snapshot!(large(&[500, 500], &[&[300, 1]], &print(|print| print.view = View::Lines)), @"
    === diff shape=[500, 500] ===
    index    | got | expected |        Δ |  allowed | status
    [300, 0] |   0 |        0 | 0.000000 | 0.000000 | ok
    [300, 1] |   1 |        0 | 1.000000 | 0.000000 | FAIL
    [300, 2] |   0 |        0 | 0.000000 | 0.000000 | ok
    [300, 3] |   0 |        0 | 0.000000 | 0.000000 | ok
    ... 4 of 250000 elements shown, with 1 of 1 failures; for more, set RUDA_TEST_PRINT_FILTER=0-2,0-15
    ");
}

#[test]
fn the_suggested_filter_shows_the_next_failure() {
    let wrong: Vec<[usize; 2]> = (0..60).map(|at| [at * 3, 199 - at]).collect();
    let wrong: Vec<&[usize]> = wrong.iter().map(|index| &index[..]).collect();
    for (view, mark) in [(View::Table, "*"), (View::Lines, "FAIL")] {
        let first = large(&[200, 200], &wrong, &print(|print| print.view = view));
        let filter = parse_tensor_filter(first.trim_end().rsplit_once('=').unwrap().1).unwrap();
        let second =
            large(&[200, 200], &wrong, &print(|print| (print.view, print.filter) = (view, filter)));
        assert!(
            first.lines().count() <= 60 && second.contains(mark) && !second.contains("shown"),
            "{first}{second}"
        );
    }
}

#[test]
fn any_shape_draws_within_a_screenful() {
    let extents = [0, 1, 2, 17, 49];
    for code in 0..extents.len().pow(3) {
        let shape = [code % 5, code / 5 % 5, code / 25].map(|at| extents[at]);
        for rank in 0..=3 {
            let got =
                HostData::from_fn(&shape[..rank], |index| (index.iter().sum::<usize>() % 7) as i32);
            let zeros = HostData::from_fn(&shape[..rank], |_| 0);
            for (view, fail_only) in [
                (View::Table, false),
                (View::Table, true),
                (View::Lines, false),
                (View::Lines, true),
            ] {
                for tensors in [&[&got][..], &[&got, &zeros]] {
                    let drawing = render_tensors(
                        "x",
                        tensors,
                        None,
                        &print(|print| (print.view, print.fail_only) = (view, fail_only)),
                    )
                    .unwrap();
                    assert!(drawing.lines().count() <= 62, "{drawing}");
                }
            }
        }
    }
}
