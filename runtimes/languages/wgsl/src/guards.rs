//! Writes into a shader the guards that wgpu normally adds to shaders, and that CubeCL turns off.
//!
//! With the guards, an integer `x / 0` is `x`, `x % 0` is 0, and an index into an array that is not in a buffer is clamped.
//! An index into a buffer is not clamped, since that would hide an overrun from a test tensor's guard zones. The driver's
//! robust access protects buffers instead.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use naga::proc::IndexableLength;
use naga::{AddressSpace, BinaryOperator, Expression, Module, TypeInner};

use crate::layouts::scalar;
use crate::shader::Shader;
use crate::tokens::{Edit, edited, tokens};

/// The start of every added name, so that none hides a name of the author's. The added functions call no builtin function,
/// since the author may have redefined it.
const PREFIX: &str = "ruda_test";

/// An expression that needs a guard.
enum Risk<'a> {
    /// An integer `/` or `%`, with its type.
    Division(&'static str, &'a TypeInner),
    /// An index into a list of this length.
    Index(u32),
}

/// What to change in a shader's text, and the functions to add after it.
pub(crate) struct Guards {
    pub edits: Vec<Edit>,
    pub helpers: String,
}

/// Each expression of a module that needs a guard, with its place.
fn risks(Shader { module, info, .. }: &Shader) -> Vec<(Range<usize>, Risk<'_>)> {
    let called = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    let mut all = Vec::new();
    for (function, info) in
        called.chain([(&module.entry_points[0].function, info.get_entry_point(0))])
    {
        for (handle, expression) in function.expressions.iter() {
            let ty = |handle: naga::Handle<Expression>| info[handle].ty.inner_with(&module.types);
            let is_integer = || ty(handle).scalar().is_some_and(|ty| scalar(ty).is_integer());
            let risk = match *expression {
                Expression::Binary { op: BinaryOperator::Divide, .. } if is_integer() => {
                    Some(Risk::Division("/", ty(handle)))
                }
                Expression::Binary { op: BinaryOperator::Modulo, .. } if is_integer() => {
                    Some(Risk::Division("%", ty(handle)))
                }
                Expression::Access { base, .. } => {
                    length_to_clamp(module, ty(base)).map(Risk::Index)
                }
                _ => None,
            };
            all.extend(function.expressions.get_span(handle).to_range().zip(risk));
        }
    }
    all
}

fn length_to_clamp(module: &Module, list: &TypeInner) -> Option<u32> {
    match (list.pointer_space(), list.indexable_length_resolved(module).ok()?) {
        (Some(AddressSpace::Storage { .. } | AddressSpace::Uniform), _) => None,
        (_, IndexableLength::Known(len)) => Some(len),
        (_, IndexableLength::Dynamic) => None,
    }
}

/// The tokens in `part` that lie outside all its round and square brackets, and the outermost brackets themselves.
fn outermost_tokens(text: &str, part: Range<usize>) -> Vec<(usize, &str)> {
    let mut depth = 0;
    let words = tokens(&text[part.clone()]).filter(|&(_, word)| {
        depth -= i32::from(matches!(word, ")" | "]"));
        let is_outside = depth == 0;
        depth += i32::from(matches!(word, "(" | "["));
        is_outside && word != ";"
    });
    words.map(|(at, word)| (part.start + at, word)).collect()
}

/// For an integer type: its name in WGSL, the stem of its helper functions' names, and the text of those functions.
fn division_helpers(ty: &TypeInner) -> Option<[String; 3]> {
    let (size, element) = ty.vector_size_and_scalar()?;
    let (element, count) = (scalar(element), size.map_or(1, u32::from));
    let ty = if count == 1 { element.to_string() } else { format!("vec{count}<{element}>") };
    let overflows = match element.is_signed() {
        true => {
            format!(" + 2 * {ty}((a == {ty}({} - 1)) & (b == {ty}(-1)))", element.range().0 + 1)
        }
        false => String::new(),
    };
    let name = format!("{PREFIX}_{element}_{count}");
    // Vulkan leaves the remainder of a negative number undefined, so the helper computes it from the quotient.
    let functions = format!(
        "
fn {name}_divisor(a: {ty}, b: {ty}) -> {ty} {{ return b + {ty}(b == {ty}(0)){overflows}; }}
fn {name}_quotient(a: {ty}, b: {ty}) -> {ty} {{ return a / {name}_divisor(a, b); }}
fn {name}_remainder(a: {ty}, b: {ty}) -> {ty} {{ let d = {name}_divisor(a, b); return a - a / d * d; }}"
    );
    Some([ty, name, functions])
}

impl Guards {
    pub fn of(shader: &Shader) -> Self {
        let (text, mut all) = (&*shader.text, risks(shader));
        // Guard inner expressions first, so that an outer guard which copies their text copies their edits too.
        all.sort_by_key(|(span, _)| span.len());
        let ([mut openings, mut others], mut helpers) =
            (<[Vec<Edit>; 2]>::default(), BTreeMap::new());
        let functions = shader.module.functions.iter().filter_map(|(_, it)| it.name.as_deref());
        let functions = HashSet::<&str>::from_iter(functions);
        let has_effects = |word: &str| word.starts_with("atomic") || functions.contains(word);
        let insert = |at: usize, new: String| (at..at, new);
        for (span, risk) in all {
            let words = outermost_tokens(text, span);
            let Some((&(start, _), &(last, word))) = words.first().zip(words.last()) else {
                continue;
            };
            let end = last + word.len();
            match risk {
                Risk::Index(len) if let [.., (open, "["), (close, "]")] = words[..] => {
                    let function = format!(
                        "\nfn {PREFIX}_index(i: u32, len: u32) -> u32 {{ if i < len {{ return i; }} return len - 1; }}"
                    );
                    helpers.insert(String::new(), function);
                    openings.push(insert(open + 1, format!("{PREFIX}_index(u32(")));
                    others.push(insert(close, format!("), {len})")));
                }
                Risk::Division(symbol, ty)
                    if let Some([ty, name, functions]) = division_helpers(ty) =>
                {
                    let function = if symbol == "/" { "quotient" } else { "remainder" };
                    let call = format!("{name}_{function}({ty}(");
                    let operators = words.iter().filter(|it| it.1 == symbol).map(|it| it.0);
                    let assigns = operators.clone().find(|&at| text[at + 1..].starts_with('='));
                    if let Some(at) = assigns {
                        let new = if tokens(&text[start..at]).any(|(_, word)| has_effects(word)) {
                            // A call in the target must not be made twice, so only the divisor is guarded.
                            format!("{symbol}= {name}_divisor({ty}(), {ty}(")
                        } else {
                            let so_far = openings.iter().rev().chain(&others);
                            format!("= {call}{}), {ty}(", edited(text, start..at, so_far))
                        };
                        others.push((at..at + 2, new));
                    } else if let Some(at) = operators.max() {
                        openings.push(insert(start, call));
                        others.push((at..at + 1, format!("), {ty}(")));
                    } else {
                        continue;
                    }
                    others.push(insert(end, "))".into()));
                    helpers.insert(name, functions);
                }
                _ => {}
            }
        }
        // Where several guards start at one byte, the outermost must open first. Where several end at one, it must close
        // last.
        let edits = openings.into_iter().rev().chain(others).collect();
        Self { edits, helpers: helpers.into_values().collect() }
    }
}
