//! The words of one line of a program's text.

use std::str::FromStr;

/// Text that is no program.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    pub line: usize,
    pub problem: String,
}

/// A value, or what is wrong with the current line.
pub(super) type Parsed<T> = Result<T, String>;

/// What is left of a line. Spaces and `[` part words, `]` is one, and `#` starts a comment.
#[derive(Clone, Copy, Default)]
pub(super) struct Words<'a>(pub &'a str);

impl<'a> Words<'a> {
    pub fn peek(mut self) -> Option<&'a str> {
        self.word("").ok()
    }

    /// The next word. `what` says what it should be.
    pub fn word(&mut self, what: &str) -> Parsed<&'a str> {
        let is_gap = |letter: char| letter.is_whitespace() || letter == '[';
        let rest = self.0.trim_start_matches(is_gap);
        let len = match rest.find(|letter| is_gap(letter) || "]#".contains(letter)) {
            Some(0) if rest.starts_with(']') => 1,
            len => len.unwrap_or(rest.len()),
        };
        self.0 = &rest[len..];
        if len == 0 { Err(format!("expected {what}")) } else { Ok(&rest[..len]) }
    }

    pub fn parse<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        let word = self.word(what)?;
        word.parse().map_err(|_| format!("expected {what}, found `{word}`"))
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.parse("a whole number")
    }

    /// Takes the next word if it is this one.
    pub fn eat(&mut self, word: &str) -> bool {
        self.peek() == Some(word) && self.word("").is_ok()
    }

    pub fn expect(&mut self, word: &str) -> Parsed<()> {
        self.eat(word).then_some(()).ok_or_else(|| format!("expected `{word}`"))
    }
}
