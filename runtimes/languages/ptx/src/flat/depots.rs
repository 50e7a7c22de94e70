//! Splits a function's locals into the arrays that its author declared, so that an overrun of one into the next is found.
//!
//! LLVM puts them all in one *depot*, and takes the address of each as `add %SPL, offset`. A depot that is used in any other way stays
//! whole. The padding after an array counts as part of it.

use std::collections::{BTreeMap, BTreeSet};

use super::code::*;
use super::opcode::Opcode;
use crate::syntax::Literal;

pub(super) fn split(flat: &mut Flat) {
    let exact = flat.exact_addresses();
    let depot_of = |register: Reg| {
        let is_frame = ["%SP", "%SPL"].contains(&flat.registers[register.0].name);
        let (symbol, _) = exact[register.0].filter(|&(_, offset)| is_frame && offset == 0)?;
        flat.symbols[symbol.0].name.starts_with("__local_depot").then_some(symbol)
    };
    let depots = Vec::from_iter((0..flat.registers.len()).map(|register| depot_of(Reg(register))));
    let (mut starts, mut whole) = (BTreeSet::new(), BTreeSet::new());
    for instruction in &flat.code {
        match (instruction.opcode, &instruction.operands[..]) {
            (_, [Operand::Register(result), ..]) if depots[result.0].is_some() => {}
            (Opcode::Add, [_, Operand::Register(base), Operand::Literal(Literal::Int(offset))])
                if let Some(depot) = depots[base.0]
                    && flat.symbols[depot.0].bytes > Some(*offset as usize) =>
            {
                starts.extend([(depot, 0), (depot, *offset as usize)]);
            }
            (_, operands) => operands.iter().for_each(|operand| match operand {
                Operand::Address(base, _) if matches!(**base, Operand::Register(_)) => {}
                _ => operand.each(&mut |leaf| match *leaf {
                    Operand::Register(register) => whole.extend(depots[register.0]),
                    Operand::Symbol(symbol, _) => drop(whole.insert(symbol)),
                    _ => {}
                }),
            }),
        }
    }
    starts.retain(|(depot, _)| !whole.contains(depot));
    let mut parts = BTreeMap::new();
    for &(depot, start) in &starts {
        let next = starts.range((depot, start + 1)..=(depot, usize::MAX)).next();
        let end = next.map_or(flat.symbols[depot.0].bytes.unwrap_or(0), |&(_, end)| end);
        parts.insert((depot, start), SymbolId(flat.symbols.len()));
        flat.symbols.push(Symbol {
            bytes: Some(end - start),
            kind: SymbolKind::Part(start),
            ..flat.symbols[depot.0]
        });
    }
    let part = |base: &Operand, offset: i64| {
        let Operand::Register(base) = base else { return None };
        let depot = depots[base.0]?;
        let (&(_, start), &part) =
            parts.range((depot, 0)..=(depot, offset.max(0) as usize)).next_back()?;
        Some((Operand::Symbol(part, offset - start as i64), flat.registers[base.0].name == "%SP"))
    };
    for instruction in &mut flat.code {
        if let (Opcode::Add, [result, base, Operand::Literal(Literal::Int(offset))]) =
            (instruction.opcode, &instruction.operands[..])
            && let Some((symbol, is_generic)) = part(base, *offset as i64)
        {
            // Triton's addresses of locals have 32 bits.
            let is_short =
                matches!(result, Operand::Register(it) if flat.registers[it.0].ty.bytes() == 4);
            instruction.operands = vec![result.clone(), symbol];
            (instruction.opcode, instruction.modifiers) = if is_generic {
                (Opcode::Cvta, vec!["local", "u64"])
            } else {
                (Opcode::Mov, vec![if is_short { "u32" } else { "u64" }])
            };
        }
        for operand in &mut instruction.operands {
            if let Operand::Address(base, offset) = operand
                && let Some((symbol, _)) = part(base, *offset)
            {
                *operand = Operand::Address(Box::new(symbol), 0);
            }
        }
    }
}
