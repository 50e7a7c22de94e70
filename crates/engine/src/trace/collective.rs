//! Values that the units of a plane make together. A sum is kept as a chain of steps, whose bits are not known.

use super::graph::{Kind, NodeId};
use super::state::Tracer;
use crate::event::Now;
use crate::program::{FragmentId, MatrixOp, PlaneOp, Scalar, Val};

impl Tracer<'_> {
    #[inline]
    pub(super) fn plane(
        &mut self,
        now: Now,
        op: PlaneOp,
        ty: Scalar,
        [dst, value, lane]: [Val; 3],
    ) {
        let size = self.job.hardware.plane_size;
        for units in now.active.planes(size) {
            let units = units.iter().map(|&unit| usize::from(unit));
            let (mut results, mut total) = (Vec::new(), None);
            for unit in units.clone() {
                let (own, deciders, before) =
                    (self.used(now, value, Some(ty), unit), self.cube.deciders[unit], total);
                results.push(match op {
                    PlaneOp::Elect => None,
                    PlaneOp::Ballot(_)
                    | PlaneOp::Reduce(_)
                    | PlaneOp::InclusiveScan(_)
                    | PlaneOp::ExclusiveScan(_) => {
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
            let is_for_all = matches!(op, PlaneOp::Ballot(_) | PlaneOp::Reduce(_));
            units.zip(results).for_each(|(unit, own)| {
                *self.held(dst, unit) = if is_for_all { total } else { own }
            });
        }
    }

    /// The elements of a fragment in the plane of this unit.
    #[inline]
    pub(super) fn fragment(
        &mut self,
        fragment: FragmentId,
        unit: usize,
    ) -> &mut Vec<Option<NodeId>> {
        let plane = unit / self.job.hardware.plane_size;
        &mut self.cube.fragments[plane * self.job.program().fragments.len() + fragment.0]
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
                        .map(|value| {
                            self.add((Kind::Computed, Some(shapes[to.0].ty)), unit, &[value], None)
                        })
                        .collect();
                }
                MatrixOp::MultiplyAdd { a, b, c, to } => {
                    let (terms, columns, kind) = (
                        shapes[a.0].columns,
                        shapes[b.0].columns,
                        (Kind::Computed, Some(shapes[to.0].ty)),
                    );
                    let [a, b, mut sums] =
                        [a, b, c].map(|fragment| self.fragment(fragment, unit).clone());
                    for (at, sum) in sums.iter_mut().enumerate() {
                        for term in 0..terms {
                            *sum = self.add(
                                kind,
                                unit,
                                &[
                                    a[at / columns * terms + term],
                                    b[term * columns + at % columns],
                                    *sum,
                                ],
                                None,
                            );
                        }
                    }
                    *self.fragment(to, unit) = sums;
                }
            }
        }
    }
}
