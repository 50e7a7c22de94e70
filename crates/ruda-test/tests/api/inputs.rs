//! The values and layouts of test tensors.

use cubecl::ir::{ElemType, FloatKind};
use cubecl::std::tensor::TensorHandle;
use cubecl::{e4m3, e5m2};
use half::{bf16, f16};
use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use ruda_test::{
    DataKind, Distribution, Element, HostData, StrideSpec, TestInput, Tolerance, compare,
};

use super::{panic_of, tensor};

const DTYPES: [ElemType; 15] = [
    f64::ELEM_TYPE,
    f32::ELEM_TYPE,
    f16::ELEM_TYPE,
    bf16::ELEM_TYPE,
    e4m3::ELEM_TYPE,
    e5m2::ELEM_TYPE,
    i8::ELEM_TYPE,
    i16::ELEM_TYPE,
    i32::ELEM_TYPE,
    i64::ELEM_TYPE,
    u8::ELEM_TYPE,
    u16::ELEM_TYPE,
    u32::ELEM_TYPE,
    u64::ELEM_TYPE,
    bool::ELEM_TYPE,
];

fn values(input: TestInput) -> Vec<f64> {
    input.generate_test_tensor().read().unwrap().to_vec()
}

fn same_bits(a: &HostData, b: &HostData) -> bool {
    a.dtype() == b.dtype() && compare(a, b, &Tolerance::exact_bits()).unwrap().mismatches.is_none()
}

#[test]
fn each_finalizer_gives_its_values() {
    assert_eq!(values(tensor([2, 2]).arange()), [0.0, 1.0, 2.0, 3.0]);
    assert_eq!(values(tensor([3]).arange_scaled(-0.5)), [0.0, -0.5, -1.0]);
    assert_eq!(values(tensor([2, 2, 3]).eye()), [1.0, 0.0, 0.0, 0.0, 1.0, 0.0].repeat(2));
    assert_eq!(values(tensor([3, 2]).eye()), [1.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    assert_eq!(values(tensor([2]).zeros()), [0.0, 0.0]);
    assert_eq!(values(tensor([5]).linspace(1, -1)), [1.0, 0.5, 0.0, -0.5, -1.0]);
    assert_eq!(values(tensor([]).linspace(7, 9)), [7.0]);
    assert_eq!(
        values(tensor([2]).dtype(f64::ELEM_TYPE).linspace(f64::MIN, f64::MAX)),
        [f64::MIN, f64::MAX]
    );
    assert_eq!(
        values(tensor([2, 2]).stride(StrideSpec::ColMajor).custom(vec![1, 2, 3, 4])),
        [1.0, 2.0, 3.0, 4.0]
    );
    assert_eq!(values(tensor([2]).data(DataKind::Custom { data: vec![0.25, 8.0] })), [0.25, 8.0]);
    assert_eq!(values(tensor([2]).bernoulli(0, 0)), [0.0, 0.0]);
    assert_eq!(values(tensor([2]).bernoulli(0, 1)), [1.0, 1.0]);
}

#[test]
fn each_layout_gives_its_strides() {
    let strides = |spec| tensor([2, 3, 4]).stride(spec).zeros().generate().strides().to_vec();
    assert_eq!(strides(StrideSpec::RowMajor), [12, 4, 1]);
    assert_eq!(strides(StrideSpec::ColMajor), [12, 1, 3]);
    assert_eq!(strides(StrideSpec::Permuted(vec![2, 0, 1])), [3, 1, 6]);
    assert_eq!(strides(StrideSpec::PaddedRows(1)), [15, 5, 1]);
    assert_eq!(strides(StrideSpec::Broadcast(vec![1])), [4, 0, 1]);
    assert_eq!(strides(StrideSpec::Custom(vec![100, 2, 7])), [100, 2, 7]);

    let start = |spec| tensor([4]).stride(spec).zeros().generate().handle.offset_start.unwrap();
    assert_eq!(start(StrideSpec::RowMajor.offset(128)) - start(StrideSpec::RowMajor), 512);
}

#[test]
fn the_device_holds_each_element_where_its_strides_say_and_poison_between() {
    let handle = tensor([2, 3]).stride(StrideSpec::Custom(vec![4, 1])).arange().generate();
    let raw = TensorHandle::new_contiguous([8], handle.handle, handle.dtype);
    let raw = HostData::read(&ruda_test::client(), &raw).unwrap().to_vec::<f32>();
    assert_eq!(format!("{raw:?}"), "[0.0, 1.0, 2.0, NaN, 3.0, 4.0, 5.0, NaN]");
}

#[test]
fn each_way_to_generate_gives_the_same_values() {
    let client = ruda_test::client();
    let random = DataKind::Random { seed: 3, distribution: Distribution::Uniform(0.0, 2.0) };
    let input = TestInput::new(client.clone(), [4, 4], u8::ELEM_TYPE, StrideSpec::RowMajor, random);
    let (handle, own) =
        tensor([4, 4]).dtype(u8::ELEM_TYPE).uniform(3, 0, 2).generate_with_host_data();
    let (floats, bools) = (own.cast(f32::ELEM_TYPE), own.cast(bool::ELEM_TYPE));
    assert_eq!(
        bools.to_vec::<bool>(),
        own.to_vec::<u8>().iter().map(|&value| value != 0).collect::<Vec<_>>()
    );

    assert!(same_bits(&HostData::read(&client, &handle).unwrap(), &own));
    assert!(same_bits(&HostData::read(&client, &input.clone().generate()).unwrap(), &own));
    assert!(same_bits(&input.clone().generate_with_f32_host_data().1, &floats));
    assert!(same_bits(&input.clone().f32_host_data(), &floats));
    assert!(same_bits(&input.clone().generate_with_bool_host_data().1, &bools));
    assert!(same_bits(&input.bool_host_data(), &bools));
}

#[test]
fn given_values_are_rounded_once_or_not_at_all() {
    let wide = vec![u64::MAX, (1 << 53) + 1];
    assert_eq!(
        tensor([2])
            .dtype(u64::ELEM_TYPE)
            .custom(wide.clone())
            .generate_test_tensor()
            .read()
            .unwrap()
            .to_vec::<u64>(),
        wide
    );
    let (_, host) = tensor([])
        .dtype(f16::ELEM_TYPE)
        .custom(vec![1.0 + 2f64.powi(-11) + 2f64.powi(-30)])
        .generate_with_host_data();
    assert_eq!(host.get::<f16>(&[]).to_bits(), 0x3c01);
}

/// These values are promised for every later release. Never update them.
#[test]
fn a_seed_gives_these_values_for_good() {
    let last_of = |input: TestInput| format!("{:?}", &values(input)[99_997..]);
    let wide = || tensor([100_000]).dtype(f64::ELEM_TYPE);
    let lines = [
        last_of(wide().uniform(0, -1, 1)),
        last_of(wide().normal(1, 2, 3)),
        last_of(wide().bernoulli(u64::MAX, 0.5)),
        last_of(tensor([100_000]).dtype(i32::ELEM_TYPE).uniform(2, -1000, 1000)),
    ];
    assert_snapshot!(lines.join("\n"), @"
    [-0.445453099988556, 0.44502316616913307, -0.6908293876082463]
    [-1.2473466615129896, 4.068720830007329, 3.3541932708193443]
    [1.0, 0.0, 1.0]
    [667.0, -26.0, 152.0]
    ");
    // ChaCha8's published keystream for the zero key opens with 3e00ef2f895f40d6.
    assert_eq!(
        values(wide().uniform(0, 0, 1))[0],
        (0xd640_5f89_2fef_003e_u64 >> 11) as f64 / 2f64.powi(53)
    );
}

#[test]
fn a_seed_gives_the_same_values_on_any_number_of_threads() {
    let on = |threads| {
        let input = tensor([300, 1001]).normal(5, 0, 1);
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap()
            .install(|| input.f32_host_data())
    };
    assert!(same_bits(&on(1), &on(7)));
}

#[test]
fn distributions_have_their_moments() {
    let assert_moments = |input, mean: f64, variance: f64| {
        let values = values(input);
        let average = values.iter().sum::<f64>() / values.len() as f64;
        let spread =
            values.iter().map(|value| (value - average).powi(2)).sum::<f64>() / values.len() as f64;
        assert!(
            (average - mean).abs() < 0.02 * variance.sqrt()
                && (spread / variance - 1.0).abs() < 0.03,
            "{average}, {spread}"
        );
    };
    assert_moments(tensor([100_000]).uniform(0, 2, 8), 5.0, 3.0);
    assert_moments(tensor([100_000]).normal(0, -1, 2), -1.0, 4.0);
    assert_moments(tensor([100_000]).bernoulli(0, 0.25), 0.25, 0.1875);
    assert_moments(tensor([100_000]).dtype(i8::ELEM_TYPE).uniform(0, -1, 1), 0.0, 2.0 / 3.0);
}

#[test]
fn a_bad_argument_is_named_with_its_value() {
    let laid_out = |spec| tensor([2, 3]).stride(spec).zeros();
    let inputs = [
        laid_out(StrideSpec::Custom(vec![1])),
        laid_out(StrideSpec::Custom(vec![2, 1])),
        laid_out(StrideSpec::Custom(vec![usize::MAX, 1])),
        laid_out(StrideSpec::Permuted(vec![0, 0])),
        laid_out(StrideSpec::Broadcast(vec![2])),
        laid_out(StrideSpec::PaddedRows(usize::MAX)),
        laid_out(StrideSpec::RowMajor.offset(usize::MAX)),
        tensor([1 << 20, 1 << 20]).zeros(),
        tensor([usize::MAX, 2]).stride(StrideSpec::Broadcast(vec![0])).zeros(),
        tensor([2, 3]).stride(StrideSpec::Broadcast(vec![0])).output(),
        tensor([2, 3]).custom(vec![1.0; 5]),
        tensor([2]).dtype(i32::ELEM_TYPE).custom(vec![1.0, f64::NAN]),
        tensor([2]).eye(),
        tensor([2]).uniform(0, 1, -1),
        tensor([2]).uniform(0, 0, f64::INFINITY),
        tensor([2]).dtype(u8::ELEM_TYPE).uniform(0, -3, -1),
        tensor([2]).bernoulli(0, 1.5),
        tensor([2]).normal(0, 0, -1),
        tensor([2]).dtype(ElemType::Float(FloatKind::E2M1)).zeros(),
    ];
    assert_snapshot!(inputs.map(|input| panic_of(|| input.generate())).join("\n"), @"
    TestInput: strides [1] have rank 1, but shape [2, 3] has rank 2
    TestInput: strides [2, 1] put two elements of shape [2, 3] in one place; only a stride of 0 may repeat elements
    TestInput: shape [2, 3] in this layout is past the limit of 16 GiB a tensor
    TestInput: axis order [0, 0] must name each axis of shape [2, 3] once
    TestInput: broadcast axis 2 is not an axis of shape [2, 3]
    TestInput: shape [2, 3] in this layout is past the limit of 16 GiB a tensor
    TestInput: shape [2, 3] in this layout is past the limit of 16 GiB a tensor
    TestInput: shape [1048576, 1048576] in this layout is past the limit of 16 GiB a tensor
    TestInput: shape [18446744073709551615, 2] in this layout is past the limit of 16 GiB a tensor
    TestInput: an output cannot be broadcast, but strides [0, 1] repeat elements
    TestInput: data has 5 values, but shape [2, 3] holds 6
    TestInput: data[1] is NaN, which i32 cannot hold
    TestInput: eye needs two axes, but shape [2] has fewer
    TestInput: lo = 1 is above hi = -1
    TestInput: hi = inf must be finite
    TestInput: no u8 lies between lo = -3 and hi = -1
    TestInput: p = 1.5 is outside 0..=1
    TestInput: std = -1 is negative
    TestInput: dtype e2m1 is not supported; use f64, f32, f16, bf16, e4m3, e5m2, an integer of 8 to 64 bits or bool
    ");
    assert_snapshot!(panic_of(|| HostData::from_vec([2, 2], vec![1])), @"HostData::from_vec: data has 1 values, but shape [2, 2] holds 4");
    assert_snapshot!(panic_of(|| HostData::from_vec([1], vec![1]).get::<i32>(&[1])), @"HostData::get: index [1] is outside shape [1]");
}

#[test]
fn strides_that_leave_the_buffer_cannot_be_read() {
    let handle = tensor([4]).zeros().generate();
    let stretched = TensorHandle::new(handle.handle, [4], [2], handle.dtype);
    assert_snapshot!(HostData::read(&ruda_test::client(), &stretched).unwrap_err(), @"the tensor cannot be read: shape [4] with strides [2] spans 28 bytes, but the buffer holds 16");
}

fn layouts(shape: Vec<usize>) -> impl Strategy<Value = (Vec<usize>, StrideSpec)> {
    let axes: Vec<usize> = (0..shape.len()).collect();
    let spaced = shape.clone();
    let spec = prop_oneof![
        Just(StrideSpec::RowMajor),
        Just(StrideSpec::ColMajor),
        (0..5usize).prop_map(StrideSpec::PaddedRows),
        Just(axes.clone()).prop_shuffle().prop_map(StrideSpec::Permuted),
        prop::sample::subsequence(axes, 0..=shape.len()).prop_map(StrideSpec::Broadcast),
        (1..4usize).prop_map(move |step| {
            StrideSpec::Custom(
                spaced
                    .iter()
                    .scan(step, |next, extent| Some(std::mem::replace(next, *next * extent + 1)))
                    .collect(),
            )
        }),
    ];
    (Just(shape), (spec, 0..2usize).prop_map(|(spec, start)| spec.offset(512 * start)))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_dtype_and_layout_round_trips(
        (shape, spec) in prop_oneof![9 => prop::collection::vec(0..6usize, 0..5), 1 => Just(vec![67, 70])].prop_flat_map(layouts),
        dtype in select(&DTYPES[..]),
        seed: u64,
    ) {
        let input = |spec| tensor(&shape).dtype(dtype).stride(spec).uniform(seed, -100, 100).generate_test_tensor();
        let (laid_out, packed) = (input(spec), input(StrideSpec::RowMajor));
        prop_assert!(same_bits(&laid_out.read().unwrap(), &laid_out.host));
        prop_assert!(same_bits(&HostData::read(&ruda_test::client(), &laid_out.handle).unwrap(), &laid_out.host));

        let strides = laid_out.handle.strides();
        let expected = HostData::from_fn(&shape, |index| {
            let first_slice: Vec<usize> = index.iter().zip(strides.iter()).map(|(&at, &stride)| if stride == 0 { 0 } else { at }).collect();
            packed.host.get::<f64>(&first_slice)
        });
        prop_assert_eq!(laid_out.host.to_vec::<f64>(), expected.to_vec::<f64>());
        prop_assert_eq!(laid_out.host.cast(f64::ELEM_TYPE).to_vec::<f64>(), expected.to_vec::<f64>());
    }
}
