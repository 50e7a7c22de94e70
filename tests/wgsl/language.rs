//! What the language has, each against values that were worked out from its specification.

use cubecl::prelude::*;

use super::{devices, gives, kernel, words};

/// The body of an entry point of four invocations, each of which is `i`.
fn body(declarations: &str, body: &str) -> ruda_test::SourceKernel {
    kernel(&format!(
        "{declarations}
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {{ {body} }}"
    ))
}

#[test]
fn structs_arrays_and_matrices_have_wgsl_s_layout() {
    let source = "
    struct Inner { a: f32, b: vec3f, c: f32 }
    struct Outer {
        first: u32,
        pair: vec2u,
        inner: array<Inner, 2>,
        @size(12) wide: u32,
        @align(32) far: u32,
        matrix: mat2x3f,
        rest: array<vec3u>,
    }
    @group(1) @binding(0) var<storage> data: Outer;
    @compute @workgroup_size(1) fn main() {
        let inner = data.inner[x[1]];
        y[0] = data.pair.y;
        y[1] = bitcast<u32>(inner.a);
        y[2] = bitcast<u32>(inner.b.z);
        y[3] = bitcast<u32>(data.inner[0].c);
        y[4] = data.wide;
        y[5] = data.far;
        y[6] = bitcast<u32>(data.matrix[x[1]][x[2]]);
        y[7] = data.rest[1].y;
        y[8] = arrayLength(&data.rest);
    }";
    for client in devices() {
        // Each word holds its own place, and the top bits of a normal float.
        let data = words(&client, (0..48).map(|at| at | 1 << 30));
        let y = super::run(&client, kernel(source).bind("data", &data.handle), 1, 9).unwrap();
        let places = Vec::from_iter(y.iter().map(|word| word & 0xff));
        assert_eq!(places, [3, 12, 18, 11, 20, 24, 34, 41, 3]);
    }
}

#[test]
fn a_store_of_a_struct_leaves_its_padding() {
    let source = "
    struct Item { a: u32, b: vec3u }
    @group(1) @binding(0) var<storage, read_write> items: array<Item>;
    @compute @workgroup_size(1) fn main() { items[1] = Item(items[0].b.z, vec3(7, 8, 9)); }";
    for client in devices() {
        let items = words(&client, 100..116);
        let kernel = kernel(source).bind("items", &items.handle);
        kernel.launch(&client, CubeCount::new_single()).unwrap();
        assert_eq!(items.read().unwrap().to_vec::<u32>()[8..], [106, 109, 110, 111, 7, 8, 9, 115]);
    }
}

#[test]
fn values_and_variables_are_indexed_at_run_time() {
    let declarations = "
    const PRIMES = array(2u, 3u, 5u, 7u);
    struct Cell { id: u32, at: vec2u }
    var<private> cells: array<Cell, 4>;
    var<private> start = 1000u;";
    let statements = "
    var grid: array<array<u32, 3>, 4>;
    grid[i][i % 3] = PRIMES[i];
    cells[i].at[i % 2] = 10;
    let copy = cells;
    cells[i].at = vec2(0);
    var v = vec4(100u, 200, 300, 400);
    v[i] += start;
    y[i] = grid[i][0] + grid[2][2] + copy[i].at.y + v.wzyx[3 - i];";
    gives(body(declarations, statements), &[1102, 1210, 1305, 1417]);
}

#[test]
fn functions_take_values_and_pointers_and_return_early() {
    let declarations = "
    struct Range { low: u32, high: u32 }
    fn widen(range: ptr<function, Range>, by: u32) { (*range).high += by; }
    fn bump(cell: ptr<function, u32>) -> u32 { *cell += 1; return *cell; }
    fn root(n: u32) -> Range {
        for (var r = 0u; ; r++) {
            if r * r > n { return Range(r - 1, r); }
        }
        return Range();
    }";
    let statements = "
    var range = root(i * 5);
    let before = range.high;
    widen(&range, 10);
    var count = i % 2;
    let slot = &count;
    let sum = bump(slot) + 10 * bump(slot);
    y[i] = 10000 * before + 100 * range.high + sum;";
    gives(body(declarations, statements), &[11121, 31332, 41421, 41432]);

    // naga's writer of SPIR-V panics on a pointer to an element as an argument, so wgpu cannot run this.
    let element =
        "var counts = array(0u, 5u); bump(&counts[i % 2]); y[i] = 10 * counts[0] + counts[1];";
    let counts = super::run(&super::simulator(), body(declarations, element), 1, 4);
    assert_eq!(counts.unwrap(), [15, 6, 15, 6]);
}

#[test]
fn every_kind_of_loop_breaks_and_continues() {
    let statements = "
    var sum = 0u;
    for (var k = 0u; k < 10; k++) {
        if k == i { continue; }
        if k > 4 + i { break; }
        var fresh: u32;
        fresh += k;
        sum += fresh;
    }
    var n = i;
    while n < 6 { n += 2; }
    var turns = 0u;
    loop {
        if turns == 1 { continue; }
        n += 10;
        continuing { turns++; break if turns > i; }
    }
    y[i] = 100 * sum + n;";
    gives(body("", statements), &[1016, 1417, 1926, 2537]);
}

#[test]
fn a_switch_has_lists_a_default_and_breaks_of_its_own() {
    let statements = "
    for (var k = 0; k < 2; k++) {
        switch i32(i) - k {
            case -1, 2: { y[i] += 1; }
            default: { y[i] += 10; if i == 1 { break; } y[i] += 10; }
            case 3: { continue; }
        }
        y[i] += 100;
    }";
    gives(body("", statements), &[221, 220, 221, 101]);
}

#[test]
fn the_right_side_of_a_short_circuit_runs_only_if_needed() {
    let declarations = "fn counted(i: u32) -> bool { y[i] += 1; return i % 2 == 1; }";
    let statements = "
    if i < 2 && counted(i) { y[i] += 10; }
    if i == 0 || counted(i) { y[i] += 100; }
    if i < 1 && x[i * 64] == 0 { y[i] += 1000; }";
    gives(body(declarations, statements), &[1101, 112, 1, 101]);
}

#[test]
fn builtin_inputs_come_alone_or_in_a_struct() {
    let source = "
    struct Ids { @builtin(local_invocation_id) local: vec3u, @builtin(num_workgroups) count: vec3u }
    @compute @workgroup_size(2, 1, 2)
    fn main(ids: Ids, @builtin(local_invocation_index) i: u32, @builtin(global_invocation_id) id: vec3u) {
        y[i] = ids.local.x + 10 * id.z + 100 * ids.count.y;
    }";
    gives(kernel(source), &[100, 101, 110, 111]);
}

#[test]
fn atomics_update_storage_and_workgroup_memory() {
    let declarations = "
    struct Totals { sum: atomic<u32>, least: atomic<i32>, bits: array<atomic<u32>, 3> }
    var<workgroup> totals: Totals;
    var<workgroup> winner: atomic<u32>;";
    let statements = "
    if i == 0 { atomicStore(&totals.bits[0], 0xff); }
    workgroupBarrier();
    atomicAdd(&totals.sum, 10 * i);
    atomicSub(&totals.sum, 1);
    atomicMin(&totals.least, 1 - i32(i));
    atomicAnd(&totals.bits[0], ~(1u << i));
    atomicOr(&totals.bits[1], 2u << i);
    atomicXor(&totals.bits[2], i + 1);
    loop {
        let old = atomicLoad(&winner);
        if atomicCompareExchangeWeak(&winner, old, old + i).exchanged { break; }
    }
    workgroupBarrier();
    if i == 0 {
        y[0] = atomicLoad(&totals.sum);
        y[1] = u32(-atomicMax(&totals.least, 5));
        for (var k = 0; k < 3; k++) { y[2 + k] = atomicExchange(&totals.bits[k], 0); }
        y[5] = atomicLoad(&winner);
    }";
    let kernel = body(declarations, statements).zero_workgroup_memory(true);
    gives(kernel, &[56, 2, 0xf0, 30, 4, 6]);
}

#[test]
fn a_uniform_load_is_a_barrier_on_each_side() {
    let statements = "
    if i == 3 { flag = vec2(5, 6); }
    let seen = workgroupUniformLoad(&flag);
    if i == 1 { flag.y = 9; }
    y[i] = seen.y + 10 * workgroupUniformLoad(&flag).y;";
    gives(body("var<workgroup> flag: vec2u;", statements), &[96; 4]);
}

#[test]
fn f16_rounds_at_each_step_and_takes_two_bytes() {
    let declarations = "enable f16;
    struct Halves { a: f16, b: vec2h, c: f16 }
    var<workgroup> halves: array<Halves, 4>;";
    let statements = "
    halves[i] = Halves(2048h + f16(i), vec2(0.5h), f16(i));
    workgroupBarrier();
    let other = halves[3 - i];
    y[i] = u32(other.a) + u32(other.b.y * other.c * 2h) * 10000;";
    gives(body(declarations, statements), &[32052, 22050, 12048, 2048]);
}

#[test]
fn overrides_size_workgroups_and_arrays() {
    let source = "
    override SIZE = 2u;
    @id(7) override step: f32;
    override flips = false;
    override total = SIZE * 2;
    var<workgroup> tile: array<u32, SIZE>;
    @compute @workgroup_size(SIZE) fn main(@builtin(local_invocation_index) i: u32) {
        tile[i] = u32(f32(i) * step);
        workgroupBarrier();
        y[i] = tile[select(i, SIZE - 1 - i, flips)] + 100 * total;
    }";
    gives(kernel(source).override_value("step", 3), &[400, 403, 0]);
    let given = kernel(source).override_value("step", 2.5).override_value("SIZE", 3);
    gives(given.override_value("flips", true), &[605, 602, 600]);
}

#[test]
fn workgroup_memory_starts_as_zeros() {
    let declarations = "
    struct Parts { flag: bool, rows: array<vec3u, 5>, m: mat2x2f }
    var<workgroup> parts: Parts;
    var<workgroup> count: u32;";
    let read = "y[i] = 1 + u32(parts.flag) + parts.rows[4 - i].z + u32(parts.m[1].y) + count;";
    // The first launch leaves something behind on a real device.
    let dirty = "if i == 0 { parts.flag = true; parts.rows[4].z = 7; count = 3; y[0] = count; }";
    gives(body(declarations, dirty), &[3]);
    gives(body(declarations, read), &[1; 4]);
}

#[test]
fn a_file_gives_the_same_however_it_was_saved() {
    let source = "// größe\n@compute @workgroup_size(1)\nfn main() {\n\tlet é = 7u; /* a /* b */ */\n\ty[x[9]] = é;\n}\n";
    let finding = super::run(&super::simulator(), kernel(source), 1, 4).unwrap_err();
    assert!(finding.contains("wgsl:5:2"), "{finding}");
    for saved in [format!("\u{feff}{source}"), source.replace('\n', "\r\n")] {
        gives(kernel(&saved), &[0, 0, 0, 0, 0, 0, 0, 0, 0, 7]);
        assert_eq!(super::run(&super::simulator(), kernel(&saved), 1, 4).unwrap_err(), finding);
    }
}

#[test]
fn a_negative_stride_in_a_u32_is_no_overflow() {
    let source = "var<workgroup> strides: array<u32, 2>;
        @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) {
            if i == 0 { strides[0] = STRIDE; strides[1] = x[8]; }
            workgroupBarrier();
            var offset = 0u;
            for (var axis = 0; axis < 2; axis++) {
                let stride = strides[axis];
                if axis == 0 { offset += i * stride; } else { offset += stride; }
            }
            y[i] = x[2 + offset];
        }";
    gives(kernel(&source.replace("STRIDE", "0xffffffffu")), &[10, 9, 8]);
    let overflowing =
        source.replace("STRIDE", "0x40000000u").replace("i * stride", "4 * i * stride");
    assert!(super::error(kernel(&overflowing)).starts_with("[index-overflow]"));
}
