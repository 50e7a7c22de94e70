//! The steps that a lockstep run or a resume check goes through.

use std::time::Duration;

use super::{ManualRun, Network, NetworkError, run};
use crate::HostData;

type Input<'a> = (String, Box<dyn Fn(usize) -> HostData + 'a>);

/// A number of equal steps, and the inputs of each.
#[must_use]
pub struct Script<'a> {
    pub(super) steps: usize,
    dt: Duration,
    seed: u64,
    initial: Vec<(String, HostData)>,
    inputs: Vec<Input<'a>>,
}

impl<'a> Script<'a> {
    /// This many steps of 1 ms.
    pub fn new(steps: usize) -> Self {
        Self {
            steps,
            dt: Duration::from_millis(1),
            seed: 0,
            initial: Vec::new(),
            inputs: Vec::new(),
        }
    }

    /// The time of each step.
    ///
    /// # Panics
    /// If it is zero, since no node would update.
    #[track_caller]
    pub fn dt(self, dt: Duration) -> Self {
        assert!(!dt.is_zero(), "Script::dt: in a step of no time, no node updates");
        Self { dt, ..self }
    }

    /// The seed of each run.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The value that a port starts with, as one in a loop needs.
    pub fn initial(mut self, port: &str, value: HostData) -> Self {
        self.initial.push((port.into(), value));
        self
    }

    /// Writes `value(step)` to an input before each step. Steps count from 1.
    pub fn input(mut self, port: &str, value: impl Fn(usize) -> HostData + 'a) -> Self {
        self.inputs.push((port.into(), Box::new(value)));
        self
    }

    pub(super) fn start(&self, network: Network) -> ManualRun {
        self.initial.iter().fold(run(network).with_seed(self.seed), |run, (port, value)| {
            run.with_input(port, value.clone())
        })
    }

    /// Does one step, with the inputs of step number `step`.
    pub(super) fn play(&self, run: &mut ManualRun, step: usize) -> Result<(), NetworkError> {
        self.inputs.iter().try_for_each(|(port, value)| run.write(port, value(step)))?;
        run.step(self.dt)
    }
}
