//! A kernel that has been lowered once for a profile, or the reason why it cannot run there.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cubecl_core::prelude::CubeKernel;
use cubecl_environment::backtrace::BackTrace;
use cubecl_runtime::kernel::define_kernel;
use cubecl_runtime::server::{LaunchError, ResourceLimitError};
use ruda_test_engine::program::Program;

use super::failure::Failure;
use crate::kernel::Kernel;
use crate::lower::{LowerError, MetadataLayout, STACK_BYTES, Translation, lower, stored_buffers};
use crate::profile::Profile;
use crate::signature::Signature;

/// The registers of one cube. Only huge local arrays come near it.
const MAX_REGISTER_BYTES: usize = 1 << 30;

pub(super) struct Compiled {
    pub name: String,
    /// The buffers that the IR stores to. What a launch declares can be wrong.
    pub stored: Vec<usize>,
    pub program: Result<Runnable, Failure>,
}

pub(super) struct Runnable {
    pub kernel: Arc<Kernel>,
    pub metadata: MetadataLayout,
}

impl Compiled {
    pub fn new(kernel: &dyn CubeKernel, profile: &Profile) -> Self {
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

fn compile(kernel: &dyn CubeKernel, profile: &Profile) -> Compiled {
    let (name, mut stored) = (short_name(kernel.name()), Vec::new());
    let program = guarded("the simulator", &name, || {
        if let Some(source) = kernel.source() {
            return Err(Failure::refusal(format!(
                "`{}` is hand-written {}, and the simulator runs only CubeCL's IR",
                source.entrypoint_name, source.lang
            )));
        }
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
        check_cube(&program, shared_bytes, profile)
            .map_err(|error| Failure::new(LaunchError::from(error)))?;
        if program.units() == 0 {
            return Err(Failure::refusal(format!(
                "`{name}`: a cube of {:?} has no units",
                program.cube_dim
            )));
        }
        #[cfg(feature = "validate-wgsl")]
        validate_wgsl(kernel, &name, profile)?;
        let function = kernel.name().split('<').next().unwrap_or_default();
        let kernel = Arc::new(Kernel::new(name.clone(), function, signature, program));
        if kernel.executable.program().registers * kernel.program.units() * 4 > MAX_REGISTER_BYTES {
            return Err(Failure::unsupported(&name, "more than 1 GiB of locals in one cube"));
        }
        Ok(Runnable { kernel, metadata })
    });
    Compiled { name, stored, program }
}

#[cfg(feature = "validate-wgsl")]
fn validate_wgsl(kernel: &dyn CubeKernel, name: &str, profile: &Profile) -> Result<(), Failure> {
    use crate::{profile::Compiler, wgsl};

    let is_wgsl = profile.compiler == Compiler::Wgsl && wgsl::can_express(&profile.properties);
    if !is_wgsl || profile.injected.is_some() {
        return Ok(());
    }
    guarded("CubeCL's WGSL compiler", name, || {
        wgsl::validate(kernel, name, &profile.properties)
            .map_err(|error| Failure::new(LaunchError::from(error)))
    })
}

fn check_cube(
    program: &Program,
    shared_bytes: usize,
    profile: &Profile,
) -> Result<(), ResourceLimitError> {
    let (hardware, backtrace) = (&profile.properties.hardware, BackTrace::default());
    let (dim @ [x, y, z], max) = (program.cube_dim, hardware.max_cube_dim);
    if x > max.0 || y > max.1 || z > max.2 {
        Err(ResourceLimitError::CubeDim { requested: dim.into(), max, backtrace })
    } else if program.units() > hardware.max_units_per_cube as usize {
        let requested = program.units().try_into().unwrap_or(u32::MAX);
        Err(ResourceLimitError::Units { requested, max: hardware.max_units_per_cube, backtrace })
    } else if shared_bytes > hardware.max_shared_memory_size {
        Err(ResourceLimitError::SharedMemory {
            requested: shared_bytes,
            max: hardware.max_shared_memory_size,
            backtrace,
        })
    } else {
        Ok(())
    }
}
