//! Poison and guards, each with a launch that must be caught and one that must not.
//!
//! Stray writes go through a widened handle, so they stay inside the allocation on any device.

use cubecl::bytes::Bytes;
use cubecl::prelude::*;
use insta::assert_snapshot;
use ruda_test::{
    Element, HostData, ReadError, StrideSpec, TestTensor, Violation, assert_close,
    assert_equals_approx,
};

use super::tensor;

#[cube(launch)]
fn fill_kernel(y: &mut [u32], start: usize, value: u32) {
    y[start + CUBE_POS] = value;
}

/// Writes `value` to these 4-byte places of the tensor's buffer, which may lie in its guards.
fn write(tensor: &TestTensor, places: std::ops::Range<isize>, value: u32) {
    let mut whole = tensor.handle.handle.clone();
    let start = whole.offset_start.take().unwrap() as isize / 4 + places.start;
    whole.offset_end = None;
    let len = whole.size_in_used() as usize / 4;
    // SAFETY: `len` is the number of u32 in the handle.
    let buffer = unsafe { BufferArg::from_raw_parts(whole, len) };
    fill_kernel::launch(
        &ruda_test::client(),
        CubeCount::new_1d(places.len() as u32),
        CubeDim::new_single(),
        buffer,
        start as usize,
        value,
    );
}

fn complaint(tensor: &TestTensor) -> String {
    tensor.read().unwrap_err().to_string()
}

#[test]
fn a_write_into_either_guard_is_reported() {
    let y = tensor([4]).name("y").output().generate_test_tensor();
    write(&y, 0..4, 0);
    assert_eq!(y.read().unwrap().to_vec::<f32>(), [0.0; 4]);
    write(&y, -3..-1, 0);
    write(&y, 4..16, 0);
    assert_snapshot!(complaint(&y), @"
    tensor `y`:
      2 writes before the start of the buffer, the nearest 2 elements before it
      12 writes past the end of the buffer, the nearest 1 element past the last
    ");
}

#[test]
fn rows_written_packed_into_a_padded_tensor_are_reported() {
    let padded = || tensor([2, 3]).name("y").stride(StrideSpec::PaddedRows(1));
    let y = padded().output().generate_test_tensor();
    write(&y, 0..6, 0);
    assert_snapshot!(complaint(&y), @"
    tensor `y`:
      1 write into gaps between the strides, the first at offset 3; does the kernel ignore strides?
      1 element never written, the first at [1, 2]
    ");

    let y = padded().output().generate_test_tensor();
    write(&y, 0..3, 0);
    write(&y, 4..7, 0);
    assert!(y.read().is_ok());
}

#[test]
fn only_row_padding_can_be_allowed() {
    let written_all_over = |strides: Vec<usize>| {
        let y = tensor([2, 3])
            .stride(StrideSpec::Custom(strides))
            .allow_padding_writes()
            .output()
            .generate_test_tensor();
        write(&y, 0..y.handle.handle.size_in_used() as isize / 4, 0);
        y
    };
    assert!(written_all_over(vec![4, 1]).read().is_ok());
    assert!(written_all_over(vec![1, 3]).read().is_ok());
    assert!(complaint(&written_all_over(vec![6, 2])).contains("6 writes into gaps"));
}

#[test]
fn a_changed_input_is_reported_unless_it_is_in_place() {
    let x = tensor([2, 3]).name("x").stride(StrideSpec::ColMajor).arange().generate_test_tensor();
    assert_close(&x.read().unwrap(), &x.host);
    write(&x, 1..2, 0);
    assert_snapshot!(complaint(&x), @"
    tensor `x`:
      1 element of an input changed, the first at [1, 0]; build it with `.in_place()` if the kernel should write it
    ");

    let x = tensor([2, 3]).in_place().arange().generate_test_tensor();
    write(&x, 1..2, 0);
    assert_eq!(x.read().unwrap().get::<f32>(&[0, 1]), 0.0);
}

#[test]
fn an_unwritten_element_is_reported_in_wide_dtypes() {
    for dtype in [
        f64::ELEM_TYPE,
        f32::ELEM_TYPE,
        half::f16::ELEM_TYPE,
        half::bf16::ELEM_TYPE,
        u32::ELEM_TYPE,
        i64::ELEM_TYPE,
    ] {
        let y = tensor([8]).dtype(dtype).output().generate_test_tensor();
        let words = dtype.size() as isize;
        write(&y, 0..words, 0);
        let Err(ReadError::Violations { violations, .. }) = y.read() else {
            panic!("{dtype} passed")
        };
        assert!(
            matches!(&violations[..], [Violation::NeverWritten { count: 4, first, .. }] if first == &[4]),
            "{violations:?}"
        );
        write(&y, words..2 * words, u32::MAX);
        assert!(y.read().is_ok(), "a NaN that the kernel wrote is not poison");
    }
}

#[test]
fn a_result_that_equals_the_poison_of_a_small_integer_is_no_alarm() {
    let mut y = tensor([8]).name("y").dtype(u8::ELEM_TYPE).output().generate_test_tensor();
    let poison = u32::from_le_bytes([y.host.get::<u8>(&[0]); 4]);
    write(&y, 0..1, poison);
    write(&y, 1..2, 0);
    assert!(y.read().is_ok());
    y.repoison().unwrap();
    write(&y, 0..1, poison);
    write(&y, 1..2, 0);
    assert!(y.read().is_ok());
}

#[test]
fn two_runs_find_an_unwritten_small_integer() {
    let mut y = tensor([8]).name("y").dtype(u8::ELEM_TYPE).output().generate_test_tensor();
    write(&y, 0..1, 0);
    y.repoison().unwrap();
    write(&y, 0..1, 0);
    assert_snapshot!(complaint(&y), @"
    tensor `y`:
      4 elements never written, the first at [4]
    ");
}

#[test]
fn copying_an_inputs_padding_into_an_outputs_is_seen() {
    let client = ruda_test::client();
    let padded = || tensor([2, 3]).stride(StrideSpec::PaddedRows(1));
    let (x, y) = (padded().arange().generate(), padded().output().generate_test_tensor());
    client.write(
        &y.handle.handle,
        Bytes::from_bytes_vec(client.read_one(x.handle).unwrap().to_vec()),
    );
    assert!(complaint(&y).contains("2 writes into gaps"));
}

#[test]
fn a_mismatch_names_poison() {
    let y = tensor([1]).output().generate();
    let result = assert_equals_approx(
        &HostData::read(&ruda_test::client(), &y).unwrap(),
        &HostData::from_vec([1], vec![0.0]),
        0,
    );
    assert_snapshot!(format!("{result:?}"), @"
    Fail(Got incorrect results: 1/1 elements mismatched (max |Δ|=inf, mean |Δ|=inf, worst at [0])
      [0]: got NaN, expected 0.000 (an output's poison: never written))
    ");
}
