//! Limits on the size and the depth of a shader. naga recurses with no limit along a chain of operators or of `else if`,
//! and the simulator inlines every call, so a small source could overflow the stack or exhaust memory.

use std::collections::hash_map::{Entry, HashMap};

use naga::{AddressSpace, Function, Module, Statement};

use crate::error::{Error, Result, unsupported};
use crate::tokens::tokens;
use crate::walk::statements;

/// The longest source: twenty times the largest shader of Vello.
const MAX_SOURCE_BYTES: usize = 1 << 20;
/// The most brackets, operators and `else`s around one place. Blocks and calls together may nest twice as deep.
pub(crate) const MAX_DEPTH: usize = 1024;
/// The most operations in a shader, once calls are inlined and vectors are split into scalars.
pub(crate) const MAX_OPERATIONS: usize = 500_000;
/// The most scalars in one value or variable in registers. No GPU has more than 512 KiB for an invocation.
pub(crate) const MAX_SCALARS: usize = 1 << 17;
/// The most values in constants, counting each use, since naga copies a constant to wherever it is used.
const MAX_COPIES: usize = 4_000_000;
/// naga's validator keeps a bit for each word of an immediate in one u64, and panics past that.
const MAX_IMMEDIATE_BYTES: u32 = 256;

pub(crate) fn too_many_operations<T>() -> Result<T> {
    unsupported(format!(
        "a shader of more than {MAX_OPERATIONS} operations, counting each call anew"
    ))
}

/// The nesting that has been counted inside one pair of brackets.
#[derive(Default)]
struct Level {
    /// The depth of the code around the brackets.
    outer: usize,
    elses: usize,
    /// For the current expression: its count of terms, the depth of its last term, and the depth of its deepest earlier
    /// term.
    terms: usize,
    last_term: usize,
    deepest_term: usize,
    /// The depth of the deepest expression that has ended.
    deepest: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.terms + self.last_term.max(self.deepest_term)
    }

    fn end_expression(&mut self) {
        self.deepest = self.deepest.max(self.depth());
        (self.terms, self.last_term, self.deepest_term) = (0, 0, 0);
    }
}

/// Refuses a source on which naga would overflow its stack.
pub(crate) fn check_depth(text: &str, file: &str) -> Result<()> {
    let (mut open, mut level, mut previous) = (Vec::new(), Level::default(), "");
    for (at, token) in tokens(text) {
        let follows_an_operand =
            previous.ends_with(|last: char| !last.is_ascii_punctuation() || ")]_.".contains(last));
        match token {
            "(" | "[" | "{" => {
                let outer = level.outer + level.elses + 1;
                open.push(std::mem::replace(&mut level, Level { outer, ..Level::default() }));
            }
            ")" | "]" | "}" => {
                let mut inner = std::mem::replace(&mut level, open.pop().unwrap_or_default());
                inner.end_expression();
                match token {
                    "}" => level.end_expression(),
                    _ => level.last_term = level.last_term.max(inner.deepest) + 1,
                }
            }
            "," | ";" => level.end_expression(),
            "else" => level.elses += 1,
            "if" if previous != "else" => level.elses = 0,
            // A decimal point is not a field access.
            "." if previous.starts_with(|first: char| first.is_ascii_digit()) => {}
            "+" | "-" | "&" | "|" | "^" | "<" | ">" | "=" | "!" if follows_an_operand => {
                level.deepest_term = level.deepest_term.max(std::mem::take(&mut level.last_term));
                level.terms += 1;
            }
            "*" | "/" | "%" | "." | "~" | "!" | "-" | "&" => level.last_term += 1,
            _ => {}
        }
        if level.outer + level.elses + level.depth() > MAX_DEPTH {
            let line = 1 + text[..at].matches('\n').count();
            return Err(Error::Invalid(format!(
                "brackets, operators and `else`s nest more than {MAX_DEPTH} deep at {file}:{line}; split it with `let`, or use `switch`"
            )));
        }
        previous = token;
    }
    Ok(())
}

/// Refuses a source that naga would take too long to read.
pub(crate) fn check_size(text: &str) -> Result<()> {
    if text.len() > MAX_SOURCE_BYTES {
        let len = text.len();
        return Err(Error::Invalid(format!(
            "the source has {len} bytes, past the simulator's limit of {MAX_SOURCE_BYTES}"
        )));
    }
    match copies_of_constants(text) > MAX_COPIES {
        true => Err(Error::Invalid(format!(
            "its constants are past the simulator's limit of {MAX_COPIES} values, counting each use anew"
        ))),
        false => Ok(()),
    }
}

/// An estimate from above of the values that naga makes, as it copies the whole of a `const` to each use.
fn copies_of_constants(text: &str) -> usize {
    let words = Vec::from_iter(tokens(text).map(|(_, token)| token));
    // The tokens of each constant's value, by name. Constants of one name in different functions are counted together.
    let mut values = HashMap::<&str, Vec<&str>>::new();
    for statement in words.split(|&word| word == ";") {
        let mut rest = statement.iter().skip_while(|&&word| word != "const").skip(1);
        if let Some(name) = rest.next() {
            values.entry(name).or_default().extend(rest.skip_while(|&&word| word != "="));
        }
    }
    // A constant may be declared after its use, so size each one only after the constants that it names.
    let (mut sizes, mut open) =
        (HashMap::new(), Vec::from_iter(values.keys().map(|&name| (name, false))));
    while let Some((name, is_ready)) = open.pop() {
        let named = values[name].iter().filter(|word| values.contains_key(*word));
        if is_ready {
            let commas = values[name].iter().filter(|&&word| word == ",").count();
            let parts = named.map(|part| sizes[part]);
            let size = match commas {
                0 => parts.max().unwrap_or(1),
                _ => parts.fold(commas + 1, usize::saturating_add),
            };
            sizes.insert(name, size);
        } else if let Entry::Vacant(size) = sizes.entry(name) {
            size.insert(1);
            open.push((name, true));
            open.extend(named.map(|&part| (part, false)));
        }
    }
    words.iter().filter_map(|word| sizes.get(word).copied()).fold(0, usize::saturating_add)
}

/// Refuses an entry point that would be too large with its calls inlined. Each function is sized once, so this is fast.
pub(crate) fn check_calls(module: &Module, entry: &Function) -> Result<()> {
    // naga lists a function after the functions that it calls, so their sizes are known.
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

/// Refuses an immediate that naga cannot validate.
pub(crate) fn check_immediates(module: &Module) -> Result<()> {
    let variables = module.global_variables.iter().map(|(_, variable)| variable);
    for variable in variables.filter(|variable| variable.space == AddressSpace::Immediate) {
        let bytes = module.types[variable.ty].inner.try_size(module.to_ctx()).unwrap_or(u32::MAX);
        if bytes > MAX_IMMEDIATE_BYTES {
            return Err(Error::Refused(format!(
                "{bytes} bytes in an immediate are past WebGPU's limit, and past the {MAX_IMMEDIATE_BYTES} that wgpu can take on any device"
            )));
        }
    }
    Ok(())
}
