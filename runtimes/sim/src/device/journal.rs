//! What the simulator has done for each thread.
//!
//! A fault stays on the buffers that its launch writes, where nobody may ever look. So it is kept
//! here too, until a read, a `sync` or a watch has reported it. Launches run on their device's
//! thread, which knows the launching thread by its stream.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use cubecl_common::device::DeviceId;
use cubecl_core::prelude::KernelId;
use cubecl_core::server::ServerError;
use cubecl_environment::stream::StreamId;

use super::failure::Failure;
use super::twins::Pair;
use super::unread::Unread;
use crate::coverage::Coverage;
use crate::explain::Recording;
use crate::finding::FindingKind;
use crate::follow::Follow;
use crate::mutant::Probe;
use crate::target::{Compilation, Target};

/// A loop of faulty launches keeps only its first few faults.
const KEPT_FAULTS: usize = 4;

/// What the simulator has run for one thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// The launches that ran, with or without findings.
    pub launches: u64,
    /// The launches that the profile refused.
    pub refusals: u64,
    /// The `cmma` products, counted once a plane.
    pub matrix_products: u64,
}

/// What the launches under a watch did.
#[derive(Debug, Default)]
pub struct Watched {
    /// A hash of the launches that ran a cube, if any did. Equal launches give equal hashes.
    pub launches: Option<u64>,
    /// The functions that those launches ran, whatever their arguments.
    pub functions: BTreeSet<&'static str>,
    /// Their variants, and the ways that their branches went.
    pub coverage: Coverage,
    /// The first fault, whether or not anything read its buffers.
    pub fault: Option<ServerError>,
    /// That fault's first finding, if it has one.
    pub finding: Option<FindingKind>,
}

/// What has been launched since a watch was opened.
#[derive(Default)]
pub(super) struct Watch {
    /// A hash of the launches that ran a cube, if any did.
    pub launches: Option<u64>,
    pub functions: BTreeSet<&'static str>,
    pub coverage: Coverage,
    pub faults: Vec<Failure>,
}

#[derive(Default)]
pub(super) struct Journal {
    pub activity: Activity,
    pub compilations: HashMap<(KernelId, Target), Compilation>,
    /// The thread has asked a device how its launches went.
    pub has_looked: bool,
    /// The finding of the error that the thread was given last.
    pub reported_finding: Option<FindingKind>,
    /// The open watches, innermost last.
    pub watches: Vec<Watch>,
    /// What its launches are put through, and those that it keeps.
    pub probe: Option<Arc<Mutex<Probe>>>,
    pub recording: Option<Recording>,
    pub follower: Option<Arc<Mutex<dyn Follow>>>,
    pub unread: Unread,
    /// Whether two inputs were the same in every launch.
    pub twins: BTreeMap<Pair, bool>,
    /// The device whose client it took last.
    pub latest_device: Option<DeviceId>,
    faults: Vec<(DeviceId, Failure)>,
}

pub(super) fn journals() -> MutexGuard<'static, HashMap<StreamId, Journal>> {
    static JOURNALS: LazyLock<Mutex<HashMap<StreamId, Journal>>> = LazyLock::new(Mutex::default);
    crate::lock(&JOURNALS)
}

pub(super) fn with<T>(stream: StreamId, visit: impl FnOnce(&mut Journal) -> T) -> T {
    visit(journals().entry(stream).or_default())
}

impl Journal {
    /// Notes a launch that ran a cube, by what sets it apart from others.
    pub fn ran(&mut self, function: &'static str, launch: &impl Hash) {
        for watch in &mut self.watches {
            watch.functions.insert(function);
            let mut hasher = DefaultHasher::new();
            (watch.launches, launch).hash(&mut hasher);
            watch.launches = Some(hasher.finish());
        }
    }

    /// Notes a launch that failed, other than by being refused.
    pub fn failed(&mut self, device: DeviceId, failure: &Failure) {
        for watch in &mut self.watches {
            match watch.faults.len() < KEPT_FAULTS {
                true => watch.faults.push(failure.clone()),
                false => failure.set_reported(),
            }
        }
        self.faults.retain(|(_, kept)| !kept.is_reported() && !kept.is_same(failure));
        if self.faults.len() < KEPT_FAULTS {
            self.faults.push((device, failure.clone()));
        }
    }

    /// Ends the innermost watch.
    pub fn close_watch(&mut self) -> Option<Watched> {
        let Watch { launches, functions, coverage, mut faults } = self.watches.pop()?;
        faults.iter().for_each(Failure::set_reported);
        faults.truncate(1);
        let finding = faults.first().and_then(Failure::finding);
        Some(Watched { launches, functions, coverage, finding, fault: self.report(faults).err() })
    }

    /// The faults that nothing has reported yet, on one device or on all.
    pub fn unreported(&self, device: Option<DeviceId>) -> Vec<Failure> {
        let faults = self.faults.iter().filter(|(on, _)| device.is_none_or(|device| device == *on));
        faults.map(|(_, fault)| fault).filter(|fault| !fault.is_reported()).cloned().collect()
    }

    /// Gives failures to the thread, as the error of a call.
    pub fn report(&mut self, failures: Vec<Failure>) -> Result<(), ServerError> {
        self.has_looked = true;
        self.reported_finding =
            failures.iter().find_map(Failure::finding).or(self.reported_finding);
        Failure::report(failures)
    }
}
