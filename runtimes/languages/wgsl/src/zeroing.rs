//! Makes an entry point zero its workgroup memory itself, since CubeCL tells wgpu not to.

use naga::{Binding, BuiltIn, Module, TypeInner};
use ruda_test_engine::program::{Layout, Parts, Scalar};

use crate::error::Result;
use crate::shader::Shader;

/// The start of every added name, so that none hides a name of the author's.
const PREFIX: &str = "ruda_test_zero";

/// WGSL that zeroes `place`. The workgroup's invocations, of which there are `units`, share out the outermost list. Inside
/// an element of that list one invocation does everything, and `units` is `None`.
fn zeroing_code(place: &str, layout: &Layout, units: Option<u32>) -> String {
    match (&layout.parts, units) {
        (Parts::Scalar { .. } | Parts::List { is_vector: true, .. }, Some(_)) => {
            format!("if {PREFIX}_unit == 0u {{ {} }}", zeroing_code(place, layout, None))
        }
        (Parts::Scalar { is_atomic: true, .. }, _) => format!("atomicStore(&{place}, 0);"),
        (Parts::Scalar { ty: Scalar::Bool, .. }, _) => format!("{place} = false;"),
        (Parts::Scalar { .. }, _) => format!("{place} = 0;"),
        (Parts::Texels { .. }, _) => unreachable!("workgroup memory holds no texture"),
        (Parts::List { element, len, .. }, _) => {
            let (at, len) = (format!("{PREFIX}_{}", place.matches('[').count()), len.unwrap_or(0));
            let (first, step) =
                units.map_or(("0u".into(), 1), |units| (format!("{PREFIX}_unit"), units));
            let body = zeroing_code(&format!("{place}[{at}]"), element, None);
            format!("for (var {at} = {first}; {at} < {len}u; {at} += {step}u) {{ {body} }}")
        }
        (Parts::Fields(fields), _) => fields
            .iter()
            .map(|field| zeroing_code(&format!("{place}.{}", field.name), &field.layout, units))
            .collect(),
    }
}

/// The text to insert before the entry point's parameters, before its statements, and after its end. `None` if the entry
/// point uses no workgroup memory.
pub(crate) fn additions(shader: &Shader) -> Result<Option<[String; 3]>> {
    let (units, mut body) =
        (shader.cube_dim().into_iter().fold(1, u32::saturating_mul), String::new());
    for variable in shader.workgroup_variables() {
        let layout = shader.layout(variable.ty)?;
        body += &zeroing_code(variable.name.as_deref().unwrap_or_default(), &layout, Some(units));
    }
    let own = unit_index(&shader.module);
    let added = format!("@builtin(local_invocation_index) {PREFIX}_unit: u32, ");
    let (parameter, unit) =
        own.map_or((added, format!("{PREFIX}_unit")), |own| (String::new(), own));
    let function = format!(" fn {PREFIX}({PREFIX}_unit: u32) {{ {body} workgroupBarrier(); }}");
    Ok((!body.is_empty()).then(|| [parameter, format!(" {PREFIX}({unit});"), function]))
}

/// The entry point's own name for `local_invocation_index`, if it has one. WGSL forbids declaring that builtin twice.
fn unit_index(module: &Module) -> Option<String> {
    let binding = Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex));
    module.entry_points[0].function.arguments.iter().find_map(|argument| {
        let name = argument.name.clone()?;
        let TypeInner::Struct { members, .. } = &module.types[argument.ty].inner else {
            return (argument.binding == binding).then_some(name);
        };
        let member = members.iter().find(|member| member.binding == binding)?;
        Some(format!("{name}.{}", member.name.as_ref()?))
    })
}
