//! Holds the inputs that an element of a kernel came from against those of the reference's element.
//!
//! Each side is known only in part, so each claim rests on the side that is sure. An element is missing if the
//! reference's arithmetic uses it, and nothing of the kernel's does, not even a condition. It is extra if it went into
//! the kernel's value, and the reference gives the same value whatever it holds.

use cubecl::client::Client;
use ruda_test_sim::Explanation;
use ruda_test_tensor::sources::{Bearing, Difference, disturbed, sources};
use ruda_test_tensor::{Layout, oracle};

use super::Expectation;
use crate::HostData;
use crate::check::declaration::{Expected, Oracles};
use crate::check::defect::catch_panic;
use crate::check::inputs::{Inputs, Slot};

/// The sizes that extra elements are given, in turn: far from any usual value on each side, and near 1.
const PROBES: [f64; 3] = [111.0, -55.0, 0.7];

/// Indices by the name of their operand.
type Elements<'a> = Vec<(&'a str, Vec<Vec<usize>>)>;

#[derive(Default)]
pub(in crate::check) struct Dependence<'a> {
    pub missing: Elements<'a>,
    pub extra: Elements<'a>,
}

/// The reference at one element of one output, counted in row-major order.
struct Question<'a> {
    oracles: &'a Oracles<'a>,
    expectation: &'a Expectation,
    output: usize,
    position: usize,
}

impl Question<'_> {
    fn value(&self, outputs: &[Expected]) -> Option<f64> {
        match outputs.get(self.output)? {
            Expected::Bounded(tensor) => Some(tensor.elements().get(self.position)?.value()),
            Expected::Plain(host) => host.0.to_f64().get(self.position).copied(),
            Expected::Ranked(_) => None,
        }
    }

    /// By operand, the bearing of each element. It is empty where nothing could be followed.
    fn bearings(&self, inputs: &Inputs) -> Vec<(usize, Vec<Bearing>)> {
        let (reference, arithmetic) =
            (self.oracles.reference.as_ref(), self.expectation.arithmetic);
        let followed = || {
            sources(&|follow| {
                let tensors = inputs.reals(&[], |host| {
                    let is_its = |slot: &Slot| {
                        slot.data.as_ref().is_some_and(|data| std::ptr::eq(data, host))
                    };
                    follow(
                        inputs.slots.iter().position(is_its).expect("it is an operand's"),
                        &oracle::input(&host.0, arithmetic),
                    )
                });
                let outputs = arithmetic.scope(|| Some(reference?(&tensors)))?;
                outputs.get(self.output)?.bounded()?.elements().get(self.position).copied()
            })
        };
        catch_panic(followed).ok().flatten().unwrap_or_default()
    }

    /// The reference's value once these positions of each operand are [`disturbed`].
    fn value_when_disturbed(
        &self,
        inputs: &Inputs,
        positions: &[Vec<usize>],
        value: f64,
    ) -> Option<f64> {
        let (mut inputs, mut is_changed) = (inputs.clone(), false);
        for (operand, slot) in inputs.slots.iter_mut().enumerate() {
            let positions = positions.get(operand).map_or(&[][..], Vec::as_slice);
            if let Some(changed) =
                slot.data.as_ref().and_then(|data| disturbed(&data.0, positions, value, operand))
            {
                (slot.data, is_changed) = (Some(HostData(changed)), true);
            }
        }
        if !is_changed {
            return self.value(self.expectation.outputs.as_ref()?);
        }
        let changed = || Expectation::new(self.oracles, &inputs, self.expectation.arithmetic);
        catch_panic(|| self.value(&changed().outputs?)).ok()?
    }

    /// Whether the reference keeps its finite value, whatever these positions hold.
    fn ignores(&self, inputs: &Inputs, positions: &[Vec<usize>]) -> bool {
        let kept = self.value_when_disturbed(inputs, &[], 0.0).filter(|value| value.is_finite());
        kept.is_some()
            && PROBES
                .into_iter()
                .all(|value| self.value_when_disturbed(inputs, positions, value) == kept)
    }
}

/// `kernel` explains the element at this position of this output, as it was computed on `client`.
pub(in crate::check) fn dependence<'a>(
    oracles: &Oracles,
    (inputs, expectation): (&'a Inputs, &Expectation),
    (output, position): (usize, usize),
    (client, kernel): (&Client, &Explanation),
) -> Dependence<'a> {
    let question = Question { oracles, expectation, output, position };
    if expectation.outputs.is_none() {
        return Dependence::default();
    }
    let (bearings, mut found, mut extra) =
        (question.bearings(inputs), Dependence::default(), vec![Vec::new(); inputs.slots.len()]);
    let mut may_be_a_mask = false;
    for (operand, slot) in inputs.slots.iter().enumerate() {
        let reads = kernel.reads.iter().find(|reads| reads.name == slot.name);
        let read = reads.map_or(&[][..], |reads| &reads.places);
        let own = Vec::from_iter(
            bearings.iter().filter(|(number, _)| *number == operand).map(|(_, all)| &all[..]),
        );
        let is_followed = own.iter().copied().flatten().any(|&bearing| bearing != Bearing::None);
        // If only one side uses a derived input, the other uses what it was derived from, and the two cannot be compared.
        if slot.is_derived && is_followed == read.is_empty() {
            return Dependence::default();
        }
        if slot.data.is_none() || slot.form.packed.is_some() {
            continue;
        }
        let strides = ruda_test_tensor::strides_for(&slot.form.stride_on(client), &slot.form.shape);
        let Ok(layout) = strides.and_then(|strides| Layout::new(&slot.form.shape, &strides)) else {
            continue;
        };
        let difference = Difference::of(&layout, read, &own);
        if kernel.has_all_reads {
            found.missing.push((&slot.name, difference.missing));
        }
        // A kernel may well add to the zeros that an output starts with.
        if !slot.is_output {
            // An input that the reference does not compute with may be a mask. It is tested for one value, which no probe hits.
            may_be_a_mask |= !is_followed && !bearings.is_empty() && !difference.extra.is_empty();
            found.extra.push((&slot.name, difference.extra));
            extra[operand] = difference.extra_positions;
        }
    }
    if may_be_a_mask
        || extra.iter().any(|positions| !positions.is_empty()) && !question.ignores(inputs, &extra)
    {
        found.extra.clear();
    }
    found
}
