//! Emitting instructions, and keeping the IR's values and their source text.

use std::borrow::Cow;

use cubecl::ir::dialect::OperationPtrExt;
use pliron::builtin::given_names::get_operation_result_name;
use pliron::location::{Located, Location};
use pliron::printable::Printable;
use pliron::value::Value;

use super::value::{Lowered, Numbers, Pointer};
use super::{Lowerer, Result, unsupported};
use crate::program::{
    Action, Expr, ExprId, Input, Instr, Number, Op, Place, Reg, Scalar, Site, SiteId, Val,
};

impl Lowerer<'_> {
    pub(super) fn emit(&mut self, instr: Instr) -> usize {
        self.program.code.push(instr);
        self.program.code.len() - 1
    }

    pub(super) fn fresh(&mut self, ty: Scalar) -> Val {
        let mut next = || {
            self.program.registers += 1;
            Reg(self.program.registers as u32 - 1)
        };
        Val { low: next(), high: (ty.size() == 8).then(next) }
    }

    pub(super) fn fresh_lanes(&mut self, ty: Scalar, count: usize) -> Vec<Val> {
        (0..count).map(|_| self.fresh(ty)).collect()
    }

    pub(super) fn input(&mut self, ty: Scalar, input: Input) -> Val {
        let key = (input, ty.size() == 8);
        if let Some(&value) = self.inputs.get(&key) {
            return value;
        }
        let value = self.fresh(ty);
        self.inputs.insert(key, value);
        self.program.inputs.push((value, input));
        if let Input::Constant(bits) = input {
            self.constants.insert(value.low, bits);
        }
        value
    }

    pub(super) fn constant(&mut self, ty: Scalar, value: i128) -> Val {
        self.input(ty, Input::Constant(ty.encode(Number::Int(value))))
    }

    /// The bits of a value that is a constant.
    pub(super) fn known(&self, value: Val) -> Option<u64> {
        self.constants.get(&value.low).copied()
    }

    /// One operation on a 32- or 64-bit type. Index arithmetic on constants is folded.
    pub(super) fn alu(&mut self, op: Op, ty: Scalar, args: &[Val], site: SiteId) -> Val {
        if let (&[a, b], true) = (args, ty.is_integer()) {
            let [x, y] = [a, b].map(|arg| self.known(arg).map(|bits| ty.decode(bits).to_int()));
            let folded = match (op, x, y) {
                (Op::Add | Op::Sub, _, Some(0)) | (Op::Mul | Op::Div, _, Some(1)) => return a,
                (Op::Add, Some(0), _) | (Op::Mul, Some(1), _) => return b,
                (Op::Add, Some(x), Some(y)) => Some(x + y),
                (Op::Sub, Some(x), Some(y)) => Some(x - y),
                (Op::Mul, Some(x), Some(y)) => x.checked_mul(y),
                (Op::Div, Some(x), Some(y)) => x.checked_div(y),
                (Op::Rem, Some(x), Some(y)) => x.checked_rem(y),
                _ => None,
            };
            // A result that wraps is left to run, so that the wrapping is tracked.
            if let Some(folded) =
                folded.filter(|value| (ty.range().0..=ty.range().1).contains(value))
            {
                return self.constant(ty, folded);
            }
        }
        let is_test = matches!(
            op,
            Op::Less | Op::LessOrEqual | Op::Equal | Op::NotEqual | Op::IsNan | Op::IsInf
        );
        let dst = self.fresh(if is_test { Scalar::Bool } else { ty });
        let args = [0, 1, 2].map(|at| *args.get(at).unwrap_or(&args[0]));
        self.emit(Instr::Alu { op, ty, dst, args, site, wraps: None });
        dst
    }

    pub(super) fn cast(&mut self, from: Scalar, to: Scalar, src: Val, site: SiteId) -> Val {
        let keeps_bits = matches!(
            (from, to),
            (Scalar::Bool | Scalar::U8 | Scalar::U16, Scalar::U32 | Scalar::I32)
                | (Scalar::TF32, Scalar::F32)
        );
        if from == to || keeps_bits {
            return src;
        }
        if let Some(bits) = self.known(src) {
            return self.input(to, Input::Constant(to.encode(from.decode(bits))));
        }
        let dst = self.fresh(to);
        self.emit(Instr::Cast { from, to, dst, src, site, wraps: None });
        dst
    }

    pub(super) fn copy_of(&mut self, ty: Scalar, src: Val) -> Val {
        let dst = self.fresh(ty);
        self.emit(Instr::Move { dst, src });
        dst
    }

    pub(super) fn expr(&mut self, expr: Expr) -> ExprId {
        self.program.source.add(expr)
    }

    pub(super) fn word(&mut self, text: impl Into<Cow<'static, str>>) -> ExprId {
        self.expr(Expr::Text(text.into()))
    }

    /// The source text of a call with these operands.
    pub(super) fn call(
        &mut self,
        function: impl Into<Cow<'static, str>>,
        operands: &[Value],
    ) -> ExprId {
        let args = operands.iter().map(|&operand| self.text(operand)).collect();
        self.expr(Expr::Call(function.into(), args))
    }

    pub(super) fn site_at(
        &mut self,
        action: Action,
        place: Option<(Place, usize)>,
        statement: ExprId,
    ) -> SiteId {
        let location = match self.current.deref(self.ctx).loc() {
            Location::Unknown => None,
            location => Some(location.disp(self.ctx).to_string()),
        };
        self.program.sites.push(Site { action, place, statement, block: self.block, location });
        SiteId(self.program.sites.len() - 1)
    }

    pub(super) fn site(&mut self, statement: ExprId) -> SiteId {
        self.site_at(Action::Other, None, statement)
    }

    /// The name that the source gives the current result, where the IR keeps it.
    pub(super) fn given_name(&self) -> Option<String> {
        get_operation_result_name(self.ctx, self.current, 0).map(|name| name.to_string())
    }

    pub(super) fn result(&self) -> Value {
        self.current.result(self.ctx)
    }

    /// Records the result of the current operation. It returns `Ok(true)`: the operation is known.
    pub(super) fn define(&mut self, lowered: Lowered, text: ExprId) -> Result<bool> {
        self.values.insert(self.result(), (lowered, text));
        Ok(true)
    }

    pub(super) fn define_numbers(
        &mut self,
        ty: Scalar,
        lanes: Vec<Val>,
        text: ExprId,
    ) -> Result<bool> {
        self.define(Lowered::Numbers(Numbers { ty, lanes }), text)
    }

    pub(super) fn lowered(&self, value: Value) -> Result<Lowered> {
        match self.values.get(&value) {
            Some((lowered, _)) => Ok(lowered.clone()),
            None => unsupported("a value that is used before it is defined"),
        }
    }

    pub(super) fn text(&self, value: Value) -> ExprId {
        self.values.get(&value).map(|&(_, text)| text).unwrap_or_default()
    }

    pub(super) fn numbers(&self, value: Value) -> Result<Numbers> {
        match self.lowered(value)? {
            Lowered::Numbers(numbers) => Ok(numbers),
            _ => unsupported("a pointer used as a number"),
        }
    }

    pub(super) fn pointer(&self, value: Value) -> Result<Pointer> {
        match self.lowered(value)? {
            Lowered::Pointer(pointer) => Ok(pointer),
            // CubeCL's own compilers reject this too, when they verify the IR.
            _ => Err(super::LowerError::Refused(
                "it assigns to a constant; declare each variable of `let (mut a, mut b) = (0, 0)` by itself".into(),
            )),
        }
    }

    /// A scalar operand, cast to `ty`.
    pub(super) fn scalar_as(&mut self, ty: Scalar, value: Value) -> Result<Val> {
        let numbers = self.numbers(value)?;
        if numbers.ty == ty {
            return Ok(numbers.lanes[0]);
        }
        let site = self.site(self.text(value));
        Ok(self.cast(numbers.ty, ty, numbers.lanes[0], site))
    }
}
