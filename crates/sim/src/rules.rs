//! How launches are run and checked.

use ruda_test_engine::Options;
use ruda_test_engine::fault::FindingKind;
use serde::{Deserialize, Serialize};

use crate::kernel::Kernel;
use crate::target::Target;

/// A user's settings, as the simulator takes them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    /// What holds for every kernel.
    pub options: Options,
    /// The findings that do not fail a launch of one kernel.
    pub allowances: Vec<Allowance>,
    /// Architectures for which the host compiles each kernel too. Another process may lack their compilers.
    #[serde(skip)]
    pub compile_for: Vec<Target>,
}

/// A finding that is allowed in one kernel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Allowance {
    /// What is allowed.
    pub finding: FindingKind,
    /// The kernel's name, as the finding gives it. For a shader it can also be its file, as in `blur.wgsl`, or both, as
    /// in `blur.wgsl:main`.
    pub kernel: String,
    /// Why that is no fault, or is put up with.
    pub reason: String,
}

impl Rules {
    /// Whether a finding is allowed in this kernel, or in all.
    pub(crate) fn allows(&self, finding: FindingKind, kernel: &Kernel) -> bool {
        self.options.allow.contains(&finding)
            || self
                .allowances
                .iter()
                .any(|each| each.finding == finding && kernel.is_called(&each.kernel))
    }
}

impl Allowance {
    /// Allows `finding` in `kernel`.
    pub fn new(finding: FindingKind, kernel: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { finding, kernel: kernel.into(), reason: reason.into() }
    }
}
