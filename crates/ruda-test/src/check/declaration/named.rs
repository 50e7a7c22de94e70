//! Lists of things by name, in the order declared.

pub(in crate::check) type Named<T> = Vec<(String, T)>;

pub(in crate::check) fn position<T>(entries: &Named<T>, name: &str) -> Option<usize> {
    entries.iter().position(|(known, _)| known == name)
}

/// Adds an entry, or replaces the one of that name.
pub(in crate::check) fn declare<T>(entries: &mut Named<T>, name: &str, value: T) {
    match position(entries, name) {
        Some(at) => entries[at].1 = value,
        None => entries.push((name.into(), value)),
    }
}
