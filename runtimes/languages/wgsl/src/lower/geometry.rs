//! The builtin functions of whole vectors and matrices. A matrix's lanes are its columns in turn.

use naga::MathFunction;
use ruda_test_engine::program::Op;

use super::Lowerer;
use super::value::Lane;

impl Lowerer<'_> {
    fn zip(&mut self, op: Op, a: &[Lane], b: &[Lane]) -> Vec<Lane> {
        self.each([a, b], |this, pair| this.op(op, pair))
    }

    pub(super) fn dot(&mut self, a: &[Lane], b: &[Lane]) -> Lane {
        let products = self.zip(Op::Mul, a, b);
        self.fold(Op::Add, &products)
    }

    fn magnitude(&mut self, x: &[Lane]) -> Lane {
        if let &[only] = x {
            return self.op(Op::Abs, [only]);
        }
        let squares = self.dot(x, x);
        self.op(Op::Sqrt, [squares])
    }

    /// `a × b`, where `a` has `inner` columns. A vector is a row on the left, and a column on the right.
    pub(super) fn product(&mut self, a: &[Lane], b: &[Lane], inner: usize) -> Vec<Lane> {
        let rows = transposed(a, inner);
        let pairs =
            b.chunks(inner).flat_map(|column| rows.chunks(inner).map(move |row| (row, column)));
        pairs.map(|(row, column)| self.dot(row, column)).collect()
    }

    /// The determinant of a square matrix, by cofactors along the first row.
    fn determinant(&mut self, matrix: &[Lane], side: usize) -> Lane {
        if side == 1 {
            return matrix[0];
        }
        let mut total = None;
        for left_out in 0..side {
            let others = matrix.chunks(side).enumerate().filter(|&(at, _)| at != left_out);
            let minor = Vec::from_iter(others.flat_map(|(_, column)| column[1..].iter().copied()));
            let minor = self.determinant(&minor, side - 1);
            let term = self.op(Op::Mul, [matrix[left_out * side], minor]);
            let op = [Op::Add, Op::Sub][left_out % 2];
            total = Some(total.map_or(term, |total| self.op(op, [total, term])));
        }
        total.unwrap_or(matrix[0])
    }

    /// Lowers `function` if it acts on whole vectors or matrices. `columns` is the count of columns in the first argument.
    pub(super) fn geometry(
        &mut self,
        function: MathFunction,
        [a, b, c, _]: [&[Lane]; 4],
        columns: usize,
    ) -> Option<Vec<Lane>> {
        use MathFunction::*;
        Some(match function {
            Dot => vec![self.dot(a, b)],
            Length => vec![self.magnitude(a)],
            Transpose => transposed(a, columns),
            Determinant => vec![self.determinant(a, columns)],
            Distance => {
                let apart = self.zip(Op::Sub, a, b);
                vec![self.magnitude(&apart)]
            }
            Normalize => {
                let length = self.magnitude(a);
                self.zip(Op::Div, a, &[length])
            }
            Cross => {
                let turned = |x: &[Lane], by: usize| [0, 1, 2].map(|at| x[(at + by) % 3]);
                let [first, second] =
                    [1, 2].map(|by| self.zip(Op::Mul, &turned(a, by), &turned(b, 3 - by)));
                self.zip(Op::Sub, &first, &second)
            }
            FaceForward => {
                let cosine = self.dot(b, c);
                let faces = self.with(Op::Less, cosine, 0.0);
                self.each([a], |this, [lane]| {
                    let negated = this.op(Op::Neg, [lane]);
                    this.select(faces, lane, negated)
                })
            }
            Reflect => {
                let cosine = self.dot(b, a);
                let twice = self.from(2.0, Op::Mul, cosine);
                let along = self.zip(Op::Mul, &[twice], b);
                self.zip(Op::Sub, a, &along)
            }
            Refract => self.refract(a, b, c[0]),
            _ => return None,
        })
    }

    fn refract(&mut self, incident: &[Lane], normal: &[Lane], ratio: Lane) -> Vec<Lane> {
        let cosine = self.dot(normal, incident);
        let square = self.op(Op::Mul, [cosine, cosine]);
        let rest = self.from(1.0, Op::Sub, square);
        let scaled = self.fold(Op::Mul, &[ratio, ratio, rest]);
        let k = self.from(1.0, Op::Sub, scaled);
        let terms = [self.op(Op::Mul, [ratio, cosine]), self.op(Op::Sqrt, [k])];
        let along = self.op(Op::Add, terms);
        let (first, second) =
            (self.zip(Op::Mul, &[ratio], incident), self.zip(Op::Mul, &[along], normal));
        let (bent, is_reflected) =
            (self.zip(Op::Sub, &first, &second), self.with(Op::Less, k, 0.0));
        let zero = self.float(k.ty, 0.0);
        self.each([&bent], |this, [lane]| this.select(is_reflected, zero, lane))
    }
}

fn transposed(matrix: &[Lane], columns: usize) -> Vec<Lane> {
    let rows = matrix.len() / columns;
    (0..matrix.len()).map(|at| matrix[at % columns * rows + at / columns]).collect()
}
