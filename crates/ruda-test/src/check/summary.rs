//! What a check that passed did, and did not, try.

use std::collections::BTreeMap;
use std::fmt;

use super::case::{Case, Device};
use super::judge::EMPTY;
use super::plan::Plan;
use super::{Layouts, Values, line};
use crate::Shard;
use crate::sim::{Compilation, CompileResult};

/// The cases of a check. It displays as a few lines.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The check's name.
    pub name: String,
    /// The cases that ran, passed and proved something.
    pub ran: usize,
    /// The cases that passed but proved nothing, by reason.
    pub vacuous: BTreeMap<String, usize>,
    /// The cases that a device or the launcher refused, by reason.
    pub refused: BTreeMap<String, usize>,
    /// The cases whose values were redrawn smaller, to stay in range.
    pub redrawn: usize,
    /// The saved cases that were tried first, none of which fails now.
    pub saved: usize,
    /// The devices on which a case ran.
    pub devices: Vec<String>,
    /// What was declared but is in no case that ran.
    pub missed: Vec<String>,
    /// What a kernel could be given, but was not declared.
    pub not_tried: Vec<String>,
    /// The largest share of its derived bound that any error took, from 0 to 1.
    pub worst_error: f64,
    /// The part of the sweep that the counts are of.
    pub shard: Shard,
    /// What real compilers made of its kernels, if the settings ask for any.
    pub compilations: Vec<Compilation>,
}

impl Summary {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Fills in what the cases that `ran` covered.
    pub(super) fn cover(&mut self, plan: &Plan, devices: &[Device], ran: &[&Case]) {
        let any = |holds: &dyn Fn(&Case) -> bool| ran.iter().any(|case| holds(case));
        for device in devices {
            if any(&|case| case.device == *device) { &mut self.devices } else { &mut self.missed }
                .push(device.name.clone());
        }
        self.missed.extend(
            plan.dtypes
                .iter()
                .filter(|&&dtype| !any(&|case| case.dtype == dtype))
                .map(ToString::to_string),
        );
        for (at, (name, values)) in plan.variants.iter().enumerate() {
            let missed =
                (0..values.len()).filter(|&value| !any(&|case| case.variants[at] == value));
            self.missed.extend(missed.map(|value| format!("{name}={}", values[value].0)));
        }

        let narrow = plan
            .operands
            .iter()
            .filter(|(_, each)| plan.layouts_of(each) != Plan::layouts_within(each, Layouts::Any));
        let narrow: Vec<&str> = narrow.map(|(name, _)| &**name).collect();
        self.not_tried.extend(
            (!narrow.is_empty()).then(|| format!("`Layouts::Any` for {}", narrow.join(", "))),
        );
        let has = |values| {
            plan.operands.iter().enumerate().any(|(at, (_, each))| {
                each.is_swept() && any(&|case| case.operands[at].values == values)
            })
        };
        let kinds: Vec<&str> = Values::ALL
            .iter()
            .filter(|&&values| !has(values))
            .map(|&values| line::values_name(values))
            .collect();
        self.not_tried.extend(
            (!kinds.is_empty() && plan.operands.iter().any(|(_, each)| each.is_swept()))
                .then(|| format!("values that are {}", kinds.join(", "))),
        );
        let has_empty_axis = |case: &Case| {
            let params = case.params(plan);
            (0..plan.operands.len()).any(|at| Case::shape_of(plan, &params, at).contains(&0))
        };
        let others = [
            (
                "infinities and NaN",
                any(&|case| case.operands.iter().any(|choice| choice.special.is_some())),
            ),
            ("empty axes", self.vacuous.contains_key(EMPTY) || any(&has_empty_axis)),
            ("very large sizes", plan.dims.iter().any(|(_, sizes)| !sizes.large.is_empty())),
        ];
        self.not_tried
            .extend(others.into_iter().filter(|(_, tried)| !tried).map(|(what, _)| what.into()));
    }

    /// The lines that a green run must show.
    pub(super) fn notices(&self) -> Vec<String> {
        let (name, vacuous) = (&self.name, self.vacuous.values().sum::<usize>());
        let mut notices = Vec::new();
        if self.ran == 0 {
            notices.push(format!("check `{name}`: no case of shard {} ran", self.shard));
        } else if vacuous > self.ran {
            notices.push(format!(
                "check `{name}`: most cases proved nothing; {} ran, but {}",
                self.ran,
                counted(&self.vacuous, "")
            ));
        }
        if !self.refused.is_empty() {
            notices.push(format!(
                "check `{name}`: {} cases ran, but {}",
                self.ran,
                counted(&self.refused, "refused ")
            ));
        }
        if !self.missed.is_empty() {
            notices.push(format!("check `{name}`: no case ran with {}", self.missed.join(", ")));
        }
        notices
    }
}

fn counted(reasons: &BTreeMap<String, usize>, how: &str) -> String {
    const SHOWN: usize = 3;
    let line = |(reason, count): (&String, _)| {
        format!("{count} {how}because {}", crate::outcome::one_line(reason))
    };
    let mut lines: Vec<String> = reasons.iter().take(SHOWN).map(line).collect();
    lines.extend(
        (reasons.len() > SHOWN)
            .then(|| format!("{} for other reasons", reasons.values().skip(SHOWN).sum::<usize>())),
    );
    lines.join("; ")
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ran {
            0 => write!(f, "check `{}`: no case ran", self.name)?,
            ran => write!(
                f,
                "check `{}`: {ran} cases passed on {}",
                self.name,
                self.devices.join(", ")
            )?,
        }
        if self.shard.count() > 1 {
            write!(f, ", in shard {}", self.shard)?;
        }
        let compilations = |is_compiled| {
            let chosen = self
                .compilations
                .iter()
                .filter(|each| matches!(each.result, CompileResult::Compiled(_)) == is_compiled);
            let mut kernels: Vec<String> =
                chosen.map(|each| format!("`{}` for {}", each.kernel, each.target)).collect();
            kernels.dedup();
            kernels.join(", ")
        };
        let count = |count: usize| if count > 0 { count.to_string() } else { String::new() };
        let lines = [
            ("compiled only", compilations(true)),
            ("not compiled", compilations(false)),
            (
                "largest error",
                if self.worst_error > 0.0 && self.ran > 0 {
                    format!("{:.2} of its bound", self.worst_error)
                } else {
                    String::new()
                },
            ),
            ("saved cases that no longer fail", count(self.saved)),
            ("redrawn smaller", count(self.redrawn)),
            ("vacuous", counted(&self.vacuous, "")),
            ("refused", counted(&self.refused, "")),
            ("declared but not run", self.missed.join(", ")),
            ("not tried", if self.ran > 0 { self.not_tried.join("; ") } else { String::new() }),
        ];
        lines
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(title, text)| write!(f, "\n  {title}: {text}"))
    }
}
