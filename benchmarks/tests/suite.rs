//! Every test of the workspace that uses the device under test, and the benchmarks that do, as the one
//! binary that `.ci/pack` ships.

#[path = "../../crates/ruda-test/tests/api/main.rs"]
mod api;
#[path = "../../tests/cuda/main.rs"]
mod cuda;
#[path = "../../tests/differential/main.rs"]
mod differential;
#[path = "../../tests/gallery.rs"]
mod gallery;
#[path = "../../tests/hand_written.rs"]
mod hand_written;
#[path = "../../tests/readme.rs"]
mod readme;
#[path = "../../tests/stepping/main.rs"]
mod stepping;
#[path = "../../tests/timing/main.rs"]
mod timing;
#[path = "../../tests/two_devices.rs"]
mod two_devices;
#[path = "../../tests/wgsl/main.rs"]
mod wgsl;
#[path = "../../kernels/tests/worked.rs"]
mod worked;

#[path = "../src/bin"]
mod benchmarks {
    #[path = "../../../examples/crossover.rs"]
    #[expect(dead_code, reason = "its `main` reads the arguments")]
    mod crossover;
    mod stepping;
    mod tensors;
    mod timing;

    macro_rules! benchmarks {
        ($($name:ident),*) => {$(
            #[test]
            #[ignore = "a benchmark, which `run` runs alone"]
            fn $name() {
                assert_eq!($name::main(), std::process::ExitCode::SUCCESS, "it missed a target");
            }
        )*};
    }

    benchmarks!(tensors, timing, stepping);

    #[test]
    #[ignore = "a benchmark, which `run` runs alone"]
    fn crossover() {
        let search = crossover::search();
        println!("{search}");
        assert!(search.points.iter().all(|(.., comparison)| comparison.ratio.is_some()));
    }
}
