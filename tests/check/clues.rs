//! What a report adds where the smallest case would mislead.

use cubecl::prelude::*;
use ruda_test::check::CheckError;
use ruda_test::reference::{self, Real};
use ruda_test::{Check, Values};
use ruda_test_kernels::checks;

use crate::{NEVER, negation, outcome, report};

#[cube(launch)]
fn normalize(x: &[f32], y: &mut [f32], epsilon: f32) {
    y[0] = x[0] / (x[0] * x[0] + epsilon).sqrt();
}

fn normalization(epsilon: f32) -> Check<'static> {
    Check::new("normalize")
        .input("x", ["1"])
        .output("y", ["1"])
        .kernel(move |client, t| {
            let (x, y) = (t.buffer_arg("x"), t.buffer_arg("y"));
            normalize::launch(client, CubeCount::new_single(), CubeDim::new_1d(1), x, y, epsilon)
        })
        .reference(|t| reference::map(&t["x"], |x| x / (x * x + 1e-3).sqrt()))
}

#[test]
fn a_fault_that_looks_like_rounding_is_shown_where_it_is_gross() {
    let text = report(normalization(1e-30));
    let (_, worse) = text.split_once("but the error is ").expect(&text);
    assert!(worse.contains("values: small"), "{text}");

    let slight = negation(NEVER).reference(|t| reference::map(&t["x"], |x| x * -1.0001));
    let text = report(slight.values([Values::Uniform]));
    assert!(text.contains("the errors are small") && !text.contains("but the error is"), "{text}");
    assert!(outcome(normalization(1e-3)).is_ok());
}

#[test]
fn a_reference_in_plain_f64_is_named() {
    const HINT: &str = "the reference's bounds do not follow from its inputs";
    let plain =
        |t: &ruda_test::check::Tensors<_>| reference::map(&t["x"], |x| Real::from(x.value()));
    assert!(report(negation(NEVER).reference(plain)).contains(HINT));
    assert!(!report(negation(NEVER).reference(|t| reference::map(&t["x"], |x| x))).contains(HINT));
}

#[test]
fn a_shape_that_fits_only_the_smallest_case_is_not_blamed_on_the_kernel() {
    let summed = checks::softmax().reference(|t| reference::sum(&t["x"], 1));
    let error = outcome(summed).unwrap_err();
    assert!(
        matches!(&error, CheckError::Invalid(text) if text.contains("the reference returned `y` with shape")),
        "{error}"
    );
}

#[test]
fn a_launcher_that_launches_nothing_is_named() {
    assert!(report(negation(NEVER).kernel(|_, _| ())).contains("no kernel ran"));
    let one_element = negation(NEVER).kernel(|client, t| {
        let (x, y) = (t.buffer_arg("x"), t.buffer_arg("y"));
        crate::negate::launch(client, CubeCount::new_single(), CubeDim::new_1d(1), x, y, NEVER)
    });
    let text = report(one_element);
    assert!(text.contains("never written") && !text.contains("no kernel ran"), "{text}");
}

#[test]
fn only_a_dim_of_an_operand_tries_an_empty_axis() {
    let tries = |check| !outcome(check).unwrap().not_tried.contains(&"empty axes".into());
    assert!(tries(negation(NEVER).dim("n", 0..=9)));
    assert!(!tries(negation(NEVER).dim("padding", 0..=3)));
}

#[cube(launch)]
fn barrier_in_a_branch(x: &[f32], y: &mut [f32]) {
    let mut shared = Shared::<[f32]>::new_slice(64usize);
    shared[UNIT_POS as usize] = x[0];
    if UNIT_POS < 32 {
        y[0] = -shared[UNIT_POS as usize + 32];
        sync_cube();
    }
}

#[test]
fn a_barrier_that_units_miss_comes_before_the_race_that_follows() {
    let text = report(negation(NEVER).kernel(|client, t| {
        let (x, y) = (t.buffer_arg("x"), t.buffer_arg("y"));
        barrier_in_a_branch::launch(client, CubeCount::new_single(), CubeDim::new_1d(64), x, y)
    }));
    let [barrier, race] =
        ["[barrier-divergence]", "[race]"].map(|code| text.find(code).expect(&text));
    assert!(barrier < race, "{text}");
}
