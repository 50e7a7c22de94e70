//! Branches that choose one unit to store what all of them hold. Any unit would do, and so would all.
//!
//! A mutant that lets every unit in would then survive, so it is not made. Data flow shows among which units each value is
//! the same. Results of atomics, shuffles and local arrays count as differing, so some such mutants are still made.

use std::ops::Range;

use crate::outline::Facts;
use crate::program::{Input, Instr, Op, PlaneOp, Position, Program, Val};

/// Among which units a value is the same, as far as its operands and the branches around it tell.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Among {
    Cube,
    Plane,
    None,
}

pub(super) struct Elections<'a> {
    program: &'a Program,
    facts: &'a Facts,
    /// By register.
    among: Vec<Among>,
}

impl<'a> Elections<'a> {
    #[inline]
    pub fn new(program: &'a Program, facts: &'a Facts) -> Self {
        let mut among = vec![Among::Cube; program.registers];
        for (value, input) in &program.inputs {
            among[value.low.0 as usize] = match input {
                Input::Position(Position::Unit | Position::Absolute | Position::Lane, _) => {
                    Among::None
                }
                Input::Position(Position::Plane, _) => Among::Plane,
                _ => Among::Cube,
            };
        }
        let (mut values, mut open) = (Vec::new(), Vec::<(Range<usize>, Val)>::new());
        for (at, instr) in program.code.iter().enumerate() {
            let [mut operands, results] = instr.clone().values();
            open.retain(|(body, _)| body.contains(&at));
            match *instr {
                Instr::Branch { condition, otherwise, .. } => open.push((at..otherwise, condition)),
                // A variable that is also assigned outside a branch depends on its condition.
                Instr::Move { dst, .. } => {
                    let ends = [facts.writers(dst).first(), facts.writers(dst).last()];
                    let deciding = open
                        .iter()
                        .filter(|(body, _)| ends.iter().flatten().any(|end| !body.contains(end)));
                    operands.extend(deciding.map(|&(_, condition)| condition));
                }
                _ => {}
            }
            values.push([operands, results]);
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (instr, [operands, results]) in program.code.iter().zip(&values) {
                let own = match instr {
                    Instr::Plane { op: PlaneOp::Reduce(_) | PlaneOp::Ballot(_), .. } => {
                        Among::Plane
                    }
                    Instr::Plane { .. }
                    | Instr::Product(_)
                    | Instr::Atomic(_)
                    | Instr::LoadLocal { .. } => Among::None,
                    _ => operands
                        .iter()
                        .map(|value| among[value.low.0 as usize])
                        .max()
                        .unwrap_or(Among::Cube),
                };
                for result in results {
                    let known = &mut among[result.low.0 as usize];
                    has_changed |= *known < own;
                    *known = own.max(*known);
                }
            }
        }
        Self { program, facts, among }
    }

    /// The units among which an instruction chooses one.
    #[inline]
    fn electorate(&self, at: usize) -> Option<Among> {
        match self.program.code[at] {
            Instr::Plane { op: PlaneOp::Elect, .. } => Some(Among::Plane),
            Instr::Alu { op: Op::Equal, args: [position, number, _], .. }
                if self.facts.known(number).is_some() =>
            {
                match self.facts.input(position)? {
                    Input::Position(Position::Unit, _) => Some(Among::Cube),
                    Input::Position(Position::Lane, _) => Some(Among::Plane),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    #[inline]
    pub fn is_election(&self, at: usize) -> bool {
        self.electorate(at).is_some()
    }

    /// Whether the other units would only store the same values again, if the branch at `at` let them in.
    #[inline]
    pub fn only_saves_work(&self, at: usize, condition: Val, end: usize) -> bool {
        let &[writer] = self.facts.writers(condition) else { return false };
        let (Some(electorate), body) = (self.electorate(writer), &self.program.code[at + 1..end])
        else {
            return false;
        };
        let is_shared = |value: &Val| self.among[value.low.0 as usize] <= electorate;
        body.iter().all(|instr| match instr {
            Instr::Store { src, address, .. } => {
                let reads_it = |other: &Instr| matches!(other, Instr::Load { address: read, .. } if read.memory == address.memory);
                src.iter().chain([&address.index.at]).all(is_shared) && !body.iter().any(reads_it)
            }
            Instr::Move { dst, .. } => self.facts.writers(*dst)[0] > at,
            Instr::Load { .. } | Instr::Branch { .. } | Instr::Jump { .. } | Instr::Repeat { .. } => true,
            _ => instr.is_pure(),
        })
    }
}
