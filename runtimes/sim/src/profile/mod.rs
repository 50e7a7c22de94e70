//! The GPUs that can be simulated.

mod builtin;

use std::ops::RangeInclusive;

use cubecl_core::ir::DeviceProperties;
use cubecl_core::zspace::striding::{
    has_contiguous_row_major_strides, has_pitched_row_major_strides,
};
use cubecl_core::zspace::{Shape, Strides};
use ruda_test_engine::Hardware;
use ruda_test_engine::cube::MAX_UNITS;

use crate::language::Language;

/// The sizes that WGSL lets a subgroup have.
const SUBGROUP_SIZES: RangeInclusive<u32> = 4..=128;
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
    /// It stays that of the built-in profile that this one was made from.
    pub(crate) compiler: Compiler,
    /// For this project's own tests: a fault of a real compiler to imitate.
    #[doc(hidden)]
    pub injected: Option<InjectedFault>,
    /// For this project's own tests: each launch also runs as the WGSL that CubeCL generates, and fails if that differs.
    #[doc(hidden)]
    pub compares_with_wgsl: bool,
}

/// Which of CubeCL's compilers a profile behaves as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compiler {
    Cuda,
    Hip,
    Wgsl,
}

/// A fault that a real compiler has had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InjectedFault {
    /// A remainder of signed integers takes them as unsigned.
    UnsignedRemainder,
    /// A kernel with an infinite literal does not compile, and its launches do nothing in silence.
    InfiniteLiteral,
    /// An access out of bounds kills the device, with the error that CubeCL gives for CUDA.
    IllegalAddress,
    /// A launch that fails spoils the timing windows of every thread, as on CUDA and HIP.
    SharedWindows,
    /// No timing window can be read back.
    UnreadableWindows,
}

/// A profile that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    /// No profile has this name.
    #[error("the simulator has no profile `{name}`; choose from {}", known.join(", "))]
    Unknown {
        /// The name asked for.
        name: String,
        /// The names there are.
        known: Vec<String>,
    },
    /// A different profile has this name already.
    #[error("another profile is called `{0}`; give this one a name of its own")]
    NameTaken(String),
    /// The profile describes no GPU that can be simulated.
    #[error("profile `{name}` cannot be simulated: {reason}")]
    Invalid {
        /// The profile's name.
        name: String,
        /// What is wrong with it.
        reason: &'static str,
    },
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

    pub(crate) fn runs_wgsl(&self) -> bool {
        cfg!(feature = "wgsl") && self.compiler == Compiler::Wgsl
    }

    /// The least and the greatest size that a plane may have, for a kernel in this language.
    ///
    /// A CubeCL kernel is made for the range that its device advertises. A shader is shipped as it is to every device,
    /// unless its profile has been given a range of its own.
    pub(crate) fn plane_sizes(&self, language: Language) -> RangeInclusive<u32> {
        let advertised = |profile: &Self| {
            profile.properties.hardware.plane_size_min..=profile.properties.hardware.plane_size_max
        };
        match advertised(self) {
            own if language == Language::Wgsl && own == advertised(&Self::webgpu()) => {
                SUBGROUP_SIZES
            }
            own => own,
        }
    }

    pub(crate) fn hardware(&self, plane_size: u32) -> Hardware {
        Hardware {
            plane_size: plane_size as usize,
            // naga gives `subgroupBarrier` no semantics for storage, in any language that it writes.
            plane_barrier_orders_global: self.compiler != Compiler::Wgsl,
            cube_barrier_orders_global: self.cube_barrier_orders_global,
            orders_cubes: self.properties.features.device_memory_scope,
            vector_alignment: self.vector_alignment as usize,
            matrix_alignment: self.matrix_alignment as usize,
            // CUDA asks 16 bytes of a stride, and 32 of a start.
            matrix_start_alignment: if self.compiler == Compiler::Cuda {
                2 * self.matrix_alignment as usize
            } else {
                1
            },
            shuffles_planes: self.compiler != Compiler::Wgsl,
            whole_plane_barriers: self.compiler == Compiler::Cuda,
            planes_in_lockstep: self.compiler != Compiler::Cuda,
            plane_height: self.plane_height.min(plane_size) as usize,
        }
    }
}

/// Says why a profile cannot be simulated, if it cannot.
pub(crate) fn validate(profile: &Profile) -> Result<(), ProfileError> {
    let hardware = &profile.properties.hardware;
    let alignments =
        [profile.binding_alignment, profile.vector_alignment, profile.matrix_alignment]
            .map(u64::from);
    let is_plain =
        |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
    let rules = [
        (
            !profile.name.is_empty() && profile.name.chars().all(is_plain),
            "`name` must be lower-case letters, digits and `-`",
        ),
        (
            profile.plane_size.is_power_of_two() && profile.plane_size <= 128,
            "`plane_size` must be a power of two up to 128",
        ),
        (
            (hardware.plane_size_min..=hardware.plane_size_max).contains(&profile.plane_size),
            "`plane_size` must lie between `plane_size_min` and `plane_size_max`",
        ),
        (
            profile.plane_height.is_power_of_two() && profile.plane_height <= profile.plane_size,
            "`plane_height` must be a power of two up to `plane_size`",
        ),
        (
            hardware.max_units_per_cube as usize <= MAX_UNITS,
            "`max_units_per_cube` must be at most 1024",
        ),
        (
            alignments.iter().all(|alignment| alignment.is_power_of_two()),
            "each alignment must be a power of two",
        ),
        (
            profile.properties.memory.alignment.is_power_of_two()
                && profile.properties.memory.alignment >= 16,
            "`memory.alignment` must be a power of two from 16",
        ),
    ];
    match rules.into_iter().find(|(holds, _)| !holds) {
        Some((_, reason)) => Err(ProfileError::Invalid { name: profile.name.clone(), reason }),
        None => Ok(()),
    }
}
