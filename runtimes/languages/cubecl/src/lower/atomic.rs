//! Atomics.

use cubecl_core::ir::Type;
use cubecl_core::ir::features::AtomicUsage;
use pliron::value::Value;

use super::operators::{operator, untyped};
use super::{Lowerer, Result};
use ruda_test_engine::program::{Action, Atomic, AtomicOp, Instr, Op, Scalar};

impl Lowerer<'_> {
    pub(super) fn atomic(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        let name = untyped(name);
        let (op, usage) = match (name, operator(name)) {
            ("load", _) => (AtomicOp::Load, AtomicUsage::LoadStore),
            ("store", _) => (AtomicOp::Store, AtomicUsage::LoadStore),
            ("exchange", _) => (AtomicOp::Exchange, AtomicUsage::Exchange),
            ("compare_exchange_weak", _) => {
                (AtomicOp::CompareExchange, AtomicUsage::CompareExchange)
            }
            (_, Some((op @ (Op::Add | Op::Sub), _))) => (AtomicOp::Update(op), AtomicUsage::Add),
            (_, Some((op @ (Op::Min | Op::Max), _))) => (AtomicOp::Update(op), AtomicUsage::MinMax),
            (_, Some((op, _))) => (AtomicOp::Update(op), AtomicUsage::Bitwise),
            _ => return self.unknown(),
        };
        let (elem, count) = self.flatten(self.pointee(operands[0]))?;
        let ty = self.scalar_of(elem)?;
        // Every GPU has every atomic on 32-bit integers, though CubeCL's WGSL runtime lists only some.
        let listed = self
            .properties
            .atomic_type_usage(Type::atomic(Type::new(elem).with_vector_size(count)));
        let has = listed.contains(usage) || (matches!(ty, Scalar::U32 | Scalar::I32) && count == 1);
        self.require(has, format_args!("atomic `{name}` on {count} × {elem}"))?;

        let text = self.call(format!("atomic_{name}"), operands);
        let action = if op == AtomicOp::Load { Action::AtomicRead } else { Action::AtomicWrite };
        let address = self.address(&self.pointer(operands[0])?, ty.size() * count, action, text)?;
        let mut values = self.all_numbers(&operands[1..])?;
        let [operands, compare] =
            [values.pop(), values.pop()].map(|value| value.map_or(Vec::new(), |it| it.lanes));
        let dst = self.program.fresh_lanes(ty, if op == AtomicOp::Store { 0 } else { count });
        let atomic = Atomic::new(op, ty, address, [operands, compare, dst.clone()]);
        self.program.emit(Instr::Atomic(Box::new(atomic)));
        if op == AtomicOp::Store {
            return Ok(());
        }
        self.define_numbers(ty, dst, text)
    }
}
