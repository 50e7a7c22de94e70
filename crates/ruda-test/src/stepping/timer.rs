//! The time of a run.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

/// Whole nanoseconds from 0, moved only by a run's steps. Clones share one time axis.
#[derive(Debug, Clone, Default)]
pub struct VirtualTimer(Arc<AtomicU64>);

impl VirtualTimer {
    /// The time, in nanoseconds.
    pub fn now(&self) -> u64 {
        self.0.load(SeqCst)
    }

    pub(super) fn at(nanoseconds: u64) -> Self {
        Self(Arc::new(nanoseconds.into()))
    }

    /// The new time, unless it is past 2⁶⁴ nanoseconds.
    pub(super) fn advance(&self, dt: Duration) -> Option<u64> {
        let dt = u64::try_from(dt.as_nanos()).ok()?;
        let before = self.0.fetch_update(SeqCst, SeqCst, |now| now.checked_add(dt)).ok()?;
        Some(before + dt)
    }
}
