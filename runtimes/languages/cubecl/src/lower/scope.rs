//! Remembers what each value of the IR was lowered to, with its source text, and makes the sites that findings point to.

use std::borrow::Cow;

use cubecl_core::ir::dialect::OperationPtrExt;
use pliron::builtin::given_names::get_operation_result_name;
use pliron::location::{Located, Location};
use pliron::printable::Printable;
use pliron::value::Value;

use super::value::{Lowered, Numbers, Pointer};
use super::{Lowerer, Result, unsupported};
use ruda_test_engine::program::{Action, Expr, ExprId, Place, Role, Scalar, SiteId, Val};

impl Lowerer<'_> {
    /// The source text of a call with these operands.
    pub(super) fn call(
        &mut self,
        function: impl Into<Cow<'static, str>>,
        operands: &[Value],
    ) -> ExprId {
        let args = operands.iter().map(|&operand| self.text(operand)).collect();
        self.program.expr(Expr::Call(function.into(), args))
    }

    /// The source text of `left symbol right`.
    pub(super) fn infix(&mut self, symbol: &'static str, left: Value, right: Value) -> ExprId {
        self.program.expr(Expr::Infix(symbol, self.text(left), self.text(right)))
    }

    /// The name that the author has `given`, or else the `numbered` one. A numbered name may differ between variants of a
    /// kernel, so it is marked as varying.
    pub(super) fn named(&mut self, given: Option<String>, numbered: impl ToString) -> ExprId {
        match given {
            Some(name) => self.program.word(name),
            None => self.program.varying(numbered),
        }
    }

    pub(super) fn site_at(
        &mut self,
        action: Action,
        place: Option<(Place, usize)>,
        statement: ExprId,
    ) -> SiteId {
        self.program.site(action, place, statement, self.location())
    }

    /// The file and line of the current operation, where the IR has them.
    pub(super) fn location(&self) -> Option<String> {
        match self.current.deref(self.ctx).loc() {
            Location::Unknown => None,
            location => Some(location.disp(self.ctx).to_string()),
        }
    }

    /// The source text of the statement that `site` belongs to.
    pub(super) fn text_at(&self, site: SiteId) -> ExprId {
        self.program.so_far().sites[site.0].statement
    }

    pub(super) fn site(&mut self, statement: ExprId) -> SiteId {
        self.site_at(Action::Other, None, statement)
    }

    /// Records the code from `start` on as one statement, unless it is part of a formula that CubeCL generated.
    pub(super) fn statement(&mut self, start: usize, text: ExprId, role: Role) {
        if !self.is_generated {
            self.program.statement(start, text, role);
        }
    }

    /// The name that the source gives the current result, where the IR keeps it.
    pub(super) fn given_name(&self) -> Option<String> {
        get_operation_result_name(self.ctx, self.current, 0).map(|name| name.to_string())
    }

    pub(super) fn result(&self) -> Value {
        self.current.result(self.ctx)
    }

    /// Records the result of the current operation. It never fails, but returns a `Result` so that a caller can end with it.
    pub(super) fn define(&mut self, lowered: Lowered, text: ExprId) -> Result<()> {
        self.values.insert(self.result(), (lowered, text));
        Ok(())
    }

    pub(super) fn define_numbers(
        &mut self,
        ty: Scalar,
        lanes: Vec<Val>,
        text: ExprId,
    ) -> Result<()> {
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

    pub(super) fn all_numbers(&self, values: &[Value]) -> Result<Vec<Numbers>> {
        values.iter().map(|&value| self.numbers(value)).collect()
    }

    pub(super) fn pointer(&self, value: Value) -> Result<Pointer> {
        match self.lowered(value)? {
            Lowered::Pointer(pointer) => Ok(pointer),
            // CubeCL's own compilers reject this too, when they verify the IR.
            _ => Err(super::TranslateError::Refused(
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
        Ok(self.program.cast(numbers.ty, ty, numbers.lanes[0], site))
    }
}
