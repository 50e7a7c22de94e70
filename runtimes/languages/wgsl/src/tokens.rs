//! Splits a source into tokens, for facts that are needed before naga parses it, or that naga's IR does not keep.

use std::ops::Range;

/// WGSL has more line breaks than Rust's `lines` knows, and each of them ends a comment.
fn is_line_break(letter: char) -> bool {
    matches!(letter, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_blank(letter: char) -> bool {
    is_line_break(letter) || matches!(letter, ' ' | '\t' | '\u{200e}' | '\u{200f}')
}

/// WGSL's punctuation is all ASCII, so any other character that is not blank, such as a combining accent, is part of a
/// name.
fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || !(letter.is_ascii() || is_blank(letter))
}

/// The words and the punctuation characters of a source, each with its offset. Comments are left out.
pub(crate) fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut at, mut comments) = (0, 0);
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (at, &text[at..]);
            let word = rest.find(|letter| !is_in_word(letter));
            at += match rest.get(..2) {
                Some("//") if comments == 0 => rest.find(is_line_break).unwrap_or(rest.len()),
                Some("/*") => {
                    comments += 1;
                    2
                }
                Some("*/") if comments > 0 => {
                    comments -= 1;
                    2
                }
                _ => {
                    at += word.unwrap_or(rest.len()).max(rest.chars().next()?.len_utf8());
                    if comments == 0 && !rest.starts_with(is_blank) {
                        return Some((start, &text[start..at]));
                    }
                    0
                }
            };
        }
    })
}

/// One declaration at the top of a valid source.
pub(crate) struct Declaration<'a> {
    /// Such as `var`, `override` or `fn`.
    pub keyword: &'a str,
    pub name: &'a str,
    /// The bytes from the declaration's first attribute to its closing `;` or `}`.
    pub whole: Range<usize>,
    /// Where its name starts.
    pub name_start: usize,
    /// The bytes after a function's first `(` and after its first `{`.
    pub insides: [usize; 2],
}

pub(crate) fn declarations(text: &str) -> Vec<Declaration<'_>> {
    let (mut all, mut own, mut depth) = (Vec::new(), Vec::new(), 0);
    for (at, token) in tokens(text) {
        own.push((at, token));
        depth += i32::from(token == "{") - i32::from(token == "}");
        if depth == 0 && matches!(token, ";" | "}") {
            all.extend(declaration(&own));
            own.clear();
        }
    }
    all
}

/// Reads the tokens of one declaration. `None` unless it is a `var`, an `override` or a `fn`.
fn declaration<'a>(own: &[(usize, &'a str)]) -> Option<Declaration<'a>> {
    let start = own.iter().position(|(_, token)| ["var", "override", "fn"].contains(token))?;
    let rest = &own[start + 1..];
    let space =
        if rest.first()?.1 == "<" { rest.iter().position(|each| each.1 == ">")? + 1 } else { 0 };
    let (name_start, name) = *rest.get(space)?;
    let after = |mark| rest.iter().find(|each| each.1 == mark).map_or(0, |each| each.0 + 1);
    let (keyword, whole) = (own[start].1, own[0].0..own.last()?.0 + 1);
    Some(Declaration { keyword, name, whole, name_start, insides: ["(", "{"].map(after) })
}

/// The span of the `case` or `default` that starts each arm of a `switch`. naga keeps no span for an arm.
pub(crate) fn arm_places(text: &str, switch: Range<usize>) -> Vec<Range<usize>> {
    let (mut places, mut depth, mut is_in_head) = (Vec::new(), 0, false);
    for (at, token) in tokens(&text[switch.clone()]) {
        depth += i32::from(token == "{") - i32::from(token == "}");
        if depth == 1 && !is_in_head && matches!(token, "case" | "default") {
            places.push(switch.start + at..switch.start + at + token.len());
            is_in_head = true;
        }
        is_in_head &= depth == 1;
    }
    places
}

/// Bytes of a text, and what replaces them.
pub(crate) type Edit = (Range<usize>, String);

/// A `part` of a text, with the edits that lie inside it applied. Insertions at one place keep their order in `edits`.
pub(crate) fn edited<'a>(
    text: &str,
    part: Range<usize>,
    edits: impl IntoIterator<Item = &'a Edit>,
) -> String {
    let is_inside = |(old, _): &&Edit| part.start <= old.start && old.end <= part.end;
    let mut inside = Vec::from_iter(edits.into_iter().filter(is_inside));
    inside.sort_by_key(|(old, _)| (old.start, old.end));
    let (mut result, mut copied) = (String::new(), part.start);
    for (old, new) in inside {
        result.extend([&text[copied..old.start], new]);
        copied = old.end;
    }
    result + &text[copied..part.end]
}
