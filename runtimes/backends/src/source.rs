//! A hand-written kernel and its arguments, as CubeCL launches them.

#![allow(missing_docs)]

use std::path::PathBuf;
use std::sync::Arc;

use cubecl::ir::metadata::Info;
use cubecl::ir::{ElemType, UIntKind};
use cubecl::prelude::*;
use cubecl::server::{Handle, KernelArguments, MetadataBindingInfo};
use cubecl::std::tensor::TensorHandle;
use cubecl::{CubeKernel, PrecompiledSource};
use cubecl_runtime::kernel::{KernelDefinition, KernelMetadata};
use ruda_test_texels::{Sampler, TexelFormat};

use crate::Language;

/// A uniform struct's size is a multiple of this.
const STRUCT_ALIGNMENT: usize = 16;

/// All that decides what a hand-written kernel compiles to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Code {
    pub language: Language,
    pub text: Arc<str>,
    pub entry: Arc<str>,
    /// For CUDA C++ and PTX. A WGSL source declares its own workgroup size.
    pub cube_dim: CubeDim,
    pub file: Option<Arc<str>>,
    pub dynamic_shared_bytes: usize,
    /// Whether NVRTC optimises CUDA C++.
    pub is_optimized: bool,
    /// The name and the text of each macro for CUDA C++.
    pub defines: Vec<(String, String)>,
    pub include_paths: Vec<PathBuf>,
    /// The name of each WGSL `override`, and its value as the bits of an f64.
    pub overrides: Vec<(String, u64)>,
    pub zeroes_workgroup_memory: bool,
    /// What each binding is given, once the arguments have been fitted.
    #[cfg(feature = "wgsl")]
    pub(crate) plan: Option<ruda_test_wgsl::Plan>,
}

/// Why a hand-written kernel was not launched. Each holds a whole message.
#[derive(Debug, Clone)]
pub enum SourceError {
    /// The device would not take it.
    Refused(String),
    /// The kernel or its arguments are wrong.
    Wrong(String),
}

/// What one binding is given.
#[derive(Debug, Clone)]
pub enum Argument {
    Tensor(Handle),
    Bytes(Vec<u8>),
}

/// The arguments of a launch, as its user gives them.
#[derive(Debug, Clone, Default)]
pub struct Arguments {
    pub tensors: Vec<Handle>,
    pub scalars: Vec<u8>,
    /// Those tensors and scalars, one by one and in order.
    pub given: Vec<ruda_test_ptx::Given>,
    pub named: Vec<(String, Argument)>,
    pub textures: Vec<(String, Texture)>,
    pub samplers: Vec<(String, Sampler)>,
}

/// A tensor that stands for a texture.
#[derive(Debug, Clone)]
pub struct Texture {
    pub tensor: TensorHandle,
    pub format: TexelFormat,
    /// The size of its first level and the count of its levels. Without them, the tensor's shape is that of one level.
    pub mipmaps: Option<([u32; 3], u32)>,
}

impl Arguments {
    /// The variables that are given by name.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        let (textures, samplers) =
            (self.textures.iter().map(|it| &it.0), self.samplers.iter().map(|it| &it.0));
        self.named.iter().map(|it| &it.0).chain(textures).chain(samplers)
    }
}

impl Code {
    pub fn new(language: Language, text: &str, entry: &str, cube_dim: CubeDim) -> Self {
        Self {
            language,
            text: text.into(),
            entry: entry.into(),
            cube_dim,
            file: None,
            dynamic_shared_bytes: 0,
            is_optimized: true,
            defines: Vec::new(),
            include_paths: Vec::new(),
            overrides: Vec::new(),
            zeroes_workgroup_memory: true,
            #[cfg(feature = "wgsl")]
            plan: None,
        }
    }

    /// What messages call it: `main`, or `blur.wgsl:main` if it has a file.
    pub fn title(&self) -> String {
        self.file
            .as_ref()
            .map_or_else(|| self.entry.to_string(), |file| format!("{file}:{}", self.entry))
    }
}

/// Launches a kernel with these buffers, and then these bytes.
pub(crate) fn send(
    client: &Client,
    (kernel, cubes): (Box<dyn CubeKernel>, CubeCount),
    buffers: Vec<Handle>,
    bytes: &[u8],
) {
    let mut bytes = bytes.to_vec();
    bytes.resize(bytes.len().next_multiple_of(STRUCT_ALIGNMENT), 0);
    let words: Vec<u64> = bytemuck::pod_collect_to_vec(&bytes);
    // With no dynamic part, CubeCL passes it all by value on CUDA.
    let info = MetadataBindingInfo { dynamic_metadata_offset: words.len(), data: words };
    let buffers = buffers.into_iter().map(Handle::binding).collect();
    client.launch(kernel, cubes, KernelArguments::new().with_buffers(buffers).with_info(info));
}

impl KernelMetadata for Code {
    fn name(&self) -> &'static str {
        "SourceKernel"
    }

    fn id(&self) -> KernelId {
        KernelId::new::<Self>().info(self.clone()).cube_dim(self.cube_dim.into())
    }

    fn address_type(&self) -> ElemType {
        ElemType::UInt(UIntKind::U32)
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
            source: self.text.to_string(),
            entrypoint_name: self.entry.to_string(),
            lang: self.language.tag(),
        })
    }
}
