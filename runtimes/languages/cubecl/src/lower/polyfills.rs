//! CubeCL's compilers replace some operations, such as `erf`, with formulas. This file inserts the same formulas into the
//! IR, so that the simulator rounds as a real device does.

use std::collections::HashMap;

use cubecl_core::frontend::{ReadValue, hypot, polyfills, rhypot};
use cubecl_core::ir::dialect::OperationPtrExt;
use cubecl_core::ir::interfaces::{SimplifyInterface, TypedExt};
use cubecl_core::ir::rewrite::const_operands;
use cubecl_core::ir::{ElemType, OpInserter, Scope, UIntKind};
use cubecl_core::prelude::KernelDefinition;
use cubecl_core::{define_scalar, define_size};
use pliron::context::Ptr;
use pliron::op::op_cast;
use pliron::operation::Operation;
use pliron::value::Value;

use super::outputs::all_operations;
use super::{Compiler, Offer};

define_scalar!(T);
define_size!(N);

/// Inserts each formula before the operation that it replaces, and returns the formula's result for each such operation.
/// The operation stays in the IR, so that findings can show its text.
pub(super) fn expand(
    definition: &KernelDefinition,
    offer: &Offer,
) -> HashMap<Ptr<Operation>, Value> {
    let has_u64 = !offer.properties.type_usage(ElemType::UInt(UIntKind::U64)).is_empty();
    let expanded = all_operations(definition).into_iter().filter_map(|op| {
        let ctx = definition.body.ctx_mut();
        let id = Operation::get_opid(op, ctx).to_string();
        let (name, operands) = (id.strip_prefix("math.")?, op.operands(ctx));
        // CubeCL 0.11 folds `x % 1.0` to `x`. It also folds `x.mul_hi(1)` to `x`, except in WGSL, which expands `mul_hi`
        // first.
        if (name == "f_rem" || name.ends_with("mul_hi") && offer.compiler != Compiler::Wgsl)
            && let Some(simplify) = op_cast::<dyn SimplifyInterface>(&*op.dyn_op(ctx))
            && let Some(value) = simplify.check_fold(ctx, &const_operands(ctx, op))
        {
            return Some((op, value));
        }
        let (&x, &y) = (operands.first()?, operands.last()?);
        // Here CubeCL multiplies in halves, which gives the unsigned product even for signed operands.
        let in_halves = name == "s_mul_hi"
            && match offer.compiler {
                Compiler::Wgsl => !has_u64 || x.scalar_ty(ctx).size_bits(ctx) == 64,
                _ => x.size_bits(ctx) != 32,
            };
        let formula: fn(&Scope, Value, Value) -> Value = match name {
            "log1p" => {
                |scope, x, _| polyfills::log1p::expand::<T, N>(scope, x.into()).read_value(scope)
            }
            "expm1" => {
                |scope, x, _| polyfills::expm1::expand::<T, N>(scope, x.into()).read_value(scope)
            }
            "erf" => {
                |scope, x, _| polyfills::erf::expand::<T, N>(scope, x.into()).read_value(scope)
            }
            "degrees" => |scope, x, _| {
                polyfills::to_degrees::expand::<T, N>(scope, x.into()).read_value(scope)
            },
            "radians" => |scope, x, _| {
                polyfills::to_radians::expand::<T, N>(scope, x.into()).read_value(scope)
            },
            "hypot" => {
                |scope, x, y| hypot::expand::<T, N>(scope, x.into(), y.into()).read_value(scope)
            }
            "rhypot" => {
                |scope, x, y| rhypot::expand::<T, N>(scope, x.into(), y.into()).read_value(scope)
            }
            _ if in_halves => polyfills::expand_himul_sim,
            _ => return None,
        };
        let mut inserter = OpInserter::new_before_operation(op);
        let scope = Scope::from_context_and_inserter(ctx, &mut inserter);
        scope.register_value_type::<T, N>(x);
        Some((op, formula(&scope, x, y)))
    });
    expanded.collect()
}
