//! Errors, as they stay on the buffers that a failed launch should have written.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use cubecl_core::CompilationError;
use cubecl_core::server::{LaunchError, ServerError};
use cubecl_environment::backtrace::BackTrace;

use super::cause::cause;
use super::witness::End;
use crate::finding::{Finding, FindingKind};

/// The skipped launches that an error names on the way to its cause.
const MAX_CHAIN: usize = 8;

#[derive(Debug, Clone)]
pub(super) struct Failure {
    id: u64,
    root: Arc<ServerError>,
    pub findings: Arc<[Finding]>,
    is_unsupported: bool,
    /// The launches that were skipped because of it, latest first.
    chain: Vec<String>,
    /// Whether it, or a copy of it on another buffer, has been given to a caller.
    reported: Arc<AtomicBool>,
}

impl Failure {
    pub fn new(root: impl Into<ServerError>) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: COUNT.fetch_add(1, Ordering::Relaxed),
            root: Arc::new(root.into()),
            findings: Arc::new([]),
            is_unsupported: false,
            chain: Vec::new(),
            reported: Arc::default(),
        }
    }

    /// The device would not take this launch.
    pub fn refusal(reason: String) -> Self {
        Self::new(LaunchError::from(CompilationError::Validation {
            reason,
            backtrace: BackTrace::default(),
        }))
    }

    /// A refusal for want of a feature.
    pub fn missing(reason: String) -> Self {
        Self::new(LaunchError::from(CompilationError::UnsupportedInstruction {
            reason,
            backtrace: BackTrace::default(),
        }))
    }

    /// Anything else. No policy accepts it.
    pub fn fault(reason: String) -> Self {
        Self::new(LaunchError::Unknown { reason, backtrace: BackTrace::default() })
    }

    pub fn unsupported(kernel: &str, what: &str) -> Self {
        let reason = format!(
            "[unsupported] in `{kernel}`: the simulator cannot run {what}. This is no fault of the kernel; run it on a real device."
        );
        Self { is_unsupported: true, ..Self::fault(reason) }
    }

    pub fn found(findings: Vec<Finding>) -> Self {
        let text = findings.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n");
        Self { findings: findings.into(), ..Self::fault(text) }
    }

    /// The same error, as that of one more launch.
    pub fn again(&self) -> Self {
        Self { is_unsupported: self.is_unsupported, ..Self::new(ServerError::clone(&self.root)) }
    }

    /// A refusal with the same words, after the name of its kernel. CubeCL's errors for limits have no room for one.
    #[cfg(feature = "wgsl")]
    pub fn naming(self, kernel: &str) -> Self {
        match &*self.root {
            ServerError::Launch(LaunchError::TooManyResources(_)) => {
                Self::refusal(format!("`{kernel}`: {}", cause(&self.root)))
            }
            _ => self,
        }
    }

    pub fn end(&self) -> End<'_> {
        match () {
            () if !self.chain.is_empty() => End::Skipped,
            () if !self.findings.is_empty() => End::Found(&self.findings),
            () if self.is_unsupported => End::Unsupported(cause(&self.root)),
            () if self.is_refusal() => End::Refused(cause(&self.root)),
            () => End::Failed(cause(&self.root)),
        }
    }

    pub fn finding(&self) -> Option<FindingKind> {
        self.findings.first().map(|finding| finding.kind)
    }

    pub fn set_reported(&self) {
        self.reported.store(true, Ordering::Relaxed);
    }

    pub fn is_reported(&self) -> bool {
        self.reported.load(Ordering::Relaxed)
    }

    pub fn is_refusal(&self) -> bool {
        self.root.is_refusal()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.id == other.id
    }

    /// The same failure, passed on to the outputs of a kernel that reads from it.
    pub fn skipping(mut self, kernel: &str) -> Self {
        self.chain.insert(0, format!("skipped `{kernel}`, whose input was never written"));
        self.chain.truncate(MAX_CHAIN);
        self
    }

    /// What a read reports, in the form of CubeCL's own runtimes.
    pub fn report(failures: Vec<Self>) -> Result<(), ServerError> {
        failures.iter().for_each(Self::set_reported);
        let unwritten = |failure: Self| ServerError::Unwritten {
            failure: failure.id,
            claimed: 1,
            chain: failure.chain,
            root: Box::new(ServerError::clone(&failure.root)),
            backtrace: BackTrace::default(),
        };
        match failures.is_empty() {
            true => Ok(()),
            false => Err(ServerError::Several {
                errors: failures.into_iter().map(unwritten).collect(),
                backtrace: BackTrace::default(),
            }),
        }
    }
}
