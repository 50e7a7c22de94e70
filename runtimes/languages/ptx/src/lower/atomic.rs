//! Atomics and fences. An access that acquires or releases is a relaxed one beside a fence.

use ruda_test_engine::program::{Action, Atomic, AtomicOp, Expr, Fence, Flavor, Instr, Op, Scalar};

use super::access::Purpose;
use super::state::Lowerer;
use super::step::{Step, shape, take_hints};
use crate::Result;
use crate::flat::Opcode;
use crate::syntax::Space;

/// Whether each scope reaches other blocks.
const SCOPES: [(&str, bool); 4] = [("cta", false), ("gpu", true), ("gl", true), ("sys", true)];

/// Whether each order acquires, and whether it releases.
const ORDERS: [(&str, [bool; 2]); 5] = [
    ("relaxed", [false; 2]),
    ("acquire", [true, false]),
    ("release", [false, true]),
    ("acq_rel", [true; 2]),
    ("sc", [true; 2]),
];

/// Each operation, with CUDA's function for it.
const OPERATIONS: [(&str, (AtomicOp, &str)); 10] = [
    ("add", (AtomicOp::Update(Op::Add), "atomicAdd")),
    ("min", (AtomicOp::Update(Op::Min), "atomicMin")),
    ("max", (AtomicOp::Update(Op::Max), "atomicMax")),
    ("and", (AtomicOp::Update(Op::And), "atomicAnd")),
    ("or", (AtomicOp::Update(Op::Or), "atomicOr")),
    ("xor", (AtomicOp::Update(Op::Xor), "atomicXor")),
    ("inc", (AtomicOp::Update(Op::Increment), "atomicInc")),
    ("dec", (AtomicOp::Update(Op::Decrement), "atomicDec")),
    ("exch", (AtomicOp::Exchange, "atomicExch")),
    ("cas", (AtomicOp::CompareExchange, "atomicCAS")),
];

/// How an access is ordered with those of other threads.
#[derive(Clone, Copy)]
pub(super) struct Ordering {
    fence: Fence,
    pub flavor: Flavor,
}

impl Ordering {
    /// Takes an instruction's order and scope. A plain load or store has neither.
    pub fn take(step: &mut Step) -> Option<Self> {
        let is_volatile = ["volatile", "mmio", "cv"].map(|word| step.has(word)).contains(&true);
        let (order, scope) = (step.choose(&ORDERS), step.choose(&SCOPES));
        let ([acquires, releases], is_for_device) =
            (order.unwrap_or_default(), scope.unwrap_or(true));
        let flavor = match (is_volatile, is_for_device) {
            (true, _) => Flavor::Volatile,
            (_, true) => Flavor::Usual,
            (_, false) => Flavor::CubeScoped,
        };
        let is_atomic =
            is_volatile || order.is_some() || matches!(step.opcode, Opcode::Atom | Opcode::Red);
        is_atomic.then_some(Self { fence: Fence { acquires, releases, is_for_device }, flavor })
    }
}

impl Lowerer<'_> {
    /// The fence that goes before an access.
    pub fn release(&mut self, ordering: &Ordering) {
        (ordering.fence.releases && !self.kernel.is_relaxed)
            .then(|| self.program.emit(Instr::Fence(Fence { acquires: false, ..ordering.fence })));
    }

    /// The fence that goes after it.
    pub fn acquire(&mut self, ordering: &Ordering) {
        (ordering.fence.acquires && !self.kernel.is_relaxed)
            .then(|| self.program.emit(Instr::Fence(Fence { releases: false, ..ordering.fence })));
    }

    pub fn fence(&mut self, step: &mut Step) -> Result<()> {
        let ([acquires, releases], is_for_device) =
            (step.choose(&ORDERS).unwrap_or([true; 2]), step.require(&SCOPES)?);
        self.program.emit(Instr::Fence(Fence { acquires, releases, is_for_device }));
        Ok(())
    }

    /// `atom` and `red`.
    pub fn atomic(&mut self, step: &mut Step) -> Result<()> {
        let (ordering, space, has_policy) =
            (Ordering::take(step).ok_or_else(|| step.refusal())?, step.pick(), take_hints(step));
        let ((op, function), (ty, count), keeps_subnormals) =
            (step.require(&OPERATIONS)?, shape(step)?, step.has("noftz"));
        let (scalar, size) = (ty.scalar(), ty.scalar().size());
        // The engine compares lane by lane, and a wide compare-exchange must not.
        if matches!(op, AtomicOp::Update(op) if !op.takes(scalar))
            || op == AtomicOp::CompareExchange && count * ty.lanes() > 1
        {
            return Err(step.refusal());
        }
        let (result, pointer) = (
            (step.opcode == Opcode::Atom).then(|| step.operand()).transpose()?,
            self.pointer(step, space)?,
        );
        let mut next = |this: &mut Self| match this.sources(step, ty)? {
            values if values.len() == count => Ok(Vec::from_iter(
                values.into_iter().flat_map(|it| this.unpack(it, ty.bytes(), size)),
            )),
            _ => Err(step.invalid(format_args!("it needs {count} values"))),
        };
        let compare = if op == AtomicOp::CompareExchange { next(self)? } else { Vec::new() };
        let operands = next(self)?;
        has_policy.then(|| step.optional());
        let purpose = Purpose {
            flavor: ordering.flavor,
            ..Purpose::plain(Action::AtomicWrite, size, operands.len())
        };
        let dst = self.program.fresh_lanes(scalar, operands.len());
        self.release(&ordering);
        self.access(&pointer, purpose, &dst, &mut |this, target| {
            let texts = vec![
                this.program.expr(Expr::Prefix("&", target.text)),
                this.text(operands[0], scalar),
            ];
            let text = this.expr(Expr::Call(function.into(), texts));
            let address = this.address(target, Action::AtomicWrite, text);
            let atomic =
                Atomic::new(op, scalar, address, [operands.clone(), compare.clone(), dst.clone()]);
            let flushes =
                scalar == Scalar::F32 && !keeps_subnormals && target.memory.space == Space::Global;
            this.program.emit(Instr::Atomic(Box::new(Atomic { flushes, ..atomic })));
            this.name(dst[0], text);
        });
        self.acquire(&ordering);
        let values = Vec::from_iter(dst.chunks(ty.lanes()).map(|parts| self.pack(parts, size)));
        result.map_or(Ok(()), |result| self.write_all(step, result, ty, &values))
    }
}
