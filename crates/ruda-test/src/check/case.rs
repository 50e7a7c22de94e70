//! One case, by value, and the tensors that it describes.

use cubecl::client::Client;
use cubecl::ir::ElemType;
use ruda_test_tensor::{Layout, Placement, sweep_range, sweep_values};

use super::layout::LayoutChoice;
use super::need::has_dtype;
use super::operand::Generator;
use super::plan::{Plan, position};
use super::{Params, Special, Values};
use crate::element::host_dtype;
use crate::{DataKind, HostData, TestInput, or_panic};

/// The most elements in one operand. A reference holds 40 bytes for each.
pub(super) const MAX_ELEMENTS: usize = 1 << 25;

#[derive(Clone)]
pub(super) struct Device {
    pub name: String,
    pub client: Client,
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl From<Client> for Device {
    fn from(client: Client) -> Self {
        Self { name: crate::device::name_of(&client), client }
    }
}

/// What one operand holds, and how.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Choice {
    pub layout: LayoutChoice,
    pub values: Values,
    pub special: Option<(Special, Placement)>,
}

/// Each list follows the order of the plan's.
#[derive(Clone, PartialEq)]
pub(super) struct Case {
    pub device: Device,
    pub dtype: ElemType,
    pub seed: u64,
    /// How many times its values were redrawn smaller.
    pub smaller: u8,
    pub dims: Vec<usize>,
    pub operands: Vec<Choice>,
    pub scalars: Vec<f64>,
    pub variants: Vec<usize>,
}

impl Case {
    /// The first choice on every axis.
    pub fn simplest(plan: &Plan, device: Device) -> Self {
        let choice = |(_, declared): &_| Choice {
            layout: LayoutChoice::Contiguous,
            values: plan.values_of(declared)[0],
            special: None,
        };
        Self {
            device,
            dtype: plan.dtypes[0],
            seed: 0,
            smaller: 0,
            dims: plan.dims.iter().map(|(_, sizes)| sizes.swept()[0]).collect(),
            operands: plan.operands.iter().map(choice).collect(),
            scalars: plan.scalars.iter().map(|(_, values)| values[0]).collect(),
            variants: vec![0; plan.variants.len()],
        }
    }

    /// The product of its dims, which stands for its cost.
    pub fn work(&self) -> usize {
        self.dims.iter().fold(1, |work: usize, &size| work.saturating_mul(size.max(1)))
    }

    fn declared_params(&self, plan: &Plan) -> Params {
        Params {
            dtype: self.dtype,
            dims: plan
                .dims
                .iter()
                .zip(&self.dims)
                .map(|((name, _), &size)| (name.clone(), size))
                .collect(),
            scalars: plan
                .scalars
                .iter()
                .zip(&self.scalars)
                .map(|((name, _), &value)| (name.clone(), value))
                .collect(),
            variants: plan
                .variants
                .iter()
                .zip(&self.variants)
                .map(|((name, values), &at)| (name.clone(), values[at].1.clone()))
                .collect(),
        }
    }

    pub fn params(&self, plan: &Plan) -> Params {
        let mut params = self.declared_params(plan);
        for (name, size) in &plan.derived {
            params.dims.push((name.clone(), size(&params)));
        }
        params
    }

    /// Constraints come before derived dims, so that they can guard a subtraction there.
    pub fn meets_constraints(&self, plan: &Plan) -> bool {
        plan.constraints.is_empty() || {
            let params = self.declared_params(plan);
            plan.constraints.iter().all(|holds| holds(&params))
        }
    }

    /// One of its dtypes that a device has no buffers of.
    pub fn missing_dtype(&self, plan: &Plan, client: &Client) -> Option<ElemType> {
        (0..plan.operands.len())
            .map(|at| self.dtype_of(plan, at))
            .find(|&dtype| dtype != ElemType::Bool && !has_dtype(client, dtype))
    }

    /// Whether a sweep or a shrinker may choose it.
    pub fn is_allowed(&self, plan: &Plan) -> bool {
        let writes_broadcast = |at| {
            self.is_overwritten(plan, at)
                && matches!(self.operands[at].layout, LayoutChoice::Broadcast(_))
        };
        !(0..self.operands.len()).any(writes_broadcast)
            && self.missing_dtype(plan, &self.device.client).is_none()
            && self.meets_constraints(plan)
            && self.largest_operand(plan) <= MAX_ELEMENTS
    }

    pub fn check_size(&self, plan: &Plan) -> Result<(), String> {
        match self.largest_operand(plan) {
            ..=MAX_ELEMENTS => Ok(()),
            _ => Err(format!("it is past the limit of {MAX_ELEMENTS} elements an operand")),
        }
    }

    /// The elements of its largest operand.
    pub fn largest_operand(&self, plan: &Plan) -> usize {
        let params = self.params(plan);
        let elements = |at| {
            Self::shape_of(plan, &params, at)
                .into_iter()
                .fold(1, |len: usize, extent| len.saturating_mul(extent.max(1)))
        };
        (0..plan.operands.len()).map(elements).max().unwrap_or(0)
    }

    pub fn dtype_of(&self, plan: &Plan, at: usize) -> ElemType {
        plan.operands[at].1.operand.dtype.unwrap_or(self.dtype)
    }

    pub fn shape_of(plan: &Plan, params: &Params, at: usize) -> Vec<usize> {
        plan.operands[at]
            .1
            .operand
            .shape
            .iter()
            .map(|axis| axis.parse().unwrap_or_else(|_| params.dim(axis)))
            .collect()
    }

    /// The operand whose memory this one uses: itself, unless it is in place.
    pub fn owner(&self, plan: &Plan, at: usize) -> usize {
        let input = plan.operands[at]
            .1
            .operand
            .in_place_of
            .as_ref()
            .filter(|_| self.operands[at].layout == LayoutChoice::InPlace);
        input.and_then(|input| position(&plan.operands, input)).unwrap_or(at)
    }

    fn is_overwritten(&self, plan: &Plan, at: usize) -> bool {
        plan.outputs().any(|(output, _)| self.owner(plan, output) == at)
    }

    /// An operand's tensor, ready to generate.
    pub fn tensor(&self, plan: &Plan, params: &Params, at: usize, client: &Client) -> TestInput {
        let ((name, declared), Choice { layout, values, special }) =
            (&plan.operands[at], self.operands[at]);
        let (shape, dtype) = (Self::shape_of(plan, params, at), self.dtype_of(plan, at));
        let host = or_panic(name, host_dtype(dtype));
        // An operand's values do not depend on what else is declared.
        let seed = crate::seed::named(self.seed, name);
        let logical = or_panic(name, Layout::row_major(&shape));
        let data = match &declared.operand.generator {
            _ if !declared.has_data() => DataKind::Output,
            Some(Generator::Data(generator)) => generator(params, seed),
            Some(Generator::Range(range)) => {
                DataKind::Host(HostData(sweep_range(range(params), seed, &logical, host)))
            }
            None => DataKind::Host(HostData(sweep_values(
                values,
                special,
                (seed, self.smaller),
                &logical,
                host,
            ))),
        };
        let strides = layout.strides(&shape, host.size(), client);
        let mut builder =
            TestInput::builder(client.clone(), shape).name(name).dtype(dtype).stride(strides);
        if self.is_overwritten(plan, at) {
            builder = builder.in_place();
        }
        // A tensor owns the padding that CubeCL gave it. A view owns no gap.
        if layout == LayoutChoice::Pitched {
            builder = builder.allow_padding_writes();
        }
        builder.data(data)
    }
}
