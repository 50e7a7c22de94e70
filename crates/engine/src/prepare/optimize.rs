//! Passes over code in which values share no register. None removes or moves an access, so none loses a finding.
//!
//! They propagate copies, remove dead code, hoist shapes and strides, and mark the arithmetic that can wrap into an address.
//! Copies and overwrites are followed only within straight-line code, so some needless instructions stay.

use std::collections::{HashMap, HashSet};

use crate::program::{
    ArrayId, Flavor, Input, Instr, Liberty, Op, Program, Reg, Scalar, Use, Val, Wraps,
};

/// The most assignments of a variable that are searched to see whether it only copies. It keeps the search linear.
const MAX_GIVEN_WRITERS: usize = 8;

/// The instructions that some jump leads to.
#[inline]
pub(super) fn targets(program: &mut Program) -> HashSet<usize> {
    program.code.iter_mut().filter_map(|instr| instr.target().copied()).collect()
}

#[inline]
fn remove(program: &mut Program, dead: Vec<bool>) {
    let kept_before: Vec<usize> = dead
        .iter()
        .scan(0, |kept, &dead| Some(std::mem::replace(kept, *kept + usize::from(!dead))))
        .collect();
    let mut dead = dead.into_iter();
    program.code.retain(|_| dead.next() == Some(false));
    for target in program.code.iter_mut().filter_map(Instr::target) {
        *target = kept_before[*target];
    }
}

/// By register, how often it is read and how often written. An array's get the greatest counts, so no pass touches them.
#[inline]
fn uses(program: &mut Program) -> Vec<[usize; 2]> {
    let mut uses = vec![[0; 2]; program.registers];
    for instr in &mut program.code {
        instr.visit(|value, role| uses[value.low.0 as usize][usize::from(role == Use::Write)] += 1);
    }
    for value in program.arrays.iter().flat_map(|array| &array.values) {
        uses[value.low.0 as usize] = [usize::MAX; 2];
    }
    uses
}

/// Makes an input of each shape and stride whose axis is a constant.
#[inline]
pub(super) fn hoist_metadata(program: &mut Program) {
    let (uses, inputs) = (uses(program), HashMap::<_, _>::from_iter(program.inputs.clone()));
    let hoist = |instr: &Instr| {
        let Instr::Metadata { dst, tensor, list, axis, site } = *instr else { return false };
        let (Some(&Input::Constant(axis)), [_, 1]) = (inputs.get(&axis), uses[dst.low.0 as usize])
        else {
            return false;
        };
        program.inputs.push((dst, Input::Metadata { tensor, list, axis: axis as usize, site }));
        true
    };
    let dead = program.code.iter().map(hoist).collect();
    remove(program, dead);
}

/// Where a result is only moved to a variable, computes it there at once.
#[inline]
pub(super) fn coalesce_moves(program: &mut Program) {
    let (uses, targets) = (uses(program), targets(program));
    let mut dead = vec![false; program.code.len()];
    for (at, dead) in dead.iter_mut().enumerate().skip(1) {
        if let [
            Instr::Alu { dst, .. } | Instr::Cast { dst, .. } | Instr::Select { dst, .. },
            Instr::Move { dst: variable, src },
        ] = &mut program.code[at - 1..=at]
            && dst == src
            && uses[src.low.0 as usize] == [1, 1]
            && !targets.contains(&at)
        {
            (*dst, *dead) = (*variable, true);
        }
    }
    remove(program, dead);
}

/// Within straight-line code, reads a copy's source in its place.
#[inline]
pub(super) fn propagate_copies(program: &mut Program) {
    let targets = targets(program);
    // A copy holds while neither side has been written since.
    let mut written_at = vec![0; program.registers];
    let mut copies: HashMap<Val, (Val, usize)> = HashMap::new();
    let elements: HashSet<Val> =
        program.arrays.iter().flat_map(|array| &array.values).copied().collect();
    for (at, instr) in program.code.iter_mut().enumerate() {
        let now = at + 1;
        // Only arithmetic reads all its operands before it writes. The rest need the copy of what they may overwrite.
        let [_, changed] = if instr.is_pure() { Default::default() } else { instr.values() };
        let sets_element = matches!(instr, Instr::StoreLocal { .. });
        // Units at two operations with members meet only if those have the same registers.
        let keeps_operands = instr.members().is_some();
        let is_safe = |source| {
            !(keeps_operands
                || changed.contains(&source)
                || sets_element && elements.contains(&source))
        };
        if targets.contains(&at) && !copies.is_empty() {
            copies = HashMap::new();
        }
        instr.visit(|value, role| match (role, copies.get(value)) {
            (Use::Write, _) => written_at[value.low.0 as usize] = now,
            (_, Some(&(source, made)))
                if written_at[source.low.0 as usize] < made
                    && written_at[value.low.0 as usize] == made
                    && is_safe(source) =>
            {
                *value = source
            }
            _ => {}
        });
        match instr {
            Instr::Move { dst, src } => drop(copies.insert(*dst, (*src, now))),
            Instr::StoreLocal { .. } => copies = HashMap::new(),
            _ => {}
        }
    }
}

/// Removes pure instructions whose result is never read, or is overwritten first.
#[inline]
pub(super) fn remove_dead_code(program: &mut Program) {
    let mut reads = vec![0usize; program.registers];
    let mut indexed = HashSet::new();
    for instr in &mut program.code {
        instr.visit(|value, role| reads[value.low.0 as usize] += usize::from(role != Use::Write));
        if let Some(array) = instr.array().filter(|&array| indexed.insert(array)) {
            program.arrays[array.0]
                .values
                .iter()
                .for_each(|value| reads[value.low.0 as usize] += 1);
        }
    }
    let mut dead = vec![false; program.code.len()];
    let mut overwritten: HashSet<Reg> = HashSet::new();
    for (at, instr) in program.code.iter_mut().enumerate().rev() {
        if (instr.target().is_some() || instr.array().is_some()) && !overwritten.is_empty() {
            overwritten = HashSet::new();
        }
        let [_, written] = instr.values();
        dead[at] = instr.is_pure()
            && (reads[written[0].low.0 as usize] == 0 || overwritten.contains(&written[0].low));
        if !dead[at] {
            overwritten.extend(written.iter().map(|value| value.low));
        }
        instr.visit(|value, role| match role {
            Use::Write => {}
            _ if dead[at] => reads[value.low.0 as usize] -= 1,
            _ => drop(overwritten.remove(&value.low)),
        });
    }
    remove(program, dead);
    program.inputs.retain(|(value, _)| reads[value.low.0 as usize] > 0);
    for (number, array) in program.arrays.iter_mut().enumerate() {
        if !indexed.contains(&ArrayId(number)) {
            array.values = Vec::new();
        }
    }
}

/// Marks the arithmetic whose result can become an address with no mask or remainder between.
#[inline]
pub(super) fn track_wrapping(program: &mut Program) {
    let mut given: HashSet<Reg> = program.inputs.iter().map(|(value, _)| value.low).collect();
    let mut writers: Vec<Vec<usize>> = vec![Vec::new(); program.registers];
    let mut array_writers: Vec<Vec<usize>> = vec![Vec::new(); program.arrays.len()];
    let mut owner = HashMap::new();
    let mut wanted = Vec::new();
    for (number, array) in program.arrays.iter().enumerate() {
        owner.extend(array.values.iter().map(|value| (value.low, number)));
    }
    let only_products = program.liberties.has(Liberty::WrappingSums);
    for (at, instr) in program.code.iter_mut().enumerate() {
        instr.visit(|value, role| match role {
            Use::Write => writers[value.low.0 as usize].push(at),
            Use::Index => wanted.push(value.low),
            Use::Read => {}
        });
        match instr {
            Instr::StoreLocal { array, .. } => array_writers[array.0].push(at),
            Instr::Metadata { dst, .. } => drop(given.insert(dst.low)),
            Instr::Load { dst, .. } => given.extend(dst.iter().map(|value| value.low)),
            _ => {}
        }
    }
    // A variable that only ever holds such values is one too, as after `let stride = strides[axis]`.
    for instr in &program.code {
        let &Instr::Move { dst, .. } = instr else { continue };
        let is_copy = |&at: &usize| matches!(program.code[at], Instr::Move { src, .. } if given.contains(&src.low));
        let own = &writers[dst.low.0 as usize];
        if own.len() <= MAX_GIVEN_WRITERS && own.iter().all(is_copy) {
            given.insert(dst.low);
        }
    }
    let constants = program.constants();
    let is_shift = |divisor| constants.get(&divisor).is_some_and(|bits| bits.is_power_of_two());
    let mut loaded = HashSet::new();
    while let Some(register) = wanted.pop() {
        let mut sources = std::mem::take(&mut writers[register.0 as usize]);
        if let Some(&array) = owner.get(&register) {
            sources.append(&mut array_writers[array]);
        }
        for at in sources {
            match &mut program.code[at] {
                Instr::Alu { site, .. } | Instr::Cast { site, .. }
                    if program.sites[site.0].flavor == Flavor::Wrapping => {}
                // Division by a power of two is a right shift, which drops the mark of wrapping.
                Instr::Alu { op: Op::Div, args, .. } if is_shift(args[1]) => {}
                Instr::Alu {
                    op: op @ (Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::ShiftLeft | Op::Div),
                    ty,
                    args,
                    wraps,
                    ..
                } if !ty.is_float() => {
                    *wraps = Some(Wraps {
                        given: [args[0], args[1]].map(|arg| given.contains(&arg.low)),
                        is_widened: false,
                        only_passes: only_products && !matches!(op, Op::Mul | Op::ShiftLeft),
                    });
                    wanted.extend([args[0].low, args[1].low]);
                }
                // A negative offset that was stored as a u32.
                Instr::Cast { from: Scalar::U32, to: Scalar::I32, src, .. }
                    if given.contains(&src.low) => {}
                Instr::Cast { from, to, src, wraps, .. }
                    if [*from, *to].iter().all(|ty: &Scalar| ty.is_integer() && ty.size() >= 4) =>
                {
                    *wraps = Some(Wraps { only_passes: only_products, ..Wraps::default() });
                    wanted.push(src.low);
                }
                Instr::Move { src, .. } | Instr::UndefineIf { src, .. } => wanted.push(src.low),
                Instr::Select { yes, no, .. } => wanted.extend([yes.low, no.low]),
                Instr::StoreLocal { src, .. } => wanted.extend(src.iter().map(|value| value.low)),
                Instr::LoadLocal { array, .. } if loaded.insert(*array) => {
                    wanted.extend(program.arrays[array.0].values.iter().map(|value| value.low));
                }
                _ => {}
            }
        }
    }
}
