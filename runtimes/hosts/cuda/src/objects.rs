//! What a program's handles stand for, but for modules and their functions.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use crate::computations::{Draws, Product};
use crate::order::{Clock, Handle};
use crate::places::Site;
use crate::rows::{Extent, Rows};
use crate::status::Status;
use crate::tensors::Tensor;
use crate::trials::Trial;

pub(crate) struct Context {
    /// Its legacy default stream.
    pub legacy: Handle,
    /// What follows all of its work, and what follows that of its blocking streams.
    pub all: Clock,
    pub blocking: Clock,
    pub flags: u32,
    /// By their numbers in `CUlimit`.
    pub limits: [u64; 7],
    pub cache_config: u32,
    /// What a card would have stopped at. Every call returns that once a wait has seen it.
    pub fault: Option<Status>,
    pub is_fault_seen: bool,
    /// The modules that the runtime has loaded, by the address of their device code.
    pub binaries: HashMap<u64, Handle>,
}

/// How far a capture keeps other calls from being made, as in `CUstreamCaptureMode`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub(crate) enum CaptureMode {
    #[default]
    Global,
    ThreadLocal,
    Relaxed,
}

/// A launch that was refused.
pub(crate) struct Untold {
    pub kernel: String,
    pub why: String,
    pub site: Rc<Site>,
}

#[derive(Default)]
pub(crate) struct Thread {
    /// The current one is last.
    pub contexts: Vec<Handle>,
    /// Its own default stream in each context.
    pub streams: HashMap<Handle, Handle>,
    pub capture_mode: CaptureMode,
    /// What `cudaGetLastError` gives.
    pub last_error: Option<Status>,
    /// Its first launch that was refused since it last asked for an error.
    pub untold: Option<Untold>,
    /// What the account calls it.
    pub caller: Option<Arc<str>>,
    /// The configurations that its autotuner has tried, and is yet to choose from.
    pub trials: Vec<Trial>,
}

/// How a stream is ordered against the legacy default stream of its context.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ordering {
    /// It is that stream.
    Legacy,
    Blocking,
    NonBlocking,
}

pub(crate) struct Stream {
    pub context: Handle,
    /// Such as `stream 2`.
    pub name: Rc<str>,
    pub ordering: Ordering,
    pub priority: i32,
    pub clock: Clock,
    pub front: Option<Front>,
}

/// A point in a graph that is being captured: the nodes that the next one would follow.
#[derive(Debug, Clone)]
pub(crate) struct Front {
    pub capture: Handle,
    pub nodes: Vec<usize>,
}

pub(crate) struct Event {
    pub context: Handle,
    pub has_timing: bool,
    pub record: Option<Record>,
}

#[derive(Clone)]
pub(crate) enum Record {
    Run(Clock, Instant),
    Captured(Front),
}

#[derive(Debug, Clone)]
pub(crate) struct Launch {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: usize,
    pub parameters: Vec<u8>,
    pub triton: Option<Rc<Triton>>,
}

/// What Triton knows of a launch, and the driver is not told.
#[derive(Debug)]
pub(crate) struct Triton {
    /// The name of each parameter.
    pub names: Vec<String>,
    /// The tensors among them, each by its first byte in their block.
    pub tensors: BTreeMap<usize, Tensor>,
    /// The constants that the kernel was compiled for, in words.
    pub constants: String,
    /// An autotuner is trying this configuration.
    pub is_trial: bool,
    /// The bytes that it has written, once it has run.
    pub written: Cell<usize>,
}

/// What a handle of cuBLAS holds.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Blas {
    pub stream: u64,
    /// The pointers to alpha and beta are to device memory.
    pub are_factors_on_device: bool,
    pub math_mode: u32,
    pub atomics_mode: u32,
}

/// The members of `curandRngType` that are pseudorandom.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub(crate) enum Algorithm {
    #[default]
    Usual = 100,
    Xorwow = 101,
    Mrg32k3a = 121,
    Mtgp32 = 141,
    Mt19937 = 142,
    Philox = 161,
}

/// A generator of cuRAND's.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Generator {
    pub algorithm: Algorithm,
    pub stream: u64,
    pub seed: u64,
    /// The place of its next value. A new seed leaves that as it is.
    pub offset: u64,
    /// It fills the program's own memory.
    pub is_on_host: bool,
}

/// What a stream does.
#[derive(Debug, Clone)]
pub(crate) enum Work {
    Launch(Launch),
    Multiply(Box<Product>),
    Draw(Draws),
    Copy {
        from: Rows,
        to: Rows,
        extent: Extent,
    },
    Fill {
        to: Rows,
        extent: Extent,
        element: Vec<u8>,
    },
    Callback {
        function: u64,
        arguments: [u64; 3],
    },
    /// The memory at this address may be used from here on.
    Allocate(u64),
    Free(u64),
}

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub handle: Handle,
    pub work: Work,
    pub site: Rc<Site>,
    /// The stream that it was captured from, counted among those of its graph.
    pub branch: usize,
    /// The earlier nodes that it waits for.
    pub after: Vec<usize>,
}

pub(crate) struct Capture {
    pub nodes: Vec<Node>,
    /// The one where it began is first.
    pub streams: Vec<Handle>,
    pub mode: CaptureMode,
    pub thread: u64,
    pub is_invalid: bool,
}

/// A graph that can be launched.
pub(crate) struct Executable {
    pub nodes: Rc<[Node]>,
    /// For each branch.
    pub lanes: Vec<Handle>,
    /// What follows its latest launch, which the next one waits for.
    pub last: Clock,
    pub has_run: bool,
    /// A launch first frees what the one before has allocated and left. Otherwise it is refused.
    pub frees_first: bool,
}

impl Work {
    /// Its kind, as in `CUgraphNodeType`.
    pub fn node_type(&self) -> u32 {
        match self {
            Self::Launch(_) | Self::Multiply(_) | Self::Draw(_) => 0,
            Self::Copy { .. } => 1,
            Self::Fill { .. } => 2,
            Self::Callback { .. } => 3,
            Self::Allocate(_) => 10,
            Self::Free(_) => 11,
        }
    }
}
