//! The IR's types, and whether the profile has them.

use cubecl_core::ir::features::TypeUsage;
use cubecl_core::ir::interfaces::ScalarType;
use cubecl_core::ir::types::barrier::BarrierTokenType;
use cubecl_core::ir::types::{ArrayType, AtomicType, PointerType, RuntimeArrayType, VectorType};
use cubecl_core::ir::{ElemType, FloatKind, IntKind, UIntKind};
use pliron::printable::Printable;
use pliron::r#type::{Type, TypeHandle, Typed, type_cast};
use pliron::value::Value;

use super::{Lowerer, Result, unsupported};
use ruda_test_engine::program::Scalar;

impl Lowerer<'_> {
    /// Applies `read` to a type if it is a `T`.
    pub(super) fn inspect<T: Type, R>(
        &self,
        ty: TypeHandle,
        read: impl FnOnce(&T) -> R,
    ) -> Option<R> {
        ty.deref(self.ctx).downcast_ref::<T>().map(read)
    }

    pub(super) fn scalar_of(&self, elem: ElemType) -> Result<Scalar> {
        // The CUDA and HIP compilers emulate ue8m0 in software, even if the device does not list that type.
        let is_compiled = elem == ElemType::Float(FloatKind::UE8M0) && !self.is_wgsl();
        let has = is_compiled || !self.properties.type_usage(elem).is_empty();
        self.require(has, format_args!("the type {elem}"))?;
        Ok(match elem {
            ElemType::Bool => Scalar::Bool,
            ElemType::Index => self.index,
            ElemType::UInt(UIntKind::U8) => Scalar::U8,
            ElemType::UInt(UIntKind::U16) => Scalar::U16,
            ElemType::UInt(UIntKind::U32) => Scalar::U32,
            ElemType::UInt(UIntKind::U64) => Scalar::U64,
            ElemType::Int(IntKind::I8) => Scalar::I8,
            ElemType::Int(IntKind::I16) => Scalar::I16,
            ElemType::Int(IntKind::I32) => Scalar::I32,
            ElemType::Int(IntKind::I64) => Scalar::I64,
            ElemType::Float(FloatKind::E4M3) => Scalar::E4M3,
            ElemType::Float(FloatKind::E5M2) => Scalar::E5M2,
            ElemType::Float(FloatKind::UE8M0) => Scalar::UE8M0,
            ElemType::Float(FloatKind::F16) => Scalar::F16,
            ElemType::Float(FloatKind::BF16) => Scalar::BF16,
            ElemType::Float(FloatKind::TF32) => Scalar::TF32,
            ElemType::Float(FloatKind::F32 | FloatKind::Flex32) => Scalar::F32,
            ElemType::Float(FloatKind::F64) => Scalar::F64,
            _ => return unsupported(format!("the type {elem}")),
        })
    }

    /// The element type at the bottom of `ty`, and how many of them it holds. A list of unknown
    /// length counts as one of its elements.
    pub(super) fn flatten(&self, ty: TypeHandle) -> Result<(ElemType, usize)> {
        let nested = self
            .inspect(ty, |vector: &VectorType| (vector.inner, vector.vectorization))
            .or_else(|| self.inspect(ty, |array: &ArrayType| (array.inner, array.length)))
            .or_else(|| self.inspect(ty, |list: &RuntimeArrayType| (list.inner, 1)))
            .or_else(|| self.inspect(ty, |atomic: &AtomicType| (atomic.inner, 1)));
        if let Some((inner, count)) = nested {
            return self.flatten(inner).map(|(elem, each)| (elem, each.saturating_mul(count)));
        }
        if self.inspect(ty, |_: &BarrierTokenType| ()).is_some() {
            return Ok((ElemType::UInt(UIntKind::U32), 1));
        }
        match type_cast::<dyn ScalarType>(&*ty.deref(self.ctx)) {
            Some(scalar) => Ok((scalar.elem_type(self.ctx), 1)),
            None => unsupported(format!("a value of type `{}`", ty.disp(self.ctx))),
        }
    }

    /// The scalar type of `ty`, and how many scalars it holds.
    pub(super) fn shape(&self, ty: TypeHandle) -> Result<(Scalar, usize)> {
        let (elem, count) = self.flatten(ty)?;
        let scalar = self.scalar_of(elem)?;
        let is_loose = scalar.is_float() && scalar.size() == 1 && !count.is_multiple_of(4);
        self.require(!(self.is_wgsl() && is_loose), format_args!("{elem} outside vectors of 4"))?;
        Ok((scalar, count))
    }

    pub(super) fn result_shape(&self) -> Result<(Scalar, usize)> {
        self.shape(self.result().get_type(self.ctx))
    }

    pub(super) fn pointee(&self, pointer: Value) -> TypeHandle {
        let ty = pointer.get_type(self.ctx);
        self.inspect(ty, |pointer: &PointerType| pointer.inner).unwrap_or(ty)
    }

    /// The type of one element, if `ty` is a list.
    pub(super) fn element(&self, ty: TypeHandle) -> TypeHandle {
        self.inspect(ty, |array: &ArrayType| array.inner)
            .or_else(|| self.inspect(ty, |list: &RuntimeArrayType| list.inner))
            .unwrap_or(ty)
    }

    /// Refuses arithmetic on a type that the profile can only convert.
    pub(super) fn require_arithmetic(&self, value: Value) -> Result<()> {
        let (elem, _) = self.flatten(value.get_type(self.ctx))?;
        // Outside matrix operations, a tf32 is computed as an f32.
        let has = elem == ElemType::Float(FloatKind::TF32)
            || self.properties.type_usage(elem).contains(TypeUsage::Arithmetic);
        self.require(has, format_args!("arithmetic on {elem}"))
    }
}
