//! Findings, as users see them.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ruda_test_engine::fault::FindingKind;
use ruda_test_engine::language::Nouns;
use ruda_test_engine::program::Listing;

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
    pub(crate) place: u64,
    pub(crate) binding: Option<usize>,
}

/// The position of the binding that a finding's memory is, if it is one.
pub fn fault_binding(finding: &Finding) -> Option<usize> {
    finding.binding
}

fn hash_of_places(accesses: &[Access], memory: Option<&str>) -> u64 {
    let mut places = Vec::from_iter(accesses.iter().map(|access| &access.location));
    places.sort();
    BuildHasherDefault::<DefaultHasher>::new().hash_one((places, memory))
}

/// Has a finding's [`fault_place`] go by its lines of source. The statements of compiled code differ from one variant to the next.
pub fn place_by_lines(finding: &mut Finding) {
    finding.place = hash_of_places(&finding.accesses, finding.memory.as_deref());
}

/// A fault that a host has seen in the calls of its program. `subject` is a kernel or a function of the host's API.
pub fn host_finding(
    kind: FindingKind,
    subject: &str,
    summary: String,
    accesses: Vec<Access>,
    fix: String,
) -> Finding {
    let place = hash_of_places(&accesses, None);
    let (memory, element, binding) = Default::default();
    Finding {
        kind,
        kernel: subject.into(),
        memory,
        element,
        summary,
        accesses,
        count: 1,
        fix,
        place,
        binding,
    }
}

/// A call that a program made on the host, as a part of a finding. Its file's name and its line come with that line's text, if at hand.
/// `callers` are the places of the calls that led to it.
pub fn call_site(
    role: String,
    line: Option<(&str, usize, Option<&str>)>,
    callers: &[String],
) -> Access {
    let (mut source, mut location) =
        (Vec::new(), line.map(|(file, number, _)| format!("{file}:{number}:1")));
    if let Some((file, number, Some(text))) = line {
        let mut listing = Listing::new(file, "");
        let whole = listing.add(file, number, text.trim_end());
        let span = whole.end - text.trim().len()..whole.end;
        (source, location) = (
            listing.snippet(&span, callers.iter().map(|place| format!("called at {place}"))),
            Some(listing.location(&span)),
        );
    }
    let nouns = Nouns { unit: "", plane: "", cube: "" };
    Access {
        role,
        cube: [0; 3],
        plane: None,
        unit: None,
        is_quoted: !source.is_empty(),
        source,
        location,
        nouns,
    }
}

/// A hash of a finding's statements. One fault has the same in every variant of its kernel, whatever their constants.
pub fn fault_place(finding: &Finding) -> u64 {
    finding.place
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
    /// Whether `source` starts with the location, which is then not said again.
    pub(crate) is_quoted: bool,
    pub(crate) nouns: Nouns,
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
        let (Nouns { unit, plane, cube }, [x, y, z]) = (self.nouns, self.cube);
        if let Some(at) = self.plane {
            write!(f, " by {cube} ({x}, {y}, {z}), {plane} {at}")?;
        }
        self.unit.iter().try_for_each(|at| write!(f, ", {unit} {at}"))?;
        if let Some(location) = self.location.as_ref().filter(|_| !self.is_quoted) {
            write!(f, ", at {location}")?;
        }
        f.write_str(if self.source.is_empty() { "" } else { ":" })?;
        self.source.iter().try_for_each(|line| write!(f, "\n      {line}"))
    }
}
