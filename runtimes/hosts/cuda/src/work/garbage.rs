//! Launches on memory that nothing has written yet, as programs make to warm a card up.
//!
//! Such a launch does no harm if its outputs are written again before anything uses them. So those count as unwritten, and its findings
//! wait. They are reported once the outputs are used, or are still unwritten as they are freed or the program ends.

use std::collections::BTreeMap;

use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_sim::engine::observers::{Touch, Touched};
use ruda_test_sim::{Finding, fault_binding};

use crate::host::Host;
use crate::memory::Owed;

impl Host {
    /// Takes the findings that wait on an allocation, unless all that their launch wrote there has been written again.
    pub(crate) fn take_owed(&mut self, start: u64) -> Vec<Finding> {
        let allocation = self.memory.at(start);
        let owed = allocation
            .owed
            .take()
            .filter(|it| it.runs.iter().any(|run| !allocation.part(run.clone()).is_written()));
        owed.map(|it| it.findings).unwrap_or_default()
    }

    /// Reports them.
    pub(crate) fn settle(&mut self, start: u64) {
        let findings = self.take_owed(start);
        self.current.findings.extend(findings);
    }

    /// Gives those of a launch's findings that do not wait. One about garbage that an earlier launch left gives way to that launch's.
    pub(super) fn defer(
        &mut self,
        findings: Vec<Finding>,
        starts: &[Option<u64>],
        touched: &BTreeMap<u64, Touched>,
    ) -> Vec<Finding> {
        let input = |it: &Finding| {
            fault_binding(it)
                .and_then(|binding| starts[binding])
                .filter(|_| it.kind == FindingKind::Uninitialized)
        };
        let is_blank = |start| self.memory.all[&start].is_blank();
        let outputs = Vec::from_iter(
            touched
                .iter()
                .map(|(&start, runs)| (start, &runs[Touch::Write as usize]))
                .filter(|(_, runs)| !runs.is_empty()),
        );
        // Nothing shows whether the program reads memory that it shares, nor what an atomic has mixed the garbage into.
        let can_wait = !findings.is_empty()
            && findings.iter().all(|it| input(it).is_some_and(is_blank))
            && !outputs.is_empty()
            && outputs.iter().all(|(start, _)| !self.memory.all[start].kind.is_shared())
            && touched.values().all(|runs| runs[Touch::AtomicWrite as usize].is_empty());
        let traced = findings.into_iter().flat_map(|own| {
            let earlier = input(&own).map(|start| self.take_owed(start)).unwrap_or_default();
            if earlier.is_empty() { vec![own] } else { earlier }
        });
        let findings = Vec::from_iter(traced);
        if !can_wait {
            return findings;
        }
        for (start, runs) in outputs {
            self.memory.at(start).owe(Owed { findings: findings.clone(), runs: runs.clone() });
        }
        Vec::new()
    }
}
