//! Words for the faults that lie in one operation.

use ruda_test_engine::cube::Agent;
use ruda_test_engine::fault::{Fault, Witness};
use ruda_test_engine::language::{Diagnosis, Nouns};
use ruda_test_engine::program::{Action, Hazard, Space};

use super::{Reporter, Words};

impl Reporter<'_> {
    pub(super) fn simple(&self, at: Witness, fault: Fault) -> Words {
        let (job, Nouns { unit, plane, cube }) = (self.job(), self.nouns());
        let memory = self.name_at(at.site).unwrap_or_default();
        let (verb, mut element, mut other) = (self.verb(at), None, None);
        let hoist = format!(
            "move the barrier out of the branch, loop or early exit that differs between {unit}s, \
             and guard only the accesses"
        );
        let (summary, role, fix) = match fault {
            Fault::Misaligned { index, byte, needed } => {
                let index = self.shown(at.site, index);
                element = Some(index);
                let summary = format!(
                    "{verb} of {} needs an address that is a multiple of {needed} bytes, but lies \
                     {} past one",
                    self.element(at.site, index),
                    byte % needed
                );
                let fix = match self.space(at.site) {
                    Some(Space::Shared) => self.advise(Diagnosis::MisalignedShared),
                    _ => "use narrower vectors where the start of the data is not aligned, or \
                          align it"
                        .into(),
                };
                (summary, &*verb, fix)
            }
            Fault::InAGap { byte } => {
                let index = self.index_at(at.site, byte);
                element = Some(index);
                (
                    format!(
                        "{verb} of {}, which lies in a gap between the elements of that view",
                        self.element(at.site, index)
                    ),
                    &*verb,
                    self.advise(Diagnosis::Unguarded),
                )
            }
            Fault::Regrouped { start, width } => {
                element = Some(start);
                let first = self.element(at.site, start);
                (
                    format!(
                        "a slice that starts at {first} is regrouped by {width}, so its start is \
                         rounded down"
                    ),
                    &*verb,
                    "choose a vector size that divides the slice's start and the row stride".into(),
                )
            }
            Fault::WildPointer { address } => (
                format!(
                    "{verb} through the pointer {address:#x}, which lies in no memory that the \
                     kernel was given"
                ),
                &*verb,
                "check that the pointer is set, and that what it points to is among the launch's \
                 arguments"
                    .into(),
            ),
            Fault::AbsentMember { absent, mask } => (
                format!(
                    "{unit} {} is in the mask {mask:#010x} of a {plane} operation, and neither \
                     reaches it nor ends",
                    job.unit_position(absent)
                ),
                "reached",
                self.advise(Diagnosis::WrongMask),
            ),
            Fault::NotAMember { mask } => (
                format!(
                    "a {unit} reaches a {plane} operation whose mask {mask:#010x} leaves it out"
                ),
                "reached",
                self.advise(Diagnosis::WrongMask),
            ),
            Fault::MatrixStart { past, needed } => (
                format!(
                    "a matrix needs an address that is a multiple of {needed} bytes, but lies \
                     {past} past one"
                ),
                &*verb,
                "align the array, and start each tile at such a multiple".into(),
            ),
            Fault::MatrixStride { bytes, needed } => (
                format!(
                    "the rows of a matrix{} lie {bytes} bytes apart, not a multiple of {needed}",
                    self.name_at(at.site).map(|name| format!(" in {name}")).unwrap_or_default()
                ),
                &*verb,
                "pad the rows, or stage the tile in shared memory".into(),
            ),
            Fault::BarrierNotInitialized => (
                "a barrier object is used before it is initialized".into(),
                "used",
                self.advise(Diagnosis::UninitializedBarrier),
            ),
            Fault::Diverged { arrived, absent, elsewhere } => {
                let there = |site| Witness { site, agent: Agent::Unit(absent), ..at };
                other = elsewhere.map(|site| self.access("another barrier reached", there(site)));
                let fate = if other.is_some() { "waits at another" } else { "ends without it" };
                let (absent, units) = (job.unit_position(absent), self.program().units());
                let fix = match self.site(at.site).action {
                    Action::Undefined(hazard) => self.advise(Diagnosis::Undefined(hazard)),
                    _ => hoist,
                };
                (
                    format!(
                        "only {arrived} of {units} {unit}s reach a barrier; {unit} {absent} {fate}"
                    ),
                    "reached",
                    fix,
                )
            }
            Fault::PlaneDiverged { absent } => {
                let ([barrier, rule], absent) = (
                    self.launch.kernel.dialect.describe(Hazard::PlaneBarrier),
                    job.unit_position(absent),
                );
                (
                    format!(
                        "{unit} {absent} goes on without a {barrier} that others of its {plane} \
                         reach, which {rule}"
                    ),
                    "reached",
                    hoist,
                )
            }
            Fault::WaitsForCube => (
                format!(
                    "a {cube} waits for another that has not started, so it depends on the order \
                     in which {cube}s run"
                ),
                "waited",
                self.advise(Diagnosis::WaitsForCube),
            ),
            Fault::NotRetried { byte } => {
                let index = self.index_at(at.site, byte);
                element = self.outermost(at.site, index);
                let part = self.part(at.site, index);
                (
                    format!(
                        "a weak compare-exchange on {part} may fail though the values are equal, \
                         and is not tried again"
                    ),
                    "failed",
                    self.advise(Diagnosis::NotRetried),
                )
            }
            Fault::BoundTwice { other: site } => {
                let first = self.name_at(site).unwrap_or_default();
                let declared = |site| self.access_by_anyone("declared", Witness { site, ..at });
                return Words {
                    place: self.place(at.site),
                    element: None,
                    summary: format!(
                        "`{first}` and `{memory}` are writable and are bound to the same bytes"
                    ),
                    accesses: vec![declared(site), declared(at.site)],
                    fix: self.advise(Diagnosis::BoundTwice),
                };
            }
            Fault::WaitsForEver => {
                let mut fix =
                    String::from("check who should write it, and that they can get there");
                if job.hardware.planes_in_lockstep {
                    fix += &self.advise(Diagnosis::WaitsInLockstep);
                }
                (
                    "a loop waits for an atomic that nothing is left to change".into(),
                    "still looping",
                    fix,
                )
            }
            Fault::NarrowOffset { factors: [a, b] } => (
                format!(
                    "a 32-bit product, here {a} × {b}, grows with the sizes and is only then \
                     widened into a 64-bit address, so it overflows past 2³¹ or 2³² elements"
                ),
                "multiplied",
                self.advise(Diagnosis::NarrowOffset),
            ),
            Fault::PartialPlane { active } => (
                format!(
                    "only {active} of a {plane}'s {} {unit}s reach a matrix operation",
                    job.hardware.plane_size
                ),
                "reached",
                format!(
                    "branch on whole {plane}s only, and make the {cube} a multiple of the \
                     {plane}'s size"
                ),
            ),
            Fault::UnevenPlane => (
                format!(
                    "the {unit}s of a {plane} give a matrix operation different addresses or \
                     strides"
                ),
                "reached",
                self.advise(Diagnosis::UnevenMatrix),
            ),
            Fault::Deadlock => (
                format!("{unit}s wait on a barrier object whose phase can never complete"),
                "waited on",
                format!("make its arrival count match the {unit}s that arrive in each phase"),
            ),
            _ => (
                format!("a {cube} passed its budget of {} steps", job.options.limits.steps),
                "still looping",
                "if the loop should end, check its condition; if it is only long, raise \
                 `step-limit` under [sim], or RUDA_TEST_SIM_STEP_LIMIT"
                    .into(),
            ),
        };
        let accesses = [self.access(role, at)].into_iter().chain(other).collect();
        Words { place: self.place(at.site), element, summary, accesses, fix }
    }
}
