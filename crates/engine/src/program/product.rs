//! A product of matrices whose elements lie in the registers of a plane of 32 units, as in PTX's `mma`.
//!
//! The lanes are 8 groups of 4. One value is a *tile* of 8 lines: each group holds a line, and each of its lanes a word of that. The
//! lines of A are its rows, and those of B its columns. Two values hold 8 × 8 sums: a group has a row, and a lane two columns of that.

use super::ids::{SiteId, Val};
use super::scalar::Scalar;

/// `dst = sums + a × b`, in f32 and in the order of the words along a line. A plane that lacks a unit gets zeros.
#[derive(Debug, Clone, PartialEq)]
pub struct Product {
    /// That of the elements of A and B: f16 or bf16, two to a word, or tf32.
    pub ty: Scalar,
    /// For each tile of `b`, one for each pair of sums.
    pub a: Vec<Val>,
    pub b: Vec<Val>,
    pub sums: Vec<Val>,
    pub dst: Vec<Val>,
    pub site: SiteId,
}

impl Product {
    pub const LANES: usize = 32;
    pub const GROUP: usize = 4;
    pub const LINES: usize = Self::LANES / Self::GROUP;

    /// The pairs of words whose products go into a unit's sum of this number. Each word is a value, and the unit that has it.
    #[inline]
    pub fn terms(&self, number: usize, unit: usize) -> impl Iterator<Item = [(Val, usize); 2]> {
        let (row, column) = (unit - unit % Self::GROUP, 2 * (unit % Self::GROUP) + number % 2);
        let column = unit - unit % Self::LANES + column * Self::GROUP;
        let tiles = self.a.iter().skip(number / 2).step_by(self.sums.len() / 2).zip(&self.b);
        tiles.flat_map(move |(&a, &b)| {
            (0..Self::GROUP).map(move |word| [(a, row + word), (b, column + word)])
        })
    }
}
