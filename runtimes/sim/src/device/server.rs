//! CubeCL's `Server`, over plain host memory.
//!
//! There is no pool: each allocation is its own, so its bounds are exact and it starts unwritten.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use cubecl_common::device::{DeviceId, DeviceService, ServerUtilitiesHandle, ServiceId};
use cubecl_common::profile::{Duration, Instant, ProfileDuration};
use cubecl_core::bytes::Bytes;
use cubecl_core::prelude::{CubeKernel, KernelId};
use cubecl_environment::backtrace::BackTrace;
use cubecl_environment::future::DynFut;
use cubecl_environment::stream::StreamId;
use cubecl_runtime::dry_run::LaunchMode;
use cubecl_runtime::logging::ServerLogger;
use cubecl_runtime::memory_management::{
    ManagedMemoryHandle, ManagedMemoryId, MemoryAllocationMode, MemoryPoolKind, MemoryPoolReport,
    MemoryPoolsReport, MemoryUsage, StreamMemoryReport,
};
use cubecl_runtime::poison::DevicePoison;
use cubecl_runtime::server::{
    BufferBinding, CopyDescriptor, CubeCount, IoError, KernelArguments, ProfileError,
    ProfilingToken, Server, ServerCommunication, ServerError, ServerStorage, ServerUtilities,
};
use cubecl_runtime::storage::{ComputeStorage, ManagedResource, StorageHandle, StorageId};

use super::allocation::{Allocation, window};
use super::compiled::Compiled;
use super::failure::Failure;
use super::journal;
use super::launcher_reads;
use super::pitch::Pitch;
use super::registry::profile_at;
use super::witness::{self, End, Launch, WITNESS};
use crate::explain::Recording;
use crate::profile::InjectedFault;
use crate::{Profile, lock};
use ruda_test_engine::memory::state;

struct Entry {
    handle: ManagedMemoryHandle,
    allocation: Arc<Mutex<Allocation>>,
    size: u64,
    stream: StreamId,
    mode: MemoryAllocationMode,
}

/// The state of one simulated device.
pub struct SimServer {
    pub(super) device: DeviceId,
    pub(super) profile: Arc<Profile>,
    pub(super) kernels: HashMap<KernelId, Arc<Compiled>>,
    pub(super) compilations: HashMap<(KernelId, crate::Target), Result<crate::Compilation, String>>,
    /// An injected fault has killed the device.
    pub(super) poison: Option<DevicePoison>,
    pub(super) scoped: HashMap<StreamId, Arc<crate::Settings>>,
    utilities: Arc<ServerUtilities>,
    pitch: Pitch,
    entries: HashMap<ManagedMemoryId, Entry>,
    /// The cost of the allocations made since dropped ones were last freed, and what it may reach.
    garbage: (u64, u64),
    modes: HashMap<StreamId, MemoryAllocationMode>,
    /// When each open profile began, or the failure of a launch inside it, which leaves it no time.
    pub(super) timers: HashMap<ProfilingToken, (StreamId, Result<Instant, ProfileError>)>,
    tokens: u64,
}

/// What an allocation costs beyond its bytes, so that many tiny ones are freed too.
const ENTRY_BYTES: u64 = 4096;
/// What CubeCL's CUDA and HIP runtimes give for a timing window that they cannot read back.
const UNREADABLE: Duration = Duration::from_secs(3600);

impl std::fmt::Debug for SimServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.profile.properties.identity.name)
    }
}

impl SimServer {
    pub(super) fn settings(&self, stream: StreamId) -> Arc<crate::Settings> {
        self.scoped.get(&stream).cloned().unwrap_or_else(|| crate::settings::defaults().clone())
    }

    /// The threads that a launch concerns: its own, and those that made its buffers.
    pub(super) fn concerned(&self, stream: StreamId, buffers: &[&BufferBinding]) -> Vec<StreamId> {
        let owners = buffers.iter().filter_map(|binding| self.entries.get(&binding.memory.id()));
        let mut streams: Vec<_> = owners.map(|entry| entry.stream).chain([stream]).collect();
        streams.sort_unstable();
        streams.dedup();
        streams
    }

    /// What every wait for a dead device gives.
    fn wait(&self) -> Result<(), ServerError> {
        self.poison.clone().map_or(Ok(()), |poison| Err(poison.into()))
    }

    pub(super) fn allocation(&self, binding: &BufferBinding) -> Arc<Mutex<Allocation>> {
        let unknown = || {
            Arc::new(Mutex::new(Allocation::missing(Failure::fault(
                "the handle was never allocated on this device".into(),
            ))))
        };
        self.entries
            .get(&binding.memory.id())
            .map_or_else(unknown, |entry| entry.allocation.clone())
    }

    pub(super) fn failures<'a>(
        &self,
        bindings: impl IntoIterator<Item = &'a BufferBinding>,
    ) -> Vec<Failure> {
        let mut failures: Vec<Failure> = Vec::new();
        for binding in bindings {
            for failure in lock(&self.allocation(binding)).failures(&window(binding)) {
                if !failures.iter().any(|known| known.is_same(failure)) {
                    failures.push(failure.clone());
                }
            }
        }
        failures
    }

    /// Frees what has been dropped. The next sweep waits for as many bytes as there are entries'
    /// worth, so sweeping costs no more than allocating.
    fn sweep(&mut self) {
        self.entries.retain(|_, entry| !entry.handle.is_free());
        self.garbage = (0, self.entries.len() as u64 * ENTRY_BYTES);
    }

    fn allocate(&mut self, id: ManagedMemoryId, size: u64) -> Result<Allocation, ServerError> {
        let padded = lock(&self.pitch.padding).remove(&id).unwrap_or_default();
        let (name, limit) =
            (&self.profile.properties.identity.name, self.profile.properties.memory.max_page_size);
        if size > limit {
            let description = format!(
                "cannot allocate {size} bytes: the limit on {name} is {limit} bytes a buffer (`max_page_size`)"
            );
            return Err(IoError::Unknown { description, backtrace: BackTrace::default() }.into());
        }
        let mut allocation = Allocation::new(size as usize)
            .ok_or(IoError::OutOfMemory { size, backtrace: BackTrace::default() })?;
        for rows in padded {
            for start in (0..rows.count).map(|row| rows.start + row * rows.pitch) {
                allocation
                    .memory
                    .states
                    .change(start + rows.width..start + rows.pitch, |flags| flags | state::PADDING);
            }
        }
        Ok(allocation)
    }

    fn read_now(
        &self,
        descriptors: &[CopyDescriptor],
        stream: StreamId,
    ) -> Result<Vec<Bytes>, ServerError> {
        for descriptor in descriptors {
            let allocation = self.allocation(&descriptor.handle);
            let findings = lock(&allocation).take_deferred(descriptor);
            if let Some((first, witness)) = findings.first().zip(WITNESS.get()) {
                let device = &self.profile.properties.identity.name;
                witness.sees(Launch {
                    stream,
                    device,
                    kernel: &first.kernel,
                    end: End::Found(&findings),
                });
                lock(&allocation).fail(window(&descriptor.handle), &Failure::found(findings));
            }
        }
        let failures = self.failures(descriptors.iter().map(|descriptor| &descriptor.handle));
        for CopyDescriptor { handle, .. } in descriptors {
            for stream in self.concerned(stream, &[handle]) {
                journal::with(stream, |journal| {
                    journal.unread.read(handle.memory.id().value);
                    journal.recording.iter_mut().for_each(Recording::host_reads);
                    journal.follower.iter().for_each(|follower| lock(follower).host_reads());
                });
            }
        }
        self.wait().and(journal::with(stream, |journal| journal.report(failures)))?;
        let read = |descriptor: &CopyDescriptor| {
            let allocation = self.allocation(&descriptor.handle);
            let (allocation, streams) =
                (lock(&allocation), self.concerned(stream, &[&descriptor.handle]));
            let bytes = allocation.read(descriptor).and_then(|mut bytes| {
                launcher_reads::read(&streams, (&allocation, descriptor), &mut bytes)
                    .map(|()| bytes)
            });
            bytes.map_err(|reason| ServerError::Generic { reason, backtrace: BackTrace::default() })
        };
        descriptors.iter().map(read).collect()
    }
}

impl DeviceService for SimServer {
    fn init(device: DeviceId) -> Self {
        let profile = profile_at(device);
        let pitch = Pitch {
            alignment: profile.properties.memory.alignment as usize,
            padded: profile.padded_rows,
            padding: Arc::default(),
        };
        let (service, properties) = (ServiceId::of::<Self>(device), profile.properties.clone());
        let (utilities, _) = ServerUtilities::init(
            service,
            "sim",
            properties,
            Default::default(),
            Arc::new(witness::logger()),
            pitch.clone(),
        );
        Self {
            device,
            profile,
            pitch,
            utilities: Arc::new(utilities),
            kernels: HashMap::new(),
            compilations: HashMap::new(),
            poison: None,
            scoped: HashMap::new(),
            entries: HashMap::new(),
            garbage: (0, 0),
            modes: HashMap::new(),
            timers: HashMap::new(),
            tokens: 0,
        }
    }

    fn utilities(&self) -> ServerUtilitiesHandle {
        self.utilities.clone()
    }
}

impl ServerCommunication for SimServer {}

impl Server for SimServer {
    fn initialize_memory(
        &mut self,
        handle: ManagedMemoryHandle,
        size: u64,
        stream: StreamId,
    ) -> Result<(), ServerError> {
        self.garbage.0 = self.garbage.0.saturating_add(size).saturating_add(ENTRY_BYTES);
        if self.garbage.0 > self.garbage.1 {
            self.sweep();
        }
        let id = handle.descriptor().id;
        let (allocation, size, result) = match self.allocate(id, size) {
            Ok(allocation) => (allocation, size, Ok(())),
            Err(error) => (Allocation::missing(Failure::new(error.clone())), 0, Err(error)),
        };
        let mode = self.modes.get(&stream).copied().unwrap_or_default();
        self.entries.insert(
            id,
            Entry { handle, allocation: Arc::new(Mutex::new(allocation)), size, stream, mode },
        );
        result
    }

    fn logger(&self) -> Arc<ServerLogger> {
        self.utilities.logger.clone()
    }

    fn utilities(&self) -> Arc<ServerUtilities> {
        self.utilities.clone()
    }

    fn read(
        &mut self,
        descriptors: Vec<CopyDescriptor>,
        stream: StreamId,
    ) -> DynFut<Result<Vec<Bytes>, ServerError>> {
        Box::pin(std::future::ready(self.read_now(&descriptors, stream)))
    }

    fn write(&mut self, descriptors: Vec<(CopyDescriptor, Bytes)>, stream: StreamId) {
        for (descriptor, bytes) in descriptors {
            if let Some(follower) = journal::with(stream, |journal| journal.follower.clone()) {
                lock(&follower).host_writes(descriptor.handle.memory.id().value);
            }
            // Lazy bytes may be read from this very allocation, so they are fetched before it is locked.
            let (bytes, allocation): (&[u8], _) = (&bytes, self.allocation(&descriptor.handle));
            let mut allocation = lock(&allocation);
            if let Err(reason) = allocation.write(&descriptor, bytes) {
                allocation.fail(
                    window(&descriptor.handle),
                    &Failure::fault(format!("a write from the host failed: {reason}")),
                );
            }
        }
    }

    fn sync(
        &mut self,
        handles: Vec<BufferBinding>,
        stream: StreamId,
    ) -> DynFut<Result<(), ServerError>> {
        // A wait for the whole device names no buffer, so it gives the faults that no read has.
        let result = match handles.is_empty() {
            true => journal::with(stream, |journal| {
                journal.report(journal.unreported(Some(self.device)))
            }),
            false => self.check(handles, stream),
        };
        Box::pin(std::future::ready(self.wait().and(result)))
    }

    fn check(&mut self, handles: Vec<BufferBinding>, stream: StreamId) -> Result<(), ServerError> {
        let failures = self.failures(&handles);
        journal::with(stream, |journal| journal.report(failures))
    }

    // SAFETY: nothing here relies on the caller. Every access of the kernel is checked.
    #[allow(unsafe_code)]
    unsafe fn launch(
        &mut self,
        kernel: Box<dyn CubeKernel>,
        count: CubeCount,
        arguments: KernelArguments,
        stream: StreamId,
        mode: LaunchMode,
    ) {
        let Some(witness) = WITNESS.get().filter(|_| !mode.is_skipped()) else {
            return self.launch_kernel(&*kernel, &count, &arguments, stream, mode.is_skipped());
        };
        // The latest timer is the one that `witness::logger` has CubeCL put around this launch. It is set aside,
        // because a launch that fails also fails the open timers, and CubeCL would panic at that.
        let own_timer = self.timers.remove_entry(&ProfilingToken { id: self.tokens });
        witness.begins(stream, &self.profile.properties.identity.name, kernel.name());
        self.launch_kernel(&*kernel, &count, &arguments, stream, false);
        witness.ends(&self.profile.properties.identity.name);
        self.timers.extend(own_timer);
    }

    fn flush(&mut self, _: StreamId) -> Result<(), ServerError> {
        Ok(())
    }

    fn memory_report(&mut self, stream: StreamId) -> Option<StreamMemoryReport> {
        self.sweep();
        let pool = |kind, mode: MemoryAllocationMode| {
            let sizes = self
                .entries
                .values()
                .filter(|entry| entry.stream == stream && entry.mode as u8 == mode as u8)
                .map(|entry| entry.size);
            let (pages, bytes) = (sizes.clone().count() as u64, sizes.clone().sum());
            let usage = MemoryUsage {
                number_allocs: pages,
                bytes_in_use: bytes,
                bytes_padding: 0,
                bytes_reserved: bytes,
            };
            MemoryPoolReport {
                kind,
                usage,
                pages,
                pages_peak: pages,
                pages_unmapped: 0,
                largest_alloc: sizes.max().unwrap_or(0),
            }
        };
        let pools = MemoryPoolsReport {
            dynamic: vec![pool(MemoryPoolKind::Direct, MemoryAllocationMode::Auto)],
            persistent: pool(MemoryPoolKind::Persistent, MemoryAllocationMode::Persistent),
            dedicated: pool(MemoryPoolKind::Direct, MemoryAllocationMode::Dedicated),
        };
        Some(StreamMemoryReport { stream, pools, auxiliary: Vec::new() })
    }

    fn stream_ids(&self) -> Vec<StreamId> {
        self.entries
            .values()
            .map(|entry| entry.stream)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    fn memory_cleanup(&mut self, _: StreamId) -> Result<(), ServerError> {
        self.sweep();
        Ok(())
    }

    fn start_profile(&mut self, stream: StreamId) -> Result<ProfilingToken, ServerError> {
        self.tokens += 1;
        let token = ProfilingToken { id: self.tokens };
        self.timers.insert(token, (stream, Ok(Instant::now())));
        Ok(token)
    }

    fn end_profile(
        &mut self,
        _: StreamId,
        token: ProfilingToken,
    ) -> Result<ProfileDuration, ProfileError> {
        let (_, start) = self
            .timers
            .remove(&token)
            .ok_or(ProfileError::NotRegistered { backtrace: BackTrace::default() })?;
        let is_unreadable = self.poison.is_some()
            || self.profile.injected == Some(InjectedFault::UnreadableWindows);
        let end = Instant::now() + if is_unreadable { UNREADABLE } else { Duration::ZERO };
        Ok(ProfileDuration::new_system_time(start?, end))
    }

    fn allocation_mode(&mut self, mode: MemoryAllocationMode, stream: StreamId) {
        self.modes.insert(stream, mode);
    }
}

/// What `Client::get_resource` gives: the allocation itself. CubeCL allocates through a storage
/// only for a pool, so the rest of this trait has nothing to do.
pub struct NoPool;

impl ComputeStorage for NoPool {
    type Resource = Arc<Mutex<Allocation>>;

    fn alignment(&self) -> usize {
        1
    }

    fn get(&mut self, _: &StorageHandle) -> Result<Self::Resource, IoError> {
        Err(IoError::UnsupportedIoOperation { backtrace: BackTrace::default() })
    }

    fn alloc(&mut self, _: u64) -> Result<StorageHandle, IoError> {
        Err(IoError::UnsupportedIoOperation { backtrace: BackTrace::default() })
    }

    fn dealloc(&mut self, _: StorageId) {}

    fn flush(&mut self) {}

    fn bytes_allocated(&self) -> u64 {
        0
    }
}

impl ServerStorage for SimServer {
    type Storage = NoPool;

    fn get_resource(
        &mut self,
        binding: BufferBinding,
        _: StreamId,
    ) -> Result<ManagedResource<Arc<Mutex<Allocation>>>, ServerError> {
        let allocation = self.allocation(&binding);
        Ok(ManagedResource::new(binding.memory, allocation))
    }
}
