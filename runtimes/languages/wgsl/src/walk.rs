//! Goes through the statements of naga's IR, without recursion.

use naga::front::Typifier;
use naga::proc::ResolveContext;
use naga::{Block, Expression, Function, GlobalVariable, Handle, Module, Statement};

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
pub(crate) fn contains_return(statement: &Statement) -> bool {
    let mut open = vec![statement];
    while let Some(statement) = open.pop() {
        if matches!(statement, Statement::Return { .. }) {
            return true;
        }
        open.extend(blocks(statement).into_iter().flatten());
    }
    false
}

/// Each function of a module, with the types of its expressions. The module need not be valid: a function is left out if it
/// has no expressions or their types cannot be resolved.
pub(crate) fn typed_functions(module: &Module) -> impl Iterator<Item = (&Function, Typifier)> {
    functions(module).filter_map(|function| {
        let context =
            ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
        let (mut types, (last, _)) = (Typifier::new(), function.expressions.iter().next_back()?);
        types.grow(last, &function.expressions, &context).ok()?;
        Some((function, types))
    })
}

fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    let entries = module.entry_points.iter().map(|entry| &entry.function);
    module.functions.iter().map(|(_, function)| function).chain(entries)
}

/// Whether a module calls `arrayLength` on a variable. naga allows no pointer to a buffer as a parameter, so each function
/// can be searched by itself.
pub(crate) fn is_measured(module: &Module, variable: Handle<GlobalVariable>) -> bool {
    functions(module).any(|function| {
        function.expressions.iter().any(|(_, expression)| {
            matches!(*expression, Expression::ArrayLength(list) if function.originating_global(list) == Some(variable))
        })
    })
}
