//! Gradients of a reference, by reverse-mode differentiation.
//!
//! The chain rule is computed in [`Real`] too, so a gradient has the bound of a backward kernel that
//! follows the forward formula. Each of several tied elements may get anything from none of their gradient to all,
//! as long as one gets some.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::tape::{Entry, MAX_ENTRIES, Node, Step, Tape};
use super::{Real, RealTensor, Standing, ties};

/// A sigmoid's derivative is often taken as `s * (1 - s)`, which errs by a rounding of `s` however small it is.
const SIGMOID_ULPS: f64 = 8.0;
/// A backward kernel may add gradients up before it scales them, so each must be this far within its range.
const HEADROOM: f64 = 256.0;

/// The gradient of the input `at`, given the gradient `dy` of `forward(at)`.
///
/// Whatever else `forward` uses is a constant, and so is what it takes out by [`Real::value`]. At a kink or a tie, the bound covers both sides.
///
/// ```
/// use ruda_test_tensor::reference::{self, RealTensor};
///
/// let [x, dy] = [3.0, 10.0].map(|value| RealTensor::from_vec([1], vec![value.into()]));
/// let dx = reference::vjp(|x| reference::map(x, |x| x * x), &x, &dy);
/// assert_eq!(dx[[0]].value(), 60.0);
/// ```
///
/// # Panics
/// If `dy` lacks the result's shape, but for axes of 1, or if `forward` takes a gradient too.
#[track_caller]
pub fn vjp(
    forward: impl FnOnce(&RealTensor) -> RealTensor,
    at: &RealTensor,
    dy: &RealTensor,
) -> RealTensor {
    let (y, tape) = Tape::of(MAX_ENTRIES, || {
        let inputs = at.elements().iter().map(|&x| Real { node: Node::input(), ..x });
        forward(&RealTensor::from_vec(at.shape(), inputs.collect()))
    });
    let [a, b] = [y.shape(), dy.shape()].map(|shape| shape.iter().filter(|&&extent| extent != 1));
    assert!(
        a.eq(b),
        "the forward pass gives shape {:?}, but its gradient has shape {:?}",
        y.shape(),
        dy.shape()
    );
    let mut backward = Backward::of(&tape, &y, dy, &[]);
    let mut gradient = RealTensor::from_vec(at.shape(), backward.of_inputs(at.len()));
    if tape.entries.iter().any(|entry| matches!(entry, Entry::Either(_))) {
        let inputs = ties::inputs_of(&tape);
        backward = Backward::of(&tape, &y, dy, &inputs);
        let pairs = tape.entries.iter().zip(&backward.gradients).filter_map(|(entry, gradient)| {
            let (&Entry::Either(nodes), Some(gradient)) = (entry, gradient) else { return None };
            let [a, b] = nodes.map(|node| inputs[tape.position(node)?]);
            Some(([a?, b?], gradient.bound()))
        });
        let (pairs, lost) = (Vec::from_iter(pairs), backward.of_inputs(at.len()));
        gradient.ties = ties::ties(&pairs, at.elements(), [gradient.elements(), &lost]);
    }
    gradient
}

struct Backward<'a> {
    tape: &'a Tape,
    /// By entry.
    gradients: Vec<Option<Real>>,
}

impl<'a> Backward<'a> {
    /// Passes `dy` back from `y`. A tie passes on nothing where `losing` has an input for its entry.
    fn of(tape: &'a Tape, y: &RealTensor, dy: &RealTensor, losing: &[Option<usize>]) -> Self {
        let mut backward = Self { gradients: vec![None; tape.entries.len()], tape };
        for (y, &dy) in y.elements().iter().zip(dy.elements()) {
            let is_large = dy
                .arithmetic
                .is_some_and(|arithmetic| dy.passes(arithmetic.accumulator.greatest() / HEADROOM));
            backward.add(y.node, || dy.marked(Standing::Overflowed, is_large));
        }
        for (position, &entry) in tape.entries.iter().enumerate().rev() {
            // What no output depends on passes nothing back, not even a NaN.
            let Some(gradient) = backward.gradients[position] else { continue };
            match (entry, losing.get(position)) {
                (Entry::Either(_), Some(Some(_))) => backward.pass_back(entry, 0.0.into()),
                _ => backward.pass_back(entry, gradient),
            }
        }
        backward
    }

    fn of_inputs(&self, count: usize) -> Vec<Real> {
        self.gradients[..count].iter().map(|each| each.unwrap_or(0.0.into())).collect()
    }

    fn add(&mut self, node: Node, term: impl FnOnce() -> Real) {
        if let Some(position) = self.tape.position(node) {
            let (gradient, term) =
                (&mut self.gradients[position], Real { node: Node::CONSTANT, ..term() });
            *gradient = Some(gradient.map_or(term, |sum| sum + term));
        }
    }

    fn pass_back(&mut self, entry: Entry, gradient: Real) {
        match entry {
            Entry::Input => {}
            Entry::Sum(nodes) => nodes.into_iter().for_each(|node| self.add(node, || gradient)),
            Entry::Negation(node) => self.add(node, || -gradient),
            Entry::Either(nodes) => nodes
                .into_iter()
                .for_each(|node| self.add(node, || gradient * Real::from(0.5).widened(0.5))),
            Entry::Step(step, first) => self.pass_through(step, first as usize, gradient),
        }
    }

    /// The node of an operand, and its value as a constant.
    fn operand(&self, at: usize) -> (Node, Real) {
        let operand = self.tape.operands[at];
        (operand.node, Real { node: Node::CONSTANT, ..operand })
    }

    fn pass_through(&mut self, step: Step, first: usize, gradient: Real) {
        let (node, x) = self.operand(first);
        match step {
            Step::Product => {
                let (other, factor) = self.operand(first + 1);
                self.add(node, || gradient * factor);
                self.add(other, || gradient * x);
            }
            Step::Quotient => {
                let (other, divisor) = self.operand(first + 1);
                self.add(node, || gradient / divisor);
                self.add(other, || -(gradient * (x / divisor) / divisor));
                if let Some(exponent) = self.exponent_of_sigmoid(other, divisor) {
                    let size = (gradient.value * x.value / divisor.value).abs();
                    let error = gradient
                        .arithmetic
                        .map_or(0.0, |arithmetic| SIGMOID_ULPS * arithmetic.ulp(size));
                    self.add(exponent, || Real::from(0.0).widened(error));
                }
            }
            // A backward product rounds each term of the gradient as an operand too.
            Step::Operand => self.add(node, || {
                let error = gradient.arithmetic.map_or(0.0, |arithmetic| {
                    arithmetic.ulp_in(arithmetic.operands, gradient.magnitude)
                });
                gradient.widened(error)
            }),
            Step::Exp => self.add(node, || gradient * x.exp()),
            Step::Ln => self.add(node, || gradient / x),
            Step::Sqrt => self.add(node, || gradient / (2.0 * x.sqrt())),
            Step::Sin => self.add(node, || gradient * x.cos()),
            Step::Cos => self.add(node, || gradient * -x.sin()),
            Step::Tanh => self.add(node, || gradient * (1.0 - x.tanh() * x.tanh())),
            Step::Erf => self.add(node, || gradient * FRAC_2_SQRT_PI * (-x * x).exp()),
            Step::Abs if x.may_be_zero() => {
                self.add(node, || gradient * Real::from(0.0).widened(1.0))
            }
            Step::Abs => self.add(node, || if x.value < 0.0 { -gradient } else { gradient }),
        }
    }

    /// The node of `u`, if a divisor is a constant plus `exp(u)`.
    fn exponent_of_sigmoid(&self, node: Node, divisor: Real) -> Option<Node> {
        match self.tape.entries[self.tape.position(node)?] {
            Entry::Step(Step::Exp, first) if divisor.terms.count() == 2 => {
                Some(self.operand(first as usize).0)
            }
            _ => None,
        }
    }
}
