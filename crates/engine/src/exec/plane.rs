//! Plane operations. The active units of each plane take part.

use super::machine::Machine;
use crate::alu::{combine, identity};
use crate::event::Observer;
use crate::program::{PlaneOp, Scalar, Val};

/// The powers of two under `len`.
#[inline]
fn doublings(len: usize) -> impl Iterator<Item = usize> {
    (0..len.next_power_of_two().ilog2()).map(|power| 1 << power)
}

/// The size of most planes.
const USUAL: usize = 32;

/// Shuffles whole planes of that size. Each lane names another, or the bits by which that differs from its own.
#[inline(always)]
fn shuffle_whole(is_xor: bool, [values, lanes]: [&[u32]; 2], out: &mut [u32]) {
    let planes = values.as_chunks::<USUAL>().0.iter().zip(lanes.as_chunks::<USUAL>().0);
    let flipped = if is_xor { u32::MAX } else { 0 };
    for ((values, lanes), out) in planes.zip(out.as_chunks_mut::<USUAL>().0) {
        for own in 0..USUAL {
            let source = (lanes[own] ^ own as u32 & flipped) as usize;
            out[own] = values[if source < USUAL { source } else { own }];
        }
    }
}

impl<O: Observer> Machine<'_, O> {
    /// A shuffle from a lane that is inactive or absent gives the unit's own value.
    #[inline(never)]
    pub(super) fn plane(&mut self, op: PlaneOp, ty: Scalar, dst: Val, value: Val, lane: Val) {
        self.charge(self.active.span.len() / 4);
        if let PlaneOp::Ballot(word) = op {
            return self.ballot(word as usize, dst, value);
        }
        if op.is_shuffle()
            && self.observer.allows_shortcuts()
            && self.active.dense
            && dst.high.or(lane.high).is_none()
        {
            return self.shuffle_rows(op, dst, value, lane);
        }
        let (size, registers) = (self.job.hardware.plane_size, &mut self.registers);
        let by_shuffles = self.job.hardware.shuffles_planes;
        let [inputs, results, ..] = &mut self.wide;
        for units in self.active.planes(size) {
            let (first, base) = (usize::from(units[0]), usize::from(units[0]) / size * size);
            let units = units.iter().map(|&unit| usize::from(unit));
            inputs.clear();
            inputs.extend(units.clone().map(|unit| registers.get(value, unit)));
            results.clear();
            match op {
                PlaneOp::Elect => {
                    results.extend(units.clone().map(|unit| u64::from(unit == first)))
                }
                PlaneOp::Match => results.extend(inputs.iter().map(|own| {
                    let alike = units.clone().zip(&*inputs).filter(|&(_, other)| other == own);
                    alike.fold(0, |mask, (unit, _)| mask | 1 << ((unit - base) % 32))
                })),
                // The order of the steps decides how floats round. Shuffles pair neighbours first.
                PlaneOp::Reduce(op) if by_shuffles => {
                    for distance in doublings(inputs.len()) {
                        for at in (0..inputs.len() - distance).step_by(2 * distance) {
                            inputs[at] = combine(op, ty, inputs[at], inputs[at + distance]);
                        }
                    }
                    results.resize(inputs.len(), inputs[0]);
                }
                PlaneOp::InclusiveScan(step) | PlaneOp::ExclusiveScan(step) if by_shuffles => {
                    for distance in doublings(inputs.len()) {
                        for at in (distance..inputs.len()).rev() {
                            inputs[at] = combine(step, ty, inputs[at], inputs[at - distance]);
                        }
                    }
                    results
                        .extend((op == PlaneOp::ExclusiveScan(step)).then(|| identity(step, ty)));
                    results.extend(&*inputs);
                }
                PlaneOp::Reduce(op) => {
                    let mut len = inputs.len();
                    while len > 1 {
                        let kept = len.div_ceil(2);
                        for at in kept..len {
                            inputs[at - kept] = combine(op, ty, inputs[at - kept], inputs[at]);
                        }
                        len = kept;
                    }
                    results.resize(inputs.len(), inputs[0]);
                }
                PlaneOp::InclusiveScan(step) | PlaneOp::ExclusiveScan(step) => {
                    let mut total = identity(step, ty);
                    for &input in &*inputs {
                        let next = combine(step, ty, total, input);
                        results.push(if op == PlaneOp::InclusiveScan(step) { next } else { total });
                        total = next;
                    }
                }
                _ => results.extend(units.clone().map(|unit| {
                    let source = op.source(unit - base, registers.get(lane, unit));
                    registers.get(value, self.active.in_lane(unit, source, size).unwrap_or(unit))
                })),
            }
            units.zip(&*results).for_each(|(unit, &bits)| registers.set(dst, unit, bits));
        }
    }

    /// A shuffle of 32 bits among units with no idle one between them.
    #[inline(always)]
    fn shuffle_rows(&mut self, op: PlaneOp, dst: Val, value: Val, lane: Val) {
        let (size, span) = (self.job.hardware.plane_size, &self.active.span);
        [value, lane].iter().for_each(|it| self.registers.spell(it.low, span));
        self.registers.write(dst.low, &self.active, |registers, out| {
            let (values, lanes) =
                (registers.row(value.low), &registers.row(lane.low)[span.clone()]);
            let is_whole = size == USUAL && (span.start | span.end).is_multiple_of(USUAL);
            if is_whole && matches!(op, PlaneOp::Shuffle | PlaneOp::ShuffleXor) {
                return shuffle_whole(
                    op == PlaneOp::ShuffleXor,
                    [&values[span.clone()], lanes],
                    out,
                );
            }
            for ((out, &given), unit) in out.iter_mut().zip(lanes).zip(span.clone()) {
                let source = op.source(unit & (size - 1), given.into()) as usize;
                let other = (unit & !(size - 1)).wrapping_add(source);
                *out = values[if source < size && span.contains(&other) { other } else { unit }];
            }
        });
    }

    /// One word of each plane's ballot. Radix sorts take a ballot for each bit of each key, so it works on whole rows.
    #[inline(always)]
    fn ballot(&mut self, word: usize, dst: Val, vote: Val) {
        let (size, active, bits) = (self.job.hardware.plane_size, &self.active, u32::BITS as usize);
        if word * bits >= size {
            return self.registers.fill(dst, 0, active);
        }
        self.registers.spell(vote.low, &active.span);
        self.registers.write(dst.low, active, |registers, out| {
            let votes = registers.row(vote.low);
            out.fill(0);
            for units in active.planes(size) {
                let [first, last] = [units[0], units[units.len() - 1]].map(usize::from);
                let (lowest, mut ballot) = (first / size * size + word * bits, 0);
                for unit in units.iter().map(|&unit| usize::from(unit)) {
                    let lane = unit.wrapping_sub(lowest);
                    ballot |= if lane < bits { votes[unit] << lane } else { 0 };
                }
                out[first - active.span.start..=last - active.span.start].fill(ballot);
            }
        });
    }
}
