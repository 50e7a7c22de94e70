//! Cross-entropy, forward and backward. Each faulty twin forgets that some rows are ignored.

use cubecl::prelude::*;
use ruda_test::{Check, Operand, Sizes, reference};

use super::spread;
use crate::faulty::Twin;
use crate::worked::at;

const IGNORED: i64 = -100;

/// `sums` gets the logarithm of each row's sum of exponentials, for the backward pass.
#[cube(launch)]
fn forward(
    logits: &Tensor<f32>,
    labels: &[i32],
    loss: &mut [f32],
    sums: &mut [f32],
    #[comptime] twin: Twin,
) {
    let row = ABSOLUTE_POS;
    if row < loss.len() {
        let mut highest = f32::min_value();
        for class in 0..logits.shape(1) {
            highest = highest.max(logits[at(logits, row, class)]);
        }
        let mut sum = 0.0f32;
        for class in 0..logits.shape(1) {
            sum += (logits[at(logits, row, class)] - highest).exp();
        }
        sums[row] = highest + sum.ln();
        loss[row] = 0.0;
        if labels[row] >= 0 || comptime!(twin.is_faulty()) {
            loss[row] = sums[row] - logits[at(logits, row, labels[row].max(0) as usize)];
        }
    }
}

#[cube(launch)]
fn backward(
    logits: &Tensor<f32>,
    labels: &[i32],
    sums: &[f32],
    dloss: &[f32],
    dlogits: &mut Tensor<f32>,
    #[comptime] twin: Twin,
) {
    let (row, class) = (ABSOLUTE_POS / logits.shape(1), ABSOLUTE_POS % logits.shape(1));
    if row < logits.shape(0) {
        let chance = (logits[at(logits, row, class)] - sums[row]).exp();
        let gradient = (chance - f32::cast_from(labels[row] == class as i32)) * dloss[row];
        let target = at(&*dlogits, row, class);
        dlogits[target] = select(labels[row] >= 0 || comptime!(twin.is_faulty()), gradient, 0.0);
    }
}

fn rows(name: &str) -> Check<'static> {
    Check::new(name)
        .dim("rows", 1..=9)
        .dim("classes", Sizes::up_to(300))
        .input("logits", ["rows", "classes"])
        .input("labels", Operand::new(["rows"]).labels("classes", IGNORED))
}

fn log_sum_exp(logits: &reference::RealTensor) -> reference::RealTensor {
    reference::reduce(logits, 1, |row| {
        let highest = row.iter().fold(row[0], |most, &x| most.max(x));
        highest + row.iter().map(|&x| (x - highest).exp()).sum::<reference::Real>().ln()
    })
}

pub fn check(twin: Twin) -> Check<'static> {
    rows("cross_entropy")
        .output("loss", ["rows"])
        .output("sums", ["rows"])
        .kernel(move |client, t| {
            let (cubes, units) = spread(client, t.dim("rows"));
            let [labels, loss, sums] = ["labels", "loss", "sums"].map(|name| t.buffer_arg(name));
            forward::launch(client, cubes, units, t.arg("logits"), labels, loss, sums, twin)
        })
        .reference(|t| {
            (
                reference::cross_entropy(&t["logits"], &t["labels"], IGNORED),
                log_sum_exp(&t["logits"]),
            )
        })
}

pub fn check_backward(twin: Twin) -> Check<'static> {
    rows("cross_entropy_backward")
        .derived_input("sums", ["rows"], |t| log_sum_exp(&t["logits"]))
        .input("dloss", ["rows"])
        .output("dlogits", Operand::new(["rows", "classes"]).in_place_of("logits"))
        .kernel(move |client, t| {
            let (cubes, units) = spread(client, t.host("logits").len());
            let [labels, sums, dloss] = ["labels", "sums", "dloss"].map(|name| t.buffer_arg(name));
            backward::launch(
                client,
                cubes,
                units,
                t.arg("logits"),
                labels,
                sums,
                dloss,
                t.arg("dlogits"),
                twin,
            )
        })
        .reference(|t| {
            let loss = |logits: &_| reference::cross_entropy(logits, &t["labels"], IGNORED);
            reference::vjp(loss, &t["logits"], &t["dloss"])
        })
}
