//! Declarations of locals, shared memory and barriers.

use cubecl_core::ir::dialect::memory::DeclareVariableOp;
use cubecl_core::ir::types::barrier::BarrierType;
use cubecl_core::ir::types::matrix::MatrixType;
use cubecl_core::ir::{AddressSpace, OpaqueType};
use pliron::r#type::TypeHandle;

use super::value::{Lowered, Target};
use super::{Lowerer, Result, TranslateError};
use ruda_test_engine::program::{Action, ArrayId, Expr, Input, Instr, Place};

/// The local memory of one unit on NVIDIA cards, which have the most.
const MAX_LOCAL_BYTES: usize = 512 << 10;

impl Lowerer<'_> {
    pub(super) fn declare(&mut self) -> Result<()> {
        let (ctx, op) = (self.ctx, self.this::<DeclareVariableOp>());
        let (ty, is_shared) =
            (self.pointee(self.result()), op.addr_space(ctx).0 == AddressSpace::Shared);
        let given = self.given_name();
        if let Some(matrix) = self.inspect(ty, |matrix: &MatrixType| *matrix) {
            return self.declare_matrix(matrix);
        }
        let (target, text) = if self.inspect(self.element(ty), |_: &BarrierType| ()).is_some() {
            self.require(self.properties.supports_type(OpaqueType::Barrier), "`Barrier`")?;
            self.barriers += 1;
            let text = self.named(given, format!("barrier{}", self.barriers - 1));
            (Target::Barrier { declaration: self.barriers - 1, local: !is_shared }, text)
        } else if is_shared {
            let (scalar, count) = self.shape(ty)?;
            let memory =
                self.program.shared(given, scalar.size(), count.saturating_mul(scalar.size()));
            self.shared.push((memory, op.alignment(ctx).0.max(1)));
            if self.loops > 0 {
                self.program.emit(Instr::Redeclare { memory });
            }
            (Target::Memory(memory), self.program.expr(Expr::Place(Place::Memory(memory))))
        } else {
            let array = self.declare_local(op, ty, given)?;
            (Target::Array(array), self.program.expr(Expr::Place(Place::Array(array))))
        };
        let pointer = self.pointer_to(target);
        self.define(Lowered::Pointer(pointer), text)
    }

    fn declare_local(
        &mut self,
        op: DeclareVariableOp,
        ty: TypeHandle,
        given: Option<String>,
    ) -> Result<ArrayId> {
        let (scalar, count) = self.shape(ty)?;
        if count.saturating_mul(scalar.size()) > MAX_LOCAL_BYTES {
            let limit = MAX_LOCAL_BYTES >> 10;
            return Err(TranslateError::Refused(format!(
                "a local array of {count} {scalar} is past the limit of {limit} KiB a unit"
            )));
        }
        let name = match given.as_deref() {
            Some("inv_return_flag") => "not_terminated".into(),
            Some("inv_break_flag") => "not_broken".into(),
            Some(name) => name.into(),
            None => {
                let stem = if self.element(ty) == ty { "v" } else { "local" };
                self.variables += 1;
                format!("{stem}{}", self.variables - 1)
            }
        };
        let statement = self.program.varying(format_args!("let mut {name}"));
        let values = self.program.fresh_lanes(scalar, count);
        let array = self.program.array(name, values.clone());
        if let Some("inv_return_flag" | "inv_break_flag") = given.as_deref() {
            self.flags.insert(array);
        }
        let site = self.site_at(Action::Declare, Some((Place::Array(array), 1)), statement);
        let initial =
            op.initializer(self.ctx).map(|attribute| self.literal(&**attribute)).transpose()?;
        let initial = initial
            .map(|number| self.program.input(scalar, Input::Constant(scalar.encode(number))));
        for dst in values {
            self.program.emit(
                initial.map_or(Instr::Undefine { dst, site }, |src| Instr::Move { dst, src }),
            );
        }
        Ok(array)
    }
}
