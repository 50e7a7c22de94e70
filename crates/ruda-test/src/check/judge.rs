//! The oracles of a check: one for its reference and properties, and one for its peers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ruda_test_tensor::{Arithmetic, Format, Target, TensorFilter, Tolerance, Weakness, compare};

use super::case::Case;
use super::launch::Launched;
use super::plan::{Peer, Plan};
use super::report::Defect;
use super::returns::sealed::Expected;
use super::{FailureKind, Params, Precision, Tensors};
use crate::HostData;
use crate::element::host_dtype;
use crate::experiment::ExecutionOutcome::{self, Failed, Unsupported, Value};
use crate::experiment::ValidationStatus::{self, Invalid, Valid};
use crate::reference::{RealTensor, map};
use crate::running::Diff;

/// Why a case did not simply pass.
#[derive(Clone)]
pub(super) enum Reason {
    Defect(Rc<Defect>),
    Refused(String),
    Vacuous(&'static str),
}

type Status = ValidationStatus<Reason>;

const OUT_OF_RANGE: &str = "a value leaves its type's range at every scale";
const TOO_LOOSE: &str = "an all-zero output would pass too";
pub(super) const EMPTY: &str = "the output is empty";

/// The host's side of one case.
pub(super) struct Prepared {
    pub inputs: Tensors<RealTensor>,
    expected: Option<Vec<Expected>>,
}

pub(super) struct Judge<'a> {
    plan: &'a Plan<'a>,
    /// The latest case, since it is prepared once to see whether it is in range and again to run.
    latest: RefCell<Option<(Case, ExecutionOutcome<Rc<Prepared>>)>>,
    /// The largest share of its bound that an error has taken.
    pub worst: Cell<f64>,
}

fn invalid(defect: Defect) -> Status {
    Invalid(Reason::Defect(Rc::new(defect)))
}

/// Whether two shapes differ only in axes of 1.
fn is_alike(a: &[usize], b: &[usize]) -> bool {
    a.iter().filter(|&&extent| extent != 1).eq(b.iter().filter(|&&extent| extent != 1))
}

fn wrong_shape(name: &str, expected: &Expected, shape: &[usize]) -> Option<String> {
    let given = match expected {
        Expected::Bounded(tensor) => tensor.shape().to_vec(),
        Expected::Ranked(ranking) => ranking.shape(),
        Expected::Plain(host) => host.shape().to_vec(),
    };
    (!is_alike(&given, shape)).then(|| {
        format!(
            "the reference returned `{name}` with shape {given:?}, but it is declared as {shape:?}"
        )
    })
}

impl<'a> Judge<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        Self { plan, latest: RefCell::default(), worst: Cell::default() }
    }

    fn arithmetic(&self, case: &Case) -> Arithmetic {
        let dtype = host_dtype(case.dtype).ok().and_then(Format::of);
        let default =
            if matches!(dtype, None | Some(Format::F64)) { Precision::F64 } else { Precision::F32 };
        let accumulator = self.plan.accumulator.unwrap_or(default).format(dtype);
        let peers =
            self.plan.peers.iter().filter_map(|peer| {
                if let Peer::Device(client) = peer { Some(client) } else { None }
            });
        Arithmetic {
            accumulator,
            operands: self
                .plan
                .operand_precision
                .map_or(accumulator, |precision| precision.format(dtype)),
            is_wgsl: peers.chain([&case.device.client]).any(runtime::is_wgpu),
        }
    }

    fn reals(
        &self,
        case: &Case,
        params: Params,
        hosts: impl Iterator<Item = (String, HostData)>,
    ) -> Tensors<RealTensor> {
        let arithmetic = self.arithmetic(case);
        Tensors {
            params,
            tensors: hosts
                .map(|(name, host)| (name, (RealTensor::input(&host.0, arithmetic), host)))
                .collect(),
        }
    }

    /// A case's inputs and expected outputs. It is unsupported if the reference leaves its range.
    pub fn prepare(&self, case: &Case) -> ExecutionOutcome<Rc<Prepared>> {
        if let Some((_, prepared)) =
            self.latest.borrow().as_ref().filter(|(latest, _)| latest == case)
        {
            return prepared.clone();
        }
        let plan = self.plan;
        let prepared = ExecutionOutcome::catch(|| {
            let params = case.params(plan);
            let with_data =
                plan.operands.iter().enumerate().filter(|(_, (_, declared))| declared.has_data());
            let hosts = with_data.map(|(at, (name, _))| {
                (name.clone(), case.tensor(plan, &params, at, &case.device.client).host_data())
            });
            let inputs = self.reals(case, params.clone(), hosts);
            let expected = plan
                .reference
                .as_ref()
                .map(|reference| self.arithmetic(case).scope(|| reference(&inputs)));
            let fits = |(expected, (at, _)): (&Expected, (usize, _))| match expected {
                Expected::Bounded(tensor) => {
                    host_dtype(case.dtype_of(plan, at)).is_ok_and(|dtype| tensor.is_in_range(dtype))
                }
                Expected::Ranked(ranking) => ranking.is_in_range(),
                Expected::Plain(_) => true,
            };
            match expected.iter().flatten().zip(plan.outputs()).all(fits) {
                true => Value(Rc::new(Prepared { inputs, expected })),
                false => Unsupported(OUT_OF_RANGE.into()),
            }
        });
        self.latest.replace(Some((case.clone(), prepared.clone())));
        prepared
    }

    /// How the reference misses a declared shape. Nothing is launched.
    pub fn misshapen(&self, case: &Case) -> Option<String> {
        let Value(prepared) = self.prepare(case) else { return None };
        prepared.expected.iter().flatten().zip(self.plan.outputs()).find_map(
            |(expected, (at, name))| {
                wrong_shape(name, expected, &Case::shape_of(self.plan, &prepared.inputs, at))
            },
        )
    }

    /// Whether the reference gives the same bounds however uncertain its inputs are, as one does
    /// that computes in plain f64.
    pub fn drops_bounds(&self, case: &Case) -> bool {
        let (Value(prepared), Some(reference)) = (self.prepare(case), &self.plan.reference) else {
            return false;
        };
        let bounds = |expected: &[Expected]| -> Vec<u64> {
            let elements = expected.iter().flat_map(|each| match each {
                Expected::Bounded(tensor) => tensor.elements(),
                _ => &[],
            });
            elements.map(|element| element.bound().to_bits()).collect()
        };
        let inputs = &prepared.inputs.tensors;
        let before = bounds(prepared.expected.as_deref().unwrap_or_default());
        if before.is_empty()
            || inputs.is_empty()
            || inputs.iter().any(|(_, (_, host))| host.is_empty())
        {
            return false;
        }
        let blurred = inputs.iter().map(|(name, (reals, host))| {
            (name.clone(), (map(reals, |x| x.allowing(1.0 + x.value().abs())), host.clone()))
        });
        let blurred =
            Tensors { params: prepared.inputs.params.clone(), tensors: blurred.collect() };
        let after = || Value(bounds(&self.arithmetic(case).scope(|| reference(&blurred))));
        matches!(ExecutionOutcome::catch(after), Value(after) if after == before)
    }

    /// Judges one launch by itself.
    pub fn against_reference(
        &self,
        case: &Case,
        expected: &ExecutionOutcome<Rc<Prepared>>,
        actual: &ExecutionOutcome<Launched>,
    ) -> Status {
        let (prepared, launched) = match (expected, actual) {
            (Failed(panic), _) => {
                return invalid(Defect::new(
                    FailureKind::ReferencePanic,
                    format!("the reference {panic}"),
                ));
            }
            (_, Unsupported(reason)) => {
                return Status::Unsupported(Reason::Refused(reason.clone()));
            }
            (Unsupported(_), _) => return Status::Unsupported(Reason::Vacuous(OUT_OF_RANGE)),
            (_, Failed(panic)) => {
                return invalid(Defect::new(FailureKind::Panic, format!("the launcher {panic}")));
            }
            (Value(prepared), Value(launched)) => (prepared, launched),
        };
        let values = self.values(case, prepared, &launched.outputs);
        match (&launched.defect, values) {
            (Some(defect), values) => invalid(Defect {
                diff: values.err().and_then(|wrong| wrong.diff),
                ..defect.clone()
            }),
            (None, Err(defect)) => invalid(*defect),
            (None, Ok(vacuous)) => match self.properties(case, prepared, &launched.outputs) {
                Some(defect) => invalid(defect),
                None => vacuous.map_or(Valid, |why| Status::Unsupported(Reason::Vacuous(why))),
            },
        }
    }

    /// Compares each output with the reference. If all pass but prove nothing, it gives why.
    fn values(
        &self,
        case: &Case,
        prepared: &Prepared,
        outputs: &[HostData],
    ) -> Result<Option<&'static str>, Box<Defect>> {
        let plan = self.plan;
        let misfit = |text| Box::new(Defect::new(FailureKind::Shape, text));
        if let Some(expected) =
            prepared.expected.as_ref().filter(|expected| expected.len() != plan.outputs().count())
        {
            return Err(misfit(format!(
                "the reference returned {} outputs, but {} are declared",
                expected.len(),
                plan.outputs().count()
            )));
        }
        let mut proves = false;
        for (number, ((at, name), got)) in plan.outputs().zip(outputs).enumerate() {
            let (shape, dtype) =
                (Case::shape_of(plan, &prepared.inputs, at), case.dtype_of(plan, at));
            if got.shape() != shape || host_dtype(dtype).ok() != Some(got.0.dtype()) {
                return Err(misfit(format!(
                    "the launcher returned `{name}` as {} {:?}, but it is declared as {dtype} {shape:?}",
                    got.dtype(),
                    got.shape()
                )));
            }
            let Some(expected) = prepared.expected.as_ref().map(|expected| &expected[number])
            else {
                proves |= !got.is_empty();
                continue;
            };
            if let Some(text) = wrong_shape(name, expected, &shape) {
                return Err(misfit(text));
            }
            let own = plan.tolerance.as_ref().map(|tolerance| tolerance.0.clone());
            let derived = |Target { expected, bounds, is_vacuous, worst }| match own.clone() {
                Some(own) => (expected, own, false),
                None => {
                    self.worst.set(self.worst.get().max(worst));
                    (expected, Tolerance::PerElement(bounds), is_vacuous)
                }
            };
            let (expected, tolerance, is_vacuous) = match (expected, &own) {
                (Expected::Bounded(tensor), _) => derived(tensor.target(&got.0)),
                (Expected::Ranked(ranking), _) => derived(ranking.target(&got.0)),
                (Expected::Plain(host), None)
                    if got.0.dtype().is_float() && host.0.dtype() != got.0.dtype() =>
                {
                    return Err(misfit(format!(
                        "the reference for `{name}` is plain {}, which carries no bound; add `.tolerance(..)`, or compute it with `ruda_test::reference`",
                        host.dtype()
                    )));
                }
                (Expected::Plain(host), own) => {
                    (host.0.reshaped(&shape), own.clone().unwrap_or(Tolerance::Epsilon(0.0)), false)
                }
            };
            proves |=
                agree(FailureKind::WrongValues, Diff::new(name, &got.0, &expected, &tolerance))?
                    && !is_vacuous;
        }
        Ok((!proves)
            .then(|| if outputs.iter().all(HostData::is_empty) { EMPTY } else { TOO_LOOSE }))
    }

    fn properties(&self, case: &Case, prepared: &Prepared, outputs: &[HostData]) -> Option<Defect> {
        let plan = self.plan;
        plan.properties.first()?;
        let outputs =
            plan.outputs().zip(outputs).map(|((_, name), host)| (name.to_owned(), host.clone()));
        // An output that accumulates is found by its name before the data that it started from.
        let mut tensors = self.reals(case, prepared.inputs.params.clone(), outputs);
        tensors.tensors.extend(prepared.inputs.tensors.iter().cloned());
        plan.properties.iter().find_map(|(name, holds)| {
            match ExecutionOutcome::catch(|| Value(holds(&tensors))) {
                Value(Ok(())) => None,
                Value(Err(why)) => {
                    Some(Defect::new(FailureKind::Property, format!("`{name}` does not hold{why}")))
                }
                Failed(panic) | Unsupported(panic) => {
                    Some(Defect::new(FailureKind::Property, format!("`{name}` {panic}")))
                }
            }
        })
    }

    /// Judges a peer against the kernel. What is wrong with either alone is the other oracle's.
    pub fn against_kernel(
        &self,
        left: &ExecutionOutcome<Launched>,
        right: &ExecutionOutcome<Launched>,
    ) -> Status {
        let (Value(left), Value(right)) = (left, right) else { return Valid };
        let tolerance = match &self.plan.tolerance {
            _ if right.is_rerun => Tolerance::Epsilon(0.0),
            Some(tolerance) => tolerance.0.clone(),
            None if self.plan.reference.is_some() => return Valid,
            None => Tolerance::Epsilon(0.0),
        };
        let mut proves = self.plan.reference.is_some() || !self.plan.properties.is_empty();
        for (((_, name), expected), got) in
            self.plan.outputs().zip(&left.outputs).zip(&right.outputs)
        {
            let diff = Diff::new(name, &got.0, &expected.0, &tolerance);
            match agree(FailureKind::Disagreement, diff) {
                Ok(is_telling) => proves |= is_telling,
                Err(defect) => return invalid(*defect),
            }
        }
        if proves { Valid } else { Status::Unsupported(Reason::Vacuous(TOO_LOOSE)) }
    }
}

/// Whether a comparison that passes proves anything.
fn agree(kind: FailureKind, diff: Diff) -> Result<bool, Box<Defect>> {
    let comparison = compare(&diff.got, &diff.expected, &diff.tolerance, &TensorFilter::default());
    let comparison = comparison.map_err(|error| {
        Defect::new(FailureKind::Shape, format!("`{}` cannot be compared: {error}", diff.name))
    })?;
    match comparison.mismatches {
        Some(mismatches) => Err(Box::new(Defect {
            kind,
            text: format!("`{}`: {mismatches}", diff.name),
            diff: Some(diff),
        })),
        None => Ok(!matches!(
            comparison.weakness,
            Some(Weakness::TooLoose | Weakness::NoElements | Weakness::OnlyNan)
        )),
    }
}
