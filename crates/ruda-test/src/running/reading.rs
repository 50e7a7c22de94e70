//! How far the running test looks at the tensors that it reads back.
//!
//! What a test's own code does with the values cannot be known. These are the slips that can.

use std::panic::RefUnwindSafe;
use std::sync::{Arc, Weak};

use ruda_test_tensor::Tensor;
use runtime::sim::harness::Lineage;

/// The latest reads that are followed.
const FOLLOWED: usize = 32;

/// What a test does with a tensor's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Look {
    One,
    All,
    /// It hands them to us, to compare, convert, draw or save.
    HandsOver,
}

struct Read {
    storage: Weak<dyn AsRef<[u8]> + Send + Sync + RefUnwindSafe>,
    name: String,
    lineage: Option<Lineage>,
    len: usize,
    /// The elements that the test has taken, counting each time.
    taken: usize,
    nan: usize,
}

#[derive(Default)]
pub(super) struct Reading {
    /// Those that have not been handed over.
    reads: Vec<Read>,
    /// It has taken values of a tensor that it did not read back, such as an input.
    has_other_values: bool,
}

impl Reading {
    pub fn read(&mut self, tensor: &Tensor, name: String, lineage: Option<Lineage>) {
        let (storage, len) = (Arc::downgrade(tensor.storage()), tensor.layout().len());
        self.reads.push(Read { storage, name, lineage, len, taken: 0, nan: 0 });
        self.reads.drain(..self.reads.len().saturating_sub(FOLLOWED));
    }

    fn position(&self, tensor: &Tensor) -> Option<usize> {
        let own = Arc::as_ptr(tensor.storage());
        self.reads.iter().rposition(|read| std::ptr::addr_eq(read.storage.as_ptr(), own))
    }

    pub fn holds(&self, tensor: &Tensor) -> bool {
        self.position(tensor).is_some()
    }

    /// Whether these are two whole reads of what the same launches made of the same buffers.
    pub fn have_one_lineage(&self, pair: [&Tensor; 2]) -> bool {
        let whole = |tensor: &Tensor| {
            self.position(tensor).filter(|&at| self.reads[at].len == tensor.layout().len())
        };
        let [Some(a), Some(b)] = pair.map(whole) else { return false };
        let [first, second] = [a, b].map(|at| self.reads[at].lineage);
        a != b && pair[0].layout() == pair[1].layout() && first.is_some() && first == second
    }

    pub fn look(&mut self, tensor: &Tensor, look: Look) {
        match (self.position(tensor), look) {
            (Some(at), Look::HandsOver) => drop(self.reads.remove(at)),
            (Some(at), _) => {
                let read = &mut self.reads[at];
                if read.taken == 0 {
                    read.nan = tensor.statistics().nan;
                }
                read.taken += if look == Look::One { 1 } else { read.len };
            }
            (None, _) => self.has_other_values |= look != Look::HandsOver,
        }
    }

    /// Whether the only values that the test has taken are this result's own, from this read or another.
    pub fn has_only_taken(&self, tensor: &Tensor) -> bool {
        let is_taken = |own: usize| {
            self.reads
                .iter()
                .any(|read| read.name == self.reads[own].name && read.taken >= read.len)
        };
        !self.has_other_values && self.position(tensor).is_some_and(is_taken)
    }

    pub fn notices(&self) -> Vec<String> {
        let notice = |Read { name, len, taken, nan, .. }: &Read| match taken {
            0 if *len > 0 => {
                Some(format!("{name} was read back, and no value of it was looked at"))
            }
            _ if taken < len => {
                Some(format!("only {taken} of the {len} elements of {name} were looked at"))
            }
            _ if *nan > 0 => Some(format!(
                "{name} holds NaN in {nan} of {len} elements, and was compared only by the test's own code, in which `max` and `>` pass over a NaN"
            )),
            _ => None,
        };
        let mut notices = Vec::from_iter(self.reads.iter().filter_map(notice));
        notices.sort();
        notices.dedup();
        notices
    }
}
