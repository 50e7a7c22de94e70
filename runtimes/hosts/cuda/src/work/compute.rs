//! Runs the work of cuBLAS and cuRAND. Its memory is held to all that a copy's is, and its inputs must have been written.

use std::ops::Range;

use rangemap::RangeSet;
use ruda_test_sim::Ran;
use ruda_test_sim::engine::memory::unpack;
use ruda_test_sim::engine::observers::Touch;
use ruda_test_sim::engine::program::Number;

use super::turn::Turn;
use crate::computations::{Draws, Factor, Matrices, Product};
use crate::findings::Role;
use crate::host::Host;
use crate::memory::Owed;
use crate::status::Result;

const MATRICES: [Role; 3] =
    [Role::Operand("matrix A"), Role::Operand("matrix B"), Role::Operand("matrix C")];

/// A batch of matrices whose memory has been found.
struct Located {
    matrices: Matrices,
    start: u64,
    /// The bytes that they have of the allocation at `start`.
    runs: Vec<Range<usize>>,
}

impl Located {
    fn meets(&self, other: &Self) -> bool {
        let is_in_other = |run: &Range<usize>| {
            other
                .runs
                .get(other.runs.partition_point(|it| it.end <= run.start))
                .is_some_and(|it| it.start < run.end)
        };
        self.start == other.start && self.runs.iter().any(is_in_other)
    }
}

impl Host {
    fn locate_all(&mut self, matrices: Matrices, count: usize, role: Role) -> Result<Located> {
        let (mut start, mut runs) = (0, RangeSet::new());
        // The last comes first, so that a count which is far too large is refused at once.
        for position in (0..if matrices.stride == 0 { 1 } else { count }).rev() {
            let (columns, extent) = matrices.columns(position);
            let own = self.locate(columns, extent, role)?.filter(|&own| start == 0 || own == start);
            start = own.ok_or_else(|| self.found_wild(role, columns.address))?;
            runs.extend(
                columns
                    .each(extent)
                    .map(|column| self.memory.all[&start].window(column, extent[0] as usize)),
            );
        }
        if !matrices.address.is_multiple_of(matrices.scalar.size() as u64) {
            return Err(self.found_misaligned(role, start, matrices.scalar.size()));
        }
        self.refresh(start);
        Ok(Located { matrices, start, runs: runs.into_iter().collect() })
    }

    /// Notes a read, and gives whether nothing at all has been written to that allocation.
    fn read_all(&mut self, input: &Located, role: Role, turn: &Turn) -> bool {
        let known = self.current.findings.len();
        self.touch_runs(input.start, input.runs.clone(), Touch::Read, turn);
        let allocation = &self.memory.all[&input.start];
        let gap = input
            .runs
            .iter()
            .find_map(|run| allocation.part(run.clone()).unwritten_runs().into_iter().next());
        let Some(gap) = gap.filter(|_| self.current.findings.len() == known) else { return false };
        let is_blank = allocation.is_blank();
        self.found_unwritten_operand(role, input.start, gap);
        is_blank
    }

    /// Those of the matrix at this position, by columns.
    fn values(&self, Located { matrices, start, .. }: &Located, position: usize) -> Vec<f64> {
        let ((columns, extent), scalar) = (matrices.columns(position), matrices.scalar);
        let (allocation, mut values) = (&self.memory.all[start], Vec::new());
        allocation.whole().inspect(|bytes| {
            for column in columns.each(extent) {
                let elements =
                    bytes[allocation.window(column, extent[0] as usize)].chunks(scalar.size());
                values.extend(elements.map(|it| scalar.decode(unpack(it, it.len())).to_f64()));
            }
        });
        values
    }

    fn factor(&mut self, factor: Factor, name: &'static str, turn: &Turn) -> Result<f64> {
        match factor {
            Factor::Given(value) => Ok(value),
            Factor::OnDevice(number) => {
                let number = self.locate_all(number, 1, Role::Operand(name))?;
                self.read_all(&number, Role::Operand(name), turn);
                Ok(self.values(&number, 0)[0])
            }
        }
    }

    fn note_computed(&self, turn: &Turn) {
        self.device.report_call(&self.checking, &turn.actor.name, Ok(&Ran::Computed));
    }

    pub(super) fn multiply(&mut self, product: &Product, turn: &Turn) -> Result {
        let (&Product { operands: [a, b, c], factors: [alpha, beta], count }, known) =
            (product, self.current.findings.len());
        let [alpha, beta] = [self.factor(alpha, "alpha", turn)?, self.factor(beta, "beta", turn)?];
        // BLAS promises not to read what a factor of 0 is for.
        let inputs = match alpha != 0.0 && !a.shape.contains(&0) {
            true => Some([
                self.locate_all(a, count, MATRICES[0])?,
                self.locate_all(b, count, MATRICES[1])?,
            ]),
            false => None,
        };
        let output = self.locate_all(c, count, MATRICES[2])?;
        let bytes = output.runs.iter().map(Range::len).sum::<usize>();
        let shared = inputs
            .iter()
            .flatten()
            .zip(MATRICES)
            .find(|(input, _)| input.meets(&output))
            .map(|(_, role)| role);
        if let Some(other) = shared.or((bytes / count < c.shape[0] * c.shape[1] * c.scalar.size())
            .then_some(Role::Operand("next matrix C")))
        {
            output
                .runs
                .into_iter()
                .for_each(|run| self.memory.all[&output.start].part(run).overwrite(|_| ()));
            return Err(self.found_overlap(other, output.start));
        }
        let read = inputs
            .iter()
            .flatten()
            .zip(MATRICES)
            .chain((beta != 0.0).then_some((&output, MATRICES[2])));
        let blanks = read.filter(|&(input, role)| self.read_all(input, role, turn)).count();
        // A warm-up on memory that nothing has written waits for its judgement, as a launch's does.
        let can_wait = blanks > 0
            && self.current.findings.len() == known + blanks
            && !self.memory.all[&output.start].kind.is_shared();
        let findings = if can_wait { self.current.findings.split_off(known) } else { Vec::new() };
        self.touch_runs(output.start, output.runs.clone(), Touch::Write, turn);
        for position in 0..count {
            let mut values = if beta == 0.0 {
                vec![0.0; c.shape[0] * c.shape[1]]
            } else {
                self.values(&output, position)
            };
            product.apply(
                [alpha, beta],
                inputs.as_ref().map(|both| both.each_ref().map(|it| self.values(it, position))),
                &mut values,
            );
            let (columns, extent) = c.columns(position);
            for (column, values) in columns.each(extent).zip(values.chunks(c.shape[0])) {
                let bits = values.iter().map(|&value| c.scalar.encode(Number::Float(value)));
                self.store(Some(output.start), column, &packed(bits, c.scalar.size()))?;
            }
        }
        if can_wait {
            self.memory.at(output.start).owe(Owed { findings, runs: output.runs });
        }
        self.note_computed(turn);
        Ok(())
    }

    pub(crate) fn write_draws(&mut self, draws: &Draws) -> Result<Option<u64>> {
        let extent = [draws.count.saturating_mul(draws.scalar.size() as u64), 1, 1];
        let start = self.locate(draws.to, extent, Role::Operand("output"))?;
        self.store(start, draws.to.address, &packed(draws.values(), draws.scalar.size()))?;
        Ok(start)
    }

    pub(super) fn draw(&mut self, draws: &Draws, turn: &Turn) -> Result {
        let start = self.write_draws(draws)?;
        self.touch(
            start,
            (draws.to, [draws.count * draws.scalar.size() as u64, 1, 1]),
            Touch::Write,
            turn,
        );
        self.note_computed(turn);
        Ok(())
    }
}

/// The low `size` bytes of each.
fn packed(words: impl Iterator<Item = u64>, size: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    words.for_each(|word| bytes.extend_from_slice(&word.to_le_bytes()[..size]));
    bytes
}
