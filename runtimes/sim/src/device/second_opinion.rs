//! Holds a kernel's IR to the WGSL that CubeCL generates from it. The two come through different front ends, so
//! each judges the other.

use ruda_test_engine::memory::Allocation;
use ruda_test_engine::{Job, Window};

use super::failure::Failure;
use super::runnable::Runnable;
use crate::runs;

/// What a launch leaves in each allocation when it runs as WGSL.
pub(super) struct SecondOpinion {
    allocations: Vec<Allocation>,
    /// Its first fault, in words.
    fault: Option<String>,
}

impl SecondOpinion {
    /// `job` is that of the IR.
    pub fn of(as_wgsl: &Runnable, job: &Job) -> Result<Self, Failure> {
        let (bytes, mut job) = (Allocation::holding(job.arguments), job.clone());
        let mut allocations = Vec::from_iter(job.allocations.iter().map(|&each| each.clone()));
        if as_wgsl.binds_bytes() {
            job.buffers.push(Window {
                region: job.allocations.len(),
                start: 0,
                len: bytes.data.len(),
            });
            job.allocations.push(&bytes);
        }
        let (arguments, tensors) = as_wgsl.unpack(job.arguments, &job.buffers)?;
        let outcome = runs::run(&Job {
            executable: &as_wgsl.kernel.executable,
            arguments: &arguments,
            tensors,
            ..job
        });
        let program = &as_wgsl.kernel.program;
        let fault = outcome.faults.first().map(|found| {
            let line =
                program.source.line(program.sites[found.at.site.0].statement, &|_| String::new());
            format!("{:?} in {line}", found.fault.kind())
        });
        outcome
            .changes
            .into_iter()
            .zip(&mut allocations)
            .for_each(|(changes, each)| changes.apply(each));
        Ok(Self { allocations, fault })
    }

    /// `allocations` are what the IR has left, with no fault.
    pub fn compare<'a>(
        self,
        name: &str,
        allocations: impl Iterator<Item = &'a Allocation>,
    ) -> Result<(), Failure> {
        let mut pairs =
            allocations.zip(&self.allocations).filter(|(ir, wgsl)| ir.data != wgsl.data);
        let difference = pairs.next().and_then(|(ir, wgsl)| {
            let mut words = ir.data.chunks(4).zip(wgsl.data.chunks(4)).enumerate();
            let (at, (ir, wgsl)) = words.find(|(_, (ir, wgsl))| ir != wgsl)?;
            Some(format!("word {at} holds the bytes {wgsl:02x?}, and not {ir:02x?}"))
        });
        match self.fault.or(difference) {
            Some(how) => Err(Failure::fault(format!("`{name}` differs as WGSL: {how}"))),
            None => Ok(()),
        }
    }
}
