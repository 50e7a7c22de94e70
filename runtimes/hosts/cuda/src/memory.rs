//! The allocations of one process, by address.
//!
//! Device memory lies at addresses that the processor does not take, far apart, and none is used twice. So a pointer says which
//! allocation it was made from, even after it has run off that or that has been freed.
//!
//! Pinned and managed memory is *shared*: it lies in the program's own pages, and its buffer is only a copy for kernels to run on.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

use rangemap::RangeSet;
use ruda_test_ptx::{allocation_address, allocation_number};
use ruda_test_sim::{Binding, Buffer, Finding};

use crate::order::Handle;
use crate::places::Site;
use crate::program::PAGE;
use crate::results::Writing;
use crate::uses::Uses;

/// The numbers of device allocations. Their addresses are above any that a process has.
const NUMBERS: Range<usize> = 1 << 16..(1 << 26) - 1;
/// The freed allocations that are remembered.
const REMEMBERED: usize = 20_000;
/// What managed memory holds until it is written: a NaN as an f32, an f64 or in part as an f16, and unlike any data.
pub(crate) const UNWRITTEN: [u8; 4] = 0xfff7_a5c3u32.to_le_bytes();
/// The same for PyTorch's new tensors. It is `kJunkPattern` of `c10/core/impl/alloc_cpu.cpp`, which the command's Python turns on.
const JUNK: [u8; 4] = 0x7fed_beefu32.to_le_bytes();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Device,
    /// Device memory from this pool, in a stream's order.
    Pooled(Handle),
    Managed,
    /// Host memory that CUDA has allocated.
    Pinned,
    /// Host memory that the program has allocated.
    Registered,
    /// The memory of a framework's tensors, which stands for device memory during one launch.
    Lent,
}

impl Kind {
    pub fn is_shared(self) -> bool {
        !matches!(self, Self::Device | Self::Pooled(_))
    }

    /// What each word holds until the program writes it, if it lies in the program's pages and that is known.
    pub fn blank(self) -> Option<[u8; 4]> {
        match self {
            Self::Managed => Some(UNWRITTEN),
            Self::Lent => Some(JUNK),
            _ => None,
        }
    }

    pub fn is_host(self) -> bool {
        matches!(self, Self::Pinned | Self::Registered)
    }
}

/// The pages of shared memory that the program's own code cannot write, and those of them that it cannot read either.
#[derive(Debug, Clone, Default)]
pub(crate) struct Guards {
    pub unwritable: RangeSet<u64>,
    pub unreadable: RangeSet<u64>,
    /// The harmless accesses that have been let through since the program last waited.
    pub steps: u32,
}

/// The findings of a launch that has only filled these runs with garbage.
pub(crate) struct Owed {
    pub findings: Vec<Finding>,
    pub runs: Vec<Range<usize>>,
}

pub(crate) struct Allocation {
    pub start: u64,
    pub bytes: usize,
    pub kind: Kind,
    /// Its name, if it is a module's variable.
    pub variable: Option<String>,
    pub buffer: Buffer,
    /// The context that it ends with, if any.
    pub context: Option<Handle>,
    /// What the program gave as the flags of host memory.
    pub flags: u32,
    pub born: Rc<Site>,
    pub freed: Option<Rc<Site>>,
    /// It was freed as its context ended.
    pub is_swept: bool,
    pub uses: Uses,
    pub writing: Writing,
    pub owed: Option<Owed>,
    /// The latest copy or fill to it, with its bytes.
    pub filled: Option<(Rc<Site>, u64)>,
    pub guards: Guards,
    /// Its buffer has what the program's pages have, if it is shared.
    pub is_cached: bool,
    /// The allocations that its words point into, if that has been worked out since it was last written.
    pub pointees: Option<Vec<u64>>,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub all: BTreeMap<u64, Allocation>,
    numbers: usize,
    freed: VecDeque<u64>,
    /// The bytes of device memory that are not freed.
    pub used: u64,
    /// The same for each pool.
    pub pooled: HashMap<Handle, u64>,
    /// The allocations that are lent for the current launch.
    pub lent: Vec<u64>,
}

impl Allocation {
    pub fn part(&self, window: Range<usize>) -> Binding {
        Binding { buffer: self.buffer.clone(), window }
    }

    /// All that a kernel may access, which is nothing once it is freed.
    pub fn whole(&self) -> Binding {
        self.part(0..if self.freed.is_some() { 0 } else { self.bytes })
    }

    /// Whether nothing at all has been written to it.
    pub fn is_blank(&self) -> bool {
        let whole = self.whole();
        whole.unwritten_runs().first() == Some(&whole.window)
    }

    /// Has the garbage that some work has left count as unwritten, and keeps that work's findings.
    pub fn owe(&mut self, owed: Owed) {
        owed.runs.iter().for_each(|run| self.part(run.clone()).unwrite());
        self.owed = Some(owed);
    }

    pub fn end(&self) -> u64 {
        self.start + self.bytes as u64
    }

    /// The pages that were mapped for it, if any. A pointer to its end still lies in them.
    pub fn pages(&self) -> Option<Range<u64>> {
        matches!(self.kind, Kind::Managed | Kind::Pinned)
            .then(|| self.start..self.start + mapped_bytes(self.bytes as u64))
    }
}

pub(crate) fn mapped_bytes(bytes: u64) -> u64 {
    (bytes + 1).next_multiple_of(PAGE)
}

impl Memory {
    /// Counts bytes of this kind as allocated, or as freed if they are negative.
    pub fn count(&mut self, kind: Kind, bytes: i64) {
        let pooled = if let Kind::Pooled(pool) = kind {
            Some(self.pooled.entry(pool).or_default())
        } else {
            None
        };
        for count in pooled.into_iter().chain((!kind.is_shared()).then_some(&mut self.used)) {
            *count = count.saturating_add_signed(bytes);
        }
    }

    /// An address for new device memory.
    pub fn next_address(&mut self) -> u64 {
        loop {
            let address = allocation_address(NUMBERS.start + self.numbers % NUMBERS.len());
            self.numbers += 1;
            if !self.all.contains_key(&address) {
                return address;
            }
        }
    }

    /// The allocation that a pointer was made from.
    pub fn find(&self, address: u64) -> Option<&Allocation> {
        match allocation_number(address) {
            number if NUMBERS.contains(&number) => self.all.get(&allocation_address(number)),
            _ => {
                let (_, nearest) = self.all.range(..=address).next_back()?;
                (address < nearest.pages().map_or(nearest.end(), |pages| pages.end))
                    .then_some(nearest)
            }
        }
    }

    /// The allocation that starts here, which must be known.
    pub fn at(&mut self, start: u64) -> &mut Allocation {
        self.all.get_mut(&start).expect("its caller has just found it")
    }

    /// The allocations that the words of this one point into.
    pub fn pointees(&mut self, start: u64) -> Vec<u64> {
        if let Some(known) = &self.all[&start].pointees {
            return known.clone();
        }
        // Most words are far from every allocation, which these two ranges show quickly.
        let first_on_device = allocation_address(NUMBERS.start);
        let [shared, device] = [0..first_on_device, first_on_device..u64::MAX].map(|addresses| {
            let mut all = self.all.range(addresses).map(|(_, it)| it);
            let first = all.next();
            first.map_or(0, |it| it.start)..=all.next_back().or(first).map_or(0, Allocation::end)
        });
        let mut found = Vec::new();
        self.all[&start].whole().inspect(|bytes| {
            let words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
            for word in words
                .filter(|&word| word != 0 && (device.contains(&word) || shared.contains(&word)))
            {
                let pointee = self
                    .find(word)
                    .filter(|it| (it.start..=it.end()).contains(&word))
                    .map(|it| it.start);
                found.extend(pointee.filter(|it| found.last() != Some(it)));
            }
        });
        found.sort_unstable();
        found.dedup();
        self.at(start).pointees.insert(found).clone()
    }

    /// Remembers that an allocation is freed. Gives one that is forgotten to make room for that.
    pub fn remember_freed(&mut self, start: u64) -> Option<Allocation> {
        self.freed.push_back(start);
        let oldest = self.freed.front().copied().filter(|_| self.freed.len() > REMEMBERED)?;
        self.freed.pop_front();
        // A graph allocates at the same address each time that it runs.
        self.all.get(&oldest).filter(|it| it.freed.is_some() && it.context.is_some())?;
        self.all.remove(&oldest)
    }
}
