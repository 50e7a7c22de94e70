//! Expressions, each lowered once where the IR says that it is evaluated.

use std::sync::Arc;

use naga::{Expression, Handle, RelationalFunction};
use ruda_test_engine::program::{Expr, ExprId, Layout, Op, Parts, Role};

use super::Lowerer;
use super::pointers::Part;
use super::textures::TexelAt;
use super::value::{Lane, Lanes, Pointer, Root, Value};
use crate::error::{Result, unsupported};
use crate::layouts::scalar;

impl Lowerer<'_> {
    pub(super) fn layout_of(&self, expression: Handle<Expression>) -> Result<Arc<Layout>> {
        self.shader.layouts.resolved(&self.shader.module, &self.frame.info[expression].ty)
    }

    /// The value of an expression. naga never emits literals, arguments and the like, so they are lowered here on first
    /// use.
    pub(super) fn value(&mut self, expression: Handle<Expression>) -> Result<Value> {
        if !self.frame.values.contains_key(&expression) {
            let span = self.span.clone();
            self.at(self.frame.function.expressions.get_span(expression));
            let lowered = self.expression(expression)?;
            self.frame.values.insert(expression, lowered);
            self.span = span;
        }
        Ok(self.frame.values[&expression].0.clone())
    }

    pub(super) fn lanes(&mut self, expression: Handle<Expression>) -> Result<Lanes> {
        match self.value(expression)? {
            Value::Lanes(lanes) => Ok(lanes),
            _ => unsupported(format!("a pointer used as a number, at {}", self.location())),
        }
    }

    fn all_lanes(&mut self, expressions: &[Handle<Expression>]) -> Result<Vec<Lanes>> {
        expressions.iter().map(|&each| self.lanes(each)).collect()
    }

    pub(super) fn pointer(&mut self, expression: Handle<Expression>) -> Result<Pointer> {
        match self.value(expression)? {
            Value::Pointer(pointer) => Ok(pointer),
            _ => unsupported(format!("a number used as a pointer, at {}", self.location())),
        }
    }

    /// Lowers an expression at the point where naga's `Emit` statement evaluates it.
    pub(super) fn emit(&mut self, expression: Handle<Expression>) -> Result<()> {
        if self.frame.negations.contains(&expression) {
            return Ok(());
        }
        self.at(self.frame.function.expressions.get_span(expression));
        let (value, text) = self.expression(expression)?;
        self.define(expression, value, text)
    }

    /// Records the value of an expression. A `let` that names it may become an assignment, and later texts show that name.
    pub(super) fn define(
        &mut self,
        expression: Handle<Expression>,
        mut value: Value,
        mut text: ExprId,
    ) -> Result<()> {
        self.spend(1)?;
        if let Some(name) =
            self.frame.function.named_expressions.get(&expression).filter(|name| *name != "phony")
        {
            let (named, before) = (self.word(name), &self.shader.source.text()[..self.span.start]);
            let line = before.rfind([';', '{', '}']).map_or(0, |end| end + 1);
            self.span.start = before[line..].rfind("let ").map_or(self.span.start, |at| line + at);
            let statement = self.text(Expr::Infix("=", named, text));
            // An input is not copied into a variable, since the engine could then no longer tell that it is an input.
            let is_computed = |lane: &Lane| !self.program.is_input(lane.val);
            if let Value::Lanes(lanes) = &value
                && lanes.len() <= 4
                && lanes.iter().all(is_computed)
            {
                let variable = self.variable(name, self.layout_of(expression)?)?;
                self.store(&variable, lanes, statement)?;
                if let Root::Registers(_, copies) = variable.root {
                    value = Value::Lanes(copies);
                }
            }
            text = named;
        }
        self.frame.values.insert(expression, (value, text));
        Ok(())
    }

    fn expression(&mut self, handle: Handle<Expression>) -> Result<(Value, ExprId)> {
        let (module, function) = (&self.shader.module, self.frame.function);
        let name = |name: &Option<String>| name.clone().unwrap_or_default();
        let (lanes, text): (Lanes, _) = match function.expressions[handle] {
            Expression::FunctionArgument(at) => {
                let text = self.word(name(&function.arguments[at as usize].name));
                return Ok((self.frame.arguments[at as usize].clone(), text));
            }
            Expression::GlobalVariable(global) => {
                let text = self.word(name(&module.global_variables[global].name));
                // A variable that is named but never accessed, as in `let p = &x`, has no memory.
                let value = self.globals.get(&global).cloned();
                return Ok((value.unwrap_or(Value::Lanes([].into())), text));
            }
            Expression::LocalVariable(local) => {
                let circuit = self.frame.circuits.get(&local).copied();
                let text = circuit
                    .unwrap_or_else(|| self.word(name(&function.local_variables[local].name)));
                return Ok((Value::Pointer(self.frame.locals[&local].clone()), text));
            }
            Expression::Access { base, index } => return self.part(base, Part::Computed(index)),
            Expression::AccessIndex { base, index } => return self.part(base, Part::Fixed(index)),
            Expression::Literal(literal) => {
                let lane = self.literal(literal);
                // The 1 that naga adds for `i++` has no place in the source.
                let is_written = function.expressions.get_span(handle).is_defined();
                let number = self.known(lane).unwrap_or_default();
                ([lane].into(), if is_written { self.as_written() } else { self.varying(number) })
            }
            Expression::Constant(constant) => {
                let constant = &module.constants[constant];
                (self.constant(constant.init)?, self.word(name(&constant.name)))
            }
            Expression::ZeroValue(_) => (self.zeros(&*self.layout_of(handle)?)?, self.varying(0)),
            Expression::Compose { ref components, .. } => {
                self.spend(self.layout_of(handle)?.scalars)?;
                (self.all_lanes(components)?.concat().into(), self.written_conversion(components))
            }
            Expression::Splat { size, value } => {
                (self.lanes(value)?.repeat(size as usize).into(), self.text_of(value))
            }
            Expression::Swizzle { size, vector, pattern } => {
                let (lanes, pattern) = (self.lanes(vector)?, &pattern[..size as usize]);
                let letters =
                    String::from_iter(pattern.iter().map(|&at| ["x", "y", "z", "w"][at as usize]));
                let chosen = pattern.iter().map(|&at| lanes[at as usize]).collect();
                (chosen, self.field(self.text_of(vector), &letters))
            }
            Expression::Load { pointer } => {
                let source = self.pointer(pointer)?;
                let text = match source.layout.parts {
                    Parts::Scalar { is_atomic: true, .. } => {
                        self.pointer_call("atomicLoad", pointer, &[])
                    }
                    _ => self.text(self.expr_of(self.text_of(pointer)).clone()),
                };
                (self.load(&source, text)?, text)
            }
            Expression::ArrayLength(array) => {
                let pointer = self.pointer(array)?;
                ([self.length(&pointer)?].into(), self.pointer_call("arrayLength", array, &[]))
            }
            Expression::Unary { op, expr } => self.unary(op, expr)?,
            Expression::Binary { op, left, right } => self.binary(op, left, right)?,
            Expression::As { expr, kind, convert } => {
                let (lanes, text) = (self.lanes(expr)?, self.written_conversion(&[expr]));
                let width = convert.unwrap_or(lanes[0].ty.size() as u8);
                let to = scalar(naga::Scalar { kind, width });
                self.begin(text);
                let cast = if convert.is_some() { Self::convert } else { Self::bitcast };
                (self.each([&lanes], |this, [lane]| cast(this, lane, to)).into(), text)
            }
            Expression::Select { condition, accept, reject } => {
                let (conditions, yes, no) =
                    (self.lanes(condition)?, self.lanes(accept)?, self.lanes(reject)?);
                let (text, start) =
                    (self.call_text("select", &[reject, accept, condition]), self.program.here());
                let lanes = self.each([&conditions, &yes, &no], |this, [condition, yes, no]| {
                    this.select(condition, yes, no)
                });
                self.program.statement(start, text, Role::Select { otherwise: 0 });
                (lanes.into(), text)
            }
            Expression::Relational {
                fun: fun @ (RelationalFunction::All | RelationalFunction::Any),
                argument,
            } => {
                let (lanes, text) = (self.lanes(argument)?, self.written_call(&[argument]));
                self.begin(text);
                let op = if fun == RelationalFunction::All { Op::And } else { Op::Or };
                ([self.fold(op, &lanes)].into(), text)
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let operands = Vec::from_iter([Some(arg), arg1, arg2, arg3].into_iter().flatten());
                let args = self.all_lanes(&operands)?;
                let text = self.written_call(&operands);
                self.begin(text);
                (self.builtin(fun, &args, &*self.layout_of(arg)?)?.into(), text)
            }
            Expression::ImageQuery { image, query } => self.query_texture(image, query)?,
            Expression::ImageLoad { image, coordinate, array_index, level, .. } => {
                self.load_texture(TexelAt { image, coordinate, array_index }, level)?
            }
            ref sample @ Expression::ImageSample { .. } => self.sample(sample)?,
            _ => return self.unknown(),
        };
        Ok((Value::Lanes(lanes), text))
    }

    /// The error for a construct at the current place that the simulator does not implement.
    pub(super) fn unknown<T>(&self) -> Result<T> {
        let name = self.written().split('(').next().unwrap_or_default().trim();
        unsupported(format!("`{name}`, at {}", self.location()))
    }
}
