//! Phrases that the messages of several of [`ruda-test`](https://docs.rs/ruda-test)'s crates share. None of it is stable.

#![forbid(unsafe_code)]

use std::fmt::Display;
use std::io::Write;

/// This crate's source, which `cargo ruda-test` builds into other people's tests.
pub static SOURCE: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");

/// The end of a list that leaves out this many items.
pub fn and_more(left_out: usize) -> String {
    format!("and {left_out} more")
}

/// The first `most` items, and a count of the rest: `1, 2, 3 and 4 more`.
pub fn first_few(items: impl IntoIterator<Item: Display>, most: usize, separator: &str) -> String {
    let mut items = items.into_iter();
    let first = Vec::from_iter(items.by_ref().take(most).map(|item| item.to_string()));
    let last_separator = if separator == ", " { " " } else { separator };
    match items.count() {
        0 => first.join(separator),
        left_out => first.join(separator) + last_separator + &and_more(left_out),
    }
}

/// The choices that an error offers: `a, b or c`.
pub fn alternatives(names: impl IntoIterator<Item: Display>) -> String {
    let mut names = Vec::from_iter(names.into_iter().map(|name| name.to_string()));
    names.dedup();
    match names.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} or {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

/// Writes a line that is seen in a green run too, since the test harness captures only the print macros.
pub fn announce(text: impl Display) {
    // A closed stderr must not fail a test.
    let _ = std::io::stderr().write_all(format!("ruda-test: {text}\n").as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_counts_only_what_it_leaves_out() {
        assert_eq!(first_few(1..=3, 3, ", "), "1, 2, 3");
        assert_eq!(first_few(1..=7, 3, ", "), "1, 2, 3 and 4 more");
        assert_eq!(first_few(1..=3, 2, "; "), "1; 2; and 1 more");
        assert_eq!(alternatives(["a", "a", "b", "c"]), "a, b or c");
    }
}
