//! Where every function of every facade arrives.

use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::{null, null_mut};

use ruda_test_wire::cuda::{Api, FLOAT_WORDS, Message, REGISTER_WORDS, WORDS};

use super::system::{self, Action, SA_RESETHAND, SIGINT};
use super::threads::{self, IS_CALLBACK};
use super::{constants, faults, link, nvrtc};
use crate::facade::Role;

const NOT_PERMITTED: u64 = 800;
/// How deep the arguments of one launch may make other launches.
const NESTED_LAUNCHES: usize = 16;

thread_local! {
    /// What stands between `<<<` and `>>>` for each launch whose arguments are being worked out, and their count.
    static CONFIGURATIONS: Cell<([[u64; REGISTER_WORDS]; NESTED_LAUNCHES], usize)> = const { Cell::new(([[0; _]; _], 0)) };
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn read_orders() {
        link::orders();
    }
    read_orders
};

/// The loader runs this after the program's own destructors, which may still free memory.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn say_so() {
        link::is_open().then(|| link::ask(&Message::Exit, faults::watch));
    }
    say_so
};

/// Lays the registers that hold arguments out as two arrays, and calls [`call`]. r10 points to a facade's role and a name.
#[unsafe(no_mangle)]
#[unsafe(naked)]
extern "C" fn ruda_test_cuda_entry() {
    std::arch::naked_asm!(
        ".cfi_startproc",
        "sub rsp, 24",
        "movq [rsp], xmm0",
        "movq [rsp + 8], xmm1",
        "push r9",
        "push r8",
        "push rcx",
        "push rdx",
        "push rsi",
        "push rdi",
        ".cfi_adjust_cfa_offset 72",
        "mov rdi, r10",
        "mov rsi, rsp",
        "lea rdx, [rsp + 48]",
        "lea rcx, [rsp + 80]",
        "call {call}",
        "add rsp, 72",
        ".cfi_adjust_cfa_offset -72",
        "ret",
        ".cfi_endproc",
        call = sym call,
    )
}

/// Python only notes Ctrl-C, and acts on it once a call has returned. A launch may take minutes, so a second one ends the process.
fn until_a_second_interrupt(call: impl FnOnce() -> u64) -> u64 {
    let mut own = Action::default();
    // SAFETY: the pointer is to a live value.
    unsafe { system::sigaction(SIGINT, null(), &mut own) };
    if own.handler == Action::default().handler {
        return call();
    }
    // SAFETY: the action is the program's own, but for one flag. Another thread may be in here too, so the flag is never put back.
    let set = |flags| unsafe { system::sigaction(SIGINT, &Action { flags, ..own }, null_mut()) };
    set(own.flags | SA_RESETHAND);
    let value = call();
    set(own.flags & !SA_RESETHAND);
    value
}

fn push_configuration(configuration: &[u64; REGISTER_WORDS]) -> u64 {
    let (mut all, count) = CONFIGURATIONS.get();
    all[count % NESTED_LAUNCHES] = *configuration;
    CONFIGURATIONS.set((all, count + 1));
    0
}

/// # Safety
/// The first four words must point to two `dim3`, a size and a stream.
unsafe fn pop_configuration(&[grid, block, shared, stream, ..]: &[u64; REGISTER_WORDS]) -> u64 {
    let (all, count) = CONFIGURATIONS.get();
    let count = count.saturating_sub(1);
    CONFIGURATIONS.set((all, count));
    let words = all[count % NESTED_LAUNCHES];
    // A `dim3` has 12 bytes, and so came in two registers.
    for (from, to, bytes) in [(0, grid, 12), (2, block, 12), (4, shared, 8), (5, stream, 8)] {
        // SAFETY: the caller vouches for the target, and the source has that many bytes.
        unsafe {
            std::ptr::copy_nonoverlapping(words[from..].as_ptr().cast::<u8>(), to as *mut u8, bytes)
        };
    }
    0
}

/// # Safety
/// `label` must be a facade's, and the rest the arguments of the function that it names.
unsafe extern "C" fn call(
    label: *const Role,
    registers: &[u64; REGISTER_WORDS],
    floats: &[u64; FLOAT_WORDS],
    stack: *const u64,
) -> u64 {
    // SAFETY: a facade puts a string after each role.
    let (role, name) = unsafe { (*label, CStr::from_ptr(label.add(1).cast())) };
    let api = match role {
        Role::Driver => Api::Driver,
        Role::Runtime12 => Api::Runtime12,
        Role::Runtime13 => Api::Runtime13,
        Role::Blas | Role::BlasLt => Api::Blas,
        Role::Rand => Api::Rand,
        // SAFETY: the caller vouches for the arguments.
        Role::Nvrtc => return unsafe { nvrtc::call(name, registers) },
    };
    let message = |has_frames| {
        let word = |at: usize| match registers.get(at) {
            Some(&word) => word,
            // SAFETY: words past a function's own arguments lie in the frames of its callers, which are mapped.
            None => unsafe { stack.add(at - REGISTER_WORDS).read_volatile() },
        };
        let words = std::array::from_fn::<_, WORDS, _>(word);
        Message::Call {
            api,
            name: name.to_string_lossy().into(),
            words,
            floats: *floats,
            whence: threads::whence(has_frames),
        }
    };
    match name.to_bytes() {
        b"__cudaPushCallConfiguration" => push_configuration(registers),
        // SAFETY: the caller vouches for the arguments.
        b"__cudaPopCallConfiguration" => unsafe { pop_configuration(registers) },
        b"__cudaUnregisterFatBinary" => {
            link::forget(registers[0]);
            link::is_open().then(|| link::ask(&message(false), faults::watch));
            0
        }
        // Every program with a kernel makes these calls before `main`. The address of its device code serves as that code's handle.
        name if name.starts_with(b"__cudaRegister") => {
            link::tell(message(false), faults::watch);
            registers[0]
        }
        // SAFETY: the caller vouches for the arguments.
        name if let Some(value) = unsafe { constants::call(api, name, registers) } => value,
        _ if IS_CALLBACK.get() => NOT_PERMITTED,
        b"rudaTestLaunchTriton" => {
            until_a_second_interrupt(|| link::ask(&message(true), faults::watch))
        }
        _ => link::ask(&message(true), faults::watch),
    }
}
