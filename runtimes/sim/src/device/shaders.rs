//! Hand-written WGSL, as a kernel that is ready to run.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex};

use cubecl_core::prelude::{CubeKernel, KernelId};
use ruda_test_wgsl::{Access, Author, Binding, Error, Plan, Shader, Source};

use super::failure::Failure;
use super::runnable::{Packing, Runnable};
use crate::profile::Profile;
use crate::signature::Signature;
use crate::{lock, wgsl};

/// WebGPU's default limits on the uniform buffers of one shader, the bytes of each, its groups, and the numbers in a group.
const MAX_UNIFORMS: usize = 12;
const MAX_UNIFORM_BYTES: usize = 64 << 10;
const MAX_GROUPS: usize = 4;
const MAX_NUMBERS: usize = 1000;

type Announced = HashMap<KernelId, (Arc<Shader>, Plan)>;
static ANNOUNCED: LazyLock<Mutex<Announced>> = LazyLock::new(Mutex::default);

/// Says which shader a kernel is. CubeCL passes on only its text, and not its overrides or its bindings.
pub fn announce_shader(id: KernelId, shader: Arc<Shader>, plan: Plan) {
    lock(&ANNOUNCED).insert(id, (shader, plan));
}

/// What messages call a shader that has been announced.
pub(super) fn title(kernel: &dyn CubeKernel) -> Option<String> {
    lock(&ANNOUNCED).get(&kernel.id()).map(|(shader, _)| shader.source.title())
}

fn failure(entry: &str, error: Error) -> Failure {
    match error {
        Error::Invalid(why) => Failure::fault(format!("`{entry}`: {}", why.trim_end())),
        Error::Missing(why) => Failure::missing(format!("`{entry}`: {}", why.trim_end())),
        Error::Refused(why) => Failure::refusal(format!("`{entry}`: {why}")),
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
    let shader = Shader::to_simulate(source).map_err(|error| failure(entry, error))?;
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
    runnable(&shader, &plan, profile, Author::Person)
}

/// The WGSL that CubeCL has generated for the kernel whose IR gave this program.
#[cfg(feature = "validate-wgsl")]
pub(super) fn generated(
    text: &str,
    entry: &str,
    program: &ruda_test_engine::program::Program,
    profile: &Profile,
) -> Result<Runnable, Failure> {
    use ruda_test_engine::program::{Instr, Op};

    let (shader, plan) = as_cubecl_binds(text, entry, program.buffers().count())?;
    // CubeCL writes `a * b + c` as `fma`, which so must round twice to give the same bits.
    let fuses = program.code.iter().any(|instr| matches!(instr, Instr::Alu { op: Op::Fma, .. }));
    runnable(&shader, &plan, profile, Author::Cubecl { fuses })
}

fn check_bindings(shader: &Shader, profile: &Profile) -> Result<(), Failure> {
    let (all, properties) = (|| shader.bindings.iter(), &profile.properties);
    let storage = all().filter(|binding| binding.access != Access::Uniform);
    let uniforms = all().filter(|binding| binding.is_uniform_buffer()).map(Binding::least_bytes);
    let slots = all().filter_map(|binding| binding.slot);
    let (groups, numbers) = (slots.clone().map(|slot| slot.0), slots.map(|slot| slot.1));
    let count = |highest: Option<u32>| highest.map_or(0, |highest| highest as usize + 1);
    let limits = [
        // CubeCL keeps one of the device's storage buffers for itself.
        ("storage buffers", storage.count(), properties.hardware.max_bindings as usize + 1),
        ("uniform buffers", uniforms.clone().count(), MAX_UNIFORMS),
        ("bytes in a uniform", uniforms.max().unwrap_or(0), MAX_UNIFORM_BYTES),
        ("bytes in an immediate", shader.immediate_bytes(), profile.max_immediate_bytes as usize),
        ("groups", count(groups.max()), MAX_GROUPS),
        ("numbers in a group", count(numbers.max()), MAX_NUMBERS),
    ];
    let Some((what, count, most)) = limits.into_iter().find(|(_, count, most)| count > most) else {
        return Ok(());
    };
    let (entry, device) = (shader.source.title(), &properties.identity.name);
    Err(Failure::refusal(format!("`{entry}`: {count} {what} are past {device}'s limit of {most}")))
}

fn runnable(
    shader: &Shader,
    plan: &Plan,
    profile: &Profile,
    author: Author,
) -> Result<Runnable, Failure> {
    let (Source { text, entry, file, overrides, .. }, title) =
        (&shader.source, shader.source.title());
    check_bindings(shader, profile)?;
    Runnable::check_cube(&title, shader.cube_dim(), shader.shared_bytes(), profile)
        .map_err(|refusal| refusal.naming(&title))?;
    let capabilities = wgsl::capabilities(&profile.properties);
    let program = ruda_test_wgsl::translate(shader, plan, capabilities, author)
        .map_err(|error| failure(&title, error))?;

    // Sources that differ only in their numbers, as those of one template do, are variants of one kernel.
    let mut hasher = DefaultHasher::new();
    (file, entry, text.replace(|letter: char| letter.is_ascii_digit(), "")).hash(&mut hasher);
    let function = format!("{:x}", hasher.finish()).leak();
    let choices = overrides.iter().map(|(name, value)| (name.clone(), value.to_string()));
    let signature = Signature::new(choices.collect(), shader.cube_dim());
    let least_bytes = plan.bytes.map(|at| shader.bindings[at].least_bytes());
    Runnable::new((entry, function), signature, program, Packing::Wgsl { least_bytes }, profile)
}
