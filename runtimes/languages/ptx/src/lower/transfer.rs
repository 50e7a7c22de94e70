//! Loads, stores and asynchronous copies. One that is volatile is a relaxed atomic, as PTX's memory model says.

use ruda_test_engine::program::{
    Action, Atomic, AtomicOp, Copy, Expr, Flavor, Input, Instr, Op, Role, Scalar, Val,
};

use super::access::{Pointer, Purpose, Target};
use super::arithmetic::word;
use super::atomic::Ordering;
use super::state::Lowerer;
use super::step::{Step, shape, take_hints};
use crate::Result;
use crate::flat::Operand;
use crate::syntax::{Space, Type};

impl Lowerer<'_> {
    /// The type as which scalars of `own` type are moved. Compilers use plain bits for any, so a tensor's own type says more.
    fn moved_type(target: Target, own: Scalar) -> Scalar {
        target
            .memory
            .scalar
            .filter(|held| held.size() == own.size() && *held != Scalar::Bool)
            .unwrap_or(own)
    }

    /// The bytes of each scalar as which values of `ty` are moved. A word of a tensor of halves is moved as its halves.
    fn moved_size(&self, pointer: &Pointer, ty: Type) -> usize {
        match pointer.roots[..] {
            [root]
                if let Some(held @ (Scalar::F16 | Scalar::BF16)) =
                    self.memories.all[&root].scalar =>
            {
                held.size().min(ty.bytes())
            }
            _ => ty.bytes(),
        }
    }

    pub fn load_scalars(&mut self, pointer: &Pointer, own: Scalar, purpose: Purpose) -> Vec<Val> {
        let dst = self.program.fresh_lanes(own, purpose.bytes / own.size());
        self.access(pointer, purpose, &dst, &mut |this, target| {
            let ty = Self::moved_type(target, own);
            let action =
                if target.memory.space == Space::Local { Action::Read } else { purpose.action };
            let (address, dst) = (this.address(target, action, target.text), dst.clone());
            for &value in &dst {
                this.name(value, target.text);
                this.floats.extend(ty.is_float().then_some((value, ty)));
            }
            this.program.emit(match action {
                Action::Read => Instr::Load { ty, dst, address },
                _ => Instr::Atomic(Box::new(Atomic::new(
                    AtomicOp::Load,
                    ty,
                    address,
                    [Vec::new(), Vec::new(), dst],
                ))),
            });
        });
        dst
    }

    pub fn store_scalars(&mut self, pointer: &Pointer, own: Scalar, purpose: Purpose, src: &[Val]) {
        let own = self
            .floats
            .get(&src[0])
            .copied()
            .filter(|ty| ty.size() == own.size() && *ty != Scalar::TF32)
            .unwrap_or(own);
        self.access(pointer, purpose, &[], &mut |this, target| {
            let ty = Self::moved_type(target, own);
            let action =
                if target.memory.space == Space::Local { Action::Write } else { purpose.action };
            let value = this.text(src[0], ty);
            let text = this.expr(Expr::Infix("=", target.text, value));
            let (address, src) = (this.address(target, action, text), src.to_vec());
            if action == Action::Write {
                let start = this.program.emit(Instr::Store { ty, src, address });
                this.program.statement(start, text, Role::Assignment(ty));
            } else {
                this.program.emit(Instr::Atomic(Box::new(Atomic::new(
                    AtomicOp::Store,
                    ty,
                    address,
                    [src, Vec::new(), Vec::new()],
                ))));
            }
        });
    }

    /// The scalar of `size` bytes as which a part of a value of `ty` is moved.
    fn part_type(ty: Type, size: usize) -> Scalar {
        if ty.scalar().size() == size { ty.scalar() } else { Type::bits(size).scalar() }
    }

    pub fn load(&mut self, step: &mut Step) -> Result<()> {
        let (ordering, space, has_policy) = (Ordering::take(step), step.pick(), take_hints(step));
        let ((ty, count), result) = (shape(step)?, step.operand()?);
        let is_read_only = step.has("nc");
        if let Some(offset) = self.kernel.pointers.parameter(step.instruction) {
            step.operand()?;
            let values = self.parameters(step, offset, ty, count)?;
            return self.write_all(step, result, ty, &values);
        }
        let pointer = self.pointer(step, space)?;
        has_policy.then(|| step.optional());
        let size = self.moved_size(&pointer, ty);
        let mut purpose = Purpose::plain(Action::Read, size, count * ty.bytes() / size);
        match ordering {
            Some(ordering) => {
                (purpose.action, purpose.flavor) = (Action::AtomicRead, ordering.flavor)
            }
            None if is_read_only => purpose.flavor = Flavor::ReadOnly,
            None if self.kernel.guesses.contains(&step.instruction.span.start) => {
                purpose.action = Action::AtomicRead
            }
            None => {}
        }
        let scalars = self.load_scalars(&pointer, Self::part_type(ty, size), purpose);
        ordering.iter().for_each(|ordering| self.acquire(ordering));
        let values =
            Vec::from_iter(scalars.chunks(ty.bytes() / size).map(|parts| self.pack(parts, size)));
        self.write_all(step, result, ty, &values)
    }

    fn parameters(
        &mut self,
        step: &Step,
        start: usize,
        ty: Type,
        count: usize,
    ) -> Result<Vec<Val>> {
        let (signature, size) = (&self.kernel.signature, ty.bytes());
        if start.saturating_add(count * size) > signature.bytes() {
            return Err(step.invalid("it reads past the end of the kernel's parameters"));
        }
        let read = |offset: usize| {
            let input =
                Input::Argument { offset: self.kernel.plan.parameters_offset() + offset, size };
            let own = signature.parameters.iter().enumerate().rfind(|(_, it)| it.offset <= offset);
            let (value, name) = (
                self.program.input(word(size), input),
                own.map(|(number, own)| {
                    let name = own.name.clone().unwrap_or_else(|| format!("arg{number}"));
                    if own.bytes == size {
                        name
                    } else {
                        format!("{name}.byte{}", offset - own.offset)
                    }
                }),
            );
            if !self.texts.contains_key(&value) {
                let text = self.program.word(name.unwrap_or_default());
                self.program.name(input, text);
                self.name(value, text);
            }
            value
        };
        Ok((start..).step_by(size).take(count).map(read).collect())
    }

    pub fn store(&mut self, step: &mut Step) -> Result<()> {
        let (ordering, space, has_policy) = (Ordering::take(step), step.pick(), take_hints(step));
        let ((ty, count), pointer) = (shape(step)?, self.pointer(step, space)?);
        let (values, size) = (self.sources(step, ty)?, self.moved_size(&pointer, ty));
        has_policy.then(|| step.optional());
        if values.len() != count {
            return Err(step.invalid(format_args!("it needs {count} values")));
        }
        let scalars = Vec::from_iter(
            values.into_iter().flat_map(|value| self.unpack(value, ty.bytes(), size)),
        );
        let mut purpose = Purpose::plain(Action::Write, size, scalars.len());
        if let Some(ordering) = ordering {
            (purpose.action, purpose.flavor) = (Action::AtomicWrite, ordering.flavor);
            self.release(&ordering);
        }
        self.store_scalars(&pointer, Self::part_type(ty, size), purpose, &scalars);
        Ok(())
    }

    /// `cp.async`, and the instructions that wait for it.
    pub fn copy(&mut self, step: &mut Step) -> Result<()> {
        step.require(&[("async", ())])?;
        if step.has("mbarrier") {
            return self.commit_to_barrier(step);
        }
        let (commits, awaits_all) = (step.has("commit_group"), step.has("wait_all"));
        let pending = if step.has("wait_group") {
            Some(self.immediate(step)? as u32)
        } else {
            awaits_all.then_some(0)
        };
        if commits || pending.is_some() {
            (commits || awaits_all).then(|| self.program.emit(Instr::CommitCopies));
            pending.map(|pending| self.program.emit(Instr::AwaitCopies { pending }));
            return Ok(());
        }
        let (has_policy, spaces) = (take_hints(step), [step.pick(), step.pick()]);
        if spaces != [Some(Space::Shared), Some(Space::Global)] {
            return Err(step.refusal());
        }
        let (to, from, block) = (
            self.pointer(step, spaces[0])?,
            self.pointer(step, spaces[1])?,
            self.immediate(step)? as usize,
        );
        if ![4, 8, 16].contains(&block) {
            return Err(step.invalid("it copies 4, 8 or 16 bytes"));
        }
        let mut bytes = self.number(Scalar::U32, block as i64);
        if step.operands_left() > usize::from(has_policy) {
            let operand = step.operand()?;
            bytes = match self.read(step, operand, Type::Pred) {
                Ok(is_ignored) if !matches!(operand, Operand::Literal(_)) => {
                    self.select(Scalar::U32, is_ignored, 0, bytes)
                }
                _ => self.read(step, operand, Type::U32)?,
            };
        }
        has_policy.then(|| step.optional());
        // A copy of no bytes only fills, and may give any source. That is then taken for the start of some buffer.
        let from = self.or_any_start(from, bytes);
        let size = from
            .roots
            .first()
            .and_then(|root| self.memories.all[root].scalar)
            .map_or(4, Scalar::size)
            .min(block);
        let [read, write] =
            [Action::Read, Action::Write].map(|action| Purpose::plain(action, size, block / size));
        self.access(&to, write, &[], &mut |this, to| {
            this.access(&from, read, &[], &mut |this, from| {
                let text = this.expr(Expr::Infix("=", to.text, from.text));
                let (from, to) = (
                    this.address(from, Action::Read, from.text),
                    this.address(to, Action::Write, text),
                );
                this.program.emit(Instr::Copy(Box::new(Copy {
                    from,
                    to,
                    bytes,
                    block: Some(block),
                    cooperative: false,
                })));
            })
        });
        Ok(())
    }

    fn or_any_start(&mut self, pointer: Pointer, bytes: Val) -> Pointer {
        let Some(&root) =
            pointer.roots.first().filter(|_| !pointer.is_direct() && pointer.value.high.is_some())
        else {
            return pointer;
        };
        let (is_empty, start, whole) = (
            self.calc(Op::Equal, Scalar::U32, bytes, 0),
            self.start_of(root),
            self.whole_address(&pointer),
        );
        pointer.at(self.select(Scalar::U64, is_empty, start, whole))
    }
}
