//! Matrices whose elements lie in the registers of a warp: `mma`, `wmma` and `ldmatrix`.
//!
//! Each is lowered to loads, shuffles and products, so the checkers see every element. PTX gives the layouts of `mma`. It leaves those of
//! `wmma` open, and they are taken to be the same. Products are summed in order of `k`, in f32 unless they are of f64 or integers.

use Scalar::{F32, I32, U32, U64};
use ruda_test_engine::program::{
    Action, Basic, Instr, Op, PlaneOp, Position, Product, Rule, Scalar, Val,
};

use super::access::{Pointer, Purpose};
use super::arithmetic::{ones, word};
use super::convert::TF32_SPARE;
use super::float::ROUNDINGS;
use super::state::{Lowerer, Recipe, WARP};
use super::step::Step;
use crate::Result;
use crate::flat::Opcode;
use crate::syntax::Type;

/// A lane is one of 4 in one of 8 groups. A group holds a line of a tile, and each of its lanes a run of that line.
const GROUP: usize = 4;
const GROUPS: usize = WARP / GROUP;
/// The bytes to which each line of a matrix in memory must be aligned, and the start of one that `wmma` moves if its lines are that long.
const LINE_ALIGNMENT: usize = 16;
const START_ALIGNMENT: usize = 32;

/// The type of an element, and its bits. Integers under a byte have the type of a byte.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Element(Scalar, usize);

const ELEMENTS: [(&str, Element); 11] = [
    ("f16", Element(Scalar::F16, 16)),
    ("bf16", Element(Scalar::BF16, 16)),
    ("tf32", Element(Scalar::TF32, 32)),
    ("f32", Element(F32, 32)),
    ("f64", Element(Scalar::F64, 64)),
    ("s32", Element(I32, 32)),
    ("s8", Element(Scalar::I8, 8)),
    ("u8", Element(Scalar::U8, 8)),
    ("s4", Element(Scalar::I8, 4)),
    ("u4", Element(Scalar::U8, 4)),
    ("b1", Element(Scalar::Bool, 1)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operand {
    A,
    B,
    Sums,
}

/// How one matrix lies in a warp. Its lines are the rows of A or of the sums, and the columns of B.
#[derive(Clone, Copy)]
struct Layout {
    element: Element,
    lines: usize,
    len: usize,
    /// The elements that follow each other in one lane.
    run: usize,
    /// Whether a lane's runs go through the lines first. Those of B go along a line first.
    is_by_lines: bool,
}

impl Element {
    fn register(self) -> Type {
        if self.1 == 64 { Type::B64 } else { Type::B32 }
    }

    fn in_a_register(self) -> usize {
        (32 / self.1).max(1)
    }
}

impl Layout {
    fn new(operand: Operand, [m, n, k]: [usize; 3], element: Element) -> Option<Self> {
        let (lines, len, run) = match operand {
            Operand::A => (m, k, element.in_a_register()),
            Operand::B => (n, k, element.in_a_register()),
            Operand::Sums => (m, n, 2),
        };
        let fits =
            lines % GROUPS == 0 && len % (GROUP * run) == 0 && run % element.in_a_register() == 0;
        fits.then_some(Self { element, lines, len, run, is_by_lines: operand != Operand::B })
    }

    fn runs(self) -> usize {
        self.lines * self.len / self.run / WARP
    }

    fn registers(self) -> usize {
        self.runs() * self.run / self.element.in_a_register()
    }

    /// The line of a run in the first lane, and the place on that line where it starts.
    fn place(self, run: usize) -> (usize, usize) {
        let (down, along) = (self.lines / GROUPS, self.len / (GROUP * self.run));
        let (line, part) =
            if self.is_by_lines { (run % down, run / down) } else { (run / along, run % along) };
        (line * GROUPS, part * GROUP * self.run)
    }

    /// For an element of A or B on a line that is a multiple of 8: its register, the lane of its group, and its place in that register.
    fn find(self, line: usize, at: usize) -> (usize, usize, usize) {
        let run = (0..self.runs())
            .position(|run| self.place(run) == (line, at - at % (GROUP * self.run)));
        (run.expect("every element lies in a run"), at / self.run % GROUP, at % self.run)
    }
}

/// Takes a shape such as `m16n8k16`.
fn shape(step: &mut Step) -> Result<[usize; 3]> {
    let read = |word: &str| {
        let (m, rest) = word.strip_prefix('m')?.split_once('n')?;
        let (n, k) = rest.split_once('k')?;
        let size = |text: &str| {
            text.parse().ok().filter(|size: &usize| size.is_power_of_two() && *size <= 256)
        };
        Some([size(m)?, size(n)?, size(k)?]).filter(|[m, n, _]| m * n <= 256)
    };
    step.find(read).ok_or_else(|| step.refusal())
}

impl Lowerer<'_> {
    /// Waits for the whole warp, and gives each lane's group and its place in that.
    fn whole_warp(&mut self, step: &mut Step) -> [Val; 2] {
        step.ignore(&["sync", "aligned"]);
        self.remembered(Recipe::WholeWarp, |this| {
            let yes = this.bits(U32, 1);
            let lanes = this.collective(PlaneOp::Ballot(0), yes, true);
            let (are_all, count) =
                (this.calc(Op::Equal, U32, lanes, -1), this.unary(Op::CountOnes, U32, lanes));
            this.require(Rule::WholePlane, are_all, count, Action::Other);
            lanes
        });
        let lane = self.position(Position::Lane, None);
        [self.field(lane, 2, 3, false), self.field(lane, 0, 2, false)]
    }

    /// `a × factor + offset`.
    fn scaled(&mut self, a: Val, factor: usize, offset: usize) -> Val {
        let product = self.calc(Op::Mul, U32, a, factor as i64);
        self.calc(Op::Add, U32, product, offset as i64)
    }

    /// An element of a register, in the type in which it is summed. Single bits stay together.
    fn element(&mut self, register: Val, Element(ty, bits): Element, at: usize) -> Val {
        match ty {
            Scalar::F16 | Scalar::BF16 => {
                let half = self.unpack(register, 4, 2)[at];
                self.cast(ty, F32, half)
            }
            Scalar::TF32 => self.calc(Op::And, U32, register, !ones(TF32_SPARE)),
            Scalar::I8 | Scalar::U8 => self.field(register, at * bits, bits, ty.is_signed()),
            _ => register,
        }
    }

    /// The next operand's registers. A fragment of halves may hold each element more than once.
    fn fragment(&mut self, step: &mut Step, layout: Layout) -> Result<Vec<Val>> {
        let registers = self.sources(step, layout.element.register())?;
        if registers.len() < layout.registers() {
            Err(step.invalid("a fragment has too few registers"))
        } else {
            Ok(registers)
        }
    }

    /// The sums of a product of floats that has them in f32. The engine has an instruction for each 8 columns of those.
    fn lane_products(
        &mut self,
        [a, b, d]: [Layout; 3],
        [left, right, sums]: [&[Val]; 3],
    ) -> Vec<Val> {
        let (mut results, pairs, site) = (Vec::new(), d.lines / GROUPS, self.shared_site(false));
        let depths = || (0..a.len).step_by(GROUP * a.run);
        for (column, sums) in (0..).step_by(GROUPS).zip(sums.chunks(2 * pairs)) {
            let dst = self.program.fresh_lanes(F32, sums.len());
            results.extend(&dst);
            self.floats.extend(dst.iter().map(|&sum| (sum, F32)));
            self.program.emit(Instr::Product(Box::new(Product {
                ty: a.element.0,
                a: depths()
                    .flat_map(|k| (0..pairs).map(move |pair| left[a.find(pair * GROUPS, k).0]))
                    .collect(),
                b: depths().map(|k| right[b.find(column, k).0]).collect(),
                sums: sums.into(),
                dst,
                site,
            })));
        }
        results
    }

    pub fn multiply_matrices(&mut self, step: &mut Step) -> Result<()> {
        let (size, result, half) = (shape(step)?, step.operand()?, ELEMENTS[0].1);
        let types = match Vec::from_iter(std::iter::from_fn(|| step.choose(&ELEMENTS)))[..] {
            [d, c] if step.opcode == Opcode::Wmma => [d, half, half, c],
            [d, a, b, c]
                if a.1 == b.1
                    && [a, b, c].iter().all(|it| {
                        it.0.widened().is_float() == d.0.is_float() && (it.1 == 64) == (d.1 == 64)
                    }) =>
            {
                [d, a, b, c]
            }
            _ => return Err(step.refusal()),
        };
        let layouts = [Operand::Sums, Operand::A, Operand::B, Operand::Sums]
            .into_iter()
            .zip(types)
            .map(|(it, ty)| Layout::new(it, size, ty));
        let Some([d, a, b, c]) =
            layouts.collect::<Option<Vec<_>>>().and_then(|all| <[_; 4]>::try_from(all).ok())
        else {
            return Err(step.refusal());
        };
        if step.opcode == Opcode::Wmma {
            step.ignore(&["mma", "row", "col"]);
        } else if !(step.has("row") && step.has("col")) {
            return Err(step.refusal());
        }
        let (rounding, saturates) = (step.choose(&ROUNDINGS).flatten(), step.has("satfinite"));
        let on_bits = (a.element.1 == 1 && step.has("popc"))
            .then(|| step.require(&[("xor", Op::Xor), ("and", Op::And)]))
            .transpose()?;
        let (left, right, sums) =
            (self.fragment(step, a)?, self.fragment(step, b)?, self.fragment(step, c)?);
        let (start, [group, member], wide) =
            (self.program.here(), self.whole_warp(step), d.element.0.widened());
        let count = c.element.in_a_register();
        let sums = Vec::from_iter(
            (0..d.runs() * d.run)
                .map(|number| self.element(sums[number / count], c.element, number % count)),
        );
        let is_narrow = a.element == b.element && a.element.0.is_float() && wide == F32;
        let mut results = if is_narrow {
            self.lane_products([a, b, d], [&left, &right, &sums])
        } else {
            Vec::new()
        };
        for (number, &before) in sums.iter().enumerate().skip(results.len()) {
            let (row, column) = d.place(number / d.run);
            let mut sum = if saturates && wide == I32 { self.bits(I32, 0) } else { before };
            for k in (0..size[2]).step_by(if on_bits.is_some() { 32 } else { 1 }) {
                let ((own, in_group, within), (other, ..)) = (a.find(row, k), b.find(column, k));
                let lanes = [
                    self.scaled(group, GROUP, in_group),
                    self.scaled(member, d.run * GROUP, number % d.run * GROUP + in_group),
                ];
                let (x, y) = (self.fetch(left[own], lanes[0]), self.fetch(right[other], lanes[1]));
                let (x, y) =
                    (self.element(x, a.element, within), self.element(y, b.element, within));
                sum = match (on_bits, rounding) {
                    _ if !wide.is_float() => {
                        let product = self.calc(on_bits.unwrap_or(Op::Mul), I32, x, y);
                        let term = if on_bits.is_some() {
                            self.unary(Op::CountOnes, I32, product)
                        } else {
                            product
                        };
                        self.calc(Op::Add, I32, sum, term)
                    }
                    (_, None) => self.step(Op::Fma, wide, &[x, y, sum], true),
                    _ => self.rounded(Basic::Fma, rounding, wide, &[x, y, sum]),
                };
            }
            if saturates && wide == I32 {
                sum = self.calc(Op::SaturatingAdd, I32, before, sum);
            }
            results.push(sum);
        }
        results.iter_mut().for_each(|sum| *sum = self.cast(wide, d.element.0, *sum));
        let results = Vec::from_iter(
            results
                .chunks(d.element.in_a_register())
                .map(|parts| self.pack(parts, d.element.0.size())),
        );
        self.formula(start);
        self.write_all(step, result, d.element.register(), &results)
    }

    /// A pointer that lies this many bytes after another.
    fn advanced(&mut self, pointer: &Pointer, bytes: Val) -> Pointer {
        let (start, ty) =
            (self.whole_address(pointer), if pointer.value.high.is_some() { U64 } else { U32 });
        let bytes = self.cast(U32, ty, bytes);
        pointer.at(self.calc(Op::Add, ty, start, bytes))
    }

    fn require_aligned(&mut self, rule: fn(u32) -> Rule, value: Val, bytes: usize, action: Action) {
        let ty = if value.high.is_some() { U64 } else { U32 };
        let rest = self.calc(Op::And, ty, value, bytes as i64 - 1);
        let is_aligned = self.calc(Op::Equal, ty, rest, 0);
        self.require(rule(bytes as u32), is_aligned, value, action);
    }

    /// `wmma.load` and `wmma.store`. Which lane moves which element is open, so the warp's own accesses around them are ordered.
    pub fn move_fragment(&mut self, step: &mut Step, action: Action) -> Result<()> {
        let operand = step.require(&[
            ("a", Operand::A),
            ("b", Operand::B),
            ("c", Operand::Sums),
            ("d", Operand::Sums),
        ])?;
        let (size, element, space) = (shape(step)?, step.require(&ELEMENTS)?, step.pick());
        // In memory, the lines of the layout either are those of the matrix, or go across them.
        let is_across = step.require(&[("row", false), ("col", true)])? != (operand == Operand::B);
        let layout = Layout::new(operand, size, element)
            .filter(|_| element.1 >= 8 || !is_across)
            .ok_or_else(|| step.refusal())?;
        let result = (action == Action::Read).then(|| step.operand()).transpose()?;
        let pointer = self.pointer(step, space)?;
        let stored = result.is_none().then(|| self.fragment(step, layout)).transpose()?;
        let line = if is_across { layout.lines } else { layout.len };
        let stride = if step.operands_left() > 0 {
            self.source(step, Type::U32)?
        } else {
            self.number(U32, line as i64)
        };
        let (start, [group, member], all) =
            (self.program.here(), self.whole_warp(step), self.number(U32, -1));
        self.warp_barrier(all);
        let (address, bits, first) = (
            self.whole_address(&pointer),
            self.calc(Op::Mul, U32, stride, element.1 as i64),
            self.bits(U32, 0),
        );
        let stride = self.calc(Op::ShiftRight, U32, bits, 3);
        for value in [address, stride] {
            let theirs = self.fetch(value, first);
            let agrees =
                self.calc(Op::Equal, if value.high.is_some() { U64 } else { U32 }, value, theirs);
            self.require(Rule::EvenPlane, agrees, value, action);
        }
        self.require_aligned(
            Rule::MatrixStart,
            address,
            (line * element.1 / 8).clamp(LINE_ALIGNMENT, START_ALIGNMENT),
            action,
        );
        self.require_aligned(Rule::MatrixStride, stride, LINE_ALIGNMENT, action);
        let moved = if element.1 < 8 {
            U32
        } else if element.0 == Scalar::TF32 {
            F32
        } else {
            element.0
        };
        let (bytes, in_a_run, run_bytes) =
            (moved.size(), layout.run * element.1 / 8 / moved.size(), layout.run * element.1 / 8);
        let each = element.register().bytes() / bytes;
        let mut scalars = Vec::from_iter(
            stored
                .iter()
                .flatten()
                .flat_map(|&register| self.unpack(register, word(each * bytes).size(), bytes)),
        );
        for at in (0..layout.runs() * in_a_run).step_by(if is_across { 1 } else { in_a_run }) {
            let (line, along) = layout.place(at / in_a_run);
            let (lines, offset) = match is_across {
                true => (
                    self.scaled(member, layout.run, along + at % in_a_run),
                    self.scaled(group, bytes, line * bytes),
                ),
                false => (
                    self.scaled(group, 1, line),
                    self.scaled(member, run_bytes, along * element.1 / 8),
                ),
            };
            let skipped = self.calc(Op::Mul, U32, lines, stride);
            let (offset, count) =
                (self.calc(Op::Add, U32, skipped, offset), if is_across { 1 } else { in_a_run });
            let (own, purpose) =
                (self.advanced(&pointer, offset), Purpose::plain(action, bytes, count));
            match result {
                Some(_) => scalars.append(&mut self.load_scalars(&own, moved, purpose)),
                None => self.store_scalars(&own, moved, purpose, &scalars[at..at + count]),
            }
        }
        self.warp_barrier(all);
        self.formula(start);
        let Some(result) = result else { return Ok(()) };
        let registers = Vec::from_iter(scalars.chunks(each).map(|parts| self.pack(parts, bytes)));
        let repeated = Vec::from_iter(
            registers.iter().copied().cycle().take(result.elements().len().max(registers.len())),
        );
        self.write_all(step, result, element.register(), &repeated)
    }

    /// `ldmatrix`. Eight lanes give the addresses of the rows of each matrix.
    pub fn load_matrices(&mut self, step: &mut Step) -> Result<()> {
        let (count, is_transposed, space) =
            (step.require(&[("x1", 1), ("x2", 2), ("x4", 4)])?, step.has("trans"), step.pick());
        let ((), (), result) =
            (step.require(&[("m8n8", ())])?, step.require(&[("b16", ())])?, step.operand()?);
        let (pointer, start, [group, member]) =
            (self.pointer(step, space)?, self.program.here(), self.whole_warp(step));
        let mut given = self.whole_address(&pointer);
        if space.is_some() && given.high.is_some() {
            given = self.cast(U64, U32, given);
        }
        // With fewer than four matrices, the last lanes give no address.
        let lane = self.position(Position::Lane, None);
        let giver = self.calc(Op::And, U32, lane, (GROUPS * count - 1) as i64);
        let checked = if count == GROUP { given } else { self.fetch(given, giver) };
        self.require_aligned(Rule::MatrixStart, checked, LINE_ALIGNMENT, Action::Read);
        let mut registers = Vec::new();
        for matrix in 0..count {
            let (lane, bytes) = (self.scaled(group, 1, GROUPS * matrix), self.scaled(member, 4, 0));
            let row = self.fetch(given, lane);
            let own = self.advanced(&pointer.at(row), bytes);
            let word = self.load_scalars(&own, U32, Purpose::plain(Action::Read, 4, 1))[0];
            registers.push(if is_transposed {
                self.transposed(word, [group, member])
            } else {
                word
            });
        }
        self.formula(start);
        self.write_all(step, result, Type::B32, &registers)
    }

    /// `movmatrix`.
    pub fn transpose_matrix(&mut self, step: &mut Step) -> Result<()> {
        step.ignore(&["m8n8", "trans", "b16"]);
        let (result, source, [group, member]) =
            (step.operand()?, self.source(step, Type::B32)?, self.whole_warp(step));
        let value = self.transposed(source, [group, member]);
        self.write(step, result, Type::B32, value)
    }

    /// The transpose of a tile of 8 × 8 halves.
    fn transposed(&mut self, tile: Val, [group, member]: [Val; 2]) -> Val {
        let (pair, is_upper) = (self.field(group, 1, 2, false), self.field(group, 0, 1, false));
        let halves = [0, 1].map(|half| {
            let first = self.scaled(member, 2 * GROUP, half * GROUP);
            let lane = self.calc(Op::Add, U32, first, pair);
            let theirs = self.fetch(tile, lane);
            let both = self.unpack(theirs, 4, 2);
            self.select(U32, is_upper, both[1], both[0])
        });
        self.pack(&halves, 2)
    }
}
