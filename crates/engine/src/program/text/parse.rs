//! Reads a program from text, through the builder.

use std::collections::HashMap;
use std::str::FromStr;

use super::words::{ParseError, Parsed, Words};
use crate::program::{
    Action, Address, Atomic, AtomicOp, BarrierOp, BarrierRef, Builder, Copy, ExprId, Fence, Flavor,
    Fragment, FragmentId, Index, Input, Instr, Invalid, MatrixOp, Op, Place, PlaneOp, Product,
    Program, Rule, Scalar, SiteId, Tile, Val,
};

struct Parser<'a> {
    builder: Builder,
    variables: HashMap<&'a str, Val>,
    places: HashMap<&'a str, Place>,
    /// Where each label so far is, and by label the jumps that wait for it.
    labels: HashMap<&'a str, usize>,
    jumps: HashMap<&'a str, Vec<usize>>,
    // The current line.
    words: Words<'a>,
    line: usize,
    statement: ExprId,
}

fn operation(word: &str) -> Parsed<Op> {
    let op = match word.split_once('.') {
        Some((basic, rounding)) => {
            basic.parse().and_then(|basic| Ok(Op::Directed(basic, rounding.parse()?)))
        }
        None => word.parse().map(Op::Function).or_else(|_| word.parse()),
    };
    op.ok()
        .filter(|_| !["function", "directed"].contains(&word))
        .ok_or_else(|| format!("`{word}` is no operation"))
}

/// A constant, an argument or a position. A float is an f32, or if it is wide an f64.
fn input(word: &str, is_wide: bool) -> Option<Input> {
    if let Ok(number) = word.parse::<i128>() {
        let bits = if is_wide { 64 } else { 32 };
        let fits = (-1 << (bits - 1)..1 << bits).contains(&number);
        return fits.then_some(Input::Constant(number as u64 & u64::MAX >> (64 - bits)));
    }
    if let Ok(number) = word.parse::<f64>() {
        let bits = if is_wide { number.to_bits() } else { (number as f32).to_bits().into() };
        return Some(Input::Constant(bits));
    }
    Some(match word.split('.').collect::<Vec<_>>()[..] {
        ["argument", offset, size] => {
            Input::Argument { offset: offset.parse().ok()?, size: size.parse().ok()? }
        }
        [position] => Input::Position(position.parse().ok()?, None),
        [position, axis] => {
            let axis = ["x", "y", "z"].iter().position(|&name| name == axis)?;
            Input::Position(position.parse().ok()?, Some(axis))
        }
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    fn value(&mut self) -> Parsed<Val> {
        let word = self.words.word("a value")?;
        let narrow = word.strip_suffix(":64");
        let ty = if narrow.is_some() { Scalar::U64 } else { Scalar::U32 };
        if word.starts_with('%') {
            return Ok(*self.variables.entry(word).or_insert_with(|| self.builder.fresh(ty)));
        }
        let input = input(narrow.unwrap_or(word), narrow.is_some());
        Ok(self.builder.input(ty, input.ok_or_else(|| format!("`{word}` is no value"))?))
    }

    /// The values up to the end of the line, or an `=`.
    fn values(&mut self) -> Parsed<Vec<Val>> {
        let is_more = |this: &Self| this.words.peek().is_some_and(|word| word != "=");
        std::iter::from_fn(|| is_more(self).then(|| self.value())).collect()
    }

    /// From one to `N` values. Those that are left out repeat the first.
    fn operands<const N: usize>(&mut self) -> Parsed<[Val; N]> {
        let given = self.values()?;
        match (1..=N).contains(&given.len()) {
            true => Ok(std::array::from_fn(|at| *given.get(at).unwrap_or(&given[0]))),
            false => Err(format!("expected from 1 to {N} values")),
        }
    }

    fn ty(&mut self) -> Parsed<Scalar> {
        self.words.parse("a type")
    }

    fn place(&mut self) -> Parsed<Place> {
        let name = self.words.word("a name")?;
        self.places.get(name).copied().ok_or_else(|| format!("`{name}` is not declared"))
    }

    fn index(&mut self) -> Parsed<Index> {
        let mut index = Index::of(self.value()?);
        if self.words.eat("in") {
            index.slice = Some((self.value()?, self.value()?));
        }
        if self.words.eat("regrouped") {
            index.regrouped = Some((self.value()?, self.words.number()?));
        }
        self.words.expect("]").map(|()| index)
    }

    fn location(&self) -> Option<String> {
        Some(format!("line {}", self.line))
    }

    fn site_of(&mut self, action: Action, place: Option<(Place, usize)>) -> SiteId {
        self.builder.site(action, place, self.statement, self.location())
    }

    fn site(&mut self) -> SiteId {
        self.site_of(Action::Other, None)
    }

    /// An element, whose size `rest` gives from what follows it.
    fn address<T>(
        &mut self,
        action: Action,
        rest: impl FnOnce(&mut Self) -> Parsed<(usize, T)>,
    ) -> Parsed<(Address, T)> {
        let Place::Memory(memory) = self.place()? else { return Err("expected a memory".into()) };
        let (index, in_bytes, (size, rest)) = (self.index()?, self.words.eat("bytes"), rest(self)?);
        if in_bytes {
            return Ok((
                self.builder.pointer((memory, index.at, size), size, action, self.statement),
                rest,
            ));
        }
        let location = self.location();
        Ok((self.builder.address((memory, index, size), action, self.statement, location), rest))
    }

    fn sized_address(&mut self, action: Action) -> Parsed<Address> {
        Ok(self.address(action, |this| Ok((this.words.number()?, ())))?.0)
    }

    fn members(&mut self) -> Parsed<Option<Val>> {
        self.words.eat("among").then(|| self.value()).transpose()
    }

    fn fragment(&mut self) -> Parsed<FragmentId> {
        self.words.number().map(FragmentId)
    }

    fn tile(&mut self, action: Action) -> Parsed<Tile> {
        let (address, stride) = (self.sized_address(action)?, self.value()?);
        Ok(Tile { address, stride, transposed: self.words.eat("transposed") })
    }

    /// Where a jump from the next instruction goes. A later label is filled in when it is met.
    fn target(&mut self) -> Parsed<usize> {
        let label = self.words.word("a label")?;
        Ok(self.labels.get(label).copied().unwrap_or_else(|| {
            self.jumps.entry(label).or_default().push(self.builder.here());
            0
        }))
    }

    fn matrix(&mut self) -> Parsed<MatrixOp> {
        let (name, id) = (self.words.word("a matrix operation")?, self.fragment()?);
        Ok(match name {
            "fill" => MatrixOp::Fill { to: id, value: self.value()? },
            "load" => MatrixOp::Load { to: id, tile: self.tile(Action::Read)? },
            "store" => MatrixOp::Store { from: id, tile: self.tile(Action::Write)? },
            "multiply_add" => {
                let (a, b, c) = (self.fragment()?, self.fragment()?, self.fragment()?);
                MatrixOp::MultiplyAdd { a, b, c, to: id }
            }
            "cast" => MatrixOp::Cast { to: id, from: self.fragment()? },
            _ => return Err(format!("`{name}` is no matrix operation")),
        })
    }

    fn barrier(&mut self, dst: impl Fn() -> Parsed<Val>) -> Parsed<Instr> {
        let (local, declaration) = (self.words.eat("local"), self.words.number()?);
        let barrier = BarrierRef { local, declaration, index: self.index()?.at };
        let op = match self.words.word("a barrier operation")? {
            "init" => BarrierOp::Init { arrivals: self.value()? },
            "open" => BarrierOp::Open { arrivals: self.value()? },
            "arrive" => BarrierOp::Arrive { count: self.value()?, token: dst()? },
            "expect" => BarrierOp::ExpectBytes { bytes: self.value()? },
            "commit" => {
                BarrierOp::Commit { counted: self.words.peek().map(|_| self.value()).transpose()? }
            }
            "wait" => BarrierOp::Wait { token: self.value()? },
            "wait_parity" => BarrierOp::WaitParity { parity: self.value()? },
            name => return Err(format!("`{name}` is no barrier operation")),
        };
        Ok(Instr::Barrier { op, barrier, site: self.site() })
    }

    fn atomic(&mut self, mut dst: Vec<Val>) -> Parsed<Instr> {
        let exchanged = self.words.eat("weak").then(|| dst.pop()).flatten();
        let flushes = self.words.eat("flushing");
        let name = self.words.word("an atomic operation")?;
        let named = name.parse().ok().filter(|op| !matches!(op, AtomicOp::Update(_)));
        let (op, ty) =
            (named.map_or_else(|| operation(name).map(AtomicOp::Update), Ok)?, self.ty()?);
        let action = if op == AtomicOp::Load { Action::AtomicRead } else { Action::AtomicWrite };
        let (address, mut operands) = self.address(action, |this| {
            let values = this.values()?;
            Ok((ty.size() * if dst.is_empty() { values.len() } else { dst.len() }, values))
        })?;
        let compared = if op == AtomicOp::CompareExchange { operands.len() / 2 } else { 0 };
        let compare = operands.drain(..compared).collect();
        let atomic = Atomic::new(op, ty, address, [operands, compare, dst]);
        Ok(Instr::Atomic(Box::new(Atomic { exchanged, flushes, ..atomic })))
    }

    fn plane(&mut self, dst: Val) -> Parsed<Instr> {
        let members = self.members()?;
        let (mut op, mut action) = (self.words.parse("a plane operation")?, Action::Other);
        match &mut op {
            PlaneOp::Elect | PlaneOp::Match => {}
            PlaneOp::Ballot(word) => *word = self.words.number()?,
            PlaneOp::Reduce(op) | PlaneOp::InclusiveScan(op) | PlaneOp::ExclusiveScan(op) => {
                *op = operation(self.words.word("an operation")?)?;
            }
            _ => action = Action::Shuffle,
        }
        let (ty, [value, lane]) = (self.ty()?, self.operands()?);
        Ok(Instr::Plane { op, ty, dst, value, lane, members, site: self.site_of(action, None) })
    }

    fn instr(&mut self, name: &str, results: Vec<Val>) -> Parsed<Instr> {
        let first = results.first().copied();
        let dst = || first.ok_or_else(|| format!("`{name}` needs a result"));
        Ok(match name {
            "move" => Instr::Move { dst: dst()?, src: self.value()? },
            "undefined" => {
                let place = self.words.peek().map(|_| self.place()).transpose()?;
                let site = self.site_of(Action::Declare, place.map(|place| (place, 1)));
                Instr::Undefine { dst: dst()?, site }
            }
            "undefined_if" => {
                let (condition, src) = (self.value()?, self.value()?);
                let hazard = self.words.parse("a hazard")?;
                let site = self.site_of(Action::Undefined(hazard), None);
                Instr::UndefineIf { dst: dst()?, src, condition, site }
            }
            "cast" => {
                let (from, to, src) = (self.ty()?, self.ty()?, self.value()?);
                Instr::Cast { from, to, dst: dst()?, src, site: self.site(), wraps: None }
            }
            "select" => {
                let (condition, yes, no) = (self.value()?, self.value()?, self.value()?);
                Instr::Select { dst: dst()?, condition, yes, no }
            }
            "shape" | "stride" | "packed_stride" => {
                let (tensor, axis) = (self.words.number()?, self.value()?);
                let site = self.site_of(Action::Metadata, self.builder.place_of_tensor(tensor));
                let list = name.parse().expect("it is the name of a list");
                Instr::Metadata { dst: dst()?, tensor, list, axis, site }
            }
            "element" => {
                let (start, at, len) = (self.value()?, self.value()?, self.value()?);
                let (index, stride) = (Index::of(at), self.words.number()?);
                let site = self.site_of(Action::Read, None);
                Instr::Element { dst: dst()?, start, index, len, stride, site }
            }
            "load" => {
                let ty = self.ty()?;
                let (address, ()) =
                    self.address(Action::Read, |_| Ok((ty.size() * results.len(), ())))?;
                if self.words.eat("implied") {
                    self.builder.imply(address.site);
                }
                Instr::Load { ty, dst: results, address }
            }
            "store" => {
                let ty = self.ty()?;
                let (address, src) = self.address(Action::Write, |this| {
                    this.values().map(|src| (ty.size() * src.len(), src))
                })?;
                Instr::Store { ty, src, address }
            }
            "get" | "set" => {
                let place @ Place::Array(array) = self.place()? else {
                    return Err("expected an array".into());
                };
                let index = self.index()?;
                if name == "get" {
                    let site = self.site_of(Action::Read, Some((place, results.len())));
                    return Ok(Instr::LoadLocal { dst: results, array, index, site });
                }
                let src = self.values()?;
                let site = self.site_of(Action::Write, Some((place, src.len())));
                Instr::StoreLocal { src, array, index, site }
            }
            "redeclare" => match self.place()? {
                Place::Memory(memory) => Instr::Redeclare { memory },
                Place::Array(_) => return Err("expected a memory".into()),
            },
            "atomic" => self.atomic(results)?,
            "copy" => Instr::Copy(Box::new(Copy {
                to: self.sized_address(Action::Write)?,
                from: self.sized_address(Action::Read)?,
                bytes: self.value()?,
                block: self.words.eat("block").then(|| self.words.number()).transpose()?,
                cooperative: self.words.eat("cooperative"),
            })),
            "plane" => self.plane(dst()?)?,
            "product" => {
                let (ty, mut sums) = (self.ty()?, self.values()?);
                let mut a = sums.split_off(results.len().min(sums.len()));
                let b = a.split_off(a.len() - a.len() / (results.len() / 2 + 1));
                Instr::Product(Box::new(Product {
                    ty,
                    a,
                    b,
                    sums,
                    dst: results,
                    site: self.site(),
                }))
            }
            "matrix" => Instr::Matrix { op: Box::new(self.matrix()?), site: self.site() },
            "commit_copies" => Instr::CommitCopies,
            "await_copies" => Instr::AwaitCopies { pending: self.words.number()? },
            "fence" => {
                let [acquires, releases, is_for_device] =
                    ["acquire", "release", "device"].map(|word| self.words.eat(word));
                Instr::Fence(Fence { acquires, releases, is_for_device })
            }
            "require" => {
                let mut rule = self.words.parse("a rule")?;
                if let Rule::MatrixStart(bytes) | Rule::MatrixStride(bytes) = &mut rule {
                    *bytes = self.words.number()?;
                }
                Instr::Require {
                    rule,
                    condition: self.value()?,
                    value: self.value()?,
                    site: self.site(),
                }
            }
            "sync" => Instr::Sync {
                members: self.members()?,
                scope: self.words.parse("a scope")?,
                site: self.site(),
            },
            "barrier" => self.barrier(dst)?,
            "unless" => Instr::Branch {
                condition: self.value()?,
                otherwise: self.target()?,
                site: (!self.words.eat("selecting")).then(|| self.site()),
            },
            "jump" => Instr::Jump { target: self.target()? },
            "repeat" => Instr::Repeat { start: self.target()?, polls: false, site: self.site() },
            "exit" => Instr::Exit,
            "unreachable" => Instr::Unreachable { site: self.site() },
            "print" => {
                let mut args = Vec::new();
                while self.words.peek().is_some_and(|word| !word.starts_with('"')) {
                    args.push((self.ty()?, self.value()?));
                }
                let format = serde_json::from_str(std::mem::take(&mut self.words).0);
                Instr::Print {
                    format: format.map_err(|_| "expected a format in quotes")?,
                    args,
                    texts: Vec::new(),
                }
            }
            _ => {
                let (op, ty, args) = (operation(name)?, self.ty()?, self.operands()?);
                Instr::Alu { op, ty, dst: dst()?, args, site: self.site(), wraps: None }
            }
        })
    }

    fn declare(&mut self, kind: &str) -> Parsed<()> {
        let name = self.words.word("a name")?;
        let place = match kind {
            "buffer" => {
                let size = self.words.number()?;
                let tensor = self.words.eat("tensor").then(|| self.words.number()).transpose()?;
                let memory = self.builder.buffer(Some(name.into()), size, tensor);
                if self.words.eat("exclusive") {
                    self.builder.exclude_overlaps(memory, ExprId::default());
                }
                Place::Memory(memory)
            }
            "shared" | "private" => {
                let (name, size) = (Some(name.into()), self.words.number()?);
                let memory = match kind {
                    "shared" => self.builder.shared(name, size, self.words.number()?),
                    _ => self.builder.private(name, size.min(u32::MAX as usize)),
                };
                if self.words.eat("at") {
                    self.builder.place(memory, self.words.number()?);
                }
                if self.words.eat("zeroed") {
                    self.builder.zero(memory);
                }
                Place::Memory(memory)
            }
            _ => {
                let values = self.values()?;
                Place::Array(self.builder.array(name.into(), values))
            }
        };
        self.places
            .insert(name, place)
            .map_or(Ok(()), |_| Err(format!("`{name}` is declared twice")))
    }

    fn line(&mut self, is_first: bool) -> Parsed<()> {
        let (text, mut results) = (self.words.0.trim(), Vec::new());
        if is_first {
            self.words.expect("cube")?;
            self.builder =
                Builder::new([self.words.number()?, self.words.number()?, self.words.number()?]);
            while self.words.peek().is_some() {
                self.builder.permit(self.words.parse("a liberty")?);
            }
            return Ok(());
        }
        if text.starts_with('%') {
            results = self.values()?;
            self.words.expect("=")?;
        }
        let mut count = results.len();
        let is_flavored = self.words.peek().is_some_and(|word| word.parse::<Flavor>().is_ok());
        let flavor = is_flavored.then(|| self.words.parse("a flavor")).transpose()?;
        match self.words.word("an instruction")? {
            kind @ ("buffer" | "shared" | "private" | "array") => self.declare(kind)?,
            "fragment" => {
                let (ty, rows, columns) = (self.ty()?, self.words.number()?, self.words.number()?);
                self.builder.fragment(Fragment { ty, rows, columns });
            }
            label if label.starts_with('@') => {
                if self.labels.insert(label, self.builder.here()).is_some() {
                    return Err(format!("`{label}` is declared twice"));
                }
                self.jumps.remove(label).into_iter().flatten().for_each(|at| self.builder.land(at));
            }
            name => {
                self.statement = self.builder.word(text.to_owned());
                let mut instr = self.instr(name, results)?;
                count -= instr.values()[1].len();
                if let Some((site, flavor)) = instr.site().zip(flavor) {
                    self.builder.flavor(site, flavor);
                }
                self.builder.emit(instr);
            }
        }
        if count > 0 { Err("it has too many results".into()) } else { Ok(()) }
    }
}

impl FromStr for Program {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (variables, places, labels, jumps, words, line, statement) = Default::default();
        let builder = Builder::new([0; 3]);
        let mut parser =
            Parser { builder, variables, places, labels, jumps, words, line, statement };
        // The line of each instruction.
        let mut lines = Vec::new();
        let filled = (1..).zip(text.lines().map(Words)).filter(|(_, words)| words.peek().is_some());
        for (number, (line, words)) in filled.enumerate() {
            (parser.line, parser.words) = (line, words);
            let rest = parser.line(number == 0).map(|()| parser.words.peek());
            rest.and_then(|rest| rest.map_or(Ok(()), |word| Err(format!("unexpected `{word}`"))))
                .map_err(|problem| ParseError { line, problem })?;
            lines.resize(parser.builder.here(), line);
        }
        if let Some((label, jumps)) = parser.jumps.iter().min_by_key(|(_, jumps)| jumps[0]) {
            let problem = format!("`{label}` is not declared");
            return Err(ParseError { line: lines[jumps[0]], problem });
        }
        parser.builder.finish().map_err(|invalid| match invalid {
            Invalid::Instruction { at, rule } => {
                ParseError { line: lines[at], problem: rule.into() }
            }
            _ => ParseError { line: parser.line.max(1), problem: invalid.to_string() },
        })
    }
}
