//! The one account of a check: what its cases have shown of each thing that it declared.
//!
//! The verdict, the summary and the records all come from here.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use cubecl::ir::ElemType;
use ruda_test_records::Tally;
use ruda_test_sim::Coverage;
use ruda_test_tensor::{Special, Values};

use super::cases::{Case, Origin};
use super::declaration::{LayoutChoice, Space};
use super::judge::{Decoy, Evidence, Worth};
use super::trial::{Passed, Shown};
use crate::looseness::Looseness;
use crate::terminal::one_line;

/// A shard this small may hold only cases that prove nothing, though its sweep is sound.
const SMALL_SHARD: usize = 16;

/// One choice that a case makes. Positions follow the order of the declaration.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Choice {
    Device(String),
    Dtype(ElemType),
    Size { dim: usize, size: usize },
    Scalar { scalar: usize, bits: u64 },
    Variant { variant: usize, value: usize },
    Layout { operand: usize, layout: LayoutChoice },
    Values(Values),
    Special(Special),
    EmptyAxis,
}

/// The choices that a case makes.
pub(super) fn choices(space: &Space, case: &Case) -> Vec<Choice> {
    let mut all = vec![Choice::Device(case.device.name.clone()), Choice::Dtype(case.dtype)];
    all.extend(space.present(&case.dims).into_iter().map(|(dim, size)| Choice::Size { dim, size }));
    let scalars = case.scalars.iter().enumerate();
    all.extend(scalars.map(|(scalar, value)| Choice::Scalar { scalar, bits: value.to_bits() }));
    let variants = case.variants.iter().enumerate();
    all.extend(variants.map(|(variant, &value)| Choice::Variant { variant, value }));
    for (operand, form) in case.forms(space, &case.params(space)).into_iter().enumerate() {
        let choice = case.operands[operand];
        all.push(Choice::Layout { operand, layout: choice.layout });
        all.extend(space.operands[operand].1.is_swept().then_some(Choice::Values(choice.values)));
        let special = choice.special.filter(|_| matches!(form.dtype, ElemType::Float(_)));
        all.extend(special.map(|(special, _)| Choice::Special(special)));
        all.extend(form.shape.contains(&0).then_some(Choice::EmptyAxis));
    }
    all
}

/// The cases of one output, by their worth.
#[derive(Debug, Clone, Default)]
pub(super) struct Worths(pub BTreeMap<Worth, usize>);

impl Worths {
    fn add(&mut self, worth: Worth) {
        *self.0.entry(worth).or_default() += 1;
    }

    pub fn has(&self, worth: Worth) -> bool {
        self.0.contains_key(&worth)
    }

    /// Whether some case could have failed. A case whose right answer is all zeros counts only if no other case was
    /// compared too loosely, since even a useless tolerance asks for exact zeros there.
    pub fn is_checked(&self) -> bool {
        self.has(Worth::Telling)
            || self.has(Worth::Trivial) && !self.0.keys().any(|worth| worth.is_lax())
    }

    /// The cases that proved nothing, by reason.
    pub fn vacuous(&self) -> BTreeMap<String, usize> {
        self.0.iter().filter_map(|(worth, &count)| Some((worth.vacuity()?.into(), count))).collect()
    }
}

/// What became of the cases that made one choice.
#[derive(Debug, Default)]
pub(super) struct Fate {
    /// By output. Empty if every case was refused.
    pub outputs: Vec<Worths>,
    /// Why the most recent case with this choice was refused or vacuous.
    pub excuse: Option<String>,
    /// Another shard has a case with this choice.
    pub is_elsewhere: bool,
}

impl Fate {
    pub fn is_checked(&self) -> bool {
        self.is_elsewhere || self.outputs.iter().any(Worths::is_checked)
    }
}

#[derive(Debug, Default)]
pub(super) struct Elements {
    count: u64,
    unbounded: u64,
    free: u64,
}

impl Elements {
    fn add(&mut self, evidence: &Evidence) {
        self.count += evidence.elements as u64;
        self.unbounded += evidence.unbounded as u64;
        self.free += evidence.free as u64;
    }

    /// The share of them that were `Real::ANY`.
    pub fn free(&self) -> f64 {
        self.free as f64 / self.count.max(1) as f64
    }

    /// The share of them that had no bound.
    pub fn unbounded(&self) -> f64 {
        self.unbounded as f64 / self.count.max(1) as f64
    }
}

/// What all the cases have shown of one output.
#[derive(Debug, Default)]
pub(super) struct Output {
    pub worths: Worths,
    pub all: Elements,
    /// The elements of the cases that proved something of this output.
    pub counted: Elements,
    pub has_property: bool,
    /// The most samples that one case took from it, if it is judged as random.
    pub samples: Option<usize>,
    /// Something other than a second run has judged it.
    pub has_other_judge: bool,
    pub lacks_reference: bool,
    /// The largest share of its derived bound that an error took.
    pub worst: f64,
    /// Which wrong answers would have passed the cases that count.
    pub looseness: Looseness,
    /// Whether the properties have passed each decoy, every time that it was tried.
    pub decoys: BTreeMap<Decoy, bool>,
}

impl Output {
    fn add(&mut self, evidence: &Evidence) {
        self.worths.add(evidence.worth);
        self.all.add(evidence);
        if evidence.worth.vacuity().is_none() {
            self.counted.add(evidence);
            self.looseness.join(evidence.looseness);
            self.has_other_judge |= !evidence.is_only_repeated;
        }
        self.worst = self.worst.max(evidence.worst);
        self.samples = self.samples.max(evidence.samples);
        self.has_property |= evidence.has_property;
        self.lacks_reference |= evidence.lacks_reference;
    }

    /// A property can check what the reference has no useful bound for.
    pub fn is_checked(&self) -> bool {
        self.worths.is_checked() || self.has_property && !self.lacks_reference
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Pass,
    NothingRan,
    /// Cases ran, but an output was checked in none.
    Unchecked,
}

#[derive(Default)]
pub(super) struct Account {
    /// The cases of each device, by its name. No repeat is among them.
    pub devices: BTreeMap<String, Tally>,
    pub repeats: usize,
    pub redrawn: usize,
    /// The cases that count, and were redrawn because their values were out of range. Cases of counts are left out: those
    /// are redrawn only to keep their sums exact, which hides no fault.
    pub shrunk: usize,
    /// The cases whose outputs were also held to the reference in f64.
    pub widened: usize,
    /// The architectures as whose PTX some case ran.
    pub targets: BTreeSet<ruda_test_sim::Target>,
    pub saved: usize,
    pub outputs: Vec<Output>,
    /// Whether each peer, and last any reference kernel, ever made other launches than the kernel's.
    pub peers_differ: Vec<bool>,
    /// What the launchers' kernels write, and nothing reads.
    pub unread: Vec<String>,
    /// Whether a closure ever asked for each scalar, and then each variant.
    pub reads: Vec<bool>,
    /// Whether a rule ever poisoned an element of each operand.
    pub poisoned: Vec<bool>,
    pub fates: HashMap<Choice, Fate>,
    /// What the kernels reached, and how often the launcher took each path that it names, in the cases that proved something.
    pub coverage: Coverage,
    pub paths: BTreeMap<String, usize>,
    /// The sizes of plane that were tried, where a kernel could have had several.
    pub plane_sizes: BTreeSet<u32>,
    /// The different cases that ran.
    pub cases: Vec<Case>,
    seen: HashSet<(String, u64)>,
    /// The number of cases that this shard tried, and the number that belong to other shards.
    entered: usize,
    elsewhere: usize,
}

/// Sets each flag that is set in `more`.
fn join_flags(flags: &mut Vec<bool>, more: &[bool]) {
    flags.resize(more.len().max(flags.len()), false);
    flags.iter_mut().zip(more).for_each(|(flag, more)| *flag |= more);
}

impl Account {
    pub fn new(space: &Space) -> Self {
        Self { outputs: space.outputs().map(|_| Output::default()).collect(), ..Self::default() }
    }

    /// Enters a case that did not fail.
    pub fn enter(&mut self, space: &Space, (case, origin): (&Case, &Origin), passed: &Passed) {
        self.entered += 1;
        self.saved += usize::from(matches!(origin, Origin::Saved(_)));
        join_flags(&mut self.reads, &passed.reads);
        join_flags(&mut self.poisoned, &passed.poisoned);
        let evidence = passed.shown.as_ref().map_or(&[][..], |shown| &shown.outputs);
        let vacuity = evidence.iter().map(|each| each.worth).max().and_then(Worth::vacuity);
        let refusal = passed.shown.as_ref().err().map(|refused| one_line(&refused.to_string()));
        for choice in choices(space, case) {
            let fate = self.fates.entry(choice).or_default();
            fate.outputs.resize(fate.outputs.len().max(evidence.len()), Worths::default());
            fate.outputs.iter_mut().zip(evidence).for_each(|(worths, each)| worths.add(each.worth));
            fate.excuse = refusal.clone().or(vacuity.map(String::from)).or(fate.excuse.take());
        }
        if !self.seen.insert((case.device.name.clone(), passed.identity)) {
            self.repeats += 1;
            return;
        }
        self.redrawn += usize::from(case.smaller > 0);
        let is_counted = case.has_values(space, &[Values::Counts, Values::SignedCounts]);
        self.shrunk += usize::from(
            case.smaller > 0 && !is_counted && passed.shown.is_ok() && vacuity.is_none(),
        );
        let tally = self.devices.entry(case.device.name.clone()).or_default();
        match (&passed.shown, vacuity) {
            (Err(refused), _) => *tally.refused.entry(refused.to_string()).or_default() += 1,
            (_, Some(why)) => *tally.vacuous.entry(why.into()).or_default() += 1,
            (_, None) => tally.passed += 1,
        }
        if let Ok(Shown { peers_differ, reach, .. }) = &passed.shown {
            join_flags(&mut self.peers_differ, peers_differ);
            self.cases.push(case.clone());
            // With an empty output, all there is to check is that nothing else is touched.
            let proves =
                vacuity.is_none() || evidence.iter().all(|each| each.worth == Worth::Empty);
            self.coverage.add(&reach.coverage, proves);
            for (name, &is_taken) in &reach.paths {
                *self.paths.entry(name.clone()).or_default() +=
                    usize::from(is_taken && vacuity.is_none());
            }
        }
        for (output, evidence) in self.outputs.iter_mut().zip(evidence) {
            output.add(evidence);
        }
    }

    /// Enters a case that has passed again with another size of plane, or with a constant planted. It counts only for what it reaches.
    pub fn enter_further(&mut self, case: Case, passed: &Passed) {
        let Ok(Shown { outputs, reach, .. }) = &passed.shown else { return };
        self.coverage
            .add(&reach.coverage, outputs.iter().any(|each| each.worth.vacuity().is_none()));
        self.plane_sizes.extend(case.plane_size);
        self.cases.push(case);
    }

    pub fn has_seen(&self, case: &Case, identity: u64) -> bool {
        self.seen.contains(&(case.device.name.clone(), identity))
    }

    /// Whether a decoy may yet turn out to pass in every case.
    pub fn wants(&self, output: usize, decoy: Decoy) -> bool {
        self.outputs[output].decoys.get(&decoy) != Some(&false)
    }

    pub fn enter_decoy(&mut self, (output, decoy, passed): (usize, Decoy, bool)) {
        *self.outputs[output].decoys.entry(decoy).or_insert(true) &= passed;
    }

    /// Enters a case that another shard runs.
    pub fn enter_elsewhere(&mut self, space: &Space, case: &Case) {
        self.elsewhere += 1;
        for choice in choices(space, case) {
            self.fates.entry(choice).or_default().is_elsewhere = true;
        }
    }

    /// The different cases that ran, passed and proved something.
    pub fn ran(&self) -> usize {
        self.devices.values().map(|tally| tally.passed as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.entered + self.elsewhere == 0
    }

    pub fn is_checked(&self, choice: &Choice) -> bool {
        self.fates.get(choice).is_some_and(Fate::is_checked)
    }

    pub fn verdict(&self) -> Verdict {
        match () {
            () if self.elsewhere > 0 && self.entered < SMALL_SHARD => Verdict::Pass,
            () if self.ran() == 0 => Verdict::NothingRan,
            // The cases that check an output may all be in other shards.
            () if self.elsewhere > 0 => Verdict::Pass,
            () if !self.outputs.iter().all(Output::is_checked) => Verdict::Unchecked,
            () => Verdict::Pass,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::declaration::Declared;

    /// The verdict on cases that are each worth this much for two outputs.
    fn verdict(cases: &[[Worth; 2]]) -> Verdict {
        let output =
            |name: &str| (name.to_owned(), Declared { operand: ["1"].into(), is_output: true });
        let space = Space { operands: vec![output("y"), output("z")], ..Space::default() };
        let case = Case::simplest(&space, crate::sim::clients().remove(0).into());
        let mut account = Account::new(&space);
        for (identity, worths) in (0..).zip(cases) {
            let outputs = worths.map(|worth| Evidence { worth, ..Evidence::default() }).into();
            let shown = Ok(Shown { outputs, ..Shown::default() });
            account.enter(
                &space,
                (&case, &Origin::Swept),
                &Passed { identity, reads: Vec::new(), poisoned: Vec::new(), shown },
            );
        }
        account.verdict()
    }

    #[test]
    fn each_output_needs_a_case_that_could_have_failed() {
        use Worth::{Empty, OutOfRange, Telling, TooLoose, Trivial};
        assert_eq!(verdict(&[]), Verdict::NothingRan);
        assert_eq!(verdict(&[[TooLoose, Empty]]), Verdict::NothingRan);
        assert_eq!(verdict(&[[Telling, TooLoose]]), Verdict::Unchecked);
        assert_eq!(verdict(&[[Telling, TooLoose], [Telling, Trivial]]), Verdict::Unchecked);
        assert_eq!(verdict(&[[Telling, OutOfRange]]), Verdict::Unchecked);
        assert_eq!(verdict(&[[OutOfRange, OutOfRange], [Telling, Trivial]]), Verdict::Pass);
        assert_eq!(verdict(&[[Telling, Empty], [Telling, Trivial]]), Verdict::Pass);
        assert_eq!(verdict(&[[Telling, TooLoose], [TooLoose, Telling]]), Verdict::Pass);
    }
}
