//! Runs a launcher on the simulator, and follows its floats in f64.

use cubecl::client::Client;
use cubecl::std::tensor::TensorHandle;
use ruda_test_cubecl_host as host;
use ruda_test_sim::{Followed, Follower, Origin};
use ruda_test_tensor::reference::{Real, RealTensor};
use ruda_test_tensor::{Arithmetic, Format, Layout, oracle};

use super::declaration::{Expected, Launcher, Oracles};
use super::defect::{Defect, FailureKind, catch_panic};
use super::inputs::{Inputs, Slot};
use super::launch::{Made, Stop, launch};
use crate::{HostData, running};

/// What following a launcher has shown.
pub(super) struct Following {
    /// Each output as it was read, and what is known of its elements.
    pub outputs: Vec<(HostData, Vec<Followed>)>,
    pub follower: Follower,
    /// A hash of its launches, if it made any.
    pub launches: Option<u64>,
}

/// `None` if the launcher does not give its outputs. Operations are bounded in `arithmetic`.
pub(super) fn follow(
    inputs: &Inputs,
    client: &Client,
    launcher: &Launcher,
    arithmetic: Arithmetic,
) -> Option<Following> {
    let run = || {
        let made = Made::new(inputs, client);
        let origin = |(at, slot): (usize, &Slot)| {
            slot.data.as_ref()?;
            let origin =
                if slot.is_derived { Origin::Derived } else { Origin::Input(at.try_into().ok()?) };
            Some((host::locate(&made.given[&slot.name].handle).0, origin))
        };
        let follower =
            Follower::new(arithmetic, inputs.slots.iter().enumerate().filter_map(origin));
        let launch = || host::watch(client, || (launcher.launch)(client, &made.given));
        let ((returned, watched), mut follower) = host::hooked(client, follower, launch);
        let returned = returned.ok()?;
        if made.given.has_given_host.get() {
            follower.lose_all();
        }
        let output = |(number, slot): (usize, &Slot)| {
            let tensor = returned.get(number).unwrap_or(&made.given[&slot.name]);
            Some((HostData::download(client, tensor).ok()?, followed_elements(&follower, tensor)?))
        };
        let outputs = inputs.outputs().enumerate().map(output).collect::<Option<_>>()?;
        Some(Following { outputs, follower, launches: watched?.launches })
    };
    running::aside(|| catch_panic(run)).ok()?
}

fn followed_elements(follower: &Follower, tensor: &TensorHandle) -> Option<Vec<Followed>> {
    let ((buffer, start), size) = (host::locate(&tensor.handle), tensor.dtype.size());
    let (layout, mut bytes) = (Layout::new(tensor.shape(), tensor.strides()).ok()?, Vec::new());
    layout.for_each_place(|place| bytes.push(start + place * size));
    Some(follower.scalars(buffer, &bytes, size))
}

/// The outputs of a launcher, each element with the bound of the operations that gave it, and a hash of its launches.
pub(super) fn as_reference(
    (inputs, oracles): (&Inputs, &Oracles),
    client: &Client,
    launcher: &Launcher,
    arithmetic: Arithmetic,
) -> Result<(Vec<Expected>, Option<u64>), Defect> {
    let Some(Following { outputs, launches, .. }) = follow(inputs, client, launcher, arithmetic)
    else {
        let unbounded = |slot: &Slot| {
            let free = |_: &[usize]| Real::from(0.0).allowing(f64::INFINITY);
            Expected::Bounded(RealTensor::from_fn(slot.form.unpacked().0, free))
        };
        // Following failed, and a plain launch says why. If the simulator only refuses the launcher, no element has a bound.
        return match running::aside(|| launch((inputs, &[]), client, launcher)) {
            Err(Stop::Failed(Defect { text, .. })) => Err(Defect::new(
                FailureKind::ReferencePanic,
                format_args!("the reference kernel fails: {text}"),
            )),
            _ => Ok((inputs.outputs().map(unbounded).collect(), None)),
        };
    };
    let expected = |((host, followed), slot): ((HostData, Vec<Followed>), &Slot)| {
        let has_tolerance = slot.tolerance(oracles).is_some();
        let element = |(followed, value)| {
            let exact = oracle::number(value, Format::of(host.0.dtype()), arithmetic);
            match followed {
                // The output's own rounding is allowed for when it is judged.
                Followed::Computed { real, rounding, .. }
                    if let Some(own) = Format::of(host.0.dtype()) =>
                {
                    rounding.filter(|it| it.0 != own).map_or(real, |it| oracle::rounded(real, it.0))
                }
                Followed::Untouched if inputs.slots[slot.owner].data.is_none() => Real::UNWRITTEN,
                Followed::Untouched | Followed::Exact => exact,
                _ if has_tolerance => exact,
                _ => exact.allowing(f64::INFINITY),
            }
        };
        let elements = followed.into_iter().zip(host.0.to_f64()).map(element).collect();
        Expected::Bounded(RealTensor::from_vec(host.shape(), elements))
    };
    Ok((outputs.into_iter().zip(inputs.outputs()).map(expected).collect(), launches))
}
