//! Has a kernel's language translate it, and a device load it.

use cubecl_core::prelude::CubeKernel;
use cubecl_runtime::kernel::define_kernel;
use ruda_test_cubecl::{Offer, short_name, stored_buffers, translate};
use ruda_test_sim::engine::language::on_deep_stack;
use ruda_test_sim::{Cause, Device, Failure, Kernel, guarded};

use super::compiled::{Compiled, Packing, Runnable};
use super::errors::launch_cause;
use super::inject::miscompile;
use super::profile::Profile;

impl Compiled {
    /// Translates a kernel. `buffers` is the number of buffers in its first launch.
    #[cfg_attr(not(feature = "wgsl"), expect(unused_variables))]
    pub fn new(
        kernel: &dyn CubeKernel,
        buffers: usize,
        profile: &Profile,
        device: &Device,
    ) -> Self {
        #[cfg(feature = "ptx")]
        if let Some(ptx) = super::carrying::Carrying::<super::ptx::Ptx>::load_of(kernel)
            .filter(|_| profile.runs_ptx())
        {
            let (name, runnable) = (ptx.title(), |(kernel, parameters)| Runnable {
                kernel,
                packing: Packing::Ptx(parameters),
            });
            let loaded = guarded("the simulator", &name, || on_deep_stack(|| ptx.load(device)));
            return Self::hand_written(name, loaded.map(runnable));
        }
        let Some(source) = kernel.source() else { return Self::from_ir(kernel, profile, device) };
        #[cfg(feature = "wgsl")]
        if source.lang == "wgsl" && profile.runs_wgsl() {
            return super::shaders::hand_written(kernel, &source, buffers, (profile, device));
        }
        let (name, language) = (source.entrypoint_name, source.lang);
        let reason =
            format!("`{name}` is hand-written {language}, which {} does not run", device.name);
        Self::hand_written(name, Err(Failure::new(Cause::Refused, reason)))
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
