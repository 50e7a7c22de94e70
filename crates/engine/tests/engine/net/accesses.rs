//! Statements that access a buffer, a shared array or a local array, and their indices.

use ruda_test_engine::fault::FindingKind::*;
use ruda_test_engine::program::Scalar::{self, *};

use super::plan::{COMPUTED, COUNTERS, INPUT_BYTES, Layout, List, NARROW};
use super::writer::{Array, Writer, put, set};

/// A prime above any count of units, so that multiplying by it permutes them.
const SCATTER: usize = 7919;

impl Writer<'_> {
    /// `first * factor + second`.
    fn affine(&mut self, first: &str, factor: usize, second: &str) -> String {
        let scaled = set!(self, U32, "mul u32 {first} {factor}");
        set!(self, U32, "add u32 {scaled} {second}")
    }

    /// The index of one of the elements that belong to the unit, or to the unit in its place in another cube.
    pub fn own_index(&mut self, list: List, slot: usize, cube: &str) -> String {
        let ([x, y, z], units, owners) = (self.plan.cube_dim, self.plan.units(), list.owners);
        let mut owner = match cube {
            _ if owners == units => "unit".into(),
            "cube" => "absolute".into(),
            _ => self.affine(cube, units, "unit"),
        };
        match list.layout {
            Layout::Contiguous => {}
            Layout::Strided => return self.affine(&owner, list.slots, &slot.to_string()),
            Layout::Reversed => owner = set!(self, U32, "sub u32 {} {owner}", owners - 1),
            Layout::Transposed => {
                let line = self.affine("unit.z", y, "unit.y");
                let within = self.affine("unit.x", y * z, &line);
                owner = self.affine(cube, if owners == units { 0 } else { x * y * z }, &within);
            }
            Layout::Scattered => {
                let scaled = set!(self, U32, "mul u32 {owner} {SCATTER}");
                owner = set!(self, U32, "rem u32 {scaled} {owners}");
            }
        }
        set!(self, U32, "add u32 {owner} {}", slot * owners)
    }

    /// An index under `len`, which other units may have too.
    fn any_index(&mut self, len: usize) -> String {
        let ([x, y, _], units) = (self.plan.cube_dim, self.plan.units());
        let (factor, offset) = (self.random.pick(&[1, 1, 1, 2, 3, 17]), self.random.below(len));
        let (index, most) = match self.random.below(7) {
            0 => return offset.to_string(),
            1 => (self.affine("unit.y", factor * x, "unit.x"), factor * x * (y - 1) + x - 1),
            2 => (self.affine("unit.y", factor, "0"), factor * (y - 1)),
            3 => (self.affine("absolute", factor, "0"), factor * (units * self.plan.cubes() - 1)),
            4 => (self.affine("unit", factor, &offset.to_string()), factor * (units - 1) + offset),
            _ => (self.operand(U32), usize::MAX),
        };
        match self.random.one_in(2) {
            _ if most < len => index,
            true => set!(self, U32, "rem u32 {index} {len}"),
            false => set!(self, U32, "min u32 {index} {}", len - 1),
        }
    }

    /// Spells an index into `len` elements another way, or spoils it.
    fn disguise(&mut self, index: String, len: usize) -> String {
        match self.random.below(12) {
            _ if self.slips(OutOfBounds, 5) => {
                let by = self.random.pick(&[1, 1, len / 2, len - 1]);
                set!(self, U32, "{} u32 {index} {by}", self.random.word("add add sub"))
            }
            _ if self.slips(IndexOverflow, 3) => {
                let ty = self.random.word("u32 i32");
                let half =
                    set!(self, U32, "shift_left {ty} {} 30", self.random.word("unit cube 1"));
                let whole = set!(self, U32, "mul {ty} {half} 4");
                set!(self, U32, "add {ty} {whole} {index}")
            }
            // An index that wraps and then wraps back is right.
            0 => {
                let under = set!(self, U32, "sub u32 {index} 3");
                set!(self, U32, "add u32 {under} 3")
            }
            1 => set!(self, U64, "cast u32 u64 {index}"),
            2 => set!(self, U32, "move {index}"),
            3 => set!(self, U32, "element 0 {index} {len} 1"),
            4 | 7 if self.slips(OutOfBounds, 2) => {
                format!("{index} in {} {len}", self.random.word("1 3 unit cube"))
            }
            4 | 5 if self.slips(OutOfBounds, 2) => {
                let (start, len) = (self.random.word("0 0 1 unit"), 1 + self.random.below(len));
                format!("{index} in {start} {len}")
            }
            4 => format!("{index} in 0 {len}"),
            5 => format!("{index} in {index} 1"),
            6 if self.slips(Misaligned, 1) => format!("{index} regrouped {index} 2"),
            _ => index,
        }
    }

    fn load(&mut self, name: &str, (ty, lanes): (Scalar, usize), index: String, len: usize) {
        let index = self.disguise(index, len);
        let values = Vec::from_iter((0..lanes).map(|_| self.fresh(ty)));
        put!(self, "{} = load {ty} {name}[{index}]", values.join(" "));
        values.into_iter().for_each(|value| self.keep(ty, value));
    }

    pub fn load_input(&mut self) {
        let all: &[Scalar] = if self.random.one_in(4) { &NARROW } else { &COMPUTED };
        let (ty, lanes) = (self.random.pick(all), self.random.pick(&[1, 1, 1, 2, 4]));
        let len = INPUT_BYTES / ty.size() / lanes;
        let index = self.any_index(len);
        self.load("x", (ty, lanes), index, len);
    }

    pub fn load_any(&mut self, list: List) {
        let index = self.any_index(list.len());
        self.load(list.name, (list.ty, list.lanes), index, list.len());
    }

    /// The unit's own index, or by a slip one that meets another unit's or another cube's.
    fn private_index(&mut self, list: List, slot: usize, stores: bool) -> String {
        if let Some(trespass) = self.plan.trespass.filter(|it| it.stores == stores) {
            let is_wrong = set!(self, Bool, "equal u32 cube {}", trespass.cube);
            let cube = set!(self, U32, "select {is_wrong} {} cube", trespass.owner);
            return self.own_index(list, slot, &cube);
        }
        if !self.slips(Race, 4) {
            return self.own_index(list, slot, "cube");
        }
        if self.random.one_in(2) {
            return self.any_index(list.len());
        }
        // Only the cubes from some one on are wrong, so that the first to run may well be right.
        let (own, from) =
            (self.own_index(list, slot, "cube"), self.random.below(self.plan.cubes()));
        let is_right = set!(self, Bool, "less u32 cube {from}");
        let moved = set!(self, U32, "add u32 {own} {}", self.random.pick(&[1, self.plan.units()]));
        let moved = set!(self, U32, "rem u32 {moved} {}", list.len());
        set!(self, U32, "select {is_right} {own} {moved}")
    }

    pub fn store(&mut self, list: List, slot: usize) {
        let values = Vec::from_iter((0..list.lanes).map(|_| self.operand(list.ty)));
        let index = self.private_index(list, slot, true);
        let index = self.disguise(index, list.len());
        put!(self, "store {} {}[{index}] {}", list.ty, list.name, values.join(" "));
    }

    /// Stores to one of the unit's own elements, loads it, or does both.
    pub fn access_own(&mut self) {
        let [_, y, z] = self.plan.outputs;
        let list = self.random.pick(&[y, y, z, self.plan.shared[0], self.plan.shared[1]]);
        if self.is_published(list) && !self.slips(Race, 2) {
            return self.load_any(list);
        }
        let slot = self.random.below(list.slots);
        let only_loads =
            list.starts_written && self.random.one_in(3) || self.slips(Uninitialized, 3);
        if !only_loads {
            self.store(list, slot);
        }
        if only_loads || self.random.one_in(3) {
            let index = self.private_index(list, slot, false);
            self.load(list.name, (list.ty, list.lanes), index, list.len());
        }
    }

    pub fn is_published(&self, list: List) -> bool {
        self.scope.published.iter().any(|other| other.name == list.name)
    }

    pub fn atomic(&mut self) {
        let is_global = !self.plan.is_for_threads && self.random.one_in(2);
        let (name, index) =
            (if is_global { "counts" } else { "tallies" }, self.any_index(COUNTERS));
        if self.slips(Race, 4) {
            return self.load(name, (U32, 1), index, COUNTERS);
        }
        let (index, value) = (self.disguise(index, COUNTERS), self.operand(U32));
        let is_risky = self.slips(Race, 2);
        let old = match self.random.below(4) {
            0 if is_risky => return put!(self, "atomic store u32 {name}[{index}] {value}"),
            1 if is_risky => set!(self, U32, "atomic load u32 {name}[{index}]"),
            2 => set!(self, U32, "atomic compare_exchange u32 {name}[{index}] 0 {value}"),
            _ => set!(
                self,
                U32,
                "atomic {} u32 {name}[{index}] {value}",
                self.random.word("add max xor exchange")
            ),
        };
        if self.random.one_in(2) {
            self.keep(U32, old);
        }
    }

    /// Its elements are also values of the scope, as a front end names them for a constant index.
    fn declare_array(&mut self) {
        let (name, ty, len) =
            (self.name("local"), self.random.pick(&COMPUTED), 2 + self.random.below(4));
        let values = Vec::from_iter((0..len).map(|_| match self.slips(Uninitialized, 6) {
            true => set!(self, ty, "undefined"),
            false => set!(self, ty, "move {}", self.operand(ty)),
        }));
        put!(self, "array {name} {}", values.join(" "));
        self.scope.values.extend(values.into_iter().map(|value| (ty, value)));
        self.scope.arrays.push(Array { name, ty, len });
    }

    pub fn access_array(&mut self) {
        if self.scope.arrays.is_empty() || self.random.one_in(6) {
            self.declare_array();
        }
        let Array { name, ty, len } = self.random.pick(&self.scope.arrays);
        let lanes = if len % 2 == 0 { 1 + self.random.below(2) } else { 1 };
        let index = self.any_index(len / lanes);
        let index = self.disguise(index, len / lanes);
        if self.random.one_in(2) {
            let values =
                Vec::from_iter((0..lanes).map(|_| set!(self, ty, "move {}", self.operand(ty))));
            return put!(self, "set {name}[{index}] {}", values.join(" "));
        }
        let values = Vec::from_iter((0..lanes).map(|_| self.fresh(ty)));
        put!(self, "{} = get {name}[{index}]", values.join(" "));
        values.into_iter().for_each(|value| self.keep(ty, value));
    }
}
