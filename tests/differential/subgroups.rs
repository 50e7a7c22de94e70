//! WGSL's subgroup operations, with every lane active and with only some.

use cubecl::prelude::*;
use ruda_test::sim::{self, Profile};
use ruda_test::{SourceKernel, TestInput, dtype};

const UNITS: usize = 128;

/// `x` is each invocation's own number, `lane` its place, and `size` that of the subgroup.
fn on(client: &Client, condition: &str, expression: &str) -> Vec<u32> {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @compute @workgroup_size({UNITS})
        fn main(
            @builtin(local_invocation_index) unit: u32,
            @builtin(subgroup_invocation_id) lane: u32,
            @builtin(subgroup_size) size: u32,
            @builtin(subgroup_id) group: u32,
            @builtin(num_subgroups) groups: u32,
        ) {{
            let x = y[unit];
            if {condition} {{ y[unit] = u32({expression}); }}
        }}"
    );
    let y = TestInput::builder(client.clone(), [UNITS]).dtype(dtype::U32).in_place();
    let y = y.uniform(3, 1, 1000).generate_test_tensor();
    let kernel = SourceKernel::wgsl(&source, "main").tensor(&y.handle);
    kernel.launch(client, CubeCount::new_single()).unwrap();
    y.read().unwrap().to_vec()
}

fn agree(condition: &str, expressions: &[&str]) {
    let (wgpu, mut profile) = (super::wgpu(), Profile::webgpu());
    (profile.name, profile.plane_size) = ("its-subgroups".into(), on(&wgpu, "true", "size")[0]);
    let simulator = sim::client(&profile);
    for expression in expressions {
        let [simulated, real] = [&simulator, &wgpu].map(|client| on(client, condition, expression));
        assert_eq!(simulated, real, "{expression} where {condition}");
    }
}

const OVER_ACTIVE_LANES: &[&str] = &[
    "subgroupAdd(x)",
    "subgroupAdd(vec2(f32(x), 1.0)).x",
    "subgroupMul(x)",
    "subgroupMin(i32(x) - 500)",
    "subgroupMax(f32(x))",
    "subgroupAnd(x | 0x2f5)",
    "subgroupOr(x & 0x2a1)",
    "subgroupXor(x)",
    "subgroupAll(x > 100)",
    "subgroupAny(x > 900)",
    "subgroupInclusiveAdd(x)",
    "subgroupExclusiveAdd(x)",
    "subgroupInclusiveMul(x)",
    "subgroupExclusiveMul(x)",
    "subgroupBallot(x > 500).x",
    "subgroupBallot().x",
    "subgroupBroadcastFirst(x)",
];

#[test]
fn with_every_lane() {
    agree("true", OVER_ACTIVE_LANES);
    agree(
        "true",
        &[
            "lane + 1000 * group + 1000000 * groups",
            "subgroupBroadcast(x, 2u)",
            "subgroupShuffle(vec2(x, lane), (lane * 3 + 1) % size).x",
            "subgroupShuffleXor(x, 1u)",
            "select(0, subgroupShuffleUp(x, 2u), lane >= 2)",
            "select(0, subgroupShuffleDown(x, 3u), lane + 3 < size)",
            "quadBroadcast(x, 1u)",
            "quadSwapX(x)",
            "quadSwapY(x)",
            "quadSwapDiagonal(x)",
        ],
    );
}

#[test]
fn with_some_lanes() {
    agree("x % 3 != 0", OVER_ACTIVE_LANES);
}
