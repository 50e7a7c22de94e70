//! Words for an access out of bounds.

use ruda_test_engine::fault::{Bound, Sink, Witness};
use ruda_test_engine::language::Diagnosis;
use ruda_test_engine::program::{Reach, Space};
use ruda_test_engine::taint::Taint;

use super::{Reporter, Words};

impl Reporter<'_> {
    /// The notes that follow the fix, for an access outside a list of `len` elements in this memory.
    fn notes(&self, memory: Option<usize>, len: u64) -> String {
        let mut notes = self.advise(Diagnosis::Overrun);
        if let Some((at, buffer)) = memory.and_then(|at| Some((at, self.job().buffers.get(at)?)))
            && let Some(layout) = &self.program().memories[at].layout
            && let Some((_, stride)) = layout.records()
            && (buffer.len / stride) as u64 == len
        {
            notes += &format!(
                "\n  note: each element takes {stride} bytes with its padding, and {} were bound",
                buffer.len
            );
        }
        notes
    }

    /// Describes a load outside a list of `len` elements, whose value was then used `at` a sink.
    pub(super) fn stray_load(&self, at: Witness, taint: Taint, sink: Sink, len: u64) -> Words {
        let load = Witness { site: taint.site(), ..at };
        let index = (u64::from(taint.detail() as u32), taint.detail().into());
        let mut words = self.out_of_bounds(load, index, 1, Bound::Memory { len });
        words.summary += &format!(", and its value {}", self.effect(at.site, sink).0);
        let load = self.access_by_anyone(&self.verb(load), load);
        Words { accesses: vec![load, self.access("used", at)], ..words }
    }

    /// Describes an access out of bounds. `exact` is what the `index` would be if nothing had wrapped around.
    pub(super) fn out_of_bounds(
        &self,
        at: Witness,
        (index, exact): (u64, i128),
        count: u64,
        bound: Bound,
    ) -> Words {
        let (from, len, within) = match bound {
            Bound::Memory { len: 1 } => (0, 1, "which has 1 element".into()),
            Bound::Memory { len } => (0, len, format!("which has {len} elements")),
            Bound::Slice { start, len } => {
                (start, len, format!("outside its slice {start}..{}", start.saturating_add(len)))
            }
        };
        let end = exact + i128::from(count);
        let range = if count > 1 { format!("{exact}..{end}") } else { exact.to_string() };
        let (place, memory) = (self.place(at.site), self.memory(at.site).map(|memory| memory.0));
        let too_narrow = memory.and_then(|at| {
            let held = self.launch.buffers[self.job().buffers.get(at)?.region].1.element_size?;
            let taken = self.program().memories[at].scalar_size;
            let is_buffer = self.program().memories[at].space == Space::Global;
            (is_buffer && held < taken).then_some((held, taken))
        });
        let loaded = (self.loaded_index)(at);
        let (advice, would_fit) = (
            self.advise(Diagnosis::Unguarded),
            exact >= i128::from(from) && end <= i128::from(from) + i128::from(len),
        );
        let fix = match exact < i128::from(from) {
            _ if would_fit => self.advise(Diagnosis::WrappedIndex),
            _ if let Some((held, taken)) = too_narrow => {
                format!(
                    "the tensor has elements of {held} bytes, but the kernel takes {taken}; do \
                     their types match?"
                )
            }
            _ if loaded.is_some() => "check the loaded value before it is used, as for an index \
                                      that means \"none\", or else the arithmetic on it"
                .into(),
            _ if !advice.is_empty() => advice,
            true => "the index lies before the start; guard the subtraction that made it".into(),
            false if count > 1 => format!(
                "the last tile or copy must fit the {len} elements; pad the memory, or take the \
                 tail element by element"
            ),
            false => "guard the access so that its index stays under the length, or make the \
                      memory larger"
                .into(),
        };
        let fix = fix + &self.notes(memory, len);
        let origin =
            loaded.map(|loads| format!("; its index comes from {loads}")).unwrap_or_default();
        let what = match self.site(at.site).reach {
            Reach::Axis(axis) => {
                let name = self.name_at(at.site).unwrap_or_default();
                format!("{name} at {axis} = {range}, outside its 0..{len}")
            }
            _ => format!("{}, {within}", self.element(at.site, range)),
        };
        let mut summary = format!("{} of {what}{origin}", self.verb(at));
        if would_fit {
            summary += ", misses it, since the index wrapped around 32 bits";
        }
        if let Some(name) = too_narrow.and(self.name_at(at.site)) {
            summary = format!("`{name}` is not of the kernel's dtype, hence a {summary}");
        }
        let accesses = vec![self.access(&self.verb(at), at)];
        Words { place, element: Some(index), summary, accesses, fix }
    }
}
