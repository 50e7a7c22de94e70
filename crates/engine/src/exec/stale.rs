//! Lets an atomic load see an older value, where the memory models of PTX and Vulkan allow it.
//!
//! CubeCL's atomics are relaxed. A plane never sees a place go back in time, nor does a cube across a
//! barrier. An update always works on the latest value. Beyond that, only fences promise anything: a
//! cube that reads a write, and then passes a fence, sees all that the writer saw at its own last fence.
//!
//! What a cube has seen is kept as one time, up to which it sees every write. That is more than the
//! models promise, so each outcome here is one that they allow.

use std::collections::HashMap;

/// The values of one place that are kept.
const HISTORY: usize = 4;
/// Past this many places, all are forgotten. Every cube then sees the latest values, which is always allowed.
const PLACES: usize = 1 << 16;

/// A region, and a byte of it.
type Place = (usize, usize);

#[derive(Debug, Clone, Copy)]
struct Write {
    bits: u64,
    time: u64,
    /// Whoever reads it, and then passes a fence, sees every write up to this time.
    published: u64,
}

/// The latest values of each atomic, oldest first.
#[derive(Debug, Default)]
pub(super) struct Histories {
    now: u64,
    places: HashMap<Place, Vec<Write>>,
}

/// What one cube must see.
#[derive(Debug, Default)]
pub(super) struct View {
    shared: HashMap<Place, Vec<Write>>,
    /// It sees every write up to this time, and will up to the next once it passes a fence.
    sees: u64,
    pending: u64,
    last_fence: u64,
    /// The time of the latest write that a plane has seen since the last barrier, and any before it.
    by_plane: HashMap<(Place, usize), u64>,
    by_cube: HashMap<Place, u64>,
}

/// What an atomic access does.
#[derive(Debug, Clone, Copy)]
pub(super) enum Access {
    /// It goes back by at most this many writes.
    Load(usize),
    Store(u64),
    Update(u64),
}

impl View {
    #[inline]
    pub fn barrier(&mut self) {
        for ((place, _), time) in self.by_plane.drain() {
            let seen = self.by_cube.entry(place).or_default();
            *seen = time.max(*seen);
        }
    }

    #[inline]
    pub fn fence(&mut self, histories: &mut Histories) {
        histories.now += 1;
        (self.sees, self.last_fence) = (self.sees.max(self.pending), histories.now);
    }

    /// Makes one plane's access to a place that holds `latest`, and gives the value that it reads.
    #[inline]
    pub fn access(
        &mut self,
        histories: &mut Histories,
        (place, is_shared, plane): (Place, bool, usize),
        latest: u64,
        access: Access,
    ) -> u64 {
        if histories.places.len().max(self.by_plane.len() + self.by_cube.len()) > PLACES {
            (histories.places, self.shared, self.by_plane, self.by_cube) = Default::default();
        }
        let places = if is_shared { &mut self.shared } else { &mut histories.places };
        let writes = places
            .entry(place)
            .or_insert_with(|| vec![Write { bits: latest, time: 0, published: 0 }]);
        let seen = self.by_plane.entry((place, plane)).or_default();
        let known = self.sees.max(*seen).max(self.by_cube.get(&place).copied().unwrap_or(0));
        let oldest = writes.iter().rposition(|write| write.time <= known).unwrap_or(0);
        let back = if let Access::Load(back) = access { back } else { 0 };
        let read = writes[(writes.len() - 1).saturating_sub(back).max(oldest)];
        let (bits, published) = match access {
            Access::Load(_) => {
                (*seen, self.pending) = (read.time, self.pending.max(read.published));
                return read.bits;
            }
            Access::Update(bits) => {
                self.pending = self.pending.max(read.published);
                (bits, read.published.max(self.last_fence))
            }
            Access::Store(bits) => {
                // The race checker learns only what the latest write publishes. So older values are dropped, or a
                // load could acquire through one of them without the checker knowing.
                if read.published > 0 {
                    writes.clear();
                }
                (bits, self.last_fence)
            }
        };
        histories.now += 1;
        *seen = histories.now;
        writes.drain(..writes.len().saturating_sub(HISTORY - 1));
        writes.push(Write { bits, time: histories.now, published });
        read.bits
    }
}
