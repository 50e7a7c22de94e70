//! The WGSL that naga has parsed. A program may parse a shader itself and give wgpu only the module, which keeps no text.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

/// The bytes of text that are kept. A program that generates shaders for ever must not fill its memory.
const KEPT_BYTES: usize = 16 << 20;

/// The texts, latest first, and their bytes in all.
static TEXTS: Mutex<(VecDeque<Arc<str>>, usize)> = Mutex::new((VecDeque::new(), 0));

/// Notes a text that naga is about to parse.
pub fn note_parsed(text: &str) {
    let (texts, bytes) = &mut *TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    texts.push_front(text.into());
    *bytes += text.len();
    while *bytes > KEPT_BYTES {
        *bytes -= texts.pop_back().map_or(0, |oldest| oldest.len());
    }
}

/// The latest `count` texts that are wanted, latest first.
pub fn parsed_texts(count: usize, is_wanted: impl Fn(&str) -> bool) -> Vec<Arc<str>> {
    let (texts, _) = &*TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    texts.iter().filter(|text| is_wanted(text)).take(count).cloned().collect()
}
