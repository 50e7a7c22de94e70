//! Know that a [CubeCL](https://docs.rs/cubecl) kernel is right.
//!
//! A test that checked nothing never passes in silence. Start with [`Check`], which sweeps a kernel
//! over shapes, layouts and values, and shrinks the case that fails.
//!
//! For one case of your own, build inputs with [`TestInput`], launch on [`client()`] as you always
//! do, and compare what the kernel wrote with a reference.
//!
//! ```
//! use cubecl::prelude::*;
//! use ruda_test::{HostData, TestInput, assert_close};
//!
//! #[cube(launch)]
//! fn double(x: &Tensor<f32>, y: &mut Tensor<f32>) {
//!     if ABSOLUTE_POS < x.len() {
//!         y[ABSOLUTE_POS] = x[ABSOLUTE_POS] * 2.0;
//!     }
//! }
//!
//! # fn main() {
//! let client = ruda_test::client();
//! let x = TestInput::builder(client.clone(), [3, 5]).uniform(0, -1.0, 1.0).generate_test_tensor();
//! let y = TestInput::builder(client.clone(), [3, 5]).output().generate_test_tensor();
//!
//! double::launch(&client, CubeCount::new_1d(4), CubeDim::new_1d(4), x.arg(), y.arg());
//!
//! let expected = HostData::from_fn([3, 5], |index| x.host.get::<f32>(index) * 2.0);
//! assert_close(&y.read().unwrap(), &expected);
//! # }
//! ```
//!
//! # Debugging a failure
//!
//! 1. Read the message. It counts the mismatches, lists the first 8 and names the worst.
//! 2. Run the test again with `RUDA_TEST_PRINT=1` to see where in the tensor they lie. A large
//!    tensor is cut to the part around its failures.
//! 3. Add `RUDA_TEST_PRINT_SHOW_EXPECTED=1` for both values, `RUDA_TEST_PRINT_VIEW=lines` for each
//!    Δ, or `RUDA_TEST_PRINT_FILTER=.,0-7` for another part.
//! 4. On the simulator, `RUDA_TEST_PRINT_CHAIN=1` says who wrote the first wrong element, and from what.
//! 5. Draw an intermediate tensor with [`print_tensors`].
//!
//! A NaN where you expected a number is often poison: an output element that was never written,
//! or an input read outside its strides. [`TestTensor::read`] says which.

#![deny(unsafe_code)]

mod assert;
pub mod check;
mod device;
mod device_names;
pub mod dtype;
mod element;
pub mod experiment;
mod explain;
mod files;
mod host_data;
mod input;
mod launch;
mod looseness;
mod lost;
mod notice;
mod or_panic;
mod outcome;
mod print;
mod progress;
mod read_error;
mod running;
mod seed;
pub mod sim;
mod source_kernel;
pub mod stepping;
mod terminal;
pub mod texture;
pub mod timing;
mod tolerance;
mod unrun;
mod word;

pub use assert::{
    assert_close, assert_equals_approx, assert_equals_approx_in_slice, assert_equals_within,
    compare,
};
pub use check::{Check, Layouts, Need, Operand, Precision, Sizes, Special, Values};
pub use device::{client, client_for};
pub use element::Element;
pub use host_data::HostData;
pub use input::{DataKind, TestInput, TestInputBuilder, TestTensor};
pub use launch::{LaunchOutcome, LaunchReturn, capture_launch};
pub use notice::Notice;
pub use outcome::{Failure, TestDecision, TestOutcome, ValidationError, ValidationResult};
pub use print::{print_tensors, render_tensors};
pub use read_error::{ReadError, Refused};
pub use ruda_test_config::{
    CheckConfig, Config, ConfigError, DeviceError, DeviceName, NoticeCode, NoticeConfig,
    NoticeKind, Policy, PrintConfig, SaveConfig,
};
pub use ruda_test_records::Shard;
pub use ruda_test_tensor::reference;
pub use ruda_test_tensor::{
    CompareError, Comparison, DimFilter, Distribution, FileError, FilterError, Mismatch,
    Mismatches, StrideSpec, TensorFilter, Value, View, Violation, Weakness, parse_tensor_filter,
};
pub use source_kernel::SourceKernel;
pub use tolerance::Tolerance;
