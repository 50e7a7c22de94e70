//! What a device offers to a shader.

use naga::valid::Capabilities;

use crate::error::{Error, Result};
use crate::shader::{Access, Binding, Shader};

/// WebGPU's default limits for one shader: uniform buffers, bytes in each, bind groups, and binding numbers in a group.
const MAX_UNIFORMS: usize = 12;
const MAX_UNIFORM_BYTES: usize = 64 << 10;
const MAX_GROUPS: usize = 4;
const MAX_NUMBERS: usize = 1000;
/// The same for storage textures, and for each of sampled textures and samplers.
const MAX_STORAGE_TEXTURES: usize = 4;
const MAX_SAMPLED: usize = 16;

/// The features of a device, and those of its limits that are not WebGPU's defaults.
#[derive(Debug, Clone, Copy)]
pub struct Offer<'a> {
    /// What refusals call the device.
    pub device: &'a str,
    /// The features that a shader may use.
    pub capabilities: Capabilities,
    /// The most storage buffers of one shader.
    pub storage_buffers: usize,
    /// The most bytes in a shader's `var<immediate>`.
    pub immediate_bytes: usize,
    /// Whether it is a card under native wgpu. That has held the bindings to limits of its own, and lets writable ones overlap.
    pub is_native: bool,
}

impl<'a> Offer<'a> {
    /// The offer of a device on which wgpu has validated the shader and its bindings already.
    pub fn behind_wgpu(device: &'a str, is_native: bool) -> Self {
        Self {
            device,
            capabilities: Capabilities::all(),
            storage_buffers: usize::MAX,
            immediate_bytes: usize::MAX,
            is_native,
        }
    }

    /// Refuses a shader whose bindings are past a limit.
    pub(crate) fn check_bindings(&self, shader: &Shader) -> Result<()> {
        if self.is_native {
            return Ok(());
        }
        let all = || shader.bindings.iter();
        let storage = all().filter(|binding| binding.access != Access::Uniform);
        let uniforms =
            all().filter(|binding| binding.is_uniform_buffer()).map(Binding::least_bytes);
        let others = shader
            .textures
            .iter()
            .map(|it| it.slot)
            .chain(shader.samplers.iter().map(|it| it.slot));
        let slots = all().filter_map(|binding| binding.slot).chain(others);
        let stored = shader.textures.iter().filter(|it| it.is_storage()).count();
        let (groups, numbers) = (slots.clone().map(|slot| slot.0), slots.map(|slot| slot.1));
        let count = |highest: Option<u32>| highest.map_or(0, |highest| highest as usize + 1);
        let limits = [
            ("storage buffers", storage.count(), self.storage_buffers),
            ("uniform buffers", uniforms.clone().count(), MAX_UNIFORMS),
            ("bytes in a uniform", uniforms.max().unwrap_or(0), MAX_UNIFORM_BYTES),
            ("bytes in an immediate", shader.immediate_bytes(), self.immediate_bytes),
            ("storage textures", stored, MAX_STORAGE_TEXTURES),
            ("sampled textures", shader.textures.len() - stored, MAX_SAMPLED),
            ("samplers", shader.samplers.len(), MAX_SAMPLED),
            ("groups", count(groups.max()), MAX_GROUPS),
            ("numbers in a group", count(numbers.max()), MAX_NUMBERS),
        ];
        match limits.into_iter().find(|(_, count, most)| count > most) {
            Some((what, count, most)) => Err(Error::Refused(format!(
                "{count} {what} are past {}'s limit of {most}",
                self.device
            ))),
            None => Ok(()),
        }
    }
}
