//! What programs compute.

use std::num::NonZeroUsize;

use ruda_test_engine::observers::Traffic;

use crate::launch;

#[test]
fn units_leave_a_loop_at_different_times() {
    let text = "cube 3 3 1
        buffer y 4
        %sum = move 0
        %i = move 0
        @loop
        %more = less u32 %i unit
        unless %more @end
        %term = mul u32 %i unit.y
        %sum = add u32 %sum %term
        %i = add u32 %i 1
        repeat @loop
        @end
        store u32 y[unit] %sum
        exit";
    let expected = Vec::from_iter((0..9).map(|unit| (0..unit).sum::<u32>() * (unit / 3)));
    for seed in 0..4 {
        assert_eq!(launch(text).output(9).with(|options| options.seed = seed).result(), expected);
    }
}

#[test]
fn a_tile_is_transposed_through_shared_memory() {
    let text = "cube 8 8 1
        buffer x 4
        buffer y 4
        shared tile 4 256
        %value = load u32 x[absolute]
        store u32 tile[unit] %value
        sync cube
        %line = mul u32 unit.x 8
        %at = add u32 %line unit.y
        %other = load u32 tile[%at]
        store u32 y[absolute] %other
        exit";
    let expected = Vec::from_iter((0..128).map(|at| at / 64 * 64 + at % 8 * 8 + at % 64 / 8));
    assert_eq!(launch(text).cubes(2).input(0..128).output(128).result(), expected);
}

#[test]
fn wide_values_carry_into_their_high_word() {
    let text = "cube 4 1 1
        buffer y 8
        %unit:64 = cast u32 u64 unit
        %sum:64 = add u64 %unit:64 4294967294:64
        store u64 y[%unit:64] %sum:64
        exit";
    assert_eq!(launch(text).output(8).result(), [u32::MAX - 1, 0, u32::MAX, 0, 0, 1, 1, 1]);
}

#[test]
fn planes_scan_and_shuffle_apart() {
    let text = "cube 8 1 1
        buffer y 4
        %sum = plane inclusive_scan add u32 unit
        %other = plane shuffle_xor u32 %sum 1
        store u32 y[unit] %other
        exit";
    assert_eq!(launch(text).output(8).result(), [1, 0, 6, 3, 9, 4, 22, 15]);
}

/// Neighbouring cubes write to the same pages.
const INTERLEAVED: &str = "cube 64 1 1
    buffer x 4
    buffer y 4
    %value = load u32 x[absolute]
    %line = mul u32 unit cube_count
    %at = add u32 %line cube
    store u32 y[%at] %value
    exit";

#[test]
fn threads_give_one_result_and_observers_see_each_access_once() {
    let (cubes, len) = (10_000, 640_000);
    let expected = Vec::from_iter((0..len).map(|at| at % cubes * 64 + at / cubes));
    for threads in [1, 2] {
        let launch = launch(INTERLEAVED).cubes(cubes).input(0..len).output(len as usize);
        let mut launch =
            launch.with(|options| options.threads = NonZeroUsize::new(threads).unwrap());
        let (_, traffic) = launch.observed(Traffic::default);
        let total = |count: fn(&Traffic) -> usize| traffic.iter().map(count).sum::<usize>() as u32;
        assert_eq!(
            (traffic.len(), total(|it| it.loads), total(|it| it.stores)),
            (threads, len, len)
        );
        assert!(
            launch.allocations[1].data
                == Vec::from_iter(expected.iter().flat_map(|word| word.to_le_bytes()))
        );
        assert!(launch.allocations[1].states.is_sound(0..4 * len as usize));
    }
}

#[test]
fn a_store_to_an_array_keeps_the_copies_of_its_elements() {
    let text = "cube 1 1 1
        buffer y 4
        %a = move 1
        %b = move 2
        array pair %a %b
        %old_a = move %a
        %old_b = move %b
        set pair[unit] %old_b %old_a
        store u32 y[0] %a %b
        exit";
    assert_eq!(launch(text).output(2).result(), [2, 1]);
}

#[test]
fn an_atomic_keeps_the_copy_of_the_variable_that_it_assigns() {
    let text = "cube 1 1 1
        buffer y 4
        %value = add u32 unit 5
        %given = move %value
        %value = atomic add u32 y[0] %given
        exit";
    assert_eq!(launch(text).input([1]).result(), [6]);
}

#[test]
fn a_cast_of_a_signalling_nan_is_the_same_for_one_unit_as_for_many() {
    for units in [1, 2] {
        let text = format!(
            "cube {units} 1 1
            buffer x 2
            buffer y 4
            %narrow = load bf16 x[unit]
            %wide = cast bf16 f32 %narrow
            store f32 y[unit] %wide
            exit"
        );
        assert_eq!(launch(&text).input([0x7f81]).output(units).result()[0], 0x7fc1_0000);
    }
}
