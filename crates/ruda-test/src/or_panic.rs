//! Turning an error into a test's failure.

/// Panics at the caller's line with the error's own words.
#[track_caller]
pub(crate) fn or_panic<T>(context: &str, result: Result<T, impl std::fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{context}: {error}"),
    }
}
