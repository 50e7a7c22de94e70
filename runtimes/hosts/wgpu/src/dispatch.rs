//! One dispatch: from what is bound at each slot to a launch.

use ruda_test_sim::{
    Binding, Buffer, BufferId, Context, Device, Failure, Grid, Launch, Ran, guarded,
};
use ruda_test_wgsl::{Error, Plan, Shader, arguments};
use ruda_test_wire::{self as wire, Resource};

use crate::memory::Memory;
use crate::pipeline::Pipeline;

/// The number of the buffer that holds a dispatch's immediates. No stand-in gives it.
const IMMEDIATES: BufferId = BufferId(usize::MAX);

pub(crate) struct Dispatch<'a> {
    pub pipeline: &'a Pipeline,
    pub grid: Grid,
    pub bindings: &'a [wire::Binding],
    pub immediates: &'a [u8],
    pub memory: &'a Memory,
}

impl Dispatch<'_> {
    /// Runs it, and tells the context's hooks. A failure stays on its outputs.
    pub fn run(&self, device: &Device, context: &Context) -> Result<Ran, Failure> {
        let title = &self.pipeline.title;
        device.begin(context, title);
        let result = guarded("the simulator", title, || self.launch(device, context));
        // The device has left its own findings on what it wrote.
        let has_not_run =
            result.as_ref().is_err_and(|it| it.finding().is_none() || !it.skipped.is_empty());
        let outputs = if has_not_run { self.outputs() } else { Vec::new() };
        device.report(context, title, result.as_ref(), &outputs);
        result
    }

    /// What the shader writes. If it could not be read, that is all that its layout lets it write.
    fn outputs(&self) -> Vec<Binding> {
        let is_written = |binding: &&wire::Binding| {
            let (Ok(shader), slot) = (&self.pipeline.shader, binding.slot.into()) else {
                return binding.is_writable;
            };
            shader.bindings.iter().any(|it| it.is_written && it.slot == Some(slot))
                || shader.textures.iter().any(|it| it.is_written && it.slot == slot)
        };
        let spans = self.bindings.iter().filter(is_written).filter_map(|it| it.resource.span());
        spans.map(|span| self.memory.binding(span)).collect()
    }

    fn resource(&self, slot: (u32, u32)) -> &Resource {
        let bound = self.bindings.iter().find(|binding| binding.slot == <[u32; 2]>::from(slot));
        &bound.expect("wgpu has checked that each slot is bound").resource
    }

    /// The plan of the shader's bindings, and the memory for each of its buffers and textures.
    fn plan(&self, shader: &Shader) -> Result<(Plan, Vec<Binding>), Failure> {
        let (mut plan, mut slots) = (Plan::default(), Vec::new());
        for (at, binding) in shader.bindings.iter().enumerate() {
            match binding.slot {
                Some(_) => plan.buffers.push(Some(at)),
                None => plan.bytes = Some(at),
            }
            slots.extend(binding.slot);
        }
        slots.extend(
            shader
                .textures
                .iter()
                .map(|it| it.slot)
                .chain(shader.samplers.iter().map(|it| it.slot)),
        );
        let mut bindings = Vec::new();
        for slot in slots {
            match self.resource(slot) {
                Resource::Buffer { span } => bindings.push(self.memory.binding(span)),
                Resource::Texture { span, view } => {
                    bindings.push(self.memory.binding(span));
                    plan.textures.push(view.clone());
                }
                Resource::Sampler { sampler } => plan.samplers.push(*sampler),
                Resource::Unsupported { what } => {
                    return Err(Failure::untranslated(
                        &self.pipeline.title,
                        Error::Unsupported(what.clone()),
                    ));
                }
            }
        }
        Ok((plan, bindings))
    }

    fn launch(&self, device: &Device, context: &Context) -> Result<Ran, Failure> {
        let shader = self.pipeline.shader.as_ref().map_err(Failure::again)?;
        let (plan, mut bindings) = self.plan(shader)?;
        let kernel = self.pipeline.kernel(shader, &plan, device)?;
        let mut bytes = self.immediates.to_vec();
        bytes.resize(shader.immediate_bytes(), 0);
        let immediates =
            |_| Binding { buffer: Buffer::holding(IMMEDIATES, &bytes), window: 0..bytes.len() };
        bindings.extend(plan.bytes.map(immediates));
        let arguments = &arguments(bindings.iter().map(|binding| binding.window.len()), &bytes);
        let grid = self.grid.clone();
        device.launch(
            context,
            Launch {
                kernel: &kernel,
                grid,
                bindings,
                arguments,
                tensors: Vec::new(),
                views: Vec::new(),
            },
        )
    }
}
