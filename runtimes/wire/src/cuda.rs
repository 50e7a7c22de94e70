//! The messages between the stand-in for CUDA and its simulator.
//!
//! The stand-in knows no function's meaning. It sends each call's name and argument words, and the simulator reads and writes the
//! program's memory itself. What only the program's own process can do comes back as an [`Errand`].

use std::ops::Range;

use crate::codec::Bytes;
pub use crate::cuda_statuses::{blas_status_name, status_words};

/// The argument that makes the command the simulator of a CUDA program. The number of that program's process follows.
pub const SIMULATOR_FLAG: &str = "--as-cuda-simulator";
/// The variable that holds the path of NVIDIA's own NVRTC.
pub const NVRTC_VARIABLE: &str = "CARGO_RUDA_TEST_NVRTC";
/// x86-64 passes this many words of arguments in registers, and the rest on the stack.
pub const REGISTER_WORDS: usize = 6;
/// The words of the call that has most, which is `cublasGemmStridedBatchedEx`.
pub const WORDS: usize = 23;
/// Floats go in registers of their own. No call that is answered has more than this many.
pub const FLOAT_WORDS: usize = 2;
/// The variable in which pytest names the test that it is running, followed by its phase.
pub const TEST_VARIABLE: &str = "PYTEST_CURRENT_TEST";

/// The releases that the driver and the runtimes give as theirs. The simulator reads any PTX that the newest writes.
pub const NEWEST_VERSION: u32 = 13_050;
/// See [`NEWEST_VERSION`].
pub const RUNTIME_12_VERSION: u32 = 12_090;

messages! {
    /// The API that a function belongs to. A few of the runtime's have other parameters since CUDA 13.
    #[derive(Copy, Eq)]
    pub enum Api {
        Driver,
        Runtime12,
        Runtime13,
        Blas,
        Rand,
    }

    /// Where a thread of the program stands.
    pub struct Whence {
        /// A number that no other thread of its process has had.
        pub thread: u64,
        /// The thread's name, which the system cuts at 15 bytes.
        pub name: String,
        /// The test of pytest's that its process is running, or was started by.
        pub test: Option<String>,
        /// An address within each call on its stack, innermost first.
        pub frames: Vec<u64>,
    }

    /// What the stand-in sends. The simulator answers each with errands, of which the last is [`Errand::Return`].
    pub enum Message {
        Call { api: Api, name: String, words: [u64; WORDS], floats: [u64; FLOAT_WORDS], whence: Whence },
        /// The program's own code has had a memory fault. It tries again if the answer is 1.
        Fault { address: u64, writes: bool, registers: Vec<u64>, whence: Whence },
        /// NVRTC has compiled a source of this name.
        Compiled { name: String, source: Bytes, ptx: Bytes, cubin: Bytes },
        /// The program exits, and its destructors have run.
        Exit,
    }

    /// What the program's own code may do with some pages.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Protection {
        Open,
        ReadOnly,
        Closed,
    }

    /// What the simulator asks of the program's process. Those that say so are answered with a u64.
    pub enum Errand {
        /// Gives the address of new pages, or 0.
        Map { bytes: u64 },
        Protect { pages: Range<u64>, protection: Protection },
        /// Gives the pages' memory back to the system, and keeps their addresses closed.
        Retire { pages: Range<u64> },
        Unmap { pages: Range<u64> },
        /// Opens a page for the one instruction that has faulted on it, and then gives it this protection again.
        Step { page: Range<u64>, protection: Protection },
        /// Writes to C's `stdout`.
        Print { text: Bytes },
        /// Gives the address of the driver's function of this name, or 0.
        Find { name: String },
        /// Calls a function of the program, and gives its result.
        Invoke { function: u64, argument: u64 },
        /// Starts a function of the program on a thread of its own, as the driver does with a callback. It goes by this number.
        Start { number: u64, function: u64, arguments: [u64; 3] },
        /// Waits for such a function, and gives 1 if it has returned in time.
        Join { number: u64, milliseconds: u64 },
        Return { value: u64 },
    }
}
