//! Explains a failed comparison of a plain test. Such a test cannot be run again, so its launches are kept as they run,
//! if the settings ask for that.

use std::sync::Arc;

use cubecl::client::Client;
use cubecl::std::tensor::TensorHandle;
use ruda_test_cubecl_host as host;
use ruda_test_records::Picture;
use ruda_test_tensor::{Tensor, TensorFilter};

use super::evidence::Diff;
use super::state::STATE;
use crate::Config;
use crate::explain::{Provenance, Subject, chain};

/// The latest reads that can be explained.
const KEPT_READS: usize = 4;

/// Notes that the test has read a tensor from a device.
pub(crate) fn keep_read(client: &Client, tensor: &TensorHandle, read: &Tensor) {
    if !host::is_simulated(client) {
        return;
    }
    let source = (host::locate(&tensor.handle), host::journal().activity().launches);
    STATE.with_borrow_mut(|state| {
        state.latest_reads.add(source, read);
        if let Some(recording) = &state.recording {
            let provenance = Provenance::new(recording.inspect(Clone::clone), tensor);
            state.traced.push_back((read.clone(), provenance));
            state.traced.drain(..state.traced.len().saturating_sub(KEPT_READS));
        }
    });
}

/// Where the result of a comparison came from, if it is a read or a view of one.
fn provenance(result: &Tensor) -> Option<Provenance> {
    let is_same_storage = |(read, _): &&(Tensor, _)| Arc::ptr_eq(read.storage(), result.storage());
    STATE.with_borrow(|state| {
        state.traced.iter().rfind(is_same_storage).map(|(_, provenance)| provenance.clone())
    })
}

/// The lines that explain one wrong element of a comparison.
pub(crate) fn explanation(
    Diff { name, got, expected, tolerance, filter }: &Diff,
) -> Option<String> {
    let (provenance, print) = (provenance(got)?, Config::current().print);
    let filter = if print.filter == TensorFilter::default() { filter } else { &print.filter };
    let subject = Subject::of(got, expected, tolerance, filter)?;
    let explanation = provenance.explain(name, got, &subject)?;
    let statements = chain(name, &subject, &explanation);
    let lines = explanation.origin.into_iter().chain(explanation.causes).chain(statements);
    Some(Vec::from_iter(lines).join("\n")).filter(|text| !text.is_empty())
}

/// The picture of a comparison, with its writers where they are known.
pub(super) fn picture(diff: &Diff) -> Option<Picture> {
    let mut picture = diff.picture()?;
    provenance(&diff.got).inspect(|provenance| provenance.add_writers(&diff.got, &mut picture));
    Some(picture)
}
