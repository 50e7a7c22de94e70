//! Fields and elements, of variables and of values.

use std::sync::Arc;

use naga::{Expression, Handle};
use ruda_test_engine::program::{Expr, ExprId, Layout, Op, Parts, Scalar};

use super::Lowerer;
use super::value::{Lane, Lanes, Pointer, Root, Step, Value, values};
use crate::error::{Result, unsupported};

/// Which part of a composite is meant.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Fixed(u32),
    Computed(Handle<Expression>),
}

impl Lowerer<'_> {
    /// Declares these registers as a local array, so that they can be indexed at run time.
    pub(super) fn in_registers(
        &mut self,
        name: &str,
        lanes: Lanes,
        layout: Arc<Layout>,
    ) -> Pointer {
        let array = self.program.array(name.into(), values(&lanes));
        Pointer::to(Root::Registers(array, lanes), layout)
    }

    pub(super) fn part(&mut self, base: Handle<Expression>, part: Part) -> Result<(Value, ExprId)> {
        let (whole, owner) = (self.value(base)?, self.text_of(base));
        let lanes = match whole {
            Value::Pointer(pointer) => {
                let (pointer, text) = self.step(pointer, owner, part)?;
                return Ok((Value::Pointer(pointer), text));
            }
            Value::Lanes(lanes) => lanes,
            Value::Texture(_) | Value::Sampler(_) => return self.unknown(),
        };
        let layout = self.layout_of(base)?;
        if let Part::Fixed(_) = part {
            // With no index to check, no array is needed.
            let root = Root::Registers(Default::default(), lanes.clone());
            let (pointer, text) = self.step(Pointer::to(root, layout), owner, part)?;
            self.spend(pointer.layout.scalars)?;
            let part = &lanes[pointer.offset..][..pointer.layout.scalars];
            return Ok((Value::Lanes(part.into()), text));
        }
        self.spend(lanes.len())?;
        let name = self.program.so_far().source.brief(owner, &|_| String::new());
        let pointer = self.in_registers(&name, lanes, layout);
        let (pointer, text) = self.step(pointer, owner, part)?;
        Ok((Value::Lanes(self.load(&pointer, text)?), text))
    }

    fn step(
        &mut self,
        mut pointer: Pointer,
        owner: ExprId,
        part: Part,
    ) -> Result<(Pointer, ExprId)> {
        let (whole, is_memory) = (pointer.layout.clone(), matches!(pointer.root, Root::Memory(_)));
        let (element, len, stride, is_vector) = match (&whole.parts, part) {
            (Parts::Fields(fields), Part::Fixed(at)) => {
                let field = &fields[at as usize];
                pointer.offset += if is_memory { field.offset } else { field.first };
                pointer.layout = field.layout.clone();
                return Ok((pointer, self.field(owner, &field.name)));
            }
            (Parts::List { element, len, stride, is_vector }, _) => {
                (element, *len, if is_memory { *stride } else { element.scalars }, *is_vector)
            }
            _ => return unsupported(format!("the index at {}", self.location())),
        };
        let (index, text) = match part {
            Part::Fixed(at) if is_vector => {
                (self.int(Scalar::U32, at), self.field(owner, ["x", "y", "z", "w"][at as usize]))
            }
            Part::Fixed(at) => {
                let number = self.program.varying(at);
                (self.int(Scalar::U32, at), self.text(Expr::Index(owner, number)))
            }
            Part::Computed(index) => {
                (self.lanes(index)?[0], self.text(Expr::Index(owner, self.text_of(index))))
            }
        };
        let index = self.as_index(index, text);
        let vector = (is_vector && is_memory).then(|| pointer.clone());
        pointer.layout = element.clone();
        // Even a constant index into a memory's outermost list becomes a step, so that the element can be accessed whole.
        let is_outermost = self.is_whole_memory(&pointer.root, &whole);
        match (self.program.known(index.val), len) {
            (Some(at), Some(len)) if at < len as u64 && !is_outermost => {
                let component =
                    |at| Pointer { offset: pointer.offset + at * stride, ..pointer.clone() };
                let others = (0..vector.map_or(0, |_| len)).filter(|&other| other != at as usize);
                pointer =
                    Pointer { siblings: others.map(component).collect(), ..component(at as usize) };
            }
            _ => {
                let len = match len {
                    Some(len) => self.program.constant(Scalar::U32, len as i128),
                    None => self.length(&pointer)?.val,
                };
                pointer.steps.push(Step { index: index.val, len, stride, list: owner, text });
                pointer.siblings.extend(vector);
            }
        }
        Ok((pointer, text))
    }

    fn is_whole_memory(&self, root: &Root, layout: &Arc<Layout>) -> bool {
        let &Root::Memory(memory) = root else { return false };
        let own = self.program.so_far().memories[memory.0].layout.as_ref();
        own.is_some_and(|own| Arc::ptr_eq(own, layout))
            && self.by_value.is_none_or(|(given, _)| given != memory)
    }

    /// Converts an index of any integer type to u32. An index that does not fit becomes one that is out of bounds.
    pub(super) fn as_index(&mut self, mut index: Lane, text: ExprId) -> Lane {
        if index.ty != Scalar::U32 {
            self.begin(text);
        }
        if index.ty.size() == 8 {
            index = self.cast(index, Scalar::U64);
            index = self.with(Op::Min, index, u32::MAX.into());
        }
        self.cast(index, Scalar::U32)
    }

    /// The length of the array that ends a pointer's buffer.
    pub(super) fn length(&self, pointer: &Pointer) -> Result<Lane> {
        match pointer.root {
            Root::Memory(memory) if let Some(&val) = self.lengths.get(&memory) => {
                Ok(Lane { ty: Scalar::U32, val })
            }
            _ => unsupported(format!("the array with no length at {}", self.location())),
        }
    }
}
