//! Measures `ruda-test` beside its peers, in one run. Each binary prints ratios, and exits with an
//! error if one misses its target.

pub mod launches;

use std::alloc::{GlobalAlloc, Layout, System};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// The seconds of one call.
pub fn seconds<T>(body: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    std::hint::black_box(body());
    start.elapsed().as_secs_f64()
}

/// The median seconds of `runs` calls, after one to warm up.
pub fn median_seconds<T>(runs: usize, mut body: impl FnMut() -> T) -> f64 {
    seconds(&mut body);
    median((0..runs).map(|_| seconds(&mut body)))
}

/// Calls `a` and `b` in turns, so that drift in the machine's speed cancels. Gives the median of
/// `a`'s time over `b`'s, and `b`'s median seconds.
pub fn in_turns(turns: usize, mut a: impl FnMut(), mut b: impl FnMut()) -> (f64, f64) {
    let times = Vec::from_iter((0..=turns).map(|_| (seconds(&mut a), seconds(&mut b))));
    let warm = times[1..].iter();
    (median(warm.clone().map(|(a, b)| a / b)), median(warm.map(|&(_, b)| b)))
}

/// The middle value, or the upper of the two in the middle.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Runs this program again. Its arguments are kept, as they choose the benchmark in the packed suite.
pub fn this_program() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(std::env::args_os().skip(1));
    command
}

/// The targets of one benchmark.
#[derive(Default)]
pub struct Targets {
    missed: bool,
}

impl Targets {
    /// Prints `figure`, with whether it meets the target that `target` describes.
    pub fn report(&mut self, figure: String, target: &str, met: bool) {
        println!("{figure}  [target: {target}; {}]", if met { "met" } else { "MISSED" });
        self.missed |= !met;
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.missed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}

static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

static CAP: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Aborts the process if its heap ever passes this many bytes.
pub fn cap_heap(bytes: usize) {
    CAP.store(bytes, Relaxed);
}

struct Counting;

fn count(bytes: usize) {
    let held = HELD.fetch_add(bytes, Relaxed) + bytes;
    PEAK.fetch_max(held, Relaxed);
    if held > CAP.load(Relaxed) {
        std::process::abort();
    }
}

// SAFETY: every call is passed on to `System` unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller upholds the contract of `alloc`.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller upholds the contract of `alloc_zeroed`.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // Both sizes count towards the peak, since the block may have to be copied.
        count(size);
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the pointer came from `System`, and the caller upholds the contract of `realloc`.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the pointer came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The most bytes that the heap grew by while `body` ran.
pub fn peak_bytes<T>(body: impl FnOnce() -> T) -> usize {
    let before = HELD.load(Relaxed);
    PEAK.store(before, Relaxed);
    std::hint::black_box(body());
    PEAK.load(Relaxed) - before
}

/// The bytes that the heap holds now.
pub fn held_bytes() -> usize {
    HELD.load(Relaxed)
}
