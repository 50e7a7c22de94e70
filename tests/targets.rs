//! CubeCL's real compilers and NVRTC, with no card. `.ci/backends` gives them their libraries.

use std::collections::BTreeSet;
use std::process::Command;

use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use ruda_test::check::{CheckError, FailureKind, Summary};
use ruda_test::sim::{self, CompileResult, Profile};
use ruda_test::{Check, Config, Need};
use ruda_test_kernels::checks;
use ruda_test_kernels::faulty::{Twin, hand_written};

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
                && summary.to_string().contains("compiled only: ")
        );
    }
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

#[test]
fn nvrtc_compiles_the_hand_written_pair() {
    let compile = |source: &str| {
        compile_ptx_with_opts(source, CompileOptions { arch: Some("sm_80"), ..Default::default() })
    };
    let [faulty, corrected] = [Twin::Faulty, Twin::Corrected]
        .map(|twin| compile(&hand_written::cuda_source(twin)).unwrap().to_src());
    // The struct of scalars is a parameter by value, as `SourceKernel` passes it.
    assert!(
        faulty != corrected
            && corrected.contains(".entry row_sum(")
            && corrected.contains("row_sum_param_2[8]")
    );
    assert!(
        compile(&hand_written::cuda_source(Twin::Corrected).replace("blockIdx", "cube")).is_err()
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
