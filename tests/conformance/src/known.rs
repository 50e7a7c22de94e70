//! The tests that do not simply launch and pass, and why.

use ruda_test_sim::engine::fault::FindingKind::{self, Misaligned, OutOfBounds, Race};

/// What makes a test pass. Without it the test must fail, so an entry cannot outlive its reason.
#[derive(Debug, Clone, Copy)]
pub enum Remedy {
    /// The test's kernel has a fault, and gives the right values once it is allowed.
    Allow(&'static [FindingKind]),
    /// Planes of 32, which the profile advertises as possible.
    PlanesOf32,
    /// Nothing: the test needs a type that it does not ask for, and the profile refuses it.
    None,
}

pub struct Known {
    /// Part of the name of each test.
    pub tests: &'static [&'static str],
    pub profiles: &'static [&'static str],
    pub remedy: Remedy,
    pub why: &'static str,
}

const ALL: &[&str] = &["nvidia", "amd", "webgpu"];
const CARDS: &[&str] = &["nvidia", "amd"];

/// Slips in the suites' kernels.
pub const FAULTS: [Known; 5] = [
    Known {
        tests: &["test_kernel_different_rank_"],
        profiles: ALL,
        remedy: Remedy::Allow(&[OutOfBounds]),
        why: "32 units run `out[ABSOLUTE_POS] = ..` on 4 elements, with no guard",
    },
    Known {
        tests: &["test_barrier_memcpy_async_two_independent_loads"],
        profiles: CARDS,
        remedy: Remedy::Allow(&[OutOfBounds]),
        why: "it clears 4 elements of an output that has 2",
    },
    Known {
        tests: &["shared_memory::write_from_i8x4"],
        profiles: CARDS,
        remedy: Remedy::Allow(&[OutOfBounds, Race]),
        why: "it copies vectors 0 to 3 of a shared array that has one, with no barrier",
    },
    Known {
        tests: &["test_finished_sync_cube"],
        profiles: ALL,
        remedy: Remedy::Allow(&[Race]),
        why: "two cubes write and read the same elements of one buffer",
    },
    Known {
        tests: &["test_sync_plane"],
        profiles: &["nvidia"],
        remedy: Remedy::Allow(&[Race]),
        why: "plane 1 reads what plane 0 wrote, after only `sync_plane`",
    },
];

/// Tests that go beyond what a profile's documentation promises.
pub const EXPECTED_FAILURES: [Known; 5] = [
    Known {
        tests: &["test_sync_storage_over_a_stale_copy"],
        profiles: CARDS,
        remedy: Remedy::Allow(&[Race]),
        why: "it races on purpose, to leave stale copies in a cache",
    },
    Known {
        tests: &["test_cmma_simple_1_vectorized_offset"],
        profiles: &["nvidia"],
        remedy: Remedy::Allow(&[Misaligned]),
        why: "it loads a matrix 4 bytes into a buffer, which CUDA leaves undefined",
    },
    Known {
        tests: &["test_sync_cube "],
        profiles: &["webgpu"],
        remedy: Remedy::Allow(&[Race]),
        why: "it orders global memory with `sync_cube`, which in WGSL orders shared memory only",
    },
    Known {
        tests: &[
            "test_plane_all",
            "test_plane_any",
            "test_plane_elect",
            "test_plane_exclusive",
            "test_plane_inclusive",
            "test_plane_max",
            "test_plane_min_vec1",
            "test_plane_min_vec2",
            "test_plane_prod",
            "test_plane_shuffle_down",
            "test_plane_shuffle_up",
            "test_plane_sum",
        ],
        profiles: &["webgpu"],
        remedy: Remedy::PlanesOf32,
        why: "they take a plane to have 32 units",
    },
    Known {
        tests: &[
            "into_contiguous::test_permuted_sweep",
            "into_contiguous::test_permuted_unaligned_axis",
        ],
        profiles: &["webgpu"],
        remedy: Remedy::None,
        why: "they copy u8, which WGSL lacks",
    },
];

/// Tests whose PTX does not leave the bytes that their IR does.
#[cfg(feature = "cuda")]
pub struct Departure {
    /// Part of the name of each test, and part of its message.
    pub tests: &'static str,
    pub message: &'static str,
    /// Whether its own assertions hold of what the PTX leaves.
    pub passes_alone: bool,
    pub why: &'static str,
}

/// Each has a row in the simulator's table of compilers.
#[cfg(feature = "cuda")]
pub const DEPARTURES: [Departure; 4] = [
    Departure {
        tests: "",
        message: "is a library's",
        passes_alone: true,
        why: "differ in what NVIDIA's math library gives, and pass",
    },
    Departure {
        tests: "bf16_conversion::decode",
        message: "[00, 00, 81, 7f]",
        passes_alone: true,
        why: "differ in the bits of a NaN, and pass",
    },
    Departure {
        tests: "f16_ty::test_atomic_sub",
        message: "its whole word",
        passes_alone: false,
        why: "not run: an atomic on 16 bits that swaps its whole word",
    },
    Departure {
        tests: "test_barrier_",
        message: "does not have a conversion to LLVM",
        passes_alone: false,
        why: "not compiled: LLVM has no `Barrier`",
    },
];

/// Why a test launches nothing, by the first of these that its name holds.
pub const NO_LAUNCH: &[(&str, &[&str])] = &[
    (
        "(needs no launch)",
        &[
            "allocation_mode",
            "out_of_memory",
            "stream_errors",
            "empty_tensor",
            "load_file",
            "read_lazy",
            "_error",
            "expansion_panic",
            "name_disambiguation",
            "zero_cube_count",
            "unsupported_fragment",
        ],
    ),
    (
        "(the suite skips this type)",
        &["u64_ty::test_saturating", "u64_ty::test_const_match", "f64_ty::test_vector_index"],
    ),
    ("TMA", &["tensormap"]),
    ("collectives across devices", &["all_reduce", "to_client"]),
    ("clusters", &["cluster"]),
    ("manual MMA layouts", &["cmma_manual", "cmma_scaled"]),
    ("cube-wide matrices", &["cube_mma", "elemwise_cube"]),
    ("fp4, fp6 and scale types", &["fp4", "fp6", "ue8m0", "test_scale"]),
    ("float atomic min and max", &["atomic_max_float", "atomic_min_float"]),
    ("atomics on 8 and 16 bits", &["8_ty::test_atomic", "16_ty::test_atomic"]),
    ("64-bit atomics beyond add, load and swap", &["64_ty::test_atomic"]),
];

/// The same, for what only one profile lacks.
pub const NO_LAUNCH_ON: &[(&str, &str, &[&str])] = &[
    ("nvidia", "bf16 accumulators", &["cmma_cast_bf16", "bf16_accumulator"]),
    ("amd", "tf32", &["tf32"]),
    ("webgpu", "cmma and tf32", &["cmma", "tf32"]),
    ("webgpu", "atomics that CubeCL's WGSL runtime does not list", &["atomic"]),
    ("webgpu", "`Barrier`", &["test_barrier"]),
    ("webgpu", "`sync_plane` and diverged planes", &["sync_plane", "plane_diverged"]),
    ("webgpu", "fences between cubes", &["sync_storage"]),
    (
        "webgpu",
        "8-bit, bf16 and 64-bit types",
        &["bf16", "fp8", "reinterpret_slice", "two_level", "addressing_64"],
    ),
];
