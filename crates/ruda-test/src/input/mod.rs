//! Making test tensors.

mod builder;
mod test_tensor;
mod upload;

use std::error::Error;
use std::panic::Location;

use cubecl::client::Client;
use cubecl::ir::ElemType;
use cubecl::std::tensor::TensorHandle;
use ruda_test_tensor::{DType, Distribution, GuardedImage, Layout, Role, Source, StrideSpec};

pub use self::builder::TestInputBuilder;
pub use self::test_tensor::TestTensor;
use crate::element::host_dtype;
use crate::{HostData, or_panic};

/// The least length of a guard zone: one cube of 256 units that each write 4 bytes.
const GUARD_BYTES: usize = 1024;

/// The values of a test tensor, in logical row-major order.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum DataKind {
    /// Each element's row-major position, times `scale`.
    Arange {
        /// 1 if `None`.
        scale: Option<f64>,
    },
    /// The identity over the last two axes, which need not be square.
    Eye,
    /// All zeros.
    Zeros,
    /// Random values. A seed gives the same ones on every layout, device, platform and release.
    Random {
        /// The seed.
        seed: u64,
        /// How the values are spread.
        distribution: Distribution,
    },
    /// Evenly spaced values.
    Linspace {
        /// The first.
        start: f64,
        /// The last.
        end: f64,
    },
    /// Given values.
    Custom {
        /// One for each element.
        data: Vec<f64>,
    },
    /// The values of host data with as many elements, in any dtype.
    Host(HostData),
    /// Poison, for a tensor that the kernel must fill.
    Output,
}

/// The description of a test tensor, ready to generate.
///
/// Values are made on the host, rounded once to the dtype, and uploaded. Gaps between strides and
/// a guard zone on each side hold poison.
///
/// ```
/// use ruda_test::{HostData, StrideSpec, TestInput};
///
/// let client = ruda_test::client();
/// let (tensor, host) = TestInput::builder(client.clone(), [2, 3])
///     .stride(StrideSpec::ColMajor)
///     .arange()
///     .generate_with_f32_host_data();
///
/// assert_eq!(tensor.strides()[..], [1, 2]);
/// assert_eq!(host.to_vec::<f32>(), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
/// assert_eq!(HostData::read(&client, &tensor).unwrap().to_vec::<f32>(), host.to_vec::<f32>());
/// ```
///
/// # Panics
/// Every method that generates panics on a bad argument, naming it and its value.
#[must_use = "nothing is made until one of the `generate` methods is called"]
#[derive(Clone)]
pub struct TestInput {
    spec: TestInputBuilder,
    data: DataKind,
}

impl TestInput {
    /// Starts a row-major f32 tensor of `shape`.
    pub fn builder(client: Client, shape: impl AsRef<[usize]>) -> TestInputBuilder {
        TestInputBuilder::new(client, shape.as_ref())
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

    /// The tensor on the device.
    #[track_caller]
    pub fn generate(self) -> TensorHandle {
        self.generate_test_tensor().handle
    }

    /// The tensor on the device, and exactly what it holds.
    #[track_caller]
    pub fn generate_with_host_data(self) -> (TensorHandle, HostData) {
        let TestTensor { handle, host, .. } = self.generate_test_tensor();
        (handle, host)
    }

    /// The tensor on the device, and what it holds as f32. That is exact for f32 and narrower
    /// floats, and for integers up to 2²⁴.
    #[track_caller]
    pub fn generate_with_f32_host_data(self) -> (TensorHandle, HostData) {
        let (handle, host) = self.generate_with_host_data();
        (handle, HostData(host.0.cast(DType::F32)))
    }

    /// The tensor on the device, and whether each element is other than zero.
    #[track_caller]
    pub fn generate_with_bool_host_data(self) -> (TensorHandle, HostData) {
        let (handle, host) = self.generate_with_host_data();
        (handle, HostData(host.0.cast(DType::Bool)))
    }

    /// The tensor on the device with its host copy, and the guards that reading it checks.
    #[track_caller]
    pub fn generate_test_tensor(self) -> TestTensor {
        let image = or_panic("TestInput", self.image());
        let client = &self.spec.client;
        or_panic("ruda-test", crate::lost::enter(client));
        let whole = upload::upload(client, &image);
        TestTensor::new(self.spec, Location::caller(), image, whole)
    }

    /// The host side of [`generate_with_f32_host_data`](Self::generate_with_f32_host_data) alone.
    #[track_caller]
    pub fn f32_host_data(self) -> HostData {
        HostData(or_panic("TestInput", self.image()).tensor().cast(DType::F32))
    }

    /// The host side of [`generate_with_bool_host_data`](Self::generate_with_bool_host_data) alone.
    #[track_caller]
    pub fn bool_host_data(self) -> HostData {
        HostData(or_panic("TestInput", self.image()).tensor().cast(DType::Bool))
    }

    /// What the tensor will hold.
    #[track_caller]
    pub(crate) fn host_data(self) -> HostData {
        HostData(or_panic("TestInput", self.image()).tensor())
    }

    fn image(&self) -> Result<GuardedImage, Box<dyn Error>> {
        let TestInputBuilder { client, shape, stride, .. } = &self.spec;
        let dtype = host_dtype(self.spec.dtype)?;
        let (layout, buffer_len) = Layout::from_spec(shape, stride, dtype)?;

        let memory = &client.properties().memory;
        let guard = GUARD_BYTES.next_multiple_of(memory.alignment as usize);
        let (start, alignment) = (stride.start() * dtype.size(), runtime::start_alignment(client));
        if !start.is_multiple_of(alignment) {
            let (offset, step) = (stride.start(), alignment / dtype.size());
            return Err(format!("offset {offset} must be a multiple of {step} elements, because this device binds buffers only at multiples of {alignment} bytes").into());
        }
        let bytes = (start + buffer_len * dtype.size() + 2 * guard) as u64;
        if bytes > memory.max_page_size {
            let most = memory.max_page_size;
            return Err(format!("shape {shape:?} takes {bytes} bytes with its guards, past this device's limit of {most} bytes a buffer").into());
        }
        Ok(GuardedImage::new(dtype, layout, buffer_len, [guard + start, guard], self.role())?)
    }

    fn role(&self) -> Role {
        let source = match self.data {
            DataKind::Output => return Role::Output,
            DataKind::Arange { scale } => Source::Arange { scale: scale.unwrap_or(1.0) },
            DataKind::Eye => Source::Eye,
            DataKind::Zeros => Source::Zeros,
            DataKind::Random { seed, distribution } => Source::Random { seed, distribution },
            DataKind::Linspace { start, end } => Source::Linspace { start, end },
            DataKind::Custom { ref data } => {
                Source::Given(HostData::from_vec([data.len()], data.clone()).0)
            }
            DataKind::Host(ref host) => Source::Given(host.0.clone()),
        };
        if self.spec.in_place { Role::InPlace(source) } else { Role::Input(source) }
    }
}
