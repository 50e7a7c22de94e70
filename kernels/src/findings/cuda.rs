//! The twins in CUDA C++, for every kind of finding. They need NVRTC.

use cubecl::prelude::*;
use ruda_test::sim::FindingKind::{self, *};
use ruda_test::{ReadError, SourceKernel, TestTensor};

use super::{client, tensor};
use crate::faulty::Twin;

/// The kernels. The line of each one's finding ends in a comment with its name.
pub const SOURCE: &str = include_str!("cuda.cu");

/// Each kernel, with the finding that its faulty twin earns, its blocks and their threads.
pub const ALL: [(&str, FindingKind, u32, u32); 26] = [
    ("past_the_end", OutOfBounds, 5, 64),
    ("before_the_start", OutOfBounds, 1, 64),
    ("into_the_next_shared_array", OutOfBounds, 1, 64),
    ("into_the_next_local_array", OutOfBounds, 1, 64),
    ("too_little_dynamic_memory", OutOfBounds, 1, 64),
    ("stray_pointer", OutOfBounds, 1, 64),
    ("halo_not_filled", Uninitialized, 1, 64),
    ("sum_never_set", Uninitialized, 1, 64),
    ("shuffle_from_an_ended_thread", Uninitialized, 1, 32),
    ("no_barrier", Race, 1, 64),
    ("overwritten_while_read", Race, 1, 64),
    ("volatile_warp", Race, 1, 64),
    ("blocks_add_to_one_total", Race, 2, 64),
    ("fence_of_one_block", Race, 2, 64),
    ("announced_too_soon", Race, 2, 64),
    ("atomic_of_one_block", Race, 2, 64),
    ("flag_without_a_fence", Race, 1, 64),
    ("copy_not_awaited", Race, 1, 64),
    ("barrier_in_a_branch", BarrierDivergence, 1, 64),
    ("lanes_missing_from_a_shuffle", BarrierDivergence, 1, 64),
    ("vector_at_an_odd_place", Misaligned, 1, 64),
    ("matrix_with_odd_rows", Misaligned, 1, 32),
    ("product_that_wraps", IndexOverflow, 1, 64),
    ("mean_of_nothing", DivideByZero, 1, 64),
    ("countdown_past_zero", StepLimit, 1, 1),
    ("waits_for_a_later_block", OrderDependence, 4, 64),
];

/// The kernel that reads its own output through the read-only cache, which is [`Undefined`].
pub const IN_PLACE: (&str, FindingKind, u32, u32) = ("restricted_in_place", Undefined, 1, 64);

/// Launches one twin on `sim:nvidia`, and gives its output.
pub fn run(
    pair @ (name, _, blocks, threads): (&str, FindingKind, u32, u32),
    twin: Twin,
) -> Result<TestTensor, ReadError> {
    let (x, y) = (
        tensor("x", 256).arange().generate_test_tensor(),
        tensor("y", 256).output().generate_test_tensor(),
    );
    SourceKernel::cuda(SOURCE, name, CubeDim::new_1d(threads))
        .file_name("cuda.cu")
        .define("FAULTY", twin.pick(1, 0))
        .dynamic_shared(256)
        .tensor(if pair == IN_PLACE { &y.handle } else { &x.handle })
        .tensor(&y.handle)
        .launch(&client(), CubeCount::new_1d(blocks))?;
    Ok(y)
}
