//! Words for a race.

use ruda_test_engine::cube::Agent;
use ruda_test_engine::fault::Witness;
use ruda_test_engine::program::{SiteId, Space};

use super::{Reporter, Words};
use crate::language::Language;

impl Reporter<'_> {
    pub(super) fn race(
        &self,
        earlier: Witness,
        later: Witness,
        byte: usize,
        same_value: bool,
    ) -> Words {
        let sites = [earlier, later].map(|at| self.site(at.site));
        let is_in_a_vector = sites.iter().any(|site| site.is_implied);
        let (who, fix) = match earlier.cube == later.cube {
            true => self.within_a_cube(earlier, later),
            false => ("two cubes", self.between_cubes(earlier, later)),
        };
        let index = self.index_at(later.site, byte);
        let part = self.part(later.site, index);
        let (summary, fix) = if is_in_a_vector {
            (
                format!("{who} store to different components of the vector that holds {part},"),
                "a store to one component may rewrite the whole vector; let one invocation store all of it, or declare an array of scalars",
            )
        } else if sites.iter().all(|site| site.action.is_atomic()) {
            (format!("the result depends on which of {who} accesses the atomic {part} first,"), fix)
        } else {
            let what = if same_value { "write the same value to" } else { "access" };
            (format!("{who} {what} {part}"), fix)
        };
        Words {
            place: self.place(later.site),
            element: self.outermost(later.site, index),
            summary: summary + " with nothing to order them",
            accesses: [earlier, later].map(|at| self.access(&self.verb(at), at)).into(),
            fix: fix.into(),
        }
    }

    /// An atomic `store` that writes back what a `load` gave, over another unit's `earlier` write.
    pub(super) fn lost_update(
        &self,
        earlier: Witness,
        load: SiteId,
        store: Witness,
        byte: usize,
    ) -> Words {
        let index = self.index_at(store.site, byte);
        let other = if earlier.cube == store.cube { "unit" } else { "cube" };
        let accesses = [Witness { site: load, ..store }, earlier, store];
        Words {
            place: self.place(store.site),
            element: self.outermost(store.site, index),
            summary: format!(
                "another {other} can write {} between an atomic load and the store that depends on it, and that update is then lost",
                self.part(store.site, index)
            ),
            accesses: accesses.map(|at| self.access(&self.verb(at), at)).into(),
            fix: self.pick(
                "make it one update, such as `fetch_add` or `fetch_max`, or a loop of `compare_exchange_weak`",
                "make it one update, such as `atomicAdd` or `atomicMax`, or a loop of `atomicCompareExchangeWeak`",
            ).into(),
        }
    }

    /// Whether one of two accesses is the read of the other's `x = x + ..`.
    fn is_update(&self, earlier: Witness, later: Witness) -> bool {
        let [first, second] = [earlier, later].map(|at| {
            self.program().source.spelled(self.site(at.site).statement, &|place| self.name(place))
        });
        let updates = |read: &str, write: &str| write.starts_with(&format!("{read} = {read} "));
        updates(&first, &second) || updates(&second, &first)
    }

    /// The fix for a race between two cubes.
    fn between_cubes(&self, earlier: Witness, later: Witness) -> &'static str {
        let has_fences = self.job.hardware.orders_cubes;
        let passes_data =
            !self.is_update(earlier, later) && self.program().buffers().any(|memory| memory.atomic);
        if [earlier, later].iter().all(|at| self.site(at.site).action.is_atomic()) {
            "cubes run in any order; set the atomic before the launch, and read its total in a later one"
        } else if self.program().fences && !has_fences {
            "this device lacks `device_memory_scope`, so nothing orders two cubes; use two launches there"
        } else if passes_data && has_fences {
            "to pass data between cubes, call `sync_storage()` before the atomic that announces it, and after the one that sees it"
        } else if passes_data {
            self.pick(
                "nothing on this device orders two cubes; keep the data in atomics, or use two launches",
                "nothing in WGSL orders two workgroups; keep the data in atomics, or use two launches",
            )
        } else {
            "give each cube its own elements, use atomics, or split the work into two launches"
        }
    }

    /// Who races within one cube, and the fix.
    fn within_a_cube(&self, earlier: Witness, later: Witness) -> (&'static str, &'static str) {
        let hardware = &self.job.hardware;
        let is_global = self.space(later.site) == Some(Space::Global);
        let [first, second] = [earlier, later].map(|at| at.agent.unit(hardware.plane_size));
        let are_atomic = [earlier, later].iter().all(|at| self.site(at.site).action.is_atomic());
        if matches!(earlier.agent, Agent::Copy(_)) {
            (
                "an asynchronous copy and a unit",
                "wait on the copy's `Barrier` first; `sync_cube()` does not complete a copy",
            )
        } else if self.is_update(earlier, later) {
            ("two units", "units update one element together; use an atomic, or let one unit do it")
        } else if earlier.site == later.site && self.site(later.site).action.writes() {
            ("two units", "give each unit its own element, let one unit write, or use an atomic")
        } else if is_global && !hardware.cube_barrier_orders_global {
            (
                "two units",
                self.pick(
                    "put `sync_storage()` between the two; on this device `sync_cube()` orders shared memory only",
                    "put `storageBarrier()` between the two; `workgroupBarrier()` and `subgroupBarrier()` order workgroup memory only",
                ),
            )
        } else if self.language == Language::Wgsl {
            (
                "two units",
                "put `workgroupBarrier()` between the two, where every invocation reaches it; a subgroup need not run in lockstep, and `storageBarrier()` does not order workgroup memory",
            )
        // Planes run in turn among atomics, so the first two to race are neighbours wherever the rest are.
        } else if first / hardware.plane_size == second / hardware.plane_size && !are_atomic {
            (
                "two units of one plane",
                "put `sync_plane()` or `sync_cube()` between the two; a plane need not run in lockstep",
            )
        } else {
            (
                "two units",
                "put `sync_cube()` between the two, where every unit of the cube reaches it",
            )
        }
    }
}
