// A matrix product in shared tiles, as in matmul.rs.

// Strides are in elements.
struct Matrix { rows: u32, columns: u32, row_stride: u32, column_stride: u32 }
struct Matrices { a: Matrix, b: Matrix, c: Matrix }

@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(1) @binding(0) var<uniform> matrices: Matrices;

override SIDE: u32;
var<workgroup> a_tile: array<f32, SIDE * SIDE>;
var<workgroup> b_tile: array<f32, SIDE * SIDE>;

fn holds(matrix: Matrix, row: u32, column: u32) -> bool {
    return row < matrix.rows && column < matrix.columns;
}

fn at(matrix: Matrix, row: u32, column: u32) -> u32 {
    return row * matrix.row_stride + column * matrix.column_stride;
}

@compute @workgroup_size(SIDE, SIDE)
fn matmul(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) unit: vec3u) {
    var sum = 0.0;
    for (var start = 0u; start < matrices.a.columns; start += SIDE) {
        // Outside its matrix a tile holds 0, so that it adds nothing.
        var left = 0.0;
        var right = 0.0;
        if holds(matrices.a, id.y, start + unit.x) { left = a[at(matrices.a, id.y, start + unit.x)]; }
        if holds(matrices.b, start + unit.y, id.x) { right = b[at(matrices.b, start + unit.y, id.x)]; }
        a_tile[unit.y * SIDE + unit.x] = left;
        b_tile[unit.y * SIDE + unit.x] = right;
        workgroupBarrier();
        for (var i = 0u; i < SIDE; i++) {
            sum += a_tile[unit.y * SIDE + i] * b_tile[i * SIDE + unit.x];
        }
        workgroupBarrier();
    }
    if holds(matrices.c, id.y, id.x) { c[at(matrices.c, id.y, id.x)] = sum; }
}
