//! The counts of a cube's barrier objects.

use std::collections::HashMap;

#[derive(Debug, Default)]
pub(super) struct Counts {
    /// The arrivals that complete a phase, and those so far.
    pub arrivals: u64,
    pub arrived: u64,
    pub expected_bytes: i64,
    pub phase: u32,
}

/// By declaration, index and, for a local barrier, unit: its number in the cube, and its counts.
pub(super) type Barriers = HashMap<(u32, u64, usize), (usize, Counts)>;
