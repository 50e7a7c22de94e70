//! A kernel that has been translated once for a device, or the reason why it cannot run there.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cubecl_core::prelude::CubeKernel;
use cubecl_runtime::kernel::define_kernel;
use ruda_test_cubecl::{MetadataLayout, Offer, short_name, stored_buffers, translate};
use ruda_test_sim::engine::language::on_deep_stack;
use ruda_test_sim::{Binding, Cause, Context, Device, Failure, Grid, Kernel, Launch, Ran};

use super::errors::launch_cause;
use super::inject::miscompile;
use super::profile::Profile;

pub(super) struct Compiled {
    pub name: String,
    /// The positions of the buffers that it stores to. A launch's own list of its outputs can be wrong.
    pub stored: Vec<usize>,
    pub runnable: Result<Runnable, Failure>,
    /// The same kernel from the WGSL that CubeCL generates, if the profile holds the two to each other.
    pub as_wgsl: Option<Runnable>,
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
}

impl Runnable {
    /// Launches it with CubeCL's buffers and bytes.
    pub fn launch(
        &self,
        (device, context): (&Device, &Context),
        (grid, bindings): (Grid, Vec<Binding>),
        bytes: &[u8],
    ) -> Result<Ran, Failure> {
        let launch =
            Launch { kernel: &self.kernel, grid, bindings, arguments: bytes, tensors: Vec::new() };
        match self.packing {
            Packing::Cubecl(metadata) => {
                device.launch(context, Launch { tensors: metadata.read(bytes), ..launch })
            }
            #[cfg(feature = "wgsl")]
            Packing::Wgsl { least_bytes } => {
                super::shaders::launch(device, context, launch, least_bytes)
            }
        }
    }
}

/// Runs `body`, and turns a panic in it into a failure, so that no kernel ends the device's thread.
pub(super) fn guarded<T>(
    who: &str,
    kernel: &str,
    body: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let message = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Failure::new(Cause::Failed, format!("{who} panicked on `{kernel}`: {message}")))
    })
}

impl Compiled {
    /// Translates a kernel. `buffers` is the number of buffers in its first launch.
    #[cfg_attr(not(feature = "wgsl"), expect(unused_variables))]
    pub fn new(
        kernel: &dyn CubeKernel,
        buffers: usize,
        profile: &Profile,
        device: &Device,
    ) -> Self {
        let Some(source) = kernel.source() else { return Self::from_ir(kernel, profile, device) };
        #[cfg(feature = "wgsl")]
        if source.lang == "wgsl" && profile.runs_wgsl() {
            return super::shaders::hand_written(kernel, &source, buffers, (profile, device));
        }
        let (name, language) = (source.entrypoint_name, source.lang);
        let reason =
            format!("`{name}` is hand-written {language}, which {} does not run", device.name);
        let runnable = Err(Failure::new(Cause::Refused, reason));
        Self { name, stored: Vec::new(), runnable, as_wgsl: None }
    }

    fn from_ir(kernel: &dyn CubeKernel, profile: &Profile, device: &Device) -> Self {
        let (name, mut stored, mut as_wgsl) = (short_name(kernel.name()), Vec::new(), None);
        let compile = || {
            let definition = define_kernel(kernel)
                .map_err(|error| Failure::new(Cause::Failed, launch_cause(&error.into())))?;
            stored = stored_buffers(&definition);
            let offer = Offer { properties: &profile.properties, compiler: profile.compiler };
            let (mut translation, metadata) = translate(kernel, &definition, &offer)
                .map_err(|error| Failure::untranslated(name, error))?;
            translation.program =
                profile.injected.into_iter().fold(translation.program, miscompile);
            let loaded = device.load(translation)?;
            as_wgsl = through_wgsl(kernel, (name, &loaded), profile, device)?;
            Ok(Runnable { kernel: loaded, packing: Packing::Cubecl(metadata) })
        };
        let runnable = guarded("the simulator", name, || on_deep_stack(compile));
        Self { name: name.into(), stored, runnable, as_wgsl }
    }
}

/// Puts a kernel through CubeCL's WGSL compiler, where the profile stands for that. Gives the result if the profile runs
/// it too.
#[cfg_attr(not(all(feature = "validate-wgsl", feature = "wgsl")), expect(unused_variables))]
fn through_wgsl(
    kernel: &dyn CubeKernel,
    (name, loaded): (&str, &Kernel),
    profile: &Profile,
    device: &Device,
) -> Result<Option<Runnable>, Failure> {
    #[cfg(feature = "validate-wgsl")]
    if super::wgsl::can_express(profile) && profile.injected.is_none() {
        let generate = || super::wgsl::generate(kernel, name, &profile.properties);
        let (text, entry) = guarded("CubeCL's WGSL compiler", name, generate)?;
        #[cfg(feature = "wgsl")]
        if profile.compares_with_wgsl {
            return super::shaders::generated((&text, &entry), &loaded.program, (profile, device))
                .map(Some);
        }
    }
    let reason = "it has no WGSL to be compared with, on this profile or in this build";
    if profile.compares_with_wgsl {
        Err(Failure::of(name, Cause::Failed, reason))
    } else {
        Ok(None)
    }
}
