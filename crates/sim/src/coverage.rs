//! Which kernels some launches ran, and which ways their branches went.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use ruda_test_engine::Outcome;
use ruda_test_engine::event::Ways;
use ruda_test_engine::program::{Instr, Intent, Place, Role, Scalar, SiteId};
use ruda_test_engine::vary::Variation;
use ruda_test_words::first_few;

use crate::hook::Ready;
use crate::kernel::{Kernel, name_of};

/// The most values of one compile-time choice that are listed, and the most characters that a listed value may have.
const LISTED: usize = 4;
const VALUE_WIDTH: usize = 32;

/// The launches of one variant of a kernel.
#[derive(Debug, Clone)]
pub(crate) struct Launched {
    pub kernel: Arc<Kernel>,
    /// For each branch, the ways that any unit went.
    ways: Vec<Ways>,
    /// The most cubes that one launch had on y or on z.
    short_axis: u32,
    /// For each buffer, the name of its test tensor.
    pub labels: Vec<Option<String>>,
}

impl Launched {
    pub fn new(launch: &Ready, outcome: &Outcome) -> Self {
        let ([_, y, z], labels) = (launch.job.cube_count, launch.tensor_names());
        let (kernel, ways) = (launch.kernel.clone(), outcome.ways.clone());
        Self { kernel, ways, short_axis: y.max(z), labels }
    }

    pub fn name(&self, place: Place) -> String {
        name_of(&self.kernel.program, place, |buffer| self.labels[buffer].as_deref())
    }

    /// The statement of a site on one line, with its kernel or its place in the source.
    pub fn quote(&self, site: SiteId) -> String {
        let (program, name) = (&self.kernel.program, |place| self.name(place));
        let statement = program.sites[site.0].statement;
        let at = program.source.location(statement).map(|location| format!("at {location}"));
        let at = at.unwrap_or_else(|| format!("in `{}`", self.kernel.name));
        format!("`{}` {at}", program.source.brief(statement, &name))
    }
}

/// What a set of launches has reached.
#[derive(Debug, Clone, Default)]
pub struct Coverage(pub(crate) Vec<Launched>);

/// A branch or a loop that no case entered, or a guard that turned no unit away. It displays as pseudo-source.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unreached {
    /// The kernel's name.
    pub kernel: String,
    /// On one line, such as `never entered: if x[i] > 100.0` or `never false: if i < n`. For WGSL, its place follows.
    pub name: String,
    /// Whether some code never ran. If not, it is a guard whose condition always held.
    pub skips_code: bool,
    source: Vec<String>,
}

impl fmt::Display for Unreached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in `{}`, {}", self.kernel, self.name)?;
        self.source.iter().try_for_each(|line| write!(f, "\n    {line}"))
    }
}

/// Makes names unique: the second `a` becomes `a #2`.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, usize>);

impl Names {
    pub fn unique(&mut self, name: String) -> String {
        let count = self.0.entry(name.clone()).or_default();
        *count += 1;
        if *count == 1 { name } else { format!("{name} #{count}") }
    }
}

impl Coverage {
    /// Adds other launches. The ways that their branches went count only if their case `proves` something.
    pub fn add(&mut self, other: &Self, proves: bool) {
        other.0.iter().for_each(|launched| self.add_launch(launched, proves));
    }

    pub(crate) fn add_launch(&mut self, launched: &Launched, proves: bool) {
        let at = self.0.iter().position(|known| Arc::ptr_eq(&known.kernel, &launched.kernel));
        let at = at.unwrap_or_else(|| {
            let ways = vec![Ways::default(); launched.ways.len()];
            self.0.push(Launched { ways, ..launched.clone() });
            self.0.len() - 1
        });
        let known = &mut self.0[at];
        known.short_axis = known.short_axis.max(launched.short_axis);
        if proves {
            known.ways.iter_mut().zip(&launched.ways).for_each(|(known, &ways)| *known |= ways);
        }
        // An in-place output has its input's name, so keep the labels of the launch with the most distinct names.
        let different = |labels: &[Option<String>]| BTreeSet::from_iter(labels).len();
        if known.labels != launched.labels && different(&known.labels) < different(&launched.labels)
        {
            known.labels = launched.labels.clone();
        }
    }

    /// Whether no launch ran on the simulator.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The plane sizes that all these kernels may run with, if the plane size matters to any of them.
    pub fn plane_sizes(&self) -> Option<RangeInclusive<u32>> {
        let each = self.0.iter().filter_map(|launched| launched.kernel.plane_sizes.clone());
        each.reduce(|a, b| *a.start().max(b.start())..=*a.end().min(b.end()))
    }

    /// The most cubes that a launch had on y or on z.
    pub fn short_axis(&self) -> u32 {
        self.0.iter().map(|launched| launched.short_axis).max().unwrap_or(0)
    }

    /// Whether a variation changes any of these kernels.
    pub fn varies(&self, variation: Variation) -> bool {
        self.0.iter().any(|launched| !launched.kernel.variable().changed_by(variation).is_empty())
    }

    /// The text of each operation that a variation changes.
    pub fn varied(&self, variation: Variation) -> BTreeSet<String> {
        let quote = |launched: &Launched, at: usize| match launched.kernel.program.code[at] {
            Instr::Alu { site, .. } | Instr::Cast { site, .. } => Some(launched.quote(site)),
            _ => None,
        };
        let each = self.0.iter().flat_map(|launched| {
            let changed = launched.kernel.variable().changed_by(variation).into_iter();
            changed.filter_map(move |at| quote(launched, at))
        });
        each.collect()
    }

    /// The atomics through which a kernel can tell the order of its units. Atomics that only accumulate are listed only if
    /// there are no others.
    pub fn ordered_accesses(&self) -> BTreeSet<String> {
        let quoted = |has_all: bool| {
            BTreeSet::from_iter(self.0.iter().flat_map(|launched| {
                let atomics = launched.kernel.executable.program().atomics();
                let telling =
                    atomics.filter(move |it| has_all || it.habit.intent != Intent::Reduce);
                telling.map(|atomic| launched.quote(atomic.address.site))
            }))
        };
        Some(quoted(false)).filter(|all| !all.is_empty()).unwrap_or_else(|| quoted(true))
    }

    /// For each load or store of a test tensor: the tensor's name, the kernel's name, and the type that is accessed.
    pub fn types(&self) -> Vec<(&str, &str, Scalar)> {
        let each = self.0.iter().flat_map(|Launched { kernel, labels, .. }| {
            kernel.program.code.iter().filter_map(|instr| match instr {
                // A compiler moves bytes through a pointer as any type that it likes.
                Instr::Load { ty, address, .. } | Instr::Store { ty, address, .. }
                    if !address.in_bytes =>
                {
                    Some((labels.get(address.memory.0)?.as_deref()?, &*kernel.name, *ty))
                }
                _ => None,
            })
        });
        each.collect()
    }

    /// The branches that went only one way in every variant of their kernel. A branch inside code that never ran is not
    /// listed.
    pub fn unreached(&self) -> Vec<Unreached> {
        let (mut order, mut all) = (Vec::new(), HashMap::<_, Ways>::new());
        for launched in &self.0 {
            for fork in launched.kernel.forks() {
                let key = (launched.kernel.family, fork.key);
                *all.entry(key).or_insert_with(|| {
                    order.push((key, launched, fork.statement));
                    Ways::default()
                }) |= launched.ways[fork.branch];
            }
        }
        let mut names = Names::default();
        let unreached = order.into_iter().filter_map(|(key, launched, statement)| {
            let (source, name) = (&launched.kernel.program.source, |place| launched.name(place));
            let statement = &source.statements[statement];
            let (title, skips_code) = match (all[&key], statement.role) {
                (Ways { held: false, failed: true }, _) => ("never entered:", true),
                (Ways { held: true, failed: false }, Role::If { has_else: true }) => {
                    ("never entered: the else of", true)
                }
                (Ways { held: true, failed: false }, Role::If { .. }) => ("never false:", false),
                _ => return None,
            };
            let (text, at) = (source.brief(statement.expr, &name), source.location(statement.expr));
            let at = at.map(|location| format!(" at {location}")).unwrap_or_default();
            Some(Unreached {
                kernel: launched.kernel.name.clone(),
                name: names.unique(format!("{title} {text}{at}")),
                skips_code,
                source: source.render(statement.expr, statement.block, &name),
            })
        });
        unreached.collect()
    }

    /// A line for each kernel, with the compile-time choices that it was launched with.
    pub fn kernels(&self) -> Vec<String> {
        let mut kernels: Vec<(&Kernel, BTreeSet<_>)> = Vec::new();
        for Launched { kernel, .. } in &self.0 {
            match kernels.iter_mut().find(|(known, _)| known.family == kernel.family) {
                Some((_, variants)) => _ = variants.insert(&kernel.choices),
                None => kernels.push((kernel, BTreeSet::from([&kernel.choices]))),
            }
        }
        let line = |(kernel, variants): (&Kernel, BTreeSet<&Vec<(String, String)>>)| {
            let mut choices: BTreeMap<&str, BTreeSet<(usize, &str)>> = BTreeMap::new();
            for (name, value) in variants.iter().copied().flatten() {
                choices.entry(name).or_default().insert((value.len(), value));
            }
            let choices = Vec::from_iter(
                choices.into_iter().map(|(name, values)| format!("{name} = {}", listed(&values))),
            );
            let (name, choices) = (&kernel.name, choices.join("; "));
            match variants.len() {
                1 => format!("`{name}` ({choices})"),
                count => format!("`{name}` in {count} variants ({choices})"),
            }
        };
        kernels.into_iter().map(line).collect()
    }
}

/// Lists the values of one choice. Each value is keyed by its length first, so that numbers sort in numeric order.
fn listed(values: &BTreeSet<(usize, &str)>) -> String {
    match values.len() {
        1 if values.iter().any(|&(len, _)| len > VALUE_WIDTH) => "…".into(),
        count if values.iter().any(|&(len, _)| len > VALUE_WIDTH) => format!("{count} values"),
        _ => first_few(values.iter().map(|&(_, value)| value), LISTED, ", "),
    }
}
