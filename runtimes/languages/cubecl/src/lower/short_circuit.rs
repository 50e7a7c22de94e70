//! Recognises `a && b` and `a || b` in the IR, so that messages show them as the author wrote them.
//!
//! Unless both sides are plain, CubeCL declares a variable, and writes `if a { v = b } else { v = false }` or
//! `if a { v = true } else { v = b }`.

use cubecl_core::ir::dialect::OperationPtrExt;
use pliron::linked_list::LinkedList;
use ruda_test_engine::program::{Expr, ExprId, Instr, Role, Scalar};

use super::{Lowerer, Op};

impl Lowerer<'_> {
    /// If the `if` that has just been lowered, `op`, is such an expansion, replaces its statements with one for the `&&` or
    /// `||`. `start` is the position of its first instruction, and `first` that of its first statement.
    pub(super) fn short_circuit(
        &mut self,
        op: Op,
        left: ExprId,
        (start, first): (usize, usize),
    ) -> Option<()> {
        let (program, code) = (self.program.so_far(), &self.program.so_far().code);
        let (&Instr::Undefine { dst: variable, .. }, &Instr::Branch { otherwise, .. }) =
            (code.get(start.checked_sub(1)?)?, &code[start])
        else {
            return None;
        };
        let statements = &program.source.statements;
        let assigns_variable = |at: &usize| {
            statements[*at].role == Role::Assignment(Scalar::Bool)
                && matches!(code[statements[*at].code.start], Instr::Move { dst, .. } if dst == variable)
        };
        let [yes, no] = Vec::from_iter((first..statements.len()).filter(assigns_variable))[..]
        else {
            return None;
        };
        let only_assigns = |arm: usize, at: usize, value: u64| {
            statements[arm].code.start == at
                && matches!(code[at], Instr::Move { src, .. } if self.program.known(src) == Some(value))
        };
        // An arm that does more than compute a value belongs to an `if` that the author wrote.
        let only_computes = |instr: &Instr| match instr {
            Instr::Move { dst, .. } => dst.low.0 >= variable.low.0,
            Instr::Load { .. }
            | Instr::LoadLocal { .. }
            | Instr::Branch { .. }
            | Instr::Jump { .. } => true,
            _ => instr.is_pure(),
        };
        let (symbol, right) = match () {
            () if !code[start..].iter().all(only_computes) => return None,
            () if statements[first].code.start != start
                || statements[yes].code.end + 1 != otherwise =>
            {
                return None;
            }
            () if only_assigns(no, otherwise, 0) => ("&&", &statements[yes]),
            () if only_assigns(yes, start + 1, 1) => ("||", &statements[no]),
            () => return None,
        };
        let (text, right) = (program.source.expr(right.expr).parts()[1], right.code.start);
        let declared = *op.deref(self.ctx).get_prev()?.results(self.ctx).first()?;
        let text = self.program.expr(Expr::Infix(symbol, left, text));
        self.values.get_mut(&declared)?.1 = text;
        [no, yes, first].into_iter().for_each(|statement| self.program.retract(statement));
        self.statement(start, text, Role::ShortCircuit { right });
        Some(())
    }
}
