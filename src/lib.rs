//! The root package owns the examples and the end-to-end tests. It also makes the examples in the
//! README and the docs into doctests.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme: "../README.md",
    comparison: "../docs/comparison.md",
    configuration: "../docs/configuration.md",
    findings: "../docs/findings.md",
    inputs: "../docs/inputs.md",
    simulator: "../docs/simulator.md",
}
