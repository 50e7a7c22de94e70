//! The hook that tells a test what its launcher did.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use ruda_test_engine::Outcome;

use crate::coverage::{Coverage, Launched};
use crate::failure::Failure;
use crate::hook::{Ending, Hook, Ready};
use crate::journal::{Journal, KEPT_FAULTS};

/// What the launches under a [`Watch`] did.
#[derive(Debug, Default)]
pub struct Watched {
    /// A hash of the launches that ran a cube, if any did. The same launches on one device give the same hash.
    pub launches: Option<u64>,
    /// Their kernels, and the ways that their branches went.
    pub coverage: Coverage,
    /// The first fault, whether or not anything read its buffers.
    pub fault: Option<Failure>,
    /// The first launch that was refused.
    pub refusal: Option<Failure>,
}

/// Watches some launches. Their faults count as reported once it is dropped, even by a panic.
#[derive(Default)]
pub struct Watch {
    watched: Watched,
    /// Until the watch ends, a wait for the device can still report these.
    faults: Vec<Failure>,
}

impl Watch {
    /// Ends the watch, and notes in the test's journal that it was told.
    pub fn close(mut self, journal: &Journal) -> Watched {
        let fault = self.faults.first().cloned();
        let _ = journal.tell(Vec::from_iter(fault.clone()));
        Watched { fault, ..std::mem::take(&mut self.watched) }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.faults.iter().for_each(Failure::set_reported);
    }
}

impl Hook for Watch {
    fn ran(&mut self, launch: &Ready, outcome: &Outcome) {
        let (Ready { kernel, job, .. }, mut hasher) = (launch, DefaultHasher::new());
        let launched = Launched::new(launch, outcome);
        let arguments = (job.cube_count, job.arguments, &launched.labels);
        (self.watched.launches, Arc::as_ptr(kernel), arguments).hash(&mut hasher);
        self.watched.launches = Some(hasher.finish());
        self.watched.coverage.add_launch(&launched, true);
    }

    fn ended(&mut self, Ending { result, .. }: Ending) {
        match result {
            Err(refusal) if refusal.is_refusal() => {
                self.watched.refusal.get_or_insert_with(|| refusal.clone());
            }
            Err(fault) if self.faults.len() < KEPT_FAULTS => self.faults.push(fault.clone()),
            Err(fault) => fault.set_reported(),
            Ok(_) => {}
        }
    }
}
