//! Names for files and for lines of text.

use std::collections::HashMap;

/// `text` with nothing that a shell or a file system gives meaning to.
pub(crate) fn word(text: &str) -> String {
    let parts = text.split(|letter: char| !(letter.is_alphanumeric() || "_-.+".contains(letter)));
    Some(parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_"))
        .filter(|word| !word.is_empty())
        .unwrap_or("_".into())
}

/// A word for each text. Those that would be the same have their signs spelled out, as `lt` for `<`.
pub(crate) fn distinct_words(texts: &[String]) -> Vec<String> {
    let mut counts: HashMap<String, usize> = HashMap::new();
    texts.iter().for_each(|text| *counts.entry(word(text)).or_default() += 1);
    let spelled = |letter: char| match letter {
        '<' => " lt ".into(),
        '>' => " gt ".into(),
        '=' => " eq ".into(),
        '!' => " not ".into(),
        '*' => " star ".into(),
        '/' => " slash ".into(),
        '"' | '\'' => String::new(),
        _ if word(&letter.to_string()).starts_with(letter) => letter.to_string(),
        _ => format!(" u{:x} ", u32::from(letter)),
    };
    let own = |text: &String| match counts[&word(text)] {
        1 => word(text),
        _ => word(&String::from_iter(text.chars().map(spelled))),
    };
    texts.iter().map(own).collect()
}
