//! Faults that people make in WGSL. Each twin differs where its source says `FAULT`.

use ruda_test::reference::{self, RealTensor};
use ruda_test::{Check, Need, Sizes, SourceKernel};

use super::{Twin, cubes_for, vector_check};

const BUFFERS: &str = "
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;";

fn kernel(source: &str, fault: &str) -> SourceKernel {
    SourceKernel::wgsl(&(source.replace("FAULT", fault) + BUFFERS), "main")
}

/// One invocation for each element of `y`.
fn launched(check: Check<'static>, kernel: SourceKernel) -> Check<'static> {
    check.requires(Need::wgsl()).kernel(move |client, t| {
        kernel.clone().tensor(&t["x"]).tensor(&t["y"]).launch(client, cubes_for(t, "y"))
    })
}

pub fn wgsl_no_guard(twin: Twin) -> Check<'static> {
    let source = "
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x FAULT arrayLength(&y) { y[id.x] = -x[id.x]; }
}";
    launched(vector_check("wgsl_no_guard"), kernel(source, twin.pick("<=", "<")))
        .reference(|t| reference::map(&t["x"], |x| -x))
}

/// `y[i] = x[i + 1]`, with the last element repeated. `before` and `after` stand around the filling of the tile.
fn next_through_a_tile(name: &str, before: &str, after: &str) -> Check<'static> {
    let source = "
var<workgroup> tile: array<f32, 65>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) unit: u32) {
    let last = arrayLength(&x) - 1;
    FAULT
    tile[unit] = x[min(id.x, last)];
    if unit == 0 { tile[64] = x[min(id.x + 64, last)]; }
    AFTER
    if id.x <= last { y[id.x] = tile[unit + 1]; }
}";
    launched(vector_check(name), kernel(&source.replace("AFTER", after), before)).reference(|t| {
        RealTensor::from_fn([t.dim("n")], |i| t["x"][[(i[0] + 1).min(t.dim("n") - 1)]])
    })
}

/// `storageBarrier` does not order workgroup memory.
pub fn wgsl_wrong_barrier(twin: Twin) -> Check<'static> {
    let barrier = twin.pick("storageBarrier();", "workgroupBarrier();");
    next_through_a_tile("wgsl_wrong_barrier", "", barrier)
}

/// Invocations that nobody needs return before the barrier. A browser refuses this, but wgpu does not.
pub fn wgsl_early_return(twin: Twin) -> Check<'static> {
    let exit = twin.pick("if id.x > last + 1 { return; }", "");
    next_through_a_tile("wgsl_early_return", exit, "workgroupBarrier();")
}

/// The host packs five floats for each particle. A `vec3f` starts at a multiple of 16 bytes, and an array does not.
pub fn wgsl_padded_struct(twin: Twin) -> Check<'static> {
    let source = "
struct Particle { mass: f32, velocity: FAULT, charge: f32 }
@group(0) @binding(0) var<storage> particles: array<Particle>;
@group(0) @binding(1) var<storage, read_write> momentum: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < min(arrayLength(&particles), arrayLength(&momentum)) {
        momentum[id.x] = particles[id.x].mass * particles[id.x].velocity[1];
    }
}";
    let source = source.replace("FAULT", twin.pick("vec3f", "array<f32, 3>"));
    let check = super::check("wgsl_padded_struct").dim("n", Sizes::from(2..=300)).dim("floats", 5);
    let check = check.input("x", ["n", "floats"]).output("y", ["n"]);
    launched(check, SourceKernel::wgsl(&source, "main"))
        .reference(|t| RealTensor::from_fn([t.dim("n")], |i| t["x"][[i[0], 0]] * t["x"][[i[0], 2]]))
}

/// A sum that keeps one partial sum for each 32 invocations, whatever the size of a subgroup.
pub fn wgsl_subgroup_of_32(twin: Twin) -> Check<'static> {
    let source = "
var<workgroup> partial: array<f32, 16>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) unit: u32, @builtin(subgroup_size) size: u32) {
    var sum = 0.0;
    for (var i = unit; i < arrayLength(&x); i += 64) { sum += x[i]; }
    sum = subgroupAdd(sum);
    if unit % FAULT == 0 { partial[unit / FAULT] = sum; }
    workgroupBarrier();
    if unit == 0 {
        for (var i = 1u; i < 64 / FAULT; i++) { sum += partial[i]; }
        y[0] = sum;
    }
}";
    let check = vector_check("wgsl_subgroup_of_32").dim("one", 1).output("y", ["one"]);
    launched(check, kernel(source, twin.pick("32", "size")))
        .reference(|t| RealTensor::from_fn([1], |_| (0..t.dim("n")).map(|i| t["x"][[i]]).sum()))
}

/// Counts the elements from 0.25 up by ballots, of which it reads only the first word. That has every vote up to 32 lanes.
pub fn wgsl_first_word_of_a_ballot(twin: Twin) -> Check<'static> {
    let source = "
var<workgroup> total: atomic<u32>;

@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) unit: u32, @builtin(subgroup_invocation_id) lane: u32) {
    let last = arrayLength(&x) - 1;
    for (var first = 0u; first <= last; first += 128) {
        let votes = countOneBits(subgroupBallot(first + unit <= last && x[min(first + unit, last)] >= 0.25));
        if lane == 0 { atomicAdd(&total, FAULT); }
    }
    workgroupBarrier();
    if unit == 0 { y[0] = f32(atomicLoad(&total)); }
}";
    let check = vector_check("wgsl_first_word_of_a_ballot").output("y", ["1"]);
    launched(check, kernel(source, twin.pick("votes.x", "dot(votes, vec4(1))"))).reference(|t| {
        let count = t["x"].elements().iter().filter(|x| x.value() >= 0.25).count();
        RealTensor::from_vec([1], vec![(count as f64).into()])
    })
}
