//! What a launcher, a reference and a property may return.

use std::fmt::Display;

use cubecl::std::tensor::TensorHandle;

use crate::reference::{Ranking, RealTensor};
use crate::{HostData, ReadError};

/// What a check's launcher may return: `()`; the outputs that it allocated, as a `TensorHandle` or
/// an array or `Vec` of them in the order declared; or a `Result` of either.
///
/// An `Err` fails the case, unless it is a [`Refused`](crate::Refused). To return both, use `Box<dyn Error>`.
pub trait KernelReturn: sealed::KernelReturn {}

/// What a reference may return: a [`RealTensor`], a [`Ranking`] or plain [`HostData`] for each
/// output, as itself, a tuple or an array.
pub trait ReferenceReturn: sealed::ReferenceReturn {}

/// The element at which a property fails, as in `Err(At::new("y", [row, column]))`. The report draws and explains it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct At(String, Vec<usize>);

impl At {
    /// That of the output of this name, at this index.
    pub fn new(name: &str, index: impl AsRef<[usize]>) -> Self {
        Self(name.into(), index.as_ref().into())
    }
}

/// What a property may return: a `bool`, or a `Result` whose error says what is wrong or is an [`At`].
pub trait PropertyReturn: sealed::PropertyReturn {}

impl<T: sealed::KernelReturn> KernelReturn for T {}
impl<T: sealed::ReferenceReturn> ReferenceReturn for T {}
impl<T: sealed::PropertyReturn> PropertyReturn for T {}

pub(in crate::check) mod sealed {
    use super::*;

    pub enum Expected {
        Bounded(RealTensor),
        Ranked(Ranking),
        Plain(HostData),
    }

    impl Expected {
        pub fn bounded(&self) -> Option<&RealTensor> {
            if let Self::Bounded(tensor) = self { Some(tensor) } else { None }
        }
    }

    pub trait KernelReturn {
        /// Whether it gives the outputs.
        fn returns_outputs() -> bool
        where
            Self: Sized,
        {
            true
        }

        fn into_outputs(self) -> Result<Vec<TensorHandle>, ReadError>;
    }

    pub trait ReferenceReturn {
        fn into_expected(self) -> Vec<Expected>;

        /// Whether it holds plain values, which carry no bound.
        fn is_plain() -> bool
        where
            Self: Sized;
    }

    /// How a property fails.
    #[derive(Default)]
    pub struct Breach {
        /// What follows "does not hold".
        pub why: String,
        /// A tensor's name, and an index.
        pub element: Option<(String, Vec<usize>)>,
    }

    pub trait PropertyReturn {
        fn into_result(self) -> Result<(), Breach>;
    }
}

use sealed::{Breach, Expected};

impl sealed::KernelReturn for () {
    fn returns_outputs() -> bool {
        false
    }

    fn into_outputs(self) -> Result<Vec<TensorHandle>, ReadError> {
        Ok(Vec::new())
    }
}

impl sealed::KernelReturn for TensorHandle {
    fn into_outputs(self) -> Result<Vec<TensorHandle>, ReadError> {
        Ok(vec![self])
    }
}

impl<const N: usize> sealed::KernelReturn for [TensorHandle; N] {
    fn into_outputs(self) -> Result<Vec<TensorHandle>, ReadError> {
        Ok(self.into())
    }
}

impl sealed::KernelReturn for Vec<TensorHandle> {
    fn into_outputs(self) -> Result<Vec<TensorHandle>, ReadError> {
        Ok(self)
    }
}

impl<T: sealed::KernelReturn, E: Display + 'static> sealed::KernelReturn for Result<T, E> {
    fn returns_outputs() -> bool {
        T::returns_outputs()
    }

    fn into_outputs(self) -> Result<Vec<TensorHandle>, ReadError> {
        self.map_err(|error| ReadError::of_launcher(&error, false))?.into_outputs()
    }
}

macro_rules! single {
    ($($ty:ty: $variant:ident $is_plain:literal),*) => {$(
        impl sealed::ReferenceReturn for $ty {
            fn into_expected(self) -> Vec<Expected> {
                vec![Expected::$variant(self)]
            }

            fn is_plain() -> bool {
                $is_plain
            }
        }
    )*};
}

single!(RealTensor: Bounded false, Ranking: Ranked false, HostData: Plain true);

impl<T: sealed::ReferenceReturn, const N: usize> sealed::ReferenceReturn for [T; N] {
    fn into_expected(self) -> Vec<Expected> {
        self.into_iter().flat_map(T::into_expected).collect()
    }

    fn is_plain() -> bool {
        T::is_plain()
    }
}

macro_rules! tuples {
    ($(($($ty:ident $at:tt),*)),*) => {$(
        impl<$($ty: sealed::ReferenceReturn),*> sealed::ReferenceReturn for ($($ty,)*) {
            fn into_expected(self) -> Vec<Expected> {
                [$(self.$at.into_expected()),*].into_iter().flatten().collect()
            }

            fn is_plain() -> bool {
                $($ty::is_plain())||*
            }
        }
    )*};
}

tuples!((A 0, B 1), (A 0, B 1, C 2), (A 0, B 1, C 2, D 3));

impl sealed::PropertyReturn for bool {
    fn into_result(self) -> Result<(), Breach> {
        if self { Ok(()) } else { Err(Breach::default()) }
    }
}

impl<E: Display> sealed::PropertyReturn for Result<(), E> {
    fn into_result(self) -> Result<(), Breach> {
        self.map_err(|error| Breach { why: format!(": {error}"), element: None })
    }
}

impl sealed::PropertyReturn for Result<(), At> {
    fn into_result(self) -> Result<(), Breach> {
        self.map_err(|At(name, index)| Breach {
            why: format!(" at {name}{index:?}"),
            element: Some((name, index)),
        })
    }
}
