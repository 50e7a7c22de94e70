//! The bit patterns that fill memory a kernel should not read, or has yet to write.

use crate::DType;

/// Inputs and outputs get different patterns, so that a kernel that copies one's padding into the
/// other's is seen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Poison {
    /// Around an input. Floats get a quiet NaN, which spreads to whatever is computed from it.
    Input,
    /// In and around an output. Floats get a signalling NaN, which no arithmetic returns.
    Output,
    /// In and around an output on its second run.
    SecondOutput,
}

/// A chance of a false "never written" that we accept: one launch in a million, for a kernel whose
/// results are uniformly random bits.
const NEGLIGIBLE: f64 = 1e-6;

impl Poison {
    pub fn bits(self, dtype: DType) -> u64 {
        let [input, output, second] = match dtype {
            DType::F64 => [0x7ffc_b1d3_6e47_92a5, 0x7ff5_c3a7_1b6d_e491, 0x7ff3_5e19_d8c6_27b3],
            DType::F32 => [0x7fcb_1d35, 0x7fa5_c3a7, 0x7f93_5e19],
            DType::F16 => [0x7eb1, 0x7d5b, 0x7c93],
            DType::BF16 => [0x7fcb, 0x7fa5, 0x7f93],
            DType::E5M2 => [0x7e, 0x7d, 0xfd],
            // There are only two NaNs. The second run uses -416.
            DType::E4M3 => [0x7f, 0xff, 0xfd],
            // Far from zero, so that an index made from poison is out of bounds.
            _ => [0x6b1d_36e4_792a_5cb1, 0x5c3a_71b6_de49_13a7, 0x35e1_9d8c_627b_4e59]
                .map(|bits: u64| bits & (u64::MAX >> (64 - 8 * dtype.size()))),
        };
        match self {
            Self::Input => input,
            Self::Output => output,
            Self::SecondOutput => second,
        }
    }

    /// Whether `hits` of `len` elements that still hold output poison were surely never written,
    /// rather than written with a result that happens to equal it.
    pub fn is_certain(dtype: DType, hits: usize, len: usize) -> bool {
        match dtype {
            DType::F64 | DType::F32 | DType::F16 | DType::BF16 | DType::I64 | DType::U64 => true,
            DType::I32 | DType::U32 => {
                // The chance of `hits` or more is at most (expected hits)^hits / hits!.
                let expected = len as f64 / (1u64 << 32) as f64;
                (1..=hits.min(64)).map(|hit| expected / hit as f64).product::<f64>() <= NEGLIGIBLE
            }
            _ => false,
        }
    }
}
