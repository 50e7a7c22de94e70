//! Kernels with one fault that the simulator finds, beside their corrected twins.
//!
//! They overrun, race, diverge or never end, so they run on the simulator alone: on a real GPU they
//! can hang it. They assume the planes of 32 and the matrix units of `sim:nvidia`.

pub mod barrier_divergence;
pub mod cuda;
pub mod divide_by_zero;
pub mod index_overflow;
pub mod misaligned;
pub mod order_dependence;
pub mod out_of_bounds;
pub mod race;
pub mod step_limit;
pub mod undefined;
pub mod uninitialized;

use cubecl::prelude::*;
use ruda_test::sim::{self, FindingKind, Profile};
use ruda_test::{TestInput, TestInputBuilder, TestTensor};

use crate::faulty::Twin;

/// A faulty kernel and its corrected twin.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    pub name: &'static str,
    /// Launches one of the two on `sim:nvidia`, and gives its output.
    pub run: fn(Twin) -> TestTensor,
}

/// Every pair, by the finding that its faulty kernel earns.
pub const ALL: [(FindingKind, &[Pair]); 10] = [
    (FindingKind::OutOfBounds, out_of_bounds::PAIRS),
    (FindingKind::Uninitialized, uninitialized::PAIRS),
    (FindingKind::Race, race::PAIRS),
    (FindingKind::BarrierDivergence, barrier_divergence::PAIRS),
    (FindingKind::Misaligned, misaligned::PAIRS),
    (FindingKind::IndexOverflow, index_overflow::PAIRS),
    (FindingKind::DivideByZero, divide_by_zero::PAIRS),
    (FindingKind::StepLimit, step_limit::PAIRS),
    (FindingKind::Undefined, undefined::PAIRS),
    (FindingKind::OrderDependence, order_dependence::PAIRS),
];

fn client() -> Client {
    sim::client(&Profile::nvidia())
}

fn tensor(name: &str, len: usize) -> TestInputBuilder {
    TestInput::builder(client(), [len]).name(name)
}

/// Lists kernels that take `x`, which counts from 0, and fill `y`. `@` marks a launcher of its own.
macro_rules! pairs {
    (
        $($kernel:ident($cubes:literal x $units:literal, x: $x:literal, y: $y:literal),)*
        $(@$launcher:ident,)*
    ) => {
        pub const PAIRS: &[Pair] = &[
            $(Pair {
                name: stringify!($kernel),
                run: |twin| {
                    let x = tensor("x", $x).arange().generate_test_tensor();
                    let y = tensor("y", $y).output().generate_test_tensor();
                    let (count, dim) = (CubeCount::new_1d($cubes), CubeDim::new_1d($units));
                    $kernel::launch(&client(), count, dim, x.buffer_arg(), y.buffer_arg(), twin);
                    y
                },
            },)*
            $(Pair { name: stringify!($launcher), run: $launcher },)*
        ];
    };
}
use pairs;

/// A 16×16 accumulator that holds `value`.
#[cube]
fn accumulator(value: f32) -> cmma::Matrix<f32> {
    let (role, layout) = (cmma::MatrixIdent::Accumulator, cmma::MatrixLayout::Undefined);
    cmma::Matrix::<f32>::from_value(role, 16usize, 16usize, 16usize, layout, value)
}
