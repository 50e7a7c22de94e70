//! What is known while bodies are read: the names in scope, and the call that is being inlined.

use std::collections::HashMap;
use std::ops::Range;

use super::code::*;
use super::opcode::Opcode;
use crate::syntax::{Function, Module, Space, Type, Variable};
use crate::{Error, Result};

/// The most instructions of one kernel, with its calls inlined. The largest that we know of has a tenth of this.
const MAX_INSTRUCTIONS: usize = 500_000;

/// What a name in a body stands for.
#[derive(Debug, Clone)]
pub(super) enum Binding<'a> {
    Operand(Operand<'a>),
    /// An argument or a result of a call, by its place among them.
    Cells(usize),
    /// The sizes of the results and the parameters that a call through a pointer has.
    Prototype([Vec<Option<usize>>; 2]),
    /// The labels of a `brx`, or the functions of a call through a pointer.
    Targets(Vec<&'a str>),
}

/// The names of one block in braces.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub names: HashMap<&'a str, Binding<'a>>,
    /// Registers that were declared as `%r<count>`, by their common start. Each is made when it is first used.
    pub families: HashMap<&'a str, (usize, Type)>,
    pub labels: HashMap<&'a str, Label>,
    /// The branches to labels that have not been met yet: each with its label's name.
    pub waiting: Vec<(&'a str, usize)>,
}

/// An argument or a result of a call. Registers stand in for its memory, one for each part that is stored.
#[derive(Debug, Clone)]
pub(super) struct Cells<'a> {
    pub name: &'a str,
    pub bytes: usize,
    pub align: usize,
    pub parts: Vec<(Range<usize>, Reg)>,
    /// The local memory that it was copied to, when its address was taken.
    pub copy: Option<SymbolId>,
}

/// The function that is being read.
#[derive(Default)]
pub(super) struct Activation<'a> {
    pub scopes: Vec<Scope<'a>>,
    /// Where `ret` goes, unless this is the kernel.
    pub end: Option<Label>,
    pub caller: Option<FrameId>,
    pub frame: Option<FrameId>,
    pub is_merged: bool,
    /// It is between the comments with which a compiler marks inline assembly.
    pub is_in_assembly: bool,
    /// The latest frame at each file, line and column, which is how `inlined_at` names one.
    pub latest: HashMap<[usize; 3], FrameId>,
    /// Where the instruction that is being read stands.
    pub span: Range<usize>,
}

pub(super) struct Reader<'a> {
    pub flat: Flat<'a>,
    pub own: Activation<'a>,
    pub cells: Vec<Cells<'a>>,
    /// The functions whose bodies are being read.
    pub stack: Vec<&'a Function>,
    /// The bytes of the bodies so far.
    pub bytes_read: usize,
    symbols: HashMap<(bool, usize), SymbolId>,
    frames: HashMap<Frame, FrameId>,
}

impl<'a> Reader<'a> {
    pub fn new(module: &'a Module) -> Self {
        let (code, registers, symbols, labels, frames) = Default::default();
        let flat = Flat { module, code, registers, symbols, labels, frames };
        let (own, cells, stack, symbols, frames) = Default::default();
        Self { flat, own, cells, stack, bytes_read: 0, symbols, frames }
    }

    pub fn scope(&mut self) -> &mut Scope<'a> {
        self.own.scopes.last_mut().expect("a body is a scope")
    }

    pub fn register(&mut self, name: &'a str, ty: Type) -> Reg {
        self.flat.registers.push(Register { name, ty });
        Reg(self.flat.registers.len() - 1)
    }

    /// A register of this type. One of 128 bits is two.
    pub fn declared(&mut self, name: &'a str, ty: Type) -> Operand<'a> {
        match ty {
            Type::B128 => Operand::Vector(vec![
                self.declared(name, Type::B64),
                self.declared(name, Type::B64),
            ]),
            _ => Operand::Register(self.register(name, ty)),
        }
    }

    /// The registers of a declaration, which may be of a vector.
    pub fn declared_as(&mut self, name: &'a str, kind: &Variable) -> Operand<'a> {
        let lanes = (kind.bytes.unwrap_or(0) / kind.ty.bytes()).clamp(1, 8);
        let mut all = Vec::from_iter((0..lanes).map(|_| self.declared(name, kind.ty)));
        if lanes == 1 { all.remove(0) } else { Operand::Vector(all) }
    }

    pub fn label(&mut self) -> Label {
        self.flat.labels.push(usize::MAX);
        Label(self.flat.labels.len() - 1)
    }

    pub fn place(&mut self, label: Label) {
        self.flat.labels[label.0] = self.flat.code.len();
    }

    pub fn add_symbol(&mut self, symbol: Symbol<'a>) -> SymbolId {
        self.flat.symbols.push(symbol);
        SymbolId(self.flat.symbols.len() - 1)
    }

    /// The symbol of a declaration. All calls of a function share its variables, and all dynamic shared arrays are one.
    pub fn symbol(&mut self, name: &'a str, variable: &Variable, kind: SymbolKind) -> SymbolId {
        let key = match kind {
            _ if variable.bytes.is_none() && variable.space == Some(Space::Shared) => {
                (true, usize::MAX)
            }
            SymbolKind::Module(number) => (true, number),
            SymbolKind::Function(at) => (false, at),
            _ => (false, usize::MAX),
        };
        if let Some(&known) = self.symbols.get(&key) {
            return known;
        }
        let (space, bytes, align) =
            (variable.space.unwrap_or(Space::Local), variable.bytes, variable.align);
        let symbol = self.add_symbol(Symbol { name, space, bytes, align, kind });
        *self.symbols.entry(key).or_insert(symbol)
    }

    pub fn frame(&mut self, frame: Frame) -> FrameId {
        *self.frames.entry(frame).or_insert_with(|| {
            self.flat.frames.push(frame);
            FrameId(self.flat.frames.len() - 1)
        })
    }

    pub fn lookup(&mut self, name: &'a str) -> Option<Binding<'a>> {
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len();
        for depth in (0..self.own.scopes.len()).rev() {
            let scope = &self.own.scopes[depth];
            if let Some(binding) = scope.names.get(name) {
                return Some(binding.clone());
            }
            let member = |split: usize| {
                let (count, ty) = scope.families.get(&name[..split])?;
                name[split..].parse::<usize>().ok().filter(|number| number < count).map(|_| *ty)
            };
            if let Some(ty) = (stem..name.len()).take(4).find_map(member) {
                let binding = Binding::Operand(self.declared(name, ty));
                return Some(self.own.scopes[depth].names.entry(name).or_insert(binding).clone());
            }
        }
        None
    }

    /// Adds an instruction at the place of the one that is being read.
    pub fn push(
        &mut self,
        guard: Option<Guard>,
        opcode: Opcode,
        modifiers: Vec<&'a str>,
        operands: Vec<Operand<'a>>,
    ) -> Result<()> {
        if self.flat.code.len() >= MAX_INSTRUCTIONS {
            return Err(too_large());
        }
        let Activation { frame, is_merged, ref span, .. } = self.own;
        self.flat.code.push(Instruction {
            guard,
            opcode,
            modifiers,
            operands,
            span: span.clone(),
            frame,
            is_merged,
            is_inverted: false,
        });
        Ok(())
    }

    pub fn jump(&mut self, guard: Option<Guard>, label: Label) -> Result<()> {
        self.push(guard, Opcode::Bra, Vec::new(), vec![Operand::Label(label)])
    }

    /// A guard that holds where an operand has this value, or where it has not.
    pub fn equals(
        &mut self,
        operand: Operand<'a>,
        (ty, value): (&'a str, u64),
        holds: bool,
    ) -> Result<Option<Guard>> {
        let predicate = self.register("%p", Type::Pred);
        self.push(
            None,
            Opcode::Setp,
            vec!["eq", ty],
            vec![Operand::Register(predicate), operand, Operand::int(value)],
        )?;
        Ok(Some(Guard { predicate, holds }))
    }

    pub fn unsupported(&self, what: impl std::fmt::Display) -> Error {
        self.flat.unsupported(self.own.span.start, self.own.frame, what)
    }
}

pub(super) fn too_large() -> Error {
    Error::Unsupported(format!(
        "a kernel of more than {MAX_INSTRUCTIONS} instructions, with its calls inlined"
    ))
}
