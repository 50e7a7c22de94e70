//! Makes the program that a change gives.

use super::change::{Mutation, Patch};
use crate::Executable;
use crate::program::{
    Action, Address, Atomic, AtomicOp, AxisList, Builder, Instr, Op, PlaneOp, Program, Site,
    SiteId, Use,
};

impl Mutation {
    /// `None` if the changed program breaks a rule, as one does that reads a value which nothing sets.
    #[inline]
    pub fn apply(&self, program: &Program) -> Option<Program> {
        let change = |builder: &mut Builder, at, instr| match self.code.binary_search(&at) {
            Ok(_) => patched(builder, instr, self.patch),
            Err(_) => Some(instr),
        };
        Builder::editing(program.clone(), change).finish().ok()
    }

    /// The changed program, ready to run. It has no spare room, since many are kept at once.
    #[inline]
    pub fn executable(&self, program: &Program) -> Option<Executable> {
        let mut executable = Executable::new(self.apply(program)?);
        let Program { code, sites, inputs, .. } = &mut executable.program;
        code.shrink_to_fit();
        sites.shrink_to_fit();
        inputs.shrink_to_fit();
        Some(executable)
    }
}

#[inline]
fn patched(builder: &mut Builder, mut instr: Instr, patch: Patch) -> Option<Instr> {
    match (patch, &mut instr) {
        (Patch::Dropped, _) => return None,
        (Patch::Op(new), Instr::Alu { op, .. } | Instr::Plane { op: PlaneOp::Reduce(op), .. }) => {
            *op = new
        }
        (Patch::Op(new), Instr::Atomic(atomic)) => atomic.op = AtomicOp::Update(new),
        (Patch::Reversed, Instr::Alu { args, .. }) => args.swap(0, 1),
        (Patch::Operand(number), _) => {
            let [operands, results] = instr.values();
            instr = Instr::Move { dst: results[0], src: operands[number] };
        }
        (Patch::Input(number, ty, input), _) => {
            let (new, mut seen) = (builder.input(ty, input), 0);
            instr.visit(|value, role| {
                if role != Use::Write && seen == number {
                    *value = new;
                }
                seen += 1;
            });
        }
        (Patch::Value(ty, input), Instr::Move { src, .. }) => *src = builder.input(ty, input),
        (Patch::Value(ty, input), Instr::Store { src, .. } | Instr::StoreLocal { src, .. }) => {
            src.fill(builder.input(ty, input))
        }
        (Patch::PackedStride, Instr::Metadata { list, .. }) => *list = AxisList::PackedStride,
        (Patch::Plain, Instr::Atomic(atomic)) => return plain(builder, atomic),
        (Patch::Early(step), Instr::Alu { ty, args, site, .. }) => {
            args[0] = builder.alu(Op::Add, *ty, &[args[0], step], *site)
        }
        (Patch::Narrowed(wide, narrow), Instr::Move { src, .. }) => {
            let site = builder.site(Action::Other, None, Default::default(), None);
            let rounded = builder.cast(wide, narrow, *src, site);
            *src = builder.cast(narrow, wide, rounded, site);
        }
        _ => unreachable!("a patch is found for its instruction"),
    }
    Some(instr)
}

/// Emits an atomic's load and its arithmetic, and gives its store.
#[inline]
fn plain(builder: &mut Builder, atomic: &Atomic) -> Option<Instr> {
    let &Atomic { op, ty, address, ref operands, ref dst, .. } = atomic;
    let Site { place, statement, reach, .. } = builder.so_far().sites[address.site.0];
    let [read, write]: [SiteId; 2] = [Action::Read, Action::Write].map(|action| {
        let site = builder.site(action, place, statement, None);
        builder.reach(site, reach);
        site
    });
    if op != AtomicOp::Store {
        builder.emit(Instr::Load {
            ty,
            dst: dst.clone(),
            address: Address { site: read, ..address },
        });
    }
    let src = match op {
        AtomicOp::Load => return None,
        AtomicOp::Update(op) => dst
            .iter()
            .zip(operands)
            .map(|(&old, &by)| builder.alu(op, ty, &[old, by], write))
            .collect(),
        _ => operands.clone(),
    };
    Some(Instr::Store { ty, src, address: Address { site: write, ..address } })
}
