//! A kernel that has been lowered once for a profile, or the reason why it cannot run there.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cubecl_core::PrecompiledSource;
use cubecl_core::prelude::CubeKernel;
use cubecl_runtime::kernel::define_kernel;
use cubecl_runtime::server::LaunchError;
use ruda_test_engine::program::Program;

use super::failure::Failure;
use super::runnable::{Packing, Runnable};
use crate::lower::{LowerError, STACK_BYTES, Translation, lower, stored_buffers};
use crate::profile::Profile;
use crate::signature::Signature;

pub(super) struct Compiled {
    pub name: String,
    /// The buffers that the IR stores to. What a launch declares can be wrong.
    pub stored: Vec<usize>,
    pub program: Result<Runnable, Failure>,
}

impl Compiled {
    /// `buffers` are those of its first launch.
    pub fn new(kernel: &dyn CubeKernel, buffers: usize, profile: &Profile) -> Self {
        if let Some(source) = kernel.source() {
            return compile_source(kernel, source, buffers, profile);
        }
        on_deep_stack(|| compile(kernel, profile)).unwrap_or_else(|| {
            let reason = "the simulator could not start a thread to lower the kernel";
            Self {
                name: short_name(kernel.name()),
                stored: Vec::new(),
                program: Err(Failure::fault(reason.into())),
            }
        })
    }
}

/// Runs `body`, and turns a panic in it into a failure.
pub(super) fn guarded<T>(
    who: &str,
    kernel: &str,
    body: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        Err(Failure::fault(format!(
            "{who} panicked on `{kernel}`: {}",
            message.unwrap_or("no message")
        )))
    })
}

/// Expansion and lowering recurse as deep as the kernel nests. `None` if no thread could run it.
pub(super) fn on_deep_stack<T: Send>(body: impl FnOnce() -> T + Send) -> Option<T> {
    let thread = std::thread::Builder::new().name("sim-lower".into()).stack_size(STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, body).ok()?.join().ok())
}

/// `#[cube(launch)] fn name` makes the type `..::name::Name<..>`.
fn short_name(type_name: &str) -> String {
    let mut path = type_name.split('<').next().unwrap_or_default().rsplit("::");
    let (name, module) = (path.next().unwrap_or_default(), path.next().unwrap_or_default());
    if module.replace('_', "").eq_ignore_ascii_case(name) { module } else { name }.into()
}

/// A kernel that carries its own source.
#[cfg_attr(not(feature = "wgsl"), expect(unused_variables))]
fn compile_source(
    kernel: &dyn CubeKernel,
    source: PrecompiledSource,
    buffers: usize,
    profile: &Profile,
) -> Compiled {
    let PrecompiledSource { source: text, entrypoint_name: entry, lang } = source;
    #[cfg(feature = "wgsl")]
    let name = super::shaders::title(kernel).unwrap_or(entry.clone());
    #[cfg(not(feature = "wgsl"))]
    let name = entry;
    let program: Result<Runnable, _> = guarded("the simulator", &name, || match lang {
        #[cfg(feature = "wgsl")]
        "wgsl" if profile.runs_wgsl() => {
            super::shaders::hand_written(kernel, (&text, &entry), buffers, profile)
        }
        _ => Err(Failure::refusal(format!(
            "`{name}` is hand-written {lang}, which {} does not run",
            profile.properties.identity.name
        ))),
    });
    let memories = program.iter().flat_map(|runnable| runnable.kernel.program.buffers());
    let stored =
        memories.enumerate().filter(|(_, memory)| memory.written).map(|(at, _)| at).collect();
    Compiled { name, stored, program }
}

fn compile(kernel: &dyn CubeKernel, profile: &Profile) -> Compiled {
    let (name, mut stored) = (short_name(kernel.name()), Vec::new());
    let program = guarded("the simulator", &name, || {
        let definition =
            define_kernel(kernel).map_err(|error| Failure::new(LaunchError::from(error)))?;
        stored = stored_buffers(&definition);
        let signature = Signature::of(&kernel.id());
        let Translation { program, metadata, shared_bytes } =
            lower(&definition, profile, &signature.scalars).map_err(|error| match error {
                LowerError::Missing(reason) => Failure::missing(format!("`{name}`: {reason}")),
                LowerError::Refused(reason) => Failure::refusal(format!("`{name}`: {reason}")),
                LowerError::Unsupported(what) => Failure::unsupported(&name, &what),
            })?;
        Runnable::check_cube(&name, program.cube_dim, shared_bytes, profile)?;
        let as_wgsl = through_wgsl(kernel, &name, &program, profile)?.map(Box::new);
        let function = kernel.name().split('<').next().unwrap_or_default();
        let mut runnable = Runnable::new(
            (&name, function),
            signature,
            program,
            Packing::Cubecl(metadata),
            profile,
        )?;
        runnable.as_wgsl = as_wgsl;
        Ok(runnable)
    });
    Compiled { name, stored, program }
}

/// Puts a kernel through CubeCL's WGSL compiler, where the profile stands for that. Gives the result if the
/// profile runs it too.
#[cfg_attr(not(all(feature = "validate-wgsl", feature = "wgsl")), expect(unused_variables))]
fn through_wgsl(
    kernel: &dyn CubeKernel,
    name: &str,
    program: &Program,
    profile: &Profile,
) -> Result<Option<Runnable>, Failure> {
    #[cfg(feature = "validate-wgsl")]
    if profile.compiler == crate::profile::Compiler::Wgsl
        && crate::wgsl::can_express(&profile.properties)
        && profile.injected.is_none()
    {
        let (text, entry) = guarded("CubeCL's WGSL compiler", name, || {
            crate::wgsl::generate(kernel, name, &profile.properties)
                .map_err(|error| Failure::new(LaunchError::from(error)))
        })?;
        #[cfg(feature = "wgsl")]
        if profile.compares_with_wgsl {
            return super::shaders::generated(&text, &entry, program, profile).map(Some);
        }
    }
    match profile.compares_with_wgsl {
        true => Err(Failure::fault(format!(
            "`{name}` has no WGSL to be compared with, on this profile or in this build"
        ))),
        false => Ok(None),
    }
}
