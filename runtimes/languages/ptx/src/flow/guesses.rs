//! Finds the loads that only give a compare-and-swap its first guess.
//!
//! CUDA's own guide and headers make that load a plain one. It races, but the swap checks its value, so it is lowered as a relaxed atomic.

use std::collections::HashSet;

use super::pointers::Pointers;
use super::registers::Usage;
use crate::flat::{Flat, Opcode, Operand, Reg};

/// Each such load, by where it stands in the module.
pub(crate) fn guesses(flat: &Flat, usage: &Usage, pointers: &Pointers) -> HashSet<usize> {
    use Opcode::*;
    let (mut open, mut swapped) = (Vec::<Reg>::new(), Vec::new());
    for swap in flat.code.iter().filter(|it| it.opcode == Atom && it.has("cas")) {
        if let [_, address, expected, ..] = &swap.operands[..] {
            expected.each_register(|register| open.push(register));
            swapped.push(pointers.of(address));
        }
    }
    let (roots, is_any) = (
        HashSet::<_>::from_iter(swapped.iter().flat_map(|it| &it.roots)),
        swapped.iter().any(|it| it.is_loaded),
    );
    let is_swapped = |address: &Operand| {
        let own = pointers.of(address);
        own.roots.iter().any(|root| roots.contains(root)) || own.is_loaded && is_any
    };
    let (mut seen, mut found) = (HashSet::new(), HashSet::new());
    while let Some(register) = open.pop() {
        if !seen.insert(register) {
            continue;
        }
        for writer in usage.writes[register.0].iter().map(|&(at, _)| &flat.code[at]) {
            match writer.opcode {
                Ld if writer.operands.get(1).is_some_and(is_swapped) => {
                    _ = found.insert(writer.span.start)
                }
                Mov | Cvt | Selp | And | Or | Shl | Shr | Prmt | Bfe | Bfi => {
                    writer.each_source(|it| open.push(it))
                }
                _ => {}
            }
        }
    }
    found
}
