//! Finds the first mistake in a declaration.

use std::collections::HashSet;

use super::shapes::MAX_BROADCAST_RANK;
use super::{
    Declaration, Declared, Generator, Launcher, MAX_ELEMENTS, Named, Space, position, quantized,
};
use crate::element::host_dtype;

/// The keys that every case's line has.
const RESERVED: [&str; 4] = ["device", "seed", "smaller", "dtype"];

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}

fn names<T>(entries: &Named<T>) -> Vec<&str> {
    entries.iter().map(|(name, _)| &**name).collect()
}

/// The first name whose entry has no choice.
fn without_choices<T>(entries: &Named<T>, is_empty: impl Fn(&T) -> bool) -> Option<&str> {
    entries.iter().find(|(_, entry)| is_empty(entry)).map(|(name, _)| &**name)
}

/// The launcher under test, if the declaration makes sense.
pub(in crate::check) fn validate<'d, 'a>(
    declaration: &'d Declaration<'a>,
) -> Result<&'d Launcher<'a>, String> {
    let Declaration { space, devices, kernel, peers, oracles, .. } = declaration;
    check_names(space)?;
    ensure(!devices.as_ref().is_some_and(Vec::is_empty), || {
        "`devices` has nothing to choose from".into()
    })?;
    check_choices(space)?;
    space.operands.iter().try_for_each(|(name, declared)| check_operand(space, name, declared))?;
    ensure(space.outputs().next().is_some(), || "it has no `.output(..)`".into())?;
    let allowed = oracles.allowed.iter().map(|each| &each.1);
    let mut reasons = allowed.chain(declaration.known_failures.iter().map(|each| &each.1));
    ensure(reasons.all(|reason| !reason.trim().is_empty()), || {
        "give `.allow(..)` and `.known_failure(..)` a reason".into()
    })?;
    let kernel = kernel.as_ref().ok_or("it has no `.kernel(..)`")?;
    ensure(!oracles.is_empty() || !peers.is_empty(), || {
        "nothing judges its outputs; add `.reference(..)`, `.property(..)` or `.same_as(..)`".into()
    })?;
    Ok(kernel)
}

fn check_names(space: &Space) -> Result<(), String> {
    let Space { dims, derived, operands, scalars, variants, .. } = space;
    let all = [names(dims), names(derived), names(operands), names(scalars), names(variants)];
    let mut seen = HashSet::new();
    for name in all.concat() {
        let is_plain = name.starts_with(|letter: char| !letter.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        ensure(is_plain, || {
            format!("the name `{name}` must be letters, digits and `_`, and start with no digit")
        })?;
        ensure(!RESERVED.contains(&name), || {
            format!("the name `{name}` is taken; {RESERVED:?} describe every case")
        })?;
        ensure(seen.insert(name), || format!("`{name}` names two things"))?;
    }
    Ok(())
}

fn check_choices(space: &Space) -> Result<(), String> {
    let empty = [
        space.dtypes.is_empty().then_some("dtypes"),
        space.values.is_empty().then_some("values"),
        without_choices(&space.dims, |sizes| sizes.swept().is_empty()),
        without_choices(&space.scalars, Vec::is_empty),
        without_choices(&space.variants, Vec::is_empty),
        without_choices(&space.operands, |each| space.values_of(each).is_empty()),
    ];
    if let Some(name) = empty.into_iter().flatten().next() {
        return Err(format!("`{name}` has nothing to choose from"));
    }
    for (name, sizes) in &space.dims {
        let mut all = sizes.swept().into_iter().chain(sizes.large_tier());
        ensure(all.all(|size| size <= MAX_ELEMENTS), || {
            format!("`{name}` goes past the limit of {MAX_ELEMENTS} elements an operand")
        })?;
    }
    for (name, values) in &space.variants {
        ensure(HashSet::<&str>::from_iter(names(values)).len() == values.len(), || {
            format!("two values of `{name}` have the same `Debug` text")
        })?;
    }
    let own_dtypes = space.operands.iter().filter_map(|(_, each)| each.operand.dtype);
    let mut dtypes = own_dtypes.chain(space.dtypes.iter().copied());
    dtypes.try_for_each(|dtype| host_dtype(dtype).map(drop)).map_err(|error| error.to_string())
}

fn check_operand(space: &Space, name: &str, declared: &Declared) -> Result<(), String> {
    let (Declared { operand, is_output }, dims) =
        (declared, [names(&space.dims), names(&space.derived)].concat());
    for axis in &operand.shape {
        ensure(dims.contains(&&**axis) || axis.parse::<usize>().is_ok(), || {
            format!("the shape of `{name}` has the axis `{axis}`, but the dims are {dims:?}")
        })?;
    }
    ensure(*is_output || (!operand.accumulates && operand.in_place_of.is_empty()), || {
        format!("`{name}` is written, so declare it with `.output(..)`")
    })?;
    if let Some(Generator::Indices(_, Some(dim))) = &operand.generator {
        ensure(dims.contains(&&**dim), || {
            format!("`{name}` indexes `{dim}`, but the dims are {dims:?}")
        })?;
    }
    let misuses = [
        (
            !is_output && (operand.is_unordered || operand.tolerance.is_some()),
            "is an input, so it has no tolerance and no free order",
        ),
        (
            *is_output && (operand.broadcasts || operand.poison.is_some()),
            "is an output, so it cannot broadcast or be poisoned",
        ),
        (
            operand.broadcasts && operand.shape.len() > MAX_BROADCAST_RANK,
            "broadcasts, so it can have at most 6 axes",
        ),
    ];
    let misuse = misuses.into_iter().find_map(|(applies, problem)| applies.then_some(problem));
    if let Some(problem) = misuse.or(quantized::problem(declared)) {
        return Err(format!("`{name}` {problem}"));
    }
    for (scales, _) in &operand.scales {
        let [own, theirs] = [name, scales].map(|name| position(&space.operands, name).unwrap_or(0));
        let is_derived =
            |at: usize| matches!(space.operands[at].1.operand.generator, Some(Generator::Derived));
        ensure(!(own + 1..theirs).any(is_derived), || {
            format!("declare `{scales}` before the derived inputs that follow `{name}`")
        })?;
    }
    let fits = |input: &String| {
        position(&space.operands, input).map(|at| &space.operands[at].1).is_some_and(|other| {
            !other.is_output
                && other.operand.packing.is_none()
                && !operand.accumulates
                && (&other.operand.shape, other.operand.dtype) == (&operand.shape, operand.dtype)
        })
    };
    ensure(operand.in_place_of.iter().all(fits), || {
        format!(
            "`{name}` can be in place only of an input of its shape and dtype, and only if it does not accumulate"
        )
    })
}
