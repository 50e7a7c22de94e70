//! What a case's outputs should be.

use cubecl::ir::ElemType;
use ruda_test_tensor::oracle::{Duty, Intermediates};
use ruda_test_tensor::reference::{RealTensor, map};
use ruda_test_tensor::{Arithmetic, Format, Promise, oracle};

use crate::HostData;
use crate::check::declaration::{Expected, Oracles, Precision};
use crate::check::inputs::{Inputs, Slot};
use crate::element::host_dtype;

/// The greatest of the values that are of ordinary size: 2¹⁰, and what is within 1 of that.
const ORDINARY: f64 = 1025.0;

/// How a kernel of this dtype computes.
pub(in crate::check) fn arithmetic(
    oracles: &Oracles,
    dtype: ElemType,
    device: Promise,
) -> Arithmetic {
    let dtype = host_dtype(dtype).ok().and_then(Format::of);
    let default =
        if matches!(dtype, None | Some(Format::F64)) { Precision::F64 } else { Precision::F32 };
    let accumulator = oracles.accumulator.unwrap_or(default).format(dtype);
    let operands =
        oracles.operand_precision.map_or(accumulator, |precision| precision.format(dtype));
    Arithmetic { operands, device, ..Arithmetic::of(accumulator) }
}

pub(in crate::check) struct Expectation {
    pub arithmetic: Arithmetic,
    /// What the reference returned, if there is one.
    pub outputs: Option<Vec<Expected>>,
    /// Whether a right kernel can give its answers.
    pub is_in_range: bool,
    /// The reference read an integer as a `Real`, and it was too long for a `Real` to hold exactly.
    pub has_rounded_integers: bool,
    /// For each output of the reference, what to do with each element, unless all are to be written.
    pub duties: Vec<Option<Vec<Duty>>>,
    /// A hash of the launches that gave it, if the reference is a kernel.
    pub launches: Option<u64>,
}

impl Expectation {
    /// The reference may panic.
    pub fn new(oracles: &Oracles, inputs: &Inputs, arithmetic: Arithmetic) -> Self {
        let mut has_rounded_integers = false;
        let outputs = oracles.reference.as_ref().map(|reference| {
            let real = |host: &HostData| oracle::input(&host.0, arithmetic);
            let tensors = inputs.reals(&[], real);
            let outputs = arithmetic.scope(|| reference(&tensors));
            has_rounded_integers = tensors.indexed().any(|host| oracle::has_long_integers(&host.0));
            outputs
        });
        Self { has_rounded_integers, ..Self::of(oracles, inputs, arithmetic, outputs) }
    }

    /// The expectation from outputs that a reference has already given.
    pub fn of(
        oracles: &Oracles,
        inputs: &Inputs,
        arithmetic: Arithmetic,
        outputs: Option<Vec<Expected>>,
    ) -> Self {
        let is_ordinary = |(_, host): (_, &HostData)| {
            let finite = host.0.statistics().finite;
            finite.is_none_or(|[least, _, greatest]| greatest.max(-least) <= ORDINARY)
        };
        let may_exceed = |slot: &Slot| {
            slot.tolerance(oracles).is_some()
                || arithmetic.accumulator.has_wide_range() && inputs.data().all(is_ordinary)
        };
        let fits = |(expected, slot): (&Expected, &Slot)| match expected {
            Expected::Bounded(tensor) => host_dtype(slot.form.unpacked().1).is_ok_and(|dtype| {
                let fits = |intermediates| oracle::is_in_range(tensor, dtype, intermediates);
                fits(Intermediates::MustFit) || may_exceed(slot) && fits(Intermediates::MayExceed)
            }),
            Expected::Ranked(ranking) => oracle::is_ranking_in_range(ranking),
            Expected::Plain(_) => true,
        };
        let is_in_range =
            inputs.is_in_range && outputs.iter().flatten().zip(inputs.outputs()).all(fits);
        let duties = outputs.iter().flatten().map(|each| oracle::duties(each.bounded()?)).collect();
        Self {
            arithmetic,
            duties,
            outputs,
            is_in_range,
            has_rounded_integers: false,
            launches: None,
        }
    }

    /// What the reference gives for an output, if that has bounds.
    pub fn bounded(&self, output: usize) -> Option<&RealTensor> {
        self.outputs.as_ref()?.get(output)?.bounded()
    }

    pub fn is_too_large_to_be_exact(&self) -> bool {
        let mut outputs = self.outputs.iter().flatten().filter_map(Expected::bounded);
        outputs.any(oracle::is_too_large_to_be_exact)
    }

    /// How the reference misses the declared outputs, if it does.
    pub fn misfit(&self, inputs: &Inputs) -> Option<String> {
        let (outputs, declared) = (self.outputs.as_ref()?, inputs.outputs().count());
        if outputs.len() != declared {
            let given = outputs.len();
            return Some(format!(
                "the reference returned {given} outputs, but {declared} are declared"
            ));
        }
        let mut partial = inputs.outputs().zip(&self.duties).filter(|(_, duties)| duties.is_some());
        if let Some((Slot { name, .. }, _)) = partial.find(|(slot, _)| slot.form.packed.is_some()) {
            return Some(format!(
                "`{name}` is packed, so the reference must give each of its elements a value"
            ));
        }
        outputs.iter().zip(inputs.outputs()).find_map(|(expected, Slot { name, form, .. })| {
            let given = match expected {
                Expected::Bounded(tensor) => tensor.shape().to_vec(),
                Expected::Ranked(ranking) => ranking.shape(),
                Expected::Plain(host) => host.shape().to_vec(),
            };
            // Axes of 1 may come and go.
            let [a, b] = [&given, form.unpacked().0].map(|shape| shape.iter().filter(|&&extent| extent != 1));
            a.ne(b).then(|| {
                let shape = form.unpacked().0;
                format!("the reference returned `{name}` with shape {given:?}, but it is declared as {shape:?}")
            })
        })
    }

    /// Whether the reference gives the same bounds however uncertain its inputs are, as one does
    /// that computes in plain f64. It may panic.
    pub fn drops_bounds(&self, oracles: &Oracles, inputs: &Inputs) -> bool {
        let (Some(outputs), Some(reference)) = (&self.outputs, &oracles.reference) else {
            return false;
        };
        let bounds = |outputs: &[Expected]| -> Vec<u64> {
            let elements =
                outputs.iter().filter_map(Expected::bounded).flat_map(|it| it.elements());
            let finite = elements.filter(|element| element.value().is_finite());
            finite.map(|element| element.bound().to_bits()).collect()
        };
        let (before, mut data) = (bounds(outputs), inputs.data().peekable());
        if before.is_empty() || data.peek().is_none() || data.any(|(_, host)| host.is_empty()) {
            return false;
        }
        let blurred = inputs.reals(&[], |host| {
            map(&oracle::input(&host.0, self.arithmetic), |x| x.allowing(1.0 + x.value().abs()))
        });
        bounds(&self.arithmetic.scope(|| reference(&blurred))) == before
    }
}
