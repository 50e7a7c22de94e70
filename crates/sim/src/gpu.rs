//! The GPUs that can be simulated. The built-in ones have the figures that CubeCL 0.11's runtimes report.

use std::ops::RangeInclusive;

use ruda_test_engine::Hardware;
use ruda_test_engine::cube::MAX_UNITS;
use ruda_test_engine::program::Scalar;

/// The sizes that WebGPU lets a subgroup have.
const SUBGROUP_SIZES: RangeInclusive<u32> = 4..=128;
/// The largest buffer on a simulated card. The real ones allow more than a test machine has.
const CARD_BUFFER_BYTES: u64 = 4 << 30;
/// The shared memory that NVIDIA's Vulkan driver gives a cube. CUDA gives more on request.
const VULKAN_SHARED_BYTES: usize = 48 << 10;

/// What one GPU offers and needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gpu {
    /// The device is `sim:<name>`.
    pub name: String,
    /// Its maker's PCI number, if it is a card. Otherwise it stands for whatever a browser runs on.
    pub vendor: Option<u32>,
    /// How it runs a launch, with planes of the usual size.
    pub hardware: Hardware,
    /// The sizes of plane that it advertises.
    pub plane_sizes: RangeInclusive<u32>,
    /// The sizes that a kernel must allow for, if its text is shipped as it is to every device of this kind.
    pub portable_plane_sizes: RangeInclusive<u32>,
    /// Whether quotients and square roots are rounded to nearest.
    pub has_exact_quotients: bool,
    /// The types that its buffers can hold.
    pub types: Vec<Scalar>,
    /// What it refuses.
    pub limits: GpuLimits,
}

/// The most that a GPU takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct GpuLimits {
    /// The cubes of a launch, on each axis.
    pub cube_count: [u32; 3],
    /// The units of a cube, on each axis.
    pub cube_dim: [u32; 3],
    /// The units of a cube in all.
    pub units: u32,
    /// The shared memory of a cube.
    pub shared_bytes: usize,
    /// The bytes of one buffer.
    pub buffer_bytes: u64,
    /// A binding starts at a multiple of this many bytes.
    pub binding_alignment: u32,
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

impl Gpu {
    /// An sm_90 card.
    pub fn nvidia() -> Self {
        use Scalar::*;
        Self {
            name: "nvidia".into(),
            vendor: Some(0x10de),
            hardware: Hardware {
                plane_size: 32,
                cube_barrier_orders_global: true,
                plane_barrier_orders_global: true,
                orders_cubes: true,
                vector_alignment: 16,
                // CUDA asks 16 bytes of a matrix's stride, and 32 of its start.
                matrix_alignment: 16,
                matrix_start_alignment: 32,
                shuffles_planes: true,
                whole_plane_barriers: true,
                planes_in_lockstep: false,
                plane_height: 1,
            },
            plane_sizes: 32..=32,
            portable_plane_sizes: 32..=32,
            has_exact_quotients: true,
            types: vec![
                F64, F32, F16, BF16, E4M3, E5M2, I8, I16, I32, I64, U8, U16, U32, U64, Bool,
            ],
            limits: GpuLimits {
                cube_count: [i32::MAX as u32, 65_535, 65_535],
                cube_dim: [1024, 1024, 64],
                units: 1024,
                shared_bytes: 227 << 10,
                buffer_bytes: CARD_BUFFER_BYTES,
                binding_alignment: 1,
            },
        }
    }

    /// A gfx942 card.
    pub fn amd() -> Self {
        let card = Self::nvidia();
        Self {
            name: "amd".into(),
            vendor: Some(0x1002),
            hardware: Hardware {
                plane_size: 64,
                vector_alignment: 4,
                matrix_alignment: 1,
                matrix_start_alignment: 1,
                whole_plane_barriers: false,
                planes_in_lockstep: true,
                ..card.hardware
            },
            plane_sizes: 64..=64,
            portable_plane_sizes: 64..=64,
            limits: GpuLimits {
                cube_count: [i32::MAX as u32, 65_536, 65_536],
                cube_dim: [1024; 3],
                shared_bytes: 64 << 10,
                ..card.limits
            },
            ..card
        }
    }

    /// A device with WebGPU's default limits and f16. Its planes have 8 units, but it advertises 8 to 32, as Intel's do.
    pub fn webgpu() -> Self {
        Self {
            name: "webgpu".into(),
            vendor: None,
            hardware: Hardware {
                plane_size: 8,
                cube_barrier_orders_global: false,
                // wgpu gives a subgroup's barrier no semantics for storage, in any language that it writes.
                plane_barrier_orders_global: false,
                orders_cubes: false,
                vector_alignment: 16,
                shuffles_planes: false,
                ..Self::amd().hardware
            },
            plane_sizes: 8..=32,
            portable_plane_sizes: SUBGROUP_SIZES,
            has_exact_quotients: false,
            types: vec![Scalar::F32, Scalar::F16, Scalar::I32, Scalar::U32, Scalar::Bool],
            limits: GpuLimits {
                cube_count: [65_535; 3],
                cube_dim: [256, 256, 64],
                units: 256,
                shared_bytes: 16 << 10,
                buffer_bytes: 128 << 20,
                binding_alignment: 256,
            },
        }
    }

    /// The same, with each plane laid over a tile of 4×2 units, as WebGPU permits.
    pub fn webgpu_tiled() -> Self {
        let plain = Self::webgpu();
        let hardware = Hardware { plane_height: 2, ..plain.hardware };
        Self { name: "webgpu-tiled".into(), hardware, ..plain }
    }

    /// This GPU as wgpu offers it. A card keeps its planes and its sizes of cube, but promises only what WGSL does.
    pub fn under_wgpu(self) -> Self {
        let (browser, Hardware { plane_size, plane_height, .. }) = (Self::webgpu(), self.hardware);
        let limits = GpuLimits {
            cube_count: browser.limits.cube_count,
            shared_bytes: self.limits.shared_bytes.min(VULKAN_SHARED_BYTES),
            // wgpu holds buffers and their bindings to the limits that the program has asked for.
            buffer_bytes: CARD_BUFFER_BYTES,
            binding_alignment: 1,
            ..self.limits
        };
        let hardware = Hardware { plane_size, plane_height, ..browser.hardware };
        Self {
            hardware,
            limits,
            has_exact_quotients: false,
            portable_plane_sizes: SUBGROUP_SIZES,
            ..self
        }
    }

    /// The GPUs that `sim` stands for, unless the settings choose others.
    pub fn usual() -> [Self; 3] {
        [Self::nvidia(), Self::amd(), Self::webgpu()]
    }

    /// The built-in GPU of this name.
    pub fn named(name: &str) -> Result<Self, ProfileError> {
        let all = Vec::from_iter(Self::usual().into_iter().chain([Self::webgpu_tiled()]));
        all.iter().find(|gpu| gpu.name == name).cloned().ok_or_else(|| ProfileError::Unknown {
            name: name.into(),
            known: all.into_iter().map(|gpu| gpu.name).collect(),
        })
    }

    /// Says why it cannot be simulated, if it cannot. The reasons name the fields of the profile that users change.
    pub fn validate(&self) -> Result<(), ProfileError> {
        let Hardware { plane_size, plane_height, vector_alignment, matrix_alignment, .. } =
            self.hardware;
        let alignments =
            [self.limits.binding_alignment as usize, vector_alignment, matrix_alignment];
        let is_plain = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '-');
        let rules = [
            (
                !self.name.is_empty() && self.name.chars().all(is_plain),
                "`name` must be lower-case letters, digits and `-`",
            ),
            (
                plane_size.is_power_of_two() && plane_size <= 128,
                "`plane_size` must be a power of two up to 128",
            ),
            (
                self.plane_sizes.contains(&(plane_size as u32)),
                "`plane_size` must lie between `plane_size_min` and `plane_size_max`",
            ),
            (
                plane_height.is_power_of_two() && plane_height <= plane_size,
                "`plane_height` must be a power of two up to `plane_size`",
            ),
            (self.limits.units as usize <= MAX_UNITS, "`max_units_per_cube` must be at most 1024"),
            (
                alignments.iter().all(|alignment| alignment.is_power_of_two()),
                "each alignment must be a power of two",
            ),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, reason)) => Err(ProfileError::Invalid { name: self.name.clone(), reason }),
            None => Ok(()),
        }
    }
}
