//! What the comparisons of a lockstep run have shown.

use std::collections::BTreeMap;

use ruda_test_tensor::{Tensor, TensorFilter, Tolerance};

use crate::leniency::{Slack, WIDE_SHARE, passes};

#[derive(Default)]
pub(super) struct Evidence {
    pub tensors: BTreeMap<String, Compared>,
    /// The reference has state that the network cannot give it.
    pub has_own_fields: bool,
    /// The nodes and outputs that only the network has.
    pub unmatched: Vec<String>,
}

/// One field or output, over all steps.
#[derive(Default)]
pub(super) struct Compared {
    pub is_float: bool,
    pub is_telling: bool,
    /// What the reference first held: a field before any step, and an output after its first.
    pub start: Option<Tensor>,
    /// A later value has been set against that.
    is_followed: bool,
    has_changed: bool,
    /// It has changed by more than the tolerance.
    has_moved: bool,
    /// Some step held it closely.
    is_tight: bool,
    /// The largest error that is a lot for rounding, as a share of its step's largest value.
    error: Option<f64>,
}

impl Compared {
    /// Notes what the two sides hold after a step.
    pub fn follow(&mut self, got: &Tensor, expected: &Tensor, tolerance: &Tolerance) {
        let Slack { is_wide, error } = Slack::of(got, expected, tolerance);
        self.is_tight |= !is_wide;
        self.error = self.error.into_iter().chain(error).reduce(f64::max);
        match &self.start {
            None => self.start = Some(expected.clone()),
            Some(_) if self.has_moved => {}
            Some(start) => {
                self.is_followed = true;
                self.has_changed |= !start.is_identical(expected);
                self.has_moved = !passes(start, expected, tolerance, &TensorFilter::default());
            }
        }
    }
}

impl Evidence {
    /// What a green run must show.
    pub fn notices(&self) -> Vec<String> {
        let doubt = |(name, tensor): (&String, &Compared)| match tensor {
            Compared { is_telling: false, .. } => Some(format!(
                "`{name}` proved nothing in any step: it was empty, all NaN, or within its tolerance of zero"
            )),
            Compared { has_changed: true, has_moved: false, .. } => Some(format!(
                "`{name}` changed by less than its tolerance, so its first value would pass at every step"
            )),
            Compared { error: Some(error), .. } => Some(format!(
                "`{name}` passed with an error of {:.1}% of its largest value, which is a lot for rounding",
                100.0 * error
            )),
            Compared { is_tight: false, .. } => Some(format!(
                "`{name}` was allowed to be off by over {:.0}% of its largest value, in every step",
                100.0 * WIDE_SHARE
            )),
            _ => None,
        };
        let mut notices: Vec<String> = self.tensors.iter().filter_map(doubt).collect();
        if self.telling().all(|tensor| tensor.is_followed && !tensor.has_changed) {
            notices.push("the values that were compared never changed, so a network that did nothing would pass too".into());
        }
        notices.extend(self.unmatched.iter().map(|name| {
            format!("`{name}` was not compared, since the reference lacks it; add it, or say `.leave_out(..)`")
        }));
        notices
    }

    /// The tensors that prove something. A counter that matches says nothing of the floats beside it.
    fn telling(&self) -> impl Iterator<Item = &Compared> {
        let has_floats = self.tensors.values().any(|tensor| tensor.is_float);
        self.tensors
            .values()
            .filter(move |tensor| tensor.is_telling && tensor.is_float == has_floats)
    }

    pub fn proves(&self) -> bool {
        self.telling().next().is_some()
    }
}
