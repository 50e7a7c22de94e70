//! Words for a race.

use ruda_test_engine::cube::Agent;
use ruda_test_engine::fault::Witness;
use ruda_test_engine::program::Space;

use super::{Reporter, Words};
use crate::kernel::Language;

impl Reporter<'_> {
    pub(super) fn race(
        &self,
        earlier: Witness,
        later: Witness,
        byte: usize,
        same_value: bool,
    ) -> Words {
        let accesses = [earlier, later].map(|at| self.access(&self.verb(at), at));
        let is_global = self.space(later.site) == Some(Space::Global);
        let both_write = [earlier, later].iter().all(|at| self.site(at.site).action.writes());
        let statements = [earlier, later].map(|at| {
            self.program().source.spelled(self.site(at.site).statement, &|place| self.name(place))
        });
        let updates = |read: &str, write: &str| write.starts_with(&format!("{read} = {read} "));
        let is_update =
            updates(&statements[0], &statements[1]) || updates(&statements[1], &statements[0]);
        let has_fences = self.job.hardware.orders_cubes;
        let (who, fix) = if earlier.cube != later.cube && self.program().fences && !has_fences {
            (
                "two cubes",
                "this device lacks `device_memory_scope`, so nothing orders two cubes; use two launches there",
            )
        } else if earlier.cube != later.cube
            && !is_update
            && self.program().buffers().any(|memory| memory.atomic)
        {
            (
                "two cubes",
                self.pick(
                    "to pass data between cubes, call `sync_storage()` before the atomic that announces it, and after the one that sees it",
                    "nothing in WGSL orders two workgroups, not even `storageBarrier()`; keep the data in atomics, or use two launches",
                ),
            )
        } else if earlier.cube != later.cube {
            (
                "two cubes",
                "give each cube its own elements, use atomics, or split the work into two launches",
            )
        } else if matches!(earlier.agent, Agent::Copy(_)) {
            (
                "an asynchronous copy and a unit",
                "wait on the copy's `Barrier` first; `sync_cube()` does not complete a copy",
            )
        } else if is_update {
            ("two units", "units update one element together; use an atomic, or let one unit do it")
        } else if both_write && earlier.site == later.site {
            ("two units", "give each unit its own element, let one unit write, or use an atomic")
        } else if is_global && !self.job.hardware.cube_barrier_orders_global {
            (
                "two units",
                self.pick(
                    "put `sync_storage()` between the two; on this device `sync_cube()` orders shared memory only",
                    "put `storageBarrier()` between the two; `workgroupBarrier()` orders workgroup memory only",
                ),
            )
        } else if self.language == Language::Wgsl {
            (
                "two units",
                "put `workgroupBarrier()` between the two, where every invocation reaches it; a subgroup need not run in lockstep, and `storageBarrier()` does not order workgroup memory",
            )
        } else if accesses[0].plane == accesses[1].plane {
            (
                "two units of one plane",
                "put `sync_plane()` or `sync_cube()` between the two; a plane need not run in lockstep",
            )
        } else {
            (
                "two units",
                "put `sync_cube()` between the two, where every unit of the cube reaches it",
            )
        };
        let (index, what) = (
            self.index_at(later.site, byte),
            if same_value { "write the same value to" } else { "access" },
        );
        let summary =
            format!("{who} {what} {} with nothing to order them", self.part(later.site, index));
        Words {
            place: self.place(later.site),
            element: self.outermost(later.site, index),
            summary,
            accesses: accesses.into(),
            fix: fix.into(),
        }
    }
}
