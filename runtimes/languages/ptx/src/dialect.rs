//! The words that messages use for a kernel in CUDA C++, and for one in Triton.

use ruda_test_engine::language::{Diagnosis, Dialect, Limit, Nouns};
use ruda_test_engine::program::{Hazard, Op};

/// The words of CUDA.
#[derive(Debug)]
pub struct Cuda;

impl Dialect for Cuda {
    fn nouns(&self) -> Nouns {
        Nouns { unit: "thread", plane: "warp", cube: "block" }
    }

    fn advise(&self, diagnosis: Diagnosis) -> &'static str {
        use Diagnosis::*;
        match diagnosis {
            WrappedIndex | NarrowOffset => {
                "cast one factor to `size_t` or `long long` before the product, or mask the index if it is meant to wrap"
            }
            DividedByZero => "test the divisor, or select the result away where it is zero",
            Undefined(_) => {
                "a `const __restrict__` pointer and `__ldg` promise that nothing writes there during the launch; drop the promise, or pass separate buffers"
            }
            ShuffleFromIdleLane => {
                "read only lanes that are in the mask and have not ended, or select the result away"
            }
            WrongMask => {
                "let every thread of the mask reach the call, or take the mask from `__ballot_sync` before the branch"
            }
            UnwrittenShared => {
                "fill every entry that is read, the tail too, and call `__syncthreads()` before reading it"
            }
            UnwrittenPrivate => {
                "assign every element before it is read; a local array does not start as zeros"
            }
            UnwrittenGlobal => {
                "write it first, as new memory does not start as zeros, or select it away; if it is a gap between an input's rows, pass the kernel its strides; if it is in an output, check the order of the arguments"
            }
            LostUpdate => {
                "make it one update, such as `atomicAdd` or `atomicMax`, or a loop of `atomicCAS`"
            }
            MissingBarrier { is_in_one_plane: true } => {
                "put `__syncwarp()` between the two, or `__syncthreads()` if other warps race too; the threads of a warp do not run in lockstep, and `volatile` does not order them"
            }
            MissingBarrier { .. } | MissingStorageBarrier => {
                "put `__syncthreads()` between the two, where every thread reaches it"
            }
            MissingFence | UnorderedCubes { .. } => {
                "call `__threadfence()` after the writes and before the atomic that announces them, with `__syncthreads()` between if other threads wrote; after reading that atomic, call `__threadfence()` or `__syncthreads()`"
            }
            NarrowScope => {
                "an atomic of block scope is atomic only within its block; use the one without `_block`, or give each block its own element"
            }
            WaitsForCube => {
                "blocks need not all run at once; wait only for earlier blocks, or split the work into two launches"
            }
            MisalignedShared => {
                "declare the array with `__align__(16)`, and keep each vector's offset a multiple of its size"
            }
            UnevenMatrix => "give every thread of the warp the same pointer and leading dimension",
            UnawaitedCopy => {
                "commit the copy, wait for its group, and call `__syncthreads()` before another thread uses it"
            }
            UninitializedBarrier => {
                "call `init` on it in one thread, and `__syncthreads()` before any other use"
            }
            // CUDA has none of these, or nothing to add to them.
            Overrun
            | Unguarded
            | BoundTwice
            | NotRetried
            | VectorComponents
            | MissingTextureBarrier
            | WaitsInLockstep => "",
        }
    }

    /// PTX defines every other result that some language leaves open.
    fn describe(&self, _: Hazard) -> [&'static str; 2] {
        ["a plain pointer", "is undefined for a load through the read-only cache"]
    }

    fn limit(&self, limit: Limit) -> &'static str {
        match limit {
            Limit::CubeCount => "maxGridSize",
            Limit::CubeDim => "maxThreadsDim",
            Limit::Units => "maxThreadsPerBlock",
            Limit::SharedBytes => "sharedMemPerBlockOptin",
        }
    }

    fn function(&self, _: Op) -> Option<&'static str> {
        None
    }

    fn atomic(&self, op: Op) -> &'static str {
        match op {
            Op::Min => "atomicMin",
            Op::Max => "atomicMax",
            _ => "atomicSub",
        }
    }

    fn axis_endings(&self) -> [&'static str; 2] {
        [".x", ".y"]
    }
}

/// The words of Triton. What its authors cannot write keeps CUDA's.
#[derive(Debug)]
pub(crate) struct Triton;

impl Dialect for Triton {
    fn nouns(&self) -> Nouns {
        Nouns { cube: "program", ..Cuda.nouns() }
    }

    fn advise(&self, diagnosis: Diagnosis) -> &'static str {
        use Diagnosis::*;
        match diagnosis {
            WrappedIndex | NarrowOffset => {
                "widen one factor with `.to(tl.int64)` before the product"
            }
            DividedByZero => {
                "test the divisor, or select the result away with `tl.where` where it is zero"
            }
            UnwrittenGlobal => {
                "`torch.empty` does not give zeros; write each element before it is read, mask the load, or start from `torch.zeros`"
            }
            Unguarded => {
                "mask the access on each axis, and check its strides; a kernel that takes no strides needs `.contiguous()` tensors"
            }
            LostUpdate => "make it one update, such as `tl.atomic_add` or `tl.atomic_max`",
            MissingBarrier { .. } | MissingStorageBarrier => {
                "put `tl.debug_barrier()` between the two; different threads of a program may take one element in each, and Triton does not order them"
            }
            MissingFence | UnorderedCubes { .. } => {
                "make every access an atomic, and clear the tensor before the launch; under a lock, put `tl.debug_barrier()` before the atomic that frees it, and keep the default `sem`"
            }
            NarrowScope => {
                "an atomic with `scope=\"cta\"` is atomic only within its program; leave the scope out"
            }
            WaitsForCube => {
                "check that each lock is freed; programs need not all run at once, so wait only for earlier ones, or split the work into two launches"
            }
            _ => Cuda.advise(diagnosis),
        }
    }

    fn describe(&self, hazard: Hazard) -> [&'static str; 2] {
        Cuda.describe(hazard)
    }

    fn limit(&self, limit: Limit) -> &'static str {
        Cuda.limit(limit)
    }

    fn function(&self, _: Op) -> Option<&'static str> {
        None
    }

    fn atomic(&self, op: Op) -> &'static str {
        match op {
            Op::Min => "tl.atomic_min",
            Op::Max => "tl.atomic_max",
            _ => "tl.atomic_add",
        }
    }

    fn axis_endings(&self) -> [&'static str; 2] {
        Cuda.axis_endings()
    }
}
