//! Formats and samplers, for the textures of a [`SourceKernel`](crate::SourceKernel).

pub use ruda_test_texels::{AddressMode, Compare, Filter, Sampler, TexelFormat};
