//! A kernel that a profile can run, and how a launch's arguments reach it.

use std::borrow::Cow;
use std::sync::Arc;

use cubecl_environment::backtrace::BackTrace;
use cubecl_runtime::server::{LaunchError, ResourceLimitError};
use ruda_test_engine::Window;
use ruda_test_engine::program::Program;

use super::failure::Failure;
use crate::kernel::Kernel;
use crate::language::Language;
use crate::lower::MetadataLayout;
use crate::profile::Profile;
use crate::signature::Signature;

/// The registers of one cube. Only huge local arrays come near it.
const MAX_REGISTER_BYTES: usize = 1 << 30;

pub(super) struct Runnable {
    pub kernel: Arc<Kernel>,
    packing: Packing,
    /// The same kernel from the WGSL that CubeCL generates, if the profile holds the two to each other.
    pub as_wgsl: Option<Box<Runnable>>,
}

/// What a program expects of the bytes that CubeCL passes beside the buffers.
pub(super) enum Packing {
    Cubecl(MetadataLayout),
    /// If a binding takes them, they are the program's last buffer, of at least this size.
    #[cfg(feature = "wgsl")]
    Wgsl {
        least_bytes: Option<usize>,
    },
}

/// The arguments of a job, and the shape and strides of each of its tensors.
pub(super) type Unpacked<'a> = (Cow<'a, [u8]>, Vec<[Vec<u64>; 2]>);

impl Runnable {
    /// `function` is what the kernel's variants share.
    pub fn new(
        (name, function): (&str, &'static str),
        signature: Signature,
        program: Program,
        packing: Packing,
        profile: &Profile,
    ) -> Result<Self, Failure> {
        let language = match packing {
            Packing::Cubecl(_) => Language::Cubecl,
            #[cfg(feature = "wgsl")]
            Packing::Wgsl { .. } => Language::Wgsl,
        };
        let kernel =
            Arc::new(Kernel::new(language, name.into(), function, signature, program, profile));
        if kernel.executable.program().registers * kernel.program.units() * 4 > MAX_REGISTER_BYTES {
            return Err(Failure::unsupported(name, "more than 1 GiB of locals in one cube"));
        }
        Ok(Self { kernel, packing, as_wgsl: None })
    }

    /// Holds a cube to the profile's limits.
    pub fn check_cube(
        name: &str,
        dim: [u32; 3],
        shared_bytes: usize,
        profile: &Profile,
    ) -> Result<(), Failure> {
        let (hardware, backtrace) = (&profile.properties.hardware, BackTrace::default());
        let ([x, y, z], max) = (dim, hardware.max_cube_dim);
        let units = dim.into_iter().fold(1, u32::saturating_mul);
        let error = if x > max.0 || y > max.1 || z > max.2 {
            ResourceLimitError::CubeDim { requested: dim.into(), max, backtrace }
        } else if units > hardware.max_units_per_cube {
            ResourceLimitError::Units {
                requested: units,
                max: hardware.max_units_per_cube,
                backtrace,
            }
        } else if shared_bytes > hardware.max_shared_memory_size {
            let max = hardware.max_shared_memory_size;
            ResourceLimitError::SharedMemory { requested: shared_bytes, max, backtrace }
        } else if units == 0 {
            return Err(Failure::refusal(format!("`{name}`: a cube of {dim:?} has no units")));
        } else {
            return Ok(());
        };
        Err(Failure::new(LaunchError::from(error)))
    }

    /// The units in a plane for one launch, which are those `wanted` if the kernel could tell.
    pub fn plane_size(
        &self,
        name: &str,
        wanted: Option<u32>,
        profile: &Profile,
    ) -> Result<u32, Failure> {
        match wanted.zip(self.kernel.plane_sizes.as_ref()) {
            None => Ok(profile.plane_size),
            Some((size, sizes)) if sizes.contains(&size) => Ok(size),
            Some((size, sizes)) => Err(Failure::missing(format!(
                "`{name}`: {} has planes of {} to {} units, and none of {size}",
                profile.properties.identity.name,
                sizes.start(),
                sizes.end()
            ))),
        }
    }

    /// Whether the launch's bytes are one more buffer of the program.
    pub fn binds_bytes(&self) -> bool {
        match self.packing {
            Packing::Cubecl(_) => false,
            #[cfg(feature = "wgsl")]
            Packing::Wgsl { least_bytes } => least_bytes.is_some(),
        }
    }

    /// `windows` are those of all the program's buffers.
    #[cfg_attr(not(feature = "wgsl"), expect(unused_variables))]
    pub fn unpack<'a>(&self, bytes: &'a [u8], windows: &[Window]) -> Result<Unpacked<'a>, Failure> {
        match self.packing {
            Packing::Cubecl(metadata) => Ok((bytes.into(), metadata.read(bytes))),
            #[cfg(feature = "wgsl")]
            Packing::Wgsl { least_bytes: Some(least) } if bytes.len() < least => {
                let (name, given) = (&self.kernel.name, bytes.len());
                Err(Failure::fault(format!(
                    "`{name}` takes {least} bytes after its buffers, but was given {given}"
                )))
            }
            #[cfg(feature = "wgsl")]
            Packing::Wgsl { .. } => {
                let sizes = windows.iter().map(|window| window.len);
                Ok((ruda_test_wgsl::arguments(sizes, bytes).into(), Vec::new()))
            }
        }
    }
}
