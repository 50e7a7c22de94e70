//! The simulator and wgpu in one binary.

use ruda_test::sim::{self, Profile};
use ruda_test::{Check, DeviceName, Layouts, Tolerance, client_for};
use ruda_test_kernels::worked::matmul::matmul;

#[test]
fn a_matmul_agrees_on_both() {
    let summary = Check::new("matmul_on_two_devices")
        .dim("m", 1..=40)
        .dim("k", 1..=40)
        .dim("n", 1..=40)
        .input("a", ["m", "k"])
        .input("b", ["k", "n"])
        .output("c", ["m", "n"])
        .layouts(Layouts::Any)
        .kernel(|client, t| matmul(client, &t["a"], &t["b"], &t["c"]))
        .devices([sim::client(&Profile::webgpu())])
        .same_on(client_for(&DeviceName::Wgpu(None)).unwrap())
        .tolerance(Tolerance::epsilon(1e-5))
        .run();
    assert!(summary.ran > 250);
}
