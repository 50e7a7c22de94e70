//! From a pointer to the memory that it lies in, and the distance from that memory's start.

use Scalar::{I64, U32, U64};
use ruda_test_engine::program::{
    Action, Address, Expr, ExprId, Flavor, Input, Instr, Op, Place, Rule, Scalar, Val,
};

use super::memories::Memory;
use super::moves::window;
use super::state::Lowerer;
use super::step::Step;
use crate::Result;
use crate::addresses::{ARRAY_SPACING, GLOBAL_SPACING};
use crate::flat::Operand;
use crate::flow::Root;
use crate::plan::Plan;
use crate::syntax::{Space, Type};

/// An address, as an instruction gives it.
#[derive(Clone)]
pub(super) struct Pointer {
    pub value: Val,
    pub displacement: i64,
    /// `None` if it is generic.
    pub space: Option<Space>,
    pub roots: Vec<Root>,
    is_sure: bool,
    /// The compiler gives its access no line.
    is_merged: bool,
}

/// What an access does, and how large it is.
#[derive(Clone, Copy)]
pub(super) struct Purpose {
    pub action: Action,
    pub bytes: usize,
    /// The bytes of each scalar in it.
    pub scalar: usize,
    pub flavor: Flavor,
}

/// An access, once its memory is known.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub memory: Memory,
    offset: Val,
    /// Such as `x[i + 1]`.
    pub text: ExprId,
    purpose: Purpose,
}

impl Pointer {
    /// Whether its memory is known without looking at it.
    pub fn is_direct(&self) -> bool {
        self.is_sure && self.roots.len() == 1
    }

    /// Another address that is made from this one.
    pub fn at(&self, value: Val) -> Self {
        Self { value, displacement: 0, ..self.clone() }
    }
}

impl Purpose {
    pub fn plain(action: Action, scalar: usize, count: usize) -> Self {
        Self { action, bytes: scalar * count, scalar, flavor: Flavor::Usual }
    }
}

impl Lowerer<'_> {
    /// The next operand, which is an address of this space.
    pub fn pointer(&mut self, step: &mut Step, space: Option<Space>) -> Result<Pointer> {
        let address @ Operand::Address(base, displacement) = step.operand()? else {
            return Err(step.invalid("it needs an address in brackets"));
        };
        let is_short = matches!(**base, Operand::Register(register) if self.kernel.flat.registers[register.0].ty.bytes() < 8);
        let value = self.read(step, base, if is_short { Type::B32 } else { Type::B64 })?;
        let (roots, is_sure) =
            (self.kernel.candidates(address, space), self.kernel.pointers.of(address).is_sure());
        let is_sure = is_sure && roots.len() == self.kernel.pointers.of(address).roots.len();
        Ok(Pointer {
            value,
            displacement: *displacement,
            space,
            roots,
            is_sure,
            is_merged: step.instruction.is_merged,
        })
    }

    /// A pointer with its displacement added.
    pub fn whole_address(&mut self, pointer: &Pointer) -> Val {
        self.calc(
            Op::Add,
            if pointer.value.high.is_some() { U64 } else { U32 },
            pointer.value,
            pointer.displacement,
        )
    }

    pub fn require(&mut self, rule: Rule, condition: Val, value: Val, action: Action) {
        let site = self.site(action, Flavor::Usual);
        self.program.emit(Instr::Require { rule, condition, value, site });
    }

    fn buffer_argument(&mut self, buffer: usize, word: usize) -> Val {
        self.program.input(
            U64,
            Input::Argument { offset: Plan::address_offset(buffer) + 8 * word, size: 8 },
        )
    }

    pub fn start_of(&mut self, root: Root) -> Val {
        match root {
            Root::Buffer(buffer) => self.buffer_argument(buffer, 0),
            Root::Symbol(symbol) => self.bits(U64, self.memories.addresses[symbol.0]),
        }
    }

    /// How far a pointer lies from the start of a memory. Shared and local addresses have 32 bits, and compilers let those wrap.
    fn offset(&mut self, pointer: &Pointer, root: Root) -> Val {
        let start = self.start_of(root);
        if pointer.value.high.is_some() && window(self.kernel.space_of(root)) == 0 {
            let (distance, displacement) = (
                self.step(Op::Sub, I64, &[pointer.value, start], false),
                self.number(I64, pointer.displacement),
            );
            return self.step(Op::Add, I64, &[distance, displacement], false);
        }
        let [low, start] = [pointer.value, start]
            .map(|it| self.cast(if it.high.is_some() { U64 } else { U32 }, U32, it));
        let origin = self.calc(Op::Sub, U32, start, pointer.displacement);
        self.calc(Op::Sub, U32, low, origin)
    }

    /// Whether a pointer is nearer to this memory than to any other.
    fn is_near(&mut self, pointer: &Pointer, root: Root) -> Val {
        let window = window(self.kernel.space_of(root));
        let (mut distance, reach) = (
            self.offset(pointer, root),
            1 << if window == 0 { GLOBAL_SPACING } else { ARRAY_SPACING },
        );
        if window != 0 && pointer.space.is_none() && pointer.value.high.is_some() {
            let (start, whole) = (self.start_of(root), self.whole_address(pointer));
            let start = self.calc(Op::Add, U64, start, window as i64);
            distance = self.calc(Op::Sub, U64, whole, start);
        }
        let ty = if distance.high.is_some() { U64 } else { U32 };
        let reach: i64 = if ty == U32 { reach.min(1 << ARRAY_SPACING) } else { reach };
        let raised = self.calc(Op::Add, ty, distance, reach / 2);
        self.calc(Op::Less, ty, raised, reach)
    }

    /// The position of the root that an access is taken to be of, or else their count. Two buffers can be parts of one allocation, so one
    /// that holds the address comes before one that is only near it. The search ends at its first match, as there may be many roots.
    fn choose_root(&mut self, pointer: &Pointer, roots: &[Root]) -> Val {
        let (chosen, known, mut ends) =
            (self.program.fresh(U32), std::mem::take(&mut self.known), Vec::new());
        let mut choose = |this: &mut Self, at: usize| {
            let src = this.bits(U32, at as u64);
            this.program.emit(Instr::Move { dst: chosen, src });
            ends.push(this.program.emit(Instr::Jump { target: 0 }));
        };
        let buffers = roots.iter().enumerate().filter_map(|(at, root)| match root {
            Root::Buffer(buffer) if pointer.value.high.is_some() => Some((at, *buffer)),
            _ => None,
        });
        for (at, buffer) in buffers.clone().filter(|_| buffers.clone().nth(1).is_some()) {
            let (offset, len) = (self.offset(pointer, roots[at]), self.buffer_argument(buffer, 1));
            let holds = self.calc(Op::Less, U64, offset, len);
            self.only_if(holds, None, |this| choose(this, at));
        }
        for (at, &root) in roots.iter().enumerate() {
            let is_near = self.is_near(pointer, root);
            self.only_if(is_near, None, |this| choose(this, at));
        }
        choose(self, roots.len());
        ends.into_iter().for_each(|jump| self.program.land(jump));
        self.known = known;
        chosen
    }

    fn target(&mut self, pointer: &Pointer, root: Root, mut purpose: Purpose) -> Target {
        let (memory, offset) = (self.memories.all[&root], self.offset(pointer, root));
        let size = memory.scalar.map_or(purpose.scalar, Scalar::size) as i64;
        let index = match (
            self.program.known(offset),
            self.indices.get(&pointer.value).copied(),
            pointer.displacement / size,
        ) {
            (Some(bytes), ..) => {
                self.program.expr(Expr::Derived((bytes as i64 / size).to_string()))
            }
            (None, None, more) if self.program.is_input(pointer.value) => {
                self.program.expr(Expr::Derived(more.to_string()))
            }
            (None, index, 0) => index.unwrap_or_default(),
            (None, index, more) => {
                let size = self.program.expr(Expr::Derived(more.unsigned_abs().to_string()));
                self.program.expr(Expr::Infix(
                    if more < 0 { "-" } else { "+" },
                    index.unwrap_or_default(),
                    size,
                ))
            }
        };
        let name = self.program.expr(Expr::Place(Place::Memory(memory.id)));
        // Only the math library has locals and tables in Triton's code.
        if self.kernel.is_tritons
            && matches!(root, Root::Symbol(_))
            && memory.space != Space::Shared
        {
            purpose.flavor = Flavor::Inner;
        } else if pointer.is_merged && purpose.flavor == Flavor::Usual {
            purpose.flavor = Flavor::Merged;
        }
        Target { memory, offset, text: self.expr(Expr::Index(name, index)), purpose }
    }

    /// The address of a target, with a site that has this text.
    pub fn address(
        &mut self,
        Target { memory, offset, purpose, .. }: Target,
        action: Action,
        text: ExprId,
    ) -> Address {
        let shown = memory.scalar.map_or(purpose.scalar, Scalar::size);
        let address = self.program.pointer((memory.id, offset, purpose.bytes), shown, action, text);
        // Only the threads of one block can reach shared memory.
        let is_wide_enough = purpose.flavor == Flavor::CubeScoped && memory.space == Space::Shared;
        self.program
            .flavor(address.site, if is_wide_enough { Flavor::Usual } else { purpose.flavor });
        address
    }

    /// Calls `access` for each memory that the pointer may lie in, in code that runs where it does. Elsewhere, `results` become 0.
    pub fn access(
        &mut self,
        pointer: &Pointer,
        purpose: Purpose,
        results: &[Val],
        access: &mut dyn FnMut(&mut Self, Target),
    ) {
        let is_open = |root: &Root| {
            !purpose.action.writes()
                || !matches!(self.kernel.space_of(*root), Space::Const | Space::Param)
        };
        let roots = Vec::from_iter(pointer.roots.iter().copied().filter(is_open));
        if let ([root], true) = (&roots[..], pointer.is_direct()) {
            let target = self.target(pointer, *root, purpose);
            return access(self, target);
        }
        let (chosen, known, mut ends) =
            (self.choose_root(pointer, &roots), std::mem::take(&mut self.known), Vec::new());
        for (at, root) in roots.into_iter().enumerate() {
            let is_it = self.calc(Op::Equal, U32, chosen, at as i64);
            self.only_if(is_it, None, |this| {
                let target = this.target(pointer, root, purpose);
                access(this, target);
                ends.push(this.program.emit(Instr::Jump { target: 0 }));
            });
        }
        let (never, address) = (self.bits(U32, 0), self.whole_address(pointer));
        self.require(Rule::Allocated, never, address, purpose.action);
        for &dst in results {
            let src = self.bits(if dst.high.is_some() { U64 } else { U32 }, 0);
            self.program.emit(Instr::Move { dst, src });
        }
        self.known = known;
        ends.into_iter().for_each(|jump| self.program.land(jump));
    }
}
