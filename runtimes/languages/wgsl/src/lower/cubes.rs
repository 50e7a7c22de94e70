//! Cube maps: from a direction to a face and a point on it, and back. The faces are +x, -x, +y, -y, +z and -z.

use ruda_test_engine::program::{Op, Scalar};
use ruda_test_texels::FACES;

use super::Lowerer;
use super::value::Lane;

/// For each face, the axis and the sign of a direction that give the face's u, and those that give its v.
const ACROSS: [[(usize, f64); 2]; FACES as usize] = [
    [(2, -1.0), (1, -1.0)],
    [(2, 1.0), (1, -1.0)],
    [(0, 1.0), (2, 1.0)],
    [(0, 1.0), (2, -1.0)],
    [(0, 1.0), (1, -1.0)],
    [(0, -1.0), (1, -1.0)],
];

impl Lowerer<'_> {
    /// What `make` gives for each unit's face, which is an f32.
    fn by_face(
        &mut self,
        face: Lane,
        mut make: impl FnMut(&mut Self, usize) -> Vec<Lane>,
    ) -> Vec<Lane> {
        (1..ACROSS.len()).fold(make(self, 0), |earlier, number| {
            let (is_this, own) = (self.with(Op::Equal, face, number as f64), make(self, number));
            self.each([&own, &earlier], |this, [own, earlier]| this.select(is_this, own, earlier))
        })
    }

    /// The face that a direction meets, and the point there with u and v from 0 to 1.
    pub(super) fn project(&mut self, direction: &[Lane]) -> (Lane, Vec<Lane>) {
        let (mut face, mut longest) = (self.float(Scalar::F32, 0.0), self.float(Scalar::F32, 0.0));
        for (axis, &along) in direction.iter().enumerate() {
            let [forwards, backwards] =
                [0, 1].map(|side| self.float(Scalar::F32, (2 * axis + side) as f64));
            let (length, is_backwards) =
                (self.op(Op::Abs, [along]), self.with(Op::Less, along, 0.0));
            let (own, is_longest) = (
                self.select(is_backwards, backwards, forwards),
                self.op(Op::LessOrEqual, [longest, length]),
            );
            (face, longest) =
                (self.select(is_longest, own, face), self.op(Op::Max, [longest, length]));
        }
        let across = self.by_face(face, |this, face| {
            ACROSS[face].map(|(axis, sign)| this.with(Op::Mul, direction[axis], sign / 2.0)).into()
        });
        let point = self.each([&across], |this, [half]| {
            let centred = this.op(Op::Div, [half, longest]);
            this.with(Op::Add, centred, 0.5)
        });
        (face, point)
    }

    /// The face and the texel that stand for one which may lie just past an edge of `face`. So a filter has no seam.
    pub(super) fn across_edge(
        &mut self,
        face: Lane,
        texel: &[Lane],
        side: Lane,
    ) -> (Lane, Vec<Lane>) {
        // The cube is scaled to reach from -side to side, so that each centre is a whole number.
        let centre = self.each([texel], |this, [index]| {
            let twice = this.with(Op::Mul, index, 2.0);
            let odd = this.with(Op::Add, twice, 1.0);
            this.op(Op::Sub, [odd, side])
        });
        let direction = self.by_face(face, |this, face| {
            let mut direction =
                vec![this.with(Op::Mul, side, if face % 2 == 0 { 1.0 } else { -1.0 }); 3];
            for ((axis, sign), &along) in ACROSS[face].into_iter().zip(&centre) {
                direction[axis] = this.with(Op::Mul, along, sign);
            }
            direction
        });
        let (face, point) = self.project(&direction);
        let texel = self.each([&point], |this, [share]| {
            let scaled = this.op(Op::Mul, [share, side]);
            this.op(Op::Floor, [scaled])
        });
        (face, texel)
    }
}
