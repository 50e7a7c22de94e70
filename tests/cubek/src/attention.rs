use cubecl::ir::ElemType;
use cubecl::prelude::Client;
use cubek_attention::forward::definition::{
    AccumulatorPrecision, AttentionGlobalTypes, AttentionOptions,
};
use cubek_attention::forward::launch::BlueprintStrategy::Inferred;
use cubek_attention::forward::launch::{Strategy, launch_ref};
use cubek_attention::forward::routines::blackbox_accelerated::BlackboxAcceleratedStrategy;
use ruda_test::{Element, HostData, TestInput, Tolerance, sim};

use crate::{FLOATS, clients, verify};

/// Heads, queries, keys, the size of a head, and whether the mask is causal.
type Case = (usize, usize, usize, usize, bool);

fn reference([q, k, v]: [&HostData; 3], (heads, queries, keys, size, causal): Case) -> HostData {
    let [q, k, v] = [q, k, v].map(HostData::to_vec::<f64>);
    let mut out = Vec::new();
    for (row, query) in q.chunks(size).enumerate() {
        let (head, seen) = (row / queries, if causal { row % queries + 1 } else { keys });
        let score = |key: &[f64]| {
            query.iter().zip(key).map(|(q, k)| q * k).sum::<f64>() / (size as f64).sqrt()
        };
        let weights: Vec<f64> =
            k[head * keys * size..].chunks(size).take(seen).map(|key| score(key).exp()).collect();
        let mix = |column: usize| {
            weights
                .iter()
                .enumerate()
                .map(|(key, weight)| weight * v[(head * keys + key) * size + column])
                .sum::<f64>()
        };
        out.extend((0..size).map(|column| mix(column) / weights.iter().sum::<f64>()));
    }
    HostData::from_vec([1, heads, queries, size], out)
}

fn verify_case(
    client: &Client,
    strategy: Strategy,
    dtype: ElemType,

    case @ (heads, queries, keys, size, causal): Case,
) {
    eprintln!("{} {dtype} {case:?}", client.properties().identity.name);
    let tensor = |rows| TestInput::builder(client.clone(), [1, heads, rows, size]).dtype(dtype);
    let [q, k, v] = [(0, queries), (1, keys), (2, keys)]
        .map(|(seed, rows)| tensor(rows).uniform(seed, -1, 1).generate_test_tensor());
    let out = tensor(queries).output().generate_test_tensor();
    let types = AttentionGlobalTypes::from_single_float_dtype(
        dtype,
        AttentionGlobalTypes::mask_dtype(client),
    );
    let options = AttentionOptions {
        causal,
        accumulator_precision: AccumulatorPrecision::Strict(f32::ELEM_TYPE),
    };
    verify(
        client,
        &[&q, &k, &v],
        &out,
        &reference([&q.host, &k.host, &v.host], case),
        Tolerance::epsilon(if dtype.size() == 2 { 2e-3 } else { 1e-5 }),
        || {
            launch_ref(
                strategy,
                client,
                q.binding(),
                k.binding(),
                v.binding(),
                None,
                out.binding(),
                &types,
                options,
            )
            .map_err(|error| format!("{error:?}"))
        },
    );
}

const RAGGED: [Case; 2] = [(2, 19, 37, 16, false), (1, 21, 21, 32, true)];

#[test]
fn unit() {
    // Lavapipe takes minutes to compile this kernel.
    for client in clients().into_iter().filter(|client| sim::Profile::of(client).is_some()) {
        for dtype in FLOATS {
            RAGGED
                .into_iter()
                .for_each(|case| verify_case(&client, Strategy::Unit(Inferred(())), dtype, case));
        }
    }
}

#[test]
fn cmma() {
    for client in clients().into_iter().filter(|client| !client.features().matmul.cmma.is_empty()) {
        // This strategy takes only f16, and whole stages of queries.
        for case in [(2, 64, 37, 16, false), (1, 64, 64, 32, true)] {
            let before = sim::activity().matrix_products;
            let strategy = BlackboxAcceleratedStrategy { num_planes: 2, seq_q: 1, seq_kv: 1 };
            verify_case(
                &client,
                Strategy::BlackboxAccelerated(Inferred(strategy)),
                FLOATS[1],
                case,
            );
            assert!(
                sim::Profile::of(&client).is_none() || sim::activity().matrix_products > before,
                "no matrix instruction ran"
            );
        }
    }
}
