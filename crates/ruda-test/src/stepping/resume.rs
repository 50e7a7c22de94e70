//! Proves that stopping and restoring changes nothing.

use std::fmt;

use ruda_test_records::{Event, Tally};

use super::restore::owner;
use super::{ManualRun, Network, NetworkError, Script, StateDict};
use crate::running;

/// The lines of a node's `Debug` text that a message shows.
const SHOWN_LINES: usize = 4;

/// Why a network cannot be resumed. Its `Debug` is its message, so `unwrap` reads well.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ResumeError {
    /// The path of the node at fault, if one is.
    pub node: Option<String>,
    message: String,
}

impl fmt::Debug for ResumeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<NetworkError> for ResumeError {
    fn from(error: NetworkError) -> Self {
        Self { node: error.node().map(str::to_owned), message: error.to_string() }
    }
}

/// Each node's `Debug` text.
fn debug_texts(run: &ManualRun) -> Vec<String> {
    run.members.iter().map(|member| format!("{:#?}", member.node)).collect()
}

/// The first node in tree order whose entries differ, and the key of one.
fn first_difference<'a>(
    run: &ManualRun,
    a: &'a StateDict,
    b: &'a StateDict,
) -> Option<(usize, &'a str)> {
    let differing = a.0.keys().chain(b.0.keys()).filter(|&key| a.0.get(key) != b.0.get(key));
    let position = |key: &str| {
        run.members.iter().position(|member| Some(&*member.path) == owner(key)).unwrap_or(0)
    };
    differing.map(|key| (position(key), key.as_str())).min()
}

impl Script<'_> {
    /// Stops after each step in turn, restores the state into a fresh network, and plays the rest.
    /// Every later state must match the unbroken run in every bit. That takes about steps² / 2
    /// steps.
    pub fn check_resume(&self, network: impl Fn() -> Network) -> Result<(), ResumeError> {
        let result = self.resume_after_each_step(network);
        if result.is_err() {
            running::note_unenforced("a resume check failed".into());
        }
        running::record(None, || {
            Event::Outcome(match &result {
                Ok(()) => Tally { passed: 1, ..Tally::default() },
                Err(error) => running::failed(&error.message, None),
            })
        });
        result
    }

    fn resume_after_each_step(&self, network: impl Fn() -> Network) -> Result<(), ResumeError> {
        if self.steps < 2 {
            let message = "a resume check needs 2 steps or more, to stop between them".into();
            return Err(ResumeError { node: None, message });
        }
        let mut unbroken = self.start(network());
        let mut moments = vec![(unbroken.state_dict()?, debug_texts(&unbroken))];
        for step in 1..=self.steps {
            self.play(&mut unbroken, step)?;
            moments.push((unbroken.state_dict()?, debug_texts(&unbroken)));
        }

        for (stop, (state, before)) in moments.iter().enumerate().take(self.steps) {
            let mut resumed = self.start(network()).with_state(state);
            let after = debug_texts(&resumed);
            for (step, (expected, _)) in moments.iter().enumerate().skip(stop + 1) {
                self.play(&mut resumed, step)?;
                let got = resumed.state_dict()?;
                let Some((at, key)) = first_difference(&resumed, expected, &got) else { continue };
                let node = resumed.members[at].path.clone();
                let mut lines = vec![match stop {
                    0 => format!(
                        "node `{node}` differs between two runs from the start, in `{key}` at step {step}"
                    ),
                    _ => format!(
                        "node `{node}` does not resume: restored after step {stop}, `{key}` differs at step {step}"
                    ),
                }];
                let tidy = |line: &str| line.trim().trim_end_matches(',').to_owned();
                let pairs = before[at].lines().zip(after[at].lines());
                for (was, is) in pairs.filter(|(was, is)| was != is).take(SHOWN_LINES) {
                    let (was, is) = (tidy(was), tidy(is));
                    lines.push(format!("  `{was}` came back as `{is}`; list it in `Node::state`"));
                }
                if lines.len() == 1 {
                    lines.push("  it depends on something that neither `Node::state` nor its `Debug` text holds".into());
                }
                return Err(ResumeError { node: Some(node), message: lines.join("\n") });
            }
        }
        Ok(())
    }
}
