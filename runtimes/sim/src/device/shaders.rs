//! Hand-written WGSL, as a kernel that is ready to run.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex};

use cubecl_core::prelude::{CubeKernel, KernelId};
use ruda_test_wgsl::{Access, Error, Plan, Shader, Source};

use super::failure::Failure;
use super::runnable::{Packing, Runnable};
use crate::profile::Profile;
use crate::signature::Signature;
use crate::{lock, wgsl};

/// WebGPU's default limit on the uniform buffers of one shader.
const MAX_UNIFORMS: usize = 12;

type Announced = HashMap<KernelId, (Arc<Shader>, Plan)>;
static ANNOUNCED: LazyLock<Mutex<Announced>> = LazyLock::new(Mutex::default);

/// Says which shader a kernel is. CubeCL passes on only its text, and not its overrides or its bindings.
pub fn announce_shader(id: KernelId, shader: Arc<Shader>, plan: Plan) {
    lock(&ANNOUNCED).insert(id, (shader, plan));
}

fn failure(entry: &str, error: Error) -> Failure {
    match error {
        Error::Invalid(why) => Failure::fault(format!("`{entry}`: {}", why.trim_end())),
        Error::Missing(why) => Failure::missing(format!("`{entry}`: {}", why.trim_end())),
        Error::Unsupported(what) => Failure::unsupported(entry, &what),
    }
}

/// A text as CubeCL binds it: this many buffers in group 0 by their numbers, and then the launch's bytes.
fn as_cubecl_binds(
    text: &str,
    entry: &str,
    buffers: usize,
) -> Result<(Arc<Shader>, Plan), Failure> {
    let source = Source { text: text.into(), entry: entry.into(), ..Source::default() };
    let shader = Shader::new(source).map_err(|error| failure(entry, error))?;
    let at = |number| {
        shader.bindings.iter().position(|binding| binding.slot == Some((0, number as u32)))
    };
    let plan = Plan { buffers: (0..buffers).map(at).collect(), bytes: at(buffers) };
    Ok((Arc::new(shader), plan))
}

/// A kernel that carries this WGSL, and is launched with this many buffers.
pub(super) fn hand_written(
    kernel: &dyn CubeKernel,
    (text, entry): (&str, &str),
    buffers: usize,
    profile: &Profile,
) -> Result<Runnable, Failure> {
    let announced = lock(&ANNOUNCED).get(&kernel.id()).cloned();
    let (shader, plan) = announced.map_or_else(|| as_cubecl_binds(text, entry, buffers), Ok)?;
    runnable(&shader, &plan, profile)
}

/// The WGSL that CubeCL has generated for a kernel of this many buffers.
#[cfg(feature = "validate-wgsl")]
pub(super) fn generated(
    text: &str,
    entry: &str,
    buffers: usize,
    profile: &Profile,
) -> Result<Runnable, Failure> {
    let (shader, plan) = as_cubecl_binds(text, entry, buffers)?;
    runnable(&shader, &plan, profile)
}

fn runnable(shader: &Shader, plan: &Plan, profile: &Profile) -> Result<Runnable, Failure> {
    let (Source { text, entry, file, overrides, .. }, properties) =
        (&shader.source, &profile.properties);
    let uniforms =
        shader.bindings.iter().filter(|binding| binding.access == Access::Uniform).count();
    // CubeCL keeps one of the device's storage buffers for itself.
    let limits = [
        (
            "storage",
            shader.bindings.len() - uniforms,
            properties.hardware.max_bindings as usize + 1,
        ),
        ("uniform", uniforms, MAX_UNIFORMS),
    ];
    if let Some((kind, count, most)) = limits.into_iter().find(|(_, count, most)| count > most) {
        let device = &properties.identity.name;
        return Err(Failure::refusal(format!(
            "`{entry}`: {count} {kind} buffers are past {device}'s limit of {most}"
        )));
    }
    Runnable::check_cube(entry, shader.cube_dim(), shader.shared_bytes(), profile)?;
    let device = ruda_test_wgsl::Device {
        plane_size: profile.plane_size,
        capabilities: wgsl::capabilities(properties),
    };
    let program =
        ruda_test_wgsl::translate(shader, plan, device).map_err(|error| failure(entry, error))?;

    // Sources that differ only in their numbers, as those of one template do, are variants of one kernel.
    let mut hasher = DefaultHasher::new();
    (file, entry, text.replace(|letter: char| letter.is_ascii_digit(), "")).hash(&mut hasher);
    let function = format!("{:x}", hasher.finish()).leak();
    let choices = overrides.iter().map(|(name, value)| (name.clone(), value.to_string()));
    let signature = Signature::new(choices.collect(), shader.cube_dim());
    let least_bytes = plan.bytes.map(|at| shader.bindings[at].least_bytes());
    Runnable::new((entry, function), signature, program, Packing::Wgsl { least_bytes })
}
