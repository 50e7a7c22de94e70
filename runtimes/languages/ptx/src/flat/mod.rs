//! One kernel as a flat list of instructions, with each call replaced by its function's body.

mod body;
mod calls;
mod code;
mod depots;
mod opcode;
mod operands;
mod reader;

pub(crate) use self::code::*;
pub(crate) use self::opcode::Opcode;
use self::reader::Reader;
use crate::Result;
use crate::signature::Signature;
use crate::syntax::Entry;

pub(crate) fn read<'a>(entry: Entry<'a>, signature: &Signature) -> Result<Flat<'a>> {
    let mut flat = Reader::new(entry.module).kernel(entry.function(), signature)?;
    depots::split(&mut flat);
    Ok(flat)
}
