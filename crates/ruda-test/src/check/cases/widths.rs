//! Shapes cases for each vector width.
//!
//! A launcher picks its width from the shapes and strides of all its operands at once, so cases that
//! are drawn axis by axis almost never reach a wide path. A case of width `w` has rows of `w` times an
//! odd number of at least 3, more than one of everything else, and layouts that keep rows whole. Such
//! cases go through each dtype with each power-of-two band of row lengths, since kernels switch paths there.

use cubecl::ir::ElemType;

use super::Case;
use crate::check::declaration::{LayoutChoice, Sizes, Space, position};

/// What a case is shaped for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Aim {
    Width(usize),
    /// Shapes that suit the widest vectors, and one operand whose layout may not. It catches a launcher that picks a
    /// width without looking at every operand.
    NearMiss,
}

/// The aim of each case of a round. Those without one are drawn freely.
pub(super) const ROUND: [Option<Aim>; 16] = {
    const fn of(width: usize) -> Option<Aim> {
        Some(Aim::Width(width))
    }
    let (free, miss, [one, two, four, eight]) =
        (None, Some(Aim::NearMiss), [of(1), of(2), of(4), of(WIDEST)]);
    [free, one, two, free, four, eight, free, miss, free, two, four, free, eight, one, free, free]
};
/// The greatest width that cases are shaped for. Its rows may be any multiple of it, and not only an odd one.
const WIDEST: usize = 8;

/// A dtype, and the row lengths of one band for one dim.
type Target = (ElemType, usize, Vec<usize>);

pub(super) struct Width {
    width: usize,
    /// For each dim, the sizes that it may take.
    sizes: Vec<Vec<usize>>,
    targets: Vec<Target>,
    /// For a near miss, each operand with each of its layouts but the first.
    misses: Vec<(usize, LayoutChoice)>,
    /// The cases that have been shaped.
    made: usize,
}

/// Rows of this width near the `swept` sizes. Where the dim has none, any that the width divides.
fn rows(sizes: &Sizes, swept: &[usize], width: usize) -> Vec<usize> {
    let is_exact = |vectors: usize| vectors > 1 && (width == WIDEST || vectors % 2 == 1);
    let near = swept.iter().flat_map(|size| {
        let vectors = size / width;
        [vectors, vectors.saturating_add(1), vectors.saturating_sub(1)]
            .into_iter()
            .filter(move |&count| is_exact(count))
    });
    let mut rows = Vec::from_iter(
        near.map(|count| count.saturating_mul(width)).filter(|&size| sizes.holds(size)),
    );
    rows.retain(|size| Some(size) <= swept.last());
    if rows.is_empty() {
        rows.extend(swept.iter().filter(|&&size| size > 0 && size.is_multiple_of(width)));
    }
    rows.sort_unstable();
    rows.dedup();
    rows
}

impl Width {
    /// `None` if the declared sizes have no such case. `swept` holds those of each dim.
    pub fn new(space: &Space, swept: &[Vec<usize>], aim: Aim) -> Option<Self> {
        let width = if let Aim::Width(width) = aim { width } else { WIDEST };
        let layouts = space.operands.iter().enumerate().flat_map(|(at, (_, each))| {
            space.layouts_of(each).into_iter().skip(1).map(move |layout| (at, layout))
        });
        let misses = Vec::from_iter(layouts.filter(|_| aim == Aim::NearMiss));
        let lasts = space.operands.iter().filter_map(|(_, each)| each.operand.shape.last());
        let lasts = Vec::from_iter(lasts.filter_map(|name| position(&space.dims, name)));
        let (mut sizes, mut targets) = (Vec::new(), Vec::new());
        for (dim, ((_, declared), swept)) in space.dims.iter().zip(swept).enumerate() {
            let several = Vec::from_iter(swept.iter().copied().filter(|&size| size > 1));
            let plain = if several.is_empty() { swept.clone() } else { several };
            if !lasts.contains(&dim) {
                sizes.push(plain);
                continue;
            }
            let rows = rows(declared, swept, width);
            for band in rows.chunk_by(|a, b| a.next_power_of_two() == b.next_power_of_two()) {
                targets.extend(space.dtypes.iter().map(|&dtype| (dtype, dim, band.to_vec())));
            }
            // Another operand's rows may still be wide.
            sizes.push(if rows.is_empty() { plain } else { rows });
        }
        // Long rows come first, as they are the rarer ones otherwise.
        targets.sort_by_key(|(_, _, band)| std::cmp::Reverse(band[0]));
        (!targets.is_empty()).then_some(Self { width, sizes, targets, misses, made: 0 })
    }

    /// A number that picks the next case's device. It shifts by one after each pass over the targets, so that each device
    /// meets other bands.
    pub fn turn(&self) -> usize {
        self.width + self.made % self.targets.len() + self.made / self.targets.len()
    }

    /// Moves on to the next dtype and band.
    pub fn advance(&mut self) {
        self.made += 1;
    }

    /// Shapes a random case. `below` gives a random number under its argument.
    pub fn shape(
        &self,
        space: &Space,
        case: &mut Case,
        most_work: usize,
        mut below: impl FnMut(usize) -> usize,
    ) {
        let (dtype, main, band) = &self.targets[self.made % self.targets.len()];
        case.dtype = *dtype;
        let mut picks = Vec::from_iter(self.sizes.iter().map(|sizes| below(sizes.len())));
        let size = band[below(band.len())];
        loop {
            case.dims = picks.iter().zip(&self.sizes).map(|(&pick, sizes)| sizes[pick]).collect();
            case.dims[*main] = size;
            let free =
                Vec::from_iter((0..picks.len()).filter(|&dim| dim != *main && picks[dim] > 0));
            if case.work() <= most_work || free.is_empty() {
                break;
            }
            let dim = free[below(free.len())];
            picks[dim] = below(picks[dim]);
        }
        // Packed rows of odd length start at odd places, which no other layout makes sure of.
        let is_packed =
            self.width == 1 && self.made < self.targets.len() || !self.misses.is_empty();
        for (choice, (_, declared)) in case.operands.iter_mut().zip(&space.operands) {
            if is_packed
                || self.width > 1 && !choice.layout.suits_vectors(declared.operand.shape.len())
            {
                choice.layout = space.layouts_of(declared)[0];
            }
        }
        if !self.misses.is_empty() {
            let (operand, layout) = self.misses[self.made % self.misses.len()];
            case.operands[operand].layout = layout;
        }
    }
}
