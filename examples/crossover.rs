//! From how many columns is one cube a row faster than one unit a row? It prints the table and the
//! boundary, and plots them in the file that it is given.
//!
//! `cargo run --release --features runtime/wgpu --example crossover -- crossover.svg`

use cubecl::prelude::*;
use ruda_test::experiment::ScaleDomain;
use ruda_test::timing::{Comparator, CrossoverSearch, plot_crossover};
use ruda_test_kernels::checks;
use ruda_test_kernels::worked::at;

/// Every matrix has about this many elements, so long rows leave few units with work.
const ELEMENTS: usize = 1 << 20;

#[cube(launch)]
fn unit_sum(x: &Tensor<f32>, sums: &mut [f32]) {
    if ABSOLUTE_POS < sums.len() {
        let mut sum = 0.0f32;
        for column in 0..x.shape(1) {
            sum += x[at(x, ABSOLUTE_POS, column)];
        }
        sums[ABSOLUTE_POS] = sum;
    }
}

pub(crate) fn search() -> CrossoverSearch<usize> {
    let columns = ScaleDomain::new([64usize, 512, 4096, 16_384, 60_000]);

    Comparator::default().max_seconds(2.0).crossover(&columns, |&cols| {
        let sizes = [("rows", ELEMENTS / cols), ("cols", cols)];
        let by_unit = checks::row_sum().name("unit-a-row").kernel(|client, t| {
            let cubes = CubeCount::new_1d(t.dim("rows").div_ceil(256) as u32);
            unit_sum::launch(client, cubes, CubeDim::new_1d(256), t.arg("x"), t.buffer_arg("sums"))
        });
        (by_unit.workload(&sizes), checks::row_sum().name("cube-a-row").workload(&sizes))
    })
}

fn main() -> std::io::Result<()> {
    let (path, search) = (std::env::args().nth(1).unwrap_or("crossover.svg".into()), search());
    println!("{}", search.expect_valid());
    std::fs::write(path, plot_crossover(&search))
}
