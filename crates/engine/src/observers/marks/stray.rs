//! Marks what a load gives from outside its list, in a language that lets a load do that.
//!
//! Shaders read past a tile's edge and then select the value away, which no GPU that runs WGSL minds.

use super::state::Marks;
use crate::event::{Indexing, Now};
use crate::fault::{Faults, FindingKind};
use crate::program::{Instr, OUTSIDE, Reach};
use crate::taint::{Cause, Taint};

impl Marks<'_> {
    /// Marks the results of a load, or of a step towards one, for each unit whose index is outside or is stray itself.
    #[inline]
    pub(super) fn mark_strays(&mut self, indexing: &Indexing, now: Now, faults: &mut Faults) {
        let (results, start) = match now.instr {
            Instr::Load { dst, .. } | Instr::LoadLocal { dst, .. } => (&dst[..], None),
            Instr::Element { dst, start, .. } => (std::slice::from_ref(dst), Some(*start)),
            _ => return,
        };
        let (at, mut has_left) = (indexing.index.at, false);
        let inherits = start.into_iter().chain([at]).any(|value| self.table.has(value, now));
        if indexing.inside.is_some() && !inherits || self.job.allows(FindingKind::OutOfBounds) {
            return;
        }
        let counts_scalars = self.job.program().sites[indexing.site.0].reach == Reach::Scalars;
        for unit in now.active.iter() {
            let (index, mark) = (now.registers.get(at, unit), self.table.get(at, unit));
            let inherited = start.map(|start| self.table.get(start, unit)).max(Some(mark));
            let taint = match inherited.filter(|taint| taint.cause() == Some(Cause::Stray)) {
                Some(taint) => taint,
                // An index that is undefined has been reported as that, at this step or at an earlier one.
                None if indexing.fits(index) || mark.undefined().is_some() => continue,
                None if counts_scalars && index == u64::from(OUTSIDE) => continue,
                None => {
                    has_left = true;
                    let exact = i128::from(index) + (i128::from(mark.detail()) << 32);
                    let fits = exact.abs() <= Taint::MAX_DETAIL.into();
                    Taint::new(
                        Cause::Stray,
                        indexing.site,
                        if fits { exact as i64 } else { index as i64 },
                    )
                }
            };
            results.iter().for_each(|&result| self.table.set(result, unit, taint));
        }
        if has_left {
            faults.lengths.insert(indexing.site, indexing.len);
        }
    }
}
