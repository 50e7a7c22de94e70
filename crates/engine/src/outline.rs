//! What can be said of a program as it was built, without running it.
//!
//! One kernel gives many programs: for each dtype, profile and compile-time choice. A [`Key`] says which of
//! their parts are one part of its source. It comes from the expression without its [`Expr::Varying`] parts, its place among the like parts,
//! and their count. So the copies that unrolling makes stay apart, and a variant that lacks one of them pairs none wrongly.
//! Copies that stand at one place in the author's own text are one part.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::alu;
use crate::event::Ways;
use crate::program::{
    BlockId, Expr, ExprId, Header, Input, Instr, Place, Position, Program, Role, Source, Use, Val,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub u64);

#[inline]
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Gives out the keys of one program, in the order of its code.
pub(crate) struct Keys {
    exprs: Vec<u64>,
    blocks: Vec<u64>,
    counts: HashMap<u64, usize>,
    likenesses: HashMap<Key, u64>,
}

impl Keys {
    #[inline]
    pub fn new(source: &Source) -> Self {
        let (mut exprs, mut blocks) = (Vec::<u64>::new(), Vec::<u64>::new());
        for expr in &source.exprs {
            let own = match expr {
                Expr::Varying(_) | Expr::Conversion(..) | Expr::Derived(_) => 0,
                Expr::Text(text) | Expr::Call(text, _) => hash(text),
                Expr::Field(_, name) => hash(name),
                Expr::Place(Place::Memory(memory)) => hash(memory),
                Expr::Place(Place::Array(_)) | Expr::Index(..) => 1,
                Expr::Prefix(word, _)
                | Expr::Infix(word, ..)
                | Expr::Method(_, word, _)
                | Expr::Statement(word, _) => hash(word),
            };
            exprs.push(expr.parts().iter().fold(own, |all, part| hash((all, exprs[part.0]))));
        }
        for (parent, header) in &source.blocks {
            let (Header::If(text)
            | Header::Else(text)
            | Header::While(text)
            | Header::For(text)
            | Header::Loop(text)
            | Header::Case(text)
            | Header::Call(text)) = header;
            let outer = parent.map(|parent| blocks[parent.0]);
            blocks.push(hash((outer, std::mem::discriminant(header), exprs[text.0])));
        }
        Self { exprs, blocks, counts: HashMap::new(), likenesses: HashMap::new() }
    }

    /// `aspect` sets apart what is said of one expression.
    #[inline]
    pub fn next(&mut self, expr: ExprId, block: Option<BlockId>, aspect: impl Hash) -> Key {
        let likeness = hash((self.exprs[expr.0], block.map(|block| self.blocks[block.0]), aspect));
        let count = self.counts.entry(likeness).or_default();
        *count += 1;
        let key = Key(hash((likeness, *count)));
        self.likenesses.insert(key, likeness);
        key
    }

    /// What a key becomes, once all have been given out.
    #[inline]
    pub fn settled(&self, key: Key) -> Key {
        Key(hash((key, self.counts[&self.likenesses[&key]])))
    }
}

/// By expression, a hash that is the same in every variant of a kernel, wherever the expression stands.
pub fn likenesses(source: &Source) -> Vec<u64> {
    Keys::new(source).exprs
}

/// A branch or a loop of the author's, whose condition is not a constant.
#[derive(Debug, Clone, Copy)]
pub struct Fork {
    pub key: Key,
    /// Its place among the source's statements, and among the code's branches.
    pub statement: usize,
    pub branch: usize,
}

/// The forks of a program, in the order of its code.
#[inline]
pub fn forks(program: &Program) -> Vec<Fork> {
    let (facts, mut keys) = (Facts::new(program), Keys::new(&program.source));
    let branches = program.branches();
    let (mut forks, mut constant, mut copies) = (Vec::new(), Vec::new(), HashMap::new());
    for (statement, each) in program.source.statements.iter().enumerate() {
        if let Role::If { .. } | Role::For | Role::While = each.role
            && let Instr::Branch { condition, .. } = program.code[each.code.start]
            && let Ok(branch) = branches.binary_search(&each.code.start)
        {
            let mut next = || keys.next(each.expr, each.block, ());
            let key = match program.source.spans.get(&each.expr) {
                Some(span) => *copies.entry(span).or_insert_with(next),
                None => next(),
            };
            let list = if facts.known(condition).is_none() { &mut forks } else { &mut constant };
            list.push(Fork { key, statement, branch });
        }
    }
    // A call with a constant argument enters a branch as well as any other.
    let open = HashSet::<Key>::from_iter(forks.iter().map(|fork| fork.key));
    forks.extend(constant.into_iter().filter(|fork| open.contains(&fork.key)));
    forks.iter_mut().for_each(|fork: &mut Fork| fork.key = keys.settled(fork.key));
    forks.sort_by_key(|fork| fork.branch);
    forks
}

/// By instruction, whether a unit came to it, if the branches in order have gone these ways.
#[inline]
pub fn reached(program: &Program, ways: impl IntoIterator<Item = Ways>) -> Vec<bool> {
    let (mut reached, mut ways) = (vec![false; program.code.len() + 1], ways.into_iter());
    reached[0] = true;
    for (at, instr) in program.code.iter().enumerate() {
        let is_here = reached[at];
        match *instr {
            Instr::Branch { otherwise, .. } => {
                let Ways { held, failed } = ways.next().unwrap_or_default();
                reached[at + 1] |= is_here && held;
                reached[otherwise] |= is_here && failed;
            }
            Instr::Jump { target } => reached[target] |= is_here,
            Instr::Repeat { .. } | Instr::Exit | Instr::Unreachable { .. } => {}
            _ => reached[at + 1] |= is_here,
        }
    }
    reached
}

/// What is known of each value, by its low register.
pub(crate) struct Facts {
    inputs: Vec<Option<Input>>,
    /// The instructions that give it a value, in order.
    writers: Vec<Vec<usize>>,
    known: Vec<Option<u64>>,
}

impl Facts {
    #[inline]
    pub fn new(program: &Program) -> Self {
        let registers = program.registers;
        let mut facts = Self {
            inputs: vec![None; registers],
            writers: vec![Vec::new(); registers],
            known: vec![None; registers],
        };
        for &(value, input) in &program.inputs {
            facts.inputs[value.low.0 as usize] = Some(input);
            facts.known[value.low.0 as usize] = match input {
                Input::Constant(bits) => Some(bits),
                Input::Position(Position::Unit, Some(axis)) if program.cube_dim[axis] == 1 => {
                    Some(0)
                }
                Input::Position(Position::Unit | Position::Plane | Position::Lane, _)
                    if program.units() == 1 =>
                {
                    Some(0)
                }
                _ => None,
            };
        }
        let mut is_indexed = vec![false; program.arrays.len()];
        for (at, instr) in program.code.iter().enumerate() {
            let mut writes = |value: &Val| facts.writers[value.low.0 as usize].push(at);
            match instr {
                Instr::Undefine { .. } => {}
                Instr::StoreLocal { array, .. }
                    if !std::mem::replace(&mut is_indexed[array.0], true) =>
                {
                    program.arrays[array.0].values.iter().for_each(writes)
                }
                _ => instr.clone().visit(|value, role| {
                    if role == Use::Write {
                        writes(value)
                    }
                }),
            }
        }
        for instr in &program.code {
            let (dst, bits) = match *instr {
                Instr::Move { dst, src } => (dst, facts.known(src)),
                Instr::Cast { from, to, dst, src, .. } => {
                    (dst, facts.known(src).map(|bits| to.encode(from.decode(bits))))
                }
                Instr::Alu { op, ty, dst, args, .. } => match args.map(|arg| facts.known(arg)) {
                    [Some(a), Some(b), Some(c)] => (dst, Some(alu::single(op, ty, [a, b, c]))),
                    _ => continue,
                },
                _ => continue,
            };
            facts.known[dst.low.0 as usize] = bits.filter(|_| facts.writers(dst).len() == 1);
        }
        facts
    }

    #[inline]
    pub fn input(&self, value: Val) -> Option<Input> {
        self.inputs[value.low.0 as usize]
    }

    #[inline]
    pub fn writers(&self, value: Val) -> &[usize] {
        &self.writers[value.low.0 as usize]
    }

    /// Its bits, if they are the same in every launch.
    #[inline]
    pub fn known(&self, value: Val) -> Option<u64> {
        self.known[value.low.0 as usize]
    }
}
