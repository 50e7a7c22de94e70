//! Which units of a cube run next.
//!
//! Units that are at the same instruction form a group. The group at the lowest instruction runs,
//! and groups that meet merge, so units that part at a branch or loop meet again at its end. A
//! group that must wait stands aside, so planes in different branches can feed each other.
//!
//! Under a schedule seed, each plane has a rank, and runs until it must wait or gives way. Under seed 0 the planes
//! stay together, which is far quicker, up to an atomic that could tell. From there to the next barrier they run in turn.

use crate::cube::Mask;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Ready,
    /// At a cube barrier.
    Synchronizing,
    /// Waiting on a barrier object.
    Waiting,
    /// In a loop that seems to be waiting for an atomic to change.
    Polling,
    /// In lockstep with units that poll.
    Held,
    /// At a plane operation, while other units of its plane are waiting or polling.
    Converging,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Group {
    pub at: usize,
    pub mask: Mask,
    pub rank: u64,
    pub status: Status,
}

/// The groups that are not running.
#[derive(Debug, Default)]
pub(super) struct Groups {
    pub parked: Vec<Group>,
    /// The running group must give way once it reaches this instruction.
    pub limit: usize,
    /// Each plane has a rank of its own.
    pub are_apart: bool,
    rank: u64,
}

impl Groups {
    /// Splits each group by plane, and ranks the planes in their order.
    #[inline]
    pub fn part_planes(&mut self, plane_size: usize) {
        self.are_apart = true;
        for group in std::mem::take(&mut self.parked) {
            let span = group.mask.span();
            for plane in span.start / plane_size..span.end.div_ceil(plane_size) {
                let mask = group.mask & Mask::range(plane * plane_size..(plane + 1) * plane_size);
                let part = Group { mask, rank: plane as u64, ..group };
                self.parked.extend((!mask.is_empty()).then_some(part));
            }
        }
    }

    /// Sets aside units of the running group.
    #[inline(always)]
    pub fn park(&mut self, at: usize, mask: Mask, status: Status) {
        if status == Status::Ready {
            self.limit = self.limit.min(at);
        }
        match self
            .parked
            .iter_mut()
            .find(|group| (group.at, group.rank, group.status) == (at, self.rank, status))
        {
            Some(group) => group.mask = group.mask | mask,
            None => self.parked.push(Group { at, mask, rank: self.rank, status }),
        }
    }

    /// Gives the running plane a new rank, and lets any that is then ahead of it run first.
    #[inline]
    pub fn give_way(&mut self, rank: u64) {
        let own = std::mem::replace(&mut self.rank, rank);
        self.parked
            .iter_mut()
            .filter(|group| group.rank == own)
            .for_each(|group| group.rank = rank);
        self.limit = 0;
    }

    /// Takes `units` out of the groups that are `wanted`, and gives each part.
    #[inline]
    pub fn part(&mut self, units: Mask, wanted: impl Fn(&Group) -> bool) -> Vec<Group> {
        let groups = self
            .parked
            .iter_mut()
            .filter(|group| wanted(group) && !(group.mask & units).is_empty());
        let parts = Vec::from_iter(groups.map(|group| {
            let mask = group.mask & units;
            group.mask = group.mask - units;
            Group { mask, ..*group }
        }));
        self.parked.retain(|group| !group.mask.is_empty());
        parts
    }

    /// Gives those of `units` that have one status another.
    #[inline]
    pub fn change(&mut self, units: Mask, from: Status, status: Status) {
        for Group { at, mask, .. } in self.part(units, |group| group.status == from) {
            self.park(at, mask, status);
        }
    }

    /// Takes the only other units, if they are ready at this instruction to join the running group.
    #[inline(always)]
    pub fn rejoin(&mut self, at: usize) -> Option<Mask> {
        let [only] = self.parked[..] else { return None };
        ((only.at, only.rank, only.status) == (at, self.rank, Status::Ready) && self.limit > 0)
            .then(|| {
                self.parked.clear();
                self.limit = usize::MAX;
                only.mask
            })
    }

    /// Takes the next group that is at no cube barrier. If that is `Waiting`, none can go on.
    #[inline(always)]
    pub fn next(&mut self) -> Option<Group> {
        if let [only @ Group { status: Status::Ready, .. }] = self.parked[..] {
            self.parked.clear();
            (self.rank, self.limit) = (only.rank, usize::MAX);
            return Some(only);
        }
        let statuses = [Status::Ready, Status::Polling, Status::Converging, Status::Waiting];
        statuses.into_iter().find_map(|status| self.take(status))
    }

    #[inline]
    fn take(&mut self, status: Status) -> Option<Group> {
        let mut all = self.parked.iter().filter(|group| group.status == status);
        // Those that poll take turns, so that none is starved.
        let mut next = *match status {
            Status::Polling => all.next(),
            _ => all.min_by_key(|group| (group.rank, group.at)),
        }?;
        self.rank = next.rank;
        next.mask = self.extract(next.at, status);
        let ahead = self
            .parked
            .iter()
            .filter(|group| group.status == Status::Ready && group.rank == next.rank);
        self.limit = ahead.map(|group| group.at).min().unwrap_or(usize::MAX);
        Some(next)
    }

    /// Lets every group that waits on a barrier object or for its plane look again.
    #[inline]
    pub fn wake(&mut self) {
        for group in self
            .parked
            .iter_mut()
            .filter(|group| matches!(group.status, Status::Waiting | Status::Converging))
        {
            (group.status, self.limit) = (Status::Ready, 0);
        }
    }

    /// Takes the units of the running rank that have this status at this instruction.
    #[inline]
    pub fn extract(&mut self, at: usize, status: Status) -> Mask {
        let met =
            |group: &mut Group| (group.at, group.rank, group.status) == (at, self.rank, status);
        self.parked.extract_if(.., met).fold(Mask::default(), |mask, group| mask | group.mask)
    }

    /// The units that are held up, and may yet come to this instruction.
    #[inline]
    pub fn blocked(&self, at: usize) -> Mask {
        let blocked = self.parked.iter().filter(|group| match group.status {
            Status::Converging => group.at < at,
            status => matches!(status, Status::Waiting | Status::Polling),
        });
        blocked.fold(Mask::default(), |mask, group| mask | group.mask)
    }
}
