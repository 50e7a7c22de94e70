//! Derived tolerances raise no false alarm, on cubek's kernels or on ours.

use cubecl::config::autotune::AutotuneLevel;
use cubecl::ir::ElemType;
use cubek_attention::forward::definition::{
    AccumulatorPrecision, AttentionGlobalTypes, AttentionOptions,
};
use cubek_attention::forward::launch as attention;
use cubek_matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek_reduce::components::instructions::ReduceOperationConfig as Operation;
use cubek_reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek_reduce::routines::BlueprintStrategy::Inferred;
use cubek_reduce::routines::{cube::CubeStrategy, unit::UnitStrategy};
use cubek_reduce::{ReduceDtypes, ReduceStrategy};
use cubek_std::InputBinding;
use ruda_test::check::CheckError;
use ruda_test::dtype::{BF16, F16, F32, U32};
use ruda_test::{Check, Config, Need, Operand, Precision, Sizes, reference};

fn reduction(name: &str, operation: Operation) -> Check<'static> {
    Check::new(name)
        .dim("rows", 1..=8)
        .dim("cols", Sizes::up_to(1030))
        .variant("by_cube", [false, true])
        .input("x", ["rows", "cols"])
        .output("y", ["rows", "1"])
        .kernel(move |client, t| {
            let routine = match t.variant("by_cube") {
                true => RoutineStrategy::Cube(Inferred(CubeStrategy { use_planes: false })),
                false => RoutineStrategy::Unit(Inferred(UnitStrategy)),
            };
            let vectorization = VectorizationStrategy { parallel_output_vectorization: false };
            let strategy =
                ReduceStrategy { routine, vectorization, autotune_level: AutotuneLevel::Full };
            let dtypes = ReduceDtypes { input: t.dtype(), output: t["y"].dtype, accumulation: F32 };
            cubek_reduce::reduce(
                client,
                t.binding("x"),
                t.binding("y"),
                1,
                strategy,
                operation,
                dtypes,
            )
        })
}

fn sum(_: ElemType) -> Check<'static> {
    reduction("cubek_sum", Operation::Sum).reference(|t| reference::sum(&t["x"], 1))
}

fn mean(_: ElemType) -> Check<'static> {
    reduction("cubek_mean", Operation::Mean).reference(|t| reference::mean(&t["x"], 1))
}

fn argmax(_: ElemType) -> Check<'static> {
    let indices = Operand::new(["rows", "1"]).dtype(U32);
    reduction("cubek_argmax", Operation::ArgMax)
        .output("y", indices)
        .reference(|t| reference::argmax(&t["x"], 1))
}

fn matmul(dtype: ElemType) -> Check<'static> {
    let precision = if dtype == F32 { Precision::TF32 } else { Precision::Dtype };
    ruda_test_kernels::checks::matmul()
        .name("cubek_matmul")
        .dim("k", 1..=70)
        .layouts(Default::default())
        .operand_precision(precision)
        .kernel(move |client, t| {
            let mut dtypes = MatmulElems::from_globals(&MatmulGlobalElems {
                lhs: dtype,
                rhs: dtype,
                out: dtype,
            });
            let [a, b] = ["a", "b"].map(|name| InputBinding::new(t.binding(name), dtype));
            cubek_matmul::launch::launch_ref(
                &Default::default(),
                client,
                a,
                b,
                t.binding("c"),
                &mut dtypes,
            )
        })
}

fn attention(dtype: ElemType) -> Check<'static> {
    let shape = |rows| ["1", "1", rows, "size"];
    Check::new("cubek_attention")
        .dim("queries", 1..=20)
        .dim("keys", 1..=70)
        .dim("size", [16, 32])
        .input("q", shape("queries"))
        .input("k", shape("keys"))
        .input("v", shape("keys"))
        .output("out", shape("queries"))
        .operand_precision(Precision::Dtype)
        .kernel(move |client, t| {
            let types = AttentionGlobalTypes::from_single_float_dtype(
                dtype,
                AttentionGlobalTypes::mask_dtype(client),
            );
            let options = AttentionOptions {
                causal: false,
                accumulator_precision: AccumulatorPrecision::Strict(F32),
            };
            let strategy = attention::Strategy::Unit(attention::BlueprintStrategy::Inferred(()));
            let [q, k, v, out] = ["q", "k", "v", "out"].map(|name| t.binding(name));
            attention::launch_ref(strategy, client, q, k, v, None, out, &types, options)
                .map_err(|error| format!("{error:?}"))
        })
        .reference(|t| reference::attention(&t["q"], &t["k"], &t["v"]))
}

/// Runs a check in each dtype that the device has, prints a row of the docs' table, and gives the
/// cases that ran.
fn sweep(check: &dyn Fn(ElemType) -> Check<'static>, cases: usize) -> usize {
    let mut config = Config::current();
    (config.check.save, config.check.cases) = (false, Some(cases));
    let (mut name, mut worst, mut ran, mut vacuous) = (String::new(), Vec::new(), 0, 0);
    for dtype in [F32, F16, BF16] {
        config.check.seed += 1;
        match config.scope(|| check(dtype).dtypes([dtype]).requires(Need::dtype(dtype)).try_run()) {
            Err(CheckError::NotRun(_)) => worst.push("-".into()),
            result => {
                let summary = result.unwrap();
                assert!(summary.refused.is_empty(), "{summary}");
                worst.push(format!("{:.2}", summary.worst_error));
                (name, ran, vacuous) = (
                    summary.name,
                    ran + summary.ran,
                    vacuous + summary.vacuous.values().sum::<usize>(),
                );
            }
        }
    }
    if ran > 0 {
        println!("| {name} | {ran} | {vacuous} | {} |", worst.join(" | "));
    }
    ran
}

#[test]
#[ignore = "takes minutes; `.ci/full` runs it on the simulator and on wgpu"]
fn no_false_alarm_in_thirty_thousand_cases() {
    // wgpu lacks bf16 and matrix units. cubek compiles a kernel for most shapes, which takes lavapipe seconds.
    let is_simulated = ruda_test::sim::Profile::of(&ruda_test::client()).is_some();
    let (own, cases) = if is_simulated { (1100, 200) } else { (2200, 25) };
    let ours: usize =
        ruda_test_kernels::checks::ALL.iter().map(|check| sweep(&|_| check(), own)).sum();
    let checks = [sum, mean, argmax, matmul, attention];
    let theirs: usize = checks.iter().map(|check| sweep(check, cases)).sum();
    println!("{ours} cases of our kernels and {theirs} of cubek's");
    assert!(ours + theirs >= 30_000);
}

#[test]
#[ignore = "takes a minute; `.ci/full` runs it"]
fn most_mutants_of_a_reduction_are_caught() {
    sum(F32).mutants().assert_score(0.5);
}
