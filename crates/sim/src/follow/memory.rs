//! The shadows of one allocation or shared array.

use super::shadow::Shadow;

/// The most scalars that are followed in one memory. Their shadows take about 240 MB.
pub const MAX_FOLLOWED: usize = 1 << 22;

#[derive(Default)]
pub(super) struct Cells {
    /// The bytes of a scalar, or 0 until one is written.
    size: usize,
    /// The shadows, up to the last scalar written. `None` is a scalar that no kernel has written.
    cells: Vec<Option<Shadow>>,
    /// Whether the shadows were given up, because the memory was written in scalars of two sizes, or past `MAX_FOLLOWED`.
    is_lost: bool,
}

impl Cells {
    pub fn is_untouched(&self) -> bool {
        self.size == 0 && !self.is_lost
    }

    /// `None` if no kernel has written the scalar.
    #[inline]
    pub fn get(&self, byte: usize, size: usize) -> Option<Shadow> {
        match self.size {
            _ if self.is_lost => Some(Shadow::Lost),
            0 => None,
            own if own == size => *self.cells.get(byte >> size.ilog2())?,
            _ => Some(Shadow::Lost),
        }
    }

    #[inline]
    pub fn set(&mut self, byte: usize, size: usize, shadow: Shadow) {
        let at = byte >> size.ilog2();
        self.is_lost |= self.size != 0 && self.size != size || at >= MAX_FOLLOWED;
        if !self.is_lost {
            self.size = size;
            self.cells.resize(self.cells.len().max(at + 1), None);
            self.cells[at] = Some(shadow);
        }
    }
}
