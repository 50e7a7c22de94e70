//! What a language gives the simulator: a program, and the words in which to speak of it.

use std::fmt::Debug;

use strum::IntoStaticStr;

use crate::program::{Hazard, Op, Program};

/// The stack that an unoptimised parser or translator needs at its language's limit of nesting.
const DEEP_STACK_BYTES: usize = 256 << 20;

/// One compile-time variant of a kernel.
#[derive(Debug, Clone)]
pub struct Translation {
    /// What findings call it.
    pub name: String,
    /// What refusals call it. They show no source line, so this has its file too, if it has one.
    pub title: String,
    pub family: Family,
    /// What sets it apart from the other variants, each by name.
    pub choices: Vec<(String, String)>,
    pub program: Program,
    /// The shared memory that counts against a device's limit.
    pub shared_bytes: usize,
    /// Its text is shipped as it is to every device, so its planes may have any size that its language allows.
    pub is_portable: bool,
    pub dialect: &'static dyn Dialect,
}

/// A hash that the variants of one kernel share. Coverage and mutants add up over a family.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Family(pub u64);

/// Why a kernel cannot run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TranslateError {
    /// The kernel is wrong, or too large to read.
    #[error("{0}")]
    Invalid(String),
    /// It uses a feature that the device lacks.
    #[error("{0}")]
    Missing(String),
    /// The real device would not compile it, for another reason.
    #[error("{0}")]
    Refused(String),
    /// The real device would run it, but the simulator cannot run this part of it.
    #[error("{0}")]
    Unsupported(String),
}

/// The words of one language.
pub trait Dialect: Debug + Sync {
    fn nouns(&self) -> Nouns;

    /// What an author can do about a fault, where that takes the language's own names or rules.
    fn advise(&self, diagnosis: Diagnosis) -> &'static str;

    /// What an undefined value is, and who leaves it so. The two are joined by "which", as in "0 to the power of 0" and
    /// "is undefined on WGSL".
    fn describe(&self, hazard: Hazard) -> [&'static str; 2];

    /// The name under which an author can look up a limit.
    fn limit(&self, limit: Limit) -> &'static str;

    /// The function that does an operation, if the engine's own name is not the language's.
    fn function(&self, op: Op) -> Option<&'static str>;

    /// The atomic function that subtracts, or takes a minimum or a maximum. Mutants put these in place of others.
    fn atomic(&self, op: Op) -> &'static str;

    /// How the name of a position ends on x, and on y.
    fn axis_endings(&self) -> [&'static str; 2];
}

/// What a language calls a unit, a plane and a cube. Each makes its plural with an `s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Nouns {
    pub unit: &'static str,
    pub plane: &'static str,
    pub cube: &'static str,
}

/// A limit that a device puts on a launch.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr)]
pub enum Limit {
    CubeCount,
    CubeDim,
    Units,
    SharedBytes,
}

/// The likely cause of a fault, as far as the simulator can tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Diagnosis {
    /// An access left its list. The advice is a note on what a GPU then does, and may be empty.
    Overrun,
    /// The same, where nothing shows a cause but a missing guard. If the advice is empty, a general one is given.
    Unguarded,
    WrappedIndex,
    DividedByZero,
    Undefined(Hazard),
    /// A 32-bit product grows with the sizes, and is widened into an address only afterwards.
    NarrowOffset,
    ShuffleFromIdleLane,
    /// Two parameters that may not overlap do.
    BoundTwice,
    UnwrittenShared,
    UnwrittenGlobal,
    UnwrittenPrivate,
    /// The mask of a plane operation does not name the lanes that reach it.
    WrongMask,
    /// An atomic that holds only within a cube is used by two.
    NarrowScope,
    LostUpdate,
    /// A weak compare-exchange is not tried again.
    NotRetried,
    /// Two units store to different components of one vector.
    VectorComponents,
    /// Two units of one cube race, and a barrier between their accesses would order them.
    MissingBarrier {
        is_in_one_plane: bool,
    },
    /// The same on global memory, on a device where a cube's usual barrier orders only shared memory.
    MissingStorageBarrier,
    /// The same on a texture, which has a barrier of its own.
    MissingTextureBarrier,
    /// Data is passed between cubes by an atomic, with no fence around it.
    MissingFence,
    /// Data is passed between cubes on a device where nothing orders them. The kernel may have fences all the same.
    UnorderedCubes {
        has_fences: bool,
    },
    /// A cube waits for another that need not have started.
    WaitsForCube,
    /// A loop waits for ever, on a device whose lanes cannot pass one that is still in a loop. The advice is a last clause.
    WaitsInLockstep,
    MisalignedShared,
    /// The units of a plane give a matrix operation different addresses.
    UnevenMatrix,
    UnawaitedCopy,
    UninitializedBarrier,
}

/// Runs code that recurses as deep as a kernel nests. A panic there goes on in the caller.
pub fn on_deep_stack<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().name("translate".into()).stack_size(DEEP_STACK_BYTES);
    let ended = std::thread::scope(|scope| {
        thread
            .spawn_scoped(scope, body)
            .expect("no thread could be started to read a kernel")
            .join()
    });
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
