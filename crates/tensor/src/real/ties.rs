//! A gradient that is lost at a tie.
//!
//! Each of several tied inputs may get anything from none of the gradient to all of it, so no bound on one element can
//! tell that all got none. This follows ties between inputs, their negations and their magnitudes, and misses others.

use std::collections::BTreeMap;

use super::oracle::storing;
use super::tape::{Entry, Node, Step, Tape};
use super::tensor::Tie;
use super::{Format, Real, RealTensor};
use crate::Tensor;
use crate::layout::unravel;

/// By entry, an input that it equals but for its sign. The inputs are the first entries.
pub(super) fn inputs_of(tape: &Tape) -> Vec<Option<usize>> {
    let mut inputs: Vec<Option<usize>> = Vec::with_capacity(tape.entries.len());
    for (at, entry) in tape.entries.iter().enumerate() {
        let of = |node: Node| inputs[tape.position(node)?];
        inputs.push(match *entry {
            Entry::Input => Some(at),
            Entry::Negation(node) => of(node),
            Entry::Either([a, b]) => of(b).and(of(a)),
            Entry::Step(Step::Abs, first) => Some(tape.operands[first as usize])
                .filter(|x| x.value != 0.0)
                .and_then(|x| of(x.node)),
            _ => None,
        });
    }
    inputs
}

/// The groups that these `pairs` of inputs make, each with the bound of the gradient that comes to it.
/// `shared` is the gradient, and `lost` what it is if they pass on nothing.
pub(super) fn ties(
    pairs: &[([usize; 2], f64)],
    at: &[Real],
    [shared, lost]: [&[Real]; 2],
) -> Vec<Tie> {
    let mut parents = Vec::from_iter(0..at.len());
    let root = |parents: &mut [usize], mut input: usize| {
        while parents[input] != input {
            parents[input] = parents[parents[input]];
            input = parents[input];
        }
        input
    };
    for (pair, _) in pairs {
        let [a, b] = pair.map(|input| root(&mut parents, input));
        parents[a] = b;
    }
    let mut members = Vec::from_iter(pairs.iter().flat_map(|pair| pair.0));
    members.sort_unstable();
    members.dedup();
    let mut groups: BTreeMap<usize, Tie> = BTreeMap::new();
    for input in members {
        let empty = Tie { members: Vec::new(), loss: 0.0 };
        let tie = groups.entry(root(&mut parents, input)).or_insert(empty);
        // Moving each away from zero keeps them tied, so every right choice gives this total.
        let sign = if at[input].value < 0.0 { -1.0 } else { 1.0 };
        tie.loss += sign * (shared[input].value - lost[input].value);
        tie.members.push((input, lost[input]));
    }
    // What comes to a tie may rightly be zero, as from a kink after it.
    for &([input, _], bound) in pairs {
        let tie = groups.entry(root(&mut parents, input));
        tie.and_modify(|tie| tie.loss = (tie.loss.abs() - bound).max(0.0));
    }
    groups.into_values().collect()
}

/// The indices of tied elements to none of which `got` passes their gradient, if there are such.
pub fn lost_tie(reference: &RealTensor, got: &Tensor) -> Option<Vec<Vec<usize>>> {
    let format = Format::of(got.dtype()).filter(|_| !reference.ties.is_empty())?;
    let (values, room) = (got.to_f64(), |lost: &Real| lost.bound() + storing(lost, format, false));
    let is_lost = |Tie { members, loss }: &&Tie| {
        // Where the gradients cancel, their own rounding is all that there is to lose.
        let noise = |&(at, lost): &(usize, Real)| {
            let size = reference.elements()[at].bound() + lost.value.abs();
            2.0 * room(&lost) + 8.0 * format.epsilon() * size + format.least_normal()
        };
        loss.abs() > members.iter().map(noise).sum::<f64>()
            && members.iter().all(|(at, lost)| (values[*at] - lost.value).abs() <= room(lost))
    };
    let tie = reference.ties.iter().find(is_lost)?;
    Some(tie.members.iter().map(|&(at, _)| unravel(got.shape(), at)).collect())
}
