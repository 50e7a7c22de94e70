//! What a translation depends on of a launch, and the bytes that its program then reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use ruda_test_engine::program::Scalar;

use crate::addresses::variable_address;

/// All that sets one variant of a kernel apart.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Plan {
    /// The threads of a block, on each axis.
    pub cube_dim: [u32; 3],
    /// The bytes of `extern __shared__`.
    pub dynamic_shared_bytes: usize,
    /// For each buffer that the launch binds, the type of its elements if the host knows that.
    pub buffers: Vec<Option<Scalar>>,
    /// Each pointer among the parameters: its first byte in their block, and the buffer that it points into.
    pub pointers: Vec<(usize, usize)>,
    /// An `fma` rounds its product too, so that it can be held to a kernel that has `a * b + c` there.
    pub splits_fma: bool,
    /// The address of each of the module's variables by its number, if the host keeps them.
    pub variables: Arc<BTreeMap<usize, u64>>,
    /// Triton has launched it, and has these names for its parameters. The source cannot show them, as Triton leaves some out.
    pub triton_names: Option<Vec<String>>,
}

/// A buffer that the program takes after those of its [`Plan`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Extra {
    /// A variable of the module, with the bytes that it starts as.
    Variable(Vec<u8>),
    /// A variable that the host keeps at this address.
    Kept(u64),
    /// The block of parameters, for a kernel that indexes those at run time.
    Parameters,
}

/// The bytes that each buffer has among a program's arguments: its address, and then its length.
const BUFFER_BYTES: usize = 16;

impl Plan {
    pub(crate) fn variable_address(&self, number: usize) -> u64 {
        self.variables.get(&number).copied().unwrap_or_else(|| variable_address(number))
    }
    /// Where the program's arguments hold a buffer's address. Its length follows.
    pub(crate) fn address_offset(buffer: usize) -> usize {
        buffer * BUFFER_BYTES
    }

    /// Where they hold the block of parameters.
    pub(crate) fn parameters_offset(&self) -> usize {
        Self::address_offset(self.buffers.len())
    }

    /// A block of `parameters` in which each pointer is the start of its buffer.
    pub fn pointing(&self, parameters: &[u8], addresses: &[u64]) -> Vec<u8> {
        let mut block = parameters.to_vec();
        for &(at, buffer) in &self.pointers {
            block[at..][..size_of::<u64>()].copy_from_slice(&addresses[buffer].to_le_bytes());
        }
        block
    }

    /// A program's arguments, from the address and the length of each buffer.
    pub fn arguments(buffers: impl Iterator<Item = [u64; 2]>, parameters: &[u8]) -> Vec<u8> {
        buffers.flatten().flat_map(u64::to_le_bytes).chain(parameters.iter().copied()).collect()
    }
}
