//! A case as one line of text, for saved cases and replays.
//!
//! `v1 device=sim:nvidia seed=7 rows=2 cols=65 x=pitched,uniform y=contiguous dtype=f32`
//!
//! The version covers this syntax, and the strides and values that its words give. The dtype comes
//! last, so that a line that was cut short cannot pass for a whole one.

use std::fmt::Display;

use cubecl::ir::{ElemType, FloatKind};
use ruda_test_sim::engine::vary::Variation;
use ruda_test_tensor::{DType, Placement, Planted, Special, Values};

use super::case::Choice;
use super::{Case, Exclusion};
use crate::check::declaration::{
    Declared, LayoutChoice, MAX_ELEMENTS, PLANE_SIZES, Space, position,
};
use crate::element::elem_type;

const VERSION: &str = "v1";

const VALUES: [(&str, Values); 19] = [
    ("integers", Values::Integers),
    ("uniform", Values::Uniform),
    ("normal", Values::Normal),
    ("positive", Values::Positive),
    ("negative", Values::Negative),
    ("small", Values::Small),
    ("offset", Values::Offset),
    ("negative-offset", Values::NegativeOffset),
    ("log-spaced", Values::LogSpaced),
    ("near-limits", Values::NearLimits),
    ("counts", Values::Counts),
    ("signed-counts", Values::SignedCounts),
    ("zeros", Values::Zeros),
    ("zero-blocks", Values::ZeroBlocks),
    ("equal-blocks", Values::EqualBlocks),
    ("halves", Values::Halves),
    ("sparse", Values::Sparse),
    ("subnormal", Values::Subnormal),
    ("all-bits", Values::AllBits),
];
const SPECIALS: [(&str, Special); 3] =
    [("inf", Special::Infinity), ("-inf", Special::NegativeInfinity), ("nan", Special::NaN)];
pub(super) const PLACEMENTS: [(&str, Placement); 4] = [
    ("first", Placement::First),
    ("last", Placement::Last),
    ("anywhere", Placement::Anywhere),
    ("row", Placement::Row),
];

fn name_of<T: PartialEq>(table: &[(&'static str, T)], value: T) -> &'static str {
    table.iter().find(|(_, known)| *known == value).expect("each table is complete").0
}

pub(in crate::check) fn values_name(values: Values) -> &'static str {
    name_of(&VALUES, values)
}

pub(in crate::check) fn special_name((special, placement): (Special, Placement)) -> String {
    format!("{}@{}", name_of(&SPECIALS, special), name_of(&PLACEMENTS, placement))
}

pub(in crate::check) fn planted_name(Planted { value, has_itself }: Planted) -> String {
    format!("{}@{value:?}", if has_itself { "at" } else { "near" })
}

fn choose<T>(
    text: &str,
    choices: impl IntoIterator<Item = (impl Display, T)>,
) -> Result<T, String> {
    let mut names = Vec::new();
    for (name, value) in choices {
        names.push(name.to_string());
        if names[names.len() - 1] == text {
            return Ok(value);
        }
    }
    Err(format!("`{text}` is none of {}", names.join(", ")))
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("`{text}` is not a number that fits there"))
}

/// An output that can be in place of several inputs names the one that it is.
pub(in crate::check) fn layout_name(
    space: &Space,
    declared: &Declared,
    layout: LayoutChoice,
) -> String {
    match layout {
        LayoutChoice::InPlace(input) if declared.operand.in_place_of.len() > 1 => {
            format!("{layout}-of-{}", space.operands[input].0)
        }
        _ => layout.to_string(),
    }
}

/// A case's dims, scalars and variants, each with its value.
pub(in crate::check) fn settings<'s>(case: &Case, space: &'s Space) -> Vec<(&'s str, String)> {
    let dims = space.dims.iter().zip(&case.dims);
    let scalars = space.scalars.iter().zip(&case.scalars);
    let variants = space.variants.iter().zip(&case.variants);
    dims.map(|((name, _), size)| (&**name, size.to_string()))
        .chain(scalars.map(|((name, _), value)| (&**name, format!("{value:?}"))))
        .chain(variants.map(|((name, values), &at)| (&**name, values[at].0.clone())))
        .collect()
}

pub(in crate::check) fn line(case: &Case, space: &Space) -> String {
    let seeds = match case.schedule {
        0 => format!("seed={}", case.seed),
        schedule => format!("seed={}/{schedule}", case.seed),
    };
    let planes = case.plane_size.map(|size| format!("/{size}")).unwrap_or_default();
    let variation = case.variation.map(|variation| format!("/{variation}")).unwrap_or_default();
    let target = case.target.map(|target| format!("/{target}")).unwrap_or_default();
    let device = format!("device={}{planes}{variation}{target}", case.device.name);
    let mut words = vec![VERSION.into(), device, seeds];
    words.extend((case.smaller > 0).then(|| format!("smaller={}", case.smaller)));
    words.extend(settings(case, space).into_iter().map(|(name, value)| format!("{name}={value}")));
    for ((name, declared), choice) in space.operands.iter().zip(&case.operands) {
        let mut parts = vec![format!("{name}={}", layout_name(space, declared, choice.layout))];
        parts.extend(declared.is_swept().then(|| values_name(choice.values).into()));
        parts.extend(choice.special.map(special_name));
        parts.extend(choice.planted.map(planted_name));
        words.push(parts.join(","));
    }
    words.push(format!("dtype={}", case.dtype));
    words.join(" ")
}

/// Reads a line, and gives its device's name beside the case. What the line lacks, and the device
/// itself, are those of the `simplest` case.
pub(super) fn parse(line: &str, space: &Space, simplest: &Case) -> Result<(Case, String), String> {
    let tight = |line: String, mark| line.split(mark).map(str::trim).collect::<Vec<_>>().join(mark);
    let line = [",", "="].into_iter().fold(line.to_owned(), tight);
    let words: Vec<&str> = line.split_whitespace().collect();
    match words[..] {
        [VERSION, .., last] if last.starts_with("dtype=") => {}
        [VERSION, ..] => {
            return Err("it does not end with `dtype=..`, so it may have been cut short".into());
        }
        [first, ..]
            if first.strip_prefix('v').is_some_and(|version| version.parse::<u32>().is_ok()) =>
        {
            return Err(format!(
                "its format is {first}, but this ruda-test reads {VERSION}; upgrade it"
            ));
        }
        _ => return Err(format!("a case starts with `{VERSION}`")),
    }
    let (mut case, mut device, mut seen) = (simplest.clone(), String::new(), Vec::new());
    for word in &words[1..] {
        let (key, text) =
            word.split_once('=').ok_or_else(|| format!("`{word}` is not `name=value`"))?;
        if seen.contains(&key) {
            return Err(format!("`{key}` is given twice"));
        }
        seen.push(key);
        match key {
            "device" => {
                let mut parts = text.split('/');
                device = parts.next().unwrap_or_default().into();
                parts
                    .try_for_each(|part| set_device_part(&mut case, part))
                    .map_err(|why| format!("{key}: {why}"))?
            }
            _ => set(&mut case, space, key, text).map_err(|problem| format!("{key}: {problem}"))?,
        }
    }
    match ["device", "seed"].into_iter().find(|key| !seen.contains(key)) {
        Some(key) => Err(format!("it has no `{key}=..`")),
        None if case.meets_constraints(space) && case.largest_operand(space) > MAX_ELEMENTS => {
            Err(Exclusion::TooLarge.to_string())
        }
        None => Ok((case, device)),
    }
}

/// Reads what follows a device's name: a size of plane, a variation, or an architecture.
fn set_device_part(case: &mut Case, text: &str) -> Result<(), String> {
    match text.starts_with(char::is_alphabetic) {
        true if text.starts_with("sm_") => case.target = Some(text.parse()?),
        true => case.variation = Some(choose(text, Variation::ALL.map(|each| (each, each)))?),
        false => case.plane_size = Some(choose(text, PLANE_SIZES.map(|size| (size, size)))?),
    }
    Ok(())
}

fn set(case: &mut Case, space: &Space, key: &str, text: &str) -> Result<(), String> {
    if key == "seed" {
        let (seed, schedule) = text.split_once('/').unwrap_or((text, "0"));
        (case.seed, case.schedule) = (number(seed)?, number(schedule)?);
    } else if key == "smaller" {
        case.smaller = number(text)?;
    } else if key == "dtype" {
        let stored_as_f32 = [FloatKind::Flex32, FloatKind::TF32].map(ElemType::Float);
        let dtypes = DType::ALL.map(elem_type).into_iter().chain(stored_as_f32);
        case.dtype = choose(text, dtypes.map(|dtype| (dtype, dtype)))?;
    } else if let Some(at) = position(&space.dims, key) {
        case.dims[at] = number(text)?;
    } else if let Some(at) = position(&space.scalars, key) {
        case.scalars[at] = number(text)?;
    } else if let Some(at) = position(&space.variants, key) {
        let names = space.variants[at].1.iter().map(|(name, _)| name);
        case.variants[at] = choose(text, names.zip(0..))?;
    } else if let Some(at) = position(&space.operands, key) {
        let declared = &space.operands[at].1;
        let layouts = space.every_layout(declared);
        let mut names: Vec<_> =
            layouts.iter().map(|&each| (layout_name(space, declared, each), each)).collect();
        // Among several inputs, a bare `in-place` is the one that was declared last.
        let last = layouts.last().filter(|_| declared.operand.in_place_of.len() > 1);
        names.extend(last.map(|&last| (last.to_string(), last)));
        let (Choice { layout, values, special, planted }, mut text) =
            (&mut case.operands[at], text);
        for (mark, has_itself) in [(",at@", true), (",near@", false)] {
            if let Some((rest, value)) = text.split_once(mark) {
                (text, *planted) = (rest, Some(Planted { value: number(value)?, has_itself }));
            }
        }
        let mut parts = text.splitn(3, ',');
        *layout = choose(parts.next().unwrap_or_default(), names)?;
        *values = parts.next().map_or(Ok(*values), |part| choose(part, VALUES))?;
        if let Some(part) = parts.next() {
            let (value, place) = part.split_once('@').unwrap_or((part, ""));
            *special = Some((choose(value, SPECIALS)?, choose(place, PLACEMENTS)?));
        }
    } else {
        return Err(
            "the check declares nothing of that name; rename or remove it in the line".into()
        );
    }
    Ok(())
}
