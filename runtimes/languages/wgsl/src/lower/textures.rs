//! Loads, stores and queries of textures.
//!
//! A texture is a buffer of texels, whose sizes and format the plan gives. Each coordinate is checked against its own axis, as an
//! index is against its list, so the checkers for overruns and races need know nothing of textures.

use std::sync::Arc;

use naga::{AtomicFunction, Expression, Handle, ImageQuery};
use ruda_test_engine::program::{
    Action, Address, Atomic, ExprId, Index, Instr, Layout, MemoryId, Op, Parts, Place, Reach,
    Scalar,
};
use ruda_test_texels::{FACES, Level, View};

use super::Lowerer;
use super::collective::atomic_function;
use super::texels::{Color, stored_as};
use super::value::{Lane, Lanes, Value, values};
use crate::error::Result;
use crate::layouts;
use crate::textures::Dimension;

pub(super) type Operand = Handle<Expression>;

/// The operands that name a texel.
#[derive(Clone, Copy)]
pub(super) struct TexelAt {
    pub image: Operand,
    pub coordinate: Operand,
    pub array_index: Option<Operand>,
}

/// A texture with what is bound to it.
#[derive(Clone, Copy)]
pub(super) struct Texture<'a> {
    memory: MemoryId,
    pub dimension: Dimension,
    pub is_depth: bool,
    pub view: &'a View,
}

impl<'a> Lowerer<'a> {
    /// Declares the memory of the texture at this position among the shader's.
    pub(super) fn declare_texture(&mut self, position: usize) {
        let (binding, view) = (&self.shader.textures[position], &self.plan.textures[position]);
        let (ty, count) = stored_as(view.format);
        let texels = view.levels.last().map_or(0, |level| level.blocks().end) as usize;
        let levels = view.levels.iter().map(|level| (level.start, level.size)).collect();
        let parts = Parts::Texels {
            texel: layouts::lanes(ty, count),
            axes: binding.dimension.axes(),
            levels,
        };
        let layout = Layout { bytes: texels * view.format.bytes(), scalars: texels * count, parts };
        self.program.texture(binding.name.clone(), ty.size(), Arc::new(layout));
        self.globals.insert(binding.variable, Value::Texture(position));
    }

    pub(super) fn texture(&mut self, image: Operand) -> Result<Texture<'a>> {
        let Value::Texture(position) = self.value(image)? else { return self.unknown() };
        let (binding, memory) =
            (&self.shader.textures[position], MemoryId(self.plan.buffers.len() + position));
        let view = &self.plan.textures[position];
        Ok(Texture {
            memory,
            dimension: binding.dimension,
            is_depth: binding.class.is_depth(),
            view,
        })
    }

    /// Lowers the operands of the call at the current place, and starts a site with its text.
    pub(super) fn begin_call(
        &mut self,
        operands: impl IntoIterator<Item = Option<Operand>>,
    ) -> Result<ExprId> {
        let operands = Vec::from_iter(operands.into_iter().flatten());
        operands.iter().try_for_each(|&operand| self.value(operand).map(drop))?;
        let text = self.written_call(&operands);
        self.begin(text);
        Ok(text)
    }

    /// What `make` gives for each unit's level. A unit whose level does not exist gets the first.
    pub(super) fn by_level(
        &mut self,
        (texture, level): (Texture, Lane),
        mut make: impl FnMut(&mut Self, &Level, Option<Lane>) -> Vec<Lane>,
    ) -> Vec<Lane> {
        let levels = &texture.view.levels;
        if let Some(known) = self.known(level).or((levels.len() == 1).then_some(0.0)) {
            return make(self, levels.get(known as usize).unwrap_or(&levels[0]), None);
        }
        let each =
            (0..levels.len()).fold(None, |earlier: Option<Vec<Lane>>, number| {
                let is_this = self.with(Op::Equal, level, number as f64);
                let own = make(self, &levels[number], Some(is_this));
                let Some(earlier) = earlier else { return Some(own) };
                Some(self.each([&own, &earlier], |this, [own, earlier]| {
                    this.select(is_this, own, earlier)
                }))
            });
        each.expect("a view has a level")
    }

    /// `start + index * stride`, or a place outside all memory unless the index is under `len`.
    fn step_along(
        &mut self,
        (texture, action, text): (Texture, Action, ExprId),
        (axis, len, stride): (&'static str, u32, u32),
        [start, index]: [Lane; 2],
    ) -> Lane {
        let site = self.site_of(action, Some((Place::Memory(texture.memory), 1)), text);
        self.program.reach(site, Reach::Axis(axis));
        let (dst, len) = (self.fresh(Scalar::U32), self.int(Scalar::U32, len).val);
        let (start, index) = (start.val, Index::of(index.val));
        self.program.emit(Instr::Element { dst: dst.val, start, index, len, stride, site });
        dst
    }

    /// The position of a texel in its texture's memory, with each coordinate checked.
    fn checked_texel(
        &mut self,
        access @ (texture, _, text): (Texture, Action, ExprId),
        at: TexelAt,
        level: Option<Operand>,
    ) -> Result<Lane> {
        let mut coordinates = self.lanes(at.coordinate)?.to_vec();
        coordinates.extend(self.scalar(at.array_index)?);
        let coordinates =
            Vec::from_iter(coordinates.into_iter().map(|each| self.as_index(each, text)));
        let (zero, count) = (self.int(Scalar::U32, 0), texture.view.levels.len() as u32);
        let level = self.scalar(level)?.map_or(zero, |level| self.as_index(level, text));
        let origin = match self.known(level) {
            Some(known) if known < count.into() => zero,
            _ => self.step_along(access, ("level", count, 0), [zero, level]),
        };
        let texel = self.by_level((texture, level), |this, level, is_this| {
            let (mut texel, mut stride) =
                (this.with(Op::SaturatingAdd, origin, level.start as f64), 1);
            for ((axis, len), &index) in
                texture.dimension.axes().iter().zip(level.size).zip(&coordinates)
            {
                // The engine checks all units against one length, so those at other levels take a texel that every level has.
                let index = is_this.map_or(index, |is_this| this.select(is_this, index, zero));
                texel = this.step_along(access, (axis, len, stride), [texel, index]);
                stride = stride.wrapping_mul(len);
            }
            vec![texel]
        });
        Ok(texel[0])
    }

    /// The value of an operand that is one scalar, if there is the operand.
    pub(super) fn scalar(&mut self, operand: Option<Operand>) -> Result<Option<Lane>> {
        operand.map(|operand| Ok(self.lanes(operand)?[0])).transpose()
    }

    fn texel_address(
        &mut self,
        (texture, action, text): (Texture, Action, ExprId),
        texel: Lane,
    ) -> Address {
        let accessed = (texture.memory, Index::of(texel.val), texture.view.format.bytes());
        let address = self.program.address(accessed, action, text, None);
        self.program.reach(address.site, Reach::Scalars);
        address
    }

    /// Loads and decodes the texel at this position.
    pub(super) fn fetch(&mut self, texture: Texture, texel: Lane, text: ExprId) -> Color {
        let (ty, count) = stored_as(texture.view.format);
        let stored = Vec::from_iter((0..count).map(|_| self.fresh(ty)));
        let address = self.texel_address((texture, Action::Read, text), texel);
        self.program.emit(Instr::Load { ty, dst: values(&stored), address });
        self.decode(texture.view.format, &stored)
    }

    pub(super) fn load_texture(
        &mut self,
        at: TexelAt,
        level: Option<Operand>,
    ) -> Result<(Lanes, ExprId)> {
        let texture = self.texture(at.image)?;
        let text = self.begin_call([Some(at.image), Some(at.coordinate), at.array_index, level])?;
        self.formula(|this| {
            let texel = this.checked_texel((texture, Action::Read, text), at, level)?;
            let color = this.fetch(texture, texel, text);
            Ok((color[..if texture.is_depth { 1 } else { color.len() }].into(), text))
        })
    }

    /// Starts a call that changes a texel by `value`. Gives the texel's address, and the scalars that hold that value.
    fn begin_change(
        &mut self,
        at: TexelAt,
        value: Operand,
        action: Action,
    ) -> Result<(Address, Vec<Lane>)> {
        let texture = self.texture(at.image)?;
        let text =
            self.begin_call([Some(at.image), Some(at.coordinate), at.array_index, Some(value)])?;
        let color = self.lanes(value)?;
        self.formula(|this| {
            let texel = this.checked_texel((texture, action, text), at, None)?;
            Ok((
                this.texel_address((texture, action, text), texel),
                this.encode(texture.view.format, &color),
            ))
        })
    }

    pub(super) fn store_texture(&mut self, at: TexelAt, value: Operand) -> Result<()> {
        let (address, stored) = self.begin_change(at, value, Action::Write)?;
        self.program.emit(Instr::Store { ty: stored[0].ty, src: values(&stored), address });
        Ok(())
    }

    pub(super) fn update_texture(
        &mut self,
        at: TexelAt,
        function: AtomicFunction,
        value: Operand,
    ) -> Result<()> {
        let (address, operand) = self.begin_change(at, value, Action::AtomicWrite)?;
        let (old, (_, op, _)) = (self.fresh(operand[0].ty), atomic_function(function));
        let atomic =
            Atomic::new(op, old.ty, address, [values(&operand), Vec::new(), vec![old.val]]);
        self.program.emit(Instr::Atomic(Box::new(atomic)));
        Ok(())
    }

    pub(super) fn query_texture(
        &mut self,
        image: Operand,
        query: ImageQuery,
    ) -> Result<(Lanes, ExprId)> {
        let level = if let ImageQuery::Size { level } = query { level } else { None };
        let (texture, text) = (self.texture(image)?, self.begin_call([Some(image), level])?);
        let levels = &texture.view.levels;
        let count = match query {
            ImageQuery::Size { .. } => return Ok((self.dimensions(texture, level, text)?, text)),
            ImageQuery::NumLevels => levels.len() as u32,
            ImageQuery::NumLayers if texture.dimension.is_cube() => levels[0].size[2] / FACES,
            ImageQuery::NumLayers => levels[0].size[2],
            ImageQuery::NumSamples => 1,
        };
        Ok(([self.int(Scalar::U32, count)].into(), text))
    }

    /// The size of a level. That of a level which does not exist is a fault once it is used, as a load from there is.
    fn dimensions(
        &mut self,
        texture: Texture,
        level: Option<Operand>,
        text: ExprId,
    ) -> Result<Lanes> {
        let (zero, count) = (self.int(Scalar::U32, 0), texture.view.levels.len() as u32);
        let level = self.scalar(level)?.map_or(zero, |level| self.as_index(level, text));
        Ok(self.formula(|this| {
            let size = this.by_level((texture, level), |this, level, _| {
                level.size[..texture.dimension.rank()]
                    .iter()
                    .map(|&extent| this.int(Scalar::U32, extent))
                    .collect()
            });
            if this.known(level).is_some_and(|known| known < count.into()) {
                return size.into();
            }
            let access = (texture, Action::Read, text);
            size.into_iter()
                .map(|extent| this.step_along(access, ("level", count, 0), [extent, level]))
                .collect()
        }))
    }
}
