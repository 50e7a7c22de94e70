//! All that is known of one process.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use ruda_test_ptx::Files;
use ruda_test_sim::{self as sim, Device, Finding};
use ruda_test_wire::cuda::{Api, FLOAT_WORDS};

use crate::card;
use crate::memory::Memory;
use crate::modules::{Function, Module, Registry};
use crate::objects::{Blas, Capture, Context, Event, Executable, Generator, Node, Stream, Thread};
use crate::order::{Handle, Order, Stamp};
use crate::places::{Places, Site};
use crate::program::Program;

/// Handles start here, so that none is taken for one of the small numbers that name a default stream. They look aligned.
const FIRST_HANDLE: u64 = 0x7a00_0000;
const HANDLE_STEP: u64 = 16;

/// What the command has been asked for.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// Memory that is never freed is a finding.
    pub reports_leaks: bool,
    /// The account lists programs. Otherwise it lists the tests of one.
    pub names_programs: bool,
}

/// The call that is being answered.
pub(crate) struct Current {
    pub api: Api,
    pub thread: u64,
    /// The program was built so that stream 0 is its thread's own.
    pub is_per_thread: bool,
    pub site: Rc<Site>,
    /// Its arguments that are floats.
    pub floats: [u64; FLOAT_WORDS],
    /// What it has found so far, and has yet to report.
    pub findings: Vec<Finding>,
}

/// The context that the runtime uses, and that the driver's users may share.
pub(crate) struct Primary {
    pub handle: Handle,
    pub flags: u32,
    /// How often the driver's users have retained it.
    pub users: u32,
    pub is_the_runtimes: bool,
}

/// The simulated card of one process.
pub struct Host {
    pub(crate) options: Options,
    pub(crate) program: Program,
    pub(crate) device: Device,
    /// How launches are checked and logged.
    pub(crate) checking: sim::Context,
    pub(crate) places: Places,
    pub(crate) current: Current,
    pub(crate) is_initialized: bool,
    handles: u64,
    pub(crate) threads: BTreeMap<u64, Thread>,
    pub(crate) primary: Primary,
    pub(crate) contexts: BTreeMap<Handle, Context>,
    pub(crate) order: Order,
    pub(crate) streams: HashMap<Handle, Stream>,
    /// The streams that the program has made, and the launches that have run.
    pub(crate) stream_count: u64,
    pub(crate) launch_count: u64,
    pub(crate) events: HashMap<Handle, Event>,
    /// The streams and events that have been asked once whether their work has ended, and have said no.
    pub(crate) early_queries: HashSet<Handle>,
    pub(crate) captures: BTreeMap<Handle, Capture>,
    pub(crate) graphs: HashMap<Handle, Rc<[Node]>>,
    pub(crate) executables: HashMap<Handle, Executable>,
    pub(crate) memory: Memory,
    /// The allocations that have pages which are closed to the program.
    pub(crate) guarded: BTreeSet<u64>,
    /// The attributes that the program has set of each pool, and the default pool with the current one.
    pub(crate) pools: HashMap<Handle, HashMap<u32, u64>>,
    pub(crate) device_pools: [Handle; 2],
    pub(crate) modules: HashMap<Handle, Module>,
    pub(crate) functions: HashMap<Handle, Function>,
    pub(crate) registry: Registry,
    /// By a hash of what NVRTC has made: its PTX, and its source.
    pub(crate) compiled: HashMap<u64, (Arc<str>, Files)>,
    /// The handles of cuBLAS, and the generators of cuRAND.
    pub(crate) blas: HashMap<Handle, Blas>,
    pub(crate) generators: HashMap<Handle, Generator>,

    /// What kernels have printed since the program last waited for any.
    pub(crate) printed: String,
    /// The callbacks that are not known to have returned.
    pub(crate) callbacks: Vec<Stamp>,
    pub(crate) remarks: BTreeSet<String>,
}

impl Host {
    /// Its launches are checked and logged as `checking` says.
    pub fn new(program: Program, mut checking: sim::Context, options: Options) -> Self {
        Arc::make_mut(&mut checking.rules).options.keeps_effects = true;
        checking.is_impatient = true;
        let [primary, pool] = [0, 1].map(|number| Handle(FIRST_HANDLE + number * HANDLE_STEP));
        Self {
            options,
            program,
            device: Device::new(card::gpu()),
            checking,
            places: Places::default(),
            current: Current {
                api: Api::Driver,
                thread: 0,
                is_per_thread: false,
                site: Rc::default(),
                floats: [0; _],
                findings: Vec::new(),
            },
            is_initialized: false,
            handles: pool.0,
            threads: BTreeMap::new(),
            primary: Primary { handle: primary, flags: 0, users: 0, is_the_runtimes: false },
            contexts: BTreeMap::new(),
            order: Order::default(),
            streams: HashMap::new(),
            stream_count: 0,
            launch_count: 0,
            events: HashMap::new(),
            captures: BTreeMap::new(),
            graphs: HashMap::new(),
            executables: HashMap::new(),
            memory: Memory::default(),
            guarded: BTreeSet::new(),
            pools: [(pool, HashMap::new())].into(),
            device_pools: [pool; 2],
            modules: HashMap::new(),
            functions: HashMap::new(),
            registry: Registry::default(),
            compiled: HashMap::new(),
            blas: HashMap::new(),
            generators: HashMap::new(),
            early_queries: HashSet::new(),
            printed: String::new(),
            callbacks: Vec::new(),
            remarks: BTreeSet::new(),
        }
    }

    /// Facts for the account, since the last call.
    pub fn take_remarks(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.remarks)
    }

    pub(crate) fn new_handle(&mut self) -> Handle {
        self.handles += HANDLE_STEP;
        Handle(self.handles)
    }

    /// The calling thread.
    pub(crate) fn thread(&mut self) -> &mut Thread {
        self.threads.entry(self.current.thread).or_default()
    }

    pub(crate) fn is_runtime(&self) -> bool {
        self.current.api != Api::Driver
    }
}
