//! The parts of a shared array whose writes a later read may still race with.
//!
//! A pipeline fills one stage with asynchronous copies while it reads another, so its array always has such writes. A read that lies
//! apart from all of them need not be checked granule by granule.

use std::ops::Range;

use super::order::Order;
use crate::cube::AgentKind;
use crate::program::Space;

/// Each read is compared with all parts, so past this many a new one is merged into the last.
const MAX_PARTS: usize = 48;

struct Part {
    bytes: Range<usize>,
    time: u32,
    is_copied: bool,
}

#[derive(Default)]
pub(super) struct Fresh(Vec<Part>);

impl Fresh {
    #[inline]
    fn settle(&mut self, order: &Order) {
        self.0.retain(|it| {
            it.time
                >= if it.is_copied { order.copies_settled } else { order.barrier(Space::Shared) }
        });
    }

    /// Notes writes that have just been made within these bytes.
    #[inline]
    pub fn add(&mut self, bytes: Range<usize>, kind: AgentKind, order: &Order) {
        let mut new = Part { bytes, time: order.now, is_copied: kind == AgentKind::Copy };
        self.settle(order);
        if self.0.len() == MAX_PARTS
            && let Some(last) = self.0.pop()
        {
            new.bytes = new.bytes.start.min(last.bytes.start)..new.bytes.end.max(last.bytes.end);
            new.is_copied |= last.is_copied;
        }
        self.0.push(new);
    }

    #[inline]
    pub fn meets(&mut self, bytes: &Range<usize>, order: &Order) -> bool {
        self.settle(order);
        self.0.iter().any(|it| it.bytes.start < bytes.end && bytes.start < it.bytes.end)
    }
}
