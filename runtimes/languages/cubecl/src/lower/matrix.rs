//! Cooperative matrices (`cmma`).

use cubecl_core::ir::dialect::matrix::{LoadOp, StoreOp};
use cubecl_core::ir::features::MmaConfig;
use cubecl_core::ir::types::matrix::{
    MatrixIdent, MatrixLayout, MatrixScope, MatrixShape, MatrixType,
};
use pliron::value::Value;
use ruda_test_engine::program::{
    Action, ExprId, Fragment, FragmentId, Instr, MatrixOp, Scalar, SiteId, Tile,
};

use super::value::{Lowered, Target};
use super::{Compiler, Lowerer, Result, unsupported};

impl Lowerer<'_> {
    pub(super) fn declare_matrix(&mut self, matrix: MatrixType) -> Result<()> {
        let features = &self.properties.features.matmul;
        if matrix.scope == MatrixScope::Cube {
            self.require(!features.cube_mma.is_empty(), "cube-wide matrices")?;
            return unsupported("cube-wide matrices");
        }
        let (MatrixShape { m, n, k }, (elem, _)) = (matrix.shape, self.flatten(matrix.elem_ty)?);
        let has = features
            .cmma
            .iter()
            .any(|config| [config.m, config.n, config.k].map(|side| side as usize) == [m, n, k]);
        self.require(has, format_args!("{m}×{n}×{k} cmma matrices of {elem}"))?;
        let (rows, columns) = match matrix.ident {
            MatrixIdent::A => (m, k),
            MatrixIdent::B => (k, n),
            MatrixIdent::Accumulator => (m, n),
        };
        let ty = self.scalar_of(elem)?;
        if ty.size() == 8 {
            return unsupported(format!("matrices of {elem}"));
        }
        let to = self.program.fragment(Fragment { ty, rows, columns });
        let text = self.named(self.given_name(), format_args!("matrix{}", to.0));
        let (site, value) = (self.site(text), self.program.constant(ty, 0));
        self.emit_matrix(MatrixOp::Fill { to, value }, site);
        let pointer = self.pointer_to(Target::Fragment(to));
        self.define(Lowered::Pointer(pointer), text)
    }

    fn emit_matrix(&mut self, op: MatrixOp, site: SiteId) {
        self.program.emit(Instr::Matrix { op: Box::new(op), site });
    }

    fn fragment(&self, matrix: Value) -> Result<FragmentId> {
        match self.pointer(matrix)?.target {
            Target::Fragment(fragment) => Ok(fragment),
            _ => unsupported("a matrix outside a local variable"),
        }
    }

    pub(super) fn matrix(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        let ctx = self.ctx;
        let function = if name == "multiply_accumulate" { "execute" } else { name };
        let text = self.call(format!("cmma::{function}"), operands);
        let site = self.site(text);
        let op = match name {
            "fill" => {
                let to = self.fragment(operands[0])?;
                let ty = self.program.so_far().fragments[to.0].ty;
                MatrixOp::Fill { to, value: self.scalar_as(ty, operands[1])? }
            }
            "load" => {
                // A layout in the matrix's declaration overrides the layout that the load names.
                let declared = self.matrix_type(operands[0])?.layout;
                let given = self.this::<LoadOp>().layout(ctx).0;
                let layout = if declared == MatrixLayout::Undefined { given } else { declared };
                let tile = self.tile(operands, layout, Action::Read, text)?;
                MatrixOp::Load { to: self.fragment(operands[0])?, tile }
            }
            "store" => {
                let tile =
                    self.tile(operands, self.this::<StoreOp>().layout(ctx).0, Action::Write, text)?;
                MatrixOp::Store { from: self.fragment(operands[0])?, tile }
            }
            "multiply_accumulate" => {
                self.require_product(operands)?;
                let [a, b, c, to] = [0, 1, 2, 3].map(|at| self.fragment(operands[at]));
                MatrixOp::MultiplyAdd { a: a?, b: b?, c: c?, to: to? }
            }
            "cast" => {
                let (from, to) = (self.matrix_type(operands[0])?, self.matrix_type(operands[1])?);
                let has = self.compiler != Compiler::Cuda || from.ident == to.ident;
                self.require(
                    has,
                    format_args!("casting a matrix {:?} to {:?}", from.ident, to.ident),
                )?;
                MatrixOp::Cast {
                    from: self.fragment(operands[0])?,
                    to: self.fragment(operands[1])?,
                }
            }
            // CubeCL compiles this operation only to SPIR-V, which no profile simulates.
            "elementwise" => return self.require(false, "`execute_elementwise_op`"),
            _ => {
                let features = &self.properties.features.matmul;
                let has = !(features.mma.is_empty()
                    && features.scaled_mma.is_empty()
                    && features.ldmatrix.is_empty());
                return self.require(has, "manual MMA layouts").and_then(|()| self.unknown());
            }
        };
        self.emit_matrix(op, site);
        Ok(())
    }

    fn matrix_type(&self, matrix: Value) -> Result<MatrixType> {
        let found = self.inspect(self.pointee(matrix), |matrix: &MatrixType| *matrix);
        found.map_or_else(|| unsupported("a matrix operation on something else"), Ok)
    }

    /// Refuses a matrix product unless its four operands fit together and the device lists their types and shape.
    fn require_product(&self, operands: &[Value]) -> Result<()> {
        let mut parts = Vec::new();
        for &operand in operands {
            let matrix = self.matrix_type(operand)?;
            parts.push((self.flatten(matrix.elem_ty)?.0, matrix.shape, matrix.ident));
        }
        let [(a_type, shape, _), (b_type, ..), (cd_type, ..), (d_type, ..)] = parts[..] else {
            unreachable!("it has four operands")
        };
        let [m, n, k] = [shape.m, shape.n, shape.k].map(|side| side as u32);
        let config = MmaConfig { a_type, b_type, cd_type, m, n, k };
        let roles =
            [MatrixIdent::A, MatrixIdent::B, MatrixIdent::Accumulator, MatrixIdent::Accumulator];
        let fit = d_type == cd_type
            && parts.iter().zip(roles).all(|(part, role)| (part.1, part.2) == (shape, role));
        self.require(
            fit && self.properties.features.matmul.cmma.contains(&config),
            format_args!("a {m}×{n}×{k} cmma product of {a_type} and {b_type} into {d_type}"),
        )
    }

    fn tile(
        &mut self,
        operands: &[Value],
        layout: MatrixLayout,
        action: Action,
        text: ExprId,
    ) -> Result<Tile> {
        let ty = self.program.so_far().fragments[self.fragment(operands[0])?.0].ty;
        let (stored, count) = self.shape(self.pointee(operands[1]))?;
        self.require(
            stored.size() == ty.size(),
            format_args!("moving a matrix of {ty} from or to memory of {stored}"),
        )?;
        self.require(
            layout != MatrixLayout::Undefined,
            "moving a matrix whose layout is undefined",
        )?;
        let address = self.address(&self.pointer(operands[1])?, ty.size() * count, action, text)?;
        Ok(Tile {
            address,
            stride: self.scalar_as(Scalar::U32, operands[2])?,
            transposed: layout == MatrixLayout::ColMajor,
        })
    }
}
