//! Works out what decides whether a loop that reads an atomic goes on.
//!
//! It finds the registers that are live around the loop. If they repeat while memory stays as it is, the loop only waits.

use std::collections::HashSet;

use crate::program::{Instr, Program, Reg, Space, Val};

/// A loop that reads an atomic, with the loops around it.
#[derive(Debug)]
pub(crate) struct Poll {
    /// The registers that its branches and accesses depend on. A count of tries is not among them,
    /// unless the loop gives up at some count.
    pub state: Vec<Reg>,
    /// Another cube could change an atomic that it reads.
    pub is_global: bool,
}

/// The outermost loops that poll, by their last instruction, in order. Registers under `temporaries`
/// hold nothing from one turn to the next.
#[inline]
pub(super) fn polls(program: &mut Program, temporaries: usize) -> Vec<(usize, Poll)> {
    let (mut all, mut end) = (Vec::new(), program.code.len());
    while let Some(last) = program.code[..end]
        .iter()
        .rposition(|instr| matches!(instr, Instr::Repeat { polls: true, .. }))
    {
        end = *program.code[last].target().expect("it jumps back");
        let Program { code, arrays, memories, .. } = program;
        let is_global = code[end..last].iter().any(|instr| {
            matches!(instr, Instr::Atomic(atomic) if memories[atomic.address.memory.0].space != Space::Shared)
        });
        let registers = |values: &[Val]| -> Vec<Reg> {
            values.iter().flat_map(|value| [value.low].into_iter().chain(value.high)).collect()
        };
        let indexed: HashSet<_> = code[end..last].iter().filter_map(Instr::array).collect();
        let mut live: HashSet<Reg> =
            indexed.iter().flat_map(|array| registers(&arrays[array.0].values)).collect();
        let state = loop {
            let before = live.len();
            for instr in code[end..last].iter_mut().rev() {
                let [operands, results] = instr.values().map(|values| registers(&values));
                let matters =
                    !instr.is_pure() || results.iter().any(|result| live.contains(result));
                for result in results.iter().filter(|result| (result.0 as usize) < temporaries) {
                    live.remove(result);
                }
                live.extend(operands.into_iter().filter(|_| matters));
            }
            if live.len() == before {
                break live.into_iter().collect();
            }
        };
        all.push((last, Poll { state, is_global }));
    }
    all.reverse();
    all
}
