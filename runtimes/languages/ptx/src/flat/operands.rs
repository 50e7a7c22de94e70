//! Reads operands, and resolves their names.

use super::code::*;
use super::opcode::Opcode;
use super::reader::{Binding, Reader};
use crate::Result;
use crate::addresses::function_address;
use crate::syntax::{Item, Space, Token, Tokens};

/// The shared memory that the driver reserves in each block, and where cooperative groups have their part of it.
const RESERVED_BYTES: usize = 1024;
const RESERVED_FOR_GROUPS: i64 = 64;

fn axis(suffix: &str) -> Option<usize> {
    ["x", "y", "z", "w"]
        .iter()
        .position(|&it| it == suffix)
        .or(["r", "g", "b", "a"].iter().position(|&it| it == suffix))
}

impl<'a> Reader<'a> {
    /// The operands up to a `;`.
    pub fn operands(&mut self, tokens: &mut Tokens<'a>) -> Result<Vec<Operand<'a>>> {
        let mut all = Vec::new();
        while !tokens.eat(';') {
            if !all.is_empty() && !tokens.eat(',') {
                return tokens.expected("`,` or `;`");
            }
            all.push(self.operand(tokens)?);
        }
        Ok(all)
    }

    pub fn operand(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand<'a>> {
        if tokens.eat('[') {
            let (base, offset) = (self.scalar(tokens)?, tokens.offset()?);
            return tokens.expect(']').map(|()| Operand::Address(Box::new(base), offset));
        }
        let is_braced = tokens.eat('{');
        let mut all = vec![self.scalar(tokens)?];
        while tokens.eat(if is_braced { ',' } else { '|' }) {
            all.push(self.scalar(tokens)?);
        }
        if is_braced {
            tokens.expect('}')?;
        } else if let ([Operand::Register(base)], Token::Mark('+')) = (&all[..], tokens.next) {
            let Register { name, ty } = self.flat.registers[base.0];
            let (sum, offset) = (self.declared(name, ty), Operand::int(tokens.offset()? as u64));
            let ty = if ty.bytes() == 8 { "u64" } else { "u32" };
            self.push(None, Opcode::Add, vec![ty], vec![sum.clone(), all.remove(0), offset])?;
            return Ok(sum);
        }
        Ok(if all.len() == 1 { all.remove(0) } else { Operand::Vector(all) })
    }

    fn scalar(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand<'a>> {
        let mut ahead = tokens.clone();
        let sign = ahead.take();
        if matches!((sign, ahead.next), (Token::Mark('!' | '-'), Token::Word(_))) {
            tokens.take();
            return Ok(Operand::Negated(Box::new(self.named(tokens)?)));
        }
        match sign {
            Token::Word(_) => self.named(tokens),
            Token::Number(_) | Token::Mark('-') => tokens.literal().map(Operand::Literal),
            _ => tokens.expected("an operand"),
        }
    }

    fn named(&mut self, tokens: &mut Tokens<'a>) -> Result<Operand<'a>> {
        let (before, name, suffix) = (tokens.clone(), tokens.word("an operand")?, tokens.dot());
        let module = self.flat.module;
        let operand = match (self.lookup(name), module.items.get(name)) {
            (Some(Binding::Operand(operand)), _) => operand,
            (Some(Binding::Cells(cells)), _) => Operand::Symbol(self.copy_to_memory(cells)?, 0),
            (None, Some(&Item::Variable(number))) => Operand::Symbol(
                self.symbol(name, &module.variables[number], SymbolKind::Module(number)),
                0,
            ),
            (None, Some(&Item::Function(number))) => Operand::int(function_address(number)),
            (None, Some(Item::Texture)) => {
                return Err(self.unsupported(format_args!("textures (`{name}`)")));
            }
            (None, None) if name == "_" => Operand::Sink,
            (None, None) if name == "WARP_SZ" => Operand::int(32),
            (None, None) if let Some(part) = name.strip_prefix("%reserved_smem_offset_") => {
                self.reserved(part)
            }
            (None, None) if let Some(special) = name.strip_prefix('%') => {
                return Ok(Operand::Special(special, suffix.and_then(axis)));
            }
            _ => return Err(before.invalid(format_args!("{} is not declared", before.next))),
        };
        match (operand, suffix) {
            (Operand::Symbol(symbol, start), None) => {
                Ok(Operand::Symbol(symbol, start.wrapping_add(tokens.offset()?)))
            }
            (operand, None) => Ok(operand),
            (Operand::Register(register), Some(suffix)) => Ok(Operand::Selected(register, suffix)),
            (Operand::Vector(ref all), Some(suffix))
                if let Some(element) = axis(suffix).and_then(|at| all.get(at)) =>
            {
                Ok(element.clone())
            }
            (_, Some(suffix)) => {
                Err(before.invalid(format_args!("{} has no {}", before.next, Token::Dot(suffix))))
            }
        }
    }

    /// One of the special registers that say where the reserved shared memory lies.
    fn reserved(&mut self, part: &str) -> Operand<'a> {
        let known = self.flat.symbols.iter().position(|symbol| symbol.kind == SymbolKind::Reserved);
        let (space, bytes, kind) = (Space::Shared, Some(RESERVED_BYTES), SymbolKind::Reserved);
        let symbol = known.map_or_else(
            || self.add_symbol(Symbol { name: "reserved", space, bytes, align: 16, kind }),
            SymbolId,
        );
        match part {
            "cap" => Operand::int(RESERVED_BYTES as u64),
            "end" => Operand::Symbol(symbol, RESERVED_BYTES as i64),
            "1" => Operand::Symbol(symbol, RESERVED_FOR_GROUPS),
            _ => Operand::Symbol(symbol, 0),
        }
    }
}
