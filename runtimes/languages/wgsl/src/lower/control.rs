//! Statements, branches and loops. `break`, `continue` and `return` are jumps forwards.

use std::ops::Range;

use naga::{Block, Expression, Handle, Statement, SwitchCase, SwitchValue};
use ruda_test_engine::program::{
    Action, AtomicOp, Expr, ExprId, Header, Instr, Op, Parts, Role, Scalar,
};

use super::Lowerer;
use super::frame::ShortCircuit;
use super::textures::TexelAt;
use super::value::Lane;
use crate::error::{Result, unsupported};
use crate::limits::MAX_DEPTH;
use crate::tokens::arm_places;

/// The counts of instructions, registers and early exits just before a branch.
#[derive(Clone, Copy)]
struct Before {
    code: usize,
    registers: usize,
    escapes: usize,
}

impl<'a> Lowerer<'a> {
    pub(super) fn block(&mut self, block: &'a Block) -> Result<()> {
        self.statements(block, 0..block.len())
    }

    /// Lowers a part of a block.
    pub(super) fn statements(&mut self, block: &'a Block, part: Range<usize>) -> Result<()> {
        self.depth += 1;
        if self.depth > 2 * MAX_DEPTH {
            let limit = 2 * MAX_DEPTH;
            return unsupported(format!("blocks and calls nested more than {limit} deep"));
        }
        for (statement, &span) in block.span_iter().take(part.end).skip(part.start) {
            self.at(span);
            self.statement(statement, span)?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn statement(&mut self, statement: &'a Statement, span: naga::Span) -> Result<()> {
        match *statement {
            Statement::Emit(ref range) => {
                range.clone().try_for_each(|expression| self.emit(expression))
            }
            Statement::Block(ref block) => self.block(block),
            Statement::Store { pointer, value } => {
                let (target, lanes) = (self.pointer(pointer)?, self.lanes(value)?);
                if let Parts::Scalar { is_atomic: true, .. } = target.layout.parts {
                    let text = self.pointer_call("atomicStore", pointer, &[value]);
                    return self.atomic(AtomicOp::Store, &target, [&lanes, &[]], text).map(drop);
                }
                let text = self.text(Expr::Infix("=", self.text_of(pointer), self.text_of(value)));
                self.store(&target, &lanes, text)
            }
            Statement::If { condition, ref accept, ref reject } => {
                match ShortCircuit::of(self.frame.function, accept, reject) {
                    Some(circuit) => self.short_circuit(condition, accept, circuit),
                    None => self.choice(condition, [accept, reject], span),
                }
            }
            Statement::Switch { selector, ref cases } => {
                self.converging(|this| this.switch(selector, cases))
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.at_head(span);
                self.repeat(body, continuing, break_if)
            }
            Statement::Break | Statement::Continue => {
                let jump = self.program.emit(Instr::Jump { target: 0 });
                self.escape(matches!(statement, Statement::Break), jump);
                Ok(())
            }
            Statement::Return { value } => self.leave_function(value),
            Statement::Call { function, ref arguments, result } => {
                self.call(function, arguments, result)
            }
            Statement::ControlBarrier(barrier) => self.barrier(barrier),
            Statement::Atomic { pointer, fun, value, result } => {
                self.update(fun, pointer, value, result)
            }
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.uniform_load(pointer, result)
            }
            Statement::SubgroupBallot { result, predicate } => self.ballot(predicate, result),
            Statement::SubgroupGather { mode, argument, result } => {
                self.gather(mode, argument, result)
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                self.combine((op, collective_op), argument, result)
            }
            Statement::ImageStore { image, coordinate, array_index, value } => {
                self.store_texture(TexelAt { image, coordinate, array_index }, value)
            }
            Statement::ImageAtomic { image, coordinate, array_index, fun, value } => {
                self.update_texture(TexelAt { image, coordinate, array_index }, fun, value)
            }
            _ => self.unknown(),
        }
    }

    /// Records a `break` or a `continue`, so that its jump is landed once the loop or switch has been lowered.
    fn escape(&mut self, breaks: bool, jump: usize) {
        self.escapes += 1;
        let open = if breaks { &mut self.frame.breaks } else { &mut self.frame.continues };
        open.last_mut().expect("naga allows it only there").push(jump);
    }

    /// Emits a branch that the author wrote, and returns its position. Only invocations whose condition holds run what
    /// follows.
    fn branch(
        &mut self,
        (keyword, condition): (&'static str, ExprId),
        holds: Lane,
        role: Role,
    ) -> usize {
        let text = self.text(Expr::Statement(keyword, condition));
        self.begin(text);
        for &Lane { val, .. } in &self.frame.deciders {
            self.program.emit(Instr::Select { dst: val, condition: holds.val, yes: val, no: val });
        }
        let branch = self.skip_unless(holds);
        self.program.statement(branch, text, role);
        branch
    }

    /// Emits a branch at the current site, and returns its position so that the caller can land it.
    fn skip_unless(&mut self, holds: Lane) -> usize {
        let (condition, site) = (holds.val, Some(self.site));
        self.program.emit(Instr::Branch { condition, otherwise: 0, site })
    }

    /// Ends the code that `branch` guards with a jump out of the innermost loop or switch.
    fn end_with_break(&mut self, branch: usize) {
        let exit = self.program.emit(Instr::Jump { target: 0 });
        self.escape(true, exit);
        self.program.land(branch);
    }

    fn inside(&mut self, header: Header, block: &'a Block) -> Result<()> {
        let outer = self.program.enter(header);
        self.block(block)?;
        self.program.leave(outer);
        Ok(())
    }

    fn before(&self) -> Before {
        let registers = self.program.so_far().registers;
        Before { code: self.program.here(), registers, escapes: self.escapes }
    }

    /// Ends a branch. If it only assigns variables and has no early exit, the engine treats it as a select.
    fn join(&mut self, before: Before, condition: Lane) {
        if self.escapes == before.escapes {
            self.program.treat_as_select(before.code, before.registers, &[condition.val]);
        }
    }

    /// Lowers branches that all jump to one end, as those of a `switch` or of early returns do, so that together they can
    /// count as a select. `body` lowers them, and returns their jumps.
    pub(super) fn converging(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<Vec<usize>>,
    ) -> Result<()> {
        let never = self.int(Scalar::Bool, false);
        let decider = Lane { val: self.program.copy_of(never.ty, never.val), ..never };
        let before = self.before();
        self.frame.deciders.push(decider);
        for jump in body(self)? {
            self.program.land(jump);
            self.escapes -= 1;
        }
        self.frame.deciders.pop();
        self.join(before, decider);
        Ok(())
    }

    fn choice(
        &mut self,
        condition: Handle<Expression>,
        [accept, reject]: [&'a Block; 2],
        span: naga::Span,
    ) -> Result<()> {
        let (holds, text) = (self.lanes(condition)?[0], self.text_of(condition));
        // naga writes the test of a `for` or a `while` as an `if` whose `else` is a `break` with the same span.
        if let Some((Statement::Break, at)) = reject.span_iter().next()
            && *at == span
        {
            self.span.end = self.span.start + self.written().trim_end_matches(';').len();
            let branch = self.branch(("while", text), holds, Role::While);
            self.escape(true, branch);
            return Ok(());
        }
        self.at_head(span);
        // naga ends both arms of a function's last `if` with a `return` of its own, which has no place.
        let is_nagas = |(statement, span): (&Statement, &naga::Span)| {
            matches!(statement, Statement::Return { value: None }) && !span.is_defined()
        };
        let (before, has_else) = (self.before(), !reject.span_iter().all(is_nagas));
        let branch = self.branch(("if", text), holds, Role::If { has_else });
        self.inside(Header::If(text), accept)?;
        let exit = has_else.then(|| self.program.emit(Instr::Jump { target: 0 }));
        self.program.land(branch);
        if let Some(exit) = exit {
            self.inside(Header::Else(text), reject)?;
            self.program.land(exit);
        }
        self.join(before, holds);
        Ok(())
    }

    fn short_circuit(
        &mut self,
        condition: Handle<Expression>,
        right_side: &'a Block,
        circuit: ShortCircuit,
    ) -> Result<()> {
        let (ShortCircuit { is_or, variable, right }, span) = (circuit, self.span.clone());
        let (left, left_text) = match self.frame.function.expressions[condition] {
            Expression::Unary { expr, .. } if is_or => (self.lanes(expr)?[0], self.text_of(expr)),
            // For `a || b`, naga tests `!a`. Here `a` is a constant and naga has folded the `!`, so negate the result back.
            _ if is_or => {
                let negated = self.lanes(condition)?[0];
                (self.with(Op::Xor, negated, 1.0), self.as_written())
            }
            _ => (self.lanes(condition)?[0], self.text_of(condition)),
        };
        let result = self.frame.locals[&variable].clone();
        let (settled, whole) = (self.int(Scalar::Bool, is_or), self.as_written());
        let before = self.before();
        self.begin(whole);
        let branch = self.skip_unless(left);
        let (mut exit, mut taken) = (0, 0);
        for holds in [true, false] {
            if holds == is_or {
                self.store(&result, &[settled], ExprId::default())?;
            } else {
                self.statements(right_side, 0..right_side.len() - 1)?;
                let lanes = self.lanes(right)?;
                taken = self.program.here();
                self.store(&result, &lanes, ExprId::default())?;
            }
            if holds {
                exit = self.program.emit(Instr::Jump { target: 0 });
            }
            self.program.land(if holds { branch } else { exit });
        }
        self.join(before, left);
        self.span = span;
        let text = self.infix(if is_or { "||" } else { "&&" }, [left_text, self.text_of(right)]);
        self.program.statement(branch, text, Role::ShortCircuit { right: taken });
        self.frame.circuits.insert(variable, text);
        Ok(())
    }

    /// Lowers a `switch` as a chain of branches, and returns the jumps to its end. naga splits `case 1, 2` into one case
    /// for each value, and only the last has the body.
    fn switch(
        &mut self,
        selector: Handle<Expression>,
        cases: &'a [SwitchCase],
    ) -> Result<Vec<usize>> {
        let (value, span) = (self.lanes(selector)?[0], self.span.clone());
        let is_default = |(_, arm): &(usize, &[SwitchCase])| {
            arm.iter().any(|case| case.value == SwitchValue::Default)
        };
        let (default, arms): (Vec<_>, Vec<_>) =
            cases.split_inclusive(|case| !case.fall_through).enumerate().partition(is_default);
        let body = |arm: &'a [SwitchCase]| &arm[arm.len() - 1].body;
        self.frame.breaks.push(Vec::new());
        let places = arm_places(self.shader.source.text(), span.clone());
        for (at, &(number, arm)) in arms.iter().enumerate() {
            let labels = Vec::from_iter(arm.iter().map(|case| match case.value {
                SwitchValue::I32(label) => i64::from(label),
                SwitchValue::U32(label) => label.into(),
                SwitchValue::Default => 0,
            }));
            self.span = places.get(number).cloned().unwrap_or(span.clone());
            let text = self.varying(Vec::from_iter(labels.iter().map(i64::to_string)).join(", "));
            self.begin(text);
            let tests = Vec::from_iter(
                labels.into_iter().map(|label| self.with(Op::Equal, value, label as f64)),
            );
            let has_else =
                at + 1 < arms.len() || default.iter().any(|&(_, arm)| !body(arm).is_empty());
            let holds = self.fold(Op::Or, &tests);
            let branch = self.branch(("case", text), holds, Role::If { has_else });
            self.inside(Header::Case(text), body(arm))?;
            self.end_with_break(branch);
        }
        default.into_iter().try_for_each(|(_, arm)| self.block(body(arm)))?;
        Ok(self.frame.breaks.pop().unwrap_or_default())
    }

    fn repeat(
        &mut self,
        body: &'a Block,
        continuing: &'a Block,
        break_if: Option<Handle<Expression>>,
    ) -> Result<()> {
        let (text, start) = (self.word("loop"), self.program.here());
        let (site, outer) =
            (self.site_of(Action::Other, None, text), self.program.enter(Header::Loop(text)));
        self.frame.breaks.push(Vec::new());
        self.frame.continues.push(Vec::new());
        self.block(body)?;
        self.frame.continues.pop().into_iter().flatten().for_each(|jump| self.program.land(jump));
        self.block(continuing)?;
        if let Some(condition) = break_if {
            let holds = self.lanes(condition)?[0];
            self.at(self.frame.function.expressions.get_span(condition));
            let head = ("break if", self.text_of(condition));
            let branch = self.branch(head, holds, Role::If { has_else: false });
            self.end_with_break(branch);
        }
        self.program.emit(Instr::Repeat { start, polls: false, site });
        self.frame.breaks.pop().into_iter().flatten().for_each(|jump| self.program.land(jump));
        self.program.leave(outer);
        Ok(())
    }
}
