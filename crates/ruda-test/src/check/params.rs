//! What a check's closures are given.

use std::any::Any;
use std::ops::{Deref, Index};
use std::rc::Rc;

use cubecl::ir::ElemType;
use cubecl::prelude::{BufferArg, TensorArg, TensorBinding};
use cubecl::std::tensor::TensorHandle;

use crate::HostData;

/// The sizes, scalars, variants and dtype of one case. A name that was not declared panics.
#[derive(Debug, Clone)]
pub struct Params {
    pub(super) dtype: ElemType,
    pub(super) dims: Vec<(String, usize)>,
    pub(super) scalars: Vec<(String, f64)>,
    pub(super) variants: Vec<(String, Rc<dyn Any>)>,
}

#[track_caller]
fn named<'a, T>(what: &str, entries: &'a [(String, T)], name: &str) -> &'a T {
    match entries.iter().find(|(known, _)| known == name) {
        Some((_, value)) => value,
        None => panic!(
            "there is no {what} `{name}` here, only {:?}",
            entries.iter().map(|(known, _)| known).collect::<Vec<_>>()
        ),
    }
}

impl Params {
    /// The case's dtype.
    pub fn dtype(&self) -> ElemType {
        self.dtype
    }

    /// The size of a dim.
    #[track_caller]
    pub fn dim(&self, name: &str) -> usize {
        *named("dim", &self.dims, name)
    }

    /// The value of a scalar.
    #[track_caller]
    pub fn scalar(&self, name: &str) -> f64 {
        *named("scalar", &self.scalars, name)
    }

    /// The value of a variant, in the type that it was declared with.
    #[track_caller]
    pub fn variant<T: Clone + 'static>(&self, name: &str) -> T {
        let Some(value) = named("variant", &self.variants, name).downcast_ref::<T>() else {
            panic!(
                "variant `{name}` was not declared as {}; give its values a suffix, as in `8u32`",
                std::any::type_name::<T>()
            );
        };
        value.clone()
    }
}

/// The tensors of one case by name, as in `t["x"]`, with its [`Params`].
///
/// A kernel gets `TensorHandle`s. A reference gets its inputs as
/// [`RealTensor`](crate::reference::RealTensor)s, and a property gets the outputs too.
pub struct Tensors<T> {
    pub(super) params: Params,
    pub(super) tensors: Vec<(String, (T, HostData))>,
}

impl<T> Tensors<T> {
    /// A tensor's values on the host, in its own dtype. For a kernel, those before it runs.
    #[track_caller]
    pub fn host(&self, name: &str) -> &HostData {
        &named("tensor", &self.tensors, name).1
    }
}

impl Tensors<TensorHandle> {
    /// The argument for a kernel's `Tensor` parameter.
    #[track_caller]
    pub fn arg(&self, name: &str) -> TensorArg {
        self[name].clone().into_arg()
    }

    /// The argument for a kernel's slice parameter.
    #[track_caller]
    pub fn buffer_arg(&self, name: &str) -> BufferArg {
        self.binding(name).into_buffer_arg()
    }

    /// The argument for a launcher that takes a `TensorBinding`.
    #[track_caller]
    pub fn binding(&self, name: &str) -> TensorBinding {
        self[name].clone().binding()
    }
}

impl<T> Index<&str> for Tensors<T> {
    type Output = T;

    #[track_caller]
    fn index(&self, name: &str) -> &T {
        &named("tensor", &self.tensors, name).0
    }
}

impl<T> Deref for Tensors<T> {
    type Target = Params;

    fn deref(&self) -> &Params {
        &self.params
    }
}
