//! One tensor that a kernel takes.

use std::rc::Rc;

use cubecl::ir::ElemType;
use ruda_test_tensor::{Special, Values};

use super::{Layouts, Params};
use crate::{DataKind, Distribution};

type Range = dyn Fn(&Params) -> (f64, f64);
type Strides = dyn Fn(&Params) -> Vec<usize>;
type Data = dyn Fn(&Params, u64) -> DataKind;

#[derive(Clone)]
pub(in crate::check) enum Generator {
    Range(Rc<Range>),
    Data(Rc<Data>),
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
    pub(in crate::check) accumulates: bool,
    pub(in crate::check) in_place_of: Vec<String>,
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
            accumulates: false,
            in_place_of: Vec::new(),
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

    /// Indices into the axis `dim`. Give it an integer dtype too.
    pub fn indices(self, dim: &str) -> Self {
        let dim = dim.to_owned();
        let range = move |case: &Params| (0.0, case.dim(&dim).saturating_sub(1) as f64);
        Self { generator: Some(Generator::Range(Rc::new(range))), ..self }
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
