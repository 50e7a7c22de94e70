//! Refuses a `bitcast` that changes the count of components, such as that of a u32 to a `vec2<f16>`.
//!
//! naga 30 keeps only the scalar kind of a `bitcast`'s target type. So it reads that example as a cast to f32, with no
//! error.

use std::collections::HashMap;

use naga::{Expression, Module};
use ruda_test_engine::program::Listing;

use crate::error::{Result, unsupported};
use crate::tokens::tokens;
use crate::walk::typed_functions;

/// The count of components in the type whose name starts with `word`. `aliases` maps an alias to the first word of its
/// type.
fn components<'a>(word: &'a str, aliases: &HashMap<&str, &'a str>) -> u32 {
    let chain = std::iter::successors(Some(word), |word| aliases.get(word).copied());
    // naga has refused any alias that leads back to itself.
    let word = chain.last().unwrap_or(word);
    word.strip_prefix("vec").and_then(|rest| rest.chars().next()?.to_digit(10)).unwrap_or(1)
}

pub(crate) fn check(module: &Module, text: &str, file: &str) -> Result<()> {
    let words = Vec::from_iter(tokens(text));
    let starting = |first| words.windows(4).filter(move |words| words[0].1 == first);
    let targets = HashMap::<_, _>::from_iter(starting("bitcast").map(|it| (it[0].0, it[2].1)));
    if targets.is_empty() {
        return Ok(());
    }
    let aliases = starting("alias").map(|it| (it[1].1, it[3].1)).collect();
    for (function, types) in typed_functions(module) {
        for (handle, expression) in function.expressions.iter() {
            let span = function.expressions.get_span(handle).to_range().unwrap_or_default();
            if let Expression::As { expr, convert: None, .. } = *expression
                && let Some(target) = targets.get(&span.start)
                && let Some((size, _)) = types.get(expr, &module.types).vector_size_and_scalar()
                && size.map_or(1, u32::from) != components(target, &aliases)
            {
                let name = text[span.start..].split('(').next().unwrap_or_default().trim();
                return unsupported(format!(
                    "the `{name}` at {}, since wgpu 30 miscompiles one that changes the count of components; for f16, use `pack2x16float` or `unpack2x16float`",
                    Listing::new(file, text).location(&span)
                ));
            }
        }
    }
    Ok(())
}

/// A note to add to naga's error for this text, if a `bitcast` that naga has misread may be the cause.
pub(crate) fn caveat(text: &str) -> &'static str {
    let has = |wanted| tokens(text).any(|(_, word)| word == wanted);
    match has("bitcast") && has("f16") {
        true => {
            "\n  note: wgpu 30 cannot `bitcast` between a `vec2<f16>` and 32 bits; use `pack2x16float` or `unpack2x16float`"
        }
        false => "",
    }
}
