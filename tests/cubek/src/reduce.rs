use cubecl::config::autotune::AutotuneLevel;
use cubecl::features::{AtomicUsage, Plane};
use cubecl::ir::Type;
use cubecl::prelude::Client;
use cubek_reduce::components::instructions::ReduceOperationConfig as Operation;
use cubek_reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek_reduce::routines::BlueprintStrategy::Inferred;
use cubek_reduce::routines::{cube::CubeStrategy, plane::PlaneStrategy, unit::UnitStrategy};
use cubek_reduce::{ReduceDtypes, ReduceStrategy, reduce};
use ruda_test::{Element, HostData, StrideSpec, TestInput, Tolerance};

use crate::{FLOATS, clients, verify};

fn reference(x: &HostData, axis: usize, operation: Operation) -> HostData {
    let mut shape = x.shape().to_vec();
    let len = std::mem::replace(&mut shape[axis], 1);
    HostData::from_fn(shape, |index| {
        let mut index = index.to_vec();
        let values: Vec<f64> = (0..len)
            .map(|at| {
                index[axis] = at;
                x.get(&index)
            })
            .collect();
        let highest = values.iter().copied().fold(f64::MIN, f64::max);
        match operation {
            Operation::Sum => values.iter().sum(),
            Operation::Mean => values.iter().sum::<f64>() / len as f64,
            Operation::Max => highest,
            Operation::ArgMax => values.iter().position(|&value| value == highest).unwrap() as f64,
            _ => unreachable!("no test asks for {operation:?}"),
        }
    })
}

fn verify_routine(routine: RoutineStrategy, needs_planes: bool) {
    let cases = [
        (vec![7, 131], 1, StrideSpec::RowMajor, Operation::Sum),
        (vec![67, 5], 0, StrideSpec::RowMajor, Operation::ArgMax),
        (vec![3, 37, 12], 1, StrideSpec::ColMajor, Operation::Max),
        (vec![5, 520], 1, StrideSpec::PaddedRows(8), Operation::Mean),
    ];
    for client in clients() {
        let hardware = &client.properties().hardware;
        let has_planes = client.features().plane.contains(Plane::Ops)
            && hardware.plane_size_min == hardware.plane_size_max;
        if needs_planes && !has_planes {
            eprintln!(
                "{routine:?} needs planes of one size, which {} lacks",
                client.properties().identity.name
            );
            continue;
        }
        for dtype in FLOATS {
            for (shape, axis, layout, operation) in cases.clone() {
                eprintln!(
                    "{} {dtype} {operation:?} of {shape:?} {layout:?}",
                    client.properties().identity.name
                );
                let x = TestInput::builder(client.clone(), shape)
                    .dtype(dtype)
                    .stride(layout)
                    .uniform(0, -1, 2)
                    .generate_test_tensor();
                let expected = reference(&x.host, axis, operation);
                let output = if operation == Operation::ArgMax { u32::ELEM_TYPE } else { dtype };
                let y = TestInput::builder(client.clone(), expected.shape())
                    .dtype(output)
                    .output()
                    .generate_test_tensor();
                let strategy = ReduceStrategy {
                    routine: routine.clone(),
                    vectorization: VectorizationStrategy { parallel_output_vectorization: false },
                    autotune_level: AutotuneLevel::Full,
                };
                let dtypes = ReduceDtypes { input: dtype, output, accumulation: f32::ELEM_TYPE };
                verify(&client, &[&x], &y, &expected, Tolerance::for_dtype(dtype), || {
                    reduce(&client, x.binding(), y.binding(), axis, strategy, operation, dtypes)
                });
            }
        }
    }
}

#[test]
fn unit() {
    verify_routine(RoutineStrategy::Unit(Inferred(UnitStrategy)), false);
}

#[test]
fn cube() {
    verify_routine(RoutineStrategy::Cube(Inferred(CubeStrategy { use_planes: false })), false);
}

#[test]
fn cube_of_planes() {
    verify_routine(RoutineStrategy::Cube(Inferred(CubeStrategy { use_planes: true })), true);
}

#[test]
fn plane() {
    for independent in [false, true] {
        verify_routine(RoutineStrategy::Plane(Inferred(PlaneStrategy { independent })), true);
    }
}

#[test]
fn shared_sum() {
    let adds = |client: &Client, dtype| {
        client.properties().atomic_type_usage(Type::atomic(dtype)).contains(AtomicUsage::Add)
    };
    for client in clients() {
        for dtype in FLOATS.into_iter().filter(|&dtype| adds(&client, dtype)) {
            let tensor = |shape| TestInput::builder(client.clone(), shape).dtype(dtype);
            // A count under 2048 is exact in f16, in any order.
            let x = tensor([7, 131]).bernoulli(0, 0.5).generate_test_tensor();
            let sum = tensor([1, 1]).in_place().zeros().generate_test_tensor();
            let expected =
                HostData::from_vec([1, 1], vec![x.host.to_vec::<f64>().iter().sum::<f64>()]);
            verify(&client, &[&x], &sum, &expected, Tolerance::epsilon(0), || {
                cubek_reduce::shared_sum(&client, x.binding(), sum.binding(), 3, dtype)
            });
        }
    }
}
