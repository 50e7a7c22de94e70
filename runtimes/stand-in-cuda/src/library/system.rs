//! The few functions of glibc that the core calls, as x86-64 Linux has them.

use std::ffi::{c_char, c_int, c_void};

pub const PROT_NONE: c_int = 0;
pub const PROT_READ: c_int = 1;
pub const PROT_READ_WRITE: c_int = 3;
/// `MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE`.
pub const MAP_FRESH: c_int = 0x4022;
pub const MAP_FIXED: c_int = 0x10;
pub const MAP_FAILED: u64 = u64::MAX;
pub const RTLD_NOW: c_int = 2;
pub const SIGINT: c_int = 2;
pub const SIGTRAP: c_int = 5;
pub const SIGBUS: c_int = 7;
pub const SIGSEGV: c_int = 11;
pub const SA_SIGINFO: c_int = 4;
pub const SA_ONSTACK: c_int = 0x0800_0000;
pub const SA_RESETHAND: c_int = c_int::MIN;
pub const SS_ONSTACK: c_int = 1;
pub const PR_GET_NAME: c_int = 16;

/// `struct sigaction`. Its default is the signal's default action.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Action {
    pub handler: usize,
    pub mask: [u64; 16],
    pub flags: c_int,
    pub restorer: usize,
}

/// The start of `siginfo_t`.
#[repr(C)]
pub struct Signal {
    pub number: c_int,
    pub error: c_int,
    /// It is positive if the kernel has sent the signal for a fault.
    pub code: c_int,
    pub address: u64,
}

/// `stack_t`.
#[derive(Default)]
#[repr(C)]
pub struct Stack {
    pub start: usize,
    pub flags: c_int,
    pub bytes: usize,
}

/// The start of `ucontext_t`.
#[repr(C)]
pub struct Interrupted {
    pub flags: u64,
    pub link: usize,
    pub stack: Stack,
    pub registers: [u64; 16],
    pub instruction: u64,
    pub processor_flags: u64,
    pub segments: u64,
    /// Its second bit is set if a page fault was a write.
    pub error: u64,
}

unsafe extern "C" {
    pub static stdout: *mut c_void;

    pub fn backtrace(frames: *mut u64, most: c_int) -> c_int;
    pub fn close(file: c_int) -> c_int;
    pub fn dlopen(file: *const c_char, flags: c_int) -> *mut c_void;
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    pub fn fwrite(bytes: *const c_void, size: usize, count: usize, to: *mut c_void) -> usize;
    pub fn mmap(
        at: u64,
        bytes: u64,
        protection: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> u64;
    pub fn mprotect(at: u64, bytes: u64, protection: c_int) -> c_int;
    pub fn munmap(at: u64, bytes: u64) -> c_int;
    pub fn prctl(option: c_int, ...) -> c_int;
    pub fn pthread_atfork(before: usize, in_parent: usize, in_child: extern "C" fn()) -> c_int;
    pub safe fn raise(signal: c_int) -> c_int;
    pub fn sigaction(signal: c_int, new: *const Action, old: *mut Action) -> c_int;
    pub fn sigaltstack(new: *const Stack, old: *mut Stack) -> c_int;
    pub safe fn __errno_location() -> *mut c_int;
}
