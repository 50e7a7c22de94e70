//! What a check's closures are given.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::{Deref, Index};
use std::rc::Rc;

use cubecl::ir::ElemType;
use cubecl::prelude::{BufferArg, TensorArg, TensorBinding};
use cubecl::std::tensor::TensorHandle;

use super::named::{Named, position};
use crate::HostData;

/// The sizes, scalars, variants and dtype of one case. A name that was not declared panics.
#[derive(Debug, Clone)]
pub struct Params {
    pub(in crate::check) dtype: ElemType,
    pub(in crate::check) dims: Named<usize>,
    pub(in crate::check) scalars: Rc<Watched<f64>>,
    pub(in crate::check) variants: Rc<Watched<Rc<dyn Any>>>,
    pub(in crate::check) seed: Rc<Seed>,
    /// The derived dims are yet to come. Asking for a dim that is not there unwinds with [`Pending`].
    pub(in crate::check) is_provisional: bool,
}

pub(super) struct Pending;

/// A seed, and whether a closure has asked for it.
#[derive(Debug, Default)]
pub(in crate::check) struct Seed {
    pub value: u64,
    pub is_read: Cell<bool>,
}

/// Values by name, which know whether a closure has asked for them. One that none has asked for
/// cannot have been checked.
#[derive(Debug)]
pub(in crate::check) struct Watched<T>(Named<(T, Cell<bool>)>);

impl<T> FromIterator<(String, T)> for Watched<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(name, value)| (name, (value, Cell::new(false)))).collect())
    }
}

impl<T> Watched<T> {
    #[track_caller]
    fn read(&self, what: &str, name: &str) -> &T {
        let (value, is_read) = named(what, &self.0, name);
        is_read.set(true);
        value
    }

    /// Whether each has been asked for, in order.
    pub fn reads(&self) -> impl Iterator<Item = bool> {
        self.0.iter().map(|(_, (_, is_read))| is_read.get())
    }
}

#[track_caller]
fn named<'a, T>(what: &str, entries: &'a Named<T>, name: &str) -> &'a T {
    match position(entries, name) {
        Some(at) => &entries[at].1,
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
        if self.is_provisional && position(&self.dims, name).is_none() {
            std::panic::resume_unwind(Box::new(Pending));
        }
        *named("dim", &self.dims, name)
    }

    /// A seed of the case, for a kernel that draws random numbers. A saved case gives the same one.
    pub fn seed(&self) -> u64 {
        self.seed.is_read.set(true);
        self.seed.value
    }

    /// The value of a scalar.
    #[track_caller]
    pub fn scalar(&self, name: &str) -> f64 {
        *self.scalars.read("scalar", name)
    }

    /// The value of a variant, in the type that it was declared with.
    #[track_caller]
    pub fn variant<T: Clone + 'static>(&self, name: &str) -> T {
        let Some(value) = self.variants.read("variant", name).downcast_ref::<T>() else {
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
    pub(in crate::check) params: Params,
    pub(in crate::check) tensors: Watched<(T, HostData)>,
    /// The tensors that a closure has asked for as `T`, and not only on the host.
    indexed: Watched<()>,
    /// A closure has asked for a tensor on the host.
    pub(in crate::check) has_given_host: Cell<bool>,
    /// The paths that a launcher has named, and whether each was taken.
    pub(in crate::check) paths: RefCell<BTreeMap<String, bool>>,
}

impl<T> Tensors<T> {
    pub(in crate::check) fn new(
        params: &Params,
        tensors: impl Iterator<Item = (String, (T, HostData))>,
    ) -> Self {
        let tensors = Watched::from_iter(tensors);
        let indexed = tensors.0.iter().map(|(name, _)| (name.clone(), ())).collect();
        Self {
            params: params.clone(),
            tensors,
            indexed,
            has_given_host: Cell::new(false),
            paths: RefCell::default(),
        }
    }

    /// The values of the tensors that a closure has asked for as `T`.
    pub(in crate::check) fn indexed(&self) -> impl Iterator<Item = &HostData> {
        let hosts = self.tensors.0.iter().map(|(_, ((_, host), _))| host);
        hosts.zip(self.indexed.reads()).filter_map(|(host, is_read)| is_read.then_some(host))
    }

    /// A tensor's values on the host, in its own dtype. For a kernel, those before it runs.
    #[track_caller]
    pub fn host(&self, name: &str) -> &HostData {
        self.has_given_host.set(true);
        &self.tensors.read("tensor", name).1
    }
}

impl Tensors<TensorHandle> {
    /// Names a path of the launcher's own, which this case takes if `condition` holds. The summary counts those cases,
    /// and the check fails if there is none.
    ///
    /// Call it before the branch and not inside it: a call that never runs names nothing.
    pub fn cover(&self, name: &str, condition: bool) {
        *self.paths.borrow_mut().entry(name.into()).or_default() |= condition;
    }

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
        self.indexed.read("tensor", name);
        &self.tensors.read("tensor", name).0
    }
}

impl<T> Deref for Tensors<T> {
    type Target = Params;

    fn deref(&self) -> &Params {
        &self.params
    }
}
