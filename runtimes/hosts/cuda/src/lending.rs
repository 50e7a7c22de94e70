//! Tensors lie in the program's own memory, and are lent to the device for one launch.

use std::ops::Range;

use rangemap::RangeSet;

use crate::host::Host;
use crate::memory::Kind;
use crate::status::{Result, require};

/// Alignment is judged from the start of an allocation, so each starts at a multiple of the widest access.
const ALIGNMENT: u64 = 16;
/// Linux maps nothing outside these, unless it is asked to.
const ADDRESSES: Range<u64> = 1 << 16..1 << 47;

impl Host {
    /// Makes allocations of those of these spans that lie in none. Spans that overlap share one, so that their races are seen.
    pub(crate) fn lend(&mut self, spans: impl Iterator<Item = Range<u64>>) -> Result {
        let own = spans.filter(|span| span.start != 0 && self.memory.find(span.start).is_none());
        let aligned =
            own.map(|span| span.start / ALIGNMENT * ALIGNMENT..span.end.max(span.start + 1));
        for Range { start, end } in RangeSet::from_iter(aligned) {
            require(
                self.program.has(start, end - start),
                "a tensor lies in no memory of the program",
            )?;
            self.add_allocation(start, end - start, Kind::Lent, None)?;
            self.memory.lent.push(start);
        }
        Ok(())
    }

    /// Those of these `storages` that the `words` lead to, or the words of the `tables`, through any number of pointers. It also says
    /// whether any leads to other memory of the program.
    pub(crate) fn pointed_to(
        &self,
        storages: &[[u64; 2]],
        mut words: Vec<u64>,
        mut tables: Vec<Range<u64>>,
    ) -> (RangeSet<u64>, bool) {
        let spans = storages
            .iter()
            .filter(|[_, bytes]| *bytes > 0)
            .map(|&[start, bytes]| start..start + bytes);
        let (all, mut found, mut has_others) = (RangeSet::from_iter(spans), RangeSet::new(), false);
        while !(words.is_empty() && tables.is_empty()) {
            for Range { start, end } in tables.drain(..) {
                let bytes = self.program.read(start, end - start).unwrap_or_default();
                words.extend(
                    bytes
                        .as_chunks()
                        .0
                        .iter()
                        .map(|&word| u64::from_le_bytes(word))
                        .filter(|word| ADDRESSES.contains(word)),
                );
            }
            words.sort_unstable();
            words.dedup();
            for word in words.drain(..) {
                match all.get(&word) {
                    _ if found.contains(&word) => {}
                    Some(span) => found.insert(tables.push_mut(span.clone()).clone()),
                    None => {
                        has_others =
                            has_others || ADDRESSES.contains(&word) && self.program.has(word, 1)
                    }
                }
            }
        }
        (found, has_others)
    }

    /// Forgets all that was lent.
    pub(crate) fn give_back(&mut self) {
        for start in std::mem::take(&mut self.memory.lent) {
            self.memory.all.remove(&start);
        }
    }
}
