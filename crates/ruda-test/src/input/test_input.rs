//! A test tensor that is ready to generate.

use std::panic::Location;

use cubecl::std::tensor::TensorHandle;
use ruda_test_tensor::DType;

use super::data::DataKind;
use super::spec::Spec;
use super::test_tensor::TestTensor;
use super::upload;
use crate::or_panic::or_panic;
use crate::{HostData, lost, running};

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
    pub(super) spec: Spec,
    pub(super) data: DataKind,
}

impl TestInput {
    /// The tensor on the device.
    #[track_caller]
    pub fn generate(self) -> TensorHandle {
        self.generate_with_host_data().0
    }

    /// The tensor on the device, and exactly what it holds.
    #[track_caller]
    pub fn generate_with_host_data(self) -> (TensorHandle, HostData) {
        let TestTensor { handle, host, .. } = self.generate_test_tensor();
        running::mark_read(&handle);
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
        let image = or_panic("TestInput", self.spec.image(&self.data));
        let client = &self.spec.client;
        or_panic("ruda-test", lost::enter(client));
        running::uses(client);
        let whole = upload::upload(client, &image);
        TestTensor::new(self.spec, Location::caller(), image, whole)
    }

    /// The host side of [`generate_with_f32_host_data`](Self::generate_with_f32_host_data) alone.
    #[track_caller]
    pub fn f32_host_data(self) -> HostData {
        HostData(or_panic("TestInput", self.spec.image(&self.data)).tensor().cast(DType::F32))
    }

    /// The host side of [`generate_with_bool_host_data`](Self::generate_with_bool_host_data) alone.
    #[track_caller]
    pub fn bool_host_data(self) -> HostData {
        HostData(or_panic("TestInput", self.spec.image(&self.data)).tensor().cast(DType::Bool))
    }
}
