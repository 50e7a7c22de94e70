//! Variables: buffers, workgroup memory, and those that live in registers.

use std::sync::Arc;

use naga::AddressSpace;
use ruda_test_engine::program::{
    Action, Address, Atomic, AtomicOp, Index, Input, Instr, Layout, MemoryId, Op, Place, Position,
    Reach, Scalar, Scope,
};

use super::Lowerer;
use super::value::{Lane, Lanes, Pointer, Root};
use crate::error::{Result, unsupported};
use crate::layouts::{leaves, tail};
use crate::plan::Plan;

fn least_scalar(layout: &Layout) -> usize {
    leaves(layout, true).iter().map(|leaf| leaf.ty.size()).min().unwrap_or(1)
}

impl Lowerer<'_> {
    pub(super) fn declare_globals(&mut self, plan: &Plan) -> Result<()> {
        let (shader, text) = (self.shader, self.word("…"));
        self.begin(text);
        for binding in plan.all() {
            let Some(binding) = binding.map(|at| &shader.bindings[at]) else {
                self.program.buffer(None, 1, None);
                continue;
            };
            let memory = self.program.buffer(
                Some(binding.name.clone()),
                least_scalar(&binding.layout),
                None,
            );
            self.program.lay_out(memory, binding.layout.clone());
            self.globals.insert(
                binding.variable,
                Pointer::to(Root::Memory(memory), binding.layout.clone()),
            );
            if let Some((start, stride)) = tail(&binding.layout) {
                let size = size_of::<u32>();
                let bytes =
                    self.input(Scalar::U32, Input::Argument { offset: memory.0 * size, size });
                let rest = self.with(Op::SaturatingSub, bytes, start as f64);
                let len = self.with(Op::Div, rest, stride as f64);
                self.lengths.insert(memory, len.val);
            }
        }
        self.by_value = plan.bytes.map(|_| (MemoryId(plan.buffers.len()), plan.bytes_start()));

        let mut is_zeroed = false;
        for (handle, variable) in shader.globals() {
            let (name, layout) =
                (variable.name.clone(), shader.layouts.of(&shader.module, variable.ty)?);
            self.at(shader.module.global_variables.get_span(handle));
            let pointer = match variable.space {
                AddressSpace::WorkGroup => {
                    let memory = self.program.shared(name, least_scalar(&layout), layout.bytes);
                    self.program.lay_out(memory, layout.clone());
                    if shader.source.zeroes_workgroup_memory {
                        self.formula(|this| this.zero(memory, &layout));
                        is_zeroed = true;
                    }
                    Pointer::to(Root::Memory(memory), layout)
                }
                AddressSpace::Private => {
                    let first = variable.init.map(|init| self.constant(init)).transpose()?;
                    let pointer = self.variable(name.as_deref().unwrap_or_default(), layout)?;
                    self.initialize(&pointer, first.map(|lanes| (lanes, Default::default())))?;
                    pointer
                }
                _ if self.globals.contains_key(&handle) => continue,
                _ => {
                    return unsupported(format!("`{}` without a buffer", name.unwrap_or_default()));
                }
            };
            self.globals.insert(handle, pointer);
        }
        if is_zeroed {
            self.formula(|this| {
                this.program.emit(Instr::Sync { scope: Scope::Cube, site: this.site })
            });
        }
        Ok(())
    }

    /// A loop in which the units of a cube zero a workgroup variable between them.
    fn zero(&mut self, memory: MemoryId, layout: &Layout) {
        // Plain stores would make the checker look for races among atomics.
        let is_atomic = leaves(layout, true).iter().all(|leaf| leaf.is_atomic);
        let ty = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64]
            [least_scalar(layout).ilog2() as usize];
        let (text, zero) = (self.as_written(), vec![self.program.constant(ty, 0)]);
        self.begin(text);
        let unit = self.input(Scalar::U32, Input::Position(Position::Unit, None));
        let at = Lane { val: self.program.copy_of(Scalar::U32, unit.val), ..unit };
        let (start, is_left) =
            (self.program.here(), self.with(Op::Less, at, (layout.bytes / ty.size()) as f64));
        let exit =
            self.program.emit(Instr::Branch { condition: is_left.val, otherwise: 0, site: None });
        let action = if is_atomic { Action::AtomicWrite } else { Action::Write };
        let site = self.site_of(action, Some((Place::Memory(memory), ty.size())), text);
        self.program.reach(site, Reach::Scalars);
        let address = Address { memory, index: Index::of(at.val), element: ty.size(), site };
        let (op, (compare, dst)) = (AtomicOp::Store, Default::default());
        self.program.emit(match is_atomic {
            true => {
                Instr::Atomic(Box::new(Atomic { op, ty, address, operands: zero, compare, dst }))
            }
            false => Instr::Store { ty, src: zero, address },
        });
        let next = self.with(Op::Add, at, self.program.so_far().units() as f64);
        self.program.emit(Instr::Move { dst: at.val, src: next.val });
        self.program.emit(Instr::Repeat { start, polls: false, site: self.site });
        self.program.land(exit);
    }

    /// A variable in registers. It has no value yet.
    pub(super) fn variable(&mut self, name: &str, layout: Arc<Layout>) -> Result<Pointer> {
        let lanes = self.fresh_like(&layout)?;
        Ok(self.in_registers(name, lanes, layout))
    }

    pub(super) fn fresh_like(&mut self, layout: &Layout) -> Result<Lanes> {
        self.spend(layout.scalars)?;
        Ok(leaves(layout, false).iter().map(|leaf| self.fresh(leaf.ty)).collect())
    }
}
