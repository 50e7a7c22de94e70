//! Loads and stores.
//!
//! Each index is checked against the length of its own list. An access with an index out of bounds is dropped, as WGSL
//! permits. A dropped load gives zeros, which become a fault only if they are used.

use ruda_test_engine::program::{
    Action, Address, AtomicOp, Expr, ExprId, Index, Input, Instr, MemoryId, Op, Parts, Place,
    Reach, Role, Scalar, Space, Val,
};

use super::value::{Lane, Lanes, Pointer, Root, values};
use super::{Author, Lowerer};
use crate::error::Result;
use crate::layouts::{Leaf, leaves};

impl Lowerer<'_> {
    /// Checks each index of a pointer, and returns the position that lies `offset` into its part, in multiples of `unit`.
    fn checked_start(
        &mut self,
        pointer: &Pointer,
        offset: usize,
        unit: usize,
        (action, place): (Action, Place),
    ) -> Val {
        let mut start =
            self.program.constant(Scalar::U32, ((pointer.offset + offset) / unit) as i128);
        for step in &pointer.steps {
            let site = self.site_of(action, Some((place, 1)), step.text);
            let dst = self.program.fresh(Scalar::U32);
            self.program.reach(site, Reach::List(step.list));
            let (index, stride) = (Index::of(step.index), (step.stride / unit) as u32);
            self.program.emit(Instr::Element { dst, start, index, len: step.len, stride, site });
            start = dst;
        }
        start
    }

    /// The index `start + by`. The sum saturates, so that an index which is out of bounds cannot wrap back in.
    fn index_after(&mut self, start: Val, by: usize) -> Index {
        Index::of(match self.program.known(start) {
            _ if by == 0 => start,
            Some(start) => self.program.constant(Scalar::U32, i128::from(start) + by as i128),
            None => {
                self.with(Op::SaturatingAdd, Lane { ty: Scalar::U32, val: start }, by as f64).val
            }
        })
    }

    /// The index of the element that `pointer` names, if it is a whole element of its memory, with no padding and one type
    /// of scalar. The engine checks and moves such an element in one instruction.
    fn whole_element(&self, memory: MemoryId, pointer: &Pointer, leaves: &[Leaf]) -> Option<Val> {
        let declared = &self.program.so_far().memories[memory.0];
        let (&[step], Parts::List { len, stride, .. }) =
            (&pointer.steps[..], &declared.layout.as_ref()?.parts)
        else {
            return None;
        };
        let is_dense = leaves.iter().all(|leaf| leaf.ty == leaves[0].ty)
            && leaves.len() * leaves[0].ty.size() == *stride;
        // A buffer may be longer than the array that is declared in it.
        let ends_with_it = len.is_none() || declared.space == Space::Shared;
        (is_dense && ends_with_it && pointer.offset == 0 && step.stride == *stride)
            .then_some(step.index)
    }

    /// The accesses that cover a part of a memory, in order. Each moves one or more of its scalars.
    pub(super) fn addresses(
        &mut self,
        memory: MemoryId,
        pointer: &Pointer,
        action: Action,
        text: ExprId,
    ) -> Vec<Address> {
        let (leaves, place) = (leaves(&pointer.layout, false), Place::Memory(memory));
        if let Some(at) = self.whole_element(memory, pointer, &leaves) {
            let accessed = (memory, Index::of(at), leaves.len() * leaves[0].ty.size());
            return vec![self.program.address(accessed, action, text, None)];
        }
        self.begin(text);
        // For each size of scalar, the first access and its offset in the part. Later accesses reuse its checked index.
        let mut firsts = Vec::<(Address, usize)>::new();
        let address = |Leaf { ty, offset }| {
            let element = ty.size();
            if let Some(&(first, from)) = firsts.iter().find(|(first, _)| first.element == element)
            {
                let index = self.index_after(first.index.at, (offset - from) / element);
                return Address { index, ..first };
            }
            let index = Index::of(self.checked_start(pointer, offset, element, (action, place)));
            let first = self.program.address((memory, index, element), action, text, None);
            self.program.reach(first.site, Reach::Scalars);
            firsts.push((first, offset));
            first
        };
        leaves.into_iter().map(address).collect()
    }

    /// Loads `lanes` from a part of a variable, or stores them there.
    fn transfer(&mut self, pointer: &Pointer, lanes: &[Lane], action: Action, text: ExprId) {
        let mut code = Vec::new();
        match &pointer.root {
            &Root::Memory(memory) => {
                let addresses = self.addresses(memory, pointer, action, text);
                for (&address, lanes) in
                    addresses.iter().zip(lanes.chunks(lanes.len() / addresses.len()))
                {
                    let (ty, values) = (lanes[0].ty, values(lanes));
                    let instr = match action {
                        Action::Write => Instr::Store { ty, src: values, address },
                        _ => Instr::Load { ty, dst: values, address },
                    };
                    code.push((ty, instr));
                }
            }
            Root::Registers(_, places) if pointer.steps.is_empty() => {
                for (lane, place) in lanes.iter().zip(&places[pointer.offset..]) {
                    let (dst, src) =
                        if action.writes() { (place.val, lane.val) } else { (lane.val, place.val) };
                    code.push((lane.ty, Instr::Move { dst, src }));
                }
            }
            &Root::Registers(array, _) => {
                self.begin(text);
                let start = self.checked_start(pointer, 0, 1, (action, Place::Array(array)));
                let site = self.site_of(action, Some((Place::Array(array), 1)), text);
                self.program.reach(site, Reach::Scalars);
                for (at, lane) in lanes.iter().enumerate() {
                    let (index, values) = (self.index_after(start, at), vec![lane.val]);
                    let instr = match action {
                        Action::Write => Instr::StoreLocal { src: values, array, index, site },
                        _ => Instr::LoadLocal { dst: values, array, index, site },
                    };
                    code.push((lane.ty, instr));
                }
            }
        }
        let is_assignment = action.writes() && matches!(self.expr_of(text), Expr::Infix("=", ..));
        for run in code.chunk_by(|a, b| a.0 == b.0) {
            let start = self.program.here();
            run.iter().for_each(|(_, instr)| _ = self.program.emit(instr.clone()));
            if is_assignment {
                self.program.statement(start, text, Role::Assignment(run[0].0));
            }
        }
    }

    pub(super) fn load(&mut self, pointer: &Pointer, text: ExprId) -> Result<Lanes> {
        if let Parts::Scalar { is_atomic: true, .. } = pointer.layout.parts {
            return self.atomic(AtomicOp::Load, pointer, [&[], &[]], text);
        }
        self.spend(pointer.layout.scalars)?;
        if let Some(lanes) = self.load_by_value(pointer) {
            return Ok(lanes);
        }
        let lanes = self.fresh_like(&pointer.layout)?;
        self.transfer(pointer, &lanes, Action::Read, text);
        Ok(lanes)
    }

    /// Reads a part of the binding that the launch passes by value, if the part's offset is constant. Its scalars become
    /// inputs of the program, which cost nothing to read and count as scalar arguments.
    fn load_by_value(&mut self, pointer: &Pointer) -> Option<Lanes> {
        let (memory, start) = self.by_value.filter(|&(given, _)| {
            matches!(pointer.root, Root::Memory(memory) if memory == given)
                && pointer.steps.is_empty()
        })?;
        let declared = self.program.so_far().memories[memory.0].clone();
        let (name, layout) = declared.name.zip(declared.layout)?;
        let argument = |Leaf { ty, offset }| {
            let (offset, size, known) =
                (pointer.offset + offset, ty.size(), self.program.so_far().inputs.len());
            let input = Input::Argument { offset: start + offset, size };
            let lane = self.input(ty, input);
            if self.program.so_far().inputs.len() > known {
                let text = self.program.varying(format!("{name}{}", layout.path(offset, size)));
                self.program.name(input, text);
            }
            lane
        };
        Some(leaves(&pointer.layout, false).into_iter().map(argument).collect())
    }

    pub(super) fn store(&mut self, pointer: &Pointer, lanes: &[Lane], text: ExprId) -> Result<()> {
        self.spend(lanes.len())?;
        self.transfer(pointer, lanes, Action::Write, text);
        if self.author == Author::Person {
            pointer
                .siblings
                .iter()
                .try_for_each(|sibling| self.read_rest_of_vector(sibling, text))?;
        }
        Ok(())
    }

    /// Emits a read of the `rest` of a vector. WGSL lets a store to one component read and write back the whole vector, so
    /// that store races with a store to any other component.
    fn read_rest_of_vector(&mut self, rest: &Pointer, text: ExprId) -> Result<()> {
        let (&Root::Memory(memory), lanes) = (&rest.root, self.fresh_like(&rest.layout)?) else {
            return Ok(());
        };
        self.formula(|this| {
            let addresses = this.addresses(memory, rest, Action::Read, text);
            for (&address, lanes) in
                addresses.iter().zip(lanes.chunks(lanes.len() / addresses.len()))
            {
                this.program.imply(address.site);
                this.program.emit(Instr::Load { ty: lanes[0].ty, dst: values(lanes), address });
            }
        });
        Ok(())
    }

    /// Gives a variable its `first` value, or else zeros. The store has no source text.
    pub(super) fn initialize(&mut self, variable: &Pointer, first: Option<Lanes>) -> Result<()> {
        let lanes = first.map_or_else(|| self.zeros(&variable.layout), Ok)?;
        self.store(variable, &lanes, ExprId::default())
    }
}
