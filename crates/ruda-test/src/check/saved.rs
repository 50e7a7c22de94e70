//! The file of cases that failed once, and run first from then on. It is only ever appended to.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

/// About ten thousand cases. A longer file is something else.
const MAX_BYTES: u64 = 1 << 20;
const HEADER: &str = "# Cases that ruda-test found failing, one a line. They run first. Keep this file in version control.\n";

fn text_of(file: &mut File) -> io::Result<String> {
    if file.metadata()?.len() > MAX_BYTES {
        return Err(io::Error::other(format!(
            "the file is past the limit of {} MiB",
            MAX_BYTES >> 20
        )));
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // A byte that is not UTF-8 matters only outside a comment, and there it spoils its own line.
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Each case's line and its number, without comments. A file that is not there has none.
pub(super) fn read(path: &Path) -> io::Result<Vec<(usize, String)>> {
    let mut file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        file => file?,
    };
    file.lock_shared()?;
    Ok(cases_in(&text_of(&mut file)?))
}

fn cases_in(text: &str) -> Vec<(usize, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let words = |line: &str| {
        line.split('#').take(1).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    };
    (1..).zip(text.split(['\n', '\r']).map(words)).filter(|(_, line)| !line.is_empty()).collect()
}

/// Adds a case, unless it is there.
pub(super) fn append(path: &Path, line: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    file.lock()?;
    let text = text_of(&mut file)?;
    if cases_in(&text).iter().any(|(_, known)| known == line) {
        return Ok(());
    }
    let before = if text.is_empty() {
        HEADER
    } else if text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    file.write_all(format!("{before}{line}\n").as_bytes())
}
