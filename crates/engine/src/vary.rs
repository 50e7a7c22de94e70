//! Makes a program do what a GPU may do too, and the engine otherwise never or hardly ever does.
//!
//! A quotient or a function may be a step off, which matters where it is then cut to a whole number. And a random word
//! may have no bit set, or all. Both are found from the flow of values between registers, and not through memory.

use std::collections::{BTreeMap, HashMap};

use strum::{Display, EnumString};

use crate::program::{
    Builder, Function, Input, Instr, Number, Op, Position, Program, Reg, Scalar, SiteId, Use, Val,
};

/// How many operations back a word is followed, to see that it has been mixed.
const MIXING_DEPTH: usize = 6;
/// The bits of an f32 after its point.
const FRACTION: i128 = (1 << 23) - 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Variation {
    /// Each inexact operation that decides a whole number gives a step less, or a step more.
    RoundedDown,
    RoundedUp,
    /// The first unit's first draw at each place is the least word, or the greatest.
    LeastDraw,
    GreatestDraw,
    /// That draw is an ordinary word. This is the control: a test that fails under it depends on the exact draws.
    OtherDraw,
}

impl Variation {
    pub const ALL: [Self; 5] =
        [Self::RoundedDown, Self::RoundedUp, Self::LeastDraw, Self::GreatestDraw, Self::OtherDraw];

    pub fn is_draw(self) -> bool {
        !matches!(self, Self::RoundedDown | Self::RoundedUp)
    }
}

/// The instructions of a program that can be varied.
#[derive(Debug, Default)]
pub struct Variable {
    /// The inexact operations, each with whether it is part of a divisor, where rounding up lowers the result.
    roundings: BTreeMap<usize, bool>,
    /// The instructions that take a random word, each with that word and the least value that it can have.
    draws: BTreeMap<usize, (Val, i128)>,
}

/// Where each register is written.
struct Writers<'a> {
    program: &'a Program,
    by_register: Vec<Vec<usize>>,
    constants: HashMap<Val, u64>,
}

impl<'a> Writers<'a> {
    fn new(program: &'a Program) -> Self {
        Self { program, by_register: program.writers(), constants: program.constants() }
    }

    fn is_constant(&self, value: Val) -> bool {
        self.constants.contains_key(&value)
    }

    /// The operation that last gave a value before `at`, through any moves.
    fn latest(&self, mut value: Val, mut at: usize) -> Option<(usize, Op, [Val; 3])> {
        loop {
            let writers = &self.by_register[value.low.0 as usize];
            at = writers[writers.partition_point(|&writer| writer < at).checked_sub(1)?];
            match self.program.code[at] {
                Instr::Move { src, .. } | Instr::UndefineIf { src, .. } => value = src,
                Instr::Cast { from, to, src, .. } if from.is_integer() && to.is_integer() => {
                    value = src
                }
                Instr::Alu { op, ty, args, .. } if ty.is_integer() => return Some((at, op, args)),
                _ => return None,
            }
        }
    }

    /// Whether an exclusive or of two variables lies among the latest operations on a value.
    fn is_mixed(&self, value: Val, at: usize, depth: usize) -> bool {
        let Some((at, op, [a, b, _])) = self.latest(value, at).filter(|_| depth > 0) else {
            return false;
        };
        op == Op::Xor && !self.is_constant(a) && !self.is_constant(b)
            || [a, b].into_iter().any(|arg| self.is_mixed(arg, at, depth - 1))
    }

    /// Whether a value ends three rounds of `x ^= x << k` or `x ^= x >> k`. Such a generator never gives 0.
    fn is_xorshift(&self, value: Val, at: usize) -> bool {
        let round = |(value, at)| {
            let (at, Op::Xor, [a, b, _]) = self.latest(value, at)? else { return None };
            let is_shifted =
                |arg| matches!(self.latest(arg, at), Some((_, Op::ShiftLeft | Op::ShiftRight, _)));
            Some((if is_shifted(b) { a } else { Some(b).filter(|_| is_shifted(a))? }, at))
        };
        round((value, at)).and_then(round).and_then(round).is_some()
    }

    /// Goes back from a value that becomes a float, past what only fits it to a range. Gives what takes the whole word.
    fn draw(&self, mut value: Val, mut at: usize) -> Option<(usize, (Val, i128))> {
        use Op::{Add, And, Div, Max, Min, Or, Rem, ShiftRight, Sub};
        while let Some((
            earlier,
            And | Or | ShiftRight | Add | Sub | Min | Max | Rem | Div,
            [a, b, _],
        )) = self.latest(value, at)
            && (self.is_constant(a) || self.is_constant(b))
        {
            (value, at) = (if self.is_constant(b) { a } else { b }, earlier);
        }
        let least = self.is_xorshift(value, at).into();
        self.is_mixed(value, at, MIXING_DEPTH).then_some((at, (value, least)))
    }

    /// The inexact operations whose results reach these registers with no cut between.
    fn inexact(&self, cut: Vec<Reg>, has_exact_quotients: bool) -> BTreeMap<usize, bool> {
        let mut open = Vec::from_iter(cut.into_iter().map(|register| (register, false)));
        let (mut found, mut seen) = (BTreeMap::new(), vec![false; self.program.registers]);
        while let Some((Reg(register), divides)) = open.pop() {
            if std::mem::replace(&mut seen[register as usize], true) {
                continue;
            }
            for &at in &self.by_register[register as usize] {
                match self.program.code[at] {
                    Instr::Alu { op, ty, args, .. }
                        if ty.is_float() && !cuts(op) && !op.is_test() =>
                    {
                        let is_inexact = match op {
                            Op::Div | Op::Sqrt | Op::Function(Function::Recip) => {
                                !has_exact_quotients
                            }
                            op => matches!(op, Op::Function(_) | Op::Pow),
                        };
                        let is_folded = args.iter().all(|&arg| self.is_constant(arg));
                        found.extend(
                            (is_inexact && !is_folded && ty == Scalar::F32)
                                .then_some((at, divides)),
                        );
                        let is_divisor = |at| match op {
                            Op::Div => at == 1,
                            _ => {
                                matches!(op, Op::Function(Function::Recip | Function::InverseSqrt))
                            }
                        };
                        open.extend(
                            (0..op.arity()).map(|at| (args[at].low, divides != is_divisor(at))),
                        );
                    }
                    Instr::Cast { from, src, .. } if from.is_float() => {
                        open.push((src.low, divides))
                    }
                    Instr::Move { src, .. } | Instr::UndefineIf { src, .. } => {
                        open.push((src.low, divides))
                    }
                    Instr::Select { yes, no, .. } => {
                        open.extend([yes, no].map(|it| (it.low, divides)))
                    }
                    _ => {}
                }
            }
        }
        found
    }
}

fn cuts(op: Op) -> bool {
    matches!(op, Op::Floor | Op::Ceil | Op::Trunc | Op::Round)
}

impl Variable {
    /// Values must not share registers yet. On a device that `has_exact_quotients`, those and roots are rounded to nearest.
    pub fn of(program: &Program, has_exact_quotients: bool) -> Self {
        let (writers, mut cut, mut draws) = (Writers::new(program), Vec::new(), BTreeMap::new());
        let one = program.inputs.iter().find(|it| it.1 == Input::Constant(1f32.to_bits().into()));
        for (at, instr) in program.code.iter().enumerate() {
            match *instr {
                Instr::Alu { op, args, .. } if cuts(op) => cut.push(args[0].low),
                Instr::Cast { from, to, src, .. } if from.is_float() && to.is_integer() => {
                    cut.push(src.low)
                }
                Instr::Cast { from: Scalar::U32 | Scalar::U64, to, src, .. } if to.is_float() => {
                    draws.extend(writers.draw(src, at))
                }
                // Bits become the fraction of a float from 1 to 2.
                Instr::Alu { op: Op::Or, args: [a, b, _], .. }
                    if let Some(&(one, _)) = one
                        && (a == one || b == one) =>
                {
                    draws.extend(writers.draw(if a == one { b } else { a }, at))
                }
                _ => {}
            }
        }
        Self { roundings: writers.inexact(cut, has_exact_quotients), draws }
    }

    /// The instructions that a variation changes.
    pub fn changed_by(&self, variation: Variation) -> Vec<usize> {
        match variation.is_draw() {
            true => self.draws.keys().copied().collect(),
            false => self.roundings.keys().copied().collect(),
        }
    }

    /// `None` if the variation changes nothing.
    pub fn apply(&self, program: &Program, variation: Variation) -> Option<Program> {
        let changed = Some(self.changed_by(variation)).filter(|all| !all.is_empty())?;
        let mut are_first = Vec::new();
        let change = |builder: &mut Builder, at, instr| {
            if at == 0 && variation.is_draw() {
                let unit = builder.input(Scalar::U32, Input::Position(Position::Absolute, None));
                let zero = builder.constant(Scalar::U32, 0);
                let is_first = builder.alu(Op::Equal, Scalar::U32, &[unit, zero], SiteId(0));
                are_first.extend(changed.iter().map(|_| builder.copy_of(Scalar::Bool, is_first)));
            }
            Some(match changed.binary_search(&at) {
                Ok(number) if variation.is_draw() => {
                    forced(builder, instr, (self.draws[&at], are_first[number]), variation)
                }
                Ok(_) => nudged(
                    builder,
                    instr,
                    (variation == Variation::RoundedDown) != self.roundings[&at],
                ),
                Err(_) => instr,
            })
        };
        Builder::editing(program.clone(), change).finish().ok()
    }
}

/// Makes `instr` take a fixed word while `is_first` holds. Later draws stay random, so a loop that rejects this one ends.
fn forced(
    builder: &mut Builder,
    mut instr: Instr,
    ((word, least), is_first): ((Val, i128), Val),
    variation: Variation,
) -> Instr {
    let ty = if word.high.is_some() { Scalar::U64 } else { Scalar::U32 };
    let end = match variation {
        Variation::LeastDraw => least,
        Variation::GreatestDraw => ty.range().1,
        _ => ty.range().1 / 7 * 3,
    };
    let (dst, yes, never) =
        (builder.fresh(ty), builder.constant(ty, end), builder.constant(Scalar::Bool, 0));
    builder.emit(Instr::Select { dst, condition: is_first, yes, no: word });
    builder.emit(Instr::Move { dst: is_first, src: never });
    instr.visit(|value, role| {
        if *value == word && role != Use::Write {
            *value = dst
        }
    });
    instr
}

/// Moves a result a step down or up, except where every GPU is exact: a division by a power of two, or a function of 0 or 1.
fn nudged(builder: &mut Builder, instr: Instr, is_down: bool) -> Instr {
    use Scalar::{F32, U32};
    let Instr::Alu { op, dst, args, site, .. } = instr else { return instr };
    let exact = builder.alu(op, F32, &args[..op.arity()], site);
    let step = if is_down { 1f32.next_down() } else { 1f32.next_up() };
    let step = builder.input(F32, Input::Constant(F32.encode(Number::Float(step.into()))));
    let off = builder.alu(Op::Mul, F32, &[exact, step], site);
    let condition = match op {
        Op::Div | Op::Function(Function::Recip) => {
            let [mask, zero] = [FRACTION, 0].map(|bits| builder.constant(U32, bits));
            let fraction = builder.alu(Op::And, U32, &[args[op.arity() - 1], mask], site);
            builder.alu(Op::Equal, U32, &[fraction, zero], site)
        }
        _ => {
            let square = builder.alu(Op::Mul, F32, &[args[0], args[0]], site);
            builder.alu(Op::Equal, F32, &[args[0], square], site)
        }
    };
    Instr::Select { dst, condition, yes: exact, no: off }
}
