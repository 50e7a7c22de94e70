//! The context of each stream.
//!
//! CubeCL tells a server nothing of who calls it but a stream, which is a thread's unless the user has chosen otherwise. So
//! one table leads from streams to contexts. A thread holds a lease on its entry, which is freed as the thread ends.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, LazyLock, Weak};

use cubecl_common::device::DeviceId;
use cubecl_environment::stream::StreamId;
use parking_lot::Mutex;
use ruda_test_sim::{Context, Journal};

pub(super) struct Stream {
    /// Its context outside any scope.
    pub base: Context,
    /// The contexts of its open scopes, innermost last. Each has the one device that was told of it, unless all were.
    pub scopes: Vec<(Context, Option<DeviceId>)>,
    /// The device whose client it took last.
    pub latest_device: Option<DeviceId>,
    lease: Weak<Lease>,
}

#[derive(Default)]
pub(super) struct Streams {
    /// The rules and the hooks with which each stream starts.
    process: Context,
    pub all: HashMap<StreamId, Stream>,
}

/// It is a static because CubeCL makes each server from nothing but a device's number.
pub(super) static STREAMS: LazyLock<Mutex<Streams>> = LazyLock::new(Mutex::default);

// The end of a thread is the only sign that its stream has ended.
thread_local!(static LEASES: RefCell<Vec<Arc<Lease>>> = const { RefCell::new(Vec::new()) });

/// Keeps a stream's context alive.
pub struct Lease(StreamId);

impl Drop for Lease {
    fn drop(&mut self) {
        // Another thread may have leased the stream anew while this one waited for the lock.
        if let Entry::Occupied(stream) = STREAMS.lock().all.entry(self.0)
            && stream.get().lease.strong_count() == 0
        {
            stream.remove();
        }
    }
}

impl Streams {
    /// A stream that only launches, on other threads' buffers, is first seen by a server. Nobody then holds its lease, and
    /// its small entry stays.
    pub fn get(&mut self, stream: StreamId) -> &mut Stream {
        self.all.entry(stream).or_insert_with(|| {
            let mut base = self.process.clone();
            base.journal = Journal::default();
            Stream { base, scopes: Vec::new(), latest_device: None, lease: Weak::new() }
        })
    }
}

impl Stream {
    pub fn current(&self) -> &Context {
        self.scopes.last().map_or(&self.base, |(context, _)| context)
    }
}

/// A lease on a stream. If no other thread holds one, this thread keeps a copy until it ends.
pub(super) fn lease_on(id: StreamId) -> Arc<Lease> {
    let mut streams = STREAMS.lock();
    let stream = streams.get(id);
    stream.lease.upgrade().unwrap_or_else(|| {
        let lease = Arc::new(Lease(id));
        stream.lease = Arc::downgrade(&lease);
        stream.base.caller = std::thread::current().name().map(Arc::from);
        // A thread that is ending has lost its list, and then the caller alone holds the lease.
        let _ = LEASES.try_with(|leases| leases.borrow_mut().push(lease.clone()));
        lease
    })
}

/// Calls `visit` with this thread's stream.
pub(super) fn with_own<T>(visit: impl FnOnce(&mut Stream) -> T) -> T {
    let lease = lease();
    let mut streams = STREAMS.lock();
    visit(streams.get(lease.0))
}

/// One more lease on this thread's stream, for code that needs its journal while the thread ends.
pub fn lease() -> Arc<Lease> {
    lease_on(StreamId::current())
}

/// The journal that this thread's next launch goes into.
pub fn journal() -> Journal {
    with_own(|stream| stream.current().journal.clone())
}

/// Changes the rules or the hooks of every launch outside a scope.
pub fn change_process_context(change: impl Fn(&mut Context)) {
    let Streams { process, all } = &mut *STREAMS.lock();
    all.values_mut().map(|stream| &mut stream.base).chain([process]).for_each(change);
}
