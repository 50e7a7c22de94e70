//! Holds a check's account against its declaration, and names what is missing from it.

use std::collections::{BTreeMap, BTreeSet};

use ruda_test_cubecl_host as host;
use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_tensor::Values;

use super::oracles::oracle_facts;
use crate::NoticeCode::{ChoiceUnchecked, DeclarationUnused, SweepShort, ValuesRedrawn};
use crate::check::account::{Account, Choice, Fate, Worths};
use crate::check::cases::{Devices, Sweep, Unreached, WhyUnreached, layout_name, values_name};
use crate::check::declaration::{LayoutChoice, Sizes};
use crate::check::judge::Worth;
use crate::check::trial::Trial;
use crate::notice::Facts;

/// The sizes that one line lists.
const LISTED_SIZES: usize = 8;

/// A sweep's account, with all that it is held against.
pub(in crate::check) struct Gaps<'g> {
    pub trial: &'g Trial<'g, 'g>,
    pub devices: &'g Devices,
    pub sweep: &'g Sweep,
    pub account: &'g Account,
    pub allowed: &'g [FindingKind],
}

/// `n=1, 2, 3 and 4 more`.
fn listed(name: &str, sizes: &BTreeSet<usize>) -> String {
    format!("{name}={}", ruda_test_words::first_few(sizes, LISTED_SIZES, ", "))
}

impl Gaps<'_> {
    /// The devices, dtypes, variants, scalars and aliases, each by its name.
    fn named_choices(&self) -> Vec<(Choice, String)> {
        let space = self.trial.space;
        let devices = self.devices.able.iter().map(|device| device.name.clone());
        let mut all: Vec<_> = devices.map(|name| (Choice::Device(name.clone()), name)).collect();
        all.extend(space.dtypes.iter().map(|&dtype| (Choice::Dtype(dtype), dtype.to_string())));
        for (variant, (name, values)) in space.variants.iter().enumerate() {
            for (value, (text, _)) in values.iter().enumerate() {
                all.push((Choice::Variant { variant, value }, format!("{name}={text}")));
            }
        }
        for (scalar, (name, values)) in space.scalars.iter().enumerate() {
            for value in values {
                let choice = Choice::Scalar { scalar, bits: value.to_bits() };
                all.push((choice, format!("{name}={value:?}")));
            }
        }
        all.extend(self.named_layouts().into_iter().filter(|(choice, _)| {
            matches!(choice, Choice::Layout { layout: LayoutChoice::InPlace(_), .. })
        }));
        all
    }

    /// Each layout of each operand, with its name.
    fn named_layouts(&self) -> Vec<(Choice, String)> {
        let (space, mut all) = (self.trial.space, Vec::new());
        for (operand, (name, declared)) in space.operands.iter().enumerate() {
            for layout in space.layouts_of(declared) {
                let text = format!("{name}={}", layout_name(space, declared, layout));
                all.push((Choice::Layout { operand, layout }, text));
            }
        }
        all
    }

    /// The devices on which a case ran.
    pub fn checked_devices(&self) -> Vec<String> {
        let names = self.devices.able.iter().map(|device| device.name.clone());
        names.filter(|name| self.account.is_checked(&Choice::Device(name.clone()))).collect()
    }

    /// What was declared, and is in no case that checked anything.
    pub fn missed(&self) -> Vec<String> {
        if self.account.is_empty() {
            return vec![
                "every case; the constraints, the devices' dtypes or the budget leave none".into(),
            ];
        }
        let unchecked =
            self.named_choices().into_iter().filter(|(choice, _)| !self.account.is_checked(choice));
        let mut missed: Vec<String> = unchecked.map(|(_, name)| name).collect();
        if self.account.ran() > 0 {
            let dims = self.trial.space.dims.iter().enumerate();
            missed
                .extend(dims.flat_map(|(dim, (name, sizes))| self.missed_sizes(dim, name, sizes)));
        }
        missed
    }

    /// The sizes of a dim that were in a case, and whether each was checked.
    fn tried_sizes(&self, dim: usize) -> BTreeMap<usize, Result<(), &str>> {
        let is_checked = |fate: &Fate| {
            // With an empty output, all there is to check is that nothing else is touched.
            let is_empty = |worths: &Worths| worths.0.keys().eq([&Worth::Empty]);
            fate.is_checked() || !fate.outputs.is_empty() && fate.outputs.iter().all(is_empty)
        };
        let sizes = self.account.fates.iter().filter_map(|(choice, each)| match *choice {
            Choice::Size { dim: other, size } if other == dim => {
                let excuse = each.excuse.as_deref().unwrap_or("it proved nothing");
                Some((size, if is_checked(each) { Ok(()) } else { Err(excuse) }))
            }
            _ => None,
        });
        sizes.collect()
    }

    /// The sizes that were asked for by name and not checked, grouped by reason. For a range, those
    /// past the largest that was checked, if that leaves out more than half of it.
    fn missed_sizes(&self, dim: usize, name: &str, sizes: &Sizes) -> Vec<String> {
        let tried = self.tried_sizes(dim);
        let mut groups: BTreeMap<(String, String), BTreeSet<usize>> = BTreeMap::new();
        for Unreached { size, device, why, .. } in
            self.sweep.unreached.iter().filter(|each| each.dim == dim)
        {
            let why = match why {
                WhyUnreached::Budget => format!("the budget is {} cases", self.sweep.budget),
                WhyUnreached::Excluded(exclusion) => exclusion.to_string(),
            };
            if device.is_some() || tried.get(size) != Some(&Ok(())) {
                let place = device.as_ref().map_or(String::new(), |device| format!(" on {device}"));
                groups.entry((place, why)).or_default().insert(*size);
            }
        }
        let large: BTreeSet<usize> = sizes.large_tier().collect();
        let usual = || tried.iter().filter(|(size, _)| !large.contains(size));
        let checked = usual().rfind(|(_, fate)| fate.is_ok()).map_or(0, |(&size, _)| size);
        let is_short = sizes.is_under_half(checked);
        for (&size, fate) in &tried {
            let is_named = sizes.is_listed() || sizes.is_dense || large.contains(&size);
            if let Err(why) = fate
                && (is_named || size > checked && is_short)
            {
                groups.entry((String::new(), (*why).into())).or_default().insert(size);
            }
        }
        groups
            .iter()
            .map(|((place, why), sizes)| format!("{}{place} ({why})", listed(name, sizes)))
            .collect()
    }

    /// What a kernel could be given, but was not declared.
    pub fn not_tried(&self) -> Vec<String> {
        let (space, mut lines) = (self.trial.space, Vec::new());
        let lacking = |layout: LayoutChoice, is_wanted: &dyn Fn(usize) -> bool| {
            let operands = space.operands.iter().filter(|(_, each)| {
                is_wanted(each.operand.shape.len()) && !space.layouts_of(each).contains(&layout)
            });
            Some(Vec::from_iter(operands.map(|(name, _)| &**name)).join(", "))
                .filter(|names| !names.is_empty())
        };
        let packed = lacking(LayoutChoice::Offset, &|_| true);
        lines.extend(packed.map(|names| format!("`Layouts::Any` for {names}")));
        // A shader never meets CUDA's padding.
        let vectors =
            lacking(LayoutChoice::Pitched, &|rank| rank == 1 && space.hand_written.get().is_none());
        lines.extend(vectors.map(|names| {
            format!("padding after {names}, as on CUDA, which `Layouts::Pitched` asks for")
        }));
        let is_tried = |values: Values| self.account.is_checked(&Choice::Values(values));
        let kinds = Values::ALL.iter().filter(|&&values| match values {
            // These two are each for one class of dtypes, and stand in for each other.
            Values::Subnormal | Values::AllBits => {
                !is_tried(Values::Subnormal) && !is_tried(Values::AllBits)
            }
            _ => !is_tried(values),
        });
        let kinds: Vec<&str> = kinds.map(|&values| values_name(values)).collect();
        if !kinds.is_empty() && space.operands.iter().any(|(_, each)| each.is_swept()) {
            lines.push(format!("values that are {}", kinds.join(", ")));
        }
        let is_special = |choice: &Choice| {
            matches!(choice, Choice::Special(_)) && self.account.is_checked(choice)
        };
        let empty = self.account.fates.get(&Choice::EmptyAxis);
        let simulated =
            self.devices.able.iter().filter(|device| host::is_simulated(&device.client)).count();
        let others = [
            ("infinities and NaN", self.account.fates.keys().any(is_special)),
            ("empty axes", empty.is_some_and(|fate| fate.is_elsewhere || !fate.outputs.is_empty())),
            ("very large sizes", space.is_large()),
            (
                "compiling to WGSL, as `validate-wgsl` is off",
                host::VALIDATES_WGSL || simulated == 0,
            ),
            ("the simulator, which alone finds races", simulated > 0),
            (
                "guards around the outputs that the launcher allocates",
                simulated > 0 || !self.trial.kernel.returns_outputs,
            ),
        ];
        lines.extend(
            others.into_iter().filter(|(_, is_tried)| !is_tried).map(|(what, _)| what.into()),
        );
        if simulated > 0 {
            lines.extend(
                self.allowed.iter().map(|kind| format!("the finding `{kind}`, which is allowed")),
            );
        }
        lines.extend(self.devices.lacks());
        lines
    }

    /// What the sweep did not check, beside the choices that it [`missed`](Self::missed) altogether.
    pub fn facts(&self) -> Facts {
        let (Trial { space, .. }, account, sweep) = (self.trial, self.account, self.sweep);
        if account.ran() == 0 {
            return Facts::new();
        }
        let mut facts = oracle_facts(self.trial, account);
        for (at, (_, name)) in space.outputs().enumerate() {
            facts.extend(self.output_gap(at, name).map(|gap| (ChoiceUnchecked, gap)));
        }
        let names =
            space.scalars.iter().map(|it| &it.0).chain(space.variants.iter().map(|it| &it.0));
        for (name, _) in names.zip(&account.reads).filter(|(_, is_read)| !**is_read) {
            let fact = format!("nothing reads `{name}`, so its values change no case");
            facts.push((DeclarationUnused, fact));
        }
        for (dim, (name, sizes)) in space.dims.iter().enumerate() {
            let has_choice = !sizes.is_listed() && sizes.all().nth(1).is_some() && sweep.budget > 1;
            if let (true, [size]) =
                (has_choice, &Vec::from_iter(self.tried_sizes(dim).into_keys())[..])
            {
                facts.push((ChoiceUnchecked, format!("every case has {name}={size}")));
            }
        }
        let (budget, found) = (sweep.budget, sweep.budget - sweep.unspent);
        let short = [
            (found < budget).then(|| format!("only {found} of {budget} cases were found that meet the constraints")),
            self.beyond_budget(),
            sweep.lacks_corner.then(|| "no case has every dim at its greatest, as that is too large; if the kernel never gets it, say so with `.constraint(..)`".into()),
        ];
        facts.extend(short.into_iter().flatten().map(|fact| (SweepShort, fact)));
        let (shrunk, ran) = (account.shrunk, account.ran());
        if 2 * shrunk > ran {
            let fact =
                format!("{shrunk} of its {ran} cases were redrawn smaller, to stay in range");
            facts.push((ValuesRedrawn, fact));
        }
        facts
    }

    /// The sizes and layouts that no case had, where the budget is too small for them all.
    fn beyond_budget(&self) -> Option<String> {
        let (space, Sweep { budget, choices, .. }) = (self.trial.space, self.sweep);
        let is_untried = |choice| !self.account.fates.contains_key(&choice);
        let mut untried = Vec::new();
        for (dim, (name, sizes)) in
            space.dims.iter().enumerate().filter(|(_, dim)| !dim.1.is_listed())
        {
            let sizes =
                sizes.swept().into_iter().filter(|&size| is_untried(Choice::Size { dim, size }));
            let sizes: BTreeSet<usize> = sizes.collect();
            untried.extend((!sizes.is_empty()).then(|| listed(name, &sizes)));
        }
        let layouts = self.named_layouts().into_iter();
        untried.extend(layouts.filter_map(|(choice, name)| is_untried(choice).then_some(name)));
        ((1..*choices).contains(budget) && !untried.is_empty())
            .then(|| format!("a budget of {budget} is too small to try {}", untried.join("; ")))
    }

    /// The choices with which an output was never checked, though another was.
    fn output_gap(&self, at: usize, name: &str) -> Option<String> {
        let is_gap = |choice: &Choice| {
            self.account.fates.get(choice).is_some_and(|fate| {
                fate.is_checked() && !fate.is_elsewhere && !fate.outputs[at].is_checked()
            })
        };
        let gaps = self.named_choices().into_iter().filter(|(choice, _)| is_gap(choice));
        let gaps = Vec::from_iter(gaps.map(|(_, name)| name));
        (self.account.outputs[at].worths.is_checked() && !gaps.is_empty())
            .then(|| format!("`{name}` was never checked with {}", gaps.join(", ")))
    }
}
