//! The sum of each row. One cube takes one row: each unit adds up a share, and a tree in shared
//! memory joins the shares.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;

use crate::worked::{at, units_a_row};

/// How [`across_cube()`] joins two values.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Join {
    Sum,
    Max,
}

/// Joins the `value` of all `units` of the cube, and gives the result to each. `units` is a power
/// of two, and all of them must call this.
#[cube]
pub fn across_cube(value: f32, #[comptime] join: Join, #[comptime] units: usize) -> f32 {
    let mut shares = Shared::<[f32]>::new_slice(units);
    let unit = UNIT_POS as usize;
    shares[unit] = value;

    let mut half = CUBE_DIM as usize / 2;
    while half > 0 {
        // The last round's writes must land before this round reads them.
        sync_cube();
        if unit < half {
            let (mine, other) = (shares[unit], shares[unit + half]);
            shares[unit] = match join {
                Join::Sum => mine + other,
                Join::Max => mine.max(other),
            };
        }
        half /= 2;
    }
    sync_cube();
    shares[0]
}

#[cube(launch)]
fn row_sum_kernel<F: Float>(
    x: &Tensor<F>,
    sums: &mut Tensor<F>,
    #[comptime] units: usize,
    #[define(F)] _dtype: ElemType,
) {
    let row = CUBE_POS;
    let mut share = 0.0f32;
    // Stepping by the cube's size covers a row of any length, and keeps neighbours together.
    for column in range_stepped(UNIT_POS as usize, x.shape(1), units) {
        share += f32::cast_from(x[at(x, row, column)]);
    }
    let sum = across_cube(share, Join::Sum, units);
    if UNIT_POS == 0 {
        let target = row * sums.stride(0);
        sums[target] = F::cast_from(sum);
    }
}

/// `sums[i]` is the sum of row `i` of `x`.
pub fn row_sum(client: &Client, x: &TensorHandle, sums: &TensorHandle) {
    let units = units_a_row(client);
    row_sum_kernel::launch(
        client,
        CubeCount::new_1d(x.shape()[0] as u32),
        CubeDim::new_1d(units as u32),
        x.clone().into_arg(),
        sums.clone().into_arg(),
        units,
        x.dtype,
    );
}
