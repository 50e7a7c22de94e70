//! What becomes of a launch's findings once it is known which allocations they are about.

use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_sim::{Effects, Finding, fault_binding, place_by_lines};

use crate::findings::FREE_LATER;
use crate::host::Host;
use crate::memory::Allocation;
use crate::objects::{Launch, Triton};
use crate::status::Status;
use crate::tensors::Tensor;

/// Whether an access was through a pointer to no memory that the device has.
fn is_wild(finding: &Finding) -> bool {
    matches!(finding.kind, FindingKind::OutOfBounds | FindingKind::InvalidPointer)
        && finding.memory.is_none()
}

/// The status that a card would give from this launch on. It goes on after a race or a small overrun, and so does the simulator.
pub(super) fn lasting_error(findings: &[Finding], effects: &Effects) -> Option<Status> {
    let of_finding = |finding: &Finding| match finding.kind {
        FindingKind::Misaligned => Some(Status::MisalignedAddress),
        FindingKind::StepLimit => Some(Status::LaunchTimeout),
        _ => is_wild(finding).then_some(Status::IllegalAddress),
    };
    let of_effects =
        if findings.is_empty() && effects.is_stopped { Some(Status::LaunchFailure) } else { None };
    effects
        .has_failed_an_assertion
        .then_some(Status::Assert)
        .or(findings.iter().find_map(of_finding))
        .or(of_effects)
}

/// Adds the layout of the `tensor` that a finding is about, and the constants that set this variant of the kernel apart.
fn add_tritons_words(finding: &mut Finding, triton: &Triton, tensor: Option<&Tensor>) {
    if let Some(tensor) = tensor {
        finding.fix +=
            &format!("\n  note: `{}` has {tensor}", finding.memory.as_deref().unwrap_or_default());
    }
    finding.fix += &format!("\n  note: it was compiled with {}", triton.constants);
}

impl Host {
    /// The name of a parameter that points to the program's pageable memory, if any does.
    fn host_pointer(&self, launch: &Launch) -> Option<String> {
        let signature = &self.functions[&launch.function].signature;
        let is_it =
            |address: u64| self.memory.find(address).is_none() && self.program.has(address, 1);
        let at = signature
            .possible_pointers()
            .find(|&at| is_it(bytemuck::pod_read_unaligned(&launch.parameters[at..at + 8])))?;
        Some(signature.name_at(at).map_or("an argument".into(), |name| format!("`{name}`")))
    }

    /// Adds to a kernel's finding what only the host knows. `starts` has the allocation of each binding, and `tensors` its tensor.
    pub(super) fn explain(
        &mut self,
        mut finding: Finding,
        launch: &Launch,
        (starts, tensors): (&[Option<u64>], &[Option<Tensor>]),
    ) -> Finding {
        place_by_lines(&mut finding);
        let start = fault_binding(&finding).and_then(|binding| starts[binding]);
        if start.is_some_and(|start| self.memory.all[&start].freed.is_some()) {
            let (verb, name) =
                (&finding.accesses[0].role, finding.memory.as_deref().unwrap_or_default());
            (finding.kind, finding.summary, finding.fix) = (
                FindingKind::UseAfterFree,
                format!("{verb} of `{name}`, which was freed"),
                FREE_LATER.into(),
            );
        } else if let Some(name) =
            self.host_pointer(launch).filter(|_| is_wild(&finding) && launch.triton.is_none())
        {
            let summary = format!(
                "{} of host memory, which {name} points to and the device cannot reach",
                finding.accesses[0].role
            );
            let fix = "pass memory from `cudaMalloc`, `cudaMallocManaged` or `cudaMallocHost`, and copy the values there";
            (finding.kind, finding.summary, finding.fix) =
                (FindingKind::InvalidPointer, summary, fix.into());
        }
        let unwritten = start
            .filter(|_| finding.kind == FindingKind::Uninitialized && launch.triton.is_none())
            .map(|start| &self.memory.all[&start]);
        if let Some(Allocation { filled, .. }) = unwritten {
            finding.fix = "copy or clear all that the kernel reads before the launch, as new memory does not start as zeros; sizes count bytes, not elements".into();
            finding.accesses.extend(filled.iter().map(|(site, bytes)| {
                self.places.access(&format!("last given {bytes} bytes"), site)
            }));
        }
        if let Some(triton) = &launch.triton {
            let tensor = fault_binding(&finding).and_then(|binding| tensors.get(binding)?.as_ref());
            add_tritons_words(&mut finding, triton, tensor);
        }
        let launched = self.places.access("launched", &self.current.site);
        finding.accesses.extend(launched.location.is_some().then_some(launched));
        finding.accesses.extend(
            start
                .filter(|_| finding.kind != FindingKind::Race)
                .into_iter()
                .flat_map(|start| self.history(start)),
        );
        if !self.functions[&launch.function].code.ptx.has_lines() {
            finding.fix += "\n  note: this PTX has no lines of source; for CUDA C++, build it under `ruda-test run` or with `-lineinfo`";
        }
        finding
    }
}
