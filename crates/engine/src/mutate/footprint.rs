//! The memory that a mutant's program takes.

use crate::Executable;
use crate::program::{Instr, Val};

#[inline]
fn bytes<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}

/// The bytes of what an instruction points to.
#[inline]
fn owned_bytes(instr: &Instr) -> usize {
    match instr {
        Instr::Load { dst: values, .. }
        | Instr::LoadLocal { dst: values, .. }
        | Instr::Store { src: values, .. }
        | Instr::StoreLocal { src: values, .. } => bytes(values),
        Instr::Atomic(atomic) => {
            let lists = [&atomic.operands, &atomic.compare, &atomic.dst];
            size_of_val(&**atomic) + lists.into_iter().map(bytes::<Val>).sum::<usize>()
        }
        Instr::Copy(copy) => size_of_val(&**copy),
        Instr::Product(it) => {
            size_of_val(&**it)
                + [&it.a, &it.b, &it.sums, &it.dst].into_iter().map(bytes::<Val>).sum::<usize>()
        }
        Instr::Matrix { op, .. } => size_of_val(&**op),
        Instr::Print { format, args, texts } => {
            format.capacity()
                + bytes(args)
                + bytes(texts)
                + texts.iter().map(|(_, text)| text.capacity()).sum::<usize>()
        }
        _ => 0,
    }
}

/// The bytes of all that grows with a kernel's length. Its source is left out, since mutants share that.
#[inline]
pub fn footprint(executable: &Executable) -> usize {
    let program = &executable.program;
    let locations = program.sites.iter().filter_map(|site| site.location.as_ref());
    let arrays = program.arrays.iter().map(|array| array.name.capacity() + bytes(&array.values));
    let lists = [
        bytes(&program.code),
        bytes(&program.sites),
        bytes(&program.inputs),
        bytes(&program.names),
        bytes(&program.arrays),
        bytes(&program.memories),
        bytes(&executable.branches),
    ];
    let owned = program.code.iter().map(owned_bytes).chain(locations.map(String::capacity));
    size_of::<Executable>() + owned.chain(arrays).chain(lists).sum::<usize>()
}
