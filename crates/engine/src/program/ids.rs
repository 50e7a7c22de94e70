//! The numbers by which a program refers to what it declares.

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
        pub struct $name(pub usize);
    )*};
}

ids!(MemoryId, ArrayId, FragmentId, SiteId);

/// Memory that a kernel can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Memory(MemoryId),
    Array(ArrayId),
}
