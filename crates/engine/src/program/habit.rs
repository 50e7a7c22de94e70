//! What the code around an atomic does with it, which decides whether the order of two atomics matters.

/// What an atomic is for, as far as the flow of values shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Intent {
    /// An update whose result is not used, such as one that only counts.
    #[default]
    Reduce,
    /// An update whose result is used, such as one that takes a slot.
    Take {
        /// The result decides a branch, as it does for the last unit to arrive.
        decides: bool,
    },
    /// An update that a loop repeats until it finds the value that it wants, such as one that takes a lock.
    Claim {
        /// It may be waiting for another unit's first store, as one that empties a mailbox does.
        awaits_store: bool,
    },
    /// A load that a loop repeats until it finds the value that it wants.
    Poll,
    /// A load whose value a compare-exchange then checks, or that nothing uses.
    Guess,
    /// A load by code that expects others to be writing, such as one that skips a needless `max`.
    Peek,
    /// A load whose value is taken as final, or an exchange that empties a shared counter.
    Read,
    /// A store that depends on no value of its memory.
    Set {
        /// It stores the constant 0.
        clears: bool,
    },
    /// A store that an update's result has entitled its unit to, such as the last arrival's reset of a counter.
    Reset,
    /// A store that depends on a load from its own memory.
    WriteBack {
        /// The value is computed from that load. If not, the load only decides whether to store.
        is_computed: bool,
    },
}

/// What preparing a program has worked out about one atomic.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Habit {
    pub intent: Intent,
    /// Its result decides whether a loop that reads its memory goes on.
    pub waits: bool,
    /// A store to its memory is computed from its result.
    pub is_written_back: bool,
    /// With the atomics that can follow it before a barrier, it could show that several planes run in lockstep.
    pub sees_lockstep: bool,
}

impl Intent {
    #[inline]
    pub fn is_load(self) -> bool {
        matches!(self, Self::Poll | Self::Guess | Self::Peek | Self::Read)
    }

    #[inline]
    pub fn is_store(self) -> bool {
        matches!(self, Self::Set { .. } | Self::Reset | Self::WriteBack { .. })
    }
}
