//! Runs one piece of work, and holds it to the work that may be running beside it.

mod compute;
mod copy;
mod garbage;
mod launch;
mod reach;
mod turn;
mod verdict;

use std::rc::Rc;

use ruda_test_sim::engine::observers::Touch;

use self::turn::Turn;
use crate::findings::Later;
use crate::host::Host;
use crate::memory::Kind;
use crate::objects::Work;
use crate::order::{Clock, Handle};
use crate::status::Result;
use crate::uses::{Actor, Use, only};

impl Host {
    /// The work runs in a context's lane of this name, after `clock`, which it moves on.
    pub(crate) fn run(
        &mut self,
        work: &Work,
        (context, lane, queue): (Handle, Handle, Rc<str>),
        clock: &mut Clock,
    ) -> Result {
        // A card runs nothing after a fault, but the program learns of that only once it waits.
        if self.contexts[&context].fault.is_some() {
            return Ok(());
        }
        self.await_callbacks(clock);
        if matches!(work, Work::Callback { .. }) {
            // The callback may tell the program that all work before it has ended.
            self.finish(clock);
        }
        let (stamp, site) = (self.order.stamp(lane, clock), self.current.site.clone());
        let turn = Turn {
            context,
            stamp,
            clock,
            actor: Actor { name: site.call.as_str().into(), queue, site },
        };
        match *work {
            Work::Launch(ref launch) => self.launch(launch, turn),
            Work::Multiply(ref product) => self.multiply(product, &turn),
            Work::Draw(ref draws) => self.draw(draws, &turn),
            Work::Copy { from, to, extent } => self.copy([from, to], extent, &turn),
            Work::Fill { to, extent, ref element } => self.fill(to, extent, element, &turn),
            Work::Callback { function, arguments } => {
                self.start_callback(stamp, function, arguments);
                Ok(())
            }
            Work::Allocate(start) => self.bear(start, &turn),
            Work::Free(start) => self.free_in_order(start, &turn),
        }
    }

    /// Memory from a pool may be used only after its stream has come to its allocation. A graph allocates anew each time that it runs.
    fn bear(&mut self, start: u64, turn: &Turn) -> Result {
        let allocation = &self.memory.all[&start];
        let (bytes, kind, born) = (allocation.bytes, allocation.kind, allocation.born.clone());
        if allocation.freed.is_some() {
            self.add_allocation(start, bytes as u64, kind, None)?.born = born;
        }
        let birth =
            Use::new(turn.stamp, &turn.actor, only(Touch::Write, std::iter::once(0..bytes)));
        self.add_use(start, Use { is_birth: true, ..birth });
        Ok(())
    }

    fn free_in_order(&mut self, start: u64, turn: &Turn) -> Result {
        self.check_free(start, |kind| matches!(kind, Kind::Device | Kind::Pooled(_)))?;
        let all = only(Touch::Write, std::iter::once(0..self.memory.all[&start].bytes));
        if let Some((earlier, touches, byte)) = self.first_conflict(start, turn, (&all, None), &[])
        {
            self.found_race((&earlier, Later::Free(&turn.actor)), touches, (start, byte), None);
        }
        self.release(start);
        Ok(())
    }
}
