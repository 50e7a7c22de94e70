//! How memory is allocated and freed.

use ruda_test_sim::{Buffer, BufferId};
use ruda_test_wire::cuda::Errand;

use crate::card;
use crate::host::Host;
use crate::memory::{Allocation, Kind, UNWRITTEN, mapped_bytes};
use crate::order::Handle;
use crate::results::Writing;
use crate::rows::{Extent, Rows, Side};
use crate::status::{Result, Status};

impl Host {
    /// Unwritten memory for the allocation at this address.
    pub(crate) fn new_buffer(&self, start: u64, bytes: u64) -> Result<Buffer> {
        self.device
            .reserve(BufferId(start as usize), bytes)
            .map_err(|failure| Status::MemoryAllocation.because(&*failure.reason))
    }

    /// Adds an allocation whose address is settled.
    pub(crate) fn add_allocation(
        &mut self,
        start: u64,
        bytes: u64,
        kind: Kind,
        context: Option<Handle>,
    ) -> Result<&mut Allocation> {
        let allocation = Allocation {
            start,
            bytes: bytes as usize,
            kind,
            variable: None,
            buffer: self.new_buffer(start, bytes)?,
            context,
            flags: 0,
            born: self.current.site.clone(),
            freed: None,
            is_swept: false,
            uses: Default::default(),
            writing: Writing::after(self.launch_count),
            owed: None,
            filled: None,
            guards: Default::default(),
            is_cached: false,
            pointees: None,
        };
        self.memory.count(kind, bytes as i64);
        self.memory.all.insert(start, allocation);
        Ok(self.memory.at(start))
    }

    pub(crate) fn allocate(
        &mut self,
        bytes: u64,
        kind: Kind,
        context: Option<Handle>,
    ) -> Result<&mut Allocation> {
        let left =
            card::MEMORY_BYTES.saturating_sub(if kind.is_shared() { 0 } else { self.memory.used });
        if bytes > left {
            return Err(Status::MemoryAllocation.because(format!(
                "it asks for more than is left of the card's {} GiB",
                card::MEMORY_BYTES >> 30
            )));
        }
        let start = match kind.is_shared() {
            true => self.program.ask(Errand::Map { bytes: mapped_bytes(bytes) }),
            false => self.memory.next_address(),
        };
        if start == 0 {
            return Err(
                Status::MemoryAllocation.because("the system gives the program no more pages")
            );
        } else if kind == Kind::Managed {
            let extent: Extent = [bytes.next_multiple_of(UNWRITTEN.len() as u64), 1, 1];
            self.repeat(None, Rows::at(start, Side::Host), extent, &UNWRITTEN)?;
        }
        self.add_allocation(start, bytes, kind, context)
    }

    /// Finds the allocation that a free names, which must be of a kind that the call frees.
    pub(crate) fn check_free(&mut self, address: u64, frees: fn(Kind) -> bool) -> Result {
        match self.memory.find(address) {
            Some(it) if it.start != address || !frees(it.kind) || it.variable.is_some() => {
                Err(self.found_wrong_free(address, Some(it.start)))
            }
            Some(it) if it.is_swept => {
                Err(Status::InvalidValue.because("that memory was freed when its context ended"))
            }
            Some(it) if it.freed.is_some() => Err(self.found_double_free(address)),
            Some(_) => Ok(()),
            None => Err(self.found_wrong_free(address, None)),
        }
    }

    /// Frees an allocation. Its address stays known, so that a later use can be named.
    pub(crate) fn release(&mut self, start: u64) {
        self.settle(start);
        self.unguard(start);
        if self.memory.all[&start].kind == Kind::Registered {
            return drop(self.memory.all.remove(&start));
        }
        let (allocation, site) = (self.memory.at(start), self.current.site.clone());
        allocation.buffer = Buffer::holding(allocation.buffer.id, &[]);
        (allocation.freed, allocation.uses, allocation.writing, allocation.pointees) =
            (Some(site), Default::default(), Writing::default(), None);
        let (kind, bytes, pages) = (allocation.kind, allocation.bytes, allocation.pages());
        self.memory.count(kind, -(bytes as i64));
        pages.into_iter().for_each(|pages| self.program.tell(Errand::Retire { pages }));
        if let Some(pages) =
            self.memory.remember_freed(start).and_then(|forgotten| forgotten.pages())
        {
            self.program.tell(Errand::Unmap { pages });
        }
    }

    /// What the program has allocated and not freed, of which `is_wanted` holds. A graph's memory is the graph's.
    fn held(&self, is_wanted: impl Fn(&Allocation) -> bool) -> Vec<u64> {
        let held = self
            .memory
            .all
            .values()
            .filter(|it| it.context.is_some() && it.freed.is_none() && it.variable.is_none());
        held.filter(|it| is_wanted(it)).map(|it| it.start).collect()
    }

    /// Reports those, if leaks are asked for.
    pub(crate) fn report_leaks(&mut self, is_wanted: impl Fn(&Allocation) -> bool) {
        for start in self
            .held(|it| self.options.reports_leaks && it.kind != Kind::Registered && is_wanted(it))
        {
            self.found_leak(start);
        }
    }

    /// Frees what a context still holds. Memory from a pool outlasts it.
    pub(crate) fn sweep(&mut self, context: Handle) {
        let ends =
            |it: &Allocation| it.context == Some(context) && !matches!(it.kind, Kind::Pooled(_));
        self.report_leaks(ends);
        for start in self.held(ends) {
            self.memory.at(start).is_swept = true;
            self.release(start);
        }
    }
}
