//! A hand-written kernel on its way through CubeCL, which itself passes on only a text.

use std::any::Any;

use cubecl_core::PrecompiledSource;
use cubecl_core::ir::ElemType;
use cubecl_core::prelude::{CubeKernel, KernelDefinition, KernelId};
use cubecl_runtime::kernel::KernelMetadata;

/// A kernel, with what the simulator needs to translate it.
pub struct Carrying<T> {
    /// What CubeCL is told. Its id must differ wherever the `load` does.
    pub kernel: Box<dyn CubeKernel>,
    /// Its source as that has been read, and how its arguments fit.
    pub load: T,
}

impl<T: 'static> Carrying<T> {
    /// The load of a kernel, if it has one of this type.
    pub(super) fn load_of(kernel: &dyn CubeKernel) -> Option<&T> {
        (kernel as &dyn Any).downcast_ref::<Self>().map(|carrying| &carrying.load)
    }
}

impl<T: Send + Sync + 'static> KernelMetadata for Carrying<T> {
    fn name(&self) -> &'static str {
        self.kernel.name()
    }

    fn id(&self) -> KernelId {
        self.kernel.id()
    }

    fn address_type(&self) -> ElemType {
        self.kernel.address_type()
    }
}

impl<T: Send + Sync + 'static> CubeKernel for Carrying<T> {
    fn define(&self) -> KernelDefinition {
        self.kernel.define()
    }

    fn source(&self) -> Option<PrecompiledSource> {
        self.kernel.source()
    }
}
