//! Allocations, and what a launch needs to change them in time that follows what it touches.

mod overlay;
mod paged;
mod states;
mod strided;

use std::ops::Range;

pub(crate) use self::overlay::{Overlay, Pages, merge};
pub use self::paged::PAGE;
pub(crate) use self::paged::{Paged, pieces};
pub(crate) use self::states::any_unsound;
pub use self::states::{States, state};
pub use self::strided::Strided;

/// What unwritten memory reads as: a NaN in every float format.
pub const POISON: u8 = 0xff;

/// Bytes of global memory, with the state of each.
#[derive(Debug, Clone, Default)]
pub struct Allocation {
    pub data: Vec<u8>,
    pub states: States,
}

impl Allocation {
    /// Unwritten memory, if the host has that much.
    #[inline]
    pub fn new(size: usize) -> Option<Self> {
        let mut data = Vec::new();
        data.try_reserve_exact(size).ok()?;
        data.resize(size, POISON);
        Some(Self { data, states: States::new(size, state::UNWRITTEN) })
    }

    /// Memory that holds zeros, if the host has that much. The system gives its pages only as they are touched.
    pub fn zeroed(size: usize) -> Option<Self> {
        Some(Self { data: bytemuck::try_zeroed_vec(size).ok()?, states: States::new(size, 0) })
    }

    /// Memory that has been written with these bytes.
    pub fn holding(bytes: &[u8]) -> Self {
        Self { data: bytes.into(), states: States::new(bytes.len(), 0) }
    }
}

/// Adds bytes to ordered runs. They extend the last run if they start at its end.
#[inline(always)]
pub fn push_run(runs: &mut Vec<Range<usize>>, bytes: Range<usize>) {
    match runs.last_mut() {
        Some(last) if last.end == bytes.start => last.end = bytes.end,
        _ => runs.push(bytes),
    }
}

/// The little-endian scalar of `size` bytes at the start of `bytes`.
#[inline(always)]
pub fn unpack(bytes: &[u8], size: usize) -> u64 {
    let mut word = [0; 8];
    word[..size].copy_from_slice(&bytes[..size]);
    u64::from_le_bytes(word)
}

#[inline(always)]
pub(crate) fn pack(bytes: &mut [u8], size: usize, bits: u64) {
    bytes[..size].copy_from_slice(&bits.to_le_bytes()[..size]);
}

/// Runs `$body` with `$size` a constant where it is a common one, so that copies are single moves.
macro_rules! sized {
    ($size:ident => $body:expr; $($common:literal)*) => {
        match $size {
            $($common => {
                let $size: usize = $common;
                $body
            })*
            _ => $body,
        }
    };
}
pub(crate) use sized;
