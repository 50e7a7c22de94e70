//! What the comparisons of a lockstep run have shown.

use std::collections::BTreeMap;

use ruda_test_tensor::{Tensor, Tolerance};

use crate::NoticeCode::{NothingCompared, OutputUnjudged, StartPasses};
use crate::looseness::{Looseness, Survival};
use crate::notice::Facts;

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
    /// In some step, it held numbers that zeros would not have matched.
    pub is_telling: bool,
    /// What the reference first held: a field before any step, and an output after its first.
    pub start: Option<Tensor>,
    looseness: Looseness,
}

impl Compared {
    /// Notes what the two sides hold after a step.
    pub fn follow(&mut self, got: &Tensor, expected: &Tensor, tolerance: &Tolerance) {
        self.looseness.add(got.dtype(), (expected, tolerance), self.start.as_ref());
        self.start.get_or_insert_with(|| expected.clone());
    }
}

impl Evidence {
    /// What a run that has passed did not check.
    pub fn facts(&self) -> Facts {
        let fact = |(name, tensor): (&String, &Compared)| match tensor.is_telling {
            true => {
                tensor.looseness.notice().map(|(code, fact)| (code, format!("`{name}` {fact}")))
            }
            false => Some((
                NothingCompared,
                format!(
                    "`{name}` was empty, all NaN, or within its tolerance of zero in every step"
                ),
            )),
        };
        let mut facts = Facts::from_iter(self.tensors.iter().filter_map(fact));
        if self.telling().all(|tensor| tensor.looseness.start == Survival::Right) {
            facts.push((StartPasses, "the values that were compared never changed".into()));
        }
        facts.extend(self.unmatched.iter().map(|name| {
            (OutputUnjudged, format!("`{name}` was not compared, since the reference lacks it; add it, or say `.leave_out(..)`"))
        }));
        facts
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
