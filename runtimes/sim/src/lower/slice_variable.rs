//! Variables that hold a slice, as in `let tile = if even { &a[..] } else { &b[..] }`.
//!
//! Which memory such a slice lies in is known only at run time. The variable keeps its number, and
//! an access through it becomes a branch for each memory that it could be.

use cubecl::ir::AddressSpace;
use cubecl::ir::types::PointerType;
use cubecl::ir::types::aggregate::SliceType;
use pliron::r#type::TypeHandle;

use super::value::{Lowered, Pointer, Slice, Target};
use super::{Lowerer, Result, unsupported};
use crate::program::{ArrayId, Expr, ExprId, Instr, MemoryId, Op, Scalar, Space};

impl Lowerer<'_> {
    pub(super) fn store_slice(&mut self, cell: usize, slice: Slice) -> Result<()> {
        let target = match (slice.list.choice, slice.list.target.number()) {
            (Some((chosen, _)), _) => chosen,
            (None, Some(number)) => self.constant(Scalar::U32, number.into()),
            (None, None) => return unsupported("a variable that holds a slice of barriers"),
        };
        let cell = self.cells[cell].clone();
        for (dst, src) in [(cell.target, target), (cell.start, slice.start), (cell.len, slice.len)]
        {
            self.emit(Instr::Move { dst, src });
        }
        Ok(())
    }

    pub(super) fn load_slice(
        &mut self,
        cell: usize,
        ty: TypeHandle,
        text: ExprId,
    ) -> Result<Lowered> {
        let list = self.inspect(ty, |slice: &SliceType| slice.base_ty).unwrap_or(ty);
        let Some((space, inner)) =
            self.inspect(list, |pointer: &PointerType| (pointer.address_space, pointer.inner))
        else {
            return unsupported("a slice of something that is not memory");
        };
        let (scalar, count) = self.shape(inner)?;
        // A later turn of a loop may store a slice that has not been seen yet, so the choices are
        // all that the type allows.
        let memories =
            self.program.memories.iter().enumerate().filter(|(position, memory)| match space {
                AddressSpace::Global(buffer) => *position == buffer,
                AddressSpace::Shared => {
                    memory.space == Space::Shared && memory.scalar_size == scalar.size()
                }
                AddressSpace::Local => false,
            });
        let arrays = self.program.arrays.iter().enumerate().filter(|(_, array)| {
            let wide = array.values.first().is_some_and(|value| value.high.is_some());
            space == AddressSpace::Local
                && array.values.len() == count
                && wide == (scalar.size() == 8)
        });
        let choices: Vec<Target> = memories
            .map(|(number, _)| Target::Memory(MemoryId(number)))
            .chain(arrays.map(|(number, _)| Target::Array(ArrayId(number))))
            .collect();
        let Some(&first) = choices.first() else {
            return unsupported("a slice variable that can hold no memory");
        };

        let cell = self.cells[cell].clone();
        let choice = (choices.len() > 1).then(|| (self.copy_of(Scalar::U32, cell.target), choices));
        let (start, len) =
            (self.copy_of(self.index, cell.start), self.copy_of(self.index, cell.len));
        let [start_text, len_text] =
            ["start", "len"].map(|method| self.expr(Expr::Method(text, method, Vec::new())));
        let list = Pointer { choice, ..self.pointer_to(first) };
        Ok(Lowered::Slice(Slice { list, start, len, texts: [text, start_text, len_text] }))
    }

    /// Lowers an `access` once for each memory that `pointer` may lead to.
    pub(super) fn for_each_choice(
        &mut self,
        mut pointer: Pointer,
        text: ExprId,
        mut access: impl FnMut(&mut Self, Pointer) -> Result<()>,
    ) -> Result<()> {
        let Some((chosen, choices)) = pointer.choice.take() else { return access(self, pointer) };
        let site = self.site(text);
        for target in choices {
            let number = self.constant(Scalar::U32, target.number().unwrap_or_default().into());
            let condition = self.alu(Op::Equal, Scalar::U32, &[chosen, number], site);
            let branch = self.emit(Instr::Branch { condition, otherwise: 0, site });
            access(self, Pointer { target, ..pointer.clone() })?;
            self.land(branch);
        }
        Ok(())
    }
}
