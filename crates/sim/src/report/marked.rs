//! Words for a value that was never written, is undefined or has wrapped, and was then used.

use ruda_test_engine::fault::{Sink, Witness};
use ruda_test_engine::language::Diagnosis;
use ruda_test_engine::program::{Action, Hazard, SiteId, Space};
use ruda_test_engine::taint::{Cause, Taint};

use super::{Reporter, Words};

impl Reporter<'_> {
    /// Says how a marked value was used at this site, and returns the index of that use if it has one.
    pub(super) fn effect(&self, site: SiteId, sink: Sink) -> (String, Option<u64>) {
        match sink {
            Sink::Branch => ("decides a branch".into(), None),
            Sink::Pointer => ("is used as a pointer".into(), None),
            Sink::Address { index } => {
                let index = self.shown(site, index);
                (format!("is used in the address of {}", self.part(site, index)), Some(index))
            }
            Sink::Store { index } => (format!("reaches {}", self.part(site, index)), Some(index)),
        }
    }

    pub(super) fn marked(&self, at: Witness, taint: Taint, sink: Sink) -> Words {
        let (origin, detail) = (taint.site(), taint.detail());
        let (effect, sink_index) = self.effect(at.site, sink);
        let (mut place, mut element) =
            (self.place(at.site), sink_index.and_then(|index| self.outermost(at.site, index)));
        let name = || self.name_at(origin).unwrap_or_else(|| "a value".into());
        let (subject, role, fix) = match (taint.cause(), self.site(origin).action) {
            (Some(Cause::Wrapped), _) => {
                let missing = (i128::from(detail) << 32) / self.pointee(at.site).unwrap_or(1);
                let exact =
                    sink_index.filter(|_| detail != 0).map(|index| i128::from(index) + missing);
                let exact = exact
                    .map(|exact| format!(" (without it, the index is {exact})"))
                    .unwrap_or_default();
                let subject = format!("a value that wrapped around 32 bits{exact}");
                (subject, "wrapped", self.advise(Diagnosis::WrappedIndex))
            }
            (Some(Cause::DividedByZero), _) => (
                "the result of an integer division by zero".into(),
                "divided by zero",
                self.advise(Diagnosis::DividedByZero),
            ),
            (Some(Cause::Undefined), action) => {
                let hazard = match action {
                    Action::Undefined(hazard) => hazard,
                    Action::Shuffle if self.job().hardware.shuffles_planes => {
                        Hazard::PartialReduction
                    }
                    Action::Shuffle => Hazard::UnevenShuffle,
                    _ => Hazard::Alias,
                };
                let [what, rule] = self.launch.kernel.dialect.describe(hazard);
                let (subject, role) = match hazard {
                    Hazard::PartialReduction => {
                        (format!("{what} without lane {detail}, which"), "computed")
                    }
                    Hazard::UnevenShuffle => (format!("{what}, which"), "shuffled"),
                    Hazard::Alias => {
                        let index = self.index_at(origin, detail as usize);
                        (place, element) = (self.place(origin), self.outermost(origin, index));
                        let part = self.part(origin, index);
                        (format!("{part}, which was written through {what} and so"), "accessed")
                    }
                    _ => (format!("{what}, which"), "computed"),
                };
                (format!("{subject} {rule},"), role, self.advise(Diagnosis::Undefined(hazard)))
            }
            (_, Action::Shuffle) => {
                (place, element) = (None, None);
                let subject = format!("a shuffle from lane {detail}, which is inactive or absent,");
                (subject, "shuffled", self.advise(Diagnosis::ShuffleFromIdleLane))
            }
            (_, Action::Metadata) => {
                (place, element) = (self.place(origin), None);
                let subject = format!("axis {detail} of {}, which has no such axis,", name());
                (subject, "read", "pass a tensor of the rank that the kernel expects".into())
            }
            (_, Action::Declare) => {
                (place, element) = (self.place(origin), None);
                let subject = format!("{}, which was never assigned,", name());
                // Compiled code keeps no declarations.
                let is_compiled = place.is_none() && self.program().source.is_quoted();
                (
                    subject,
                    if is_compiled { "read" } else { "declared" },
                    "assign it on every path before it is used".into(),
                )
            }
            _ => {
                let index = self.index_at(origin, detail as usize);
                (place, element) = (self.place(origin), self.outermost(origin, index));
                let fix = self.advise(match self.space(origin) {
                    _ if self
                        .memory(origin)
                        .is_some_and(|it| self.program().memories[it.0].private.is_some()) =>
                    {
                        Diagnosis::UnwrittenPrivate
                    }
                    Some(Space::Shared) => Diagnosis::UnwrittenShared,
                    _ => Diagnosis::UnwrittenGlobal,
                });
                let scalar = self.scalar_at(origin, detail as usize);
                (format!("{scalar}, which was never written,"), "read", fix)
            }
        };
        let origin = self.access_by_anyone(role, Witness { site: origin, ..at });
        let accesses = vec![origin, self.access("used", at)];
        Words { place, element, summary: format!("{subject} {effect}"), accesses, fix }
    }
}
