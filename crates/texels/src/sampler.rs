//! Samplers, with WebGPU's names.

use std::hash::{Hash, Hasher};

/// What a sampler gives for a coordinate outside 0 to 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum AddressMode {
    /// The nearest texel.
    #[default]
    ClampToEdge,
    /// The texture again.
    Repeat,
    /// The texture again, with every other copy mirrored.
    MirrorRepeat,
    /// Zeros.
    TransparentBorder,
    /// Zeros, with an alpha of 1.
    BlackBorder,
    /// Ones.
    WhiteBorder,
}

/// What a sampler gives between two texels, or between two levels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    /// The nearer one.
    #[default]
    Nearest,
    /// Both, each weighted by how near it is.
    Linear,
}

/// When a `sampler_comparison` gives 1. The reference stands on the left, and the texel on the right.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Compare {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

/// How a shader samples a texture. The default is WebGPU's: the nearest texel, clamped to the edge.
#[derive(Debug, Clone, Copy)]
pub struct Sampler {
    /// For u, v and w.
    pub address_modes: [AddressMode; 3],
    /// At a level of 0 or less.
    pub mag_filter: Filter,
    /// At any other level.
    pub min_filter: Filter,
    /// Between levels.
    pub mipmap_filter: Filter,
    /// The least and the greatest level.
    pub lod_clamp: [f32; 2],
    /// What a `sampler_comparison` tests.
    pub compare: Option<Compare>,
}

impl Sampler {
    /// A sampler with one filter for everything, and one address mode for every axis.
    pub fn new(filter: Filter, address_mode: AddressMode) -> Self {
        Self {
            address_modes: [address_mode; 3],
            mag_filter: filter,
            min_filter: filter,
            mipmap_filter: filter,
            lod_clamp: [0.0, 32.0],
            compare: None,
        }
    }

    /// Its fields, with floats as their bits so that a sampler can be part of a key.
    fn key(&self) -> impl Hash + Eq {
        let filters = [self.mag_filter, self.min_filter, self.mipmap_filter];
        (self.address_modes, filters, self.lod_clamp.map(f32::to_bits), self.compare)
    }
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new(Filter::default(), AddressMode::default())
    }
}

impl PartialEq for Sampler {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Sampler {}

impl Hash for Sampler {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
