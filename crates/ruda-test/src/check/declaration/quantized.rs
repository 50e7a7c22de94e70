//! Gives quantised operands their packing, and declares their scales.

use cubecl_common::quant::scheme::{QuantMode, QuantScheme, QuantStore, QuantValue, ScaleDtype};
use ruda_test_tensor::{Code, DType, Packing};

use super::operand::Quantized;
use super::{Declared, Generator, Operand, Space, position};
use crate::dtype::{BF16, F16, F32};
use crate::element::elem_type;

/// Scales lie within this factor of each other, and every scale dtype holds them.
const SCALES: (f64, f64) = (1.0 / 32.0, 2.0);

fn packing(value: QuantValue, store: QuantStore) -> Packing {
    let code = match value {
        QuantValue::E2M1 => Code::E2M1,
        QuantValue::E4M3 => Code::Float8(DType::E4M3),
        QuantValue::E5M2 => Code::Float8(DType::E5M2),
        _ => Code::Signed {
            bits: value.size_bits() as u32,
            is_symmetric: matches!(value, QuantValue::Q8S | QuantValue::Q4S | QuantValue::Q2S),
        },
    };
    let word = match (store, code) {
        (QuantStore::PackedU32(_), _) => DType::U32,
        (QuantStore::Native, Code::Float8(dtype)) => dtype,
        (QuantStore::Native, _) => DType::I8,
        (QuantStore::PackedNative(_), _) => DType::U8,
    };
    let axis = QuantScheme::default().with_store(store).packing_dim().unwrap_or(0);
    Packing { code, word, axis }
}

/// An operand for the scales of `scaled`. With no `block`, there is one.
fn scales(scaled: &Operand, block: &[usize], dtype: ScaleDtype) -> Operand {
    let mut scales = Operand::new(["1"]).uniform(SCALES.0, SCALES.1);
    if !block.is_empty() {
        (scales.shape, scales.block, scales.layouts) =
            (scaled.shape.clone(), block.into(), scaled.layouts);
    }
    match dtype {
        ScaleDtype::F32 => scales.dtype(F32),
        ScaleDtype::F16 => scales.dtype(F16),
        ScaleDtype::BF16 => scales.dtype(BF16),
        ScaleDtype::UE4M3 => scales.dtype(elem_type(DType::E4M3)),
        ScaleDtype::UE8M0 => Operand {
            packing: Some(Packing { code: Code::UE8M0, word: DType::U8, axis: 0 }),
            ..scales
        },
    }
}

/// The name's ending, the block and the dtype of each level of scales.
fn levels(scheme: &QuantScheme, rank: usize) -> Vec<(&'static str, Vec<usize>, ScaleDtype)> {
    let blocks = scheme.block_scale().map(|each| {
        (each.size.to_dim_vec(rank).into_iter().map(usize::from).collect(), each.dtype)
    });
    let levels = blocks.into_iter().chain(scheme.tensor_scale().map(|dtype| (Vec::new(), dtype)));
    let named = ["scales", "global_scale"].into_iter().zip(levels);
    named.map(|(ending, (block, dtype))| (ending, block, dtype)).collect()
}

pub(super) fn settle(space: &mut Space) {
    for at in (0..space.operands.len()).rev() {
        let (name, Declared { operand, is_output }) = &mut space.operands[at];
        let scheme = match operand.quantized {
            None => continue,
            Some(Quantized::Packed(value)) => QuantScheme::default().with_value(value),
            Some(Quantized::Scaled(scheme)) => scheme,
        };
        operand.packing = Some(packing(scheme.value, scheme.store));
        if operand.generator.is_none() && (!*is_output || operand.accumulates) {
            operand.generator = Some(Generator::Codes);
        }
        let mut more = Vec::new();
        if matches!(operand.quantized, Some(Quantized::Scaled(_))) {
            for (ending, block, dtype) in levels(&scheme, operand.shape.len()) {
                let declared =
                    Declared { operand: scales(operand, &block, dtype), is_output: false };
                more.push((format!("{name}_{ending}"), declared));
                operand.scales.push((format!("{name}_{ending}"), block));
            }
        }
        // A test may declare the scales itself.
        more.retain(|(name, _)| position(&space.operands, name).is_none());
        space.operands.splice(at + 1..at + 1, more);
    }
}

/// What is wrong with the way in which an operand is quantised.
pub(super) fn problem(Declared { operand, is_output }: &Declared) -> Option<&'static str> {
    let packing = operand.packing?;
    let scheme =
        if let Some(Quantized::Scaled(scheme)) = operand.quantized { Some(scheme) } else { None };
    let problems = [
        (packing.axis >= operand.shape.len(), "has no such axis to pack along"),
        (operand.has_group, "is packed, so its rank cannot vary"),
        (operand.dtype.is_some(), "is packed, which sets its dtype"),
        (
            operand.poison.is_some() || operand.broadcasts || !operand.in_place_of.is_empty(),
            "is packed, so it cannot be poisoned, broadcast or in place",
        ),
        (
            scheme.is_some() && *is_output,
            "is an output; declare it as `.packed(..)`, and its scales as another",
        ),
        (
            scheme.is_some_and(|scheme| scheme.mode != QuantMode::Symmetric),
            "has a scheme with a lookup table; declare it as `.packed(..)`, and the table as an input",
        ),
        (
            scheme.is_some_and(|scheme| scheme.store == QuantStore::Native) && packing.count() > 1,
            "has values of under 8 bits, which must be packed",
        ),
        (operand.scales.iter().any(|(_, block)| block.contains(&0)), "has a block of no elements"),
    ];
    problems.into_iter().find(|problem| problem.0).map(|problem| problem.1)
}
