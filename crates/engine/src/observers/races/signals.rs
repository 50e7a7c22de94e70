//! Order from fences that each unit makes alone: one releases and then writes an atomic; another reads that atomic and then acquires.
//!
//! Within a cube, the atomic carries a clock. For other cubes, this works out what a write publishes, and [`super::fences`] carries it.
//! A write publishes what lay before each fence for the device that its unit knows of: its own, or one behind a barrier.

use std::collections::HashMap;
use std::sync::Arc;

use super::clock::Clock;
use super::fences::{Published, Touch};
use super::order::Order;
use crate::cube::Active;
use crate::program::{Fence, Space};

/// What one unit knew at a fence.
#[derive(Clone)]
struct Release {
    time: u32,
    heard: Option<Arc<Clock>>,
}

impl Release {
    #[inline]
    fn add_to(&self, clock: &mut Clock, unit: usize) {
        self.heard.iter().for_each(|heard| clock.join(heard));
        clock.set(unit, self.time.max(clock.get(unit)));
    }
}

#[derive(Clone, Default)]
struct Unit {
    /// Its latest fences since the last barrier: of any scope, and for the device.
    for_cube: Option<Release>,
    for_device: Option<Release>,
    /// What the atomics that it has read carry. Its next fence acquires that.
    offered: Option<Arc<Clock>>,
    /// It has acquired something that its plane has not been told of.
    has_news: bool,
}

#[derive(Default)]
pub(super) struct Signals {
    /// Empty until a unit has made a fence since the last barrier.
    units: Vec<Unit>,
    /// By unit, whether it has read an atomic since the last barrier, or been told by one that has. Only such a unit can acquire from other cubes.
    readers: Vec<bool>,
    /// What each atomic carries, by region and byte.
    carried: HashMap<(usize, usize), Arc<Clock>>,
    /// What the fences before the last barrier have released for the device.
    settled: Option<Published>,
}

impl Signals {
    #[inline]
    pub fn fence(&mut self, fence: Fence, active: &Active, order: &mut Order) {
        self.units.resize(order.units, Unit::default());
        for &unit in active.units().iter().filter(|_| fence.acquires) {
            let hears_of_cubes = fence.is_for_device && self.has_read(unit);
            let own = &mut self.units[usize::from(unit)];
            own.has_news |= own.offered.is_some() || hears_of_cubes;
            if let Some(clock) = own.offered.take() {
                order.acquire(&[unit], &clock);
            }
        }
        let time = order.tick();
        if fence.acquires && fence.is_for_device {
            let readers = active.units().iter().filter(|&&unit| self.has_read(unit));
            order.acquire_from_cubes(&Vec::from_iter(readers.copied()));
        }
        for unit in active.iter().filter(|_| fence.releases) {
            let release = Some(Release { time, heard: order.heard_by(unit).cloned() });
            if fence.is_for_device {
                self.units[unit].for_device = release.clone();
            }
            self.units[unit].for_cube = release;
        }
    }

    #[inline]
    fn has_read(&self, unit: u16) -> bool {
        self.readers.get(usize::from(unit)) == Some(&true)
    }

    #[inline]
    fn note_read(&mut self, unit: usize) {
        self.readers.resize(self.readers.len().max(unit + 1), false);
        self.readers[unit] = true;
    }

    /// These units of one plane exchange values, and so learn what one of them has acquired. NVIDIA's cooperative groups rely on that.
    #[inline]
    pub fn exchange(&mut self, units: &[u16], order: &mut Order) {
        if units.iter().any(|&unit| self.has_read(unit)) {
            units.iter().for_each(|&unit| self.note_read(unit.into()));
        }
        let mut told: Option<Arc<Clock>> = None;
        for &unit in units {
            let has_news = self
                .units
                .get_mut(usize::from(unit))
                .is_some_and(|it| std::mem::take(&mut it.has_news));
            match (order.heard_by(unit.into()).filter(|_| has_news), &mut told) {
                (Some(heard), Some(all)) if !Arc::ptr_eq(heard, all) => {
                    Arc::make_mut(all).join(heard)
                }
                (Some(heard), None) => told = Some(heard.clone()),
                _ => {}
            }
        }
        told.into_iter().for_each(|clock| order.acquire(units, &clock));
    }

    /// The units are about to pass a barrier, behind which all know of each other's fences.
    #[inline]
    pub fn barrier(&mut self, order: &Order) {
        self.settled = self.known(order, |_, _| true);
        self.units.clear();
        self.carried.clear();
        self.readers.clear();
    }

    /// What has been released for the device, by the settled fences and by those that `is_known` picks by unit and time.
    #[inline]
    fn known(&self, order: &Order, is_known: impl Fn(usize, u32) -> bool) -> Option<Published> {
        let releases = self.units.iter().enumerate();
        let releases = releases.filter_map(|(unit, own)| Some((unit, own.for_device.as_ref()?)));
        let mut releases =
            Vec::from_iter(releases.filter(|(unit, release)| is_known(*unit, release.time)));
        releases.sort_by_key(|(_, release)| std::cmp::Reverse(release.time));
        let Some(fenced) = releases.first().map(|(_, release)| release.time) else {
            return self.settled.clone();
        };
        let (mut clock, mut joined) = (Clock::default(), None);
        for (unit, release) in releases {
            // A later release that knows of this one has brought all that this knew.
            let heard = release.heard.as_ref().filter(|_| clock.get(unit) < release.time);
            if let Some(heard) =
                heard.filter(|&it| joined.replace(Arc::as_ptr(it)) != Some(Arc::as_ptr(it)))
            {
                clock.join(heard);
            }
            clock.set(unit, release.time.max(clock.get(unit)));
        }
        let mut all = Published::new(order.barrier(Space::Global), fenced, clock, order.units);
        self.settled.iter().for_each(|settled| all.join(settled));
        Some(all)
    }

    /// What an atomic write by this unit publishes to other cubes.
    #[inline]
    pub fn published_by(&self, unit: usize, order: &Order) -> Option<Published> {
        let heard = order.heard_by(unit);
        self.known(order, |other, time| {
            other == unit || heard.is_some_and(|it| it.get(other) > time)
        })
    }

    /// Passes on within the cube what one atomic access carries.
    #[inline]
    pub fn atomic(&mut self, unit: usize, place: (usize, usize), touch: Touch) {
        if touch != Touch::Store {
            self.note_read(unit);
        }
        let Some(own) = self.units.get_mut(unit) else { return };
        if touch == Touch::Store {
            self.carried.remove(&place);
        }
        match (self.carried.get(&place), &mut own.offered) {
            (Some(new), Some(old)) if !Arc::ptr_eq(new, old) => Arc::make_mut(old).join(new),
            (Some(new), offered) => *offered = Some(new.clone()),
            (None, _) => {}
        }
        if let Some(release) = own.for_cube.as_ref().filter(|_| touch != Touch::Load) {
            release.add_to(Arc::make_mut(self.carried.entry(place).or_default()), unit);
        }
    }
}
