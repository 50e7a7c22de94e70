//! What two runs of one program must agree on.

use std::fmt::Debug;

use ruda_test_engine::fault::{Fault, FindingKind, Found};
use ruda_test_engine::taint::{Cause, Taint};

use super::case::{Case, Ending};

/// An `Err` says how two runs differ.
pub type Verdict = Result<(), String>;

pub fn same<T: PartialEq + Debug>(what: &str, a: T, b: T) -> Verdict {
    if a == b { Ok(()) } else { Err(format!("{what} differ:\n{a:?}\n{b:?}")) }
}

/// Holds two runs to the same bytes, states of bytes, ways of branches, and faults with all their details and counts.
pub fn compare(a: &Ending, b: &Ending) -> Verdict {
    let faults = |it: &Ending| format!("{:?}", it.outcome.faults);
    same("the faults", faults(a), faults(b))?;
    for (number, (a, b)) in a.allocations.iter().zip(&b.allocations).enumerate() {
        for byte in 0..a.data.len() {
            let (a, b) = ((a.data[byte], a.states.get(byte)), (b.data[byte], b.states.get(byte)));
            if a != b {
                return same(
                    &format!("the value and state of byte {byte} of allocation {number}"),
                    a,
                    b,
                );
            }
        }
    }
    same("the ways of the branches", &a.outcome.ways, &b.outcome.ways)
}

/// Takes out what only an optimised program can know, since a literal one follows no wrapping: the faults of
/// wrapping, the note that an index out of bounds had wrapped, and the bits of a stray index above the 32 that it has.
pub fn forget_wrapping(faults: &mut Vec<Found>) {
    faults.retain(|found| found.fault.kind() != FindingKind::IndexOverflow);
    for found in faults {
        match &mut found.fault {
            Fault::OutOfBounds { wrapped, .. } => *wrapped = Taint::NONE,
            Fault::StrayLoad { taint, .. } => {
                *taint = Taint::new(Cause::Stray, taint.site(), (taint.detail() as u32).into())
            }
            _ => {}
        }
    }
}

/// The habit of an atomic follows its result through every assignment of a variable, so it can differ once the optimiser
/// has removed a copy. A habit decides only which atomics race, whether cubes may wait for each other, and where planes
/// part under seed 0. This gives a launch in which none of those is in question, so all the rest must still agree.
pub fn blind_to_habits(case: &Case) -> Case {
    let mut case = case.clone();
    case.options.allow.extend([FindingKind::Race, FindingKind::OrderDependence]);
    case.options.seed = case.options.seed.max(1);
    case
}
