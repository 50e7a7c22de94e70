//! Barriers: of a block, of a warp, those with a number and a count, and `mbarrier`.

use Scalar::{U32, U64};
use ruda_test_engine::program::{
    Action, Atomic, AtomicOp, BarrierOp, BarrierRef, Flavor, Index, Instr, Op, PlaneOp, Scalar,
    Scope, Val,
};

use super::state::{Lowerer, WARP};
use super::step::Step;
use crate::Result;
use crate::flat::Opcode;
use crate::syntax::{Space, Type};

/// The engine's declarations for the barriers that `bar` numbers, and for those in shared memory.
const NUMBERED: u32 = 0;
const IN_MEMORY: u32 = 1;

#[derive(Clone, Copy)]
enum Tally {
    Count,
    All,
    Any,
}

impl Lowerer<'_> {
    pub fn warp_barrier(&mut self, members: Val) {
        let site = self.site(Action::Other, Flavor::Usual);
        self.program.emit(Instr::Sync { scope: Scope::Plane, members: Some(members), site });
    }

    fn block_barrier(&mut self, flavor: Flavor) {
        let site = self.site(Action::Other, flavor);
        self.program.emit(Instr::Sync { scope: Scope::Cube, members: None, site });
    }

    fn on_barrier(&mut self, (declaration, index): (u32, Val), op: BarrierOp) {
        let site = self.shared_site(false);
        self.program.emit(Instr::Barrier {
            op,
            barrier: BarrierRef { declaration, index, local: false },
            site,
        });
    }

    /// `bar` and `barrier`.
    pub fn barrier(&mut self, step: &mut Step) -> Result<()> {
        step.ignore(&["cta"]);
        if step.has("warp") {
            let (members, ()) = (self.source(step, Type::B32)?, step.require(&[("sync", ())])?);
            self.warp_barrier(members);
            return Ok(());
        }
        let flavor = if step.has("aligned") || step.opcode == Opcode::Bar {
            Flavor::Usual
        } else {
            Flavor::Unaligned
        };
        let tallies = [("popc", Tally::Count), ("and", Tally::All), ("or", Tally::Any)];
        let tally = step
            .has("red")
            .then(|| Ok((step.require(&tallies)?, step.ty(|_| true)?, step.operand()?)))
            .transpose()?;
        let waits = tally.is_some() || step.require(&[("sync", true), ("arrive", false)])?;
        let number = self.source(step, Type::U32)?;
        let count = (step.operands_left() > usize::from(tally.is_some()))
            .then(|| self.source(step, Type::U32))
            .transpose()?;
        let whole = self.program.so_far().units().next_multiple_of(WARP) as u64;
        let count = count.filter(|&count| {
            self.program.known(count) != Some(whole) || self.memories.has_arrivals
        });
        match (count, tally) {
            (None, None) if waits => self.block_barrier(flavor),
            (Some(count), None) => self.numbered_barrier(number, count, waits),
            (None, Some((tally, ty, result))) => {
                let vote = self.source(step, Type::Pred)?;
                let value = self.tally(tally, vote, flavor);
                self.write(
                    step,
                    result,
                    if let Tally::Count = tally { Type::U32 } else { Type::Pred },
                    value,
                )?;
                return Some(()).filter(|()| ty.bytes() <= 4).ok_or_else(|| step.refusal());
            }
            _ => return Err(step.refusal()),
        }
        Ok(())
    }

    /// A warp arrives as a whole, however many of its threads have ended. So one of them does that for all.
    fn numbered_barrier(&mut self, number: Val, arrivals: Val, waits: bool) {
        let (start, all, count) =
            (self.program.here(), self.number(U32, -1), self.number(U32, WARP as i64));
        self.warp_barrier(all);
        let (is_elected, token) =
            (self.collective(PlaneOp::Elect, all, true), self.program.fresh(U32));
        self.only_if(is_elected, None, |this| {
            let ops = [
                BarrierOp::Open { arrivals },
                BarrierOp::Arrive { count, token },
                BarrierOp::Wait { token },
            ];
            ops[..2 + usize::from(waits)]
                .iter()
                .for_each(|&op| this.on_barrier((NUMBERED, number), op));
        });
        self.warp_barrier(all);
        self.formula(start);
    }

    /// `bar.red`. Each thread adds its vote to a counter that only grows, and sees by how much that has grown after a barrier.
    fn tally(&mut self, tally: Tally, vote: Val, flavor: Flavor) -> Val {
        let (start, vote) =
            (self.program.here(), if let Tally::All = tally { self.not(vote) } else { vote });
        let (counter, first) = (
            self.memories.votes.expect("it is declared for every such kernel"),
            Index::of(self.bits(U32, 0)),
        );
        let [_, total] = [
            (AtomicOp::Update(Op::Add), Action::AtomicWrite),
            (AtomicOp::Load, Action::AtomicRead),
        ]
        .map(|(op, action)| {
            let (address, dst) = (
                self.program.address((counter, first, 4), action, self.here().text, None),
                self.program.fresh(U32),
            );
            let operands = Vec::from_iter(action.writes().then_some(vote));
            self.program.emit(Instr::Atomic(Box::new(Atomic::new(
                op,
                U32,
                address,
                [operands, Vec::new(), vec![dst]],
            ))));
            self.block_barrier(flavor);
            dst
        });
        let before = self.program.copy_of(U32, self.hidden.votes);
        self.program.emit(Instr::Move { dst: self.hidden.votes, src: total });
        let count = self.calc(Op::Sub, U32, total, before);
        self.formula(start);
        match tally {
            Tally::Count => count,
            Tally::All => self.calc(Op::Equal, U32, count, 0),
            Tally::Any => self.calc(Op::NotEqual, U32, count, 0),
        }
    }

    /// The next operand, as the barrier object at that address.
    fn object(&mut self, step: &mut Step) -> Result<(u32, Val)> {
        step.ignore(&["b64", "acquire", "release", "cta"]);
        let space = step.pick::<Space>();
        let pointer = self.pointer(step, space)?;
        let address = self.whole_address(&pointer);
        Ok((IN_MEMORY, self.cast(if address.high.is_some() { U64 } else { U32 }, U32, address)))
    }

    /// `mbarrier`. A test of a phase waits until that is complete, which is one thing that a card may do.
    pub fn barrier_object(&mut self, step: &mut Step) -> Result<()> {
        let (is_test, arrives) =
            (step.has("test_wait") || step.has("try_wait"), step.has("arrive"));
        let result = (is_test || arrives).then(|| step.operand()).transpose()?;
        if result.is_none() && !["init", "inval"].iter().any(|word| step.instruction.has(word)) {
            return Err(step.refusal());
        }
        let (object, one) = (self.object(step)?, self.bits(U32, 1));
        match result {
            Some(result) if is_test => {
                let op = match step.has("parity") {
                    true => BarrierOp::WaitParity { parity: self.source(step, Type::U32)? },
                    false => BarrierOp::Wait { token: self.source(step, Type::B64)? },
                };
                step.optional();
                self.on_barrier(object, op);
                self.write(step, result, Type::Pred, one)?;
            }
            Some(result) => {
                step.ignore(&["noComplete"]);
                let (count, token) = (
                    if step.operands_left() > 0 { self.source(step, Type::U32)? } else { one },
                    self.program.fresh(U64),
                );
                self.on_barrier(object, BarrierOp::Arrive { count, token });
                self.write(step, result, Type::B64, token)?;
            }
            None if step.has("init") => {
                let arrivals = self.source(step, Type::U32)?;
                self.on_barrier(object, BarrierOp::Init { arrivals });
            }
            None => step.ignore(&["inval"]),
        }
        Ok(())
    }

    /// `cp.async.mbarrier.arrive`.
    pub fn commit_to_barrier(&mut self, step: &mut Step) -> Result<()> {
        let (object, ()) = (self.object(step)?, step.require(&[("arrive", ())])?);
        self.on_barrier(object, BarrierOp::Commit { counted: None });
        if step.has("noinc") {
            let (count, token) = (self.bits(U32, 1), self.program.fresh(U32));
            self.on_barrier(object, BarrierOp::Arrive { count, token });
        }
        Ok(())
    }
}
