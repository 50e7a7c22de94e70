//! How a buffer came by its values. Two results that came the same way agree whatever their kernels do.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use ruda_test_engine::Window;

/// A hash of the launches that led to a buffer's values, back to the buffers that the host filled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lineage(u64);

impl Lineage {
    pub(super) fn of(parts: impl Hash) -> Self {
        Self(BuildHasherDefault::<DefaultHasher>::new().hash_one(parts))
    }
}

/// Gives a new lineage to each allocation that a launch writes. `uses` says of each whether it is read, and
/// whether it is written.
pub(super) fn extend_lineages<'a>(
    launch: impl Hash,
    (windows, ids): (&[Window], &[usize]),
    lineages: impl Iterator<Item = &'a mut Option<Lineage>>,
    uses: &[(bool, bool)],
) {
    let lineages = Vec::from_iter(lineages);
    let argument = |&Window { region, start, len }: &Window| {
        // What no kernel has written is known only by its number. The launch's own bytes have a fixed one.
        let id = (uses[region].0 && lineages[region].is_none()).then_some(ids[region]);
        (*lineages[region], id, start, len)
    };
    let whole = Lineage::of((launch, Vec::from_iter(windows.iter().map(argument))));
    for (region, lineage) in lineages.into_iter().enumerate().filter(|(at, _)| uses[*at].1) {
        *lineage = Some(Lineage::of((whole, region)));
    }
}
