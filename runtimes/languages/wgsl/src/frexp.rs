//! Makes `frexp` of an f16 give an exponent of i32, as WGSL says. naga 30 gives an i16, which WebGPU lacks.
//!
//! Each such call is renamed to a function that is added after the source. The new name is as long as the old, so every
//! place in the source stays where it was.

use std::collections::{BTreeMap, BTreeSet};

use naga::{Expression, MathFunction, Module, Scalar, Statement};

use crate::tokens::{declarations, edited, tokens};
use crate::walk::{statements, typed_functions};

/// The stem of an added function's name. With one digit after it, the name is as long as `frexp`.
const NAME: &str = "fRxp";
/// Each guess at a type parses the whole source again, so guesses are limited. This many are enough for dozens of calls.
const MAX_GUESSES: usize = 128;

/// Maps the first byte of a call to the count of components in its argument.
type Calls = BTreeMap<usize, u32>;

/// The WGSL that replaces `frexp` for an argument of `count` components. It scales the argument so that the f32 is
/// subnormal exactly where the f16 is.
fn function(count: u32) -> String {
    let [half, float, int] = ["f16", "f32", "i32"]
        .map(|ty| if count == 1 { ty.into() } else { format!("vec{count}<{ty}>") });
    format!(
        "
struct {NAME}{count}_result {{ fract: {half}, exp: {int} }}
fn {NAME}{count}(x: {half}) -> {NAME}{count}_result {{
    let parts = frexp({float}(x) * 0x1p-112f);
    return {NAME}{count}_result({half}(parts.fract), select(parts.exp + 112, {int}(), x == {half}()));
}}"
    )
}

fn renamed(text: &str, calls: &Calls) -> String {
    let edit = |(&at, count): (&usize, _)| (at..at + "frexp".len(), format!("{NAME}{count}"));
    let functions = BTreeSet::from_iter(calls.values().copied()).into_iter().map(function);
    edited(text, 0..text.len(), &Vec::from_iter(calls.iter().map(edit)))
        + &String::from_iter(functions)
}

/// The calls at `places` whose argument is an f16 or a vector of f16, whether or not they have been renamed yet.
fn f16_calls(module: &Module, places: &[usize]) -> Calls {
    let mut calls = Calls::new();
    for (function, types) in typed_functions(module) {
        let own =
            function.expressions.iter().filter_map(|(handle, expression)| match *expression {
                Expression::Math { fun: MathFunction::Frexp, arg, .. } => {
                    Some((function.expressions.get_span(handle), arg))
                }
                _ => None,
            });
        let added =
            statements(function).into_iter().filter_map(|(statement, span)| match statement {
                Statement::Call { arguments, .. } => Some((span, *arguments.first()?)),
                _ => None,
            });
        for (span, argument) in own.chain(added) {
            let at = span.to_range().map(|span| span.start);
            let shape = types.get(argument, &module.types).vector_size_and_scalar();
            if let (Some(at), Some((size, Scalar::F16))) = (at, shape)
                && places.binary_search(&at).is_ok()
            {
                calls.insert(at, size.map_or(1, u32::from));
            }
        }
    }
    calls
}

/// The text with each `frexp` of an f16 renamed and the new functions added. `None` if there is no such call.
pub(crate) fn mend(text: &str) -> Option<String> {
    let words = Vec::from_iter(tokens(text));
    let calls = words.windows(2).filter(|it| [it[0].1, it[1].1] == ["frexp", "("]);
    let places = Vec::from_iter(calls.map(|it| it[0].0));
    let is_redefined = words.windows(2).any(|it| [it[0].1, it[1].1] == ["fn", "frexp"]);
    if places.is_empty() || is_redefined || words.iter().all(|word| word.1 != "f16") {
        return None;
    }
    let calls = f16_calls(&parse_by_guessing(text, &places)?, &places);
    (!calls.is_empty()).then(|| renamed(text, &calls))
}

/// Parses the text, renaming calls until naga accepts it. Only naga can tell the type of an argument, but it may first
/// reject a use of the i16 exponent. Its parser does not check the arguments of a user's function, so any guess at the type
/// that gets it further will do.
fn parse_by_guessing(text: &str, places: &[usize]) -> Option<Module> {
    let all = declarations(text);
    // naga reads each function from start to end, so a later error is progress. An `Err` has the error's function and byte.
    let parse = |calls: &Calls| {
        let guessed = renamed(text, calls);
        naga::front::wgsl::parse_str(&guessed).map_err(|error| {
            let at = error.location(&guessed).map_or(0, |location| location.offset as usize);
            (all.iter().position(|each| each.whole.contains(&at)), at)
        })
    };
    let (mut calls, mut tries) = (Calls::new(), 0..MAX_GUESSES);
    let mut best = parse(&calls);
    while let Err((function, stop)) = best {
        // The call may come after the place of the error, but not after its statement.
        let start = all[function?].whole.start;
        let end = text[stop..].find(';').map_or(text.len(), |len| stop + len);
        let earlier = places.iter().rev().filter(|at| (start..end).contains(*at));
        let guesses = earlier.flat_map(|&at| (1..=4).map(move |count| (at, count)));
        (calls, best) = guesses.zip(&mut tries).find_map(|(guess, _)| {
            let calls = Calls::from_iter(calls.clone().into_iter().chain([guess]));
            let result = parse(&calls);
            let is_further = !matches!(result, Err((other, at)) if other == function && at <= stop);
            is_further.then_some((calls, result))
        })?;
    }
    best.ok()
}
