//! What a case that passed has shown of one output.

use ruda_test_tensor::oracle::{Proof, Roundings};

use crate::looseness::Looseness;

/// How much a pass proves, weakest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::check) enum Worth {
    Empty,
    #[default]
    Unjudged,
    OwnDevice,
    NoCube,
    OutOfRange,
    NoValue,
    FewSamples,
    OnlyNan,
    NotFinite,
    Unbounded,
    TooLoose,
    /// The right answer is all zeros, which even a useless tolerance would ask for.
    Trivial,
    Telling,
}

impl From<Proof> for Worth {
    fn from(proof: Proof) -> Self {
        match proof {
            Proof::Empty => Self::Empty,
            Proof::NoValue => Self::NoValue,
            Proof::OnlyNan => Self::OnlyNan,
            Proof::Unbounded => Self::Unbounded,
            Proof::TooLoose => Self::TooLoose,
            Proof::Trivial => Self::Trivial,
            Proof::Telling => Self::Telling,
        }
    }
}

impl Worth {
    /// Why it proves nothing, if it does not.
    pub fn vacuity(self) -> Option<&'static str> {
        Some(match self {
            Self::Empty => "the output is empty",
            Self::Unjudged => "no property reads the output, and nothing else judges it",
            Self::OwnDevice => "`.same_on(..)` compares the device with itself",
            Self::NoCube => "no kernel ran",
            Self::OutOfRange => "a value leaves its type's range at every scale",
            Self::NoValue => "the reference gives no element a value",
            Self::FewSamples => "there are too few samples to judge a distribution",
            Self::OnlyNan => "the output is all NaN",
            Self::NotFinite => "the output holds no finite number",
            Self::Unbounded => "no bound can be derived",
            Self::TooLoose => "an all-zero output would pass too",
            Self::Trivial | Self::Telling => return None,
        })
    }

    /// Whether the output was compared, and so loosely that a wrong value could have passed.
    pub fn is_lax(self) -> bool {
        matches!(self, Self::Unbounded | Self::TooLoose)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::check) struct Evidence {
    pub worth: Worth,
    pub elements: usize,
    /// The elements of which the reference promises nothing.
    pub unbounded: usize,
    /// The elements that are `Real::ANY`.
    pub free: usize,
    /// The samples that were taken from it, if it is judged as random.
    pub samples: Option<usize>,
    pub roundings: Roundings,
    /// The largest share of its derived bound that an error took.
    pub worst: f64,
    /// Which wrong answers the reference would have passed, or with none, its peers.
    pub looseness: Looseness,
    /// A property has read it.
    pub has_property: bool,
    /// It was compared with nothing but a second run of itself.
    pub is_only_repeated: bool,
    /// It has elements, and no reference says what they should be.
    pub lacks_reference: bool,
}

impl Evidence {
    /// Adds what agreeing with a peer proves.
    pub fn add_peer(&mut self, (worth, looseness): (Worth, Looseness), is_rerun: bool) {
        // A kernel that is always wrong in the same way agrees with its second run, so that run rejects no wrong answer.
        if !is_rerun {
            self.looseness.join(looseness);
        }
        if worth.vacuity().is_none() {
            self.is_only_repeated =
                is_rerun && (self.is_only_repeated || self.worth.vacuity().is_some());
        }
        self.worth = self.worth.max(worth);
    }

    /// Whatever the output holds, no kernel put it there.
    pub fn ran_no_cube(&mut self) {
        if self.worth != Worth::Empty {
            *self = Self { worth: Worth::NoCube, elements: self.elements, ..Self::default() };
        }
    }
}
