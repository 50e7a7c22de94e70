//! The outputs that the running test has made, and whether it looks at them.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use cubecl::client::Client;
use cubecl::server::Handle;
use cubecl::std::tensor::TensorHandle;
use runtime::sim::harness;

/// The memory of the outputs that nothing has read. Any thread may read one.
fn unread() -> MutexGuard<'static, BTreeSet<usize>> {
    static UNREAD: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    UNREAD.lock().unwrap_or_else(PoisonError::into_inner)
}

fn memory(handle: &Handle) -> usize {
    handle.memory.descriptor().id.value
}

/// Notes that a tensor has been read, or that the test need not read it.
pub(crate) fn accounts_for(tensor: &TensorHandle) {
    unread().remove(&memory(&tensor.handle));
}

/// An output that the test should read. Its handle may outlive this, and be read later.
pub(super) struct Owed {
    pub memory: usize,
    pub name: String,
}

impl Owed {
    pub fn new(tensor: &TensorHandle, name: String) -> Self {
        let memory = memory(&tensor.handle);
        unread().insert(memory);
        Self { memory, name }
    }

    pub fn is_unread(&self) -> bool {
        unread().contains(&self.memory)
    }
}

impl Drop for Owed {
    fn drop(&mut self) {
        unread().remove(&self.memory);
    }
}

/// How an output is used.
pub(super) struct Uses {
    client: Client,
    tensor: TensorHandle,
    /// The launch arguments that were made of it.
    arguments: AtomicUsize,
}

impl Uses {
    pub fn new(client: &Client, tensor: &TensorHandle) -> Self {
        Self { client: client.clone(), tensor: tensor.clone(), arguments: AtomicUsize::new(0) }
    }

    pub fn add_argument(&self) {
        self.arguments.fetch_add(1, Ordering::Relaxed);
    }

    /// Whether it holds the result of a launch. One that is given to several may only feed a later
    /// one. Only the simulator knows of a launch that was given the handle itself.
    pub fn is_result(&self) -> bool {
        let Self { client, tensor, arguments } = self;
        match arguments.load(Ordering::Relaxed) {
            0 => harness::unwritten(client, &tensor.handle, tensor.dtype.size())
                .is_some_and(|unwritten| unwritten.contains(&false)),
            count => count == 1,
        }
    }
}
