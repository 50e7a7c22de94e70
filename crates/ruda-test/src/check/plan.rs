//! Everything that a check declares, and whether it makes sense.

use std::any::Any;
use std::rc::Rc;

use cubecl::client::Client;
use cubecl::ir::ElemType;
use cubecl::std::tensor::TensorHandle;

use super::case::MAX_ELEMENTS;
use super::layout::LayoutChoice;
use super::returns::sealed::Expected;
use super::{Layouts, Need, Operand, Params, Precision, Sizes, Special, Tensors, Values, line};
use crate::element::host_dtype;
use crate::reference::RealTensor;
use crate::{ReadError, Tolerance};

type Named<T> = Vec<(String, T)>;
type OfParams<'a, T> = Box<dyn Fn(&Params) -> T + 'a>;
type OfReals<'a, T> = Box<dyn Fn(&Tensors<RealTensor>) -> T + 'a>;
pub(super) type Launcher<'a> = Box<
    dyn Fn(&Client, &Tensors<TensorHandle>) -> Result<Option<Vec<TensorHandle>>, ReadError> + 'a,
>;

pub(super) struct Declared {
    pub operand: Operand,
    pub is_output: bool,
}

/// What the kernel must agree with.
pub(super) enum Peer<'a> {
    Kernel(String, Launcher<'a>),
    Device(Client),
    Rerun,
}

#[derive(Default)]
pub(super) struct Plan<'a> {
    pub name: String,
    pub dims: Named<Sizes>,
    pub derived: Named<OfParams<'a, usize>>,
    pub operands: Named<Declared>,
    pub scalars: Named<Vec<f64>>,
    pub variants: Named<Named<Rc<dyn Any>>>,
    pub constraints: Vec<OfParams<'a, bool>>,
    pub dtypes: Vec<ElemType>,
    pub layouts: Layouts,
    pub values: Option<Vec<Values>>,
    pub specials: Vec<Special>,
    pub devices: Option<Vec<Client>>,
    pub needs: Vec<Need>,
    pub cases: Option<usize>,
    pub accumulator: Option<Precision>,
    pub operand_precision: Option<Precision>,
    pub tolerance: Option<Tolerance>,
    pub kernel: Option<Launcher<'a>>,
    pub reference: Option<OfReals<'a, Vec<Expected>>>,
    pub properties: Named<OfReals<'a, Result<(), String>>>,
    pub peers: Vec<Peer<'a>>,
}

pub(super) fn position<T>(entries: &Named<T>, name: &str) -> Option<usize> {
    entries.iter().position(|(known, _)| known == name)
}

/// Adds an entry, or replaces the one of that name.
pub(super) fn declare<T>(entries: &mut Named<T>, name: &str, value: T) {
    match position(entries, name) {
        Some(at) => entries[at].1 = value,
        None => entries.push((name.into(), value)),
    }
}

impl Declared {
    /// Whether it holds data before the kernel runs.
    pub fn has_data(&self) -> bool {
        !self.is_output || self.operand.accumulates
    }

    /// Whether the sweep chooses its values.
    pub fn is_swept(&self) -> bool {
        self.has_data() && self.operand.generator.is_none()
    }
}

impl Plan<'_> {
    /// The outputs, each with its position among the operands.
    pub fn outputs(&self) -> impl Iterator<Item = (usize, &str)> {
        self.operands
            .iter()
            .enumerate()
            .filter(|(_, (_, each))| each.is_output)
            .map(|(at, (name, _))| (at, &**name))
    }

    /// A fixed tolerance means little on extreme values, and nothing tells when they overflow.
    pub fn swept_values(&self) -> &[Values] {
        let is_derived = self.reference.is_some() && self.tolerance.is_none();
        self.values.as_deref().unwrap_or(if is_derived { Values::ALL } else { &Values::ALL[..5] })
    }

    pub fn values_of<'s>(&'s self, declared: &'s Declared) -> &'s [Values] {
        declared.operand.values.as_deref().unwrap_or(self.swept_values())
    }

    pub fn specials_of<'s>(&'s self, declared: &'s Declared) -> &'s [Special] {
        if declared.is_swept() {
            declared.operand.specials.as_deref().unwrap_or(&self.specials)
        } else {
            &[]
        }
    }

    /// The layouts of an operand, if it declared `layouts`.
    pub fn layouts_within(declared: &Declared, layouts: Layouts) -> Vec<LayoutChoice> {
        let mut choices =
            LayoutChoice::within(layouts, declared.operand.shape.len(), !declared.is_output);
        choices.extend(declared.operand.in_place_of.as_ref().map(|_| LayoutChoice::InPlace));
        choices
    }

    pub fn layouts_of(&self, declared: &Declared) -> Vec<LayoutChoice> {
        Self::layouts_within(declared, declared.operand.layouts.unwrap_or(self.layouts))
    }

    /// The first mistake in the declarations.
    pub fn validate(&self) -> Result<(), String> {
        fn names<T>(entries: &Named<T>) -> Vec<&str> {
            entries.iter().map(|(name, _)| &**name).collect()
        }
        let ensure = |holds: bool, problem: String| if holds { Ok(()) } else { Err(problem) };
        let dims = [names(&self.dims), names(&self.derived)].concat();
        let all =
            [dims.clone(), names(&self.operands), names(&self.scalars), names(&self.variants)]
                .concat();
        for (at, name) in all.iter().enumerate() {
            let is_plain = name.starts_with(|letter: char| !letter.is_ascii_digit())
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
            ensure(
                is_plain,
                format!(
                    "the name `{name}` must be letters, digits and `_`, and start with no digit"
                ),
            )?;
            ensure(
                !line::RESERVED.contains(name),
                format!("the name `{name}` is taken; {:?} describe every case", line::RESERVED),
            )?;
            ensure(!all[..at].contains(name), format!("`{name}` names two things"))?;
        }
        let empty =
            self.dims.iter().filter(|(_, sizes)| sizes.swept().is_empty()).map(|(name, _)| &**name);
        let empty = empty.chain(
            self.scalars.iter().filter(|(_, values)| values.is_empty()).map(|(name, _)| &**name),
        );
        let empty = empty.chain(
            self.variants.iter().filter(|(_, values)| values.is_empty()).map(|(name, _)| &**name),
        );
        let empty = empty.chain(
            self.operands
                .iter()
                .filter(|(_, each)| self.values_of(each).is_empty())
                .map(|(name, _)| &**name),
        );
        let lists = [
            ("dtypes", self.dtypes.is_empty()),
            ("values", self.swept_values().is_empty()),
            ("devices", self.devices.as_ref().is_some_and(Vec::is_empty)),
        ];
        if let Some(name) =
            lists.into_iter().filter(|list| list.1).map(|list| list.0).chain(empty).next()
        {
            return Err(format!("`{name}` has nothing to choose from"));
        }
        for (name, sizes) in &self.dims {
            let is_within = sizes
                .swept()
                .into_iter()
                .chain(sizes.large_tier())
                .all(|size| size <= MAX_ELEMENTS);
            ensure(
                is_within,
                format!("`{name}` goes past the limit of {MAX_ELEMENTS} elements an operand"),
            )?;
        }
        for (name, values) in &self.variants {
            let is_distinct =
                (0..values.len()).all(|at| position(values, &values[at].0) == Some(at));
            ensure(is_distinct, format!("two values of `{name}` have the same `Debug` text"))?;
        }
        let own_dtypes = self.operands.iter().filter_map(|(_, each)| each.operand.dtype);
        own_dtypes
            .chain(self.dtypes.iter().copied())
            .try_for_each(|dtype| host_dtype(dtype).map(drop))
            .map_err(|error| error.to_string())?;

        for (name, Declared { operand, is_output }) in &self.operands {
            if let Some(axis) = operand
                .shape
                .iter()
                .find(|axis| !dims.contains(&axis.as_str()) && axis.parse::<usize>().is_err())
            {
                return Err(format!(
                    "the shape of `{name}` has the axis `{axis}`, but the dims are {dims:?}"
                ));
            }
            ensure(
                *is_output || !(operand.accumulates || operand.in_place_of.is_some()),
                format!("`{name}` is written, so declare it with `.output(..)`"),
            )?;
            if let Some(input) = &operand.in_place_of {
                let other = position(&self.operands, input).map(|at| &self.operands[at].1);
                let fits = other.is_some_and(|other| {
                    !other.is_output
                        && (&other.operand.shape, other.operand.dtype)
                            == (&operand.shape, operand.dtype)
                });
                ensure(
                    fits && !operand.accumulates,
                    format!(
                        "`{name}` can be in place only of an input of its shape and dtype, and only if it does not accumulate"
                    ),
                )?;
            }
        }
        ensure(self.outputs().next().is_some(), "it has no `.output(..)`".into())?;
        ensure(self.kernel.is_some(), "it has no `.kernel(..)`".into())?;
        let has_oracle =
            self.reference.is_some() || !self.properties.is_empty() || !self.peers.is_empty();
        ensure(
            has_oracle,
            "nothing judges its outputs; add `.reference(..)`, `.property(..)` or `.same_as(..)`"
                .into(),
        )
    }
}
