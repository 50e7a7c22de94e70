//! Holds an output to a reference that has it leave some elements alone.

use ruda_test_tensor::oracle::Duty;
use ruda_test_tensor::{blanked, unchanged, unwritten};

use super::defect::{Defect, FailureKind, index_at};
use crate::HostData;

/// What tells an element that was left alone from one that was written.
pub(super) enum Start<'a> {
    /// It still holds this.
    Data(&'a HostData),
    /// The simulator knows, by place.
    Known(Vec<bool>),
    /// It still holds its poison.
    Poison,
    /// Nothing does: the launcher allocated it on a real device.
    Unknown,
}

/// The output with no trace of the elements that have no value, and what is wrong with those that were written.
pub(super) fn inspect(
    name: &str,
    got: &HostData,
    start: Start,
    duties: &[Duty],
) -> (HostData, Option<Defect>) {
    let is_left = match &start {
        Start::Data(before) => unchanged(&before.0, &got.0),
        Start::Known(by_place) => unwritten(&got.0, Some(by_place)),
        Start::Poison => unwritten(&got.0, None),
        Start::Unknown => Vec::new(),
    };
    let find = |kind, what: &str, wrong: (Duty, bool)| {
        let elements = duties.iter().copied().zip(is_left.iter().copied());
        let mut found = elements.enumerate().filter(|&(_, element)| element == wrong);
        let (index, count) = (index_at(got.shape(), found.next()?.0), 1 + found.count());
        let text = format!("`{name}`: {count} of its elements {what}; the first is {index:?}");
        Some(Defect::new(kind, text))
    };
    // Only the simulator knows that an element was never written. An element that still holds its data or its poison may
    // have been written with that very value, so the comparison of values judges it.
    let missing = find(FailureKind::NeverWritten, "were never written", (Duty::Write, true))
        .filter(|_| matches!(start, Start::Known(_)));
    let stray = find(
        FailureKind::StrayWrite,
        "were written, where the reference has `Real::UNWRITTEN`",
        (Duty::Leave, false),
    );
    let has_no_value = Vec::from_iter(duties.iter().map(|&duty| duty != Duty::Write));
    (HostData(blanked(&got.0, &has_no_value)), stray.or(missing))
}
