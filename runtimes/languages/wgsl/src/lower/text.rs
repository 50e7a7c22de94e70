//! The text of expressions, with the author's names, and its place in the source.

use std::borrow::Cow;

use naga::{Expression, Handle};
use ruda_test_engine::program::{Action, Expr, ExprId, Place, SiteId};

use super::Lowerer;

/// A constant that is written at more length than this is shown by its start.
const CONSTANT_WIDTH: usize = 32;

impl<'a> Lowerer<'a> {
    /// Moves on to this place in the source, if it is known.
    pub(super) fn at(&mut self, span: naga::Span) {
        if let Some(span) = span.to_range() {
            self.span = span;
        }
    }

    /// The source at the current place.
    pub(super) fn written(&self) -> &'a str {
        &self.shader.source.text()[self.span.clone()]
    }

    /// Moves on to the head of a statement: what stands before its body.
    pub(super) fn at_head(&mut self, span: naga::Span) {
        self.at(span);
        let head = self.written().split('{').next().unwrap_or_default();
        self.span.end = self.span.start + head.trim_end().len();
        self.span.start += head.len() - head.trim_start().len();
        self.span.start = self.span.start.min(self.span.end);
    }

    /// naga gives some calls only the place of their name. This moves on to the whole call.
    pub(super) fn at_call(&mut self) {
        let (rest, mut depth) = (&self.shader.source.text()[self.span.end..], 0);
        let is_last = |letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            letter == ')' && depth == 0
        };
        if rest.trim_start().starts_with('(') {
            self.span.end += rest.find(is_last).map_or(0, |at| at + 1);
        }
    }

    pub(super) fn location(&self) -> String {
        self.shader.source.listing().location(&self.span)
    }

    /// An expression at the current place.
    pub(super) fn text(&mut self, expr: Expr) -> ExprId {
        self.program.expr_at(expr, self.span.clone())
    }

    pub(super) fn word(&mut self, word: impl Into<String>) -> ExprId {
        self.text(Expr::Text(word.into().into()))
    }

    /// A word that another variant of the shader may have otherwise.
    pub(super) fn varying(&mut self, word: impl ToString) -> ExprId {
        self.text(Expr::Varying(word.to_string()))
    }

    /// The source at the current place, as the text of a constant.
    pub(super) fn as_written(&mut self) -> ExprId {
        let line = self.written().lines().next().unwrap_or_default();
        let start = String::from_iter(line.chars().take(CONSTANT_WIDTH));
        let more = if start.len() < self.span.len() { "…" } else { "" };
        let is_sum = start.split('(').next().is_some_and(|head| head.contains(' '));
        self.varying(if is_sum { format!("({start}{more})") } else { start + more })
    }

    pub(super) fn text_of(&self, expression: Handle<Expression>) -> ExprId {
        self.frame.values.get(&expression).map(|&(_, text)| text).unwrap_or_default()
    }

    pub(super) fn shape_of(&self, text: ExprId) -> &Expr {
        self.program.so_far().source.expr(text)
    }

    pub(super) fn call_text(
        &mut self,
        function: impl Into<Cow<'static, str>>,
        args: &[Handle<Expression>],
    ) -> ExprId {
        self.at_call();
        let args = args.iter().map(|&arg| self.text_of(arg)).collect();
        self.text(Expr::Call(function.into(), args))
    }

    /// A call of what the author named at the current place, which naga's IR does not keep.
    pub(super) fn written_call(&mut self, args: &[Handle<Expression>]) -> ExprId {
        self.written_as(|name, args| Expr::Call(name.into(), args), args)
    }

    /// The same where the name is a type's.
    pub(super) fn written_conversion(&mut self, args: &[Handle<Expression>]) -> ExprId {
        self.written_as(Expr::Conversion, args)
    }

    fn written_as(
        &mut self,
        expr: fn(String, Vec<ExprId>) -> Expr,
        args: &[Handle<Expression>],
    ) -> ExprId {
        self.at_call();
        match self.written().split_once('(') {
            Some((name, _))
                if !name.trim().contains(['\n', '=', '+', '*']) && name.len() <= CONSTANT_WIDTH =>
            {
                let args = args.iter().map(|&arg| self.text_of(arg)).collect();
                self.text(expr(name.trim().to_owned(), args))
            }
            _ => self.as_written(),
        }
    }

    /// `left symbol right`. WGSL wants brackets wherever a bitwise operator meets another.
    pub(super) fn infix(&mut self, symbol: &'static str, operands: [ExprId; 2]) -> ExprId {
        let is_bitwise = |symbol: &str| ["&", "|", "^", "<<", ">>"].contains(&symbol);
        let [left, right] = operands.map(|operand| match *self.shape_of(operand) {
            Expr::Infix(inner, ..)
                if inner != symbol && (is_bitwise(inner) || is_bitwise(symbol)) =>
            {
                self.program.expr(Expr::Call("".into(), vec![operand]))
            }
            _ => operand,
        });
        self.text(Expr::Infix(symbol, left, right))
    }

    /// `owner.name`. On a plain name it is one word, so that `id.x` can be told for a position.
    pub(super) fn field(&mut self, owner: ExprId, name: &str) -> ExprId {
        match self.shape_of(owner) {
            Expr::Text(word) => self.word(format!("{word}.{name}")),
            _ => self.text(Expr::Field(owner, name.into())),
        }
    }

    pub(super) fn site_of(
        &mut self,
        action: Action,
        place: Option<(Place, usize)>,
        text: ExprId,
    ) -> SiteId {
        self.program.site(action, place, text, None)
    }

    /// Makes `text` that of the operations which follow.
    pub(super) fn begin(&mut self, text: ExprId) {
        self.site = self.site_of(Action::Other, None, text);
    }
}
