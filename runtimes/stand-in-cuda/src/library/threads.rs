//! What the core knows of the calling thread.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ruda_test_wire::cuda::{TEST_VARIABLE, Whence};

use super::system;

/// Enough frames to get from a call through Thrust or cudarc to the author's line.
const FRAMES: usize = 48;
/// A thread's first call sends all of its stack, which has the whole name of its test if it runs one.
const FIRST_FRAMES: usize = 256;

thread_local! {
    static NUMBER: Cell<u64> = const { Cell::new(0) };
    static HAS_SENT_FRAMES: Cell<bool> = const { Cell::new(false) };
    /// The thread runs a callback, in which CUDA permits no call.
    pub static IS_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// The calling thread, with its stack if that `is_wanted`.
pub fn whence(is_wanted: bool) -> Whence {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    let is_first = is_wanted && !HAS_SENT_FRAMES.replace(true);
    if NUMBER.get() == 0 {
        NUMBER.set(THREADS.fetch_add(1, Relaxed) + 1);
    }
    let (mut name, mut frames) = ([0u8; 16], Vec::new());
    // SAFETY: the call writes at most 16 bytes.
    unsafe { system::prctl(system::PR_GET_NAME, name.as_mut_ptr()) };
    if is_wanted {
        frames.resize(if is_first { FIRST_FRAMES } else { FRAMES }, 0);
        // SAFETY: the call writes at most as many addresses as it is told.
        let count = unsafe { system::backtrace(frames.as_mut_ptr(), frames.len() as c_int) };
        frames.truncate(count as usize);
        // A return address lies after its call, and may be on the next line.
        frames.iter_mut().for_each(|frame| *frame = frame.saturating_sub(1));
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into();
    let test =
        std::env::var(TEST_VARIABLE).ok().and_then(|it| Some(it.rsplit_once(" (")?.0.into()));
    Whence { thread: NUMBER.get(), name, test, frames }
}
