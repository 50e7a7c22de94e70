//! Statements that only compute: arithmetic, casts, selects, metadata and plane operations.

use ruda_test_engine::fault::FindingKind::{DivideByZero, Undefined, Uninitialized};
use ruda_test_engine::program::Op;
use ruda_test_engine::program::Scalar::{self, *};

use super::plan::{COMPUTED, NARROW};
use super::writer::{Writer, put, set, width};

const POSITIONS: &str = "unit unit unit unit.x unit.x unit.y unit.z absolute absolute absolute.x absolute.y \
    lane plane cube cube.y cube_count plane_size plane_count argument.0.4";
/// The operations that have a rule for ramps.
const ON_RAMPS: &str = "add add sub mul mul shift_left shift_right div rem and min max";
const ON_INTEGERS: &str = "add sub mul div rem mod_floor neg abs min max pow mul_high saturating_add saturating_sub \
    and or xor not shift_left shift_right count_ones reverse_bits leading_zeros trailing_zeros first_set";
const ON_FLOATS: &str =
    "add sub mul div rem mod_floor fma neg abs min max min_nan max_nan sqrt round floor tanh";

impl Writer<'_> {
    fn constant(&mut self, ty: Scalar) -> String {
        let words = match ty {
            _ if ty.is_float() => "0.0 -0.0 1.0 -1.5 0.1 3.0 1000.25 65520.0 1e-40 3e38",
            _ if !self.random.one_in(6) => "0 1 1 2 2 3 4 5 7 8 15 16 31 32 33 64",
            U64 | I64 => "-1 -3 2147483647 2147483648 4294967290 4294967296 9223372036854775807",
            _ => "-1 -3 -40 65536 268435456 2147483630 2147483647 2147483648",
        };
        format!("{}{}", self.random.word(words), width(ty))
    }

    /// A value of the scope that has this type, most often a recent one.
    fn variable(&mut self, ty: Scalar) -> Option<String> {
        let all = Vec::from_iter(self.scope.values.iter().rev().filter(|value| value.0 == ty));
        let among = all.len().min(self.random.pick(&[2, usize::MAX]));
        (among > 0).then(|| all[self.random.below(among)].1.clone())
    }

    pub fn operand(&mut self, ty: Scalar) -> String {
        match (self.variable(ty), ty) {
            (Some(variable), _) if !self.random.one_in(3) => variable,
            (_, Bool) => self.condition(),
            (_, U32) if !self.scope.counters.is_empty() && self.random.one_in(3) => {
                self.random.pick(&self.scope.counters)
            }
            _ if NARROW.contains(&ty) => self.cast(ty),
            _ if self.random.one_in(4) => self.constant(ty),
            _ if ty.is_float() => self.cast(ty),
            _ => format!("{}{}", self.random.word(POSITIONS), width(ty)),
        }
    }

    fn cast(&mut self, to: Scalar) -> String {
        let held = Vec::from_iter(self.scope.values.iter().map(|value| value.0).chain([U32, I32]));
        let from = Some(self.random.pick(&held)).filter(|&from| from != to).unwrap_or(I64);
        let source = self.variable(from).unwrap_or_else(|| self.operand(from));
        set!(self, to, "cast {from} {to} {source}")
    }

    pub fn condition(&mut self) -> String {
        let ty = self.random.pick(&COMPUTED);
        let test = self.random.word("less less less_or_equal equal not_equal");
        let a = self.operand(ty);
        let b = if self.random.one_in(3) { self.operand(ty) } else { self.constant(ty) };
        let (a, b) = if self.random.one_in(4) { (b, a) } else { (a, b) };
        let holds = set!(self, Bool, "{test} {ty} {a} {b}");
        match self.variable(Bool).filter(|_| self.random.one_in(4)) {
            Some(other) => {
                set!(self, Bool, "{} u32 {holds} {other}", self.random.word("and either"))
            }
            None => holds,
        }
    }

    /// An operation with its operands, and without its result.
    fn arithmetic(&mut self, ty: Scalar) -> String {
        let is_for_ramps = !ty.is_float() && !self.random.one_in(3);
        let all = if ty.is_float() { ON_FLOATS } else { ON_INTEGERS };
        let name = self.random.word(if is_for_ramps { ON_RAMPS } else { all });
        let op = name.parse().unwrap_or(Op::Neg);
        let mut args = Vec::from_iter((0..op.arity()).map(|_| self.operand(ty)));
        if is_for_ramps && !self.random.one_in(3) {
            args[1] = self.constant(ty);
        }
        let divides = matches!(op, Op::Div | Op::Rem | Op::ModFloor) && !ty.is_float();
        if divides && !self.slips(DivideByZero, 2) {
            args[1] = set!(self, ty, "max {ty} {} 1{}", args[1], width(ty));
        }
        format!("{name} {ty} {}", args.join(" "))
    }

    /// Gives a value to the statements that follow: under its own name, or by assigning it to an older one.
    pub fn keep(&mut self, ty: Scalar, value: String) {
        match self.variable(ty).filter(|_| self.random.one_in(3)) {
            Some(variable) => put!(self, "{variable} = move {value}"),
            None => self.scope.values.push((ty, value)),
        }
    }

    /// Runs an instruction that may not write to its own operand on a copy of a variable, and assigns the variable.
    pub fn update(&mut self) {
        let ty = self.random.pick(&COMPUTED);
        let Some(variable) = self.variable(ty) else { return };
        let copy = set!(self, ty, "move {variable}");
        match self.random.below(3) {
            0 => put!(self, "{variable} = plane inclusive_scan add {ty} {copy}"),
            1 if !self.scope.is_divergent => put!(self, "{variable} = plane shuffle {ty} {copy} 0"),
            _ if ty == U32 => put!(self, "{variable} = atomic add u32 tallies[1] {copy}"),
            _ => {}
        }
    }

    pub fn compute(&mut self) {
        let mut ty = self.random.pick(&COMPUTED);
        let value = match self.random.below(16) {
            0 | 1 => self.cast(ty),
            2 => {
                ty = self.random.pick(&NARROW);
                self.cast(ty)
            }
            3 => {
                ty = Bool;
                self.condition()
            }
            4 | 5 => set!(
                self,
                ty,
                "select {} {} {}",
                self.operand(Bool),
                self.operand(ty),
                self.operand(ty)
            ),
            6 | 7 => set!(self, ty, "move {}", self.operand(ty)),
            8 => {
                ty = self.random.pick(&[U32, U64]);
                self.metadata(ty)
            }
            9 if let Some(variable) = self.variable(ty) => {
                return put!(self, "{variable} = {}", self.arithmetic(ty));
            }
            _ => set!(self, ty, "{}", self.arithmetic(ty)),
        };
        self.keep(ty, value);
    }

    fn metadata(&mut self, ty: Scalar) -> String {
        let rank = if self.slips(Uninitialized, 2) { 4 } else { 2 };
        let axis = match self.random.one_in(2) {
            true => self.random.below(rank).to_string(),
            false => set!(self, U32, "rem u32 {} {rank}", self.operand(U32)),
        };
        set!(self, ty, "{} 0 {axis}", self.random.word("shape stride"))
    }

    /// Makes a value that has a mark for some units. A right program selects it away for those.
    pub fn mark(&mut self) {
        let ty = self.random.pick(&[U32, I32, U64]);
        let (other, sound) = (self.operand(ty), self.operand(ty));
        let is_bad = set!(self, Bool, "equal {ty} {other} 0{}", width(ty));
        let all = [DivideByZero, Undefined, Uninitialized];
        let kind =
            all.into_iter().find(|&kind| self.slips(kind, 2)).unwrap_or(self.random.pick(&all));
        let mut value = match kind {
            DivideByZero => set!(self, ty, "{} {ty} {sound} {other}", self.random.word("div rem")),
            Undefined => set!(self, ty, "undefined_if {is_bad} {sound} shift"),
            _ => set!(self, ty, "undefined"),
        };
        if kind == Uninitialized {
            let (skips, end) = (set!(self, Bool, "equal u32 {is_bad} 0"), self.name("@"));
            put!(self, "unless {skips} {end}\n{value} = move {sound}\n{end}");
        }
        if !self.slips(kind, 1) {
            value = set!(self, ty, "select {is_bad} {sound} {value}");
        }
        self.keep(ty, value);
    }

    pub fn plane(&mut self) {
        let mut ty = self.random.pick(&COMPUTED);
        let value = match self.random.below(6) {
            _ if self.slips(Undefined, 2) || self.slips(Uninitialized, 4) => {
                let op = self.random.word("shuffle shuffle_xor shuffle_up shuffle_down");
                let lane = self.random.word("1 2 5 lane unit.y");
                set!(self, ty, "plane {op} {ty} {} {lane}", self.operand(ty))
            }
            0 if !self.scope.is_divergent => {
                set!(self, ty, "plane shuffle {ty} {} 0", self.operand(ty))
            }
            1 => {
                ty = U32;
                set!(self, ty, "plane ballot {} u32 {}", self.random.below(2), self.operand(Bool))
            }
            2 => {
                ty = Bool;
                set!(self, ty, "plane elect u32 0")
            }
            _ => {
                let op = self.random.pick(&[
                    "reduce add",
                    "reduce max",
                    "inclusive_scan add",
                    "exclusive_scan mul",
                ]);
                set!(self, ty, "plane {op} {ty} {}", self.operand(ty))
            }
        };
        self.keep(ty, value);
    }
}
