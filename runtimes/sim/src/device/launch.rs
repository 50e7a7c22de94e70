//! One launch: lowering its kernel once, holding it to the profile's limits, and running it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cubecl::prelude::CubeKernel;
use cubecl_environment::backtrace::BackTrace;
use cubecl_environment::stream::StreamId;
use cubecl_runtime::kernel::define_kernel;
use cubecl_runtime::poison::DevicePoison;
use cubecl_runtime::server::{
    BufferBinding, CubeCount, KernelArguments, LaunchError, ResourceLimitError,
};

use super::allocation::window;
use super::failure::Failure;
use super::journal;
use super::server::SimServer;
use crate::exec::{self, Job, Window, read_tensors, state};
use crate::lower::{LowerError, STACK_BYTES, lower, stored_buffers};
use crate::profile::InjectedFault;
use crate::program::Program;
use crate::{FindingKind, Profile, lock};

/// The registers of one cube. Only huge local arrays come near it.
const MAX_REGISTER_BYTES: usize = 1 << 30;

pub(super) struct Compiled {
    name: String,
    /// The buffers that the IR stores to. What a launch declares can be wrong.
    stored: Vec<usize>,
    program: Result<Program, Failure>,
}

/// Runs `body`, and turns a panic in it into a failure.
fn guarded<T>(kernel: &str, body: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let message = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        Err(Failure::fault(format!(
            "the simulator panicked on `{kernel}`: {}",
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
    let program = guarded(&name, || {
        if let Some(source) = kernel.source() {
            return Err(Failure::refusal(format!(
                "`{}` is hand-written {}, and the simulator runs only CubeCL's IR",
                source.entrypoint_name, source.lang
            )));
        }
        let definition =
            define_kernel(kernel).map_err(|error| Failure::new(LaunchError::from(error)))?;
        stored = stored_buffers(&definition);
        let program = lower(&definition, profile).map_err(|error| match error {
            LowerError::Missing(reason) => Failure::missing(format!("`{name}`: {reason}")),
            LowerError::Refused(reason) => Failure::refusal(format!("`{name}`: {reason}")),
            LowerError::Unsupported(what) => Failure::unsupported(&name, &what),
        })?;
        check_cube(&program, profile).map_err(|error| Failure::new(LaunchError::from(error)))?;
        if program.units() == 0 {
            return Err(Failure::refusal(format!(
                "`{name}`: a cube of {:?} has no units",
                program.cube_dim
            )));
        }
        if program.registers * program.units() * 4 > MAX_REGISTER_BYTES {
            return Err(Failure::unsupported(&name, "more than 1 GiB of locals in one cube"));
        }
        Ok(Program { name: name.clone(), ..program })
    });
    Compiled { name, stored, program }
}

fn check_cube(program: &Program, profile: &Profile) -> Result<(), ResourceLimitError> {
    let (hardware, backtrace) = (&profile.properties.hardware, BackTrace::default());
    let (dim @ [x, y, z], max) = (program.cube_dim, hardware.max_cube_dim);
    if x > max.0 || y > max.1 || z > max.2 {
        Err(ResourceLimitError::CubeDim { requested: dim.into(), max, backtrace })
    } else if program.units() > hardware.max_units_per_cube as usize {
        let requested = program.units().try_into().unwrap_or(u32::MAX);
        Err(ResourceLimitError::Units { requested, max: hardware.max_units_per_cube, backtrace })
    } else if program.shared_bytes > hardware.max_shared_memory_size {
        Err(ResourceLimitError::SharedMemory {
            requested: program.shared_bytes,
            max: hardware.max_shared_memory_size,
            backtrace,
        })
    } else {
        Ok(())
    }
}

impl SimServer {
    pub(super) fn launch_kernel(
        &mut self,
        kernel: &dyn CubeKernel,
        count: &CubeCount,
        arguments: &KernelArguments,
        stream: StreamId,
        dry: bool,
    ) {
        let profile = &self.profile;
        let compiled = self
            .kernels
            .entry(kernel.id())
            .or_insert_with(|| {
                let compiled = on_deep_stack(|| compile(kernel, profile));
                let failure = || {
                    Failure::fault(
                        "the simulator could not start a thread to lower the kernel".into(),
                    )
                };
                Arc::new(compiled.unwrap_or_else(|| Compiled {
                    name: short_name(kernel.name()),
                    stored: Vec::new(),
                    program: Err(failure()),
                }))
            })
            .clone();
        if dry {
            return;
        }
        let buffers: Vec<&BufferBinding> = arguments.buffers().collect();
        let result = guarded(&compiled.name, || {
            let program = compiled.program.as_ref().map_err(Failure::again)?;
            self.compile_for_targets(kernel, &compiled.name, stream)?;
            self.run((kernel, program), count, arguments, &buffers, stream)
        });
        let Err(failure) = result else { return };
        let is_illegal =
            failure.findings.iter().any(|finding| finding.kind == FindingKind::OutOfBounds);
        if is_illegal && self.profile.injected == Some(InjectedFault::IllegalAddress) {
            self.poison = Some(DevicePoison::new("cuEventSynchronize failed with status 700"));
            return;
        }

        if failure.is_refusal() {
            journal::with(stream, |journal| journal.activity.refusals += 1);
        } else {
            for stream in self.concerned(stream, &buffers) {
                journal::with(stream, |journal| journal.failed(self.device, &failure));
            }
        }
        for (_, timer) in self.timers.values_mut().filter(|(owner, _)| *owner == stream) {
            *timer = Failure::report(vec![failure.clone()])
                .map_err(|error| (&error).into())
                .and(timer.clone());
        }
        // A launch that stores nowhere still must not fail in silence.
        let declared: Vec<&BufferBinding> = arguments.buffers_written(None).collect();
        let stored: Vec<&BufferBinding> =
            compiled.stored.iter().filter_map(|&position| buffers.get(position).copied()).collect();
        let claimed = [stored, declared, buffers].into_iter().find(|claimed| !claimed.is_empty());
        for binding in claimed.unwrap_or_default() {
            lock(&self.allocation(binding)).fail(window(binding), &failure);
        }
    }

    fn cube_count(&self, name: &str, count: &CubeCount) -> Result<[u32; 3], Failure> {
        let count = match count {
            &CubeCount::Static(x, y, z) => [x, y, z],
            CubeCount::Dynamic(binding) => {
                if let Some(failure) = self.failures([binding]).pop() {
                    return Err(failure.skipping(name));
                }
                let (allocation, window) = (self.allocation(binding), window(binding));
                let (allocation, bytes) =
                    (lock(&allocation), window.start..window.start + size_of::<[u32; 3]>());
                let is_unwritten =
                    |states: &[u8]| states.iter().any(|flags| flags & state::UNSOUND != 0);
                if bytes.end > window.end
                    || allocation.states.get(bytes.clone()).is_some_and(is_unwritten)
                {
                    return Err(Failure::fault(format!(
                        "[uninitialized] in `{name}`: its dynamic cube count must be three u32 that were written"
                    )));
                }
                bytemuck::pod_read_unaligned(&allocation.data[bytes])
            }
        };
        let max: [u32; 3] = self.profile.properties.hardware.max_cube_count.into();
        if count.iter().zip(max).any(|(&count, max)| count > max) {
            let device = &self.profile.properties.identity.name;
            return Err(Failure::refusal(format!(
                "`{name}`: a cube count of {count:?} is past {device}'s `max_cube_count` of {max:?}"
            )));
        }
        Ok(count)
    }

    fn check_bindings(&self, program: &Program, buffers: &[&BufferBinding]) -> Result<(), Failure> {
        let (name, device) = (&program.name, &self.profile.properties.identity.name);
        let (max, alignment) = (
            self.profile.properties.hardware.max_bindings,
            self.profile.binding_alignment as usize,
        );
        if buffers.len() != program.buffers().count() {
            return Err(Failure::fault(format!(
                "`{name}` takes {} buffers, but was given {}",
                program.buffers().count(),
                buffers.len()
            )));
        }
        if buffers.len() > max as usize {
            return Err(Failure::refusal(format!(
                "`{name}`: {} buffers are past {device}'s `max_bindings` of {max}",
                buffers.len()
            )));
        }
        for (position, (binding, memory)) in buffers.iter().zip(program.buffers()).enumerate() {
            let start = window(binding).start;
            if !start.is_multiple_of(alignment) {
                return Err(Failure::refusal(format!(
                    "`{name}`: buffer {position} starts at byte {start}, but {device} binds only at multiples of {alignment}"
                )));
            }
            if memory.read || lock(&self.allocation(binding)).is_missing() {
                self.failures([*binding])
                    .pop()
                    .map_or(Ok(()), |failure| Err(failure.skipping(name)))?;
            }
        }
        Ok(())
    }

    fn run(
        &self,
        (kernel, program): (&dyn CubeKernel, &Program),
        count: &CubeCount,
        arguments: &KernelArguments,
        buffers: &[&BufferBinding],
        stream: StreamId,
    ) -> Result<(), Failure> {
        let cube_count = self.cube_count(&program.name, count)?;
        self.check_bindings(program, buffers)?;
        if cube_count.contains(&0) {
            return Ok(());
        }
        let (mut ids, mut allocations, mut windows) = (Vec::new(), Vec::new(), Vec::new());
        for binding in buffers {
            let region =
                ids.iter().position(|&id| id == binding.memory.id()).unwrap_or_else(|| {
                    ids.push(binding.memory.id());
                    allocations.push(self.allocation(binding));
                    ids.len() - 1
                });
            windows.push(Window {
                region,
                start: window(binding).start,
                len: window(binding).len(),
            });
        }
        let mut allocations: Vec<_> =
            allocations.iter().map(|allocation| lock(allocation)).collect();
        let bytes = bytemuck::cast_slice(&arguments.info.data);
        let outcome = exec::run(&Job {
            program,
            profile: &self.profile,
            settings: &self.settings(stream),
            cube_count,
            arguments: bytes,
            tensors: read_tensors(program, bytes),
            allocations: allocations.iter().map(|allocation| allocation.snapshot()).collect(),
            buffers: windows.clone(),
        });
        journal::with(stream, |journal| {
            journal.activity.launches += 1;
            journal.activity.matrix_products += outcome.matrix_products;
        });
        let names: Vec<_> = allocations.iter().map(|allocation| &allocation.label).collect();
        let launch = (kernel.id(), cube_count, bytes, names);
        for stream in self.concerned(stream, buffers) {
            journal::with(stream, |journal| journal.ran(&launch));
        }

        for (region, pages) in outcome.writes {
            let allocation = &mut *allocations[region];
            pages.merge(&mut allocation.data, &mut allocation.states);
            allocation.settle();
        }
        for (window, _) in
            windows.iter().zip(program.buffers()).filter(|(_, memory)| memory.written)
        {
            allocations[window.region].clear_refusals(&(window.start..window.start + window.len));
        }
        match outcome.unreachable {
            _ if !outcome.findings.is_empty() => Err(Failure::found(outcome.findings)),
            Some(source) => Err(Failure::fault(format!(
                "`{}` reached code that it declares unreachable:\n      {}",
                program.name,
                source.join("\n      ")
            ))),
            None => Ok(()),
        }
    }
}
