//! CubeCL's own conformance suites, on the simulator with every check on.
//!
//! `cargo test -p ruda-test-conformance report -- --nocapture` runs them on each profile, and
//! counts the tests that launched a kernel. To debug one test, name it, and set
//! `CONFORMANCE_PROFILE`. Run bare, the tests that `known.rs` lists fail.

#![cfg(test)]

mod known;
mod report;
mod runtime;

mod suite {
    pub use crate::runtime::TestRuntime;
    pub use half::{bf16, f16};

    cubecl_core::testgen_all!(f32: [f16, bf16, f32, f64], i32: [i8, i16, i32, i64], u32: [u8, u16, u32, u64]);
    cubecl_core::testgen_launch_dynamic_count!();
    cubecl_std::testgen!();
    cubecl_std::testgen_tensor_identity!([f16, bf16, f32, u32]);
    cubecl_std::testgen_tensor_into_contiguous!();
    cubecl_std::testgen_quantized_view!(f32);
}
