//! Taking any one barrier or bounds guard out of a worked kernel earns a finding.
//!
//! `build.rs` puts a switch on each in a copy of their source, so a new kernel's are covered too.

#![cfg(test)]

use std::sync::atomic::{AtomicUsize, Ordering};

use ruda_test::TestInput;
use ruda_test::sim::{self, Finding, FindingKind, Profile};

include!(concat!(env!("OUT_DIR"), "/worked.rs"));

static REMOVED: AtomicUsize = AtomicUsize::new(usize::MAX);

fn is_removed(point: usize) -> bool {
    REMOVED.load(Ordering::SeqCst) == point
}

/// The findings of every worked kernel at a ragged shape, with one point removed.
fn findings_without(point: usize) -> Vec<Finding> {
    use worked::*;

    REMOVED.store(point, Ordering::SeqCst);
    // A device expands each kernel once, so each mutant needs its own.
    let mut profile = Profile::nvidia();
    profile.name = format!("mutant-{point}");
    let client = &sim::client(&profile);
    let input =
        |shape: &[usize]| TestInput::builder(client.clone(), shape).uniform(0, -1, 1).generate();
    let mut outputs = Vec::new();
    let mut output = |shape: &[usize]| {
        outputs.push(TestInput::builder(client.clone(), shape).output().generate());
        outputs[outputs.len() - 1].clone()
    };
    let (x, w, row) = (&input(&[19, 70]), &input(&[70, 21]), &input(&[70]));
    elementwise::scale_add(client, 2.0, x, x, &output(&[19, 70]));
    transpose::transpose(client, x, &output(&[70, 19]));
    reduction::row_sum(client, x, &output(&[19]));
    softmax::softmax(client, x, &output(&[19, 70]));
    layer_norm::layer_norm(client, x, row, row, 1e-5, &output(&[19, 70]));
    matmul::matmul(client, x, w, &output(&[19, 21]));
    plane_reduction::plane_row_sum(client, x, &output(&[19])).unwrap();
    cmma_matmul::cmma_matmul(client, x, w, &output(&[19, 21])).unwrap();
    attention::attention(client, &input(&[3, 21]), w, w, &output(&[3, 21]));
    outputs.iter().flat_map(|output| sim::findings(client, &output.handle)).collect()
}

#[test]
fn every_removal_is_caught() {
    assert_eq!(findings_without(POINTS.len()), []);
    assert!(POINTS.len() >= 25, "the switches were not placed: {POINTS:?}");
    for (point, removed) in POINTS.iter().enumerate() {
        let kinds: Vec<_> = findings_without(point).iter().map(|finding| finding.kind).collect();
        println!("{removed}: {kinds:?}");
        let is_barrier = removed.contains("sync_");
        assert!(
            if is_barrier { kinds.contains(&FindingKind::Race) } else { !kinds.is_empty() },
            "{removed}"
        );
    }
}
