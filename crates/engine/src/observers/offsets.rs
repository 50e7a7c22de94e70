//! Finds offsets that would pass 32 bits at larger sizes, without the memory to get there.
//!
//! Preparing a program picks out the 32-bit products that can grow, and that are then widened into an
//! address. One of those is a fault once it is seen to be large.

use crate::cube::Agent;
use crate::event::{Event, Now, Observer};
use crate::fault::{Fault, Faults};
use crate::program::{Instr, Op, Wraps};

/// Two factors of this size come near 2³¹. Products of tile sizes and the like stay under it.
const LARGE: i64 = 1 << 15;

pub(super) struct Offsets;

impl Observer for Offsets {
    #[inline(always)]
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, faults: &mut Faults<'_>) {
        if let Event::Step = event
            && let Instr::Alu { wraps: Some(Wraps { is_widened: true, .. }), .. } = now.instr
        {
            check(now, faults);
        }
    }
}

#[inline]
fn check(now: Now, faults: &mut Faults) {
    let Instr::Alu { op, ty, args, site, .. } = *now.instr else { return };
    for unit in now.active.iter() {
        let [a, b] = [0, 1].map(|at| ty.decode(now.registers.get(args[at], unit)).to_int() as i64);
        let b = if op == Op::ShiftLeft { 1 << (b & 31) } else { b };
        if a.saturating_abs().max(1).saturating_mul(b.saturating_abs().max(1)) >= LARGE {
            return faults.record(site, Agent::Unit(unit), Fault::NarrowOffset { factors: [a, b] });
        }
    }
}
