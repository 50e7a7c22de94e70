//! Finds the buffers that a kernel stores to. This reads only the IR, so it works for a kernel that cannot be lowered.

use cubecl_core::ir::AddressSpace;
use cubecl_core::ir::dialect::OperationPtrExt;
use cubecl_core::ir::types::PointerType;
use cubecl_core::prelude::KernelDefinition;
use pliron::context::Ptr;
use pliron::linked_list::ContainsLinkedList;
use pliron::op::Op;
use pliron::operation::Operation;
use pliron::r#type::Typed;

/// Every operation of a kernel, however deep.
pub(super) fn all_operations(definition: &KernelDefinition) -> Vec<Ptr<Operation>> {
    let ctx = definition.body.ctx();
    let (mut all, mut next) = (vec![definition.body.state().module.get_operation()], 0);
    while let Some(&op) = all.get(next) {
        for region in op.regions(ctx) {
            for block in region.deref(ctx).iter(ctx) {
                all.extend(block.deref(ctx).iter(ctx));
            }
        }
        next += 1;
    }
    all
}

/// The positions of the buffers that some operation writes.
pub fn stored_buffers(definition: &KernelDefinition) -> Vec<usize> {
    let (ctx, mut stored) = (definition.body.ctx(), Vec::new());
    for op in all_operations(definition) {
        let target = match Operation::get_opid(op, ctx).to_string().as_str() {
            "atomic.load" => continue,
            "memory.store" => 0,
            "memory.copy" | "matrix.store" | "barrier.copy_async" => 1,
            "barrier.memcpy_async" | "barrier.memcpy_async_tx" => 2,
            name if name.starts_with("atomic.") => 0,
            _ => continue,
        };
        let ty = op.operand(ctx, target).get_type(ctx);
        if let Some(&PointerType { address_space: AddressSpace::Global(position), .. }) =
            ty.deref(ctx).downcast_ref()
        {
            stored.push(position);
        }
    }
    stored.sort_unstable();
    stored.dedup();
    stored
}
