//! CubeCL's real compilers, with no card. `.ci/backends` gives them their libraries.

use std::collections::BTreeSet;
use std::process::Command;

use cubecl::prelude::*;
use ruda_test::check::{CheckError, FailureKind, Summary};
use ruda_test::sim::{self, CompileResult, Profile};
use ruda_test::{Check, Config, Need, Operand, reference};
use ruda_test_kernels::checks;

fn compiled(check: Check, targets: &[&str]) -> Result<Summary, CheckError> {
    let mut config = Config::default();
    (config.check.save, config.check.cases) = (false, Some(24));
    config.sim.compile_for = targets.iter().map(|name| name.parse().unwrap()).collect();
    config.scope(|| check.devices(sim::clients()).try_run())
}

#[test]
fn every_worked_kernel_compiles_to_ptx_and_to_a_code_object() {
    for check in checks::ALL {
        let is_cmma = compiled(check(), &[]).unwrap().name == "cmma_matmul";
        let targets = &["sm_80", "sm_90", "gfx942"][..if is_cmma { 2 } else { 3 }];
        let summary = compiled(check(), targets).unwrap();
        println!("{summary}");
        for compilation in &summary.compilations {
            let CompileResult::Compiled(code) = &compilation.result else {
                let lacks_rocm = compilation.to_string().contains("ROCm's device libraries")
                    && std::env::var_os("HIP_DEVICE_LIB_PATH").is_none();
                assert!(lacks_rocm, "{compilation}");
                continue;
            };
            match compilation.target.to_string() {
                sm if sm.starts_with("sm_") => {
                    assert!(String::from_utf8_lossy(code).contains(&format!("\n.target {sm}")))
                }
                // An ELF file whose machine is EM_AMDGPU.
                _ => assert_eq!((&code[..4], code[18]), (&b"\x7fELF"[..], 224)),
            }
        }
        let reached: BTreeSet<String> =
            summary.compilations.iter().map(|each| each.target.to_string()).collect();
        assert_eq!(reached.len(), targets.len(), "{summary}");
        assert!(
            summary.devices.iter().all(|device| device.starts_with("sim:"))
                && summary.to_string().contains("compiled only: ") != is_cmma
                && summary.to_string().contains("also as PTX: ")
                && summary.compilations.iter().all(|each| each.not_run.is_none())
        );
    }
}

/// Every launch runs twice, from CubeCL's IR and as its PTX. Only NVIDIA's math library may change a byte.
#[test]
fn each_worked_kernel_gives_the_same_bytes_as_ptx() {
    let mut differing = BTreeSet::new();
    // Cards before sm_70 take their arguments in another way.
    let older = ("sm_61", checks::scale_add as fn() -> _);
    for (target, check) in checks::ALL.map(|check| ("sm_80", check)).into_iter().chain([older]) {
        let (profile, mut config) =
            (ruda_test_cubecl_host::compare_with_ptx(target.parse().unwrap()), Config::default());
        (config.check.save, config.check.shrink_steps) = (false, 0);
        match config.scope(|| check().devices([sim::client(&profile)]).cases(64).try_run()) {
            Ok(summary) => assert!(summary.ran >= 40, "{summary}"),
            Err(error) => {
                let text = error.to_string();
                assert!(
                    text.contains("differs as PTX: word ") && text.contains("is a library's"),
                    "{text}"
                );
                differing.insert(text.split('`').nth(1).unwrap().to_owned());
            }
        }
    }
    assert_eq!(Vec::from_iter(differing), ["attention", "softmax"]);
}

/// `x * x` less its own square is 0 from the IR. CubeCL fuses the two, so a card is left with the square's rounding error.
#[cube(launch)]
fn spread(x: &[f32], squares: &[f32], y: &mut [f32], #[comptime] is_guarded: bool) {
    let at = UNIT_POS as usize;
    let variance = x[at] * x[at] - squares[at];
    y[at] = if is_guarded { variance.max(0.0) } else { variance }.sqrt();
}

fn check_of_spread(is_guarded: bool) -> Check<'static> {
    Check::new("spread")
        .dtypes([ruda_test::dtype::F32])
        .dim("n", 32)
        .input("x", Operand::new(["n"]).uniform(1, 2))
        .derived_input("squares", ["n"], |t| reference::map(&t["x"], |x| x * x))
        .output("y", ["n"])
        .kernel(move |client, t| {
            let [x, squares, y] = ["x", "squares", "y"].map(|name| t.buffer_arg(name));
            spread::launch(
                client,
                CubeCount::new_single(),
                CubeDim::new_1d(32),
                x,
                squares,
                y,
                is_guarded,
            )
        })
        .property("y is near 0", |t| t.host("y").to_vec::<f32>().iter().all(|y| *y < 1e-2))
}

#[test]
fn a_kernel_that_is_wrong_only_once_compiled_fails_as_ptx() {
    assert!(
        compiled(check_of_spread(false), &[]).is_ok()
            && compiled(check_of_spread(true), &["sm_90"]).is_ok()
    );
    let Err(CheckError::Failed(failure)) = compiled(check_of_spread(false), &["sm_90"]) else {
        panic!("it did not fail")
    };
    let text = failure.to_string();
    insta::assert_snapshot!(text.lines().find(|line| line.contains("passes from its IR")).unwrap(), @"it passes from its IR, and fails as the PTX that CubeCL makes for sm_90, which a card runs; that fuses `a * b + c`, calls NVIDIA's math library, and has any fault of the compiler");

    let mut config = Config::default();
    (config.check.save, config.check.replay) = (false, Some(format!("spread {}", failure.case)));
    let replay = |config: Config| {
        config.scope(|| check_of_spread(false).devices(sim::clients()).try_run()).unwrap_err()
    };
    insta::assert_snapshot!(replay(config.clone()), @"check `spread`: RUDA_TEST_REPLAY: it runs the PTX for sm_90, which `compile-for` does not list");
    config.sim.compile_for = vec!["sm_90".parse().unwrap()];
    assert!(matches!(replay(config), CheckError::Failed(_)));
}

/// CubeCL's LLVM compiler has matrix instructions for RDNA cards alone.
#[test]
fn a_kernel_that_a_target_rejects_fails_its_check() {
    let Err(CheckError::Failed(failure)) = compiled(checks::cmma_matmul(), &["gfx942"]) else {
        panic!("it did not fail")
    };
    assert_eq!(failure.kind, FailureKind::Launch);
    insta::assert_snapshot!(failure.to_string().lines().find(|line| line.contains("does not compile")).unwrap(), @"the device refused the kernel: `cmma_matmul_kernel` does not compile for gfx942: the compiler panicked: matrix ops are only compiled for devices that have WMMA");
    assert!(failure.replay.contains("RUDA_TEST_SIM_COMPILE_FOR=gfx942"));

    let is_narrow =
        Need::new("planes of 32", |client| client.properties().hardware.plane_size_min == 32);
    let summary = compiled(checks::cmma_matmul().requires(is_narrow), &["gfx1100"]).unwrap();
    assert!(
        summary.to_string().contains("for gfx1100")
            && !summary.to_string().contains("not compiled")
    );
}

#[test]
fn every_architecture_that_can_be_named_compiles() {
    let names = "x".parse::<sim::Target>().unwrap_err();
    let names: Vec<&str> = names.split_once("from ").unwrap().1.split(", ").collect();
    let summary = compiled(checks::transpose().dtypes([ruda_test::dtype::F32]), &names).unwrap();
    let code = summary
        .compilations
        .iter()
        .filter(|each| matches!(each.result, CompileResult::Compiled(_)));
    assert_eq!(code.map(|each| each.target).collect::<BTreeSet<_>>().len(), names.len());
}

#[test]
#[ignore = "run in a child process, with no math library"]
fn softmax_by_the_settings() {
    checks::softmax().cases(8).devices([sim::client(&Profile::nvidia())]).run();
}

#[test]
fn a_missing_math_library_is_listed_and_fails_nothing() {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args(["--ignored", "--nocapture", "softmax_by_the_settings"])
        .env("RUDA_TEST_SIM_COMPILE_FOR", "sm_90,gfx942");
    let output = child.env("CUDA_PATH", tempfile::tempdir().unwrap().path()).output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(
        output.status.success()
            && stdout.contains("not compiled: `")
            && !stdout.contains("compiled only"),
        "{stdout}{stderr}"
    );
    assert!(
        stderr.contains("was not compiled for sm_90: it needs NVIDIA's libdevice")
            && stderr.contains("nothing is compiled for gfx942"),
        "{stderr}"
    );
}

mod departures {
    //! Rows of the simulator's table of compilers, in the PTX that CubeCL makes.

    use cubecl::prelude::*;
    use ruda_test::sim::{self, CompileResult, Profile};
    use ruda_test::{Config, TestInput};
    use ruda_test_cubecl_host::journal;

    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    enum Row {
        PlaneSum,
        SyncPlane,
        Remainder,
        RemainderByOne,
        HighHalfByOne,
    }

    #[cube(launch)]
    fn kernel(x: &[f32], y: &mut [f32], #[comptime] row: Row) {
        let (a, b) = (x[UNIT_POS as usize], x[32]);
        y[UNIT_POS as usize] = match row {
            Row::PlaneSum => plane_sum(a),
            Row::SyncPlane => {
                sync_plane();
                a
            }
            Row::Remainder => a % b,
            Row::RemainderByOne => a % 1.0,
            Row::HighHalfByOne => f32::reinterpret(u32::reinterpret(a).mul_hi(1)),
        };
    }

    fn ptx(row: Row) -> String {
        let (client, mut config) = (sim::client(&Profile::nvidia()), Config::default());
        config.sim.compile_for = vec!["sm_90".parse().unwrap()];
        let tensor = |len| TestInput::builder(client.clone(), [len]);
        let [x, y] =
            [tensor(33).arange(), tensor(32).output()].map(TestInput::generate_test_tensor);
        let (count, dim) = (CubeCount::new_single(), CubeDim::new_1d(32));
        config.scope(|| {
            kernel::launch(&client, count, dim, x.buffer_arg(), y.buffer_arg(), row);
            y.read().unwrap()
        });
        match journal().take_compilations().remove(0).result {
            CompileResult::Compiled(code) => String::from_utf8(code.to_vec()).unwrap(),
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn holds(ptx: String, present: &[&str], absent: &[&str]) {
        let has = |word: &&str| ptx.contains(word);
        assert!(present.iter().all(has) && !absent.iter().any(has), "{ptx}");
    }

    #[test]
    fn the_ptx_is_as_the_table_says() {
        holds(ptx(Row::PlaneSum), &["shfl.sync.bfly"], &["redux"]);
        holds(ptx(Row::SyncPlane), &["bar.warp.sync \t-1"], &[]);
        holds(ptx(Row::Remainder), &["div.rn.f32", "cvt.rzi.f32.f32", "fma.rn.f32"], &[]);
        holds(ptx(Row::RemainderByOne), &["ld.global"], &["cvt.rzi", "sub.", "fma."]);
        holds(ptx(Row::HighHalfByOne), &["ld.global"], &["mul.hi"]);
    }
}
