//! One case, by value.

use std::fmt;
use std::rc::Rc;

use cubecl::ir::ElemType;
use ruda_test_sim::Target;
use ruda_test_sim::engine::vary::Variation;
use ruda_test_tensor::{Placement, Planted, Special, Values};

use super::{Device, Form};
use crate::check::declaration::{Declared, LayoutChoice, MAX_ELEMENTS, Params, Seed, Space};
use crate::{Refused, seed};

/// What one operand holds, and how.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::check) struct Choice {
    pub layout: LayoutChoice,
    pub values: Values,
    pub special: Option<(Special, Placement)>,
    pub planted: Option<Planted>,
}

/// Each list follows the order of the declaration's.
#[derive(Clone, PartialEq)]
pub(in crate::check) struct Case {
    pub device: Device,
    /// The units in a plane, if they are not those that the check starts with on its device.
    pub plane_size: Option<u32>,
    /// A rounding or a draw that the simulator changes, in a way that a GPU may too.
    pub variation: Option<Variation>,
    /// The architecture whose PTX is run, in place of each kernel's IR.
    pub target: Option<Target>,
    pub dtype: ElemType,
    pub seed: u64,
    /// What it adds to the simulator's seed. With 0, cubes run in order.
    pub schedule: u64,
    /// How many times its values were redrawn smaller.
    pub smaller: u8,
    pub dims: Vec<usize>,
    pub operands: Vec<Choice>,
    pub scalars: Vec<f64>,
    pub variants: Vec<usize>,
}

/// Why a sweep or a shrinker may not choose a case.
#[derive(Debug, Clone, PartialEq)]
pub(in crate::check) enum Exclusion {
    /// An output would be broadcast, or would share its memory with another.
    Overlap,
    Constraint,
    TooLarge,
    Refused(Refused),
}

impl fmt::Display for Exclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Overlap => f.write_str("its outputs would overlap"),
            Self::Constraint => f.write_str("a constraint rules it out"),
            Self::TooLarge => {
                write!(f, "it is past the limit of {MAX_ELEMENTS} elements an operand")
            }
            Self::Refused(refused) => refused.fmt(f),
        }
    }
}

impl Case {
    /// The first choice on every axis.
    pub fn simplest(space: &Space, device: Device) -> Self {
        let choice = |(_, declared): &_| Choice {
            layout: space.layouts_of(declared)[0],
            values: space.values_of(declared)[0],
            special: None,
            planted: None,
        };
        Self {
            device,
            plane_size: None,
            variation: None,
            target: None,
            dtype: space.dtypes[0],
            seed: 0,
            schedule: 0,
            smaller: 0,
            dims: space.dims.iter().map(|(_, sizes)| sizes.all().next().unwrap_or(0)).collect(),
            operands: space.operands.iter().map(choice).collect(),
            scalars: space.scalars.iter().map(|(_, values)| values[0]).collect(),
            variants: vec![0; space.variants.len()],
        }
    }

    /// The same with these values, and no special one, in every operand that takes them.
    pub fn with_values(mut self, space: &Space, values: Values) -> Self {
        for (choice, (_, declared)) in self.operands.iter_mut().zip(&space.operands) {
            if space.values_of(declared).contains(&values) {
                (choice.values, choice.special) = (values, None);
            }
        }
        self
    }

    /// Packs each operand whose rows it pads, if that is no longer among its layouts. Says whether there was one.
    pub fn pack_rows(&mut self, space: &Space) -> bool {
        let mut has_changed = false;
        for (choice, (_, declared)) in self.operands.iter_mut().zip(&space.operands) {
            if choice.layout == LayoutChoice::Pitched
                && !space.layouts_of(declared).contains(&choice.layout)
            {
                (choice.layout, has_changed) = (LayoutChoice::Contiguous, true);
            }
        }
        has_changed
    }

    /// Whether an operand is drawn as one of these kinds.
    pub fn has_values(&self, space: &Space, kinds: &[Values]) -> bool {
        let mut operands = self.operands.iter().zip(&space.operands);
        operands
            .any(|(choice, (_, declared))| declared.is_swept() && kinds.contains(&choice.values))
    }

    /// Whether it runs other code than its kernels as they are written.
    pub fn is_varied(&self) -> bool {
        self.variation.is_some() || self.target.is_some()
    }

    /// The size of plane that it runs with. Only the simulator chooses one.
    pub fn units_per_plane(&self, space: &Space) -> Option<u32> {
        self.plane_size.or_else(|| space.first_plane_size(&self.device.client))
    }

    /// The product of its dims, which stands for its cost.
    pub fn work(&self) -> usize {
        self.dims.iter().fold(1, |work: usize, &size| work.saturating_mul(size.max(1)))
    }

    /// What a constraint sees first. Derived dims come after it, so that it can guard a subtraction there.
    pub fn declared_params(&self, space: &Space) -> Params {
        let dims = space.dims.iter().zip(&self.dims);
        let scalars = space.scalars.iter().zip(&self.scalars);
        let variants = space.variants.iter().zip(&self.variants);
        let variants = variants.map(|((name, values), &at)| (name.clone(), values[at].1.clone()));
        let seed = Seed { value: seed::named(self.seed, "the launcher"), ..Seed::default() };
        Params {
            dtype: self.dtype,
            seed: Rc::new(seed),
            is_provisional: true,
            dims: dims.map(|((name, _), &size)| (name.clone(), size)).collect(),
            scalars: Rc::new(scalars.map(|((name, _), &value)| (name.clone(), value)).collect()),
            variants: Rc::new(variants.collect()),
        }
    }

    pub fn params(&self, space: &Space) -> Params {
        space.completed(self.declared_params(space))
    }

    pub fn meets_constraints(&self, space: &Space) -> bool {
        space.constraints.is_empty() || space.allows(&self.declared_params(space))
    }

    /// Each operand's shape, dtype and layout.
    pub fn forms(&self, space: &Space, params: &Params) -> Vec<Form> {
        let all = space.operands.iter().zip(&self.operands).zip(space.extents(params));
        all.map(|(((_, each), choice), extents)| {
            Form::new(&each.operand, params, choice.layout, &extents)
        })
        .collect()
    }

    /// The elements of its largest operand.
    pub fn largest_operand(&self, space: &Space) -> usize {
        self.forms(space, &self.params(space)).iter().map(Form::extent).max().unwrap_or(0)
    }

    /// The operand whose memory this one uses: itself, unless it is in place.
    pub fn owner(&self, at: usize) -> usize {
        if let LayoutChoice::InPlace(input) = self.operands[at].layout { input } else { at }
    }

    pub fn exclusion(&self, space: &Space) -> Option<Exclusion> {
        let written: Vec<usize> = space.outputs().map(|(at, _)| self.owner(at)).collect();
        let overlaps = |(number, &owner): (usize, &usize)| {
            written[..number].contains(&owner)
                || matches!(self.operands[owner].layout, LayoutChoice::Broadcast(_))
        };
        if written.iter().enumerate().any(overlaps) {
            return Some(Exclusion::Overlap);
        }
        if !self.meets_constraints(space) {
            return Some(Exclusion::Constraint);
        }
        let forms = self.forms(space, &self.params(space));
        let is_shared = |&owner: &usize| {
            !space.operands[owner].1.is_output
                && forms[owner].repeats_elements().is_ok_and(|repeats| repeats)
        };
        let is_smaller = |(at, _): (usize, &str)| forms[at].shape != forms[self.owner(at)].shape;
        if written.iter().any(is_shared) || space.outputs().any(is_smaller) {
            return Some(Exclusion::Overlap);
        }
        if forms.iter().any(|form| form.extent() > MAX_ELEMENTS) {
            return Some(Exclusion::TooLarge);
        }
        forms.iter().find_map(|form| form.refusal(&self.device.client)).map(Exclusion::Refused)
    }

    /// What is wrong with the strides that the test has given an operand.
    pub fn wrong_strides(&self, space: &Space) -> Option<String> {
        if space.operands.iter().all(|(_, each)| each.operand.strides.is_empty()) {
            return None;
        }
        let mut forms = self.forms(space, &self.params(space)).into_iter().zip(&space.operands);
        forms.find_map(|(form, (name, declared))| match form.repeats_elements() {
            Err(error) => Some(format!("`{name}`: {error}")),
            Ok(repeats) => (repeats && declared.is_output).then(|| {
                format!(
                    "`{name}` is an output, but its strides {:?} repeat elements",
                    form.strides()
                )
            }),
        })
    }

    /// Whether each of its choices is one that the check declares.
    pub fn is_declared(&self, space: &Space) -> bool {
        let operand = |((_, declared), choice): (&(_, Declared), &Choice)| {
            space.layouts_of(declared).contains(&choice.layout)
                && (!declared.is_swept() || space.values_of(declared).contains(&choice.values))
                && choice
                    .special
                    .is_none_or(|(each, _)| space.specials_of(declared).contains(&each))
        };
        space.dtypes.contains(&self.dtype)
            && space.dims.iter().zip(&self.dims).all(|((_, sizes), &size)| sizes.holds(size))
            && space.scalars.iter().zip(&self.scalars).all(|((_, all), value)| all.contains(value))
            && space.operands.iter().zip(&self.operands).all(operand)
    }
}
