//! Names for files and for lines of text.

/// `text` with nothing that a shell or a file system gives meaning to.
pub(crate) fn word(text: &str) -> String {
    let parts = text.split(|letter: char| !(letter.is_alphanumeric() || "_-.+".contains(letter)));
    Some(parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_"))
        .filter(|word| !word.is_empty())
        .unwrap_or("_".into())
}
