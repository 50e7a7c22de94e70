//! How marks pass through plane operations and matrices.

use super::arithmetic::bound;
use super::state::Marks;
use crate::cube::Agent;
use crate::event::Now;
use crate::fault::{Fault, Faults, Sink};
use crate::program::{Instr, MatrixOp, Op, PlaneOp, Product, SiteId, Val};
use crate::taint::{Cause, Taint};

fn mark(marks: &[Taint], at: usize) -> Taint {
    marks.get(at).copied().unwrap_or_default()
}

impl Marks<'_> {
    /// Marks the result of the running [`Instr::Plane`].
    #[inline]
    pub(super) fn plane(&mut self, now: Now) {
        let Instr::Plane { op, dst, value, lane, members, site, .. } = *now.instr else { return };
        let (size, table) = (self.job.hardware.plane_size, &mut self.table);
        table.clear(dst, now);
        let span = &now.active.span;
        let stays_inside = matches!(op, PlaneOp::Shuffle | PlaneOp::ShuffleXor)
            && now.shortcuts
            && now.active.dense
            && (span.start | span.end).is_multiple_of(size)
            && lane.high.is_none()
            && bound(lane, now, &mut self.buffers[0]) < size as u64;
        if stays_inside
            && (op == PlaneOp::Shuffle || self.job.hardware.shuffles_planes)
            && !table.has(value, now)
            && !table.has(lane, now)
        {
            return;
        }
        if op.is_shuffle() {
            table.set_each(dst, now, |table, unit| {
                let source = op.source(unit % size, now.registers.get(lane, unit));
                let taken = match now.active.in_lane(unit, source, size) {
                    Some(other) => table.get(value, other).undefined(),
                    None => Taint::new(Cause::Unwritten, site, source),
                };
                taken.under(table.get(lane, unit))
            });
            // Where planes are native, the distance of a shuffle must be one for the whole plane.
            let may_differ = op == PlaneOp::Shuffle || self.job.hardware.shuffles_planes;
            if !may_differ && now.registers.uniform(lane).is_none() {
                let distance = |unit: &u16| now.registers.get(lane, (*unit).into());
                let differs =
                    |units: &&[u16]| units.iter().any(|unit| distance(unit) != distance(&units[0]));
                for &unit in now.active.planes(size).filter(differs).flatten() {
                    table.set(dst, unit.into(), Taint::new(Cause::Undefined, site, 0));
                }
            }
            return;
        }
        let is_marked = op != PlaneOp::Elect && table.has(value, now);
        for units in now.active.planes(size).filter(|_| is_marked) {
            let units = units.iter().map(|&unit| usize::from(unit));
            let counts = |unit: &usize| !matches!(op, PlaneOp::Ballot(word) if unit % size / 32 != word as usize);
            let all =
                units.clone().filter(counts).map(|unit| table.get(value, unit).spread()).max();
            let mut before = Taint::NONE;
            for unit in units {
                let through = before.max(table.get(value, unit).spread());
                table.set(
                    dst,
                    unit,
                    match op {
                        PlaneOp::InclusiveScan(_) => through,
                        PlaneOp::ExclusiveScan(_) => before,
                        _ => all.unwrap_or_default(),
                    },
                );
                before = through;
            }
        }
        if self.job.hardware.shuffles_planes && members.is_none() {
            self.spoil_by_shuffles(op, dst, site, now);
        }
    }

    /// A reduction by shuffles reads every lane up to a power of two, and a scan every lower lane.
    #[inline]
    fn spoil_by_shuffles(&mut self, op: PlaneOp, dst: Val, site: SiteId, now: Now) {
        let size = self.job.hardware.plane_size;
        let lanes = self.job.program().units().next_power_of_two().min(size);
        for units in now.active.planes(size).filter(|units| units.len() < lanes) {
            let lanes = units.iter().map(|&unit| usize::from(unit) % size);
            let missing = lanes.enumerate().take_while(|(at, lane)| at == lane).count();
            let spoiled = match op {
                // `all` and `any` are votes, which read no other lane through a shuffle.
                PlaneOp::Reduce(Op::And | Op::Or) => return,
                PlaneOp::Reduce(_) => units,
                PlaneOp::InclusiveScan(_) | PlaneOp::ExclusiveScan(_) => &units[missing..],
                _ => return,
            };
            let taint = Taint::new(Cause::Undefined, site, missing as i64);
            for unit in spoiled.iter().map(|&unit| usize::from(unit)) {
                self.table.set(dst, unit, taint.max(self.table.get(dst, unit)));
            }
        }
    }

    /// Gives each sum the worst mark of its terms. A result may share its register with an operand, so all are worked out first.
    #[inline]
    pub(super) fn lane_product(&mut self, product: &Product, now: Now) {
        let table = &mut self.table;
        if ![&product.a, &product.b, &product.sums]
            .into_iter()
            .flatten()
            .any(|&value| table.has(value, now))
        {
            return product.dst.iter().for_each(|&dst| table.clear(dst, now));
        }
        let mark = |number: usize, unit: usize| {
            let terms = product.terms(number, unit).flatten().chain([(product.sums[number], unit)]);
            terms.map(|(value, unit)| table.get(value, unit)).max().unwrap_or_default().spread()
        };
        let marks = Vec::from_iter((0..product.dst.len()).flat_map(|number| {
            now.active.iter().map(move |unit| (number, unit, mark(number, unit)))
        }));
        marks
            .into_iter()
            .for_each(|(number, unit, mark)| table.set(product.dst[number], unit, mark));
    }

    /// A load's and a store's marks follow when it reads or writes.
    #[inline]
    pub(super) fn matrix(&mut self, op: &MatrixOp, now: Now, faults: &mut Faults) {
        let (size, shapes) = (self.job.hardware.plane_size, &self.job.program().fragments);
        for units in
            now.active.planes(size).filter(|units| units.len() == size || !op.is_collective())
        {
            let (first, plane) = (usize::from(units[0]), usize::from(units[0]) / size);
            if let Some((_, tile)) = op.moved()
                && let taint = self.table.get(tile.stride, first).undefined()
                && taint.is_some()
            {
                let sink = Sink::Address { index: now.registers.get(tile.address.index.at, first) };
                faults.record(
                    tile.address.site,
                    Agent::Plane(plane),
                    Fault::Marked { taint, sink },
                );
            }
            let (to, marks) = match *op {
                MatrixOp::Store { .. } => continue,
                MatrixOp::Load { to, .. } => (to, Vec::new()),
                MatrixOp::Fill { to, value } => {
                    let taint = self.table.get(value, first).undefined();
                    (to, vec![taint; if taint.is_some() { shapes[to.0].elements() } else { 0 }])
                }
                MatrixOp::Cast { from, to } => {
                    (to, self.fragments[self.job.slot(from, plane)].clone())
                }
                MatrixOp::MultiplyAdd { a, b, c, to } => {
                    let (k, n) = (shapes[a.0].columns, shapes[c.0].columns);
                    let operands = [a, b, c]
                        .map(|fragment| &self.fragments[self.job.slot(fragment, plane)][..]);
                    (to, product(operands, shapes[c.0].rows, k, n))
                }
            };
            let slot = self.job.slot(to, plane);
            self.fragments[slot] = marks;
        }
    }
}

/// The marks of `a × b + c`.
#[inline]
fn product([a, b, c]: [&[Taint]; 3], m: usize, k: usize, n: usize) -> Vec<Taint> {
    if [a, b, c].iter().all(|marks| marks.iter().all(|mark| !mark.is_some())) {
        return Vec::new();
    }
    let worst = |marks, first: usize, step: usize| {
        (0..k).map(|at| mark(marks, first + at * step)).max().unwrap_or_default()
    };
    let rows: Vec<Taint> = (0..m).map(|row| worst(a, row * k, 1)).collect();
    let columns: Vec<Taint> = (0..n).map(|column| worst(b, column, n)).collect();
    (0..m * n).map(|at| mark(c, at).max(rows[at / n]).max(columns[at % n])).collect()
}
