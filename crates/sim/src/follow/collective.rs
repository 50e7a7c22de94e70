//! The shadows of plane operations and matrix operations.

use ruda_test_engine::event::Now;
use ruda_test_engine::program::{FragmentId, MatrixOp, Op, PlaneOp, Scalar, SiteId, Val};

use super::run::{Run, plain_if, shadow};
use super::shadow::Shadow;

impl Run<'_> {
    pub fn plane(&mut self, op: PlaneOp, ty: Scalar, [dst, value, lane]: [Val; 3], now: Now) {
        let size = self.job.hardware.plane_size;
        for units in now.active.planes(size) {
            let units = units.iter().map(|&unit| usize::from(unit));
            let results: Vec<Shadow> = match op {
                PlaneOp::Reduce(step)
                | PlaneOp::InclusiveScan(step)
                | PlaneOp::ExclusiveScan(step)
                    if ty.is_float() =>
                {
                    let mut totals =
                        Vec::from_iter(units.clone().map(|unit| self.float(value, ty, unit, now)));
                    for at in 1..totals.len() {
                        totals[at] = self.combine(step, ty, [totals[at - 1], totals[at]]);
                    }
                    let last = totals[totals.len() - 1];
                    match op {
                        PlaneOp::Reduce(_) => totals.fill(last),
                        PlaneOp::ExclusiveScan(_) => {
                            totals.insert(0, Some(self.numbers.whole((step == Op::Mul).into())))
                        }
                        _ => {}
                    }
                    totals.into_iter().map(shadow).collect()
                }
                PlaneOp::Shuffle
                | PlaneOp::ShuffleXor
                | PlaneOp::ShuffleUp
                | PlaneOp::ShuffleDown => {
                    self.note_decision(lane, now);
                    let from = |unit: usize| {
                        let source = op.source(unit % size, now.registers.get(lane, unit));
                        self.get(value, now.active.in_lane(unit, source, size).unwrap_or(unit))
                    };
                    units.clone().map(from).collect()
                }
                _ => {
                    vec![plain_if(units.clone().all(|unit| self.get(value, unit).is_sound())); size]
                }
            };
            units.zip(results).for_each(|(unit, result)| self.set(dst, unit, result));
        }
    }

    pub fn fragment(&mut self, fragment: FragmentId, unit: usize) -> &mut Vec<Shadow> {
        let plane = unit / self.job.hardware.plane_size;
        &mut self.cube.fragments[plane * self.job.program().fragments.len() + fragment.0]
    }

    pub fn matrix(&mut self, op: &MatrixOp, site: SiteId, now: Now) {
        let shapes = &self.job.program().fragments;
        for unit in
            now.active.planes(self.job.hardware.plane_size).map(|units| usize::from(units[0]))
        {
            let mut numbers = |fragment: FragmentId| {
                let (shadows, ty) = (self.fragment(fragment, unit).clone(), shapes[fragment.0].ty);
                let number = |each| self.stored_float(each, ty).filter(|_| ty.is_float());
                Vec::from_iter(shadows.into_iter().map(number))
            };
            let (to, results) = match *op {
                MatrixOp::Fill { to, value } => {
                    let value = self.get(value, unit).with_bits(now.registers.get(value, unit));
                    self.fragment(to, unit).fill(value);
                    continue;
                }
                MatrixOp::Load { .. } | MatrixOp::Store { .. } => continue,
                MatrixOp::Cast { from, to } => (to, numbers(from)),
                MatrixOp::MultiplyAdd { a, b, c, to } => {
                    let (terms, columns) = (shapes[a.0].columns, shapes[b.0].columns);
                    let [a, b, mut sums] = [a, b, c].map(numbers);
                    for (at, sum) in sums.iter_mut().enumerate() {
                        for term in 0..terms {
                            let factors = a[at / columns * terms + term]
                                .zip(b[term * columns + at % columns]);
                            *sum = factors.zip(*sum).and_then(|((a, b), sum)| {
                                self.numbers.apply(Op::Fma, &[a, b, sum])
                            });
                        }
                    }
                    (to, sums)
                }
            };
            let stored =
                |number: Option<_>| self.numbers.stored(number?, shapes[to.0].ty, || f64::NAN);
            let results = Vec::from_iter(results.into_iter().map(stored).map(shadow));
            self.note_narrow_sums(results[0], site);
            *self.fragment(to, unit) = results;
        }
    }
}
