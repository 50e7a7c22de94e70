//! Gathers the positive elements of each row, in the order in which an atomic counter hands out places. The
//! faulty twin keeps zeros too.

use cubecl::prelude::*;
use ruda_test::dtype::U32;
use ruda_test::reference::{self, Real};
use ruda_test::{Check, Operand, Sizes};

use super::spread;
use crate::faulty::Twin;
use crate::worked::at;

#[cube(launch)]
fn compact(
    x: &Tensor<f32>,
    y: &mut Tensor<f32>,
    counts: &mut [Atomic<u32>],
    #[comptime] twin: Twin,
) {
    let (row, column) = (ABSOLUTE_POS / x.shape(1), ABSOLUTE_POS % x.shape(1));
    if row < x.shape(0) {
        let value = x[at(x, row, column)];
        if value > 0.0 || (comptime!(twin.is_faulty()) && value == 0.0) {
            let target = at(&*y, row, counts[row].fetch_add(1) as usize);
            y[target] = value;
        }
    }
}

pub fn check(twin: Twin) -> Check<'static> {
    let positive = |row: &[Real]| Vec::from_iter(row.iter().copied().filter(|x| x.value() > 0.0));
    Check::new("compaction")
        .dim("rows", 1..=4)
        .dim("cols", Sizes::up_to(300))
        .input("x", ["rows", "cols"])
        .output("y", Operand::new(["rows", "cols"]).unordered())
        .output("counts", Operand::new(["rows"]).dtype(U32).zeroed())
        .kernel(move |client, t| {
            let (cubes, units) = spread(client, t.host("x").len());
            compact::launch(
                client,
                cubes,
                units,
                t.arg("x"),
                t.arg("y"),
                t.buffer_arg("counts"),
                twin,
            )
        })
        .reference(move |t| {
            let padded = |row: &[Real]| {
                positive(row)
                    .into_iter()
                    .chain([Real::UNWRITTEN].repeat(row.len()))
                    .take(row.len())
                    .collect()
            };
            let count = |row: &[Real]| (positive(row).len() as f64).into();
            (reference::map_lanes(&t["x"], 1, padded), reference::reduce(&t["x"], 1, count))
        })
}
