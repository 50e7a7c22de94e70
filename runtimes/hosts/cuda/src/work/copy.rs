//! Copies and fills.

use std::ops::Range;

use ruda_test_sim::engine::memory::{POISON, push_run};
use ruda_test_sim::engine::observers::Touch;

use super::turn::Turn;
use crate::findings::{Later, Role};
use crate::host::Host;
use crate::memory::{Allocation, Kind};
use crate::results::Verdict;
use crate::rows::{Extent, Rows, Side};
use crate::status::{Result, Status};
use crate::uses::{Use, only};

/// The bytes that are moved at once. It is a multiple of every element's size.
const PIECE_BYTES: u64 = 256 << 10;

/// The offset and the bytes of each piece of a row.
fn pieces(bytes: u64) -> impl Iterator<Item = (u64, usize)> {
    (0..bytes)
        .step_by(PIECE_BYTES as usize)
        .map(move |offset| (offset, PIECE_BYTES.min(bytes - offset) as usize))
}

impl Allocation {
    pub(super) fn window(&self, address: u64, bytes: usize) -> Range<usize> {
        let offset = (address - self.start) as usize;
        offset..offset + bytes
    }
}

impl Host {
    /// The allocation that holds one end of a copy, or `None` for pageable memory.
    pub(super) fn locate(&mut self, rows: Rows, extent: Extent, role: Role) -> Result<Option<u64>> {
        let [bytes, height, depth] = extent;
        if height > 1 && rows.pitches[0] < bytes
            || depth > 1 && rows.pitches[1] < rows.pitches[0].saturating_mul(height)
        {
            let status =
                if self.is_runtime() { Status::InvalidPitchValue } else { Status::InvalidValue };
            return Err(status
                .because("a pitch is less than the bytes that are copied of each row or slice"));
        }
        let span = rows.span(extent);
        let Some(allocation) = self.memory.find(rows.address) else {
            return match () {
                () if rows.side == Side::Device && self.program.has(rows.address, 1) => {
                    Err(self.found_wrong_side(role, None))
                }
                () if self.program.has(rows.address, span) => Ok(None),
                () => Err(self.found_wild(role, rows.address)),
            };
        };
        let (start, first) =
            (allocation.start, i128::from(rows.address) - i128::from(allocation.start));
        if allocation.freed.is_some() {
            Err(self.found_freed(role, start))
        } else if rows.side == Side::Host && !allocation.kind.is_shared() {
            Err(self.found_wrong_side(role, Some(start)))
        } else if first < 0 || first + i128::from(span) > allocation.bytes as i128 {
            Err(self.found_overrun(role, start, first..first + i128::from(span)))
        } else {
            Ok(Some(start))
        }
    }

    /// The allocation at `start`, unless its bytes lie in the program's pages.
    fn on_device(&self, start: Option<u64>) -> Option<&Allocation> {
        start.map(|start| &self.memory.all[&start]).filter(|it| !it.kind.is_shared())
    }

    /// Writes bytes that have been located.
    pub(crate) fn store(&mut self, start: Option<u64>, address: u64, bytes: &[u8]) -> Result {
        if let Some(allocation) = start.map(|start| self.memory.at(start)) {
            (allocation.is_cached, allocation.pointees) = (false, None);
        }
        match self.on_device(start) {
            Some(it) => {
                it.part(it.window(address, bytes.len())).overwrite(|own| own.copy_from_slice(bytes))
            }
            None => self.program.write(address, bytes)?,
        }
        Ok(())
    }

    /// Writes one element over and over, to rows that have been located.
    pub(crate) fn repeat(
        &mut self,
        start: Option<u64>,
        to: Rows,
        extent: Extent,
        element: &[u8],
    ) -> Result {
        let piece = element.repeat(extent[0].min(PIECE_BYTES) as usize / element.len());
        to.each(extent).try_for_each(|row| {
            pieces(extent[0])
                .try_for_each(|(offset, len)| self.store(start, row + offset, &piece[..len]))
        })
    }

    /// Holds one end to the work beside it, and notes its use.
    pub(super) fn touch(
        &mut self,
        start: Option<u64>,
        (rows, extent): (Rows, Extent),
        touch: Touch,
        turn: &Turn,
    ) {
        let Some(start) = start else { return };
        let (allocation, mut runs) = (&self.memory.all[&start], Vec::<Range<usize>>::new());
        for row in rows.each(extent).map(|row| allocation.window(row, extent[0] as usize)) {
            push_run(&mut runs, row);
        }
        self.touch_runs(start, runs, touch, turn);
    }

    /// The same for some ordered runs of an allocation.
    pub(super) fn touch_runs(
        &mut self,
        start: u64,
        runs: Vec<Range<usize>>,
        touch: Touch,
        turn: &Turn,
    ) {
        let (allocation, bytes) =
            (&self.memory.all[&start], runs.iter().map(|run| run.len() as u64).sum());
        let touched = only(touch, runs);
        if touch.writes() {
            self.memory.at(start).filled = Some((turn.actor.site.clone(), bytes));
        } else if touched[touch as usize]
            .iter()
            .any(|run| allocation.owed.is_some() && !allocation.part(run.clone()).is_written())
        {
            self.settle(start);
        }
        if let Some((earlier, touches, byte)) =
            self.first_conflict(start, turn, (&touched, None), &[])
        {
            self.found_race((&earlier, Later::Work(&turn.actor)), touches, (start, byte), None);
        }
        self.add_use(start, Use::new(turn.stamp, &turn.actor, touched));
    }

    pub(super) fn fill(&mut self, to: Rows, extent: Extent, element: &[u8], turn: &Turn) -> Result {
        let start = self.locate(to, extent, Role::Destination)?;
        self.touch(start, (to, extent), Touch::Write, turn);
        self.repeat(start, to, extent, element)
    }

    /// Moves one piece. What is unwritten stays so on the device, and reaches the host as poison.
    fn move_piece(
        &mut self,
        [source, target]: [Option<u64>; 2],
        [from, to]: [u64; 2],
        piece: &mut [u8],
    ) -> Result {
        let mut gaps = Vec::new();
        match self.on_device(source) {
            Some(it) => {
                let part = it.part(it.window(from, piece.len()));
                part.inspect(|bytes| piece.copy_from_slice(bytes));
                gaps.extend(
                    part.unwritten_runs()
                        .into_iter()
                        .map(|gap| gap.start - part.window.start..gap.end - part.window.start),
                );
            }
            None => self.program.read_into(from, piece)?,
        }
        gaps.iter().for_each(|gap| piece[gap.clone()].fill(POISON));
        self.store(target, to, piece)?;
        if let Some(it) = self.on_device(target) {
            gaps.into_iter()
                .for_each(|gap| it.part(it.window(to + gap.start as u64, gap.len())).unwrite());
        }
        Ok(())
    }

    /// Judges the unwritten bytes among those that are copied to the host.
    fn judge_results(&mut self, start: u64, from: Rows, extent: Extent) {
        let allocation = &self.memory.all[&start];
        let rows = from.each(extent).map(|row| allocation.window(row, extent[0] as usize));
        let rows =
            Vec::from_iter(rows.map(|row| (row.clone(), allocation.part(row).unwritten_runs())));
        match allocation.writing.judge(&rows, self.launch_count) {
            Verdict::ByDesign => {}
            Verdict::AsAsked => {
                let (site, call) = (self.current.site.clone(), &self.current.site.call);
                let at = self.places.at(&site);
                self.remarks.insert(format!("`{call}`{at} copies back more than the program asked to have written, and the rest holds 0xff"));
            }
            Verdict::Missed(gap, bytes) => self.found_unwritten(start, gap, bytes),
        }
    }

    pub(super) fn copy(&mut self, [from, to]: [Rows; 2], extent: Extent, turn: &Turn) -> Result {
        let target = self.locate(to, extent, Role::Destination)?;
        let source = self.locate(from, extent, Role::Source)?;
        let known = self.current.findings.len();
        self.touch(source, (from, extent), Touch::Read, turn);
        self.touch(target, (to, extent), Touch::Write, turn);
        match (self.on_device(source), target.map(|start| self.memory.all[&start].kind)) {
            (Some(it), None | Some(Kind::Pinned | Kind::Registered))
                if self.current.findings.len() == known =>
            {
                self.judge_results(it.start, from, extent)
            }
            (Some(it), Some(Kind::Device | Kind::Pooled(_))) => {
                let writing = it.writing.clone();
                target
                    .into_iter()
                    .for_each(|start| self.memory.at(start).writing.inherit(&writing));
            }
            _ => {}
        }
        let mut piece = vec![0; extent[0].min(PIECE_BYTES) as usize];
        for (from, to) in from.each(extent).zip(to.each(extent)) {
            pieces(extent[0]).try_for_each(|(offset, len)| {
                self.move_piece([source, target], [from + offset, to + offset], &mut piece[..len])
            })?;
        }
        Ok(())
    }
}
