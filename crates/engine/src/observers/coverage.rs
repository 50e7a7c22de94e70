//! Notes which ways each branch has gone.

use crate::event::{Event, Now, Observer, Ways};
use crate::fault::Faults;

/// By instruction.
pub(crate) struct Coverage(pub Vec<Ways>);

impl Observer for Coverage {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, _: Now<'_>, _: &mut Faults<'_>) {
        if let Event::Branched { at, ways } = event {
            self.0[at] |= ways;
        }
    }
}
