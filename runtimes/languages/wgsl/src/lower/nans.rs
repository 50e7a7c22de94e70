//! Follows where a shader may make a NaN.

use std::collections::HashSet;

use ruda_test_engine::program::{Function, Instr, Op, Val};

/// The values that may be a NaN which the shader made itself, outside an operation's domain.
///
/// A NaN that reaches an output is there for the test to see. One that `min` or `max` drops is not, and a GPU need not
/// drop it. Only operands that could hold such a NaN are tested, so an ordinary `max` costs nothing more.
#[derive(Default)]
pub(super) struct Nans {
    suspects: HashSet<Val>,
    /// The instructions that have been looked at.
    seen: usize,
}

impl Nans {
    pub fn suspects(&mut self, code: &[Instr], value: Val) -> bool {
        use Function::{Acos, Asin, InverseSqrt, Log};
        for instr in code[self.seen..].iter().filter(|instr| instr.is_pure()) {
            let is_partial = matches!(
                instr,
                Instr::Alu { op: Op::Sqrt | Op::Div | Op::Function(Acos | Asin | InverseSqrt | Log), ty, .. } if ty.is_float()
            );
            let [operands, results] = instr.clone().values();
            if is_partial || operands.iter().any(|operand| self.suspects.contains(operand)) {
                self.suspects.extend(results);
            }
        }
        self.seen = code.len();
        self.suspects.contains(&value)
    }
}
