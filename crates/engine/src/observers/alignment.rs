//! Finds vectors, matrices and copies that are not aligned as the hardware needs.

use crate::cube::Agent;
use crate::event::{Event, Indexing, Now, Observer};
use crate::fault::{Fault, Faults};
use crate::job::Job;
use crate::program::{Fragment, FragmentId, Instr, Place, Tile};

pub(super) struct Alignment<'a> {
    job: &'a Job<'a>,
    /// Every memory starts where any element may, so that all its elements are aligned.
    are_elements_aligned: bool,
}

impl Observer for Alignment<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        match (event, now.instr) {
            (Event::Step, Instr::Matrix { op, .. }) if let Some((fragment, tile)) = op.moved() => {
                self.check_stride(fragment, tile, now, faults)
            }
            (Event::Index(indexing), _)
                if indexing.alignment.is_some() && indexing.inside.is_some() => {}
            (Event::Index(indexing), _) if indexing.alignment.is_some() => {
                self.check_each(indexing, now, faults)
            }
            (Event::Index(indexing), instr) => {
                let is_element = !matches!(instr, Instr::Matrix { .. } | Instr::Copy(_));
                let is_aligned = now.shortcuts && is_element && self.are_elements_aligned;
                if !is_aligned || indexing.index.regrouped.is_some() {
                    self.check_each(indexing, now, faults);
                }
            }
            _ => {}
        }
    }
}

impl<'a> Alignment<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        let most = job.hardware.vector_alignment.max(size_of::<u64>());
        let are_elements_aligned =
            job.buffers.iter().all(|window| window.start.is_multiple_of(most))
                && job.program().memories.iter().all(|memory| memory.address.is_multiple_of(most));
        Self { job, are_elements_aligned }
    }

    #[inline]
    fn of_matrix(&self, fragment: FragmentId) -> usize {
        self.job.hardware.matrix_alignment.max(self.job.program().fragments[fragment.0].ty.size())
    }

    /// What an instruction needs of an access to elements of this size.
    #[inline]
    fn needed(&self, instr: &Instr, element: usize) -> usize {
        let vector = (1 << element.trailing_zeros()).min(self.job.hardware.vector_alignment);
        match instr {
            Instr::Load { ty, .. } | Instr::Store { ty, .. } => vector.max(ty.size()),
            Instr::Atomic(atomic) => vector.max(atomic.ty.size()),
            Instr::Copy(copy) => copy.block.unwrap_or(self.job.program().scalar_size(instr)),
            Instr::Matrix { op, .. } => op.moved().map_or(1, |(fragment, tile)| {
                let Fragment { ty, rows, columns } = self.job.program().fragments[fragment.0];
                let line = ty.size() * if tile.transposed { rows } else { columns };
                self.job.hardware.matrix_start_alignment.min(line).max(self.of_matrix(fragment))
            }),
            _ => 1,
        }
    }

    #[inline]
    fn check_stride(&self, fragment: FragmentId, tile: &Tile, now: Now, faults: &mut Faults) {
        let (size, needed) = (self.job.hardware.plane_size, self.of_matrix(fragment) as u64);
        for units in now.active.planes(size).filter(|units| units.len() == size) {
            let first = usize::from(units[0]);
            let scalar = self.job.program().fragments[fragment.0].ty.size() as u64;
            let bytes = now.registers.get(tile.stride, first) * scalar;
            if !bytes.is_multiple_of(needed) {
                faults.record(
                    tile.address.site,
                    Agent::Plane(first / size),
                    Fault::MatrixStride { bytes, needed },
                );
            }
        }
    }

    #[inline]
    fn check_each(&self, indexing: &Indexing, now: Now, faults: &mut Faults) {
        let program = self.job.program();
        let base = match program.sites[indexing.site.0].place {
            Some((Place::Memory(memory), _)) => program.memories[memory.0].address,
            _ => 0,
        };
        let bytes = indexing.bytes.map(|(start, size)| {
            let needed = indexing.alignment.unwrap_or_else(|| self.needed(now.instr, size));
            ((base + start) as u64, size as u64, needed as u64)
        });
        // Either every element is aligned, or it is worth looking at each.
        let bytes = bytes.filter(|(start, size, needed)| {
            !(now.shortcuts && (start | size).is_multiple_of(*needed) && needed.is_power_of_two())
        });
        if bytes.is_none() && indexing.index.regrouped.is_none() {
            return;
        }
        for agent in indexing.agents() {
            let unit = agent.unit(self.job.hardware.plane_size);
            if let Some((start, width)) = indexing.index.regrouped
                && let start = now.registers.get(start, unit)
                && !start.is_multiple_of(width.into())
            {
                faults.record(indexing.site, agent, Fault::Regrouped { start, width });
            }
            let index = now.registers.get(indexing.index.at, unit);
            if let Some((start, size, needed)) = bytes.filter(|_| indexing.fits(index))
                && let byte = start + index * size
                && !byte.is_multiple_of(needed)
            {
                faults.record(indexing.site, agent, Fault::Misaligned { index, byte, needed });
            }
        }
    }
}
