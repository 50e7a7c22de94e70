//! Which family each instruction is of.

use ruda_test_engine::program::{Action, Flavor, Instr, Rule, Scalar};

use super::state::Lowerer;
use super::step::Step;
use crate::Result;
use crate::files::Maker;
use crate::flat::Opcode::*;
use crate::syntax::Type;

impl<'a> Lowerer<'a> {
    pub fn instruction(&mut self, step: &mut Step<'a>) -> Result<()> {
        let is_float = step.instruction.ty().is_some_and(|ty| ty.scalar().is_float());
        let opcode = step.opcode;
        match opcode {
            Add | Sub | Mul | Mad | Div | Abs | Neg | Min | Max if is_float => self.float(step),
            Fma | Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh | Copysign => self.float(step),
            Add | Sub | Mad if step.instruction.has("cc") => self.with_carry(step),
            Addc | Subc | Madc => self.with_carry(step),
            Add | Sub | Div | Rem | Abs | Neg | Min | Max | Sad => self.integer(step),
            Mul | Mad | Mul24 | Mad24 => self.product(step),
            Dp4a | Dp2a => self.dot_product(step),
            And | Or | Xor | Not | Cnot => self.logic(step),
            Lop3 => self.lookup_table(step),
            Shl | Shr => self.shift(step),
            Popc | Clz | Bfind | Brev => self.count_bits(step),
            Bfe | Bfi => self.bit_field(step),
            Shf | Fns | Szext | Bmsk | Prmt => self.on_words(step),
            Vadd | Vsub | Vabsdiff | Vmin | Vmax | Vshl | Vshr | Vset => self.scalar_video(step),
            Vmad => self.video_product(step),
            Vadd2 | Vsub2 | Vavrg2 | Vabsdiff2 | Vmin2 | Vmax2 | Vset2 => {
                self.packed_video(step, 2)
            }
            Vadd4 | Vsub4 | Vavrg4 | Vabsdiff4 | Vmin4 | Vmax4 | Vset4 => {
                self.packed_video(step, 4)
            }
            Set | Setp => self.compare(step),
            Testp => self.classify(step),
            Selp | Slct => self.choose(step),
            Mov => self.mov(step),
            Cvt if step.has("pack") => self.convert_and_pack(step),
            Cvt => self.convert(step),
            Cvta => self.convert_address(step),
            Isspacep => self.test_space(step),
            Ld | Ldu => self.load(step),
            St => self.store(step),
            Cp => self.copy(step),
            Atom | Red => self.atomic(step),
            Membar | Fence => self.fence(step),
            Shfl => self.shuffle(step),
            Vote | Match | Redux | Activemask => self.poll(step),
            Bar | Barrier => self.barrier(step),
            Mbarrier => self.barrier_object(step),
            Wmma if step.has("load") => self.move_fragment(step, Action::Read),
            Wmma if step.has("store") => self.move_fragment(step, Action::Write),
            Wmma | Mma => self.multiply_matrices(step),
            Ldmatrix => self.load_matrices(step),
            Movmatrix => self.transpose_matrix(step),
            Print => self.print(step),
            Assert => self.assertion(step),
            Exit | Trap | Brkpt | Recursion => {
                let flavor = match opcode {
                    Recursion => Flavor::Recursion,
                    Trap if self.has_read_the_grid
                        && (self.here().maker != Maker::Author || self.here().source.is_none()) =>
                    {
                        Flavor::Uncooperative
                    }
                    _ => Flavor::Trap,
                };
                let site = (opcode != Exit).then(|| self.site(Action::Other, flavor));
                self.program.emit(site.map_or(Instr::Exit, |site| Instr::Unreachable { site }));
                Ok(())
            }
            WildCall => {
                let (value, condition) =
                    (self.source(step, Type::B64)?, self.bits(Scalar::Bool, 0));
                self.require(Rule::Allocated, condition, value, Action::Read);
                Ok(())
            }
            Prefetch | Prefetchu | Applypriority | Createpolicy | Nanosleep | Pmevent => {
                while step.find(Some).is_some() {}
                let (first, zero) = (step.operand()?, self.bits(Scalar::U64, 0));
                while step.optional().is_some() {}
                if step.opcode == Createpolicy {
                    self.write(step, first, Type::B64, zero)
                } else {
                    Ok(())
                }
            }
            Bra | Ret | Call | Brx => {
                unreachable!("branches and calls end blocks, or have been inlined")
            }
        }
    }
}
