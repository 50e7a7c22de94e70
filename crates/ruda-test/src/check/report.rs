//! A check's failure, as data and as text.

use std::fmt;
use std::path::PathBuf;

use ruda_test_tensor::{DrawOptions, Tensor, TensorFilter, diagnose, draw, draw_diff};

use super::case::Case;
use super::layout::LayoutChoice;
use super::plan::Plan;
use super::{Pattern, Summary, Tensors, line};
use crate::reference::RealTensor;
use crate::running::Diff;
use crate::sim::FindingKind;
use crate::{Config, DeviceName, terminal};

/// An input of at most this many elements is drawn.
const DRAWN_INPUT: usize = 32;
/// The values that fit a line.
const DRAWN_COLUMNS: usize = 8;

/// How a case failed. Shrinking keeps it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FailureKind {
    /// An output differs from the reference.
    WrongValues,
    /// Part of an output was never written.
    NeverWritten,
    /// A write landed in a gap or a guard.
    StrayWrite,
    /// An input changed.
    InputChanged,
    /// A property does not hold.
    Property,
    /// Two kernels, devices or runs differ.
    Disagreement,
    /// The simulator found a fault.
    Finding(FindingKind),
    /// The launcher returned an error, or the launch failed: it passed a limit, or did not compile.
    Launch,
    /// The device was lost, as after an illegal access. Nothing more can run on it, so the case is
    /// not shrunk.
    DeviceLost,
    /// The launcher panicked.
    Panic,
    /// The reference or a generator panicked.
    ReferencePanic,
    /// The launcher or the reference returned something other than the declared outputs.
    Shape,
}

impl FailureKind {
    /// Whether the policy judges it as wrong values. The rest fail under every policy.
    pub(super) fn is_wrong_result(self) -> bool {
        use FailureKind::*;
        matches!(
            self,
            WrongValues | NeverWritten | StrayWrite | InputChanged | Property | Disagreement
        )
    }
}

/// What is wrong with one case.
#[derive(Clone)]
pub(super) struct Defect {
    pub kind: FailureKind,
    pub text: String,
    pub diff: Option<Diff>,
}

impl Defect {
    pub fn new(kind: FailureKind, text: String) -> Self {
        Self { kind, text, diff: None }
    }

    pub fn patterns(&self) -> Vec<Pattern> {
        self.diff
            .as_ref()
            .map_or(Vec::new(), |diff| diagnose(&diff.got, &diff.expected, &diff.tolerance))
    }
}

/// Why a check did not pass. Its `Debug` is its message, so `unwrap` reads well.
#[derive(Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// A case failed.
    #[error("{0}")]
    Failed(Box<CheckFailure>),
    /// Every case was refused or vacuous, or there was none.
    #[error("{0}")]
    NothingRan(Box<Summary>),
    /// No device has what the check requires.
    #[error("{0}")]
    NotRun(String),
    /// Another test has broken the device, or may have. This names it.
    #[error("{0}")]
    DeviceLost(String),
    /// The check is declared wrongly, or its saved cases or the case to replay cannot be read.
    #[error("{0}")]
    Invalid(String),
}

impl fmt::Debug for CheckError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The smallest case that fails. It displays as the whole report.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CheckFailure {
    /// How it fails.
    pub kind: FailureKind,
    /// The case, as it is saved.
    pub case: String,
    /// The size of each of its dims.
    pub dims: Vec<(String, usize)>,
    /// The patterns that fit its wrong elements, or those of the first case that failed.
    pub patterns: Vec<Pattern>,
    /// The shell command that runs it alone.
    pub replay: String,
    /// The file that this run saved it in, if it did.
    pub saved_in: Option<PathBuf>,
    pub(super) report: String,
}

impl fmt::Display for CheckFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl Case {
    /// Its settings, dtype and device.
    pub(super) fn brief(&self, plan: &Plan) -> String {
        [self.settings(plan), vec![format!("in {} on {}", self.dtype, self.device.name)]]
            .concat()
            .join(" ")
    }

    /// A line for each operand.
    pub(super) fn describe(&self, plan: &Plan) -> Vec<String> {
        let params = self.params(plan);
        let operand = |(at, (name, declared)): (usize, &(String, super::plan::Declared))| {
            let (choice, shape, dtype) =
                (self.operands[at], Self::shape_of(plan, &params, at), self.dtype_of(plan, at));
            let mut parts = vec![format!("  {name}: {dtype} {shape:?}"), choice.layout.to_string()];
            if !matches!(
                choice.layout,
                LayoutChoice::Contiguous | LayoutChoice::Offset | LayoutChoice::InPlace
            ) {
                let strides = choice
                    .layout
                    .strides(&shape, dtype.size(), &self.device.client)
                    .strides(&shape);
                parts[1] += &format!(" with strides {:?}", strides.unwrap_or_default());
            }
            let scaled = if self.smaller > 0 { ", scaled down" } else { "" };
            parts.extend(
                declared
                    .is_swept()
                    .then(|| format!("values: {}{scaled}", line::values_name(choice.values))),
            );
            parts.extend(choice.special.map(line::special_name));
            parts.join(", ")
        };
        plan.operands.iter().enumerate().map(operand).collect()
    }
}

/// The small inputs of a case, and its diff.
pub(super) fn drawings(
    inputs: Option<&Tensors<RealTensor>>,
    defect: &Defect,
    config: &Config,
) -> String {
    let columns = |tensor: &Tensor| tensor.shape().last().copied().unwrap_or(1);
    let mut options = config.print.options(terminal::has_color());
    options.show_expected |=
        defect.diff.as_ref().is_some_and(|diff| columns(&diff.got) <= DRAWN_COLUMNS / 2);
    let plain = DrawOptions { filter: TensorFilter::default(), ..options.clone() };
    let shows_values = defect.diff.is_some() || defect.kind == FailureKind::Property;
    let inputs = inputs.iter().flat_map(|inputs| &inputs.tensors).filter(|(_, (_, host))| {
        shows_values && host.len() <= DRAWN_INPUT && columns(&host.0) <= DRAWN_COLUMNS
    });
    let diff = defect.diff.iter().filter_map(|Diff { name, got, expected, tolerance, .. }| {
        let label = format!("{name}{}", if options.show_expected { ", got/expected" } else { "" });
        let draw = |options| {
            draw_diff(&label, got, expected, tolerance, &TensorFilter::default(), options)
        };
        draw(&options).or_else(|| draw(&plain))
    });
    inputs.filter_map(|(name, (_, host))| draw(name, &host.0, &plain)).chain(diff).collect()
}

/// The command that runs one case of the running test.
pub(super) fn replay_command(plan: &Plan, case: &Case, config: &Config) -> String {
    let quoted = |text: &str| shlex::try_quote(text).map_or_else(|_| text.into(), String::from);
    let mut words =
        vec![format!("RUDA_TEST_REPLAY={}", quoted(&format!("{} {}", plan.name, case.line(plan))))];
    words.extend((config.sim.seed != 0).then(|| format!("RUDA_TEST_SIM_SEED={}", config.sim.seed)));
    let targets: Vec<String> = config.sim.compile_for.iter().map(ToString::to_string).collect();
    words.extend(
        (!targets.is_empty()).then(|| {
            format!("RUDA_TEST_DEVICE=sim RUDA_TEST_SIM_COMPILE_FOR={}", targets.join(","))
        }),
    );
    words.push("cargo test".into());
    words.extend(std::env::var("CARGO_PKG_NAME").map(|package| format!("-p {}", quoted(&package))));
    let backends = [
        (
            if runtime::has_nvrtc() { "cuda-cpp" } else { "cuda" },
            DeviceName::Cuda(0),
            cfg!(feature = "cuda"),
        ),
        ("hip", DeviceName::Hip(0), cfg!(feature = "hip")),
        ("wgpu", DeviceName::Wgpu(None), cfg!(feature = "wgpu")),
        ("cpu", DeviceName::Cpu, cfg!(feature = "cpu")),
    ];
    let feature = |(name, _, is_ours): (_, _, bool)| {
        format!("{}/{name}", if is_ours { "ruda-test" } else { "runtime" })
    };
    let features: Vec<String> =
        backends.into_iter().filter(|(_, device, _)| device.is_enabled()).map(feature).collect();
    words.extend((!features.is_empty()).then(|| format!("--features {}", features.join(","))));
    let thread = std::thread::current();
    words.extend(
        thread
            .name()
            .filter(|&test| test != "main")
            .map(|test| format!("-- --exact {} --include-ignored", quoted(test))),
    );
    words.join(" ")
}
