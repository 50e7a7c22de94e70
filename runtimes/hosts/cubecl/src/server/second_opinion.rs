//! Holds a kernel's IR to the WGSL or the PTX that CubeCL generates from it. The two come through different languages' crates, so
//! each judges the other.

use ruda_test_sim::engine::program::{Instr, Op, Program};
use ruda_test_sim::{Binding, Cause, Context, Device, Failure, Grid, Ran};

use super::compiled::Runnable;

/// The first operation of a program that a vendor's math library computes, which need not give the simulator's last bits.
pub(super) fn library_call(program: &Program) -> Option<String> {
    program.code.iter().find_map(|instr| match *instr {
        Instr::Alu { op: Op::Function(function), .. } => Some(function.to_string()),
        Instr::Alu { op: op @ Op::Pow, ty, .. } if ty.is_float() => Some(op.to_string()),
        _ => None,
    })
}

/// Launches a kernel, and its code in another `language` on copies of its buffers. It fails if the two leave different bytes.
pub(super) fn launch_both(
    (runnable, (generated, language)): (&Runnable, (&Runnable, &str)),
    (device, context): (&Device, &Context),
    (grid, bindings): (Grid, Vec<Binding>),
    bytes: &[u8],
) -> Result<Ran, Failure> {
    let mut copies: Vec<Binding> = Vec::new();
    for Binding { buffer, window } in &bindings {
        let known = copies.iter().map(|copy| &copy.buffer).find(|copy| copy.id == buffer.id);
        let buffer = known.cloned().unwrap_or_else(|| buffer.duplicate());
        copies.push(Binding { buffer, window: window.clone() });
    }
    let second =
        generated.launch((device, &context.aside()), (grid.clone(), copies.clone()), bytes);
    let ran = runnable.launch((device, context), (grid, bindings.clone()), bytes)?;
    let difference = bindings.iter().zip(&copies).find_map(|(ir, other)| {
        let [ir, other] = [ir, other].map(|binding| binding.buffer.bytes());
        let mut words = ir.chunks(4).zip(other.chunks(4)).enumerate();
        let (at, (ir, other)) =
            (ir != other).then(|| words.find(|(_, (ir, other))| ir != other))??;
        let call =
            library_call(&runnable.kernel.program).map(|op| format!("; its `{op}` is a library's"));
        Some(format!(
            "word {at} holds the bytes {other:02x?}, and not {ir:02x?}{}",
            call.unwrap_or_default()
        ))
    });
    let how = second.err().map(|failure| failure.to_string()).or(difference);
    let Some(how) = how else { return Ok(ran) };
    Err(Failure::new(
        Cause::Failed,
        format!("`{}` differs as {language}: {how}", runnable.kernel.title),
    ))
}
