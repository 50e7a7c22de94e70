//! The two ways out to a terminal.

use std::fmt::Display;

use anstream::{AutoStream, ColorChoice};
use ruda_test_config::{PrintConfig, draw_options};
use ruda_test_tensor::DrawOptions;
use ruda_test_words::announce;

/// The characters of a line where there is no terminal, as in a CI log.
const USUAL_WIDTH: usize = 120;

/// Writes a line about the running test, whose name is its thread's. The harness does not capture it.
pub(crate) fn tell(text: impl Display) {
    match std::thread::current().name() {
        Some(test) if test != "main" => announce(format_args!("{test}: {text}")),
        _ => announce(text),
    }
}

/// Writes one piece of output through the harness's capture.
pub(crate) fn show(text: &str) {
    print!("{text}");
}

/// The options of a drawing under these settings, with the colours and the width of stdout.
pub(crate) fn fitted(print: &PrintConfig) -> DrawOptions {
    let measured = || Some(console::Term::stdout().size_checked()?.1.into());
    let width = std::env::var("COLUMNS").ok().and_then(|text| text.parse().ok()).or_else(measured);
    // A terminal takes colour, unless `NO_COLOR` or `CLICOLOR_FORCE` says otherwise.
    let color = AutoStream::choice(&std::io::stdout()) != ColorChoice::Never;
    DrawOptions { color, width: Some(width.unwrap_or(USUAL_WIDTH)), ..draw_options(print) }
}

/// A compiler's message can fill pages; a notice takes one line.
pub(crate) fn one_line(text: &str) -> String {
    const MOST_CHARACTERS: usize = 200;
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line,
    }
}
