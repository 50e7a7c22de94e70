//! The IR's names for operations on numbers.

use ruda_test_engine::program::{Function, Op};

/// An operation's name without a prefix such as `f_` or `s_`. The operands' types give the same information.
pub(super) fn untyped(name: &str) -> &str {
    ["s_", "u_", "i_", "f_", "bool_"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name)
}

/// The engine's operation for an [`untyped`] name, and its symbol if Rust has one.
pub(super) fn operator(name: &str) -> Option<(Op, Option<&'static str>)> {
    let symbolic = match name {
        "add" => (Op::Add, "+"),
        "sub" => (Op::Sub, "-"),
        "mul" | "prod" => (Op::Mul, "*"),
        "div" => (Op::Div, "/"),
        "rem" => (Op::Rem, "%"),
        "neg" => (Op::Neg, "-"),
        "and" => (Op::And, "&"),
        "or" => (Op::Or, "|"),
        "xor" => (Op::Xor, "^"),
        "not" => (Op::Not, "!"),
        "shl" => (Op::ShiftLeft, "<<"),
        "shr" => (Op::ShiftRight, ">>"),
        "equal" => (Op::Equal, "=="),
        "not_equal" => (Op::NotEqual, "!="),
        "less_than" => (Op::Less, "<"),
        "less_than_or_equal" => (Op::LessOrEqual, "<="),
        // The caller swaps the operands of these two.
        "greater_than" => (Op::Less, ">"),
        "greater_than_or_equal" => (Op::LessOrEqual, ">="),
        _ => return named_operator(name).or(function(name).map(Op::Function)).map(|op| (op, None)),
    };
    Some((symbolic.0, Some(symbolic.1)))
}

fn named_operator(name: &str) -> Option<Op> {
    Some(match name {
        "sum" => Op::Add,
        "mod_floor" => Op::ModFloor,
        "abs" => Op::Abs,
        "min" => Op::Min,
        "max" => Op::Max,
        "min_nan" => Op::MinNan,
        "max_nan" => Op::MaxNan,
        "powf" | "powi" => Op::Pow,
        "mul_hi" => Op::MulHigh,
        "saturating_s_add" | "saturating_u_add" => Op::SaturatingAdd,
        "saturating_s_sub" | "saturating_u_sub" => Op::SaturatingSub,
        "count_ones" => Op::CountOnes,
        "reverse_bits" => Op::ReverseBits,
        "leading_zeros" => Op::LeadingZeros,
        "trailing_zeros" => Op::TrailingZeros,
        "find_first_set" => Op::FirstSet,
        "fma" => Op::Fma,
        "is_nan" => Op::IsNan,
        "is_inf" => Op::IsInf,
        "sqrt" => Op::Sqrt,
        "round" => Op::Round,
        "floor" => Op::Floor,
        "ceil" => Op::Ceil,
        "trunc" => Op::Trunc,
        _ => return None,
    })
}

fn function(name: &str) -> Option<Function> {
    Some(match name {
        "exp" => Function::Exp,
        "expm1" => Function::ExpM1,
        "log" => Function::Log,
        "log1p" => Function::Log1p,
        "sin" => Function::Sin,
        "cos" => Function::Cos,
        "tan" => Function::Tan,
        "sinh" => Function::Sinh,
        "cosh" => Function::Cosh,
        "tanh" => Function::Tanh,
        "arcsin" => Function::Asin,
        "arccos" => Function::Acos,
        "arctan" => Function::Atan,
        "arcsinh" => Function::Asinh,
        "arccosh" => Function::Acosh,
        "arctanh" => Function::Atanh,
        "arc_tan2" => Function::Atan2,
        "erf" => Function::Erf,
        "hypot" => Function::Hypot,
        "rhypot" => Function::InverseHypot,
        "rsqrt" => Function::InverseSqrt,
        "recip" => Function::Recip,
        "degrees" => Function::Degrees,
        "radians" => Function::Radians,
        _ => return None,
    })
}
