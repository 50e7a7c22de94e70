//! Walks the blocks in their order, and joins them with branches.

use std::collections::{HashMap, HashSet};

use ruda_test_engine::program::{Action, Expr, Flavor, Instr, Role, Scalar, Val};

use super::places::PlaceId;
use super::state::{Lowerer, Recipe};
use super::step::Step;
use crate::files::Maker;
use crate::flat::{Flat, Guard, Instruction, Opcode, Operand};
use crate::flow::{End, Graph, Order, Stop, Usage};
use crate::syntax::Type;
use crate::{Error, Result};

/// The most instructions of a program. One of PTX becomes hundreds only if it is on matrices.
const MAX_PROGRAM: usize = 3_000_000;
/// The most blocks between a branch and its end, for that to count as a select.
const MAX_ARMS: usize = 32;
/// The reads of a register that are looked at, to see whether it holds an argument.
const MAX_READS: usize = 8;

/// Puts first the block that each fork falls into. Where its guard must then fail, turns the comparison around if nothing else reads that.
pub(super) fn turn_branches(flat: &mut Flat, graph: &mut Graph, order: &Order, usage: &Usage) {
    for block in graph.reached.clone() {
        let End::Fork(guard, targets) = &mut graph.blocks[block].end else { continue };
        if !order.falls(block, targets[0]) {
            (guard.holds, *targets) = (!guard.holds, [targets[1], targets[0]]);
        }
        if !guard.holds
            && usage.reads[guard.predicate.0].len() == 1
            && let Some(test) = usage.definition(guard.predicate).map(|at| &mut flat.code[at])
            && test.opcode == Opcode::Setp
            && matches!(test.operands[..], [Operand::Register(_), _, _])
        {
            (test.is_inverted, guard.holds) = (true, true);
        }
    }
}

/// The branches so far.
#[derive(Default)]
struct Joins {
    /// Those that wait for their target.
    waiting: HashMap<Stop, Vec<usize>>,
    /// By block: where its code starts, and where its fork is, with the condition.
    starts: HashMap<usize, usize>,
    forks: HashMap<usize, (usize, Val)>,
    /// The blocks whose fork is a compiler's, whatever its line says.
    unwritten: HashSet<usize>,
}

impl<'a> Lowerer<'a> {
    /// Makes an instruction's place the current one.
    pub fn enter(&mut self, instruction: &Instruction) {
        self.place = self.places.of(instruction, &mut self.program);
        self.program.leave(self.here().block);
    }

    pub fn blocks(&mut self) -> Result<()> {
        let (kernel, mut joins) =
            (self.kernel, Joins { unwritten: self.unrolling_forks(), ..Joins::default() });
        self.find_parted_collectives();
        self.declare_variables();
        let homes = self.program.so_far().registers;
        for &stop in &kernel.order.stops {
            joins
                .waiting
                .remove(&stop)
                .into_iter()
                .flatten()
                .for_each(|jump| self.program.land(jump));
            self.known = HashMap::new();
            match stop {
                Stop::Block(block) => {
                    let own = &kernel.graph.blocks[block];
                    if !(own.latches.is_empty()
                        && matches!(own.earlier[..], [only] if kernel.order.falls(only, block)))
                    {
                        self.contents = HashMap::new();
                    }
                    self.end_select(block, homes, &joins);
                    joins.starts.insert(block, self.program.here());
                    self.block(block, homes)?;
                    self.leave_block(block, &mut joins)?;
                }
                Stop::Repeat(header) => {
                    let latch = &kernel.graph.blocks[kernel.graph.blocks[header].latches[0]];
                    self.enter(&kernel.flat.code[latch.code.end - 1]);
                    let site = self.shared_site(false);
                    self.program.emit(Instr::Repeat {
                        start: joins.starts[&header],
                        polls: false,
                        site,
                    });
                }
            }
        }
        self.program.emit(Instr::Exit);
        Ok(())
    }

    /// If a block ends a branch whose arms only assign variables, takes that for a select.
    fn end_select(&mut self, block: usize, homes: usize, joins: &Joins) {
        let (graph, order) = (&self.kernel.graph, &self.kernel.order);
        let fork = graph.blocks[block].dominator;
        let Some(&(start, condition)) =
            joins.forks.get(&fork).filter(|_| graph.blocks[block].earlier.len() > 1)
        else {
            return;
        };
        let arms = order.places[fork]..order.places[block];
        let stays = |stop: &Stop| {
            let Stop::Block(arm) = *stop else { return false };
            let leads_on =
                |&next: &usize| (order.places[arm] + 1..=arms.end).contains(&order.places[next]);
            graph.dominates(fork, arm) && graph.blocks[arm].end.successors().iter().all(leads_on)
        };
        // An inner branch has a condition of its own, which must have been dealt with.
        let is_open = |instr: &Instr| matches!(instr, Instr::Branch { site: Some(_), .. });
        if arms.len() <= MAX_ARMS
            && order.stops[arms.clone()].iter().all(stays)
            && !self.program.so_far().code[start + 1..].iter().any(is_open)
        {
            self.program.treat_as_select(start, homes, &[condition]);
        }
    }

    fn block(&mut self, block: usize, homes: usize) -> Result<()> {
        let flat = &self.kernel.flat;
        let code = &flat.code[self.kernel.graph.blocks[block].code.clone()];
        let mut seen = HashSet::new();
        let mut are_last = Vec::from_iter(code.iter().rev().map(|instruction| {
            let place = self.places.of(instruction, &mut self.program);
            !instruction.sides().0.is_empty()
                && seen.insert(self.places.all[place.0].span.start)
                && !self.is_an_argument(instruction, place)
        }));
        let mut formula = None;
        for instruction in code {
            let mut step = Step::new(flat, instruction, are_last.pop() == Some(true));
            if instruction.opcode == Opcode::Bra {
                continue;
            }
            self.enter(instruction);
            match self.here().maker {
                Maker::Library => formula = formula.or(Some(self.program.here())),
                _ => formula.take().into_iter().for_each(|start| self.formula(start)),
            }
            match instruction.guard {
                Some(guard) => self.guarded(&mut step, guard, homes)?,
                None => self.instruction(&mut step)?,
            }
            step.finish()?;
            if self.program.here() > MAX_PROGRAM {
                return Err(Error::Unsupported(format!(
                    "a kernel of more than {MAX_PROGRAM} operations"
                )));
            }
        }
        formula.into_iter().for_each(|start| self.formula(start));
        Ok(())
    }

    /// Whether an instruction's result is read in a function that its own line calls.
    fn is_an_argument(&mut self, instruction: &Instruction, place: PlaceId) -> bool {
        let (kernel, line, mut is_read) =
            (self.kernel, self.places.all[place.0].lines.first().copied(), false);
        instruction.each_result(|register| {
            for &(at, _) in kernel.usage.reads[register.0].iter().take(MAX_READS) {
                let reader = self.places.of(&kernel.flat.code[at], &mut self.program);
                is_read |=
                    self.places.all[reader.0].lines.iter().skip(1).any(|&call| Some(call) == line);
            }
        });
        is_read
    }

    /// Says that the code from `start` on is not the author's to test.
    pub fn formula(&mut self, start: usize) {
        self.program.statement(start, self.here().text, Role::Formula);
    }

    fn condition(&mut self, step: &Step, Guard { predicate, holds }: Guard) -> Result<Val> {
        let value = self.read(step, &Operand::Register(predicate), Type::Pred)?;
        Ok(if holds { value } else { self.not(value) })
    }

    fn guarded(&mut self, step: &mut Step<'a>, guard: Guard, homes: usize) -> Result<()> {
        let (condition, site) = (self.condition(step, guard)?, self.shared_site(false));
        let (branch, result) = self.only_if(condition, Some(site), |this| this.instruction(step));
        self.program.treat_as_select(branch, homes, &[condition]);
        step.instruction.each_result(|register| _ = self.known.remove(&Recipe::Variable(register)));
        result
    }

    fn leave_block(&mut self, block: usize, joins: &mut Joins) -> Result<()> {
        let (flat, graph, order) = (&self.kernel.flat, &self.kernel.graph, &self.kernel.order);
        let next = match graph.blocks[block].end {
            End::Stop => return Ok(()),
            End::Go(next) => next,
            End::Fork(guard, [next, other]) => {
                let instruction = &flat.code[graph.blocks[block].code.end - 1];
                self.enter(instruction);
                let (condition, site) = (
                    self.condition(&Step::new(flat, instruction, false), guard)?,
                    match self.kernel.is_tritons && !self.here().branches() {
                        true => self.site(Action::Other, Flavor::Inner),
                        false => self.shared_site(false),
                    },
                );
                let branch =
                    self.program.emit(Instr::Branch { condition, otherwise: 0, site: Some(site) });
                joins.waiting.entry(order.stop(block, other)).or_default().push(branch);
                joins.forks.insert(block, (branch, condition));
                let asserts =
                    |to: usize| flat.code[graph.blocks[to].code.end - 1].opcode == Opcode::Assert;
                if self.here().branches()
                    && !joins.unwritten.contains(&block)
                    && !asserts(next)
                    && !asserts(other)
                {
                    let does_work = flat.code[graph.blocks[other].code.clone()]
                        .iter()
                        .any(|it| !matches!(it.opcode, Opcode::Mov | Opcode::Bra | Opcode::Exit));
                    let has_else = graph.blocks[other].earlier == [block] && does_work;
                    let text = Expr::Statement("if", self.text(condition, Scalar::Bool));
                    let text = self.expr(text);
                    match self.here().is_a_loop() {
                        true => self.program.statement(branch, self.here().text, Role::While),
                        false => self.program.statement(branch, text, Role::If { has_else }),
                    }
                }
                next
            }
        };
        if !order.falls(block, next) {
            joins
                .waiting
                .entry(order.stop(block, next))
                .or_default()
                .push(self.program.emit(Instr::Jump { target: 0 }));
        }
        Ok(())
    }
}
