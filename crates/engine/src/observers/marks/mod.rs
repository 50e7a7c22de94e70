//! Finds values that were never written or are undefined, quotients by zero and wrapped addresses, by
//! following the marks that [`crate::taint`] describes.
//!
//! As in Valgrind's Memcheck (Seward and Nethercote, 2005), a mark travels with its value and is reported only where it is
//! used. It misses a marked value that is selected away on these inputs, or that only a branch not taken would use.

mod aliases;
mod arithmetic;
mod bytes;
mod collective;
mod memory;
mod state;
mod stray;
mod table;
mod wrapping;

use self::arithmetic::{is_suspect, may_truncate};
pub(super) use self::state::Marks;
pub(super) use self::table::Table;
use crate::cube::{Agent, AgentKind};
use crate::doubts::Doubted;
use crate::event::{Batch, Event, Now, Observer};
use crate::fault::{Fault, Faults, Sink};
use crate::program::{BarrierOp, Instr, SiteId, Val};
use crate::taint::{Cause, Taint};

impl Observer for Marks<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        match event {
            Event::Cube { .. } => {
                self.written.observe(event, now, faults);
                self.begin_cube();
                if !now.shortcuts {
                    self.table.assume_marks();
                }
            }
            Event::Step => self.step(now, faults),
            Event::Index(indexing) if !self.table.is_empty() || indexing.inside.is_none() => {
                if self.table.has(indexing.index.at, now) {
                    self.check_indices(indexing, now, faults);
                }
                if !self.table.is_empty() {
                    self.local(indexing, now);
                }
                if self.job.program().forgives(indexing.site) {
                    self.mark_strays(indexing, now, faults);
                }
            }
            Event::Read(batch) => {
                self.carry_from(batch, now);
                if !self.carried.is_empty() {
                    self.deliver(batch, now);
                }
            }
            Event::Write(batch, change) => {
                if let Some(aliases) = &mut self.aliases {
                    aliases.write(batch, change, faults);
                }
                self.written.observe(event, now, faults);
                if batch.kind != AgentKind::Copy {
                    self.carried.clear();
                }
                if batch.kind == AgentKind::Plane || !self.table.is_empty() {
                    self.collect(batch, now);
                }
                if !self.carried.is_empty() || self.generations[batch.memory.0].is_some() {
                    self.carry_to(batch, now, faults);
                }
            }
            Event::Atomic(batch, _) => self.atomic(batch, now, faults),
            Event::CopyStarts { .. } => self.carried.clear(),
            Event::NoBarrier { unit, site } => {
                faults.record(site, Agent::Unit(unit), Fault::BarrierNotInitialized)
            }
            _ => {}
        }
    }
}

impl Marks<'_> {
    #[inline(always)]
    fn step(&mut self, now: Now, faults: &mut Faults) {
        let table = &mut self.table;
        match *now.instr {
            Instr::Alu { op, ty, dst, ref args, wraps, .. } => {
                let is_suspect = !now.shortcuts
                    || is_suspect(
                        (op, ty, wraps.is_some_and(|it| !it.only_passes)),
                        [args[0], args[1]],
                        now,
                        &mut self.buffers,
                    );
                match is_suspect
                    || (!table.is_empty() && args.iter().any(|&arg| table.has(arg, now)))
                {
                    true => table.alu(now),
                    false => table.clear(dst, now),
                }
            }
            Instr::Cast { to, dst, src, wraps, .. } => {
                match !now.shortcuts
                    || table.has(src, now)
                    || (wraps.is_some_and(|it| !it.only_passes)
                        && may_truncate(to, src, now, &mut self.buffers[0]))
                {
                    true => table.cast(now),
                    false => table.clear(dst, now),
                }
            }
            Instr::Undefine { dst, site } => {
                table.set_each(dst, now, |_, _| Taint::new(Cause::Unwritten, site, 0))
            }
            Instr::UndefineIf { dst, src, condition, site } => {
                let span = now.active.span.clone();
                let words = now.registers.words(condition.low, span, &mut self.buffers[0]);
                if words.iter().fold(0, |any, word| any | word) == 0 {
                    return table.copy(dst, src, now);
                }
                table.set_each(dst, now, |table, unit| match now.registers.get(condition, unit) {
                    0 => table.get(src, unit),
                    // An operand that is undefined already is the better cause to name.
                    _ if table.get(src, unit).undefined().is_some() => table.get(src, unit),
                    _ => Taint::new(Cause::Undefined, site, 0),
                })
            }
            Instr::Metadata { dst, tensor, list, axis, site } => {
                let missing = |at: u64| match self.job.metadata(tensor, list, at as usize) {
                    Some(_) => Taint::NONE,
                    None => Taint::new(Cause::Unwritten, site, (at as i32).into()),
                };
                if now.registers.uniform(axis).map(missing) == Some(Taint::NONE)
                    && !table.has(axis, now)
                {
                    return table.clear(dst, now);
                }
                table.set_each(dst, now, |table, unit| {
                    missing(now.registers.get(axis, unit)).max(table.get(axis, unit).undefined())
                });
            }
            Instr::Redeclare { memory } => {
                if let Some(known) = &mut self.generations[memory.0] {
                    now.active.iter().for_each(|unit| known.declared[unit] += 1);
                }
            }
            Instr::Plane { members, site, .. } => {
                members.into_iter().for_each(|mask| {
                    self.decides(mask, site, (AgentKind::Unit, now.active.units()), now, faults)
                });
                self.plane(now)
            }
            Instr::Matrix { ref op, .. } => self.matrix(op, now, faults),
            // The rest only pass on marks.
            _ if table.is_empty() => {}
            Instr::Move { dst, src } => table.copy(dst, src, now),
            Instr::Product(ref product) => self.lane_product(product, now),
            Instr::Select { dst, condition, yes, no } => table.select(dst, condition, yes, no, now),
            Instr::Load { ref dst, .. } => dst.iter().for_each(|&dst| table.clear(dst, now)),
            Instr::Element { dst, .. }
            | Instr::Barrier { op: BarrierOp::Arrive { token: dst, .. }, .. } => {
                table.clear(dst, now)
            }
            Instr::Branch { condition, site: Some(site), .. } => {
                self.decides(condition, site, (AgentKind::Unit, now.active.units()), now, faults)
            }
            // To print a value is to use it, but authors print unwritten ones on purpose while they debug.
            Instr::Print { ref args, .. } => {
                for (unit, &(_, arg)) in
                    now.active.iter().flat_map(|unit| args.iter().map(move |arg| (unit, arg)))
                {
                    let taint = table.get(arg, unit);
                    if taint.cause() == Some(Cause::Raced) {
                        faults.record(
                            taint.site(),
                            Agent::Unit(unit),
                            Fault::Marked { taint, sink: Sink::Branch },
                        );
                    }
                }
            }
            Instr::Copy(ref copy) => {
                let units =
                    if copy.cooperative { &now.active.units()[..1] } else { now.active.units() };
                self.decides(copy.bytes, copy.from.site, (AgentKind::Copy, units), now, faults)
            }
            _ => {}
        }
    }

    /// A value that decides what agents do next must not be undefined.
    #[inline]
    fn decides(
        &self,
        value: Val,
        site: SiteId,
        (kind, units): (AgentKind, &[u16]),
        now: Now,
        faults: &mut Faults,
    ) {
        for &unit in if self.table.has(value, now) { units } else { &[] } {
            let taint = self.table.get(value, unit.into()).undefined();
            if taint.is_some() {
                faults.record(
                    site,
                    kind.numbered(unit),
                    Fault::Marked { taint, sink: Sink::Branch },
                );
            }
        }
    }

    /// Puts the carried marks where the instruction put what it read. A copy carries them on.
    #[inline]
    fn deliver(&mut self, batch: &Batch, now: Now) {
        match now.instr {
            Instr::Load { dst, .. } => {
                for (&unit, marks) in batch.agents.iter().zip(self.carried.chunks_exact(dst.len()))
                {
                    for (&dst, &mark) in dst.iter().zip(marks).filter(|(_, mark)| mark.is_some()) {
                        self.table.set(dst, unit.into(), mark);
                    }
                }
            }
            Instr::Matrix { op, .. } => {
                let Some((to, tile)) = op.moved() else { return };
                let (shape, slot) =
                    (self.job.program().fragments[to.0], self.job.slot(to, batch.agents[0].into()));
                self.fragments[slot] = self.carried.clone();
                for (place, &mark) in self.carried.iter().enumerate() {
                    self.fragments[slot][shape.element(tile, place)] = mark;
                }
            }
            _ => {}
        }
    }

    /// Marks what a load has given, where it is `doubted`.
    #[inline]
    pub(in crate::observers) fn doubt(&mut self, batch: &Batch, doubted: &[Doubted], now: Now) {
        let Instr::Load { ty, dst, .. } = now.instr else { return };
        for Doubted { unit, bytes, race } in doubted {
            for byte in bytes.clone() {
                let (value, raced) =
                    (dst[byte / ty.size()], Taint::new(Cause::Raced, batch.site, (*race).into()));
                let marked = self.table.get(value, *unit).marked_bytes() | 1 << (byte % ty.size());
                self.table.set(value, *unit, raced.on_bytes(marked));
            }
        }
    }

    /// Takes up the marks of what the instruction stores.
    #[inline]
    fn collect(&mut self, batch: &Batch, now: Now) {
        match now.instr {
            Instr::Store { src, .. } if src.iter().any(|&value| self.table.has(value, now)) => {
                for &unit in batch.agents {
                    self.carried.extend(
                        src.iter().map(|&value| self.table.get(value, unit.into()).undefined()),
                    );
                }
            }
            Instr::Matrix { op, .. } => {
                let Some((from, tile)) = op.moved() else { return };
                let shape = self.job.program().fragments[from.0];
                let marks = &self.fragments[self.job.slot(from, batch.agents[0].into())];
                self.carried
                    .extend((0..marks.len()).map(|place| marks[shape.element(tile, place)]));
            }
            _ => {}
        }
    }
}
