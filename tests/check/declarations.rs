//! A check that is declared wrongly says how.

use ruda_test::{Check, Operand, Sizes};

use crate::{NEVER, negation, outcome, unjudged};

#[test]
fn each_mistake_is_named() {
    let right = || negation(NEVER);
    let checks = [
        Check::new("bare"),
        unjudged(),
        unjudged().kernel(|_, _| ()),
        right().input("x", ["m"]),
        right().dim("x", 1),
        right().dim("seed", 1),
        right().dim("two words", 1),
        right().dim("n", Sizes::up_to(7).multiple_of(8)),
        right().dim("n", Sizes::up_to(7).multiple_of(0)),
        right().dim("n", 1..=usize::MAX),
        right().dtypes([]),
        right().variant("tile", [8, 8]),
        right().input("x", Operand::new(["n"]).accumulates()),
        right().output("y", Operand::new(["1"]).in_place_of("x")),
    ];
    insta::assert_snapshot!(checks.map(|check| outcome(check).unwrap_err().to_string()).join("\n"), @r#"
    check `bare`: it has no `.output(..)`
    check `negate`: it has no `.kernel(..)`
    check `negate`: nothing judges its outputs; add `.reference(..)`, `.property(..)` or `.same_as(..)`
    check `negate`: the shape of `x` has the axis `m`, but the dims are ["n"]
    check `negate`: `x` names two things
    check `negate`: the name `seed` is taken; ["device", "seed", "smaller", "dtype"] describe every case
    check `negate`: the name `two words` must be letters, digits and `_`, and start with no digit
    check `negate`: `n` has nothing to choose from
    check `negate`: `n` has nothing to choose from
    check `negate`: `n` goes past the limit of 33554432 elements an operand
    check `negate`: `dtypes` has nothing to choose from
    check `negate`: two values of `tile` have the same `Debug` text
    check `negate`: `x` is written, so declare it with `.output(..)`
    check `negate`: `y` can be in place only of an input of its shape and dtype, and only if it does not accumulate
    "#);
}

#[test]
fn a_name_that_was_not_declared_is_named() {
    let message = outcome(negation(NEVER).reference(|t| t["z"].clone())).unwrap_err().to_string();
    assert!(message.contains("there is no tensor `z` here, only [\"x\"]"), "{message}");
}
