//! Words for the faults that lie in one operation.

use ruda_test_engine::cube::Agent;
use ruda_test_engine::fault::{Fault, Witness};
use ruda_test_engine::program::Space;

use super::{Reporter, Words};
use crate::finding::Access;
use crate::hazard::Hazard;

const HOIST: &str = "move the barrier out of the branch, loop or early exit that differs between units, and guard only the accesses";

impl Reporter<'_> {
    pub(super) fn simple(&self, at: Witness, fault: Fault) -> Words {
        let (units, plane_size) = (self.program().units(), self.job.hardware.plane_size as u32);
        let memory = self.place(at.site).map(|place| self.name(place)).unwrap_or_default();
        let (verb, mut element, mut other) = (self.verb(at), None, None);
        let (summary, role, fix) = match fault {
            Fault::Misaligned { index, byte, needed } => {
                element = Some(index);
                let summary = format!(
                    "{verb} of {} needs an address that is a multiple of {needed} bytes, but lies {} past one",
                    self.element(at.site, index),
                    byte % needed
                );
                let fix = match self.space(at.site) {
                    Some(Space::Shared) => "shared arrays are packed at their own alignment; declare it with `new_aligned_slice`, and keep the offset aligned",
                    _ => "use narrower vectors where the start of the data is not aligned, or align it",
                };
                (summary, &*verb, fix)
            }
            Fault::Regrouped { start, width } => {
                element = Some(start);
                let summary = format!(
                    "a slice that starts at {} is regrouped by {width}, so its start is rounded down",
                    self.element(at.site, start)
                );
                (
                    summary,
                    &*verb,
                    "choose a vector size that divides the slice's start and the row stride",
                )
            }
            Fault::MatrixStride { bytes, needed } => (
                format!(
                    "the rows of a matrix in {memory} lie {bytes} bytes apart, not a multiple of {needed}"
                ),
                &*verb,
                "pad the rows, or stage the tile in shared memory",
            ),
            Fault::BarrierNotInitialized => (
                "a `Barrier` is used before it is initialized".into(),
                "used",
                "let one unit call `init_manual`, then call `sync_cube()`",
            ),
            Fault::Diverged { arrived, absent, elsewhere } => {
                other = elsewhere.map(|site| {
                    self.access(
                        "another barrier reached",
                        Witness { site, agent: Agent::Unit(absent), ..at },
                    )
                });
                let fate = if other.is_some() { "waits at another" } else { "ends without it" };
                let absent = self.job.unit_position(absent);
                let summary = format!(
                    "only {arrived} of {units} units reach a barrier; unit {absent} {fate}"
                );
                let fix = Hazard::of(self.site(at.site).action).map(|hazard| hazard.words(self.compiler)[2]);
                (summary, "reached", fix.unwrap_or(HOIST))
            }
            Fault::PlaneDiverged { absent } => (
                format!(
                    "unit {} goes on without a `sync_plane` that others of its plane reach, which is undefined on CUDA",
                    self.job.unit_position(absent)
                ),
                "reached",
                HOIST,
            ),
            Fault::WaitsForCube => (
                "a cube waits for another that has not started, so it depends on the order in which cubes run".into(),
                "waited",
                self.pick(
                    "no GPU promises that order; take the tile from an atomic counter and not from `CUBE_POS`, or split the work into two launches",
                    "no GPU promises that order; take the tile from an atomic counter and not from `workgroup_id`, or split the work into two launches",
                ),
            ),
            Fault::NotRetried { byte } => {
                let index = self.index_at(at.site, byte);
                element = self.outermost(at.site, index);
                let summary = format!(
                    "a weak compare-exchange on {} may fail though the values are equal, and is not tried again",
                    self.part(at.site, index)
                );
                let fix = "repeat it in a loop while `exchanged` is false and `old_value` is the value that you compared with";
                (summary, "failed", fix)
            }
            Fault::BoundTwice { other: site } => {
                let first = self.place(site).map(|place| self.name(place)).unwrap_or_default();
                let declared = |site| Access {
                    plane: None,
                    unit: None,
                    ..self.access("declared", Witness { site, ..at })
                };
                return Words {
                    place: self.place(at.site),
                    element: None,
                    summary: format!("`{first}` and `{memory}` are writable and are bound to the same bytes, which WebGPU refuses"),
                    accesses: vec![declared(site), declared(at.site)],
                    fix: "give each a range of its own, or work in place through one binding".into(),
                };
            }
            Fault::WaitsForEver => (
                "a loop waits for an atomic that nothing is left to change".into(),
                "still looping",
                match self.job.hardware.planes_in_lockstep {
                    true => "check who should write it, and that they can get there; on HIP and in WGSL no unit gets past another of its plane that is still in a loop",
                    false => "check who should write it, and that they can get there",
                },
            ),
            Fault::NarrowOffset { factors: [a, b] } => (
                format!(
                    "a 32-bit product, here {a} × {b}, grows with the sizes and is only then widened into a 64-bit address, so it overflows past 2³¹ or 2³² elements"
                ),
                "multiplied",
                "cast the factors to `usize` first, and then multiply",
            ),
            Fault::PartialPlane { active } => {
                let summary = format!(
                    "only {active} of a plane's {plane_size} units reach a matrix operation"
                );
                (
                    summary,
                    "reached",
                    "branch on whole planes only, and make the cube a multiple of the plane's size",
                )
            }
            Fault::UnevenPlane => {
                let summary =
                    "the units of a plane give a matrix operation different addresses or strides"
                        .into();
                (
                    summary,
                    "reached",
                    "derive them from `PLANE_POS` and `PLANE_DIM`, not from a fixed plane size",
                )
            }
            Fault::Deadlock => (
                "units wait on a `Barrier` whose phase can never complete".into(),
                "waited on",
                "make its arrival count match the units that arrive in each phase",
            ),
            _ => {
                let summary =
                    format!("a cube passed its budget of {} steps", self.job.options.limits.steps);
                (
                    summary,
                    "still looping",
                    "if the loop should end, check its condition; if it is only long, raise `step-limit` under [sim], or RUDA_TEST_SIM_STEP_LIMIT",
                )
            }
        };
        let accesses = [self.access(role, at)].into_iter().chain(other).collect();
        Words { place: self.place(at.site), element, summary, accesses, fix: fix.into() }
    }
}
