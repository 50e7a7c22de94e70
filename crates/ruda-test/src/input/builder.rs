//! Describing a test tensor step by step.

use cubecl::client::Client;
use cubecl::ir::ElemType;
use ruda_test_tensor::{Distribution, StrideSpec};

use super::data::DataKind;
use super::spec::Spec;
use super::test_input::TestInput;
use crate::{Element, HostData};

/// Sets a tensor's dtype and layout, then its values. See [`TestInput`].
#[must_use = "choose the values, as with `.uniform(..)`, then generate the tensor"]
#[derive(Clone)]
pub struct TestInputBuilder(Spec);

impl TestInput {
    /// Starts a row-major f32 tensor of `shape`.
    pub fn builder(client: Client, shape: impl AsRef<[usize]>) -> TestInputBuilder {
        TestInputBuilder(Spec {
            client,
            shape: shape.as_ref().to_vec(),
            dtype: f32::ELEM_TYPE,
            stride: StrideSpec::RowMajor,
            name: None,
            in_place: false,
            allow_padding_writes: false,
        })
    }

    /// Describes a tensor in one call.
    pub fn new(
        client: Client,
        shape: impl AsRef<[usize]>,
        dtype: ElemType,
        stride: StrideSpec,
        data: DataKind,
    ) -> Self {
        Self::builder(client, shape).dtype(dtype).stride(stride).data(data)
    }
}

impl TestInputBuilder {
    /// The element type, such as `f16::ELEM_TYPE` with [`Element`] in scope. The default is f32.
    pub fn dtype(self, dtype: ElemType) -> Self {
        Self(Spec { dtype, ..self.0 })
    }

    /// The layout. The default is row-major.
    pub fn stride(self, stride: StrideSpec) -> Self {
        Self(Spec { stride, ..self.0 })
    }

    /// What messages call the tensor. The default is the line that generated it.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self(Spec { name: Some(name.into()), ..self.0 })
    }

    /// Lets the kernel change a tensor that starts with data, as one that accumulates does.
    pub fn in_place(self) -> Self {
        Self(Spec { in_place: true, ..self.0 })
    }

    /// Lets the kernel write between the end of a row and the start of the next.
    pub fn allow_padding_writes(self) -> Self {
        Self(Spec { allow_padding_writes: true, ..self.0 })
    }

    /// Values of any kind.
    pub fn data(self, data: DataKind) -> TestInput {
        TestInput { spec: self.0, data }
    }

    /// 0, 1, 2 and so on, in logical row-major order.
    pub fn arange(self) -> TestInput {
        self.data(DataKind::Arange { scale: None })
    }

    /// [`arange`](Self::arange) times `scale`.
    pub fn arange_scaled(self, scale: impl Into<f64>) -> TestInput {
        self.data(DataKind::Arange { scale: Some(scale.into()) })
    }

    /// The identity over the last two axes, which need not be square, in every batch.
    pub fn eye(self) -> TestInput {
        self.data(DataKind::Eye)
    }

    /// All zeros.
    pub fn zeros(self) -> TestInput {
        self.data(DataKind::Zeros)
    }

    /// Seeded random values.
    pub fn random(self, seed: u64, distribution: Distribution) -> TestInput {
        self.data(DataKind::Random { seed, distribution })
    }

    /// Seeded values spread evenly from `lo` to `hi`. For integers, both ends are included.
    pub fn uniform(self, seed: u64, lo: impl Into<f64>, hi: impl Into<f64>) -> TestInput {
        self.random(seed, Distribution::Uniform(lo.into(), hi.into()))
    }

    /// Seeded values that are 1 with probability `p`, else 0.
    pub fn bernoulli(self, seed: u64, p: impl Into<f64>) -> TestInput {
        self.random(seed, Distribution::Bernoulli(p.into()))
    }

    /// Seeded Gaussian values.
    pub fn normal(self, seed: u64, mean: impl Into<f64>, std: impl Into<f64>) -> TestInput {
        self.random(seed, Distribution::Normal { mean: mean.into(), std: std.into() })
    }

    /// Evenly spaced values, with both ends included.
    pub fn linspace(self, start: impl Into<f64>, end: impl Into<f64>) -> TestInput {
        self.data(DataKind::Linspace { start: start.into(), end: end.into() })
    }

    /// Given values in logical order, each rounded once to the tensor's dtype.
    pub fn custom<T: Element>(self, data: Vec<T>) -> TestInput {
        self.data(DataKind::Host(HostData::from_vec([data.len()], data)))
    }

    /// Poison, for a tensor that the kernel must fill.
    pub fn output(self) -> TestInput {
        self.data(DataKind::Output)
    }
}
