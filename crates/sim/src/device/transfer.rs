//! Clears and copies within a device. They are for recycled buffers, where a failure goes wherever its bytes go.

use std::ops::Range;

use ruda_test_engine::memory::{PAGE, state};

use super::Device;
use crate::buffer::{Binding, Buffer};

const ZEROS: [u8; PAGE] = [0; PAGE];

/// One end of a copy: slices of rows.
#[derive(Debug, Clone)]
pub struct Rows {
    /// The buffer that they lie in.
    pub buffer: Buffer,
    /// Where the first row starts.
    pub start: usize,
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
}

impl Rows {
    /// The bytes of each row.
    fn each(
        &self,
        [bytes, rows, slices]: [usize; 3],
    ) -> impl DoubleEndedIterator<Item = Range<usize>> {
        (0..rows * slices).map(move |at| {
            let start = self.start + at % rows * self.pitches[0] + at / rows * self.pitches[1];
            start..start + bytes
        })
    }

    /// The bytes from its first row to its last.
    fn whole(&self, size: [usize; 3]) -> Binding {
        let end = self.each(size).next_back().map_or(self.start, |last| last.end);
        Binding { buffer: self.buffer.clone(), window: self.start..end }
    }
}

impl Device {
    /// Writes one texel's bytes over and over.
    pub fn fill(&self, Binding { buffer, window }: &Binding, texel: &[u8]) {
        let mut buffer = buffer.lock();
        if buffer.is_missing() {
            return;
        }
        let (memory, is_zero) = (&mut buffer.memory, texel.iter().all(|&byte| byte == 0));
        let data = &mut memory.data[window.clone()];
        match is_zero {
            // A page that is only read takes no memory, and wgpu clears whole pools that a program hardly uses.
            true => data
                .chunks_mut(ZEROS.len())
                .filter(|page| **page != ZEROS[..page.len()])
                .for_each(|page| page.fill(0)),
            false => data.chunks_mut(texel.len()).for_each(|each| each.copy_from_slice(texel)),
        }
        memory.states.change(window.clone(), |_| 0);
    }

    /// Copies rows that do not overlap. `size` has the bytes of a row, the rows of a slice, and the slices.
    pub fn copy(&self, from: &Rows, to: &Rows, size: [usize; 3]) {
        let (failures, target) = (from.whole(size).failures(), to.whole(size));
        if [from, to].iter().any(|end| end.buffer.lock().is_missing()) {
            return failures.iter().for_each(|failure| target.fail(failure));
        }
        let mut source = (!from.buffer.is_same(&to.buffer)).then(|| from.buffer.lock());
        let mut buffer = to.buffer.lock();
        source.as_mut().unwrap_or(&mut buffer).note_read();
        for (read, written) in from.each(size).zip(to.each(size)) {
            let states = &source.as_ref().unwrap_or(&buffer).memory.states;
            let failed =
                if failures.is_empty() { Vec::new() } else { states.unsound_runs(read.clone()) };
            let memory = &mut buffer.memory;
            match &source {
                Some(source) => {
                    memory.data[written.clone()].copy_from_slice(&source.memory.data[read.clone()])
                }
                None => memory.data.copy_within(read.clone(), written.start),
            }
            memory.states.change(written.clone(), |_| 0);
            let moved = |byte| byte - read.start + written.start;
            for run in failed {
                memory.states.change(moved(run.start)..moved(run.end), |_| state::UNWRITTEN);
            }
        }
        if let Some(failure) = failures.last() {
            buffer.claim(target.window, failure);
        }
    }
}
