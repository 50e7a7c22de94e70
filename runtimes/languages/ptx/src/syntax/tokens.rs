//! The tokens of PTX.

use std::fmt;
use std::ops::Range;

use crate::{Error, Result};

/// The characters of a token that a message shows.
const SHOWN: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    /// A name, an opcode or a register.
    Word(&'a str),
    /// A directive or a modifier, without its dot.
    Dot(&'a str),
    Number(&'a str),
    /// A string, without its quotes.
    Text(&'a str),
    Mark(char),
    End,
}

/// A number as it is written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Literal {
    Int(u64),
    /// The bits of an f32.
    Single(u32),
    Double(f64),
}

/// A cursor, which has always read one token ahead.
#[derive(Clone)]
pub(crate) struct Tokens<'a> {
    text: &'a str,
    pub next: Token<'a>,
    /// Where `next` lies, and where the token before it ended.
    pub span: Range<usize>,
    pub passed: usize,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) | Self::Number(word) => write!(f, "`{word:.SHOWN$}`"),
            Self::Dot(word) => write!(f, "`.{word:.SHOWN$}`"),
            Self::Text(_) => f.write_str("a string"),
            Self::Mark(mark) => write!(f, "`{}`", mark.escape_debug()),
            Self::End => f.write_str("the end"),
        }
    }
}

/// The number of the line that holds a byte, from 1.
pub(crate) fn line_at(text: &str, byte: usize) -> usize {
    text.as_bytes()[..byte].iter().filter(|&&it| it == b'\n').count() + 1
}

pub(crate) fn invalid_at(text: &str, byte: usize, problem: impl fmt::Display) -> Error {
    Error::Invalid(format!("line {} of the PTX: {problem}", line_at(text, byte)))
}

fn is_in_a_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

impl Literal {
    fn parse(text: &str) -> Option<Self> {
        let whole = text.strip_suffix('U').unwrap_or(text);
        let int = |digits, radix| u64::from_str_radix(digits, radix).ok();
        match whole.split_at_checked(2).unwrap_or_default() {
            ("0f" | "0F", digits) => u32::from_str_radix(digits, 16).ok().map(Self::Single),
            ("0d" | "0D", digits) => int(digits, 16).map(f64::from_bits).map(Self::Double),
            ("0x" | "0X", digits) => int(digits, 16).map(Self::Int),
            ("0b" | "0B", digits) => int(digits, 2).map(Self::Int),
            _ if whole.contains(['.', 'e', 'E']) => whole.parse().ok().map(Self::Double),
            _ => int(whole, if whole.starts_with('0') { 8 } else { 10 }).map(Self::Int),
        }
    }

    /// Its bits in a value of this many bytes, which is a float or is not.
    pub fn bits(self, bytes: usize, is_float: bool) -> u64 {
        let number = match self {
            Self::Int(bits) if is_float && bytes >= 4 => bits as i64 as f64,
            Self::Int(bits) => return bits & u64::MAX >> (64 - 8 * bytes.min(8)),
            Self::Single(bits) if bytes < 8 => return bits.into(),
            Self::Single(bits) => f32::from_bits(bits).into(),
            Self::Double(number) => number,
        };
        if bytes < 8 { (number as f32).to_bits().into() } else { number.to_bits() }
    }
}

impl<'a> Tokens<'a> {
    /// The tokens from this byte on.
    pub fn new(text: &'a str, start: usize) -> Self {
        let mut tokens = Self { text, next: Token::End, span: start..start, passed: start };
        tokens.take();
        tokens
    }

    /// Passes blanks and comments. A comment that never ends takes the rest.
    fn start_after(&self, mut at: usize) -> usize {
        loop {
            let rest = self.text[at..].trim_ascii_start();
            let len = match rest.as_bytes() {
                [b'/', b'/', ..] => rest.find(['\n', '\r']),
                [b'/', b'*', ..] => rest[2..].find("*/").map(|end| end + 4),
                _ => return self.text.len() - rest.len(),
            };
            at = self.text.len() - rest.len() + len.unwrap_or(rest.len());
        }
    }

    pub fn take(&mut self) -> Token<'a> {
        let start = self.start_after(self.span.end);
        let (rest, bytes) = (&self.text[start..], &self.text.as_bytes()[start..]);
        let run = |goes_on: fn(&[u8], usize) -> bool| {
            (1..bytes.len()).find(|&at| !goes_on(bytes, at)).unwrap_or(bytes.len())
        };
        let (len, token): (usize, fn(&'a str) -> Token<'a>) = match bytes {
            [] => (0, |_| Token::End),
            [b'0'..=b'9', ..] => {
                let is_exponent = |all: &[u8], at: usize| {
                    matches!(all[at - 1..=at], [b'e' | b'E', b'+' | b'-'])
                        && all[..at - 1].iter().all(|it| b"0123456789.".contains(it))
                };
                let len = (1..bytes.len()).find(|&at| {
                    !(is_in_a_word(bytes[at]) || bytes[at] == b'.' || is_exponent(bytes, at))
                });
                (len.unwrap_or(bytes.len()), Token::Number)
            }
            [b'.', next, ..] if is_in_a_word(*next) => {
                (run(|all, at| is_in_a_word(all[at]) || all[at] == b':'), |text| {
                    Token::Dot(&text[1..])
                })
            }
            [first, ..] if is_in_a_word(*first) || *first == b'%' => {
                (run(|all, at| is_in_a_word(all[at])), Token::Word)
            }
            [b'"', ..] if let Some(end) = rest[1..].find('"') => {
                (end + 2, |text| Token::Text(&text[1..text.len() - 1]))
            }
            _ => (rest.chars().next().map_or(0, char::len_utf8), |text| {
                text.chars().next().map_or(Token::End, Token::Mark)
            }),
        };
        (self.passed, self.span) = (self.span.end, start..start + len);
        std::mem::replace(&mut self.next, token(&rest[..len]))
    }

    pub fn invalid(&self, problem: impl fmt::Display) -> Error {
        invalid_at(self.text, self.span.start, problem)
    }

    pub fn expected<T>(&self, what: impl fmt::Display) -> Result<T> {
        Err(self.invalid(format_args!("expected {what}, found {}", self.next)))
    }

    /// Takes the next token if it is this mark.
    pub fn eat(&mut self, mark: char) -> bool {
        self.next == Token::Mark(mark) && self.take() != Token::End
    }

    pub fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { self.expected(Token::Mark(mark)) }
    }

    pub fn dot(&mut self) -> Option<&'a str> {
        let Token::Dot(word) = self.next else { return None };
        self.take();
        Some(word)
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        let Token::Word(word) = self.next else { return self.expected(what) };
        self.take();
        Ok(word)
    }

    /// A number, with its sign.
    pub fn literal(&mut self) -> Result<Literal> {
        let is_negative = self.eat('-');
        let literal = if let Token::Number(text) = self.next { Literal::parse(text) } else { None };
        let Some(literal) = literal else { return self.expected("a number") };
        self.take();
        Ok(match literal {
            _ if !is_negative => literal,
            Literal::Int(bits) => Literal::Int(bits.wrapping_neg()),
            Literal::Single(bits) => Literal::Single(bits ^ 1 << 31),
            Literal::Double(number) => Literal::Double(-number),
        })
    }

    pub fn int(&mut self) -> Result<u64> {
        let before = self.clone();
        if let Literal::Int(bits) = self.literal()? {
            Ok(bits)
        } else {
            before.expected("a whole number")
        }
    }

    /// A size or a count, which is under 2³².
    pub fn count(&mut self) -> Result<usize> {
        let before = self.clone();
        u32::try_from(self.int()?)
            .map_or_else(|_| before.expected("a number from 0 to 2³² - 1"), |it| Ok(it as usize))
    }

    /// The sum of any constants that are added to a name, such as `+ 8` or `+-4`.
    pub fn offset(&mut self) -> Result<i64> {
        let mut sum = 0u64;
        while self.eat('+') || self.next == Token::Mark('-') {
            sum = sum.wrapping_add(self.int()?);
        }
        Ok(sum as i64)
    }

    /// Passes all up to the next `;`, and that too.
    pub fn skip_statement(&mut self) -> Result<()> {
        while !self.eat(';') {
            if self.take() == Token::End {
                return self.expected("`;`");
            }
        }
        Ok(())
    }

    /// Passes a block in braces, and gives where it lies.
    pub fn skip_block(&mut self) -> Result<Range<usize>> {
        let (start, mut depth) = (self.span.start, 1usize);
        self.expect('{')?;
        while depth > 0 {
            match self.take() {
                Token::Mark('{') => depth += 1,
                Token::Mark('}') => depth -= 1,
                Token::End => return Err(invalid_at(self.text, start, "this `{` is never closed")),
                _ => {}
            }
        }
        Ok(start..self.passed)
    }
}
