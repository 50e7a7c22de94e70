//! An access in one word.

use crate::cube::{Agent, AgentKind};
use crate::program::{SITE_BITS, SiteId};

const NUMBER_BITS: u32 = 10;
const AGENT_BITS: u32 = NUMBER_BITS + 2;
const _: () = assert!(SITE_BITS + AGENT_BITS == 32);

/// The time, agent and site of an access. The default, at time 0, stands for none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stamp(u64);

impl Stamp {
    /// The stamp of agent number 0.
    #[inline(always)]
    pub fn new(time: u32, kind: AgentKind, site: SiteId) -> Self {
        Self(u64::from(time) << 32 | (site.0 << AGENT_BITS | (kind as usize) << NUMBER_BITS) as u64)
    }

    /// The stamp of the agent whose number is greater by `count`.
    #[inline(always)]
    pub fn after(self, count: u16) -> Self {
        Self(self.0 + u64::from(count))
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub fn number(self) -> u16 {
        self.0 as u16 & ((1 << NUMBER_BITS) - 1)
    }

    #[inline(always)]
    pub fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn site(self) -> SiteId {
        SiteId((self.0 as u32 >> AGENT_BITS) as usize)
    }

    /// Whether the two differ only in their agents.
    #[inline(always)]
    pub fn is_beside(self, other: Self) -> bool {
        (self.0 ^ other.0) >> NUMBER_BITS == 0
    }

    #[inline(always)]
    pub fn same_agent(self, other: Self) -> bool {
        (self.0 ^ other.0) & ((1 << AGENT_BITS) - 1) == 0
    }

    #[inline(always)]
    pub fn agent(self) -> Agent {
        let number = self.number().into();
        match self.0 >> NUMBER_BITS & 3 {
            0 => Agent::Unit(number),
            1 => Agent::Plane(number),
            _ => Agent::Copy(number),
        }
    }
}
