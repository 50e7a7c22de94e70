//! Follows where a shader may make a NaN.

use std::collections::HashSet;

use ruda_test_engine::program::{Function, Instr, Op, Val};

/// The values that may be a NaN which the shader made itself, outside an operation's domain.
///
/// A test sees a NaN that reaches an output. It does not see a NaN that `min` or `max` drops, though a GPU need not drop
/// it. Only operands that could hold such a NaN are tested, so an ordinary `max` costs nothing more. Values are followed
/// through registers only, so a NaN that has passed through memory is missed.
#[derive(Default)]
pub(super) struct Nans {
    suspects: HashSet<Val>,
    /// How many instructions have been scanned.
    seen: usize,
}

impl Nans {
    pub fn may_be_nan(&mut self, code: &[Instr], value: Val) -> bool {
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
