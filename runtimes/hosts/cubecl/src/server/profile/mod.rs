//! A simulated GPU as CubeCL's users describe it.

mod builtin;

use cubecl_core::ir::DeviceProperties;
use cubecl_core::zspace::striding::{
    has_contiguous_row_major_strides, has_pitched_row_major_strides,
};
use cubecl_core::zspace::{Shape, Strides};
use ruda_test_cubecl::Compiler;
use ruda_test_sim::engine::Hardware;
use ruda_test_sim::{Gpu, GpuLimits, ProfileError, Target};

use super::inject::InjectedFault;

/// WebGPU's default `maxImmediateSize`.
pub const MAX_IMMEDIATE_BYTES: u32 = 64;

/// A GPU to simulate. To define one, start from a built-in one, change it, give it a name of its
/// own, and pass it to `ruda_test::sim::client`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The device is `sim:<name>`. Lower-case letters, digits and `-`.
    pub name: String,
    /// What the device advertises to CubeCL: limits, types and features. A launch that goes beyond
    /// them is refused.
    pub properties: DeviceProperties,
    /// The units in a plane: a power of two up to 128, within the advertised range.
    pub plane_size: u32,
    /// Whether CubeCL's tensor allocations pad each row.
    pub padded_rows: bool,
    /// Whether `sync_cube` orders global memory as well as shared memory.
    pub cube_barrier_orders_global: bool,
    /// The bytes to which a buffer's start must be aligned, or the launch is refused.
    pub binding_alignment: u32,
    /// The most alignment that a vector access needs, in bytes.
    pub vector_alignment: u32,
    /// The bytes to which a `cmma` tile's start and stride must be aligned.
    pub matrix_alignment: u32,
    /// The rows of a 2-D cube over which a plane's lanes lie, as WGSL permits. With 2, a plane of 8
    /// is a tile of 4×2 units, in a cube that such tiles fill. With 1, lanes follow `UNIT_POS`.
    pub plane_height: u32,
    /// The bytes that a hand-written shader's `var<immediate>` may have, or the launch is refused.
    pub max_immediate_bytes: u32,
    /// The built-in GPU that this profile was made from, and that GPU's compiler. They decide all that no field above does.
    base: Gpu,
    pub(crate) compiler: Compiler,
    pub(crate) injected: Option<InjectedFault>,
    pub(crate) compares_with_wgsl: bool,
    pub(crate) compares_with_ptx: Option<Target>,
}

/// For this project's own tests: a profile of this name that imitates a fault of a real compiler or driver.
pub fn inject(profile: Profile, name: &str, fault: InjectedFault) -> Profile {
    Profile { name: name.into(), injected: Some(fault), ..profile }
}

/// For this project's own tests: `webgpu`, where each launch also runs as the WGSL that CubeCL generates, and fails if that
/// differs.
pub fn compare_with_wgsl() -> Profile {
    Profile { name: "webgpu-twice".into(), compares_with_wgsl: true, ..Profile::webgpu() }
}

/// For this project's own tests: `nvidia`, where each launch also runs as the PTX that CubeCL generates, and fails if that differs.
pub fn compare_with_ptx(target: Target) -> Profile {
    let name = format!("nvidia-twice-{target}").replace('_', "-");
    Profile { name, compares_with_ptx: Some(target), ..Profile::nvidia() }
}

impl Profile {
    /// The three built-in profiles.
    pub fn builtin() -> Vec<Self> {
        vec![Self::nvidia(), Self::amd(), Self::webgpu()]
    }

    /// What the profile's runtime answers to `Runtime::can_read_tensor`.
    pub(crate) fn can_read_tensor(&self, shape: &Shape, strides: &Strides) -> bool {
        let has_strides = match self.compiler {
            Compiler::Wgsl => has_contiguous_row_major_strides,
            _ => has_pitched_row_major_strides,
        };
        shape.is_empty() || shape.len() == strides.len() && has_strides(shape, strides)
    }

    /// PTX is written for warps of 32, and no other size.
    pub(crate) fn runs_ptx(&self) -> bool {
        let hardware = &self.properties.hardware;
        cfg!(feature = "ptx")
            && self.compiler == Compiler::Cuda
            && [hardware.plane_size_min, hardware.plane_size_max] == [32; 2]
            && self.plane_height == 1
    }

    pub(crate) fn runs_wgsl(&self) -> bool {
        cfg!(feature = "wgsl") && self.compiler == Compiler::Wgsl
    }

    /// The GPU that this describes, or the reason why it cannot be simulated.
    pub(crate) fn gpu(&self) -> Result<Gpu, ProfileError> {
        let (DeviceProperties { hardware, memory, features, .. }, base) =
            (&self.properties, &self.base);
        let (plane_sizes, matrix_alignment) =
            (hardware.plane_size_min..=hardware.plane_size_max, self.matrix_alignment as usize);
        let gpu = Gpu {
            name: self.name.clone(),
            hardware: Hardware {
                plane_size: self.plane_size as usize,
                cube_barrier_orders_global: self.cube_barrier_orders_global,
                orders_cubes: features.device_memory_scope,
                vector_alignment: self.vector_alignment as usize,
                matrix_alignment,
                matrix_start_alignment: if self.compiler == Compiler::Cuda {
                    2 * matrix_alignment
                } else {
                    1
                },
                plane_height: self.plane_height as usize,
                ..base.hardware
            },
            // A profile that has been given a range of its own stands for devices that keep to that range.
            portable_plane_sizes: match plane_sizes == base.plane_sizes {
                true => base.portable_plane_sizes.clone(),
                false => plane_sizes.clone(),
            },
            plane_sizes,
            limits: GpuLimits {
                cube_count: hardware.max_cube_count.into(),
                cube_dim: hardware.max_cube_dim.into(),
                units: hardware.max_units_per_cube,
                shared_bytes: hardware.max_shared_memory_size,
                buffer_bytes: memory.max_page_size,
                binding_alignment: self.binding_alignment,
            },
            ..base.clone()
        };
        gpu.validate()?;
        if !memory.alignment.is_power_of_two() || memory.alignment < 16 {
            let reason = "`memory.alignment` must be a power of two from 16";
            return Err(ProfileError::Invalid { name: gpu.name, reason });
        }
        Ok(gpu)
    }
}
