//! Writes a program as text.

use std::collections::{HashMap, HashSet};
use std::fmt;

use strum::VariantArray;

use crate::program::{
    Action, Address, ArrayId, AtomicOp, BarrierOp, Fence, Flavor, Index, Input, Instr, Liberty,
    MatrixOp, MemoryId, Op, Place, PlaneOp, Program, Reg, Rule, Space, Tile, Val,
};

struct Printer<'a> {
    program: &'a Program,
    /// How each value is written. Those that are no inputs are numbered as they appear.
    values: HashMap<Reg, String>,
    variables: usize,
    places: HashMap<Place, String>,
}

/// Joins words with spaces.
macro_rules! words {
    ($($word:expr),*) => {
        [$($word.to_string()),*].into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
}

fn operation(op: Op) -> String {
    match op {
        Op::Function(function) => function.to_string(),
        Op::Directed(basic, rounding) => format!("{basic}.{rounding}"),
        _ => op.to_string(),
    }
}

fn flag(is_set: bool, word: &str) -> &str {
    if is_set { word } else { "" }
}

fn width(value: Val) -> &'static str {
    flag(value.high.is_some(), ":64")
}

impl Printer<'_> {
    fn value(&mut self, value: Val) -> String {
        let name = self.values.entry(value.low).or_insert_with(|| {
            self.variables += 1;
            format!("%{}{}", self.variables - 1, width(value))
        });
        name.clone()
    }

    fn list(&mut self, values: &[Val]) -> String {
        Vec::from_iter(values.iter().map(|&value| self.value(value))).join(" ")
    }

    fn element(&mut self, place: Place, index: &Index) -> String {
        let mut inside = self.value(index.at);
        if let Some((start, len)) = index.slice {
            inside = words!(inside, "in", self.list(&[start, len]));
        }
        if let Some((start, width)) = index.regrouped {
            inside = words!(inside, "regrouped", self.value(start), width);
        }
        format!("{}[{inside}]", self.places[&place])
    }

    fn address(&mut self, address: &Address) -> String {
        words!(
            self.element(Place::Memory(address.memory), &address.index),
            flag(address.in_bytes, "bytes")
        )
    }

    fn members(&mut self, members: Option<Val>) -> String {
        members.map(|mask| words!("among", self.value(mask))).unwrap_or_default()
    }

    fn tile(&mut self, tile: &Tile) -> String {
        let Tile { address, stride, transposed } = *tile;
        words!(
            self.address(&address),
            address.element,
            self.value(stride),
            flag(transposed, "transposed")
        )
    }

    fn matrix(&mut self, op: &MatrixOp) -> String {
        match *op {
            MatrixOp::Fill { to, value } => words!("fill", to.0, self.value(value)),
            MatrixOp::Load { to, ref tile } => words!("load", to.0, self.tile(tile)),
            MatrixOp::Store { from, ref tile } => words!("store", from.0, self.tile(tile)),
            MatrixOp::MultiplyAdd { a, b, c, to } => words!("multiply_add", to.0, a.0, b.0, c.0),
            MatrixOp::Cast { from, to } => words!("cast", to.0, from.0),
        }
    }

    fn barrier(&mut self, op: BarrierOp) -> String {
        match op {
            BarrierOp::Init { arrivals } => words!("init", self.value(arrivals)),
            BarrierOp::Open { arrivals } => words!("open", self.value(arrivals)),
            BarrierOp::Arrive { count, .. } => words!("arrive", self.value(count)),
            BarrierOp::ExpectBytes { bytes } => words!("expect", self.value(bytes)),
            BarrierOp::Commit { counted } => words!("commit", self.list(counted.as_slice())),
            BarrierOp::Wait { token } => words!("wait", self.value(token)),
            BarrierOp::WaitParity { parity } => words!("wait_parity", self.value(parity)),
        }
    }

    /// An instruction without its results.
    fn instr(&mut self, instr: &Instr) -> String {
        match *instr {
            Instr::Move { src, .. } => words!("move", self.value(src)),
            Instr::Undefine { site, .. } => {
                let place = self.program.sites[site.0].place;
                words!("undefined", place.map_or("", |(place, _)| &self.places[&place]))
            }
            Instr::UndefineIf { src, condition, site, .. } => {
                let Action::Undefined(reason) = self.program.sites[site.0].action else {
                    unreachable!("the verifier holds its site to a reason")
                };
                words!("undefined_if", self.list(&[condition, src]), reason)
            }
            Instr::Alu { op, ty, args, .. } => {
                let used = args.iter().rposition(|&arg| arg != args[0]).unwrap_or(0);
                words!(operation(op), ty, self.list(&args[..=used]))
            }
            Instr::Cast { from, to, src, .. } => words!("cast", from, to, self.value(src)),
            Instr::Select { condition, yes, no, .. } => {
                words!("select", self.list(&[condition, yes, no]))
            }
            Instr::Metadata { tensor, list, axis, .. } => {
                words!(list, tensor, self.value(axis))
            }
            Instr::Load { ty, ref address, .. } => {
                let implied = flag(self.program.sites[address.site.0].is_implied, "implied");
                words!("load", ty, self.address(address), implied)
            }
            Instr::Store { ty, ref src, ref address } => {
                words!("store", ty, self.address(address), self.list(src))
            }
            Instr::Element { start, index, len, stride, .. } => {
                words!("element", self.list(&[start, index.at, len]), stride)
            }
            Instr::LoadLocal { array, ref index, .. } => {
                words!("get", self.element(Place::Array(array), index))
            }
            Instr::StoreLocal { ref src, array, ref index, .. } => {
                words!("set", self.element(Place::Array(array), index), self.list(src))
            }
            Instr::Redeclare { memory } => words!("redeclare", self.places[&Place::Memory(memory)]),
            Instr::Atomic(ref atomic) => {
                let op = match atomic.op {
                    AtomicOp::Update(op) => operation(op),
                    op => op.to_string(),
                };
                let (address, compare) =
                    (self.address(&atomic.address), self.list(&atomic.compare));
                let weak = flag(atomic.exchanged.is_some(), "weak");
                let flushes = flag(atomic.flushes, "flushing");
                words!(
                    "atomic",
                    weak,
                    flushes,
                    op,
                    atomic.ty,
                    address,
                    compare,
                    self.list(&atomic.operands)
                )
            }
            Instr::Copy(ref copy) => words!(
                "copy",
                self.address(&copy.to),
                copy.to.element,
                self.address(&copy.from),
                copy.from.element,
                self.value(copy.bytes),
                copy.block.map(|block| words!("block", block)).unwrap_or_default(),
                flag(copy.cooperative, "cooperative")
            ),
            Instr::CommitCopies => "commit_copies".into(),
            Instr::AwaitCopies { pending } => words!("await_copies", pending),
            Instr::Plane { op, ty, value, lane, members, .. } => {
                let detail = match op {
                    PlaneOp::Ballot(word) => word.to_string(),
                    _ => op.step().map(operation).unwrap_or_default(),
                };
                let values = &[value, lane][..1 + usize::from(lane != value)];
                words!("plane", self.members(members), op, detail, ty, self.list(values))
            }
            Instr::Product(ref it) => {
                words!("product", it.ty, self.list(&it.sums), self.list(&it.a), self.list(&it.b))
            }
            Instr::Matrix { ref op, .. } => words!("matrix", self.matrix(op)),
            Instr::Sync { scope, members, .. } => words!("sync", self.members(members), scope),
            Instr::Fence(Fence { acquires, releases, is_for_device }) => words!(
                "fence",
                flag(acquires, "acquire"),
                flag(releases, "release"),
                flag(is_for_device, "device")
            ),
            Instr::Require { rule, condition, value, .. } => {
                let bytes = match rule {
                    Rule::MatrixStart(bytes) | Rule::MatrixStride(bytes) => bytes.to_string(),
                    _ => String::new(),
                };
                words!("require", rule, bytes, self.list(&[condition, value]))
            }
            Instr::Barrier { op, barrier, .. } => {
                let (local, index) = (flag(barrier.local, "local"), self.value(barrier.index));
                words!(
                    "barrier",
                    local,
                    format!("{}[{index}]", barrier.declaration),
                    self.barrier(op)
                )
            }
            Instr::Branch { condition, otherwise, site } => {
                let selects = flag(site.is_none(), "selecting");
                words!("unless", self.value(condition), format!("@{otherwise}"), selects)
            }
            Instr::Jump { target } => format!("jump @{target}"),
            Instr::Repeat { start, .. } => format!("repeat @{start}"),
            Instr::Exit => "exit".into(),
            Instr::Unreachable { .. } => "unreachable".into(),
            Instr::Print { ref format, ref args, .. } => {
                let args =
                    Vec::from_iter(args.iter().map(|&(ty, arg)| words!(ty, self.value(arg))));
                words!("print", args.join(" "), serde_json::Value::from(&**format))
            }
        }
    }

    /// Names a place as the kernel does, if that is one word that no other place has.
    fn name(&mut self, place: Place, given: Option<&str>, taken: &mut HashSet<String>) -> String {
        let is_plain = |name: &&str| name.chars().all(|it| it.is_alphanumeric() || it == '_');
        let base = given.filter(is_plain).filter(|name| !name.is_empty()).unwrap_or("_");
        let mut name = base.to_owned();
        while !taken.insert(name.clone()) {
            name = format!("{name}_{}", taken.len());
        }
        self.places.insert(place, name.clone());
        name
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = |&(value, input): &(Val, Input)| {
            let text = match input {
                Input::Constant(bits) => bits.to_string(),
                Input::Argument { offset, size } => format!("argument.{offset}.{size}"),
                Input::Position(position, None) => position.to_string(),
                Input::Position(position, Some(axis)) => {
                    format!("{position}.{}", ["x", "y", "z"][axis])
                }
                Input::Metadata { tensor, list, axis, .. } => {
                    format!("{list}.{tensor}.{axis}")
                }
            };
            (value.low, text + width(value))
        };
        let values = self.inputs.iter().map(input).collect();
        let mut printer = Printer { program: self, values, variables: 0, places: HashMap::new() };
        let ([x, y, z], mut taken) = (self.cube_dim, HashSet::new());
        let liberties = Liberty::VARIANTS.iter().filter(|&&liberty| self.liberties.has(liberty));
        let liberties = Vec::from_iter(liberties.map(Liberty::to_string)).join(" ");
        writeln!(f, "{}", words!("cube", x, y, z, liberties))?;
        for (number, memory) in self.memories.iter().enumerate() {
            let name =
                printer.name(Place::Memory(MemoryId(number)), memory.name.as_deref(), &mut taken);
            let tensor = memory.tensor.map(|tensor| words!("tensor", tensor)).unwrap_or_default();
            let at = if memory.address == 0 { String::new() } else { words!("at", memory.address) };
            let line = match memory.space {
                Space::Global | Space::Texture => {
                    words!("buffer", name, memory.scalar_size, tensor)
                }
                Space::Shared if let Some(bytes) = memory.private => {
                    words!("private", name, bytes, at)
                }
                Space::Shared => words!("shared", name, memory.scalar_size, memory.bytes, at),
            };
            let exclusive = flag(memory.exclusive.is_some(), "exclusive");
            writeln!(f, "{}", words!(line, exclusive, flag(memory.starts_zeroed, "zeroed")))?;
        }
        for (number, array) in self.arrays.iter().enumerate() {
            let name = printer.name(Place::Array(ArrayId(number)), Some(&array.name), &mut taken);
            writeln!(f, "{}", words!("array", name, printer.list(&array.values)))?;
        }
        for shape in &self.fragments {
            writeln!(f, "fragment {} {} {}", shape.ty, shape.rows, shape.columns)?;
        }
        let mut code = self.code.clone();
        let targets: HashSet<usize> =
            code.iter_mut().filter_map(|instr| instr.target().copied()).collect();
        for (at, instr) in code.iter_mut().enumerate() {
            if targets.contains(&at) {
                writeln!(f, "@{at}")?;
            }
            let [_, results] = instr.values();
            let equals = flag(!results.is_empty(), "=");
            let flavor = instr
                .site()
                .map(|site| self.sites[site.0].flavor)
                .filter(|&it| it != Flavor::Usual);
            let flavor = flavor.map(|flavor| flavor.to_string()).unwrap_or_default();
            writeln!(
                f,
                "  {}",
                words!(printer.list(&results), equals, flavor, printer.instr(instr))
            )?;
        }
        Ok(())
    }
}
