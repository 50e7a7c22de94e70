//! Shuffles, votes and reductions within a warp.

use std::collections::{HashMap, HashSet};

use Scalar::{Bool, I32, U32};
use ruda_test_engine::program::{Action, Expr, Instr, Op, PlaneOp, Position, Scalar, Val};

use super::state::{Lowerer, Recipe, WARP};
use super::step::{Step, is_integer, is_word};
use crate::Result;
use crate::flat::Opcode;
use crate::flow::Stop;
use crate::syntax::Type;

const LAST_LANE: i64 = WARP as i64 - 1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy)]
enum Vote {
    All,
    Any,
    Alike,
    Ballot,
}

impl<'a> Lowerer<'a> {
    /// Finds the kinds of warp operation of which two stand in different arms of a branch. Lanes at those two wait for each other.
    pub fn find_parted_collectives(&mut self) {
        let (flat, graph, order) = (&self.kernel.flat, &self.kernel.graph, &self.kernel.order);
        let leads = |from: usize, to: usize| {
            let (mut open, mut seen) = (vec![to], HashSet::new());
            while let Some(block) = open.pop() {
                if graph.dominates(from, block) {
                    return true;
                }
                open.extend(
                    graph.blocks[block]
                        .earlier
                        .iter()
                        .filter(|&&it| order.places[it] >= order.places[from] && seen.insert(it)),
                );
            }
            false
        };
        let mut latest = HashMap::new();
        for block in order
            .stops
            .iter()
            .filter_map(|stop| if let Stop::Block(block) = stop { Some(*block) } else { None })
        {
            for instruction in &flat.code[graph.blocks[block].code.clone()] {
                let kind = (instruction.opcode, &instruction.modifiers[..]);
                if matches!(kind.0, Opcode::Shfl | Opcode::Vote | Opcode::Match | Opcode::Redux)
                    && latest.insert(kind, block).is_some_and(|earlier| !leads(earlier, block))
                {
                    self.parted.insert(kind);
                }
            }
        }
    }

    /// An operation among the lanes that the instruction's last operand names.
    fn among_members(
        &mut self,
        step: &mut Step<'a>,
        op: PlaneOp,
        ty: Scalar,
        [value, lane]: [Val; 2],
        function: &'static str,
    ) -> Result<Val> {
        step.require(&[("sync", ())])?;
        let (members, kind) =
            (Some(self.source(step, Type::B32)?), (step.opcode, &step.instruction.modifiers[..]));
        let text = Expr::Call(function.into(), vec![self.text(value, ty)]);
        let (text, action) =
            (self.expr(text), if op == PlaneOp::Shuffle { Action::Shuffle } else { Action::Other });
        let (site, result) = (self.program.site(action, None, text, None), self.program.fresh(U32));
        if self.parted.contains(&kind) {
            let known = self
                .mailboxes
                .iter()
                .find(|(key, _)| *key == (kind, op))
                .map(|&(_, registers)| registers);
            let registers @ [sent, sent_lane, dst] =
                known.unwrap_or_else(|| [ty, U32, U32].map(|ty| self.program.fresh(ty)));
            self.mailboxes.extend(known.is_none().then_some(((kind, op), registers)));
            self.program.emit(Instr::Move { dst: sent, src: value });
            self.program.emit(Instr::Move { dst: sent_lane, src: lane });
            self.program.emit(Instr::Plane {
                op,
                ty,
                dst,
                value: sent,
                lane: sent_lane,
                members,
                site,
            });
            self.program.emit(Instr::Move { dst: result, src: dst });
        } else {
            self.program.emit(Instr::Plane { op, ty, dst: result, value, lane, members, site });
        }
        Ok(self.name(result, text))
    }

    /// An operation among all lanes, or among those that are here, which is only a step of an instruction.
    pub fn collective(&mut self, op: PlaneOp, value: Val, awaits_all: bool) -> Val {
        let (dst, members, site) = (
            self.program.fresh(U32),
            awaits_all.then(|| self.number(U32, -1)),
            self.shared_site(true),
        );
        self.program.emit(Instr::Plane { op, ty: U32, dst, value, lane: value, members, site });
        dst
    }

    /// The value that another lane of a whole warp has.
    pub fn fetch(&mut self, value: Val, lane: Val) -> Val {
        if self.program.known(value).is_some() {
            return value;
        }
        self.remembered(Recipe::Shuffle(value, lane), |this| {
            let ty = if value.high.is_some() { Scalar::U64 } else { U32 };
            let (dst, site) = (this.program.fresh(ty), this.shuffle_site());
            this.program.emit(Instr::Plane {
                op: PlaneOp::Shuffle,
                ty,
                dst,
                value,
                lane,
                members: None,
                site,
            });
            dst
        })
    }

    pub fn shuffle(&mut self, step: &mut Step<'a>) -> Result<()> {
        use Direction::*;
        let modes = [
            ("up", (Up, "__shfl_up_sync")),
            ("down", (Down, "__shfl_down_sync")),
            ("bfly", (Butterfly, "__shfl_xor_sync")),
            ("idx", (Index, "__shfl_sync")),
        ];
        let ((direction, function), ty, results) =
            (step.require(&modes)?, step.ty(is_word)?, step.operand()?.elements());
        let (value, given, segments) =
            (self.source(step, ty)?, self.source(step, ty)?, self.source(step, ty)?);
        let [given, clamp, fixed] = [(given, 0), (segments, 0), (segments, 8)]
            .map(|(word, start)| self.field(word, start, 5, false));
        let (own, free) =
            (self.position(Position::Lane, None), self.calc(Op::Xor, U32, fixed, LAST_LANE));
        let (first, clamp) =
            (self.calc(Op::And, U32, own, fixed), self.calc(Op::And, U32, clamp, free));
        let bound = self.calc(Op::Or, U32, first, clamp);
        let other = match direction {
            Up => self.calc(Op::Sub, I32, own, given),
            Down => self.calc(Op::Add, I32, own, given),
            Butterfly => self.calc(Op::Xor, I32, own, given),
            Index => {
                let within = self.calc(Op::And, U32, given, free);
                self.calc(Op::Or, U32, first, within)
            }
        };
        let is_inside = match direction {
            Up => self.calc(Op::LessOrEqual, I32, bound, other),
            Butterfly | Index if self.program.known(bound) == Some(LAST_LANE as u64) => {
                self.bits(Bool, 1)
            }
            _ => self.calc(Op::LessOrEqual, I32, other, bound),
        };
        let (lane, shown) = (
            self.select(U32, is_inside, other, own),
            self.floats.get(&value).copied().unwrap_or(U32),
        );
        let taken = self.among_members(
            step,
            PlaneOp::Shuffle,
            if shown.size() == 4 { shown } else { U32 },
            [value, lane],
            function,
        )?;
        self.floats.extend(self.floats.get(&value).map(|&ty| (taken, ty)));
        self.write(step, &results[0], ty, taken)?;
        results
            .get(1)
            .map_or(Ok(()), |predicate| self.write(step, predicate, Type::Pred, is_inside))
    }

    /// `vote`, `match`, `redux` and `activemask`.
    pub fn poll(&mut self, step: &mut Step<'a>) -> Result<()> {
        let (ty, results, yes) = (
            step.ty(|ty| is_integer(ty) && ty.bytes() >= 4 || ty == Type::Pred)?,
            step.operand()?.elements(),
            self.bits(Bool, 1),
        );
        let (ty, value) = match step.opcode {
            Opcode::Activemask => (Type::B32, self.collective(PlaneOp::Ballot(0), yes, false)),
            Opcode::Vote => {
                let vote = step.require(&[
                    ("all", Vote::All),
                    ("any", Vote::Any),
                    ("uni", Vote::Alike),
                    ("ballot", Vote::Ballot),
                ])?;
                let own = self.source(step, Type::Pred)?;
                let cast = if let Vote::All = vote { self.not(own) } else { own };
                let op = if let Vote::Alike = vote { PlaneOp::Match } else { PlaneOp::Ballot(0) };
                let lanes = self.among_members(step, op, Bool, [cast; 2], "__ballot_sync")?;
                match vote {
                    Vote::Ballot => (Type::B32, lanes),
                    Vote::All => (Type::Pred, self.calc(Op::Equal, U32, lanes, 0)),
                    Vote::Any => (Type::Pred, self.calc(Op::NotEqual, U32, lanes, 0)),
                    Vote::Alike => (Type::Pred, self.are_all(step, lanes)?),
                }
            }
            Opcode::Match => {
                let (needs_all, own) =
                    (step.require(&[("all", true), ("any", false)])?, self.source(step, ty)?);
                let lanes = self.among_members(
                    step,
                    PlaneOp::Match,
                    ty.scalar(),
                    [own, yes],
                    "__match_any_sync",
                )?;
                let are_all = if needs_all { self.are_all(step, lanes)? } else { yes };
                results
                    .get(1)
                    .map_or(Ok(()), |predicate| self.write(step, predicate, Type::Pred, are_all))?;
                (Type::B32, self.select(U32, are_all, lanes, 0))
            }
            _ if !is_word(ty) => return Err(step.refusal()),
            _ => {
                let op = step.require(&[
                    ("add", Op::Add),
                    ("min", Op::Min),
                    ("max", Op::Max),
                    ("and", Op::And),
                    ("or", Op::Or),
                    ("xor", Op::Xor),
                ])?;
                let own = self.source(step, ty)?;
                (
                    ty,
                    self.among_members(
                        step,
                        PlaneOp::Reduce(op),
                        ty.scalar(),
                        [own; 2],
                        "__reduce_sync",
                    )?,
                )
            }
        };
        self.write(step, &results[0], ty, value)
    }

    /// Whether `lanes` are all the members of the instruction that have not ended.
    fn are_all(&mut self, step: &Step<'a>, lanes: Val) -> Result<Val> {
        let (mut again, yes) =
            (Step::new(&self.kernel.flat, step.instruction, false), self.bits(Bool, 1));
        while again.operands_left() > 1 {
            again.optional();
        }
        let present =
            self.among_members(&mut again, PlaneOp::Ballot(0), Bool, [yes; 2], "__ballot_sync")?;
        Ok(self.calc(Op::Equal, U32, lanes, present))
    }
}
