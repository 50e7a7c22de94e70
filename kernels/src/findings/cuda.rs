//! The twins in CUDA C++, for every kind of finding. They need NVRTC.

use cubecl::prelude::*;
use ruda_test::sim::FindingKind::{self, *};
use ruda_test::{ReadError, SourceKernel, TestTensor};

use super::{client, tensor};
use crate::faulty::Twin;

/// The kernels. The line of each one's finding ends in a comment with its name.
pub const SOURCE: &str = include_str!("cuda.cu");

/// One kernel of the source.
#[derive(Debug, Clone, Copy)]
pub struct Pair {
    /// Its name there.
    pub name: &'static str,
    /// What its faulty twin earns.
    pub kind: FindingKind,
    blocks: u32,
    /// The threads of each block.
    pub threads: u32,
}

const fn pair(name: &'static str, kind: FindingKind, blocks: u32, threads: u32) -> Pair {
    Pair { name, kind, blocks, threads }
}

/// Every kernel.
pub const ALL: [Pair; 27] = [
    pair("past_the_end", OutOfBounds, 5, 64),
    pair("before_the_start", OutOfBounds, 1, 64),
    pair("into_the_next_shared_array", OutOfBounds, 1, 64),
    pair("into_the_next_local_array", OutOfBounds, 1, 64),
    pair("too_little_dynamic_memory", OutOfBounds, 1, 64),
    pair("stray_pointer", OutOfBounds, 1, 64),
    pair("halo_not_filled", Uninitialized, 1, 64),
    pair("sum_never_set", Uninitialized, 1, 64),
    pair("shuffle_from_an_ended_thread", Uninitialized, 1, 32),
    pair("no_barrier", Race, 1, 64),
    pair("overwritten_while_read", Race, 1, 64),
    pair("volatile_warp", Race, 1, 64),
    pair("blocks_add_to_one_total", Race, 2, 64),
    pair("fence_of_one_block", Race, 2, 64),
    pair("announced_too_soon", Race, 2, 64),
    pair("atomic_of_one_block", Race, 2, 64),
    pair("flag_without_a_fence", Race, 1, 64),
    pair("copy_not_awaited", Race, 1, 64),
    pair("barrier_in_a_branch", BarrierDivergence, 1, 64),
    pair("lanes_missing_from_a_shuffle", BarrierDivergence, 1, 64),
    pair("vector_at_an_odd_place", Misaligned, 1, 64),
    pair("matrix_with_odd_rows", Misaligned, 1, 32),
    pair("product_that_wraps", IndexOverflow, 1, 64),
    pair("mean_of_nothing", DivideByZero, 1, 64),
    pair("countdown_past_zero", StepLimit, 1, 1),
    pair("waits_for_a_later_block", OrderDependence, 8, 32),
    pair("restricted_in_place", Undefined, 1, 64),
];

impl Pair {
    /// Launches one twin on `sim:nvidia`, and gives its output.
    pub fn run(&self, twin: Twin) -> Result<TestTensor, ReadError> {
        let kernel = SourceKernel::cuda(SOURCE, self.name, CubeDim::new_1d(self.threads));
        self.launch(kernel.file_name("cuda.cu").define("FAULTY", twin.pick(1, 0)))
    }

    /// The same for a kernel that another compiler has made. The one that breaks a promise about its pointers is given `y` twice.
    pub fn launch(&self, kernel: SourceKernel) -> Result<TestTensor, ReadError> {
        let (x, y) = (
            tensor("x", 256).arange().generate_test_tensor(),
            tensor("y", 256).in_place().zeros().generate_test_tensor(),
        );
        let first = if self.kind == Undefined { &y } else { &x };
        let kernel = kernel.dynamic_shared(256).tensor(&first.handle).tensor(&y.handle);
        kernel.launch(&client(), CubeCount::new_1d(self.blocks))?;
        Ok(y)
    }

    /// Whether a message has its finding, and quotes the line that is marked with its name.
    pub fn is_shown_by(&self, message: &str) -> bool {
        let is_marked = |line: &str| {
            line.split_once("// ")
                .is_some_and(|(_, names)| names.split(' ').any(|it| it == self.name))
        };
        let quote =
            format!("{} │", SOURCE.lines().position(is_marked).expect("each is marked") + 1);
        message.contains(&format!("[{}]", self.kind))
            && message.lines().any(|it| it.trim_start().starts_with(&quote))
    }
}
