//! Device, pitched, managed and pinned memory, and what a pointer points to.

use ruda_test_wire::cuda::{Api, REGISTER_WORDS, WORDS};

use crate::card::{MEMORY_BYTES, PITCH_ALIGNMENT};
use crate::host::Host;
use crate::memory::{Allocation, Kind};
use crate::order::Clock;
use crate::status::{Result, Status, require, unknown, unsupported};

/// The flags of pinned memory and of registered memory.
const PINNED_FLAGS: u32 = 7;
const REGISTERED_FLAGS: u32 = 15;

impl Host {
    /// The runtime gives a null pointer for no bytes, which the driver refuses.
    fn allocate_at(&mut self, to: u64, bytes: u64, kind: Kind) -> Result<Option<&mut Allocation>> {
        let context = self.context()?;
        self.check_outside_capture()?;
        self.program.put(to, 0u64)?;
        if bytes == 0 {
            return require(self.is_runtime() || kind == Kind::Pinned, "its size is 0")
                .map(|()| None);
        }
        let start = self.allocate(bytes, kind, Some(context))?.start;
        self.program.put(to, start).map(|()| Some(self.memory.at(start)))
    }

    /// Gives the pitch.
    fn allocate_rows(&mut self, to: u64, width: u64, rows: u64) -> Result<u64> {
        let pitch = width.checked_next_multiple_of(PITCH_ALIGNMENT).unwrap_or(u64::MAX);
        if let Some(allocation) = self.allocate_at(to, pitch.saturating_mul(rows), Kind::Device)? {
            allocation.writing.rows = Some([width as usize, pitch as usize]);
        }
        Ok(pitch)
    }

    /// A card first waits for all of its work, unless the memory is from a pool.
    fn free(&mut self, address: u64, frees: fn(Kind) -> bool) -> Result {
        let context = self.context()?;
        if address == 0 {
            return Ok(());
        }
        self.check_outside_capture()?;
        self.check_free(address, frees)?;
        let (allocation, now) = (&self.memory.all[&address], Clock::default());
        if !matches!(allocation.kind, Kind::Pooled(_)) {
            self.finish_context(context)?;
        } else {
            let earlier =
                allocation.uses.beside(&self.order, &now).find(|it| !it.is_birth).cloned();
            earlier.iter().for_each(|earlier| self.found_early_free(address, earlier));
        }
        self.release(address);
        Ok(())
    }

    fn register(&mut self, start: u64, bytes: u64, flags: u32) -> Result {
        let context = self.context()?;
        require(flags & !REGISTERED_FLAGS == 0, "there is no such flag")?;
        require(bytes > 0 && self.program.has(start, bytes), "that is no memory of the program")?;
        if self.memory.find(start).is_some()
            || self.memory.all.range(start..start + bytes).next().is_some()
        {
            return Err(Status::HostMemoryAlreadyRegistered
                .because("some of that memory is pinned already"));
        }
        self.add_allocation(start, bytes, Kind::Registered, Some(context))?.flags = flags;
        Ok(())
    }

    /// The allocation that holds this byte, unless it is freed.
    fn holding(&self, address: u64) -> Option<&Allocation> {
        self.memory
            .find(address)
            .filter(|it| it.freed.is_none() && (it.start..it.end()).contains(&address))
    }

    fn pinned(&self, address: u64) -> Result<&Allocation> {
        self.holding(address)
            .filter(|it| it.kind.is_host())
            .ok_or_else(|| Status::InvalidValue.because("that is no pinned memory"))
    }

    /// Prefetching, advice and attaching change only where managed memory lies on a card.
    fn hint(&mut self, address: u64, bytes: u64, stream: u64) -> Result {
        self.stream(stream)?;
        let fits = self
            .holding(address)
            .is_some_and(|it| it.kind == Kind::Managed && bytes <= it.end() - address);
        require(fits, "those bytes are not all in one allocation of managed memory")
    }

    /// Writes one `CUpointer_attribute`. Those of what is no allocation are zeros.
    fn pointer_attribute(&self, to: u64, attribute: u32, address: u64) -> Result {
        let of = |value: &dyn Fn(&Allocation) -> u64| self.holding(address).map_or(0, value);
        match attribute {
            1 => self.program.put(to, of(&|it| it.context.map_or(0, |context| context.0))),
            2 => self.program.put(to, of(&|it| if it.kind.is_host() { 1 } else { 2 }) as u32),
            3 => self.program.put(to, of(&|_| address)),
            4 => self.program.put(to, of(&|it| if it.kind.is_shared() { address } else { 0 })),
            // Its number, and its start.
            7 | 11 => self.program.put(to, of(&|it| it.start)),
            8 => self.program.put(to, of(&|it| (it.kind == Kind::Managed).into()) as u32),
            9 => self.program.put(to, 0u32),
            12 => self.program.put(to, of(&|it| it.bytes as u64)),
            13 => self.program.put(to, of(&|_| 1) as u8),
            17 => self
                .program
                .put(to, of(&|it| if let Kind::Pooled(pool) = it.kind { pool.0 } else { 0 })),
            _ => Err(unsupported(format_args!("a pointer's attribute {attribute}"))),
        }
    }

    /// Writes a `cudaPointerAttributes`: its type and its device in one word, and then its two pointers.
    fn pointer_attributes(&self, to: u64, address: u64) -> Result {
        const NO_DEVICE: u64 = (-2i32 as u64) << 32;
        let fields = match self.holding(address).map(|it| it.kind) {
            None => [NO_DEVICE, 0, address],
            Some(Kind::Pinned | Kind::Registered) => [1, address, address],
            Some(Kind::Device | Kind::Pooled(_) | Kind::Lent) => [2, address, 0],
            Some(Kind::Managed) => [3, address, address],
        };
        self.program.put(to, fields)
    }

    pub(super) fn memory_call(
        &mut self,
        name: &str,
        words @ [a, b, c, d, e, ..]: [u64; WORDS],
    ) -> Result {
        match name {
            "cuMemAlloc_v2" | "cudaMalloc" => self.allocate_at(a, b, Kind::Device).map(drop),
            "cuMemFree_v2" | "cudaFree" => self.free(a, |kind| !kind.is_host()),
            "cuMemAllocPitch_v2" if ![4, 8, 16].contains(&(e as u32)) => {
                Err(Status::InvalidValue.because("its size of an element must be 4, 8 or 16"))
            }
            "cuMemAllocPitch_v2" | "cudaMallocPitch" => {
                self.allocate_rows(a, c, d).and_then(|pitch| self.program.put(b, pitch))
            }
            "cudaMalloc3D" => {
                let [width, height, depth] = [0, 1, 2].map(|at| words[REGISTER_WORDS + at]);
                self.allocate_rows(a, width, height.saturating_mul(depth))
                    .and_then(|pitch| self.program.put(a + 8, [pitch, width, height]))
            }
            "cuMemAllocManaged" | "cudaMallocManaged" => {
                require(
                    matches!(c as u32, 1 | 2),
                    "its flags must attach it globally or to the host",
                )?;
                self.allocate_at(a, b, Kind::Managed).map(drop)
            }
            "cuMemAllocHost_v2" | "cudaMallocHost" => {
                self.allocate_at(a, b, Kind::Pinned).map(drop)
            }
            "cuMemHostAlloc" | "cudaHostAlloc" => {
                require(c as u32 & !PINNED_FLAGS == 0, "there is no such flag")?;
                self.allocate_at(a, b, Kind::Pinned)
                    .map(|it| it.into_iter().for_each(|it| it.flags = c as u32))
            }
            "cuMemFreeHost" | "cudaFreeHost" => self.free(a, |kind| kind == Kind::Pinned),
            "cuMemHostRegister_v2" | "cudaHostRegister" => self.register(a, b, c as u32),
            "cuMemHostUnregister" | "cudaHostUnregister" => match self.memory.all.get(&a) {
                Some(it) if it.kind == Kind::Registered => self.free(a, |_| true),
                _ => Err(Status::HostMemoryNotRegistered
                    .because("that is not the start of registered memory")),
            },
            "cuMemHostGetDevicePointer_v2" | "cudaHostGetDevicePointer" => {
                self.pinned(b).and_then(|_| self.program.put(a, b))
            }
            "cuMemHostGetFlags" | "cudaHostGetFlags" => {
                self.pinned(b).and_then(|it| self.program.put(a, it.flags))
            }
            "cuMemGetInfo_v2" | "cudaMemGetInfo" => {
                self.context()?;
                self.program
                    .offer(a, MEMORY_BYTES.saturating_sub(self.memory.used))
                    .and(self.program.offer(b, MEMORY_BYTES))
            }
            "cuMemGetAddressRange_v2" => {
                let allocation = self.holding(c).ok_or(Status::SymbolNotFound.quietly())?;
                self.program
                    .offer(a, allocation.start)
                    .and(self.program.offer(b, allocation.bytes as u64))
            }
            // Programs call this to learn whether a pointer is to device memory.
            "cuPointerGetAttribute" if self.holding(c).is_none() => {
                Err(Status::InvalidValue.quietly())
            }
            "cuPointerGetAttribute" => self.pointer_attribute(a, b as u32, c),
            "cuPointerGetAttributes" => (0..u64::from(a as u32)).try_for_each(|at| {
                self.pointer_attribute(
                    self.program.get(c + 8 * at)?,
                    self.program.get(b + 4 * at)?,
                    d,
                )
            }),
            "cudaPointerGetAttributes" => self.pointer_attributes(a, b),
            "cuMemPrefetchAsync" => self.hint(a, b, d),
            "cudaMemPrefetchAsync" if self.current.api == Api::Runtime12 => self.hint(a, b, d),
            "cuMemPrefetchAsync_v2" | "cudaMemPrefetchAsync" | "cudaMemPrefetchAsync_v2" => {
                self.hint(a, b, e)
            }
            "cuMemAdvise" | "cuMemAdvise_v2" | "cudaMemAdvise" | "cudaMemAdvise_v2" => {
                self.hint(a, b, 0)
            }
            "cuStreamAttachMemAsync" | "cudaStreamAttachMemAsync" => self.hint(b, c, a),
            _ => Err(unknown()),
        }
    }
}
