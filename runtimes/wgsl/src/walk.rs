//! Goes through the statements of naga's IR, without recursion.

use naga::{Block, Function, Statement};

/// The blocks that lie directly in a statement.
fn blocks(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        _ => Vec::new(),
    }
}

/// Every statement of a function.
pub(crate) fn statements(function: &Function) -> Vec<(&Statement, naga::Span)> {
    let (mut open, mut all) = (vec![&function.body], Vec::new());
    while let Some(block) = open.pop() {
        all.extend(block.span_iter().map(|(statement, span)| (statement, *span)));
        open.extend(block.iter().flat_map(blocks));
    }
    all
}

/// Whether a statement is or holds a `return`.
pub(crate) fn returns(statement: &Statement) -> bool {
    let mut open = vec![statement];
    while let Some(statement) = open.pop() {
        if matches!(statement, Statement::Return { .. }) {
            return true;
        }
        open.extend(blocks(statement).into_iter().flatten());
    }
    false
}
