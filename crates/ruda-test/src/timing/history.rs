//! A file of past measurements, one JSON object a line. It is only ever appended to.
//!
//! Writers take a lock, and write a record whole or not at all. One that is killed leaves the start of a
//! line, which the next writer ends and readers pass over.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;
use std::time::SystemTime;

use ruda_test_experiment::timing::{
    Clock, Interval, MeasurementResult, Seconds, ratio_between, title,
};
use ruda_test_records::lines::{self, Line, MAX_LINE_BYTES};
use serde::{Deserialize, Serialize};

use super::records::method;
use crate::or_panic::or_panic;

const VERSION: u32 = 1;

const CONFIDENCE: f64 = 0.95;

/// What this process has recorded, and where. A measurement set against its own record never fails.
static RECORDED: Mutex<Vec<(PathBuf, Record)>> = Mutex::new(Vec::new());

/// One measurement in a history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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

/// Why a history cannot be written, read or compared with. Its `Debug` is its message.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct HistoryError(String);

impl fmt::Debug for HistoryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A measurement beside its baseline. It displays with both times and the interval.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Regression {
    /// The latest record of that baseline.
    pub baseline: Record,
    /// The mean seconds now.
    pub seconds: f64,
    /// The typical time now over that of the baseline.
    pub ratio: Interval,
}

/// A file of measurements, keyed by name, parameters and device.
#[derive(Debug, Clone)]
pub struct History {
    path: PathBuf,
}

fn commit() -> Option<String> {
    let output = Command::new("git")
        .args(["rev-parse", "HEAD"])
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

impl Record {
    /// Without its commit and its time.
    fn of(result: &MeasurementResult, baseline: &str) -> Result<Self, HistoryError> {
        let conditions = &result.conditions;
        match conditions.clock {
            _ if !result.valid => Err(HistoryError(result.to_string())),
            Clock::Simulator => Err(HistoryError(format!(
                "{} was timed on {}, and simulated times never enter a history",
                result.name, conditions.device
            ))),
            clock => Ok(Self {
                version: VERSION,
                name: result.name.clone(),
                parameters: conditions.parameters.clone(),
                device: conditions.device.clone(),
                device_clock: clock == Clock::Device,
                cold_cache: conditions.cold_cache,
                baseline: baseline.into(),
                commit: None,
                unix_time: 0,
                samples: result.samples.clone(),
            }),
        }
    }

    /// Its name and parameters.
    #[doc(hidden)]
    pub fn title(&self) -> String {
        title(&self.name, &self.parameters)
    }

    /// Its clock and cache.
    #[doc(hidden)]
    pub fn method(&self) -> String {
        method(if self.device_clock { Clock::Device } else { Clock::Wall }, self.cold_cache)
    }

    fn setting(&self) -> String {
        format!("{} with {}", self.device, self.method())
    }
}

impl History {
    /// The history in a file, which need not exist yet.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    fn error(&self, problem: impl fmt::Display) -> HistoryError {
        HistoryError(format!("{}: {problem}", self.path.display()))
    }

    /// Adds a measurement to a baseline. One that is invalid or simulated is refused.
    pub fn record(&self, result: &MeasurementResult, baseline: &str) -> Result<(), HistoryError> {
        let measured = Record::of(result, baseline)?;
        let unix_time = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs());
        let record = Record { commit: commit(), unix_time, ..measured.clone() };
        let line = serde_json::to_string(&record).map_err(|error| self.error(error))? + "\n";
        if line.len() as u64 > MAX_LINE_BYTES {
            return Err(
                self.error(format!("the record is past the limit of {} MiB", MAX_LINE_BYTES >> 20))
            );
        }
        self.append(&line).map_err(|error| self.error(error))?;
        RECORDED.lock().unwrap().push((self.path.clone(), measured));
        Ok(())
    }

    fn append(&self, line: &str) -> io::Result<()> {
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
        file.lock()?;
        let mut last = *b"\n";
        if file.metadata()?.len() > 0 {
            file.seek(SeekFrom::End(-1))?;
            file.read_exact(&mut last)?;
        }
        lines::append(&file, &[if last == *b"\n" { "" } else { "\n" }, line].concat())?;
        file.sync_data()
    }

    /// Every record, oldest first. A line that is damaged, other than by being cut short, is an
    /// error.
    pub fn records(&self) -> Result<Vec<Record>, HistoryError> {
        let file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            file => file
                .and_then(|file| file.lock_shared().map(|()| file))
                .map_err(|error| self.error(error))?,
        };
        let mut records = Vec::new();
        let visit = |line| match line {
            Line::Whole(Record { ref samples, .. })
                if samples.len() < 2 || samples.iter().any(|&seconds| seconds <= 0.0) =>
            {
                Err("it needs two samples or more, all above zero".into())
            }
            Line::Whole(record) => {
                records.push(record);
                Ok(())
            }
            Line::CutShort => Ok(()),
        };
        lines::read((&self.path, file), VERSION, visit).map_err(HistoryError)?;
        Ok(records)
    }

    /// Sets a measurement beside the latest record of a baseline with its name and parameters. A
    /// record from another device, clock or cache is refused by name, as is a measurement that was
    /// itself recorded to that baseline.
    pub fn compare(
        &self,
        result: &MeasurementResult,
        baseline: &str,
    ) -> Result<Regression, HistoryError> {
        let (now, mut records) = (Record::of(result, baseline)?, self.records()?);
        if RECORDED
            .lock()
            .unwrap()
            .iter()
            .any(|(path, record)| *path == self.path && *record == now)
        {
            return Err(self.error(format!(
                "this measurement of {} is itself in baseline `{baseline}`, so it can show no regression; compare before you record",
                now.title()
            )));
        }
        records.retain(|record| {
            (&record.name, &record.parameters, &record.baseline)
                == (&now.name, &now.parameters, &now.baseline)
        });
        let is_alike = |record: &&Record| {
            (&record.device, record.device_clock, record.cold_cache)
                == (&now.device, now.device_clock, now.cold_cache)
        };
        let Some(found) = records.iter().rfind(is_alike) else {
            return Err(self.error(match records.last() {
                Some(other) => format!(
                    "baseline `{baseline}` of {} was timed on {}, not on {}",
                    now.title(),
                    other.setting(),
                    now.setting()
                ),
                None => format!(
                    "there is no baseline `{baseline}` of {}; record one first",
                    now.title()
                ),
            }));
        };
        let ratio = ratio_between(&now.samples, &found.samples, CONFIDENCE)
            .ok_or_else(|| self.error("the measurement has too few samples"))?;
        Ok(Regression { baseline: found.clone(), seconds: mean(&now.samples), ratio })
    }

    /// Panics if a measurement is surely slower than its baseline by more than `threshold`, such as
    /// 0.1 for 10%, or if the two cannot be compared.
    #[track_caller]
    pub fn assert_no_regression(&self, result: &MeasurementResult, baseline: &str, threshold: f64) {
        assert!(
            threshold.is_finite() && threshold >= 0.0,
            "a threshold must be finite and not negative, but is {threshold}"
        );
        let regression = or_panic("Test failed", self.compare(result, baseline));
        let limit = 1.0 + threshold;
        assert!(regression.ratio.low <= limit, "Test failed: {regression}; that is past {limit}×");
        if regression.ratio.high > limit {
            crate::terminal::notice(format_args!(
                "{regression}; that may be past {limit}×, so take more samples"
            ));
        }
    }
}

impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (record, Interval { value, low, high }) = (&self.baseline, self.ratio);
        write!(
            f,
            "{} takes {}, and took {} in baseline `{}`",
            record.title(),
            Seconds(self.seconds),
            Seconds(mean(&record.samples)),
            record.baseline
        )?;
        record.commit.iter().try_for_each(|commit| write!(f, " at {commit:.10}"))?;
        write!(f, ": {value:.3}× the time, in [{low:.3}, {high:.3}]")
    }
}
