//! A check's account, as its test gets it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ruda_test_records::Tally;
use ruda_test_sim::Unreached;
use ruda_test_tensor::brief;
use ruda_test_words::first_few;

use super::{CheckFailure, Gaps, Mutants};
use crate::NoticeCode::{CasesRefused, ChoiceUnchecked, CodeUnreached, NotRun, NothingCompared};
use crate::check::account::{Account, Output};
use crate::check::declaration::Declaration;
use crate::check::trial::Trial;
use crate::notice::about;
use crate::sim::{Compilation, CompileResult};
use crate::terminal::one_line;
use crate::{Notice, NoticeCode, Shard};

/// The kernels and the unreached branches that a line names.
const NAMED: usize = 6;

/// The cases of a check. It displays as a few lines.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The check's name.
    pub name: String,
    /// The different cases that ran, passed and proved something.
    pub ran: usize,
    /// The cases that passed but proved nothing, by reason.
    pub vacuous: BTreeMap<String, usize>,
    /// The cases that a device or the launcher refused, by reason.
    pub refused: BTreeMap<String, usize>,
    /// The cases whose values were redrawn smaller, to stay in range.
    pub redrawn: usize,
    /// The cases that also passed with the kernel's floats in f64. Only the simulator does that.
    pub in_f64: usize,
    /// The architectures as whose PTX its cases also ran.
    targets: BTreeSet<ruda_test_sim::Target>,
    /// The saved cases that were tried first, none of which fails now.
    pub saved: usize,
    /// The devices on which a case ran.
    pub devices: Vec<String>,
    /// The sizes of plane that were tried on a device where a kernel could have had several. Empty if there was none.
    pub plane_sizes: Vec<u32>,
    /// What was declared but is in no case that ran. A size comes with the reason.
    pub missed: Vec<String>,
    /// What a kernel could be given, but was not declared.
    pub not_tried: Vec<String>,
    /// The largest share of its derived bound that any error took. Only a tolerance lets it pass 1.
    pub worst_error: f64,
    /// The part of the sweep that the counts are of.
    pub shard: Shard,
    /// What real compilers made of its kernels, if the settings ask for any.
    pub compilations: Vec<Compilation>,
    /// The cases that were the same as an earlier one. No other count holds them.
    pub repeats: usize,
    /// How well each output was checked, in the order declared.
    pub outputs: Vec<OutputSummary>,
    /// How it failed where it is [known](crate::Check::known_failure) to.
    pub known_failures: Vec<CheckFailure>,
    /// Each kernel that the launcher launched on the simulator, with its compile-time choices.
    pub launched: Vec<String>,
    /// Each path that the launcher [names](crate::check::Tensors::cover), and the cases that took it.
    pub paths: BTreeMap<String, usize>,
    /// Its mutants, if the setting `[check] mutants` asks for them.
    pub mutants: Option<Mutants>,
    unreached: Vec<Unreached>,
    /// What it had to reach and did not, which fails it.
    shortfalls: Vec<String>,
    /// Each finding that the check allows and each branch that it dismisses, with the reason.
    allowed: Vec<String>,
    notices: Vec<Notice>,
    /// What its language calls a plane.
    plane: &'static str,
    /// The share of random draws that the constraints removed.
    constrained: f64,
}

/// How well one output was checked. It displays as one line.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct OutputSummary {
    /// The output's name.
    pub name: String,
    /// The cases that proved something of it.
    pub ran: usize,
    /// The cases that ran but proved nothing of it, by reason.
    pub vacuous: BTreeMap<String, usize>,
    /// The share of its elements that had no bound and so were not compared, from 0 to 1.
    pub unbounded: f64,
    /// The share that were `Real::ANY`.
    free: f64,
    is_checked: bool,
    has_reference: bool,
}

impl OutputSummary {
    fn new(name: &str, output: &Output, has_reference: bool) -> Self {
        let (worths, vacuous) = (&output.worths, output.worths.vacuous());
        let proving = worths.0.values().sum::<usize>() - vacuous.values().sum::<usize>();
        Self {
            name: name.into(),
            ran: if worths.is_checked() { proving } else { 0 },
            vacuous,
            unbounded: output.all.unbounded(),
            free: output.all.free(),
            is_checked: output.is_checked(),
            has_reference,
        }
    }
}

impl fmt::Display for OutputSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, ran, .. } = self;
        write!(f, "`{name}`: checked in {ran} cases")?;
        match self.has_reference {
            true if self.free > 0.0 => write!(
                f,
                "; {} of its elements had no bound, and {} could be anything",
                percent(self.unbounded),
                percent(self.free)
            ),
            true => write!(f, "; {} of its elements had no bound", percent(self.unbounded)),
            false => f.write_str(", with no reference"),
        }
    }
}

impl Summary {
    /// The branches and loops that no case entered, and the guards that turned no unit away. A case that proved nothing
    /// does not count. Only the simulator can tell, so this is empty where [`launched`](Self::launched) is.
    pub fn unreached(&self) -> &[Unreached] {
        &self.unreached
    }

    /// What the check did not check, whether or not the settings allow that.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    pub(in crate::check) fn note(&mut self, facts: impl IntoIterator<Item = (NoticeCode, String)>) {
        self.notices.extend(about(&format!("check `{}`", self.name), facts));
    }

    /// Adds the coverage and the paths. A required one that is missing fails a whole sweep, and is a notice in a part of one.
    pub(in crate::check) fn hold_to_coverage(
        &mut self,
        declaration: &Declaration,
        account: &Account,
        is_whole: bool,
    ) {
        let Account { coverage, paths, .. } = account;
        (self.launched, self.paths, self.unreached) =
            (coverage.kernels(), paths.clone(), coverage.unreached());
        for (name, reason) in &declaration.dismissed {
            let dismissed = self.unreached.extract_if(.., |each| each.name == *name);
            self.allowed.extend(dismissed.map(|_| format!("{name}, because {reason}")));
        }
        if self.ran == 0 {
            return;
        }
        let untaken = paths.iter().filter(|(_, cases)| **cases == 0);
        let mut lacks = Vec::from_iter(
            untaken.map(|(name, _)| format!("no case that counts took the path `{name}`")),
        );
        let skipped = self.unreached.iter().filter(|each| each.skips_code);
        let skipped = first_few(skipped.map(|each| &each.name), NAMED, "; ");
        match declaration.requires_coverage {
            true if coverage.is_empty() => {
                let fact = "its coverage was not measured, as only the simulator can do that";
                self.note([(CodeUnreached, fact.into())]);
            }
            true if is_whole => lacks.extend(
                self.unreached.iter().map(|each| format!("it requires full coverage, but {each}")),
            ),
            true if !self.unreached.is_empty() => lacks.push("its coverage is not full".into()),
            false if is_whole && !skipped.is_empty() => self.note([(CodeUnreached, skipped)]),
            _ => {}
        }
        let of_part = |lack| (CodeUnreached, format!("in this part of its sweep, {lack}"));
        match is_whole {
            true => self.shortfalls = lacks,
            false => self.note(lacks.iter().map(of_part)),
        }
    }

    pub(in crate::check) fn falls_short(&self) -> bool {
        !self.shortfalls.is_empty()
    }

    /// The summary of a check that did not run.
    pub(in crate::check) fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// `gaps` are those of a sweep. A single case has none.
    pub(in crate::check) fn new(
        name: &str,
        Trial { space, oracles, .. }: &Trial,
        account: &Account,
        (gaps, shard): (Option<Gaps>, Shard),
    ) -> Self {
        let total = |reasons: fn(&Tally) -> &BTreeMap<String, u64>| {
            let mut total = BTreeMap::new();
            for (reason, &count) in account.devices.values().flat_map(reasons) {
                *total.entry(reason.clone()).or_default() += count as usize;
            }
            total
        };
        let outputs = space
            .outputs()
            .zip(&account.outputs)
            .map(|((_, name), output)| OutputSummary::new(name, output, oracles.has_reference()));
        let allowed = oracles.allowed.iter().map(|(kind, why)| format!("[{kind}], because {why}"));
        let mut summary = Self {
            shard,
            plane: space.nouns().plane,
            ran: account.ran(),
            vacuous: total(|tally| &tally.vacuous),
            refused: total(|tally| &tally.refused),
            redrawn: account.redrawn,
            in_f64: account.widened,
            targets: account.targets.clone(),
            saved: account.saved,
            devices: account.devices.keys().cloned().collect(),
            plane_sizes: account.plane_sizes.iter().copied().collect(),
            worst_error: account.outputs.iter().map(|output| output.worst).fold(0.0, f64::max),
            repeats: account.repeats,
            allowed: allowed.collect(),
            outputs: outputs.collect(),
            ..Self::named(name)
        };
        if let Some(gaps) = &gaps {
            (summary.devices, summary.missed) = (gaps.checked_devices(), gaps.missed());
            (summary.not_tried, summary.constrained) = (gaps.not_tried(), gaps.sweep.constrained);
        }
        summary.note_cases();
        summary.note(gaps.iter().flat_map(Gaps::facts));
        summary
    }

    /// Each output that no case checked, with the reasons.
    fn unchecked(&self) -> Vec<String> {
        let outputs = self.outputs.iter().filter(|output| !output.is_checked && self.ran > 0);
        let place = match self.shard.count() {
            1 => String::new(),
            _ => format!(" in shard {}", self.shard),
        };
        let line = |OutputSummary { name, vacuous, .. }: &OutputSummary| {
            format!("`{name}` was never checked{place}; vacuous: {}", counts_by_reason(vacuous, ""))
        };
        outputs.map(line).chain(self.shortfalls.clone()).collect()
    }

    /// Notes the cases that did not count, and the choices that were in no other.
    fn note_cases(&mut self) {
        let (ran, vacuous) = (self.ran, self.vacuous.values().sum::<usize>());
        self.note(self.unchecked().into_iter().map(|fact| (NothingCompared, fact)));
        if ran == 0 {
            self.note([(NotRun, format!("no case of shard {} ran", self.shard))]);
        } else if vacuous > ran {
            let reasons = counts_by_reason(&self.vacuous, "do not ");
            let fact = format!("most cases proved nothing; {ran} count as checked, but {reasons}");
            self.note([(NothingCompared, fact)]);
        }
        if !self.refused.is_empty() {
            let reasons = counts_by_reason(&self.refused, "refused ");
            self.note([(CasesRefused, format!("{ran} cases ran, but {reasons}"))]);
        }
        if !self.missed.is_empty() {
            let missed = self.missed.join(", ");
            self.note([(ChoiceUnchecked, format!("nothing was checked with {missed}"))]);
        }
    }
}

/// A share in percent. It is never rounded to 0% or 100%, so that those mean none and all.
fn percent(share: f64) -> String {
    let percent = match share {
        0.0 | 1.0 => 100.0 * share,
        _ => (100.0 * share).clamp(0.1, 99.9),
    };
    format!("{percent:.1}%")
}

fn counts_by_reason(reasons: &BTreeMap<String, usize>, how: &str) -> String {
    const SHOWN: usize = 3;
    let line = |(reason, count): (&String, _)| format!("{count} {how}because {}", one_line(reason));
    let mut lines: Vec<String> = reasons.iter().take(SHOWN).map(line).collect();
    if reasons.len() > SHOWN {
        lines.push(format!("{} for other reasons", reasons.values().skip(SHOWN).sum::<usize>()));
    }
    lines.join("; ")
}

/// How far a kernel got for one architecture.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    NotCompiled,
    Compiled,
    Run,
}

impl Summary {
    fn fate(&self, Compilation { result, not_run, target, .. }: &Compilation) -> Fate {
        match result {
            CompileResult::Compiled(_) if not_run.is_none() && self.targets.contains(target) => {
                Fate::Run
            }
            CompileResult::Compiled(_) => Fate::Compiled,
            _ => Fate::NotCompiled,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unchecked = self.unchecked();
        write!(f, "check `{}`: ", self.name)?;
        match self.ran {
            0 if !self.known_failures.is_empty() => f.write_str("it fails, as is known")?,
            0 => f.write_str("no case ran")?,
            _ if !unchecked.is_empty() => f.write_str(&unchecked.join("\n  and "))?,
            ran => write!(f, "{ran} cases passed on {}", self.devices.join(", "))?,
        }
        if self.shard.count() > 1 {
            write!(f, ", in shard {}", self.shard)?;
        }
        if self.ran > 0 {
            self.outputs.iter().try_for_each(|output| write!(f, "\n  {output}"))?;
        }
        let compilations = |wanted: Fate| {
            let chosen = self.compilations.iter().filter(|each| self.fate(each) == wanted);
            let mut kernels: Vec<String> =
                chosen.map(|each| format!("`{}` for {}", each.kernel, each.target)).collect();
            kernels.dedup();
            kernels.join(", ")
        };
        let count = |count: usize| if count > 0 { count.to_string() } else { String::new() };
        let codes =
            BTreeSet::from_iter(self.notices.iter().filter(|_| self.ran > 0).map(|it| it.code));
        let planes = format!("{}s", self.plane);
        let paths = self.paths.iter().map(|(name, cases)| format!("`{name}` in {cases} cases"));
        let unreached = self.unreached.iter().map(|each| &each.name).filter(|_| self.ran > 0);
        let largest_error = match self.worst_error {
            worst if worst == 0.0 || self.ran == 0 => String::new(),
            worst if worst <= 1.0 => format!("{worst:.2} of its bound"),
            worst => format!("{} times its bound", brief((10.0 * worst).round() / 10.0)),
        };
        let constrained = match self.constrained {
            0.0 => String::new(),
            share => format!("{} of the draws", percent(share)),
        };
        let known = self.known_failures.iter().map(|failure| &*failure.case);
        let lines = [
            ("launched", first_few(&self.launched, NAMED, "; ")),
            (&planes, Vec::from_iter(self.plane_sizes.iter().map(u32::to_string)).join(", ")),
            ("paths", Vec::from_iter(paths).join(", ")),
            ("unreached", first_few(unreached, NAMED, "; ")),
            ("also as PTX", compilations(Fate::Run)),
            ("compiled only", compilations(Fate::Compiled)),
            ("not compiled", compilations(Fate::NotCompiled)),
            ("largest error", largest_error),
            ("removed by constraints", constrained),
            ("saved cases that no longer fail", count(self.saved)),
            ("also in f64", count(self.in_f64)),
            ("redrawn smaller", count(self.redrawn)),
            ("repeats", count(self.repeats)),
            ("vacuous", counts_by_reason(&self.vacuous, "")),
            ("refused", counts_by_reason(&self.refused, "")),
            ("declared but not checked", self.missed.join(", ")),
            ("allowed", self.allowed.join("; ")),
            ("known to fail", Vec::from_iter(known).join("; ")),
            ("notices", Vec::from_iter(codes.iter().map(NoticeCode::to_string)).join(", ")),
            ("not tried", if self.ran > 0 { self.not_tried.join("; ") } else { String::new() }),
        ];
        lines
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(title, text)| write!(f, "\n  {title}: {text}"))?;
        self.mutants.iter().try_for_each(|mutants| write!(f, "\n{mutants}"))
    }
}
