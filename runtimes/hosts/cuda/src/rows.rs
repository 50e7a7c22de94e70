//! Memory as copies and matrices take it: in rows.

/// One end of a copy: slices of rows.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rows {
    pub address: u64,
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [u64; 2],
    pub side: Side,
}

/// Where a call says that some memory lies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Host,
    Device,
    Either,
}

/// The bytes of a row, the rows of a slice, and the slices.
pub(crate) type Extent = [u64; 3];

impl Rows {
    /// One row.
    pub fn at(address: u64, side: Side) -> Self {
        Self { address, pitches: [0; 2], side }
    }

    /// The bytes from its first row's start to its last row's end.
    pub fn span(&self, [bytes, rows, slices]: Extent) -> u64 {
        let [down, deep] = [
            (rows - 1).saturating_mul(self.pitches[0]),
            (slices - 1).saturating_mul(self.pitches[1]),
        ];
        bytes.saturating_add(down).saturating_add(deep)
    }

    /// The address of each row.
    pub fn each(self, [_, rows, slices]: Extent) -> impl Iterator<Item = u64> {
        (0..slices).flat_map(move |slice| {
            (0..rows).map(move |row| self.address + slice * self.pitches[1] + row * self.pitches[0])
        })
    }
}
