//! A shader in the form that CubeCL can launch on wgpu.
//!
//! CubeCL binds one group from 0 with no gap, has a uniform only in the last place, passes no override, and
//! leaves workgroup memory as it finds it. So the text is edited: every other word stays as it was written.

use std::ops::Range;

use ruda_test_engine::program::Scalar;

use crate::error::Result;
use crate::plan::Plan;
use crate::shader::{Access, Shader};
use crate::tokens::{Declaration, declarations};
use crate::zeroing;

/// The text to launch.
pub fn for_cubecl(shader: &Shader, plan: &Plan) -> Result<String> {
    let (text, mut edits) = (shader.source.text(), Vec::<(Range<usize>, String)>::new());
    let mut spare = plan.all().count()..;
    for declaration in declarations(text) {
        let Declaration { keyword, name, ref whole, name_start, insides } = declaration;
        match keyword {
            "var" if let Some(head) = bound(shader, plan, name) => {
                edits.push((whole.start..name_start, head))
            }
            // Another entry point may use it beside one that has been moved to its place.
            "var" if let Some(space) = bound_space(&text[whole.start..name_start]) => {
                let number = spare.next().unwrap_or_default();
                edits.push((
                    whole.start..whole.start + space,
                    format!("@group(0) @binding({number}) "),
                ))
            }
            "override" if let Some(value) = given(shader, name) => {
                edits.push((name_start..whole.end, format!("{name} = {value};")))
            }
            "fn" if name == &*shader.source.entry && shader.source.zeroes_workgroup_memory => {
                let additions = zeroing::additions(shader)?;
                let places = insides.into_iter().chain([whole.end]);
                edits.extend(places.map(|at| at..at).zip(additions));
            }
            _ => {}
        }
    }
    let (mut edited, mut copied) = (String::new(), 0);
    for (old, new) in edits {
        edited.extend([&text[copied..old.start], &new]);
        copied = old.end;
    }
    Ok(edited + &text[copied..])
}

/// What stands before the name of a variable that the launch binds.
fn bound(shader: &Shader, plan: &Plan, name: &str) -> Option<String> {
    let mut bindings = plan.all().enumerate().filter_map(|(number, at)| Some((number, at?)));
    let (number, at) = bindings.find(|&(_, at)| shader.bindings[at].name == name)?;
    let binding = &shader.bindings[at];
    let space = match binding.access {
        Access::Write => "storage, read_write",
        Access::Uniform if plan.bytes == Some(at) && binding.slot.is_some() => "uniform",
        _ => "storage, read",
    };
    Some(format!("@group(0) @binding({number}) var<{space}> "))
}

/// Where `var` starts in the head of a variable, if attributes stand before it.
fn bound_space(head: &str) -> Option<usize> {
    crate::tokens::tokens(head)
        .find(|(_, token)| *token == "var")
        .map(|(at, _)| at)
        .filter(|&at| at > 0)
}

/// The value that an override was given, as WGSL.
fn given(shader: &Shader, name: &str) -> Option<String> {
    let (_, value) = shader.source.overrides.iter().find(|(given, _)| given == name)?;
    Some(match *shader.override_types.get(name)? {
        Scalar::Bool => (*value != 0.0 && !value.is_nan()).to_string(),
        ty if ty.is_float() => format!("{ty}({value:e})"),
        ty => format!("{ty}({})", *value as i64),
    })
}
