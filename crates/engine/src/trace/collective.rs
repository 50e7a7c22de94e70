//! Values that the units of a plane make together. A sum is kept as a chain of steps, whose bits are not known.

use super::graph::{Kind, NodeId};
use super::state::Tracer;
use crate::event::Now;
use crate::program::{FragmentId, Instr, MatrixOp, PlaneOp, Product, Scalar};

impl Tracer<'_> {
    /// Follows the running [`Instr::Plane`].
    #[inline]
    pub(super) fn plane(&mut self, now: Now) {
        let Instr::Plane { op, ty, dst, value, lane, .. } = *now.instr else { return };
        let size = self.job.hardware.plane_size;
        for units in now.active.planes(size) {
            let units = units.iter().map(|&unit| usize::from(unit));
            let (mut results, mut total) = (Vec::new(), None);
            for unit in units.clone() {
                let (own, deciders, before) =
                    (self.used(now, value, Some(ty), unit), self.cube.deciders[unit], total);
                results.push(match op {
                    PlaneOp::Elect => None,
                    _ if !op.is_shuffle() => {
                        total = match before {
                            Some(_) => {
                                self.add((Kind::Computed, Some(ty)), unit, &[before, own], deciders)
                            }
                            None => self.passed(Kind::Chosen, unit, own, deciders),
                        };
                        if let PlaneOp::ExclusiveScan(_) = op { before } else { total }
                    }
                    _ => {
                        let source = op.source(unit % size, now.registers.get(lane, unit));
                        let source = now.active.in_lane(unit, source, size).unwrap_or(unit);
                        let (value, lane) =
                            (self.used(now, value, Some(ty), source), *self.held(lane, unit));
                        let deciders = self.both(self.cube.deciders[source], lane);
                        self.passed(Kind::Chosen, unit, value, deciders)
                    }
                });
            }
            let is_for_all = matches!(op, PlaneOp::Ballot(_) | PlaneOp::Match | PlaneOp::Reduce(_));
            units.zip(results).for_each(|(unit, own)| {
                *self.held(dst, unit) = if is_for_all { total } else { own }
            });
        }
    }

    #[inline]
    pub(super) fn product(&mut self, now: Now, product: &Product) {
        let mut results = Vec::new();
        for &unit in now
            .active
            .planes(Product::LANES)
            .filter(|units| units.len() == Product::LANES)
            .flatten()
        {
            let unit = usize::from(unit);
            for (number, (&before, &dst)) in product.sums.iter().zip(&product.dst).enumerate() {
                let mut sum = self.used(now, before, Some(Scalar::F32), unit);
                for words in product.terms(number, unit) {
                    let [left, right] =
                        words.map(|(value, unit)| self.used(now, value, None, unit));
                    sum = self.computed(Scalar::F32, unit, &[left, right, sum]);
                }
                results.push((dst, unit, sum));
            }
        }
        results.into_iter().for_each(|(dst, unit, sum)| *self.held(dst, unit) = sum);
    }

    /// The elements of a fragment in the plane of this unit.
    #[inline]
    pub(super) fn fragment(
        &mut self,
        fragment: FragmentId,
        unit: usize,
    ) -> &mut Vec<Option<NodeId>> {
        let plane = unit / self.job.hardware.plane_size;
        &mut self.cube.fragments[self.job.slot(fragment, plane)]
    }

    #[inline]
    pub(super) fn matrix(&mut self, now: Now, op: &MatrixOp) {
        let shapes = &self.job.program().fragments;
        for unit in
            now.active.planes(self.job.hardware.plane_size).map(|units| usize::from(units[0]))
        {
            match *op {
                MatrixOp::Fill { to, value } => {
                    let value = self.used(now, value, None, unit);
                    let typed = self.passed(Kind::Chosen, unit, value, None);
                    typed
                        .into_iter()
                        .for_each(|id| self.graph.nodes[id.position()].ty = Some(shapes[to.0].ty));
                    self.fragment(to, unit).fill(typed);
                }
                MatrixOp::Load { to, .. } => self.fragment(to, unit).fill(None),
                MatrixOp::Store { .. } => {}
                MatrixOp::Cast { from, to } => {
                    let values = self.fragment(from, unit).clone().into_iter();
                    *self.fragment(to, unit) = values
                        .map(|value| self.computed(shapes[to.0].ty, unit, &[value]))
                        .collect();
                }
                MatrixOp::MultiplyAdd { a, b, c, to } => {
                    let (terms, columns) = (shapes[a.0].columns, shapes[b.0].columns);
                    let [a, b, mut sums] =
                        [a, b, c].map(|fragment| self.fragment(fragment, unit).clone());
                    for (at, sum) in sums.iter_mut().enumerate() {
                        for term in 0..terms {
                            let left = a[at / columns * terms + term];
                            let right = b[term * columns + at % columns];
                            *sum = self.computed(shapes[to.0].ty, unit, &[left, right, *sum]);
                        }
                    }
                    *self.fragment(to, unit) = sums;
                }
            }
        }
    }
}
