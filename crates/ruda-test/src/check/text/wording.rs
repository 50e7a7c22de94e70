//! A case in words.

use crate::check::cases::{Case, layout_name, planted_name, settings, special_name, values_name};
use crate::check::declaration::{LayoutChoice, Space};

/// Its dims, scalars and variants.
pub(super) fn settings_of(case: &Case, space: &Space) -> Vec<String> {
    settings(case, space).into_iter().map(|(name, value)| format!("{name}={value}")).collect()
}

/// Its settings, dtype and device.
pub(super) fn brief(case: &Case, space: &Space) -> String {
    let planes = case.plane_size.map(|size| format!(" with {}s of {size}", space.nouns().plane));
    let place = format!("in {} on {}{}", case.dtype, case.device.name, planes.unwrap_or_default());
    [settings_of(case, space), vec![place]].concat().join(" ")
}

/// A line for each operand.
pub(super) fn operands(case: &Case, space: &Space) -> Vec<String> {
    let forms = case.forms(space, &case.params(space));
    let all = space.operands.iter().zip(&case.operands).zip(forms);
    let lines = all.map(|(((name, declared), choice), form)| {
        let mut layout = layout_name(space, declared, form.layout);
        if !matches!(
            form.layout,
            LayoutChoice::Contiguous | LayoutChoice::Offset | LayoutChoice::InPlace(_)
        ) {
            layout += &format!(" with strides {:?}", form.strides());
        }
        let mut parts = vec![format!("  {name}: {} {:?}", form.dtype, form.shape), layout];
        let scaled = if case.smaller > 0 { ", scaled down" } else { "" };
        parts.extend(
            declared.is_swept().then(|| format!("values: {}{scaled}", values_name(choice.values))),
        );
        parts.extend(form.packed.map(|(shape, _)| format!("packed from {shape:?}")));
        parts.extend(choice.special.map(special_name));
        parts.extend(choice.planted.map(planted_name));
        parts.join(", ")
    });
    lines.collect()
}
