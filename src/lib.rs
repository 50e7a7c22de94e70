//! The root package owns the examples and the end-to-end tests. It also makes the examples in the
//! docs into doctests. `tests/readme.rs` runs the README's.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    architecture: "../docs/architecture.md",
    check: "../docs/check.md",
    experiments: "../docs/experiments.md",
    stepping: "../docs/stepping.md",
    timing: "../docs/timing.md",
    tolerances: "../docs/tolerances.md",
    comparison: "../docs/comparison.md",
    configuration: "../docs/configuration.md",
    findings: "../docs/findings.md",
    files: "../docs/files.md",
    cuda: "../docs/cuda.md",
    hand_written: "../docs/hand-written.md",
    mutants: "../docs/mutants.md",
    inputs: "../docs/inputs.md",
    simulator: "../docs/simulator.md",
}
