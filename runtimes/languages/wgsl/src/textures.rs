//! The textures and samplers that an entry point uses.

use naga::common::wgsl::ToWgsl;
use naga::{GlobalVariable, Handle, ImageClass, ImageDimension, ScalarKind, StorageAccess};
use ruda_test_texels::{Channels, Encoding, TexelFormat};

/// How a shader addresses a texture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Dimension {
    D1,
    D2,
    D2Array,
    D3,
    Cube,
    CubeArray,
}

impl Dimension {
    pub(crate) fn of(dimension: ImageDimension, is_array: bool) -> Self {
        match (dimension, is_array) {
            (ImageDimension::D1, _) => Self::D1,
            (ImageDimension::D2, false) => Self::D2,
            (ImageDimension::D2, true) => Self::D2Array,
            (ImageDimension::D3, _) => Self::D3,
            (ImageDimension::Cube, false) => Self::Cube,
            (ImageDimension::Cube, true) => Self::CubeArray,
        }
    }

    /// The names of its axes in memory, fastest first. A cube is six layers.
    pub fn axes(self) -> &'static [&'static str] {
        match self {
            Self::D1 => &["x"],
            Self::D2 => &["x", "y"],
            Self::D3 => &["x", "y", "z"],
            Self::D2Array | Self::Cube | Self::CubeArray => &["x", "y", "layer"],
        }
    }

    /// Whether it is made of cubes.
    pub fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    /// How many of its axes a sampler filters along.
    pub(crate) fn rank(self) -> usize {
        match self {
            Self::D1 => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }
}

/// A texture that an entry point uses.
#[derive(Debug, Clone)]
pub struct TextureBinding {
    /// The name of its variable.
    pub name: String,
    /// The `@group` and the `@binding`.
    pub slot: (u32, u32),
    /// How it is addressed.
    pub dimension: Dimension,
    /// Whether the entry point writes it.
    pub is_written: bool,
    pub(crate) class: ImageClass,
    pub(crate) variable: Handle<GlobalVariable>,
}

/// A sampler that an entry point uses.
#[derive(Debug, Clone)]
pub struct SamplerBinding {
    /// The name of its variable.
    pub name: String,
    /// The `@group` and the `@binding`.
    pub slot: (u32, u32),
    /// Whether it is a `sampler_comparison`.
    pub compares: bool,
    pub(crate) variable: Handle<GlobalVariable>,
}

impl TextureBinding {
    /// Whether it is declared as a `texture_storage_..`.
    pub fn is_storage(&self) -> bool {
        matches!(self.class, ImageClass::Storage { .. })
    }

    /// Whether it is declared for atomics.
    pub fn is_atomic(&self) -> bool {
        matches!(self.class, ImageClass::Storage { access, .. } if access.contains(StorageAccess::ATOMIC))
    }

    /// Holds a format to the texture's declaration. An `Err` says what that takes.
    pub fn check_format(&self, format: TexelFormat) -> Result<(), String> {
        let (name, encoding) =
            (format!("{format:?}").to_lowercase(), Channels::of(format).encoding);
        let (fits, wanted) = match self.class {
            ImageClass::Storage { format, .. } => (format.to_wgsl() == name, format.to_wgsl()),
            ImageClass::Sampled { kind: ScalarKind::Uint, .. } => {
                (encoding == Encoding::Uint, "unsigned integers")
            }
            ImageClass::Sampled { kind: ScalarKind::Sint, .. } => {
                (encoding == Encoding::Sint, "signed integers")
            }
            ImageClass::Depth { .. } => (name.starts_with("depth"), "depths"),
            _ => (!matches!(encoding, Encoding::Uint | Encoding::Sint), "floats"),
        };
        if fits {
            Ok(())
        } else {
            Err(format!("`{}` takes {wanted}, but was given {name}", self.name))
        }
    }
}
