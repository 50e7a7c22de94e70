//! Works out which memories each register can point into.
//!
//! An access whose pointer has one *root* goes straight to that memory, and is judged against it however far off it is. Any other
//! access compares its address with each possible root as it runs. Finding too many roots only costs time.

use std::collections::BTreeSet;

use super::blocks::Graph;
use super::registers::Usage;
use crate::flat::{Flat, Instruction, Opcode, Operand, PARAMETERS, SymbolId, exact_address};
use crate::plan::Plan;

/// With more roots than this, a register counts as a pointer that was loaded.
const MAX_ROOTS: usize = 16;

/// A memory that a pointer can have been made from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Root {
    /// A buffer of the plan.
    Buffer(usize),
    Symbol(SymbolId),
}

/// What a register may hold. The default stands for nothing, as in a register that is never set.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Origin {
    pub roots: BTreeSet<Root>,
    /// A pointer that has been in memory, to anything that [escapes](Pointers::escaped).
    pub is_loaded: bool,
    /// A number that is no pointer.
    is_number: bool,
}

pub(crate) struct Pointers {
    origins: Vec<Origin>,
    /// The roots that have been stored to memory.
    pub escaped: BTreeSet<Root>,
    exact: Vec<Option<(SymbolId, i64)>>,
}

impl Origin {
    const NUMBER: Self = Self { roots: BTreeSet::new(), is_loaded: false, is_number: true };

    /// Whether it is a pointer into one of its roots, for certain.
    pub fn is_sure(&self) -> bool {
        !self.roots.is_empty() && !self.is_loaded && !self.is_number
    }

    fn or(mut self, other: Self) -> Self {
        self.roots.extend(other.roots);
        Self {
            is_loaded: self.is_loaded | other.is_loaded,
            is_number: self.is_number | other.is_number,
            ..self
        }
    }

    /// What is added to a sure pointer is an offset, even if it was loaded.
    fn plus(self, other: Self) -> Self {
        if self == Self::default() || other == Self::default() {
            return Self::default();
        }
        let is_loaded = self.is_loaded && !other.is_sure() || other.is_loaded && !self.is_sure();
        Self { is_loaded, is_number: self.is_number && other.is_number, ..self.or(other) }
    }
}

impl Pointers {
    pub fn new(flat: &Flat, graph: &Graph, usage: &Usage, plan: &Plan) -> Self {
        let origins = vec![Origin::default(); flat.registers.len()];
        let mut pointers =
            Self { origins, escaped: BTreeSet::new(), exact: flat.exact_addresses() };
        let mut open = BTreeSet::from_iter(graph.instructions().map(|(at, _)| at));
        while let Some(at) = open.pop_first() {
            let instruction = &flat.code[at];
            for (lane, result) in
                instruction.sides().0.iter().flat_map(Operand::elements).enumerate()
            {
                let Operand::Register(register) = *result else { continue };
                let mut new = pointers
                    .result(instruction, lane, plan)
                    .or(pointers.origins[register.0].clone());
                if new.roots.len() > MAX_ROOTS {
                    pointers.escaped.append(&mut new.roots);
                    new.is_loaded = true;
                }
                // What a loaded pointer may be covers every root that has escaped.
                new.roots.retain(|root| !new.is_loaded || !pointers.escaped.contains(root));
                if std::mem::replace(&mut pointers.origins[register.0], new)
                    != pointers.origins[register.0]
                {
                    open.extend(usage.reads[register.0].iter().map(|&(at, _)| at));
                }
            }
        }
        for instruction in graph.instructions().map(|(at, _)| &flat.code[at]) {
            if matches!(instruction.opcode, Opcode::St | Opcode::Atom | Opcode::Red) {
                let stored =
                    instruction.sides().1.iter().filter(|it| !matches!(it, Operand::Address(..)));
                let roots = Vec::from_iter(stored.flat_map(|operand| pointers.of(operand).roots));
                pointers.escaped.extend(roots);
            }
        }
        pointers
    }

    pub fn of(&self, operand: &Operand) -> Origin {
        let mut all = Origin::default();
        operand.each(&mut |leaf| {
            all = std::mem::take(&mut all).or(match *leaf {
                Operand::Register(register) => self.origins[register.0].clone(),
                Operand::Symbol(symbol, _) => {
                    Origin { roots: [Root::Symbol(symbol)].into(), ..Origin::default() }
                }
                _ => Origin::NUMBER,
            })
        });
        all
    }

    /// The byte of a symbol that an operand always points to, if that is known.
    pub fn exact(&self, operand: &Operand) -> Option<(SymbolId, i64)> {
        exact_address(&self.exact, operand, 0)
    }

    /// The byte of the parameters that a load reads, if that is known.
    pub fn parameter(&self, instruction: &Instruction) -> Option<usize> {
        let (symbol, offset) =
            self.exact(instruction.operands.get(1).filter(|_| instruction.opcode == Opcode::Ld)?)?;
        offset.try_into().ok().filter(|_| symbol == PARAMETERS)
    }

    /// What an instruction puts in its result at this `lane`.
    fn result(&self, instruction: &Instruction, lane: usize, plan: &Plan) -> Origin {
        use Opcode::*;
        let (results, sources) = instruction.sides();
        let source =
            |at: usize| sources.get(at).map(|operand| self.of(operand)).unwrap_or_default();
        let all =
            || sources.iter().map(|operand| self.of(operand)).fold(Origin::NUMBER, Origin::or);
        let bytes = instruction.ty().map_or(0, |ty| ty.bytes().min(size_of::<u64>()));
        match instruction.opcode {
            Ld if let Some(start) =
                self.parameter(instruction).map(|start| start.saturating_add(lane * bytes)) =>
            {
                match plan.pointers.iter().find(|&&(at, _)| {
                    at < start.saturating_add(bytes) && start < at + size_of::<u64>()
                }) {
                    Some(&(at, buffer)) => Origin {
                        roots: [Root::Buffer(buffer)].into(),
                        is_loaded: false,
                        is_number: (at, bytes) != (start, 8),
                    },
                    None => Origin::NUMBER,
                }
            }
            // A struct may be copied in any type, and its pointers put together again.
            Ld | Ldu | Atom => Origin { is_loaded: true, ..Origin::NUMBER },
            Mov if let (Some(Operand::Vector(to)), [Operand::Vector(from)]) =
                (results.first(), sources)
                && to.len() == from.len() =>
            {
                self.of(&from[lane])
            }
            Mov | Cvta => source(0),
            Shfl if lane == 0 => source(0),
            Selp | Slct => source(0).or(source(1)),
            _ if instruction
                .modifiers
                .iter()
                .any(|it| it.starts_with(['f', 'p']) || it.starts_with("bf")) =>
            {
                Origin::NUMBER
            }
            Cvt => source(0),
            Add => source(0).plus(source(1)),
            // What is taken off may be a pointer that was loaded, and the result is then a distance.
            Sub if source(1).roots.is_empty() && source(1).is_loaded && bytes == 8 => {
                Origin { is_number: true, ..source(0) }
            }
            Sub if source(1).roots.is_empty() => source(0).plus(Origin::NUMBER),
            Mad => source(2).plus(Origin::NUMBER),
            Sub | And | Or | Xor | Not | Neg | Min | Max | Bfi | Prmt | Lop3 | Addc | Shf => all(),
            // A product or a shift of what was loaded is an index, unless it is a shift back after aligning.
            Mul | Shl | Shr | Div | Bfe => Origin {
                is_loaded: matches!(instruction.opcode, Shl | Shr)
                    && bytes == 8
                    && source(0).is_loaded,
                ..all()
            },
            _ => Origin::NUMBER,
        }
    }
}
