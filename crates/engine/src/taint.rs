//! What is wrong with a value, carried beside it until it matters.
//!
//! Correct kernels load unwritten padding, divide by zero and wrap around, and then select the
//! result away. So none of these is a finding in itself. Each marks the value, the mark passes to
//! whatever is computed from it, and the finding comes when a marked value decides a branch or an
//! address, or is stored to a buffer. A mark covers a whole scalar, unless the program packs values into integers.

use crate::program::{SITE_BITS, SiteId};

/// Why a value is marked. Where marks meet, the later variant wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::FromRepr)]
pub enum Cause {
    Wrapped = 1,
    DividedByZero,
    /// The target leaves it undefined.
    Undefined,
    Unwritten,
    /// Its load raced with a write, in a language that lets a load do that.
    Raced,
    /// It was loaded from outside its list, in a language that lets a load do that.
    Stray,
}

/// A cause, the site where it arose, one detail, and a bit for each byte that is sound all the same; or 0 for a sound value.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Taint(u64);

const BYTE_BITS: u32 = 8;
const DETAIL_BITS: u32 = 61 - SITE_BITS - BYTE_BITS;

impl Taint {
    pub const NONE: Self = Self(0);
    /// The largest magnitude of a detail.
    pub const MAX_DETAIL: i64 = (1 << (DETAIL_BITS - 1)) - 1;

    /// For `Unwritten` and `Undefined`, the detail is the byte read, the axis or the lane. For `Wrapped`, it is the
    /// multiple of 2³² that the value lacks, or 0 if that is not known. For `Stray`, it is the index. For `Raced`, it is the
    /// number of the race.
    #[inline]
    pub fn new(cause: Cause, site: SiteId, detail: i64) -> Self {
        let detail = detail as u64 & ((1 << DETAIL_BITS) - 1);
        Self((cause as u64) << 61 | ((site.0 as u64) << DETAIL_BITS | detail) << BYTE_BITS)
    }

    /// A bit for each byte that it covers.
    #[inline]
    pub fn marked_bytes(self) -> u8 {
        if self.is_some() { !(self.0 as u8) } else { 0 }
    }

    /// The same mark, on just these bytes.
    #[inline]
    pub fn on_bytes(self, marked: u8) -> Self {
        if marked == 0 || !self.is_some() {
            Self::NONE
        } else {
            Self(self.0 >> BYTE_BITS << BYTE_BITS | u64::from(!marked))
        }
    }

    /// The mark of a value that was picked by a `choice` with that mark.
    #[inline(always)]
    pub fn under(self, choice: Self) -> Self {
        if choice.spread().is_some() { self.max(choice).spread() } else { self }
    }

    /// The mark of what is computed from a value as a whole: [`Self::undefined`], on every byte.
    #[inline(always)]
    pub fn spread(self) -> Self {
        Self(self.undefined().0 >> BYTE_BITS << BYTE_BITS)
    }

    #[inline(always)]
    pub fn is_some(self) -> bool {
        self.0 != 0
    }

    #[inline]
    pub fn cause(self) -> Option<Cause> {
        Cause::from_repr((self.0 >> 61) as usize)
    }

    #[inline]
    pub fn site(self) -> SiteId {
        SiteId((self.0 << 3 >> (64 - SITE_BITS)) as usize)
    }

    #[inline]
    pub fn detail(self) -> i64 {
        ((self.0 << (64 - DETAIL_BITS - BYTE_BITS)) as i64) >> (64 - DETAIL_BITS)
    }

    /// The mark, unless it is only of wrapping, which matters to nothing but an address.
    #[inline(always)]
    pub fn undefined(self) -> Self {
        if self.0 >> 61 > Cause::Wrapped as u64 { self } else { Self::NONE }
    }
}
