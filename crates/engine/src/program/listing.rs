//! The text that the author wrote, for a front end that has it.

use std::ops::Range;

use codespan_reporting::diagnostic::{LabelStyle, Severity};
use codespan_reporting::term::termcolor::NoColor;
use codespan_reporting::term::{Config, Renderer};

/// The characters of a line that are shown on either side of where a span starts.
const REACH: usize = 80;

/// Bytes of a [`Listing`].
pub type Span = Range<usize>;

#[derive(Debug, Clone)]
pub struct Listing {
    text: String,
    /// The first byte of each line.
    starts: Vec<usize>,
    excerpts: Vec<Excerpt>,
}

/// Lines of one file that follow each other.
#[derive(Debug, Clone)]
struct Excerpt {
    /// The file's name, or its language's.
    name: String,
    /// The place of its first line in the listing, and that line's number in the file.
    first: usize,
    number: usize,
}

/// Text with no character that would move a terminal's cursor.
fn printable(text: impl Iterator<Item = char>) -> String {
    String::from_iter(text).replace('\t', "    ").replace(char::is_control, " ")
}

impl Listing {
    pub fn new(name: &str, text: &str) -> Self {
        let mut listing = Self { text: String::new(), starts: Vec::new(), excerpts: Vec::new() };
        listing.add(name, 1, text);
        listing
    }

    /// Adds lines of any file, of which the first has this number there. Gives their span.
    pub fn add(&mut self, name: &str, number: usize, text: &str) -> Span {
        let start = self.text.len();
        self.excerpts.push(Excerpt { name: name.into(), first: self.starts.len(), number });
        let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
        self.starts.extend(starts.map(|at| start + at));
        self.text.extend([text, "\n"]);
        start..start + text.len()
    }

    /// The file and the number of the line that holds a byte, and what stands before that byte on it.
    fn line(&self, byte: usize) -> (&str, usize, &str) {
        let line = self.starts.partition_point(|&start| start <= byte) - 1;
        let excerpt = &self.excerpts[self.excerpts.partition_point(|it| it.first <= line) - 1];
        (&excerpt.name, excerpt.number + line - excerpt.first, &self.text[self.starts[line]..byte])
    }

    /// Such as `wgsl:7:49`. Both count from 1.
    pub fn location(&self, span: &Span) -> String {
        let (name, line, before) = self.line(span.start);
        format!("{name}:{line}:{}", before.chars().count() + 1)
    }

    /// The name of its first file.
    pub fn name(&self) -> &str {
        &self.excerpts[0].name
    }

    /// A span's text on one line, of at most `width` characters.
    pub fn text(&self, span: &Span, width: usize) -> String {
        let lines = self.text[span.clone()].lines().map(|line| line.split("//").next());
        let words = lines.flatten().flat_map(str::split_whitespace);
        let mut letters = words.flat_map(|word| " ".chars().chain(word.chars())).skip(1);
        let text = printable(letters.by_ref().take(width));
        if letters.next().is_some() { text + "…" } else { text }
    }

    /// The line on which a span starts, under its location and with the span underlined, and then some notes.
    pub fn snippet(&self, span: &Span, notes: impl Iterator<Item = String>) -> Vec<String> {
        let (_, line_number, before) = self.line(span.start);
        // A minified shader is one long line, so only the part around the span is drawn.
        let rest = self.text[span.start..].lines().next().unwrap_or_default().trim_end();
        let cut = |is_cut| if is_cut { "…" } else { "" };
        let hidden = before.chars().count().saturating_sub(REACH);
        let before = cut(hidden > 0).to_owned() + &printable(before.chars().skip(hidden));
        let marked = printable(rest[..span.len().min(rest.len())].chars().take(REACH));
        let after = printable(rest.chars().take(REACH)) + cut(rest.chars().nth(REACH).is_some());
        let label = [(LabelStyle::Primary, before.len()..before.len() + marked.len(), "")];

        let (mut drawing, config) = (NoColor::new(Vec::new()), Config::default());
        let (mut renderer, margin) =
            (Renderer::new(&mut drawing, &config), line_number.to_string().len());
        let draw = || {
            renderer.render_snippet_source(
                margin,
                line_number,
                &(before + &after),
                Severity::Error,
                &label,
                0,
                &[],
            )?;
            notes.into_iter().try_for_each(|note| renderer.render_snippet_note(margin, &note))
        };
        draw().expect("it is drawn into memory");
        let heading =
            format!("{:margin$} {} {}", "", config.chars.snippet_start, self.location(span));
        [&*heading]
            .into_iter()
            .chain(String::from_utf8_lossy(drawing.get_ref()).lines())
            .map(String::from)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_carets_stand_under_the_span_whatever_comes_before() {
        let text = "// é\r\n\tlet é = y[i]; // no\r\n";
        let start = text.find("y[").unwrap();
        assert_eq!(
            Listing::new("a.wgsl", text).snippet(&(start..start + 4), [].into_iter()),
            ["  ┌─ a.wgsl:2:10", "2 │     let é = y[i]; // no", "  │             ^^^^"]
        );
    }

    #[test]
    fn a_long_line_is_cut_on_both_sides() {
        let listing = Listing::new("wgsl", &"x".repeat(10_000));
        let lines = listing.snippet(&(5000..9000), [].into_iter());
        assert_eq!(lines[1], format!("1 │ …{}…", "x".repeat(2 * REACH)));
        assert_eq!(listing.text(&(0..9000), 3), "xxx…");
    }
}
