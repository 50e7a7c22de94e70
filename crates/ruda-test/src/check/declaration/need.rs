//! What a kernel needs of a device, and what it computes in.

use std::rc::Rc;

use cubecl::client::Client;
use cubecl::features::{AtomicUsage, Plane, TypeUsage};
use cubecl::ir::{ElemType, Type};
use ruda_test_tensor::Format;
use runtime::Language;

/// A feature without which a check is not run on a device.
#[derive(Clone)]
pub struct Need {
    pub(in crate::check) name: String,
    pub(in crate::check) is_met: Rc<dyn Fn(&Client) -> bool>,
}

impl Need {
    /// Any feature, by a name for messages and a test of the device.
    pub fn new(name: impl Into<String>, is_met: impl Fn(&Client) -> bool + 'static) -> Self {
        Self { name: name.into(), is_met: Rc::new(is_met) }
    }

    /// Plane operations.
    pub fn planes() -> Self {
        Self::new("plane operations", |client| client.features().plane.contains(Plane::Ops))
    }

    /// Matrix units.
    pub fn cmma() -> Self {
        Self::new("cmma", |client| !client.features().matmul.cmma.is_empty())
    }

    /// Hand-written WGSL, for a [`SourceKernel`](crate::SourceKernel). `sim:webgpu` and wgpu have it.
    pub fn wgsl() -> Self {
        Self::new("hand-written WGSL", |client| Language::Wgsl.runs_on(client).is_ok())
    }

    /// Hand-written CUDA C++, for a [`SourceKernel`](crate::SourceKernel). `sim:nvidia` and cuda have it, where NVRTC is installed.
    pub fn cuda_cpp() -> Self {
        let advice =
            runtime::missing_compiler().map(|advice| format!(" ({advice})")).unwrap_or_default();
        Self::new(format!("hand-written CUDA C++{advice}"), |client| {
            Language::CudaCpp.runs_on(client).is_ok()
        })
    }

    /// PTX, for a [`SourceKernel`](crate::SourceKernel). `sim:nvidia` and cuda have it.
    pub fn ptx() -> Self {
        Self::new("hand-written PTX", |client| Language::Ptx.runs_on(client).is_ok())
    }

    /// Buffers of a dtype.
    pub fn dtype(dtype: ElemType) -> Self {
        Self::new(dtype.to_string(), move |client| has_dtype(client, dtype))
    }

    /// Atomic addition in a dtype.
    pub fn atomic_add(dtype: ElemType) -> Self {
        let adds = move |client: &Client| {
            client.properties().atomic_type_usage(Type::atomic(dtype)).contains(AtomicUsage::Add)
        };
        Self::new(format!("atomic addition in {dtype}"), adds)
    }
}

pub(in crate::check) fn has_dtype(client: &Client, dtype: ElemType) -> bool {
    client.properties().type_usage(dtype).contains(TypeUsage::Buffer)
}

/// A precision that a kernel computes in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Precision {
    /// That of each case's dtype.
    Dtype,
    F64,
    F32,
    /// An f32 with 10 fraction bits, as NVIDIA's matrix units take.
    TF32,
    F16,
    BF16,
}

impl Precision {
    /// Integers are computed in f64, which holds them exactly.
    pub(in crate::check) fn format(self, dtype: Option<Format>) -> Format {
        match self {
            Self::Dtype => dtype.unwrap_or(Format::F64),
            Self::F64 => Format::F64,
            Self::F32 => Format::F32,
            Self::TF32 => Format::TF32,
            Self::F16 => Format::F16,
            Self::BF16 => Format::BF16,
        }
    }
}
