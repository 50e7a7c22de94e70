//! Vectors and slices as wholes: building them, taking them apart, and sums over their lanes.

use cubecl_core::ir::dialect::vector::{CompositeExtractOp, CompositeInsertOp};
use cubecl_core::ir::types::aggregate::SliceMetadata;
use pliron::value::Value;

use super::operators::untyped;
use super::value::{Lowered, Numbers, Slice};
use super::{Lowerer, Result};
use ruda_test_engine::program::{Action, Expr, ExprId, Index, Instr, Op, Place, Val};

impl Lowerer<'_> {
    pub(super) fn vector(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        match (name, self.lowered(operands[0])?) {
            ("construct", Lowered::Pointer(list)) => {
                let start = self.scalar_as(self.index, operands[1])?;
                let len = self.scalar_as(self.index, operands[2])?;
                let texts = [0, 1, 2].map(|at| self.text(operands[at]));
                self.define(Lowered::Slice(Slice { list, start, len, texts }), texts[0])
            }
            ("extract", Lowered::Slice(slice)) => {
                match self.this::<CompositeExtractOp>().index(self.ctx).0 {
                    SliceMetadata::LIST => {
                        // The IR indexes the whole list and not the slice, so the pointer carries the slice's bounds for
                        // checking.
                        let mut list = slice.list;
                        list.index.slice = Some((slice.start, slice.len));
                        self.define(Lowered::Pointer(list), slice.texts[0])
                    }
                    SliceMetadata::OFFSET => {
                        self.define_numbers(self.index, vec![slice.start], slice.texts[1])
                    }
                    _ => self.define_numbers(self.index, vec![slice.len], slice.texts[2]),
                }
            }
            (_, Lowered::Numbers(first)) => self.on_lanes(untyped(name), first, operands),
            _ => self.unknown(),
        }
    }

    fn on_lanes(&mut self, name: &str, first: Numbers, operands: &[Value]) -> Result<()> {
        let (ty, count) = self.result_shape()?;
        let mut text = self.call(name.to_owned(), operands);
        let lanes = match name {
            "broadcast" => {
                text = self.text(operands[0]);
                vec![first.lanes[0]; count]
            }
            "construct" => {
                self.all_numbers(operands)?.into_iter().flat_map(|part| part.lanes).collect()
            }
            "extract" | "insert" => {
                let at = match name {
                    "extract" => self.this::<CompositeExtractOp>().index(self.ctx).0,
                    _ => self.this::<CompositeInsertOp>().index(self.ctx).0,
                };
                let index =
                    (self.program.constant(self.index, at as i128), self.program.varying(at));
                return self.lane_access(first, operands[0], index, operands.get(1).copied());
            }
            "extract_dynamic" | "insert_dynamic" => {
                let (index, inserted) =
                    (operands[operands.len() - 1], (operands.len() == 3).then(|| operands[1]));
                let index = (self.scalar_as(self.index, index)?, self.text(index));
                return self.lane_access(first, operands[0], index, inserted);
            }
            "sum" | "dot" | "magnitude" | "normalize" => {
                self.require_arithmetic(operands[0])?;
                let (site, last) = (self.site(text), self.numbers(operands[operands.len() - 1])?);
                let mut terms = first.lanes.clone();
                if name != "sum" {
                    for (at, term) in terms.iter_mut().enumerate() {
                        *term = self.on(Op::Mul, first.ty, [*term, last.lane(at)], site);
                    }
                }
                let add = |sum, &term| self.on(Op::Add, first.ty, [sum, term], site);
                let sum = terms[1..].iter().fold(terms[0], add);
                match name {
                    "magnitude" => vec![self.on(Op::Sqrt, ty, [sum], site)],
                    "normalize" => {
                        let length = self.on(Op::Sqrt, ty, [sum], site);
                        let divide = |&lane| self.on(Op::Div, first.ty, [lane, length], site);
                        first.lanes.iter().map(divide).collect()
                    }
                    _ => vec![sum],
                }
            }
            _ => return self.unknown(),
        };
        self.define_numbers(ty, lanes, text)
    }

    /// Reads one lane of a vector, or makes a copy with that lane `inserted`.
    fn lane_access(
        &mut self,
        vector: Numbers,
        source: Value,
        (at, at_text): (Val, ExprId),
        inserted: Option<Value>,
    ) -> Result<()> {
        let Numbers { ty, mut lanes } = vector;
        let inserted_lanes =
            inserted.map(|value| self.numbers(value)).transpose()?.map(|numbers| numbers.lanes);
        let width = inserted_lanes.as_ref().map_or(self.result_shape()?.1, Vec::len);
        let element = self.program.expr(Expr::Index(self.text(source), at_text));
        let text = if inserted.is_some() { self.text(source) } else { element };
        let start = self.program.known(at).map(|at| (at as usize).saturating_mul(width));
        if let Some(start) = start.filter(|&start| start < lanes.len()) {
            match inserted_lanes {
                Some(inserted) => lanes[start..start + width].copy_from_slice(&inserted),
                None => lanes = lanes[start..start + width].to_vec(),
            }
            return self.define_numbers(ty, lanes, text);
        }
        // Any other index goes through a local array, whose bounds are checked.
        lanes = lanes.into_iter().map(|lane| self.program.copy_of(ty, lane)).collect();
        let array = self.program.array("a vector".into(), lanes.clone());
        let action = if inserted.is_some() { Action::Write } else { Action::Read };
        let site = self.site_at(action, Some((Place::Array(array), width)), element);
        let index = Index::of(at);
        match inserted_lanes {
            Some(src) => self.program.emit(Instr::StoreLocal { src, array, index, site }),
            None => {
                lanes = self.program.fresh_lanes(ty, width);
                self.program.emit(Instr::LoadLocal { dst: lanes.clone(), array, index, site })
            }
        };
        self.define_numbers(ty, lanes, text)
    }
}
