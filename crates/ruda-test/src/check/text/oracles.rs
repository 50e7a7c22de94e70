//! The notices about a check's oracles: what they left unjudged, and which wrong answers they would have passed.

use crate::NoticeCode::*;
use crate::check::account::{Account, Output};
use crate::check::judge::Worth;
use crate::check::trial::Trial;
use crate::notice::Facts;

/// An output gets a notice if more than this share of its elements had no bound, in the cases that count. Where terms
/// cancel or overflow, a sweep of a right kernel leaves a few hundredths.
const NOTABLY_UNBOUNDED: f64 = 0.05;
/// An output gets a notice if more than this share of its elements were `Real::ANY`.
const MOSTLY_FREE: f64 = 0.9;
/// A random output gets a notice if no case had this many samples. With them, a share that is off by 6% shows.
const MANY_SAMPLES: usize = 4096;

/// The notices about the oracles. They need no sweep, so a timed case gets them too.
pub(in crate::check) fn oracle_facts(
    Trial { space, peers, .. }: &Trial,
    account: &Account,
) -> Facts {
    let mut facts = Facts::new();
    for ((_, name), output) in
        space.outputs().zip(&account.outputs).filter(|(_, it)| it.is_checked())
    {
        let own = output_facts(output, account.outputs.len() > 1).into_iter();
        facts.extend(own.map(|(code, fact)| (code, format!("`{name}` {fact}"))));
    }
    for ((name, declared), &was_poisoned) in space.operands.iter().zip(&account.poisoned) {
        if declared.operand.poison.is_some() && !was_poisoned {
            facts.push((DeclarationUnused, format!("the rule of `{name}` poisoned no element")));
        }
    }
    let others = peers.iter().map(|peer| peer.title()).chain(["the reference kernel".into()]);
    for (other, _) in others.zip(&account.peers_differ).filter(|(_, differs)| !**differs) {
        let fact = format!("{other} made the very same launches as the kernel");
        facts.push((SelfCompared, fact));
    }
    let unread = account.unread.iter();
    facts.extend(unread.map(|write| {
        (OutputUnjudged, format!("{write}, which is no declared output, and nothing reads it"))
    }));
    facts
}

/// The notices about one output. Each text is worded to follow the output's name.
fn output_facts(output: &Output, has_others: bool) -> Facts {
    let (worths, unbounded, free) = (&output.worths, output.counted.unbounded(), output.all.free());
    let (vacuous, cases) =
        (worths.vacuous().values().sum::<usize>(), worths.0.values().sum::<usize>());
    let (is_checked, mut facts) = (worths.is_checked(), Facts::new());
    if !is_checked {
        let fact = "was judged only by a property, as the reference proved nothing of it";
        facts.push((NothingCompared, fact.into()));
    } else if has_others && 2 * vacuous > cases {
        facts.push((NothingCompared, format!("proved nothing in {vacuous} of {cases} cases")));
    }
    if unbounded > NOTABLY_UNBOUNDED {
        let share = 100.0 * unbounded;
        let fact = format!("had no bound on {share:.0}% of its elements, in the cases that count");
        facts.push((ElementsUnbounded, fact));
    }
    if free > MOSTLY_FREE {
        let fact = format!("was `Real::ANY` in {:.0}% of its elements", 100.0 * free);
        facts.push((ElementsUnbounded, fact));
    }
    if let Some(samples @ ..MANY_SAMPLES) = output.samples {
        let fact =
            format!("gave at most {samples} samples in one case, which show only a gross fault");
        facts.push((FewSamples, fact));
    }
    if is_checked && !output.has_other_judge {
        facts.push((SelfCompared, "was compared only with a second run".into()));
    }
    if is_checked && !worths.has(Worth::Telling) {
        let fact = "had only one right answer in every case, such as all zeros";
        facts.push((ZerosPass, fact.into()));
    }
    // A property may reject what the reference lets pass.
    // With no reference, the starting values are known to pass only if the kernel left them, and the property saw that.
    let has_passed = |code| !output.has_property || output.lacks_reference && code == StartPasses;
    let survivor = output.looseness.notice().filter(|&(code, _)| has_passed(code));
    facts.extend(survivor.map(|(code, fact)| (code, fact.into())));
    if let Some((decoy, _)) = output.decoys.iter().find(|(_, passes)| **passes) {
        let fact = format!("is judged only by properties, which also hold of {}", decoy.title());
        facts.push((DecoyPasses, fact));
    }
    facts
}
