//! CubeCL's `Server`. It finds the context and the buffers of each call, and passes that on to a simulated device.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use cubecl_common::device::{DeviceId, DeviceService, ServerUtilitiesHandle, ServiceId};
use cubecl_common::profile::{Duration, Instant, ProfileDuration};
use cubecl_core::bytes::Bytes;
use cubecl_core::client::Client;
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
use ruda_test_sim::{Binding, Buffer, BufferId, Cause, Context, Device, Failure, Target, View};

use super::compiled::{Built, Compiled};
use super::errors::server_error;
use super::inject::InjectedFault;
use super::pitch::{Pitch, Rows};
use super::profile::Profile;
use super::registry::{REGISTRY, profile_at};
use super::streams::STREAMS;
use super::waiting::timing_logger;

struct Entry {
    handle: ManagedMemoryHandle,
    buffer: Buffer,
    size: u64,
    mode: MemoryAllocationMode,
    /// The stream that allocated it.
    stream: StreamId,
    /// The other streams whose buffers the latest launch into it used. Their hooks are told of a read of it too.
    sharers: Vec<StreamId>,
}

/// The state of one simulated device.
pub struct SimServer {
    pub(super) device: Device,
    pub(super) profile: Arc<Profile>,
    pub(super) kernels: HashMap<KernelId, Arc<Compiled>>,
    pub(super) compilations: HashMap<(KernelId, Target), Result<Arc<Built>, String>>,
    /// An injected fault has killed the device.
    pub(super) poison: Option<DevicePoison>,
    /// The context of each stream that is in a scope, as far as this device's queue has come.
    pub(super) scoped: HashMap<StreamId, Context>,
    is_synchronous: bool,
    utilities: Arc<ServerUtilities>,
    pitch: Pitch,
    entries: HashMap<ManagedMemoryId, Entry>,
    /// The cost of the allocations made since dropped ones were last freed, and what it may reach.
    garbage: (u64, u64),
    modes: HashMap<StreamId, MemoryAllocationMode>,
    /// When each open timing window began, or the failure of a launch inside it, which leaves it no time.
    pub(super) timers: HashMap<ProfilingToken, (StreamId, Result<Instant, ProfileError>)>,
    tokens: u64,
}

/// What an allocation costs beyond its bytes, so that many tiny ones are freed too.
const ENTRY_BYTES: u64 = 4096;
/// What CubeCL's CUDA and HIP runtimes give for a timing window that they cannot read back.
const UNREADABLE: Duration = Duration::from_secs(3600);

impl std::fmt::Debug for SimServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.device.name)
    }
}

/// The device of a client, if it is simulated.
pub(super) fn simulated_device(client: &Client) -> Option<DeviceId> {
    let service = client.service_id();
    (service == ServiceId::of::<SimServer>(service.device)).then_some(service.device)
}

/// The bytes of its allocation that a binding covers. Offsets that cross give none.
pub(super) fn window(binding: &BufferBinding) -> Range<usize> {
    let end = binding.size.saturating_sub(binding.offset_end.unwrap_or(0));
    binding.offset_start.unwrap_or(0).min(end) as usize..end as usize
}

/// Joins runs of bytes in memory that a caller can cast to a slice of any element type.
fn aligned(runs: &[&[u8]]) -> Bytes {
    let len: usize = runs.iter().map(|run| run.len()).sum();
    let mut bytes = Bytes::from_elems(Vec::<u128>::with_capacity(len.div_ceil(size_of::<u128>())));
    runs.iter().for_each(|run| bytes.extend_from_byte_slice_aligned(run, align_of::<u128>()));
    bytes
}

impl SimServer {
    /// The context of a call on `stream`, which concerns these `others` too.
    pub(super) fn context(&self, stream: StreamId, others: &[StreamId]) -> Context {
        let mut context = match self.scoped.get(&stream) {
            Some(scoped) => scoped.clone(),
            None => STREAMS.lock().get(stream).base.clone(),
        };
        for other in others {
            // A buffer may outlive the thread that made it, and there is then nobody to tell.
            let base = || Some(STREAMS.lock().all.get(other)?.base.clone());
            self.scoped.get(other).cloned().or_else(base).inspect(|other| context.include(other));
        }
        context
    }

    /// The streams other than `own` that made these buffers. A launch on them concerns those, since a test may launch on
    /// a thread that it has spawned.
    pub(super) fn owners(&self, buffers: &[&BufferBinding], own: StreamId) -> Vec<StreamId> {
        let entries = buffers.iter().filter_map(|binding| self.entries.get(&binding.memory.id()));
        let others = entries.map(|entry| entry.stream).filter(|&stream| stream != own);
        others.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// Notes the other streams whose hooks must be told when these outputs are read.
    pub(super) fn share(&mut self, outputs: &[&BufferBinding], others: &[StreamId]) {
        for output in outputs {
            self.entries
                .entry(output.memory.id())
                .and_modify(|entry| entry.sharers = others.into());
        }
    }

    pub(super) fn binding(&self, binding: &BufferBinding) -> Binding {
        let id = binding.memory.id();
        let unknown = || {
            let failure =
                Failure::new(Cause::Failed, "the handle was never allocated on this device");
            Buffer::missing(BufferId(id.value), failure)
        };
        let buffer = self.entries.get(&id).map_or_else(unknown, |entry| entry.buffer.clone());
        Binding { buffer, window: window(binding) }
    }

    fn view<'a>(&self, descriptor: &'a CopyDescriptor) -> View<'a> {
        let CopyDescriptor { handle, shape, strides, elem_size, .. } = descriptor;
        View { binding: self.binding(handle), shape, strides, element_size: *elem_size }
    }

    /// Fails if an injected fault has killed the device, as every wait then must.
    fn check_poison(&self) -> Result<(), ServerError> {
        self.poison.clone().map_or(Ok(()), |poison| Err(poison.into()))
    }

    /// Frees what has been dropped. The next sweep waits for as many bytes as there are entries'
    /// worth, so sweeping costs no more than allocating.
    fn sweep(&mut self) {
        self.entries.retain(|_, entry| !entry.handle.is_free());
        self.garbage = (0, self.entries.len() as u64 * ENTRY_BYTES);
    }

    fn read_now(
        &self,
        descriptors: &[CopyDescriptor],
        stream: StreamId,
    ) -> Result<Vec<Bytes>, ServerError> {
        let (mut all, mut failures) = (Vec::new(), Vec::new());
        for descriptor in descriptors {
            let entry = self.entries.get(&descriptor.handle.memory.id());
            let others =
                entry.into_iter().flat_map(|entry| entry.sharers.iter().chain([&entry.stream]));
            let others = Vec::from_iter(others.copied().filter(|&other| other != stream));
            match self.device.read(&self.context(stream, &others), &self.view(descriptor), aligned)
            {
                Ok(bytes) => all.push(bytes),
                Err(own) => failures.extend(own),
            }
        }
        self.check_poison()?;
        if failures.is_empty() { Ok(all) } else { Err(server_error(failures)) }
    }
}

impl DeviceService for SimServer {
    fn init(device: DeviceId) -> Self {
        let profile = profile_at(device);
        let is_synchronous = REGISTRY.lock().is_synchronous;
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
            Arc::new(if is_synchronous { timing_logger() } else { ServerLogger::default() }),
            pitch.clone(),
        );
        Self {
            device: Device::new(profile.gpu().expect("only a valid profile gets a device")),
            profile,
            is_synchronous,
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
        let padded = self.pitch.padding.lock().remove(&id).unwrap_or_default();
        let (buffer, size, result) = match self.device.allocate(BufferId(id.value), size) {
            Ok(buffer) => {
                buffer.mark_padding(&mut padded.into_iter().flat_map(Rows::gaps));
                (buffer, size, Ok(()))
            }
            Err(failure) => {
                let (description, backtrace) = (failure.to_string(), BackTrace::default());
                let error = IoError::Unknown { description, backtrace };
                (Buffer::missing(BufferId(id.value), failure), 0, Err(error.into()))
            }
        };
        let mode = self.modes.get(&stream).copied().unwrap_or_default();
        self.entries.insert(id, Entry { handle, buffer, size, mode, stream, sharers: Vec::new() });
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
        let context = self.context(stream, &[]);
        for (descriptor, bytes) in descriptors {
            self.device.write(&context, &self.view(&descriptor), &bytes);
        }
    }

    fn sync(
        &mut self,
        handles: Vec<BufferBinding>,
        stream: StreamId,
    ) -> DynFut<Result<(), ServerError>> {
        let result = match handles.is_empty() {
            true => self.device.wait(&self.context(stream, &[])).map_err(server_error),
            false => self.check(handles, stream),
        };
        Box::pin(std::future::ready(self.check_poison().and(result)))
    }

    fn check(&mut self, handles: Vec<BufferBinding>, stream: StreamId) -> Result<(), ServerError> {
        let bindings = Vec::from_iter(handles.iter().map(|handle| self.binding(handle)));
        self.device.check(&self.context(stream, &[]), &bindings).map_err(server_error)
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
        if mode.is_skipped() {
            return drop(self.compiled(&*kernel, &arguments));
        }
        // On a synchronous device, the latest timer is the one that CubeCL has put around this launch. It is set aside,
        // because a launch that fails also fails the open timers, and CubeCL would panic at that.
        let latest = ProfilingToken { id: self.tokens };
        let own_timer = self.is_synchronous.then(|| self.timers.remove_entry(&latest)).flatten();
        self.launch_kernel(&*kernel, &count, &arguments, stream);
        self.timers.extend(own_timer);
    }

    fn flush(&mut self, _: StreamId) -> Result<(), ServerError> {
        Ok(())
    }

    fn memory_report(&mut self, stream: StreamId) -> Option<StreamMemoryReport> {
        self.sweep();
        let pool = |kind, mode: MemoryAllocationMode| {
            let is_in_pool =
                |entry: &&Entry| entry.stream == stream && entry.mode as u8 == mode as u8;
            let sizes = self.entries.values().filter(is_in_pool).map(|entry| entry.size);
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
        Vec::from_iter(BTreeSet::from_iter(self.entries.values().map(|entry| entry.stream)))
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

/// What `Client::get_resource` gives: the buffer itself. CubeCL allocates through a storage
/// only for a pool, so the rest of this trait has nothing to do.
pub struct NoPool;

impl ComputeStorage for NoPool {
    type Resource = Buffer;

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
    ) -> Result<ManagedResource<Buffer>, ServerError> {
        let buffer = self.binding(&binding).buffer;
        Ok(ManagedResource::new(binding.memory, buffer))
    }
}
