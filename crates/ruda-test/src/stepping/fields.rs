//! A node's state, field by field.

use cubecl::client::Client;
use cubecl::server::Handle;
use cubecl::std::tensor::TensorHandle;

use super::NodeResult;
use crate::{DataKind, Element, HostData, StrideSpec, TestInput};

/// What a node's state can hold: a `TensorHandle`, [`HostData`], a number, or a `Vec` of numbers.
/// Only a `Vec` may change its length.
pub trait Field: sealed::Field {}

impl<T: sealed::Field> Field for T {}

pub(super) mod sealed {
    use super::*;

    pub trait Field {
        fn handle(&self) -> Option<&Handle> {
            None
        }

        fn save(&self, client: &Client) -> NodeResult<HostData>;

        /// Its dtype, and its shape unless that may change.
        fn form(&self) -> Form;

        /// `value` has that shape, but maybe another dtype.
        fn restore(&mut self, value: &HostData, client: &Client);
    }
}

type Visit<'a> = dyn FnMut(&str, &mut dyn sealed::Field) + 'a;

/// The list of a node's state. See [`Node::state`](super::Node::state).
pub struct Fields<'a>(pub(super) &'a mut Visit<'a>);

impl Fields<'_> {
    /// Lists one field.
    pub fn field(&mut self, name: &str, field: &mut impl Field) -> &mut Self {
        (self.0)(name, field);
        self
    }
}

type Form = (cubecl::ir::ElemType, Option<Vec<usize>>);

impl sealed::Field for TensorHandle {
    fn handle(&self) -> Option<&Handle> {
        Some(&self.handle)
    }

    fn save(&self, client: &Client) -> NodeResult<HostData> {
        Ok(HostData::download(client, self)?)
    }

    fn form(&self) -> Form {
        (self.dtype, Some(self.shape().to_vec()))
    }

    fn restore(&mut self, value: &HostData, client: &Client) {
        let tensor = TestInput::builder(client.clone(), value.shape())
            .dtype(self.dtype)
            .stride(StrideSpec::Custom(self.strides().to_vec()));
        *self = tensor.data(DataKind::Host(value.clone())).generate();
    }
}

impl sealed::Field for HostData {
    fn save(&self, _: &Client) -> NodeResult<HostData> {
        Ok(self.clone())
    }

    fn form(&self) -> Form {
        (self.dtype(), Some(self.shape().to_vec()))
    }

    fn restore(&mut self, value: &HostData, _: &Client) {
        *self = value.cast(self.dtype());
    }
}

impl<T: Element> sealed::Field for Vec<T> {
    fn save(&self, _: &Client) -> NodeResult<HostData> {
        Ok(HostData::from_vec([self.len()], self.clone()))
    }

    fn form(&self) -> Form {
        (T::ELEM_TYPE, None)
    }

    fn restore(&mut self, value: &HostData, _: &Client) {
        *self = value.to_vec();
    }
}

macro_rules! numbers {
    ($($ty:ty as $stored:ty),*) => {$(
        impl sealed::Field for $ty {
            fn save(&self, _: &Client) -> NodeResult<HostData> {
                Ok(HostData::from_vec([], vec![*self as $stored]))
            }

            fn form(&self) -> Form {
                (<$stored>::ELEM_TYPE, Some(Vec::new()))
            }

            fn restore(&mut self, value: &HostData, _: &Client) {
                *self = value.get::<$stored>(&[]) as $ty;
            }
        }
    )*};
}

numbers!(
    f64 as f64,
    f32 as f32,
    i32 as i32,
    i64 as i64,
    u32 as u32,
    u64 as u64,
    usize as u64,
    bool as bool
);
