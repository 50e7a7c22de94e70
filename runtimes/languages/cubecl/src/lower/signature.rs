//! What a kernel and its parameters are called.
//!
//! CubeCL's IR has no compile-time values, and no names of scalars without `debug_symbols`. Both appear only in a kernel's
//! id, whose contents are private except through `Debug`. That text is one struct with a field for each parameter, and a
//! plain scalar's field is `()`. This file parses the text. The result only labels messages, so no verdict depends on it.

use cubecl_core::prelude::KernelId;

#[derive(Debug, Default)]
pub(super) struct Signature {
    /// Each choice that was made at compile time, by name.
    pub choices: Vec<(String, String)>,
    /// The names of the kernel's scalar parameters, in order.
    pub scalars: Vec<String>,
}

/// The name of a kernel's function, from the name of its type. `#[cube(launch)] fn name` makes the type
/// `..::name::Name<..>`.
pub fn short_name(type_name: &str) -> &str {
    let mut path = type_name.split('<').next().unwrap_or_default().rsplit("::");
    let (name, module) = (path.next().unwrap_or_default(), path.next().unwrap_or_default());
    if module.replace('_', "").eq_ignore_ascii_case(name) { module } else { name }
}

/// Splits a list at the commas that lie outside all brackets.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_between = move |letter| {
        depth += i32::from("([{<".contains(letter)) - i32::from(")]}>".contains(letter));
        letter == ',' && depth == 0
    };
    list.split(is_between).map(str::trim)
}

impl Signature {
    pub fn of(id: &KernelId) -> Self {
        let (text, mut choices) = (format!("{id:?}"), Vec::new());
        let info = text.split_once(", info: ").and_then(|(_, info)| info.split_once(" { "));
        let fields = info.and_then(|(_, fields)| fields.strip_suffix(" } }")).unwrap_or_default();
        for (name, value) in items(fields).filter_map(|field| field.split_once(": ")) {
            if value != "()" && !value.contains("CompilationArg") {
                choices.push((name.into(), value.into()));
            }
        }
        let generics = id.type_name().split_once('<').and_then(|(_, rest)| rest.strip_suffix('>'));
        let types = items(generics.unwrap_or_default());
        let types = types.filter_map(|path| path.split('<').next()?.rsplit("::").next());
        let types =
            Vec::from_iter(types.filter(|name| !name.is_empty() && !name.starts_with("Dynamic")));
        choices.extend((!types.is_empty()).then(|| ("types".into(), types.join(" and "))));

        let before_scalars = fields.match_indices(": ()").map(|(at, _)| &fields[..at]);
        let scalars = before_scalars.filter_map(|before| before.rsplit(' ').next());
        Self { choices, scalars: scalars.map(String::from).collect() }
    }
}
