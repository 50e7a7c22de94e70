//! Host tensors for [`ruda-test`](https://docs.rs/ruda-test): dtypes, layouts, seeded data, poison,
//! comparison, drawing and error bounds. Nothing here knows CubeCL or a device.
//!
//! This crate is an implementation detail. Only what `ruda-test` re-exports is stable. It works on
//! bytes and has no generic hot loop, so that optimising this one package makes users' tests fast.

#![forbid(unsafe_code)]

mod compare;
mod convert;
mod dtype;
mod files;
mod filter;
mod generate;
mod guarded;
mod indices;
mod layout;
mod minifloat;
mod number;
mod overview;
mod packing;
mod partial;
mod pattern;
mod planted;
mod poison;
mod randomness;
mod ranges;
mod real;
mod render;
mod sweep;
mod tensor;
mod tiles;
mod tolerance;

pub use compare::{
    CompareError, Comparison, Mismatch, Mismatches, Weakness, compare, mismatch_texts,
};
pub use dtype::{DType, Value};
pub use files::{FileError, Listing, Storage, TensorFile, file_error};
pub use filter::{DimFilter, FilterError, TensorFilter, parse_tensor_filter, selected};
pub use generate::{DataError, Distribution, Source};
pub use guarded::{GuardedImage, Inspection, Role, Run, Violation, never_written};
pub use indices::Indices;
pub use layout::{Layout, LayoutError, MAX_BYTES, StrideSpec, first_place, strides_for};
pub use number::brief;
pub use overview::{HeatMap, Statistics, heat_map};
pub use packing::{Code, Packing};
pub use partial::{blanked, poisoned, unchanged, unwritten};
pub use pattern::{Pattern, diagnose, pattern_text};
pub use planted::Planted;
pub use randomness::Samples;
pub use ranges::ranges;
pub use real::{Arithmetic, Format, MEASURED_ANGLE, Promise, reference};
pub use real::{oracle, sources};
pub use render::{DrawOptions, View, draw, draw_diff};
pub use sweep::{Placement, Special, Values, sweep_range, sweep_values};
pub use tensor::Tensor;
pub use tolerance::Tolerance;
