//! Runs a launcher on one case's inputs, and reads back all that it touched.

use std::collections::BTreeMap;

use cubecl::CompilationError;
use cubecl::client::Client;
use cubecl::server::{LaunchError, ServerError};
use cubecl::std::tensor::TensorHandle;
use ruda_test_cubecl_host as host;
use ruda_test_sim::{Cause, Coverage, Recording, Watched};
use ruda_test_tensor::never_written;
use ruda_test_tensor::oracle::Duty;

use super::declaration::{Launcher, LayoutChoice, Tensors};
use super::defect::{Defect, FailureKind, catch_panic};
use super::inputs::{Inputs, Slot};
use super::partial::{self, Start};
use crate::element::host_dtype;
use crate::explain::Provenance;
use crate::input::poison_free_memory;
use crate::read_error::cause;
use crate::{
    DataKind, HostData, ReadError, Refused, TestInput, TestTensor, Violation, lost, running,
};

/// What a launcher did with one case.
pub(super) struct Launched {
    /// In the order declared.
    pub outputs: Vec<HostData>,
    /// The outputs as they were read. In `outputs`, the elements that the reference gives no value are blanked.
    pub whole: Vec<HostData>,
    /// A write that should not have been made, or one that is missing.
    pub violation: Option<Defect>,
    pub cubes: Cubes,
    pub reach: Reach,
}

/// Which code a launcher reached.
#[derive(Default)]
pub(super) struct Reach {
    /// The coverage of its kernels, on the simulator.
    pub coverage: Coverage,
    /// The paths that it has named, and whether it took each.
    pub paths: BTreeMap<String, bool>,
    /// It has asked for a tensor on the host, where no float can be followed.
    pub uses_host: bool,
}

/// Whether a launcher ran any cube.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Cubes {
    /// A real device does not say.
    Unknown,
    None,
    /// With a hash of its launches.
    Ran(u64),
}

/// Why a case has no outputs to judge.
pub(super) enum Stop {
    Refused(Refused),
    Failed(Defect),
}

impl From<Defect> for Stop {
    fn from(defect: Defect) -> Self {
        Self::Failed(defect)
    }
}

impl From<ReadError> for Stop {
    fn from(error: ReadError) -> Self {
        Self::Failed(match error {
            ReadError::DeviceLost(text) => Defect::new(FailureKind::DeviceLost, text),
            error => Defect::new(FailureKind::Launch, error),
        })
    }
}

/// The tensors of one case on a device.
pub(super) struct Made {
    /// By operand. One that is in place has none.
    made: Vec<Option<TestTensor>>,
    pub given: Tensors<TensorHandle>,
}

impl Made {
    pub fn new(inputs: &Inputs, client: &Client) -> Self {
        let make = |(at, slot): (usize, &Slot)| {
            let Slot { name, form, owner, poisoned, .. } = slot;
            let mut builder = TestInput::builder(client.clone(), &form.shape).name(name);
            builder = builder.dtype(form.dtype).stride(form.stride_on(client));
            if inputs.outputs().any(|output| output.owner == at) {
                builder = builder.in_place();
            }
            // A tensor owns the padding that CubeCL gave it. A view owns no gap.
            if form.layout == LayoutChoice::Pitched {
                builder = builder.allow_padding_writes();
            }
            let data = slot.stored().map_or(DataKind::Output, DataKind::Host);
            let tensor = (*owner == at).then(|| builder.data(data).generate_test_tensor())?;
            if !poisoned.is_empty() {
                tensor.describe(poisoned);
            }
            Some(tensor)
        };
        let made: Vec<Option<TestTensor>> = inputs.slots.iter().enumerate().map(make).collect();
        made.iter().flatten().for_each(|tensor| running::mark_read(&tensor.handle));
        let named = inputs.slots.iter().map(|slot| {
            let tensor = made[slot.owner].as_ref().expect("an input owns its memory");
            (slot.name.clone(), (tensor.handle.clone(), tensor.host.clone()))
        });
        Self { given: Tensors::new(&inputs.params, named), made }
    }
}

/// Runs a launcher again on the simulator, and gives one of its outputs as it was read, with what led to it.
pub(super) fn relaunch(
    inputs: &Inputs,
    client: &Client,
    launcher: &Launcher,
    output: usize,
) -> Option<(HostData, Provenance)> {
    let made = Made::new(inputs, client);
    let launch = || {
        let returned = host::watch(client, || (launcher.launch)(client, &made.given)).0.ok()?;
        let own = &made.given[&inputs.outputs().nth(output)?.name];
        let tensor = returned.get(output).unwrap_or(own).clone();
        Some((HostData::download(client, &tensor).ok()?, tensor))
    };
    let (result, launches) = host::hooked(client, Recording::default(), || catch_panic(launch));
    let (host, tensor) = result.ok()??;
    let mut provenance = Provenance::new(launches, &tensor);
    provenance.had_host = made.given.has_given_host.get();
    Some((host, provenance))
}

/// Only the simulator tells a missing feature from a kernel that does not compile.
fn is_missing_feature(error: &ServerError) -> bool {
    match error {
        ServerError::Unwritten { root, .. } => is_missing_feature(root),
        ServerError::Several { errors, .. } => {
            !errors.is_empty() && errors.iter().all(is_missing_feature)
        }
        ServerError::Launch(LaunchError::CompilationError(
            CompilationError::UnsupportedInstruction { .. },
        )) => true,
        _ => false,
    }
}

/// For each output, what to do with each element, unless all are to be written.
pub(super) type Duties = [Option<Vec<Duty>>];

pub(super) fn launch(
    (inputs, duties): (&Inputs, &Duties),
    client: &Client,
    launcher: &Launcher,
) -> Result<Launched, Stop> {
    if let Some(refused) = inputs.slots.iter().find_map(|slot| slot.form.refusal(client)) {
        return Err(Stop::Refused(refused));
    }
    catch_panic(|| run((inputs, duties), client, launcher))
        .map_err(|panic| Defect::new(FailureKind::Panic, format_args!("the launcher {panic}")))?
}

fn run(
    (inputs, duties): (&Inputs, &Duties),
    client: &Client,
    launcher: &Launcher,
) -> Result<Launched, Stop> {
    lost::enter(client)?;
    let Made { made, given } = Made::new(inputs, client);
    if launcher.returns_outputs && !host::is_simulated(client) {
        let length = |Slot { form, .. }: &Slot| Some((form.extent(), host_dtype(form.dtype).ok()?));
        poison_free_memory(client, &inputs.outputs().filter_map(length).collect::<Vec<_>>());
    }
    running::take_error();
    let (result, watched) = host::watch(client, || (launcher.launch)(client, &given));
    let launch_error = running::take_error();
    let cubes = watched
        .as_ref()
        .map_or(Cubes::Unknown, |seen| seen.launches.map_or(Cubes::None, Cubes::Ran));
    let Watched { coverage, fault, refusal, .. } = watched.unwrap_or_default();
    let reach =
        Reach { coverage, paths: given.paths.take(), uses_host: given.has_given_host.get() };

    // A launcher that gives up half way must not hide a fault in what it did launch.
    if let Some(fault) = fault {
        let kind = fault.finding().map_or(FailureKind::Launch, FailureKind::Finding);
        return Err(Defect::new(kind, fault).into());
    }
    let tensors = made.iter().flatten().map(|tensor| &tensor.handle).chain(result.iter().flatten());
    let handles = Vec::from_iter(tensors.map(|tensor| tensor.handle.clone()));
    let waited =
        || handles.iter().flat_map(|it| host::findings(client, it)).next().map(|it| it.kind);
    let returned = match (client.check(&handles), result) {
        (Err(error), _) if is_missing_feature(&error) => {
            return Err(Stop::Refused(Refused::new(cause(&error))));
        }
        (_, Err(error @ ReadError::DeviceLost(_))) => return Err(error.into()),
        // Some findings are raised only when their output is used, which is after the watch has ended.
        (Err(error), _) if let Some(finding) = waited() => {
            return Err(Defect::new(FailureKind::Finding(finding), cause(&error)).into());
        }
        (Err(error), _)
            if let Some(&Cause::PastLimit { limit, .. }) = refusal.as_ref().map(|it| &it.cause) =>
        {
            let defect = Defect::new(FailureKind::Launch, lost::blame(client, error));
            return Err(Defect { passed_limit: Some(limit), ..defect }.into());
        }
        (Err(error), _) => return Err(lost::blame(client, error).into()),
        (_, Err(ReadError::Refused(reason))) => return Err(Stop::Refused(Refused::new(reason))),
        (Ok(()), result) => result?,
    };
    let (given, declared) = (returned.len(), inputs.outputs().count());
    if launcher.returns_outputs && given != declared {
        let text = format!("the launcher returned {given} outputs, but {declared} are declared");
        return Err(Defect::new(FailureKind::Shape, text).into());
    }
    let (both, mut violation) = read_back((inputs, duties), client, &made, &returned)?;
    if let Some(defect) = violation.as_mut().filter(|it| it.kind == FailureKind::NeverWritten) {
        if let Some(error) = launch_error {
            defect.text += &format!("\nthe launcher dropped this error: {error}");
        } else if cubes == Cubes::None {
            defect.text += "\nno kernel ran: the launcher launched none, or only empty ones";
        }
    }
    let (outputs, whole) = both.into_iter().map(<[_; 2]>::into).unzip();
    Ok(Launched { outputs, whole, violation, cubes, reach })
}

fn violation_defect(name: &str, violations: Vec<Violation>) -> Option<Defect> {
    let (kind, element) = match violations.first()? {
        Violation::NeverWritten { first, .. } => {
            (FailureKind::NeverWritten, Some(Box::new((name.into(), first.clone()))))
        }
        Violation::InputChanged { .. } => (FailureKind::InputChanged, None),
        _ => (FailureKind::StrayWrite, None),
    };
    let error = ReadError::Violations { tensor: format!("`{name}`"), violations };
    Some(Defect { element, ..Defect::new(kind, error) })
}

/// Reads each output, both blanked and whole, and finds the first violation of any tensor. If the launcher `returned`
/// tensors, those are the outputs.
fn read_back(
    (inputs, duties): (&Inputs, &Duties),
    client: &Client,
    made: &[Option<TestTensor>],
    returned: &[TensorHandle],
) -> Result<(Vec<[HostData; 2]>, Option<Defect>), ReadError> {
    let (mut after, mut first) = (Vec::new(), None);
    let memory = |tensor: &TensorHandle| tensor.handle.memory.descriptor().id;
    let duties_of = |number: usize| duties.get(number).and_then(Option::as_deref);
    for (at, (slot, tensor)) in inputs.slots.iter().zip(made).enumerate() {
        let Some(tensor) = tensor else {
            after.push(None);
            continue;
        };
        let (host, mut violations) = tensor.inspect()?;
        let view = returned.iter().find(|view| memory(view) == memory(&tensor.handle));
        // An output that is not given back as it came may be left unused, or laid out anew.
        if !returned.is_empty() && view.is_none_or(|view| view.metadata != tensor.handle.metadata) {
            violations.retain(|violation| match violation {
                Violation::NeverWritten { .. } => false,
                Violation::InGap { .. } => view.is_none(),
                _ => true,
            });
        }
        let mut outputs = inputs.outputs().enumerate();
        if outputs.any(|(number, output)| output.owner == at && duties_of(number).is_some()) {
            violations.retain(|violation| !matches!(violation, Violation::NeverWritten { .. }));
        }
        first = first.or(violation_defect(&slot.name, violations));
        after.push(Some(host));
    }
    let mut outputs = Vec::new();
    for (number, slot) in inputs.outputs().enumerate() {
        let (own, given) =
            (made[slot.owner].as_ref().expect("an owner has a tensor"), returned.get(number));
        let unwritten = || {
            let tensor = given.unwrap_or(&own.handle);
            host::unwritten(client, &tensor.handle, tensor.dtype.size())
        };
        let mut host = match given {
            Some(tensor) => HostData::download(client, tensor)?,
            None => after[slot.owner].clone().expect("an owner has been read"),
        };
        let whole = host.clone();
        // An output of another shape or dtype than declared is reported later, when it is judged.
        let is_as_declared = host.shape() == slot.form.shape
            && host_dtype(slot.form.dtype).ok() == Some(host.0.dtype());
        if let Some(duties) =
            duties_of(number).filter(|duties| is_as_declared && duties.len() == host.len())
        {
            let is_own = given.is_none_or(|tensor| memory(tensor) == memory(&own.handle));
            let start = match unwritten() {
                _ if is_own && inputs.slots[slot.owner].data.is_some() => Start::Data(&own.host),
                Some(by_place) => Start::Known(by_place),
                None if is_own => Start::Poison,
                None => Start::Unknown,
            };
            let (blanked, defect) = partial::inspect(&slot.name, &host, start, duties);
            (host, first) = (blanked, first.or(defect));
        } else if given.is_some() {
            let missing = never_written(&host.0, unwritten().as_deref());
            first = first.or(violation_defect(&slot.name, Vec::from_iter(missing)));
        }
        outputs.push([host, whole].map(|host| match &slot.form.packed {
            Some((shape, packing)) if is_as_declared => HostData(packing.unpack(&host.0, shape)),
            _ => host,
        }));
    }
    Ok((outputs, first))
}
