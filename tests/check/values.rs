//! The values that a default sweep draws.

use std::collections::BTreeSet;

use ruda_test::dtype::{F16, F32, I8, I32, I64, U8, U32, U64};
use ruda_test::{Check, HostData, Operand, Tolerance, Values};
use ruda_test_kernels::faulty::{Twin::Faulty, rare_values};

use crate::sweep::{cases, matrix, vector};
use crate::unsaved;

const SEEDS: std::ops::Range<u64> = 0..3;

fn drawn(seed: u64, check: Check) -> Vec<HostData> {
    cases(seed, check, |_, t| t.host("x").clone())
}

#[test]
fn zeros_of_both_signs_and_blocks_and_rows_and_ties_are_drawn() {
    for seed in SEEDS {
        let all = drawn(seed, matrix().dim("n", 128));
        let all = Vec::from_iter(all.iter().map(HostData::to_vec::<f32>));
        let is_zero = |block: &[f32]| block.iter().all(|&x| x == 0.0);
        let is_level = |block: &[f32]| block.iter().all(|&x| x == block[0] && x != 0.0);
        for (len, is_plain) in
            [32, 128].into_iter().flat_map(|len| [(len, is_zero as fn(&_) -> _), (len, is_level)])
        {
            let is_mixed =
                |x: &Vec<f32>| x.chunks(len).any(is_plain) && !x.chunks(len).all(is_plain);
            assert!(all.iter().any(is_mixed), "blocks of {len} under seed {seed}");
        }
        let has = |x: &Vec<f32>, value: f32| x.iter().any(|x| x.to_bits() == value.to_bits());
        assert!(all.iter().any(|x| has(x, 0.0) && has(x, -0.0)));
        assert!(all.iter().any(|x| has(x, 0.5) && has(x, 1.5) && has(x, -0.5)));
    }
}

#[test]
fn subnormals_are_drawn_only_where_the_bound_allows_for_flushing() {
    let has_subnormals = |check: Check, least: f64| {
        let is_mostly_tiny = |x: &HostData| {
            x.to_vec::<f64>().iter().filter(|x| **x != 0.0 && x.abs() < least).count() > x.len() / 4
        };
        drawn(0, check).iter().any(is_mostly_tiny)
    };
    let least = f64::from(f32::MIN_POSITIVE);
    assert!(has_subnormals(matrix(), least) && has_subnormals(matrix().dtypes([F16]), 6.1e-5));
    assert!(!has_subnormals(matrix().tolerance(Tolerance::epsilon(1e-5)), least));
}

#[test]
fn integers_use_every_bit() {
    for (dtype, seed) in [U8, I8, U32, I32, U64, I64].into_iter().zip(0..) {
        let check = vector(1..=40).dtypes([dtype]).devices([ruda_test::sim::clients().remove(0)]);
        let notes = std::cell::RefCell::new(BTreeSet::new());
        let check = check.reference(|t| t.host("x").clone()).kernel(|client, t| {
            let x = t.host("x");
            let words = match dtype == U64 {
                true => x.to_vec::<u64>(),
                false => x.to_vec::<i64>().into_iter().map(|x| x as u64).collect(),
            };
            // Each bit is set beside one that is not, which no small negative number gives.
            for (word, bit) in
                words.iter().flat_map(|word| (1..8 * dtype.size()).map(move |bit| (word, bit)))
            {
                notes.borrow_mut().extend((word >> (bit - 1) & 3 == 2).then_some(bit));
            }
            crate::upload(client, x.clone())
        });
        let mut config = unsaved();
        config.check.seed = seed;
        config.scope(|| check.try_run()).unwrap();
        assert_eq!(notes.into_inner().len(), 8 * dtype.size() - 1, "{dtype}");
    }
}

#[test]
fn counts_are_whole_and_never_zero() {
    let check =
        vector(100).dtypes([F32]).input("x", Operand::new(["n"]).values([Values::SignedCounts]));
    let all = Vec::from_iter(drawn(0, check.cases(9)).iter().flat_map(HostData::to_vec::<f32>));
    assert!(all.iter().all(|x| x.fract() == 0.0));
    assert_eq!(
        BTreeSet::from_iter(all.iter().map(|&x| x as i32)),
        (-8..=8).filter(|&x| x != 0).collect()
    );
}

#[test]
fn a_packed_word_can_be_drawn_in_hex() {
    let mut config = unsaved();
    config.print.hex = true;
    let failure =
        config.scope(|| rare_values::top_bit_of_a_word(Faulty).try_run()).unwrap_err().to_string();
    let drawing = failure.lines().skip_while(|line| !line.starts_with("=== words")).take(4);
    insta::assert_snapshot!(Vec::from_iter(drawing).join("\n"), @r"
    === words shape=[1] ===
      |          0
    --+------------
    0 | 0x92d418eb
    ");
}

#[test]
fn a_reference_in_real_gets_no_integer_that_it_cannot_hold() {
    let copy = cases(
        0,
        vector(1..=9).dtypes([I64, U64]).devices([ruda_test::sim::clients().remove(0)]),
        |_, t| t.host("x").to_vec::<f64>(),
    );
    let greatest = copy.concat().into_iter().fold(0.0, f64::max);
    assert!((2f64.powi(40)..2f64.powi(53)).contains(&greatest));
}
