//! Miscompiles a program on purpose, so that tests can show a compiler's fault being caught.

use super::{Input, Instr, Op, Program, Scalar};
use crate::profile::InjectedFault;

impl Program {
    pub fn inject(&mut self, fault: InjectedFault) {
        match fault {
            InjectedFault::UnsignedRemainder => {
                for instr in &mut self.code {
                    if let Instr::Alu { op: Op::Rem, ty: ty @ Scalar::I32, .. } = instr {
                        *ty = Scalar::U32;
                    }
                }
            }
            InjectedFault::IllegalAddress => {}
            InjectedFault::InfiniteLiteral => {
                let infinities = [f32::INFINITY, f32::NEG_INFINITY]
                    .map(|value| Input::Constant(value.to_bits().into()));
                if self.inputs.iter().any(|(_, input)| infinities.contains(input)) {
                    self.code = vec![Instr::Exit];
                }
            }
        }
    }
}
