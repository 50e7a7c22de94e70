//! A framework's tensor, as an argument of a launch.

use std::fmt;
use std::ops::Range;

use ruda_test_sim::Binding;
use ruda_test_sim::engine::memory::Strided;
use ruda_test_sim::engine::program::Scalar;
use serde::Deserialize;

use crate::memory::Allocation;

/// The bytes of the narrowest atomic.
const WORD: u64 = 4;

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
    /// The kernel has atomics on it.
    #[serde(skip)]
    pub has_atomics: bool,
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

    /// The bytes that a kernel is given. An sm_80 has no atomics on bf16, so the compiler exchanges the whole word that holds an element.
    pub fn reach(&self) -> Range<u64> {
        let Range { start, end } = self.span();
        match self.has_atomics && self.scalar() == Scalar::BF16 && start < end {
            true => start / WORD * WORD..end.next_multiple_of(WORD),
            false => start..end,
        }
    }

    /// Its reach, in the allocation that it starts in.
    pub fn binding(&self, allocation: &Allocation) -> Binding {
        let Range { start, end } = self.reach();
        let offset = |address: u64| {
            (address.saturating_sub(allocation.start) as usize).min(allocation.whole().window.end)
        };
        allocation.part(offset(start)..offset(end))
    }

    /// Its elements within its reach, unless they fill that.
    pub fn gaps(&self) -> Option<Strided> {
        let view = Strided::new(
            (self.address - self.reach().start) as usize,
            self.element_bytes,
            &self.axes,
        );
        (view.has_gaps() || self.reach() != self.span()).then_some(view)
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, strides): (Vec<_>, Vec<_>) = self.axes.iter().copied().unzip();
        write!(f, "the shape {shape:?} and the strides {strides:?}")
    }
}
