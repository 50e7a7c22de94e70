//! Sampling and gathering, as Vulkan's chapter on image operations defines them.
//!
//! Coordinates stay floats until they are inside the texture, so a sample never overruns. The weights have f32's precision, where a
//! card has about 8 bits.

use naga::{Expression, SampleLevel};
use ruda_test_engine::program::{ExprId, Function, Op, Scalar};
use ruda_test_texels::{AddressMode, Compare, FACES, Filter, Sampler};

use super::Lowerer;
use super::texels::Color;
use super::textures::Texture;
use super::value::{Lane, Lanes, Value};
use crate::error::{Result, unsupported};

/// The corners of a square that a gather gives, in its order.
const GATHERED: [usize; 4] = [0b10, 0b11, 0b01, 0b00];

/// One call, with all that is the same for each texel that it reads.
struct Call<'a> {
    texture: Texture<'a>,
    sampler: Sampler,
    text: ExprId,
    /// From 0 to 1 on each filtered axis.
    point: Vec<Lane>,
    /// In texels, or empty.
    offset: Vec<Lane>,
    /// The slice, or for a cube that of its first face.
    layer: Lane,
    face: Option<Lane>,
    reference: Option<Lane>,
}

/// The level that each unit reads.
struct Level {
    start: Lane,
    size: [Lane; 3],
}

fn border(mode: AddressMode) -> Option<[u8; 4]> {
    match mode {
        AddressMode::TransparentBorder => Some([0; 4]),
        AddressMode::BlackBorder => Some([0, 0, 0, 1]),
        AddressMode::WhiteBorder => Some([1; 4]),
        _ => None,
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn sample(&mut self, expression: &Expression) -> Result<(Lanes, ExprId)> {
        let &Expression::ImageSample {
            image,
            sampler,
            gather,
            coordinate,
            array_index,
            offset,
            level,
            depth_ref,
            clamp_to_edge,
        } = expression
        else {
            return self.unknown();
        };
        let levels = match level {
            SampleLevel::Zero => [None; 2],
            SampleLevel::Exact(level) => [Some(level), None],
            SampleLevel::Gradient { x, y } => [Some(x), Some(y)],
            SampleLevel::Auto | SampleLevel::Bias(_) => return self.unknown(),
        };
        let operands = [Some(image), Some(sampler), Some(coordinate), array_index, depth_ref];
        let text = self.begin_call(operands.into_iter().chain(levels).chain([offset]))?;
        let (texture, Value::Sampler(position)) = (self.texture(image)?, self.value(sampler)?)
        else {
            return self.unknown();
        };
        let mut sampler = self.plan.samplers[position];
        if clamp_to_edge || texture.dimension.is_cube() {
            sampler.address_modes = [AddressMode::ClampToEdge; 3];
        }
        let (mut point, mut face) = (self.lanes(coordinate)?.to_vec(), None);
        let offset = offset.map(|offset| self.lanes(offset)).transpose()?.unwrap_or_default();
        let (layer, reference) = (self.scalar(array_index)?, self.scalar(depth_ref)?);
        let lanes = self.formula(|this| {
            if texture.dimension.is_cube() {
                let projected = this.project(&point);
                (face, point) = (Some(projected.0), projected.1);
            }
            let offset = this.each([&offset], |this, [by]| this.cast(by, Scalar::F32));
            let layer = this.layer(texture, layer);
            let call = Call { texture, sampler, text, point, offset, layer, face, reference };
            Ok(match gather {
                Some(channel) => this.gather_texels(&call, channel as usize),
                None => {
                    let level = this.level_of_detail(texture, level)?;
                    this.filter_levels(&call, level)[..if texture.is_depth { 1 } else { 4 }]
                        .to_vec()
                }
            })
        })?;
        Ok((lanes.into(), text))
    }

    /// The first slice of a layer, as an f32. WGSL clamps the layer of a sample.
    fn layer(&mut self, texture: Texture, layer: Option<Lane>) -> Lane {
        let Some(layer) = layer else { return self.float(Scalar::F32, 0.0) };
        let slices = if texture.dimension.is_cube() { FACES } else { 1 };
        let (layer, count) =
            (self.cast(layer, Scalar::F32), texture.view.levels[0].size[2] / slices);
        let inside = self.clamp(layer, 0.0, f64::from(count) - 1.0);
        self.with(Op::Mul, inside, slices.into())
    }

    fn level_of_detail(&mut self, texture: Texture, level: SampleLevel) -> Result<Lane> {
        Ok(match level {
            SampleLevel::Exact(level) => {
                let level = self.lanes(level)?[0];
                self.cast(level, Scalar::F32)
            }
            SampleLevel::Gradient { .. } if texture.dimension.is_cube() => {
                return unsupported(format!(
                    "`textureSampleGrad` of a cube, at {}",
                    self.location()
                ));
            }
            SampleLevel::Gradient { x, y } => {
                let size = texture.view.levels[0]
                    .size
                    .map(|extent| self.float(Scalar::F32, extent.into()));
                let squares = [self.lanes(x)?, self.lanes(y)?].map(|slope| {
                    let texels = self
                        .each([&slope, &size[..slope.len()]], |this, both| this.op(Op::Mul, both));
                    self.dot(&texels, &texels)
                });
                let longest = self.op(Op::Max, squares);
                let logarithm = self.apply(Function::Log, longest);
                self.with(Op::Mul, logarithm, std::f64::consts::LOG2_E / 2.0)
            }
            _ => self.float(Scalar::F32, 0.0),
        })
    }

    /// The level of this number, which is a whole f32.
    fn level(&mut self, texture: Texture, number: Lane) -> Level {
        let lanes = self.by_level((texture, number), |this, level, _| {
            let size = level.size.map(|extent| this.float(Scalar::F32, extent.into()));
            [this.int(Scalar::U32, level.start)].into_iter().chain(size).collect()
        });
        Level { start: lanes[0], size: [lanes[1], lanes[2], lanes[3]] }
    }

    fn filter_levels(&mut self, call: &Call, detail: Lane) -> Color {
        let Sampler { mag_filter, min_filter, mipmap_filter, lod_clamp: [least, most], .. } =
            call.sampler;
        let detail = self.clamp(detail, least.into(), most.into());
        let is_linear = match (mag_filter, min_filter) {
            (Filter::Linear, Filter::Nearest) => self.with(Op::LessOrEqual, detail, 0.0),
            (Filter::Nearest, Filter::Linear) => self.from(0.0, Op::Less, detail),
            (both, _) => self.int(Scalar::Bool, both == Filter::Linear),
        };
        let last = (call.texture.view.levels.len() - 1) as f64;
        let detail = self.clamp(detail, 0.0, last);
        if mipmap_filter == Filter::Nearest || last == 0.0 {
            let lowered = self.with(Op::Sub, detail, 0.5);
            let nearest = self.op(Op::Ceil, [lowered]);
            return self.filter_texels(call, nearest, is_linear);
        }
        let numbers = [Op::Floor, Op::Ceil].map(|op| self.op(op, [detail]));
        let (weight, colors) = (
            self.op(Op::Sub, [detail, numbers[0]]),
            numbers.map(|it| self.filter_texels(call, it, is_linear)),
        );
        self.blend(colors, weight)
    }

    fn filter_texels(&mut self, call: &Call, number: Lane, is_linear: Lane) -> Color {
        let level = self.level(call.texture, number);
        let (first, weights) = self.footprint(call, &level, is_linear);
        if self.known(is_linear) == Some(0.0) {
            return self.tap(call, &level, &first, 0);
        }
        let mut colors = Vec::from_iter(
            (0..1 << first.len()).map(|corner| self.tap(call, &level, &first, corner)),
        );
        for weight in weights {
            colors = colors.chunks(2).map(|pair| self.blend([pair[0], pair[1]], weight)).collect();
        }
        colors[0]
    }

    fn gather_texels(&mut self, call: &Call, channel: usize) -> Vec<Lane> {
        let (zero, always) = (self.float(Scalar::F32, 0.0), self.int(Scalar::Bool, true));
        let level = self.level(call.texture, zero);
        let (first, _) = self.footprint(call, &level, always);
        GATHERED.map(|corner| self.tap(call, &level, &first, corner)[channel]).into()
    }

    /// On each axis, the first texel that a filter reads, and the weight of the one after it.
    fn footprint(&mut self, call: &Call, level: &Level, is_linear: Lane) -> (Vec<Lane>, Vec<Lane>) {
        let along = |(axis, &share): (usize, &Lane)| {
            let mut texels = self.op(Op::Mul, [share, level.size[axis]]);
            if let Some(&by) = call.offset.get(axis) {
                texels = self.op(Op::Add, [texels, by]);
            }
            let (from_centre, nearest) =
                (self.with(Op::Sub, texels, 0.5), self.op(Op::Floor, [texels]));
            let place = self.select(is_linear, from_centre, nearest);
            let first = self.op(Op::Floor, [place]);
            (first, self.op(Op::Sub, [place, first]))
        };
        call.point.iter().enumerate().map(along).unzip()
    }

    /// The first colour, moved towards the second. A colour with no weight plays no part, even if it is infinite or unwritten.
    fn blend(&mut self, [first, second]: [Color; 2], weight: Lane) -> Color {
        let (rest, is_first) = (self.from(1.0, Op::Sub, weight), self.with(Op::Equal, weight, 0.0));
        std::array::from_fn(|at| {
            let blended = self.dot(&[first[at], second[at]], &[rest, weight]);
            self.select(is_first, first[at], blended)
        })
    }

    /// One texel of a footprint. Each bit of `corner` says whether it is the second on that axis.
    fn tap(&mut self, call: &Call, level: &Level, first: &[Lane], corner: usize) -> Color {
        let step =
            |(axis, &at): (usize, &Lane)| self.with(Op::Add, at, (corner >> axis & 1) as f64);
        let (mut texel, mut layer) =
            (Vec::from_iter(first.iter().enumerate().map(step)), call.layer);
        if let Some(face) = call.face {
            let (face, across) = self.across_edge(face, &texel, level.size[0]);
            (layer, texel) = (self.op(Op::Add, [layer, face]), across);
        }
        let (mut position, mut borders) = (self.cast(layer, Scalar::U32), Vec::new());
        for (axis, &at) in texel.iter().enumerate().rev() {
            let (mode, extent) = (call.sampler.address_modes[axis], level.size[axis]);
            let inside = self.wrap(mode, at, extent);
            borders.extend(border(mode).map(|color| (self.op(Op::NotEqual, [inside, at]), color)));
            let [inside, extent] = [inside, extent].map(|whole| self.cast(whole, Scalar::U32));
            let before = self.op(Op::Mul, [position, extent]);
            position = self.op(Op::Add, [before, inside]);
        }
        let position = self.op(Op::Add, [position, level.start]);
        let mut color = self.fetch(call.texture, position, call.text);
        for (is_outside, border) in borders {
            color = std::array::from_fn(|at| {
                let channel = self.int(color[at].ty, border[at]);
                self.select(is_outside, channel, color[at])
            });
        }
        match call.reference.zip(call.sampler.compare) {
            Some((reference, compare)) => [self.compare(compare, reference, color[0]); 4],
            None => color,
        }
    }

    /// The texel from 0 to under `extent` that a whole coordinate stands for.
    fn wrap(&mut self, mode: AddressMode, at: Lane, extent: Lane) -> Lane {
        let last = self.with(Op::Sub, extent, 1.0);
        let at = match mode {
            AddressMode::Repeat => self.op(Op::ModFloor, [at, extent]),
            AddressMode::MirrorRepeat => {
                let period = self.op(Op::Add, [extent, extent]);
                let forwards = self.op(Op::ModFloor, [at, period]);
                let end = self.op(Op::Add, [last, extent]);
                let backwards = self.op(Op::Sub, [end, forwards]);
                self.op(Op::Min, [forwards, backwards])
            }
            _ => at,
        };
        // This also takes a NaN to 0.
        let raised = self.with(Op::Max, at, 0.0);
        self.op(Op::Min, [raised, last])
    }

    fn compare(&mut self, compare: Compare, reference: Lane, depth: Lane) -> Lane {
        let holds = match compare {
            Compare::Never | Compare::Always => self.int(Scalar::Bool, compare == Compare::Always),
            Compare::Less => self.op(Op::Less, [reference, depth]),
            Compare::LessEqual => self.op(Op::LessOrEqual, [reference, depth]),
            Compare::Greater => self.op(Op::Less, [depth, reference]),
            Compare::GreaterEqual => self.op(Op::LessOrEqual, [depth, reference]),
            Compare::Equal => self.op(Op::Equal, [reference, depth]),
            Compare::NotEqual => self.op(Op::NotEqual, [reference, depth]),
        };
        self.cast(holds, Scalar::F32)
    }
}
