//! What a device tells a follower.

use std::sync::Arc;

use ruda_test_engine::{Job, Outcome};

use crate::kernel::Kernel;
use crate::label::Label;

pub(crate) trait Follow: Send {
    /// Runs a job, whose allocations have these numbers and labels.
    fn launch(
        &mut self,
        kernel: &Arc<Kernel>,
        job: &Job,
        allocations: &[(usize, &Label)],
    ) -> Outcome;
    fn host_reads(&mut self);
    fn host_writes(&mut self, allocation: usize);
}
