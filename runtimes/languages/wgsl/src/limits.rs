//! How large and how deep a shader may be. naga recurses with no limit along a chain of operators or of
//! `else if`, and each call here becomes a copy of its function.

use std::collections::hash_map::{Entry, HashMap};

use naga::{AddressSpace, Function, Module, Statement};

use crate::error::{Error, Result, unsupported};
use crate::tokens::tokens;
use crate::walk::statements;

/// Twenty times the largest shader of Vello.
const MAX_SOURCE_BYTES: usize = 1 << 20;
/// The brackets, operators and `else`s that lie around one place, and the calls that lead to one.
pub(crate) const MAX_DEPTH: usize = 1024;
/// The operations of a shader, with each call and each scalar counted apart.
pub(crate) const MAX_OPERATIONS: usize = 500_000;
/// The scalars of one value or variable in registers. No GPU has more than 512 KiB for a unit.
pub(crate) const MAX_SCALARS: usize = 1 << 17;
/// The values of constants, counting each use.
const MAX_COPIES: usize = 4_000_000;
/// naga's validator keeps a bit for each word of an immediate in one u64, and panics past that.
const MAX_IMMEDIATE_BYTES: u32 = 256;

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
    elses: usize,
    /// The terms of the expression so far, the depth of the last of them, and that of the deepest before it.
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
            // The point of a number is no operator.
            "." if previous.starts_with(|first: char| first.is_ascii_digit()) => {}
            "+" | "-" | "&" | "|" | "^" | "<" | ">" | "=" | "!" if follows_an_operand => {
                level.deepest_term = level.deepest_term.max(std::mem::take(&mut level.last_term));
                level.terms += 1;
            }
            "*" | "/" | "%" | "." | "~" | "!" | "-" | "&" => level.last_term += 1,
            _ => {}
        }
        if level.outer + level.elses + level.depth() > MAX_DEPTH {
            let line = text[..at].lines().count().max(1);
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

/// At least the values that naga makes, as it copies the whole of a `const` to where it is used.
fn copies_of_constants(text: &str) -> usize {
    let words = Vec::from_iter(tokens(text).map(|(_, token)| token));
    // By name, the words of its value. Functions may each have one of that name.
    let mut values = HashMap::<&str, Vec<&str>>::new();
    for statement in words.split(|&word| word == ";") {
        let mut rest = statement.iter().skip_while(|&&word| word != "const").skip(1);
        if let Some(name) = rest.next() {
            values.entry(name).or_default().extend(rest.skip_while(|&&word| word != "="));
        }
    }
    // A constant may be declared after its use. It is sized once those that it names have been.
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
