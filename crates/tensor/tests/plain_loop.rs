//! The tiled, vectorised, threaded comparison agrees with a plain loop.

use std::sync::Arc;

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use ruda_test_tensor::{
    DType, DimFilter, Layout, StrideSpec, Tensor, TensorFilter, Tolerance, Value, Weakness, compare,
};

fn tensor(shape: &[usize], dtype: DType, spec: &StrideSpec, values: &[Value]) -> Tensor {
    let (layout, len) = Layout::from_spec(shape, spec, dtype).unwrap();
    let mut bytes = vec![0xff; len * dtype.size()];
    let mut values = values.iter();
    layout.for_each_index(&mut |index| {
        let place: usize = index.iter().zip(layout.strides()).map(|(at, stride)| at * stride).sum();
        let bits = dtype.encode(*values.next().unwrap()).to_le_bytes();
        bytes[place * dtype.size()..][..dtype.size()].copy_from_slice(&bits[..dtype.size()]);
    });
    Tensor::new(Arc::new(bytes), 0, dtype, layout).unwrap()
}

fn allowed(tolerance: &Tolerance, expected: f64) -> f64 {
    match *tolerance {
        Tolerance::Epsilon(epsilon) => epsilon.max(epsilon * expected.abs()),
        Tolerance::AtolRtol { atol, rtol } => atol + rtol * expected.abs(),
        _ => unreachable!(),
    }
}

/// The rule as the docs state it.
fn passes(tolerance: &Tolerance, got: Value, expected: Value) -> bool {
    let integer = |value| match value {
        Value::Int(n) => Some(n),
        Value::Bool(b) => Some(b.into()),
        _ => Some(value.to_f64()).filter(|x| x.is_finite() && x.round() == *x).map(|x| x as i128),
    };
    match (got, expected) {
        (Value::Float(a), Value::Float(e)) if a.is_nan() || e.is_nan() => a.is_nan() && e.is_nan(),
        (Value::Float(a), Value::Float(e)) if a.is_infinite() || e.is_infinite() => a == e,
        (Value::Float(a), Value::Float(e)) => (a - e).abs() <= allowed(tolerance, e),
        _ => integer(got).is_some() && integer(got) == integer(expected),
    }
}

fn layout(choice: u8, rank: usize) -> StrideSpec {
    match choice {
        0 => StrideSpec::ColMajor,
        1 => StrideSpec::PaddedRows(3),
        2 => StrideSpec::Permuted((0..rank).rev().collect()),
        3 if rank > 0 => StrideSpec::Broadcast(vec![rank / 2]),
        _ => StrideSpec::RowMajor,
    }
}

fn shapes() -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![
        12 => prop::collection::vec(0..7usize, 0..5),
        2 => prop::collection::vec(60..140usize, 2),
        1 => Just(vec![3, 70, 65]),
        1 => Just(vec![2, 40_000]),
    ]
}

fn tolerances() -> impl Strategy<Value = Tolerance> {
    let size = || select(vec![0.0, 1e-45, 3e-39, 1e-7, 1e-3, 0.1, 2.0, 1e39]);
    prop_oneof![
        size().prop_map(Tolerance::Epsilon),
        (size(), size()).prop_map(|(atol, rtol)| Tolerance::AtolRtol { atol, rtol })
    ]
}

const SPECIAL: [f64; 9] =
    [0.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1e-44, 3.4e38, -3.4e38, 1.7e308];

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn on_any_dtypes_layouts_and_filter(
        shape in shapes(),
        got_dtype in prop_oneof![Just(DType::F32), select(&DType::ALL[..])],
        other_dtype in prop::option::of(select(&DType::ALL[..])),
        layouts in [0..7u8, 0..7u8],
        tolerance in tolerances(),
        one_in in select(vec![1u64, 5, 3000]),
        filtered: bool,
        seed: u64,
    ) {
        let expected_dtype = other_dtype.unwrap_or(got_dtype);
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut below = |n: u64| rng.next_u64() % n;
        let (mut got, mut expected) = (Vec::new(), Vec::new());
        for _ in 0..shape.iter().product() {
            let e = if below(20 * one_in) == 0 { SPECIAL[below(9) as usize] } else { below(2000) as f64 / 16.0 - 60.0 };
            let e = expected_dtype.decode(expected_dtype.encode(Value::Float(e))).to_f64();
            got.push(Value::Float(match (below(one_in), below(3)) {
                (0, 0) => SPECIAL[below(9) as usize],
                (0, _) => e + allowed(&tolerance, e) * (0.5 + below(1000) as f64 / 1000.0),
                _ => e,
            }));
            expected.push(Value::Float(e));
        }
        let got = tensor(&shape, got_dtype, &layout(layouts[0], shape.len()), &got);
        let expected = tensor(&shape, expected_dtype, &layout(layouts[1], shape.len()), &expected);
        let ranges: Vec<_> = shape.iter().map(|&extent| match filtered && extent > 0 {
            true => (below(extent as u64) as usize / 2)..extent - below(extent as u64) as usize / 2,
            false => 0..extent,
        }).collect();

        let (mut compared, mut failures, mut zero_passes, mut all_zero) = (0, Vec::new(), true, true);
        got.layout().for_each_index(&mut |index| {
            if ranges.iter().zip(index).all(|(range, at)| range.contains(at)) {
                let (a, e) = (got.get(index).unwrap(), expected.get(index).unwrap());
                compared += 1;
                zero_passes &= passes(&tolerance, got_dtype.decode(0), e);
                all_zero &= e.to_f64() == 0.0;
                if !passes(&tolerance, a, e) {
                    let delta = (a.to_f64() - e.to_f64()).abs();
                    failures.push((index.to_vec(), if delta.is_nan() { f64::INFINITY } else { delta }));
                }
            }
        });

        let filter: TensorFilter = ranges.into_iter().map(DimFilter::from).collect::<Vec<_>>().into();
        let comparison = compare(&got, &expected, &tolerance, &filter).unwrap();
        prop_assert_eq!(comparison.compared, compared);
        prop_assert_eq!(comparison.weakness == Some(Weakness::TooLoose), failures.is_empty() && zero_passes && !all_zero);
        prop_assert_eq!(comparison.mismatches.as_ref().map_or(0, |found| found.count), failures.len());
        if let Some(found) = comparison.mismatches {
            let first: Vec<_> = failures.iter().take(8).map(|(index, _)| index).collect();
            prop_assert_eq!(found.first.iter().map(|mismatch| &mismatch.index).collect::<Vec<_>>(), first);
            // The plain loop's Δ of two 64-bit integers is rounded.
            if got_dtype.is_float() && expected_dtype.is_float() {
                let largest = failures.iter().map(|(_, delta)| *delta).fold(0.0, f64::max);
                prop_assert_eq!(&found.worst.index, &failures.iter().find(|(_, delta)| *delta == largest).unwrap().0);
                let finite: Vec<f64> = failures.iter().map(|(_, delta)| *delta).filter(|delta| delta.is_finite()).collect();
                prop_assert_eq!(found.not_finite, failures.len() - finite.len());
                let mean = finite.iter().sum::<f64>() / finite.len() as f64;
                prop_assert!(!mean.is_finite() || (found.mean_delta - mean).abs() <= 1e-9 * mean);
            }
        }
    }

    /// One f32 pair at a time, a few steps either side of the bound, where a screen could err.
    #[test]
    fn at_the_edge_of_the_bound(bits: u32, scale in 0..40u32, tolerance in tolerances()) {
        for e in [f32::from_bits(bits), f32::from_bits(bits >> (scale % 32))] {
            for side in [-1.0, 1.0] {
                let edge = (f64::from(e) + side * allowed(&tolerance, e.into())) as f32;
                for a in [edge.next_down().next_down(), edge.next_down(), edge, edge.next_up(), edge.next_up().next_up()] {
                    let [a, e] = [a, e].map(|x| Value::Float(x.into()));
                    let [got, expected] = [a, e].map(|x| tensor(&[16], DType::F32, &StrideSpec::RowMajor, &[x; 16]));
                    let comparison = compare(&got, &expected, &tolerance, &TensorFilter::default()).unwrap();
                    prop_assert_eq!(comparison.mismatches.is_none(), passes(&tolerance, a, e), "{:?} against {:?}", a, e);
                }
            }
        }
    }
}
