//! Findings, as users see them.

use std::fmt;
use std::str::FromStr;

use ruda_test_engine::fault::FaultKind;

/// A kind of fault. It displays and parses as its code, such as `out-of-bounds`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FindingKind {
    /// An access left its allocation or its slice.
    OutOfBounds,
    /// A value that was never written decided a branch or an address, or was stored to a buffer.
    Uninitialized,
    /// Two units touched one place, one of them writing, with nothing to order them. Two atomics race only where
    /// their order changes the result.
    Race,
    /// Units that must act together did not.
    BarrierDivergence,
    /// A vector or matrix access was not aligned as the profile needs.
    Misaligned,
    /// Wrapping changed an address, or would at larger sizes.
    IndexOverflow,
    /// An integer quotient or remainder by zero was used.
    DivideByZero,
    /// A cube passed its budget of steps, or a launch its budget of cubes.
    StepLimit,
    /// A value that the target leaves undefined was used.
    Undefined,
    /// A cube waited for one that need not have started.
    OrderDependence,
}

const CODES: [(FindingKind, &str, FaultKind); 10] = [
    (FindingKind::OutOfBounds, "out-of-bounds", FaultKind::OutOfBounds),
    (FindingKind::Uninitialized, "uninitialized", FaultKind::Uninitialized),
    (FindingKind::Race, "race", FaultKind::Race),
    (FindingKind::BarrierDivergence, "barrier-divergence", FaultKind::BarrierDivergence),
    (FindingKind::Misaligned, "misaligned", FaultKind::Misaligned),
    (FindingKind::IndexOverflow, "index-overflow", FaultKind::IndexOverflow),
    (FindingKind::DivideByZero, "divide-by-zero", FaultKind::DivideByZero),
    (FindingKind::StepLimit, "step-limit", FaultKind::Limit),
    (FindingKind::Undefined, "undefined", FaultKind::Undefined),
    (FindingKind::OrderDependence, "order-dependence", FaultKind::OrderDependence),
];

impl FindingKind {
    pub(crate) fn of(fault: FaultKind) -> Self {
        CODES.iter().find(|code| code.2 == fault).expect("each fault has a code").0
    }

    pub(crate) fn fault(self) -> FaultKind {
        CODES[self as usize].2
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(CODES[*self as usize].1)
    }
}

/// Text that is the code of no [`FindingKind`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a finding; choose from {codes}", codes = CODES.map(|code| code.1).join(", "))]
pub struct UnknownFindingKind(String);

impl FromStr for FindingKind {
    type Err = UnknownFindingKind;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = CODES.iter().find(|code| code.1 == text);
        found.map(|code| code.0).ok_or_else(|| UnknownFindingKind(text.into()))
    }
}

/// One fault of a launch. It displays as its whole message.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind of fault it is.
    pub kind: FindingKind,
    /// The kernel's name.
    pub kernel: String,
    /// The memory at fault, if there is one: a test tensor's name, or `arg2` for the third buffer,
    /// `shared0` for the first shared array, and so on. For WGSL, its variable's name.
    pub memory: Option<String>,
    /// The element of that memory, as the kernel indexes it.
    pub element: Option<u64>,
    /// What happened, in one sentence.
    pub summary: String,
    /// The operations involved, earliest first. A race has both accesses.
    pub accesses: Vec<Access>,
    /// How many times it happened. The rest describes the first.
    pub count: u64,
    /// The likely fix.
    pub fix: String,
}

/// An operation that took part in a fault.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Its part, such as `write` or `divided by zero`.
    pub role: String,
    /// The cube's position.
    pub cube: [u32; 3],
    /// The plane within the cube, if known.
    pub plane: Option<u32>,
    /// The unit within the cube, if it was one unit's doing.
    pub unit: Option<u32>,
    /// Pseudo-source: the enclosing branches and loops, then the operation. For WGSL, the author's own line.
    pub source: Vec<String>,
    /// The file and line, where CubeCL records them. For WGSL, such as `wgsl:7:49`.
    pub location: Option<String>,
    /// Its source starts with its location.
    pub(crate) is_quoted: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] in `{}`: {}", self.kind, self.kernel, self.summary)?;
        if self.count > 1 {
            write!(f, " ({} times in all)", self.count)?;
        }
        self.accesses.iter().try_for_each(|access| write!(f, "\n{access}"))?;
        write!(f, "\n  fix: {}", self.fix)
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {}", self.role)?;
        if let Some(plane) = self.plane {
            let [x, y, z] = self.cube;
            write!(f, " by cube ({x}, {y}, {z}), plane {plane}")?;
        }
        self.unit.iter().try_for_each(|unit| write!(f, ", unit {unit}"))?;
        self.location
            .iter()
            .filter(|_| !self.is_quoted)
            .try_for_each(|location| write!(f, ", at {location}"))?;
        f.write_str(":")?;
        self.source.iter().try_for_each(|line| write!(f, "\n      {line}"))
    }
}
