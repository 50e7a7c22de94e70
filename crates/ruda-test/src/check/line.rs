//! A case as one line of text, for saved cases and replays.
//!
//! `v1 device=sim:nvidia seed=7 rows=2 cols=65 x=pitched,uniform y=contiguous dtype=f32`
//!
//! The version covers this syntax, and the strides and values that its words give. The dtype comes
//! last, so that a line that was cut short cannot pass for a whole one.

use std::fmt::Display;

use cubecl::ir::{ElemType, FloatKind};
use ruda_test_tensor::{DType, Placement};

use super::case::{Case, Choice, Device};
use super::plan::{Plan, position};
use super::{Layouts, Special, Values};
use crate::element::elem_type;

const VERSION: &str = "v1";
/// The keys that every case has.
pub(super) const RESERVED: [&str; 4] = ["device", "seed", "smaller", "dtype"];

const VALUES: [(&str, Values); 10] = [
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
];
const SPECIALS: [(&str, Special); 3] =
    [("inf", Special::Infinity), ("-inf", Special::NegativeInfinity), ("nan", Special::NaN)];
pub(super) const PLACEMENTS: [(&str, Placement); 4] = [
    ("first", Placement::First),
    ("last", Placement::Last),
    ("anywhere", Placement::Anywhere),
    ("row", Placement::Row),
];

/// `text` with nothing that a shell or a file system gives meaning to.
pub(crate) fn word(text: &str) -> String {
    let parts = text.split(|letter: char| !(letter.is_alphanumeric() || "_-.+".contains(letter)));
    Some(parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_"))
        .filter(|word| !word.is_empty())
        .unwrap_or("_".into())
}

fn name_of<T: PartialEq>(table: &[(&'static str, T)], value: T) -> &'static str {
    table.iter().find(|(_, known)| *known == value).expect("each table is complete").0
}

pub(super) fn values_name(values: Values) -> &'static str {
    name_of(&VALUES, values)
}

pub(super) fn special_name((special, placement): (Special, Placement)) -> String {
    format!("{}@{}", name_of(&SPECIALS, special), name_of(&PLACEMENTS, placement))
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

impl Case {
    /// Its dims, scalars and variants.
    pub fn settings(&self, plan: &Plan) -> Vec<String> {
        let dims =
            plan.dims.iter().zip(&self.dims).map(|((name, _), size)| format!("{name}={size}"));
        let scalars = plan
            .scalars
            .iter()
            .zip(&self.scalars)
            .map(|((name, _), value)| format!("{name}={value:?}"));
        let variants = plan
            .variants
            .iter()
            .zip(&self.variants)
            .map(|((name, values), &at)| format!("{name}={}", values[at].0));
        dims.chain(scalars).chain(variants).collect()
    }

    pub fn line(&self, plan: &Plan) -> String {
        let mut words = vec![
            VERSION.into(),
            format!("device={}", self.device.name),
            format!("seed={}", self.seed),
        ];
        words.extend((self.smaller > 0).then(|| format!("smaller={}", self.smaller)));
        words.extend(self.settings(plan));
        for ((name, declared), choice) in plan.operands.iter().zip(&self.operands) {
            let mut parts = vec![format!("{name}={}", choice.layout)];
            parts.extend(declared.is_swept().then(|| values_name(choice.values).into()));
            parts.extend(choice.special.map(special_name));
            words.push(parts.join(","));
        }
        words.push(format!("dtype={}", self.dtype));
        words.join(" ")
    }

    /// Reads a line, and gives its device's name beside the case, which is on `device`. An axis
    /// that the line lacks takes its first choice.
    pub fn parse(line: &str, plan: &Plan, device: Device) -> Result<(Self, String), String> {
        let tight =
            |line: String, mark| line.split(mark).map(str::trim).collect::<Vec<_>>().join(mark);
        let line = [",", "="].into_iter().fold(line.to_owned(), tight);
        let words: Vec<&str> = line.split_whitespace().collect();
        match words[..] {
            [VERSION, .., last] if last.starts_with("dtype=") => {}
            [VERSION, ..] => {
                return Err("it does not end with `dtype=..`, so it may have been cut short".into());
            }
            [first, ..]
                if first
                    .strip_prefix('v')
                    .is_some_and(|version| version.parse::<u32>().is_ok()) =>
            {
                return Err(format!(
                    "its format is {first}, but this ruda-test reads {VERSION}; upgrade it"
                ));
            }
            _ => return Err(format!("a case starts with `{VERSION}`")),
        }
        let (mut case, mut device, mut seen) =
            (Self::simplest(plan, device), String::new(), Vec::new());
        for word in &words[1..] {
            let (key, text) =
                word.split_once('=').ok_or_else(|| format!("`{word}` is not `name=value`"))?;
            if seen.contains(&key) {
                return Err(format!("`{key}` is given twice"));
            }
            seen.push(key);
            match key {
                "device" => device = text.into(),
                _ => case.set(plan, key, text).map_err(|problem| format!("{key}: {problem}"))?,
            }
        }
        match ["device", "seed"].into_iter().find(|key| !seen.contains(key)) {
            Some(key) => Err(format!("it has no `{key}=..`")),
            None if case.meets_constraints(plan) => case.check_size(plan).map(|()| (case, device)),
            None => Ok((case, device)),
        }
    }

    fn set(&mut self, plan: &Plan, key: &str, text: &str) -> Result<(), String> {
        if key == "seed" {
            self.seed = number(text)?;
        } else if key == "smaller" {
            self.smaller = number(text)?;
        } else if key == "dtype" {
            let stored_as_f32 = [FloatKind::Flex32, FloatKind::TF32].map(ElemType::Float);
            self.dtype = choose(
                text,
                DType::ALL
                    .map(elem_type)
                    .into_iter()
                    .chain(stored_as_f32)
                    .map(|dtype| (dtype, dtype)),
            )?;
        } else if let Some(at) = position(&plan.dims, key) {
            self.dims[at] = number(text)?;
        } else if let Some(at) = position(&plan.scalars, key) {
            self.scalars[at] = number(text)?;
        } else if let Some(at) = position(&plan.variants, key) {
            self.variants[at] = choose(
                text,
                plan.variants[at].1.iter().enumerate().map(|(at, (name, _))| (name, at)),
            )?;
        } else if let Some(at) = position(&plan.operands, key) {
            let layouts = Plan::layouts_within(&plan.operands[at].1, Layouts::Any);
            let (Choice { layout, values, special }, mut parts) =
                (&mut self.operands[at], text.splitn(3, ','));
            *layout = choose(
                parts.next().unwrap_or_default(),
                layouts.into_iter().map(|layout| (layout, layout)),
            )?;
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
}
