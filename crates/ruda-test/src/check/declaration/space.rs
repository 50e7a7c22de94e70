//! What varies from case to case.

use std::any::Any;
use std::cell::Cell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;

use cubecl::ir::ElemType;
use ruda_test_tensor::reference::RealTensor;
use ruda_test_tensor::{Special, Values};

use super::named::{Named, position};
use super::params::Pending;
use super::{Expected, Generator, LayoutChoice, Layouts, Operand, Params, Sizes, Tensors};

/// The most elements in one operand. A reference holds 44 bytes for each.
pub(in crate::check) const MAX_ELEMENTS: usize = 1 << 25;

type OfParams<'a, T> = Box<dyn Fn(&Params) -> T + 'a>;

pub(super) type OfReals<'a, T> = Box<dyn Fn(&Tensors<RealTensor>) -> T + 'a>;

pub(in crate::check) struct Declared {
    pub operand: Operand,
    pub is_output: bool,
}

/// The axes of a sweep, and the operands that they shape.
pub(in crate::check) struct Space<'a> {
    pub dims: Named<Sizes>,
    pub derived: Named<OfParams<'a, usize>>,
    /// Groups of axes, each with the greatest rank.
    pub groups: Named<usize>,
    pub operands: Named<Declared>,
    /// What computes each derived input.
    pub derivations: Named<OfReals<'a, Vec<Expected>>>,
    pub scalars: Named<Vec<f64>>,
    pub variants: Named<Named<Rc<dyn Any>>>,
    pub constraints: Vec<OfParams<'a, bool>>,
    pub dtypes: Vec<ElemType>,
    /// `None` for the default.
    pub layouts: Option<Layouts>,
    /// The language of the hand-written kernel that the launcher has turned out to launch, which is given no strides. The default is then packed rows.
    pub hand_written: Cell<Option<runtime::Language>>,
    pub values: Vec<Values>,
    pub specials: Vec<Special>,
    /// `None` for all that a kernel's target may have.
    pub plane_sizes: Option<Vec<u32>>,
}

impl Default for Space<'_> {
    fn default() -> Self {
        Self {
            dims: Vec::new(),
            derived: Vec::new(),
            groups: Vec::new(),
            operands: Vec::new(),
            derivations: Vec::new(),
            scalars: Vec::new(),
            variants: Vec::new(),
            constraints: Vec::new(),
            dtypes: vec![crate::dtype::F32],
            layouts: None,
            hand_written: Cell::new(None),
            plane_sizes: None,
            values: Values::ALL.into(),
            specials: Vec::new(),
        }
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

impl Space<'_> {
    /// What its kernels' language calls units, planes and cubes.
    pub fn nouns(&self) -> ruda_test_sim::engine::language::Nouns {
        self.hand_written
            .get()
            .map_or_else(ruda_test_cubecl_host::cubecl_nouns, runtime::Language::nouns)
    }

    /// Whether a dim is `.large()`.
    pub fn is_large(&self) -> bool {
        self.dims.iter().any(|(_, sizes)| !sizes.large.is_empty())
    }

    /// The outputs, each with its position among the operands.
    pub fn outputs(&self) -> impl Iterator<Item = (usize, &str)> {
        let operands = self.operands.iter().enumerate();
        operands.filter(|(_, (_, each))| each.is_output).map(|(at, (name, _))| (at, &**name))
    }

    pub fn values_of<'s>(&'s self, declared: &'s Declared) -> &'s [Values] {
        declared.operand.values.as_deref().unwrap_or(&self.values)
    }

    pub fn specials_of<'s>(&'s self, declared: &'s Declared) -> &'s [Special] {
        match declared.is_swept() {
            true => declared.operand.specials.as_deref().unwrap_or(&self.specials),
            false => &[],
        }
    }

    /// The layouts of an operand, if it declared `layouts`. Its own strides come first.
    fn layouts_within(
        &self,
        declared: &Declared,
        layouts: Option<Layouts>,
        pads_vectors: bool,
    ) -> Vec<LayoutChoice> {
        let Declared { operand, is_output } = declared;
        // These operands are never broadcast: a stride of 0 repeats values, which would undo their poison or their structure.
        let is_structured = operand.poison.is_some()
            || matches!(operand.generator, Some(Generator::Indices(..) | Generator::Derived))
            || operand.packing.is_some();
        let (rank, may_repeat) = (operand.shape.len(), !is_output && !is_structured);
        let usual = layouts.map(|all| LayoutChoice::within(all, rank, may_repeat, pads_vectors));
        let inputs = operand.in_place_of.iter().filter_map(|input| position(&self.operands, input));
        let own = (0..operand.strides.len()).map(LayoutChoice::Own);
        own.chain(usual.into_iter().flatten()).chain(inputs.map(LayoutChoice::InPlace)).collect()
    }

    pub fn layouts_of(&self, declared: &Declared) -> Vec<LayoutChoice> {
        let Operand { layouts, strides, .. } = &declared.operand;
        let named = layouts.or(self.layouts.filter(|_| strides.is_empty()));
        let default = if self.hand_written.get().is_some() {
            Layouts::Contiguous
        } else {
            Layouts::default()
        };
        let layouts = named.or(strides.is_empty().then_some(default));
        self.layouts_within(declared, layouts, named == Some(Layouts::Pitched))
    }

    /// All that a saved case may give it.
    pub fn every_layout(&self, declared: &Declared) -> Vec<LayoutChoice> {
        self.layouts_within(declared, Some(Layouts::Any), true)
    }

    /// A hash of all that a saved case must fit. It holds within one process.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.dims, &self.dtypes).hash(&mut hasher);
        for (name, declared) in &self.operands {
            let Declared { operand, is_output } = declared;
            (name, is_output, &operand.shape, operand.dtype, declared.is_swept()).hash(&mut hasher);
            (self.layouts_of(declared), self.values_of(declared), self.specials_of(declared))
                .hash(&mut hasher);
        }
        for (name, values) in &self.scalars {
            (name, Vec::from_iter(values.iter().map(|value| value.to_bits()))).hash(&mut hasher);
        }
        for (name, values) in &self.variants {
            (name, Vec::from_iter(values.iter().map(|(text, _)| text))).hash(&mut hasher);
        }
        hasher.finish()
    }

    /// `params` with the derived dims too.
    pub fn completed(&self, mut params: Params) -> Params {
        params.is_provisional = false;
        for (name, size) in &self.derived {
            params.dims.push((name.clone(), size(&params)));
        }
        params
    }

    /// Whether the constraints hold. A constraint may guard a subtraction in a derived dim, so each first
    /// runs without those, as far as it gets.
    pub fn allows(&self, params: &Params) -> bool {
        let mut pending = Vec::new();
        for holds in &self.constraints {
            match catch_unwind(AssertUnwindSafe(|| holds(params))) {
                Ok(true) => {}
                Ok(false) => return false,
                Err(payload) if payload.is::<Pending>() => pending.push(holds),
                Err(payload) => resume_unwind(payload),
            }
        }
        pending.is_empty() || {
            let params = self.completed(params.clone());
            pending.iter().all(|holds| holds(&params))
        }
    }
}
