//! The outputs that the running test has made, and whether it looks at them.

use std::collections::BTreeSet;

use cubecl::std::tensor::TensorHandle;
use parking_lot::{Mutex, MutexGuard};
use ruda_test_cubecl_host as host;
use ruda_test_sim::BufferId;

/// The buffers of the outputs that nothing has read. It is a static because any thread may read one, by its handle alone.
fn unread() -> MutexGuard<'static, BTreeSet<BufferId>> {
    static UNREAD: Mutex<BTreeSet<BufferId>> = Mutex::new(BTreeSet::new());
    UNREAD.lock()
}

/// Notes that a tensor has been read, or that the test need not read it.
pub(crate) fn mark_read(tensor: &TensorHandle) {
    unread().remove(&host::locate(&tensor.handle).0);
}

/// An output that the test should read. Its handle may outlive this, and be read later.
pub(super) struct Owed {
    pub buffer: BufferId,
    pub name: String,
}

impl Owed {
    pub fn new(tensor: &TensorHandle, name: String) -> Self {
        let buffer = host::locate(&tensor.handle).0;
        unread().insert(buffer);
        Self { buffer, name }
    }

    pub fn is_unread(&self) -> bool {
        unread().contains(&self.buffer)
    }
}

impl Drop for Owed {
    fn drop(&mut self) {
        unread().remove(&self.buffer);
    }
}
