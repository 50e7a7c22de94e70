//! Sums over an axis, by each routine.

use cubecl::config::autotune::AutotuneLevel;
use cubek_reduce::components::instructions::ReduceOperationConfig;
use cubek_reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek_reduce::routines::BlueprintStrategy::Inferred;
use cubek_reduce::routines::{cube::CubeStrategy, plane::PlaneStrategy, unit::UnitStrategy};
use cubek_reduce::{ReduceDtypes, ReduceStrategy, reduce};

use super::*;

fn sum() -> Check<'static> {
    Check::new("cubek_sum")
        .devices([nvidia()])
        .dim("rows", 1..=40)
        .dim("cols", Sizes::up_to(300))
        .variant("axis", [0usize, 1])
        .variant("routine", ["unit", "plane", "cube"])
        .derived_dim("height", |case| [1, case.dim("rows")][case.variant::<usize>("axis")])
        .derived_dim("width", |case| [case.dim("cols"), 1][case.variant::<usize>("axis")])
        .input("x", ["rows", "cols"])
        .output("y", Operand::new(["height", "width"]).layouts(Layouts::Contiguous))
        .kernel(|client, t| {
            let routine = match t.variant("routine") {
                "unit" => RoutineStrategy::Unit(Inferred(UnitStrategy)),
                "plane" => RoutineStrategy::Plane(Inferred(PlaneStrategy { independent: true })),
                _ => RoutineStrategy::Cube(Inferred(CubeStrategy { use_planes: true })),
            };
            let vectorization = VectorizationStrategy { parallel_output_vectorization: false };
            let strategy =
                ReduceStrategy { routine, vectorization, autotune_level: AutotuneLevel::Full };
            let dtypes = ReduceDtypes { input: F32, output: F32, accumulation: F32 };
            reduce(
                client,
                t.binding("x"),
                t.binding("y"),
                t.variant("axis"),
                strategy,
                ReduceOperationConfig::Sum,
                dtypes,
            )
        })
        .reference(|t| reference::sum(&t["x"], t.variant("axis")))
}

#[test]
fn sums_are_right() {
    sum().run();
}

#[test]
#[ignore = "takes a minute; `.ci/full` runs it"]
fn most_mutants_of_a_sum_are_caught() {
    let mutants = sum().mutants();
    println!("{mutants}");
    mutants.assert_score(0.5);
}
