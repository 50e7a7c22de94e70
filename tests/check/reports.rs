//! What a check prints, and what each policy makes of it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use insta::assert_snapshot;
use ruda_test::{Check, Need, Policy, Refused};
use ruda_test_kernels::checks;
use ruda_test_kernels::faulty::{
    Twin::Faulty, compiler, devices, memory, precision, shapes, strides,
};

use crate::{NEVER, negation, outcome, report, unsaved, webgpu};

#[test]
fn failures() {
    assert_snapshot!(report(precision::unshifted_softmax(Faulty)), @"
    check `unshifted_softmax` fails for rows=1 cols=1 in f32 on sim:nvidia
      x: f32 [1, 1], contiguous, values: offset
      y: f32 [1, 1], contiguous
    `y`: 1/1 elements mismatched (max |Δ|=inf, mean |Δ|=inf, worst at [0, 0])
      [0, 0]: got NaN, expected 1.000
    === x shape=[1, 1] ===
      |           0
    --+-------------
    0 | 1024.606445
    === y, got/expected shape=[1, 1] ===
      |            0
    --+--------------
    0 | NaN/1.000000*
    pattern: every wrong element is NaN
    y[0, 0] was written by `softmax_kernel`, cube (0, 0, 0), unit 0:
        y[CUBE_POS * y.stride(0) + i * y.stride(1)] = exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0) / v1
      which gave NaN, from x[0, 0] = 1024.6064, v0 = 0.0, v1 = inf
      after: v1 = v1 + exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0)
      after: v1 = 0.0
      after: v0 = 0.0
    first infinity: `exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0)` made inf of 1024.6064 in f32
    first NaN: `exp(x[CUBE_POS * x.stride(0) + i * x.stride(1)] - v0) / v1` made NaN of inf and inf in f32
    shrunk from case 6: rows=3 cols=1 in f32 on sim:amd
    ");
    assert_snapshot!(report(shapes::tail_dropped(Faulty)), @"
    check `tail_dropped` fails for rows=1 cols=17 in f32 on sim:nvidia
      x: f32 [1, 17], contiguous, values: integers
      y: f32 [1], contiguous
    `y`: 1/1 elements mismatched (max |Δ|=8, mean |Δ|=8, worst at [0])
      [0]: got 25.000, expected 17.000, |Δ|=8 > 0 allowed
    === y, got/expected shape=[1] ===
      |                   0
    --+---------------------
    0 | 25.000000/17.000000*
    y[0] was written by `tiled_sum_kernel`, cube (0, 0, 0), unit 0:
        y[ABSOLUTE_POS] = v0
      which gave 25.0, from v0 = 25.0
      after: v0 = v0 + x[ABSOLUTE_POS * x.stride(0) + i * x.stride(1)]  (16 times)
      after: v0 = 0.0
    never read: x[0, 16], which the reference uses for it
    shrunk from case 34: rows=1 cols=17 in f32 on sim:webgpu
    ");
    assert_snapshot!(report(strides::mask_reaches_one_head(Faulty)), @"
    check `mask_reaches_one_head` fails for heads=2 rows=1 cols=1 in f32 on sim:nvidia
      x: f32 [2, 1, 1], contiguous, values: integers
      mask: f32 [2, 1, 1], broadcast-0 with strides [0, 1, 1], values: integers
      y: f32 [2, 1, 1], contiguous
    `y`: 1/2 elements mismatched (max |Δ|=2, mean |Δ|=2, worst at [1, 0, 0])
      [1, 0, 0]: got 8.000, expected 6.000, |Δ|=2 > 0 allowed
    === x shape=[2, 1, 1] ===
    [0, :, :]
      |        0
    --+----------
    0 | 5.000000
    [1, :, :]
      |        0
    --+----------
    0 | 8.000000
    === mask shape=[2, 1, 1] ===
    [0, :, :]
      |         0
    --+-----------
    0 | -2.000000
    [1, :, :]
      |         0
    --+-----------
    0 | -2.000000
    === y, got/expected shape=[2, 1, 1] ===
    [0, :, :]
      |                 0
    --+-------------------
    0 | 3.000000/3.000000
    [1, :, :]
      |                 0
    --+-------------------
    0 | 8.000000/6.000000*
    pattern: only batch 1 is wrong
    y[1, 0, 0] was written by `add_mask_kernel`, cube (0, 0, 0), unit 1:
        y[ABSOLUTE_POS / (… * …) * y.stride(0) + ABSOLUTE_POS % … / y.shape(2) * y.stride(1) + ABSOLUTE_POS % y.shape(2) * y.stride(2)] = v0
      which gave 8.0, from v0 = 8.0
      after: v0 = x[ABSOLUTE_POS / (… * …) * x.stride(0) + ABSOLUTE_POS % … / y.shape(2) * x.stride(1) + ABSOLUTE_POS % y.shape(2) * x.stride(2)]
    never read: mask[1, 0, 0], which the reference uses for it
    shrunk from case 70: heads=4 rows=4 cols=3 in f32 on sim:webgpu
    ");
    assert_snapshot!(report(memory::cubes_add_to_one_output(Faulty)), @r"
    check `cubes_add_to_one_output` fails for n=65 in f32 on sim:nvidia
      x: f32 [65], contiguous, values: integers
      y: f32 [1], contiguous
    [race] in `add_plainly`: two cubes access y[0] with nothing to order them (3 times in all)
      write by cube (0, 0, 0), plane 0, unit 0:
          if UNIT_POS == 0 {
            y[0] = y[0] + v0
      read by cube (1, 0, 0), plane 0, unit 0:
          if UNIT_POS == 0 {
            y[0]
      fix: give each cube its own elements, use atomics, or split the work into two launches
    shrunk from case 141: n=65 in f32 on sim:amd
    ");
    assert_snapshot!(report(compiler::signed_remainder(Faulty)), @"
    check `signed_remainder` fails for n=1 in i32 on sim:nvidia
      x: i32 [1], contiguous, values: normal
      y: i32 [1], contiguous
    the run on sim:injected-remainder differs from the kernel in `y`: 1/1 elements mismatched (max |Δ|=256, mean |Δ|=256, worst at [0])
      [0]: got 190, expected -66
    === x shape=[1] ===
      |   0
    --+-----
    0 | -66
    === y, got/expected shape=[1] ===
      |       0
    --+---------
    0 | 190/-66*
    y[0] was written by `remainder_kernel`, cube (0, 0, 0), unit 0:
        y[ABSOLUTE_POS] = x[ABSOLUTE_POS] % 768
      which gave -66, from x[0] = -66
    with no `.reference(..)` and no `.tolerance(..)`, results must be equal; to allow for another order of operations, give the other launcher as `.reference_kernel(..)`
    shrunk from case 1: n=1 in i32 on sim:amd
    ");
    assert_snapshot!(report(devices::plane_of_32(Faulty)), @"
    check `plane_of_32` fails for rows=1 cols=1 in f32 on sim:webgpu
      x: f32 [1, 1], contiguous, values: integers
      y: f32 [1], contiguous
    [uninitialized] in `butterfly_kernel`: a shuffle from lane 23, which is inactive or absent, reaches y[0]
      shuffled:
          if UNIT_POS < CUBE_DIM {
            while v1 > 0 {
              plane_shuffle_xor(v0, v1)
      used by cube (0, 0, 0), plane 0, unit 0:
          if UNIT_POS < CUBE_DIM {
            if UNIT_POS == 0 {
              y[CUBE_POS] = v0
      fix: select the result away where that lane is inactive or absent; take the plane's size from `PLANE_DIM`
    it passes with planes of 32, so it depends on the size of a plane; if it ships only to some sizes, name those with `.plane_sizes(..)`
    shrunk from case 8: rows=5 cols=1 in f32 on sim:webgpu
    ");
}

#[test]
fn summaries() {
    assert_snapshot!(outcome(checks::softmax()).unwrap(), @"
    check `softmax`: 249 cases passed on sim:nvidia, sim:amd, sim:webgpu
      `y`: checked in 249 cases; 5.3% of its elements had no bound
      launched: `softmax_kernel` in 2 variants (cube = 64; dtype = Float(F16), Float(F32); units = 64)
      largest error: 0.50 of its bound
      also in f64: 26
      redrawn smaller: 7
      vacuous: 7 because no bound can be derived
      not tried: infinities and NaN; empty axes; very large sizes
    ");
    assert_snapshot!(outcome(negation(NEVER).kernel(|_, _| Err::<(), _>(Refused::new("it needs sm_100")))).unwrap_err(), @r"
    check `negate`: no case ran
      refused: 60 because it needs sm_100
      declared but not checked: sim:nvidia, sim:amd, sim:webgpu, f32
    ");
    assert_snapshot!(outcome(negation(NEVER).constraint(|_| false)).unwrap_err(), @r"
    check `negate`: no case ran
      removed by constraints: 100.0% of the draws
      declared but not checked: every case; the constraints, the devices' dtypes or the budget leave none
    ");
    assert_snapshot!(outcome(negation(NEVER).devices([webgpu()]).requires(Need::cmma())).unwrap_err(), @r"check `negate` cannot run on sim:webgpu, which lacks cmma");
}

#[test]
fn a_spent_budget_names_its_setting() {
    let mut config = unsaved();
    config.check.shrink_steps = 2;
    let message = config.scope(|| negation(40).try_run()).unwrap_err().to_string();
    assert!(
        message.contains("shrinking stopped after 2 tries; raise RUDA_TEST_CHECK_SHRINK_STEPS")
    );
}

#[test]
fn policies() {
    let passes = |check: fn() -> Check<'static>| {
        [Policy::Correct, Policy::Strict, Policy::FailIfRun].map(|policy| {
            let mut config = unsaved();
            config.policy = policy;
            catch_unwind(AssertUnwindSafe(|| config.scope(|| check().cases(8).run()))).is_ok()
        })
    };
    assert_eq!(passes(|| negation(NEVER)), [true, true, false]);
    assert_eq!(passes(|| negation(0)), [false, false, true]);
    assert_eq!(
        passes(|| negation(NEVER).devices([webgpu()]).requires(Need::cmma())),
        [true, false, true]
    );
    assert_eq!(passes(|| negation(NEVER).constraint(|_| false)), [false; 3]);
    assert_eq!(passes(|| memory::no_guard(Faulty)), [false; 3]);
}
