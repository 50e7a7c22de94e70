//! The steps that instructions are made of. They fold constants, and compute nothing twice in one block.

use Scalar::{Bool, I32, U32, U64};
use ruda_test_engine::compute;
use ruda_test_engine::program::{Action, Expr, Input, Instr, Number, Op, Scalar, Val};

use super::state::{Lowerer, Recipe};

/// A value, or a number that takes the operation's type.
pub(super) trait Arg: Copy {
    fn val(self, lowerer: &mut Lowerer, ty: Scalar) -> Val;
}

impl Arg for Val {
    fn val(self, _: &mut Lowerer, _: Scalar) -> Val {
        self
    }
}

impl Arg for i64 {
    fn val(self, lowerer: &mut Lowerer, ty: Scalar) -> Val {
        lowerer.program.constant(ty, self.into())
    }
}

impl Arg for f64 {
    fn val(self, lowerer: &mut Lowerer, ty: Scalar) -> Val {
        lowerer.bits(ty, ty.encode(Number::Float(self)))
    }
}

/// The unsigned type of a register that holds this many bytes.
pub(super) fn word(bytes: usize) -> Scalar {
    if bytes > 4 { U64 } else { U32 }
}

/// A value whose low `bits` are set.
pub(super) fn ones(bits: usize) -> i64 {
    u64::MAX.checked_shr(64 - bits.min(64) as u32).unwrap_or(0) as i64
}

/// How source spells an operation, and what on a line shows that it may be there. Compilers turn `a - 1` into a sum.
fn spelling(op: Op, is_logic: bool) -> Option<(&'static str, &'static [&'static str])> {
    Some(match op {
        Op::Add => ("+", &["+", "-"]),
        Op::Sub => ("-", &["-"]),
        Op::Mul => ("*", &["*"]),
        Op::Div => ("/", &["/"]),
        Op::Rem => ("%", &["%"]),
        Op::And if is_logic => ("&&", &["&&"]),
        Op::Either => ("||", &["||"]),
        Op::And => ("&", &[" & "]),
        Op::Or => ("|", &[" | "]),
        Op::Xor => ("^", &["^"]),
        Op::ShiftLeft => ("<<", &["<<"]),
        Op::ShiftRight => (">>", &[">>"]),
        Op::Less => ("<", &["<", ">"]),
        Op::LessOrEqual => ("<=", &["<", ">"]),
        Op::Equal => ("==", &["==", "!="]),
        Op::NotEqual => ("!=", &["==", "!="]),
        _ => return None,
    })
}

impl Lowerer<'_> {
    pub fn bits(&mut self, ty: Scalar, bits: u64) -> Val {
        self.program.input(ty, Input::Constant(bits))
    }

    pub fn number(&mut self, ty: Scalar, number: impl Arg) -> Val {
        number.val(self, ty)
    }

    pub fn remembered(&mut self, recipe: Recipe, make: impl FnOnce(&mut Self) -> Val) -> Val {
        if let Some(&known) = self.known.get(&recipe) {
            return known;
        }
        let value = make(self);
        *self.known.entry(recipe).or_insert(value)
    }

    /// The result of an integer operation, if that needs no instruction.
    fn folded(&mut self, op: Op, ty: Scalar, [a, b, _]: [Val; 3]) -> Option<Val> {
        let ([x, y], all) =
            ([a, b].map(|it| self.program.known(it)), ones(ty.bits() as usize) as u64);
        Some(match (op, x, y) {
            _ if ty.is_float() => return None,
            (Op::Div | Op::Rem, _, Some(0)) => return None,
            (_, Some(x), Some(y)) => {
                self.bits(if op.is_test() { Bool } else { ty }, compute(op, ty, [x, y, x]))
            }
            (Op::Or | Op::Xor | Op::ShiftLeft | Op::ShiftRight, _, Some(0)) => a,
            (Op::Or | Op::Xor, Some(0), _) | (Op::And, _, Some(0)) => b,
            (Op::And, Some(0), _) => a,
            (Op::And, _, Some(mask)) if mask == all => a,
            (Op::And, Some(mask), _) if mask == all => b,
            _ => return None,
        })
    }

    fn emit_alu(
        &mut self,
        (op, ty, args): (Op, Scalar, [Val; 3]),
        site: impl FnOnce(&mut Self) -> ruda_test_engine::program::SiteId,
    ) -> Val {
        if let Some(value) = self.folded(op, ty, args) {
            return value;
        }
        let site = site(self);
        let value = self.program.alu(op, ty, &args[..op.arity()], site);
        if !ty.is_float() && !args.contains(&value) {
            self.recipes.insert(value, Recipe::Alu(op, ty, args));
        } else if ty.is_float() && !op.is_test() {
            self.floats.insert(value, ty);
        }
        value
    }

    /// An operation that is no statement's own. Unless it `wraps` on purpose, it is followed on its way to an address.
    pub fn step(&mut self, op: Op, ty: Scalar, args: &[Val], wraps: bool) -> Val {
        let args = [0, 1, 2].map(|at| *args.get(at).unwrap_or(&args[0]));
        self.remembered(Recipe::Alu(op, ty, args), |this| {
            this.emit_alu((op, ty, args), |this| this.shared_site(wraps))
        })
    }

    pub fn calc(&mut self, op: Op, ty: Scalar, a: impl Arg, b: impl Arg) -> Val {
        let args = [a.val(self, ty), b.val(self, ty)];
        self.step(op, ty, &args, true)
    }

    pub fn unary(&mut self, op: Op, ty: Scalar, a: Val) -> Val {
        self.step(op, ty, &[a], true)
    }

    /// An operation that the author may have written, which gets a text and can be mutated.
    pub fn written(&mut self, op: Op, ty: Scalar, args: &[Val]) -> Val {
        self.written_as(op, ty, args, None)
    }

    /// The same, for a comparison that is written the other way around, or an operation on predicates.
    pub fn written_as(
        &mut self,
        op: Op,
        ty: Scalar,
        args: &[Val],
        reversed: Option<&'static str>,
    ) -> Val {
        let (is_logic, ty) = (ty == Bool, ty.widened());
        let (texts, name) =
            (Vec::from_iter(args.iter().map(|&arg| self.text(arg, ty))), op.to_string());
        let (expr, is_spelled) = match (spelling(op, is_logic), reversed) {
            (Some((_, signs)), Some(symbol)) => {
                (Expr::Infix(symbol, texts[1], texts[0]), self.here().spells(signs))
            }
            (Some((symbol, signs)), None) => {
                (Expr::Infix(symbol, texts[0], texts[1]), self.here().spells(signs))
            }
            _ if op == Op::Neg => (Expr::Prefix("-", texts[0]), self.here().spells(&["-"])),
            _ => {
                let name =
                    if let Op::Function(function) = op { function.to_string() } else { name };
                let is_spelled = self.here().spells(&[if op == Op::Fma { "*" } else { &name }]);
                (Expr::Call(name.into(), texts), is_spelled)
            }
        };
        let (expr, all) = (self.expr(expr), [0, 1, 2].map(|at| *args.get(at).unwrap_or(&args[0])));
        let lacks = |&arg: &Val| {
            self.program
                .known(arg)
                .is_some_and(|it| self.here().lacks(ty.decode(it).to_int() as i64))
        };
        let is_unrolled = !ty.is_float() && self.here().is_a_loop() && args.iter().any(lacks);
        let value = match is_spelled && !is_unrolled {
            true => self
                .emit_alu((op, ty, all), |this| this.program.site(Action::Other, None, expr, None)),
            false => self.step(op, ty, args, false),
        };
        self.name(value, expr)
    }

    /// A conversion. Unless it `wraps` on purpose, it is followed on its way to an address.
    pub fn cast_as(&mut self, from: Scalar, to: Scalar, source: Val, wraps: bool) -> Val {
        let value = self.remembered(Recipe::Cast(from, to, source), |this| {
            let site = this.shared_site(wraps);
            this.program.cast(from, to, source, site)
        });
        if to.is_float() {
            self.floats.insert(value, to);
        } else if value != source {
            self.recipes.insert(value, Recipe::Cast(from, to, source));
        }
        self.name_after(value, source)
    }

    pub fn cast(&mut self, from: Scalar, to: Scalar, source: Val) -> Val {
        self.cast_as(from, to, source, true)
    }

    pub fn select(&mut self, ty: Scalar, condition: Val, yes: impl Arg, no: impl Arg) -> Val {
        let (yes, no) = (yes.val(self, ty), no.val(self, ty));
        if let Some(holds) = self.program.known(condition) {
            return if holds != 0 { yes } else { no };
        }
        let dst = self.program.fresh(ty);
        self.program.emit(Instr::Select { dst, condition, yes, no });
        dst
    }

    pub fn not(&mut self, predicate: Val) -> Val {
        let text = Expr::Prefix("!", self.text(predicate, Bool));
        let (value, text) = (self.calc(Op::Xor, U32, predicate, 1), self.program.expr(text));
        self.name(value, text)
    }

    /// The low bytes of a value that has `from` of them.
    pub fn truncate(&mut self, value: Val, from: usize, to: usize) -> Val {
        match to {
            _ if to >= from => value,
            _ if let Some(parts) = self.parts.get(&(value, from, to)) => parts[0],
            _ => {
                let low = self.cast(word(from), word(to), value);
                let cut = self.calc(Op::And, word(to), low, ones(8 * to));
                self.name_after(cut, value)
            }
        }
    }

    /// An integer of type `from`, as one of `bytes` that are at least as many.
    pub fn extend(&mut self, value: Val, from: Scalar, bytes: usize) -> Val {
        let (size, signed) = (from.size(), from.is_signed());
        let mut wide = value;
        if signed && size < bytes.min(4) {
            wide = self.field(value, 0, 8 * size, true);
            wide = self.truncate(wide, 4, bytes);
        }
        if bytes == 8 && size < 8 {
            // Products are made as signed ones, so one that has only passed 2³¹ is put right here.
            let narrow = if signed || size < 4 || !self.recipes.contains_key(&wide) {
                wide
            } else {
                self.cast_as(I32, U32, wide, false)
            };
            wide = self.cast_as(if signed { I32 } else { U32 }, Scalar::I64, narrow, false);
        }
        self.name_after(wide, value)
    }

    /// `len` bits of a word from bit `start` on, as a word.
    pub fn field(&mut self, value: Val, start: usize, len: usize, is_signed: bool) -> Val {
        if is_signed {
            let top = self.calc(Op::ShiftLeft, U32, value, (32 - start - len) as i64);
            return self.calc(Op::ShiftRight, I32, top, (32 - len) as i64);
        }
        let low = self.calc(Op::ShiftRight, U32, value, start as i64);
        if start + len == 32 { low } else { self.calc(Op::And, U32, low, ones(len)) }
    }

    /// The parts of `size` bytes that a value of `bytes` holds, lowest first.
    pub fn unpack(&mut self, value: Val, bytes: usize, size: usize) -> Vec<Val> {
        match self.parts.get(&(value, bytes, size)) {
            _ if size >= bytes => vec![value],
            Some(parts) => parts.clone(),
            None if bytes == 8 => {
                let high = self.calc(Op::ShiftRight, U64, value, 32);
                let halves = [value, high].map(|half| self.cast(U64, U32, half));
                halves.into_iter().flat_map(|half| self.unpack(half, 4, size)).collect()
            }
            None => (0..bytes / size)
                .map(|at| self.field(value, 8 * size * at, 8 * size, false))
                .collect(),
        }
    }

    /// The value that holds these parts of `size` bytes.
    pub fn pack(&mut self, parts: &[Val], size: usize) -> Val {
        let (bytes, mut whole) = (parts.len() * size, parts[0]);
        for (at, &part) in parts.iter().enumerate().filter(|_| parts.len() > 1) {
            let part = self.cast(U32, word(bytes), part);
            let placed = self.calc(Op::ShiftLeft, word(bytes), part, (8 * size * at) as i64);
            whole = if at == 0 { placed } else { self.calc(Op::Or, word(bytes), whole, placed) };
        }
        if !self.program.is_input(whole) {
            self.parts.insert((whole, bytes, size), parts.into());
        }
        whole
    }

    /// Runs `body` only in the threads where the condition holds. Gives the position of its branch.
    pub fn only_if<T>(
        &mut self,
        condition: Val,
        site: Option<ruda_test_engine::program::SiteId>,
        body: impl FnOnce(&mut Self) -> T,
    ) -> (usize, T) {
        let (branch, known) = (
            self.program.emit(Instr::Branch { condition, otherwise: 0, site }),
            std::mem::take(&mut self.known),
        );
        let result = body(self);
        self.program.land(branch);
        self.known = known;
        (branch, result)
    }
}
