//! Pseudo-source, which a front end writes so that a finding can show an access in its context.

use std::borrow::Cow;

use super::ids::Place;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct ExprId(usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BlockId(usize);

#[derive(Debug, Clone)]
pub enum Expr {
    Text(Cow<'static, str>),
    Place(Place),
    Prefix(&'static str, ExprId),
    Infix(&'static str, ExprId, ExprId),
    Call(Cow<'static, str>, Vec<ExprId>),
    Method(ExprId, &'static str, Vec<ExprId>),
    Index(ExprId, ExprId),
    /// A keyword and what follows it, such as the line that opens a branch.
    Statement(&'static str, ExprId),
}

/// What opens a block.
#[derive(Debug, Clone, Copy)]
pub enum Header {
    If(ExprId),
    Else(ExprId),
    While(ExprId),
    For(ExprId),
}

#[derive(Debug, Clone, Default)]
pub struct Source {
    exprs: Vec<Expr>,
    blocks: Vec<(Option<BlockId>, Header)>,
}

/// The characters of one expression. Deeper parts become `…` until it fits.
const WIDTH: usize = 140;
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
        ".." => 1,
        "=" | "in" => 0,
        _ => 4,
    }
}

const TIGHTEST: u8 = 11;

impl Source {
    pub(super) fn add(&mut self, expr: Expr) -> ExprId {
        self.exprs.push(expr);
        ExprId(self.exprs.len() - 1)
    }

    pub(super) fn open(&mut self, parent: Option<BlockId>, header: Header) -> BlockId {
        self.blocks.push((parent, header));
        BlockId(self.blocks.len() - 1)
    }

    /// A statement inside the branches and loops that enclose it, a line each.
    pub fn render(
        &self,
        statement: ExprId,
        block: Option<BlockId>,
        name: &dyn Fn(Place) -> String,
    ) -> Vec<String> {
        let text = |expr| self.fitted(expr, name);
        let enclosing = std::iter::successors(block, |block| self.blocks[block.0].0);
        let mut headers: Vec<String> = Vec::new();
        for block in enclosing {
            let header = match self.blocks[block.0].1 {
                Header::If(condition) => format!("if {} {{", text(condition)),
                Header::Else(condition) => format!("if {} {{ … }} else {{", text(condition)),
                Header::While(condition) => format!("while {} {{", text(condition)),
                Header::For(header) => format!("for {} {{", text(header)),
            };
            // A front end may guard the rest of a block again after each early exit.
            if headers.last() != Some(&header) {
                headers.push(header);
            }
            if headers.len() == BLOCKS {
                break;
            }
        }
        let lines = headers.into_iter().rev().chain([text(statement)]);
        lines.enumerate().map(|(depth, line)| "  ".repeat(depth) + &line).collect()
    }

    fn fitted(&self, expr: ExprId, name: &dyn Fn(Place) -> String) -> String {
        let at = |depth| self.text(expr, depth, 0, name);
        (3..=DEPTH)
            .rev()
            .map(at)
            .find(|text| text.chars().count() <= WIDTH)
            .unwrap_or_else(|| at(2))
    }

    /// `expr`, in brackets if it binds less tightly than `context`.
    fn text(
        &self,
        expr: ExprId,
        depth: usize,
        context: u8,
        name: &dyn Fn(Place) -> String,
    ) -> String {
        let inner = |expr, context| self.text(expr, depth - 1, context, name);
        let list = |args: &[ExprId]| {
            args.iter().take(4).map(|&arg| inner(arg, 0)).collect::<Vec<_>>().join(", ")
        };
        match &self.exprs[expr.0] {
            Expr::Text(text) => text.to_string(),
            Expr::Place(place) => name(*place),
            _ if depth == 0 => "…".into(),
            Expr::Prefix(operator, operand) => format!("{operator}{}", inner(*operand, TIGHTEST)),
            Expr::Infix(operator, left, right) => {
                let binds = precedence(operator);
                let space = if *operator == ".." { "" } else { " " };
                let text = format!(
                    "{}{space}{operator}{space}{}",
                    inner(*left, binds),
                    inner(*right, binds + 1)
                );
                if binds < context { format!("({text})") } else { text }
            }
            Expr::Statement(keyword, rest) => format!("{keyword} {} {{ … }}", inner(*rest, 0)),
            Expr::Call(function, args) => format!("{function}({})", list(args)),
            Expr::Method(receiver, method, args) => {
                format!("{}.{method}({})", inner(*receiver, TIGHTEST), list(args))
            }
            Expr::Index(list, index) => format!("{}[{}]", inner(*list, TIGHTEST), inner(*index, 0)),
        }
    }
}
