//! The builtin functions on bits, and those that pack vectors into a word.

use naga::MathFunction;
use ruda_test_engine::program::{Op, Scalar};

use super::Lowerer;
use super::value::Lane;

impl Lowerer<'_> {
    /// Packs lanes into equal parts of one 32-bit word, with the first lane in the lowest bits.
    fn pack(&mut self, lanes: &[Lane]) -> Vec<Lane> {
        let bits = u32::BITS / lanes.len() as u32;
        let parts = Vec::from_iter((0..).zip(lanes).map(|(at, &lane)| {
            let low =
                self.with(Op::And, Lane { ty: Scalar::U32, ..lane }, ((1 << bits) - 1).into());
            self.with(Op::ShiftLeft, low, (at * bits).into())
        }));
        vec![self.fold(Op::Or, &parts)]
    }

    /// The `count` parts of a word, each extended to `ty`.
    fn unpack(&mut self, word: Lane, count: u32, ty: Scalar) -> Vec<Lane> {
        let bits = u32::BITS / count;
        Vec::from_iter((1..=count).map(|at| {
            let top = self.with(Op::ShiftLeft, Lane { ty, ..word }, (u32::BITS - at * bits).into());
            self.with(Op::ShiftRight, top, (u32::BITS - bits).into())
        }))
    }

    pub(super) fn packing(
        &mut self,
        function: MathFunction,
        [a, b, ..]: [&[Lane]; 4],
    ) -> Option<Vec<Lane>> {
        use MathFunction::*;
        // The count of parts in a word, their type, and the integer that stands for 1.0 in a part.
        let (count, ty, one) = match function {
            Pack4x8snorm | Unpack4x8snorm | Unpack4xI8 | Dot4I8Packed => (4, Scalar::I32, 127.0),
            Pack2x16snorm | Unpack2x16snorm => (2, Scalar::I32, 32767.0),
            Pack2x16unorm | Unpack2x16unorm | Unpack2x16float => (2, Scalar::U32, 65535.0),
            _ => (4, Scalar::U32, 255.0),
        };
        let parts = match function {
            Pack4xI8 | Pack4xU8 => a.into(),
            Pack4xI8Clamp => self.each([a], |this, [lane]| this.clamp(lane, -128.0, 127.0)),
            Pack4xU8Clamp => self.each([a], |this, [lane]| this.with(Op::Min, lane, 255.0)),
            Pack2x16float => self.each([a], |this, [lane]| this.narrowed(lane)),
            Pack4x8snorm | Pack4x8unorm | Pack2x16snorm | Pack2x16unorm => {
                self.each([a], |this, [lane]| {
                    let clamped = this.clamp(lane, if ty.is_signed() { -1.0 } else { 0.0 }, 1.0);
                    let scaled = this.with(Op::Mul, clamped, one);
                    let raised = this.with(Op::Add, scaled, 0.5);
                    let whole = this.op(Op::Floor, [raised]);
                    this.cast(whole, ty)
                })
            }
            Unpack4xI8 | Unpack4xU8 => return Some(self.unpack(a[0], count, ty)),
            Dot4I8Packed | Dot4U8Packed => {
                let [a, b] = [a[0], b[0]].map(|word| self.unpack(word, count, ty));
                return Some(vec![self.dot(&a, &b)]);
            }
            Unpack2x16float | Unpack4x8snorm | Unpack4x8unorm | Unpack2x16snorm
            | Unpack2x16unorm => {
                let parts = self.unpack(a[0], count, ty);
                return Some(self.each([&parts], |this, [part]| {
                    if function == Unpack2x16float {
                        return this.cast(Lane { ty: Scalar::F16, ..part }, Scalar::F32);
                    }
                    let number = this.cast(part, Scalar::F32);
                    let share = this.with(Op::Div, number, one);
                    this.with(Op::Max, share, -1.0)
                }));
            }
            _ => return None,
        };
        Some(self.pack(&parts))
    }

    /// The offset and the count of a field of bits, cut to fit a type.
    fn field_of(&mut self, ty: Scalar, offset: Lane, count: Lane) -> [Lane; 2] {
        let offset = self.with(Op::Min, offset, ty.bits().into());
        let room = self.from(ty.bits().into(), Op::Sub, offset);
        [offset, self.op(Op::Min, [count, room])]
    }

    pub(super) fn bits(&mut self, function: MathFunction, [x, y, z, w]: [Lane; 4]) -> Option<Lane> {
        use MathFunction::*;
        let (width, zero) = (f64::from(x.ty.bits()), self.int(x.ty, 0));
        Some(match function {
            CountTrailingZeros => self.op(Op::TrailingZeros, [x]),
            CountLeadingZeros => self.op(Op::LeadingZeros, [x]),
            CountOneBits => self.op(Op::CountOnes, [x]),
            ReverseBits => self.op(Op::ReverseBits, [x]),
            FirstTrailingBit => {
                let from_one = self.op(Op::FirstSet, [x]);
                self.with(Op::Sub, from_one, 1.0)
            }
            // In a signed type, the leading bit is the first that differs from the sign bit.
            FirstLeadingBit => {
                let sign =
                    if x.ty.is_signed() { self.with(Op::ShiftRight, x, width - 1.0) } else { zero };
                let differing = self.op(Op::Xor, [x, sign]);
                let zeros = self.op(Op::LeadingZeros, [differing]);
                self.from(width - 1.0, Op::Sub, zeros)
            }
            ExtractBits => {
                let [offset, count] = self.field_of(x.ty, y, z);
                let rest = self.from(width, Op::Sub, count);
                let above = self.op(Op::Sub, [rest, offset]);
                let top = self.op(Op::ShiftLeft, [x, above]);
                let (field, is_empty) =
                    (self.op(Op::ShiftRight, [top, rest]), self.with(Op::Equal, count, 0.0));
                self.select(is_empty, zero, field)
            }
            InsertBits => {
                let [offset, count] = self.field_of(x.ty, z, w);
                let (ones, rest) =
                    (self.int(x.ty.unsigned(), -1), self.from(width, Op::Sub, count));
                let low = Lane { ty: x.ty, ..self.op(Op::ShiftRight, [ones, rest]) };
                let [mask, new] = [low, y].map(|bits| self.op(Op::ShiftLeft, [bits, offset]));
                let differing = self.op(Op::Xor, [x, new]);
                let flips = self.op(Op::And, [differing, mask]);
                let (inserted, is_empty) =
                    (self.op(Op::Xor, [x, flips]), self.with(Op::Equal, count, 0.0));
                self.select(is_empty, x, inserted)
            }
            _ => return None,
        })
    }
}
