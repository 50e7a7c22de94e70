//! Holds the inputs that an element of a kernel came from against those of the reference's element.
//!
//! Each side is known only in part, so each claim rests on the side that is sure. An element is missing if the
//! reference's arithmetic uses it, and nothing of the kernel's does, not even a condition. It is extra if it went into
//! the kernel's value, and the reference gives the same value whatever it holds.

use std::collections::HashSet;

use cubecl::client::Client;
use ruda_test_tensor::sources::{Bearing, sources};
use ruda_test_tensor::{Layout, oracle};
use runtime::sim::harness::Explanation;

use super::Expectation;
use crate::HostData;
use crate::check::declaration::{Expected, Oracles};
use crate::check::inputs::{Inputs, Slot};
use crate::experiment::ExecutionOutcome::{self, Value};

/// What extra elements are set to, in turn. These are far from any usual value, and differ in sign and in size.
const FAR: [f64; 2] = [333.0, -111.0];

/// Elements by the name of their operand.
type Elements<'a> = Vec<(&'a str, Vec<usize>)>;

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

fn caught<T>(body: impl FnOnce() -> Option<T>) -> Option<T> {
    let Value(value) = ExecutionOutcome::catch(|| Value(body())) else { return None };
    value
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
                match arithmetic.scope(|| Some(reference?(&tensors)))?.get(self.output)? {
                    Expected::Bounded(tensor) => tensor.elements().get(self.position).copied(),
                    _ => None,
                }
            })
        };
        caught(followed).unwrap_or_default()
    }

    /// The reference's value once these elements, by operand and position, are all `value`. No other float is zero then,
    /// since a zero would hide what it is multiplied by.
    fn with(&self, inputs: &Inputs, elements: &[(usize, usize)], value: f64) -> Option<f64> {
        let mut inputs = inputs.clone();
        for (operand, slot) in inputs.slots.iter_mut().enumerate() {
            let Some(data) = &mut slot.data else { continue };
            let (mut values, own) =
                (data.0.to_f64(), elements.iter().filter(|each| each.0 == operand));
            if data.0.dtype().is_float() {
                values.iter_mut().filter(|value| **value == 0.0).for_each(|zero| *zero = 0.5);
            } else if own.clone().next().is_none() {
                continue;
            }
            own.for_each(|&(_, position)| values[position] = value);
            *data = HostData(HostData::from_vec(data.shape(), values).0.cast(data.0.dtype()));
        }
        caught(|| {
            self.value(
                &Expectation::new(self.oracles, &inputs, self.expectation.arithmetic).outputs?,
            )
        })
    }

    /// Whether the reference gives one finite value, whatever these elements hold.
    fn ignores(&self, inputs: &Inputs, elements: &[(usize, usize)]) -> bool {
        let first = self.with(inputs, elements, FAR[0]).filter(|value| value.is_finite());
        first.is_some() && first == self.with(inputs, elements, FAR[1])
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
        (question.bearings(inputs), Dependence::default(), Vec::new());
    for (operand, slot) in inputs
        .slots
        .iter()
        .enumerate()
        .filter(|(_, slot)| slot.data.is_some() && slot.form.packed.is_none())
    {
        let strides = slot.form.stride_on(client).strides(&slot.form.shape);
        let Some(layout) =
            strides.ok().and_then(|strides| Layout::new(&slot.form.shape, &strides).ok())
        else {
            continue;
        };
        let reads = || kernel.reads.iter().filter(|read| read.name == slot.name);
        let read = HashSet::<usize>::from_iter(reads().map(|read| read.place));
        let mut parts = HashSet::<usize>::from_iter(
            reads().filter(|read| read.is_part && !slot.is_output).map(|read| read.place),
        );
        let own = Vec::from_iter(bearings.iter().filter(|(number, _)| *number == operand));
        let mut elements = Vec::new();
        layout.for_each_index(&mut |index| {
            let place = index.iter().zip(layout.strides()).map(|(at, stride)| at * stride).sum();
            let bearing =
                own.iter().map(|(_, all)| all[elements.len()]).max().unwrap_or(Bearing::None);
            if bearing == Bearing::Counts && kernel.has_all_reads && !read.contains(&place) {
                found.missing.push((&slot.name, index.into()));
            }
            if bearing > Bearing::None {
                parts.remove(&place);
            }
            elements.push((place, parts.contains(&place).then(|| index.to_vec())));
        });
        for (position, (_, index)) in
            elements.into_iter().enumerate().filter(|(_, (place, _))| parts.contains(place))
        {
            found.extra.extend(index.map(|index| (&*slot.name, index)));
            extra.push((operand, position));
        }
    }
    if !extra.is_empty() && !question.ignores(inputs, &extra) {
        found.extra.clear();
    }
    found
}
