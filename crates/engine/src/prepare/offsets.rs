//! Picks out the products that could pass 32 bits at some sizes, and that are held in 32 bits on their
//! way to a 64-bit address.
//!
//! It walks back from each such address, and asks [`Ranges`] how large each product's factors can be. It misses a product
//! that reaches the address through memory or a local array.

use std::collections::HashSet;

use super::ranges::Ranges;
use crate::program::{Flavor, Instr, Op, Program, Reg, Scalar, Space};

/// What happens to a value between there and the address.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Way {
    /// It is multiplied in 64 bits, which makes it a coordinate of one axis.
    is_scaled: bool,
    is_narrowed: bool,
}

/// A factor up to this is the size of a tile. A position times that is a coordinate, and fits.
const TILE: u64 = 1 << 16;

#[inline]
pub(super) fn mark_narrow_products(program: &mut Program) {
    let wide = program.code.iter().flat_map(Instr::addresses).filter(|address| {
        address.index.at.high.is_some() && program.memories[address.memory.0].space != Space::Shared
    });
    let mut wanted: Vec<(Reg, Way)> =
        wide.map(|address| (address.index.at.low, Way::default())).collect();
    if wanted.is_empty() {
        return;
    }
    let (ranges, writers) = (Ranges::new(program), program.writers());
    let mut visited = HashSet::new();
    while let Some((register, way)) = wanted.pop() {
        if !visited.insert((register, way)) {
            continue;
        }
        for &at in &writers[register.0 as usize] {
            let mut way = way;
            let sources = match &mut program.code[at] {
                Instr::Alu { site, .. } | Instr::Cast { site, .. }
                    if program.sites[site.0].flavor == Flavor::Wrapping =>
                {
                    continue;
                }
                Instr::Alu { op: op @ (Op::Mul | Op::ShiftLeft), ty, args, wraps, .. }
                    if ty.is_integer() =>
                {
                    let narrow = if ty.size() == 4 { *ty } else { Scalar::U32 };
                    let (most, [a, b]) =
                        (narrow.range().1 as u64, [0, 1].map(|at| ranges.of(&args[at])));
                    let b = if *op == Op::ShiftLeft { 1 << b.min(63) } else { b };
                    let is_narrow = ty.size() == 4 || way.is_narrowed;
                    let is_coordinate = (way.is_scaled || ty.size() == 8) && a.min(b) <= TILE;
                    if is_narrow && !is_coordinate && a.min(most).saturating_mul(b.min(most)) > most
                    {
                        wraps.get_or_insert_default().is_widened = true;
                    }
                    way.is_scaled |= !is_narrow;
                    vec![args[0], args[1]]
                }
                Instr::Alu {
                    op: Op::Add | Op::Sub | Op::Div | Op::Min | Op::Max,
                    ty,
                    args,
                    ..
                } if ty.is_integer() => {
                    vec![args[0], args[1]]
                }
                Instr::Cast { from, to, src, .. }
                    if from.is_integer() && from.size().min(to.size()) >= 4 =>
                {
                    way.is_narrowed |= to.size() == 4;
                    vec![*src]
                }
                Instr::Move { src, .. } | Instr::UndefineIf { src, .. } => vec![*src],
                Instr::Select { yes, no, .. } => vec![*yes, *no],
                _ => continue,
            };
            wanted.extend(sources.into_iter().map(|value| (value.low, way)));
        }
    }
}
