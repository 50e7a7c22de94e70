//! A kernel author's tests, which those of `report` and `page` run in processes of their own.

use cubecl::prelude::*;
use ruda_test::experiment::{ExecutionOutcome, ScaleDomain};
use ruda_test::sim::{self, Profile};
use ruda_test::timing::{Comparator, TimeExperiment, Timed, timed};
use ruda_test::{
    HostData, Need, Refused, TestInput, TestOutcome, assert_close, assert_equals_approx,
};
use ruda_test_cubecl_host::{InjectedFault, inject};
use ruda_test_kernels::checks;
use ruda_test_kernels::faulty::{self, Twin};

fn idle_shader(body: &str, cubes: u32) -> Result<(), ruda_test::ReadError> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> y: array<u32>; @compute @workgroup_size(1) fn main() {{ {body} }}"
    );
    let client = sim::client(&Profile::webgpu());
    let y = TestInput::builder(client.clone(), [1]).name("y").output().generate_test_tensor();
    let kernel = ruda_test::SourceKernel::wgsl(&source, "main").tensor(&y.handle);
    kernel.launch(&client, CubeCount::new_1d(cubes))
}

#[cube(launch)]
fn double(x: &[f32], y: &mut [f32]) {
    y[ABSOLUTE_POS] = 2.0 * x[ABSOLUTE_POS];
}

fn doubles(client: Client, units: u32, factor: f32) {
    let tensor = |name| TestInput::builder(client.clone(), [2]).name(name);
    let [x, y] =
        [tensor("x").linspace(1, 2), tensor("y").output()].map(TestInput::generate_test_tensor);
    double::launch(
        &client,
        CubeCount::new_single(),
        CubeDim::new_1d(units),
        x.buffer_arg(),
        y.buffer_arg(),
    );
    let expected = HostData::from_vec([2], vec![factor, 2.0 * factor]);
    assert_equals_approx(&y.read().unwrap(), &expected, 1e-6).as_test_outcome().enforce();
}

fn fragile() -> Client {
    sim::client(&inject(Profile::nvidia(), "fragile", InjectedFault::IllegalAddress))
}

/// Invented times, which wobble a little.
fn invented(name: &str, seconds: f64) -> impl Timed + use<> {
    let mut wobble = [1.0, 1.02, 0.99].into_iter().cycle();
    timed(name.to_owned(), move || ExecutionOutcome::Value(seconds * wobble.next().unwrap()))
}

macro_rules! suite {
    ($($name:ident => $body:expr;)*) => {$(
        #[test]
        #[ignore = "run in a child process by the tests of `report` and `page`"]
        fn $name() {
            let _ = $body;
        }
    )*};
}

suite! {
    good_softmax => checks::softmax().run();
    good_cmma_matmul => checks::cmma_matmul().cases(40).run();
    good_one_case => doubles(ruda_test::client(), 2, std::env::var("FACTOR").map_or(2.0, |factor| factor.parse().unwrap()));

    bad_row_sum => faulty::shapes::tail_dropped(Twin::Faulty).run();
    bad_overrun => doubles(ruda_test::client(), 3, 2.0);
    bad_edge_tiles => {
        let wave = |at: &[usize]| (at[0] as f32 / 9.0).sin() + (at[1] as f32 / 7.0).cos();
        let error = |at: &[usize]| if at[0] >= 32 || at[1] >= 96 { 1e-5 * 1.5f32.powi((at[0] + at[1]) as i32 / 6) } else { 0.0 };
        assert_close(&HostData::from_fn([40, 110], |at| wave(at) + error(at)), &HostData::from_fn([40, 110], wave))
    };

    idle_needs_clusters => checks::softmax().requires(Need::new("clusters", |client| client.features().cube_cluster)).run();
    idle_refused => TestOutcome::CompileError("needs bf16".into()).enforce();
    idle_opens_only => ruda_test::client();
    idle_too_loose => assert_equals_approx(&HostData::from_vec([1], vec![1e-3]), &HostData::from_vec([1], vec![2e-3]), 0.1).as_test_outcome().enforce();

    half_needs_clusters => (checks::softmax().requires(Need::new("clusters", |_| false)).run(), doubles(ruda_test::client(), 2, 2.0));
    half_dropped => (checks::softmax(), doubles(ruda_test::client(), 2, 2.0));
    unread_overrun => {
        let [x, y] = [(); 2].map(|()| TestInput::builder(ruda_test::client(), [2]).name("x").zeros().generate_test_tensor());
        double::launch(&ruda_test::client(), CubeCount::new_single(), CubeDim::new_1d(3), x.buffer_arg(), y.buffer_arg());
    };
    unread_error => {
        let [x, y] = [(); 2].map(|()| TestInput::builder(ruda_test::client(), [2]).zeros().generate_test_tensor());
        double::launch(&ruda_test::client(), CubeCount::new_single(), CubeDim::new_1d(3), x.buffer_arg(), y.buffer_arg());
        y.read().ok()
    };
    unread_result => {
        let [x, y] = [(); 2].map(|()| TestInput::builder(ruda_test::client(), [2]).zeros().generate_test_tensor());
        double::launch(&ruda_test::client(), CubeCount::new_single(), CubeDim::new_1d(2), x.buffer_arg(), y.buffer_arg());
    };
    unread_with_no_cubes => idle_shader("y[0] = 1;", 0).unwrap();
    unread_with_no_shader => idle_shader("y[0] = one;", 1).ok();
    unread_comparison => assert_equals_approx(&HostData::from_vec([1], vec![1.0]), &HostData::from_vec([1], vec![2.0]), 0.1);
    twice_named => (doubles(ruda_test::client(), 2, 2.0), doubles(ruda_test::client(), 2, 3.0));

    dies_after_a_pass => (doubles(ruda_test::client(), 2, 2.0), std::env::var("ALIVE").map_err(|_| std::process::abort()));
    lacks_its_file => (HostData::load("reference.npy").unwrap(), doubles(ruda_test::client(), 2, 2.0));
    caught_failure => faulty::shapes::tail_dropped(Twin::Faulty).try_run().unwrap_err();
    lost_1_overruns => doubles(fragile(), 3, 2.0);
    lost_2_is_sound => doubles(fragile(), 2, 2.0);

    sharded => checks::transpose().cases(100).kernel(|client, t| {
        eprintln!("case {:?} {:?} {:?} {}", t.host("x"), t.host("x").get::<f64>(&[0, 0]), t["y"].strides(), client.properties().identity.name);
        let is_taken = t.dim("rows") != 2;
        is_taken.then(|| ruda_test_kernels::worked::transpose::transpose(client, &t["x"], &t["y"])).ok_or(Refused::new("not two rows"))
    }).run();

    timed_sums => {
        let sizes = ScaleDomain::new([64usize, 1024, 16_384]);
        let pair = |&size: &usize| (invented("unit-a-row", 1e-8 * size as f64), invented("cube-a-row", 2e-5 + 1e-9 * size as f64));
        let (mut a, mut b) = pair(&64);
        let measure = |subject: &mut dyn Timed| TimeExperiment::default().measure(subject);
        (measure(&mut a), measure(&mut b), Comparator::default().compare(&mut a, &mut b), Comparator::default().crossover(&sizes, pair))
    };

    hostile => {
        const NAME: &str = "<script>document.title='ran'</script>";
        let test = || {
            let pair = |_: &usize| (invented(NAME, 1.0), invented("</svg><img src=x>", 2.0));
            let _ = Comparator::default().crossover(&ScaleDomain::new([1, 2]), pair);
            let _ = TimeExperiment::default().measure(&mut pair(&1).0);
            panic!("{NAME}\x1b]0;title\x07");
        };
        std::thread::Builder::new().name("<script>".into()).spawn(test).unwrap().join()
    };
}
