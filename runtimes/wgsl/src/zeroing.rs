//! Makes an entry point zero its workgroup memory itself, since CubeCL tells wgpu not to.

use naga::{
    AddressSpace, Binding, Block, BuiltIn, Expression, Function, FunctionArgument, Handle, Module,
    Range, Span, Statement, TypeInner,
};
use ruda_test_engine::program::{Layout, Parts, Scalar};

use crate::error::Result;
use crate::shader::{Shader, Source};

/// What the added names start with, so that they hide none of the author's.
const PREFIX: &str = "ruda_test_zero";

/// WGSL that zeroes `place`. The units share out the outermost list. Inside that, `units` is `None`.
fn statements(place: &str, layout: &Layout, units: Option<u32>) -> String {
    match (&layout.parts, units) {
        (Parts::Scalar { .. }, Some(_)) => {
            format!("if {PREFIX}_unit == 0u {{ {} }}", statements(place, layout, None))
        }
        (Parts::Scalar { is_atomic: true, .. }, _) => format!("atomicStore(&{place}, 0);"),
        (Parts::Scalar { ty: Scalar::Bool, .. }, _) => format!("{place} = false;"),
        (Parts::Scalar { .. }, _) => format!("{place} = 0;"),
        (Parts::List { is_vector: true, .. }, Some(_)) => {
            format!("if {PREFIX}_unit == 0u {{ {} }}", statements(place, layout, None))
        }
        (Parts::List { element, len, .. }, _) => {
            let (at, len) = (format!("{PREFIX}_{}", place.matches('[').count()), len.unwrap_or(0));
            let (first, step) =
                units.map_or(("0u".into(), 1), |units| (format!("{PREFIX}_unit"), units));
            let body = statements(&format!("{place}[{at}]"), element, None);
            format!("for (var {at} = {first}; {at} < {len}u; {at} += {step}u) {{ {body} }}")
        }
        (Parts::Fields(fields), _) => fields
            .iter()
            .map(|field| statements(&format!("{place}.{}", field.name), &field.layout, units))
            .collect(),
    }
}

/// The shader's module, whose entry point first calls a function that zeroes its workgroup memory.
pub(crate) fn zeroed(shader: &Shader) -> Result<Module> {
    let (units, mut body) =
        (shader.cube_dim().into_iter().fold(1, u32::saturating_mul), String::new());
    for (_, variable) in shader.globals().filter(|(_, each)| each.space == AddressSpace::WorkGroup)
    {
        let layout = shader.layouts.of(&shader.module, variable.ty)?;
        body += &statements(variable.name.as_deref().unwrap_or_default(), &layout, Some(units));
    }
    let text = shader.source.text();
    let text = format!("{text}\nfn {PREFIX}({PREFIX}_unit: u32) {{ {body} workgroupBarrier(); }}");
    let source = Source { text: text.into(), ..shader.source.clone() };
    let mut module = source.parse()?;

    let function = module.functions.fetch_if(|each| each.name.as_deref() == Some(PREFIX));
    let function = function.expect("it has just been added");
    let Module { entry_points, functions, types, .. } = &mut module;
    for point in entry_points.iter_mut().filter(|point| *point.name == *source.entry) {
        let (entry, mut block) = (&mut point.function, Block::new());
        let unit = unit_index(entry, &mut block, types, functions[function].arguments[0].ty);
        block.push(
            Statement::Call { function, arguments: vec![unit], result: None },
            Span::UNDEFINED,
        );
        entry.body.splice(0..0, block);
    }
    Ok(source.specialise(&module)?.0)
}

/// An entry point's `local_invocation_index`, which it may declare only once.
fn unit_index(
    entry: &mut Function,
    block: &mut Block,
    types: &naga::UniqueArena<naga::Type>,
    ty: Handle<naga::Type>,
) -> Handle<Expression> {
    let binding = Some(Binding::BuiltIn(BuiltIn::LocalInvocationIndex));
    let mut add = |expression| entry.expressions.append(expression, Span::UNDEFINED);
    for (at, argument) in (0..).zip(&entry.arguments) {
        if argument.binding == binding {
            return add(Expression::FunctionArgument(at));
        }
        if let TypeInner::Struct { members, .. } = &types[argument.ty].inner
            && let Some((index, _)) =
                (0..).zip(members).find(|(_, member)| member.binding == binding)
        {
            let base = add(Expression::FunctionArgument(at));
            let member = add(Expression::AccessIndex { base, index });
            block.push(Statement::Emit(Range::new_from_bounds(member, member)), Span::UNDEFINED);
            return member;
        }
    }
    let argument = add(Expression::FunctionArgument(entry.arguments.len() as u32));
    entry.arguments.push(FunctionArgument { name: Some(format!("{PREFIX}_unit")), ty, binding });
    argument
}
