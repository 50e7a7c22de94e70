//! The connection that a device and all its resources share.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use ruda_test_process::{ORDERS_VARIABLE, Orders, note_lost_simulator};
use ruda_test_wire::{Connection, Id, Reply, Request};

use super::{DeviceResult, hal};

#[derive(Debug)]
pub struct Link {
    connection: Mutex<Connection>,
    next_id: AtomicU64,
}

/// Memory or a pipeline of the simulator's, which is freed with this.
#[derive(Debug)]
pub struct Owned {
    pub id: Id,
    pub link: Arc<Link>,
}

/// wgpu's error has no room for a cause, so that is printed.
fn lost(error: io::Error) -> hal::DeviceError {
    eprintln!("ruda-test: the simulator's process cannot be reached: {error}");
    if let Err(error) = note_lost_simulator() {
        eprintln!("ruda-test: nor can the account be told so: {error}");
    }
    hal::DeviceError::Lost
}

impl Link {
    /// Starts a simulator.
    pub fn open() -> DeviceResult<Arc<Self>> {
        let orders = Orders::receive();
        let connection =
            Connection::open(&orders.simulator, (ORDERS_VARIABLE, &orders.to_string()))
                .map_err(lost)?;
        Ok(Arc::new(Self { connection: Mutex::new(connection), next_id: AtomicU64::new(0) }))
    }

    fn with<T>(&self, talk: impl FnOnce(&mut Connection) -> io::Result<T>) -> io::Result<T> {
        talk(&mut self.connection.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Sends a request that has no reply. If the simulator has ended, the next `ask` says so.
    pub fn tell(&self, request: &Request) {
        let _ = self.with(|connection| connection.tell(request));
    }

    pub fn ask(&self, request: &Request) -> DeviceResult<Reply> {
        self.with(|connection| connection.ask(request)).map_err(lost)
    }

    /// A number that nothing has yet.
    pub fn reserve(self: &Arc<Self>) -> Owned {
        Owned { id: Id(self.next_id.fetch_add(1, Relaxed)), link: self.clone() }
    }

    /// Memory that holds zeros.
    pub fn allocate(self: &Arc<Self>, bytes: u64) -> Owned {
        let memory = self.reserve();
        self.tell(&Request::Allocate { id: memory.id, bytes });
        memory
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.link.tell(&Request::Free { id: self.id });
    }
}
