//! The form that a kernel has once its names are resolved and its calls are inlined.

use std::ops::Range;

use super::opcode::Opcode;
pub(crate) use super::opcode::left_out;
use crate::Error;
use crate::syntax::{Literal, Module, Space, Type, file_name, invalid_at, line_at};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(pub usize);
    )*};
}

ids!(Reg, SymbolId, Label, FrameId);

/// The symbol for the block of the kernel's parameters.
pub(crate) const PARAMETERS: SymbolId = SymbolId(0);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Register<'a> {
    pub name: &'a str,
    pub ty: Type,
}

/// Memory that the kernel names.
#[derive(Debug, Clone)]
pub(crate) struct Symbol<'a> {
    pub name: &'a str,
    pub space: Space,
    /// `None` for dynamic shared memory.
    pub bytes: Option<usize>,
    pub align: usize,
    pub kind: SymbolKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SymbolKind {
    Parameters,
    /// The shared memory that the driver keeps for cooperative groups.
    Reserved,
    /// The module's variable of this number.
    Module(usize),
    /// A function declares it, at this byte of the text.
    Function(usize),
    /// The part of a function's locals that starts at this byte of them.
    Part(usize),
}

/// A place in the source, and the call that it was inlined into.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub file: usize,
    pub line: usize,
    pub column: usize,
    pub caller: Option<FrameId>,
}

/// Bytes of one register that are part of a value.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Piece {
    pub register: Reg,
    pub bytes: Range<usize>,
    /// The byte of the value that the first of them is.
    pub at: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Operand<'a> {
    Register(Reg),
    /// A predicate after `!`, or an integer after `-`.
    Negated(Box<Self>),
    /// A register with a suffix that picks its bytes, as in `%r1.b0`.
    Selected(Reg, &'a str),
    Literal(Literal),
    /// The address of a byte of a symbol, in that symbol's state space.
    Symbol(SymbolId, i64),
    /// A special register without its `%`, and the axis that follows it.
    Special(&'a str, Option<usize>),
    Label(Label),
    /// `{a, b}`, and also `a|b`.
    Vector(Vec<Self>),
    /// `[base + offset]`.
    Address(Box<Self>, i64),
    /// A function's argument that was stored in other parts than it is loaded in.
    Pieces(Vec<Piece>),
    Sink,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Guard {
    pub predicate: Reg,
    /// The value for which the instruction runs.
    pub holds: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Instruction<'a> {
    pub guard: Option<Guard>,
    pub opcode: Opcode,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Operand<'a>>,
    /// Where it stands in the module.
    pub span: Range<usize>,
    pub frame: Option<FrameId>,
    /// The compiler gives it no line of its own, so `frame` is that of an earlier instruction.
    pub is_merged: bool,
    /// A comparison that gives the opposite of what it says, for a branch that has been turned around.
    pub is_inverted: bool,
}

pub(crate) struct Flat<'a> {
    pub module: &'a Module,
    pub code: Vec<Instruction<'a>>,
    pub registers: Vec<Register<'a>>,
    pub symbols: Vec<Symbol<'a>>,
    /// The position in the code of each label.
    pub labels: Vec<usize>,
    pub frames: Vec<Frame>,
}

impl Operand<'_> {
    pub fn int(number: u64) -> Self {
        Self::Literal(Literal::Int(number))
    }

    /// Calls `visit` with each operand that it is made of, and has no parts itself.
    pub fn each(&self, visit: &mut impl FnMut(&Self)) {
        match self {
            Self::Negated(inner) | Self::Address(inner, _) => inner.each(visit),
            Self::Vector(all) => all.iter().for_each(|each| each.each(visit)),
            Self::Selected(register, _) => visit(&Self::Register(*register)),
            Self::Pieces(all) => {
                all.iter().for_each(|piece| visit(&Self::Register(piece.register)))
            }
            _ => visit(self),
        }
    }

    pub fn each_register(&self, mut visit: impl FnMut(Reg)) {
        self.each(&mut |operand| {
            if let Self::Register(register) = operand {
                visit(*register)
            }
        });
    }

    /// Its elements, or else itself.
    pub fn elements(&self) -> &[Self] {
        if let Self::Vector(all) = self { all } else { std::slice::from_ref(self) }
    }
}

impl<'a> Instruction<'a> {
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// Its results, and then its sources.
    pub fn sides(&self) -> (&[Operand<'a>], &[Operand<'a>]) {
        use Opcode::*;
        let has_result = match self.opcode {
            Bar | Barrier => self.has("red"),
            Bra | Nanosleep | Pmevent | Assert | WildCall | Cp => false,
            _ => !matches!(self.operands.first(), None | Some(Operand::Address(..))),
        };
        self.operands.split_at(usize::from(has_result).min(self.operands.len()))
    }

    pub fn each_result(&self, mut visit: impl FnMut(Reg)) {
        self.sides().0.iter().for_each(|operand| operand.each_register(&mut visit));
    }

    pub fn each_source(&self, mut visit: impl FnMut(Reg)) {
        self.guard.iter().for_each(|guard| visit(guard.predicate));
        self.sides().1.iter().for_each(|operand| operand.each_register(&mut visit));
    }

    /// The state spaces that it names, in order.
    pub fn spaces(&self) -> impl Iterator<Item = Space> {
        self.modifiers.iter().filter_map(|word| word.parse().ok())
    }

    /// The last type that it names.
    pub fn ty(&self) -> Option<Type> {
        self.modifiers.iter().rev().find_map(|word| word.parse().ok())
    }
}

impl Flat<'_> {
    pub fn invalid(&self, instruction: &Instruction, problem: impl std::fmt::Display) -> Error {
        invalid_at(
            &self.module.text,
            instruction.span.start,
            format_args!("`{}`: {problem}", instruction.opcode),
        )
    }

    /// The refusal of `what`, with the place of the instruction that has it.
    pub fn unsupported(
        &self,
        at: usize,
        mut frame: Option<FrameId>,
        what: impl std::fmt::Display,
    ) -> Error {
        while let Some(caller) = frame.and_then(|frame| self.frames[frame.0].caller) {
            frame = Some(caller);
        }
        let frame = frame.map(|frame| self.frames[frame.0]);
        Error::Unsupported(
            match frame.and_then(|it| Some((self.module.files.get(&it.file)?, it.line))) {
                Some((path, line)) => {
                    format!("{what}, at {}:{line}", file_name(path))
                }
                None => format!("{what}, at line {} of the PTX", line_at(&self.module.text, at)),
            },
        )
    }

    /// By register, the byte of a symbol that it always points to, if that is known.
    pub fn exact_addresses(&self) -> Vec<Option<(SymbolId, i64)>> {
        let (mut writes, mut exact) =
            (vec![0usize; self.registers.len()], vec![None; self.registers.len()]);
        self.code.iter().for_each(|it| it.each_result(|register| writes[register.0] += 1));
        for instruction in self.code.iter().filter(|it| it.guard.is_none()) {
            let (result, base, offset) = match (instruction.opcode, &instruction.operands[..]) {
                (Opcode::Mov | Opcode::Cvta, [Operand::Register(result), base]) => {
                    (result, base, 0)
                }
                (
                    Opcode::Add,
                    [Operand::Register(result), base, Operand::Literal(Literal::Int(offset))],
                ) => (result, base, *offset as i64),
                _ => continue,
            };
            exact[result.0] = exact_address(&exact, base, offset).filter(|_| writes[result.0] == 1);
        }
        exact
    }
}

/// The byte of a symbol that lies at `offset` from an operand, if that is known.
pub(crate) fn exact_address(
    exact: &[Option<(SymbolId, i64)>],
    operand: &Operand,
    offset: i64,
) -> Option<(SymbolId, i64)> {
    let (symbol, start) = match *operand {
        Operand::Symbol(symbol, start) => (symbol, start),
        Operand::Register(register) => exact[register.0]?,
        Operand::Address(ref base, more) => exact_address(exact, base, more)?,
        _ => return None,
    };
    Some((symbol, start.wrapping_add(offset)))
}
