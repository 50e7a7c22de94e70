//! Each profile computes what CubeCL's compiler for its target does, and reports what that leaves undefined.

// The standard library may one day have an `erf` too.
#![allow(unstable_name_collisions)]

use cubecl::frontend::polyfills::plane::{OpAdd, plane_reduce, plane_reduce_exclusive};
use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::sim::{self, FindingKind};
use ruda_test::{Check, Operand, ReadError, TestInput, reference};

use crate::{input, kinds, nvidia, one, output, sweep, units, values, webgpu};

/// What an expression in `a` and `b` gives on each profile: its value, or its finding.
macro_rules! on_each {
    ($from:ident -> $to:ident, $a:ident = $x:expr, $b:ident = $y:expr, { $($body:tt)* }) => {{
        #[cube(launch)]
        fn kernel(x: &[$from], y: &mut [$to]) {
            let $a = x[0];
            let $b = x[1];
            y[0] = $to::cast_from({ $($body)* });
        }
        let each = |client: &Client| {
            let (x, y) = (input::<$from>(client, &[$x, $y]), output::<$to>(client, 1));
            kernel::launch(client, one(), units(1), x.buffer_arg(), y.buffer_arg());
            match kinds(client, &y).first() {
                Some(kind) => kind.to_string(),
                None => format!("{:?}", values::<$to>(&y)[0]),
            }
        };
        let all = Vec::from_iter(sim::clients().iter().map(each)).join(", ");
        format!("{} of {:?}, {:?}: {all}", stringify!($($body)*), $x, $y)
    }};
}

#[test]
fn operations_on_nvidia_amd_and_webgpu() {
    let lines = [
        on_each!(f32 -> f32, a = 1e-8f32, _b = 0f32, { a.log1p() }),
        on_each!(f32 -> f32, a = 2e-5f32, _b = 0f32, { a.exp_m1() }),
        on_each!(f32 -> f32, a = -1e4f32, _b = 0f32, { a.asinh() }),
        on_each!(f32 -> f32, a = 1e20f32, _b = 0f32, { a.acosh() }),
        on_each!(f32 -> f32, a = 1e-8f32, _b = 0f32, { a.atanh() }),
        on_each!(f32 -> f32, a = 1e-9f32, _b = 0f32, { a.erf() }),
        on_each!(f32 -> f32, a = 3f32, b = 4f32, { a.hypot(b) }),
        on_each!(f32 -> f32, a = 1e9f32, b = 7f32, { a % b }),
        on_each!(f32 -> f32, a = -7.5f32, b = 2f32, { a % b }),
        on_each!(f32 -> f32, a = 2.5f32, _b = 0f32, { a % 1.0 }),
        on_each!(f32 -> f32, a = 2f32, b = -130f32, { a.powi(i32::cast_from(b)) }),
        on_each!(f32 -> f32, a = -3f32, _b = 0f32, { a.powi(3) }),
        on_each!(f32 -> f32, a = 0f32, b = 0f32, { a.powf(b) }),
        on_each!(f32 -> f32, a = 100f32, _b = 0f32, { a.tanh() }),
        on_each!(f32 -> f32, a = 100f32, _b = 0f32, { a.clamp(-10.0, 10.0).tanh() }),
        on_each!(f32 -> u32, a = f32::NAN, b = 1f32, { a != b }),
        on_each!(f32 -> f32, a = -0f32, b = 0f32, { a.min(b) }),
        on_each!(f32 -> i32, a = 3e9f32, _b = 0f32, { a }),
        on_each!(f32 -> i32, a = -2147483648f32, _b = 0f32, { a }),
        on_each!(f32 -> u32, a = -0.9f32, _b = 0f32, { a }),
        on_each!(f32 -> u32, a = -1f32, _b = 0f32, { a }),
        on_each!(f32 -> i32, a = f32::NAN, _b = 0f32, { a }),
        on_each!(u32 -> u32, a = 1u32, b = 31u32, { a << b }),
        on_each!(u32 -> u32, a = 1u32, b = 33u32, { a << b }),
        on_each!(i32 -> i32, a = 8i32, b = -1i32, { a >> b }),
        on_each!(i32 -> i32, a = i32::MIN, b = -1i32, { a % b }),
        on_each!(i32 -> i32, a = -1i32, b = 2i32, { a.mul_hi(b) }),
        on_each!(i32 -> i32, a = 5i32, b = 1i32, { a.clamp(b + 1, b) }),
    ];
    assert_snapshot!(lines.join("\n"), @"
    a.log1p() of 1e-8, 0.0: 0.0, 0.0, 0.0
    a.exp_m1() of 2e-5, 0.0: 2.002716e-5, 2.002716e-5, 2.002716e-5
    a.asinh() of -10000.0, 0.0: -inf, -inf, -inf
    a.acosh() of 1e20, 0.0: inf, inf, inf
    a.atanh() of 1e-8, 0.0: 0.0, 0.0, 0.0
    a.erf() of 1e-9, 0.0: 5.9604645e-8, 5.9604645e-8, 5.9604645e-8
    a.hypot(b) of 3.0, 4.0: 5.0, 5.0, 5.0
    a % b of 1000000000.0, 7.0: 48.0, 6.0, 64.0
    a % b of -7.5, 2.0: -1.5, -1.5, -1.5
    a % 1.0 of 2.5, 0.0: 2.5, 2.5, 2.5
    a.powi(i32::cast_from(b)) of 2.0, -130.0: 0.0, 0.0, 7.34684e-40
    a.powi(3) of -3.0, 0.0: -27.0, -27.0, -27.0
    a.powf(b) of 0.0, 0.0: 1.0, 1.0, undefined
    a.tanh() of 100.0, 0.0: 1.0, 1.0, undefined
    a.clamp(-10.0, 10.0).tanh() of 100.0, 0.0: 1.0, 1.0, 1.0
    a != b of NaN, 1.0: 1, 1, 0
    a.min(b) of -0.0, 0.0: -0.0, -0.0, -0.0
    a of 3000000000.0, 0.0: undefined, undefined, 2147483520
    a of -2147483600.0, 0.0: -2147483648, -2147483648, -2147483648
    a of -0.9, 0.0: 0, 0, 0
    a of -1.0, 0.0: undefined, undefined, 0
    a of NaN, 0.0: undefined, undefined, undefined
    a << b of 1, 31: 2147483648, 2147483648, 2147483648
    a << b of 1, 33: undefined, undefined, undefined
    a >> b of 8, -1: undefined, undefined, undefined
    a % b of -2147483648, -1: undefined, undefined, undefined
    a.mul_hi(b) of -1, 2: -1, -1, 1
    a.clamp(b + 1, b) of 5, 1: 2, 2, 1
    ");
}

#[cube(launch)]
fn sums(
    x: &[Vector<f32, Const<1>>],
    y: &mut [Vector<f32, Const<1>>],
    #[comptime] by_polyfill: bool,
) {
    let value = x[ABSOLUTE_POS];
    if by_polyfill {
        y[2 * ABSOLUTE_POS] = plane_reduce::<f32, Const<1>, OpAdd>(value);
        y[2 * ABSOLUTE_POS + 1] = plane_reduce_exclusive::<f32, Const<1>, OpAdd>(value, 0i64);
    } else {
        y[2 * ABSOLUTE_POS] = plane_sum(value);
        y[2 * ABSOLUTE_POS + 1] = plane_exclusive_sum(value);
    }
}

#[test]
fn a_card_s_plane_operations_are_cubecl_s_shuffles() {
    for client in &sim::clients()[..2] {
        for count in [1, 2, 16, 24, 32, 48, 64, 96, 128] {
            let x =
                TestInput::builder(client.clone(), [count]).normal(1, 0, 1).generate_test_tensor();
            let [own, polyfill] = [false, true].map(|by_polyfill| {
                let y = output::<f32>(client, 2 * count);
                sums::launch(
                    client,
                    one(),
                    units(count as u32),
                    x.buffer_arg(),
                    y.buffer_arg(),
                    by_polyfill,
                );
                kinds(client, &y).is_empty().then(|| values::<f32>(&y))
            });
            let size = client.properties().hardware.plane_size_max as usize;
            assert_eq!(own.is_some(), count.is_power_of_two() || count % size == 0, "{count}");
            assert_eq!(own, polyfill, "{count}");
        }
    }
}

#[cube(launch)]
fn votes_and_sum_of_some(y: &mut [u32], #[comptime] sums: bool) {
    if UNIT_POS < 5 {
        let voted = u32::cast_from(plane_all(UNIT_POS < 5) && plane_any(UNIT_POS == 4));
        y[ABSOLUTE_POS] = if sums { plane_sum(voted) } else { voted };
    }
}

#[test]
fn votes_and_wgsl_s_reductions_take_the_active_lanes() {
    for (client, sums, expected) in [(nvidia(), false, 1), (webgpu(), true, 5)] {
        let y = output::<u32>(&client, 5);
        votes_and_sum_of_some::launch(&client, one(), units(32), y.buffer_arg(), sums);
        assert_eq!(values::<u32>(&y), [expected; 5]);
    }
}

/// The units from `active` on skip the barrier, and then end or go on to a cube barrier.
#[cube(launch)]
fn plane_barrier(y: &mut [u32], active: u32, #[comptime] goes_on: bool) {
    if UNIT_POS < active {
        sync_plane();
        y[0] = 1;
    } else {
        y[0] = 1;
    }
    if goes_on {
        sync_cube();
    }
}

#[test]
fn a_plane_barrier_needs_the_plane_on_cuda_and_the_cube_in_wgsl() {
    let diverges = |active, goes_on| {
        Vec::from_iter(sim::clients().iter().map(|client| {
            let y = output::<u32>(client, 1);
            plane_barrier::launch(client, one(), units(128), y.buffer_arg(), active, goes_on);
            kinds(client, &y) == [FindingKind::BarrierDivergence]
        }))
    };
    assert_eq!(diverges(128, true), [false; 3]);
    assert_eq!(diverges(64, true), [false, false, true]);
    assert_eq!(diverges(5, false), [false, false, true]);
    assert_eq!(diverges(5, true), [true, false, true]);
}

#[cube(launch)]
fn negate_twice(x: &[f32], y: &mut [f32], #[comptime] rereads: bool) {
    y[CUBE_POS] = -x[CUBE_POS];
    y[CUBE_POS] *= if rereads { x[CUBE_POS] / x[CUBE_POS_X as usize] } else { 1.0f32.runtime() };
}

#[test]
fn a_kernel_may_work_in_place_unless_it_reads_back_through_the_input() {
    let check = |rereads| {
        Check::new("in_place")
            .dim("n", 1..=9)
            .input("x", Operand::new(["n"]).uniform(1, 2))
            .output("y", Operand::new(["n"]).in_place_of("x"))
            .kernel(move |client, t| {
                let cubes = CubeCount::new_1d(t.dim("n") as u32);
                negate_twice::launch(
                    client,
                    cubes,
                    units(1),
                    t.buffer_arg("x"),
                    t.buffer_arg("y"),
                    rereads,
                )
            })
            .reference(|t| reference::map(&t["x"], |x| -x))
    };
    sweep(check(false), |_| {}).unwrap();
    let error = sweep(check(true), |_| {}).unwrap_err().to_string();
    assert!(error.contains("[undefined]") && error.contains("into_alias"), "{error}");
}

#[cube(launch)]
fn two_tiles(y: &mut [u32], #[comptime] words: usize) {
    let mut first = Shared::<[u32]>::new_slice(words);
    first[0] = 1;
    y[0] = first[0];
    // SAFETY: it is not used again.
    unsafe { first.free() };
    let _unused = Shared::<[u32]>::new_slice(words);
}

#[test]
fn every_shared_array_counts_though_it_is_freed_or_unused() {
    for client in sim::clients() {
        let half = client.properties().hardware.max_shared_memory_size / 8;
        let [fits, too_much] = [half, half + 1].map(|words| {
            let y = output::<u32>(&client, 1);
            two_tiles::launch(&client, one(), units(1), y.buffer_arg(), words);
            y.read().map(|y| y.get::<u32>(&[0]))
        });
        assert!(fits == Ok(1) && matches!(too_much, Err(ReadError::Refused(_))), "{too_much:?}");
    }
}

#[cube(launch)]
fn lane_or_literal(y: &mut [f32], #[comptime] is_finite: bool, #[comptime] takes_lane: bool) {
    let least = f32::new(comptime!(if is_finite { f32::MIN } else { f32::NEG_INFINITY }));
    let position = if takes_lane { UNIT_POS_PLANE } else { UNIT_POS };
    y[ABSOLUTE_POS] = least.max(f32::cast_from(position));
}

#[test]
fn what_wgpu_would_not_compile_is_refused_on_webgpu_alone() {
    let error = |client: &Client, rows, is_finite, takes_lane| {
        let y = output::<f32>(client, 16);
        let dim = CubeDim::new_2d(16 / rows, rows);
        lane_or_literal::launch(client, one(), dim, y.buffer_arg(), is_finite, takes_lane);
        match y.read() {
            Err(ReadError::Refused(why)) => why,
            other => {
                other.map(|y| assert_eq!(y.get::<f32>(&[1]), 1.0)).map(|()| String::new()).unwrap()
            }
        }
    };
    assert_eq!(error(&nvidia(), 2, false, true) + &error(&webgpu(), 1, true, true), "");
    assert_eq!(error(&webgpu(), 2, true, false), "");
    for why in [error(&webgpu(), 1, false, false), error(&webgpu(), 2, true, true)] {
        assert!(why.contains("WGSL compilation failed for kernel `lane_or_literal`"), "{why}");
    }
}

#[cube(launch)]
fn narrow(x: &[f32], y: &mut [cubecl::e4m3]) {
    y[0] = cubecl::e4m3::cast_from(x[0]);
}

#[test]
fn wgsl_has_no_single_fp8() {
    let [on_a_card, in_wgsl] = [nvidia(), webgpu()].map(|client| {
        let (x, y) = (input(&client, &[2.0f32]), output::<cubecl::e4m3>(&client, 1));
        narrow::launch(&client, one(), units(1), x.buffer_arg(), y.buffer_arg());
        y.read().map(|y| y.get::<f32>(&[0]))
    });
    assert!(on_a_card == Ok(2.0) && matches!(in_wgsl, Err(ReadError::Refused(_))), "{in_wgsl:?}");
}

/// Each unit reads its neighbour's entry, within its own arm of a branch and again after it.
#[cube(launch)]
fn barrier_in_each_arm(y: &mut [u32]) {
    let (mut entries, me) = (Shared::<[u32]>::new_slice(64usize), UNIT_POS as usize);
    if UNIT_POS.is_multiple_of(2) {
        entries[me] = 1;
        sync_plane();
        y[me] = entries[me ^ 1];
    } else {
        entries[me] = 2;
        sync_plane();
        y[me] = entries[me ^ 1];
    }
    y[me] += plane_sum(entries[me ^ 1]);
}

#[test]
fn on_cuda_plane_barriers_in_two_arms_meet() {
    let y = output::<u32>(&nvidia(), 64);
    barrier_in_each_arm::launch(&nvidia(), one(), units(64), y.buffer_arg());
    assert_eq!(values::<u32>(&y), [50, 49].repeat(32));
}

#[cube(launch)]
fn lock_for_each_lane(state: &mut [Atomic<u32>]) {
    while state[0].exchange(1) != 0 {}
    state[1].fetch_add(1);
    state[0].store(0);
}

#[cube(launch)]
fn uneven_shuffle(y: &mut [u32]) {
    y[ABSOLUTE_POS] = plane_shuffle_up(UNIT_POS, UNIT_POS % 4) % 4;
}

#[test]
fn lanes_wait_for_each_other_only_on_cuda_and_shuffle_unevenly_only_on_cards() {
    let each = |client: Client| {
        let (state, y) = (input(&client, &[0u32; 2]), output::<u32>(&client, 64));
        lock_for_each_lane::launch(&client, one(), units(64), state.buffer_arg());
        uneven_shuffle::launch(&client, one(), units(64), y.buffer_arg());
        let [state, y] = [state, y].map(|tensor| match kinds(&client, &tensor)[..] {
            [] => values::<u32>(&tensor)[1].to_string(),
            ref kinds => kinds[0].to_string(),
        });
        format!("{state} {y}")
    };
    let all = Vec::from_iter(sim::clients().into_iter().map(each));
    assert_eq!(all, ["64 0", "step-limit 0", "step-limit undefined"]);
}

/// The generated WGSL has `fma` for both, and is read as fused where the IR has one.
#[test]
fn cubecl_fuses_a_product_and_a_sum_in_wgsl() {
    #[cube(launch)]
    fn both_ways(x: &[f32], y: &mut [f32]) {
        y[0] = fma(x[0], x[1], x[2]);
        y[1] = x[3] * x[4] + x[5];
    }
    let client = sim::client(&ruda_test_cubecl_host::compare_with_wgsl());
    let with = |factor: f32| {
        let (x, y) = (input(&client, &[factor, factor, -1.0].repeat(2)), output::<f32>(&client, 2));
        both_ways::launch(&client, one(), units(1), x.buffer_arg(), y.buffer_arg());
        y.read().map(|y| y.to_vec::<f32>()).map_err(|error| error.to_string())
    };
    assert_eq!(with(2.0), Ok(vec![3.0, 3.0]));
    assert!(with(1.0001).unwrap_err().contains("differs as WGSL"));
}
