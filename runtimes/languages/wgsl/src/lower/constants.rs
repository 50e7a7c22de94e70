//! Literals, and the values that naga has worked out.

use naga::{Expression, Handle, Literal};
use ruda_test_engine::program::Layout;

use super::Lowerer;
use super::value::{Lane, Lanes};
use crate::error::{Result, unsupported};
use crate::layouts::{leaves, scalar};

impl Lowerer<'_> {
    pub(super) fn zeros(&mut self, layout: &Layout) -> Result<Lanes> {
        self.spend(layout.scalars)?;
        Ok(leaves(layout, false).iter().map(|leaf| self.int(leaf.ty, 0)).collect())
    }

    pub(super) fn literal(&mut self, literal: Literal) -> Lane {
        let ty = scalar(literal.scalar());
        match literal {
            Literal::F64(x) | Literal::AbstractFloat(x) => self.float(ty, x),
            Literal::F32(x) => self.float(ty, x.into()),
            Literal::F16(x) => self.float(ty, x.into()),
            Literal::U16(n) => self.int(ty, n),
            Literal::I16(n) => self.int(ty, n),
            Literal::U32(n) => self.int(ty, n),
            Literal::I32(n) => self.int(ty, n),
            Literal::U64(n) => self.int(ty, n),
            Literal::I64(n) | Literal::AbstractInt(n) => self.int(ty, n),
            Literal::Bool(truth) => self.int(ty, truth),
        }
    }

    /// The value of a constant expression at module scope, which naga has already evaluated.
    pub(super) fn constant(&mut self, handle: Handle<Expression>) -> Result<Lanes> {
        if let Some(known) = self.constants.get(&handle) {
            return Ok(known.clone());
        }
        let (shader, module) = (self.shader, &self.shader.module);
        let lanes: Lanes = match module.global_expressions[handle] {
            Expression::Literal(literal) => [self.literal(literal)].into(),
            Expression::Constant(constant) => self.constant(module.constants[constant].init)?,
            Expression::ZeroValue(ty) => self.zeros(&*shader.layout(ty)?)?,
            Expression::Splat { size, value } => self.constant(value)?.repeat(size as usize).into(),
            Expression::Compose { ty, ref components } => {
                self.spend(shader.layout(ty)?.scalars)?;
                let parts = components.iter().map(|&part| self.constant(part));
                parts.collect::<Result<Vec<_>>>()?.concat().into()
            }
            ref other => return unsupported(format!("the constant `{other:?}`")),
        };
        self.constants.insert(handle, lanes.clone());
        Ok(lanes)
    }
}
