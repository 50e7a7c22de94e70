//! Variables: buffers, workgroup memory, and those that live in registers.

use std::sync::Arc;

use naga::AddressSpace;
use ruda_test_engine::program::{Input, Layout, MemoryId, Op, Scalar};

use super::value::{Lanes, Pointer, Root, Value};
use super::{Author, Lowerer};
use crate::error::{Result, unsupported};
use crate::layouts::leaves;
use crate::offer::Offer;
use crate::shader::Access;

fn least_scalar(layout: &Layout) -> usize {
    leaves(layout, true).iter().map(|leaf| leaf.ty.size()).min().unwrap_or(1)
}

impl Lowerer<'_> {
    pub(super) fn declare_globals(&mut self, offer: &Offer) -> Result<()> {
        let (shader, plan, text) = (self.shader, self.plan, self.word("…"));
        self.begin(text);
        for (position, binding) in plan.all().enumerate() {
            let Some(binding) = binding.map(|at| &shader.bindings[at]) else {
                match position.checked_sub(plan.buffers.len()) {
                    Some(texture) => self.declare_texture(texture),
                    None => _ = self.program.buffer(None, 1, None),
                }
                continue;
            };
            let (name, layout) = (Some(binding.name.clone()), &binding.layout);
            let memory = self.program.buffer(name, least_scalar(layout), None);
            self.program.lay_out(memory, layout.clone());
            if binding.access == Access::Write && self.author == Author::Person && !offer.is_native
            {
                self.at(shader.module.global_variables.get_span(binding.variable));
                let declaration = self.word(&binding.name);
                self.program.exclude_overlaps(memory, declaration);
            }
            let pointer = Pointer::to(Root::Memory(memory), layout.clone());
            self.globals.insert(binding.variable, Value::Pointer(pointer));
            if let Some((start, stride)) = binding.layout.tail() {
                let size = size_of::<u32>();
                let bytes =
                    self.input(Scalar::U32, Input::Argument { offset: memory.0 * size, size });
                let rest = self.with(Op::SaturatingSub, bytes, start as f64);
                let len = self.with(Op::Div, rest, stride as f64);
                self.lengths.insert(memory, len.val);
            }
        }
        self.by_value = plan.bytes.map(|_| (MemoryId(plan.all().count() - 1), plan.bytes_start()));
        let samplers = shader.samplers.iter().enumerate();
        self.globals.extend(samplers.map(|(at, sampler)| (sampler.variable, Value::Sampler(at))));

        for (handle, variable) in shader.globals() {
            if self.globals.contains_key(&handle) {
                continue;
            }
            let (name, layout) = (variable.name.clone(), shader.layout(variable.ty)?);
            self.at(shader.module.global_variables.get_span(handle));
            let pointer = match variable.space {
                AddressSpace::WorkGroup => {
                    let memory = self.program.shared(name, least_scalar(&layout), layout.bytes);
                    self.program.lay_out(memory, layout.clone());
                    if shader.source.zeroes_workgroup_memory {
                        self.program.zero(memory);
                    }
                    Pointer::to(Root::Memory(memory), layout)
                }
                AddressSpace::Private => {
                    let first = variable.init.map(|init| self.constant(init)).transpose()?;
                    let pointer = self.variable(name.as_deref().unwrap_or_default(), layout)?;
                    self.initialize(&pointer, first)?;
                    pointer
                }
                _ => {
                    return unsupported(format!("`{}` without a buffer", name.unwrap_or_default()));
                }
            };
            self.globals.insert(handle, Value::Pointer(pointer));
        }
        Ok(())
    }

    /// Declares a variable in registers, with no value yet.
    pub(super) fn variable(&mut self, name: &str, layout: Arc<Layout>) -> Result<Pointer> {
        let lanes = self.fresh_like(&layout)?;
        Ok(self.in_registers(name, lanes, layout))
    }

    pub(super) fn fresh_like(&mut self, layout: &Layout) -> Result<Lanes> {
        self.spend(layout.scalars)?;
        Ok(leaves(layout, false).iter().map(|leaf| self.fresh(leaf.ty)).collect())
    }
}
