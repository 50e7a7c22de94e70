//! Tensors of which only some elements count. Each list of flags is in row-major order.

use crate::Tensor;
use crate::poison::Poison;

fn replaced(tensor: &Tensor, flags: &[bool], new: u64) -> Tensor {
    tensor.with_bits(|at, bits| if flags[at] { new } else { bits(at) })
}

/// The tensor with an input's poison in the elements that are flagged.
pub fn poisoned(tensor: &Tensor, flags: &[bool]) -> Tensor {
    replaced(tensor, flags, Poison::Input.bits(tensor.dtype()))
}

/// The tensor with NaN in the elements that are flagged, or 0 if it holds integers.
pub fn blanked(tensor: &Tensor, flags: &[bool]) -> Tensor {
    if tensor.dtype().is_float() { poisoned(tensor, flags) } else { replaced(tensor, flags, 0) }
}

/// Whether each element of an output was never written. `by_place` says so where the device knows. Elsewhere
/// they are those that hold an output's poison.
pub fn unwritten(tensor: &Tensor, by_place: Option<&[bool]>) -> Vec<bool> {
    let (dtype, mut flags) = (tensor.dtype(), Vec::new());
    tensor.layout().for_each_place(|place| {
        flags.push(by_place.map_or_else(
            || dtype.load(tensor.bytes(), place) == Poison::Output.bits(dtype),
            |known| known[place],
        ));
    });
    flags
}

/// Whether each element has the same bits in both, which have one shape and dtype.
pub fn unchanged(before: &Tensor, after: &Tensor) -> Vec<bool> {
    let size = before.dtype().size();
    before.packed().chunks(size).zip(after.packed().chunks(size)).map(|(a, b)| a == b).collect()
}
