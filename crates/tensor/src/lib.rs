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

pub use compare::{CompareError, Comparison, Mismatch, Mismatches, Weakness, compare};
pub use dtype::{DType, Value};
pub use files::{FileError, Listing, Storage, TensorFile};
pub use filter::{DimFilter, FilterError, TensorFilter, parse_tensor_filter};
pub use generate::{DataError, Distribution, Source};
pub use guarded::{GuardedImage, Inspection, Role, Run, Violation, never_written};
#[doc(hidden)]
pub use indices::Indices;
pub use layout::{Layout, LayoutError, MAX_BYTES, StrideSpec};
pub use number::brief;
pub use overview::{HeatMap, Statistics, heat_map};
#[doc(hidden)]
pub use packing::{Code, Packing};
#[doc(hidden)]
pub use partial::{blanked, poisoned, unchanged, unwritten};
pub use pattern::{Pattern, diagnose};
#[doc(hidden)]
pub use planted::Planted;
#[doc(hidden)]
pub use randomness::Samples;
#[doc(hidden)]
pub use ranges::ranges;
pub use real::{Arithmetic, Format, MEASURED_ANGLE, Promise, reference};
#[doc(hidden)]
pub use real::{oracle, sources};
pub use render::{DrawOptions, View, draw, draw_diff};
pub use sweep::{Placement, Special, Values, sweep_range, sweep_values};
pub use tensor::Tensor;
pub use tolerance::Tolerance;
