//! Names the oracles that passed, but would have passed a wrong kernel too.

use ruda_test_tensor::brief;

use crate::check::account::{Account, Output};
use crate::check::judge::Worth;
use crate::check::trial::{Opinion, Trial};
use crate::leniency::WIDE_SHARE;

/// An output gets a notice if more than this share of its elements had no bound, in cases that count.
const NOTABLY_UNBOUNDED: f64 = 0.05;
/// It gets one if a tolerance has passed an error of more than this many times the derived bound.
const FAR_PAST_ITS_BOUND: f64 = 2.0;
/// It gets one if its bound was wide, or its error large, in more than one of this many cases that
/// count. Where terms cancel, either is so now and then.
const LOOSE_ONE_IN: usize = 5;

/// It gets one if more than this share of its elements were `Real::ANY`.
const MOSTLY_FREE: f64 = 0.9;
/// It gets one if it is random, and no case had this many samples. With them, a share that is off by 6% shows.
const MANY_SAMPLES: usize = 4096;

/// The doubts that one case can raise as well as a sweep.
pub(in crate::check) fn oracle_doubts(
    Trial { space, peers, oracles, .. }: &Trial,
    account: &Account,
) -> Vec<String> {
    let mut doubts = Vec::new();
    for ((_, name), output) in space.outputs().zip(&account.outputs) {
        let own = output_doubts(output, account.outputs.len() > 1);
        doubts.extend(own.iter().map(|doubt| format!("`{name}` {doubt}")));
    }
    let unpoisoned = space
        .operands
        .iter()
        .zip(&account.poisoned)
        .filter(|((_, each), was)| each.operand.poison.is_some() && !**was);
    doubts.extend(
        unpoisoned.map(|((name, _), _)| format!("the rule of `{name}` poisoned no element")),
    );
    let is_alone = !oracles.has_reference();
    doubts.extend(peers.iter().zip(&account.peers).filter_map(|(peer, opinion)| {
        let how = match opinion {
            Opinion::Same => "made the very same launches as the kernel, so it is no second opinion",
            Opinion::SameFunctions if is_alone => {
                "launches only functions that the kernel does too, so a fault that both share passes"
            }
            _ => return None,
        };
        Some(format!("{} {how}", peer.title()))
    }));
    let unread = account.unread.iter();
    doubts.extend(
        unread.map(|write| format!("{write}, which is no declared output, and nothing reads it")),
    );
    doubts
}

fn output_doubts(output: &Output, has_others: bool) -> Vec<String> {
    if !output.is_checked() {
        return Vec::new();
    }
    let (worths, held) = (&output.worths, output.held);
    let constant = held.and_then(|held| held.range).filter(|[least, greatest]| least == greatest);
    let share = output.counted.unbounded();
    let vacuous = worths.vacuous().values().sum::<usize>();
    let cases = worths.0.values().sum::<usize>();
    let counted = cases - vacuous;
    let decoy = output.decoys.iter().find(|(_, passes)| **passes).map(|(decoy, _)| decoy.title());
    let doubts = [
            (
                !worths.is_checked(),
                "was judged only by a property; the reference proved nothing of it".into(),
            ),
            (
                worths.is_checked() && has_others && 2 * vacuous > cases,
                format!("proved nothing in {vacuous} of {cases} cases"),
            ),
            (
                share > NOTABLY_UNBOUNDED,
                format!(
                    "had no bound on {:.0}% of its elements, in the cases that count as run",
                    100.0 * share
                ),
            ),
            (
                output.all.free() > MOSTLY_FREE,
                format!("was `Real::ANY` in {:.0}% of its elements", 100.0 * output.all.free()),
            ),
            (
                output.samples.is_some_and(|samples| samples < MANY_SAMPLES),
                format!("gave at most {} samples in one case, which show only a gross fault of their distribution", output.samples.unwrap_or(0)),
            ),
            (
                held.is_none() && worths.is_checked() && !worths.has(Worth::Telling),
                "had only one right answer in every case, such as all zeros".into(),
            ),
            (
                worths.is_checked() && !output.has_other_judge,
                "was compared only with a second run, which the same wrong value passes".into(),
            ),
            (
                held.is_some_and(|held| held.has_new_nan),
                "held NaN from finite inputs, and nothing objected".into(),
            ),
            (
                held.is_some_and(|held| !held.has_changed),
                "was left as it started in every case".into(),
            ),
            (
                constant.is_some() && output.all.count > 1,
                format!("held no number but {} in any case", constant.unwrap_or_default()[0]),
            ),
            (
                output.worst > FAR_PAST_ITS_BOUND,
                format!("has an error of {} times its derived bound; only the tolerance passes it", brief(output.worst.round())),
            ),
            (
                output.worst <= FAR_PAST_ITS_BOUND && output.far * LOOSE_ONE_IN > counted,
                format!("passed with an error that is a lot for rounding, in {} of {counted} cases", output.far),
            ),
            (
                output.wide * LOOSE_ONE_IN > counted,
                format!(
                    "was allowed to be off by over {:.0}% of its largest value, in {} of {counted} cases",
                    100.0 * WIDE_SHARE,
                    output.wide
                ),
            ),
            (
                output.rejects_start == Some(false),
                "would pass with the values that it starts with, so a kernel that did nothing would too".into(),
            ),
            (
                output.reads_zeros == Some(true),
                "starts from zeros in every case, though the reference builds on it; `.accumulates()` gives it values".into(),
            ),
            (
                decoy.is_some(),
                format!("is judged only by properties, which also hold of {}", decoy.unwrap_or_default()),
            ),
        ];
    doubts.into_iter().filter(|doubt| doubt.0).map(|doubt| doubt.1).collect()
}
