//! Lets values share a register when their lifetimes do not meet, so that even an unrolled kernel's
//! registers stay in the cache.
//!
//! A value lives from its first mention to its last, and on to the end of any loop that it enters
//! from outside. Writes are masked, so this holds for each unit whatever the others are doing.
//!
//! A temporary lives within a stretch of code in which no unit can be set aside. Temporaries have
//! registers of their own, in which idle units hold nothing, so writes to those need no mask.
//!
//! Registers are given out by linear scan (Poletto and Sarkar, 1999), with no spills since their number has no limit.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::optimize::targets;
use crate::program::{Instr, Program, Reg, Use, Val};

#[inline]
fn registers(value: &mut Val) -> impl Iterator<Item = &mut Reg> {
    std::iter::once(&mut value.low).chain(&mut value.high)
}

/// By register, whether it is a temporary.
#[inline]
fn temporaries(program: &mut Program) -> Vec<bool> {
    const LASTING: usize = usize::MAX;
    let (targets, mut homes) = (targets(program), vec![None; program.registers]);
    let inputs = program.inputs.iter_mut().map(|(value, _)| value);
    let arrays = program.arrays.iter_mut().flat_map(|array| &mut array.values);
    for register in inputs.chain(arrays).flat_map(registers) {
        homes[register.0 as usize] = Some(LASTING);
    }
    let mut stretch = 0;
    for (at, instr) in program.code.iter_mut().enumerate() {
        // Units can wait before one of these, or give way to others after it.
        let waits = matches!(
            instr,
            Instr::Plane { .. }
                | Instr::Matrix { .. }
                | Instr::Product(_)
                | Instr::Sync { .. }
                | Instr::Barrier { .. }
                | Instr::Atomic(_)
        );
        stretch += usize::from(waits || targets.contains(&at));
        instr.visit(|value, role| {
            for register in registers(value) {
                let home = &mut homes[register.0 as usize];
                let stays = home.map_or(role == Use::Write, |home| home == stretch);
                *home = Some(if stays { stretch } else { LASTING });
            }
        });
        stretch += usize::from(waits || instr.target().is_some());
    }
    homes.into_iter().map(|home| home != Some(LASTING)).collect()
}

/// Gives the count of registers for temporaries, which come first.
#[inline]
pub(super) fn share_registers(program: &mut Program) -> usize {
    let is_temporary = temporaries(program);
    let end = program.code.len();
    let mut loops: Vec<(usize, usize)> = Vec::new();
    for (at, instr) in program.code.iter().enumerate() {
        if let Instr::Repeat { start, .. } = instr {
            loops.push((*start, at));
        }
    }
    loops.sort_unstable_by_key(|&(start, end)| (Reverse(start), end));

    // Positions count from 1, and inputs are mentioned at 0.
    let mut lives: Vec<Option<(usize, usize)>> = vec![None; program.registers];
    for register in program.inputs.iter_mut().flat_map(|(value, _)| registers(value)) {
        lives[register.0 as usize] = Some((0, end));
    }
    // The loops around the current instruction, outermost first.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut indexed: Vec<Option<(usize, usize)>> = vec![None; program.arrays.len()];
    for (at, instr) in program.code.iter_mut().enumerate() {
        open.retain(|&(_, end)| end >= at);
        while let Some(opened) = loops.pop_if(|(start, _)| *start == at) {
            open.push(opened);
        }
        // The end of the outermost loop that starts at or after position `first`.
        let until = |first: usize| {
            open.iter().find(|&&(start, _)| start >= first).map_or(at, |&(_, end)| end) + 1
        };
        instr.visit(|value, _| {
            for register in registers(value) {
                let (first, last) = lives[register.0 as usize].get_or_insert((at + 1, at + 1));
                *last = until(*first).max(*last);
            }
        });
        if let Some(array) = instr.array() {
            // An array's values are all set where it is declared.
            let firsts = program.arrays[array.0]
                .values
                .iter()
                .filter_map(|value| lives[value.low.0 as usize]);
            let (declared, last) =
                indexed[array.0].get_or_insert_with(|| (firsts.min().unwrap_or_default().0, 0));
            *last = until(*declared).max(*last);
        }
    }
    for (array, life) in program.arrays.iter_mut().zip(indexed) {
        let until = life.unwrap_or_default().1;
        for register in array.values.iter_mut().flat_map(registers) {
            let (_, last) = lives[register.0 as usize].get_or_insert((0, end));
            *last = until.max(*last);
        }
    }

    let mut order: Vec<_> = lives
        .iter()
        .enumerate()
        .filter_map(|(register, life)| Some(((*life)?, register)))
        .collect();
    order.sort_unstable();
    let mut assigned = vec![Reg(0); program.registers];
    let mut count = 0;
    let [temporaries, all] = [true, false].map(|kind| {
        let (mut free, mut busy) = (Vec::new(), BinaryHeap::new());
        for &((first, last), register) in order.iter().filter(|life| is_temporary[life.1] == kind) {
            while let Some(&Reverse((_, released))) =
                busy.peek().filter(|Reverse((until, _))| *until < first)
            {
                free.push(released);
                busy.pop();
            }
            let chosen = free.pop().unwrap_or_else(|| {
                count += 1;
                count - 1
            });
            assigned[register] = Reg(chosen);
            busy.push(Reverse((last, chosen)));
        }
        count as usize
    });

    let rename = |value: &mut Val| {
        registers(value).for_each(|register| *register = assigned[register.0 as usize])
    };
    program.code.iter_mut().for_each(|instr| instr.visit(|value, _| rename(value)));
    program.inputs.iter_mut().for_each(|(value, _)| rename(value));
    program.arrays.iter_mut().flat_map(|array| &mut array.values).for_each(rename);
    program.registers = all;
    temporaries
}
