//! Turns a program into the form that runs.

mod allocate;
mod optimize;

use crate::program::Program;

/// A program without its needless instructions, whose values share registers.
#[derive(Debug)]
pub struct Executable {
    pub(crate) program: Program,
    /// The registers below this one hold nothing for idle units.
    pub(crate) temporaries: usize,
}

impl Executable {
    pub fn new(mut program: Program) -> Self {
        optimize::propagate_copies(&mut program);
        optimize::remove_dead_code(&mut program);
        optimize::hoist_metadata(&mut program);
        optimize::track_wrapping(&mut program);
        optimize::coalesce_moves(&mut program);
        Self { temporaries: allocate::share_registers(&mut program), program }
    }

    /// The prepared program. Its memories and sites are those that it was built with.
    #[inline]
    pub fn program(&self) -> &Program {
        &self.program
    }
}
