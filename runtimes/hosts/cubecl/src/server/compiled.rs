//! A kernel that has been translated once for a device, or the reason why it cannot run there.

use std::sync::Arc;

use ruda_test_cubecl::MetadataLayout;
use ruda_test_sim::{
    Binding, Cause, Compilation, Context, Device, Failure, Grid, Kernel, Launch, Ran,
};

pub(super) struct Compiled {
    pub name: String,
    /// The positions of the buffers that it stores to. A launch's own list of its outputs can be wrong.
    pub stored: Vec<usize>,
    pub runnable: Result<Runnable, Failure>,
    /// The same kernel from the WGSL that CubeCL generates, if the profile holds the two to each other.
    pub as_wgsl: Option<Runnable>,
}

/// What a real compiler made of a kernel.
pub(super) struct Built {
    pub compilation: Arc<Compilation>,
    /// That code, if the device can run it.
    pub runnable: Option<Runnable>,
}

pub(super) struct Runnable {
    pub kernel: Arc<Kernel>,
    pub packing: Packing,
}

/// What a program expects of the bytes that CubeCL passes beside the buffers.
pub(super) enum Packing {
    Cubecl(MetadataLayout),
    /// If a binding takes the bytes, they are the program's last buffer, and must be at least this many.
    #[cfg(feature = "wgsl")]
    Wgsl {
        least_bytes: Option<usize>,
    },
    /// They are the kernel's block of parameters.
    #[cfg(feature = "ptx")]
    Ptx(super::ptx::Parameters),
    #[cfg(feature = "ptx")]
    GeneratedPtx(super::ptx::Convention),
}

impl Compiled {
    pub fn hand_written(name: String, runnable: Result<Runnable, Failure>) -> Self {
        let memories = runnable.iter().flat_map(|runnable| runnable.kernel.program.buffers());
        let stored =
            memories.enumerate().filter(|(_, memory)| memory.written).map(|(at, _)| at).collect();
        Self { name, stored, runnable, as_wgsl: None }
    }
}

impl Built {
    /// Its code, for a profile that has no use for a kernel without that.
    pub fn required(&self) -> Result<&Runnable, Failure> {
        self.runnable
            .as_ref()
            .ok_or_else(|| Failure::new(Cause::Failed, self.compilation.to_string()))
    }
}

impl Runnable {
    /// Launches it with CubeCL's buffers and bytes.
    pub fn launch(
        &self,
        (device, context): (&Device, &Context),
        (grid, bindings): (Grid, Vec<Binding>),
        bytes: &[u8],
    ) -> Result<Ran, Failure> {
        let launch = Launch {
            kernel: &self.kernel,
            grid,
            bindings,
            arguments: bytes,
            views: Vec::new(),
            tensors: Vec::new(),
        };
        match self.packing {
            Packing::Cubecl(metadata) => {
                device.launch(context, Launch { tensors: metadata.read(bytes), ..launch })
            }
            #[cfg(feature = "wgsl")]
            Packing::Wgsl { least_bytes } => launch_shader(device, context, launch, least_bytes),
            #[cfg(feature = "ptx")]
            Packing::Ptx(ref parameters) => parameters.launch(device, context, launch),
            #[cfg(feature = "ptx")]
            Packing::GeneratedPtx(ref convention) => convention.launch(device, context, launch),
        }
    }
}

/// Launches a shader whose arguments are CubeCL's bytes. If a binding takes those, it needs `least_bytes` of them.
#[cfg(feature = "wgsl")]
fn launch_shader(
    device: &Device,
    context: &Context,
    mut launch: Launch,
    least_bytes: Option<usize>,
) -> Result<Ran, Failure> {
    use ruda_test_sim::{Buffer, BufferId};

    /// The number of the buffer that holds a launch's bytes. No handle has it.
    const LAUNCH_BYTES: BufferId = BufferId(usize::MAX);

    let (bytes, given) = (launch.arguments, launch.arguments.len());
    if let Some(least) = least_bytes {
        if given < least {
            let reason = format!("it takes {least} bytes after its buffers, but was given {given}");
            return Err(Failure::of(&launch.kernel.title, Cause::Failed, reason));
        }
        launch
            .bindings
            .push(Binding { buffer: Buffer::holding(LAUNCH_BYTES, bytes), window: 0..given });
    }
    let sizes = launch.bindings.iter().map(|binding| binding.window.len());
    device.launch(context, Launch { arguments: &ruda_test_wgsl::arguments(sizes, bytes), ..launch })
}
