//! Files that are only ever appended to: adding whole lines, and reading one versioned JSON object a line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::de::DeserializeOwned;

/// The most that one line holds.
pub const MAX_LINE_BYTES: u64 = 1 << 20;

/// What a file's line holds.
pub enum Line<T> {
    /// A record.
    Whole(T),
    /// The start of one, as a writer that was killed leaves it.
    CutShort,
}

/// Adds all of `lines` to a file, or leaves it as it was. Nothing else may write to it meanwhile. It must be open for
/// writing, since Windows cannot shorten a file that is open for appending.
pub fn append(mut file: &File, lines: &str) -> io::Result<()> {
    let end = file.seek(SeekFrom::End(0))?;
    // A write that falls short is not followed by one for the rest. At the limit on a file's size, that would end the
    // process by a signal, with half a line left.
    let error = loop {
        match file.write(lines.as_bytes()) {
            Ok(written) if written == lines.len() => return Ok(()),
            Ok(written) => {
                let text = format!("there was room for only {written} of {} bytes", lines.len());
                break io::Error::new(io::ErrorKind::StorageFull, text);
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => break error,
        }
    };
    match file.set_len(end) {
        Ok(()) => Err(error),
        Err(second) => Err(io::Error::new(
            error.kind(),
            format!("{error}, and part of a line may be left at the file's end: {second}"),
        )),
    }
}

fn parse<T: DeserializeOwned>(line: &str, version: u32) -> Result<Line<T>, String> {
    let value: serde_json::Value = match serde_json::from_str(line) {
        Err(error) if error.is_eof() && line.starts_with('{') => return Ok(Line::CutShort),
        value => value
            .map_err(|error| format!("it is not one JSON object (column {})", error.column()))?,
    };
    if let Some(newer) = value["version"].as_u64().filter(|&found| found > version.into()) {
        return Err(format!(
            "its version is {newer}, but this ruda-test reads {version}; upgrade it"
        ));
    }
    serde_json::from_value(value).map(Line::Whole).map_err(|error| error.to_string())
}

/// Calls `visit` with each line that is not blank. An error, its own too, names the line.
pub fn read<T: DeserializeOwned>(
    (path, file): (&Path, File),
    version: u32,
    mut visit: impl FnMut(Line<T>) -> Result<(), String>,
) -> Result<(), String> {
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    for number in 1.. {
        line.clear();
        let result = match reader.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line) {
            Ok(0) => break,
            Ok(len) if len as u64 > MAX_LINE_BYTES => {
                Err(format!("the line is past the limit of {} MiB", MAX_LINE_BYTES >> 20))
            }
            Ok(_) => match String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').trim() {
                "" => Ok(()),
                text => parse(text, version).and_then(&mut visit),
            },
            Err(error) => Err(error.to_string()),
        };
        result.map_err(|problem| format!("{}:{number}: {problem}", path.display()))?;
    }
    Ok(())
}
