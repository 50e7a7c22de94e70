//! How large and how deep a shader may be. naga recurses with no limit along a chain of operators or of
//! `else if`, and each call here becomes a copy of its function.

use naga::{Block, Function, Module, Statement};

use crate::error::{Error, Result, unsupported};
use crate::tokens::tokens;

/// Twenty times the largest shader of Vello.
const MAX_SOURCE_BYTES: usize = 1 << 20;
/// The brackets, operators and `else`s that lie around one place, and the calls that lead to one.
pub(crate) const MAX_DEPTH: usize = 1024;
/// The operations of a shader, with each call and each scalar counted apart.
pub(crate) const MAX_OPERATIONS: usize = 500_000;
/// The scalars of one value or variable in registers. No GPU has more than 512 KiB for a unit.
pub(crate) const MAX_SCALARS: usize = 1 << 17;
/// What an unoptimised naga needs at those depths, with room to spare.
const STACK_BYTES: usize = 256 << 20;

/// Runs what may recurse as deep as a shader nests.
pub(crate) fn on_deep_stack<T: Send>(body: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let thread = std::thread::Builder::new().name("wgsl".into()).stack_size(STACK_BYTES);
    std::thread::scope(|scope| thread.spawn_scoped(scope, body).ok()?.join().ok())
        .unwrap_or_else(|| Err(Error::Invalid("the thread that reads WGSL failed on it".into())))
}

pub(crate) fn too_many_operations<T>() -> Result<T> {
    unsupported(format!(
        "a shader of more than {MAX_OPERATIONS} operations, counting each call anew"
    ))
}

/// What is open inside one pair of brackets.
#[derive(Default)]
struct Level {
    /// The depth of what lies around it.
    outer: usize,
    /// The depth of the expression so far, and that of the deepest before it.
    operators: usize,
    deepest: usize,
    elses: usize,
}

/// Holds a source to the limits, before naga reads it.
pub(crate) fn check_text(text: &str, file: &str) -> Result<()> {
    if text.len() > MAX_SOURCE_BYTES {
        let len = text.len();
        return Err(Error::Invalid(format!(
            "the source has {len} bytes, past the limit of {MAX_SOURCE_BYTES}"
        )));
    }
    let (mut open, mut level, mut previous) = (Vec::new(), Level::default(), "");
    for (at, token) in tokens(text) {
        match token {
            "(" | "[" | "{" => {
                let outer = level.outer + level.elses + 1;
                open.push(std::mem::replace(&mut level, Level { outer, ..Level::default() }));
            }
            ")" | "]" | "}" => {
                let inner = std::mem::replace(&mut level, open.pop().unwrap_or_default());
                let depth = level.operators.max(inner.operators.max(inner.deepest) + 1);
                level.operators = if token == "}" { 0 } else { depth + usize::from(token == "]") };
            }
            "," | ";" => level.deepest = level.deepest.max(std::mem::take(&mut level.operators)),
            "else" => level.elses += 1,
            "if" if previous != "else" => level.elses = 0,
            // The point of a number is no operator.
            "." if previous.starts_with(|first: char| first.is_ascii_digit()) => {}
            "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "." | "~" | "!" | "<" => {
                level.operators += 1
            }
            _ => {}
        }
        if level.outer + level.elses + level.operators > MAX_DEPTH {
            let line = text[..at].lines().count().max(1);
            return Err(Error::Invalid(format!(
                "brackets, operators and `else`s nest more than {MAX_DEPTH} deep at {file}:{line}; split it with `let`, or use `switch`"
            )));
        }
        previous = token;
    }
    Ok(())
}

/// The blocks that lie directly in a statement.
pub(crate) fn blocks(statement: &Statement) -> Vec<&Block> {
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

/// Refuses an entry point whose calls multiply past the limit, without following them all.
pub(crate) fn check_calls(module: &Module, entry: &Function) -> Result<()> {
    // A function comes after those that it calls.
    let mut sizes = Vec::<usize>::new();
    for function in module.functions.iter().map(|(_, function)| function).chain([entry]) {
        let own = statements(function).into_iter().map(|(statement, _)| match statement {
            Statement::Call { function, .. } => sizes[function.index()].saturating_add(1),
            _ => 1,
        });
        sizes.push(own.fold(function.expressions.len(), usize::saturating_add));
    }
    if sizes.last() > Some(&MAX_OPERATIONS) { too_many_operations() } else { Ok(()) }
}
