//! Small numbers packed into words, as CubeCL's quantisation schemes store them: the first in the lowest bits.

use crate::sweep::draw;
use crate::{DType, Distribution, Tensor};

/// What the bits of one number mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Code {
    /// Two's complement.
    Signed {
        /// Its width.
        bits: u32,
        /// Whether the most negative value is left out.
        is_symmetric: bool,
    },
    /// A float of 4 bits.
    E2M1,
    /// A float of 8 bits, as this dtype has it.
    Float8(DType),
    /// A power of two, of 8 bits.
    UE8M0,
}

/// The values of the codes of e2m1, but for the sign.
const E2M1: [f64; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];

impl Code {
    fn bits(self) -> u32 {
        match self {
            Self::Signed { bits, .. } => bits,
            Self::E2M1 => 4,
            Self::Float8(_) | Self::UE8M0 => 8,
        }
    }

    fn value(self, code: u64) -> f64 {
        match self {
            Self::Signed { bits, .. } => ((code << (64 - bits)) as i64 >> (64 - bits)) as f64,
            Self::E2M1 => E2M1[code as usize & 7] * if code < 8 { 1.0 } else { -1.0 },
            Self::Float8(dtype) => dtype.decode(code).to_f64(),
            Self::UE8M0 if code == 255 => f64::NAN,
            Self::UE8M0 => libm::ldexp(1.0, code as i32 - 127),
        }
    }

    /// The numbers that may be given to a kernel, in ascending order, each with its code.
    fn numbers(self) -> Vec<(f64, u64)> {
        let is_left_out = |code| matches!(self, Self::Signed { bits, is_symmetric: true } if code == 1 << (bits - 1));
        let all = (0..1 << self.bits()).map(|code| (self.value(code), code));
        let mut numbers =
            Vec::from_iter(all.filter(|&(value, code)| value.is_finite() && !is_left_out(code)));
        numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
        numbers
    }
}

/// How a tensor of small numbers is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Packing {
    /// What each number is.
    pub code: Code,
    /// What holds as many as fit.
    pub word: DType,
    /// The axis along which they share a word, counted from the last.
    pub axis: usize,
}

impl Packing {
    /// The numbers in one word.
    pub fn count(self) -> usize {
        8 * self.word.size() / self.code.bits() as usize
    }

    /// A dtype that holds each number.
    pub fn unpacked_dtype(self) -> DType {
        match self.code {
            Code::Signed { .. } => DType::I8,
            Code::Float8(dtype) => dtype,
            Code::E2M1 | Code::UE8M0 => DType::F32,
        }
    }

    /// The shape of the words. The last of a row may be partly used.
    pub fn packed_shape(self, shape: &[usize]) -> Vec<usize> {
        let extent = |(axis, &extent): (usize, &usize)| {
            if axis + self.axis + 1 == shape.len() { extent.div_ceil(self.count()) } else { extent }
        };
        shape.iter().enumerate().map(extent).collect()
    }

    /// The position of the word that holds the number at `position`, and the bit at which it starts.
    fn place(self, shape: &[usize], position: usize) -> (usize, u32) {
        let axis = shape.len() - 1 - self.axis;
        let (len, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let (outer, along) = (position / inner / len, position / inner % len);
        let word =
            (outer * len.div_ceil(self.count()) + along / self.count()) * inner + position % inner;
        (word, (along % self.count()) as u32 * self.code.bits())
    }

    /// Random numbers, with every code as likely as another.
    pub fn random(self, shape: &[usize], seed: u64) -> Tensor {
        let numbers = self.code.numbers();
        let shares = draw(seed, Distribution::Uniform(0.0, 1.0), shape.iter().product());
        let number =
            |share: f64| numbers[(share * numbers.len() as f64) as usize % numbers.len()].0;
        Tensor::from_f64(shape, &Vec::from_iter(shares.into_iter().map(number)))
    }

    /// The words of the numbers that are nearest to `values`. Unused bits are zero.
    pub fn pack(self, values: &Tensor) -> Tensor {
        let (numbers, shape) = (self.code.numbers(), self.packed_shape(values.shape()));
        let mut words = vec![0; shape.iter().product()];
        for (position, value) in values.to_f64().into_iter().enumerate() {
            let above = numbers
                .partition_point(|number| number.0.total_cmp(&value).is_lt())
                .clamp(1, numbers.len() - 1);
            let [low, high] = [numbers[above - 1], numbers[above]];
            let is_high = high.0.total_cmp(&value).is_eq()
                || (high.0 - value, high.1 & 1) < (value - low.0, low.1 & 1);
            let (word, shift) = self.place(values.shape(), position);
            words[word] |= if is_high { high.1 } else { low.1 } << shift;
        }
        Tensor::from_bits(&shape, self.word, |at| words[at])
    }

    /// The numbers in `words`, which have this `shape`.
    pub fn unpack(self, words: &Tensor, shape: &[usize]) -> Tensor {
        let bytes = words.packed();
        let number = |position| {
            let (word, shift) = self.place(shape, position);
            self.code.value(self.word.load(&bytes, word) >> shift & ((1 << self.code.bits()) - 1))
        };
        Tensor::from_f64(shape, &Vec::from_iter((0..shape.iter().product()).map(number)))
            .cast(self.unpacked_dtype())
    }
}
