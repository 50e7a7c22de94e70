//! One launch: holding it to the profile's limits, and running it.

use std::sync::{Arc, Mutex};

use cubecl_core::prelude::CubeKernel;
use cubecl_environment::stream::StreamId;
use cubecl_runtime::poison::DevicePoison;
use cubecl_runtime::server::{BufferBinding, CubeCount, KernelArguments};
use ruda_test_engine::program::Intent;
use ruda_test_engine::{Job, Window};

use super::allocation::{Allocation, window};
use super::compiled::{Compiled, guarded};
use super::execute::{Ran, Ready, execute};
use super::failure::Failure;
use super::journal;
use super::lineage::extend_lineages;
use super::runnable::Runnable;
use super::second_opinion::SecondOpinion;
use super::server::SimServer;
use super::twins::twins;
use super::unread::{Unread, Write};
use super::witness::{End, Launch, WITNESS};
use crate::language::Language;
use crate::profile::InjectedFault;
use crate::{Allowance, FindingKind, lock};

/// The number of an allocation that lasts for one launch.
const NO_HANDLE: usize = usize::MAX;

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
                Arc::new(Compiled::new(kernel, arguments.buffers().count(), profile))
            })
            .clone();
        if dry {
            return;
        }
        let buffers: Vec<&BufferBinding> = arguments.buffers().collect();
        let result = guarded("the simulator", &compiled.name, || {
            let program = compiled.program.as_ref().map_err(Failure::again)?;
            self.compile_for_targets(kernel, &compiled.name, stream)?;
            self.run((kernel, &compiled.name, program), count, arguments, &buffers, stream)
        });
        if let Some(witness) = WITNESS.get() {
            let end = match &result {
                Ok(allowed) => allowed.as_deref().map(End::Checked),
                Err(failure) => Some(failure.end()),
            };
            let (device, kernel) = (&self.profile.properties.identity.name, &compiled.name);
            end.into_iter().for_each(|end| witness.sees(Launch { stream, device, kernel, end }));
        }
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
        let is_shared = self.profile.injected == Some(InjectedFault::SharedWindows);
        for (_, timer) in self.timers.values_mut().filter(|(of, _)| is_shared || *of == stream) {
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
                if bytes.end > window.end || !allocation.memory.states.is_sound(bytes.clone()) {
                    return Err(Failure::fault(format!(
                        "[uninitialized] in `{name}`: its dynamic cube count must be three u32 that were written"
                    )));
                }
                bytemuck::pod_read_unaligned(&allocation.memory.data[bytes])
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

    fn check_bindings(
        &self,
        name: &str,
        runnable: &Runnable,
        buffers: &[&BufferBinding],
    ) -> Result<(), Failure> {
        let program = &runnable.kernel.program;
        let device = &self.profile.properties.identity.name;
        let (max, alignment) = (
            self.profile.properties.hardware.max_bindings,
            self.profile.binding_alignment as usize,
        );
        let (taken, given) =
            (program.buffers().count() - usize::from(runnable.binds_bytes()), buffers.len());
        if given != taken {
            return Err(Failure::fault(format!(
                "`{name}` takes {taken} buffers, but was given {given}"
            )));
        }
        // A shader's own bindings have been counted by their kinds.
        if given > max as usize && runnable.kernel.language == Language::Cubecl {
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

    /// Gives the allowances that the launch needed, or `None` if it had no cube.
    fn run(
        &self,
        (kernel, name, runnable): (&dyn CubeKernel, &str, &Runnable),
        count: &CubeCount,
        arguments: &KernelArguments,
        buffers: &[&BufferBinding],
        stream: StreamId,
    ) -> Result<Option<Vec<Allowance>>, Failure> {
        let program = runnable.kernel.executable.program();
        let cube_count = self.cube_count(name, count)?;
        self.check_bindings(name, runnable, buffers)?;
        if cube_count.contains(&0) {
            return Ok(None);
        }
        let (mut ids, mut allocations, mut windows) = (Vec::new(), Vec::new(), Vec::new());
        for binding in buffers {
            let region =
                ids.iter().position(|&id| id == binding.memory.id().value).unwrap_or_else(|| {
                    ids.push(binding.memory.id().value);
                    allocations.push(self.allocation(binding));
                    ids.len() - 1
                });
            windows.push(Window {
                region,
                start: window(binding).start,
                len: window(binding).len(),
            });
        }
        let bytes = bytemuck::cast_slice(&arguments.info.data);
        if runnable.binds_bytes() {
            windows.push(Window { region: ids.len(), start: 0, len: bytes.len() });
            ids.push(NO_HANDLE);
            allocations.push(Arc::new(Mutex::new(Allocation::holding(bytes))));
        }
        let (job_arguments, tensors) = runnable.unpack(bytes, &windows)?;
        let mut allocations: Vec<_> =
            allocations.iter().map(|allocation| lock(allocation)).collect();
        // For each allocation, whether the kernel reads it and whether it writes it.
        let mut uses = vec![(false, false); allocations.len()];
        for (window, memory) in windows.iter().zip(program.buffers()) {
            let (is_read, is_written) = &mut uses[window.region];
            (*is_read, *is_written) = (*is_read || memory.read, *is_written || memory.written);
        }
        for (allocation, &(is_read, _)) in
            allocations.iter_mut().zip(&uses).filter(|(_, uses)| uses.1)
        {
            let Allocation { leftovers, memory, .. } = &mut **allocation;
            leftovers.before_writing(memory, is_read);
        }
        let twins = twins((name, program), &windows, &allocations, &uses);
        let settings = self.settings(stream);
        let plane_size = runnable.plane_size(name, settings.plane_size, &self.profile)?;
        let job = Job {
            executable: runnable.kernel.varied(settings.variation),
            hardware: self.profile.hardware(plane_size),
            options: settings.options(),
            cube_count,
            arguments: &job_arguments,
            tensors,
            allocations: allocations.iter().map(|allocation| &allocation.memory).collect(),
            buffers: windows.clone(),
        };
        let second_opinion = runnable
            .as_wgsl
            .as_ref()
            .filter(|_| settings.variation.is_none())
            .map(|as_wgsl| SecondOpinion::of(as_wgsl, &job))
            .transpose()?;
        let streams = self.concerned(stream, buffers);
        let Ran { outcome, findings, unreachable, allowed } = execute(Ready {
            kernel: &runnable.kernel,
            job,
            compiler: self.profile.compiler,
            allowances: &settings.allowances,
            allocations: ids
                .iter()
                .zip(&allocations)
                .map(|(&id, allocation)| (id, &allocation.label))
                .collect(),
            streams: &streams,
        });
        journal::with(stream, |journal| {
            journal.activity.launches += 1;
            journal.activity.matrix_products += outcome.matrix_products;
        });
        let names: Vec<_> = allocations.iter().map(|allocation| &allocation.label.name).collect();
        let launch = (kernel.id(), cube_count, bytes, names);
        let note = |unread: &mut Unread| {
            for (position, (window, memory)) in windows.iter().zip(program.buffers()).enumerate() {
                let (id, label) = (ids[window.region], &allocations[window.region].label);
                // What a kernel both reads and writes is its scratch, unless the test made it. A counter or a flag that
                // its units act on is that all the same.
                let is_acted_on = program.atomics().any(|atomic| {
                    let intent = atomic.habit.intent;
                    atomic.address.memory.0 == position
                        && matches!(intent, Intent::Take { .. } | Intent::Poll)
                });
                if is_acted_on || memory.read && !(memory.written && label.element_size.is_some()) {
                    unread.read(id);
                } else if memory.written
                    && outcome.changes[window.region].is_any()
                    && findings.is_empty()
                {
                    let (kernel, name) = (name.into(), label.name.clone().or(memory.name.clone()));
                    unread.wrote(id, Write { kernel, position, name });
                }
            }
        };
        for concerned in streams {
            journal::with(concerned, |journal| {
                journal.ran(runnable.kernel.function, &launch);
                note(&mut journal.unread);
                twins.iter().for_each(|(pair, are_same)| {
                    *journal.twins.entry(pair.clone()).or_insert(true) &= are_same
                });
            });
        }

        let lineages = allocations.iter_mut().map(|allocation| &mut allocation.lineage);
        extend_lineages((kernel.id(), cube_count, bytes), (&windows, &ids), lineages, &uses);
        for ((changes, allocation), &(_, is_written)) in
            outcome.changes.into_iter().zip(&mut allocations).zip(&uses)
        {
            let Allocation { leftovers, memory, .. } = &mut **allocation;
            changes.apply(memory);
            if is_written {
                leftovers.after_writing(memory);
            }
        }
        for (window, _) in
            windows.iter().zip(program.buffers()).filter(|(_, memory)| memory.written)
        {
            allocations[window.region].clear_refusals(&(window.start..window.start + window.len));
        }
        if let Some(other) = second_opinion.filter(|_| findings.is_empty()) {
            other.compare(name, allocations.iter().map(|allocation| &allocation.memory))?;
        }
        let sources = Vec::from_iter(windows.iter().filter(|window| uses[window.region].0));
        let is_fresh = |window: &&Window| {
            !uses[window.region].1
                && allocations[window.region].is_unwritten(window.start..window.start + window.len)
        };
        let only_moves_garbage = WITNESS.get().is_some()
            && !findings.is_empty()
            && findings.iter().all(|finding| finding.kind == FindingKind::Uninitialized)
            && !sources.is_empty()
            && sources.iter().all(is_fresh);
        if only_moves_garbage {
            for window in windows.iter().filter(|window| uses[window.region].1) {
                allocations[window.region]
                    .defer(window.start..window.start + window.len, &findings);
            }
            return Ok(Some(allowed));
        }
        match unreachable {
            _ if !findings.is_empty() => Err(Failure::found(findings)),
            Some(source) => Err(Failure::fault(format!(
                "`{name}` reached code that it declares unreachable:\n      {}",
                source.join("\n      ")
            ))),
            None => Ok(Some(allowed)),
        }
    }
}
