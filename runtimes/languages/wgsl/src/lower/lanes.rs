//! Operations on single scalars. An f16 is computed in f32, and rounded back at once.

use ruda_test_engine::program::{
    Action, ExprId, Function, Hazard, Input, Instr, Number, Op, Role, Scalar,
};

use super::Lowerer;
use super::value::Lane;

impl Lowerer<'_> {
    pub(super) fn fresh(&mut self, ty: Scalar) -> Lane {
        Lane { ty, val: self.program.fresh(ty) }
    }

    pub(super) fn input(&mut self, ty: Scalar, input: Input) -> Lane {
        Lane { ty, val: self.program.input(ty, input) }
    }

    pub(super) fn int(&mut self, ty: Scalar, value: impl Into<i128>) -> Lane {
        Lane { ty, val: self.program.constant(ty, value.into()) }
    }

    pub(super) fn float(&mut self, ty: Scalar, value: f64) -> Lane {
        self.input(ty, Input::Constant(ty.encode(Number::Float(value))))
    }

    pub(super) fn known(&self, lane: Lane) -> Option<f64> {
        self.program.known(lane.val).map(|bits| lane.ty.decode(bits).to_f64())
    }

    pub(super) fn cast(&mut self, lane: Lane, ty: Scalar) -> Lane {
        Lane { ty, val: self.program.cast(lane.ty, ty, lane.val, self.site) }
    }

    /// `op` in the type of its first operand.
    pub(super) fn op<const N: usize>(&mut self, op: Op, args: [Lane; N]) -> Lane {
        let ty = args[0].ty;
        // In f32, an f16 `fma` would round twice.
        let wide = if (op, ty) == (Op::Fma, Scalar::F16) { Scalar::F64 } else { ty.widened() };
        let op = if (op, ty) == (Op::Or, Scalar::Bool) { Op::Either } else { op };
        let args = args.map(|arg| self.cast(arg, wide).val);
        let val = self.program.alu(op, wide, &args, self.site);
        match op.is_test() || ty == Scalar::Bool {
            true => Lane { ty: Scalar::Bool, val },
            false => self.cast(Lane { ty: wide, val }, ty),
        }
    }

    /// `op` with a number of the same type on its right.
    pub(super) fn with(&mut self, op: Op, lane: Lane, number: f64) -> Lane {
        let number = self.float(lane.ty, number);
        self.op(op, [lane, number])
    }

    /// `op` with a number of the same type on its left.
    pub(super) fn from(&mut self, number: f64, op: Op, lane: Lane) -> Lane {
        let number = self.float(lane.ty, number);
        self.op(op, [number, lane])
    }

    pub(super) fn apply(&mut self, function: Function, lane: Lane) -> Lane {
        self.op(Op::Function(function), [lane])
    }

    pub(super) fn select(&mut self, condition: Lane, yes: Lane, no: Lane) -> Lane {
        let result = self.fresh(yes.ty);
        let [dst, condition, yes, no] = [result, condition, yes, no].map(|each| each.val);
        self.program.emit(Instr::Select { dst, condition, yes, no });
        result
    }

    pub(super) fn clamp(&mut self, lane: Lane, least: f64, most: f64) -> Lane {
        let raised = self.with(Op::Max, lane, least);
        self.with(Op::Min, raised, most)
    }

    /// Combines one or more lanes with `op`, from the left.
    pub(super) fn fold(&mut self, op: Op, lanes: &[Lane]) -> Lane {
        lanes[1..].iter().fold(lanes[0], |all, &lane| self.op(op, [all, lane]))
    }

    /// Applies `body` lane by lane. A scalar operand is repeated for every lane.
    pub(super) fn each<const N: usize>(
        &mut self,
        args: [&[Lane]; N],
        mut body: impl FnMut(&mut Self, [Lane; N]) -> Lane,
    ) -> Vec<Lane> {
        let len = args.iter().map(|arg| arg.len()).max().unwrap_or(0);
        (0..len).map(|at| body(self, args.map(|arg| arg[at % arg.len()]))).collect()
    }

    pub(super) fn undefined_if(&mut self, lane: Lane, condition: Lane, hazard: Hazard) -> Lane {
        let text = self.program.so_far().sites[self.site.0].statement;
        let (site, result) =
            (self.site_of(Action::Undefined(hazard), None, text), self.fresh(lane.ty));
        let [dst, src, condition] = [result, lane, condition].map(|each| each.val);
        self.program.emit(Instr::UndefineIf { dst, src, condition, site });
        result
    }

    /// Lowers code that the author did not write, and marks it so that no mutant changes it.
    pub(super) fn formula<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (start, result) = (self.program.here(), body(self));
        self.program.statement(start, ExprId::default(), Role::Formula);
        result
    }
}
