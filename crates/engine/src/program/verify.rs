//! The rules that a program must keep, on which preparing and running it rely.

use std::collections::{HashMap, HashSet};

use super::declarations::{Action, Input, Program, SITE_BITS, Space};
use super::ids::{FragmentId, Place, Reg, SiteId, Val};
use super::instr::{Address, Instr, MatrixOp};
use super::operations::{AtomicOp, Scope};
use super::scalar::Scalar;

/// Why there is no program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("a kernel of more than {} operations", 1 << SITE_BITS)]
    TooLarge,
    #[error("{0}")]
    Declarations(&'static str),
    #[error("instruction {at}: {rule}")]
    Instruction { at: usize, rule: &'static str },
}

type Verdict<T = ()> = Result<T, &'static str>;

#[inline]
fn require(holds: bool, rule: &'static str) -> Verdict {
    holds.then_some(()).ok_or(rule)
}

#[inline]
fn fit<'a>(ty: Scalar, values: impl IntoIterator<Item = &'a Val>) -> Verdict {
    let fits = |value: &Val| value.high.is_some() == (ty.size() == 8);
    require(values.into_iter().all(fits), "a value must be as wide as its type")
}

#[inline]
pub(super) fn verify(program: &mut Program) -> Result<(), Invalid> {
    if program.sites.len() >> SITE_BITS > 0 {
        return Err(Invalid::TooLarge);
    }
    declarations(program).map_err(Invalid::Declarations)?;
    let inputs: HashSet<Reg> = program.inputs.iter().map(|(value, _)| value.low).collect();
    let mut defined: HashMap<Reg, Val> =
        program.inputs.iter().map(|&(value, _)| (value.low, value)).collect();
    // The loops so far that lie in no other, by first and last instruction.
    let (mut loops, mut indexed) = (Vec::<(usize, usize)>::new(), HashSet::new());
    for at in 0..program.code.len() {
        let [mut operands, results] = program.code[at].values();
        let instr = &program.code[at];
        let mut check = || {
            operation(program, instr, at)?;
            let is_apart = instr.is_pure() || results.iter().all(|dst| !operands.contains(dst));
            require(is_apart, "only arithmetic may write to its own operand")?;
            if let Some(array) = instr.array().filter(|&array| indexed.insert(array)) {
                operands.extend(&program.arrays[array.0].values);
            }
            let is_defined = |value: &Val| defined.get(&value.low) == Some(value);
            require(operands.iter().all(is_defined), "a value must be set before it is read")?;
            for &dst in &results {
                let last = dst.high.unwrap_or(dst.low).0.max(dst.low.0);
                require((last as usize) < program.registers, "a result must be a fresh value")?;
                require(!inputs.contains(&dst.low), "an input must not be written")?;
                defined.insert(dst.low, dst);
            }
            if let Instr::Repeat { start, .. } = *instr {
                while loops.pop_if(|(first, _)| *first >= start).is_some() {}
                require(loops.last().is_none_or(|&(_, last)| last < start), "loops must nest")?;
                loops.push((start, at));
            }
            Ok(())
        };
        check().map_err(|rule| Invalid::Instruction { at, rule })?;
    }
    Ok(())
}

#[inline]
fn declarations(program: &Program) -> Verdict {
    let (memories, fragments) = (&program.memories, &program.fragments);
    require(matches!(program.code.last(), Some(Instr::Exit)), "the code must end in `exit`")?;
    require(
        memories.is_sorted_by_key(|memory| memory.space == Space::Shared),
        "buffers must come before shared arrays",
    )?;
    require(memories.iter().all(|memory| memory.scalar_size > 0), "a scalar must have a size")?;
    require(
        fragments.iter().all(|shape| shape.ty.size() < 8 && shape.rows > 0 && shape.columns > 0),
        "a fragment must have elements, of at most 32 bits",
    )?;
    require(
        fragments.iter().all(|shape| shape.rows.checked_mul(shape.columns).is_some()),
        "a fragment has too many elements to count",
    )?;
    let is_known = |&(_, input): &(Val, Input)| match input {
        Input::Argument { size, .. } => (1..=8).contains(&size),
        Input::Position(_, axis) => axis.is_none_or(|axis| axis < 3),
        Input::Constant(_) => true,
        Input::Metadata { .. } => false,
    };
    require(program.inputs.iter().all(is_known), "an input must be one that a launch gives")
}

#[inline]
fn operation(program: &Program, instr: &Instr, at: usize) -> Verdict {
    let site = |site: SiteId| program.sites.get(site.0).ok_or("its site must be declared");
    let address = |address: &Address, action: Action, bytes: Option<usize>| {
        require(address.memory.0 < program.memories.len(), "its memory must be declared")?;
        require(
            address.element > 0 && bytes.is_none_or(|bytes| bytes == address.element),
            "an element must be as large as the values that it holds",
        )?;
        let site = site(address.site)?;
        let is_its_place = |(place, size)| {
            place == Place::Memory(address.memory)
                && (size == address.element || address.in_bytes && size > 0)
        };
        require(
            !address.in_bytes || address.element.is_power_of_two(),
            "a pointer must be to a power of two of bytes",
        )?;
        require(
            address.in_bytes || program.memories[address.memory.0].private.is_none(),
            "a private array must be reached by pointers",
        )?;
        require(
            site.action == action && site.place.is_some_and(is_its_place),
            "its site must describe it",
        )
    };
    let shape = |id: FragmentId| program.fragments.get(id.0).ok_or("its fragment must be declared");
    let forwards = |target: usize| {
        require((at + 1..program.code.len()).contains(&target), "only `repeat` may jump back")
    };
    match instr {
        Instr::Move { dst, src } => {
            require(dst.high.is_some() == src.high.is_some(), "both ends must be equally wide")
        }
        Instr::UndefineIf { dst, src, condition, site: at } => {
            require(
                matches!(site(*at)?.action, Action::Undefined(_)),
                "its site must give a reason",
            )?;
            require(dst.high.is_some() == src.high.is_some(), "both ends must be equally wide")?;
            fit(Scalar::Bool, [condition])
        }
        Instr::Alu { op, ty, dst, args, site: at, .. } => {
            require(ty.widened() == *ty && op.takes(*ty), "an operation must suit its type")?;
            fit(*ty, args)?;
            site(*at).and(fit(if op.is_test() { Scalar::Bool } else { *ty }, [dst]))
        }
        Instr::Cast { from, to, dst, src, site: at, .. } => {
            site(*at).and(fit(*from, [src])).and(fit(*to, [dst]))
        }
        Instr::Select { dst, condition, yes, no } => {
            fit(Scalar::Bool, [condition])?;
            fit(if dst.high.is_some() { Scalar::U64 } else { Scalar::U32 }, [yes, no])
        }
        Instr::Metadata { tensor, site: at, .. } => {
            let is_known = program.memories.iter().any(|memory| memory.tensor == Some(*tensor));
            site(*at).and(require(is_known, "its tensor must describe a buffer"))
        }
        Instr::Element { dst, start, index, len, site: at, .. } => {
            site(*at).and(fit(Scalar::U32, [dst, start, &index.at, len]))
        }
        Instr::Load { ty, dst: values, address: at }
        | Instr::Store { ty, src: values, address: at } => {
            let action =
                if matches!(instr, Instr::Load { .. }) { Action::Read } else { Action::Write };
            fit(*ty, values).and(address(at, action, Some(ty.size() * values.len())))
        }
        Instr::LoadLocal { dst: values, array, site: at, .. }
        | Instr::StoreLocal { src: values, array, site: at, .. } => {
            let array = program.arrays.get(array.0).ok_or("its array must be declared")?;
            let is_wide = values.first().ok_or("it must move a value")?.high.is_some();
            let ty = if is_wide { Scalar::U64 } else { Scalar::U32 };
            let like = array.values.iter().find(|value| value.high.is_some() == is_wide);
            site(*at).and(fit(ty, values.iter().chain(like.or(array.values.first()))))
        }
        Instr::Redeclare { memory } => require(
            program.memories.get(memory.0).is_some_and(|memory| memory.space == Space::Shared),
            "only a shared array can be declared again",
        ),
        Instr::Atomic(atomic) => {
            let (op, lanes) = (atomic.op, atomic.address.element / atomic.ty.size());
            let action =
                if op == AtomicOp::Load { Action::AtomicRead } else { Action::AtomicWrite };
            let has =
                [op != AtomicOp::Store, op != AtomicOp::Load, op == AtomicOp::CompareExchange];
            for (values, has) in
                [&atomic.dst, &atomic.operands, &atomic.compare].into_iter().zip(has)
            {
                require(values.len() == lanes * usize::from(has), "it must have its operands")?;
                fit(atomic.ty, values)?;
            }
            let may_be_weak = op == AtomicOp::CompareExchange && lanes == 1;
            require(may_be_weak || atomic.exchanged.is_none(), "only one exchange can be weak")?;
            fit(Scalar::Bool, &atomic.exchanged)?;
            let suits = !matches!(op, AtomicOp::Update(op) if !op.takes(atomic.ty));
            require(suits, "an operation must suit its type")?;
            address(&atomic.address, action, Some(lanes * atomic.ty.size()))
        }
        Instr::Copy(copy) => {
            require(copy.block != Some(0), "a block must have a size")?;
            require(
                [copy.from, copy.to]
                    .iter()
                    .all(|it| !it.in_bytes || Some(it.element) == copy.block),
                "a copy by pointers must be of one block",
            )?;
            address(&copy.from, Action::Read, None).and(address(&copy.to, Action::Write, None))
        }
        Instr::Plane { op, ty, site: at, .. } => {
            let suits = op.step().is_none_or(|step| step.takes(*ty));
            site(*at).and(require(suits, "an operation must suit its type"))
        }
        Instr::Product(product) => {
            let (pairs, depth) = (product.sums.len() / 2, product.b.len());
            let counts = [product.sums.len(), product.dst.len(), product.a.len()];
            require(
                pairs * depth > 0 && counts == [2 * pairs, 2 * pairs, pairs * depth],
                "its tiles must agree",
            )?;
            require(
                matches!(product.ty, Scalar::F16 | Scalar::BF16 | Scalar::TF32),
                "it multiplies f16, bf16 or tf32",
            )?;
            site(product.site).and(fit(
                Scalar::U32,
                [&product.a, &product.b, &product.sums, &product.dst].into_iter().flatten(),
            ))
        }
        Instr::Matrix { op, site: at } => site(*at).and(match **op {
            MatrixOp::Fill { to: id, .. } => shape(id).map(drop),
            MatrixOp::Load { to, tile } => {
                shape(to).and(address(&tile.address, Action::Read, None))
            }
            MatrixOp::Store { from, tile } => {
                shape(from).and(address(&tile.address, Action::Write, None))
            }
            MatrixOp::Cast { from, to } => {
                let [from, to] = [shape(from)?, shape(to)?].map(|it| it.rows * it.columns);
                require(from == to, "its fragments' shapes must agree")
            }
            MatrixOp::MultiplyAdd { a, b, c, to } => {
                let [a, b, c, to] =
                    [shape(a)?, shape(b)?, shape(c)?, shape(to)?].map(|it| (it.rows, it.columns));
                require(
                    a.1 == b.0 && c == (a.0, b.1) && c == to,
                    "its fragments' shapes must agree",
                )
            }
        }),
        Instr::Branch { condition, otherwise, site: at } => {
            at.map(site).transpose().and(fit(Scalar::Bool, [condition])).and(forwards(*otherwise))
        }
        Instr::Jump { target } => forwards(*target),
        Instr::Repeat { start, site: id, .. } => {
            site(*id).and(require(*start <= at, "`repeat` must jump back"))
        }
        Instr::Sync { scope, members, site: at } => site(*at).and(require(
            members.is_none() || *scope == Scope::Plane,
            "only a plane's barrier has members",
        )),
        Instr::Require { condition, site: at, .. } => site(*at).and(fit(Scalar::Bool, [condition])),
        Instr::Undefine { site: at, .. }
        | Instr::Barrier { site: at, .. }
        | Instr::Unreachable { site: at } => site(*at).map(drop),
        Instr::Exit
        | Instr::Print { .. }
        | Instr::Fence(_)
        | Instr::CommitCopies
        | Instr::AwaitCopies { .. } => Ok(()),
    }
}
