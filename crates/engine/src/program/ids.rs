//! The numbers by which a program refers to what it declares.

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
        pub struct $name(pub usize);
    )*};
}

ids!(MemoryId, ArrayId, FragmentId, SiteId);

/// A register: 32 bits for each unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reg(pub u32);

/// One scalar for each unit. A 64-bit type takes two registers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Val {
    pub low: Reg,
    pub high: Option<Reg>,
}

/// Memory that a kernel can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Memory(MemoryId),
    Array(ArrayId),
}
