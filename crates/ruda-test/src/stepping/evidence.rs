//! What the comparisons of a lockstep run have shown.

use std::collections::BTreeMap;

use ruda_test_tensor::{Tensor, TensorFilter, Tolerance};

use crate::leniency::{Slack, WIDE_SHARE, passes};

/// An error of this many times the default tolerance is seldom drift.
const FAR: f64 = 10.0;

#[derive(Default)]
pub(super) struct Evidence {
    pub tensors: BTreeMap<String, Compared>,
    /// The reference has state that the network cannot give it.
    pub has_own_fields: bool,
    /// The nodes and outputs that only the network has.
    pub unmatched: Vec<String>,
    /// Each node of the reference is of a type that the network has too.
    pub has_same_types: bool,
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
    steps: usize,
    has_changed: bool,
    /// It has changed by more than the tolerance.
    has_moved: bool,
    /// The two sides have differed, and by far more than the default tolerance.
    has_differed: bool,
    is_far: bool,
    /// Some step held it closely.
    is_tight: bool,
    /// The largest error that is a lot for rounding, as a share of its step's largest value.
    error: Option<f64>,
}

impl Compared {
    /// Notes what the two sides hold after a step.
    pub fn follow(&mut self, got: &Tensor, expected: &Tensor, tolerance: &Tolerance) {
        let Slack { is_wide, error } = Slack::of(got, expected, tolerance);
        self.steps += 1;
        self.is_tight |= !is_wide;
        self.has_differed |= !got.is_identical(expected);
        if let Tolerance::AtolRtol { atol, rtol } =
            Tolerance::for_dtype(got.dtype().coarser(expected.dtype()))
        {
            let far = Tolerance::AtolRtol { atol: FAR * atol, rtol: FAR * rtol };
            self.is_far |= !passes(got, expected, &far, &TensorFilter::default());
        }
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
            Compared { is_far: true, .. } => Some(format!(
                "`{name}` has an error of over {FAR} times the default tolerance; if that is drift, `.resync()` needs no wider one"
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
        if self.tensors.values().all(|tensor| tensor.steps < 2) {
            notices.push(
                "it compared one step, so no step started from the state that another left".into(),
            );
        }
        if self.has_same_types && self.tensors.values().all(|tensor| !tensor.has_differed) {
            notices.push("the reference is made of the network's own types and matches it in every bit, so it may be no second opinion".into());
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
