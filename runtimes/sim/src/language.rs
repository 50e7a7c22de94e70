//! The languages that the simulator runs.

/// What a kernel's author wrote it in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Cubecl,
    Wgsl,
}
