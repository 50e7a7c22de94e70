//! The `enable` directives that naga 30 rejects, though it has what they turn on.

use std::ops::Range;

use crate::tokens::tokens;

/// A browser needs the first for subgroups, and wgpu 31 the second for f64.
const IMPLIED: [&str; 2] = ["subgroups", "wgpu_f64"];

/// The tokens of each directive, from its `enable` to its `;`. Directives stand before all else.
fn directives(text: &str) -> Vec<Vec<(usize, &str)>> {
    let (mut all, mut tokens) = (Vec::new(), tokens(text).peekable());
    while let Some(first) =
        tokens.next_if(|(_, it)| ["enable", "requires", "diagnostic"].contains(it))
    {
        let rest = std::iter::from_fn(|| tokens.next_if(|&(_, token)| token != ";"));
        let mut directive = Vec::from_iter([first].into_iter().chain(rest));
        directive.extend(tokens.next());
        all.extend((first.1 == "enable").then_some(directive));
    }
    all
}

/// Whether a source has `enable subgroups;`, which native wgpu rejects.
pub fn enables_subgroups(text: &str) -> bool {
    directives(text).concat().iter().any(|&(_, token)| token == IMPLIED[0])
}

/// A source with spaces in place of those extensions, so that every other token keeps its offset.
pub(crate) fn without_implied(text: &str) -> String {
    let place = |&(at, token): &(usize, &str)| -> Range<usize> { at..at + token.len() };
    let mut result = text.to_owned();
    for directive in directives(text) {
        let is_implied = |token: &&(usize, &str)| IMPLIED.contains(&token.1);
        let has_others =
            directive[1..].iter().any(|it| !is_implied(&it) && ![",", ";"].contains(&it.1));
        let is_dropped = |&at: &usize| match has_others {
            true => {
                is_implied(&&directive[at])
                    || directive[at].1 == "," && is_implied(&&directive[at - 1])
            }
            false => directive.iter().any(|token| is_implied(&token)),
        };
        for bytes in (0..directive.len()).filter(is_dropped).map(|at| place(&directive[at])) {
            result.replace_range(bytes.clone(), &" ".repeat(bytes.len()));
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_implied_extensions_go() {
        for (text, expected) in [
            ("enable subgroups; fn f", "                  fn f"),
            ("enable f16, subgroups;", "enable f16,          ;"),
            ("enable subgroups, f16;", "enable            f16;"),
            ("requires a; enable /* é */ subgroups;", "requires a;        /* é */           "),
            ("enable; // enable subgroups;", "enable; // enable subgroups;"),
            ("const subgroups = 1; enable subgroups;", "const subgroups = 1; enable subgroups;"),
        ] {
            assert_eq!(without_implied(text), expected);
            assert_eq!(enables_subgroups(text), text != expected);
        }
    }
}
