//! The two ways out to a terminal.

use std::fmt::Display;
use std::io::Write;

use anstream::{AutoStream, ColorChoice};

/// Writes a line that is seen in a green run too: the test harness captures only the print macros.
pub(crate) fn announce(text: impl Display) {
    // A closed stderr must not fail a test.
    let _ = std::io::stderr().write_all(format!("ruda-test: {text}\n").as_bytes());
}

/// Announces something about the running test, whose name is its thread's.
pub(crate) fn notice(text: impl Display) {
    match std::thread::current().name() {
        Some(test) if test != "main" => announce(format_args!("{test}: {text}")),
        _ => announce(text),
    }
}

/// Writes one piece of output through the harness's capture.
pub(crate) fn show(text: &str) {
    print!("{text}");
}

/// Whether stdout takes colour: a terminal, unless `NO_COLOR` or `CLICOLOR_FORCE` says otherwise.
pub(crate) fn has_color() -> bool {
    AutoStream::choice(&std::io::stdout()) != ColorChoice::Never
}

/// A compiler's message can fill pages; a notice takes one line.
pub(crate) fn one_line(text: &str) -> String {
    const MOST_CHARACTERS: usize = 200;
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}... (RUDA_TEST_POLICY=strict shows it all)", &line[..end]),
        None => line,
    }
}
