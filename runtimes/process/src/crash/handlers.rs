//! The handlers that write the note. Each then lets the process end as it would have without them.
//!
//! They call `sigaction` themselves, because they must run on the spare stack when a stack has overflowed,
//! and must hand a fault back to Rust's own handler.

use std::ffi::{CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Once, OnceLock};

use crate::orders::Orders;

/// The signals that go to the thread that caused them, and that Rust leaves alone.
const ABORTS: [c_int; 4] = [libc::SIGABRT, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP];
/// Rust reports a stack overflow through these, but only if they have no handler yet as `main` starts.
const MEMORY_FAULTS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];
/// Every signal above has a smaller number.
const SIGNALS: usize = 32;

// These are statics because a handler takes no argument of ours.
/// The process that the note is for, which a fork is not, and the note's path.
static NOTE: OnceLock<(u32, CString)> = OnceLock::new();
/// What each signal did before it was watched, by its number.
static PREVIOUS: [OnceLock<libc::sigaction>; SIGNALS] = [const { OnceLock::new() }; SIGNALS];

// A test may crash before any test has opened a device, so the watch starts before `main`.
// SAFETY: it reads the environment, allocates and calls the C library, which all work by then, and does not panic.
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn start() {
        watch_aborts();
    }
}

fn watch_aborts() -> Option<()> {
    let orders = Orders::given()?;
    let process = std::process::id();
    let path = CString::new(super::note_path(&orders.log, process).as_os_str().as_bytes()).ok()?;
    NOTE.set((process, path)).ok()?;
    ABORTS.into_iter().for_each(watch);
    #[cfg(target_os = "linux")]
    // SAFETY: the handler does not unwind.
    unsafe {
        libc::atexit(on_exit)
    };
    Some(())
}

/// Watches for memory faults too. It must be called after `main` has started.
pub fn watch_memory_faults() {
    static WATCHED: Once = Once::new();
    WATCHED.call_once(|| MEMORY_FAULTS.into_iter().for_each(watch));
}

fn watch(signal: c_int) {
    // SAFETY: zeros are a valid `sigaction`, both pointers are to live values, and `on_signal` has the
    // signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        PREVIOUS[signal as usize].get_or_init(|| action);
        action.sa_sigaction = on_signal as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(signal, &action, std::ptr::null_mut());
    }
}

extern "C" fn on_signal(signal: c_int, details: *mut libc::siginfo_t, _: *mut c_void) {
    let Some(previous) = PREVIOUS[signal as usize].get() else { return };
    // SAFETY: `previous` came from `sigaction`, the system gives valid `details`, and a handler may make both calls.
    unsafe {
        libc::sigaction(signal, previous, std::ptr::null_mut());
        write_note();
        // A faulty access happens again as this returns, and then reaches Rust's handler with its address.
        if !(MEMORY_FAULTS.contains(&signal) && (*details).si_code > 0) {
            libc::raise(signal);
        }
    }
}

/// On Linux a thread that calls `exit` still has its name. Elsewhere, asking for the name may panic.
#[cfg(target_os = "linux")]
extern "C" fn on_exit() {
    // The C library has a function for this only from glibc 2.30 on.
    // SAFETY: `gettid` takes no argument, and cannot fail.
    let is_main = unsafe { libc::syscall(libc::SYS_gettid) } as u32 == std::process::id();
    if !is_main {
        write_note();
    }
}

/// A thread that Rust started has its handle already, so this takes no lock and allocates nothing there.
fn write_note() {
    let Some((_, path)) = NOTE.get().filter(|(process, _)| *process == std::process::id()) else {
        return;
    };
    let thread = std::thread::current();
    let Some(name) = thread.name() else { return };
    // SAFETY: `path` ends in a zero, and `name` has this length. If `open` fails, so do the other two calls.
    unsafe {
        let file = libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC, 0o644);
        libc::write(file, name.as_ptr().cast(), name.len());
        libc::close(file);
    }
}
