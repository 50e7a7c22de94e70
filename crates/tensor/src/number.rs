//! Numbers as text that hides neither a value nor a difference.

use crate::Value;

/// The decimals of a drawing.
const DECIMALS: usize = 6;
/// Enough decimals to tell any two f64 apart in scientific notation.
const MOST_DECIMALS: usize = 16;
/// Below this, six decimals show fewer than three digits.
pub(crate) const SMALLEST_PLAIN: f64 = 1e-4;
/// From here on, plain digits would swamp a table.
const LARGEST_PLAIN: f64 = 1e9;

fn is_plain(x: f64) -> bool {
    x == 0.0 || !x.is_finite() || (SMALLEST_PLAIN..LARGEST_PLAIN).contains(&x.abs())
}

fn with_decimals(value: Value, decimals: usize) -> String {
    match value {
        Value::Float(x) if is_plain(x) && decimals <= MOST_DECIMALS => format!("{x:.decimals$}"),
        Value::Float(x) => format!("{x:.*e}", decimals.min(MOST_DECIMALS)),
        Value::Int(n) => n.to_string(),
        Value::Bool(b) => b.to_string(),
    }
}

/// Six decimals, in scientific notation for very small and very large values.
pub(crate) fn fixed(value: Value) -> String {
    with_decimals(value, DECIMALS)
}

/// Two values, with as many decimals from six on as it takes to tell them apart.
pub(crate) fn apart(a: Value, b: Value) -> (String, String) {
    // An integer's text has no decimals, and so differs from that of any float.
    let differ = |&decimals: &usize| {
        trimmed(&with_decimals(a, decimals), 0) != trimmed(&with_decimals(b, decimals), 0)
    };
    let decimals = (DECIMALS..=MOST_DECIMALS + 1).find(differ).unwrap_or(DECIMALS);
    (with_decimals(a, decimals), with_decimals(b, decimals))
}

/// Drops the zeros that end the decimals of `text`, but for the first `keep`.
pub(crate) fn trimmed(text: &str, keep: usize) -> String {
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    let Some((whole, decimals)) = digits.split_once('.') else { return text.into() };
    let keep = if exponent.is_empty() { keep } else { 0 };
    match &decimals[..decimals.trim_end_matches('0').len().max(keep)] {
        "" => format!("{whole}{exponent}"),
        decimals => format!("{whole}.{decimals}{exponent}"),
    }
}

/// A number in a sentence: as in a table, without trailing zeros.
pub fn brief(x: f64) -> String {
    match is_plain(x) {
        true => trimmed(&fixed(Value::Float(x)), 0),
        false => trimmed(&format!("{x:.3e}"), 0),
    }
}
