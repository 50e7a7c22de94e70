//! A kernel on a device, as something to time.

use std::time::Instant;

use cubecl::client::Client;
use cubecl::profile::TimingMethod;
use cubecl::std::tensor::TensorHandle;
use ruda_test_cubecl_host as host;
use ruda_test_experiment::timing::{Clock, Conditions, Observed, Timed, batch_size};

use super::records;
use super::window::{self, Unspoilt, sync};
use crate::experiment::ExecutionOutcome::{self, Failed, Unsupported, Value};
use crate::{NoticeCode, ReadError, TestOutcome, ValidationResult, dtype, running, sim, terminal};

/// What a window of device timestamps is taken to add: their step, and the markers' own cost.
const TIMESTAMP_OVERHEAD: f64 = 10e-6;
/// The bytes written to clear a cache of unknown size. An H100's holds 50 MB.
const SCRUB_BYTES: usize = 128 << 20;

type Launch<'a> = Box<dyn FnMut() -> Result<(), ReadError> + 'a>;

enum State<'a> {
    Unchecked(Box<dyn FnOnce(&mut Launch) -> TestOutcome + 'a>),
    Ready,
    Stopped(ExecutionOutcome<f64>),
}

/// A kernel on a device. Its output is validated before its first run is timed, and one that is
/// wrong, refused or not measured has no time.
///
/// Short kernels are timed in batches. Compilation and whatever was set up beforehand stay outside.
#[must_use]
pub struct Workload<'a> {
    name: String,
    client: Client,
    launch: Launch<'a>,
    state: State<'a>,
    conditions: Conditions,
    /// Whether batches are timed by the device. A simulated one may have timestamps too.
    uses_timestamps: bool,
    /// Whether a notice has said that a batch was timed again.
    has_retimed: bool,
}

impl<'a> Workload<'a> {
    /// `launch` launches the kernel on tensors that exist already. After its first launch,
    /// `validate` reads and checks what it wrote.
    pub fn new(
        name: &str,
        client: &Client,
        mut launch: impl FnMut() + 'a,
        validate: impl FnOnce() -> Result<ValidationResult, ReadError> + 'a,
    ) -> Self {
        let launch = move || {
            launch();
            Ok(())
        };
        Self::checked_by(name, client, Box::new(launch), |launch| {
            launch().and_then(|()| validate()).map_or_else(Into::into, Into::into)
        })
    }

    pub(crate) fn checked_by(
        name: &str,
        client: &Client,
        launch: Launch<'a>,
        check: impl FnOnce(&mut Launch) -> TestOutcome + 'a,
    ) -> Self {
        let (properties, mut conditions) = (client.properties(), Conditions::default());
        conditions.device = crate::device_names::label(client);
        conditions.clock = match (sim::Profile::of(client), properties.timing_method) {
            (Some(_), _) => Clock::Simulator,
            (None, TimingMethod::Device) => Clock::Device,
            (None, _) => Clock::Wall,
        };
        Self {
            name: name.into(),
            client: client.clone(),
            launch,
            state: State::Unchecked(Box::new(check)),
            conditions,
            uses_timestamps: properties.timing_method == TimingMethod::Device,
            has_retimed: false,
        }
    }

    /// Something that tells it from others of its name in a [`History`](super::History).
    pub fn parameter(mut self, name: &str, value: impl ToString) -> Self {
        self.conditions.parameters.insert(name.into(), value.to_string());
        self
    }

    /// The bytes that one launch reads and writes, for GB/s.
    pub fn bytes(mut self, bytes: usize) -> Self {
        self.conditions.bytes = Some(bytes as u64);
        self
    }

    /// The operations of one launch, for FLOP/s.
    pub fn operations(mut self, operations: usize) -> Self {
        self.conditions.operations = Some(operations as u64);
        self
    }

    /// Clears the device's cache before each launch, outside its time. Launches are then timed one
    /// by one, so each holds the clock's overhead.
    pub fn cold_cache(mut self) -> Self {
        self.conditions.cold_cache = true;
        self
    }

    /// Uses the wall clock around a synchronised batch, though the device has timestamps.
    pub fn wall_clock(mut self) -> Self {
        self.uses_timestamps = false;
        if self.conditions.clock == Clock::Device {
            self.conditions.clock = Clock::Wall;
        }
        self
    }

    /// Clears the cache if it is to be cold, and waits until the device has nothing else of ours to do.
    fn settle(&self) -> Result<(), ReadError> {
        if self.conditions.cold_cache && self.conditions.clock != Clock::Simulator {
            let properties = self.client.properties();
            let bytes =
                properties.hardware.last_level_cache_size.map_or(SCRUB_BYTES, |cache| 2 * cache);
            let words = bytes.min(properties.memory.max_page_size as usize / 2) / 4;
            drop(TensorHandle::zeros(&self.client, [words], dtype::U32));
        }
        sync(&self.client)
    }

    /// The seconds of a batch, or `None` if the device gave no time for it.
    fn try_time(&mut self, launches: u64) -> Result<Option<f64>, ReadError> {
        if !self.uses_timestamps {
            self.settle()?;
            let start = Instant::now();
            (0..launches).try_for_each(|_| (self.launch)())?;
            sync(&self.client)?;
            return Ok(Some(start.elapsed().as_secs_f64()));
        }
        let client = self.client.clone();
        let Unspoilt { seconds, after } = window::unspoilt(&client, || {
            self.settle()?;
            window::around(&client, || (0..launches).try_for_each(|_| (self.launch)()))
        })?;
        // The launch that failed may have been the workload's own, if it fails only now and then.
        if let Some(reason) = after.filter(|_| !self.has_retimed) {
            self.has_retimed = true;
            terminal::tell(format_args!(
                "a batch of `{}` was timed again, as a launch of this or another test failed during it: {}",
                self.name,
                reason.lines().next().unwrap_or_default()
            ));
        }
        Ok(seconds)
    }

    fn time(&mut self, launches: u64) -> ExecutionOutcome<f64> {
        // Only the first launch's results are to be read.
        let time = match self.conditions.clock {
            Clock::Simulator => host::unread_of(|| self.try_time(launches)).0,
            _ => self.try_time(launches),
        };
        match time {
            Ok(Some(seconds)) => Value(seconds),
            Ok(None) => Unsupported("the device measured nothing".into()),
            Err(error @ ReadError::Refused(_)) => Unsupported(error.to_string()),
            Err(error) => Failed(error.to_string()),
        }
    }

    /// Validates the output, then chooses the batch.
    fn prepare(&mut self, check: impl FnOnce(&mut Launch) -> TestOutcome) -> State<'a> {
        let batch = match check(&mut self.launch) {
            TestOutcome::Validated(ValidationResult::Pass) if self.conditions.cold_cache => {
                Value(1)
            }
            TestOutcome::Validated(ValidationResult::Pass) => {
                let mut idle = || self.try_time(0).ok().flatten().unwrap_or(0.0);
                let overhead = (0..5).map(|_| idle()).fold(f64::INFINITY, f64::min);
                batch_size(overhead.max(TIMESTAMP_OVERHEAD), |launches| self.time(launches))
            }
            TestOutcome::Validated(ValidationResult::Fail(failure)) => Failed(failure.to_string()),
            TestOutcome::Validated(ValidationResult::Error(error)) => Failed(error.to_string()),
            TestOutcome::CompileError(reason) => {
                Unsupported(ReadError::Refused(reason).to_string())
            }
        };
        let (stop, reason): (fn(String) -> ExecutionOutcome<f64>, _) = match batch {
            Value(batch) => {
                self.conditions.batch = batch;
                return State::Ready;
            }
            Unsupported(reason) => (Unsupported, reason),
            Failed(reason) => (Failed, reason),
        };
        running::clear_unenforced();
        // A test that only prints its times would otherwise pass in silence.
        let why = reason.lines().next().unwrap_or_default();
        let subject = format!("`{}`", self.name);
        running::notice(NoticeCode::NotRun, &subject, format_args!("it was not timed: {why}"));
        State::Stopped(stop(reason))
    }
}

impl Timed for Workload<'_> {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn run(&mut self) -> ExecutionOutcome<f64> {
        let panicked = State::Stopped(Failed("it panicked while it was validated".into()));
        self.state = match std::mem::replace(&mut self.state, panicked) {
            State::Unchecked(check) => self.prepare(check),
            state => state,
        };
        if let State::Stopped(outcome) = &self.state {
            return outcome.clone();
        }
        match self.time(self.conditions.batch) {
            Value(seconds) => Value(seconds / self.conditions.batch as f64),
            other => other,
        }
    }

    fn conditions(&self) -> Conditions {
        self.conditions.clone()
    }

    fn observe(&self, result: Observed) {
        records::observe(&self.conditions, result);
    }
}
