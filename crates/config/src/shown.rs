//! The settings in effect, as text, each with where it came from.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use ruda_test_records::Shard;
use ruda_test_tensor::{TensorFilter, View};

use crate::settings::Policy;

pub(crate) const POLICIES: [(&str, Policy); 3] =
    [("correct", Policy::Correct), ("strict", Policy::Strict), ("fail-if-run", Policy::FailIfRun)];

pub(crate) const VIEWS: [(&str, View); 2] = [("table", View::Table), ("lines", View::Lines)];

/// One setting in effect.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Setting {
    pub section: &'static str,
    pub name: &'static str,
    pub value: String,
    pub origin: Origin,
}

/// Where a setting's value came from.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Origin {
    Default,
    File(PathBuf),
    Variable(&'static str),
}

/// A value, as its variable would spell it.
pub(crate) trait Shown {
    fn shown(&self) -> String;
}

macro_rules! displayed {
    ($($ty:ty),*) => {$(
        impl Shown for $ty {
            fn shown(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

displayed!(bool, u64, usize, NonZeroUsize, String, TensorFilter, Shard);

impl Shown for Policy {
    fn shown(&self) -> String {
        POLICIES.iter().filter(|(_, policy)| policy == self).map(|(name, _)| *name).collect()
    }
}

impl Shown for View {
    fn shown(&self) -> String {
        VIEWS.iter().filter(|(_, view)| view == self).map(|(name, _)| *name).collect()
    }
}

impl Shown for PathBuf {
    fn shown(&self) -> String {
        self.display().to_string()
    }
}

impl<T: Shown> Shown for Option<T> {
    fn shown(&self) -> String {
        self.as_ref().map_or(String::new(), T::shown)
    }
}

impl<T: ToString> Shown for Vec<T> {
    fn shown(&self) -> String {
        self.iter().map(T::to_string).collect::<Vec<_>>().join(",")
    }
}
