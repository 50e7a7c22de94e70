//! Kernels that are written by hand, in WGSL, CUDA C++ or PTX.

use std::path::PathBuf;

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use runtime::{Argument, Arguments, Code, Given, Language, SourceError, Texture};

use crate::element::{host_dtype, scalar_of};
use crate::texture::{Sampler, TexelFormat};
use crate::{Element, ReadError, device_names, running};

/// A kernel in WGSL, CUDA C++ or PTX, with its arguments.
///
/// In WGSL, tensors are its bindings in order, and scalars are the fields of one `var<uniform>`. Bindings can also be given by name.
/// In CUDA C++ and PTX, tensors and scalars fill its parameters in order, and a struct takes as many as it has fields.
///
/// ```
/// # use cubecl::prelude::*;
/// # use ruda_test::{SourceKernel, TestInput, sim};
/// const SCALE: &str = "
///     @group(0) @binding(0) var<storage, read_write> y: array<f32>;
///     @group(0) @binding(1) var<uniform> factor: f32;
///     @compute @workgroup_size(1)
///     fn scale(@builtin(global_invocation_id) id: vec3<u32>) { y[id.x] *= factor; }";
///
/// let client = sim::client(&sim::Profile::webgpu());
/// let y = TestInput::builder(client.clone(), [3]).in_place().arange().generate_test_tensor();
/// let kernel = SourceKernel::wgsl(SCALE, "scale").tensor(&y.handle).scalar(2.0f32);
/// kernel.launch(&client, CubeCount::new_1d(3)).unwrap();
/// assert_eq!(y.read().unwrap().to_vec::<f32>(), [0.0, 2.0, 4.0]);
/// ```
#[must_use = "nothing runs until `.launch(..)`"]
#[derive(Debug, Clone)]
pub struct SourceKernel {
    code: Code,
    arguments: Arguments,
}

impl SourceKernel {
    /// The compute entry point `entry` of a WGSL source. It runs on `sim:webgpu` with every check, and on wgpu.
    pub fn wgsl(source: &str, entry: &str) -> Self {
        Self::new(Language::Wgsl, source, entry, CubeDim::new_single())
    }

    /// The `__global__` function `entry` of a CUDA C++ source. It runs on `sim:nvidia` with every check, and on cuda.
    ///
    /// A template is named with its arguments, as in `sum<float>`. NVIDIA's compiler NVRTC must be installed, which needs no GPU.
    pub fn cuda(source: &str, entry: &str, cube_dim: CubeDim) -> Self {
        Self::new(Language::CudaCpp, source, entry, cube_dim)
    }

    /// The kernel `entry` of a PTX module, by its name there or in C++. It runs on `sim:nvidia` with nothing installed, and on cuda.
    ///
    /// Findings show the lines of the module's source if it was compiled with `-lineinfo`, and else its own.
    pub fn ptx(text: &str, entry: &str, cube_dim: CubeDim) -> Self {
        Self::new(Language::Ptx, text, entry, cube_dim)
    }

    fn new(language: Language, source: &str, entry: &str, cube_dim: CubeDim) -> Self {
        Self { code: Code::new(language, source, entry, cube_dim), arguments: Arguments::default() }
    }

    /// The next buffer. In WGSL those that the entry point uses are counted, by group and then by number.
    ///
    /// Its shape and strides are not passed; give those that it needs as scalars.
    pub fn tensor(mut self, tensor: &TensorHandle) -> Self {
        self.arguments.tensors.push(tensor.handle.clone());
        self.arguments.given.push(Given::Tensor(host_dtype(tensor.dtype).ok().map(scalar_of)));
        self
    }

    /// The next parameter that is a number, or the next field of a struct, aligned to its own size. Give it a suffix, as in `2.0f32`.
    pub fn scalar<T: Element>(mut self, value: T) -> Self {
        let scalars = &mut self.arguments.scalars;
        scalars.resize(scalars.len().next_multiple_of(size_of::<T>()), 0);
        scalars.extend(bytemuck::bytes_of(&value));
        let bits =
            ruda_test_sim::engine::memory::unpack(bytemuck::bytes_of(&value), size_of::<T>());
        self.arguments.given.push(Given::Scalar(scalar_of(T::DTYPE), bits));
        self
    }

    /// A null pointer in place of the next tensor, for CUDA C++ and PTX.
    pub fn null(mut self) -> Self {
        self.arguments.given.push(Given::Null);
        self
    }

    /// The bytes of `extern __shared__` memory in each block, which `<<<..>>>` takes third.
    pub fn dynamic_shared(mut self, bytes: usize) -> Self {
        self.code.dynamic_shared_bytes = bytes;
        self
    }

    /// A macro for CUDA C++, as if `#define name value` stood before its first line. It replaces any of that name.
    pub fn define(mut self, name: &str, value: impl ToString) -> Self {
        self.code.defines.retain(|(known, _)| known != name);
        self.code.defines.push((name.into(), value.to_string()));
        self
    }

    /// Compiles CUDA C++ as `nvcc -G` does. That keeps the faults that an optimiser folds away, such as a variable that is never set.
    pub fn unoptimized(mut self) -> Self {
        self.code.is_optimized = false;
        self
    }

    /// A folder in which CUDA C++ looks for headers, before those of the toolkit.
    pub fn include_path(mut self, folder: impl Into<PathBuf>) -> Self {
        self.code.include_paths.push(folder.into());
        self
    }

    /// A tensor for WGSL's variable `name`, whatever its group and number.
    pub fn bind(mut self, name: &str, tensor: &TensorHandle) -> Self {
        self.arguments.named.push((name.into(), Argument::Tensor(tensor.handle.clone())));
        self
    }

    /// The bytes of WGSL's uniform, immediate or read-only variable `name`, as your program would upload them.
    pub fn bind_bytes(mut self, name: &str, bytes: &[u8]) -> Self {
        self.arguments.named.push((name.into(), Argument::Bytes(bytes.into())));
        self
    }

    /// A packed tensor for WGSL's texture `name`, which holds the bytes of its texels.
    ///
    /// Its first axes are the texture's, slowest first, and any others make up one texel. So an `Rgba8Unorm` image is
    /// `[height, width, 4]` of u8 or `[height, width]` of u32. Layers, the six faces of a cube, or depth come before the height.
    pub fn bind_texture(self, name: &str, tensor: &TensorHandle, format: TexelFormat) -> Self {
        self.with_texture(name, Texture { tensor: tensor.clone(), format, mipmaps: None })
    }

    /// The same for a texture with several `levels`, which the tensor holds one after another in any shape.
    ///
    /// `size` is the width, the height, and the depth or layers of the first.
    pub fn bind_mipmaps(
        self,
        name: &str,
        tensor: &TensorHandle,
        format: TexelFormat,
        size: [u32; 3],
        levels: u32,
    ) -> Self {
        self.with_texture(
            name,
            Texture { tensor: tensor.clone(), format, mipmaps: Some((size, levels)) },
        )
    }

    fn with_texture(mut self, name: &str, texture: Texture) -> Self {
        self.arguments.textures.push((name.into(), texture));
        self
    }

    /// WGSL's sampler `name`.
    pub fn bind_sampler(mut self, name: &str, sampler: Sampler) -> Self {
        self.arguments.samplers.push((name.into(), sampler));
        self
    }

    /// The value of WGSL's `override name`: a number or a bool. It replaces any that was given before.
    pub fn override_value(mut self, name: &str, value: impl Into<f64>) -> Self {
        self.code.overrides.retain(|(known, _)| known != name);
        self.code.overrides.push((name.into(), value.into().to_bits()));
        self
    }

    /// What messages call the source, in place of `wgsl`, `kernel.cu` or `ptx`. An `[[allow]]` can name it so too. No file is read.
    pub fn file_name(mut self, name: &str) -> Self {
        self.code.file = Some(name.into());
        self
    }

    /// Whether WGSL's `var<workgroup>` starts as zeros, on the simulator and on wgpu alike.
    ///
    /// It does by default, as the language says. Give `false` if your program turns off wgpu's
    /// `zero_initialize_workgroup_memory`. A read before a write is then a finding.
    pub fn zero_workgroup_memory(mut self, zeroes: bool) -> Self {
        self.code.zeroes_workgroup_memory = zeroes;
        self
    }

    /// Launches it. A device that does not take its language gives [`ReadError::Refused`].
    ///
    /// A mistake in the source or in the arguments comes back here, with the compiler's message. The simulator's findings, and an
    /// instruction of PTX that it cannot run, come back when a tensor is read, as for any of CubeCL's launches.
    pub fn launch(&self, client: &Client, cubes: CubeCount) -> Result<(), ReadError> {
        self.send(client, cubes).inspect_err(running::note_error)
    }

    fn send(&self, client: &Client, cubes: CubeCount) -> Result<(), ReadError> {
        let language = self.code.language;
        language.runs_on(client).map_err(|advice| {
            let (entry, device) = (self.code.title(), device_names::name_of(client));
            ReadError::Refused(format!(
                "`{entry}` is hand-written {language}, which {device} does not run; {advice}"
            ))
        })?;
        running::note_hand_written(language);
        match runtime::launch_source(&self.code, &self.arguments, client, cubes) {
            Ok(()) => Ok(()),
            Err(SourceError::Refused(why)) => Err(ReadError::Refused(why)),
            Err(SourceError::Wrong(why)) => Err(ReadError::Fault(why)),
        }
    }
}
