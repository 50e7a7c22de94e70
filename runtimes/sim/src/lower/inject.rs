//! Miscompiles a program on purpose, so that tests can show a compiler's fault being caught.

use ruda_test_engine::program::{Builder, Input, Instr, Invalid, Op, Program, Scalar};

use crate::profile::InjectedFault;

pub(super) fn inject(program: Program, fault: InjectedFault) -> Result<Program, Invalid> {
    let infinities =
        [f32::INFINITY, f32::NEG_INFINITY].map(|value| Input::Constant(value.to_bits().into()));
    let has_infinity = program.inputs.iter().any(|(_, input)| infinities.contains(input));
    let miscompile = |_: &mut Builder, _, mut instr| {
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
    Builder::editing(program, miscompile).finish()
}
