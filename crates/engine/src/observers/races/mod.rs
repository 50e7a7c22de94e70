//! Finds two accesses to one place, one of them a write, with nothing to order them.
//!
//! [`order`] knows what happens before what, and a [`shadow`] of each memory knows who last touched
//! each granule. Two atomics race only in the ways that [`atomics`] describes.

mod atomics;
mod barriers;
mod cells;
mod clock;
mod fences;
mod fresh;
mod hearsay;
mod log;
mod order;
mod shadow;
mod signals;
mod stamp;
mod timeline;

use self::atomics::Atomics;
use self::barriers::Barriers;
use self::fences::{Published, Touch};
use self::order::Order;
use self::shadow::{Judge, Shadow};
use self::signals::Signals;
use crate::cube::AgentKind;
use crate::doubts::Doubted;
use crate::event::{Batch, Change, Event, Now, Observer};
use crate::fault::Faults;
use crate::job::Job;
use crate::memory::unpack;
use crate::program::{AtomicOp, Instr, Intent, Liberty, Scope};

pub(super) struct Races<'a> {
    job: &'a Job<'a>,
    order: Order,
    barriers: Barriers,
    /// By region. Where every access reads, or every access is atomic, there is none.
    shadows: Vec<Option<Shadow>>,
    atomics: Option<Atomics>,
    /// Where units make fences alone.
    signals: Option<Signals>,
    /// What the cube has released at its last storage barrier.
    released: Option<Published>,
    /// The parts of the latest load that are doubted.
    pub doubted: Vec<Doubted>,
}

impl Observer for Races<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        let (order, hardware) = (&mut self.order, &self.job.hardware);
        if let Some(atomics) = &mut self.atomics {
            atomics.observe(event, now, &mut Judge { order, faults });
        }
        match event {
            Event::Cube { turn } => {
                order.begin_cube(turn);
                self.barriers.clear();
                self.released = None;
                self.signals.iter_mut().for_each(|signals| *signals = Signals::default());
            }
            Event::Step => match *now.instr {
                Instr::Sync { scope: Scope::Plane, .. } => {
                    for units in now.active.planes(hardware.plane_size) {
                        self.signals.iter_mut().for_each(|signals| signals.exchange(units, order));
                        order.plane_barrier(units);
                    }
                }
                Instr::Fence(fence) if let Some(signals) = &mut self.signals => {
                    signals.fence(fence, now.active, order)
                }
                Instr::Plane { members, .. } => {
                    if let Some(signals) = &mut self.signals {
                        now.active
                            .planes(hardware.plane_size)
                            .for_each(|units| signals.exchange(units, order));
                    }
                    if members.is_some() && self.job.program().liberties.has(Liberty::Convergent) {
                        order.converge(now.active);
                    }
                }
                Instr::CommitCopies => self.barriers.commit_copies(now.active.iter(), order),
                Instr::AwaitCopies { pending } => {
                    self.barriers.await_copies(now.active.iter(), pending as usize, order)
                }
                _ => {}
            },
            Event::CubeBarrier { scope: Scope::Storage, .. } => {
                order.cube_barrier(true);
                order.inform_all();
                self.released = Some(Published::all_before(order.now));
            }
            // A barrier acquires too. CUDA's own pattern for the last block has no fence on that side.
            Event::CubeBarrier { scope: Scope::Cube, .. }
                if let Some(signals) = &mut self.signals =>
            {
                signals.barrier(order);
                order.cube_barrier(hardware.cube_barrier_orders_global);
                order.inform_all();
            }
            Event::CubeBarrier { scope: Scope::Global, .. } => order.global_barrier(),
            Event::CubeBarrier { scope: Scope::Texture, .. } => order.texture_barrier(),
            Event::CubeBarrier { .. } => order.cube_barrier(hardware.cube_barrier_orders_global),
            Event::CopyStarts { units } => order.start_copies(units),
            Event::Barrier { number, local, phase } => {
                self.barriers.advance(number, local, phase, order)
            }
            Event::Read(batch) => {
                self.doubted.clear();
                match &mut self.shadows[batch.window.region] {
                    Some(shadow) if faults.doubts.len() > 0 && batch.kind == AgentKind::Unit => {
                        shadow.read_doubting(batch, &mut self.doubted, &mut Judge { order, faults })
                    }
                    Some(shadow) => shadow.read(batch, now.shortcuts, &mut Judge { order, faults }),
                    None => {}
                }
            }
            Event::Write(batch, change) => {
                if let Some(shadow) = &mut self.shadows[batch.window.region] {
                    let strict = self.job.options.report_same_value_writes;
                    shadow.write(batch, change, strict, &mut Judge { order, faults });
                }
            }
            Event::Atomic(batch, change) => self.atomic(batch, change, now, faults),
            Event::Index(_)
            | Event::Branched { .. }
            | Event::NoBarrier { .. }
            | Event::Absent { .. }
            | Event::Swap { .. } => {}
        }
    }
}

impl<'a> Races<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let shadows = job.regions().into_iter().map(|region| {
            (region.written && region.plain && !region.is_private)
                .then(|| Shadow::new(region.space, region.granule))
        });
        Self {
            job,
            order: Order::new(job),
            barriers: Barriers::default(),
            shadows: shadows.collect(),
            atomics: Atomics::new(job),
            signals: job.executable.has_unit_fences.then(Signals::default),
            released: None,
            doubted: Vec::new(),
        }
    }

    /// Takes what is known of global memory from the checker of the cube that ran before.
    #[inline]
    pub fn take_over(&mut self, other: &mut Self) {
        let global = self.job.allocations.len();
        self.shadows[..global].swap_with_slice(&mut other.shadows[..global]);
        self.order.take_over(&mut other.order);
        if let (Some(atomics), Some(other)) = (&mut self.atomics, &mut other.atomics) {
            atomics.take_over(other);
        }
    }

    #[inline]
    fn atomic(&mut self, batch: &Batch, change: Change, now: Now, faults: &mut Faults) {
        let Instr::Atomic(atomic) = now.instr else { return };
        let region = batch.window.region;
        if let Some(shadow) = &mut self.shadows[region] {
            shadow.atomic(
                batch,
                atomic.op != AtomicOp::Load,
                &mut Judge { order: &mut self.order, faults },
            );
            if atomic.habit.intent == (Intent::Take { decides: true }) {
                shadow.forget_earlier_updates(batch);
            }
        }
        let is_global = region < self.job.allocations.len();
        if self.signals.is_none() && !(is_global && self.order.fences.is_some()) {
            return;
        }
        let mut last = None;
        batch.each(|access, offset| {
            let old = || unpack(&change.old[access * batch.size..], atomic.ty.size());
            let expected = || now.registers.get(atomic.compare[0], batch.agents[access].into());
            let touch = match atomic.op {
                AtomicOp::Load => Touch::Load,
                AtomicOp::CompareExchange if old() != expected() => Touch::Load,
                AtomicOp::Store => Touch::Store,
                _ => Touch::Update,
            };
            let (unit, place) = (usize::from(batch.agents[access]), (region, offset));
            let published = match &mut self.signals {
                Some(signals) => {
                    signals.atomic(unit, place, touch);
                    (is_global && touch != Touch::Load)
                        .then(|| signals.published_by(unit, &self.order))
                        .flatten()
                }
                None if last.replace((offset, touch)) == Some((offset, touch)) => return,
                None => self.released.clone(),
            };
            if let Some(fences) = self.order.fences.as_mut().filter(|_| is_global) {
                fences.atomic(place, touch, published);
            }
        });
    }
}
