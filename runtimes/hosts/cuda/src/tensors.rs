//! A framework's tensors, which lie in the program's own memory and are lent to the device for one launch.

use std::fmt;
use std::ops::Range;

use rangemap::RangeSet;
use ruda_test_sim::Binding;
use ruda_test_sim::engine::memory::Strided;
use ruda_test_sim::engine::program::Scalar;
use serde::Deserialize;

use crate::host::Host;
use crate::memory::{Allocation, Kind};
use crate::status::{Result, require};

/// Alignment is judged from the start of an allocation, so each starts at a multiple of the widest access.
const ALIGNMENT: u64 = 16;
/// The bytes of the narrowest atomic.
const WORD: u64 = 4;
/// Linux maps nothing below this.
const LEAST_ADDRESS: u64 = 1 << 16;

/// The type that a kernel takes a tensor's elements for, by Triton's name.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Element {
    Fp16,
    Bf16,
    Fp32,
    Fp64,
    Fp8e4nv,
    Fp8e5,
    I8,
    I16,
    I32,
    I64,
    U16,
    U32,
    U64,
    /// All others have one byte.
    #[serde(other)]
    U8,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Tensor {
    pub address: u64,
    element: Element,
    /// The bytes of one of its own elements, which `triton.reinterpret` may give another type.
    element_bytes: usize,
    /// Each extent, with its stride in those elements.
    axes: Vec<(usize, usize)>,
}

impl Tensor {
    pub fn scalar(&self) -> Scalar {
        match self.element {
            Element::Fp16 => Scalar::F16,
            Element::Bf16 => Scalar::BF16,
            Element::Fp32 => Scalar::F32,
            Element::Fp64 => Scalar::F64,
            Element::Fp8e4nv => Scalar::E4M3,
            Element::Fp8e5 => Scalar::E5M2,
            Element::I8 => Scalar::I8,
            Element::I16 => Scalar::I16,
            Element::I32 => Scalar::I32,
            Element::I64 => Scalar::I64,
            Element::U8 => Scalar::U8,
            Element::U16 => Scalar::U16,
            Element::U32 => Scalar::U32,
            Element::U64 => Scalar::U64,
        }
    }

    /// From its first element's start to its last one's end.
    pub fn span(&self) -> Range<u64> {
        let last = self.axes.iter().map(|&(extent, stride)| Some(extent.checked_sub(1)? * stride));
        let bytes = last.sum::<Option<usize>>().map_or(0, |last| (last + 1) * self.element_bytes);
        self.address..self.address + bytes as u64
    }

    /// The whole words of its span. An sm_80 has no atomics on bf16, so the compiler exchanges the word that holds an element.
    pub fn in_words(&self) -> Self {
        let (Range { start, end }, size) = (self.span(), self.element_bytes as u64);
        let words = start / WORD * WORD..end.next_multiple_of(WORD);
        if start == end || words == (start..end) {
            return self.clone();
        }
        Self {
            address: words.start,
            axes: vec![(((words.end - words.start) / size) as usize, 1)],
            ..self.clone()
        }
    }

    /// Its span, in the allocation that it starts in.
    pub fn binding(&self, allocation: &Allocation) -> Binding {
        let Range { start, end } = self.span();
        let offset = |address: u64| {
            (address.saturating_sub(allocation.start) as usize).min(allocation.whole().window.end)
        };
        allocation.part(offset(start)..offset(end))
    }

    /// Its elements within that span, unless they fill it.
    pub fn gaps(&self) -> Option<Strided> {
        Strided::new(self.element_bytes, &self.axes)
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, strides): (Vec<_>, Vec<_>) = self.axes.iter().copied().unzip();
        write!(f, "the shape {shape:?} and the strides {strides:?}")
    }
}

impl Host {
    /// Makes allocations of those of these spans that lie in none. Spans that overlap share one, so that their races are seen.
    pub(crate) fn lend(&mut self, spans: impl Iterator<Item = Range<u64>>) -> Result {
        let own = spans.filter(|span| span.start != 0 && self.memory.find(span.start).is_none());
        let aligned =
            own.map(|span| span.start / ALIGNMENT * ALIGNMENT..span.end.max(span.start + 1));
        for Range { start, end } in RangeSet::from_iter(aligned) {
            require(
                self.program.has(start, end - start),
                "a tensor lies in no memory of the program",
            )?;
            self.add_allocation(start, end - start, Kind::Lent, None)?;
            self.memory.lent.push(start);
        }
        Ok(())
    }

    /// Those of these `storages` that the `words` point into, or that a tensor of 64-bit integers does. It also says whether any of those
    /// points to other memory of the program.
    pub(crate) fn pointed_to<'a>(
        &self,
        storages: &[[u64; 2]],
        mut words: Vec<u64>,
        tensors: impl Iterator<Item = &'a Tensor>,
    ) -> (Vec<Range<u64>>, bool) {
        let tables = tensors.filter(|it| matches!(it.scalar(), Scalar::I64 | Scalar::U64));
        for Range { start, end } in tables.map(Tensor::span) {
            let bytes = self.program.read(start, end - start).unwrap_or_default();
            words.extend(bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)));
        }
        words.retain(|&word| word >= LEAST_ADDRESS);
        words.sort_unstable();
        words.dedup();
        let spans = storages
            .iter()
            .filter(|[_, bytes]| *bytes > 0)
            .map(|&[start, bytes]| start..start + bytes);
        let all = RangeSet::from_iter(spans);
        let has_others = words.iter().any(|word| !all.contains(word) && self.program.has(*word, 1));
        (words.iter().filter_map(|word| all.get(word).cloned()).collect(), has_others)
    }

    /// Forgets all that was lent.
    pub(crate) fn give_back(&mut self) {
        for start in std::mem::take(&mut self.memory.lent) {
            self.memory.all.remove(&start);
        }
    }
}
