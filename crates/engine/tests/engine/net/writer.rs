//! Writes a program in the text form. It is right by construction, but for the slips that its plan allows.
//!
//! This file has the state and the whole program. `values`, `accesses` and `flow` write the statements.

use ruda_test_engine::fault::FindingKind;
use ruda_test_engine::program::Scalar::{self, *};

use super::plan::{COUNTERS, List, Plan};
use crate::random::Random;

/// Adds a line to the program.
macro_rules! put {
    ($writer:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $writer.text.extend([&line, "\n"]);
    }};
}

/// Adds an instruction with one new result of a type, and gives the result's name.
macro_rules! set {
    ($writer:expr, $ty:expr, $($format:tt)*) => {{
        let (instr, name) = (format!($($format)*), $writer.fresh($ty));
        $crate::net::writer::put!($writer, "{name} = {instr}");
        name
    }};
}
pub(super) use {put, set};

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub ty: Scalar,
    pub len: usize,
}

/// What holds where the next statement goes. A nested block changes a copy.
#[derive(Clone, Default)]
pub struct Scope {
    /// The values that every unit here has set. Later statements may read or assign any of them.
    pub values: Vec<(Scalar, String)>,
    pub arrays: Vec<Array>,
    /// The counters of the loops around it, which only those loops assign.
    pub counters: Vec<String>,
    /// The labels that continue and leave the innermost loop, if it has no barrier.
    pub escapes: Option<[String; 2]>,
    /// The shared arrays that have been filled, and that any unit may read.
    pub published: Vec<List>,
    /// Some units of the cube may be elsewhere, so a cube barrier would be a fault.
    pub is_divergent: bool,
    /// No cube barrier follows, so a unit may end.
    pub may_exit: bool,
    pub depth: usize,
}

pub struct Writer<'a> {
    pub plan: &'a Plan,
    pub random: &'a mut Random,
    pub text: String,
    pub scope: Scope,
    names: usize,
}

/// The steps that make the engine start three threads, with some to spare.
const STEPS_FOR_THREADS: usize = 125_000;

pub fn write(plan: &Plan, random: &mut Random) -> String {
    let mut writer =
        Writer { plan, random, text: String::new(), scope: Scope::default(), names: 0 };
    writer.declare();
    if plan.is_for_threads {
        writer.spin();
    }
    put!(writer, "%sum = move 0");
    writer.statements(8);
    (writer.scope.is_divergent, writer.scope.may_exit) = (true, true);
    writer.statements(3);
    writer.sum_up(0);
    writer.exit();
    writer.text
}

pub fn width(ty: Scalar) -> &'static str {
    if ty.size() == 8 { ":64" } else { "" }
}

impl Writer<'_> {
    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn fresh(&mut self, ty: Scalar) -> String {
        self.name("%") + width(ty)
    }

    /// Whether to make a mistake here that can cause this fault.
    pub fn slips(&mut self, kind: FindingKind, one_in: usize) -> bool {
        self.plan.slips.contains(&kind) && self.random.one_in(one_in)
    }

    fn declare(&mut self) {
        let ([x, y, z], robust) =
            (self.plan.cube_dim, if self.plan.is_robust { "robust" } else { "" });
        put!(self, "cube {x} {y} {z} {robust}\nbuffer x 4 tensor 0\nbuffer counts 4");
        for list in self.plan.outputs {
            put!(self, "buffer {} {}", list.name, list.ty.size());
        }
        for list in self.plan.shared {
            let at = if self.slips(FindingKind::Misaligned, 3) { "at 4" } else { "" };
            let zeroed = if list.starts_written { "zeroed" } else { "" };
            put!(self, "shared {} {} {} {at} {zeroed}", list.name, list.ty.size(), list.bytes());
        }
        let zeroed = if self.slips(FindingKind::Uninitialized, 3) { "" } else { "zeroed" };
        put!(self, "shared tallies 4 {} {zeroed}", 4 * COUNTERS);
    }

    /// The engine judges a launch's work by its first cube, so that cube alone runs a long, cheap loop.
    /// The second argument says which it is.
    fn spin(&mut self) {
        let steps_a_turn = 4 * self.plan.units().div_ceil(32);
        let turns = STEPS_FOR_THREADS / self.plan.cubes() / steps_a_turn;
        put!(
            self,
            "%first = equal u32 cube argument.4.4\nunless %first @spun\n%turn = move 0\n@spin"
        );
        put!(self, "%turn = add u32 %turn 1\n%more = less u32 %turn {turns}\nunless %more @spun");
        put!(self, "repeat @spin\n@spun");
        // A fault in the first cube keeps a launch on one thread, so that cube often does nothing more.
        if self.random.one_in(2) {
            put!(self, "unless %first @rest\nexit\n@rest");
        }
    }

    /// Adds most of the values from `first` on to the unit's sum, so that a wrong one shows. The rest may be dead.
    pub fn sum_up(&mut self, first: usize) {
        for (ty, mut value) in self.scope.values.clone().into_iter().skip(first) {
            if self.random.one_in(4) {
                continue;
            }
            if ty.size() == 8 {
                let folded = set!(self, U64, "rem u64 {value} 4294967291:64");
                value = set!(self, U32, "cast u64 u32 {folded}");
            }
            put!(self, "%sum = mul u32 %sum 31\n%sum = add u32 %sum {value}");
        }
    }

    pub fn exit(&mut self) {
        let index = self.own_index(self.plan.outputs[0], 0, "cube");
        put!(self, "store u32 sums[{index}] %sum\nexit");
    }
}
