//! Finds two accesses to one place, one of them a write, with nothing to order them.
//!
//! [`order`] knows what happens before what, and a [`shadow`] of each memory knows who last touched
//! each granule. Two atomics race only in the ways that [`atomics`] describes.

mod atomics;
mod barriers;
mod cells;
mod fences;
mod hearsay;
mod log;
mod order;
mod shadow;
mod stamp;
mod timeline;

use self::atomics::Atomics;
use self::barriers::Barriers;
use self::fences::Touch;
use self::order::Order;
use self::shadow::{Judge, Shadow};
use crate::event::{Batch, Change, Event, Now, Observer};
use crate::fault::Faults;
use crate::job::Job;
use crate::memory::unpack;
use crate::program::{AtomicOp, Instr, Scope};

pub(super) struct Races<'a> {
    job: &'a Job<'a>,
    order: Order,
    barriers: Barriers,
    /// By region. Where every access reads, or every access is atomic, there is none.
    shadows: Vec<Option<Shadow>>,
    atomics: Option<Atomics>,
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
            }
            Event::Step => {
                if let Instr::Sync { scope: Scope::Plane, .. } = now.instr {
                    now.active
                        .planes(hardware.plane_size)
                        .for_each(|units| order.plane_barrier(units));
                }
            }
            Event::CubeBarrier { scope: Scope::Storage, .. } => order.storage_barrier(),
            Event::CubeBarrier { scope: Scope::Global, .. } => order.global_barrier(),
            Event::CubeBarrier { scope: Scope::Texture, .. } => order.texture_barrier(),
            Event::CubeBarrier { .. } => order.cube_barrier(hardware.cube_barrier_orders_global),
            Event::CopyStarts { unit } => self.barriers.start_copy(unit, order),
            Event::Barrier { number, local, phase } => {
                self.barriers.advance(number, local, phase, order)
            }
            Event::Read(batch) => {
                if let Some(shadow) = &mut self.shadows[batch.window.region] {
                    shadow.read(batch, now.shortcuts, &mut Judge { order, faults });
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
            | Event::Swap { .. } => {}
        }
    }
}

impl<'a> Races<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let shadows = job.regions().into_iter().map(|region| {
            (region.written && region.plain).then(|| Shadow::new(region.space, region.granule))
        });
        Self {
            job,
            order: Order::new(job),
            barriers: Barriers::default(),
            shadows: shadows.collect(),
            atomics: Atomics::new(job),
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
        }
        let is_global = region < self.job.allocations.len();
        let Some(fences) = self.order.fences.as_mut().filter(|_| is_global) else { return };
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
            if last.replace((offset, touch)) != Some((offset, touch)) {
                fences.atomic((region, offset), touch);
            }
        });
    }
}
