//! The words that messages use for a WGSL shader, and the advice for each result that WGSL leaves to the GPU.

use ruda_test_engine::language::{Diagnosis, Dialect, Limit, Nouns};
use ruda_test_engine::program::{Function, Hazard, Op};

/// The words of WGSL.
#[derive(Debug)]
pub struct Wgsl;

/// Two phrases for a hazard: the operation whose result is undefined, and the fix.
fn hazard_words(hazard: Hazard) -> [&'static str; 2] {
    match hazard {
        Hazard::Cast => {
            ["NaN converted to an integer", "select another value where it could be NaN"]
        }
        Hazard::Tanh => [
            "`tanh` of a value whose `exp` overflows",
            "clamp the argument first, as in `tanh(clamp(x, -10.0, 10.0))`",
        ],
        Hazard::Power => [
            "`pow` of a negative base, or of 0 to the power of 0",
            "`pow(x, y)` is `exp2(y * log2(x))`; write `x * x` for a square, or take `abs(x)` and set the sign yourself",
        ],
        Hazard::Half => [
            "`quantizeToF16` or `pack2x16float` of a value past the range of f16",
            "clamp it first, as in `clamp(x, -65504.0, 65504.0)`",
        ],
        Hazard::Shift => [
            "a shift by its type's width or more",
            "mask the amount, as in `n & 31`\n  note: the language takes it modulo the width, but wgpu passes it to Vulkan as it is, where it is undefined",
        ],
        Hazard::Angle => {
            ["`atan2` at the origin", "select an angle of your own where both arguments are 0"]
        }
        Hazard::Edges => {
            ["`smoothstep` between equal edges", "use `step` where the edges are equal"]
        }
        Hazard::Split => [
            "`frexp` of a value that is subnormal, infinite or NaN",
            "select another result there, or read the exponent with `bitcast`",
        ],
        Hazard::Scale => [
            "`ldexp` with an exponent that its type does not hold",
            "scale in two steps, each with an exponent from -126 to 128, or for f16 from -14 to 16",
        ],
        Hazard::Bounds => [
            "`clamp` of a float to a lower bound that is above the upper",
            "write `min(max(x, low), high)` if that is what you mean",
        ],
        Hazard::Invalid => [
            "`min`, `max` or `clamp` of a NaN",
            "a GPU may assume that there is no NaN; clamp the argument of the root, the logarithm or the division that made it",
        ],
        Hazard::UnevenShuffle => [
            "a shuffle by a distance that differs between lanes",
            "work out each source lane, and use `subgroupShuffle`",
        ],
        Hazard::Alias => [
            "another binding",
            "WebGPU refuses two bindings that overlap where one is written; access the memory through one of them",
        ],
        Hazard::Quotient | Hazard::PlaneBarrier | Hazard::PartialReduction => {
            unreachable!("a shader on a device that runs WGSL has no {hazard}")
        }
    }
}

impl Dialect for Wgsl {
    fn nouns(&self) -> Nouns {
        Nouns { unit: "invocation", plane: "subgroup", cube: "workgroup" }
    }

    fn advise(&self, diagnosis: Diagnosis) -> &'static str {
        use Diagnosis::*;
        match diagnosis {
            Overrun => {
                "\n  note: WGSL lets a GPU clamp such an index or drop the access; here it is dropped, and a load gives zeros"
            }
            WrappedIndex | NarrowOffset => {
                "keep the index within 32 bits, or mask it if it is meant to wrap"
            }
            DividedByZero => {
                "test the divisor, or select the result away where it is zero\n  note: WGSL makes `x / 0` equal to `x` and `x % 0` equal to 0, which is seldom what was meant"
            }
            Undefined(hazard) => hazard_words(hazard)[1],
            BoundTwice => {
                "WebGPU refuses that; give each a range of its own, or work in place through one binding"
            }
            ShuffleFromIdleLane => {
                "select the result away where that lane is inactive or absent; take the subgroup's size from `@builtin(subgroup_size)`"
            }
            UnwrittenShared => {
                "fill every entry that is read, and call `workgroupBarrier()` before reading it\n  note: WGSL zeroes workgroup memory, but this launch has turned that off"
            }
            UnwrittenGlobal => {
                "if it is a gap between an input's rows, pass the shader its strides, or say `.layouts(Layouts::Contiguous)` if it takes only packed rows; if it is in an output, write it first, or check the order of the bindings"
            }
            LostUpdate => {
                "make it one update, such as `atomicAdd` or `atomicMax`, or a loop of `atomicCompareExchangeWeak`"
            }
            NotRetried => {
                "repeat it in a loop while `exchanged` is false and `old_value` is the value that you compared with"
            }
            VectorComponents => {
                "a store to one component may rewrite the whole vector; let one invocation store all of it, or declare an array of scalars"
            }
            MissingBarrier { .. } => {
                "put `workgroupBarrier()` between the two, where every invocation reaches it; a subgroup need not run in lockstep, and `storageBarrier()` does not order workgroup memory"
            }
            MissingTextureBarrier => {
                "put `textureBarrier()` between the two; no other barrier orders a texture"
            }
            MissingStorageBarrier => {
                "put `storageBarrier()` between the two; `workgroupBarrier()` and `subgroupBarrier()` order workgroup memory only"
            }
            MissingFence | UnorderedCubes { .. } => {
                "nothing in WGSL orders two workgroups; keep the data in atomics, or use two launches"
            }
            WaitsForCube => {
                "no GPU promises that order; take the tile from an atomic counter and not from `workgroup_id`, or split the work into two launches"
            }
            WaitsInLockstep => {
                "; no invocation gets past another of its subgroup that is still in a loop"
            }
            // WGSL aligns its own variables, and has no matrix fragments, copies, barrier objects, masks or scopes.
            Unguarded | UnwrittenPrivate | WrongMask | NarrowScope | MisalignedShared
            | UnevenMatrix | UnawaitedCopy | UninitializedBarrier => "",
        }
    }

    fn describe(&self, hazard: Hazard) -> [&'static str; 2] {
        let rule = if hazard == Hazard::Alias { "is undefined" } else { "WGSL leaves to each GPU" };
        [hazard_words(hazard)[0], rule]
    }

    fn limit(&self, limit: Limit) -> &'static str {
        match limit {
            Limit::CubeCount => "maxComputeWorkgroupsPerDimension",
            Limit::CubeDim => "maxComputeWorkgroupSize",
            Limit::Units => "maxComputeInvocationsPerWorkgroup",
            Limit::SharedBytes => "maxComputeWorkgroupStorageSize",
        }
    }

    fn function(&self, op: Op) -> Option<&'static str> {
        (op == Op::Function(Function::InverseSqrt)).then_some("inverseSqrt")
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
