//! A whole declaration: what varies, what is launched, and what judges it.

use std::panic::Location;

use cubecl::client::Client;
use cubecl::ir::ElemType;
use cubecl::std::tensor::TensorHandle;
use ruda_test_tensor::Values;
use ruda_test_tensor::reference::RealTensor;

use super::space::OfReals;
use super::{
    Breach, Expected, KernelReturn, Named, Need, Precision, Space, Tensors, quantized, shapes,
};
use crate::sim::FindingKind;
use crate::{Distribution, ReadError, Tolerance, device_names, running};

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
    /// Whether it is the kernel on this very device.
    pub fn is_device(&self, client: &Client) -> bool {
        matches!(self, Self::Device(own) if own.service_id() == client.service_id())
    }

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
    /// A launcher whose own operations give the values and their bounds, in place of `reference`.
    pub reference_kernel: Option<Launcher<'a>>,
    /// Some of what the reference returns has no bound.
    pub is_plain: bool,
    pub properties: Named<OfReals<'a, Result<(), Breach>>>,
    /// What should be independent draws, and from what.
    pub random: Named<OfReals<'a, (RealTensor, Distribution)>>,
    /// The findings that fail no case, each with its reason.
    pub allowed: Vec<(FindingKind, String)>,
    pub tolerance: Option<Tolerance>,
    pub accumulator: Option<Precision>,
    pub operand_precision: Option<Precision>,
}

impl Oracles<'_> {
    /// Whether there is no reference, property or distribution, so that only a peer can judge.
    pub fn is_empty(&self) -> bool {
        !self.has_reference() && self.properties.is_empty() && self.random.is_empty()
    }

    pub fn has_reference(&self) -> bool {
        self.reference.is_some() || self.reference_kernel.is_some()
    }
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
    /// Devices on which it is known to fail, each with the reason.
    pub known_failures: Named<String>,
    pub cases: Option<usize>,
    /// It fails if a branch or a guard is unreached.
    pub requires_coverage: bool,
    /// The test itself has asked for its mutants.
    pub wants_mutants: bool,
    /// The names of mutants and of unreached branches that do not count, each with the reason.
    pub dismissed: Named<String>,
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
            known_failures: Vec::new(),
            cases: None,
            requires_coverage: false,
            wants_mutants: false,
            dismissed: Vec::new(),
            kernel: None,
            peers: Vec::new(),
            oracles: Oracles::default(),
        }
    }

    /// Settles the defaults that depend on the rest. A fixed tolerance means little on extreme
    /// values, and without a reference nothing tells when they overflow.
    pub fn finished(mut self) -> Self {
        use Values::*;
        shapes::settle(&mut self.space);
        quantized::settle(&mut self.space);
        // Indices in a float would be fractions.
        if self.space.dtypes.iter().any(|dtype| matches!(dtype, ElemType::Float(_))) {
            let indices = self.space.operands.iter_mut().filter(|(_, it)| it.operand.holds_indices);
            indices.for_each(|(_, it)| _ = it.operand.dtype.get_or_insert(crate::dtype::U32));
        }
        self.needs.extend(self.space.need_of_planes());
        let (space, has_reference) = (&self.space, self.oracles.has_reference());
        let has_tolerance = self.oracles.tolerance.is_some()
            || space.operands.iter().any(|(_, each)| each.operand.tolerance.is_some());
        let is_derived = has_reference && !has_tolerance;
        let swept = space.operands.iter().filter(|(_, each)| each.is_swept());
        let dtypes = swept
            .flat_map(|(_, each)| each.operand.dtype.map_or(space.dtypes.clone(), |own| vec![own]));
        let (floats, integers): (Vec<_>, Vec<_>) =
            dtypes.partition(|dtype| matches!(dtype, ElemType::Float(_)));
        let is_default = |values: &Values| match values {
            Integers | Uniform | Normal | Positive | Negative | Zeros | ZeroBlocks | Halves => true,
            // A norm magnifies the rounding of a level row's mean, past any fixed tolerance.
            EqualBlocks => !has_tolerance,
            AllBits => has_reference && !integers.is_empty(),
            // Only a derived bound allows for flushing them.
            Subnormal => is_derived && !self.oracles.is_plain && !floats.is_empty(),
            _ => is_derived,
        };
        if !self.has_own_values {
            self.space.values = Values::ALL.iter().copied().filter(is_default).collect();
        }
        self
    }
}
