//! What a launcher, a reference and a property may return.

use std::fmt::Display;

use cubecl::std::tensor::TensorHandle;

use crate::reference::{Ranking, RealTensor};
use crate::{HostData, ReadError};

/// What a check's launcher may return: `()`; the outputs that it allocated, as a `TensorHandle` or
/// an array or `Vec` of them in the order declared; or a `Result` of either.
///
/// An `Err` fails the case, unless it is a [`Refused`](crate::Refused).
pub trait KernelReturn: sealed::KernelReturn {}

/// What a reference may return: a [`RealTensor`], a [`Ranking`] or plain [`HostData`] for each
/// output, as itself, a tuple or an array.
pub trait ReferenceReturn: sealed::ReferenceReturn {}

/// What a property may return: a `bool`, or a `Result` whose error says what is wrong.
pub trait PropertyReturn: sealed::PropertyReturn {}

impl<T: sealed::KernelReturn> KernelReturn for T {}
impl<T: sealed::ReferenceReturn> ReferenceReturn for T {}
impl<T: sealed::PropertyReturn> PropertyReturn for T {}

pub(super) mod sealed {
    use super::*;

    pub enum Expected {
        Bounded(RealTensor),
        Ranked(Ranking),
        Plain(HostData),
    }

    pub trait KernelReturn {
        fn into_outputs(self) -> Result<Option<Vec<TensorHandle>>, ReadError>;
    }

    pub trait ReferenceReturn {
        fn into_expected(self) -> Vec<Expected>;
    }

    pub trait PropertyReturn {
        fn into_result(self) -> Result<(), String>;
    }
}

use sealed::Expected;

impl sealed::KernelReturn for () {
    fn into_outputs(self) -> Result<Option<Vec<TensorHandle>>, ReadError> {
        Ok(None)
    }
}

impl sealed::KernelReturn for TensorHandle {
    fn into_outputs(self) -> Result<Option<Vec<TensorHandle>>, ReadError> {
        Ok(Some(vec![self]))
    }
}

impl<const N: usize> sealed::KernelReturn for [TensorHandle; N] {
    fn into_outputs(self) -> Result<Option<Vec<TensorHandle>>, ReadError> {
        Ok(Some(self.into()))
    }
}

impl sealed::KernelReturn for Vec<TensorHandle> {
    fn into_outputs(self) -> Result<Option<Vec<TensorHandle>>, ReadError> {
        Ok(Some(self))
    }
}

impl<T: sealed::KernelReturn, E: Display + 'static> sealed::KernelReturn for Result<T, E> {
    fn into_outputs(self) -> Result<Option<Vec<TensorHandle>>, ReadError> {
        self.map_err(|error| {
            let any: &dyn std::any::Any = &error;
            match any.downcast_ref::<ReadError>() {
                Some(error) => error.clone(),
                None if any.is::<crate::Refused>() => ReadError::Refused(error.to_string()),
                None => ReadError::Fault(crate::read_error::innermost(&error.to_string())),
            }
        })?
        .into_outputs()
    }
}

macro_rules! single {
    ($($ty:ty: $variant:ident),*) => {$(
        impl sealed::ReferenceReturn for $ty {
            fn into_expected(self) -> Vec<Expected> {
                vec![Expected::$variant(self)]
            }
        }
    )*};
}

single!(RealTensor: Bounded, Ranking: Ranked, HostData: Plain);

impl<T: sealed::ReferenceReturn, const N: usize> sealed::ReferenceReturn for [T; N] {
    fn into_expected(self) -> Vec<Expected> {
        self.into_iter().flat_map(T::into_expected).collect()
    }
}

macro_rules! tuples {
    ($(($($ty:ident $at:tt),*)),*) => {$(
        impl<$($ty: sealed::ReferenceReturn),*> sealed::ReferenceReturn for ($($ty,)*) {
            fn into_expected(self) -> Vec<Expected> {
                [$(self.$at.into_expected()),*].into_iter().flatten().collect()
            }
        }
    )*};
}

tuples!((A 0, B 1), (A 0, B 1, C 2), (A 0, B 1, C 2, D 3));

impl sealed::PropertyReturn for bool {
    fn into_result(self) -> Result<(), String> {
        if self { Ok(()) } else { Err(String::new()) }
    }
}

impl<E: Display> sealed::PropertyReturn for Result<(), E> {
    fn into_result(self) -> Result<(), String> {
        self.map_err(|error| format!(": {error}"))
    }
}
