//! What is worked out about a whole kernel before it is lowered.

mod blocks;
mod guesses;
mod order;
mod pointers;
mod registers;

pub(crate) use self::blocks::{End, Graph};
pub(crate) use self::guesses::guesses;
pub(crate) use self::order::{Order, Stop};
pub(crate) use self::pointers::{Pointers, Root};
pub(crate) use self::registers::{Storage, Usage};

/// The steps that an analysis may take. A kernel that needs more is refused, so that none takes time in the square of its size.
struct Budget(usize);

impl Budget {
    fn new() -> Self {
        Self(200_000_000)
    }

    fn spend(&mut self, steps: usize) -> crate::Result<()> {
        let refusal =
            || crate::Error::Unsupported("a kernel whose branches are this tangled".into());
        self.0 = self.0.checked_sub(steps).ok_or_else(refusal)?;
        Ok(())
    }
}
