//! The elements of its inputs that one element of a reference is computed from.
//!
//! It follows arithmetic on [`Real`]s, as a gradient does. So it misses an element that only loses a maximum, that only
//! decides a branch or an index, or that is taken out as an f64.

use std::cell::RefCell;

use super::tape::{Entry, Node, Step, Tape};
use super::{Real, RealTensor};
use crate::layout::unravel;
use crate::{Layout, Tensor};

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
    let of_input =
        |(number, nodes): (usize, Vec<Node>)| (number, nodes.into_iter().map(bearing).collect());
    Some(inputs.take().into_iter().map(of_input).collect())
}

/// Where a kernel's element and the reference's differ in what they use of one input.
#[derive(Debug, Default)]
pub struct Difference {
    /// The index of each element that counts for the reference, and that the kernel's does not depend on.
    pub missing: Vec<Vec<usize>>,
    /// The same for those that went into the kernel's value, and have no bearing on the reference's.
    pub extra: Vec<Vec<usize>>,
    /// The row-major position of each element that is stored where an `extra` one is. A broadcast stores several in one place.
    pub extra_positions: Vec<usize>,
}

impl Difference {
    /// `read` has the places that the kernel's element depends on, each with whether it went into its value. `bearings`
    /// has a list for each time that the input was followed.
    pub fn of(layout: &Layout, read: &[(usize, bool)], bearings: &[&[Bearing]]) -> Self {
        // By place: whether it is read, and whether it is a part that is yet to be accounted for and yet to be listed.
        let mut uses = vec![(false, false, true); layout.span()];
        for &(place, is_part) in read.iter().filter(|(place, _)| *place < layout.span()) {
            uses[place] = (true, uses[place].1 || is_part, true);
        }
        let (mut found, mut places) = (Self::default(), Vec::with_capacity(layout.len()));
        layout.for_each_place(|place| places.push(place));
        for (position, &place) in places.iter().enumerate() {
            let bearing = bearings.iter().map(|all| all[position]).max().unwrap_or(Bearing::None);
            if bearing == Bearing::Counts && !uses[place].0 {
                found.missing.push(unravel(layout.shape(), position));
            }
            uses[place].1 &= bearing == Bearing::None;
        }
        for (position, &place) in places.iter().enumerate() {
            if let (_, true, is_new) = &mut uses[place] {
                found.extra_positions.push(position);
                found
                    .extra
                    .extend(std::mem::take(is_new).then(|| unravel(layout.shape(), position)));
            }
        }
        found
    }
}

/// A copy of an input with values from `value` to twice that at these positions, which differ by
/// position and by `salt`. No other float in it is zero, since a zero would hide what it is
/// multiplied by. `None` if that changes nothing.
pub fn disturbed(input: &Tensor, positions: &[usize], value: f64, salt: usize) -> Option<Tensor> {
    let mut values = input.to_f64();
    let has_zeros = input.dtype().is_float() && values.contains(&0.0);
    values.iter_mut().filter(|value| has_zeros && **value == 0.0).for_each(|zero| *zero = 0.5);
    positions.iter().for_each(|&position| {
        values[position] = value * (1.0 + ((7 * position + 3 * salt) % 11) as f64 / 11.0)
    });
    (has_zeros || !positions.is_empty())
        .then(|| Tensor::from_f64(input.shape(), &values).cast(input.dtype()))
}
