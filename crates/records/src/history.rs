//! Version 1 of a timing history: a file of past measurements, one JSON object a line.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::lines::{self, Line};

const VERSION: u32 = 1;

/// One measurement in a history.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    version: u32,
    /// What was measured.
    pub name: String,
    /// What tells it from others of that name.
    pub parameters: BTreeMap<String, String>,
    /// The backend and its adapter.
    pub device: String,
    /// Whether the times are the device's own, and not the wall clock's.
    pub device_clock: bool,
    /// Whether the cache was cleared before each launch.
    pub cold_cache: bool,
    /// The baseline that it belongs to, such as `main`.
    pub baseline: String,
    /// The git commit that was checked out, if any was.
    pub commit: Option<String>,
    /// When it was recorded, in seconds since 1970.
    pub unix_time: u64,
    /// The seconds of each sample.
    pub samples: Vec<f64>,
}

/// A record of this version, whose other fields are yet to be filled.
pub fn blank() -> Record {
    Record { version: VERSION, ..Record::default() }
}

/// Every record of a file, oldest first. A file that does not exist has none. A line that is damaged, other than by being
/// cut short, is an error.
pub fn read(path: &Path) -> Result<Vec<Record>, String> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        file => file
            .and_then(|file| file.lock_shared().map(|()| file))
            .map_err(|error| format!("{}: {error}", path.display()))?,
    };
    let mut records = Vec::new();
    lines::read((path, file), VERSION, |line: Line<Record>| {
        let Line::Whole(record) = line else { return Ok(()) };
        if record.samples.len() < 2 || record.samples.iter().any(|&seconds| seconds <= 0.0) {
            return Err("it needs two samples or more, all above zero".into());
        }
        records.push(record);
        Ok(())
    })?;
    Ok(records)
}
