//! Faults that real compilers and drivers have had, which this project's own tests imitate to show them being caught.

use ruda_test_sim::engine::program::{Builder, Input, Instr, Op, Program, Scalar};

/// A fault that a profile can be given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InjectedFault {
    /// A remainder of signed integers takes them as unsigned.
    UnsignedRemainder,
    /// A kernel with an infinite literal does not compile, and its launches do nothing in silence.
    InfiniteLiteral,
    /// An access out of bounds kills the device, with the error that CubeCL gives for CUDA.
    IllegalAddress,
    /// A launch that fails spoils the timing windows of every thread, as on CUDA and HIP.
    SharedWindows,
    /// No timing window can be read back.
    UnreadableWindows,
}

/// The program that a compiler with this fault would make.
pub(super) fn miscompile(program: Program, fault: InjectedFault) -> Program {
    let infinities =
        [f32::INFINITY, f32::NEG_INFINITY].map(|value| Input::Constant(value.to_bits().into()));
    let has_infinity = program.inputs.iter().any(|(_, input)| infinities.contains(input));
    let change = |_: &mut Builder, _, mut instr| {
        match (fault, &mut instr) {
            (
                InjectedFault::UnsignedRemainder,
                Instr::Alu { op: Op::Rem, ty: ty @ Scalar::I32, .. },
            ) => *ty = Scalar::U32,
            (InjectedFault::InfiniteLiteral, _) if has_infinity => instr = Instr::Exit,
            _ => {}
        }
        Some(instr)
    };
    Builder::editing(program, change).finish().expect("neither change makes a program invalid")
}
