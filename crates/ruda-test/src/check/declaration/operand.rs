//! One tensor that a kernel takes.

use std::rc::Rc;

use cubecl::ir::ElemType;
use cubecl_common::quant::scheme::{QuantScheme, QuantValue};
use ruda_test_tensor::reference::RealTensor;
use ruda_test_tensor::{Indices, Packing, Special, Values};

use super::{Layouts, Params, Tensors};
use crate::dtype::{I32, U32};
use crate::{DataKind, Distribution, Tolerance};

type Range = dyn Fn(&Params) -> (f64, f64);
type Strides = dyn Fn(&Params) -> Vec<usize>;
type Rule = dyn Fn(&Tensors<RealTensor>, &[usize]) -> bool;
type Data = dyn Fn(&Params, u64) -> DataKind;

#[derive(Clone)]
pub(in crate::check) enum Generator {
    Range(Rc<Range>),
    Data(Rc<Data>),
    /// With the dim that they index.
    Indices(Indices, Option<String>),
    /// Every code of its packing.
    Codes,
    /// The check has a closure for it.
    Derived,
}

/// How a quantised operand was declared.
#[derive(Clone, Copy)]
pub(in crate::check) enum Quantized {
    Packed(QuantValue),
    Scaled(QuantScheme),
}

/// An input or output of a [`Check`](crate::Check): its shape, and whatever sets it apart from the
/// others. A bare shape converts into it.
///
/// ```
/// use ruda_test::{Layouts, Operand, dtype};
///
/// let ids = Operand::new(["tokens"]).dtype(dtype::U32).indices("words");
/// let mask = Operand::new(["rows", "4"]).layouts(Layouts::Any).bernoulli(0.5);
/// ```
#[must_use]
#[derive(Clone)]
pub struct Operand {
    pub(in crate::check) shape: Vec<String>,
    pub(in crate::check) dtype: Option<ElemType>,
    pub(in crate::check) layouts: Option<Layouts>,
    pub(in crate::check) strides: Vec<Rc<Strides>>,
    pub(in crate::check) values: Option<Vec<Values>>,
    pub(in crate::check) specials: Option<Vec<Special>>,
    pub(in crate::check) generator: Option<Generator>,
    pub(in crate::check) holds_indices: bool,
    pub(in crate::check) accumulates: bool,
    pub(in crate::check) in_place_of: Vec<String>,
    pub(in crate::check) tolerance: Option<Tolerance>,
    pub(in crate::check) is_unordered: bool,
    pub(in crate::check) poison: Option<Rc<Rule>>,
    pub(in crate::check) broadcasts: bool,
    pub(in crate::check) quantized: Option<Quantized>,
    // The fields below are derived from those above, when the declaration is finished.
    pub(in crate::check) has_group: bool,
    pub(in crate::check) packing: Option<Packing>,
    /// The operands that scale it, each with the extents of a block. No extents mean the whole tensor.
    pub(in crate::check) scales: Vec<(String, Vec<usize>)>,
    /// For scales: what each extent of the shape is divided by.
    pub(in crate::check) block: Vec<usize>,
}

impl Operand {
    /// Each axis is the name of a dim, or a number such as `"4"`.
    pub fn new<'a>(shape: impl IntoIterator<Item = &'a str>) -> Self {
        let shape = shape.into_iter().map(str::to_owned).collect();
        Self {
            shape,
            dtype: None,
            layouts: None,
            strides: Vec::new(),
            values: None,
            specials: None,
            generator: None,
            holds_indices: false,
            accumulates: false,
            in_place_of: Vec::new(),
            tolerance: None,
            is_unordered: false,
            poison: None,
            broadcasts: false,
            quantized: None,
            has_group: false,
            packing: None,
            scales: Vec::new(),
            block: Vec::new(),
        }
    }

    /// Its own dtype, in place of the case's.
    pub fn dtype(self, dtype: ElemType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Its own layouts, in place of the check's.
    pub fn layouts(self, layouts: Layouts) -> Self {
        Self { layouts: Some(layouts), ..self }
    }

    /// Strides of its own, in elements, in place of the check's layouts. Each call adds one more to
    /// sweep, and [`layouts`](Self::layouts) adds those.
    ///
    /// ```
    /// use ruda_test::Operand;
    ///
    /// let every_other_row = Operand::new(["rows", "cols"]).strides(|case| vec![2 * case.dim("cols"), 1]);
    /// ```
    pub fn strides(mut self, strides: impl Fn(&Params) -> Vec<usize> + 'static) -> Self {
        self.strides.push(Rc::new(strides));
        self
    }

    /// Its own kinds of values, in place of the check's.
    pub fn values(self, values: impl IntoIterator<Item = Values>) -> Self {
        Self { values: Some(values.into_iter().collect()), ..self }
    }

    /// Its own special values, in place of the check's.
    pub fn special_values(self, specials: impl IntoIterator<Item = Special>) -> Self {
        Self { specials: Some(specials.into_iter().collect()), ..self }
    }

    /// Its own generator, which takes the case and a seed.
    pub fn data(self, generator: impl Fn(&Params, u64) -> DataKind + 'static) -> Self {
        Self { generator: Some(Generator::Data(Rc::new(generator))), ..self }
    }

    /// Values from `lo` to `hi`, in every case. Both ends come up often.
    #[track_caller]
    pub fn uniform(self, lo: impl Into<f64>, hi: impl Into<f64>) -> Self {
        let (lo, hi) = (lo.into(), hi.into());
        assert!(
            lo <= hi && lo.is_finite() && hi.is_finite(),
            "Operand::uniform: {lo} to {hi} is no finite range"
        );
        Self { generator: Some(Generator::Range(Rc::new(move |_| (lo, hi)))), ..self }
    }

    /// A mask: 1 with probability `p`, and else 0.
    #[track_caller]
    pub fn bernoulli(self, p: f64) -> Self {
        assert!((0.0..=1.0).contains(&p), "Operand::bernoulli: {p} is no probability");
        self.data(move |_, seed| DataKind::Random {
            seed,
            distribution: Distribution::Bernoulli(p),
        })
    }

    /// Indices into the axis `dim`. Its default dtype is u32, unless all of the check's are integers.
    pub fn indices(self, dim: &str) -> Self {
        let dim = dim.to_owned();
        let range = move |case: &Params| (0.0, case.dim(&dim).saturating_sub(1) as f64);
        Self { generator: Some(Generator::Range(Rc::new(range))), holds_indices: true, ..self }
    }

    fn structured(self, indices: Indices, dim: Option<&str>, dtype: ElemType) -> Self {
        let generator = Some(Generator::Indices(indices, dim.map(str::to_owned)));
        Self { generator, dtype: self.dtype.or(Some(dtype)), ..self }
    }

    /// Each row holds each of its own positions once. The default dtype is u32, as for the next three.
    pub fn permutation(self) -> Self {
        self.structured(Indices::Permutation, None, U32)
    }

    /// Indices into the axis `pages`, of which no two are the same. That axis must be long enough.
    pub fn page_table(self, pages: &str) -> Self {
        self.structured(Indices::Distinct, Some(pages), U32)
    }

    /// Lengths from `least` to the size of the dim `most`. Both ends come up often.
    pub fn lengths(self, least: usize, most: &str) -> Self {
        self.structured(Indices::Lengths(least), Some(most), U32)
    }

    /// Where the segments of the axis `total` start, and then where the last one ends. Many are empty.
    pub fn offsets(self, total: &str) -> Self {
        self.structured(Indices::Offsets, Some(total), U32)
    }

    /// Indices into the axis `classes`, of which about a quarter are `ignored`. The default dtype is i32.
    pub fn labels(self, classes: &str, ignored: i64) -> Self {
        self.structured(Indices::Labels(ignored), Some(classes), I32)
    }

    /// For an input: the elements that the kernel must not use, by their index. The rule sees every input.
    ///
    /// The device holds NaN or a huge integer there, and on the simulator using one is a finding. The reference
    /// sees ordinary values, so it may multiply them by zero.
    pub fn poisoned_where(
        self,
        rule: impl Fn(&Tensors<RealTensor>, &[usize]) -> bool + 'static,
    ) -> Self {
        Self { poison: Some(Rc::new(rule)), ..self }
    }

    /// For an input: in some cases it has 1 for some of its axes, or lacks the first ones, as NumPy
    /// broadcasts. Of several inputs with an axis, one always keeps it.
    pub fn broadcasts(self) -> Self {
        Self { broadcasts: true, ..self }
    }

    /// Its values are stored in u32 words along the last axis, the first in the lowest bits. The shape counts
    /// values. The kernel gets the words, and the reference and the diffs have the values.
    pub fn packed(self, value: QuantValue) -> Self {
        Self { quantized: Some(Quantized::Packed(value)), ..self }
    }

    /// For an input: it is stored as `scheme` says, and the reference sees its values times their scales.
    ///
    /// The scales of `w` are one more input, `w_scales`. A scheme with two levels has `w_global_scale` too.
    pub fn quantized(self, scheme: QuantScheme) -> Self {
        Self { quantized: Some(Quantized::Scaled(scheme)), ..self }
    }

    /// For an output: its own tolerance, in place of the check's or the derived one.
    pub fn tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// For an output: the elements of each row may come in any order.
    pub fn unordered(self) -> Self {
        Self { is_unordered: true, ..self }
    }

    /// For an output: it starts from data as an input does, and the reference sees that data.
    pub fn accumulates(self) -> Self {
        Self { accumulates: true, ..self }
    }

    /// For an output: it starts from zeros.
    pub fn zeroed(self) -> Self {
        self.accumulates().data(|_, _| DataKind::Zeros)
    }

    /// For an output: in some cases it is the very tensor `input`, of the same shape and dtype.
    /// Call it for each input that the output may be.
    pub fn in_place_of(mut self, input: &str) -> Self {
        self.in_place_of.retain(|other| other != input);
        self.in_place_of.push(input.into());
        self
    }
}

impl<const RANK: usize> From<[&str; RANK]> for Operand {
    fn from(shape: [&str; RANK]) -> Self {
        Self::new(shape)
    }
}
