//! Words for a race.

use ruda_test_engine::cube::Agent;
use ruda_test_engine::fault::Witness;
use ruda_test_engine::language::{Diagnosis, Nouns};
use ruda_test_engine::program::{Flavor, SiteId, Space};

use super::{Reporter, Words};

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
            false => (format!("two {}s", self.nouns().cube), self.between_cubes(earlier, later)),
        };
        let index = self.index_at(later.site, byte);
        let part = self.part(later.site, index);
        let (summary, fix) = if is_in_a_vector {
            (
                format!("{who} store to different components of the vector that holds {part},"),
                self.advise(Diagnosis::VectorComponents),
            )
        } else if self.are_atomic(earlier, later) {
            let kind = if sites.iter().all(|site| site.flavor == Flavor::Volatile) {
                "volatile"
            } else {
                "atomic"
            };
            (format!("the result depends on which of {who} accesses the {kind} {part} first,"), fix)
        } else {
            let what = if same_value { "write the same value to" } else { "access" };
            (format!("{who} {what} {part}"), fix)
        };
        Words {
            place: self.place(later.site),
            element: self.outermost(later.site, index),
            summary: summary + " with nothing to order them",
            accesses: [earlier, later].map(|at| self.access(&self.verb(at), at)).into(),
            fix,
        }
    }

    /// Describes an atomic `store` that depends on an atomic `load`, and overwrites another unit's `earlier` write.
    pub(super) fn lost_update(
        &self,
        earlier: Witness,
        load: SiteId,
        store: Witness,
        byte: usize,
    ) -> Words {
        let index = self.index_at(store.site, byte);
        let other = if earlier.cube == store.cube { self.nouns().unit } else { self.nouns().cube };
        let accesses = [Witness { site: load, ..store }, earlier, store];
        Words {
            place: self.place(store.site),
            element: self.outermost(store.site, index),
            summary: format!(
                "another {other} can write {} between an atomic load and the store that depends on it, and that update is then lost",
                self.part(store.site, index)
            ),
            accesses: accesses.map(|at| self.access(&self.verb(at), at)).into(),
            fix: self.advise(Diagnosis::LostUpdate),
        }
    }

    fn are_atomic(&self, earlier: Witness, later: Witness) -> bool {
        [earlier, later].iter().all(|at| self.site(at.site).action.is_atomic())
    }

    /// Whether one of two accesses is the read of the other's `x = x + ..`.
    fn is_update(&self, earlier: Witness, later: Witness) -> bool {
        let ([first, second], source) =
            ([earlier, later].map(|at| self.site(at.site).statement), &self.program().source);
        source.is_update(first, second) || source.is_update(second, first)
    }

    /// The fix for a race between two cubes.
    fn between_cubes(&self, earlier: Witness, later: Witness) -> String {
        let (cube, has_fences) = (self.nouns().cube, self.program().fences);
        let passes_data =
            !self.is_update(earlier, later) && self.program().buffers().any(|memory| memory.atomic);
        if [earlier, later].iter().any(|at| self.site(at.site).flavor == Flavor::CubeScoped) {
            self.advise(Diagnosis::NarrowScope)
        } else if self.are_atomic(earlier, later) {
            format!(
                "{cube}s run in any order; set the atomic before the launch, and read its total in a later one"
            )
        } else if !self.job().hardware.orders_cubes && (has_fences || passes_data) {
            self.advise(Diagnosis::UnorderedCubes { has_fences })
        } else if passes_data {
            self.advise(Diagnosis::MissingFence)
        } else {
            format!(
                "give each {cube} its own elements, use atomics, or split the work into two launches"
            )
        }
    }

    /// Who races within one cube, and the fix.
    fn within_a_cube(&self, earlier: Witness, later: Witness) -> (String, String) {
        let (hardware, Nouns { unit, plane, .. }) = (&self.job().hardware, self.nouns());
        let [first, second] =
            [earlier, later].map(|at| at.agent.unit(hardware.plane_size) / hardware.plane_size);
        let two = format!("two {unit}s");
        if matches!(earlier.agent, Agent::Copy(_)) {
            (format!("an asynchronous copy and a {unit}"), self.advise(Diagnosis::UnawaitedCopy))
        } else if self.is_update(earlier, later) {
            let fix = format!(
                "{unit}s update one element together; use an atomic, or let one {unit} do it"
            );
            (two, fix)
        } else if earlier.site == later.site && self.site(later.site).action.writes() {
            (
                two,
                format!("give each {unit} its own element, let one {unit} write, or use an atomic"),
            )
        } else if self.space(later.site) == Some(Space::Texture) {
            (two, self.advise(Diagnosis::MissingTextureBarrier))
        } else if self.space(later.site) == Some(Space::Global)
            && !hardware.cube_barrier_orders_global
        {
            (two, self.advise(Diagnosis::MissingStorageBarrier))
        } else {
            // Planes take turns at atomics, so the first two atomics to race are in one plane even if other planes race
            // too.
            let is_in_one_plane = first == second
                && (!self.are_atomic(earlier, later)
                    || self.site(later.site).flavor == Flavor::Volatile);
            let who = if is_in_one_plane { format!("{two} of one {plane}") } else { two };
            (who, self.advise(Diagnosis::MissingBarrier { is_in_one_plane }))
        }
    }
}
