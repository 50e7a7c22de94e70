//! Turns a program into the form that runs.

mod allocate;
mod offsets;
mod optimize;
mod polls;
mod ranges;

pub(crate) use self::polls::Poll;
use crate::program::{AtomicOp, Instr, Program, Scope};

/// A program without its needless instructions, whose values share registers.
#[derive(Debug)]
pub struct Executable {
    pub(crate) program: Program,
    /// The registers below this one hold nothing for idle units.
    pub(crate) temporaries: usize,
    /// The outermost loops that read an atomic, by their last instruction, in order.
    pub(crate) polls: Vec<(usize, Poll)>,
    /// It can tell in which order planes run, even with no race.
    pub(crate) sees_order: bool,
    pub(crate) loads_atomics: bool,
    pub(crate) has_plane_barriers: bool,
}

impl Executable {
    pub fn new(mut program: Program) -> Self {
        optimize::propagate_copies(&mut program);
        optimize::remove_dead_code(&mut program);
        optimize::hoist_metadata(&mut program);
        optimize::track_wrapping(&mut program);
        offsets::mark_narrow_products(&mut program);
        optimize::coalesce_moves(&mut program);
        let temporaries = allocate::share_registers(&mut program);
        let polls = polls::polls(&mut program, temporaries);
        let has = |is_wanted: fn(&Instr) -> bool| program.code.iter().any(is_wanted);
        Self {
            temporaries,
            polls,
            sees_order: has(|instr| {
                matches!(instr, Instr::Atomic(_) | Instr::Barrier { .. } | Instr::Print { .. })
            }),
            loads_atomics: has(
                |instr| matches!(instr, Instr::Atomic(atomic) if atomic.op == AtomicOp::Load),
            ),
            has_plane_barriers: has(|instr| {
                matches!(instr, Instr::Sync { scope: Scope::Plane, .. })
            }),
            program,
        }
    }

    /// The prepared program. Its memories and sites are those that it was built with.
    #[inline]
    pub fn program(&self) -> &Program {
        &self.program
    }
}
