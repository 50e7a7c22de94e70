//! Putting a tensor's image in a buffer.
//!
//! wgpu lets no launch bind one buffer both read-only and writable, as hand-written WGSL would bind
//! two tensors of one pool. So there, each tensor has a buffer of its own.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::thread::{self, ThreadId};

use cubecl::bytes::{AllocationProperty, Bytes};
use cubecl::client::Client;
use cubecl::server::Handle;
use parking_lot::Mutex;
use ruda_test_tensor::GuardedImage;

/// From about this size, a fresh buffer costs more than the copy into it.
const LARGE_BYTES: usize = 4 << 20;
/// The most that the sizes of kept buffers add up to.
const KEPT_BYTES: usize = 256 << 20;

/// Whether this thread's buffers of `size` bytes are kept for its next tensor of that size. CubeCL
/// never frees those by itself, so only the first few large sizes are.
fn is_kept(size: usize) -> bool {
    // The limit is on the memory of the device, which all the tests of a process share.
    static KEPT: LazyLock<Mutex<HashSet<(ThreadId, usize)>>> = LazyLock::new(Mutex::default);
    let key = (thread::current().id(), size);
    let mut kept = KEPT.lock();
    if size + kept.iter().map(|(_, size)| size).sum::<usize>() <= KEPT_BYTES {
        kept.insert(key);
    }
    kept.contains(&key)
}

/// An image's bytes, for an upload that does not copy them first.
pub(super) fn shared_bytes(image: &GuardedImage) -> Bytes {
    Bytes::from_shared(bytes::Bytes::from_owner(image.clone()), AllocationProperty::Native)
}

pub(super) fn upload(client: &Client, image: &GuardedImage) -> Handle {
    let bytes = shared_bytes(image);
    let create = |bytes| client.create(bytes);
    if !runtime::is_wgpu(client) {
        create(bytes)
    } else if bytes.len() >= LARGE_BYTES && is_kept(bytes.len()) {
        client.memory_persistent_allocation(bytes, create)
    } else {
        client.memory_dedicated_allocation(bytes, create)
    }
}
