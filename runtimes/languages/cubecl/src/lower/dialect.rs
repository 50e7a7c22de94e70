//! The words that messages use for a CubeCL kernel. The advice depends on the compiler, since each compiler leaves
//! different operations undefined.

use ruda_test_engine::language::{Diagnosis, Dialect, Limit, Nouns};
use ruda_test_engine::program::{Function, Hazard, Op};

/// Which of CubeCL's compilers a kernel is lowered as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Compiler {
    /// LLVM, for NVIDIA's cards.
    Cuda,
    /// LLVM, for AMD's cards.
    Hip,
    /// The compiler that writes WGSL for wgpu.
    Wgsl,
}

impl Compiler {
    pub(super) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Cuda => &Self::Cuda,
            Self::Hip => &Self::Hip,
            Self::Wgsl => &Self::Wgsl,
        }
    }

    /// Three phrases for a hazard: the operation, the compilers that leave its result undefined, and the fix.
    fn hazard(self, hazard: Hazard) -> [&'static str; 3] {
        const CARDS: &str = "is undefined on CUDA and HIP";
        const WGSL: &str = "is undefined on WGSL";
        const ALL: &str = "is undefined on CUDA, HIP and WGSL";
        match hazard {
            Hazard::Shift => [
                "a shift by its type's width or more",
                if self == Self::Wgsl { "is undefined on CUDA, HIP and Vulkan" } else { CARDS },
                "mask the amount, as in `n & 31`, or select the result away where it is too large",
            ],
            Hazard::Cast if self == Self::Wgsl => {
                ["NaN cast to an integer", ALL, "select another value where `is_nan` holds"]
            }
            Hazard::Cast => [
                "a float cast to an integer type that does not hold it",
                CARDS,
                "clamp it to the type's range first; the cast does not saturate as Rust's does",
            ],
            Hazard::Quotient => [
                "the least signed integer divided by -1",
                ALL,
                "divide in a wider type, or select the result away there",
            ],
            Hazard::Tanh => [
                "`tanh` of a value whose `exp` overflows",
                WGSL,
                "clamp the argument first, as in `x.clamp(-10.0, 10.0).tanh()`",
            ],
            Hazard::Power => ["0 to the power of 0", WGSL, "select 1 where the exponent is 0"],
            Hazard::PlaneBarrier => [
                "`sync_plane`",
                "is undefined on CUDA",
                "in WGSL `sync_plane()` is a barrier for the whole cube; call it where every unit of the cube reaches it",
            ],
            Hazard::UnevenShuffle => [
                "a shuffle by a distance that differs between lanes",
                WGSL,
                "work out each source lane, and use `plane_shuffle`",
            ],
            Hazard::PartialReduction => [
                "a plane operation",
                CARDS,
                "there it is made of shuffles; call it outside the branch, with a neutral value for idle units, in a cube that is a multiple of `PLANE_DIM`",
            ],
            Hazard::Alias => [
                "another argument",
                ALL,
                "compilers take two arguments to be apart; pass the second with `into_alias`, or access the memory through one of them",
            ],
            _ => unreachable!("lowering CubeCL's IR marks no {hazard}"),
        }
    }
}

impl Dialect for Compiler {
    fn nouns(&self) -> Nouns {
        Nouns { unit: "unit", plane: "plane", cube: "cube" }
    }

    fn advise(&self, diagnosis: Diagnosis) -> &'static str {
        use Diagnosis::*;
        match diagnosis {
            Overrun => "",
            WrappedIndex => {
                "compute the index in 64 bits (`address_type = \"u64\"`), or mask it if it is meant to wrap"
            }
            NarrowOffset => "cast the factors to `usize` first, and then multiply",
            DividedByZero => "test the divisor, or select the result away where it is zero",
            Undefined(hazard) => self.hazard(hazard)[2],
            BoundTwice => self.hazard(Hazard::Alias)[2],
            ShuffleFromIdleLane => {
                "select the result away where that lane is inactive or absent; take the plane's size from `PLANE_DIM`"
            }
            UnwrittenShared => {
                "fill every entry that is read, the tail too, and call `sync_cube()` before reading it"
            }
            UnwrittenGlobal => {
                "write it first, as new memory does not start as zeros, or select it away; if it is a gap in an input, the kernel may be ignoring strides; if it is in an output, check the order of the arguments"
            }
            // CubeCL keeps local arrays in registers, and has neither masks nor scopes.
            UnwrittenPrivate | WrongMask | NarrowScope => "",
            LostUpdate => {
                "make it one update, such as `fetch_add` or `fetch_max`, or a loop of `compare_exchange_weak`"
            }
            NotRetried => {
                "repeat it in a loop until it finds another value than the one that you compared with"
            }
            VectorComponents => {
                "a store to one component may rewrite the whole vector; let one unit store all of it"
            }
            MissingBarrier { is_in_one_plane: true } => {
                "put `sync_plane()` or `sync_cube()` between the two; a plane need not run in lockstep"
            }
            MissingBarrier { .. } => {
                "put `sync_cube()` between the two, where every unit of the cube reaches it"
            }
            // CubeCL has no textures.
            MissingTextureBarrier => "",
            MissingStorageBarrier => {
                "put `sync_storage()` between the two; on this device `sync_cube()` orders shared memory only"
            }
            MissingFence => {
                "to pass data between cubes, call `sync_storage()` before the atomic that announces it, and after the one that sees it"
            }
            UnorderedCubes { has_fences: true } => {
                "this device lacks `device_memory_scope`, so nothing orders two cubes; use two launches there"
            }
            UnorderedCubes { .. } => {
                "nothing on this device orders two cubes; keep the data in atomics, or use two launches"
            }
            WaitsForCube => {
                "no GPU promises that order; take the tile from an atomic counter and not from `CUBE_POS`, or split the work into two launches"
            }
            WaitsInLockstep => {
                "; on HIP and in WGSL no unit gets past another of its plane that is still in a loop"
            }
            MisalignedShared => {
                "shared arrays are packed at their own alignment; declare it with `new_aligned_slice`, and keep the offset aligned"
            }
            UnevenMatrix => {
                "derive them from `PLANE_POS` and `PLANE_DIM`, not from a fixed plane size"
            }
            UnawaitedCopy => {
                "wait on the copy's `Barrier` first; `sync_cube()` does not complete a copy"
            }
            Unguarded => "",
            UninitializedBarrier => "let one unit call `init_manual`, then call `sync_cube()`",
        }
    }

    fn describe(&self, hazard: Hazard) -> [&'static str; 2] {
        let [what, rule, _] = self.hazard(hazard);
        [what, rule]
    }

    fn limit(&self, limit: Limit) -> &'static str {
        match limit {
            Limit::CubeCount => "max_cube_count",
            Limit::CubeDim => "max_cube_dim",
            Limit::Units => "max_units_per_cube",
            Limit::SharedBytes => "max_shared_memory_size",
        }
    }

    fn function(&self, op: Op) -> Option<&'static str> {
        (op == Op::Function(Function::InverseSqrt)).then_some("rsqrt")
    }

    fn atomic(&self, op: Op) -> &'static str {
        match op {
            Op::Min => "atomic_min",
            Op::Max => "atomic_max",
            _ => "atomic_sub",
        }
    }

    fn axis_endings(&self) -> [&'static str; 2] {
        ["_X", "_Y"]
    }
}
