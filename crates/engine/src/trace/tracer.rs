//! The tracer as an observer, and what it makes of instructions on registers.

use super::graph::Kind;
use super::state::{Cube, Tracer};
use crate::event::{Event, Now, Observer};
use crate::fault::Faults;
use crate::program::{Instr, Scalar, Val};

impl Observer for Tracer<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        self.see(event, now, faults.cube);
    }
}

impl Tracer<'_> {
    /// It is generic so that the calling crate compiles it, and yet keeps it out of the interpreter's loop.
    #[cold]
    #[inline(never)]
    fn see(&mut self, event: Event, now: Now, cube: impl Into<u64>) {
        let is_following = self.is_following();
        match event {
            Event::Cube { .. } => self.enter(cube.into() as u32),
            Event::Swap { slot } => {
                self.aside.resize_with(self.aside.len().max(slot + 1), Cube::default);
                std::mem::swap(&mut self.cube, &mut self.aside[slot]);
            }
            Event::Write(batch, change) => self.write(batch, change.new, now),
            Event::Atomic(batch, change) => self.atomic(batch, change, now),
            _ if !is_following => {}
            Event::Step => self.step(now),
            Event::Index(indexing) => self.index(indexing, now),
            Event::Read(batch) => self.read(batch, now),
            Event::CopyStarts { .. } => self.copied.clear(),
            Event::CubeBarrier { .. } | Event::Barrier { .. } => self.share_deciders(),
            _ => {}
        }
    }

    /// Gives every unit the deciders of all, since past a barrier it may read a place that another chose not to write.
    #[inline]
    fn share_deciders(&mut self) {
        let mut deciders = self.cube.deciders.clone();
        deciders.dedup();
        let all = deciders.into_iter().fold(None, |all, each| self.both(all, each));
        self.cube.deciders.fill(all);
    }

    #[inline]
    fn step(&mut self, now: Now) {
        let code = &self.job.program().code;
        self.at = code.element_offset(now.instr).expect("it is one of the program's");
        match *now.instr {
            Instr::Plane { .. } => self.plane(now),
            Instr::Matrix { ref op, .. } => self.matrix(now, op),
            Instr::Product(ref product) => self.product(now, product),
            Instr::Sync { .. } => self.share_deciders(),
            _ => now.active.iter().for_each(|unit| self.step_of(now, unit)),
        }
    }

    #[inline]
    fn step_of(&mut self, now: Now, unit: usize) {
        let used = |this: &mut Self, value: Val, ty| this.used(now, value, ty, unit);
        let (dst, node) = match *now.instr {
            Instr::Move { dst, src } | Instr::UndefineIf { dst, src, .. } => {
                let value = used(self, src, None);
                match self.assigns[self.at] {
                    Some(_) => (dst, self.passed(Kind::Assigned, unit, value, None)),
                    None => (dst, value),
                }
            }
            Instr::Undefine { dst, .. } => (dst, None),
            Instr::Alu { op, ty, dst, args, .. } => {
                let operands = args.map(|arg| used(self, arg, Some(ty)));
                let result = if op.is_test() { Scalar::Bool } else { ty };
                (dst, self.computed(result, unit, &operands[..op.arity()]))
            }
            Instr::Cast { from, to, dst, src, .. } => {
                let value = used(self, src, Some(from));
                (dst, self.computed(to, unit, &[value]))
            }
            Instr::Element { dst, start, index, .. } => {
                let operands = [start, index.at].map(|value| used(self, value, Some(Scalar::U32)));
                (dst, self.computed(Scalar::U32, unit, &operands))
            }
            Instr::Metadata { dst, .. } => (dst, self.computed(Scalar::U64, unit, &[])),
            Instr::Select { dst, yes, no, .. } if yes == no => (dst, *self.held(yes, unit)),
            Instr::Select { dst, condition, yes, no } => {
                let chosen = if now.registers.get(condition, unit) != 0 { yes } else { no };
                let [condition, value] = [condition, chosen].map(|value| used(self, value, None));
                (dst, self.passed(Kind::Chosen, unit, value, self.loaded(condition)))
            }
            Instr::Branch { condition, .. } => {
                let condition = used(self, condition, None);
                self.cube.deciders[unit] = self.both(self.cube.deciders[unit], condition);
                if self.loaded(condition).is_some()
                    && self.job.program().buffers().any(|memory| memory.atomic)
                {
                    self.graph.deciders = self.both(self.graph.deciders, condition);
                }
                return;
            }
            Instr::LoadLocal { dst: ref values, array, index, .. }
            | Instr::StoreLocal { src: ref values, array, index, .. } => {
                let stores = matches!(now.instr, Instr::StoreLocal { .. });
                let first =
                    (now.registers.get(index.at, unit) as usize).saturating_mul(values.len());
                let (places, index) =
                    (&self.job.program().arrays[array.0].values, used(self, index.at, None));
                self.cube.deciders[unit] = self.both(self.cube.deciders[unit], index);
                for (lane, &value) in values.iter().enumerate() {
                    match (places.get(first.saturating_add(lane)), stores) {
                        (Some(&place), true) => {
                            let value = used(self, value, None);
                            *self.held(place, unit) =
                                self.passed(Kind::Assigned, unit, value, None);
                        }
                        (place, false) => {
                            *self.held(value, unit) =
                                place.and_then(|&place| used(self, place, None))
                        }
                        (None, true) => {}
                    }
                }
                return;
            }
            // An access that is left out gives zeros.
            Instr::Load { ref dst, .. } => {
                return dst.iter().for_each(|&dst| *self.held(dst, unit) = None);
            }
            Instr::Atomic(ref atomic) => {
                let results = atomic.dst.iter().chain(&atomic.exchanged);
                return results.for_each(|&dst| *self.held(dst, unit) = None);
            }
            _ => return,
        };
        *self.held(dst, unit) = node;
        if self.watched == Some(self.at) {
            self.cube.watched[unit] = node;
        }
    }
}
