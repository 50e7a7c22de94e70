//! Lists the changes that can be made to a program.

use std::collections::HashMap;

use super::change::{Kind, Mutation, Patch, Rewrite};
use super::election::Elections;
use super::operators::{parts, slip, wrong_constant};
use crate::alu;
use crate::event::Ways;
use crate::language::Dialect;
use crate::outline::{Facts, Keys, reached};
use crate::program::{
    AtomicOp, AxisList, BlockId, Expr, ExprId, Input, Instr, MatrixOp, Op, PlaneOp, Program, Reach,
    Role, Scalar, SiteId, Span, Statement, Val,
};

/// One operation of the source.
#[derive(Clone, Copy)]
struct Point<'a> {
    code: &'a [usize],
    expr: ExprId,
    block: Option<BlockId>,
}

struct Finder<'a> {
    program: &'a Program,
    dialect: &'a dyn Dialect,
    facts: &'a Facts,
    elections: Elections<'a>,
    keys: Keys,
    /// By instruction: it is the author's, and a launch can reach it.
    is_open: Vec<bool>,
    found: Vec<Mutation>,
    /// By its place in the author's text, where a change is among those found.
    copies: HashMap<(&'a Span, Kind, Patch), usize>,
}

/// The changes to a program as it was built, in the order of its code.
#[inline]
pub fn mutations(program: &Program, dialect: &dyn Dialect) -> Vec<Mutation> {
    let (facts, source) = (&Facts::new(program), &program.source);
    let possible = program.code.iter().filter_map(|instr| {
        let Instr::Branch { condition, .. } = instr else { return None };
        Some(Ways {
            held: facts.known(*condition) != Some(0),
            failed: facts.known(*condition) != Some(1),
        })
    });
    let mut is_open = reached(program, possible);
    for formula in source.statements.iter().filter(|each| each.role == Role::Formula) {
        is_open[formula.code.clone()].fill(false);
    }
    let (elections, keys) = (Elections::new(program, facts), Keys::new(source));
    let (found, copies) = Default::default();
    let mut finder = Finder { program, dialect, facts, elections, keys, is_open, found, copies };

    let mut by_site = vec![Vec::new(); program.sites.len()];
    for (at, instr) in program.code.iter().enumerate() {
        finder.site_of(instr).into_iter().for_each(|site| by_site[site.0].push(at));
    }
    for (site, code) in program.sites.iter().zip(&by_site).filter(|(_, code)| !code.is_empty()) {
        finder.operation(Point { code, expr: site.statement, block: site.block });
    }
    source.statements.iter().enumerate().for_each(|(number, each)| finder.statement(number, each));
    for mutation in &mut finder.found {
        mutation.key = finder.keys.settled(mutation.key);
        mutation.code.sort_unstable();
    }
    finder.found.sort_by_key(|mutation| mutation.code[0]);
    finder.found
}

impl Finder<'_> {
    #[inline]
    fn expr(&self, expr: ExprId) -> &Expr {
        self.program.source.expr(expr)
    }

    #[inline]
    fn add(
        &mut self,
        Point { code, expr, block }: Point,
        kind: Kind,
        patch: Patch,
        rewrite: Rewrite,
    ) -> Option<&mut Mutation> {
        if let Some(span) = self.program.source.spans.get(&expr).filter(|_| self.is_open[code[0]]) {
            let at = *self.copies.entry((span, kind, patch)).or_insert(self.found.len());
            if let Some(first) = self.found.get_mut(at) {
                first.code.extend(code);
                return None;
            }
        }
        let detail = match (patch, &rewrite) {
            (Patch::Input(_, Scalar::Bool, Input::Constant(bits)), _) => bits as usize,
            (_, &(Rewrite::Only(part) | Rewrite::Part(part, _))) => part,
            _ => 0,
        };
        let key = self.keys.next(expr, block, (kind, std::mem::discriminant(&patch), detail));
        let mutation =
            Mutation { key, kind, code: code.into(), admits: None, patch, expr, block, rewrite };
        self.is_open[code[0]].then(|| self.found.push(mutation))?;
        self.found.last_mut()
    }

    /// Adds the change that gives a wrong constant in place of these bits, which are this part of the text.
    #[inline]
    fn constant(&mut self, point: Point, (ty, bits): (Scalar, u64), operand: usize, part: usize) {
        let Some((bits, text)) = wrong_constant(ty, bits) else { return };
        let patch = Patch::Input(operand, ty, Input::Constant(bits));
        self.add(point, Kind::Constant, patch, Rewrite::Part(part, text));
    }

    /// The site of an instruction that does what the text there says.
    #[inline]
    fn site_of(&self, instr: &Instr) -> Option<SiteId> {
        Some(match *instr {
            Instr::Alu { op, site, .. } => {
                parts(op, self.expr(self.program.sites[site.0].statement), self.dialect)
                    .map(|_| site)?
            }
            Instr::Metadata { site, .. }
            | Instr::Plane { site, .. }
            | Instr::Matrix { site, .. }
            | Instr::Sync { site, .. } => site,
            Instr::Load { address, .. }
                if self.program.sites[address.site.0].reach == Reach::Place =>
            {
                address.site
            }
            Instr::Atomic(ref atomic) => atomic.address.site,
            Instr::Copy(ref copy) => copy.to.site,
            _ => return None,
        })
    }

    #[inline]
    fn operation(&mut self, point: Point) {
        let count = self.expr(point.expr).parts().len();
        match self.program.code[point.code[0]] {
            Instr::Alu { .. } if self.elections.is_election(point.code[0]) => {}
            Instr::Alu { op, ty, args, .. } => self.arithmetic(point, op, ty, args),
            Instr::Metadata { list, axis, .. } => {
                if list == AxisList::Stride {
                    self.add(
                        point,
                        Kind::Stride,
                        Patch::PackedStride,
                        Rewrite::Word("packed_stride"),
                    );
                }
                if let Some(number) = self.facts.known(axis) {
                    self.index(point, Kind::Axis, axis, number.checked_sub(1).unwrap_or(1));
                }
            }
            Instr::Load { address, .. } => {
                if let (Some(at), Expr::Index(..)) =
                    (self.facts.known(address.index.at), self.expr(point.expr))
                {
                    self.index(point, Kind::Constant, address.index.at, at.wrapping_add(1));
                }
            }
            Instr::Plane { op: PlaneOp::Elect | PlaneOp::Ballot(_) | PlaneOp::Match, .. } => {}
            Instr::Plane { .. } if count > 0 => {
                _ = self.add(point, Kind::Operator, Patch::Operand(0), Rewrite::Only(0))
            }
            Instr::Sync { .. } if self.program.units() > 1 => {
                _ = self.add(point, Kind::Barrier, Patch::Dropped, Rewrite::Dropped)
            }
            Instr::Atomic(ref atomic) if atomic.op != AtomicOp::CompareExchange => {
                self.add(
                    point,
                    Kind::Atomic,
                    Patch::Plain,
                    Rewrite::Around(None, "not_".into(), String::new()),
                );
                // One whose result is used cannot be dropped, which verifying the mutant shows.
                if atomic.op != AtomicOp::Load {
                    self.add(point, Kind::Store, Patch::Dropped, Rewrite::Dropped);
                }
                let other = match atomic.op {
                    AtomicOp::Update(Op::Add) => Op::Sub,
                    AtomicOp::Update(Op::Max) => Op::Min,
                    AtomicOp::Update(Op::Min) => Op::Max,
                    _ => return,
                };
                let word = Rewrite::Word(self.dialect.atomic(other));
                self.add(point, Kind::Operator, Patch::Op(other), word);
            }
            Instr::Matrix { ref op, .. } if matches!(**op, MatrixOp::Fill { .. }) => {}
            Instr::Matrix { .. } | Instr::Copy(_) => {
                _ = self.add(point, Kind::Store, Patch::Dropped, Rewrite::Dropped)
            }
            _ => {}
        }
    }

    /// Another number in place of an index or an axis, which is the first operand and the second part.
    #[inline]
    fn index(&mut self, point: Point, kind: Kind, old: Val, new: u64) {
        let ty = if old.high.is_some() { Scalar::U64 } else { Scalar::U32 };
        self.add(
            point,
            kind,
            Patch::Input(0, ty, Input::Constant(new)),
            Rewrite::Part(1, new.to_string()),
        );
    }

    #[inline]
    fn arithmetic(&mut self, point: Point, op: Op, ty: Scalar, args: [Val; 3]) {
        let expr = self.expr(point.expr).clone();
        let (Some(order), texts) = (parts(op, &expr, self.dialect), expr.parts()) else { return };
        let known = args.map(|arg| self.facts.known(arg));
        if texts.len() == 1 {
            if !op.is_test() && known[0].is_none() {
                self.add(point, Kind::Operator, Patch::Operand(0), Rewrite::Only(0));
            }
            return;
        }
        if let Expr::Infix("&&" | "||", ..) = expr {
            for kept in [1, 0].into_iter().filter(|kept| known[1 - kept].is_none()) {
                self.add(point, Kind::Guard, Patch::Operand(kept), Rewrite::Only(kept));
            }
            return;
        }
        if op == Op::Fma {
            self.add(point, Kind::Operator, Patch::Operand(2), Rewrite::Only(2));
        } else if ty.is_float() && matches!(op, Op::Less | Op::LessOrEqual) {
            // Two floats seldom tie, and where they do either side is mostly right.
            let word = if order[0] == 0 { ">" } else { "<" };
            self.add(point, Kind::Comparison, Patch::Reversed, Rewrite::Word(word));
        } else if let Some((kind, other, word)) = slip(op, order[0] == 1) {
            let is = |number: f64| known[1].is_some_and(|bits| ty.decode(bits).to_f64() == number);
            let is_same = match (op, known) {
                (_, [Some(a), Some(b), _]) => {
                    alu::single(op, ty, [a, b, a]) == alu::single(other, ty, [a, b, a])
                }
                (Op::Add | Op::Sub | Op::ShiftLeft | Op::ShiftRight, _) => is(0.0),
                (Op::Div, _) => is(1.0),
                _ => false,
            };
            if !is_same {
                self.add(point, kind, Patch::Op(other), Rewrite::Word(word));
            }
        }
        for (operand, part) in order.into_iter().enumerate() {
            match (self.facts.input(args[operand]), self.expr(texts[part]).clone()) {
                (_, Expr::Derived(_)) => {}
                (Some(Input::Constant(bits)), _) if known[1 - operand].is_none() => {
                    self.constant(point, (ty, bits), operand, part)
                }
                (Some(Input::Position(position, Some(axis @ ..2))), Expr::Text(text)) => {
                    let endings = self.dialect.axis_endings();
                    let Some(stem) = text.strip_suffix(endings[axis]) else { continue };
                    let text = format!("{stem}{}", endings[1 - axis]);
                    let input = Input::Position(position, Some(1 - axis));
                    self.add(
                        point,
                        Kind::Axis,
                        Patch::Input(operand, ty, input),
                        Rewrite::Part(part, text),
                    );
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn statement(&mut self, number: usize, &Statement { ref code, expr, block, role }: &Statement) {
        let start = code.start;
        match (role, self.program.code.get(start)) {
            (Role::Assignment(ty), _) if !code.is_empty() => {
                self.assignment(Point { code: &Vec::from_iter(code.clone()), expr, block }, ty)
            }
            (Role::Select { otherwise }, Some(&Instr::Select { condition, yes, no, .. }))
                if yes != no && self.facts.known(condition).is_none() =>
            {
                let point = Point { code: &Vec::from_iter(code.clone()), expr, block };
                for (kept, part) in [(1, 1), (2, otherwise)] {
                    self.add(point, Kind::Guard, Patch::Operand(kept), Rewrite::Only(part));
                }
            }
            (Role::If { .. }, Some(&Instr::Branch { condition, otherwise, .. }))
                if self.facts.known(condition).is_none() =>
            {
                let saves_work = self.elections.only_saves_work(start, condition, otherwise);
                for holds in [true, false].into_iter().filter(|&holds| !(holds && saves_work)) {
                    let patch = Patch::Input(0, Scalar::Bool, Input::Constant(holds.into()));
                    let point = Point { code: &[start], expr, block };
                    if let Some(added) =
                        self.add(point, Kind::Guard, patch, Rewrite::Part(0, holds.to_string()))
                    {
                        added.admits = Some((number, holds));
                    }
                }
            }
            (Role::ShortCircuit { right }, _) => {
                let neutral =
                    Input::Constant(matches!(self.expr(expr), Expr::Infix("&&", ..)).into());
                let of_left = (start, Patch::Input(0, Scalar::Bool, neutral), 1);
                let of_right = (right, Patch::Value(Scalar::Bool, neutral), 0);
                for (at, patch, kept) in [of_left, of_right] {
                    let point = Point { code: &[at], expr, block };
                    self.add(point, Kind::Guard, patch, Rewrite::Only(kept));
                }
            }
            (Role::For, _) => _ = self.range(number),
            _ => {}
        }
    }

    /// The loop `for name in start..end`, by its test and its step. One that counts in a narrow type has no change.
    #[inline]
    fn range(&mut self, number: usize) -> Option<()> {
        let Statement { ref code, expr: statement, block, .. } =
            self.program.source.statements[number];
        let (test, step) = (code.start - 1, code.end - 3);
        let (
            &Instr::Alu { op: Op::Less, ty, args: [counter, ..], .. },
            &Instr::Alu { op: Op::Add, args: [stepped, by, _], .. },
        ) = (&self.program.code[test], &self.program.code[step])
        else {
            return None;
        };
        let whole = *self
            .expr(*self.expr(statement).parts().first()?)
            .parts()
            .get(1)
            .filter(|_| stepped == counter)?;
        let (range, less) = match *self.expr(whole) {
            Expr::Method(range, ..) => (range, " - step"),
            _ => (whole, " - 1"),
        };
        let point = Point { code: &[test], expr: range, block };
        self.add(
            point,
            Kind::Iteration,
            Patch::Early(by),
            Rewrite::Around(Some(1), String::new(), less.into()),
        );
        self.add(point, Kind::Comparison, Patch::Op(Op::LessOrEqual), Rewrite::Word("..="))?
            .admits = Some((number, true));
        let bits = self.facts.known(by).filter(|_| range != whole)?;
        self.constant(Point { code: &[step], expr: whole, block }, (ty, bits), 1, 1);
        Some(())
    }

    #[inline]
    fn assignment(&mut self, point: Point, ty: Scalar) {
        let (variable, value) = match self.program.code[point.code[0]] {
            Instr::Move { dst, src } => (Some(dst), src),
            Instr::Store { ref src, .. } | Instr::StoreLocal { ref src, .. } => (None, src[0]),
            _ => return,
        };
        let is_written_as_one =
            matches!(self.expr(self.expr(point.expr).parts()[1]), Expr::Text(_) | Expr::Varying(_));
        if let Some(Input::Constant(bits)) = self.facts.input(value).filter(|_| is_written_as_one)
            && let Some((bits, text)) = wrong_constant(ty, bits)
        {
            self.add(
                point,
                Kind::Constant,
                Patch::Value(ty, Input::Constant(bits)),
                Rewrite::Part(1, text),
            );
        }
        // No compiler lets a variable go without its first value.
        if variable.is_none_or(|variable| self.facts.writers(variable)[0] < point.code[0]) {
            self.add(point, Kind::Store, Patch::Dropped, Rewrite::Dropped);
        }
        let narrow = match ty {
            Scalar::F64 => Scalar::F32,
            Scalar::F32 => Scalar::F16,
            _ => return,
        };
        if variable.is_some_and(|variable| self.adds_to(variable, value)) {
            let rewrite = Rewrite::Around(Some(1), format!("{narrow}("), ")".into());
            self.add(point, Kind::Accumulator, Patch::Narrowed(ty, narrow), rewrite);
        }
    }

    /// Whether `value` is the variable plus something.
    #[inline]
    fn adds_to(&self, variable: Val, value: Val) -> bool {
        let writer = |value| self.facts.writers(value).first().map(|&at| &self.program.code[at]);
        let is_variable =
            |&arg: &Val| matches!(writer(arg), Some(Instr::Move { src, .. }) if *src == variable);
        let is_zero = |&arg: &Val| self.facts.known(arg) == Some(0);
        matches!(writer(value), Some(Instr::Alu { op: Op::Add | Op::Fma, args, .. }) if args.iter().any(is_variable) && !args.iter().any(is_zero))
    }
}
