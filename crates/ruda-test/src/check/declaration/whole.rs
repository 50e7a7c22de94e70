//! A whole declaration: what varies, what is launched, and what judges it.

use std::panic::Location;

use cubecl::client::Client;
use cubecl::std::tensor::TensorHandle;
use ruda_test_tensor::Values;
use ruda_test_tensor::reference::RealTensor;

use super::{Expected, KernelReturn, Named, Need, Precision, Space, Tensors};
use crate::{ReadError, Tolerance, device_names, running};

/// The kinds of values that are of ordinary size. They come first.
const ORDINARY_VALUES: usize = 5;

type OfReals<'a, T> = Box<dyn Fn(&Tensors<RealTensor>) -> T + 'a>;
type Launch<'a> =
    dyn Fn(&Client, &Tensors<TensorHandle>) -> Result<Vec<TensorHandle>, ReadError> + 'a;

/// The author's own code that launches a kernel.
pub(in crate::check) struct Launcher<'a> {
    pub launch: Box<Launch<'a>>,
    /// It gives its outputs back, and need not write those that it was given.
    pub returns_outputs: bool,
}

impl<'a> Launcher<'a> {
    pub fn new<R: KernelReturn>(
        launch: impl Fn(&Client, &Tensors<TensorHandle>) -> R + 'a,
    ) -> Self {
        Self {
            launch: Box::new(move |client, tensors| {
                running::as_launcher(|| launch(client, tensors).into_outputs())
            }),
            returns_outputs: R::returns_outputs(),
        }
    }
}

/// What the kernel must agree with.
pub(in crate::check) enum Peer<'a> {
    Kernel(String, Launcher<'a>),
    Device(Client),
    Rerun,
}

impl Peer<'_> {
    /// What messages call it.
    pub fn title(&self) -> String {
        match self {
            Self::Kernel(name, _) => format!("`{name}`"),
            Self::Device(client) => format!("the run on {}", device_names::name_of(client)),
            Self::Rerun => "a second run".into(),
        }
    }
}

/// What judges the outputs of one launch.
#[derive(Default)]
pub(in crate::check) struct Oracles<'a> {
    pub reference: Option<OfReals<'a, Vec<Expected>>>,
    pub properties: Named<OfReals<'a, Result<(), String>>>,
    pub tolerance: Option<Tolerance>,
    pub accumulator: Option<Precision>,
    pub operand_precision: Option<Precision>,
}

pub(in crate::check) struct Declaration<'a> {
    pub name: String,
    /// The line that gave it its name.
    pub site: &'static Location<'static>,
    pub space: Space<'a>,
    /// Whether the test chose the kinds of values.
    pub has_own_values: bool,
    pub devices: Option<Vec<Client>>,
    pub needs: Vec<Need>,
    pub cases: Option<usize>,
    pub kernel: Option<Launcher<'a>>,
    pub peers: Vec<Peer<'a>>,
    pub oracles: Oracles<'a>,
}

impl Declaration<'_> {
    #[track_caller]
    pub fn new(name: String) -> Self {
        Self {
            name,
            site: Location::caller(),
            space: Space::default(),
            has_own_values: false,
            devices: None,
            needs: Vec::new(),
            cases: None,
            kernel: None,
            peers: Vec::new(),
            oracles: Oracles::default(),
        }
    }

    /// Settles the defaults that depend on the rest. A fixed tolerance means little on extreme
    /// values, and without a reference nothing tells when they overflow.
    pub fn finished(mut self) -> Self {
        let is_derived = self.oracles.reference.is_some() && self.oracles.tolerance.is_none();
        if !self.has_own_values && !is_derived {
            self.space.values = Values::ALL[..ORDINARY_VALUES].into();
        }
        self
    }
}
