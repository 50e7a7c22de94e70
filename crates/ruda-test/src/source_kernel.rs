//! Kernels that are written by hand, in WGSL or CUDA C++.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cubecl::ir::metadata::Info;
use cubecl::prelude::*;
use cubecl::server::{Handle, KernelArguments, MetadataBindingInfo};
use cubecl::std::tensor::TensorHandle;
use cubecl::{CubeKernel, PrecompiledSource};
use cubecl_runtime::kernel::{KernelDefinition, KernelMetadata};
use cubecl_runtime::memory_management::ManagedMemoryId;
use runtime::{Language, WgslInterface};

use crate::{Element, ReadError, device_names};

/// A uniform struct's size is a multiple of this.
const STRUCT_ALIGNMENT: usize = 16;

/// A kernel in WGSL or CUDA C++, with its arguments. The simulator refuses it.
///
/// Tensors are its bindings or pointers, in order. Scalars are the fields of one struct after them:
/// a `var<uniform>` in WGSL, and a parameter by value in CUDA C++.
///
/// ```no_run
/// # use cubecl::prelude::*;
/// # use ruda_test::{SourceKernel, TestInput};
/// const SCALE: &str = "
///     @group(0) @binding(0) var<storage, read_write> y: array<f32>;
///     @group(0) @binding(1) var<uniform> factor: f32;
///     @compute @workgroup_size(1)
///     fn scale(@builtin(global_invocation_id) id: vec3<u32>) { y[id.x] *= factor; }";
///
/// let client = ruda_test::client();
/// let y = TestInput::builder(client.clone(), [3]).in_place().arange().generate_test_tensor();
/// let kernel = SourceKernel::wgsl(SCALE, "scale").tensor(&y.handle).scalar(2.0f32);
/// kernel.launch(&client, CubeCount::new_1d(3)).unwrap();
/// assert_eq!(y.read().unwrap().to_vec::<f32>(), [0.0, 2.0, 4.0]);
/// ```
#[must_use = "nothing runs until `.launch(..)`"]
#[derive(Debug, Clone)]
pub struct SourceKernel {
    code: Code,
    tensors: Vec<Handle>,
    scalars: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Code {
    language: Language,
    source: Arc<str>,
    entry: Arc<str>,
    cube_dim: CubeDim,
}

impl SourceKernel {
    /// The compute entry point `entry` of a WGSL source. It runs on wgpu.
    pub fn wgsl(source: &str, entry: &str) -> Self {
        Self::new(Language::Wgsl, source, entry, CubeDim::new_single())
    }

    /// The `extern "C" __global__` function `entry` of a CUDA C++ source. It runs on cuda, with the
    /// feature `cuda-cpp`. Its shared memory must be static.
    pub fn cuda(source: &str, entry: &str, cube_dim: CubeDim) -> Self {
        Self::new(Language::CudaCpp, source, entry, cube_dim)
    }

    fn new(language: Language, source: &str, entry: &str, cube_dim: CubeDim) -> Self {
        let code = Code { language, source: source.into(), entry: entry.into(), cube_dim };
        Self { code, tensors: Vec::new(), scalars: Vec::new() }
    }

    /// The next buffer. Its shape and strides are not passed; give those that it needs as scalars.
    pub fn tensor(mut self, tensor: &TensorHandle) -> Self {
        self.tensors.push(tensor.handle.clone());
        self
    }

    /// The next field of the struct, aligned to its own size. Give it a suffix, as in `2.0f32`.
    pub fn scalar<T: Element>(mut self, value: T) -> Self {
        self.scalars.resize(self.scalars.len().next_multiple_of(size_of::<T>()), 0);
        self.scalars.extend(bytemuck::bytes_of(&value));
        self
    }

    /// Launches it. A device that does not take its language gives [`ReadError::Refused`].
    ///
    /// A mistake in WGSL comes back here with the compiler's message. One in CUDA C++ comes back when
    /// a tensor is read, as for any of CubeCL's launches.
    pub fn launch(&self, client: &Client, cubes: CubeCount) -> Result<(), ReadError> {
        let mut code = self.code.clone();
        let (entry, language) = (&self.code.entry, self.code.language);
        language.runs_on(client).map_err(|advice| {
            let device = device_names::name_of(client);
            ReadError::Refused(format!(
                "`{entry}` is hand-written {language}, which {device} does not run; {advice}"
            ))
        })?;
        if language == Language::Wgsl {
            let [x, y, z] = self.fit_wgsl(client).map_err(|problem| {
                ReadError::Fault(format!("`{entry}`: {}", problem.trim_end()))
            })?;
            code.cube_dim = CubeDim::new_3d(x, y, z);
        }
        let mut bytes = self.scalars.clone();
        bytes.resize(bytes.len().next_multiple_of(STRUCT_ALIGNMENT), 0);
        let words: Vec<u64> = bytemuck::pod_collect_to_vec(&bytes);
        // With no dynamic part, CubeCL passes it all by value on CUDA.
        let info = MetadataBindingInfo { dynamic_metadata_offset: words.len(), data: words };
        let buffers = self.tensors.iter().map(|tensor| tensor.clone().binding()).collect();
        client.launch(
            Box::new(code),
            cubes,
            KernelArguments::new().with_buffers(buffers).with_info(info),
        );
        Ok(())
    }

    /// The entry point's cube, if the arguments fit it.
    fn fit_wgsl(&self, client: &Client) -> Result<[u32; 3], String> {
        /// A source's interface, and the last tensors that fitted it, which a timed loop repeats.
        type Known = (Result<WgslInterface, String>, Vec<ManagedMemoryId>);
        static KNOWN: LazyLock<Mutex<HashMap<Code, Known>>> = LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let parse = || (runtime::wgsl_interface(&self.code.source, &self.code.entry), Vec::new());
        let (interface, fitted) = known.entry(self.code.clone()).or_insert_with(parse);
        let WgslInterface { cube_dim, bindings } = interface.as_ref()?;
        let ids: Vec<_> = self.tensors.iter().map(|tensor| tensor.memory.descriptor().id).collect();

        let (tensors, has_scalars) = (self.tensors.len(), !self.scalars.is_empty());
        if bindings.len() != tensors + usize::from(has_scalars) {
            let names: Vec<_> = bindings.iter().map(|binding| &binding.name).collect();
            let scalars = if has_scalars { "a struct of scalars" } else { "no scalar" };
            return Err(format!(
                "it uses the bindings {names:?}, but was given {tensors} tensors and {scalars}"
            ));
        }
        for (at, binding) in bindings.iter().enumerate() {
            let (name, least) = (&binding.name, binding.least_bytes);
            let given = self.tensors.get(at).map(Handle::size_in_used);
            let shares = |(other, tensor): (usize, &Handle)| {
                bindings[other].is_writable
                    && runtime::share_a_buffer(client, [tensor, &self.tensors[at]])
            };
            match given {
                Some(_) if binding.is_uniform => {
                    return Err(format!("`{name}` is a uniform, so give it as scalars, last"));
                }
                // An empty tensor can be bound, though never read.
                Some(bytes @ 1..) if bytes < least => {
                    return Err(format!(
                        "`{name}` takes {least} bytes or more, but was given {bytes}"
                    ));
                }
                Some(_)
                    if !binding.is_writable
                        && ids != *fitted
                        && self.tensors.iter().enumerate().any(shares) =>
                {
                    return Err(format!(
                        "`{name}` shares its wgpu buffer with a tensor that is written, so it must be `read_write` too"
                    ));
                }
                None if binding.is_writable => {
                    return Err(format!(
                        "`{name}` takes the scalars, so it cannot be `read_write`"
                    ));
                }
                None if least.next_multiple_of(4)
                    != (self.scalars.len() as u64).next_multiple_of(4) =>
                {
                    return Err(format!(
                        "`{name}` takes {least} bytes, but its scalars have {}; check their types, and its padding",
                        self.scalars.len()
                    ));
                }
                _ => {}
            }
        }
        *fitted = ids;
        Ok(*cube_dim)
    }
}

impl KernelMetadata for Code {
    fn name(&self) -> &'static str {
        "SourceKernel"
    }

    fn id(&self) -> KernelId {
        KernelId::new::<Self>().info(self.clone()).cube_dim(self.cube_dim.into())
    }

    fn address_type(&self) -> ElemType {
        crate::dtype::U32
    }
}

impl CubeKernel for Code {
    fn define(&self) -> KernelDefinition {
        let settings =
            KernelSettings::new(self.cube_dim.into(), ExecutionMode::Checked, AddressType::U32);
        KernelDefinition { body: Scope::root(settings.clone()), settings, info: Info::default() }
    }

    fn source(&self) -> Option<PrecompiledSource> {
        Some(PrecompiledSource {
            source: self.source.to_string(),
            entrypoint_name: self.entry.to_string(),
            lang: self.language.tag(),
        })
    }
}
