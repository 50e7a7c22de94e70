//! Blocks of statements: branches, loops, early exits, and the barriers around shared arrays.

use ruda_test_engine::fault::FindingKind::{
    BarrierDivergence, DivideByZero, Race, Undefined, Uninitialized,
};
use ruda_test_engine::program::Scalar::*;

use super::writer::{Scope, Writer, put, set};

/// Deeper blocks would multiply a program's steps, and add no new shape.
const MAX_DEPTH: usize = 3;

impl Writer<'_> {
    /// From `least` statements to twice as many.
    pub fn statements(&mut self, least: usize) {
        for _ in 0..least + self.random.below(least + 1) {
            let may_nest = self.scope.depth < MAX_DEPTH;
            let may_sync = !self.scope.is_divergent || self.slips(BarrierDivergence, 1);
            match self.random.below(28) {
                _ if self.slips(Undefined, 12) || self.slips(DivideByZero, 12) => self.mark(),
                _ if self.slips(BarrierDivergence, 12) => {
                    put!(self, "sync {}", self.random.word("cube cube plane"))
                }
                0..=2 if may_nest => self.branch(),
                3 | 4 if may_nest => self.repeat(),
                5 | 6 if may_nest && may_sync => self.publish(),
                7 if may_sync => {
                    put!(self, "sync {}", self.random.word("cube storage global plane"))
                }
                8 => self.escape(),
                9 | 10 => self.load_input(),
                11..=14 => self.access_own(),
                15 | 16 => self.access_array(),
                17 => self.plane(),
                18 => self.mark(),
                19 if self.random.one_in(2) => self.atomic(),
                19 => self.update(),
                _ => self.compute(),
            }
        }
    }

    /// A nested block, whose values end with it.
    fn block(&mut self, enter: impl FnOnce(&mut Scope)) {
        let outer = self.scope.clone();
        self.scope.depth += 1;
        enter(&mut self.scope);
        self.statements(2);
        self.sum_up(outer.values.len());
        self.scope = outer;
    }

    fn branch(&mut self) {
        let is_uniform = self.random.one_in(4);
        let condition = match is_uniform {
            true => set!(self, Bool, "less u32 {} cube", self.random.below(self.plan.cubes())),
            false => self.operand(Bool),
        };
        let (otherwise, end) = (self.name("@"), self.name("@"));
        put!(self, "unless {condition} {otherwise}");
        self.block(|scope| scope.is_divergent |= !is_uniform);
        if self.random.one_in(2) {
            return put!(self, "{otherwise}");
        }
        put!(self, "jump {end}\n{otherwise}");
        self.block(|scope| scope.is_divergent |= !is_uniform);
        put!(self, "{end}");
    }

    /// A loop of up to three turns. Their number is the same for a whole cube, or each unit's own.
    fn repeat(&mut self) {
        let is_uniform = self.random.one_in(3);
        let source =
            if is_uniform { self.random.word("2 3 cube").into() } else { self.operand(U32) };
        let (turns, counter) = (set!(self, U32, "and u32 {source} 3"), set!(self, U32, "move 0"));
        let [start, next, end] = ["@"; 3].map(|prefix| self.name(prefix));
        put!(self, "{start}");
        let goes_on = set!(self, Bool, "less u32 {counter} {turns}");
        put!(self, "unless {goes_on} {end}");
        self.block(|scope| {
            scope.is_divergent |= !is_uniform;
            scope.escapes = scope.is_divergent.then(|| [next.clone(), end.clone()]);
            scope.counters.push(counter.clone());
        });
        put!(self, "{next}");
        let following = set!(self, U32, "add u32 {counter} 1");
        put!(self, "{counter} = move {following}\nrepeat {start}\n{end}");
    }

    /// Some units continue their loop, leave it, or end.
    fn escape(&mut self) {
        let may_exit = self.scope.may_exit || self.slips(BarrierDivergence, 1);
        let (condition, rest) = (self.operand(Bool), self.name("@"));
        put!(self, "unless {condition} {rest}");
        match self.scope.escapes.clone() {
            Some(labels) if !self.random.one_in(4) => {
                put!(self, "jump {}", self.random.pick(&labels))
            }
            _ if may_exit => self.exit(),
            _ => {}
        }
        put!(self, "{rest}");
    }

    fn barrier(&mut self) {
        match self.slips(Race, 3) {
            true => put!(self, "{}", self.random.pick(&["", "sync plane", "sync global"])),
            false => put!(self, "sync {}", self.random.word("cube cube storage")),
        }
    }

    /// Each unit fills its part of a shared array. Then, between two barriers, any unit reads any part.
    fn publish(&mut self) {
        let list = self.random.pick(&self.plan.shared);
        if self.is_published(list) {
            return self.load_any(list);
        }
        for slot in 0..list.slots {
            if !self.slips(Uninitialized, 3) {
                self.store(list, slot);
            }
        }
        self.barrier();
        self.load_any(list);
        if self.slips(Race, 2) {
            self.store(list, 0);
        }
        self.block(|scope| scope.published.push(list));
        self.barrier();
    }
}
