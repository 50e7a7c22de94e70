//! Works out the [`Habit`] of each atomic from where its result goes, and where its operands come from.
//!
//! Right kernels let atomics race all the time, but their code then shows that it expects to: it tries again, checks
//! with a compare-exchange, or goes on to write the same memory. The race checker judges only the rest. Where the
//! [`Dependence`] graph finds too much, an atomic mostly gets a more forgiving intent than it should.
//! So the usual error is a missed race between atomics, and not a false one.

use super::dependence::{Dependence, Node, Nodes, Through};
use crate::program::{Atomic, AtomicOp, Habit, Instr, Intent, MemoryId, Op, Program, Space, Val};

/// What an atomic does to its place, however it is spelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Effect {
    Load,
    /// A store of the constant 0.
    Clear,
    Store,
    /// An exchange with the constant 0, whose result is used.
    Drain,
    /// An update that counts, so that making it twice differs from making it once.
    Count,
    /// Any other update, such as a maximum or a compare-exchange.
    Update,
}

/// One atomic of the program.
struct Access<'a> {
    at: usize,
    atomic: &'a Atomic,
    effect: Effect,
    is_used: bool,
}

impl Access<'_> {
    #[inline]
    fn results(&self) -> impl Iterator<Item = Node> {
        self.atomic.dst.iter().chain(&self.atomic.exchanged).map(Node::from)
    }
}

/// What is known of the whole program.
struct Flow<'a> {
    program: &'a Program,
    graph: &'a Dependence,
    /// The values that a compare-exchange checks, and those that end up in memory as a result.
    checked: Nodes,
    kept: Nodes,
    /// The values that decide any branch.
    deciding: Nodes,
}

/// Sets the habit of each atomic. Values must not share registers yet.
#[inline]
pub(super) fn assign(program: &mut Program) {
    if program.atomics().next().is_none() {
        return;
    }
    let (graph, mut effects) = (Dependence::new(program), Vec::new());
    for instr in program.code.iter_mut().filter(|instr| !instr.is_pure()) {
        effects.extend(instr.values()[0].iter().map(Node::from));
    }
    let accesses = accesses(program, &graph.sources_of(effects, Through::Control));
    let flow = Flow::new(program, &graph, &accesses);
    let mut habits = vec![Habit::default(); program.code.len()];
    for memory in (0..program.memories.len()).filter(|&at| program.memories[at].atomic) {
        let own = accesses.iter().filter(|each| each.atomic.address.memory.0 == memory);
        flow.judge(MemoryId(memory), &Vec::from_iter(own), &mut habits);
    }

    let tells = |each: &Access| {
        habits[each.at].intent != Intent::Reduce
            && program.memories[each.atomic.address.memory.0].written
    };
    let before_any = precede(program, accesses.iter().map(|each| each.at));
    let before_telling =
        precede(program, accesses.iter().filter(|each| tells(each)).map(|each| each.at));
    let lockstep = accesses
        .iter()
        .filter(|each| before_telling[each.at] || before_any[each.at] && tells(each));
    for each in Vec::from_iter(lockstep) {
        habits[each.at].sees_lockstep = true;
    }
    for (instr, habit) in program.code.iter_mut().zip(habits) {
        if let Instr::Atomic(atomic) = instr {
            atomic.habit = habit;
        }
    }
}

/// `used` are the values that anything but arithmetic depends on.
#[inline]
fn accesses<'a>(program: &'a Program, used: &Nodes) -> Vec<Access<'a>> {
    let constants = program.constants();
    let access = |(at, instr): (usize, &'a Instr)| {
        let Instr::Atomic(atomic) = instr else { return None };
        let is_used = used.has_any(atomic.dst.iter().chain(&atomic.exchanged));
        let is_zero = atomic.operands.iter().all(|value| constants.get(value) == Some(&0));
        let effect = match atomic.op {
            AtomicOp::Load => Effect::Load,
            AtomicOp::Update(Op::Add | Op::Or) if is_zero && is_used => Effect::Load,
            AtomicOp::Store | AtomicOp::Exchange if !is_used && is_zero => Effect::Clear,
            AtomicOp::Store | AtomicOp::Exchange if !is_used => Effect::Store,
            AtomicOp::Exchange if is_zero => Effect::Drain,
            AtomicOp::Update(Op::Add | Op::Sub | Op::Xor | Op::Increment | Op::Decrement) => {
                Effect::Count
            }
            _ => Effect::Update,
        };
        Some(Access { at, atomic, effect, is_used })
    };
    program.code.iter().enumerate().filter_map(access).collect()
}

impl<'a> Flow<'a> {
    #[inline]
    fn new(program: &'a Program, graph: &'a Dependence, accesses: &[Access]) -> Self {
        let compared = accesses.iter().flat_map(|each| &each.atomic.compare);
        let written =
            accesses.iter().filter(|each| matches!(each.effect, Effect::Store | Effect::Count));
        let mut kept: Vec<&Val> = written.flat_map(|each| &each.atomic.operands).collect();
        for instr in &program.code {
            if let Instr::Store { src, address, .. } = instr
                && program.memories[address.memory.0].space != Space::Shared
            {
                kept.extend(src.iter().chain([&address.index.at]));
            }
        }
        let [checked, kept] = [compared.collect(), kept].map(|values: Vec<&Val>| {
            graph.sources_of(values.into_iter().map(Node::from).collect(), Through::Data)
        });
        let branches = (0..program.code.len()).filter_map(|at| graph.decider(at));
        let deciding = graph.sources_of(branches.collect(), Through::Control);
        Self { program, graph, checked, kept, deciding }
    }

    /// The values that decide whether a loop with one of these `reads` goes on.
    #[inline]
    fn deciding_loops(&self, reads: &[usize]) -> Nodes {
        let (code, mut exits) = (&self.program.code, Vec::new());
        for (end, instr) in code.iter().enumerate() {
            let &Instr::Repeat { start, .. } = instr else { continue };
            if reads.get(reads.partition_point(|&at| at < start)).is_none_or(|&at| at > end) {
                continue;
            }
            let leaves = |&at: &usize| match code[at] {
                Instr::Branch { otherwise: target, .. } | Instr::Jump { target } => target > end,
                ref other => *other == Instr::Exit,
            };
            exits.extend((start..end).filter(leaves).filter_map(|at| self.graph.decider(at)));
        }
        self.graph.sources_of(exits, Through::Control)
    }

    /// Sets the intent of each access to one memory, and whether it waits.
    #[inline]
    fn judge(&self, memory: MemoryId, own: &[&Access], habits: &mut [Habit]) {
        let Self { program, graph, .. } = *self;
        let is_shared = program.memories[memory.0].space == Space::Shared;
        let reads = own.iter().filter(|each| each.is_used).map(|each| each.at);
        let awaited = self.deciding_loops(&Vec::from_iter(reads));
        let of = |effect| own.iter().filter(move |each| each.effect == effect);
        let [stores, updates, counts] = [Effect::Store, Effect::Update, Effect::Count].map(of);
        let operands = |each: &&Access| Vec::from_iter(each.atomic.operands.iter().map(Node::from));
        let stored = graph.sources_of(stores.clone().flat_map(operands).collect(), Through::Data);
        // A write is safe on an old value if that only decides it, or if updates go on until nothing changes.
        let mut informed = Vec::from_iter(updates.clone().flat_map(operands));
        if updates.clone().next().is_some() {
            informed.extend(stores.clone().flat_map(operands));
        }
        let informed = graph.sources_of(informed, Through::Control);
        let [before_write, before_count] =
            [stores.chain(updates).collect(), Vec::from_iter(counts)].map(
                |writes: Vec<&&Access>| {
                    let deciders = writes.iter().filter_map(|each| graph.decider(each.at));
                    let deciding = graph.sources_of(deciders.collect(), Through::Control);
                    (precede(program, writes.iter().map(|each| each.at)), deciding)
                },
            );
        let constants = program.constants();
        let (mut taken, mut loaded, mut guessed) = (Vec::new(), Vec::new(), Vec::new());
        for access in own {
            let (&Access { at, atomic, effect, is_used }, results) = (*access, || access.results());
            let waits = awaited.has_any(results());
            let leads_to = |(precedes, deciding): &(Vec<bool>, Nodes)| {
                precedes[at] && (deciding.has_any(results()) || informed.has_any(results()))
            };
            // A barrier can make a shared flag final. Nothing can do that for a global flag, so a load of one
            // counts as final only if its value ends up in memory.
            let is_final = !leads_to(&before_write)
                && (self.kept.has_any(results()) || is_shared && !leads_to(&before_count));
            let intent = match effect {
                Effect::Clear | Effect::Store => continue,
                Effect::Load if !is_used || self.checked.has_any(results()) => Intent::Guess,
                Effect::Load if waits => Intent::Poll,
                Effect::Load if is_final => Intent::Read,
                Effect::Load => Intent::Peek,
                Effect::Drain if is_shared && is_final && !waits && !before_count.0[at] => {
                    Intent::Read
                }
                Effect::Update | Effect::Drain if waits => Intent::Claim {
                    awaits_store: atomic
                        .compare
                        .iter()
                        .all(|it| !is_shared && constants.contains_key(it)),
                },
                _ if is_used => Intent::Take { decides: self.deciding.has_any(results()) },
                _ => Intent::Reduce,
            };
            match intent {
                Intent::Take { .. } | Intent::Claim { .. } => taken.extend(results()),
                Intent::Peek | Intent::Read => loaded.extend(results()),
                Intent::Guess => guessed.extend(results()),
                _ => {}
            }
            let is_written_back = intent.is_load() && stored.has_any(results());
            habits[at] = Habit { intent, waits, is_written_back, sees_lockstep: false };
        }

        let entitled = graph.users_of(taken, Through::Control);
        let computed = graph.users_of([&loaded[..], &guessed].concat(), Through::Data);
        let guarded = graph.users_of(loaded, Through::Control);
        for &&Access { at, atomic, effect, .. } in own {
            let decider = graph.decider(at);
            habits[at].intent = match effect {
                Effect::Load | Effect::Drain | Effect::Count | Effect::Update => continue,
                _ if computed.has_any(&atomic.operands) => Intent::WriteBack { is_computed: true },
                _ if entitled.has_any(decider) => Intent::Reset,
                _ if guarded.has_any(decider) || guarded.has_any(&atomic.operands) => {
                    Intent::WriteBack { is_computed: false }
                }
                _ => Intent::Set { clears: effect == Effect::Clear },
            };
        }
    }
}

/// By instruction, whether a unit can go on from it to one of `goals` without passing a cube barrier.
#[inline]
fn precede(program: &Program, goals: impl Iterator<Item = usize>) -> Vec<bool> {
    let mut earlier = vec![Vec::new(); program.code.len() + 1];
    for (at, instr) in program.code.iter().enumerate() {
        if !instr.is_cube_barrier() {
            instr.successors(at).into_iter().flatten().for_each(|next| earlier[next].push(at));
        }
    }
    let (mut open, mut found) = (Vec::from_iter(goals), vec![false; program.code.len()]);
    while let Some(at) = open.pop() {
        open.extend(earlier[at].iter().filter(|&&from| !std::mem::replace(&mut found[from], true)));
    }
    found
}
