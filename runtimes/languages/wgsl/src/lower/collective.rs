//! What invocations do together: barriers, atomics and subgroup operations.

use naga::{
    AtomicFunction, Barrier, CollectiveOperation, Direction, Expression, GatherMode, Handle,
    SubgroupOperation,
};
use ruda_test_engine::program::{
    Action, Atomic, AtomicOp, Expr, ExprId, Input, Instr, Op, PlaneOp, Position, Scalar, Scope,
    SiteId,
};

use super::value::{Lane, Lanes, Pointer, Root, Value, values};
use super::{Author, Lowerer};
use crate::error::Result;

type Operand = Handle<Expression>;

/// The name and the operation of an atomic function, and what it compares with.
pub(super) fn atomic_function(
    function: AtomicFunction,
) -> (&'static str, AtomicOp, Option<Operand>) {
    match function {
        AtomicFunction::Add => ("atomicAdd", AtomicOp::Update(Op::Add), None),
        AtomicFunction::Subtract => ("atomicSub", AtomicOp::Update(Op::Sub), None),
        AtomicFunction::And => ("atomicAnd", AtomicOp::Update(Op::And), None),
        AtomicFunction::ExclusiveOr => ("atomicXor", AtomicOp::Update(Op::Xor), None),
        AtomicFunction::InclusiveOr => ("atomicOr", AtomicOp::Update(Op::Or), None),
        AtomicFunction::Min => ("atomicMin", AtomicOp::Update(Op::Min), None),
        AtomicFunction::Max => ("atomicMax", AtomicOp::Update(Op::Max), None),
        AtomicFunction::Exchange { compare: None } => ("atomicExchange", AtomicOp::Exchange, None),
        AtomicFunction::Exchange { compare } => {
            ("atomicCompareExchangeWeak", AtomicOp::CompareExchange, compare)
        }
    }
}

impl Lowerer<'_> {
    /// The source text of a call whose first argument is a pointer.
    pub(super) fn pointer_call(
        &mut self,
        function: &str,
        pointer: Operand,
        rest: &[Operand],
    ) -> ExprId {
        self.at_call();
        let first = self.program.expr(Expr::Prefix("&", self.text_of(pointer)));
        let args = [first].into_iter().chain(rest.iter().map(|&arg| self.text_of(arg))).collect();
        self.text(Expr::Call(function.to_owned().into(), args))
    }

    pub(super) fn barrier(&mut self, barrier: Barrier) -> Result<()> {
        self.at_call();
        let scope = match barrier {
            Barrier::WORK_GROUP => Scope::Cube,
            Barrier::STORAGE => Scope::Global,
            Barrier::TEXTURE => Scope::Texture,
            Barrier::SUB_GROUP => Scope::Plane,
            _ => return self.unknown(),
        };
        let text = self.written_call(&[]);
        self.begin(text);
        self.program.emit(Instr::Sync { scope, members: None, site: self.site });
        Ok(())
    }

    pub(super) fn uniform_load(&mut self, pointer: Operand, result: Operand) -> Result<()> {
        let (source, text) =
            (self.pointer(pointer)?, self.pointer_call("workgroupUniformLoad", pointer, &[]));
        let site = self.site_of(Action::Other, None, text);
        let lanes = self.formula(|this| {
            this.program.emit(Instr::Sync { scope: Scope::Cube, members: None, site });
            let lanes = this.load(&source, text);
            this.program.emit(Instr::Sync { scope: Scope::Cube, members: None, site });
            lanes
        })?;
        self.define(result, Value::Lanes(lanes), text)
    }

    /// Emits an atomic, and returns the old value, which a store leaves unset. A compare-exchange that can fail by chance
    /// also returns whether it wrote.
    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        pointer: &Pointer,
        [operands, compare]: [&[Lane]; 2],
        text: ExprId,
    ) -> Result<Lanes> {
        let Root::Memory(memory) = pointer.root else { return self.unknown() };
        let action = if op == AtomicOp::Load { Action::AtomicRead } else { Action::AtomicWrite };
        let (address, old) =
            (self.addresses(memory, pointer, action, text)[0], self.fresh_like(&pointer.layout)?);
        let dst = if op == AtomicOp::Store { Vec::new() } else { values(&old) };
        let mut atomic =
            Atomic::new(op, old[0].ty, address, [values(operands), values(compare), dst]);
        let is_weak = op == AtomicOp::CompareExchange && self.author == Author::Person;
        let exchanged = is_weak.then(|| self.fresh(Scalar::Bool));
        atomic.exchanged = exchanged.map(|lane| lane.val);
        self.program.emit(Instr::Atomic(Box::new(atomic)));
        Ok(old.iter().copied().chain(exchanged).collect())
    }

    pub(super) fn update(
        &mut self,
        function: AtomicFunction,
        pointer: Operand,
        value: Operand,
        result: Option<Operand>,
    ) -> Result<()> {
        let (name, op, compare) = atomic_function(function);
        let (target, new) = (self.pointer(pointer)?, self.lanes(value)?);
        let expected = compare.map(|compare| self.lanes(compare)).transpose()?.unwrap_or_default();
        let text =
            self.pointer_call(name, pointer, &Vec::from_iter(compare.into_iter().chain([value])));
        let mut lanes = self.atomic(op, &target, [&new, &expected], text)?;
        if let (&[expected], 1) = (&*expected, lanes.len()) {
            self.begin(text);
            lanes = [lanes[0], self.op(Op::Equal, [lanes[0], expected])].into();
        }
        result.map_or(Ok(()), |result| self.define(result, Value::Lanes(lanes), text))
    }

    fn plane_op(&mut self, op: PlaneOp, value: Lane, lane: Lane, site: SiteId) -> Lane {
        let result = self.fresh(if let PlaneOp::Ballot(_) = op { Scalar::U32 } else { value.ty });
        let [dst, value, lane] = [result, value, lane].map(|each| each.val);
        self.program.emit(Instr::Plane {
            op,
            ty: result.ty,
            dst,
            value,
            lane,
            members: None,
            site,
        });
        result
    }

    /// The text and the site of the subgroup operation at the current place.
    fn subgroup_call(&mut self, args: &[Operand]) -> Result<(ExprId, SiteId)> {
        args.iter().try_for_each(|&arg| self.value(arg).map(drop))?;
        let text = self.written_call(args);
        self.begin(text);
        Ok((text, self.site_of(Action::Shuffle, None, text)))
    }

    pub(super) fn ballot(&mut self, predicate: Option<Operand>, result: Operand) -> Result<()> {
        let ((text, site), yes) =
            (self.subgroup_call(predicate.as_slice())?, self.int(Scalar::Bool, 1));
        let vote =
            predicate.map(|vote| self.lanes(vote)).transpose()?.map_or(yes, |lanes| lanes[0]);
        let words = [0, 1, 2, 3].map(|word| self.plane_op(PlaneOp::Ballot(word), vote, yes, site));
        self.define(result, Value::Lanes(words.into()), text)
    }

    pub(super) fn gather(
        &mut self,
        mode: GatherMode,
        argument: Operand,
        result: Operand,
    ) -> Result<()> {
        let (op, given) = match mode {
            GatherMode::BroadcastFirst => (PlaneOp::Shuffle, None),
            GatherMode::QuadSwap(_) => (PlaneOp::ShuffleXor, None),
            GatherMode::Broadcast(lane)
            | GatherMode::Shuffle(lane)
            | GatherMode::QuadBroadcast(lane) => (PlaneOp::Shuffle, Some(lane)),
            GatherMode::ShuffleDown(by) => (PlaneOp::ShuffleDown, Some(by)),
            GatherMode::ShuffleUp(by) => (PlaneOp::ShuffleUp, Some(by)),
            GatherMode::ShuffleXor(mask) => (PlaneOp::ShuffleXor, Some(mask)),
        };
        let (text, site) =
            self.subgroup_call(&Vec::from_iter([argument].into_iter().chain(given)))?;
        let own = self.input(Scalar::U32, Input::Position(Position::Lane, None));
        let given = given.map(|lane| self.lanes(lane)).transpose()?.map_or(own, |lanes| lanes[0]);
        let lane = match mode {
            GatherMode::BroadcastFirst => {
                self.formula(|this| this.plane_op(PlaneOp::Reduce(Op::Min), own, own, this.site))
            }
            GatherMode::QuadSwap(Direction::X) => self.int(Scalar::U32, 1),
            GatherMode::QuadSwap(Direction::Y) => self.int(Scalar::U32, 2),
            GatherMode::QuadSwap(Direction::Diagonal) => self.int(Scalar::U32, 3),
            GatherMode::QuadBroadcast(_) => {
                let first = self.with(Op::And, own, (!3u32).into());
                self.op(Op::Or, [first, given])
            }
            _ => given,
        };
        let lanes = self.lanes(argument)?;
        let lanes = self.each([&lanes], |this, [value]| this.plane_op(op, value, lane, site));
        self.define(result, Value::Lanes(lanes.into()), text)
    }

    pub(super) fn combine(
        &mut self,
        (op, kind): (SubgroupOperation, CollectiveOperation),
        argument: Operand,
        result: Operand,
    ) -> Result<()> {
        let op = match op {
            SubgroupOperation::All | SubgroupOperation::And => Op::And,
            SubgroupOperation::Any | SubgroupOperation::Or => Op::Or,
            SubgroupOperation::Add => Op::Add,
            SubgroupOperation::Mul => Op::Mul,
            SubgroupOperation::Min => Op::Min,
            SubgroupOperation::Max => Op::Max,
            SubgroupOperation::Xor => Op::Xor,
        };
        let op = match kind {
            CollectiveOperation::Reduce => PlaneOp::Reduce(op),
            CollectiveOperation::InclusiveScan => PlaneOp::InclusiveScan(op),
            CollectiveOperation::ExclusiveScan => PlaneOp::ExclusiveScan(op),
        };
        let ((text, site), lanes, unused) =
            (self.subgroup_call(&[argument])?, self.lanes(argument)?, self.int(Scalar::U32, 0));
        let lanes = self.each([&lanes], |this, [value]| this.plane_op(op, value, unused, site));
        self.define(result, Value::Lanes(lanes.into()), text)
    }
}
