//! Finds two atomic accesses to one place whose order changes the result, with nothing to order them.
//!
//! Updates take any order, and so does code that waits or tries again. That leaves three ways to go wrong:
//!
//! - A store wipes out another unit's update, or clears a flag that another unit sets.
//! - A load is taken as final while another unit may still change the place.
//! - A store writes back what a load gave, over another unit's write.
//!
//! Each atomic's [`Intent`] says which it can be. Barriers give order, and so does [`Hearsay`]. A place that a unit
//! waits on or that is used as a lock is a *signal*, whose protocol is the author's own, and is no longer judged.
//!
//! It misses a load that only seems to wait, such as one in a search that ends early. In global memory it also lets a
//! load race with a store, since that is what an author makes both atomic for.

use super::cells::Horizon;
use super::hearsay::{Hearsay, Known};
use super::order::Order;
use super::shadow::Judge;
use super::stamp::Stamp;
use crate::alu::combine;
use crate::event::{Batch, Change, Event, Now, Phase};
use crate::fault::Fault;
use crate::job::Job;
use crate::memory::{Paged, sized, unpack};
use crate::program::{Atomic, AtomicOp, Flavor, Instr, Intent, Op, Scope, SiteId, Space};

/// The places of one page. A kernel often has a few counters far apart, so pages are small.
const PLACES: usize = 32;
/// The most pages that are followed in one region: about 110 MB. Faulty code usually races in these places too.
const MAX_PAGES: usize = 1 << 14;

/// One atomic access. The default stands for none, which every unit knows of.
#[derive(Debug, Clone, Copy, Default)]
struct Access {
    stamp: Stamp,
    /// Its place among the launch's atomic accesses, from 1.
    number: u64,
    intent: Intent,
}

/// What is remembered of one place. Each pair is the latest such access, and an earlier one that is not ordered before it.
#[derive(Debug, Clone, Copy, Default)]
struct Place {
    /// The writes that changed the value.
    changes: [Access; 2],
    /// Those of them that are not stores.
    updates: [Access; 2],
    stores: [Access; 2],
    /// The loads that were taken as final.
    reads: [Access; 2],
    /// The latest load that a store could write back.
    load: Option<SiteId>,
    /// Its latest update, if making that twice is the same as making it once.
    settling: Option<Op>,
    /// The intent of its latest load that expects others to be writing.
    expects: Option<Intent>,
    is_signal: bool,
}

struct Region {
    space: Space,
    /// The logarithm of the bytes in a place.
    shift: u32,
    /// The number of the latest access that changed any of its places.
    changed: u64,
    /// `None` where no two of the kernel's atomics can race.
    places: Option<Paged<Box<[Place; PLACES]>>>,
    pages: usize,
}

impl Region {
    /// `None` where it is not followed.
    #[inline(always)]
    fn place(&mut self, byte: usize) -> Option<&mut Place> {
        let number = byte >> self.shift;
        let page = self.places.as_mut()?.slot(number / PLACES);
        if page.is_none() && self.pages < MAX_PAGES {
            (*page, self.pages) = (Some(Box::default()), self.pages + 1);
        }
        Some(&mut page.as_mut()?[number % PLACES])
    }
}

/// Where a unit has loaded last, as seen from the place that it stores to.
#[derive(Clone, Copy)]
enum Origin {
    Here,
    Elsewhere,
}

impl Place {
    /// What an atomic is for here.
    #[inline(always)]
    fn intent_of(
        &mut self,
        atomic: &Atomic,
        [old, new]: [&[u8]; 2],
        origin: Option<Origin>,
        space: Space,
    ) -> Intent {
        let size = atomic.ty.size();
        let (old, new) = sized!(size => (unpack(old, size), unpack(new, size)); 4);
        if let AtomicOp::Update(op) = atomic.op {
            self.settling =
                Some(op).filter(|op| matches!(op, Op::Min | Op::Max | Op::And | Op::Or));
        }
        let absorbs = |op| combine(op, atomic.ty, old, new) == new;
        match (atomic.habit.intent, origin) {
            // The update would have stored the same, so nothing is wiped out.
            (Intent::Set { .. }, _) if old != new && self.settling.is_some_and(absorbs) => {
                Intent::Reduce
            }
            // A load and then a store are an exchange in two halves.
            (Intent::Set { clears: false }, Some(Origin::Here)) => {
                Intent::WriteBack { is_computed: false }
            }
            (Intent::WriteBack { .. }, Some(Origin::Elsewhere)) => match self.expects {
                None if space == Space::Shared => Intent::Set { clears: false },
                Some(Intent::Peek) => Intent::WriteBack { is_computed: false },
                // This store is a step of a search or a union-find, which ends the same in any order.
                _ => Intent::Reset,
            },
            (intent, _) => intent,
        }
    }
}

pub(super) struct Atomics {
    regions: Vec<Region>,
    plane_size: usize,
    /// The accesses so far.
    count: u64,
    hearsay: Hearsay,
    /// By region and then unit, the byte of its latest load that is final, or that a store is computed from.
    sources: Vec<Vec<Option<usize>>>,
}

/// Whether two of these atomics, which are all on one region, can race.
fn can_race(intents: &[Intent]) -> bool {
    let has = |is_wanted: fn(Intent) -> bool| intents.iter().any(|&intent| is_wanted(intent));
    let stores = intents.iter().filter(|intent| intent.is_store()).count();
    let has_updates = has(|intent| !intent.is_load() && !intent.is_store());
    has(|intent| matches!(intent, Intent::WriteBack { .. }))
        || has(|intent| intent == Intent::Read) && (has_updates || stores > 0)
        || stores > 0 && has_updates
        || stores > 1 && has(|intent| intent == Intent::Set { clears: true })
}

impl Atomics {
    /// `None` if no two of the job's atomics can race.
    pub fn new(job: &Job) -> Option<Self> {
        if !job.executable.sees_order {
            return None;
        }
        let (regions, windows) = (job.regions(), job.windows());
        let mut intents = vec![Vec::new(); regions.len()];
        for atomic in job.program().atomics() {
            intents[windows[atomic.address.memory.0].region].push(atomic.habit.intent);
        }
        let regions = Vec::from_iter(regions.iter().zip(intents).map(|(region, intents)| Region {
            space: region.space,
            shift: region.granule.max(1).ilog2(),
            changed: 0,
            pages: 0,
            places: can_race(&intents).then(Paged::default),
        }));
        let is_needed = regions.iter().any(|region| region.places.is_some());
        let (plane_size, hearsay) = (job.hardware.plane_size, Hearsay::default());
        let sources = vec![vec![None; job.program().units()]; regions.len()];
        is_needed.then_some(Self { regions, plane_size, count: 0, hearsay, sources })
    }

    /// Takes what is known of global memory from the checker of the cube that ran before.
    #[inline]
    pub fn take_over(&mut self, other: &mut Self) {
        self.count = other.count;
        let pairs = self.regions.iter_mut().zip(&mut other.regions);
        pairs.filter(|(own, _)| own.space != Space::Shared).for_each(|(a, b)| std::mem::swap(a, b));
    }

    #[inline(always)]
    pub fn observe(&mut self, event: Event, now: Now, judge: &mut Judge) {
        match (event, now.instr) {
            (Event::Cube { .. }, _) => self.begin_cube(),
            // Units tell each other what they know through shared memory, which this leaves unordered.
            (Event::CubeBarrier { scope: Scope::Global | Scope::Texture, .. }, _) => {}
            (Event::CubeBarrier { .. } | Event::Barrier { phase: Phase::Passed(_), .. }, _) => {
                self.hearsay.share_in_cube()
            }
            (Event::Step, Instr::Plane { .. } | Instr::Sync { scope: Scope::Plane, .. }) => {
                self.hearsay.share_in_planes(now.active, self.plane_size)
            }
            (Event::Atomic(batch, change), Instr::Atomic(atomic)) => {
                self.batch(batch, change, atomic, judge)
            }
            _ => {}
        }
    }

    #[inline]
    fn begin_cube(&mut self) {
        self.hearsay = Hearsay::default();
        self.sources.iter_mut().for_each(|sources| sources.fill(None));
        for region in self.regions.iter_mut().filter(|region| region.space == Space::Shared) {
            (region.changed, region.pages) = (0, 0);
            region.places.iter_mut().for_each(|places| *places = Paged::default());
        }
    }

    #[inline]
    fn batch(&mut self, batch: &Batch, change: Change, atomic: &Atomic, judge: &mut Judge) {
        let (region, size) = (&mut self.regions[batch.window.region], batch.size);
        let (first, space) = (Stamp::new(judge.order.now, batch.kind, batch.site), region.space);
        let (settled, sources) = (
            Horizon::new(space, judge.order, false).settled,
            &mut self.sources[batch.window.region],
        );
        batch.each(
            #[inline(always)]
            |at, byte| {
                self.count += 1;
                let (old, new) =
                    (&change.old[at * size..][..size], &change.new[at * size..][..size]);
                let (unit, changes) =
                    (batch.agents[at], sized!(size => old[..size] != new[..size]; 4));
                let source = &mut sources[usize::from(unit)];
                let origin =
                    source.map(|it| if it == byte { Origin::Here } else { Origin::Elsewhere });
                if atomic.habit.is_written_back || atomic.habit.intent == Intent::Read {
                    *source = Some(byte);
                }
                if let Some(place) = region.place(byte) {
                    let intent = place.intent_of(atomic, [old, new], origin, space);
                    let access = Access { stamp: first.after(unit), number: self.count, intent };
                    let hearsay = &self.hearsay;
                    Visit { access, byte, space, settled, hearsay, judge }.enter(place, changes);
                }
                let before = region.changed;
                if changes {
                    region.changed = self.count;
                }
                let known = |number| match atomic.habit.intent {
                    Intent::Take { decides: true } | Intent::Claim { .. } | Intent::Poll => {
                        Some(Known { firmly: number, loosely: number })
                    }
                    Intent::Peek => Some(Known { firmly: 0, loosely: number }),
                    _ => None,
                };
                if let Some(of_own) = known(region.changed) {
                    let of_others = known(before).filter(|_| region.space != Space::Shared);
                    self.hearsay.learn(unit.into(), of_own, of_others.unwrap_or_default());
                }
            },
        );
    }
}

/// One access, as it is judged against those before it.
struct Visit<'a, 'b, 'c> {
    access: Access,
    byte: usize,
    space: Space,
    /// The times from the first to before the second are ordered before every access of now.
    settled: (u32, u32),
    hearsay: &'a Hearsay,
    judge: &'a mut Judge<'b, 'c>,
}

impl Visit<'_, '_, '_> {
    /// Whether `earlier` is ordered before this access.
    #[inline(always)]
    fn knows(&mut self, earlier: Access) -> bool {
        earlier.number == 0
            || (self.settled.0..self.settled.1).contains(&earlier.stamp.time())
            || self.has_heard_of(earlier)
    }

    /// The same, for an access that no barrier has settled.
    #[inline]
    fn has_heard_of(&mut self, earlier: Access) -> bool {
        let (order, later): (&mut Order, _) = (self.judge.order, self.access.stamp);
        if order.precedes(earlier.stamp, later.agent(), self.space) {
            return true;
        }
        let known = match order.is_own(earlier.stamp) {
            true => self.hearsay.of_own(later.number().into()),
            false => self.hearsay.of_others,
        };
        // A write-back gets no order from loads, since another unit may have written after the load.
        let writes_back = matches!(self.access.intent, Intent::WriteBack { .. });
        earlier.number <= if writes_back { known.firmly } else { known.loosely }
    }

    /// The first of these accesses that has a `rival` intent, and is not ordered before this one.
    #[inline(always)]
    fn unordered(&mut self, pair: [Access; 2], rival: impl Fn(Intent) -> bool) -> Option<Access> {
        let mut is_unordered = |earlier: Access| rival(earlier.intent) && !self.knows(earlier);
        match pair {
            [latest, _] if is_unordered(latest) => Some(latest),
            [_, other] => is_unordered(other).then_some(other),
        }
    }

    /// Puts this access in a pair, beside the one that later accesses are least likely to know of.
    #[inline(always)]
    fn join(&mut self, pair: &mut [Access; 2]) {
        let [latest, other] = *pair;
        let distance = self.distance(other);
        let is_farther = distance > 0 && distance > self.distance(latest);
        *pair = [self.access, if is_farther { other } else { latest }];
    }

    /// 0 for an access that is ordered before this one. Else 1 in its plane, 2 in its cube, and 3 in another.
    #[inline(always)]
    fn distance(&mut self, earlier: Access) -> u8 {
        match self.knows(earlier) {
            true => 0,
            false if !self.judge.order.is_own(earlier.stamp) => 3,
            false => 1 + u8::from(!self.judge.order.same_plane(earlier.stamp, self.access.stamp)),
        }
    }

    /// Judges this access, which `changes` the value or does not, and remembers it.
    #[inline(always)]
    fn enter(&mut self, place: &mut Place, changes: bool) {
        let Access { stamp, intent, .. } = self.access;
        let releases = intent.is_store()
            && matches!(place.changes[0].intent, Intent::Claim { .. })
            && self.knows(place.changes[0]);
        place.is_signal |= releases || matches!(intent, Intent::Poll | Intent::Reset);
        if place.is_signal {
            return;
        }
        if let Some(fault) = self.fault(place, changes) {
            self.judge.faults.record(stamp.site(), stamp.agent(), fault);
        }
        if changes {
            self.join(&mut place.changes);
        }
        if intent.is_store() {
            self.join(&mut place.stores);
        } else if intent == Intent::Read {
            self.join(&mut place.reads);
        } else if changes {
            self.join(&mut place.updates);
        }
        if matches!(intent, Intent::Peek | Intent::Guess) {
            place.expects = Some(intent);
        }
        if matches!(intent, Intent::Read | Intent::Peek) {
            place.load = Some(stamp.site());
        }
    }

    #[inline(always)]
    fn fault(&mut self, place: &Place, changes: bool) -> Option<Fault> {
        const CLEAR: Intent = Intent::Set { clears: true };
        let (intent, byte, is_shared) =
            (self.access.intent, self.byte, self.space == Space::Shared);
        if let (Intent::WriteBack { is_computed }, Some(load)) = (intent, place.load)
            && (is_computed || changes)
            && let Some(earlier) = self.unordered(place.changes, |_| true)
        {
            return Some(Fault::LostUpdate {
                earlier: self.judge.order.witness(earlier.stamp),
                load,
                byte,
            });
        }
        // A lost update has a fault of its own, which says more. But a volatile one is a step of a tree, whose places have one writer.
        let is_volatile = self.judge.faults.program().sites[self.access.stamp.site().0].flavor
            == Flavor::Volatile;
        let spoils_reads = |writer: Intent| {
            is_shared && (is_volatile || writer != Intent::WriteBack { is_computed: true })
                || !writer.is_store()
        };
        let mut earlier = match intent {
            Intent::Read => self.unordered(place.changes, |it| it != intent && spoils_reads(it)),
            _ if !changes => return None,
            Intent::Claim { awaits_store: true } => None,
            CLEAR => self.unordered(place.changes, |other| other != CLEAR),
            _ if intent.is_store() => match self.unordered(place.updates, |_| true) {
                None => self.unordered(place.stores, |other| other == CLEAR),
                update => update,
            },
            _ => self.unordered(place.stores, |_| true),
        };
        if earlier.is_none() && changes && spoils_reads(intent) {
            earlier = self.unordered(place.reads, |_| true);
        }
        let earlier = earlier?;
        Some(Fault::Race {
            earlier: self.judge.order.witness(earlier.stamp),
            byte,
            same_value: false,
        })
    }
}
