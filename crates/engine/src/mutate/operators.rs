//! Which operation a piece of text stands for, and which is easily written in its place.

use super::change::Kind;
use crate::language::Dialect;
use crate::program::{Expr, Number, Op, Scalar};

/// The part of `expr` that is each of the first two operands of `op`. `None` if `op` is not what the author wrote,
/// but a step that a front end takes on the way to it.
#[inline]
pub(super) fn parts(op: Op, expr: &Expr, dialect: &dyn Dialect) -> Option<[usize; 2]> {
    use Op::*;
    let is_written = match (expr, op) {
        (Expr::Infix(">", ..), Less) | (Expr::Infix(">=", ..), LessOrEqual) => return Some([1, 0]),
        (Expr::Infix(symbol, ..), _) => matches!(
            (*symbol, op),
            ("+", Add)
                | ("-", Sub)
                | ("*", Mul)
                | ("/", Div)
                | ("%", Rem)
                | ("<", Less)
                | ("<=", LessOrEqual)
                | ("==", Equal)
                | ("!=", NotEqual)
                | ("&" | "&&", And)
                | ("|", Or)
                | ("||", Either)
                | ("^", Xor)
                | ("<<", ShiftLeft)
                | (">>", ShiftRight)
        ),
        (Expr::Prefix(symbol, _), _) => {
            matches!((*symbol, op), ("-", Neg) | ("!", Not | Xor) | ("~", Not))
        }
        (Expr::Call(name, _), _) if let Some(own) = dialect.function(op) => name == own,
        (Expr::Call(name, _), Function(function)) => *name == function.to_string(),
        (Expr::Call(name, _), _) => *name == op.to_string(),
        _ => false,
    };
    is_written.then_some([0, 1])
}

/// The slip for an operation of two operands, with its text. `is_reversed` where `a < b` is written `b > a`.
#[inline]
pub(super) fn slip(op: Op, is_reversed: bool) -> Option<(Kind, Op, &'static str)> {
    use Op::*;
    let (other, word) = match op {
        Less => (LessOrEqual, if is_reversed { ">=" } else { "<=" }),
        LessOrEqual => (Less, if is_reversed { ">" } else { "<" }),
        Equal => (NotEqual, "!="),
        NotEqual => (Equal, "=="),
        Add => (Sub, "-"),
        Sub | Mul => (Add, "+"),
        Div => (Mul, "*"),
        Rem => (Div, "/"),
        Min | MinNan => (Max, "max"),
        Max | MaxNan => (Min, "min"),
        And | Xor => (Or, "|"),
        Or => (And, "&"),
        ShiftLeft => (ShiftRight, ">>"),
        ShiftRight => (ShiftLeft, "<<"),
        _ => return None,
    };
    Some((if op.is_test() { Kind::Comparison } else { Kind::Operator }, other, word))
}

/// A wrong constant in place of this one, as bits and as text.
#[inline]
pub(super) fn wrong_constant(ty: Scalar, bits: u64) -> Option<(u64, String)> {
    let wrong = ty.encode(match ty.decode(bits) {
        _ if ty == Scalar::Bool => return None,
        Number::Int(n) => Number::Int(n + 1),
        Number::Float(0.0) => Number::Float(1.0),
        // The start of a maximum or a minimum.
        Number::Float(x) if !ty.decode(ty.encode(Number::Float(2.0 * x))).to_f64().is_finite() => {
            Number::Float(0.0)
        }
        Number::Float(x) => Number::Float(2.0 * x),
    });
    Some(match ty.decode(wrong) {
        Number::Int(n) => (wrong, n.to_string()),
        Number::Float(x) => (wrong, format!("{:?}", x as f32)),
    })
}
