//! One part of a sweep that is split over machines.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A report lists each missing shard, so their count is bounded.
const MAX_SHARDS: usize = 100_000;

/// Part `i` of `n`, written `i/n` and counted from 1. The default, `1/1`, is the whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 1, count: 1 }
    }
}

impl Shard {
    /// Which part it is, from 1.
    pub fn index(self) -> usize {
        self.index
    }

    /// How many parts there are.
    pub fn count(self) -> usize {
        self.count
    }

    /// Whether the item at `position`, from 0, belongs to it. Items are dealt out in turn.
    pub fn holds(self, position: usize) -> bool {
        position % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .map(|(index, count)| [index, count].map(|part| part.trim().parse().ok()));
        match numbers {
            Some([Some(index @ 1..), Some(count @ ..=MAX_SHARDS)]) if index <= count => {
                Ok(Self { index, count })
            }
            _ => Err(format!(
                "`{text}` is no shard; give i/n, with i from 1 to n and n up to {MAX_SHARDS}"
            )),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}
