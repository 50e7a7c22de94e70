use cubecl::ir::{ElemType, FloatKind};
use cubecl::prelude::Client;
use cubek_matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek_matmul::launch::launch_ref;
use cubek_matmul::multi_level::Strategy as MultiLevel;
use cubek_matmul::multi_level::routines::TileSizeSelection;
use cubek_matmul::strategy::Strategy;

use cubek_matmul::multi_level::routines::batch::simple_unit::SimpleUnitSelectionArgs;
use cubek_matmul::routine::BlueprintStrategy::Inferred;
use cubek_std::InputBinding;
use ruda_test::StrideSpec::{ColMajor, RowMajor};
use ruda_test::{HostData, StrideSpec, TestInput, Tolerance, sim};

use crate::{FLOATS, clients, verify};

/// Batch, m, k and n, and the layouts of the operands.
type Case = ([usize; 4], [StrideSpec; 2]);

const RAGGED: [Case; 4] = [
    ([1, 70, 52, 36], [RowMajor, RowMajor]),
    ([2, 17, 33, 19], [ColMajor, RowMajor]),
    ([1, 9, 65, 31], [RowMajor, ColMajor]),
    ([1, 40, 24, 72], [ColMajor, ColMajor]),
];

fn verify_case(
    client: &Client,
    strategy: &Strategy,
    dtype: ElemType,
    ([batch, m, k, n], [a_layout, b_layout]): Case,
) {
    eprintln!(
        "{} {strategy} {dtype} {m}×{k}×{n} {a_layout:?} {b_layout:?}",
        client.properties().identity.name
    );
    let tensor = |shape| TestInput::builder(client.clone(), shape).dtype(dtype);
    // Small integers multiply and add exactly in every dtype, tf32 too, so any error is a fault.
    let integers = |seed, shape, layout| {
        let values = tensor(shape)
            .dtype(<i8 as ruda_test::Element>::ELEM_TYPE)
            .uniform(seed, -4, 4)
            .f32_host_data();
        tensor(shape).stride(layout).custom(values.to_vec::<f32>()).generate_test_tensor()
    };
    let (a, b) = (integers(0, [batch, m, k], a_layout), integers(1, [batch, k, n], b_layout));
    let c = tensor([batch, m, n]).output().generate_test_tensor();
    let (left, right) = (a.host.to_vec::<f64>(), b.host.to_vec::<f64>());
    let expected = HostData::from_fn([batch, m, n], |index| {
        let &[batch, row, column] = index else { unreachable!() };
        (0..k)
            .map(|step| left[(batch * m + row) * k + step] * right[(batch * k + step) * n + column])
            .sum::<f64>()
    });
    let mut dtypes =
        MatmulElems::from_globals(&MatmulGlobalElems { lhs: dtype, rhs: dtype, out: dtype });
    verify(client, &[&a, &b], &c, &expected, Tolerance::epsilon(0), || {
        let [a, b] = [&a, &b].map(|operand| InputBinding::new(operand.binding(), dtype));
        launch_ref(strategy, client, a, b, c.binding(), &mut dtypes)
            .map_err(|error| error.to_string())
    });
}

fn verify_strategy(strategy: impl Into<Strategy>) {
    let strategy = strategy.into();
    for client in clients() {
        for dtype in FLOATS {
            RAGGED.into_iter().for_each(|case| verify_case(&client, &strategy, dtype, case));
        }
    }
}

#[test]
fn auto() {
    verify_strategy(Strategy::Auto);
}

/// With its largest tiles, cubek asks for more shared memory than any profile but `nvidia` has.
const SMALL: TileSizeSelection = TileSizeSelection::MinTileSize;

#[test]
fn simple_unit() {
    verify_strategy(MultiLevel::SimpleUnit(Inferred(SimpleUnitSelectionArgs { tile_size: SMALL })));
}

#[test]
fn double_unit() {
    // In f16 it asks for more shared memory than `amd` has, and on `webgpu` in either dtype.
    let strategy = MultiLevel::DoubleUnit(Default::default()).into();
    for client in clients() {
        let shared = client.properties().hardware.max_shared_memory_size;
        let is_simulated = sim::Profile::of(&client).is_some();
        for (dtype, needed) in FLOATS.into_iter().zip([64 << 10, 72 << 10]) {
            if shared >= needed || !is_simulated {
                RAGGED.into_iter().for_each(|case| verify_case(&client, &strategy, dtype, case));
            }
        }
    }
}

fn verify_products(client: &Client, strategy: &Strategy, dtype: ElemType, case: Case) {
    let before = sim::activity().matrix_products;
    verify_case(client, strategy, dtype, case);
    assert!(
        sim::Profile::of(client).is_none() || sim::activity().matrix_products > before,
        "no matrix instruction ran"
    );
}

/// Runs a strategy in each dtype and on each device that has matrix units for it.
fn verify_cmma(strategy: impl Into<Strategy>, cases: &[Case]) {
    let strategy = strategy.into();
    for client in clients() {
        for dtype in FLOATS {
            // cubek turns f32 into tf32 where there is one.
            let operand = if dtype.size() == 4 { ElemType::Float(FloatKind::TF32) } else { dtype };
            if !client.features().matmul.cmma.iter().any(|config| config.a_type == operand) {
                continue;
            }
            cases.iter().for_each(|case| verify_products(&client, &strategy, dtype, case.clone()));
        }
    }
}

/// Asynchronous copies move 16 bytes at a time, so rows must be whole multiples of that.
const ALIGNED: [Case; 2] =
    [([1, 72, 56, 40], [RowMajor, RowMajor]), ([2, 24, 136, 88], [RowMajor, ColMajor])];

macro_rules! cmma_tests {
    ($($name:ident: $strategy:expr, $cases:expr;)*) => {$(
        #[test]
        fn $name() {
            verify_cmma($strategy(Default::default()), &$cases);
        }
    )*};
}

cmma_tests! {
    simple_cyclic_cmma: MultiLevel::SimpleCyclicCmma, RAGGED;
    simple_strided_cmma: MultiLevel::SimpleStridedCmma, ALIGNED;
    simple_tilewise_cmma: MultiLevel::SimpleTilewiseCmma, ALIGNED;
    simple_async_cyclic_cmma: MultiLevel::SimpleAsyncCyclicCmma, ALIGNED;
    double_cyclic_cmma: MultiLevel::DoubleCyclicCmma, RAGGED;
    double_hybrid_cmma: MultiLevel::DoubleHybridCmma, ALIGNED;
    double_async_cyclic_cmma: MultiLevel::DoubleAsyncCyclicCmma, ALIGNED;
    ordered_double_cmma: MultiLevel::OrderedDoubleCmma, ALIGNED;
    specialized_cyclic_cmma: MultiLevel::SpecializedCyclicCmma, ALIGNED;
}

/// This strategy takes only f16, in whole tiles.
#[test]
fn tiled_cmma() {
    let strategy = cubek_matmul::tiled::Strategy::Cmma(Default::default()).into();
    for client in clients().into_iter().filter(|client| !client.features().matmul.cmma.is_empty()) {
        verify_products(&client, &strategy, FLOATS[1], ([1, 48, 80, 112], [RowMajor, RowMajor]));
    }
}
