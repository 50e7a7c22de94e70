//! The steps of a slice, in words.

use ruda_test_engine::language::Nouns;
use ruda_test_engine::program::{
    Action, Expr, ExprId, Input, Instr, MemoryId, Number, Op, Place, Role, Scalar, SiteId,
    Statement,
};
use ruda_test_engine::trace::{Kind, Spot};
use ruda_test_engine::{Window, compute};
use ruda_test_words::first_few;

use super::recording::Kept;
use super::slice::Step;
use crate::kernel::path;

/// The operands of a statement that are given with their values.
const OPERANDS: usize = 6;
/// The steps of one statement that are searched for those.
const SEARCHED: usize = 200;

/// A value, with the digits that tell it from its neighbours in this type.
pub(super) fn number(number: Number, ty: Scalar) -> String {
    match number {
        Number::Int(n) if ty == Scalar::Bool => (n != 0).to_string(),
        Number::Int(n) => n.to_string(),
        Number::Float(x) if ty == Scalar::F64 => format!("{x:?}"),
        Number::Float(x) => format!("{:?}", x as f32),
    }
}

/// An element by its tensor's index if it has one, and else by its place in its buffer or shared array.
fn element(launch: &Kept, Spot { region, size, byte }: Spot) -> String {
    let (region, size, byte) = (usize::from(region), usize::from(size), byte as usize);
    let Some(held) = launch.held.get(region) else {
        let memory = MemoryId(launch.buffers.len() + region - launch.held.len());
        return launch.name(Place::Memory(memory))
            + &path(&launch.kernel.program, memory, byte, size);
    };
    let holds = |it: &Window| it.region == region && (it.start..it.start + it.len).contains(&byte);
    let buffer = launch.buffers.iter().position(holds).unwrap_or(0);
    let name = launch.name(Place::Memory(MemoryId(buffer)));
    let within = byte.saturating_sub(launch.buffers[buffer].start);
    let own = path(&launch.kernel.program, MemoryId(buffer), within, size);
    // A part of a struct or a vector is better known by its path.
    let is_flat = own == format!("[{}]", within / size);
    let place = held.label.place(byte).filter(|_| held.label.element_size == Some(size));
    match place.and_then(|place| held.label.index(place)) {
        Some(index) if is_flat => format!("{name}{index:?}"),
        _ => name + &own,
    }
}

impl Step<'_> {
    fn site(&self) -> Option<SiteId> {
        Some(match *self.instr() {
            Instr::Alu { site, .. }
            | Instr::Cast { site, .. }
            | Instr::Metadata { site, .. }
            | Instr::Plane { site, .. }
            | Instr::Matrix { site, .. }
            | Instr::StoreLocal { site, .. } => site,
            Instr::Load { address, .. } | Instr::Store { address, .. } => address.site,
            Instr::Atomic(ref atomic) => atomic.address.site,
            Instr::Copy(ref copy) => copy.to.site,
            _ => return None,
        })
    }

    fn assignment(&self) -> Option<&Statement> {
        let (mut all, at) = (self.program().source.statements.iter(), self.node.at as usize);
        all.find(|each| matches!(each.role, Role::Assignment(_)) && each.code.contains(&at))
    }

    /// The text of its instruction: a whole statement for one that assigns.
    pub fn expr(&self) -> ExprId {
        self.site()
            .map(|site| self.program().sites[site.0].statement)
            .or_else(|| Some(self.assignment()?.expr))
            .unwrap_or_default()
    }

    /// Whether its statement stores a vector, of which it is one lane.
    pub fn is_a_lane(&self) -> bool {
        match self.instr() {
            Instr::Store { src, .. } | Instr::StoreLocal { src, .. } => src.len() > 1,
            _ => self.assignment().is_some_and(|all| all.code.len() > 1),
        }
    }

    pub fn line(&self) -> String {
        self.program().source.line(self.expr(), &|place| self.launch.name(place))
    }

    /// Its operation. A cast that only rounds the result of an operation has that one's text.
    pub fn operation(&self) -> String {
        self.program().source.brief(self.expr(), &|place| self.launch.name(place))
    }

    /// Such as ` at wgsl:7:49`, if its place in the author's text is known.
    pub fn location(&self) -> String {
        let location = self.program().source.location(self.expr());
        location.map(|location| format!(" at {location}")).unwrap_or_default()
    }

    /// Such as `` `softmax`, cube (0, 0, 0), unit 3 ``.
    pub fn author(&self) -> String {
        let job = self.launch.job(&self.launch.kernel.executable);
        let ([x, y, z], number) =
            (job.cube_position(self.node.cube.into()), usize::from(self.node.unit));
        let Nouns { unit, plane, cube } = self.launch.kernel.dialect.nouns();
        let who = match self.instr() {
            Instr::Matrix { .. } => format!("{plane} {}", number / job.hardware.plane_size),
            _ => format!("{unit} {}", job.unit_position(number)),
        };
        format!("`{}`, {cube} ({x}, {y}, {z}), {who}", self.launch.kernel.name)
    }

    pub fn value(&self) -> Option<String> {
        Some(number(self.number()?, self.node.ty?))
    }

    /// If it is a comparison: that on operands with these bits, such as `6 < 6`, and its truth.
    pub fn comparison(&self, [a, b]: [u64; 2]) -> Option<(String, bool)> {
        let (Kind::Computed, &Instr::Alu { op, ty, .. }) = (self.node.kind, self.instr()) else {
            return None;
        };
        let symbol = match op {
            Op::Less => "<",
            Op::LessOrEqual => "<=",
            Op::Equal => "==",
            Op::NotEqual => "!=",
            _ => return None,
        };
        let [left, right] = [a, b].map(|bits| number(ty.decode(bits), ty));
        let text = match *self.program().source.expr(self.expr()) {
            // Such a test runs with its operands swapped.
            Expr::Infix(written @ (">" | ">="), ..) => format!("{right} {written} {left}"),
            _ => format!("{left} {symbol} {right}"),
        };
        Some((text, compute(op, ty, [a, b, a]) != 0))
    }

    pub fn is_argument(&self) -> bool {
        matches!(self.node.kind, Kind::Given(Some(_))) && self.name().is_some()
    }

    /// Whether it is a line of the source, and no part of one.
    pub fn is_statement(&self) -> bool {
        matches!(
            (self.node.kind, self.instr()),
            (Kind::Assigned | Kind::Stored(_), _)
                | (Kind::Computed | Kind::Chosen, Instr::Plane { .. })
                | (Kind::Computed, Instr::Matrix { .. })
        )
    }

    /// What a statement calls it, if it is an operand with a name.
    pub fn name(&self) -> Option<String> {
        let program = self.program();
        let brief = |expr| program.source.brief(expr, &|place| self.launch.name(place));
        match self.node.kind {
            Kind::Loaded(spot) | Kind::Stored(spot) => Some(element(self.launch, spot)),
            Kind::Assigned
                if let Expr::Infix("=", target, _) = *program.source.expr(self.expr()) =>
            {
                Some(match (self.instr(), program.source.expr(target), self.assignment()) {
                    // Its index may have changed since.
                    (Instr::StoreLocal { .. }, &Expr::Index(array, _), _) => {
                        format!("{}[…]", brief(array))
                    }
                    (.., Some(all)) if all.code.len() > 1 => {
                        let lane = self.node.at as usize - all.code.start;
                        format!("lane {lane} of {}", brief(target))
                    }
                    _ => brief(target),
                })
            }
            Kind::Given(Some(at))
                if let input @ Input::Argument { .. } = program.inputs[at as usize].1 =>
            {
                Some(brief(program.names.iter().find(|(named, _)| *named == input)?.1))
            }
            Kind::Computed | Kind::Chosen if self.is_statement() => Some(self.operation()),
            Kind::Computed if program.sites[self.site()?.0].action == Action::Metadata => {
                Some(self.operation())
            }
            _ => None,
        }
    }
}

/// The operands of a statement with their values, such as `x[0, 3] = 1.5, sum = 4.0`.
pub(super) fn operands(steps: &[Step], statement: &Step) -> String {
    let (mut open, mut named) = (Vec::from_iter(statement.operands().take(1)), Vec::new());
    for _ in 0..SEARCHED {
        let Some(step) = open.pop().map(|at| &steps[at]) else { break };
        match step.name() {
            Some(name) => {
                let text = step.value().map(|value| format!("{name} = {value}"));
                named.extend(text.filter(|text| !named.contains(text)));
            }
            None => open.extend(Vec::from_iter(step.operands()).into_iter().rev()),
        }
    }
    first_few(named, OPERANDS, ", ")
}
