//! The elements of its inputs that one element of a reference is computed from.
//!
//! It follows arithmetic on [`Real`]s, as a gradient does. So it misses an element that only loses a maximum, that only
//! decides a branch or an index, or that is taken out as an f64.

use std::cell::RefCell;

use super::tape::{Entry, Node, Step, Tape};
use super::{Real, RealTensor};

/// A reference of more operations is not followed. These take about 100 MB.
const MAX_ENTRIES: usize = 1 << 20;

/// How an element bears on another, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bearing {
    /// As far as can be followed, it does not.
    None,
    /// It is in the formula, but is multiplied by zero or ties with another.
    Idle,
    /// Its value counts.
    Counts,
}

/// Gives an input that is followed, under a number of the caller's.
pub type Follow<'a> = &'a dyn Fn(usize, &RealTensor) -> RealTensor;

/// For each input that `reference` has followed, its number and the bearing of each element on the result.
///
/// # Panics
/// If the reference takes too many operations, or a gradient.
pub fn sources(reference: &dyn Fn(Follow) -> Option<Real>) -> Option<Vec<(usize, Vec<Bearing>)>> {
    let inputs = RefCell::new(Vec::new());
    let follow = |number: usize, input: &RealTensor| {
        let elements =
            Vec::from_iter(input.elements().iter().map(|&x| Real { node: Node::input(), ..x }));
        inputs.borrow_mut().push((number, Vec::from_iter(elements.iter().map(|x| x.node))));
        RealTensor::from_vec(input.shape(), elements)
    };
    let (result, tape) = Tape::of(MAX_ENTRIES, || reference(&follow));
    let mut bearings = vec![Bearing::None; tape.entries.len()];
    tape.position(result?.node).into_iter().for_each(|at| bearings[at] = Bearing::Counts);
    for (at, entry) in tape.entries.iter().enumerate().rev() {
        let own = bearings[at];
        let mut pass = |node: Node, is_idle: bool| {
            let bearing = if is_idle { own.min(Bearing::Idle) } else { own };
            tape.position(node).into_iter().for_each(|at| bearings[at] = bearing.max(bearings[at]));
        };
        match *entry {
            Entry::Input => {}
            Entry::Sum(nodes) => nodes.into_iter().for_each(|node| pass(node, false)),
            Entry::Negation(node) => pass(node, false),
            Entry::Either(nodes) => nodes.into_iter().for_each(|node| pass(node, true)),
            Entry::Step(step, first) => match (step, &tape.operands[first as usize..]) {
                (Step::Product, [a, b, ..]) => [(a, b), (b, a)]
                    .into_iter()
                    .for_each(|(own, other)| pass(own.node, other.value() == 0.0)),
                (Step::Quotient, [a, b, ..]) => {
                    pass(a.node, b.value().is_infinite());
                    pass(b.node, a.value() == 0.0);
                }
                (_, operands) => {
                    pass(operands[0].node, step == Step::Exp && operands[0].value().exp() == 0.0)
                }
            },
        }
    }
    let bearing = |node| tape.position(node).map_or(Bearing::None, |at| bearings[at]);
    Some(
        inputs
            .take()
            .into_iter()
            .map(|(number, nodes)| (number, nodes.into_iter().map(bearing).collect()))
            .collect(),
    )
}
