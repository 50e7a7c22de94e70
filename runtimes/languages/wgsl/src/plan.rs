//! How a shader's bindings meet what a launch is given: some buffers, then its textures, and then a few bytes.

use ruda_test_texels::{Sampler, View};

/// Which of a [`Shader`](crate::Shader)'s bindings each argument of a launch is for.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Plan {
    /// The binding of each buffer, or `None` for a buffer that the entry point does not use.
    pub buffers: Vec<Option<usize>>,
    /// What is bound to each of the shader's textures. The program is made for these sizes and formats alone.
    pub textures: Vec<View>,
    /// The same for its samplers.
    pub samplers: Vec<Sampler>,
    /// The binding that receives the launch's bytes. The shader never writes it.
    pub bytes: Option<usize>,
}

impl Plan {
    /// The binding of each buffer of the translated program. A texture has none, and the launch's bytes count as the last buffer.
    pub(crate) fn all(&self) -> impl Iterator<Item = Option<usize>> {
        let textures = self.textures.iter().map(|_| None);
        self.buffers.iter().copied().chain(textures).chain(self.bytes.map(Some))
    }

    /// Where the bytes start among the program's [`arguments`].
    pub(crate) fn bytes_start(&self) -> usize {
        self.all().count() * size_of::<u32>()
    }
}

/// The arguments of a translated program: the size of each of its buffers, and then the launch's bytes.
pub fn arguments(sizes: impl Iterator<Item = usize>, bytes: &[u8]) -> Vec<u8> {
    let sizes = sizes.flat_map(|size| u32::try_from(size).unwrap_or(u32::MAX).to_le_bytes());
    sizes.chain(bytes.iter().copied()).collect()
}
