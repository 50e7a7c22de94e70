//! `cargo ruda-test`, on a copy of `tests/outsider-wgpu`.

use std::fs;

use insta::{allow_duplicates, assert_snapshot};

use super::{Outsider, account, records, run};

fn painter() -> Outsider {
    let files = [
        "Cargo.toml",
        "src/lib.rs",
        "src/main.rs",
        "src/faulty.rs",
        "src/simulated.rs",
        "src/sound.rs",
    ];
    Outsider::of("outsider-wgpu", &files)
}

#[test]
#[ignore = "builds wgpu three times; `.ci/wgpu` runs it"]
fn each_version_runs_unchanged_and_has_the_same_findings() {
    let Outsider { place, _turn } = painter();
    for version in ["v29", "v30", "v31"] {
        let ruda =
            |status, arguments| run(&place, status, &format!("--features {version} {arguments}"));
        let sound = ruda(0, "sound");
        assert!(
            !sound.contains("warning") && account(&sound).lines().nth(1) == Some("no findings"),
            "{sound}"
        );
        let (faulty, simulated) = (ruda(1, "--lib faulty"), ruda(0, "--lib simulated"));
        assert!(faulty.contains("test result: ok. 6 passed"), "{faulty}");
        allow_duplicates! {
            assert_snapshot!(account(&faulty), @"
            ruda-test: checked 12 launches of 7 kernels in 6 tests on sim:nvidia
            [out-of-bounds] in `paint:main`: write of image at y = 3, outside its 0..3 (4 times in all)
              write by workgroup (0, 0, 0), subgroup 0, invocation 12:
                    ┌─ paint:3:5
                  3 │     textureStore(image, id.xy, vec4(1));
                    │     ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
              fix: guard the access so that its index stays under the length, or make the memory larger
              note: WGSL lets a GPU clamp such an index or drop the access; here it is dropped, and a load gives zeros
              in 1 launch of painter::faulty::overrun_of_a_texture
            [out-of-bounds] in `range:main`: write of y[4], which has 4 elements
              write by workgroup (0, 0, 0), subgroup 0, invocation 4:
                    ┌─ range:2:80
                  2 │ @compute @workgroup_size(5) fn main(@builtin(local_invocation_index) i: u32) { y[i] = i; }
                    │                                                                                ^^^^^^^^
              fix: guard the access so that its index stays under the length, or make the memory larger
              note: WGSL lets a GPU clamp such an index or drop the access; here it is dropped, and a load gives zeros
              in 1 launch of painter::faulty::overrun_of_a_bound_range
            [race] in `changed (generated):step1_`: two invocations access y[0] with nothing to order them (3 times in all)
              write by workgroup (0, 0, 0), subgroup 0, invocation 0:
                    ┌─ changed (generated):6:5
                  6 │     y[0] = i;
                    │     ^^^^^^^^
              write by workgroup (0, 0, 0), subgroup 0, invocation 1:
                    ┌─ changed (generated):6:5
                  6 │     y[0] = i;
                    │     ^^^^^^^^
              fix: give each invocation its own element, let one invocation write, or use an atomic
              in 1 launch of painter::faulty::modules_of_naga
            [race] in `parsed:step1`: two invocations access y[0] with nothing to order them
              write by workgroup (0, 0, 0), subgroup 0, invocation 0:
                    ┌─ parsed:2:81
                  2 │ @compute @workgroup_size(2) fn step1(@builtin(local_invocation_index) i: u32) { y[0] = i; }
                    │                                                                                 ^^^^^^^^
              write by workgroup (0, 0, 0), subgroup 0, invocation 1:
                    ┌─ parsed:2:81
                  2 │ @compute @workgroup_size(2) fn step1(@builtin(local_invocation_index) i: u32) { y[0] = i; }
                    │                                                                                 ^^^^^^^^
              fix: give each invocation its own element, let one invocation write, or use an atomic
              in 1 launch of painter::faulty::modules_of_naga
            [race] in `reverse.wgsl:main`: two invocations access tile[63] with nothing to order them (64 times in all)
              write by workgroup (0, 0, 0), subgroup 1, invocation 63:
                    ┌─ reverse.wgsl:4:5
                  4 │     tile[i] = data[i];
                    │     ^^^^^^^^^^^^^^^^^
              read by workgroup (0, 0, 0), subgroup 0, invocation 0:
                    ┌─ reverse.wgsl:6:15
                  6 │     data[i] = tile[63 - i];
                    │               ^^^^^^^^^^^^
              fix: put `workgroupBarrier()` between the two, where every invocation reaches it; a subgroup need not run in lockstep, and `storageBarrier()` does not order workgroup memory
              in 3 launches of painter::faulty::race_fails_only_its_own_reads, painter::faulty::race_is_never_read, painter::faulty::race_spoils_only_what_it_wrote_and_skips_only_what_uses_that
            skipped: 3 launches of `add:main`, `then:main`, whose input holds no result
            FAILED: 5 findings; to put up with one, give it an [[allow]] in ruda-test.toml
            for a page: ruda-test report target/ruda-test/records
            ");
            assert_snapshot!(account(&simulated), @"
            ruda-test: checked 7 launches of 4 kernels in 5 tests on sim:nvidia
            not simulated: `(memory)`: cannot allocate 8589934592 bytes: the limit on sim:nvidia is 4294967296 bytes a buffer
              in 1 launch of painter::simulated::memory_past_the_simulator_s_is_listed
            not simulated: `triangle`: the simulator does not run a draw, so what that writes is not known
              in 4 launches of painter::simulated::a_draw_spoils_its_own_layer_and_its_own_part_of_a_staging_buffer, painter::simulated::a_window_gets_its_frames, painter::simulated::what_a_draw_wrote_is_never_a_result
            refused: `points:main`: a workgroup count of [70000, 1, 1] is past sim:nvidia's `maxComputeWorkgroupsPerDimension` of [65535, 65535, 65535]
              in 1 launch of painter::simulated::a_refused_dispatch_leaves_no_result_until_each_element_is_written
            skipped: 2 launches of `pick:main`, whose input holds no result
            note: `sum` has `enable subgroups;`, which a browser needs and native wgpu rejects
            1 test had no launch that ran: painter::simulated::memory_past_the_simulator_s_is_listed
            no findings
            for a page: ruda-test report target/ruda-test/records
            ");
        }
    }
}

#[test]
#[ignore = "builds wgpu; `.ci/wgpu` runs it"]
fn each_way_to_run_keeps_the_promises_of_the_account() {
    let Outsider { place, _turn } = painter();
    let ruda = |status, arguments| run(&place, status, arguments);

    let adapter = |device| {
        let text = run(&place, 0, &format!("run -q --features v30 --device {device}"));
        text.lines().find(|line| line.contains("vendor")).expect(&text).to_owned()
    };
    assert_snapshot!(["sim", "sim:amd", "sim:webgpu"].map(adapter).join("\n"), @"
    ruda-test sim:nvidia: vendor 0x10de, subgroups of 32 to 32, 1024 invocations, 49152 bytes, f64 true
    ruda-test sim:amd: vendor 0x1002, subgroups of 64 to 64, 1024 invocations, 49152 bytes, f64 true
    ruda-test sim:webgpu: vendor 0x0, subgroups of 8 to 32, 256 invocations, 16384 bytes, f64 false
    ");
    assert!(account(&ruda(1, "run --features v30 -- racy")).contains("[race]"));
    assert!(!ruda(0, "--features v30 --device sim:webgpu enabled").contains("note:"));
    assert!(ruda(0, "--features v30 --doc").contains("checked 1 launch of"));

    let under_nextest = ruda(1, "nextest --features v30 --lib faulty");
    assert_eq!(account(&under_nextest), account(&ruda(1, "--features v30 --lib faulty")));
    let report = place.ruda(1, &format!("report --require-pass {}", records().display()));
    assert!(
        report.contains("failed: painter::faulty::race_is_never_read on sim:nvidia: [race]"),
        "{report}"
    );
    let crashed = ruda(101, "--features v30 --lib -- --include-ignored crash sound");
    assert!(
        account(&crashed).contains("[race]")
            && crashed.contains("crashed: painter::faulty::crash_after_a_race"),
        "{crashed}"
    );

    let lost = ruda(1, "--features v30 --lib -- --ignored is_lost");
    assert!(lost.contains("1 passed") && account(&lost).contains("wgpu device died"), "{lost}");

    assert_snapshot!(ruda(2, "--features v28,v30"), @"ruda-test: this workspace uses wgpu 28.0.0, but `cargo ruda-test` supports only wgpu 29, 30 and 31 from crates.io");

    let allow = "[[allow]]\nfinding = 'race'\nkernel = 'reverse.wgsl'\nreason = 'it is meant to'\n";
    fs::write(place.path("ruda-test.toml"), allow).unwrap();
    assert_snapshot!(account(&ruda(0, "--features v30 --lib never_read")), @"
    ruda-test: checked 1 launch of 1 kernel in 1 test on sim:nvidia
    allowed: [race] in `reverse.wgsl`, in 1 launch: it is meant to
    no findings
    for a page: ruda-test report target/ruda-test/records
    ");
}

#[test]
#[ignore = "builds CubeCL again; `.ci/wgpu` runs it"]
fn cubecl_runs_on_wgpu_beside_cuda_and_its_launches_keep_their_tests() {
    let Outsider { place, _turn } = Outsider::new();
    let both = run(&place, 1, "--features both --lib on_wgpu");
    // CubeCL ends an entry point's name in a hash of a `TypeId`, which differs from build to build.
    let hash = &both.split_once("(generated):reverse_").expect(&both).1[..8];
    assert!(hash.chars().all(|it| it.is_ascii_hexdigit()), "{both}");
    let both = both.replace(hash, "HASH");
    let lines = account(&both).lines().filter(|line| !line.starts_with("      "));
    assert_snapshot!(Vec::from_iter(lines).join("\n"), @"
    ruda-test: checked 3 launches of 3 kernels in 2 tests on sim:nvidia
    [race] in `reverse (generated):reverse_HASH`: two invocations access shared_v5[63] with nothing to order them (64 times in all)
      write by workgroup (0, 0, 0), subgroup 1, invocation 63:
      read by workgroup (0, 0, 0), subgroup 0, invocation 0:
      fix: put `workgroupBarrier()` between the two, where every invocation reaches it; a subgroup need not run in lockstep, and `storageBarrier()` does not order workgroup memory
      in 1 launch of outsider::on_wgpu::races_and_never_looks
    FAILED: 1 finding; to put up with one, give it an [[allow]] in ruda-test.toml
    for a page: ruda-test report target/ruda-test/records
    ");
}
