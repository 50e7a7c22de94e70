//! Inputs of one launch that hold the same values, as two with one seed do. A kernel that mixes them up then passes.

use std::fmt;
use std::sync::MutexGuard;

use ruda_test_engine::Window;
use ruda_test_engine::program::Program;

use super::allocation::Allocation;

/// Two inputs of fewer elements may be the same by chance.
const LEAST_ELEMENTS: usize = 8;

/// Two parameters of a kernel, by position.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    kernel: String,
    positions: [usize; 2],
    names: [String; 2],
}

impl fmt::Display for Pair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, names: [a, b], .. } = self;
        write!(f, "`{a}` and `{b}` of `{kernel}`")
    }
}

/// Each pair of a test's own tensors that a kernel only reads, and whether they hold the same values, and not just one
/// value. `uses` says of each allocation whether it is read, and whether it is written.
pub(super) fn twins(
    (kernel, program): (&str, &Program),
    windows: &[Window],
    allocations: &[MutexGuard<Allocation>],
    uses: &[(bool, bool)],
) -> Vec<(Pair, bool)> {
    let inputs =
        windows.iter().enumerate().filter_map(|(position, &Window { region, start, len })| {
            let size =
                allocations[region].label.element_size.filter(|_| uses[region] == (true, false))?;
            Some((position, region, size, allocations[region].memory.data.get(start..start + len)?))
        });
    let (inputs, mut pairs) = (Vec::from_iter(inputs), Vec::new());
    for (at, &(second, region, size, bytes)) in inputs.iter().enumerate() {
        for &(first, _, _, other) in inputs[..at].iter().filter(|other| other.1 != region) {
            let are_same = bytes.len() >= LEAST_ELEMENTS * size
                && bytes == other
                && bytes[size..] != bytes[..bytes.len() - size];
            let positions = [first, second];
            let names = positions
                .map(|at| program.memories[at].name.clone().unwrap_or_else(|| format!("arg{at}")));
            pairs.push((Pair { kernel: kernel.into(), positions, names }, are_same));
        }
    }
    pairs
}
