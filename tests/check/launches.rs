//! What a launcher does behind the outputs that it was given.

use cubecl::future::block_on;
use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::check::{CheckError, FailureKind, Tensors};
use ruda_test::dtype::F32;
use ruda_test::sim::FindingKind;
use ruda_test::{Check, Layouts, Operand, reference};

use crate::{NEVER, copy, error, failure, launch_negate, negation, outcome, unjudged};

fn one_unit() -> (CubeCount, CubeDim) {
    (CubeCount::new_single(), CubeDim::new_single())
}

fn empty(client: &Client, len: usize) -> TensorHandle {
    TensorHandle::new(client.empty(4 * len), [len], [1], F32)
}

fn buffer(tensor: &TensorHandle) -> BufferArg {
    tensor.clone().binding().into_buffer_arg()
}

/// `y = |x|`, from element `first` on. With `fills_gaps`, it zeroes all of `y`'s buffer before.
#[cube(launch)]
fn magnitude(x: &Tensor<f32>, y: &mut Tensor<f32>, first: usize, #[comptime] fills_gaps: bool) {
    if fills_gaps {
        for i in 0..(y.shape(0) - 1) * y.stride(0) {
            y[i] = 0.0;
        }
    }
    for i in first..y.shape(0) {
        let target = i * y.stride(0);
        y[target] = x[i * x.stride(0)].abs();
    }
}

fn returning(
    output: fn(&Client, &Tensors<TensorHandle>) -> TensorHandle,
    first: usize,
    fills_gaps: bool,
) -> Check<'static> {
    let check = unjudged().dim("n", 2..=100).kernel(move |client, t| {
        let (y, (cubes, units)) = (output(client, t), one_unit());
        magnitude::launch(
            client,
            cubes,
            units,
            t.arg("x"),
            y.clone().into_arg(),
            first,
            fills_gaps,
        );
        y
    });
    check.property("none is negative", |t| !t["y"].elements().iter().any(|y| y.value() < 0.0))
}

#[test]
fn an_output_that_is_returned_must_be_written_whole() {
    for client in [ruda_test::client(), crate::webgpu()] {
        for output in [|client, t| empty(client, t.dim("n")), |_, t| t["y"].clone()]
            as [fn(&Client, &Tensors<TensorHandle>) -> _; 2]
        {
            let check = |first| returning(output, first, false).devices([client.clone()]);
            assert_eq!(failure(check(1)).kind, FailureKind::NeverWritten);
            assert_eq!(outcome(check(0)).unwrap().ran, 60);
        }
    }
}

#[test]
fn an_output_that_is_returned_keeps_its_gaps() {
    let check = |fills_gaps| returning(|_, t| t["y"].clone(), 0, fills_gaps).layouts(Layouts::Any);
    assert_eq!(failure(check(true)).kind, FailureKind::StrayWrite);
    assert!(outcome(check(false)).is_ok());
}

#[cube(launch)]
fn mark(scratch: &mut [f32]) {
    scratch[ABSOLUTE_POS] = 1.0;
}

/// Launches `units` units on a scratch buffer of 4 elements.
fn scribble(client: &Client, units: u32) {
    mark::launch(
        client,
        CubeCount::new_single(),
        CubeDim::new_1d(units),
        buffer(&empty(client, 4)),
    );
}

#[test]
fn a_finding_in_scratch_fails_the_case_even_if_the_launcher_saw_it() {
    let check = |units, syncs: bool| {
        negation(NEVER).kernel(move |client, t| {
            scribble(client, units);
            if syncs {
                assert_eq!(block_on(client.sync()).is_err(), units > 4);
            }
            launch_negate(client, t, NEVER)
        })
    };
    for syncs in [false, true] {
        assert_eq!(failure(check(5, syncs)).kind, FailureKind::Finding(FindingKind::OutOfBounds));
        assert_eq!(outcome(check(4, syncs)).unwrap().ran, 60);
    }
}

#[test]
fn a_finding_from_before_the_check_is_not_the_check_s() {
    scribble(&crate::webgpu(), 5);
    assert!(outcome(negation(NEVER)).is_ok());
    assert!(block_on(crate::webgpu().sync()).is_err());
}

#[test]
fn a_check_in_which_no_cube_ran_is_no_pass() {
    let check = |cubes: fn(usize) -> usize| {
        let check = unjudged().dim("n", 1..=63).output("y", Operand::new(["n"]).zeroed());
        let check =
            check.property("finite", |t| t["y"].elements().iter().all(|y| y.value().is_finite()));
        check.kernel(move |client, t| {
            let (cubes, [x, y]) = (
                CubeCount::new_1d(cubes(t.dim("n")) as u32),
                ["x", "y"].map(|name| t.buffer_arg(name)),
            );
            copy::launch(client, cubes, CubeDim::new_1d(64), x, y, F32)
        })
    };
    assert!(error(check(|n| n / 64)).contains("no case ran\n  vacuous: 60 because no kernel ran"));
    assert_eq!(outcome(check(|n| n.div_ceil(64))).unwrap().ran, 60);

    let handed_back = unjudged().kernel(|_, t| t["x"].clone()).reference(|t| t["x"].clone());
    assert!(matches!(outcome(handed_back), Err(CheckError::NothingRan(_))));
}

#[test]
fn a_launch_from_another_thread_counts() {
    let check = negation(NEVER).kernel(|client, t| {
        let ([x, y], (cubes, units)) = (["x", "y"].map(|name| t[name].clone()), one_unit());
        let launch = || {
            crate::negate::launch(client, cubes, units, buffer(&x), buffer(&y), NEVER);
            client.flush()
        };
        std::thread::scope(|scope| scope.spawn(launch).join().unwrap())
    });
    assert_eq!(outcome(check.dim("n", 1).cases(5)).unwrap().ran, 5);
}

/// `y = a - b`. The careless one uses `y` for a partial result.
#[cube(launch)]
fn difference(a: &[f32], b: &[f32], y: &mut [f32], #[comptime] is_careless: bool) {
    if is_careless {
        y[CUBE_POS] = -b[CUBE_POS];
        y[CUBE_POS] += a[CUBE_POS];
    } else {
        y[CUBE_POS] = a[CUBE_POS] - b[CUBE_POS];
    }
}

pub fn aliased(is_careless: bool) -> Check<'static> {
    let check = Check::new("negate").dim("n", 1..=9).input("a", ["n"]).input("b", ["n"]).cases(60);
    let check = check.output("y", Operand::new(["n"]).in_place_of("a").in_place_of("b"));
    check.reference(|t| reference::zip(&t["a"], &t["b"], |a, b| a - b)).kernel(move |client, t| {
        let (cubes, [a, b, y]) =
            (CubeCount::new_1d(t.dim("n") as u32), ["a", "b", "y"].map(|name| t.buffer_arg(name)));
        difference::launch(client, cubes, CubeDim::new_single(), a, b, y, is_careless)
    })
}

#[test]
fn each_input_that_an_output_may_be_is_tried() {
    let found = failure(aliased(true));
    assert!(found.case.contains("y=in-place-of-a "), "{found}");
    let summary = outcome(aliased(false)).unwrap();
    assert!(summary.missed.is_empty(), "{summary}");
    assert!(
        outcome(aliased(false).cases(1))
            .unwrap()
            .missed
            .iter()
            .any(|missed| missed.starts_with("y=in-place-of-"))
    );
}

#[test]
fn two_outputs_are_never_one_tensor() {
    let either = || Operand::new(["n"]).in_place_of("x");
    let check = negation(NEVER).output("y", either()).output("z", either()).kernel(|client, t| {
        let memory = |name| t[name].handle.memory.descriptor().id;
        assert_ne!(memory("y"), memory("z"));
        [(); 2].map(|()| crate::upload(client, t.host("x").clone()))
    });
    assert!(outcome(check.reference(|t| [t["x"].clone(), t["x"].clone()])).is_ok());
}
