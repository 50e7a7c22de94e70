//! Keeps the state of each byte: whether it has been written, and with a sound value.

use std::ops::Range;

use crate::event::{Batch, Event, Now, Observer};
use crate::fault::Faults;
use crate::job::Job;
use crate::memory::{PAGE, Pages, States, any_unsound, pieces, state};
use crate::program::{AtomicOp, Instr};

/// Looking at this many states at once costs about as much as looking up one access.
const STATES_AN_ACCESS: usize = 64;

enum Region<'a> {
    /// The states before the launch, and this thread's copies of the pages that it has changed.
    Global(&'a States, Pages),
    Shared {
        states: Vec<u8>,
        /// Whether every byte is sound, if that is known.
        sound: Option<bool>,
        starts_zeroed: bool,
    },
}

pub(super) struct Written<'a>(Vec<Region<'a>>);

impl Observer for Written<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, _: &mut Faults<'_>) {
        match (event, now.instr) {
            (Event::Cube { .. }, _) => {
                for region in &mut self.0 {
                    if let Region::Shared { states, sound, starts_zeroed } = region {
                        states.fill(if *starts_zeroed { 0 } else { state::UNWRITTEN });
                        *sound = Some(*starts_zeroed);
                    }
                }
            }
            (Event::Atomic(..), Instr::Atomic(atomic)) if atomic.op == AtomicOp::Load => {}
            (Event::Write(batch, _) | Event::Atomic(batch, _), _) => {
                let region = &mut self.0[batch.window.region];
                if !now.shortcuts || !matches!(region, Region::Shared { sound: Some(true), .. }) {
                    batch.each_run(|bytes| region.write(bytes));
                }
            }
            _ => {}
        }
    }
}

impl Region<'_> {
    #[inline(always)]
    fn is_sound(&self, bytes: Range<usize>) -> bool {
        match self {
            Self::Shared { states, .. } => !any_unsound(&states[bytes]),
            Self::Global(before, pages) => {
                for (number, part) in pieces(bytes, PAGE) {
                    if !pages.get(number).map_or_else(
                        || before.is_sound_in(number, part.clone()),
                        |page| !any_unsound(&page[part.clone()]),
                    ) {
                        return false;
                    }
                }
                true
            }
        }
    }

    #[inline(always)]
    fn write(&mut self, bytes: Range<usize>) {
        match self {
            Self::Shared { states, sound, .. } => {
                states[bytes].fill(0);
                *sound = sound.filter(|&sound| sound);
            }
            Self::Global(before, pages) => {
                for (number, part) in pieces(bytes, PAGE) {
                    if pages.get(number).is_some() || !before.is_sound_in(number, part.clone()) {
                        for flags in
                            &mut pages.slot(number).get_or_insert_with(|| before.page(number))[part]
                        {
                            *flags &= state::PADDING;
                        }
                    }
                }
            }
        }
    }
}

impl<'a> Written<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let regions = job.regions().into_iter().enumerate();
        Self(Vec::from_iter(regions.map(|(number, region)| match job.allocations.get(number) {
            Some(allocation) => Region::Global(&allocation.states, Pages::default()),
            None => Region::Shared {
                states: vec![state::UNWRITTEN; region.bytes],
                sound: None,
                starts_zeroed: region.starts_zeroed,
            },
        })))
    }

    /// Takes the states of global memory from those of the cube that ran before.
    #[inline]
    pub fn take_over(&mut self, other: &mut Self) {
        let pairs = self.0.iter_mut().zip(&mut other.0);
        pairs
            .filter(|(own, _)| matches!(own, Region::Global(..)))
            .for_each(|(a, b)| std::mem::swap(a, b));
    }

    /// Whether every byte of a batch holds a sound value.
    #[inline(always)]
    pub fn is_sound(&mut self, batch: &Batch) -> bool {
        let (region, extent) = (&mut self.0[batch.window.region], batch.extent.clone());
        let affordable = STATES_AN_ACCESS * batch.agents.len();
        let is_cheap = match region {
            Region::Shared { sound: Some(true), .. } => return true,
            Region::Shared { states, sound: sound @ None, .. }
                if states.len() <= 4 * affordable =>
            {
                *sound.insert(!any_unsound(states)) && return true
            }
            _ if extent.len() <= affordable => true,
            Region::Shared { .. } => false,
            Region::Global(before, pages) => {
                let mut numbers = extent.start / PAGE..extent.end.div_ceil(PAGE);
                pages.is_empty()
                    && numbers.len() <= batch.agents.len()
                    && numbers.all(|number| before.is_even(number))
            }
        };
        let mut is_sound = is_cheap && region.is_sound(extent);
        if !is_sound {
            is_sound = true;
            batch.each_run(|bytes| is_sound &= region.is_sound(bytes));
        }
        is_sound
    }

    #[inline]
    pub fn state(&self, region: usize, byte: usize) -> u8 {
        match &self.0[region] {
            Region::Shared { states, .. } => states[byte],
            Region::Global(before, pages) => {
                pages.get(byte / PAGE).map_or_else(|| before.get(byte), |page| page[byte % PAGE])
            }
        }
    }

    /// Notes that these bytes now hold a sound value.
    #[inline]
    pub fn write(&mut self, region: usize, bytes: Range<usize>) {
        self.0[region].write(bytes);
    }

    #[inline]
    pub fn flag(&mut self, region: usize, byte: usize, flag: u8) {
        *match &mut self.0[region] {
            Region::Shared { states, sound, .. } => {
                *sound = Some(false);
                &mut states[byte]
            }
            Region::Global(before, pages) => &mut pages
                .slot(byte / PAGE)
                .get_or_insert_with(|| before.page(byte / PAGE))[byte % PAGE],
        } |= flag;
    }

    /// By allocation, the pages that have changed.
    pub fn take_pages(&mut self) -> Vec<Pages> {
        let pages = self.0.iter_mut().filter_map(|region| match region {
            Region::Global(_, pages) => Some(std::mem::take(pages)),
            Region::Shared { .. } => None,
        });
        pages.collect()
    }
}
