//! The formats of texels.

/// Calls a macro with the table of formats. Each row has wgpu's name, the [`Encoding`] and the bits of each channel.
#[macro_export]
macro_rules! with_texel_formats {
    ($callback:ident) => {
        $callback! {
            R8Unorm: Unorm [8],
            R8Snorm: Snorm [8],
            R8Uint: Uint [8],
            R8Sint: Sint [8],
            Rg8Unorm: Unorm [8, 8],
            Rg8Snorm: Snorm [8, 8],
            Rg8Uint: Uint [8, 8],
            Rg8Sint: Sint [8, 8],
            Rgba8Unorm: Unorm [8, 8, 8, 8],
            Rgba8Snorm: Snorm [8, 8, 8, 8],
            Rgba8Uint: Uint [8, 8, 8, 8],
            Rgba8Sint: Sint [8, 8, 8, 8],
            R16Unorm: Unorm [16],
            R16Snorm: Snorm [16],
            R16Uint: Uint [16],
            R16Sint: Sint [16],
            R16Float: Float [16],
            Rg16Unorm: Unorm [16, 16],
            Rg16Snorm: Snorm [16, 16],
            Rg16Uint: Uint [16, 16],
            Rg16Sint: Sint [16, 16],
            Rg16Float: Float [16, 16],
            Rgba16Unorm: Unorm [16, 16, 16, 16],
            Rgba16Snorm: Snorm [16, 16, 16, 16],
            Rgba16Uint: Uint [16, 16, 16, 16],
            Rgba16Sint: Sint [16, 16, 16, 16],
            Rgba16Float: Float [16, 16, 16, 16],
            R32Uint: Uint [32],
            R32Sint: Sint [32],
            R32Float: Float [32],
            Rg32Uint: Uint [32, 32],
            Rg32Sint: Sint [32, 32],
            Rg32Float: Float [32, 32],
            Rgba32Uint: Uint [32, 32, 32, 32],
            Rgba32Sint: Sint [32, 32, 32, 32],
            Rgba32Float: Float [32, 32, 32, 32],
            Rgba8UnormSrgb: Srgb [8, 8, 8, 8],
            Bgra8Unorm: Unorm [8, 8, 8, 8],
            Bgra8UnormSrgb: Srgb [8, 8, 8, 8],
            Rgb10a2Unorm: Unorm [10, 10, 10, 2],
            Rgb10a2Uint: Uint [10, 10, 10, 2],
            Rg11b10Ufloat: Float [11, 11, 10],
            Rgb9e5Ufloat: SharedExponent [9, 9, 9, 5],
            Stencil8: Uint [8],
            Depth16Unorm: Unorm [16],
            Depth24Plus: Float [32],
            Depth32Float: Float [32],
        }
    };
}

/// What the bits of a channel stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// Equal steps from 0 to 1.
    Unorm,
    /// The same on sRGB's curve, except for alpha.
    Srgb,
    /// Equal steps from -1 to 1.
    Snorm,
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float. One of under 16 bits is an f16 without its sign and its last bits.
    Float,
    /// Three mantissas, and then one exponent for all of them.
    SharedExponent,
}

/// The channels of one texel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Channels {
    /// What their bits stand for.
    pub encoding: Encoding,
    /// The bits of each, from the lowest in memory.
    pub bits: &'static [u32],
    /// Whether blue lies first and red third.
    pub is_blue_first: bool,
}

macro_rules! define {
    ($($name:ident: $encoding:ident $bits:tt,)*) => {
        /// An uncompressed format of a texture, under the name that wgpu gives it.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        #[non_exhaustive]
        pub enum TexelFormat {
            $($name,)*
        }

        impl TexelFormat {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }

        impl Channels {
            /// The channels of a format.
            pub fn of(format: TexelFormat) -> Self {
                let (encoding, bits): (_, &[u32]) = match format {
                    $(TexelFormat::$name => (Encoding::$encoding, &$bits),)*
                };
                let is_blue_first = matches!(format, TexelFormat::Bgra8Unorm | TexelFormat::Bgra8UnormSrgb);
                Self { encoding, bits, is_blue_first }
            }
        }
    };
}
with_texel_formats!(define);

impl TexelFormat {
    /// The bytes of one texel.
    pub fn bytes(self) -> usize {
        Channels::of(self).bits.iter().sum::<u32>() as usize / 8
    }
}
