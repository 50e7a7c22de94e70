//! The faults that people report in kernels. A default sweep finds and shrinks each, and passes its
//! corrected twin.
//!
//! Each test also holds whether one 64×64 uniform input at ε = 1e-3 catches it.

use ruda_test::check::{CheckError, CheckFailure, FailureKind};
use ruda_test::sim::{self, FindingKind, Profile};
use ruda_test::{Check, Config, Layouts, Tolerance, Values};
use ruda_test_kernels::faulty::{self, Twin};

const SEEDS: u64 = 20;
const ONE_INPUT_CATCHES: &[&str] = &[
    "dropped_term",
    "either_alias",
    "empty_segment",
    "halo_not_filled",
    "infinite_literal",
    "launch_sized_from_input",
    "narrow_accumulator",
    "overhanging_window",
    "signed_remainder",
    "truncating_store",
    "wgsl_padded_struct",
    "wgsl_subgroup_of_32",
];

fn failure(config: &Config, check: Check) -> Option<CheckFailure> {
    match config.scope(|| check.try_run()) {
        Ok(_) => None,
        Err(CheckError::Failed(failure)) => Some(*failure),
        Err(other) => panic!("{other}"),
    }
}

fn seeded(seed: u64) -> Config {
    let mut config = Config::default();
    (config.check.seed, config.check.save) = (seed, false);
    config
}

/// The usual test: one round shape, one layout, a guessed tolerance, and only values compared.
fn one_input_catches(check: Check, dims: &[(String, usize)], on_own_device: bool) -> bool {
    use FindingKind::*;
    let mut config = seeded(0);
    config.sim.allow = vec![
        OutOfBounds,
        Uninitialized,
        Race,
        BarrierDivergence,
        Misaligned,
        IndexOverflow,
        DivideByZero,
        OrderDependence,
    ];
    let check = dims.iter().fold(check, |check, (name, _)| check.dim(name, 64));
    let check =
        check.cases(1).layouts(Layouts::Contiguous).values([Values::Uniform]).special_values([]);
    let check = if on_own_device {
        check.plane_sizes([8])
    } else {
        check.devices([sim::client(&Profile::nvidia())])
    };
    failure(&config, check.tolerance(Tolerance::epsilon(1e-3)))
        .is_some_and(|failure| failure.kind != FailureKind::StrayWrite)
}

/// `smallest` holds the product of dims of each case from which no dim can be lowered.
fn judge(name: &str, check: fn(Twin) -> Check<'static>, smallest: &[usize]) {
    let failures: Vec<_> =
        (0..SEEDS).filter_map(|seed| failure(&seeded(seed), check(Twin::Faulty))).collect();
    let size =
        |failure: &CheckFailure| failure.dims.iter().map(|(_, size)| size).product::<usize>();
    let sizes: Vec<usize> = failures.iter().map(size).collect();
    assert!(failures.len() as u64 >= SEEDS - 1, "found on {} seeds", failures.len());
    let is_for_webgpu = name == "infinite_literal" || name.starts_with("wgsl_");
    let usual = one_input_catches(check(Twin::Faulty), &failures[0].dims, is_for_webgpu);
    assert_eq!(usual, ONE_INPUT_CATCHES.contains(&name), "what one input catches has changed");
    println!("{name}: found on {} of {SEEDS} seeds", failures.len());
    let largest = failures.iter().max_by_key(|failure| size(failure)).unwrap();
    assert!(sizes.iter().all(|size| smallest.contains(size)), "shrunk to {sizes:?}\n{largest}");

    let summary = seeded(0).scope(|| check(Twin::Corrected).try_run()).unwrap();
    assert!(summary.ran >= 100, "{summary}");
}

macro_rules! gallery {
    ($($module:ident { $($name:ident: $($smallest:literal)|+),* $(,)? })*) => {
        const GALLERY: &[&str] = &[$($(stringify!($name)),*),*];
        const CHECKS: &[fn(Twin) -> Check<'static>] = &[$($(faulty::$module::$name),*),*];

        /// These run on the simulator, whatever the device under test.
        mod sim_gallery {$($(
            #[test]
            fn $name() {
                super::judge(stringify!($name), super::faulty::$module::$name, &[$($smallest),+]);
            }
        )*)*}
    };
}

gallery! {
    strides { flat_index: 2 | 4, one_operand_transposed: 4 | 8, mask_reaches_one_head: 2, wide_load: 8 }
    shapes { tail_dropped: 17, swizzle: 65, one_column: 2 }
    coverage { launch_sized_from_input: 66 | 68, empty_product: 0, padding_leaks: 2 }
    memory { no_guard: 1, halo_not_filled: 64, no_barrier: 1, idle_planes_skip_a_barrier: 1, cubes_add_to_one_output: 65 }
    special_values { masked_row: 1, argmax_of_nan: 2, tanh_by_exp: 1 }
    precision { mean_summed_in_f16: 2, unshifted_softmax: 1, dropped_term: 1, narrow_accumulator: 1, wrong_epsilon: 2 }
    devices { plane_of_32: 1, cubes_on_one_axis: 65_536, index_product: 65_537, plane_as_a_row: 2 | 5, narrow_page_offset: 32_768 }
    compiler { signed_remainder: 1, infinite_literal: 1 }
    rare_values { max_by_integer_atomics: 1, block_of_zeros: 32, top_bit_of_a_word: 1, tied_ranks: 2 }
    views { heads_and_tokens_swapped: 4, q_of_packed_qkv: 2 }
    vectors { vector_path: 24, four_choices: 258 }
    long_sums { one_of_many_terms: 10_000, long_sum_in_f16: 10_000 }
    rounding { truncating_store: 1, cancelling_log_softmax: 2 }
    aliases { either_alias: 1 }
    schedules { chained_scan: 2, lost_update: 2 }
    segments { overhanging_window: 1, empty_segment: 2 }
    shaders { wgsl_no_guard: 1, wgsl_wrong_barrier: 1, wgsl_early_return: 1, wgsl_padded_struct: 10, wgsl_subgroup_of_32: 1, wgsl_first_word_of_a_ballot: 33 }
}

/// For each kernel that gives a wrong value: its faulty statement, or the operand that it misreads.
/// Where the fault is in its launcher, it is the argument or the launch.
const FAULTS: &[(&str, &str)] = &[
    ("one_operand_transposed", "never read: b["),
    ("mask_reaches_one_head", "never read: mask["),
    ("tail_dropped", "never read: x[0, 16]"),
    ("swizzle", "if CUBE_POS < CUBE_COUNT / 4 * 4 || "),
    ("one_column", "never read: a[0, 1]"),
    ("launch_sized_from_input", "ran [1, 1, 1] cubes"),
    ("empty_product", "no kernel that ran"),
    ("masked_row", "/ v1` made NaN of 0.0 and 0.0"),
    ("argmax_of_nan", "after the test `x["),
    ("tanh_by_exp", "first infinity: `exp(2.0 * "),
    ("mean_summed_in_f16", "first infinity: `v0 + x["),
    ("unshifted_softmax", "first infinity: `exp("),
    ("dropped_term", "never read: a[100]"),
    ("narrow_accumulator", "`v0 + a[i] * b[i]` in f16 lost the most"),
    ("wrong_epsilon", "epsilon = 1e-6"),
    ("plane_as_a_row", "not needed: x[1, 0]"),
    ("signed_remainder", "% 768"),
    ("infinite_literal", "-inf"),
    ("max_by_integer_atomics", "] >= 0.0"),
    ("block_of_zeros", "/ v1` made NaN of 0.0 and 0.0"),
    ("top_bit_of_a_word", "i32::reinterpret(words[ABSOLUTE_POS]) >> 28"),
    ("tied_ranks", "v0 = v0 + "),
    ("heads_and_tokens_swapped", "never read: x["),
    ("vector_path", "never read: z["),
    ("four_choices", "never read: x[1, 0]"),
    ("one_of_many_terms", "never read: x[6173]"),
    ("long_sum_in_f16", "first infinity: `v0 + x[i]`"),
    ("truncating_store", "& 4294901760"),
    ("cancelling_log_softmax", "`v0 + log(v1)` in f32 lost the most"),
    ("overhanging_window", "after: v0 = 3"),
    ("empty_segment", "after: v0 = x[min("),
    ("wgsl_padded_struct", "each of its elements takes 32, with `mass` at 0, `velocity` at 16"),
    ("wgsl_subgroup_of_32", "subgroupAdd(sum)"),
    ("wgsl_first_word_of_a_ballot", "atomicAdd(&total, votes.x)"),
];

#[test]
fn a_wrong_value_is_explained_by_its_fault() {
    use FailureKind::{Disagreement, NeverWritten, WrongValues};
    let (mut wrong, mut missed) = (0, Vec::new());
    for (name, check) in GALLERY.iter().zip(CHECKS) {
        let failure = failure(&seeded(0), check(Twin::Faulty)).unwrap();
        if ![WrongValues, NeverWritten, Disagreement].contains(&failure.kind) {
            continue;
        }
        let report = failure.to_string();
        let lines = report.lines().skip_while(|line| !line.contains(" was written by "));
        let is_its = |line: &&str| {
            line.starts_with("  ")
                || line.contains(" was written by ")
                || ["first ", "rounding:", "never read:", "read but"]
                    .iter()
                    .any(|word| line.starts_with(word))
        };
        let lines = Vec::from_iter(lines.take_while(is_its));
        println!("{name}: {}\n{}", failure.case, lines.join("\n"));
        assert!(lines.len() <= 12);
        wrong += 1;
        if !FAULTS
            .iter()
            .any(|(own, fault)| own == name && lines.iter().any(|line| line.contains(fault)))
        {
            missed.push(name);
        }
    }
    println!("{} of {wrong} are named; not {missed:?}", wrong - missed.len());
    assert!(wrong >= 25 && 10 * missed.len() <= wrong);
}

#[test]
fn the_docs_give_the_gallery_s_counts() {
    assert!(ONE_INPUT_CATCHES.iter().all(|name| GALLERY.contains(name)));
    let page = Vec::from_iter(include_str!("../docs/check.md").split_whitespace()).join(" ");
    assert!(page.contains(&format!(
        "catches {} of the {}.",
        ONE_INPUT_CATCHES.len(),
        GALLERY.len()
    )));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_check_of_cuda_cpp_tells_the_twins_apart_on_the_simulator() {
    let run = |twin| {
        seeded(0).scope(|| {
            faulty::hand_written::cuda_packed_rows(twin).devices(sim::clients()).try_run()
        })
    };
    assert!(matches!(run(Twin::Faulty), Err(CheckError::Failed(_))));
    assert_eq!(run(Twin::Corrected).unwrap().devices, ["sim:nvidia"]);
}
