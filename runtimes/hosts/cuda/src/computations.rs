//! What the calls of cuBLAS and cuRAND ask for, and their arithmetic. It is done on the host, with no kernel.

use std::f64::consts::TAU;

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};
use ruda_test_sim::engine::program::{Number, Scalar};

use crate::rows::{Extent, Rows, Side};

/// A batch of matrices, as they are stored: by columns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Matrices {
    pub address: u64,
    pub scalar: Scalar,
    /// The rows and the columns of each.
    pub shape: [usize; 2],
    /// The elements from one column to the next, and from one matrix to the next.
    pub leading: usize,
    pub stride: i64,
    /// The product takes its transpose.
    pub is_transposed: bool,
}

/// Alpha or beta.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Factor {
    Given(f64),
    /// It is read as the product runs.
    OnDevice(Matrices),
}

/// C = alpha A B + beta C, for each of `count` matrices.
#[derive(Debug, Clone)]
pub(crate) struct Product {
    pub operands: [Matrices; 3],
    pub factors: [Factor; 2],
    pub count: usize,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Distribution {
    Bits,
    /// Above 0, and up to 1.
    Uniform,
    /// Each has its mean and its standard deviation.
    Normal([f64; 2]),
    LogNormal([f64; 2]),
}

/// Random values. Each depends only on the seed and on its place among those of that seed.
#[derive(Debug, Clone)]
pub(crate) struct Draws {
    pub to: Rows,
    pub count: u64,
    pub scalar: Scalar,
    pub distribution: Distribution,
    pub seed: u64,
    pub offset: u64,
}

impl Matrices {
    /// One number.
    pub fn single(address: u64, scalar: Scalar) -> Self {
        Self { address, scalar, shape: [1, 1], leading: 1, stride: 0, is_transposed: false }
    }

    /// The columns of the matrix at this position.
    pub fn columns(&self, position: usize) -> (Rows, Extent) {
        let (size, [rows, columns]) = (self.scalar.size() as u64, self.shape.map(|it| it as u64));
        let address = self
            .address
            .wrapping_add((position as u64).wrapping_mul(self.stride as u64).wrapping_mul(size));
        (
            Rows { address, pitches: [self.leading as u64 * size, 0], side: Side::Device },
            [rows * size, columns, 1],
        )
    }

    /// `values` has its columns with no gaps.
    fn view<'a>(&self, values: &'a [f64]) -> ArrayView2<'a, f64> {
        let stored =
            ArrayView2::from_shape(self.shape.f(), values).expect("they were read by that shape");
        if self.is_transposed { stored.reversed_axes() } else { stored }
    }
}

impl Product {
    /// Works in f64, so that only the result is rounded to its type. A and B are left out if they add nothing.
    pub fn apply(&self, [alpha, beta]: [f64; 2], inputs: Option<[Vec<f64>; 2]>, c: &mut [f64]) {
        let [left, right, result] = &self.operands;
        let mut c =
            ArrayViewMut2::from_shape(result.shape.f(), c).expect("it was read by that shape");
        match inputs {
            Some([a, b]) => general_mat_mul(alpha, &left.view(&a), &right.view(&b), beta, &mut c),
            None => c *= beta,
        }
    }
}

impl Draws {
    /// The bits of each.
    pub fn values(&self) -> impl Iterator<Item = u64> {
        /// Each value takes two words of 64 bits, and the generator counts in words of 32.
        const WORDS_EACH: u128 = 4;
        let mut stream = ChaCha8Rng::seed_from_u64(self.seed);
        stream.set_word_pos(u128::from(self.offset) * WORDS_EACH);
        (0..self.count).map(move |_| {
            let words = [stream.next_u64(), stream.next_u64()];
            let [first, second] = words.map(|word| ((word >> 11) + 1) as f64 / (1u64 << 53) as f64);
            // The transform of Box and Muller.
            let normal = |[mean, deviation]: [f64; 2]| {
                mean + deviation * (-2.0 * libm::log(first)).sqrt() * libm::cos(TAU * second)
            };
            self.scalar.encode(Number::Float(match self.distribution {
                Distribution::Bits => return words[0],
                Distribution::Uniform => first,
                Distribution::Normal(shape) => normal(shape),
                Distribution::LogNormal(shape) => libm::exp(normal(shape)),
            }))
        })
    }
}
