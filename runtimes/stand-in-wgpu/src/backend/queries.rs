//! Sets of queries, as memory that holds their results.

use std::ops::Range;
use std::sync::Arc;

use ruda_test_wire::{Command, Rows, Span};

use super::link::{Link, Owned};
use super::{hal, wgt};

/// The bytes of one number of a result.
const NUMBER: u64 = size_of::<u64>() as u64;

#[derive(Debug)]
pub struct QuerySet {
    memory: Owned,
    /// The bytes of one query's result.
    stride: u64,
    /// Whether a result ends with the invocations of compute shaders. Only a draw changes any other statistic.
    pub counts_invocations: bool,
}

impl QuerySet {
    pub fn new(link: &Arc<Link>, desc: &wgt::QuerySetDescriptor<hal::Label>) -> Self {
        let (numbers, counts_invocations) = match desc.ty {
            wgt::QueryType::PipelineStatistics(kinds) => (
                kinds.bits().count_ones(),
                kinds.contains(wgt::PipelineStatisticsTypes::COMPUTE_SHADER_INVOCATIONS),
            ),
            _ => (1, false),
        };
        let stride = u64::from(numbers) * NUMBER;
        Self { memory: link.allocate(u64::from(desc.count) * stride), stride, counts_invocations }
    }

    /// The result of one query.
    pub fn result(&self, index: u32) -> Span {
        let start = u64::from(index) * self.stride;
        Span { memory: self.memory.id, bytes: start..start + self.stride }
    }

    /// The last number of that result.
    pub fn last_number(&self, index: u32) -> Span {
        let Span { memory, bytes } = self.result(index);
        Span { memory, bytes: bytes.end - NUMBER..bytes.end }
    }

    /// The command that copies these results, one to a row.
    pub fn resolve(&self, queries: Range<u32>, to: Rows) -> Command {
        let from = Rows {
            memory: self.memory.id,
            start: self.result(queries.start).bytes.start,
            pitches: [self.stride, 0],
        };
        Command::Copy { from, to, size: [self.stride, queries.len() as u64, 1] }
    }
}
