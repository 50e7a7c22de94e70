//! Whether the running test looks at any of the results that it reads back. What its own code then does cannot be known.

use std::panic::RefUnwindSafe;
use std::sync::{Arc, Weak};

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
        let is_same_storage =
            |storage: &Storage| std::ptr::addr_eq(storage.as_ptr(), Arc::as_ptr(tensor.storage()));
        if matches!(self, Self::Unseen(_, held) if held.iter().any(is_same_storage)) {
            *self = Self::Seen;
        }
    }
}
