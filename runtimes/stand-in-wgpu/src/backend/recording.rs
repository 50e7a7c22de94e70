//! The commands of one encoder, and the state of its current pass.

use std::collections::BTreeMap;

use ruda_test_wire::{Binding, Bytes, Command, Grid, Id, Rows, Span};

use super::binding::{Group, PipelineLayout};
use super::buffer::Buffer;
use super::queries::QuerySet;
use super::shader::RenderPipeline;
use super::texture::{self, Texture, View};
use super::{hal, wgt};

#[derive(Debug, Default)]
pub struct Recording {
    pub commands: Vec<Command>,
    pub pass: Pass,
}

#[derive(Debug, Default)]
pub struct Pass {
    /// Each group that is set, with its dynamic offsets.
    pub groups: BTreeMap<u32, (Group, Vec<u32>)>,
    pub immediates: Vec<u8>,
    pub compute: Option<(Id, PipelineLayout)>,
    pub render: RenderPipeline,
    /// What any draw writes: the attachments, and the results of the queries that are open.
    pub drawn: Vec<Span>,
    /// What is done as the pass ends.
    last_commands: Vec<Command>,
}

/// The command that copies all of one span to another.
pub fn copy(from: Span, to: Span) -> Command {
    let size = [from.bytes.end - from.bytes.start, 1, 1];
    let [from, to] = [from, to].map(|Span { memory, bytes }| Rows {
        memory,
        start: bytes.start,
        pitches: [0; 2],
    });
    Command::Copy { from, to, size }
}

impl Recording {
    /// Copies between a buffer and a texture. `ends` is given the rows of the two in that order, and gives the source first.
    pub fn copy_texels(
        &mut self,
        (buffer, texture): (&Buffer, &Texture),
        region: hal::BufferTextureCopy,
        ends: fn([Rows; 2]) -> [Rows; 2],
    ) {
        let wgt::TexelCopyBufferLayout { offset, bytes_per_row, rows_per_image } =
            region.buffer_layout;
        for (texels, size) in texture.regions(&region.texture_base, region.size) {
            let row = bytes_per_row.map_or(size[0], u64::from);
            let [from, to] = ends([
                buffer.rows(offset, [row, row * rows_per_image.map_or(size[1], u64::from)]),
                texels,
            ]);
            self.commands.push(Command::Copy { from, to, size });
        }
    }

    pub fn begin_pass(&mut self, timestamps: Option<&hal::PassTimestampWrites<QuerySet>>) {
        self.pass = Pass::default();
        let Some(writes) = timestamps else { return };
        let timestamp = |index| Command::Timestamp { to: writes.query_set.result(index) };
        self.commands.extend(writes.beginning_of_pass_write_index.map(timestamp));
        self.pass.last_commands.extend(writes.end_of_pass_write_index.map(timestamp));
    }

    pub fn end_pass(&mut self) {
        self.commands.extend(std::mem::take(&mut self.pass).last_commands);
    }

    /// Clears the attachments that ask for it. That much of a render pass needs no draw, and wgpu zeroes textures so.
    pub fn attach(&mut self, desc: &hal::RenderPassDescriptor<QuerySet, View>) {
        let clears = |ops: hal::AttachmentOps| ops.contains(hal::AttachmentOps::LOAD_CLEAR);
        for attachment in desc.color_attachments.iter().flatten() {
            let (wgt::Color { r, g, b, a }, view) =
                (attachment.clear_value, attachment.target.view.at_depth(attachment.depth_slice));
            for plane in view.attached() {
                let resolved =
                    attachment.resolve_target.iter().flat_map(|target| target.view.attached());
                self.pass.last_commands.extend(resolved.map(|(to, _)| copy(plane.0.clone(), to)));
                self.pass.drawn.push(plane.0.clone());
                self.commands
                    .extend(clears(attachment.ops).then(|| texture::clear(plane, [r, g, b, a])));
            }
        }
        let Some(attachment) = &desc.depth_stencil_attachment else { return };
        for plane in attachment.target.view.attached() {
            let (ops, value) = match plane.1.has_depth_aspect() {
                true => (attachment.depth_ops, attachment.clear_value.0.into()),
                false => (attachment.stencil_ops, (attachment.clear_value.1 as u8).into()),
            };
            let is_writable = attachment.target.usage.intersects(wgt::TextureUses::EXCLUSIVE);
            self.pass.drawn.extend(is_writable.then(|| plane.0.clone()));
            self.commands
                .extend(clears(ops).then(|| texture::clear(plane, [value, 0.0, 0.0, 0.0])));
        }
    }

    fn bindings(&self, layout: &PipelineLayout, stages: wgt::ShaderStages) -> Vec<Binding> {
        let groups = layout.0.iter().filter_map(|number| self.pass.groups.get_key_value(number));
        groups
            .flat_map(|(&number, (group, offsets))| group.bindings(number, offsets, stages))
            .collect()
    }

    pub fn launch(&mut self, grid: Grid) {
        let (pipeline, layout) =
            self.pass.compute.as_ref().expect("wgpu has checked that a pipeline is set");
        let (bindings, immediates) = (
            self.bindings(layout, wgt::ShaderStages::COMPUTE),
            Bytes(self.pass.immediates.clone()),
        );
        self.commands.push(Command::Dispatch { pipeline: *pipeline, grid, bindings, immediates });
    }

    /// Notes a draw, which the simulator does not run, with all that it may write.
    pub fn skip_draw(&mut self) {
        let RenderPipeline { name, layout } = &self.pass.render;
        let bindings = self.bindings(layout, !wgt::ShaderStages::COMPUTE);
        let stored =
            bindings.iter().filter(|it| it.is_writable).filter_map(|it| it.resource.span());
        let outputs = self.pass.drawn.iter().chain(stored).cloned().collect();
        self.commands.push(Command::NotRun { name: name.clone(), what: "a draw".into(), outputs });
    }
}
