//! A kernel's parameters, as far as CubeCL tells them.
//!
//! Its IR has no compile-time values, and no names without `debug_symbols`. Only the `Debug` text of a kernel's id has
//! them, as one struct with a field for each parameter. The field of a plain scalar is `()`.

use cubecl_core::prelude::KernelId;

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Signature {
    /// Each choice that was made at compile time, by name.
    pub choices: Vec<(String, String)>,
    /// The names of its scalars, in order.
    pub scalars: Vec<String>,
}

/// The items of a list, whose own brackets may hold more commas.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_between = move |letter| {
        depth += i32::from("([{<".contains(letter)) - i32::from(")]}>".contains(letter));
        letter == ',' && depth == 0
    };
    list.split(is_between).map(str::trim)
}

impl Signature {
    /// The cube is one more choice.
    pub fn new(mut choices: Vec<(String, String)>, cube_dim: [u32; 3]) -> Self {
        let cube = cube_dim.map(|extent| extent.to_string()).join("×");
        choices.push(("cube".into(), cube.trim_end_matches("×1").into()));
        Self { choices, scalars: Vec::new() }
    }

    pub fn of(id: &KernelId) -> Self {
        let (text, mut choices) = (format!("{id:?}"), Vec::new());
        let info = text.split_once(", info: ").and_then(|(_, info)| info.split_once(" { "));
        let fields = info.and_then(|(_, fields)| fields.strip_suffix(" } }")).unwrap_or_default();
        for (name, value) in items(fields).filter_map(|field| field.split_once(": ")) {
            if value != "()" && !value.contains("CompilationArg") {
                choices.push((name.into(), value.into()));
            }
        }
        let generics = id
            .type_name()
            .split_once('<')
            .and_then(|(_, rest)| rest.strip_suffix('>'))
            .unwrap_or_default();
        let types = items(generics).filter_map(|path| path.split('<').next()?.rsplit("::").next());
        let types =
            Vec::from_iter(types.filter(|name| !name.is_empty() && !name.starts_with("Dynamic")));
        choices.extend((!types.is_empty()).then(|| ("types".into(), types.join(" and "))));

        let before_scalars = fields.match_indices(": ()").map(|(at, _)| &fields[..at]);
        let scalars = before_scalars
            .filter_map(|before| before.rsplit(' ').next())
            .map(String::from)
            .collect();
        Self { scalars, ..Self::new(choices, [id.cube_dim.x, id.cube_dim.y, id.cube_dim.z]) }
    }
}
