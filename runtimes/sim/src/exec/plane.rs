//! Plane operations. The active units of each plane take part.

use super::alu::{combine, identity};
use super::machine::Machine;
use crate::checks::{Cause, Taint};
use crate::program::{PlaneOp, Scalar, SiteId, Val};

impl Machine<'_> {
    pub(super) fn plane(
        &mut self,
        op: PlaneOp,
        ty: Scalar,
        dst: Val,
        value: Val,
        lane: Val,
        site: SiteId,
    ) {
        let size = self.job.profile.plane_size as usize;
        let registers = &mut self.registers;
        let (mut inputs, mut results) = (Vec::with_capacity(size), Vec::with_capacity(size));
        for units in self.active.planes(size) {
            let (first, base) = (usize::from(units[0]), usize::from(units[0]) / size * size);
            let units = units.iter().map(|&unit| usize::from(unit));
            let read = |unit: usize| {
                (registers.get(value, unit), registers.taint(value, unit).undefined())
            };
            let join =
                |op, a: (u64, Taint), b: (u64, Taint)| (combine(op, ty, a.0, b.0), a.1.max(b.1));
            inputs.clear();
            inputs.extend(units.clone().map(read));
            results.clear();
            match op {
                PlaneOp::Elect => results
                    .extend(units.clone().map(|unit| (u64::from(unit == first), Taint::NONE))),
                PlaneOp::Ballot(word) => {
                    let votes = units
                        .clone()
                        .zip(&inputs)
                        .filter(|(unit, _)| (unit - base) / 32 == word as usize);
                    let ballot = votes.fold((0, Taint::NONE), |(bits, mark), (unit, vote)| {
                        (bits | vote.0 << ((unit - base) % 32), mark.max(vote.1))
                    });
                    results.resize(inputs.len(), ballot);
                }
                PlaneOp::Reduce(op) => {
                    // A tree, as GPUs reduce: it decides how floats round.
                    let (count, mut len) = (inputs.len(), inputs.len());
                    while len > 1 {
                        let kept = len.div_ceil(2);
                        (kept..len).for_each(|at| {
                            inputs[at - kept] = join(op, inputs[at - kept], inputs[at])
                        });
                        len = kept;
                    }
                    results.resize(count, inputs[0]);
                }
                PlaneOp::InclusiveScan(step) | PlaneOp::ExclusiveScan(step) => {
                    let mut total = (identity(step, ty), Taint::NONE);
                    for &input in &inputs {
                        let next = join(step, total, input);
                        results.push(if op == PlaneOp::InclusiveScan(step) { next } else { total });
                        total = next;
                    }
                }
                PlaneOp::Shuffle
                | PlaneOp::ShuffleXor
                | PlaneOp::ShuffleUp
                | PlaneOp::ShuffleDown => {
                    results.extend(units.clone().map(|unit| {
                        let (own, given) = ((unit - base) as i64, registers.get(lane, unit) as i64);
                        let source = match op {
                            PlaneOp::Shuffle => given,
                            PlaneOp::ShuffleXor => own ^ given,
                            PlaneOp::ShuffleUp => own - given,
                            _ => own + given,
                        };
                        let (bits, mark) = match (0..size as i64).contains(&source)
                            && self.active.mask.contains(base + source as usize)
                        {
                            true => read(base + source as usize),
                            false => (read(unit).0, Taint::new(Cause::Unwritten, site, source)),
                        };
                        (bits, mark.max(registers.taint(lane, unit).undefined()))
                    }));
                }
            }
            for (unit, &(bits, mark)) in units.zip(&results) {
                registers.set(dst, unit, bits);
                registers.mark(dst, unit, mark);
            }
        }
    }
}
