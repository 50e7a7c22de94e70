//! Seeds for things that have names.

/// A seed of one's own for `name`, whatever else is declared. It is FNV-1a, and saved cases and
/// states depend on it.
pub(crate) fn named(seed: u64, name: &str) -> u64 {
    let bytes = seed.to_le_bytes().into_iter().chain(name.bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
