//! Tests whose data is too special to show a fault, or that skip their comparison. `notices` runs each beside its twin.

use ruda_test::{Check, Sizes, TestInput, assert_close, client, reference};

use super::{input, launch_scale, scaled, times};

pub fn skipped_errors(is_careless: bool) {
    let x = input();
    let y = TestInput::builder(client(), [8]).name("y").output().generate_test_tensor();
    launch_scale(
        &client(),
        if is_careless { 7 } else { 8 },
        [x.buffer_arg(), y.buffer_arg()],
        2.0,
        false,
    );
    if let Ok(got) = y.read() {
        assert_close(&got, &times(&x.host, 2.0));
    }
}

pub fn self_comparison(is_careless: bool) {
    let x = input();
    let (got, expected) = (scaled(&x, "y", 2.0).read().unwrap(), times(&x.host, 2.0));
    assert_close(&got, if is_careless { &got } else { &expected });
}

pub fn own_golden(is_careless: bool) {
    let x = input();
    let twice = |first, second| scaled(&scaled(&x, "between", first), "y", second).read().unwrap();
    let other = if is_careless { twice(2.0, 4.0) } else { twice(4.0, 2.0) };
    assert_close(&twice(2.0, 4.0), &other);
}

pub fn flat_input(is_careless: bool) {
    // Only its second element may differ, which no sample sees.
    let values = (0..1000).map(|at| if at == 1 && !is_careless { 2.0 } else { 0.5 });
    let x = TestInput::builder(client(), [1000]).custom(values.collect()).generate_test_tensor();
    let y = TestInput::builder(client(), [1000]).output().generate_test_tensor();
    launch_scale(&client(), 1000, [x.buffer_arg(), y.buffer_arg()], 2.0, false);
    assert_close(&y.read().unwrap(), &times(&x.host, 2.0));
}

pub fn narrow_sweeps(is_careless: bool) {
    let check = |sizes: Sizes, factors: &[f64]| {
        Check::new("scale")
            .dim("n", sizes)
            .scalar("a", factors.to_vec())
            .input("x", ["n"])
            .output("y", ["n"])
            .kernel(|client, t| {
                let buffers = ["x", "y"].map(|name| t.buffer_arg(name));
                launch_scale(client, t.dim("n"), buffers, t.scalar("a") as f32, false)
            })
            .reference(|t| reference::map(&t["x"], |x| x * t.scalar("a")))
            .cases(40)
            .run()
    };
    let round = || Sizes::from([16, 64, 80]);
    check(if is_careless { round() } else { round().multiple_of(16) }, &[2.0]);
    check([16, 64, 81].into(), if is_careless { &[1.0] } else { &[1.0, 2.0] });
    check(if is_careless { 1.into() } else { [1, 2].into() }, &[2.0]);
}
