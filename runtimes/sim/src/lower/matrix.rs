//! Cooperative matrices (`cmma`).

use cubecl::ir::dialect::OperationPtrExt;
use cubecl::ir::dialect::matrix::{ElementwiseOp, LoadOp, StoreOp};
use cubecl::ir::features::MmaConfig;
use cubecl::ir::types::matrix::{MatrixIdent, MatrixLayout, MatrixScope, MatrixShape, MatrixType};
use pliron::builtin::op_interfaces::{SingleBlockRegionInterface, SymbolOpInterface};
use pliron::builtin::ops::FuncOp;
use pliron::linked_list::ContainsLinkedList;
use pliron::value::Value;

use super::value::{Lowered, Numbers, Target};
use super::{Lowerer, Result, unsupported};
use ruda_test_engine::program::{
    Action, ExprId, Fragment, FragmentId, Input, Instr, MatrixOp, Op, Position, Scalar, SiteId,
    Tile,
};

impl Lowerer<'_> {
    pub(super) fn declare_matrix(&mut self, matrix: MatrixType) -> Result<bool> {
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
        let text =
            self.program.word(self.given_name().unwrap_or_else(|| format!("matrix{}", to.0)));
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

    pub(super) fn matrix(&mut self, name: &str, operands: &[Value]) -> Result<bool> {
        let ctx = self.ctx;
        let text = self.call(
            format!("cmma::{}", if name == "multiply_accumulate" { "execute" } else { name }),
            operands,
        );
        let site = self.site(text);
        let op = match name {
            "fill" => {
                let to = self.fragment(operands[0])?;
                MatrixOp::Fill {
                    to,
                    value: self.scalar_as(self.program.so_far().fragments[to.0].ty, operands[1])?,
                }
            }
            "load" => {
                let tile =
                    self.tile(operands, self.this::<LoadOp>().layout(ctx).0, Action::Read, text)?;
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
            "cast" => MatrixOp::Cast {
                from: self.fragment(operands[0])?,
                to: self.fragment(operands[1])?,
            },
            "elementwise" => return self.each_element(self.this(), site).map(|()| true),
            _ => {
                let features = &self.properties.features.matmul;
                let has = !(features.mma.is_empty()
                    && features.scaled_mma.is_empty()
                    && features.ldmatrix.is_empty());
                return self.require(has, "manual MMA layouts").map(|()| false);
            }
        };
        self.emit_matrix(op, site);
        Ok(true)
    }

    fn require_product(&self, operands: &[Value]) -> Result<()> {
        let mut parts = Vec::new();
        for &operand in operands {
            let Some(matrix) = self.inspect(self.pointee(operand), |matrix: &MatrixType| *matrix)
            else {
                return unsupported("a product of something that is not a matrix");
            };
            parts.push((self.flatten(matrix.elem_ty)?.0, matrix.shape, matrix.ident));
        }
        let [(a_type, shape, _), (b_type, ..), (cd_type, ..), (d_type, ..)] = parts[..] else {
            unreachable!("it has four operands")
        };
        let config = MmaConfig {
            a_type,
            b_type,
            cd_type,
            m: shape.m as u32,
            n: shape.n as u32,
            k: shape.k as u32,
        };
        let roles =
            [MatrixIdent::A, MatrixIdent::B, MatrixIdent::Accumulator, MatrixIdent::Accumulator];
        let fit = d_type == cd_type
            && parts.iter().zip(roles).all(|(part, role)| (part.1, part.2) == (shape, role));
        self.require(
            fit && self.properties.features.matmul.cmma.contains(&config),
            format_args!(
                "a {}×{}×{} cmma product of {a_type} and {b_type} into {d_type}",
                shape.m, shape.n, shape.k
            ),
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

    /// Applies a closure to each element: the units of a plane take the elements in turn.
    fn each_element(&mut self, op: ElementwiseOp, site: SiteId) -> Result<()> {
        let ctx = self.ctx;
        let (from, to) = (self.fragment(op.matrix_in(ctx))?, self.fragment(op.matrix_out(ctx))?);
        let functions: Vec<_> =
            self.definition.body.state().module.get_body(ctx, 0).deref(ctx).iter(ctx).collect();
        let mut functions =
            functions.into_iter().filter_map(|function| function.as_op::<FuncOp>(ctx));
        let Some(closure) =
            functions.find(|function| function.get_symbol_name(ctx) == op.closure(ctx))
        else {
            return unsupported("a closure that is not in the kernel's module");
        };
        let body = closure.get_entry_block(ctx);
        let parameters: Vec<Value> = body.deref(ctx).arguments().collect();
        for (&parameter, capture) in parameters[3..].iter().zip(op.closure_captures(ctx)) {
            self.values.insert(parameter, (self.lowered(capture)?, self.text(capture)));
        }

        let Fragment { ty, rows, columns } = self.program.so_far().fragments[from.0];
        let [total, columns, step] = [rows * columns, columns, self.plane_size]
            .map(|number| self.program.constant(Scalar::U32, number as i128));
        let lane = self.program.input(Scalar::U32, Input::Position(Position::Lane, None));
        let at = self.program.copy_of(Scalar::U32, lane);
        self.repeat(
            |this| Ok((this.program.alu(Op::Less, Scalar::U32, &[at, total], site), site)),
            |this| {
                let [row, column] = [Op::Div, Op::Rem]
                    .map(|op| this.program.alu(op, Scalar::U32, &[at, columns], site));
                let dst = this.program.fresh(ty);
                this.emit_matrix(MatrixOp::Get { from, at, dst }, site);
                let arguments = [
                    ("row", Scalar::U32, row),
                    ("column", Scalar::U32, column),
                    ("element", ty, dst),
                ];
                for (&parameter, (name, ty, value)) in parameters.iter().zip(arguments) {
                    let text = this.program.word(name);
                    this.values.insert(
                        parameter,
                        (Lowered::Numbers(Numbers { ty, lanes: vec![value] }), text),
                    );
                }
                this.operations(body)?;
                let value = this.scalar_as(ty, this.outcome(body)?)?;
                this.emit_matrix(MatrixOp::Set { to, at, value }, site);
                let src = this.program.alu(Op::Add, Scalar::U32, &[at, step], site);
                this.program.emit(Instr::Move { dst: at, src });
                Ok(())
            },
        )
    }
}
