//! The one way to make a program.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use super::declarations::{Action, Array, Fragment, Input, Memory, Program, Reach, Site, Space};
use super::ids::{ArrayId, FragmentId, MemoryId, Place, Reg, SiteId, Val};
use super::instr::{Address, Index, Instr};
use super::layout::Layout;
use super::liberty::{Flavor, Liberties, Liberty};
use super::listing::{Listing, Span};
use super::operations::{AtomicOp, Op, Scope};
use super::scalar::{Number, Scalar};
use super::source::{BlockId, Expr, ExprId, Header, Role, Source, Statement};
use super::verify::{Invalid, verify};

/// The most instructions in branches that count as a select. It keeps deep nesting linear.
const MAX_SELECT: usize = 512;

/// A program that is being written. Each value gets registers of its own.
#[derive(Debug)]
pub struct Builder {
    program: Program,
    inputs: HashMap<(Input, bool), Val>,
    /// The input that each register holds.
    given: HashMap<Reg, Input>,
    /// The block of source that new sites lie in.
    block: Option<BlockId>,
    /// The last instruction that reads an atomic.
    last_poll: Option<usize>,
}

impl Builder {
    pub fn new(cube_dim: [u32; 3]) -> Self {
        let mut source = Source::default();
        // The default text stands for anything that has none.
        source.add(Expr::Text("…".into()));
        let program = Program {
            cube_dim,
            code: Vec::new(),
            inputs: Vec::new(),
            registers: 0,
            memories: Vec::new(),
            arrays: Vec::new(),
            fragments: Vec::new(),
            sites: Vec::new(),
            source: Arc::new(source),
            names: Vec::new(),
            fences: false,
            prints: false,
            liberties: Liberties::default(),
            narrow_constants: Vec::new(),
        };
        let (inputs, given) = Default::default();
        Self { program, inputs, given, block: None, last_poll: None }
    }

    /// A builder that holds `program` with each instruction passed through `change`, which also gets its
    /// position. It may emit straight code to go before what it returns.
    pub fn editing(
        mut program: Program,
        mut change: impl FnMut(&mut Self, usize, Instr) -> Option<Instr>,
    ) -> Self {
        let code = std::mem::take(&mut program.code);
        let mut builder = Self { program, ..Self::new([0; 3]) };
        for (value, input) in builder.program.inputs.clone() {
            builder.remember(value, input);
        }
        let mut moved = Vec::with_capacity(code.len());
        for (at, instr) in code.into_iter().enumerate() {
            moved.push(builder.here());
            let Some(mut instr) = change(&mut builder, at, instr) else { continue };
            if let Instr::Repeat { start, .. } = &mut instr {
                *start = moved[*start];
            }
            builder.emit(instr);
        }
        for instr in &mut builder.program.code {
            if let Instr::Branch { otherwise: target, .. } | Instr::Jump { target } = instr {
                *target = moved[*target];
            }
        }
        builder
    }

    /// What has been written so far. It is not verified.
    pub fn so_far(&self) -> &Program {
        &self.program
    }

    /// Verifies the program, and works out how it uses each memory.
    #[inline]
    pub fn finish(mut self) -> Result<Program, Invalid> {
        verify(&mut self.program)?;
        let Program { code, memories, fragments, fences, prints, sites, .. } = &mut self.program;
        for instr in code {
            *fences |= matches!(instr, Instr::Sync { scope: Scope::Storage, .. } | Instr::Fence(_));
            *prints |= matches!(instr, Instr::Print { .. });
            if let Instr::Redeclare { memory } = instr {
                memories[memory.0].redeclared = true;
            }
            let piece = match instr {
                Instr::Atomic(atomic) => atomic.ty.size(),
                // A copy moves whole granules of both memories.
                Instr::Copy(copy) => copy.from.element | copy.to.element | copy.block.unwrap_or(0),
                Instr::Matrix { op, .. } => {
                    op.moved().map_or(0, |(id, _)| fragments[id.0].ty.size())
                }
                _ => 0,
            };
            for address in instr.addresses() {
                let (used, &Site { action, is_implied, flavor, .. }) =
                    (&mut memories[address.memory.0], &sites[address.site.0]);
                // A pointer is aligned by its address, and not by its distance from the start of its memory.
                let piece = piece | if address.in_bytes { used.address } else { 0 };
                used.granule = 1 << (used.granule | piece | address.element).trailing_zeros();
                used.read |= action != Action::Write && !is_implied;
                used.written |= action.writes();
                used.atomic |= action.is_atomic();
                used.plain |= !action.is_atomic() || flavor == Flavor::CubeScoped;
            }
        }
        Ok(self.program)
    }

    /// Declares the next buffer argument. `tensor` says whose shape and strides describe it.
    pub fn buffer(
        &mut self,
        name: Option<String>,
        scalar_size: usize,
        tensor: Option<usize>,
    ) -> MemoryId {
        let space = Space::Global;
        self.declare(Memory { space, name, scalar_size, tensor, ..Memory::default() })
    }

    /// Declares the next buffer argument, as a texture with this layout.
    pub fn texture(&mut self, name: String, scalar_size: usize, layout: Arc<Layout>) -> MemoryId {
        let (space, name, layout) = (Space::Texture, Some(name), Some(layout));
        self.declare(Memory { space, name, scalar_size, layout, ..Memory::default() })
    }

    /// Declares a shared array. These come after the buffers.
    pub fn shared(&mut self, name: Option<String>, scalar_size: usize, bytes: usize) -> MemoryId {
        self.declare(Memory { space: Space::Shared, name, scalar_size, bytes, ..Memory::default() })
    }

    /// Declares an array of which each unit has its own. It counts among the shared arrays.
    pub fn private(&mut self, name: Option<String>, bytes: usize) -> MemoryId {
        let (space, private) = (Space::Shared, Some(bytes));
        let memory = Memory { space, name, scalar_size: 1, private, ..Memory::default() };
        self.declare(Memory {
            bytes: memory.unit_stride().saturating_mul(self.program.units()),
            ..memory
        })
    }

    fn declare(&mut self, memory: Memory) -> MemoryId {
        self.program.memories.push(memory);
        MemoryId(self.program.memories.len() - 1)
    }

    /// Says where a shared array starts.
    pub fn place(&mut self, memory: MemoryId, address: usize) {
        self.program.memories[memory.0].address = address;
    }

    /// Says that a shared array holds zeros when its cube begins.
    pub fn zero(&mut self, memory: MemoryId) {
        self.program.memories[memory.0].starts_zeroed = true;
    }

    /// Says that no other buffer may overlap this one, which has this declaration.
    pub fn exclude_overlaps(&mut self, memory: MemoryId, declaration: ExprId) {
        let place = Some((Place::Memory(memory), 1));
        self.program.memories[memory.0].exclusive =
            Some(self.site(Action::Declare, place, declaration, None));
    }

    pub fn permit(&mut self, liberty: Liberty) {
        self.program.liberties.add(liberty);
    }

    /// Gives a memory its type.
    pub fn lay_out(&mut self, memory: MemoryId, layout: Arc<Layout>) {
        self.program.memories[memory.0].layout = Some(layout);
    }

    /// The buffer that a tensor describes, as the place of a site that reads its shape.
    pub fn place_of_tensor(&self, tensor: usize) -> Option<(Place, usize)> {
        let at = self.program.memories.iter().position(|memory| memory.tensor == Some(tensor))?;
        Some((Place::Memory(MemoryId(at)), 1))
    }

    pub fn array(&mut self, name: String, values: Vec<Val>) -> ArrayId {
        self.program.arrays.push(Array { name, values });
        ArrayId(self.program.arrays.len() - 1)
    }

    pub fn fragment(&mut self, fragment: Fragment) -> FragmentId {
        self.program.fragments.push(fragment);
        FragmentId(self.program.fragments.len() - 1)
    }

    pub fn fresh(&mut self, ty: Scalar) -> Val {
        let mut next = || {
            self.program.registers += 1;
            Reg(self.program.registers as u32 - 1)
        };
        Val { low: next(), high: (ty.size() == 8).then(next) }
    }

    pub fn fresh_lanes(&mut self, ty: Scalar, count: usize) -> Vec<Val> {
        (0..count).map(|_| self.fresh(ty)).collect()
    }

    pub fn input(&mut self, ty: Scalar, input: Input) -> Val {
        if let Some(&value) = self.inputs.get(&(input, ty.size() == 8)) {
            return value;
        }
        let value = self.fresh(ty);
        self.program.inputs.push((value, input));
        self.remember(value, input);
        value
    }

    #[inline]
    fn remember(&mut self, value: Val, input: Input) {
        self.inputs.insert((input, value.high.is_some()), value);
        self.given.insert(value.low, input);
    }

    pub fn constant(&mut self, ty: Scalar, value: i128) -> Val {
        self.input(ty, Input::Constant(ty.encode(Number::Int(value))))
    }

    /// The bits of a value that is a constant.
    pub fn known(&self, value: Val) -> Option<u64> {
        if let Some(&Input::Constant(bits)) = self.given.get(&value.low) {
            Some(bits)
        } else {
            None
        }
    }

    pub fn is_input(&self, value: Val) -> bool {
        self.given.contains_key(&value.low)
    }

    pub fn expr(&mut self, expr: Expr) -> ExprId {
        Arc::make_mut(&mut self.program.source).add(expr)
    }

    pub fn word(&mut self, text: impl Into<Cow<'static, str>>) -> ExprId {
        self.expr(Expr::Text(text.into()))
    }

    /// A word that another variant of the kernel may have otherwise.
    pub fn varying(&mut self, text: impl ToString) -> ExprId {
        self.expr(Expr::Varying(text.to_string()))
    }

    /// Gives the author's own text, which is then shown in place of pseudo-source.
    pub fn quote(&mut self, listing: Listing) {
        Arc::make_mut(&mut self.program.source).listing = Some(listing);
    }

    /// An expression that stands at this place in the author's text.
    pub fn expr_at(&mut self, expr: Expr, span: Span) -> ExprId {
        let expr = self.expr(expr);
        Arc::make_mut(&mut self.program.source).spans.insert(expr, span);
        expr
    }

    /// Says that the code from `start` to here is one statement.
    pub fn statement(&mut self, start: usize, expr: ExprId, role: Role) {
        let statement = Statement { code: start..self.here(), expr, block: self.block, role };
        Arc::make_mut(&mut self.program.source).statements.push(statement);
    }

    /// Takes back the statement at this place among them, which turns out to be part of another.
    pub fn retract(&mut self, statement: usize) {
        Arc::make_mut(&mut self.program.source).statements.remove(statement);
    }

    /// Says how the source spells an argument.
    pub fn name(&mut self, input: Input, expr: ExprId) {
        self.program.names.push((input, expr));
    }

    /// Opens a block of source, and gives the one to [`leave`](Self::leave) it for.
    pub fn enter(&mut self, header: Header) -> Option<BlockId> {
        self.block.replace(Arc::make_mut(&mut self.program.source).open(self.block, header))
    }

    /// The block that new sites lie in.
    pub fn block(&self) -> Option<BlockId> {
        self.block
    }

    pub fn leave(&mut self, outer: Option<BlockId>) {
        self.block = outer;
    }

    pub fn site(
        &mut self,
        action: Action,
        place: Option<(Place, usize)>,
        statement: ExprId,
        location: Option<String>,
    ) -> SiteId {
        let (block, reach, is_implied) = (self.block, Reach::Place, false);
        let flavor = Flavor::Usual;
        let site = Site { action, place, statement, block, location, reach, flavor, is_implied };
        self.program.sites.push(site);
        SiteId(self.program.sites.len() - 1)
    }

    /// Says what the index of a site counts.
    pub fn reach(&mut self, site: SiteId, reach: Reach) {
        self.program.sites[site.0].reach = reach;
    }

    pub fn flavor(&mut self, site: SiteId, flavor: Flavor) {
        self.program.sites[site.0].flavor = flavor;
    }

    /// Says that a store implies the load at this site.
    pub fn imply(&mut self, site: SiteId) {
        self.program.sites[site.0].is_implied = true;
    }

    /// An access to an element of `element` bytes, with a site of its own.
    pub fn address(
        &mut self,
        (memory, index, element): (MemoryId, Index, usize),
        action: Action,
        statement: ExprId,
        location: Option<String>,
    ) -> Address {
        let site = self.site(action, Some((Place::Memory(memory), element)), statement, location);
        Address { memory, index, element, site, in_bytes: false }
    }

    /// An access of `bytes` at a byte `offset`. Messages count its place in elements of `shown` bytes.
    pub fn pointer(
        &mut self,
        (memory, offset, bytes): (MemoryId, Val, usize),
        shown: usize,
        action: Action,
        statement: ExprId,
    ) -> Address {
        let site = self.site(action, Some((Place::Memory(memory), shown)), statement, None);
        self.reach(site, Reach::Bytes);
        Address { memory, index: Index::of(offset), element: bytes, site, in_bytes: true }
    }

    /// The position of the next instruction.
    #[inline]
    pub fn here(&self) -> usize {
        self.program.code.len()
    }

    /// Adds an instruction, and gives its position. It works out whether a loop `polls`.
    #[inline]
    pub fn emit(&mut self, mut instr: Instr) -> usize {
        match &mut instr {
            Instr::Atomic(atomic) if atomic.op != AtomicOp::Store => {
                self.last_poll = Some(self.here());
            }
            Instr::Repeat { start, polls, .. } => *polls = self.last_poll >= Some(*start),
            _ => {}
        }
        self.program.code.push(instr);
        self.here() - 1
    }

    /// Points the jump at `jump` to the next instruction.
    pub fn land(&mut self, jump: usize) {
        let here = self.here();
        *self.program.code[jump].target().expect("only a jump is landed") = here;
    }

    /// One operation on a 32- or 64-bit type. Index arithmetic on constants is folded.
    pub fn alu(&mut self, op: Op, ty: Scalar, args: &[Val], site: SiteId) -> Val {
        if let (&[a, b], true) = (args, ty.is_integer()) {
            let [x, y] = [a, b].map(|arg| self.known(arg).map(|bits| ty.decode(bits).to_int()));
            let folded = match (op, x, y) {
                (Op::Add | Op::Sub, _, Some(0)) | (Op::Mul | Op::Div, _, Some(1)) => return a,
                (Op::Add, Some(0), _) | (Op::Mul, Some(1), _) => return b,
                (Op::Add, Some(x), Some(y)) => Some(x + y),
                (Op::Sub, Some(x), Some(y)) => Some(x - y),
                (Op::Mul, Some(x), Some(y)) => x.checked_mul(y),
                (Op::Div, Some(x), Some(y)) => x.checked_div(y),
                (Op::Rem, Some(x), Some(y)) => x.checked_rem(y),
                _ => None,
            };
            // A result that wraps is left to run, so that the wrapping is tracked.
            if let Some(folded) =
                folded.filter(|value| (ty.range().0..=ty.range().1).contains(value))
            {
                return self.constant(ty, folded);
            }
        }
        let dst = self.fresh(if op.is_test() { Scalar::Bool } else { ty });
        let args = [0, 1, 2].map(|at| *args.get(at).unwrap_or(&args[0]));
        self.emit(Instr::Alu { op, ty, dst, args, site, wraps: None });
        dst
    }

    pub fn cast(&mut self, from: Scalar, to: Scalar, src: Val, site: SiteId) -> Val {
        let keeps_bits = matches!(
            (from, to),
            (Scalar::Bool | Scalar::U8 | Scalar::U16, Scalar::U32 | Scalar::I32)
                | (Scalar::TF32, Scalar::F32)
        );
        if from == to || keeps_bits {
            return src;
        }
        if let Some(bits) = self.known(src) {
            let (bits, narrow) = (to.encode(from.decode(bits)), &mut self.program.narrow_constants);
            if to == Scalar::F32
                && from.is_float()
                && from.size() < 4
                && !narrow.contains(&(bits, from))
            {
                narrow.push((bits, from));
            }
            return self.input(to, Input::Constant(bits));
        }
        let dst = self.fresh(to);
        self.emit(Instr::Cast { from, to, dst, src, site, wraps: None });
        dst
    }

    pub fn copy_of(&mut self, ty: Scalar, src: Val) -> Val {
        let dst = self.fresh(ty);
        self.emit(Instr::Move { dst, src });
        dst
    }

    /// Branches that only assign locals are a select spelled another way, as in a running argmax
    /// over shuffles. So if the code from `start` on is such, its conditions mark the locals among
    /// the first `registers`, and are no fault in themselves.
    pub fn treat_as_select(&mut self, start: usize, registers: usize, conditions: &[Val]) {
        let code = &mut self.program.code[start..];
        if code.len() > MAX_SELECT
            || !code.iter().all(|instr| {
                instr.is_pure() || matches!(instr, Instr::Branch { .. } | Instr::Jump { .. })
            })
        {
            return;
        }
        let mut assigned = Vec::new();
        for instr in code {
            match instr {
                Instr::Branch { site, .. } => *site = None,
                Instr::Move { dst, .. }
                    if (dst.low.0 as usize) < registers && !assigned.contains(dst) =>
                {
                    assigned.push(*dst)
                }
                _ => {}
            }
        }
        for local in assigned {
            for &condition in conditions {
                self.emit(Instr::Select { dst: local, condition, yes: local, no: local });
            }
        }
    }
}
