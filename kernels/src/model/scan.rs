//! Running sums of each row, a tile at a time. The faulty twin carries only the latest tile's total.

use cubecl::prelude::*;
use ruda_test::{Check, Layouts, Sizes, reference};

use crate::faulty::Twin;
use crate::worked::{at, units_a_row};

#[cube(launch)]
fn scan(x: &Tensor<f32>, y: &mut Tensor<f32>, #[comptime] units: usize, #[comptime] twin: Twin) {
    let (mut tile, unit) = (Shared::<[f32]>::new_slice(units), UNIT_POS as usize);
    let mut carried = 0.0f32;
    for start in range_stepped(0, x.shape(1), units) {
        let column = start + unit;
        let mut sum = 0.0f32;
        if column < x.shape(1) {
            sum = x[at(x, CUBE_POS, column)];
        }
        tile[unit] = sum;
        let mut distance = 1usize;
        while distance < units {
            sync_cube();
            if unit >= distance {
                sum += tile[unit - distance];
            }
            sync_cube();
            tile[unit] = sum;
            distance *= 2;
        }
        sync_cube();
        if column < x.shape(1) {
            let target = at(&*y, CUBE_POS, column);
            y[target] = carried + sum;
        }
        carried =
            if comptime!(twin.is_faulty()) { tile[units - 1] } else { carried + tile[units - 1] };
        sync_cube();
    }
}

pub fn check(twin: Twin) -> Check<'static> {
    Check::new("scan")
        .dim("rows", 1..=4)
        .dim("cols", Sizes::up_to(600).tile(64))
        .input("x", ["rows", "cols"])
        .output("y", ["rows", "cols"])
        .layouts(Layouts::Any)
        .kernel(move |client, t| {
            let (cubes, units) = (CubeCount::new_1d(t.dim("rows") as u32), units_a_row(client));
            scan::launch(
                client,
                cubes,
                CubeDim::new_1d(units as u32),
                t.arg("x"),
                t.arg("y"),
                units,
                twin,
            )
        })
        .reference(|t| reference::cumsum(&t["x"], 1))
}
