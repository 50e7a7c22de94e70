//! Where a value went bad: at an overflow, at a NaN, or by rounding.
//!
//! For rounding, the same operations are done again in f64. Each operation's own rounding error is then multiplied by the
//! slope of the final result with respect to that operation. This is a first-order estimate, so it misses an error that
//! acts through a branch or a jump such as `floor`.

use std::collections::HashMap;

use ruda_test_engine::compute;
use ruda_test_engine::program::PlaneOp::{ExclusiveScan, InclusiveScan, Reduce};
use ruda_test_engine::program::{AtomicOp, Instr, MatrixOp, Number, Op, Scalar};
use ruda_test_engine::trace::Kind;

use super::slice::Step;

/// The relative amount by which an operand is changed to measure a slope.
const NUDGE: f64 = 1e-7;

#[derive(Clone, Copy)]
enum Operand {
    Step(usize),
    Number(f64),
}

/// How a float is computed from earlier values. With no `op`, it is a copy of its first operand.
#[derive(Clone, Copy)]
struct Rule {
    op: Option<Op>,
    operands: [Operand; 3],
}

impl Rule {
    /// The rule of a step. `None` if its value is not a float, or was not computed from earlier steps.
    fn of(steps: &[Step], step: &Step) -> Option<Self> {
        let own = step.node.ty.filter(|ty| ty.is_float())?;
        // `ty` is the type in which the operation reads its operands, or `None` if each operand keeps its own type.
        let (op, ty) = match step.node.kind {
            Kind::Given(_) | Kind::Unknown | Kind::Both => return None,
            Kind::Computed => match *step.instr() {
                Instr::Alu { op, ty, .. }
                | Instr::Plane {
                    op: Reduce(op) | InclusiveScan(op) | ExclusiveScan(op), ty, ..
                } => (Some(op), Some(ty)),
                Instr::Cast { from, .. } => (None, Some(from)),
                Instr::Atomic(ref atomic) if let AtomicOp::Update(op) = atomic.op => {
                    (Some(op), Some(atomic.ty))
                }
                Instr::Matrix { ref op, .. } => {
                    (matches!(**op, MatrixOp::MultiplyAdd { .. }).then_some(Op::Fma), None)
                }
                _ => return None,
            },
            _ => (None, Some(own)),
        };
        let mut operands = [Operand::Number(0.0); 3];
        for (operand, id) in
            operands.iter_mut().zip(step.node.operands).take(op.map_or(1, Op::arity))
        {
            let (at, node) = (id?.position(), &steps[id?.position()].node);
            let ty = ty.or(node.ty)?;
            *operand = match node.ty == Some(ty) && ty.is_float() {
                true => Operand::Step(at),
                false => Operand::Number(ty.decode(node.bits?).to_f64()),
            };
        }
        Some(Self { op, operands })
    }

    fn given(&self, values: &[f64]) -> [f64; 3] {
        self.operands.map(|operand| match operand {
            Operand::Step(at) => values[at],
            Operand::Number(number) => number,
        })
    }

    fn apply(&self, given: [f64; 3]) -> f64 {
        self.op.map_or(given[0], |op| {
            f64::from_bits(compute(op, Scalar::F64, given.map(f64::to_bits)))
        })
    }
}

/// The floats of a slice.
pub(super) struct Numbers<'a> {
    steps: &'a [Step<'a>],
    rules: Vec<Option<Rule>>,
    /// Each step's value in the run, and its value in f64. A step that is not a float has 0.
    actual: Vec<f64>,
    wide: Vec<f64>,
}

impl<'a> Numbers<'a> {
    pub fn new(steps: &'a [Step<'a>]) -> Self {
        let [actual, wide] = [(); 2].map(|()| Vec::with_capacity(steps.len()));
        let mut numbers = Self { steps, rules: Vec::with_capacity(steps.len()), actual, wide };
        for step in steps {
            let rule = Rule::of(steps, step);
            let known = step.number().filter(|_| step.node.ty.is_some_and(Scalar::is_float));
            let exact = |values: &[f64]| rule.map(|rule| rule.apply(rule.given(values)));
            let actual =
                known.map(Number::to_f64).or_else(|| exact(&numbers.actual)).unwrap_or(0.0);
            numbers.wide.push(exact(&numbers.wide).unwrap_or(actual));
            numbers.actual.push(actual);
            numbers.rules.push(rule);
        }
        numbers
    }

    /// The value of the last step in f64, if it is a float.
    pub fn wide(&self) -> Option<f64> {
        self.rules.last()?.and(self.wide.last().copied())
    }

    /// A step's operands and its result in the run.
    pub fn values(&self, at: usize) -> Option<(Vec<f64>, f64)> {
        let rule = self.rules[at]?;
        Some((rule.given(&self.actual)[..rule.op.map_or(1, Op::arity)].into(), self.actual[at]))
    }

    /// Goes back from a step through operands that are bad, to the operation that made a bad value from good operands.
    fn origin(&self, mut at: usize, is_bad: fn(f64) -> bool) -> Option<usize> {
        loop {
            let rule = self.rules[at]?;
            let mut operands = rule.operands.into_iter().zip(rule.given(&self.actual));
            match operands.find(|&(_, value)| is_bad(value)) {
                Some((Operand::Step(earlier), _)) => at = earlier,
                Some(_) => return None,
                None => return Some(at).filter(|_| is_bad(self.actual[at])),
            }
        }
    }

    /// The step that made the NaN which the last step holds.
    pub fn first_nan(&self) -> Option<usize> {
        self.origin(self.steps.len() - 1, f64::is_nan)
    }

    /// The step that made an infinity from finite operands, if the last step holds that infinity or a NaN made from it.
    pub fn first_infinity(&self) -> Option<usize> {
        let is_bad = |value: f64| !value.is_finite();
        let at = self.origin(self.first_nan().unwrap_or(self.steps.len() - 1), is_bad)?;
        self.actual[at].is_infinite().then_some(at)
    }

    /// The earliest step that overflowed where f64 does not.
    pub fn first_overflow(&self) -> Option<usize> {
        let at = (0..self.steps.len())
            .find(|&at| self.actual[at].is_infinite() && self.wide[at].is_finite())?;
        self.origin(at, |value| !value.is_finite())
    }

    /// Finds the instruction whose roundings moved the result most. Returns one of its steps, and the total movement.
    pub fn worst_rounding(&self) -> Option<(usize, f64)> {
        let (mut slopes, mut losses) =
            (vec![0.0; self.steps.len()], HashMap::<_, (usize, f64)>::new());
        *slopes.last_mut()? = 1.0;
        for (at, rule) in self.rules.iter().enumerate().rev() {
            let (Some(rule), slope) = (rule, slopes[at]) else { continue };
            let (given, step) = (rule.given(&self.wide), &self.steps[at]);
            for (number, operand) in rule.operands.into_iter().enumerate() {
                let (Operand::Step(earlier), mut nudged) = (operand, given) else { continue };
                nudged[number] += NUDGE * if given[number] == 0.0 { 1.0 } else { given[number] };
                let own = match rule.op {
                    None | Some(Op::Add) => 1.0,
                    Some(Op::Sub) => 1.0 - 2.0 * number as f64,
                    _ => (rule.apply(nudged) - self.wide[at]) / (nudged[number] - given[number]),
                };
                slopes[earlier] +=
                    Some(slope * own).filter(|moved| moved.is_finite()).unwrap_or(0.0);
            }
            let loss = slope * (self.actual[at] - rule.apply(rule.given(&self.actual)));
            if loss.is_finite() && loss != 0.0 {
                let instruction = (std::ptr::from_ref(step.launch), step.node.at);
                losses.entry(instruction).or_insert((at, 0.0)).1 += loss;
            }
        }
        losses.into_values().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()).then(a.0.cmp(&b.0)))
    }
}
