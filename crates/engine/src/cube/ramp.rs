//! Values that are held once for a whole cube.
//!
//! Most integers in a kernel are the same for every unit, or rise evenly with its position. Such a
//! value is a [`Ramp`], and arithmetic on it takes the same time for 1,024 units as for one.
//!
//! Collange, Defour and Zhang call such values uniform and affine vectors ("Dynamic Detection of Uniform and Affine
//! Vectors in GPGPU Computations", 2009). A result that is no exact ramp is computed unit by unit, so nothing is missed.

use crate::program::{Op, Scalar};

/// The units of a cube as lines of equal width.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Grid {
    pub width: u32,
    pub lines: u32,
}

impl Grid {
    /// The lines run along the first axis that has more than one unit.
    #[inline]
    pub fn of(cube_dim: [u32; 3]) -> Self {
        let width = cube_dim.into_iter().find(|&extent| extent > 1).unwrap_or(1);
        Self { width, lines: cube_dim.iter().product::<u32>() / width }
    }
}

/// The word `first + column * across + line * down` for each unit, with no overflow.
///
/// A step is 0 along an axis of one unit, so a ramp is uniform just if `first` equals `last`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ramp {
    pub first: u32,
    pub across: u32,
    pub down: u32,
    /// The last unit's word, which is the greatest.
    pub last: u32,
}

/// How a register is held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Ramp(Ramp),
    /// 1 for the units below this one, and 0 for the rest.
    Below(u32),
    /// A word for each unit.
    Row,
}

impl Ramp {
    #[inline(always)]
    pub(crate) const fn uniform(word: u32) -> Self {
        Self { first: word, across: 0, down: 0, last: word }
    }

    #[inline(always)]
    pub fn is_uniform(self) -> bool {
        self.first == self.last
    }

    /// The ramp that has these words, if there is one.
    #[inline]
    pub(crate) fn fit(grid: Grid, words: &[u32]) -> Option<Self> {
        let (first, width) = (words[0], grid.width as usize);
        let step = |unit: usize| words.get(unit).map_or(Some(0), |word| word.checked_sub(first));
        let ramp = Self { first, across: step(1)?, down: step(width)?, last: *words.last()? };
        let is_even = |(line, words): (u64, &[u32])| {
            let start = u64::from(first) + line * u64::from(ramp.down);
            (0u64..)
                .zip(words)
                .all(|(at, &word)| start + at * u64::from(ramp.across) == u64::from(word))
        };
        (0..).zip(words.chunks(width)).all(is_even).then_some(ramp)
    }

    /// Whether it rises by `across` from each unit to the next, also from line to line.
    #[inline(always)]
    pub(crate) fn is_straight(self, grid: Grid) -> bool {
        grid.lines == 1 || u64::from(self.down) == u64::from(self.across) * u64::from(grid.width)
    }

    #[inline(always)]
    pub(crate) fn plus(self, other: Self) -> Option<Self> {
        let last = self.last.checked_add(other.last)?;
        Some(Self { last, ..self.zip(other, u32::wrapping_add) })
    }

    #[inline(always)]
    fn zip(self, other: Self, join: impl Fn(u32, u32) -> u32) -> Self {
        Self {
            first: join(self.first, other.first),
            across: join(self.across, other.across),
            down: join(self.down, other.down),
            last: join(self.last, other.last),
        }
    }

    #[inline(always)]
    pub(super) fn minus(self, other: Self) -> Option<Self> {
        let rises =
            self.first >= other.first && self.across >= other.across && self.down >= other.down;
        rises.then(|| self.zip(other, u32::wrapping_sub))
    }

    #[inline(always)]
    pub(crate) fn times(self, factor: u32) -> Option<Self> {
        self.last.checked_mul(factor)?;
        Some(self.zip(self, |word, _| word.wrapping_mul(factor)))
    }

    /// The quotient and the remainder, if the quotient is the same along each line.
    #[inline(always)]
    fn divided(self, divisor: u32, grid: Grid) -> Option<[Self; 2]> {
        let (first, rest) = (self.first.checked_div(divisor)?, self.first % divisor);
        let quotient = if rest + (self.last - self.first) < divisor {
            Self::uniform(first)
        } else if rest + self.across * (grid.width - 1) < divisor
            && self.down.is_multiple_of(divisor)
        {
            Self { first, across: 0, down: self.down / divisor, last: self.last / divisor }
        } else if self.across.is_multiple_of(divisor) && self.down.is_multiple_of(divisor) {
            self.zip(self, |word, _| word / divisor)
        } else {
            return None;
        };
        Some([quotient, self.minus(quotient.times(divisor)?)?])
    }

    /// `self < other`.
    #[inline(always)]
    pub(super) fn less(self, other: Self, grid: Grid) -> Option<Form> {
        if self.last < other.first || self.first >= other.last {
            return Some(Form::Ramp(Self::uniform((self.last < other.first).into())));
        }
        (other.is_uniform() && self.is_straight(grid)).then(|| match self.across {
            1 => Form::Below(other.first - self.first),
            across => Form::Below((other.first - self.first).div_ceil(across)),
        })
    }

    /// The result of an integer operation, if it is exact and needs no row.
    #[inline(always)]
    pub(crate) fn apply(op: Op, ty: Scalar, a: Self, b: Self, grid: Grid) -> Option<Form> {
        let greatest = if ty == Scalar::I32 { i32::MAX as u32 } else { u32::MAX };
        if a.last | b.last > greatest {
            return None;
        }
        let word = b.is_uniform().then_some(b.first);
        let ramp = match op {
            Op::Add => a.plus(b)?,
            Op::Sub => a.minus(b)?,
            Op::Mul if b.is_uniform() => a.times(b.first)?,
            Op::Mul if a.is_uniform() => b.times(a.first)?,
            Op::ShiftLeft => a.times(1u32.checked_shl(word?)?)?,
            Op::Div => a.divided(word?, grid)?[0],
            Op::ShiftRight => a.divided(1u32.checked_shl(word?)?, grid)?[0],
            Op::Rem => a.divided(word?, grid)?[1],
            Op::And => a.divided(word?.checked_add(1).filter(|n| n.is_power_of_two())?, grid)?[1],
            Op::Min if a.last <= b.first => a,
            Op::Max if a.first >= b.last => a,
            Op::Less => return a.less(b, grid),
            Op::LessOrEqual => return a.less(b.plus(Self::uniform(1))?, grid),
            Op::Equal if word == Some(a.first) => return a.less(b.plus(Self::uniform(1))?, grid),
            _ => return None,
        };
        (ramp.last <= greatest).then_some(Form::Ramp(ramp))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{RngSeed, TestRunner};

    use super::*;
    use crate::alu;

    #[test]
    fn a_shortcut_gives_what_each_unit_would_compute() {
        use Op::*;
        let ops = [
            Add,
            Sub,
            Mul,
            ShiftLeft,
            Div,
            ShiftRight,
            Rem,
            And,
            Min,
            Max,
            Less,
            LessOrEqual,
            Equal,
        ];
        let word = || prop_oneof![6 => 0..9u32, 1 => Just(31), 1 => Just(i32::MAX as u32 - 2), 1 => Just(u32::MAX - 9)];
        let step = || prop_oneof![3 => Just(0), 3 => 1..9u32, 1 => Just(1 << 28)];
        let config = ProptestConfig {
            cases: 3000,
            rng_seed: RngSeed::Fixed(0),
            failure_persistence: None,
            ..Default::default()
        };
        let (shortcuts, ramp) = (std::cell::Cell::new(0), || (word(), step(), step()));
        let result =
            TestRunner::new(config).run(&([ramp(), ramp()], 1..5u32, 1..4u32), |(ramps, x, y)| {
                let grid = Grid::of([x, y, 1]);
                let words = |first: u32, across: u32, down: u32| {
                    let at = |unit: u32| {
                        first.wrapping_add(unit % grid.width * across + unit / grid.width * down)
                    };
                    Vec::from_iter((0..x * y).map(at))
                };
                let rows = ramps.map(|(first, across, down)| words(first, across, down));
                let [Some(a), Some(b)] = rows.each_ref().map(|row| Ramp::fit(grid, row)) else {
                    return Ok(());
                };
                for (op, ty) in ops
                    .into_iter()
                    .flat_map(|op| [Scalar::U32, Scalar::I32, Scalar::U64].map(|ty| (op, ty)))
                {
                    let got = match Ramp::apply(op, ty, a, b, grid) {
                        Some(Form::Ramp(ramp)) => {
                            let row = words(ramp.first, ramp.across, ramp.down);
                            prop_assert_eq!(Ramp::fit(grid, &row), Some(ramp));
                            row
                        }
                        Some(Form::Below(count)) => {
                            (0..x * y).map(|unit| (unit < count).into()).collect()
                        }
                        _ => continue,
                    };
                    shortcuts.set(shortcuts.get() + 1);
                    for ((&a, &b), got) in rows[0].iter().zip(&rows[1]).zip(got) {
                        prop_assert_eq!(
                            alu::single(op, ty, [a, b, b].map(u64::from)),
                            u64::from(got),
                            "{} {}",
                            op,
                            ty
                        );
                    }
                }
                Ok(())
            });
        result.unwrap();
        assert!(shortcuts.get() > 30_000, "{shortcuts:?}");
    }
}
