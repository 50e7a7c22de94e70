//! The entry point, and the functions that it calls.

use naga::{Binding, BuiltIn, Expression, Function, Handle, Statement, TypeInner};
use ruda_test_engine::program::{Expr, Header, Input, Instr, Position, Scalar};

use super::Lowerer;
use super::frame::Frame;
use super::value::{Lane, Value};
use crate::error::{Result, unsupported};

impl Lowerer<'_> {
    pub(super) fn entry_point(&mut self) -> Result<()> {
        for argument in &self.frame.function.arguments {
            let bindings = match &self.shader.module.types[argument.ty].inner {
                TypeInner::Struct { members, .. } => {
                    members.iter().map(|member| &member.binding).collect()
                }
                _ => vec![&argument.binding],
            };
            let parts = bindings.into_iter().map(|binding| self.position(binding));
            let lanes = parts.collect::<Result<Vec<_>>>()?.concat();
            self.frame.arguments.push(Value::Lanes(lanes.into()));
        }
        self.body()
    }

    fn position(&mut self, binding: &Option<Binding>) -> Result<Vec<Lane>> {
        let axes =
            |position| Vec::from_iter((0..3).map(|axis| Input::Position(position, Some(axis))));
        let linear = |position| vec![Input::Position(position, None)];
        let inputs = match binding.as_ref().and_then(Binding::to_built_in) {
            Some(BuiltIn::GlobalInvocationId) => axes(Position::Absolute),
            Some(BuiltIn::LocalInvocationId) => axes(Position::Unit),
            Some(BuiltIn::WorkGroupId) => axes(Position::Cube),
            Some(BuiltIn::NumWorkGroups) => axes(Position::CubeCount),
            Some(BuiltIn::LocalInvocationIndex) => linear(Position::Unit),
            Some(BuiltIn::SubgroupId) => linear(Position::Plane),
            Some(BuiltIn::SubgroupInvocationId) => linear(Position::Lane),
            Some(BuiltIn::SubgroupSize) => linear(Position::PlaneSize),
            Some(BuiltIn::NumSubgroups) => linear(Position::PlaneCount),
            _ => return unsupported(format!("the argument `{binding:?}`")),
        };
        Ok(inputs.into_iter().map(|input| self.input(Scalar::U32, input)).collect())
    }

    /// Lowers the current function. naga declares all its variables at the start.
    fn body(&mut self) -> Result<()> {
        let (function, shader) = (self.frame.function, self.shader);
        for (handle, local) in function.local_variables.iter() {
            self.at(function.local_variables.get_span(handle));
            let name = local.name.as_deref().unwrap_or_default();
            let variable = self.variable(name, shader.layout(local.ty)?)?;
            if let Some(init) = local.init {
                let (lanes, name) = (self.lanes(init)?, self.word(name));
                let text = self.text(Expr::Infix("=", name, self.text_of(init)));
                self.store(&variable, &lanes, text)?;
            } else if !self.frame.stored_first.contains(&handle) {
                self.initialize(&variable, None)?;
            }
            self.frame.locals.insert(handle, variable);
        }
        let body = &function.body;
        let Some(first) = self.frame.first_return.filter(|_| self.frame.returns.is_some()) else {
            return self.block(body);
        };
        self.statements(body, 0..first)?;
        if let Some(result) = &function.result {
            self.frame.result = self.fresh_like(&*shader.layout(result.ty)?)?;
        }
        match body[first] {
            // A `return` at the top level ends the function for every invocation, so it needs no jump.
            Statement::Return { value } => self.set_result(value),
            _ => self.converging(|this| {
                this.statements(body, first..body.len())?;
                Ok(this.frame.returns.take().unwrap_or_default())
            }),
        }
    }

    /// Copies a returned value into the registers of the current function's result.
    fn set_result(&mut self, value: Option<Handle<Expression>>) -> Result<()> {
        let Some(value) = value else { return Ok(()) };
        let lanes = self.lanes(value)?;
        self.spend(lanes.len())?;
        for (place, lane) in self.frame.result.iter().zip(&*lanes) {
            self.program.emit(Instr::Move { dst: place.val, src: lane.val });
        }
        Ok(())
    }

    pub(super) fn leave_function(&mut self, value: Option<Handle<Expression>>) -> Result<()> {
        self.set_result(value)?;
        self.escapes += 1;
        match &mut self.frame.returns {
            Some(returns) => returns.push(self.program.emit(Instr::Jump { target: 0 })),
            None => _ = self.program.emit(Instr::Exit),
        }
        Ok(())
    }

    pub(super) fn call(
        &mut self,
        handle: Handle<Function>,
        operands: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
    ) -> Result<()> {
        let (shader, span) = (self.shader, self.span.clone());
        let function = &shader.module.functions[handle];
        let arguments =
            operands.iter().map(|&operand| self.value(operand)).collect::<Result<_>>()?;
        let text = self.call_text(function.name.clone().unwrap_or_default(), operands);
        let frame = Frame {
            returns: Some(Vec::new()),
            ..Frame::new(function, &shader.info[handle], arguments)
        };
        let (caller, outer) =
            (std::mem::replace(&mut self.frame, frame), self.program.enter(Header::Call(text)));
        self.body()?;
        let callee = std::mem::replace(&mut self.frame, caller);
        self.program.leave(outer);
        self.span = span;
        let Some(result) = result else { return Ok(()) };
        // A function with no `return` loops for ever, so zeros can stand for its result.
        let lanes = match callee.first_return {
            Some(_) => callee.result,
            None => self.zeros(&*self.layout_of(result)?)?,
        };
        self.define(result, Value::Lanes(lanes), text)
    }
}
