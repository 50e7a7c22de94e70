//! Pseudo-source, which a front end writes so that a finding can show an access in its context. Where the
//! front end has the author's own text, that is shown instead.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use super::ids::Place;
use super::listing::{Listing, Span};
use super::scalar::Scalar;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
pub struct ExprId(pub(crate) usize);

impl ExprId {
    #[inline]
    pub fn position(self) -> usize {
        self.0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BlockId(pub(crate) usize);

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    /// A name or a keyword that every variant of the kernel has alike.
    Text(Cow<'static, str>),
    /// A word that another variant may have otherwise: a number, or a name that the front end has numbered.
    Varying(String),
    /// A number that a compiler has worked out, which is not the author's to change.
    Derived(String),
    Place(Place),
    Prefix(&'static str, ExprId),
    Infix(&'static str, ExprId, ExprId),
    Call(Cow<'static, str>, Vec<ExprId>),
    /// A call that is named after a type, which another variant may have otherwise.
    Conversion(String, Vec<ExprId>),
    Method(ExprId, &'static str, Vec<ExprId>),
    Index(ExprId, ExprId),
    Field(ExprId, String),
    /// A keyword and what follows it, such as the line that opens a branch.
    Statement(&'static str, ExprId),
}

impl Expr {
    /// The expressions that it is made of, in the order of its text. Each was added before it.
    #[inline]
    pub fn parts(&self) -> Vec<ExprId> {
        let mut parts = Vec::new();
        self.clone().visit(|part| parts.push(*part));
        parts
    }

    #[inline]
    pub(crate) fn visit(&mut self, visit: impl FnMut(&mut ExprId)) {
        match self {
            Self::Text(_) | Self::Varying(_) | Self::Derived(_) | Self::Place(_) => {}
            Self::Prefix(_, only) | Self::Statement(_, only) | Self::Field(only, _) => {
                [only].into_iter().for_each(visit)
            }
            Self::Infix(_, left, right) | Self::Index(left, right) => {
                [left, right].into_iter().for_each(visit)
            }
            Self::Call(_, args) | Self::Conversion(_, args) => args.iter_mut().for_each(visit),
            Self::Method(receiver, _, args) => [receiver].into_iter().chain(args).for_each(visit),
        }
    }
}

/// Something that the author wrote, and its instructions in the program as it was built.
#[derive(Debug, Clone)]
pub struct Statement {
    pub code: Range<usize>,
    pub expr: ExprId,
    pub block: Option<BlockId>,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Its text is `target = value`.
    Assignment(Scalar),
    /// Its text is a call, which has the value for a true condition second, and the other at this place.
    Select {
        otherwise: usize,
    },
    /// `a && b` or `a || b`, as a branch on `a`. The move at this position takes `b`.
    ShortCircuit {
        right: usize,
    },
    /// Its code is its branch alone.
    If {
        has_else: bool,
    },
    /// Its code goes from its branch to its `Repeat`. The test comes just before that, and the step just before the end.
    For,
    While,
    /// Code that a compiler puts in place of an operation. It is not the author's to test.
    Formula,
}

impl Role {
    /// Whether it is a whole line of source, and no part of another.
    #[inline]
    pub fn is_a_line(self) -> bool {
        !matches!(self, Self::Select { .. } | Self::ShortCircuit { .. } | Self::Formula)
    }
}

/// What opens a block.
#[derive(Debug, Clone, Copy)]
pub enum Header {
    If(ExprId),
    Else(ExprId),
    While(ExprId),
    For(ExprId),
    Loop(ExprId),
    /// An arm of a switch, with its labels.
    Case(ExprId),
    /// The body of a function, which stands in place of this call.
    Call(ExprId),
}

#[derive(Debug, Clone, Default)]
pub struct Source {
    pub(crate) exprs: Vec<Expr>,
    pub(crate) blocks: Vec<(Option<BlockId>, Header)>,
    pub statements: Vec<Statement>,
    pub(crate) listing: Option<Listing>,
    /// Where expressions stand in the listing. The copies of a function's body share theirs.
    pub(crate) spans: HashMap<ExprId, Span>,
}

/// Gives the name by which a message calls a memory or an array.
pub type Namer<'a> = &'a dyn Fn(Place) -> String;

/// The characters of one expression. Deeper parts become `…` until it fits.
const WIDTH: usize = 140;
/// The same for one that stands in a sentence.
const BRIEF_WIDTH: usize = 60;
const DEPTH: usize = 10;
/// The innermost blocks shown around a statement.
const BLOCKS: usize = 5;

/// How tightly an operator binds, as in Rust.
fn precedence(operator: &str) -> u8 {
    match operator {
        "*" | "/" | "%" => 10,
        "+" | "-" => 9,
        "<<" | ">>" => 8,
        "&" => 7,
        "^" => 6,
        "|" => 5,
        "&&" => 3,
        "||" => 2,
        ".." | "..=" => 1,
        "=" | "in" => 0,
        _ => 4,
    }
}

const TIGHTEST: u8 = 11;

impl Source {
    pub(crate) fn add(&mut self, expr: Expr) -> ExprId {
        self.exprs.push(expr);
        ExprId(self.exprs.len() - 1)
    }

    pub(super) fn open(&mut self, parent: Option<BlockId>, header: Header) -> BlockId {
        self.blocks.push((parent, header));
        BlockId(self.blocks.len() - 1)
    }

    /// Whether it has the author's own text.
    #[inline]
    pub fn is_quoted(&self) -> bool {
        self.listing.is_some()
    }

    /// What the author's text is called, if it has that.
    pub fn file(&self) -> Option<&str> {
        self.listing.as_ref().map(Listing::name)
    }

    fn quoted(&self, expr: ExprId) -> Option<(&Listing, &Span)> {
        self.listing.as_ref().zip(self.spans.get(&expr))
    }

    /// Such as `wgsl:7:49`.
    pub fn location(&self, expr: ExprId) -> Option<String> {
        self.quoted(expr).map(|(listing, span)| listing.location(span))
    }

    /// The author's line and the calls that lead there. Without that, [`Self::nested`].
    pub fn render(&self, statement: ExprId, block: Option<BlockId>, name: Namer) -> Vec<String> {
        let Some((listing, span)) = self.quoted(statement) else {
            return self.nested(statement, block, name);
        };
        let calls = self.enclosing(block).filter_map(|block| match self.blocks[block.0].1 {
            Header::Call(call) => Some(format!("called at {}", self.location(call)?)),
            _ => None,
        });
        listing.snippet(span, calls.take(BLOCKS))
    }

    /// Whether `write` is `target = read op ..`, where `target` is the very expression `read`.
    pub fn is_update(&self, read: ExprId, write: ExprId) -> bool {
        let Expr::Infix("=", target, mut value) = *self.expr(write) else { return false };
        while let Expr::Infix(_, left, _) = *self.expr(value) {
            value = left;
            if self.are_equal(value, read) {
                return self.are_equal(target, read);
            }
        }
        false
    }

    /// Whether two expressions agree as far as a message shows them.
    fn are_equal(&self, a: ExprId, b: ExprId) -> bool {
        let mut pairs = vec![(a, b, DEPTH)];
        while let Some((a, b, depth)) = pairs.pop() {
            let [mut a, mut b] = [a, b].map(|expr| self.expr(expr).clone());
            let parts = a.parts().into_iter().zip(b.parts()).filter(|(a, b)| a != b && depth > 0);
            pairs.extend(parts.map(|(a, b)| (a, b, depth - 1)));
            [&mut a, &mut b].into_iter().for_each(|expr| expr.visit(|part| *part = ExprId(0)));
            if a != b {
                return false;
            }
        }
        true
    }

    fn enclosing(&self, block: Option<BlockId>) -> impl Iterator<Item = BlockId> {
        std::iter::successors(block, |block| self.blocks[block.0].0)
    }

    /// A statement inside the branches and loops that enclose it, a line each.
    pub fn nested(&self, statement: ExprId, block: Option<BlockId>, name: Namer) -> Vec<String> {
        let text = |expr| self.spelled(expr, name);
        let mut headers: Vec<String> = Vec::new();
        for block in self.enclosing(block) {
            let header = match self.blocks[block.0].1 {
                Header::If(condition) => format!("if {} {{", text(condition)),
                Header::Else(condition) => format!("if {} {{ … }} else {{", text(condition)),
                Header::While(condition) => format!("while {} {{", text(condition)),
                Header::For(header) => format!("for {} {{", text(header)),
                Header::Loop(keyword) => format!("{} {{", text(keyword)),
                Header::Case(labels) => format!("case {} {{", text(labels)),
                Header::Call(_) => continue,
            };
            // A front end may guard the rest of a block again after each early exit.
            if headers.last() != Some(&header) {
                headers.push(header);
            }
            if headers.len() == BLOCKS {
                break;
            }
        }
        let lines = headers.into_iter().rev().chain([self.line(statement, name)]);
        lines.enumerate().map(|(depth, line)| "  ".repeat(depth) + &line).collect()
    }

    #[inline]
    pub fn expr(&self, expr: ExprId) -> &Expr {
        &self.exprs[expr.0]
    }

    /// An expression on a line of its own.
    pub fn line(&self, expr: ExprId, name: Namer) -> String {
        match self.quoted(expr) {
            Some((listing, span)) => {
                format!("{}  // {}", listing.text(span, WIDTH), listing.location(span))
            }
            None => self.spelled(expr, name),
        }
    }

    /// The same from its parts, so that a change to one of them shows.
    pub fn spelled(&self, expr: ExprId, name: Namer) -> String {
        self.fitted(expr, WIDTH, name)
    }

    /// An expression, or a statement without its body, short enough for a sentence.
    pub fn brief(&self, expr: ExprId, name: Namer) -> String {
        match *self.expr(expr) {
            Expr::Statement(keyword, rest) => format!("{keyword} {}", self.brief(rest, name)),
            _ => self.fitted(expr, BRIEF_WIDTH, name),
        }
    }

    fn fitted(&self, expr: ExprId, width: usize, name: Namer) -> String {
        let mut text = self.text(expr, 2, 0, name);
        for depth in 3..=DEPTH {
            let deeper = self.text(expr, depth, 0, name);
            if deeper == text || deeper.chars().count() > width {
                break;
            }
            text = deeper;
        }
        text
    }

    /// `expr`, in brackets if it binds less tightly than `context`.
    fn text(&self, expr: ExprId, depth: usize, context: u8, name: Namer) -> String {
        let inner = |expr, context| self.text(expr, depth - 1, context, name);
        let list = |args: &[ExprId]| {
            args.iter().take(4).map(|&arg| inner(arg, 0)).collect::<Vec<_>>().join(", ")
        };
        match &self.exprs[expr.0] {
            Expr::Text(text) => text.to_string(),
            Expr::Varying(text) | Expr::Derived(text) => text.clone(),
            Expr::Place(place) => name(*place),
            _ if depth == 0 => "…".into(),
            Expr::Prefix(operator, operand) => format!("{operator}{}", inner(*operand, TIGHTEST)),
            Expr::Infix(operator, left, right) => {
                let binds = precedence(operator);
                let space = if operator.starts_with("..") { "" } else { " " };
                let text = format!(
                    "{}{space}{operator}{space}{}",
                    inner(*left, binds),
                    inner(*right, binds + 1)
                );
                if binds < context { format!("({text})") } else { text }
            }
            Expr::Statement(keyword, rest) => format!("{keyword} {} {{ … }}", inner(*rest, 0)),
            Expr::Call(function, args) => format!("{function}({})", list(args)),
            Expr::Conversion(function, args) => format!("{function}({})", list(args)),
            Expr::Method(receiver, method, args) => {
                format!("{}.{method}({})", inner(*receiver, TIGHTEST), list(args))
            }
            Expr::Field(owner, field) => format!("{}.{field}", inner(*owner, TIGHTEST)),
            Expr::Index(list, index) => format!("{}[{}]", inner(*list, TIGHTEST), inner(*index, 0)),
        }
    }
}
