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

/// The most operands of a statement that are shown with their values.
const OPERANDS: usize = 6;
/// The most steps of one statement that are searched for named operands.
const SEARCHED: usize = 200;

/// Formats a value with enough digits to tell it from its neighbours in this type.
pub(super) fn number(number: Number, ty: Scalar) -> String {
    match number {
        Number::Int(n) if ty == Scalar::Bool => (n != 0).to_string(),
        Number::Int(n) => n.to_string(),
        Number::Float(x) if ty == Scalar::F64 => format!("{x:?}"),
        Number::Float(x) => format!("{:?}", x as f32),
    }
}

/// Names an element by its tensor's index if it has one, or else by its place in its buffer or shared array.
fn element(launch: &Kept, Spot { region, size, byte }: Spot) -> String {
    let (region, size, byte) = (usize::from(region), usize::from(size), byte as usize);
    let Some(held) = launch.held.get(region) else {
        let memory = MemoryId(launch.buffers.len() + region - launch.held.len());
        let byte = launch.kernel.program.memories[memory.0].own_byte(byte);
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
        let has_text = !matches!(
            self.instr(),
            Instr::UndefineIf { .. } | Instr::Element { .. } | Instr::LoadLocal { .. }
        );
        self.instr().site().filter(|_| has_text)
    }

    fn assignment(&self) -> Option<&Statement> {
        let (mut all, at) = (self.program().source.statements.iter(), self.node.at as usize);
        all.find(|each| matches!(each.role, Role::Assignment(_)) && each.code.contains(&at))
    }

    /// The source text of the step's instruction. For an assignment, this is the whole statement.
    pub fn expr(&self) -> ExprId {
        self.site()
            .map(|site| self.program().sites[site.0].statement)
            .or_else(|| Some(self.assignment()?.expr))
            .unwrap_or_default()
    }

    /// Whether the step is one lane of a statement that stores a vector.
    pub fn is_a_lane(&self) -> bool {
        match self.instr() {
            Instr::Store { src, .. } | Instr::StoreLocal { src, .. } => src.len() > 1,
            _ => self.assignment().is_some_and(|all| all.code.len() > 1),
        }
    }

    pub fn line(&self) -> String {
        self.program().source.line(self.expr(), &|place| self.launch.name(place))
    }

    /// The text of the step's operation. A cast that only rounds an operation's result has that operation's text.
    pub fn operation(&self) -> String {
        self.program().source.brief(self.expr(), &|place| self.launch.name(place))
    }

    /// The step's place in the author's text, such as ` at wgsl:7:49`, or nothing if that is not known.
    pub fn location(&self) -> String {
        let location = self.program().source.location(self.expr());
        location.map(|location| format!(" at {location}")).unwrap_or_default()
    }

    /// Who ran the step, such as `` `softmax`, cube (0, 0, 0), unit 3 ``.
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

    /// If the step is a comparison, its text for operands with these bits, such as `6 < 6`, and its result.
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
            // The engine runs `a > b` as `b < a`, so swap the operands back.
            Expr::Infix(written @ (">" | ">="), ..) => format!("{right} {written} {left}"),
            _ => format!("{left} {symbol} {right}"),
        };
        Some((text, compute(op, ty, [a, b, a]) != 0))
    }

    pub fn is_argument(&self) -> bool {
        matches!(self.node.kind, Kind::Given(Some(_))) && self.name().is_some()
    }

    /// Whether the step is a whole statement of the source, rather than a part of one.
    pub fn is_statement(&self) -> bool {
        matches!(
            (self.node.kind, self.instr()),
            (Kind::Assigned | Kind::Stored(_), _)
                | (Kind::Computed | Kind::Chosen, Instr::Plane { .. })
                | (Kind::Computed, Instr::Matrix { .. } | Instr::Product(_))
        )
    }

    /// The name by which a statement refers to the step's value, if it has one.
    pub fn name(&self) -> Option<String> {
        let program = self.program();
        let brief = |expr| program.source.brief(expr, &|place| self.launch.name(place));
        match self.node.kind {
            Kind::Loaded(spot) | Kind::Stored(spot) => Some(element(self.launch, spot)),
            Kind::Assigned
                if let Expr::Infix("=", target, _) = *program.source.expr(self.expr()) =>
            {
                Some(match (self.instr(), program.source.expr(target), self.assignment()) {
                    // The index variable may have changed since the store, so the index is not shown.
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
