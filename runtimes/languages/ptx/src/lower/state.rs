//! What is known while a kernel is lowered.
//!
//! Every [`Val`] that an instruction reads or gives is set once. A register that is a variable has a *home* beside those, which is only
//! ever copied from and to. The engine's optimiser removes most of those copies.

use std::collections::{HashMap, HashSet};

use ruda_test_engine::program::{Builder, ExprId, Op, PlaneOp, Scalar, Val};

use super::kernel::Kernel;
use super::memories::Memories;
use super::places::{PlaceId, Places};
use crate::flat::{Opcode, Reg};

/// The threads of a warp.
pub(super) const WARP: usize = 32;

/// How a value was computed, so that the same is not computed again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Recipe {
    Alu(Op, Scalar, [Val; 3]),
    Cast(Scalar, Scalar, Val),
    Shuffle(Val, Val),
    /// The copy of a variable.
    Variable(Reg),
    /// It stands for the test that a whole warp is here.
    WholeWarp,
}

/// Variables that no register names.
pub(super) struct Hidden {
    pub carry: Val,
    pub clock: Val,
    /// How many votes of `bar.red` a thread has counted so far.
    pub votes: Val,
}

/// The instructions that can be one party of a warp, though they stand in different arms of a branch.
pub(super) type Kind<'a> = (Opcode, &'a [&'a str]);

pub(super) struct Lowerer<'a> {
    pub kernel: &'a Kernel<'a>,
    pub program: Builder,
    pub memories: Memories,
    pub places: Places<'a>,
    /// That of the instruction which is being lowered.
    pub place: PlaceId,
    /// By register: its value, or its home.
    pub registers: Vec<Option<Val>>,
    /// The values that every thread has computed on its way here, within this block.
    pub known: HashMap<Recipe, Val>,
    /// How each integer was made.
    pub recipes: HashMap<Val, Recipe>,
    /// The values that were packed into one, by the bytes of the whole and of each.
    pub parts: HashMap<(Val, usize, usize), Vec<Val>>,
    /// The type of each value that is known to be a float.
    pub floats: HashMap<Val, Scalar>,
    pub texts: HashMap<Val, ExprId>,
    /// For a pointer or a distance in bytes, the text of the index that it was made from.
    pub indices: HashMap<Val, ExprId>,
    /// For a variable that has no name, the text of what it holds, while only one way leads here from where that was set.
    pub contents: HashMap<Reg, ExprId>,
    pub hidden: Hidden,
    /// It has read where a cooperative launch keeps its grid's barrier. That is null here, and `grid.sync()` then traps.
    pub has_read_the_grid: bool,
    pub parted: HashSet<Kind<'a>>,
    /// For each such kind, the registers that all of them use: for the value, the lane and the result.
    pub mailboxes: Vec<((Kind<'a>, PlaneOp), [Val; 3])>,
}

impl<'a> Lowerer<'a> {
    pub fn new(
        kernel: &'a Kernel<'a>,
        mut program: Builder,
        memories: Memories,
        places: Places<'a>,
    ) -> Self {
        let [carry, clock, votes] = [Scalar::Bool, Scalar::U64, Scalar::U32].map(|ty| {
            let zero = program.constant(ty, 0);
            program.copy_of(ty, zero)
        });
        let (known, recipes, parts, floats, texts, indices, parted, mailboxes) = Default::default();
        let contents = HashMap::new();
        let (registers, hidden) =
            (vec![None; kernel.flat.registers.len()], Hidden { carry, clock, votes });
        Self {
            kernel,
            program,
            memories,
            places,
            place: PlaceId(0),
            registers,
            known,
            recipes,
            parts,
            floats,
            texts,
            indices,
            contents,
            hidden,
            has_read_the_grid: false,
            parted,
            mailboxes,
        }
    }
}
