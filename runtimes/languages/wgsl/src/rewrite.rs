//! A shader in the form that CubeCL can launch on wgpu.
//!
//! CubeCL binds one group from 0 with no gap, has a uniform only in the last place, passes no override, leaves
//! workgroup memory as it finds it, and turns off wgpu's guards. So the text is edited: every other word stays as it was written.

use ruda_test_engine::program::Scalar;

use crate::error::Result;
use crate::guards::Guards;
use crate::plan::Plan;
use crate::shader::{Access, Shader};
use crate::tokens::{Declaration, declarations, edited, tokens};
use crate::zeroing;

/// The shader's text, edited so that CubeCL can launch it with the bindings of `plan`.
pub fn for_cubecl(shader: &Shader, plan: &Plan) -> Result<String> {
    let (text, Guards { mut edits, helpers }) = (&*shader.text, Guards::of(shader));
    let mut spare = plan.all().count()..;
    for declaration in declarations(text) {
        let Declaration { keyword, name, ref whole, name_start, insides } = declaration;
        match keyword {
            "var" => {
                let head = &text[whole.start..name_start];
                let (others, var) = attributes(head);
                let (number, space) = match launch_binding(shader, plan, name) {
                    Some((number, space)) => (number, format!("var<{space}> ")),
                    // An unused binding gets a spare number, since another entry point may use it beside a renumbered one.
                    None if var > 0 => (spare.next().unwrap_or_default(), head[var..].to_owned()),
                    None => continue,
                };
                let head = format!("{others}@group(0) @binding({number}) {space}");
                edits.push((whole.start..name_start, head))
            }
            "override" if let Some(value) = override_value(shader, name) => {
                edits.push((name_start..whole.end, format!("{name} = {value};")))
            }
            "fn" if name == &*shader.source.entry && shader.source.zeroes_workgroup_memory => {
                let additions = zeroing::additions(shader)?.into_iter().flatten();
                let places = insides.into_iter().chain([whole.end]);
                edits.extend(places.map(|at| at..at).zip(additions));
            }
            _ => {}
        }
    }
    Ok(edited(text, 0..text.len(), &edits) + &helpers)
}

/// The number and the address space of a variable that the launch binds.
fn launch_binding(shader: &Shader, plan: &Plan, name: &str) -> Option<(usize, &'static str)> {
    let mut bindings = plan.all().enumerate().filter_map(|(number, at)| Some((number, at?)));
    let (number, at) = bindings.find(|&(_, at)| shader.bindings[at].name == name)?;
    let binding = &shader.bindings[at];
    let space = match binding.access {
        Access::Write => "storage, read_write",
        _ if plan.bytes == Some(at) && binding.is_uniform_buffer() => "uniform",
        _ => "storage, read",
    };
    Some((number, space))
}

/// Splits the text before a variable's name into its attributes other than `@group` and `@binding`, and the offset of
/// `var`.
fn attributes(head: &str) -> (String, usize) {
    let before = Vec::from_iter(tokens(head).take_while(|&(_, token)| token != "var"));
    let others = before
        .chunk_by(|_, &(_, token)| token != "@")
        .filter(|attribute| !matches!(attribute, [_, (_, "group" | "binding"), ..]))
        .flat_map(|attribute| attribute.iter().map(|&(_, token)| token).chain([" "]));
    (others.collect(), tokens(head).nth(before.len()).map_or(0, |(at, _)| at))
}

/// The value that an override was given, as WGSL.
fn override_value(shader: &Shader, name: &str) -> Option<String> {
    let (_, value) = shader.source.overrides.iter().find(|(given, _)| given == name)?;
    Some(match *shader.override_types.get(name)? {
        Scalar::Bool => (*value != 0.0 && !value.is_nan()).to_string(),
        ty if ty.is_float() => format!("{ty}({value:e})"),
        ty => format!("{ty}({})", *value as i64),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Source;

    #[test]
    fn only_groups_and_numbers_change() {
        let text = |y, z| {
            format!(
                "{y} var<storage, read_write> y: u32; {z} var<storage, read_write> z: u32;
                var<private> one = 1u; @compute @workgroup_size(1) fn main() {{ y = one; }}"
            )
        };
        let written =
            text("@group(2) @coherent /* var */ @binding((3))", "@volatile @binding(0) @group(0)");
        let source = Source { text: written.into(), entry: "main".into(), ..Source::default() };
        let plan = Plan { buffers: vec![Some(0)], ..Plan::default() };
        assert_eq!(
            for_cubecl(&Shader::new(source).unwrap(), &plan).unwrap(),
            text("@coherent @group(0) @binding(0)", "@volatile @group(0) @binding(1)")
        );
    }
}
