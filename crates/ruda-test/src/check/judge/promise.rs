//! How well a device computes.
//!
//! WGSL promises a sine only to 2⁻¹¹, and nothing beyond ±π. Most devices do thousands of times better,
//! and a bound that wide hides real faults. So each wgpu device's sines are measured, once.

use std::f64::consts::PI;

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use cubecl_common::device::ServiceId;
use parking_lot::Mutex;
use ruda_test_tensor::{MEASURED_ANGLE, Promise};

use crate::dtype::F32;

/// Half of the angles lie evenly within ±π, and half evenly in log beyond.
const ANGLES: usize = 1 << 14;
const UNITS: usize = 64;

#[cube(launch)]
fn sines(angles: &[f32], results: &mut [f32]) {
    let angle = angles[ABSOLUTE_POS];
    results[2 * ABSOLUTE_POS] = angle.sin();
    results[2 * ABSOLUTE_POS + 1] = angle.cos();
}

/// Whether every error is within half of what is allowed on other devices.
fn has_good_sines(client: &Client) -> bool {
    let angle = |at: usize| {
        let share = (at / 4) as f64 / (ANGLES / 4 - 1) as f64;
        let size = if at % 4 < 2 { PI * share } else { PI * (MEASURED_ANGLE / PI).powf(share) };
        (if at.is_multiple_of(2) { size } else { -size }) as f32
    };
    let angles = Vec::from_iter((0..ANGLES).map(angle));
    let (input, output) =
        (client.create_from_slice(f32::as_bytes(&angles)), client.empty(8 * ANGLES));
    let [x, y] = [(input, ANGLES), (output.clone(), 2 * ANGLES)].map(|(handle, len)| {
        TensorHandle::new(handle, [len], [1], F32).binding().into_buffer_arg()
    });
    let cubes = CubeCount::new_1d((ANGLES / UNITS) as u32);
    sines::launch(client, cubes, CubeDim::new_1d(UNITS as u32), x, y);
    let Ok(bytes) = client.read_one(output) else { return false };
    angles.into_iter().map(f64::from).zip(f32::from_bytes(&bytes).chunks(2)).all(|(angle, got)| {
        let is_near = |got: f32, exact: f64| {
            let relative = f64::from(f32::EPSILON) * (exact.abs() + angle.abs() / 2.0);
            (f64::from(got) - exact).abs() <= 2f64.powi(-22) + relative
        };
        is_near(got[0], angle.sin()) && is_near(got[1], angle.cos())
    })
}

pub(in crate::check) fn promise(client: &Client) -> Promise {
    // A device is measured once, and all the tests of a process share it.
    static MEASURED: Mutex<Vec<(ServiceId, Promise)>> = Mutex::new(Vec::new());
    if !runtime::is_wgpu(client) {
        return if matches!(client.name(), "cuda" | "hip") {
            Promise::Card
        } else {
            Promise::Nearest
        };
    }
    let mut measured = MEASURED.lock();
    if let Some(&(_, promise)) = measured.iter().find(|(device, _)| *device == client.service_id())
    {
        return promise;
    }
    let promise = if has_good_sines(client) { Promise::WgslWithGoodSines } else { Promise::Wgsl };
    measured.push((client.service_id(), promise));
    promise
}

/// Whether a device may have AMD's gfx11 matrix units. Only CUDA's are known to be exact on small whole numbers.
pub(in crate::check) fn has_inexact_matrices(client: &Client) -> bool {
    let matmul = &client.properties().features.matmul;
    (client.name() == "hip" || runtime::is_wgpu(client))
        && !(matmul.cmma.is_empty() && matmul.mma.is_empty())
}
