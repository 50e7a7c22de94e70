//! The text of expressions, with the author's names, and its place in the source.

use std::borrow::Cow;

use naga::{Expression, Handle};
use ruda_test_engine::program::{Action, Expr, ExprId, Place, SiteId};

use super::Lowerer;

/// The most characters of a constant that a message shows.
const CONSTANT_WIDTH: usize = 32;

impl<'a> Lowerer<'a> {
    /// Makes `span` the current place in the source, unless naga has left it undefined.
    pub(super) fn at(&mut self, span: naga::Span) {
        if let Some(span) = span.to_range() {
            self.span = span;
        }
    }

    /// The source at the current place.
    pub(super) fn written(&self) -> &'a str {
        &self.shader.source.text()[self.span.clone()]
    }

    /// Makes the head of a statement the current place. The head is what stands before the `{` of its body.
    pub(super) fn at_head(&mut self, span: naga::Span) {
        self.at(span);
        let head = self.written().split('{').next().unwrap_or_default();
        self.span.end = self.span.start + head.trim_end().len();
        self.span.start += head.len() - head.trim_start().len();
        self.span.start = self.span.start.min(self.span.end);
    }

    /// Extends the current place over a call's arguments, since naga gives some calls only the span of their name.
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

    /// A word that may differ between variants of the shader, such as a number.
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

    pub(super) fn expr_of(&self, text: ExprId) -> &Expr {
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

    /// The text of a call, with the function's name taken from the source, since naga's IR does not keep the spelling.
    pub(super) fn written_call(&mut self, args: &[Handle<Expression>]) -> ExprId {
        self.written_as(|name, args| Expr::Call(name.into(), args), args)
    }

    /// The text of a conversion or a constructor, with the type's name taken from the source.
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

    /// The text `left symbol right`, with the brackets that WGSL requires where a bitwise operator meets a different
    /// operator.
    pub(super) fn infix(&mut self, symbol: &'static str, operands: [ExprId; 2]) -> ExprId {
        let is_bitwise = |symbol: &str| ["&", "|", "^", "<<", ">>"].contains(&symbol);
        let [left, right] = operands.map(|operand| match *self.expr_of(operand) {
            Expr::Infix(inner, ..)
                if inner != symbol && (is_bitwise(inner) || is_bitwise(symbol)) =>
            {
                self.program.expr(Expr::Call("".into(), vec![operand]))
            }
            _ => operand,
        });
        self.text(Expr::Infix(symbol, left, right))
    }

    /// The text `owner.name`. A field of a plain name becomes one word, so that mutants can recognise `id.x` as a position.
    pub(super) fn field(&mut self, owner: ExprId, name: &str) -> ExprId {
        match self.expr_of(owner) {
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

    /// Starts a new site with this text, for the operations that follow.
    pub(super) fn begin(&mut self, text: ExprId) {
        self.site = self.site_of(Action::Other, None, text);
    }
}
