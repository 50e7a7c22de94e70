//! The faults of a program's host code, in words.

use std::ops::Range;
use std::rc::Rc;

use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_sim::engine::observers::Touch;
use ruda_test_sim::{Access, Allowance, Failure, Finding, Ran, host_finding, names_kernel};

use crate::host::Host;
use crate::memory::Kind;
use crate::places::Site;
use crate::status::{Error, Status};
use crate::uses::{Actor, Use};

/// What a finding names as its subject where the program's own code is at fault, and no call.
const HOST_CODE: &str = "host code";
pub(crate) const FREE_LATER: &str = "free it only after its last use, and set the pointer to null";

/// One call that has a part in a fault, by its role there.
type Step = (String, Rc<Site>);

/// What a call does with some memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Source,
    Destination,
    /// An argument of a library's function, by its name there.
    Operand(&'static str),
}

/// The later of two pieces of work that nothing orders.
pub(crate) enum Later<'a> {
    Work(&'a Actor),
    /// A free in a stream's order.
    Free(&'a Actor),
    /// The program's own code.
    Host,
}

fn verb(touch: Touch) -> &'static str {
    if touch.writes() { "write" } else { "read" }
}

impl Role {
    fn noun(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Destination => "destination",
            Self::Operand(name) => name,
        }
    }
}

impl Actor {
    fn words(&self) -> String {
        format!("`{}` in {}", self.name, self.queue)
    }
}

impl Host {
    /// Such as `4096 bytes of pinned memory`.
    fn describe(&self, start: u64) -> String {
        let allocation = &self.memory.all[&start];
        let kind = match allocation.kind {
            _ if let Some(name) = &allocation.variable => {
                return format!("the {} bytes of `{name}`", allocation.bytes);
            }
            Kind::Device | Kind::Pooled(_) | Kind::Lent => "device",
            Kind::Managed => "managed",
            Kind::Pinned | Kind::Registered => "pinned",
        };
        format!("{} bytes of {kind} memory", allocation.bytes)
    }

    /// The calls that have allocated some memory and freed it, as far as their lines are known.
    pub(crate) fn history(&mut self, start: u64) -> Vec<Access> {
        let allocation = &self.memory.all[&start];
        let born = (allocation.variable.is_none() && allocation.kind != Kind::Lent)
            .then(|| ("allocated", allocation.born.clone()));
        let steps = born.into_iter().chain(allocation.freed.clone().map(|site| ("freed", site)));
        steps
            .map(|(role, site)| self.places.access(role, &site))
            .filter(|access| access.location.is_some())
            .collect()
    }

    /// Adds a finding. The history of the allocation at `start` follows its steps.
    fn find(
        &mut self,
        kind: FindingKind,
        (subject, start): (&str, Option<u64>),
        steps: Vec<Step>,
        [summary, fix]: [String; 2],
    ) {
        let mut accesses =
            Vec::from_iter(steps.iter().map(|(role, site)| self.places.access(role, site)));
        accesses.extend(start.into_iter().flat_map(|start| self.history(start)));
        let subject = if subject.is_empty() { HOST_CODE } else { subject };
        self.current.findings.push(host_finding(kind, subject, summary, accesses, fix));
    }

    /// Adds a finding of the current call, and gives the error that a card would return.
    fn find_here(
        &mut self,
        kind: FindingKind,
        start: Option<u64>,
        summary: String,
        fix: &str,
    ) -> Error {
        let site = self.current.site.clone();
        let role = if site.call.is_empty() { "accessed" } else { "called" };
        self.find(
            kind,
            (&site.call, start),
            vec![(role.into(), site.clone())],
            [summary, fix.into()],
        );
        Status::InvalidValue.quietly()
    }

    pub(crate) fn found_freed(&mut self, role: Role, start: u64) -> Error {
        let summary =
            format!("its {} lies in {}, which were freed", role.noun(), self.describe(start));
        self.find_here(FindingKind::UseAfterFree, Some(start), summary, FREE_LATER)
    }

    pub(crate) fn found_overrun(&mut self, role: Role, start: u64, bytes: Range<i128>) -> Error {
        let summary = format!("its {} is bytes {bytes:?} of {}", role.noun(), self.describe(start));
        let fix = match role {
            Role::Operand(_) => {
                "check the call's sizes against the allocation; cuBLAS stores a matrix by columns, each a leading dimension after the last"
            }
            _ => {
                "check the size here and where the memory is allocated; both count bytes, not elements"
            }
        };
        self.find_here(FindingKind::OutOfBounds, Some(start), summary, fix)
    }

    /// The call takes device memory for host memory, if it names an allocation, or else the reverse.
    pub(crate) fn found_wrong_side(&mut self, role: Role, start: Option<u64>) -> Error {
        let [is, taken] = if start.is_some() { ["device", "host"] } else { ["host", "device"] };
        let summary =
            format!("its {} is {is} memory, but the call takes {taken} memory there", role.noun());
        let fix = match role {
            Role::Operand(_) => {
                "check which pointer is passed, and copy the values to where the call takes them"
            }
            _ => {
                "check the direction of the copy, and the order of its pointers: the destination comes first"
            }
        };
        self.find_here(FindingKind::InvalidPointer, start, summary, fix)
    }

    /// The result of a product shares bytes with the `other`.
    pub(crate) fn found_overlap(&mut self, other: Role, start: u64) -> Error {
        let summary =
            format!("its matrix C overlaps its {}, so the result is undefined", other.noun());
        self.find_here(
            FindingKind::Undefined,
            Some(start),
            summary,
            "give each result memory of its own, and check the strides",
        )
    }

    pub(crate) fn found_misaligned(&mut self, role: Role, start: u64, size: usize) -> Error {
        let summary = format!("its {} does not start at a multiple of {size} bytes", role.noun());
        self.find_here(
            FindingKind::Misaligned,
            Some(start),
            summary,
            "check the offset that was added to the pointer, and its type",
        )
    }

    /// A library's function reads a `gap` that nothing wrote.
    pub(crate) fn found_unwritten_operand(&mut self, role: Role, start: u64, gap: Range<usize>) {
        let summary = format!(
            "its {} has bytes {gap:?} of {}, which nothing wrote",
            role.noun(),
            self.describe(start)
        );
        self.find_here(FindingKind::Uninitialized, Some(start), summary, "copy or clear all of it first, as new memory does not start as zeros; C is read unless beta is 0");
    }

    pub(crate) fn found_wild(&mut self, role: Role, address: u64) -> Error {
        let what = if address == 0 {
            "is a null pointer"
        } else {
            "is no memory of the device, and does not fit any of the program's"
        };
        let summary = format!("its {} {what}", role.noun());
        self.find_here(FindingKind::InvalidPointer, None, summary, "check that the pointer is set, that its allocation succeeded, and that the size fits it")
    }

    /// A card's driver would crash on this list.
    pub(crate) fn found_short_list(&mut self, kernel: &str, count: usize) -> Error {
        let summary =
            format!("`{kernel}` takes {count} arguments, and one of the list points to nothing");
        self.find_here(
            FindingKind::InvalidPointer,
            None,
            summary,
            "give the address of a value for each of the kernel's parameters",
        )
    }

    /// A free of memory from a pool waits for nothing.
    pub(crate) fn found_early_free(&mut self, start: u64, earlier: &Use) {
        let summary = format!(
            "it frees {}, while {} may still use them",
            self.describe(start),
            earlier.actor.words()
        );
        self.find_here(FindingKind::UseAfterFree, Some(start), summary, "it does not wait for memory from `cudaMallocAsync`; use `cudaFreeAsync` in that stream, or wait first");
    }

    pub(crate) fn found_double_free(&mut self, start: u64) -> Error {
        let summary = format!("it frees {}, which were freed already", self.describe(start));
        self.find_here(
            FindingKind::DoubleFree,
            Some(start),
            summary,
            "free it once, and set the pointer to null",
        )
    }

    /// A free of what is no allocation, or none that this call frees.
    pub(crate) fn found_wrong_free(&mut self, address: u64, start: Option<u64>) -> Error {
        let (summary, fix) = match start {
            None => (
                "its pointer is to no memory that CUDA has allocated".into(),
                "memory from `malloc` or `new` goes to `free` or `delete`",
            ),
            Some(start) if start != address => (
                format!(
                    "its pointer is to byte {} of {}",
                    address.wrapping_sub(start) as i64,
                    self.describe(start)
                ),
                "free the pointer that the allocation gave",
            ),
            Some(start) => (
                format!("it does not free {}", self.describe(start)),
                "`cudaFree` frees device and managed memory, `cudaFreeHost` frees pinned memory, and nothing frees a `__device__` variable",
            ),
        };
        self.find_here(FindingKind::InvalidPointer, start, summary, fix)
    }

    /// The program's own code has accessed device memory, or memory that is freed.
    pub(crate) fn found_host_access(&mut self, start: u64) {
        let (kind, what, fix) = match self.memory.all[&start].kind.is_shared() {
            true => (FindingKind::UseAfterFree, "which were freed", FREE_LATER),
            false => (
                FindingKind::InvalidPointer,
                "which only the device can reach",
                "copy the values back with `cudaMemcpy`, or allocate with `cudaMallocManaged`",
            ),
        };
        self.find_here(
            kind,
            Some(start),
            format!("the host uses a pointer into {}, {what}", self.describe(start)),
            fix,
        );
    }

    pub(crate) fn found_leak(&mut self, start: u64) {
        let (site, summary) = (
            self.memory.all[&start].born.clone(),
            format!("{} are never freed", self.describe(start)),
        );
        self.find(
            FindingKind::Leak,
            (&site.call, None),
            vec![("allocated".into(), site.clone())],
            [summary, "free them before the program ends, or resets its device".into()],
        );
    }

    /// A copy to the host has a `gap` that nothing wrote, and `bytes` such bytes in all.
    pub(crate) fn found_unwritten(&mut self, start: u64, gap: Range<usize>, bytes: usize) {
        let (writing, site) = (self.memory.all[&start].writing.clone(), self.current.site.clone());
        let elements = writing
            .element_bytes()
            .filter(|size| gap.start.is_multiple_of(*size) && gap.end.is_multiple_of(*size));
        let mut summary = format!(
            "it copies back bytes {gap:?} of {}, which nothing wrote",
            self.describe(start)
        );
        summary
            .extend(elements.map(|size| {
                format!("; those are elements {:?}", gap.start / size..gap.end / size)
            }));
        summary.extend((bytes > gap.len()).then(|| format!(" ({bytes} such bytes in all)")));
        let mut steps = vec![("called".into(), site.clone())];
        steps.extend(
            writing
                .kernel
                .iter()
                .map(|kernel| (format!("last given to `{}`", kernel.name), kernel.site.clone())),
        );
        let fix = match writing.kernel {
            Some(_) => {
                "let the grid cover every element, by rounding its size up; if these are not results, copy less or clear them first"
            }
            None => {
                "no kernel has stored to this memory; check which pointer the kernel is given, and which is copied"
            }
        };
        self.find(
            FindingKind::Uninitialized,
            (&site.call, Some(start)),
            steps,
            [summary, fix.into()],
        );
    }

    /// `what` names the place where they meet, if the later one has a name for it.
    pub(crate) fn found_race(
        &mut self,
        (earlier, later): (&Use, Later),
        touches: [Touch; 2],
        (start, byte): (u64, usize),
        what: Option<String>,
    ) {
        let what = what.unwrap_or_else(|| format!("byte {byte} of {}", self.describe(start)));
        let (first, [own, other]) = (earlier.actor.words(), touches.map(verb));
        let own = if earlier.is_birth { "allocate" } else { own };
        let by_event = "record an event after the first, and have the other's stream wait for it with `cudaStreamWaitEvent`; or put both in one stream".to_owned();
        let (kind, (subject, second, site), words) = match later {
            Later::Work(actor) => (
                FindingKind::Race,
                (&*actor.name, format!("{other} by {}", actor.words()), actor.site.clone()),
                [format!("it {other}s {what} in {}, and {first} {own}s that, with nothing to order them", actor.queue), by_event],
            ),
            Later::Free(actor) => (
                FindingKind::UseAfterFree,
                (&*actor.name, format!("freed in {}", actor.queue), actor.site.clone()),
                [format!("it frees {} in {}, while {first} may still {own} them", self.describe(start), actor.queue), by_event],
            ),
            Later::Host => (
                FindingKind::Race,
                (&*earlier.actor.name, format!("{other} by the host"), self.current.site.clone()),
                [
                    format!("the host {other}s {what}, while {first} may still {own} that"),
                    "wait first, with `cudaStreamSynchronize` or `cudaDeviceSynchronize`; a launch or an asynchronous copy returns before it has run".into(),
                ],
            ),
        };
        let steps = vec![(format!("{own} by {first}"), earlier.actor.site.clone()), (second, site)];
        self.find(kind, (subject, Some(start).filter(|_| !earlier.is_birth)), steps, words);
    }

    /// Takes out the findings that the settings allow, and gives the allowances that those needed.
    pub(crate) fn sift(&self, findings: &mut Vec<Finding>) -> Vec<Allowance> {
        let (rules, mut needed) = (&self.checking.rules, Vec::new());
        findings.retain(|finding| {
            let own = rules
                .allowances
                .iter()
                .find(|it| it.finding == finding.kind && names_kernel(&it.kernel, &finding.kernel));
            needed.extend(own.cloned());
            own.is_none() && !rules.options.allow.contains(&finding.kind)
        });
        needed
    }

    /// Logs the findings that no launch has taken.
    pub(crate) fn report_findings(&mut self) {
        for finding in std::mem::take(&mut self.current.findings) {
            let (subject, mut findings) = (finding.kernel.clone(), vec![finding]);
            let allowed = Ran::Checked(self.sift(&mut findings));
            let failure = (!findings.is_empty()).then(|| Failure::found(findings));
            self.device.report_call(
                &self.checking,
                &subject,
                failure.as_ref().map_or(Ok(&allowed), Err),
            );
        }
    }
}
