//! What mutants cost beside their check, an explanation beside its case, and a gradient beside its
//! forward pass.

use std::hint::black_box;
use std::process::ExitCode;

use cubecl::prelude::*;
use ruda_test::check::CheckError;
use ruda_test::reference::{self, RealTensor};
use ruda_test::{Check, Config, sim};
use ruda_test_benchmarks::{Targets, in_turns};
use ruda_test_kernels::checks;
use ruda_test_kernels::faulty::{self, Twin};

/// The README's: one unit takes a row.
fn softmax() -> Check<'static> {
    #[cube(launch)]
    fn softmax<F: Float>(x: &Tensor<F>, y: &mut Tensor<F>, #[define(F)] _dtype: ElemType) {
        let row = CUBE_POS * x.stride(0);
        let mut highest = f32::min_value();
        let mut sum = 0.0f32;
        for i in 0..x.shape(1) {
            highest = highest.max(f32::cast_from(x[row + i * x.stride(1)]));
        }
        for i in 0..x.shape(1) {
            sum += (f32::cast_from(x[row + i * x.stride(1)]) - highest).exp();
        }
        for i in 0..x.shape(1) {
            let weight = (f32::cast_from(x[row + i * x.stride(1)]) - highest).exp();
            let target = CUBE_POS * y.stride(0) + i * y.stride(1);
            y[target] = F::cast_from(weight / sum);
        }
    }
    checks::softmax().dim("cols", ruda_test::Sizes::up_to(1030)).kernel(|client, t| {
        let (cubes, units) = (CubeCount::new_1d(t.dim("rows") as u32), CubeDim::new_1d(1));
        softmax::launch(client, cubes, units, t.arg("x"), t.arg("y"), t.dtype())
    })
}

type Forward<'a> = &'a dyn Fn(&RealTensor) -> RealTensor;
type Twins = fn(Twin) -> Check<'static>;

const WRONG: [(&str, Twins); 6] = [
    ("unshifted_softmax", faulty::precision::unshifted_softmax),
    ("tail_dropped", faulty::shapes::tail_dropped),
    ("heads_and_tokens_swapped", faulty::views::heads_and_tokens_swapped),
    ("launch_sized_from_input", faulty::coverage::launch_sized_from_input),
    ("four_choices", faulty::vectors::four_choices),
    ("long_sum_in_f16", faulty::long_sums::long_sum_in_f16),
];

fn main() -> ExitCode {
    let (mut targets, mut config) = (Targets::default(), Config::current());
    config.check.save = false;
    for (name, check) in [("softmax", softmax as fn() -> _), ("matmul", checks::matmul)] {
        let check = || check().devices(sim::clients());
        let mutants = || config.scope(|| check().mutants()).assert_score(0.95);
        let (ratio, alone) =
            in_turns(3, mutants, || drop(config.scope(|| check().try_run()).unwrap()));
        let figure =
            format!("{name} with all its mutants: {ratio:.1}× the {alone:.2} s of its check");
        targets.report(figure, "at most 10×", ratio <= 10.0);
    }
    for (name, check) in WRONG {
        let Err(CheckError::Failed(failure)) = config.scope(|| check(Twin::Faulty).try_run())
        else {
            panic!("`{name}` passes")
        };
        let mut one = config.clone();
        one.check.replay = Some(format!("{name} {}", failure.case));
        let run =
            |twin: Twin| assert_eq!(one.scope(|| check(twin).try_run()).is_err(), twin.is_faulty());
        let (ratio, _) = in_turns(21, || run(Twin::Faulty), || run(Twin::Corrected));
        let figure =
            format!("the report of `{name}`, with its explanation: {:.1}× its case", ratio - 1.0);
        targets.report(figure, "at most 5×", ratio - 1.0 <= 5.0);
    }
    let x = RealTensor::from_fn([64, 64], |at| ((at[0] * 64 + at[1]) as f64).sin().into());
    let forwards: [(&str, Forward); 3] = [
        ("softmax", &|at| reference::softmax(at, 1)),
        ("matmul", &|at| reference::matmul(at, &x)),
        ("attention", &|at| reference::attention(at, &x, &x)),
    ];
    for (name, forward) in forwards {
        let (ratio, _) =
            in_turns(9, || drop(reference::vjp(forward, &x, &x)), || drop(black_box(forward(&x))));
        println!("the gradient of {name}: {ratio:.1}× its forward pass");
    }
    targets.exit_code()
}
