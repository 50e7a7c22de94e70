//! The WGSL front end of [`ruda-test`](https://docs.rs/ruda-test). None of it is stable.
//!
//! [`Shader::new`] reads a compute entry point with naga. [`translate`] makes it a program for the simulator's engine,
//! and [`for_cubecl`] rewrites it so that CubeCL can launch it on wgpu. No other crate reads naga's IR.

#![forbid(unsafe_code)]

mod bitcasts;
mod dialect;
mod directives;
mod error;
mod frexp;
mod guards;
mod layouts;
mod limits;
mod lower;
mod offer;
mod plan;
mod rewrite;
mod shader;
mod textures;
mod tokens;
mod walk;
mod zeroing;

pub use dialect::Wgsl;
pub use directives::enables_subgroups;
pub use lower::{Author, translate};
pub use offer::Offer;
pub use plan::{Plan, arguments};
pub use rewrite::for_cubecl;
pub use ruda_test_engine::language::TranslateError as Error;
pub use shader::{Access, Binding, Shader, Source};
pub use textures::{Dimension, SamplerBinding, TextureBinding};
