//! Pointers, loads and stores.

use cubecl_core::ir::dialect::memory::CopyOp;
use pliron::value::Value;

use super::value::{Lowered, Numbers, Pointer, Target};
use super::{Lowerer, Result, unsupported};
use ruda_test_engine::program::{
    Action, Address, ArrayId, Expr, ExprId, Index, Instr, Op, Place, Role, Scalar, Val,
};

impl Lowerer<'_> {
    pub(super) fn memory(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        match name {
            "declare_variable" => self.declare(),
            "index" => self.index_into(operands[0], operands[1]),
            "load" => {
                let (pointer, text) = (self.pointer(operands[0])?, self.text(operands[0]));
                let (ty, count) = self.shape(self.pointee(operands[0]))?;
                let lanes = self.program.fresh_lanes(ty, count);
                self.transfer(&pointer, ty, lanes.clone(), Action::Read, text)?;
                self.define_numbers(ty, lanes, text)
            }
            "store" => {
                let statement = self.infix("=", operands[0], operands[1]);
                let (pointer, start) = (self.pointer(operands[0])?, self.program.here());
                let Lowered::Numbers(Numbers { ty, lanes }) = self.lowered(operands[1])? else {
                    return unsupported("storing a pointer");
                };
                self.transfer(&pointer, ty, lanes, Action::Write, statement)?;
                self.statement(start, statement, Role::Assignment(ty));
                Ok(())
            }
            "copy" => {
                self.copy_elements(operands[0], operands[1], self.this::<CopyOp>().len(self.ctx).0)
            }
            _ => self.unknown(),
        }
    }

    pub(super) fn pointer_to(&mut self, target: Target) -> Pointer {
        let index = Index::of(self.program.constant(self.index, 0));
        Pointer { target, index, step: None }
    }

    fn index_into(&mut self, list: Value, index: Value) -> Result<()> {
        let mut pointer = self.pointer(list)?;
        let text = self.program.expr(Expr::Index(self.text(list), self.text(index)));
        let at = self.scalar_as(self.index, index)?;
        let step = match pointer.target {
            Target::Barrier { .. } => 1,
            _ => self.flatten(self.pointee(self.result()))?.1,
        };
        pointer.index = match pointer.step.replace(step) {
            None => Index { at, ..pointer.index },
            // An index into an element, such as a lane of a vector, must stay inside that element.
            Some(outer) => {
                let (site, count) =
                    (self.site(text), self.program.constant(self.index, (outer / step) as i128));
                let start = self.program.alu(Op::Mul, self.index, &[pointer.index.at, count], site);
                let at = self.program.alu(Op::Add, self.index, &[start, at], site);
                Index { at, slice: Some((start, count)), ..pointer.index }
            }
        };
        self.define(Lowered::Pointer(pointer), text)
    }

    /// Defines the result as a pointer to the same list, read as vectors of another width or type.
    pub(super) fn reinterpret_pointer(&mut self, list: Value) -> Result<()> {
        let mut pointer = self.pointer(list)?;
        let [from, to] =
            [list, self.result()].map(|value| self.shape(self.element(self.pointee(value))));
        let ((from_type, from_width), (to_type, to_width)) = (from?, to?);
        let is_same = (from_type, from_width) == (to_type, to_width);
        self.require(
            is_same || self.properties.features.memory_reinterpret,
            "reinterpreting a slice",
        )?;
        if pointer.step.is_some()
            || (from_type.size() != to_type.size() && !matches!(pointer.target, Target::Memory(_)))
        {
            return unsupported(
                "reinterpreting a pointer to an element, or a local array as another type",
            );
        }
        let (from_bytes, to_bytes) = (from_width * from_type.size(), to_width * to_type.size());
        if let (Some((start, _)), true) = (pointer.index.slice.take(), to_bytes > from_bytes) {
            pointer.index.regrouped = Some((start, (to_bytes / from_bytes) as u32));
        }
        self.define(Lowered::Pointer(pointer), self.text(list))
    }

    /// The address of an access through `pointer`, in a memory whose elements have `element` bytes.
    pub(super) fn address(
        &mut self,
        pointer: &Pointer,
        element: usize,
        action: Action,
        statement: ExprId,
    ) -> Result<Address> {
        let Target::Memory(memory) = pointer.target else {
            return unsupported("an atomic, a copy or a matrix on local memory");
        };
        let accessed = (memory, pointer.index, element);
        Ok(self.program.address(accessed, action, statement, self.location()))
    }

    /// The bytes of what `pointer` points to.
    pub(super) fn pointee_bytes(&self, pointer: Value) -> Result<usize> {
        self.shape(self.pointee(pointer)).map(|(ty, count)| ty.size() * count)
    }

    /// Loads or stores `lanes`.
    fn transfer(
        &mut self,
        pointer: &Pointer,
        ty: Scalar,
        lanes: Vec<Val>,
        action: Action,
        statement: ExprId,
    ) -> Result<()> {
        let Target::Array(array) = pointer.target else {
            let bytes = ty.size() * lanes.len();
            let address = self.address(pointer, bytes, action, statement)?;
            self.program.emit(if action.writes() {
                Instr::Store { ty, src: lanes, address }
            } else {
                Instr::Load { ty, dst: lanes, address }
            });
            return Ok(());
        };
        if let Some(places) = self.fixed_element(array, pointer.index, lanes.len()) {
            for (lane, place) in lanes.into_iter().zip(places) {
                self.program.emit(if action.writes() {
                    Instr::Move { dst: place, src: lane }
                } else {
                    Instr::Move { dst: lane, src: place }
                });
            }
            return Ok(());
        }
        let site = self.site_at(action, Some((Place::Array(array), lanes.len())), statement);
        let index = pointer.index;
        self.program.emit(match action.writes() {
            true => Instr::StoreLocal { src: lanes, array, index, site },
            false => Instr::LoadLocal { dst: lanes, array, index, site },
        });
        Ok(())
    }

    /// The registers of an element of a local array, if its index is constant and in bounds.
    fn fixed_element(&self, array: ArrayId, index: Index, width: usize) -> Option<Vec<Val>> {
        let at = self.program.known(index.at).filter(|_| index.regrouped.is_none())?;
        if let Some((start, len)) = index.slice
            && at.checked_sub(self.program.known(start)?)? >= self.program.known(len)?
        {
            return None;
        }
        let first = (at as usize).checked_mul(width)?;
        self.program.so_far().arrays[array.0].values.get(first..)?.get(..width).map(<[Val]>::to_vec)
    }

    fn copy_elements(&mut self, source: Value, target: Value, len: usize) -> Result<()> {
        let (text, (ty, count)) =
            (self.call("copy", &[source, target]), self.shape(self.pointee(source))?);
        let site = self.site(text);
        for at in 0..len {
            let (mut from, mut to) = (self.pointer(source)?, self.pointer(target)?);
            let at = self.program.constant(self.index, at as i128);
            for pointer in [&mut from, &mut to] {
                pointer.index.at =
                    self.program.alu(Op::Add, self.index, &[pointer.index.at, at], site);
            }
            let lanes = self.program.fresh_lanes(ty, count);
            self.transfer(&from, ty, lanes.clone(), Action::Read, text)?;
            self.transfer(&to, ty, lanes, Action::Write, text)?;
        }
        Ok(())
    }
}
