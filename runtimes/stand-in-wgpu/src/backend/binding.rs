//! Bind groups, their layouts, and samplers.

use std::sync::Arc;

use ruda_test_texels::{self as texels, AddressMode, Compare, Filter};
use ruda_test_wire::{Binding, Resource};
use wgt::{BindingType, BufferBindingType, ShaderStages, StorageTextureAccess};

use super::buffer::Buffer;
use super::texture::View;
use super::{Unused, hal, wgt};

#[derive(Debug)]
pub struct Sampler(texels::Sampler);

impl Sampler {
    pub fn new(desc: &hal::SamplerDescriptor) -> Self {
        use wgt::{AddressMode as Mode, CompareFunction as Function, SamplerBorderColor as Border};
        let address_mode = |mode| match (mode, desc.border_color) {
            (Mode::ClampToEdge, _) => AddressMode::ClampToEdge,
            (Mode::Repeat, _) => AddressMode::Repeat,
            (Mode::MirrorRepeat, _) => AddressMode::MirrorRepeat,
            (Mode::ClampToBorder, Some(Border::OpaqueBlack)) => AddressMode::BlackBorder,
            (Mode::ClampToBorder, Some(Border::OpaqueWhite)) => AddressMode::WhiteBorder,
            (Mode::ClampToBorder, _) => AddressMode::TransparentBorder,
        };
        let filter = |is_linear| if is_linear { Filter::Linear } else { Filter::Nearest };
        Self(texels::Sampler {
            address_modes: desc.address_modes.map(address_mode),
            mag_filter: filter(desc.mag_filter == wgt::FilterMode::Linear),
            min_filter: filter(desc.min_filter == wgt::FilterMode::Linear),
            mipmap_filter: filter(desc.mipmap_filter == wgt::MipmapFilterMode::Linear),
            lod_clamp: [desc.lod_clamp.start, desc.lod_clamp.end],
            compare: desc.compare.map(|function| match function {
                Function::Never => Compare::Never,
                Function::Less => Compare::Less,
                Function::Equal => Compare::Equal,
                Function::LessEqual => Compare::LessEqual,
                Function::Greater => Compare::Greater,
                Function::NotEqual => Compare::NotEqual,
                Function::GreaterEqual => Compare::GreaterEqual,
                Function::Always => Compare::Always,
            }),
        })
    }
}

#[derive(Debug)]
pub struct GroupLayout(pub Vec<wgt::BindGroupLayoutEntry>);

/// The numbers of the groups that a pipeline has. Another group may still be set, from an earlier pipeline.
#[derive(Debug, Clone, Default)]
pub struct PipelineLayout(pub Vec<u32>);

impl PipelineLayout {
    pub fn new(desc: &hal::PipelineLayoutDescriptor<GroupLayout>) -> Self {
        Self(
            (0..)
                .zip(desc.bind_group_layouts)
                .filter_map(|(number, layout)| layout.and(Some(number)))
                .collect(),
        )
    }
}

/// The entries of a bind group, in the order of their numbers, as dynamic offsets are.
#[derive(Debug, Clone)]
pub struct Group(Arc<[(wgt::BindGroupLayoutEntry, Resource)]>);

pub type GroupDescriptor<'a> =
    hal::BindGroupDescriptor<'a, GroupLayout, Buffer, Sampler, View, Unused>;

impl Group {
    pub fn new(desc: &GroupDescriptor) -> Self {
        let entry = |&hal::BindGroupEntry { binding, resource_index, .. }: &hal::BindGroupEntry| {
            let layout = *desc
                .layout
                .0
                .iter()
                .find(|it| it.binding == binding)
                .expect("wgpu has checked the entries");
            let at = resource_index as usize;
            let resource = match layout.ty {
                BindingType::Buffer { .. } => {
                    let hal::BufferBinding { buffer, offset, size } = desc.buffers[at];
                    #[cfg(feature = "v31")]
                    let size = Some(size);
                    Resource::Buffer {
                        span: buffer
                            .span(offset..size.map_or(buffer.size, |size| offset + size.get())),
                    }
                }
                BindingType::Sampler(_) => Resource::Sampler { sampler: desc.samplers[at].0 },
                BindingType::Texture { .. } | BindingType::StorageTexture { .. } => {
                    desc.textures[at].view.resource()
                }
                ty => Resource::Unsupported { what: format!("a binding of the type {ty:?}") },
            };
            (layout, resource)
        };
        let mut entries = Vec::from_iter(desc.entries.iter().map(entry));
        entries.sort_by_key(|(layout, _)| layout.binding);
        Self(entries.into())
    }

    /// What these stages see of it, when it is set as group `number` with these dynamic offsets.
    pub fn bindings<'a>(
        &'a self,
        number: u32,
        offsets: &'a [u32],
        stages: ShaderStages,
    ) -> impl Iterator<Item = Binding> {
        let mut offsets = offsets.iter();
        self.0.iter().filter_map(move |(layout, resource)| {
            let mut resource = resource.clone();
            if let (true, Resource::Buffer { span }) =
                (layout.ty.has_dynamic_offset(), &mut resource)
            {
                let offset = u64::from(*offsets.next()?);
                span.bytes = span.bytes.start + offset..span.bytes.end + offset;
            }
            let is_writable = match layout.ty {
                BindingType::Buffer { ty, .. } => {
                    ty == BufferBindingType::Storage { read_only: false }
                }
                BindingType::StorageTexture { access, .. } => {
                    access != StorageTextureAccess::ReadOnly
                }
                _ => false,
            };
            layout.visibility.intersects(stages).then_some(Binding {
                slot: [number, layout.binding],
                resource,
                is_writable,
            })
        })
    }
}
