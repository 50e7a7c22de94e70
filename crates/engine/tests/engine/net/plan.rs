//! What is drawn before a program is written: its launch, its memories and the faults that it may have.

use ruda_test_engine::Hardware;
use ruda_test_engine::fault::FindingKind::{self, *};
use ruda_test_engine::program::Scalar::{self, *};

use crate::random::Random;

/// The faults that programs are written to have.
pub const KINDS: [FindingKind; 8] = [
    OutOfBounds,
    Uninitialized,
    Race,
    BarrierDivergence,
    Misaligned,
    IndexOverflow,
    DivideByZero,
    Undefined,
];
/// The types that arithmetic takes, with the type of indices most often.
pub const COMPUTED: [Scalar; 10] = [U32, U32, U32, U32, I32, I32, U64, I64, F32, F64];
/// The types that are only cast, loaded and stored.
pub const NARROW: [Scalar; 7] = [U8, I8, U16, I16, F16, BF16, E4M3];
/// The bytes of the input `x`. They end inside its third page.
pub const INPUT_BYTES: usize = 9600;
/// The words of each memory that atomics use.
pub const COUNTERS: usize = 6;

/// Which of a list's elements belong to a unit. Each layout gives every element to one unit.
#[derive(Debug, Clone, Copy)]
pub enum Layout {
    Contiguous,
    Strided,
    Reversed,
    Transposed,
    Scattered,
}

/// An output or a shared array, with `slots` elements for each unit.
#[derive(Debug, Clone, Copy)]
pub struct List {
    pub name: &'static str,
    pub ty: Scalar,
    pub lanes: usize,
    pub slots: usize,
    /// The units that share it.
    pub owners: usize,
    pub layout: Layout,
    pub starts_written: bool,
}

impl List {
    fn draw(name: &'static str, owners: usize, random: &mut Random) -> Self {
        use Layout::*;
        let narrow = random.pick(&NARROW);
        Self {
            name,
            ty: random.pick(&[U32, U32, U32, I32, F32, U64, F64, narrow]),
            lanes: random.pick(&[1, 1, 1, 2, 3, 4]),
            slots: 1 + random.below(3),
            owners,
            layout: random
                .pick(&[Contiguous, Contiguous, Strided, Reversed, Transposed, Scattered]),
            starts_written: random.one_in(2),
        }
    }

    pub fn len(&self) -> usize {
        self.slots * self.owners
    }

    pub fn bytes(&self) -> usize {
        self.len() * self.lanes * self.ty.size()
    }
}

/// One cube loads or stores another's elements. No cube is wrong by itself, so a thread that has only one sees no fault.
#[derive(Debug, Clone, Copy)]
pub struct Trespass {
    pub cube: usize,
    pub owner: usize,
    pub stores: bool,
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub cube_dim: [usize; 3],
    pub cube_count: [u32; 3],
    pub hardware: Hardware,
    pub is_robust: bool,
    /// The program is right but for slips that can cause these faults.
    pub slips: Vec<FindingKind>,
    pub trespass: Option<Trespass>,
    /// The first takes a sum of each unit's values.
    pub outputs: [List; 3],
    pub shared: [List; 2],
    /// The program has work enough for several threads, and no global atomic, which would keep it on one.
    pub is_for_threads: bool,
}

impl Plan {
    pub fn draw(is_for_threads: bool, random: &mut Random) -> Self {
        let cube_dim = match random.below(8) {
            0 => [1 + random.below(4), 1, 1],
            1 | 2 => [5 + random.below(36), 1, 1],
            3 => [random.pick(&[8, 16, 32, 64, 70]), 1, 1],
            4 | 5 => [random.pick(&[4, 8, 16]), 2 + random.below(3), 1],
            _ => [1 + random.below(6), 1 + random.below(4), 1 + random.below(3)],
        };
        let cube_count = match is_for_threads {
            true => random.pick(&[[9, 1, 1], [5, 2, 1], [2, 2, 3], [17, 1, 1]]),
            false => random.pick(&[[1, 1, 1], [2, 1, 1], [3, 1, 1], [2, 2, 1], [1, 1, 2]]),
        };
        let slips =
            Vec::from_iter((0..random.pick(&[0, 0, 1, 1, 1, 1, 2])).map(|_| random.pick(&KINDS)));
        let hardware = Hardware {
            plane_size: random.pick(&[4, 8, 32, 64]),
            cube_barrier_orders_global: random.one_in(2),
            plane_barrier_orders_global: random.one_in(2),
            orders_cubes: random.one_in(2),
            vector_alignment: random.pick(&[4, 16, 16]),
            matrix_alignment: 16,
            matrix_start_alignment: 16,
            shuffles_planes: slips.contains(&Undefined) && random.one_in(2),
            whole_plane_barriers: random.one_in(2),
            planes_in_lockstep: random.one_in(2),
            plane_height: random.pick(&[1, 1, 1, 2]),
        };
        let units: usize = cube_dim.iter().product();
        let cubes = cube_count.iter().product::<u32>() as usize;
        let trespass = random.one_in(if is_for_threads { 3 } else { 6 }).then(|| Trespass {
            cube: random.below(cubes),
            owner: random.below(cubes),
            stores: random.one_in(2),
        });
        let mut outputs = ["sums", "y", "z"].map(|name| List::draw(name, units * cubes, random));
        (outputs[0].ty, outputs[0].lanes) = (U32, 1);
        let shared = ["s", "t"].map(|name| List::draw(name, units, random));
        let is_robust = random.one_in(4);
        Self {
            cube_dim,
            cube_count,
            hardware,
            is_robust,
            slips,
            trespass,
            outputs,
            shared,
            is_for_threads,
        }
    }

    pub fn units(&self) -> usize {
        self.cube_dim.iter().product()
    }

    pub fn cubes(&self) -> usize {
        self.cube_count.iter().product::<u32>() as usize
    }
}
