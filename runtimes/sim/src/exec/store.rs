//! The bytes of the memories, as one thread sees them, with the state of each byte.
//!
//! Threads share the allocations and never write to them. A thread's writes go to its own copies
//! of pages, which are merged back once the launch is known to be sound.

use crate::checks::Batch;

/// The state of one byte: these flags, or 0 for one that holds a sound value.
pub(crate) mod state {
    pub const UNWRITTEN: u8 = 1;
    /// It holds a marked value.
    pub const MARKED: u8 = 2;
    pub const UNSOUND: u8 = UNWRITTEN | MARKED;
    /// It lies between the end of a row and the start of the next.
    pub const PADDING: u8 = 4;
    /// This thread wrote it in this launch.
    pub const FRESH: u8 = 8;
}

/// What unwritten memory reads as: a NaN in every float format.
pub(crate) const POISON: u8 = 0xff;
const PAGE: usize = 4096;

/// An allocation as it was before the launch. `states` is empty if every byte is sound.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Snapshot<'a> {
    pub data: &'a [u8],
    pub states: &'a [u8],
    pub label: Option<&'a str>,
    /// The bytes of a test tensor's element.
    pub element_size: Option<usize>,
}

pub(crate) struct Page {
    data: [u8; PAGE],
    states: [u8; PAGE],
}

/// The pages of one allocation that a thread has written.
pub(crate) struct Pages(Vec<Option<Box<Page>>>);

pub(super) enum Store<'a> {
    ReadOnly(Snapshot<'a>),
    Written(Snapshot<'a>, Pages),
    Shared {
        data: Vec<u8>,
        states: Vec<u8>,
        /// Whether every byte is sound, if that is known.
        sound: Option<bool>,
    },
}

/// Runs `$body` with `$size` a constant where it is a common one, so that copies are single moves.
macro_rules! sized {
    ($size:ident => $body:expr) => {
        sized!($size => $body; 1 2 4 8 16)
    };
    ($size:ident => $body:expr; $($common:literal)*) => {
        match $size {
            $($common => {
                let $size: usize = $common;
                $body
            })*
            _ => $body,
        }
    };
}
pub(super) use sized;

fn gather(source: &[u8], offsets: &[usize], size: usize, out: &mut [u8]) {
    sized!(size => for (out, &offset) in out.chunks_exact_mut(size).zip(offsets) {
        out.copy_from_slice(&source[offset..offset + size]);
    });
}

fn any_unsound(states: &[u8]) -> bool {
    states.chunks(256).any(|run| run.iter().fold(0, |any, state| any | state) & state::UNSOUND != 0)
}

/// The largest power of two, up to a page, that divides the size and place of every access.
fn common_piece(batch: &Batch) -> usize {
    1 << batch.offsets.iter().fold(batch.size | PAGE, |bits, offset| bits | offset).trailing_zeros()
}

impl<'a> Store<'a> {
    pub fn written(snapshot: Snapshot<'a>) -> Self {
        Self::Written(
            snapshot,
            Pages(
                std::iter::repeat_with(|| None).take(snapshot.data.len().div_ceil(PAGE)).collect(),
            ),
        )
    }

    pub fn shared(bytes: usize) -> Self {
        Self::Shared {
            data: vec![POISON; bytes],
            states: vec![state::UNWRITTEN; bytes],
            sound: Some(false),
        }
    }

    /// Makes shared memory unwritten, for a new cube.
    pub fn reset(&mut self) {
        if let Self::Shared { data, states, sound } = self {
            data.fill(POISON);
            states.fill(state::UNWRITTEN);
            *sound = Some(false);
        }
    }

    /// Reads a batch into `data`, one access after another. If that gives `true`, some byte is
    /// unsound, and `states` holds the state of each.
    pub fn read(&mut self, batch: &Batch, data: &mut [u8], states: &mut Vec<u8>) -> bool {
        states.resize(states.len().max(data.len()), 0);
        let states = &mut states[..data.len()];
        let (from_data, from_states): (&[u8], &[u8]) = match self {
            Self::ReadOnly(snapshot) => (snapshot.data, snapshot.states),
            Self::Shared { data: from, states: from_states, sound } => {
                // Finding out must not cost much more than the reads that it saves.
                if sound.is_none() && from_states.len() <= 64 * data.len() {
                    *sound = Some(!any_unsound(from_states));
                }
                (from, if *sound == Some(true) { &[] } else { from_states })
            }
            Self::Written(snapshot, pages) => {
                let piece = common_piece(batch);
                let offsets = batch
                    .offsets
                    .iter()
                    .flat_map(|&offset| (offset..offset + batch.size).step_by(piece));
                sized!(piece => for ((data, states), offset) in data.chunks_exact_mut(piece).zip(states.chunks_exact_mut(piece)).zip(offsets) {
                    let (from, from_states, at) = match &pages.0[offset / PAGE] {
                        Some(page) => (&page.data[..], &page.states[..], offset % PAGE),
                        None => (snapshot.data, snapshot.states, offset),
                    };
                    data.copy_from_slice(&from[at..at + piece]);
                    match from_states.get(at..at + piece) {
                        Some(from) => states.copy_from_slice(from),
                        None => states.fill(0),
                    }
                });
                return any_unsound(states);
            }
        };
        gather(from_data, &batch.offsets, batch.size, data);
        !from_states.is_empty() && {
            gather(from_states, &batch.offsets, batch.size, states);
            any_unsound(states)
        }
    }

    /// Writes a batch from `data` as sound values, and says in `changed` whether each `granule`
    /// of each access differs from what was there.
    pub fn write(&mut self, batch: &Batch, data: &[u8], granule: usize, changed: &mut Vec<bool>) {
        #[inline(always)]
        fn put(from: &[u8], data: &mut [u8], states: &mut [u8], fresh: u8) -> bool {
            let changed = data != from;
            data.copy_from_slice(from);
            states.iter_mut().for_each(|state| *state = *state & state::PADDING | fresh);
            changed
        }
        let granules = batch.size / granule;
        changed.resize(granules * batch.offsets.len(), false);
        let accesses = data
            .chunks_exact(batch.size)
            .zip(changed.chunks_exact_mut(granules))
            .zip(&batch.offsets);
        match self {
            Self::ReadOnly(_) => {
                unreachable!("a memory that the kernel stores to is not read-only")
            }
            Self::Shared { data, states, sound } => {
                *sound = sound.filter(|&sound| sound);
                sized!(granule => for ((from, changed), &offset) in accesses {
                    for (part, changed) in changed.iter_mut().enumerate() {
                        let (at, from) = (offset + part * granule, &from[part * granule..][..granule]);
                        *changed = put(from, &mut data[at..at + granule], &mut states[at..at + granule], 0);
                    }
                });
            }
            Self::Written(snapshot, pages) => {
                sized!(granule => for ((from, changed), &offset) in accesses {
                    for (part, changed) in changed.iter_mut().enumerate() {
                        let (offset, from) = (offset + part * granule, &from[part * granule..][..granule]);
                        let (page, at) = (pages.page(snapshot, offset / PAGE), offset % PAGE);
                        *changed = put(from, &mut page.data[at..at + granule], &mut page.states[at..at + granule], state::FRESH);
                    }
                })
            }
        }
    }

    /// The state of a byte that was just written.
    pub fn state(&mut self, offset: usize) -> &mut u8 {
        match self {
            Self::ReadOnly(_) => {
                unreachable!("a memory that the kernel stores to is not read-only")
            }
            Self::Written(snapshot, pages) => {
                &mut pages.page(snapshot, offset / PAGE).states[offset % PAGE]
            }
            Self::Shared { states, sound, .. } => {
                *sound = Some(false);
                &mut states[offset]
            }
        }
    }
}

impl Pages {
    /// The most bytes in a granule, which must not cross a page.
    pub const MAX_GRANULE: usize = PAGE;

    #[inline(always)]
    fn page(&mut self, snapshot: &Snapshot, number: usize) -> &mut Page {
        #[cold]
        fn copy(snapshot: &Snapshot, start: usize) -> Box<Page> {
            let mut page = Box::new(Page { data: [0; PAGE], states: [0; PAGE] });
            for (to, from) in [(&mut page.data, snapshot.data), (&mut page.states, snapshot.states)]
            {
                let from = from.get(start..).unwrap_or_default();
                let len = from.len().min(PAGE);
                to[..len].copy_from_slice(&from[..len]);
            }
            page
        }
        self.0[number].get_or_insert_with(|| copy(snapshot, number * PAGE))
    }

    /// Copies what was written into the allocation.
    pub fn merge(self, data: &mut [u8], states: &mut Vec<u8>) {
        for (number, page) in self.0.into_iter().enumerate() {
            let Some(page) = page else { continue };
            let blend = |to: &mut [u8], from: &[u8; PAGE], keep: u8| {
                for ((to, &from), &state) in to.iter_mut().zip(from).zip(&page.states) {
                    *to = if state & state::FRESH != 0 { from & keep } else { *to };
                }
            };
            blend(&mut data[number * PAGE..], &page.data, !0);
            if states.is_empty() && any_unsound(&page.states) {
                states.resize(data.len(), 0);
            }
            blend(states.get_mut(number * PAGE..).unwrap_or_default(), &page.states, !state::FRESH);
        }
    }
}
