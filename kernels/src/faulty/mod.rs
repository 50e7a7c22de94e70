//! Kernels with one fault each, beside their corrected twins.
//!
//! Each function gives the check of one twin. None says where its fault is: the default sweep finds
//! it. Some overrun or race, so every check but those in `hand_written` runs on the simulator.

pub mod aliases;
pub mod compiler;
pub mod coverage;
pub mod devices;
pub mod hand_written;
pub mod long_sums;
pub mod memory;
pub mod precision;
pub mod rare_values;
pub mod rounding;
pub mod schedules;
pub mod segments;
pub mod shaders;
pub mod shapes;
pub mod special_values;
pub mod strides;
pub mod vectors;
pub mod views;

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use ruda_test::check::Tensors;
use ruda_test::{Check, Sizes, sim};

fn check(name: &str) -> Check<'static> {
    Check::new(name).devices(sim::clients())
}

/// `y` from `x`, both of `n` elements.
fn vector_check(name: &str) -> Check<'static> {
    check(name).dim("n", Sizes::up_to(300)).input("x", ["n"]).output("y", ["n"])
}

/// `y` of this shape, from a matrix `x`.
fn matrix_check<const RANK: usize>(name: &str, y: [&str; RANK]) -> Check<'static> {
    let dims = check(name).dim("rows", 1..=8).dim("cols", Sizes::up_to(300));
    dims.input("x", ["rows", "cols"]).output("y", y)
}

fn matmul_check(name: &str) -> Check<'static> {
    let dims = check(name).dim("m", 1..=40).dim("k", 1..=40).dim("n", 1..=40);
    let operands = dims.input("a", ["m", "k"]).input("b", ["k", "n"]).output("c", ["m", "n"]);
    operands.reference(|t| ruda_test::reference::matmul(&t["a"], &t["b"]))
}

const UNITS: usize = 64;
const CUBE: CubeDim = CubeDim::new_1d(UNITS as u32);

/// Enough cubes for one unit an element of a tensor.
fn cubes_for(t: &Tensors<TensorHandle>, name: &str) -> CubeCount {
    CubeCount::new_1d(t.host(name).len().div_ceil(UNITS) as u32)
}

fn a_cube_a_row(t: &Tensors<TensorHandle>) -> CubeCount {
    CubeCount::new_1d(t.dim("rows") as u32)
}

/// Which of a pair of kernels to run. They differ only where this is tested, at compile time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Twin {
    Faulty,
    Corrected,
}

impl Twin {
    pub fn is_faulty(self) -> bool {
        self == Self::Faulty
    }

    /// `faulty` for the faulty twin, and `corrected` for the other.
    pub fn pick<T>(self, faulty: T, corrected: T) -> T {
        if self.is_faulty() { faulty } else { corrected }
    }

    pub fn is_corrected(self) -> bool {
        self == Self::Corrected
    }
}
