//! Making test tensors.

mod builder;
mod data;
mod spec;
mod test_input;
mod test_tensor;
mod upload;

pub use self::builder::TestInputBuilder;
pub use self::data::DataKind;
pub(crate) use self::spec::{guarded_bytes, host_values, poison_free_memory};
pub use self::test_input::TestInput;
pub use self::test_tensor::TestTensor;
