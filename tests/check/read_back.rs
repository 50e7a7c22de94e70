//! Mutants of kernels whose launcher reads numbers back, and sizes its own work by them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::std::tensor::TensorHandle;
use ruda_test::check::{FailureKind, Fate, Mutants, Tensors};
use ruda_test::dtype::U32;
use ruda_test::{
    Check, HostData, Layouts, Operand, SourceKernel, StrideSpec, TestInput, reference,
};

use crate::mutants::{catcher, fate, mutants};
use crate::{upload, webgpu};

/// Far past what any case here counts, and far under what a host cannot allocate.
const HARMLESS: usize = 10_000;

/// The greatest size that a launcher has been given. It is noted and not used, so that a failure here is no abort.
#[derive(Default)]
struct Greatest(AtomicUsize);

impl Greatest {
    fn note(&self, size: usize) -> usize {
        self.0.fetch_max(size, Relaxed);
        size.min(HARMLESS)
    }

    #[track_caller]
    fn assert_harmless(&self) {
        let greatest = self.0.load(Relaxed);
        assert!((1..HARMLESS).contains(&greatest), "the launcher was given {greatest}");
    }
}

#[cube(launch)]
fn count_positive<N: Numeric>(x: &[f32], count: &mut [N]) {
    let mut found = N::from_int(0);
    for i in 0..x.len() {
        if x[i] > 0.0 {
            found += N::from_int(1);
        }
    }
    count[0] = found;
}

fn counted<N: Numeric>(client: &Client, t: &Tensors<TensorHandle>) -> Handle {
    let count = client.empty(size_of::<N>());
    let (cubes, units) = (CubeCount::new_single(), CubeDim::new_single());
    count_positive::launch::<N>(client, cubes, units, t.buffer_arg("x"), whole::<N>(&count));
    count
}

fn whole<N>(buffer: &Handle) -> BufferArg {
    let (len, dtype) = (buffer.size_in_used() as usize / size_of::<N>(), U32);
    TensorHandle::new(buffer.clone(), [len], [1], dtype).binding().into_buffer_arg()
}

fn read<N: bytemuck::Pod>(client: &Client, buffer: Handle) -> Vec<N> {
    bytemuck::pod_collect_to_vec(&client.read_one(buffer).unwrap())
}

#[cube(launch)]
fn keep(count: &mut [f32], value: f32) {
    count[0] = value;
}

/// The mutants of a check whose launcher learns from `count` how many of `x` are positive.
fn counting(count: impl Fn(&Client, &Tensors<TensorHandle>) -> usize) -> Mutants {
    let check = Check::new("count")
        .dim("n", 1..=20)
        .input("x", Operand::new(["n"]).uniform(-1, 1))
        .output("y", ["1"])
        .layouts(Layouts::Contiguous)
        .devices([webgpu()])
        .kernel(|client, t| {
            let (cubes, units) = (CubeCount::new_single(), CubeDim::new_single());
            keep::launch(client, cubes, units, t.buffer_arg("y"), count(client, t) as f32)
        })
        .reference(|t| {
            reference::sum(&reference::map(&t["x"], |x| f64::from(x.value() > 0.0).into()), 0)
        });
    mutants(check.cases(12))
}

const SUBTRACTS: &str = "v0 + 1 -> v0 - 1";
const NEVER_STORES: &str = "drop arg1[0] = v0";

#[test]
fn a_launcher_allocates_and_loops_by_a_count_that_wraps_or_is_never_stored() {
    let greatest = Greatest::default();
    let all = counting(|client, t| {
        let count = greatest.note(read::<u32>(client, counted::<u32>(client, t))[0] as usize);
        let (on_device, on_host) = (client.empty(4 * count), vec![1usize; count]);
        assert_eq!(on_device.size_in_used() as usize, 4 * count);
        on_host.iter().sum()
    });
    greatest.assert_harmless();
    assert_eq!(
        [SUBTRACTS, NEVER_STORES].map(|name| catcher(&all, name)),
        [FailureKind::WrongValues; 2]
    );
}

#[test]
fn a_count_may_be_signed_or_be_read_on_another_thread() {
    let greatest = Greatest::default();
    let all = counting(|client, t| {
        let x = &t["x"];
        let count = || {
            let count = client.empty(4);
            let (cubes, units) = (CubeCount::new_single(), CubeDim::new_single());
            let x = x.clone().binding().into_buffer_arg();
            count_positive::launch::<i32>(client, cubes, units, x, whole::<i32>(&count));
            client.read_one(count).map_or(0, |bytes| i32::from_bytes(&bytes)[0])
        };
        greatest.note(std::thread::scope(|scope| scope.spawn(count).join().unwrap()) as usize)
    });
    greatest.assert_harmless();
    assert_eq!(catcher(&all, SUBTRACTS), FailureKind::WrongValues);
}

const STATISTICS: &str = "struct Statistics { hash: u32, count: u32, share: f32 }
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> all: Statistics;
@compute @workgroup_size(1)
fn main() {
    var found = 0u;
    for (var i = 0u; i < arrayLength(&x); i++) { found += u32(x[i] > 0.0); }
    all.hash = 0xfffffff0u;
    all.count = found;
    all.share = f32(found) / 1e6;
}";

#[test]
fn each_field_of_a_struct_has_a_ceiling_of_its_own() {
    let greatest = Greatest::default();
    counting(|client, t| {
        let all = TensorHandle::new(client.empty(12), [3], [1], U32);
        let kernel = SourceKernel::wgsl(STATISTICS, "main").tensor(&t["x"]).tensor(&all);
        kernel.launch(client, CubeCount::new_single()).unwrap();
        let [_, count, share] = read::<u32>(client, all.handle)[..] else { unreachable!() };
        greatest.note(f32::from_bits(share) as usize);
        greatest.note(count as usize)
    })
    .assert_score(0.5);
    greatest.assert_harmless();
}

#[cube(launch)]
fn pass_on(from: &[u32], to: &mut [u32]) {
    to[0] = from[0];
}

/// Passes the count on in a launch that has no cube if a mutant makes it negative.
fn passed_on(client: &Client, count: Handle, to: &Handle) {
    let is_sound = read::<u32>(client, count.clone())[0] <= 20;
    let (cubes, units) = (CubeCount::new_1d(is_sound.into()), CubeDim::new_single());
    pass_on::launch(client, cubes, units, whole::<u32>(&count), whole::<u32>(to));
}

#[test]
fn a_count_that_a_launch_of_no_cubes_leaves_unwritten_is_harmless() {
    let greatest = Greatest::default();
    let all = counting(|client, t| {
        let second = client.empty(4);
        passed_on(client, counted::<u32>(client, t), &second);
        greatest.note(read::<u32>(client, second)[0] as usize)
    });
    greatest.assert_harmless();
    assert_eq!(catcher(&all, SUBTRACTS), FailureKind::WrongValues);
}

#[test]
fn a_launcher_that_waits_for_a_count_is_stopped() {
    let greatest = Greatest::default();
    let all = counting(|client, t| {
        let count = counted::<u32>(client, t);
        let is_sound = |found: &u32| *found <= 20;
        let mut reads = (1..HARMLESS + 1).map(|turn| {
            greatest.note(turn);
            read::<u32>(client, count.clone())[0]
        });
        reads.find(is_sound).unwrap_or(0) as usize
    });
    greatest.assert_harmless();
    assert_eq!(catcher(&all, SUBTRACTS), FailureKind::Panic);
}

#[test]
fn a_huge_number_that_the_launcher_ignores_catches_nothing() {
    let all = counting(|client, t| {
        read::<u32>(client, counted::<u32>(client, t));
        t.host("x").to_vec::<f32>().iter().filter(|&&x| x > 0.0).count()
    });
    assert_eq!(
        [SUBTRACTS, NEVER_STORES].map(|name| fate(&all, name)),
        [const { Fate::ChangedNoOutput }; 2]
    );
}

#[test]
fn the_gaps_of_a_test_tensor_that_the_launcher_reads_keep_their_poison() {
    let greatest = Greatest::default();
    let all = counting(|client, t| {
        let count =
            TestInput::builder(client.clone(), [2]).dtype(U32).stride(StrideSpec::Custom(vec![3]));
        let count = count.in_place().zeros().generate_test_tensor();
        let (cubes, units) = (CubeCount::new_single(), CubeDim::new_single());
        count_positive::launch::<u32>(client, cubes, units, t.buffer_arg("x"), count.buffer_arg());
        greatest.note(count.read().unwrap().get::<u32>(&[0]) as usize)
    });
    greatest.assert_harmless();
    assert_eq!(catcher(&all, SUBTRACTS), FailureKind::WrongValues);
}

#[cube(launch)]
fn rotate(x: &[u32], y: &mut [u32]) {
    let target = (ABSOLUTE_POS + 1) % x.len();
    y[target] = x[ABSOLUTE_POS];
}

#[test]
fn large_numbers_in_another_order_reach_the_launcher_as_they_are() {
    const KEYS: [u32; 4] = [0, 7, 3_000_000, 16_000_000];
    let check = Check::new("sorted")
        .output("y", Operand::new(["4"]).dtype(U32))
        .devices([webgpu()])
        .kernel(|client, _| {
            let (x, y) = (client.create_from_slice(u32::as_bytes(&KEYS)), client.empty(16));
            let (cubes, units) = (CubeCount::new_single(), CubeDim::new_1d(4));
            rotate::launch(client, cubes, units, whole::<u32>(&x), whole::<u32>(&y));
            let mut keys = read::<u32>(client, y);
            keys.sort_unstable();
            upload(client, HostData::from_vec([4], keys))
        })
        .reference(|_| {
            reference::RealTensor::from_vec([4], KEYS.map(|key| f64::from(key).into()).into())
        });
    let all = mutants(check.cases(1));
    assert_eq!(fate(&all, "ABSOLUTE_POS + 1 -> ABSOLUTE_POS + 2"), Fate::ChangedNoOutput);
}
