//! Records the faults that a program tests for itself, with [`Instr::Require`].

use super::marks::Table;
use crate::cube::Agent;
use crate::event::{Event, Now, Observer};
use crate::fault::{Fault, Faults, Sink};
use crate::program::{Instr, Rule};

pub(super) struct Rules<'a> {
    /// The marks. A value that breaks a rule because it was never written is reported as that.
    pub marks: Option<&'a Table>,
}

impl Observer for Rules<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        if let (Event::Step, Instr::Require { condition, .. }) = (event, now.instr)
            && now.registers.uniform(*condition) != Some(1)
        {
            self.check_each(now, faults);
        }
    }
}

impl Rules<'_> {
    #[inline]
    fn check_each(&self, now: Now, faults: &mut Faults) {
        let Instr::Require { rule, condition, value, site } = *now.instr else { return };
        let span = now.active.span.clone();
        if now
            .registers
            .words(condition.low, span, &mut Vec::new())
            .iter()
            .fold(true, |all, &word| all & (word != 0))
        {
            return;
        }
        for unit in now.active.iter().filter(|&unit| now.registers.get(condition, unit) == 0) {
            let taint = self.marks.map(|marks| marks.get(value, unit)).unwrap_or_default();
            let value = now.registers.get(value, unit);
            let fault = match rule {
                _ if taint.undefined().is_some() => Fault::Marked { taint, sink: Sink::Pointer },
                Rule::Allocated => Fault::WildPointer { address: value },
                Rule::WholePlane => Fault::PartialPlane { active: value as usize },
                Rule::EvenPlane => Fault::UnevenPlane,
                Rule::MatrixStart(needed) => Fault::MatrixStart {
                    past: value % u64::from(needed.max(1)),
                    needed: needed.into(),
                },
                Rule::MatrixStride(needed) => {
                    Fault::MatrixStride { bytes: value, needed: needed.into() }
                }
            };
            faults.record(site, Agent::Unit(unit), fault);
        }
    }
}
