//! How far a finding reaches, and the cases that look like faults but are none.

use cubecl::prelude::*;
use ruda_test::sim::{self, FindingKind};
use ruda_test::{ReadError, StrideSpec, TestInput};

use crate::{input, kinds, nvidia, one, output, units, values, with};

#[cube(launch)]
fn copy(x: &[f32], y: &mut [f32]) {
    y[ABSOLUTE_POS] = x[ABSOLUTE_POS];
}

#[test]
fn a_fault_taints_what_is_computed_from_it_and_nothing_else() {
    let client = nvidia();
    let x = input(&client, &[1.0f32, 2.0]);
    let [faulty, derived, apart] = [(); 3].map(|()| output::<f32>(&client, 2));
    copy::launch(&client, one(), units(3), x.buffer_arg(), faulty.buffer_arg());
    copy::launch(&client, one(), units(2), faulty.buffer_arg(), derived.buffer_arg());
    copy::launch(&client, one(), units(2), x.buffer_arg(), apart.buffer_arg());

    let error = client.read_one(derived.handle.handle.clone()).unwrap_err();
    assert!(!error.is_refusal() && error.to_string().contains("[out-of-bounds]"), "{error}");
    assert!(matches!(faulty.read(), Err(ReadError::Fault(_))));
    assert_eq!((values::<f32>(&x), values::<f32>(&apart)), (vec![1.0, 2.0], vec![1.0, 2.0]));
}

#[test]
fn repeats_fold_into_one_typed_finding() {
    let client = nvidia();
    let y = TestInput::builder(client.clone(), [4]).name("y").output().generate_test_tensor();
    copy::launch(
        &client,
        CubeCount::new_1d(2),
        units(50),
        input(&client, &[0.0f32; 100]).buffer_arg(),
        y.buffer_arg(),
    );
    let [finding] = &sim::findings(&client, &y.handle.handle)[..] else { panic!("one finding") };
    assert_eq!(
        (&*finding.kernel, finding.memory.as_deref(), finding.element),
        ("copy", Some("y"), Some(4))
    );
    assert_eq!((finding.count, finding.accesses[0].unit), (96, Some(4)));
}

#[test]
fn an_allowed_overrun_still_corrupts_nothing() {
    let (x, y) = (input(&nvidia(), &[1.0f32; 64]), output::<f32>(&nvidia(), 2));
    with(
        |settings| settings.allow = vec![FindingKind::OutOfBounds],
        || copy::launch(&nvidia(), one(), units(64), x.buffer_arg(), y.buffer_arg()),
    );
    assert_eq!(values::<f32>(&y), [1.0, 1.0]);
}

#[test]
fn the_host_reads_poison_where_nobody_wrote() {
    let bytes = nvidia().read_one(nvidia().empty(8)).unwrap();
    assert!(f32::from_bytes(&bytes).iter().all(|value| value.is_nan()));
}

#[test]
fn unwritten_row_padding_may_be_copied_to_row_padding() {
    let tensor = || TestInput::builder(nvidia(), [2, 3]).stride(StrideSpec::PaddedRows(1));
    let x = tensor().arange().generate_test_tensor();
    let y = tensor().allow_padding_writes().output().generate_test_tensor();
    copy::launch(&nvidia(), one(), units(7), x.buffer_arg(), y.buffer_arg());
    assert_eq!(values::<f32>(&y), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
}

#[cube(launch)]
fn all_write_seven(y: &mut [u32]) {
    y[0] = 7;
}

#[test]
fn writes_of_one_value_race_only_on_request() {
    for report in [false, true] {
        let y = output::<u32>(&nvidia(), 1);
        with(
            |settings| settings.report_same_value_writes = report,
            || all_write_seven::launch(&nvidia(), CubeCount::new_1d(2), units(64), y.buffer_arg()),
        );
        assert_eq!(kinds(&nvidia(), &y), Vec::from_iter(report.then_some(FindingKind::Race)));
    }
}

#[cube(launch)]
fn own_byte(y: &mut [u8]) {
    y[ABSOLUTE_POS] = UNIT_POS as u8;
}

#[test]
fn different_bytes_of_one_word_do_not_race() {
    let y = output::<u8>(&nvidia(), 4);
    own_byte::launch(&nvidia(), one(), units(4), y.buffer_arg());
    assert_eq!(values::<u8>(&y), [0, 1, 2, 3]);
}

#[cube(launch)]
fn second_cube_leaves(y: &mut [u32]) {
    if CUBE_POS == 1 {
        terminate!();
    }
    sync_cube();
    y[0] = 1;
}

#[test]
fn a_whole_cube_may_end_before_a_barrier() {
    let y = output::<u32>(&nvidia(), 1);
    second_cube_leaves::launch(&nvidia(), CubeCount::new_1d(2), units(64), y.buffer_arg());
    assert_eq!(values::<u32>(&y), [1]);
}

#[cube(launch)]
fn harmless_wrapping(x: &[u32], y: &mut [u32], pad: usize) {
    let before = ABSOLUTE_POS - 1;
    let hash = (ABSOLUTE_POS + 3) * 0x9e37_79b9;
    let mut sum = x[before + pad] + x[hash % 4] + x[hash & 3] * x[hash / 0x4000_0000];
    if before < x.len() {
        sum += x[before];
    }
    y[ABSOLUTE_POS] = sum + x[select(before < x.len(), before, 0)];
}

#[test]
fn wrapping_that_changes_no_address_is_silent() {
    let (x, y) = (input(&nvidia(), &[1u32; 4]), output::<u32>(&nvidia(), 2));
    harmless_wrapping::launch(&nvidia(), one(), units(2), x.buffer_arg(), y.buffer_arg(), 1);
    assert_eq!(values::<u32>(&y), [4, 5]);
}

#[cube(launch)]
fn pass_along(y: &mut [u32], #[comptime] storage: bool) {
    y[ABSOLUTE_POS] = UNIT_POS;
    if storage {
        sync_storage();
    } else {
        sync_cube();
    }
    y[2 + ABSOLUTE_POS] = y[ABSOLUTE_POS ^ 1];
}

#[test]
fn on_webgpu_only_sync_storage_orders_global_memory() {
    for (client, races) in sim::clients().into_iter().zip([false, false, true]) {
        for storage in [false, true] {
            let y = output::<u32>(&client, 4);
            pass_along::launch(&client, one(), units(2), y.buffer_arg(), storage);
            assert_eq!(kinds(&client, &y).contains(&FindingKind::Race), races && !storage);
        }
    }
}

#[cube(launch)]
fn first_cube_clears(y: &mut [u32]) {
    if CUBE_POS == 0 {
        y[0] = 0;
    }
    sync_cube();
    y[0] = 7;
}

#[test]
fn writes_of_one_value_do_not_hide_an_earlier_write_of_another() {
    let y = output::<u32>(&nvidia(), 1);
    first_cube_clears::launch(&nvidia(), CubeCount::new_1d(2), units(1), y.buffer_arg());
    assert_eq!(kinds(&nvidia(), &y), [FindingKind::Race]);
}

#[cube(launch)]
fn argmax_by_shuffles(x: &[f32], y: &mut [u32], reader: u32) {
    let mut highest = x[ABSOLUTE_POS];
    let mut at = UNIT_POS;
    let mut distance = PLANE_DIM / 2;
    while distance > 0 {
        let other = plane_shuffle_down(highest, distance);
        let other_at = plane_shuffle_down(at, distance);
        if other > highest {
            highest = other;
            at = other_at;
        }
        distance /= 2;
    }
    if UNIT_POS == reader {
        y[0] = at;
    }
}

#[test]
fn a_branch_that_only_assigns_locals_marks_them() {
    let x = input(&nvidia(), &Vec::from_iter((0..32).map(|at| (at * 7 % 32) as f32)));
    let [first, last] = [0, 31].map(|reader| {
        let y = output::<u32>(&nvidia(), 1);
        argmax_by_shuffles::launch(
            &nvidia(),
            one(),
            units(32),
            x.buffer_arg(),
            y.buffer_arg(),
            reader,
        );
        y
    });
    assert_eq!(
        (values::<u32>(&first), kinds(&nvidia(), &last)),
        (vec![9], vec![FindingKind::Uninitialized])
    );
}

#[test]
fn an_overrun_from_the_wrong_dtype_says_so() {
    let (x, y) = (input(&nvidia(), &[half::f16::ONE; 2]), output::<f32>(&nvidia(), 2));
    copy::launch(&nvidia(), one(), units(2), x.buffer_arg(), y.buffer_arg());
    assert!(
        y.read().unwrap_err().to_string().contains("elements of 2 bytes, but the kernel takes 4")
    );
}
