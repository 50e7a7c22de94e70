//! What a launcher reads back while a mutant runs.
//!
//! A mutant's own work has limits, but its launcher is plain host code, which nothing can stop. A launcher may take any
//! number that it reads for a size, and allocate or loop that much. So under a mutant, the launcher is given no number that
//! is far larger than the one it read at the same place without the mutant. Such a number is lowered to a ceiling, where it
//! is still plainly wrong. The launcher then runs to its end, and the check's oracles judge the outputs as always. So a
//! mutant whose large number the launcher ignores does not count as caught.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use ruda_test_engine::language::Family;
use ruda_test_engine::memory::{state, unpack};
use ruda_test_engine::program::{Instr, Layout, MatrixOp, Number, Program, Scalar};

use crate::buffer::BufferId;
use crate::hook::{Read, Ready};

/// A number, or the count of reads, may grow to `GROWTH` times its usual value plus `SPARE`. A count that is off by a few
/// is then left alone, and the product of two ceilings is still a size that a host can allocate.
const GROWTH: f64 = 8.0;
const SPARE: f64 = 1024.0;
/// How many reads of one output have separate ceilings, since one kernel may give a count and later a large sum. Further
/// reads share the last ceilings, so that a long loop of reads takes no more memory.
const READS_KEPT_APART: usize = 16;

fn ceiling(usual: f64) -> f64 {
    usual * GROWTH + SPARE
}

/// An output, named by its kernel's family and its position among the arguments. Unlike a buffer's id, this name is the
/// same in every run of a case.
type Output = (Family, usize);

/// The types of the numbers in a buffer.
enum Types {
    All(Scalar),
    Composite(Arc<Layout>),
}

impl Types {
    fn of(program: &Program, buffer: usize) -> Option<Self> {
        if let Some(layout) = &program.memories[buffer].layout {
            return Some(Self::Composite(layout.clone()));
        }
        let stored = program.code.iter().find_map(|instr| {
            let (ty, address) = match instr {
                Instr::Store { ty, address, .. } => (*ty, address),
                Instr::Atomic(atomic) => (atomic.ty, &atomic.address),
                Instr::Matrix { op, .. } => match &**op {
                    MatrixOp::Store { from, tile } => (program.fragments[from.0].ty, &tile.address),
                    _ => return None,
                },
                _ => return None,
            };
            (address.memory.0 == buffer).then_some(ty)
        });
        stored.map(Self::All)
    }

    /// The type of the number that starts at this byte, if one does.
    fn at(&self, byte: usize) -> Option<Scalar> {
        match self {
            Self::All(ty) => byte.is_multiple_of(ty.size()).then_some(*ty),
            Self::Composite(layout) => {
                layout.scalar_at(byte).filter(|&(_, within)| within == 0).map(|(ty, _)| ty)
            }
        }
    }
}

/// The bytes of an allocation that a launch was given to write.
struct Written {
    window: Range<usize>,
    output: Output,
    types: Types,
    /// The size in bytes of the smallest number in the window.
    granule: usize,
}

/// One number of a read.
#[derive(Hash)]
struct Value {
    /// The output that the number is part of, and which read of that output this is.
    source: (Output, usize),
    ty: Scalar,
    /// The number's bits, or `None` if no kernel wrote them.
    bits: Option<u64>,
}

/// What a launcher read without a mutant.
#[derive(Debug, Default)]
pub(crate) struct UsualReads {
    /// For each read of an output, the magnitude at each of its granules.
    magnitudes: HashMap<Output, Vec<Vec<f32>>>,
    /// For each read, a hash of its numbers that ignores their order.
    fingerprints: HashSet<u64>,
    count: u64,
}

impl UsualReads {
    fn magnitude(&self, (output, turn): (Output, usize), place: usize) -> f64 {
        let read = self.magnitudes.get(&output).and_then(|reads| reads.get(turn).or(reads.last()));
        read.and_then(|read| read.get(place)).map_or(0.0, |&magnitude| magnitude.into())
    }

    fn raise(&mut self, (output, turn): (Output, usize), place: usize, magnitude: f64) {
        let reads = self.magnitudes.entry(output).or_default();
        reads.resize_with(reads.len().max(turn + 1), Vec::new);
        let read = &mut reads[turn];
        read.resize(read.len().max(place + 1), 0.0);
        read[place] = read[place].max(magnitude as f32);
    }
}

/// An integer counts as unsigned, since a negative one is a huge size once it is cast.
fn magnitude(ty: Scalar, bits: u64) -> f64 {
    if ty.is_float() { ty.decode(bits).to_f64().abs() } else { bits as f64 }
}

/// What becomes of a run's reads.
pub(crate) enum Mode {
    /// No mutant is running, so the reads are recorded.
    Learn(UsualReads),
    /// A mutant is running, so its reads are capped near these usual ones.
    Bound(Arc<UsualReads>),
}

/// The reads of one run of a case.
pub(crate) struct Readback {
    mode: Mode,
    /// The windows of each buffer that launches were given to write, latest last.
    written: HashMap<BufferId, Vec<Written>>,
    /// How often each output has been read, and how many reads there were in all.
    turns: HashMap<Output, usize>,
    count: u64,
}

impl Readback {
    pub fn new(mode: Mode) -> Self {
        Self { mode, written: HashMap::new(), turns: HashMap::new(), count: 0 }
    }

    /// Records the outputs of a launch. They are taken from the unchanged kernel, since a mutant may have removed a store.
    pub fn launched(&mut self, Ready { kernel, job, buffers }: &Ready) {
        for (position, (buffer, memory)) in
            job.buffers.iter().zip(kernel.program.buffers()).enumerate()
        {
            let types = memory.written.then(|| Types::of(&kernel.program, position));
            let Some(types) = types.flatten() else { continue };
            let window = buffer.start..buffer.start + buffer.len;
            let all = self.written.entry(buffers[buffer.region].0).or_default();
            all.retain(|old| old.window.start < window.start || window.end < old.window.end);
            let granule = if let Types::All(ty) = types { ty.size() } else { memory.scalar_size };
            all.push(Written { window, output: (kernel.family, position), types, granule });
        }
    }

    /// What the launcher reads without a mutant.
    pub fn into_usual(self) -> Arc<UsualReads> {
        match self.mode {
            Mode::Learn(usual) => Arc::new(usual),
            Mode::Bound(usual) => usual,
        }
    }

    /// Records a read, or under a mutant lowers its numbers. An `Err` says why the read is refused.
    pub fn read(&mut self, read: &mut Read) -> Result<(), String> {
        // A check reads the outputs after its launcher has ended, and must see them unchanged.
        if !read.is_by_launcher {
            return Ok(());
        }
        self.count += 1;
        let written = self.written.get(&read.buffer).map_or(&[][..], Vec::as_slice);
        let mut next_turn = |each: &Written| {
            let is_read =
                |run: &Range<usize>| run.start < each.window.end && each.window.start < run.end;
            let turns = self.turns.entry(each.output).or_default();
            let turn = (*turns).min(READS_KEPT_APART - 1);
            *turns += usize::from(read.runs.iter().any(is_read));
            turn
        };
        let written = Vec::from_iter(written.iter().map(|each| (each, next_turn(each))));

        let mut fingerprint = 0u64;
        read.visit(&written, |number, _| {
            let mut hasher = DefaultHasher::new();
            number.map(|(value, _)| value).hash(&mut hasher);
            fingerprint = fingerprint.wrapping_add(hasher.finish());
        });
        match &mut self.mode {
            Mode::Learn(usual) => {
                usual.count = self.count;
                usual.fingerprints.insert(fingerprint);
                read.visit(&written, |number, _| {
                    if let Some((Value { source, ty, bits: Some(bits) }, place)) = number {
                        usual.raise(source, place, magnitude(ty, bits));
                    }
                });
            }
            // A launcher that waits for a count to reach zero may launch no cube, and so meet no other limit.
            Mode::Bound(usual) if self.count as f64 > ceiling(usual.count as f64) => {
                let (count, usual) = (self.count, usual.count);
                return Err(format!(
                    "the mutant made the launcher read {count} times, not {usual}"
                ));
            }
            // Atomics may hand out places in another order, which the launcher may undo. So the usual numbers pass in any
            // order.
            Mode::Bound(usual)
                if !written.is_empty() && usual.fingerprints.contains(&fingerprint) => {}
            Mode::Bound(usual) => read.visit(&written, |number, bytes| match number {
                Some((Value { source, ty, .. }, place)) => {
                    lower(ty, bytes, ceiling(usual.magnitude(source, place)))
                }
                None => bytes.fill(0),
            }),
        }
        Ok(())
    }
}

/// Lowers a number's magnitude to `ceiling`, if it is greater.
fn lower(ty: Scalar, bytes: &mut [u8], ceiling: f64) {
    let bits = unpack(bytes, ty.size());
    if magnitude(ty, bits) > ceiling {
        let lowered = match ty.is_float() {
            true => ty.encode(Number::Float(ceiling.copysign(ty.decode(bits).to_f64()))),
            false => ceiling as u64,
        };
        bytes.copy_from_slice(&lowered.to_le_bytes()[..ty.size()]);
    }
}

impl Read<'_> {
    /// Calls `visit` with each number in these outputs, its position there in granules, and its bytes. An unwritten byte
    /// outside the outputs is visited with no number: a launch of no cubes leaves a count unwritten, and then nothing tells
    /// its type.
    fn visit(
        &mut self,
        outputs: &[(&Written, usize)],
        mut visit: impl FnMut(Option<(Value, usize)>, &mut [u8]),
    ) {
        // Only a test tensor's own read includes the guard zone before its first element. That read looks for changes to
        // the poison, so unwritten bytes must stay as they are.
        let inspects_poison = self.runs.first().is_some_and(|first| first.start < self.label.start);
        let is_written = |byte| self.memory.states.get(byte) & state::UNWRITTEN == 0;
        let mut at = 0;
        for run in self.runs {
            let mut byte = run.start;
            while byte < run.end {
                let output = outputs.iter().rfind(|(each, _)| each.window.contains(&byte));
                let number = output.and_then(|&(each, turn)| {
                    let offset = byte - each.window.start;
                    let ty = each.types.at(offset).filter(|ty| byte + ty.size() <= run.end)?;
                    let bits = is_written(byte).then(|| unpack(&self.bytes[at..], ty.size()));
                    Some((Value { source: (each.output, turn), ty, bits }, offset / each.granule))
                });
                let size = number.as_ref().map_or(1, |(value, _)| value.ty.size());
                let counts = if is_written(byte) { number.is_some() } else { !inspects_poison };
                if counts {
                    visit(number, &mut self.bytes[at..at + size]);
                }
                (byte, at) = (byte + size, at + size);
            }
        }
    }
}
