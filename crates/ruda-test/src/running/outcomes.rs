//! Records a test's outcomes, each once, with what real compilers made of the kernels that led to them.

use ruda_test_cubecl_host as host;
use ruda_test_records::{self as records, Event, Tally};
use ruda_test_sim::{Compilation, CompileResult};

use super::file::plain;
use super::record::record;
use super::sink::notices;
use super::state::STATE;
use crate::NoticeCode;
use crate::notice::{Facts, about};

/// Records a comparison, which the outcome that is enforced next will not repeat.
pub(crate) fn compared(tally: impl FnOnce() -> Tally) {
    record(None, || Event::Outcome(tally()));
    STATE.with_borrow_mut(|state| state.has_compared = true);
    notice_compilations();
}

/// Records an outcome that the test enforces, unless the comparison that it came from has.
pub(crate) fn enforced(may_be_from_a_comparison: bool, tally: impl FnOnce() -> Tally) {
    let is_recorded = STATE.with_borrow_mut(|state| {
        std::mem::take(&mut state.has_compared) && may_be_from_a_comparison || state.is_excused
    });
    if !is_recorded {
        record(None, || Event::Outcome(tally()));
        notice_compilations();
    }
}

/// Records and returns what real compilers have made of this test's kernels since the last call.
pub(crate) fn compilations() -> Vec<Compilation> {
    let compilations = host::journal().take_compilations();
    for compilation in &compilations {
        let result = match &compilation.result {
            CompileResult::Compiled(_) => records::CompileResult::Compiled,
            CompileResult::NotCompiled(why) => records::CompileResult::NotCompiled(why.clone()),
            _ => records::CompileResult::Rejected(plain(&compilation.to_string())),
        };
        let event = || {
            Event::Compilation(records::Compilation { kernel: compilation.kernel.clone(), result })
        };
        record(Some(&compilation.target.to_string()), event);
    }
    compilations
}

/// The compilations that were left out for want of a library, and those whose PTX cannot be run.
pub(crate) fn not_compiled(compilations: &[Compilation]) -> Facts {
    let left_out = compilations
        .iter()
        .filter(|it| it.not_run.is_some() || matches!(it.result, CompileResult::NotCompiled(_)));
    let mut facts = Facts::from_iter(left_out.map(|it| (NoticeCode::NotCompiled, it.to_string())));
    facts.dedup();
    facts
}

/// Records the compilations of a test that is no check, and gives it their notices.
pub(crate) fn notice_compilations() {
    notices(&about("", not_compiled(&compilations())));
}
