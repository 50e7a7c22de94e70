//! `doctor`.

use std::fs;

use cubecl::features::{Plane, TypeUsage};
use cubecl::ir::{ElemType, FloatKind, IntKind, UIntKind};
use ruda_test::{Config, DeviceName};
use ruda_test_tensor::DType;

use crate::{Place, binary};

#[test]
fn each_setting_is_shown_with_where_it_came_from() {
    let place = Place::new();
    fs::create_dir(place.path("inner")).unwrap();
    fs::write(place.path("ruda-test.toml"), "[test]\npolicy = 'strict'\n[sim]\nseed = 1\ncompile-for = ['sm_90', 'gfx942']\n[save]\nrecords = 'out'").unwrap();
    let ran = place.finish(
        place
            .command(binary())
            .arg("doctor")
            .current_dir(place.path("inner"))
            .env("RUDA_TEST_SIM_SEED", "7"),
    );
    let marked = ran
        .text
        .lines()
        .filter(|line| line.contains("  from "))
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    insta::assert_snapshot!(marked.collect::<Vec<_>>().join("\n"), @r"
    [test] policy strict from ./ruda-test.toml
    [sim] seed 7 from RUDA_TEST_SIM_SEED
    [sim] compile-for sm_90,gfx942 from ./ruda-test.toml
    [save] records ./out from ./ruda-test.toml
    ");
    insta::assert_snapshot!(ran.text.split_once("cuda:").unwrap().0, @r"
    sim: cargo test
      sim:nvidia: a simulated GPU
        f64 f32 f16 bf16 e4m3 e5m2 i8 i16 i32 i64 u8 u16 u32 u64 bool
        planes of 32, 1024 units a cube, 227 KiB shared, 2147483647×65535×65535 cubes
      sim:amd: a simulated GPU
        f64 f32 f16 bf16 e4m3 e5m2 i8 i16 i32 i64 u8 u16 u32 u64 bool
        planes of 64, 1024 units a cube, 64 KiB shared, 2147483647×65536×65536 cubes
      sim:webgpu: a simulated GPU
        f32 f16 i32 u32 bool
        planes of 8 to 32, 256 units a cube, 16 KiB shared, 65535×65535×65535 cubes
    ");

    fs::write(place.path("ruda-test.toml"), "[test]\npolicy = 1").unwrap();
    assert!(place.ruda(1, "doctor").contains("ruda-test.toml:2: policy"));
}

#[test]
fn what_it_says_of_the_device_under_test_is_what_cubecl_says() {
    let name = match Config::current().device {
        DeviceName::Wgpu(None) => "wgpu:0".into(),
        name @ (DeviceName::Cuda(0) | DeviceName::Hip(0)) => format!("{name}:0"),
        name => name.to_string(),
    };
    let (client, text) =
        (ruda_test::client_for(&name.parse().unwrap()).unwrap(), Place::new().ruda(0, "doctor"));
    let lines: Vec<&str> =
        text.split_once(&format!("\n  {name}: ")).unwrap().1.lines().map(str::trim).collect();
    let properties = client.properties();
    let floats = [
        FloatKind::F64,
        FloatKind::F32,
        FloatKind::F16,
        FloatKind::BF16,
        FloatKind::E4M3,
        FloatKind::E5M2,
    ];
    let ints = [IntKind::I8, IntKind::I16, IntKind::I32, IntKind::I64].map(ElemType::Int);
    let uints = [UIntKind::U8, UIntKind::U16, UIntKind::U32, UIntKind::U64].map(ElemType::UInt);
    let elems = [&floats.map(ElemType::Float)[..], &ints, &uints, &[ElemType::Bool]].concat();
    let held = DType::ALL
        .into_iter()
        .zip(elems)
        .filter(|it| properties.type_usage(it.1).contains(TypeUsage::Buffer));
    let dtypes = held.map(|(dtype, _)| dtype);
    assert_eq!(lines[1], dtypes.map(|dtype| dtype.to_string()).collect::<Vec<_>>().join(" "));
    assert!(
        lines[2].contains(&format!(" {} units a cube", properties.hardware.max_units_per_cube))
    );
    assert_eq!(
        lines[2].starts_with("planes of"),
        properties.features.plane.contains(Plane::Ops),
        "{}",
        lines[2]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_missing_vulkan_driver_or_toolkit_says_what_to_install() {
    let place = Place::new();
    let hidden = [
        "VK_DRIVER_FILES",
        "VK_ICD_FILENAMES",
        "__EGL_VENDOR_LIBRARY_FILENAMES",
        "CUDA_PATH",
        "PATH",
    ]
    .map(|name| (name, place.path("nothing")));
    let text = place
        .finish(place.command(binary()).arg("doctor").envs(hidden).env("RUDA_TEST_DEVICE", "wgpu"))
        .text;
    assert!(
        [
            "mesa-vulkan-drivers",
            "install the CUDA toolkit",
            "install ROCm",
            "choose wgpu, which this machine lacks"
        ]
        .iter()
        .all(|advice| text.contains(advice)),
        "{text}"
    );
}

/// A stand-in for NVIDIA's driver. The numbers of attributes are those of `cuda.h`.
const DRIVER: &str = r#"
#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuDeviceGet(int* device, int index) { *device = index; return 0; }
int cuDeviceGetName(char* name, int len, int device) { strcpy(name, "Stand-in"); return 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) {
    int values[200] = { [1] = 1024, [5] = 7, [6] = 8, [7] = 9, [10] = 32, [75] = 8, [76] = 6 * device, [97] = 99 << 10 };
    *value = values[attribute];
    return 0;
}"#;

#[test]
#[cfg(target_os = "linux")]
fn it_lists_the_cards_of_a_driver() {
    let place = Place::new();
    fs::write(place.path("driver.c"), DRIVER).unwrap();
    assert_eq!(
        place
            .finish(place.command("cc").args(["-shared", "-fPIC", "-o", "libcuda.so", "driver.c"]))
            .status,
        0
    );
    let text = place
        .finish(place.command(binary()).arg("doctor").env("LD_LIBRARY_PATH", place.path("")))
        .text;
    insta::assert_snapshot!(text.lines().skip_while(|line| !line.starts_with("  cuda:1")).take(3).collect::<Vec<_>>().join("\n"), @r"
    cuda:1: Stand-in, sm_86
      f64 f32 f16 bf16 e4m3 e5m2 i8 i16 i32 i64 u8 u16 u32 u64 bool
      planes of 32, 1024 units a cube, 99 KiB shared, 7×8×9 cubes
    ");
}
