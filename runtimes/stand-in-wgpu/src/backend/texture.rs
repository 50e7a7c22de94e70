//! Textures and their views, as bytes of the simulator's memory.
//!
//! A texture has a *plane* of memory for its colour or its depth, and one for its stencil. A multisampled one keeps one sample, since
//! only a draw could make them differ.

use std::ops::Range;
use std::sync::Arc;

use ruda_test_texels::{self as texels, Level, Shape, TexelFormat, with_texel_formats};
use ruda_test_wire::{Command, Id, Resource, Rows, Span};
use wgt::{TextureAspect, TextureFormat};

use super::link::{Link, Owned};
use super::{hal, wgt};

macro_rules! convert {
    ($($name:ident: $encoding:ident $bits:tt,)*) => {
        /// The simulator's name for a format, if a shader can use it there.
        pub fn texel_format(format: TextureFormat) -> Option<TexelFormat> {
            match format {
                $(TextureFormat::$name => Some(TexelFormat::$name),)*
                _ => None,
            }
        }
    };
}
with_texel_formats!(convert);

#[derive(Debug, Clone, Copy)]
struct Plane {
    memory: Id,
    format: TextureFormat,
    shape: Shape,
}

/// The bytes of a block. `Depth24Plus` has no size in wgpu, and is an f32 here.
fn block_bytes(format: TextureFormat) -> u64 {
    format.block_copy_size(None).map_or(size_of::<f32>() as u64, u64::from)
}

impl Plane {
    fn level(&self, number: u32) -> Level {
        self.shape.each_level().nth(number as usize).expect("wgpu has checked the level")
    }

    fn span(&self, blocks: Range<u64>) -> Span {
        let bytes = block_bytes(self.format);
        Span { memory: self.memory, bytes: blocks.start * bytes..blocks.end * bytes }
    }
}

#[derive(Debug)]
pub struct Texture {
    /// The stencil's comes last.
    planes: Vec<Plane>,
    _memory: Vec<Owned>,
}

impl Texture {
    pub fn new(link: &Arc<Link>, format: TextureFormat, shape: Shape) -> Self {
        let aspects: &[_] = match format.is_combined_depth_stencil_format() {
            true => &[TextureAspect::DepthOnly, TextureAspect::StencilOnly],
            false => &[TextureAspect::All],
        };
        let plane = |format| {
            let memory = link.allocate(shape.blocks() * block_bytes(format));
            (Plane { memory: memory.id, format, shape }, memory)
        };
        let formats = aspects.iter().filter_map(|&aspect| format.aspect_specific_format(aspect));
        let (planes, _memory) = formats.map(plane).unzip();
        Self { planes, _memory }
    }

    pub fn described(link: &Arc<Link>, desc: &hal::TextureDescriptor) -> Self {
        let (wgt::Extent3d { width, height, depth_or_array_layers: slices }, format) =
            (desc.size, desc.format);
        let (is_volume, block) =
            (desc.dimension == wgt::TextureDimension::D3, format.block_dimensions().into());
        Self::new(
            link,
            format,
            Shape { size: [width, height, slices], levels: desc.mip_level_count, is_volume, block },
        )
    }

    /// The planes that have any of these aspects.
    fn planes(&self, aspects: hal::FormatAspects) -> impl Iterator<Item = &Plane> {
        self.planes.iter().filter(move |plane| aspects.intersects(plane.format.into()))
    }

    /// For each plane that a copy names, where it starts, and its size as a [`Command::Copy`] takes that.
    pub fn regions(
        &self,
        base: &hal::TextureCopyBase,
        size: hal::CopyExtent,
    ) -> impl Iterator<Item = (Rows, [u64; 3])> {
        self.planes(base.aspect).map(move |plane| {
            let (level, bytes, [across, down]) =
                (plane.level(base.mip_level), block_bytes(plane.format), plane.shape.block);
            let [width, height, _] = level.size.map(u64::from);
            let [x, y, z] =
                [base.origin.x / across, base.origin.y / down, base.origin.z + base.array_layer]
                    .map(u64::from);
            let start = (level.start + (z * height + y) * width + x) * bytes;
            let [row, rows, slices] =
                [size.width.div_ceil(across), size.height.div_ceil(down), size.depth]
                    .map(u64::from);
            (
                Rows {
                    memory: plane.memory,
                    start,
                    pitches: [width * bytes, width * height * bytes],
                },
                [row * bytes, rows, slices],
            )
        })
    }

    pub fn view(&self, desc: &hal::TextureViewDescriptor) -> View {
        let (range, shape) = (desc.range, self.planes[0].shape);
        let planes = self.planes(hal::FormatAspects::new(desc.format, range.aspect));
        // A view of colour may read it with or without sRGB's curve.
        let viewed = |&plane: &Plane| Plane {
            format: if desc.format.has_color_aspect() { desc.format } else { plane.format },
            ..plane
        };
        let level = |number| match self.planes[0].level(number) {
            level if shape.is_volume => level,
            level => level.slices(range.layer_range(shape.size[2])),
        };
        View {
            planes: planes.map(viewed).collect(),
            levels: range.mip_range(shape.levels).map(level).collect(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct View {
    planes: Vec<Plane>,
    levels: Vec<Level>,
}

impl View {
    /// What a shader is given. wgpu binds no view of two planes.
    pub fn resource(&self) -> Resource {
        let (plane, first) = (self.planes[0], self.levels[0].start);
        let Some(format) = texel_format(plane.format) else {
            return Resource::Unsupported {
                what: format!("a texture of the format {:?}", plane.format),
            };
        };
        let span = plane.span(first..self.levels[self.levels.len() - 1].blocks().end);
        let levels = self.levels.iter().map(|level| Level { start: level.start - first, ..*level });
        Resource::Texture { span, view: texels::View { format, levels: levels.collect() } }
    }

    /// The same view of one depth of a volume, if an attachment names one.
    pub fn at_depth(&self, depth: Option<u32>) -> Self {
        let levels = self
            .levels
            .iter()
            .map(|&level| depth.map_or(level, |depth| level.slices(depth..depth + 1)));
        Self { planes: self.planes.clone(), levels: levels.collect() }
    }

    /// The bytes of each plane of an attachment, with that plane's format.
    pub fn attached(&self) -> impl Iterator<Item = (Span, TextureFormat)> {
        self.planes.iter().map(|plane| (plane.span(self.levels[0].blocks()), plane.format))
    }
}

/// The command that clears one plane of an attachment.
pub fn clear((span, format): (Span, TextureFormat), color: [f64; 4]) -> Command {
    match texel_format(format) {
        Some(format) if color != [0.0; 4] => Command::Fill { span, format, color },
        _ => Command::Clear { span },
    }
}
