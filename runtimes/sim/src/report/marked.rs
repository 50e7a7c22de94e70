//! Words for a value that was never written, is undefined or has wrapped, and was then used.

use ruda_test_engine::fault::{Sink, Witness};
use ruda_test_engine::program::{Action, SiteId, Space};
use ruda_test_engine::taint::{Cause, Taint};

use super::{Reporter, Words};
use crate::finding::Access;
use crate::hazard::Hazard;

impl Reporter<'_> {
    /// What a marked value did at this site, and the index that it did it at.
    pub(super) fn effect(&self, site: SiteId, sink: Sink) -> (String, Option<u64>) {
        match sink {
            Sink::Branch => ("decides a branch".into(), None),
            Sink::Address { index } => {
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
        let name =
            || self.place(origin).map(|place| self.name(place)).unwrap_or_else(|| "a value".into());
        let (subject, role, fix) = match (taint.cause(), self.site(origin).action) {
            (Some(Cause::Wrapped), _) => {
                let exact = sink_index
                    .filter(|_| detail != 0)
                    .map(|index| i128::from(index) + (i128::from(detail) << 32));
                let exact = exact
                    .map(|exact| format!(" (without it, the index is {exact})"))
                    .unwrap_or_default();
                let fix = self.pick(
                    "compute the index in 64 bits (`address_type = \"u64\"`), or mask it if it is meant to wrap",
                    "keep the index within 32 bits, or mask it if it is meant to wrap",
                );
                (format!("a value that wrapped around 32 bits{exact}"), "wrapped", fix)
            }
            (Some(Cause::DividedByZero), _) => (
                "the result of an integer division by zero".into(),
                "divided by zero",
                self.pick(
                    "test the divisor, or select the result away where it is zero",
                    "test the divisor, or select the result away where it is zero\n  note: WGSL makes `x / 0` equal to `x` and `x % 0` equal to 0, which is seldom what was meant",
                ),
            ),
            #[cfg(feature = "wgsl")]
            (Some(Cause::Undefined), action)
                if let Some([what, fix]) = self.pick(None, ruda_test_wgsl::hazard_words(action)) =>
            {
                (format!("{what}, which WGSL leaves to each GPU,"), "computed", fix)
            }
            (Some(Cause::Undefined), action) if let Some(hazard) = Hazard::of(action) => {
                let [what, targets, fix] = hazard.words(self.compiler);
                (format!("{what}, which is undefined on {targets},"), "computed", fix)
            }
            (Some(Cause::Undefined), Action::Shuffle) if !self.job.hardware.shuffles_planes => (
                "a shuffle by a distance that differs between lanes, which is undefined on WGSL,"
                    .into(),
                "shuffled",
                self.pick("work out each source lane, and use `plane_shuffle`", "work out each source lane, and use `subgroupShuffle`"),
            ),
            (Some(Cause::Undefined), Action::Shuffle) => (
                format!(
                    "a plane operation without lane {detail}, which is undefined on CUDA and HIP,"
                ),
                "computed",
                "there it is made of shuffles; call it outside the branch, with a neutral value for idle units, in a cube that is a multiple of `PLANE_DIM`",
            ),
            (Some(Cause::Undefined), _) => {
                let index = self.index_at(origin, detail as usize);
                (place, element) = (self.place(origin), self.outermost(origin, index));
                (
                    format!(
                        "{}, which was written through another argument and so is undefined on CUDA, HIP and WGSL,",
                        self.part(origin, index)
                    ),
                    "accessed",
                    self.pick(
                        "compilers take two arguments to be apart; pass the second with `into_alias`, or access the memory through one of them",
                        "WebGPU refuses two bindings that overlap where one is written; access the memory through one of them",
                    ),
                )
            }
            (_, Action::Shuffle) => {
                (place, element) = (None, None);
                let fix = self.pick(
                    "select the result away where that lane is inactive or absent; take the plane's size from `PLANE_DIM`",
                    "select the result away where that lane is inactive or absent; take the subgroup's size from `@builtin(subgroup_size)`",
                );
                (
                    format!("a shuffle from lane {detail}, which is inactive or absent,"),
                    "shuffled",
                    fix,
                )
            }
            (_, Action::Metadata) => {
                (place, element) = (self.place(origin), None);
                (
                    format!("axis {detail} of {}, which has no such axis,", name()),
                    "read",
                    "pass a tensor of the rank that the kernel expects",
                )
            }
            (_, Action::Declare) => {
                (place, element) = (self.place(origin), None);
                (
                    format!("{}, which was never assigned,", name()),
                    "declared",
                    "assign it on every path before it is used",
                )
            }
            _ => {
                let index = self.index_at(origin, detail as usize);
                (place, element) = (self.place(origin), self.outermost(origin, index));
                let fix = match self.space(origin) {
                    Some(Space::Shared) => self.pick(
                        "fill every entry that is read, the tail too, and call `sync_cube()` before reading it",
                        "fill every entry that is read, and call `workgroupBarrier()` before reading it\n  note: WGSL zeroes workgroup memory, but this launch has turned that off",
                    ),
                    _ => self.pick(
                        "write it first, as new memory does not start as zeros, or select it away; if it is a gap in an input, the kernel may be ignoring strides; if it is in an output, check the order of the arguments",
                        "if it is a gap between an input's rows, pass the shader its strides, or say `.layouts(Layouts::Contiguous)` if it takes only packed rows; if it is in an output, write it first, or check the order of the bindings",
                    ),
                };
                (
                    format!("{}, which was never written,", self.scalar_at(origin, detail as usize)),
                    "read",
                    fix,
                )
            }
        };
        // The value may have come from another unit, through memory or a shuffle.
        let origin =
            Access { plane: None, unit: None, ..self.access(role, Witness { site: origin, ..at }) };
        Words {
            place,
            element,
            summary: format!("{subject} {effect}"),
            accesses: vec![origin, self.access("used", at)],
            fix: fix.into(),
        }
    }
}
