//! Whether the running test looks at any of the results that it reads back, and which are the same. What its own code then does cannot be known.

use std::panic::RefUnwindSafe;
use std::sync::{Arc, Weak};

use ruda_test_sim::BufferId;
use ruda_test_tensor::Tensor;

type Storage = Weak<dyn AsRef<[u8]> + Send + Sync + RefUnwindSafe>;

#[derive(Default)]
pub(super) enum Results {
    #[default]
    None,
    /// No result has been looked at. It has the name of the first result, and the storage of each that the test still holds.
    Unseen(String, Vec<Storage>),
    Seen,
}

impl Results {
    pub fn read(&mut self, tensor: &Tensor, name: String) {
        if matches!(self, Self::None) && !tensor.layout().is_empty() {
            *self = Self::Unseen(name, Vec::new());
        }
        if let Self::Unseen(_, held) = self {
            held.retain(|storage| storage.strong_count() > 0);
            held.push(Arc::downgrade(tensor.storage()));
        }
    }

    pub fn look(&mut self, tensor: &Tensor) {
        if matches!(self, Self::Unseen(_, held) if held.iter().any(|it| holds(it, tensor))) {
            *self = Self::Seen;
        }
    }
}

fn holds(storage: &Storage, tensor: &Tensor) -> bool {
    std::ptr::addr_eq(storage.as_ptr(), Arc::as_ptr(tensor.storage()))
}

/// Where on a simulated device a read starts, and how many launches its test had made by then.
pub(super) type Source = ((BufferId, usize), u64);

/// The latest two reads from a simulated device.
#[derive(Default)]
pub(super) struct LatestReads([Option<(Source, Storage)>; 2]);

impl LatestReads {
    pub fn add(&mut self, source: Source, read: &Tensor) {
        self.0 = [self.0[1].take(), Some((source, Arc::downgrade(read.storage())))];
    }

    /// Whether these are two reads of the same memory, with no launch between them.
    pub fn are_one_result(&self, a: &Tensor, b: &Tensor) -> bool {
        let source = |tensor| Some(self.0.iter().flatten().find(|it| holds(&it.1, tensor))?.0);
        source(a).is_some()
            && source(a) == source(b)
            && a.layout() == b.layout()
            && a.is_identical(b)
    }
}
