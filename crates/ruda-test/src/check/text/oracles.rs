//! The notices about a check's oracles: what they left unjudged, and which wrong answers they would have passed.

use crate::NoticeCode::{self, *};
use crate::check::account::{Account, Output};
use crate::check::judge::Worth;
use crate::check::trial::Trial;
use crate::notice::Facts;

/// An output gets a notice if more than this share of its elements had no bound, in the cases that count. Where terms
/// cancel or overflow, a sweep of a right kernel leaves a few hundredths.
const NOTABLY_UNBOUNDED: f64 = 0.05;
/// It gets one if more than this share of its elements were `Real::ANY`.
const MOSTLY_FREE: f64 = 0.9;
/// It gets one if it is random, and no case had this many samples. With them, a share that is off by 6% shows.
const MANY_SAMPLES: usize = 4096;

/// The facts that one case can show as well as a sweep.
pub(in crate::check) fn oracle_facts(
    Trial { space, peers, .. }: &Trial,
    account: &Account,
) -> Facts {
    let mut facts = Facts::new();
    for ((_, name), output) in
        space.outputs().zip(&account.outputs).filter(|(_, it)| it.is_checked())
    {
        let own = output_facts(output, account.outputs.len() > 1).into_iter().flatten();
        facts.extend(own.map(|(code, fact)| (code, format!("`{name}` {fact}"))));
    }
    for ((name, declared), &was_poisoned) in space.operands.iter().zip(&account.poisoned) {
        if declared.operand.poison.is_some() && !was_poisoned {
            facts.push((DeclarationUnused, format!("the rule of `{name}` poisoned no element")));
        }
    }
    for (peer, _) in peers.iter().zip(&account.peers_differ).filter(|(_, differs)| !**differs) {
        facts.push((
            SelfCompared,
            format!("{} made the very same launches as the kernel", peer.title()),
        ));
    }
    let unread = account.unread.iter();
    facts.extend(unread.map(|write| {
        (OutputUnjudged, format!("{write}, which is no declared output, and nothing reads it"))
    }));
    facts
}

/// Each fact follows the output's name.
fn output_facts(output: &Output, has_others: bool) -> [Option<(NoticeCode, String)>; 8] {
    let (worths, unbounded, free) = (&output.worths, output.counted.unbounded(), output.all.free());
    let (vacuous, cases) =
        (worths.vacuous().values().sum::<usize>(), worths.0.values().sum::<usize>());
    let is_checked = worths.is_checked();
    let decoy = output.decoys.iter().find(|(_, passes)| **passes).map(|(decoy, _)| decoy.title());
    // A property may reject what the reference lets pass.
    let survivor =
        output.looseness.notice().filter(|_| output.lacks_reference || !output.has_property);
    [
        match is_checked {
            true => (has_others && 2 * vacuous > cases).then(|| {
                (NothingCompared, format!("proved nothing in {vacuous} of {cases} cases"))
            }),
            false => Some((
                NothingCompared,
                "was judged only by a property, as the reference proved nothing of it".into(),
            )),
        },
        (unbounded > NOTABLY_UNBOUNDED).then(|| {
            (
                ElementsUnbounded,
                format!(
                    "had no bound on {:.0}% of its elements, in the cases that count",
                    100.0 * unbounded
                ),
            )
        }),
        (free > MOSTLY_FREE).then(|| {
            (ElementsUnbounded, format!("was `Real::ANY` in {:.0}% of its elements", 100.0 * free))
        }),
        (output.samples.filter(|&samples| samples < MANY_SAMPLES)).map(|samples| {
            (
                FewSamples,
                format!(
                    "gave at most {samples} samples in one case, which show only a gross fault"
                ),
            )
        }),
        (is_checked && !output.has_other_judge)
            .then(|| (SelfCompared, "was compared only with a second run".into())),
        (is_checked && !worths.has(Worth::Telling)).then(|| {
            (ZerosPass, "had only one right answer in every case, such as all zeros".into())
        }),
        survivor.map(|(code, fact)| (code, fact.into())),
        decoy.map(|decoy| {
            (DecoyPasses, format!("is judged only by properties, which also hold of {decoy}"))
        }),
    ]
}
