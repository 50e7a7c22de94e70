//! Hand-written WGSL, as CubeCL launches it.

use std::sync::Arc;

use cubecl_core::PrecompiledSource;
use cubecl_core::prelude::CubeKernel;
use ruda_test_sim::{Device, Failure, guarded};
use ruda_test_wgsl::{Author, Offer, Plan, Shader, Source, Wgsl};

use super::carrying::Carrying;
use super::compiled::{Compiled, Packing, Runnable};
use super::profile::Profile;
use super::wgsl::capabilities;

/// Reads a text as CubeCL binds it: this many buffers in group 0 by their numbers, and then the launch's bytes.
fn as_cubecl_binds((text, entry): (&str, &str), buffers: usize) -> Result<(Shader, Plan), Failure> {
    let source = Source { text: text.into(), entry: entry.into(), ..Source::default() };
    let shader =
        Shader::to_simulate(source).map_err(|error| Failure::untranslated(entry, error))?;
    let at = |number| {
        shader.bindings.iter().position(|binding| binding.slot == Some((0, number as u32)))
    };
    let plan =
        Plan { buffers: (0..buffers).map(at).collect(), bytes: at(buffers), ..Plan::default() };
    Ok((shader, plan))
}

/// A kernel that carries this WGSL, and is launched with this many buffers.
pub(super) fn hand_written(
    kernel: &dyn CubeKernel,
    PrecompiledSource { source, entrypoint_name, .. }: &PrecompiledSource,
    buffers: usize,
    on: (&Profile, &Device),
) -> Compiled {
    let known = Carrying::<(Arc<Shader>, Plan)>::load_of(kernel);
    let name = known.map_or(entrypoint_name.clone(), |(shader, _)| shader.source.title());
    let runnable = guarded("the simulator", &name, || match known {
        Some((shader, plan)) => load(shader, plan, on, Author::Person),
        None => {
            let (shader, plan) = as_cubecl_binds((source, entrypoint_name), buffers)?;
            load(&shader, &plan, on, Author::Person)
        }
    });
    Compiled::hand_written(name, runnable)
}

/// The WGSL that CubeCL has generated for the kernel whose IR gave this program.
#[cfg(feature = "validate-wgsl")]
pub(super) fn generated(
    source: (&str, &str),
    program: &ruda_test_sim::engine::program::Program,
    on: (&Profile, &Device),
) -> Result<Runnable, Failure> {
    use ruda_test_sim::engine::program::{Instr, Op};

    let (shader, plan) = as_cubecl_binds(source, program.buffers().count())?;
    // CubeCL writes `a * b + c` as `fma`, which so must round twice to give the same bits.
    let fuses = program.code.iter().any(|instr| matches!(instr, Instr::Alu { op: Op::Fma, .. }));
    load(&shader, &plan, on, Author::Cubecl { fuses })
}

fn load(
    shader: &Shader,
    plan: &Plan,
    (profile, device): (&Profile, &Device),
    author: Author,
) -> Result<Runnable, Failure> {
    let title = shader.source.title();
    let refused = |failure: Failure| failure.in_own_words(&title);
    device
        .check_cube((&title, &Wgsl), shader.cube_dim(), shader.shared_bytes())
        .map_err(refused)?;
    let offer = Offer {
        device: &device.name,
        capabilities: capabilities(&profile.properties),
        // CubeCL keeps one of the device's storage buffers for itself.
        storage_buffers: profile.properties.hardware.max_bindings as usize + 1,
        immediate_bytes: profile.max_immediate_bytes as usize,
        is_native: false,
    };
    let translation = ruda_test_wgsl::translate(shader, plan, &offer, author)
        .map_err(|error| Failure::untranslated(&title, error))?;
    let least_bytes = plan.bytes.map(|at| shader.bindings[at].least_bytes());
    Ok(Runnable { kernel: device.load(translation)?, packing: Packing::Wgsl { least_bytes } })
}
