//! Attention of one query a sequence over a paged cache. The faulty twin goes on to the end of the last
//! page, and gives what it finds there a weight of zero.

use cubecl::prelude::*;
use ruda_test::check::Tensors;
use ruda_test::reference::{self, RealTensor};
use ruda_test::{Check, Operand};

use super::{at3, spread};
use crate::faulty::Twin;
use crate::worked::at;

#[cube]
fn score(q: &Tensor<f32>, k: &Tensor<f32>, sequence: usize, page: usize, slot: usize) -> f32 {
    let mut dot = 0.0f32;
    for i in 0..q.shape(1) {
        dot += q[at(q, sequence, i)] * k[at3(k, page, slot, i)];
    }
    dot / f32::cast_from(q.shape(1)).sqrt()
}

#[cube(launch)]
fn attend(
    q: &Tensor<f32>,
    k: &Tensor<f32>,
    v: &Tensor<f32>,
    table: &Tensor<u32>,
    lengths: &Tensor<u32>,
    y: &mut Tensor<f32>,
    #[comptime] twin: Twin,
) {
    let (sequence, column, slots) =
        (ABSOLUTE_POS / q.shape(1), ABSOLUTE_POS % q.shape(1), k.shape(1));
    if sequence < q.shape(0) {
        let (length, pages) = (lengths[sequence] as usize, sequence * table.stride(0));
        let mut highest = f32::min_value();
        for token in 0..length {
            highest = highest.max(score(
                q,
                k,
                sequence,
                table[pages + token / slots] as usize,
                token % slots,
            ));
        }
        let end = if comptime!(twin.is_faulty()) { length.div_ceil(slots) * slots } else { length };
        let mut total = 0.0f32;
        let mut sum = 0.0f32;
        for token in 0..end {
            let (page, slot) = (table[pages + token / slots] as usize, token % slots);
            let weight =
                select(token < length, (score(q, k, sequence, page, slot) - highest).exp(), 0.0);
            total += weight;
            sum += weight * v[at3(v, page, slot, column)];
        }
        let target = at(&*y, sequence, column);
        y[target] = sum / total;
    }
}

/// Whether no sequence has a token in the slot `at[1]` of the page `at[0]`.
fn is_unused(t: &Tensors<RealTensor>, at: &[usize]) -> bool {
    let entry = t["table"].elements().iter().position(|page| page.value() == at[0] as f64);
    let (span, slots) = (t.dim("span"), t.dim("slots"));
    entry.is_none_or(|entry| {
        (entry % span * slots + at[1]) as f64 >= t["lengths"][[entry / span]].value()
    })
}

pub fn check(twin: Twin) -> Check<'static> {
    let cache = || Operand::new(["pages", "slots", "size"]).poisoned_where(is_unused);
    Check::new("paged_attention")
        .dim("batch", 1..=3)
        .dim("span", 1..=4)
        .dim("slots", [1, 4, 16])
        .dim("size", 1..=16)
        .derived_dim("pages", |case| case.dim("batch") * case.dim("span") + 1)
        .derived_dim("tokens", |case| case.dim("span") * case.dim("slots"))
        .input("q", ["batch", "size"])
        .input("k", cache())
        .input("v", cache())
        .input("table", Operand::new(["batch", "span"]).page_table("pages"))
        .input("lengths", Operand::new(["batch"]).lengths(1, "tokens"))
        .output("y", ["batch", "size"])
        .kernel(move |client, t| {
            let (cubes, units) = spread(client, t.host("y").len());
            let [q, k, v, table, lengths, y] =
                ["q", "k", "v", "table", "lengths", "y"].map(|name| t.arg(name));
            attend::launch(client, cubes, units, q, k, v, table, lengths, y, twin)
        })
        .reference(|t| {
            let [batch, tokens, size] = ["batch", "tokens", "size"].map(|name| t.dim(name));
            let [k, v] = ["k", "v"].map(|name| {
                reference::index_select(&t[name], 0, &t["table"]).reshape([batch, tokens, size])
            });
            reference::attention_with(&t["q"].reshape([batch, 1, size]), &k, &v, |at, score| {
                if (at[2] as f64) < t["lengths"][[at[0]]].value() {
                    score
                } else {
                    f64::NEG_INFINITY.into()
                }
            })
        })
}
