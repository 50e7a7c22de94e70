//! What a test tensor holds.

use ruda_test_tensor::{Distribution, Role, Source};

use crate::HostData;

/// The values of a test tensor, in logical row-major order.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum DataKind {
    /// Each element's row-major position, times `scale`.
    Arange {
        /// 1 if `None`.
        scale: Option<f64>,
    },
    /// The identity over the last two axes, which need not be square.
    Eye,
    /// All zeros.
    Zeros,
    /// Random values. A seed gives the same ones on every layout, device, platform and release.
    Random {
        /// The seed.
        seed: u64,
        /// How the values are spread.
        distribution: Distribution,
    },
    /// Evenly spaced values.
    Linspace {
        /// The first.
        start: f64,
        /// The last.
        end: f64,
    },
    /// Given values.
    Custom {
        /// One for each element.
        data: Vec<f64>,
    },
    /// The values of host data with as many elements, in any dtype.
    Host(HostData),
    /// Poison, for a tensor that the kernel must fill.
    Output,
}

impl DataKind {
    pub(super) fn role(&self, in_place: bool) -> Role {
        let source = match *self {
            Self::Output => return Role::Output,
            Self::Arange { scale } => Source::Arange { scale: scale.unwrap_or(1.0) },
            Self::Eye => Source::Eye,
            Self::Zeros => Source::Zeros,
            Self::Random { seed, distribution } => Source::Random { seed, distribution },
            Self::Linspace { start, end } => Source::Linspace { start, end },
            Self::Custom { ref data } => {
                Source::Given(HostData::from_vec([data.len()], data.clone()).0)
            }
            Self::Host(ref host) => Source::Given(host.0.clone()),
        };
        if in_place { Role::InPlace(source) } else { Role::Input(source) }
    }
}
