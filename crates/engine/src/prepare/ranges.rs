//! The most that each value can be, whatever the sizes of a launch.
//!
//! It holds for the whole program and not for one place in it, and a signed value counts by its size.
//! Each bound is raised until none grows, and one that keeps growing is given up. So a bound can be far too high.

use std::collections::{HashMap, HashSet};

use crate::cube::MAX_UNITS;
use crate::program::{Input, Instr, Op, Position, Program, Val};

const ANY: u64 = u64::MAX;
/// No GPU has more cubes on its second or third axis.
const CUBES_ON_AN_AXIS: u64 = 1 << 16;
/// A value that a loop carries, and that still grows after this many passes, gets the bound of its loop or none.
const PASSES: usize = 4;
/// Whatever still grows after this many has no bound. A loop's end can grow with its own counter.
const LAST_PASS: usize = 16;

pub(super) struct Ranges(Vec<u64>);

impl Ranges {
    #[inline]
    pub fn of(&self, value: &Val) -> u64 {
        self.0[value.low.0 as usize]
    }

    #[inline]
    pub fn new(program: &mut Program) -> Self {
        let (mut ranges, units) = (Self(vec![0; program.registers]), program.units() as u64);
        for &(value, input) in &program.inputs {
            ranges.0[value.low.0 as usize] = match input {
                Input::Constant(bits) => bits,
                Input::Position(Position::Unit | Position::Lane | Position::Plane, _) => units - 1,
                Input::Position(Position::PlaneCount, _) => units,
                Input::Position(Position::PlaneSize, _) => MAX_UNITS as u64,
                Input::Position(Position::Cube | Position::CubeCount, Some(1..)) => {
                    CUBES_ON_AN_AXIS
                }
                Input::Position(Position::Absolute, Some(1..)) => CUBES_ON_AN_AXIS * units,
                _ => ANY,
            };
        }
        let (ends, constants) = (loop_ends(program), program.constants());
        let mut first_reads = vec![usize::MAX; program.registers];
        for (at, instr) in program.code.iter_mut().enumerate().rev() {
            instr.values()[0].iter().for_each(|value| first_reads[value.low.0 as usize] = at);
        }
        for pass in 0.. {
            let mut has_grown = false;
            for (at, instr) in program.code.iter_mut().enumerate() {
                let [operands, results] = instr.values();
                let most = ranges.result(instr, &operands, &constants);
                for value in results {
                    let (register, end) =
                        (value.low.0 as usize, ends.get(&value).map_or(ANY, |end| ranges.of(end)));
                    if most.min(end) > ranges.of(&value) {
                        let is_carried = first_reads[register] <= at;
                        ranges.0[register] = match pass {
                            LAST_PASS.. => ANY,
                            PASSES.. if is_carried => end,
                            _ => most.min(end),
                        };
                        has_grown = true;
                    }
                }
            }
            if !has_grown {
                break;
            }
        }
        ranges
    }

    #[inline]
    fn result(&self, instr: &Instr, operands: &[Val], constants: &HashMap<Val, u64>) -> u64 {
        let widest = operands.iter().map(|value| self.of(value)).max().unwrap_or(0);
        match *instr {
            Instr::Alu { op, .. } if op.is_test() => 1,
            Instr::Alu { op, ty, args, .. } if ty.is_integer() => {
                let most = ty.range().1 as u64;
                let ([a, b], by) =
                    ([0, 1].map(|at| self.of(&args[at]).min(most)), constants.get(&args[1]));
                most.min(match op {
                    Op::Add => a.saturating_add(b),
                    Op::Mul => a.saturating_mul(b),
                    Op::ShiftLeft => a.saturating_mul(1 << b.min(63)),
                    Op::ShiftRight => a >> by.map_or(0, |&by| by.min(63)),
                    Op::Div => a / by.map_or(1, |&by| by.max(1)),
                    Op::And | Op::Min | Op::Rem => a.min(b),
                    Op::ModFloor => b,
                    Op::Sub | Op::Max | Op::Neg | Op::Abs => a.max(b),
                    Op::Or | Op::Xor => a.saturating_add(b),
                    _ => ANY,
                })
            }
            Instr::Cast { from, to, .. } if from.is_integer() && to.is_integer() => {
                widest.min(from.range().1.min(to.range().1) as u64)
            }
            Instr::Cast { to: ty, .. } | Instr::Load { ty, .. } if ty.is_integer() => {
                ty.range().1 as u64
            }
            Instr::Move { .. }
            | Instr::Select { .. }
            | Instr::UndefineIf { .. }
            | Instr::Undefine { .. } => widest,
            _ => ANY,
        }
    }
}

/// Each counter of a loop, with the value that it stays under.
#[inline]
fn loop_ends(program: &Program) -> HashMap<Val, Val> {
    let starts = program.code.iter().filter_map(|instr| match instr {
        Instr::Repeat { start, .. } => Some(*start),
        _ => None,
    });
    let (mut ends, mut ambiguous) = (HashMap::new(), HashSet::new());
    for start in starts {
        let mut test =
            program.code[start..].iter().take_while(|instr| !matches!(instr, Instr::Branch { .. }));
        if let Some(Instr::Alu { args, .. }) =
            test.find(|instr| matches!(instr, Instr::Alu { op: Op::Less, .. }))
        {
            ambiguous.extend(ends.insert(args[0], args[1]).map(|_| args[0]));
        }
    }
    ends.retain(|counter, _| !ambiguous.contains(counter));
    ends
}
