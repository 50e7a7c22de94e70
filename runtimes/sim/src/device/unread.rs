//! Which of a thread's kernels write what nothing ever reads.
//!
//! A write is known by its kernel and parameter. It is enough that one launch's result there is read,
//! by the host or by a later launch, so a loop that checks only its last result is not named.

use std::collections::{BTreeMap, BTreeSet, HashMap};

/// The allocations that are followed at once. A loop that never reads its results stops here.
const FOLLOWED: usize = 4096;

/// A parameter that a kernel writes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Write {
    /// The kernel's name.
    pub kernel: String,
    /// The position among its buffers.
    pub position: usize,
    /// The name of the tensor or of the parameter, if either has one.
    pub name: Option<String>,
}

impl std::fmt::Display for Write {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.name {
            Some(name) => write!(f, "`{}` writes `{name}`", self.kernel),
            None => write!(f, "`{}` writes `arg{}`", self.kernel, self.position),
        }
    }
}

#[derive(Default)]
pub(super) struct Unread {
    /// By the number of the allocation, what has been written there since it was last read.
    waiting: HashMap<usize, BTreeSet<Write>>,
    is_read: BTreeMap<Write, bool>,
    /// What was written before the open scope.
    outer: Option<Box<Self>>,
}

impl Unread {
    pub fn wrote(&mut self, memory: usize, write: Write) {
        if self.waiting.len() < FOLLOWED && !*self.is_read.entry(write.clone()).or_default() {
            self.waiting.entry(memory).or_default().insert(write);
        }
    }

    pub fn read(&mut self, memory: usize) {
        let writes = self.waiting.remove(&memory).unwrap_or_default();
        self.is_read.extend(writes.into_iter().map(|write| (write, true)));
        self.outer.iter_mut().for_each(|outer| outer.read(memory));
    }

    /// Keeps the writes from now on apart, until they are taken.
    pub fn open(&mut self) {
        self.outer = Some(Box::new(std::mem::take(self)));
    }

    /// Ends the innermost scope. Gives its writes that were never read, each with an allocation
    /// that holds it.
    pub fn take(&mut self) -> BTreeMap<Write, usize> {
        let outer = self.outer.take().unwrap_or_default();
        let Self { waiting, is_read, .. } = std::mem::replace(self, *outer);
        let all = waiting.into_iter().flat_map(|(at, all)| all.into_iter().map(move |w| (w, at)));
        all.filter(|(write, _)| !is_read[write]).collect()
    }
}
