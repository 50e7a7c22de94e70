//! Records the operations on values that depend on the input of a gradient.
//!
//! Only this thread's operations are recorded, and only while a gradient is being taken. A value whose
//! derivative is that of another, such as `x + 1`, shares that one's node.

use std::cell::{Cell, RefCell};

use super::Real;

/// A gradient of this many operations takes about 3 GB.
pub(super) const MAX_ENTRIES: usize = 1 << 25;

/// A place on a tape. Numbers go on from tape to tape, so one that is left from an earlier tape counts
/// as a constant.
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

thread_local! {
    static TAPE: RefCell<Option<Tape>> = const { RefCell::new(None) };
    static NEXT: Cell<u32> = const { Cell::new(1) };
}

impl Tape {
    /// Runs `forward`, and gives what it did. It panics past `limit` entries.
    #[track_caller]
    pub fn of<T>(limit: usize, forward: impl FnOnce() -> T) -> (T, Self) {
        struct Close;

        impl Drop for Close {
            fn drop(&mut self) {
                TAPE.take();
            }
        }

        assert!(
            TAPE.with_borrow(Option::is_none),
            "`vjp` cannot be called inside the forward pass of another"
        );
        let first = Some(NEXT.get())
            .filter(|next| next.checked_add(MAX_ENTRIES as u32).is_some())
            .unwrap_or(1);
        TAPE.set(Some(Self { first, limit, entries: Vec::new(), operands: Vec::new() }));
        let (_close, result) = (Close, forward());
        let tape = TAPE.take().expect("only this function takes the tape");
        NEXT.set(first + tape.entries.len() as u32);
        (result, tape)
    }

    /// The position of a node's entry, unless it is a constant.
    #[inline]
    pub fn position(&self, node: Node) -> Option<usize> {
        Some(node.0.checked_sub(self.first)? as usize).filter(|&at| at < self.entries.len())
    }
}

#[inline(never)]
fn record(entry: impl FnOnce(&mut Vec<Real>) -> Entry) -> Node {
    TAPE.with_borrow_mut(|tape| {
        let Some(Tape { first, limit, entries, operands }) = tape else { return Node::CONSTANT };
        assert!(
            entries.len() < *limit,
            "the forward pass of `vjp` is past the limit of {limit} operations"
        );
        entries.push(entry(operands));
        Node(*first + entries.len() as u32 - 1)
    })
}

impl Node {
    pub const CONSTANT: Self = Self(0);

    pub fn input() -> Self {
        record(|_| Entry::Input)
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::CONSTANT, node) | (node, Self::CONSTANT) => node,
            _ => record(|_| Entry::Sum([self, other])),
        }
    }

    #[inline]
    pub fn negated(self) -> Self {
        if self == Self::CONSTANT { self } else { record(|_| Entry::Negation(self)) }
    }

    /// This one, or at a tie either.
    #[inline]
    pub fn or(self, other: Self, is_tie: bool) -> Self {
        if is_tie && self != other { record(|_| Entry::Either([self, other])) } else { self }
    }
}

impl Real {
    /// The same value, as the result of `step`.
    #[inline]
    pub(super) fn traced<const N: usize>(self, step: Step, of: [Self; N]) -> Self {
        if of.iter().all(|operand| operand.node == Node::CONSTANT) {
            return self;
        }
        let node = record(|operands| {
            operands.extend(of);
            Entry::Step(step, (operands.len() - N) as u32)
        });
        Self { node, ..self }
    }
}
