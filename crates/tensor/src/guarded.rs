//! The bytes uploaded for a test tensor, and what a kernel did to them.
//!
//! An image is a guard zone, the tensor's buffer, and another guard zone. Every byte that is not
//! an element holds poison. Comparing it with the bytes read back finds stray writes of any other
//! value within a guard's length of the buffer. It cannot see stray reads, or farther writes.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::layout::unravel;
use crate::poison::Poison;
use crate::{DType, DataError, Layout, Source, Tensor, tiles};

/// What a kernel may do with a tensor.
#[derive(Debug, Clone)]
pub enum Role {
    /// Holds data, and must not change.
    Input(Source),
    /// Holds data, and may change.
    InPlace(Source),
    /// Holds poison, and every element must be written.
    Output,
}

/// Something a kernel did to a test tensor's memory that it should not have.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Violation {
    /// Writes before the start of the buffer.
    #[non_exhaustive]
    BeforeStart {
        /// How many elements' worth of the guard changed.
        count: usize,
        /// How far the nearest lies before the start: 1 is adjacent.
        nearest: usize,
    },
    /// Writes past the end of the buffer.
    #[non_exhaustive]
    PastEnd {
        /// How many elements' worth of the guard changed.
        count: usize,
        /// How far the nearest lies past the end: 1 is adjacent.
        nearest: usize,
    },
    /// Writes inside the buffer, where the strides put no element.
    #[non_exhaustive]
    InGap {
        /// How many places changed.
        count: usize,
        /// The first, in elements from the start of the buffer.
        first: usize,
    },
    /// Elements of an output that were never written.
    #[non_exhaustive]
    NeverWritten {
        /// How many.
        count: usize,
        /// The index of the first.
        first: Vec<usize>,
    },
    /// Elements of an input that changed.
    #[non_exhaustive]
    InputChanged {
        /// How many.
        count: usize,
        /// The index of the first.
        first: Vec<usize>,
    },
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let some = |count: usize, noun: &str| {
            format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
        };
        match self {
            Self::BeforeStart { count, nearest } => write!(
                f,
                "{} before the start of the buffer, the nearest {} before it",
                some(*count, "write"),
                some(*nearest, "element"),
            ),
            Self::PastEnd { count, nearest } => write!(
                f,
                "{} past the end of the buffer, the nearest {} past the last",
                some(*count, "write"),
                some(*nearest, "element"),
            ),
            Self::InGap { count, first } => write!(
                f,
                "{} into gaps between the strides, the first at offset {first}; does the kernel ignore strides?",
                some(*count, "write"),
            ),
            Self::NeverWritten { count, first } => {
                write!(f, "{} never written, the first at {first:?}", some(*count, "element"))
            }
            Self::InputChanged { count, first } => write!(
                f,
                "{} of an input changed, the first at {first:?}; build it with `.in_place()` if the kernel should write it",
                some(*count, "element"),
            ),
        }
    }
}

/// A test tensor as read back.
#[derive(Debug)]
pub struct Inspection {
    /// Its elements.
    pub tensor: Tensor,
    /// What the kernel should not have done.
    pub violations: Vec<Violation>,
    /// Every element still holds poison, in a dtype where that could be the right result.
    pub all_poison: bool,
}

/// Neighbouring places of a buffer that all hold elements, or are all gaps.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub struct Run {
    pub start: usize,
    pub len: usize,
    pub holds_elements: bool,
}

/// A tensor between two guard zones.
#[derive(Debug, Clone)]
pub struct GuardedImage {
    bytes: Arc<Vec<u8>>,
    buffer: Range<usize>,
    dtype: DType,
    layout: Layout,
    role: Role,
    /// On an output's second run: by logical position, the elements that kept the first poison.
    suspects: Option<Vec<bool>>,
}

impl AsRef<[u8]> for GuardedImage {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl GuardedImage {
    /// The image of a tensor whose buffer of `buffer_len` elements lies between guards of
    /// `guards` bytes, each a whole number of elements.
    pub fn new(
        dtype: DType,
        layout: Layout,
        buffer_len: usize,
        guards: [usize; 2],
        role: Role,
    ) -> Result<Self, DataError> {
        let (poison, source) = match &role {
            Role::Input(source) => (Poison::Input, Some(source)),
            Role::InPlace(source) => (Poison::Output, Some(source)),
            Role::Output => (Poison::Output, None),
        };
        if poison == Poison::Output && layout.is_broadcast() {
            return Err(DataError::BroadcastOutput(layout.strides().to_vec()));
        }
        source.map_or(Ok(()), |source| source.check(dtype, &layout))?;

        let buffer = guards[0]..guards[0] + buffer_len * dtype.size();
        // Devices copy whole 8-byte words.
        let mut bytes = vec![0; (buffer.end + guards[1]).next_multiple_of(8)];
        let stored = layout.stored();
        let packed_len = stored.len() * dtype.size();
        match source {
            Some(source) if stored.is_dense() => {
                let (before, rest) = bytes.split_at_mut(buffer.start);
                let (elements, after) = rest.split_at_mut(packed_len);
                source.fill(dtype, &layout, elements);
                spread(poison, dtype, before);
                spread(poison, dtype, after);
            }
            Some(source) => {
                let mut packed = vec![0; packed_len];
                source.fill(dtype, &layout, &mut packed);
                spread(poison, dtype, &mut bytes);
                let elements = &mut bytes[buffer.start..];
                tiles::copy(dtype.size(), &packed, &stored.dense(), elements, &stored);
            }
            None => spread(poison, dtype, &mut bytes),
        }
        Ok(Self { bytes: Arc::new(bytes), buffer, dtype, layout, role, suspects: None })
    }

    /// The whole image, guards included.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The bytes of the image that the kernel is given.
    pub fn buffer(&self) -> Range<usize> {
        self.buffer.clone()
    }

    /// What the kernel may do with the tensor.
    pub fn role(&self) -> &Role {
        &self.role
    }

    /// The elements as uploaded.
    pub fn tensor(&self) -> Tensor {
        self.view(self.bytes.clone())
    }

    fn view(&self, bytes: Arc<Vec<u8>>) -> Tensor {
        Tensor::new(bytes, self.buffer.start, self.dtype, self.layout.clone())
            .expect("the buffer spans the layout")
    }

    /// The buffer, as runs of elements and of gaps.
    pub fn runs(&self) -> Vec<Run> {
        let (len, stored) = (self.buffer.len() / self.dtype.size(), self.layout.stored());
        if stored.len() == len {
            return vec![Run { start: 0, len, holds_elements: true }];
        }
        let mut occupied = vec![false; len];
        stored.for_each_place(|place| occupied[place] = true);
        let run = |start: &mut usize, run: &[bool]| {
            Some(Run {
                start: std::mem::replace(start, *start + run.len()),
                len: run.len(),
                holds_elements: run[0],
            })
        };
        occupied.chunk_by(|a, b| a == b).scan(0, run).collect()
    }

    /// By logical position, whether each element has the same bits in `after`.
    fn unchanged(&self, layout: &Layout, after: &[u8]) -> Vec<bool> {
        let (before, after) = (&self.bytes[self.buffer()], &after[self.buffer()]);
        let mut same = Vec::with_capacity(layout.len());
        layout.for_each_place(|place| {
            same.push(self.dtype.load(before, place) == self.dtype.load(after, place))
        });
        same
    }

    /// The image for an output's second run, given the bytes `after` the first.
    pub fn repoisoned(&self, after: &[u8]) -> Self {
        let mut bytes = vec![0; self.bytes.len()];
        let poison = if self.dtype.load(&self.bytes, 0) == Poison::Output.bits(self.dtype) {
            Poison::SecondOutput
        } else {
            Poison::Output
        };
        spread(poison, self.dtype, &mut bytes);
        Self {
            bytes: Arc::new(bytes),
            suspects: Some(self.unchanged(&self.layout, after)),
            ..self.clone()
        }
    }

    /// Judges the whole image as read back `after` a kernel ran. `unwritten` says, by place,
    /// which elements were never written, where the device knows that exactly.
    pub fn inspect(
        &self,
        after: Vec<u8>,
        unwritten: Option<&[bool]>,
        allow_padding_writes: bool,
    ) -> Inspection {
        let mut violations = self.stray_writes(&after, allow_padding_writes);
        let mut all_poison = false;
        let stored = self.layout.stored();

        match self.role {
            Role::InPlace(_) => {}
            Role::Input(_) if after[self.buffer()] == self.bytes[self.buffer()] => {}
            Role::Input(_) => {
                let changed =
                    count_and_first(&self.unchanged(&stored, &after), false, stored.shape());
                violations
                    .extend(changed.map(|(count, first)| Violation::InputChanged { count, first }));
            }
            Role::Output => {
                let mut poisoned = match unwritten {
                    Some(_) => crate::unwritten(&self.tensor(), unwritten),
                    None => self.unchanged(&stored, &after),
                };
                if let (Some(suspects), None) = (&self.suspects, unwritten) {
                    poisoned.iter_mut().zip(suspects).for_each(|(now, before)| *now &= before);
                }
                if let Some((count, first)) = count_and_first(&poisoned, true, stored.shape()) {
                    let known = unwritten.is_some() || self.suspects.is_some();
                    match known || Poison::is_certain(self.dtype, count, stored.len()) {
                        true => violations.push(Violation::NeverWritten { count, first }),
                        false => all_poison = count == stored.len(),
                    }
                }
            }
        }
        Inspection { tensor: self.view(Arc::new(after)), violations, all_poison }
    }

    fn stray_writes(&self, after: &[u8], allow_padding_writes: bool) -> Vec<Violation> {
        let size = self.dtype.size();
        let (start, end) = (self.buffer.start / size, self.buffer.end / size);
        let changed =
            |&place: &usize| self.dtype.load(&self.bytes, place) != self.dtype.load(after, place);
        fn tally(mut places: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
            let first = places.next()?;
            Some((1 + places.count(), first))
        }
        let gaps = self
            .runs()
            .into_iter()
            .filter(|run| !run.holds_elements)
            .flat_map(|run| start + run.start..start + run.start + run.len)
            .filter(changed)
            .filter(|place| !(allow_padding_writes && self.layout.is_row_padding(place - start)));
        [
            tally((0..start).rev().filter(changed))
                .map(|(count, place)| Violation::BeforeStart { count, nearest: start - place }),
            tally((end..after.len() / size).filter(changed))
                .map(|(count, place)| Violation::PastEnd { count, nearest: place - end + 1 }),
            tally(gaps).map(|(count, place)| Violation::InGap { count, first: place - start }),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

/// The elements that were never written, of a tensor that a launcher allocated. `unwritten` says
/// which by place, where the device knows. Elsewhere they are those that hold an output's poison.
pub fn never_written(tensor: &Tensor, unwritten: Option<&[bool]>) -> Option<Violation> {
    let flags = crate::unwritten(tensor, unwritten);
    let (count, first) = count_and_first(&flags, true, tensor.shape())?;
    (unwritten.is_some() || Poison::is_certain(tensor.dtype(), count, flags.len()))
        .then_some(Violation::NeverWritten { count, first })
}

/// How many of the row-major `flags` of a shape are `wanted`, and the index of the first, if any is.
fn count_and_first(flags: &[bool], wanted: bool, shape: &[usize]) -> Option<(usize, Vec<usize>)> {
    let first = flags.iter().position(|&flag| flag == wanted)?;
    Some((flags.iter().filter(|&&flag| flag == wanted).count(), unravel(shape, first)))
}

fn spread(poison: Poison, dtype: DType, bytes: &mut [u8]) {
    let bits = poison.bits(dtype);
    for at in 0..bytes.len() / dtype.size() {
        dtype.store(bytes, at, bits);
    }
}
