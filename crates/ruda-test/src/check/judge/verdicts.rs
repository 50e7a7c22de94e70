//! Outputs against the reference and the properties, and against another launch's.

use ruda_test_tensor::oracle::{self, Duty, Target};
use ruda_test_tensor::{TensorFilter, Tolerance, compare};

use super::{Evidence, Expectation, Worth};
use crate::HostData;
use crate::check::declaration::{Breach, Expected, Oracles};
use crate::check::defect::{Defect, FailureKind, catch_panic};
use crate::check::inputs::{Inputs, Slot};
use crate::element::host_dtype;
use crate::looseness::{Looseness, Survival};
use crate::running::Diff;

fn shape_defect(text: String) -> Defect {
    Defect::new(FailureKind::Shape, text)
}

/// Judges one launch's outputs by themselves, and gives the evidence of each. The counts of roundings include
/// those of `earlier` launches.
pub(in crate::check) fn against_oracles(
    oracles: &Oracles,
    inputs: &Inputs,
    expectation: &Expectation,
    outputs: &[HostData],
    earlier: &[Evidence],
) -> Result<Vec<Evidence>, Defect> {
    expectation.misfit(inputs).map_or(Ok(()), |text| Err(shape_defect(text)))?;
    let mut all = Vec::new();
    for (number, (slot, got)) in inputs.outputs().zip(outputs).enumerate() {
        let Slot { name, form, .. } = slot;
        let (shape, dtype) = form.unpacked();
        if got.shape() != shape || host_dtype(dtype).ok() != Some(got.0.dtype()) {
            let (given, declared) = ((got.dtype(), got.shape()), (form.dtype, &form.shape));
            return Err(shape_defect(format!(
                "the launcher returned `{name}` as {} {:?}, but it is declared as {} {:?}",
                given.0, given.1, declared.0, declared.1
            )));
        }
        let blank = Evidence { elements: got.len(), ..Evidence::default() };
        let (mut looseness, start) =
            (Looseness::default(), inputs.slots[slot.owner].data.as_ref().map(|it| &it.0));
        all.push(match &expectation.outputs {
            None if got.is_empty() => Evidence { worth: Worth::Empty, ..blank },
            None => {
                // With no reference, the starting values are known to pass only if the kernel left them unchanged.
                looseness.start = match start {
                    None => Survival::Untried,
                    Some(start) if start.is_identical(&got.0) => Survival::Passed,
                    Some(_) => Survival::Rejected,
                };
                Evidence { lacks_reference: true, looseness, ..blank }
            }
            Some(_) if !expectation.is_in_range => Evidence { worth: Worth::OutOfRange, ..blank },
            Some(expected) => {
                let got = &arranged(slot, &expected[number], got);
                let mut roundings =
                    earlier.get(number).map(|each| each.roundings.clone()).unwrap_or_default();
                let derived =
                    expected[number].bounded().filter(|_| slot.tolerance(oracles).is_none());
                if let Some(tensor) = derived {
                    roundings.add(tensor, &got.0);
                }
                let target =
                    target(oracles, slot, &expected[number], got, roundings.are_truncated())?;
                let duties = expectation.duties[number].iter().flatten();
                let free = duties.filter(|&&duty| duty == Duty::Any).count();
                agree(FailureKind::WrongValues, name, got, &target)?;
                if let Some(tied) = derived.and_then(|tensor| oracle::lost_tie(tensor, &got.0)) {
                    return Err(lost_gradient(name, tied));
                }
                looseness.add(got.0.dtype(), (&target.expected, &target.tolerance), start);
                // For an output in place, the input may rightly be the answer. But an output with data of its own is
                // there to be changed, so starting values that are exactly right count as a wrong answer that passed.
                if slot.data.is_some() {
                    looseness.start = looseness.start.max(Survival::Passed);
                }
                let Target { proof, unbounded, worst, .. } = target;
                let worth = proof.into();
                Evidence { worth, unbounded, free, roundings, worst, looseness, ..blank }
            }
        });
    }
    // A tolerance can pass an error that is past its derived bound. If the reference computes in plain f64, its bounds
    // mean nothing, so the error's share of them is not reported.
    let drops_bounds = || catch_panic(|| expectation.drops_bounds(oracles, inputs));
    if all.iter().any(|evidence| evidence.worst > 1.0) && drops_bounds() != Ok(false) {
        all.iter_mut().for_each(|evidence| evidence.worst = 0.0);
    }
    if expectation.is_in_range && !oracles.properties.is_empty() {
        let reads = properties(oracles, inputs, expectation, outputs)?;
        for ((evidence, got), is_read) in all.iter_mut().zip(outputs).zip(reads) {
            // Many a property holds of NaN or of an infinity by accident.
            let statistics = got.0.statistics();
            evidence.has_property = is_read && statistics.finite.is_some();
            if is_read && evidence.lacks_reference {
                evidence.worth = match statistics.finite {
                    Some(_) => Worth::Telling,
                    None if statistics.infinite == 0 => Worth::OnlyNan,
                    None => Worth::NotFinite,
                };
            }
        }
    }
    Ok(all)
}

fn lost_gradient(name: &str, tied: Vec<Vec<usize>>) -> Defect {
    let (first, last, count) = (&tied[0], &tied[tied.len() - 1], tied.len());
    let text = format!(
        "`{name}`: {count} elements tie in the forward pass, from {first:?} to {last:?}, and none of them gets the gradient"
    );
    let element = Some(Box::new((name.into(), first.clone())));
    Defect { element, ..Defect::new(FailureKind::WrongValues, text) }
}

/// An output in the order in which it is compared.
fn arranged(slot: &Slot, expected: &Expected, got: &HostData) -> HostData {
    HostData(match expected {
        _ if !slot.is_unordered => got.0.clone(),
        Expected::Bounded(tensor) => oracle::in_order_of(&got.0, tensor),
        Expected::Ranked(ranking) => oracle::in_order_of_ranking(&got.0, ranking),
        Expected::Plain(host) => oracle::in_order_of_values(&got.0, &host.0),
    })
}

fn target(
    oracles: &Oracles,
    slot @ Slot { name, .. }: &Slot,
    expected: &Expected,
    got: &HostData,
    truncates: bool,
) -> Result<Target, Defect> {
    let (own, dtype) = (slot.tolerance(oracles).map(|tolerance| &tolerance.0), got.0.dtype());
    Ok(match expected {
        Expected::Bounded(tensor) => Target::bounded(tensor, &got.0, own, truncates),
        Expected::Ranked(ranking) => Target::ranked(ranking, &got.0),
        Expected::Plain(host) if own.is_none() && dtype.is_float() && host.0.dtype() != dtype => {
            return Err(shape_defect(format!(
                "the reference for `{name}` is plain {}, which carries no bound; add `.tolerance(..)`, or compute it with `ruda_test::reference`",
                host.dtype()
            )));
        }
        Expected::Plain(host) => {
            let tolerance = own.cloned().unwrap_or(Tolerance::Epsilon(0.0));
            Target::plain(host.0.reshaped(got.shape()), dtype, tolerance)
        }
    })
}

/// Fails if a property does not hold. Otherwise says, for each output, whether a property read it.
pub(in crate::check) fn properties(
    oracles: &Oracles,
    inputs: &Inputs,
    expectation: &Expectation,
    outputs: &[HostData],
) -> Result<Vec<bool>, Defect> {
    let tensors = inputs.reals(outputs, |host| oracle::input(&host.0, expectation.arithmetic));
    for (name, holds) in &oracles.properties {
        let (text, element) = match catch_panic(|| holds(&tensors)) {
            Ok(Ok(())) => continue,
            Ok(Err(Breach { why, element })) => {
                (format!("`{name}` does not hold{why}"), element.map(Box::new))
            }
            Err(panic) => (format!("`{name}` {panic}"), None),
        };
        let defect = Defect::new(FailureKind::Property, text);
        return Err(Defect { element, outputs: outputs.into(), ..defect });
    }
    Ok(tensors.tensors.reads().take(outputs.len()).collect())
}

/// Judges a peer's outputs against the kernel's, and gives what that proves of each. An output that has no
/// `tolerance` is not compared.
pub(in crate::check) fn against_kernel(
    inputs: &Inputs,
    tolerance: impl Fn(&Slot) -> Option<Tolerance>,
    kernel: &[HostData],
    peer: &[HostData],
) -> Result<Vec<(Worth, Looseness)>, Defect> {
    let judge = |((slot, expected), got): ((&Slot, &HostData), &HostData)| {
        let Some(tolerance) = tolerance(slot) else {
            return Ok((Worth::Unjudged, Looseness::default()));
        };
        let [expected, got] = [expected, got].map(|host| {
            if slot.is_unordered { HostData(oracle::sorted(&host.0)) } else { host.clone() }
        });
        let target = Target::plain(expected.0.clone(), got.0.dtype(), tolerance.clone());
        agree(FailureKind::Disagreement, &slot.name, &got, &target)?;
        let mut looseness = Looseness::default();
        looseness.add(got.0.dtype(), (&expected.0, &tolerance), None);
        Ok((target.proof.into(), looseness))
    };
    inputs.outputs().zip(kernel).zip(peer).map(judge).collect()
}

pub(in crate::check) fn agree(
    kind: FailureKind,
    name: &str,
    got: &HostData,
    target: &Target,
) -> Result<(), Defect> {
    let Target { expected, tolerance, .. } = target;
    let comparison = compare(&got.0, expected, tolerance, &TensorFilter::default())
        .map_err(|error| shape_defect(format!("`{name}` cannot be compared: {error}")))?;
    let Some(mismatches) = comparison.mismatches else { return Ok(()) };
    let diff = Some(Box::new(Diff::new(name, &got.0, expected, tolerance)));
    Err(Defect { diff, ..Defect::new(kind, format_args!("`{name}`: {mismatches}")) })
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use ruda_test_tensor::reference::map;

    use super::*;
    use crate::check::cases::Form;
    use crate::check::declaration::{LayoutChoice, Params};
    use crate::check::judge::arithmetic;
    use crate::dtype::F32;

    fn vector(values: [f32; 2]) -> HostData {
        HostData::from_vec([2], values.into())
    }

    /// What `got` proves as twice `x`.
    fn doubled(x: [f32; 2], got: [f32; 2], epsilon: Option<f64>) -> Result<Worth, FailureKind> {
        let form = Form {
            shape: vec![2],
            dtype: F32,
            layout: LayoutChoice::Contiguous,
            own_strides: None,
            packed: None,
        };
        let slot = |owner, name: &str, data: Option<HostData>| Slot {
            name: name.into(),
            form: form.clone(),
            poisoned: Vec::new(),
            scales: Vec::new(),
            tolerance: None,
            is_unordered: false,
            is_derived: false,
            is_output: data.is_none(),
            owner,
            data,
        };
        let (scalars, variants) =
            (Rc::new([].into_iter().collect()), Rc::new([].into_iter().collect()));
        let inputs = Inputs {
            params: Params {
                dtype: F32,
                dims: Vec::new(),
                scalars,
                variants,
                seed: Rc::default(),
                is_provisional: false,
            },
            is_in_range: true,
            slots: vec![slot(0, "x", Some(vector(x))), slot(1, "y", None)],
            identity: 0,
        };
        let oracles = Oracles {
            reference: Some(Box::new(|t| vec![Expected::Bounded(map(&t["x"], |x| x + x))])),
            tolerance: epsilon.map(crate::Tolerance::epsilon),
            ..Oracles::default()
        };
        let expectation = Expectation::new(
            &oracles,
            &inputs,
            arithmetic(&oracles, F32, ruda_test_tensor::Promise::Nearest),
        );
        let judged = against_oracles(&oracles, &inputs, &expectation, &[vector(got)], &[]);
        judged.map(|evidence| evidence[0].worth).map_err(|defect| defect.kind)
    }

    #[test]
    fn a_pass_is_worth_what_it_rules_out() {
        assert_eq!(doubled([1.0, 2.0], [2.0, 4.0], None), Ok(Worth::Telling));
        assert_eq!(doubled([1.0, 2.0], [2.0, 4.1], None), Err(FailureKind::WrongValues));
        assert_eq!(doubled([0.0, 0.0], [0.0, 0.0], None), Ok(Worth::Trivial));
        assert_eq!(doubled([0.1, f32::NAN], [0.0, f32::NAN], Some(0.5)), Ok(Worth::TooLoose));
        assert_eq!(doubled([f32::NAN; 2], [f32::NAN; 2], None), Ok(Worth::OnlyNan));
        assert_eq!(doubled([f32::MAX, 0.0], [0.0, 0.0], None), Ok(Worth::OutOfRange));
    }
}
