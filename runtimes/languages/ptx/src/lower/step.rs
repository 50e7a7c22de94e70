//! One instruction, as it is lowered. Each of its modifiers must be taken, so one that is not understood is refused and never ignored.

use std::str::FromStr;

use crate::flat::{Flat, Instruction, Opcode, Operand, left_out};
use crate::syntax::Type;
use crate::{Error, Result};

pub(super) struct Step<'a> {
    flat: &'a Flat<'a>,
    pub instruction: &'a Instruction<'a>,
    pub opcode: Opcode,
    /// Its result is the last that its statement computes.
    pub is_last: bool,
    modifiers: Vec<&'a str>,
    /// The operands that have been taken.
    taken: usize,
}

impl<'a> Step<'a> {
    pub fn new(flat: &'a Flat<'a>, instruction: &'a Instruction<'a>, is_last: bool) -> Self {
        Self {
            flat,
            instruction,
            opcode: instruction.opcode,
            is_last,
            modifiers: instruction.modifiers.clone(),
            taken: 0,
        }
    }

    /// Takes the first modifier that `read` knows.
    pub fn find<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (at, found) =
            self.modifiers.iter().enumerate().find_map(|(at, word)| Some((at, read(word)?)))?;
        self.modifiers.remove(at);
        Some(found)
    }

    pub fn has(&mut self, modifier: &str) -> bool {
        self.find(|word| (word == modifier).then_some(())).is_some()
    }

    /// Takes modifiers that change nothing here.
    pub fn ignore(&mut self, modifiers: &[&str]) {
        self.modifiers.retain(|word| !modifiers.contains(word));
    }

    pub fn pick<T: FromStr>(&mut self) -> Option<T> {
        self.find(|word| word.parse().ok())
    }

    /// Takes a modifier of this table, and gives its meaning.
    pub fn choose<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.find(|word| {
            table.iter().find(|(known, _)| *known == word).map(|&(_, meaning)| meaning)
        })
    }

    /// The same, where the instruction has no meaning without one.
    pub fn require<T: Copy>(&mut self, table: &[(&str, T)]) -> Result<T> {
        self.choose(table).ok_or_else(|| self.refusal())
    }

    /// Takes the next type, which must be one that `suits`.
    pub fn ty(&mut self, suits: impl Fn(Type) -> bool) -> Result<Type> {
        self.pick().filter(|&ty| suits(ty)).ok_or_else(|| self.refusal())
    }

    pub fn operand(&mut self) -> Result<&'a Operand<'a>> {
        self.optional().ok_or_else(|| self.invalid("it has too few operands"))
    }

    pub fn optional(&mut self) -> Option<&'a Operand<'a>> {
        let operand = self.instruction.operands.get(self.taken)?;
        self.taken += 1;
        Some(operand)
    }

    pub fn operands_left(&self) -> usize {
        self.instruction.operands.len() - self.taken
    }

    pub fn invalid(&self, problem: impl std::fmt::Display) -> Error {
        self.flat.invalid(self.instruction, problem)
    }

    pub fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        self.flat.unsupported(self.instruction.span.start, self.instruction.frame, what)
    }

    /// Refuses this form of the instruction, by name.
    pub fn refusal(&self) -> Error {
        let opcode = self.opcode.to_string();
        self.unsupported(left_out(&[&[&*opcode], &self.instruction.modifiers[..]].concat()))
    }

    pub fn finish(self) -> Result<()> {
        match (self.modifiers.len(), self.operands_left()) {
            (0, 0) => Ok(()),
            (0, _) => Err(self.invalid("it has too many operands")),
            _ => Err(self.refusal()),
        }
    }
}

/// Integers of 16 bits or more, and plain bits of those sizes.
pub(super) fn is_integer(ty: Type) -> bool {
    ty.scalar().is_integer() && ty.lanes() == 1 && ty.bytes() >= 2
}

pub(super) fn is_word(ty: Type) -> bool {
    is_integer(ty) && ty.bytes() == 4
}

/// The floats that arithmetic takes, alone or in pairs.
pub(super) fn is_float(ty: Type) -> bool {
    ty.scalar().is_float() && ty.scalar().size() >= 2 && ty != Type::Tf32
}

/// Takes the hints for caches. Says whether one of them has an operand.
pub(super) fn take_hints(step: &mut Step) -> bool {
    let has_policy = step.has("L2::cache_hint");
    step.ignore(&["weak", "ca", "cg", "cs", "lu", "wb", "wt"]);
    while step
        .find(|word| (word.starts_with("L1::") || word.starts_with("L2::")).then_some(()))
        .is_some()
    {}
    has_policy
}

/// The type of each register that an access moves, and how many those are.
pub(super) fn shape(step: &mut Step) -> Result<(Type, usize)> {
    let count = step.choose(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1);
    Ok(match step.ty(|ty| ty != Type::Pred)? {
        Type::B128 => (Type::B64, 2 * count),
        ty => (ty, count),
    })
}
