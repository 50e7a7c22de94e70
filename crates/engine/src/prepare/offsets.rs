//! Picks out the 32-bit products that can grow with a launch's sizes, and that are only afterwards
//! widened into a 64-bit address.

use std::collections::HashSet;

use crate::program::{Input, Instr, Op, Position, Program, Reg, Space, Val, Wraps};

/// The values that nothing in the program bounds: what comes of a cube's position, of a launch's
/// arguments or of memory, with no mask, remainder or minimum by a bounded value on the way.
fn growing(program: &mut Program) -> HashSet<Reg> {
    use Position::{Lane, Plane, Unit};
    let is_bounded = |input: &Input| {
        matches!(input, Input::Constant(_) | Input::Position(Unit | Lane | Plane, _))
    };
    let inputs = program.inputs.iter().filter(|(_, input)| !is_bounded(input));
    let mut grows: HashSet<Reg> = inputs.map(|(value, _)| value.low).collect();
    let starts: HashSet<usize> = (program.code.iter())
        .filter_map(
            |instr| if let Instr::Repeat { start, .. } = instr { Some(*start) } else { None },
        )
        .collect();
    loop {
        let (before, mut is_test) = (grows.len(), false);
        for (at, instr) in program.code.iter_mut().enumerate() {
            // A loop's test runs from its start to its first branch.
            is_test = starts.contains(&at) || is_test && !matches!(instr, Instr::Branch { .. });
            let ([operands, results], has) =
                (instr.values(), |value: &Val| grows.contains(&value.low));
            let more = match *instr {
                // A counter goes as far as its end.
                Instr::Alu { op: Op::Less | Op::LessOrEqual, args, .. }
                    if is_test && has(&args[1]) =>
                {
                    vec![args[0]]
                }
                Instr::Alu { op, .. } if op.is_test() => continue,
                Instr::Alu { op: Op::And | Op::Min, args, .. } if !args[..2].iter().all(has) => {
                    continue;
                }
                Instr::Alu { op: Op::Rem | Op::ModFloor, args, .. } if !has(&args[1]) => continue,
                Instr::Cast { from, .. } if from.size() < 4 => continue,
                Instr::Load { .. }
                | Instr::LoadLocal { .. }
                | Instr::Atomic(_)
                | Instr::Metadata { .. } => results,
                _ if operands.iter().any(has) => results,
                _ => continue,
            };
            grows.extend(more.iter().map(|value| value.low));
        }
        if grows.len() == before {
            return grows;
        }
    }
}

pub(super) fn mark_narrow_products(program: &mut Program) {
    let addresses = program.code.iter().filter_map(|instr| match instr {
        Instr::Load { address, .. } | Instr::Store { address, .. } => Some(vec![address]),
        Instr::Atomic(atomic) => Some(vec![&atomic.address]),
        Instr::Copy(copy) => Some(vec![&copy.from, &copy.to]),
        Instr::Matrix { op, .. } => op.moved().map(|(_, tile)| vec![&tile.address]),
        _ => None,
    });
    let wide = addresses.flatten().filter(|address| {
        address.index.at.high.is_some() && program.memories[address.memory.0].space == Space::Global
    });
    // Each with whether it is multiplied in 64 bits later, which makes it a coordinate.
    let mut wanted: Vec<(Reg, bool)> = wide.map(|address| (address.index.at.low, false)).collect();
    if wanted.is_empty() {
        return;
    }
    let (grows, mut writers) = (growing(program), vec![Vec::new(); program.registers]);
    for (at, instr) in program.code.iter_mut().enumerate() {
        let [_, results] = instr.values();
        results.iter().for_each(|value| writers[value.low.0 as usize].push(at));
    }
    let mut visited = HashSet::new();
    while let Some((register, is_coordinate)) = wanted.pop() {
        if !visited.insert((register, is_coordinate)) {
            continue;
        }
        for &at in &writers[register.0 as usize] {
            match &mut program.code[at] {
                Instr::Alu {
                    op: op @ (Op::Add | Op::Sub | Op::Mul | Op::ShiftLeft | Op::Div),
                    ty,
                    args,
                    wraps,
                    ..
                } if !ty.is_float() => {
                    let is_product = matches!(op, Op::Mul | Op::ShiftLeft);
                    let growing = args[..2].iter().filter(|arg| grows.contains(&arg.low)).count();
                    // A position times a tile's size is a coordinate of one axis, and fits.
                    if is_product && ty.size() == 4 && growing > usize::from(is_coordinate) {
                        wraps
                            .get_or_insert(Wraps { given: [false; 2], is_widened: true })
                            .is_widened = true;
                    }
                    let is_coordinate = is_coordinate || is_product && ty.size() == 8;
                    wanted.extend(args[..2].iter().map(|arg| (arg.low, is_coordinate)));
                }
                Instr::Cast { from, src, .. } if from.is_integer() && from.size() >= 4 => {
                    wanted.push((src.low, is_coordinate))
                }
                Instr::Move { src, .. } | Instr::UndefineIf { src, .. } => {
                    wanted.push((src.low, is_coordinate))
                }
                Instr::Select { yes, no, .. } => {
                    wanted.extend([yes, no].map(|value| (value.low, is_coordinate)))
                }
                _ => {}
            }
        }
    }
}
