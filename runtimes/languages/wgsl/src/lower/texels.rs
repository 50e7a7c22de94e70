//! The conversions between a texel's bits and the four numbers that a shader sees, by WGSL's transfer functions.

use ruda_test_engine::program::{Op, Scalar};
use ruda_test_texels::{Channels, Encoding, TexelFormat};

use super::Lowerer;
use super::value::Lane;

/// Red, green, blue and alpha.
pub(super) type Color = [Lane; 4];

const ALPHA: usize = 3;
/// The bits of an f16 below its sign.
const HALF_BITS: u32 = 15;
/// A shared exponent has a bias of 15, and its mantissas have 9 bits. f32 has a bias of 127, above 23 bits.
const SHARED_TO_F32_BIAS: f64 = 127.0 - 15.0 - 9.0;
const F32_FRACTION_BITS: f64 = 23.0;

/// The sRGB curve of IEC 61966-2-1: a line of this slope up to this encoded value, and then a power with this offset.
const SRGB_SLOPE: f64 = 12.92;
const SRGB_KNEE: f64 = 0.04045;
const SRGB_OFFSET: f64 = 0.055;
const SRGB_POWER: f64 = 2.4;

/// Whether its channels are bits of one word, and not scalars of their own.
fn is_packed(channels: Channels) -> bool {
    !channels.bits[0].is_multiple_of(8)
}

/// The type and the count of the scalars that hold a texel in memory.
pub(super) fn stored_as(format: TexelFormat) -> (Scalar, usize) {
    let channels = Channels::of(format);
    if is_packed(channels) {
        return (Scalar::U32, 1);
    }
    let [narrow, half, whole] = match channels.encoding {
        Encoding::Float => [Scalar::F16, Scalar::F16, Scalar::F32],
        Encoding::Snorm | Encoding::Sint => [Scalar::I8, Scalar::I16, Scalar::I32],
        _ => [Scalar::U8, Scalar::U16, Scalar::U32],
    };
    let ty = match channels.bits[0] {
        8 => narrow,
        16 => half,
        _ => whole,
    };
    (ty, channels.bits.len())
}

/// The greatest integer of a channel.
fn greatest(encoding: Encoding, bits: u32) -> f64 {
    let is_signed = matches!(encoding, Encoding::Snorm | Encoding::Sint);
    ((1u64 << (bits - u32::from(is_signed))) - 1) as f64
}

/// For each channel, the bits that lie below it and its own.
fn places(channels: Channels) -> impl Iterator<Item = (u32, u32)> {
    channels.bits.iter().scan(0, |end, &bits| Some((std::mem::replace(end, *end + bits), bits)))
}

impl Lowerer<'_> {
    /// The colour of a texel that was loaded as these scalars. A channel that it lacks is 0, or 1 for alpha.
    pub(super) fn decode(&mut self, format: TexelFormat, stored: &[Lane]) -> Color {
        let channels @ Channels { encoding, bits, .. } = Channels::of(format);
        let mut fields = stored.to_vec();
        if is_packed(channels) {
            fields = Vec::from_iter(places(channels).map(|(below, bits)| {
                let shifted = self.with(Op::ShiftRight, stored[0], below.into());
                self.with(Op::And, shifted, greatest(Encoding::Uint, bits))
            }));
        }
        let shared = fields.pop_if(|_| encoding == Encoding::SharedExponent).map(|exponent| {
            let biased = self.with(Op::Add, exponent, SHARED_TO_F32_BIAS);
            Lane { ty: Scalar::F32, ..self.with(Op::ShiftLeft, biased, F32_FRACTION_BITS) }
        });
        let mut numbers = Vec::from_iter(fields.into_iter().enumerate().map(|(at, field)| {
            let number = self.decode_channel(encoding, bits[at], field);
            match shared {
                Some(scale) => self.op(Op::Mul, [number, scale]),
                None if encoding == Encoding::Srgb && at != ALPHA => self.linear_of(number),
                None => number,
            }
        }));
        if channels.is_blue_first {
            numbers.swap(0, 2);
        }
        std::array::from_fn(|at| {
            numbers.get(at).copied().unwrap_or_else(|| self.int(numbers[0].ty, at == ALPHA))
        })
    }

    fn decode_channel(&mut self, encoding: Encoding, bits: u32, field: Lane) -> Lane {
        match encoding {
            Encoding::Uint => self.cast(field, Scalar::U32),
            Encoding::Sint => self.cast(field, Scalar::I32),
            Encoding::Float if bits < HALF_BITS => {
                let half = self.with(Op::ShiftLeft, field, (HALF_BITS - bits).into());
                self.cast(Lane { ty: Scalar::F16, ..half }, Scalar::F32)
            }
            Encoding::Float | Encoding::SharedExponent => self.cast(field, Scalar::F32),
            Encoding::Unorm | Encoding::Srgb | Encoding::Snorm => {
                let number = self.cast(field, Scalar::F32);
                let share = self.with(Op::Div, number, greatest(encoding, bits));
                if encoding == Encoding::Snorm { self.with(Op::Max, share, -1.0) } else { share }
            }
        }
    }

    /// The scalars that hold a colour. No format with a shared exponent can be written.
    pub(super) fn encode(&mut self, format: TexelFormat, color: &[Lane]) -> Vec<Lane> {
        let (channels, (ty, _), mut color) =
            (Channels::of(format), stored_as(format), color.to_vec());
        if channels.is_blue_first {
            color.swap(0, 2);
        }
        let fields = Vec::from_iter(places(channels).enumerate().map(|(at, (below, bits))| {
            let is_curved = channels.encoding == Encoding::Srgb && at != ALPHA;
            let number = if is_curved { self.srgb_of(color[at]) } else { color[at] };
            let field = self.encode_channel(channels.encoding, bits, number);
            let field = self.cast(field, ty);
            if is_packed(channels) { self.with(Op::ShiftLeft, field, below.into()) } else { field }
        }));
        if is_packed(channels) { vec![self.fold(Op::Or, &fields)] } else { fields }
    }

    fn encode_channel(&mut self, encoding: Encoding, bits: u32, number: Lane) -> Lane {
        let most = greatest(encoding, bits);
        match encoding {
            Encoding::Float if bits < HALF_BITS => {
                let positive = self.with(Op::Max, number, 0.0);
                let half = Lane { ty: Scalar::U32, ..self.cast(positive, Scalar::F16) };
                let unsigned = self.with(Op::And, half, greatest(Encoding::Uint, HALF_BITS));
                self.with(Op::ShiftRight, unsigned, (HALF_BITS - bits).into())
            }
            Encoding::Float | Encoding::SharedExponent => number,
            Encoding::Uint | Encoding::Sint if bits == u32::BITS => number,
            Encoding::Uint => self.with(Op::Min, number, most),
            Encoding::Sint => self.clamp(number, -most - 1.0, most),
            Encoding::Unorm | Encoding::Srgb | Encoding::Snorm => {
                let least = if encoding == Encoding::Snorm { -1.0 } else { 0.0 };
                let clamped = self.clamp(number, least, 1.0);
                let scaled = self.with(Op::Mul, clamped, most);
                self.op(Op::Round, [scaled])
            }
        }
    }

    fn linear_of(&mut self, srgb: Lane) -> Lane {
        let (is_dark, dark) =
            (self.with(Op::LessOrEqual, srgb, SRGB_KNEE), self.with(Op::Div, srgb, SRGB_SLOPE));
        let raised = self.with(Op::Add, srgb, SRGB_OFFSET);
        let base = self.with(Op::Div, raised, 1.0 + SRGB_OFFSET);
        let bright = self.with(Op::Pow, base, SRGB_POWER);
        self.select(is_dark, dark, bright)
    }

    fn srgb_of(&mut self, linear: Lane) -> Lane {
        let is_dark = self.with(Op::LessOrEqual, linear, SRGB_KNEE / SRGB_SLOPE);
        let (dark, root) =
            (self.with(Op::Mul, linear, SRGB_SLOPE), self.with(Op::Pow, linear, 1.0 / SRGB_POWER));
        let scaled = self.with(Op::Mul, root, 1.0 + SRGB_OFFSET);
        let bright = self.with(Op::Sub, scaled, SRGB_OFFSET);
        self.select(is_dark, dark, bright)
    }
}
