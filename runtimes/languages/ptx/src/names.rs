//! Names as their author wrote them.

use cpp_demangle::{DemangleOptions, Symbol};

/// A longer name is left mangled, since its expansion can be exponentially long.
const MAX_MANGLED: usize = 4096;

/// Text that takes at most this many bytes.
struct Bounded(String, usize);

impl cpp_demangle::DemangleWrite for Bounded {
    fn write_string(&mut self, text: &str) -> std::fmt::Result {
        self.0 += text;
        if self.0.len() > self.1 { Err(std::fmt::Error) } else { Ok(()) }
    }
}

/// Such as `ns::sum<float>`, with no parameters.
pub(crate) fn demangled(name: &str) -> String {
    let options =
        DemangleOptions::new().no_params().no_return_type().hide_expression_literal_types();
    let mut text = Bounded(String::new(), 16 * MAX_MANGLED);
    let symbol = Some(name).filter(|it| it.starts_with("_Z") && it.len() <= MAX_MANGLED);
    let symbol = symbol.and_then(|name| Symbol::new(name.as_bytes()).ok());
    match symbol.map(|symbol| symbol.structured_demangle(&mut text, &options)) {
        Some(Ok(())) => text.0,
        _ => name.into(),
    }
}

/// A demangled name without its scopes and its template's arguments, such as `sum`.
pub(crate) fn bare(demangled: &str) -> String {
    let mut depth = 0;
    let outside = demangled.chars().filter(|letter| {
        let before = depth;
        depth += i32::from(*letter == '<') - i32::from(*letter == '>');
        before == 0 && depth == 0
    });
    String::from_iter(outside).rsplit("::").next().unwrap_or_default().into()
}

pub(crate) fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The identifier that a piece of source ends in.
pub(crate) fn last_word(text: &str) -> Option<&str> {
    let text = text.trim_end();
    let word = &text[text.trim_end_matches(is_word).len()..];
    word.starts_with(|letter: char| !letter.is_numeric()).then_some(word)
}

/// The identifiers and numbers of a piece of source.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter| !is_word(letter)).filter(|word| !word.is_empty())
}
