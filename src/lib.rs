//! The root package only holds `examples/` and `tests/`. The product is `crates/ruda-test`.
