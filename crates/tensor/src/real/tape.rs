//! Records the operations on values that depend on the input of a gradient.
//!
//! Operations are recorded on any thread, but only while a gradient is being taken. A value whose
//! derivative is that of another, such as `x + 1`, shares that one's node.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};

use super::Real;

/// A gradient of this many operations takes about 3 GB.
pub(super) const MAX_ENTRIES: usize = 1 << 25;

/// The tapes that can be open at once. The first is never used, since it has the constant.
const SLOTS: usize = u32::MAX as usize / MAX_ENTRIES + 1;

/// A tape's slot, and a place on it. Slots take turns, so one that is left from an earlier tape counts as a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Node(u32);

/// An operation whose derivative needs its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Product,
    Quotient,
    /// A rounding to the operand precision.
    Operand,
    Exp,
    Ln,
    Sqrt,
    Sin,
    Cos,
    Tanh,
    Erf,
    Abs,
}

#[derive(Clone, Copy)]
pub(super) enum Entry {
    Input,
    Sum([Node; 2]),
    Negation(Node),
    /// A tie, where a kernel may take either.
    Either([Node; 2]),
    /// With the place of its first operand among the tape's.
    Step(Step, u32),
}

pub(super) struct Tape {
    first: u32,
    limit: usize,
    pub entries: Vec<Entry>,
    pub operands: Vec<Real>,
}

// A `Real` is a small `Copy` value, and its operators are given no tape. So each finds its tape by a slot in a static.
thread_local!(static OWN_SLOT: Cell<Option<usize>> = const { Cell::new(None) });

fn tape_in(slot: usize) -> MutexGuard<'static, Option<Tape>> {
    static TAPES: [Mutex<Option<Tape>>; SLOTS] = [const { Mutex::new(None) }; SLOTS];
    TAPES[slot].lock()
}

impl Tape {
    /// Opens a tape in the next slot that is free, and gives that.
    fn open(limit: usize) -> usize {
        static TURN: AtomicUsize = AtomicUsize::new(0);
        loop {
            let slot = 1 + TURN.fetch_add(1, Relaxed) % (SLOTS - 1);
            if let free @ None = &mut *tape_in(slot) {
                let first = (slot * MAX_ENTRIES) as u32;
                *free = Some(Self { first, limit, entries: Vec::new(), operands: Vec::new() });
                return slot;
            }
            std::thread::yield_now();
        }
    }

    /// Runs `forward`, and gives what it did. It panics past `limit` entries.
    #[track_caller]
    pub fn of<T>(limit: usize, forward: impl FnOnce() -> T) -> (T, Self) {
        assert!(
            OWN_SLOT.get().is_none(),
            "`vjp` cannot be called inside the forward pass of another"
        );
        let slot = Self::open(limit);
        OWN_SLOT.set(Some(slot));
        scopeguard::defer!(OWN_SLOT.take().into_iter().for_each(|slot| *tape_in(slot) = None));
        let result = forward();
        OWN_SLOT.set(None);
        (result, tape_in(slot).take().expect("only this function takes the tape"))
    }

    /// The position of a node's entry, unless it is a constant.
    #[inline]
    pub fn position(&self, node: Node) -> Option<usize> {
        Some(node.0.checked_sub(self.first)? as usize).filter(|&at| at < self.entries.len())
    }
}

/// Adds an entry to the tape of these nodes, or to this thread's own.
#[inline(never)]
fn record(nodes: &[Node], entry: impl FnOnce(&mut Vec<Real>) -> Entry) -> Node {
    let mut slots = nodes.iter().map(|node| node.0 as usize / MAX_ENTRIES).filter(|&slot| slot > 0);
    let own =
        OWN_SLOT.get().filter(|&own| nodes.is_empty() || slots.clone().any(|slot| slot == own));
    let mut tape = tape_in(own.or(slots.next()).unwrap_or(0));
    let Some(Tape { first, limit, entries, operands }) = &mut *tape else { return Node::CONSTANT };
    assert!(
        entries.len() < *limit,
        "the forward pass of `vjp` is past the limit of {limit} operations"
    );
    entries.push(entry(operands));
    Node(*first + (entries.len() as u32 - 1))
}

impl Node {
    pub const CONSTANT: Self = Self(0);

    pub fn input() -> Self {
        record(&[], |_| Entry::Input)
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::CONSTANT, node) | (node, Self::CONSTANT) => node,
            _ => record(&[self, other], |_| Entry::Sum([self, other])),
        }
    }

    #[inline]
    pub fn negated(self) -> Self {
        if self == Self::CONSTANT { self } else { record(&[self], |_| Entry::Negation(self)) }
    }

    /// This one, or at a tie either.
    #[inline]
    pub fn or(self, other: Self, is_tie: bool) -> Self {
        if is_tie && self != other {
            record(&[self, other], |_| Entry::Either([self, other]))
        } else {
            self
        }
    }
}

impl Real {
    /// The same value, as the result of `step`.
    #[inline]
    pub(super) fn traced<const N: usize>(self, step: Step, of: [Self; N]) -> Self {
        if of.iter().all(|operand| operand.node == Node::CONSTANT) {
            return self;
        }
        let node = record(&of.map(|operand| operand.node), |operands| {
            operands.extend(of);
            Entry::Step(step, (operands.len() - N) as u32)
        });
        Self { node, ..self }
    }
}
