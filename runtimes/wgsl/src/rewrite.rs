//! A shader in the form that CubeCL can launch on wgpu.
//!
//! CubeCL binds one group from 0 with no gap, has a uniform only in the last place, passes no override, and
//! leaves workgroup memory as it finds it. A shader that needs no more is given to wgpu as it was written.

use naga::back::wgsl::{WriterFlags, write_string};
use naga::valid::Capabilities;
use naga::{AddressSpace, ResourceBinding, StorageAccess};

use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::shader::{Access, Shader};
use crate::{limits, zeroing};

/// The text, and the name of its entry point.
pub fn for_cubecl(shader: &Shader, plan: &Plan) -> Result<(String, String)> {
    let is_in_place = |(position, binding): (u32, Option<usize>)| {
        binding.is_none_or(|at| {
            let own = &shader.bindings[at];
            own.slot == Some((0, position))
                && (own.access != Access::Uniform || plan.bytes == binding)
        })
    };
    let source = &shader.source;
    if (0..).zip(plan.all()).all(is_in_place)
        && !shader.has_overrides
        && !source.zeroes_workgroup_memory
    {
        return Ok((source.text().into(), source.entry.to_string()));
    }
    limits::on_deep_stack(|| rewritten(shader, plan))
}

fn rewritten(shader: &Shader, plan: &Plan) -> Result<(String, String)> {
    let mut module = match shader.source.zeroes_workgroup_memory {
        true => zeroing::zeroed(shader)?,
        false => shader.module.clone(),
    };
    for (position, at) in (0..).zip(plan.all()).filter_map(|(position, at)| Some((position, at?))) {
        let binding = &shader.bindings[at];
        let mut variables = module.global_variables.iter_mut().map(|(_, variable)| variable);
        let variable = variables
            .find(|variable| variable.name.as_ref() == Some(&binding.name))
            .expect("a variable that is used is kept");
        variable.binding = Some(ResourceBinding { group: 0, binding: position });
        if binding.access == Access::Uniform {
            variable.space = AddressSpace::Storage { access: StorageAccess::LOAD };
        }
    }
    let failed = |why: String| {
        Error::Invalid(format!("it could not be rewritten for CubeCL's launch: {why}"))
    };
    let info = shader.source.validate(&module, Capabilities::all()).map_err(failed)?;
    let text = write_string(&module, &info, WriterFlags::EXPLICIT_TYPES)
        .map_err(|error| failed(error.to_string()))?;
    // naga may have changed the entry point's name.
    let written =
        naga::front::wgsl::parse_str(&text).map_err(|error| failed(error.emit_to_string(&text)))?;
    Ok((text, written.entry_points[0].name.clone()))
}
