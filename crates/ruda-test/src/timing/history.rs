//! A file of past measurements, one JSON object a line. It is only ever appended to.
//!
//! Writers take a lock, and write a record whole or not at all. One that is killed leaves the start of a
//! line, which the next writer ends and readers pass over.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

use parking_lot::Mutex;
use ruda_test_experiment::timing::{
    Clock, Interval, MeasurementResult, Seconds, method, ratio_between, title,
};
use ruda_test_records::history::{self, Record};
use ruda_test_records::lines::{self, MAX_LINE_BYTES};

use crate::or_panic::or_panic;
use crate::{NoticeCode, running};

const CONFIDENCE: f64 = 0.95;

/// What this process has recorded, and where. A measurement that is set against its own record never fails, and
/// any `History` of that path may be asked, so this is a static.
static RECORDED: Mutex<Vec<(PathBuf, Record)>> = Mutex::new(Vec::new());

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

/// A measurement as a record, without its commit and its time.
fn record_of(result: &MeasurementResult, baseline: &str) -> Result<Record, HistoryError> {
    let (conditions, mut record) = (&result.conditions, history::blank());
    if !result.valid {
        return Err(HistoryError(result.to_string()));
    } else if conditions.clock == Clock::Simulator {
        let (name, device) = (&result.name, &conditions.device);
        return Err(HistoryError(format!(
            "{name} was timed on {device}, and simulated times never enter a history"
        )));
    }
    (record.name, record.parameters) = (result.name.clone(), conditions.parameters.clone());
    (record.device, record.device_clock) =
        (conditions.device.clone(), conditions.clock == Clock::Device);
    (record.cold_cache, record.baseline) = (conditions.cold_cache, baseline.into());
    record.samples = result.samples.clone();
    Ok(record)
}

/// A record's device, clock and cache, in words.
fn conditions_text(record: &Record) -> String {
    let clock = if record.device_clock { Clock::Device } else { Clock::Wall };
    format!("{} with {}", record.device, method(clock, record.cold_cache))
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
        let measured = record_of(result, baseline)?;
        let unix_time = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs());
        let mut record = measured.clone();
        (record.commit, record.unix_time) = (commit(), unix_time);
        let line = serde_json::to_string(&record).map_err(|error| self.error(error))? + "\n";
        if line.len() as u64 > MAX_LINE_BYTES {
            return Err(
                self.error(format!("the record is past the limit of {} MiB", MAX_LINE_BYTES >> 20))
            );
        }
        self.append(&line).map_err(|error| self.error(error))?;
        RECORDED.lock().push((self.path.clone(), measured));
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
        history::read(&self.path).map_err(HistoryError)
    }

    /// Sets a measurement beside the latest record of a baseline with its name and parameters. A
    /// record from another device, clock or cache is refused by name, as is a measurement that was
    /// itself recorded to that baseline.
    pub fn compare(
        &self,
        result: &MeasurementResult,
        baseline: &str,
    ) -> Result<Regression, HistoryError> {
        let (now, mut records) = (record_of(result, baseline)?, self.records()?);
        let title = title(&now.name, &now.parameters);
        if RECORDED.lock().iter().any(|(path, record)| *path == self.path && *record == now) {
            return Err(self.error(format!(
                "this measurement of {title} is itself in baseline `{baseline}`, so it can show no regression; compare before you record"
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
                    "baseline `{baseline}` of {title} was timed on {}, not on {}",
                    conditions_text(other),
                    conditions_text(&now)
                ),
                None => format!("there is no baseline `{baseline}` of {title}; record one first"),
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
            let evidence = format!("{regression}; that may be past {limit}×, so take more samples");
            running::notice(NoticeCode::TimingInconclusive, "", evidence);
        }
    }
}

impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (record, Interval { value, low, high }) = (&self.baseline, self.ratio);
        write!(
            f,
            "{} takes {}, and took {} in baseline `{}`",
            title(&record.name, &record.parameters),
            Seconds(self.seconds),
            Seconds(mean(&record.samples)),
            record.baseline
        )?;
        record.commit.iter().try_for_each(|commit| write!(f, " at {commit:.10}"))?;
        write!(f, ": {value:.3}× the time, in [{low:.3}, {high:.3}]")
    }
}
