//! The default check of each worked kernel notices nearly every change to it, and the usual test does not.

use ruda_test::check::{FailureKind, Fate, Mutants};
use ruda_test::sim::{self, FindingKind};
use ruda_test::{Check, Config, Layouts, Tolerance, Values};
use ruda_test_kernels::checks;

fn mutants(check: Check) -> Mutants {
    let mut config = Config::default();
    config.check.save = false;
    config.scope(|| check.devices(sim::clients()).mutants())
}

fn is_strong(check: Check) {
    let mutants = mutants(check);
    mutants.assert_score(0.95);
    let all = mutants.caught().iter().chain(mutants.survivors());
    let is_barrier = |name: &str| name.starts_with("drop sync_") || name.contains("Barrier()");
    for barrier in all.filter(|mutant| is_barrier(&mutant.name)) {
        assert!(
            matches!(
                barrier.fate,
                Fate::Caught { by: FailureKind::Finding(FindingKind::Race), .. }
            ),
            "{barrier}"
        );
    }
}

macro_rules! tests {
    ($($name:ident),*) => {
        /// These run on the simulator, whatever the device under test.
        mod sim_gallery {$(
            #[test]
            fn $name() {
                super::is_strong(super::checks::$name());
            }
        )*}
    };
}

tests!(
    scale_add,
    transpose,
    row_sum,
    softmax,
    layer_norm,
    matmul,
    plane_row_sum,
    cmma_matmul,
    attention,
    wgsl_matmul
);

#[test]
fn one_round_input_leaves_the_tail_and_the_strides() {
    for (check, dims) in
        [(checks::matmul(), &["m", "k", "n"][..]), (checks::softmax(), &["rows", "cols"])]
    {
        let check =
            dims.iter().fold(check, |check, dim| check.dim(dim, 64)).layouts(Layouts::Contiguous);
        let mutants =
            mutants(check.values([Values::Uniform]).tolerance(Tolerance::epsilon(1e-2)).cases(1));
        let advises =
            |words| mutants.survivors().iter().any(|survivor| survivor.to_string().contains(words));
        assert!(mutants.score() < 0.8 && advises("try other strides"), "{mutants}");
        assert!(dims.len() == 2 || advises("leave a tail"));
    }
}
