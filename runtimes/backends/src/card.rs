//! Launches CUDA C++ and PTX on an NVIDIA card, in the context that holds CubeCL's memory.
//!
//! CubeCL takes no PTX, and keeps its streams to itself. So a launch waits for CubeCL's work, runs through the driver, and is waited for.

use std::collections::HashMap;

use cubecl::cuda::CudaRuntime;
use cubecl::prelude::*;
use cubecl_runtime::runtime::Runtime;
use parking_lot::Mutex;
use ruda_test_nvidia::{
    self as nvidia, Architecture, Attribute, Driver, DriverError, Function, Shape,
};
use ruda_test_ptx::{Error, Plan};

use crate::cuda::{Built, Known};
use crate::source::{Arguments, Code};

/// A kernel on each card that it has run on, by that card's index.
pub(crate) type Loaded = Mutex<HashMap<usize, Function>>;

pub(crate) struct Card {
    driver: Driver,
    card: nvidia::Card,
    index: usize,
    pub architecture: Architecture,
}

fn failed(error: impl ToString) -> Error {
    Error::Invalid(error.to_string())
}

impl Card {
    pub fn of(client: &Client) -> Result<Self, Error> {
        let (driver, index) =
            (Driver::open().map_err(failed)?, usize::from(client.service_id().device.index_id));
        let card = *driver
            .cards()
            .map_err(failed)?
            .get(index)
            .ok_or_else(|| failed("the driver does not list its card"))?;
        let [major, minor] = [Attribute::CapabilityMajor, Attribute::CapabilityMinor]
            .map(|it| driver.attribute(card, it).map_err(failed));
        Ok(Self { driver, card, index, architecture: Architecture::Card(10 * major? + minor?) })
    }

    pub fn launch(
        &self,
        (code, built, known): (&Code, &Built, &Known),
        (arguments, plan, block): (&Arguments, &Plan, &[u8]),
        client: &Client,
        cubes: CubeCount,
    ) -> Result<(), Error> {
        let grid: [u32; 3] = match cubes {
            CubeCount::Static(x, y, z) => [x, y, z],
            CubeCount::Dynamic(_) => {
                return Err(Error::Refused("on a card, its count of blocks must be static".into()));
            }
        };
        if grid.contains(&0) {
            return Ok(());
        }
        let resource = |handle: &_| {
            client.get_resource::<<CudaRuntime as Runtime>::Server>(Clone::clone(handle))
        };
        let resources = arguments
            .tensors
            .iter()
            .map(resource)
            .collect::<Result<Vec<_>, _>>()
            .map_err(failed)?;
        let block =
            plan.pointing(block, &Vec::from_iter(resources.iter().map(|it| it.resource().ptr)));
        cubecl::future::block_on(client.sync()).map_err(failed)?;
        let mut loaded = known.loaded.lock();
        let image = if built.cubin.is_empty() { code.text.as_bytes() } else { &built.cubin };
        let function = loaded
            .remove(&self.index)
            .map_or_else(|| Function::load(self.driver, self.card, image, &known.name), Ok);
        let shape = Shape {
            grid,
            block: plan.cube_dim,
            dynamic_shared_bytes: u32::try_from(plan.dynamic_shared_bytes).unwrap_or(u32::MAX),
        };
        let function = function.and_then(|function| function.run(shape, &block).map(|()| function));
        // A module's variables start anew at each launch, as they do on the simulator.
        let kept =
            Some(function.map_err(refusal_or_fault)?).filter(|_| !built.module.has_variables());
        loaded.extend(kept.map(|function| (self.index, function)));
        Ok(())
    }
}

fn refusal_or_fault(error: DriverError) -> Error {
    /// The statuses for a value that is out of range, and for a launch that needs more than the card has.
    const REFUSALS: [i32; 2] = [1, 701];
    match error {
        DriverError::Failed { call, status } if REFUSALS.contains(&status) => Error::Refused(
            format!("the card does not take this launch (`{call}` gives error {status})"),
        ),
        _ => failed(error),
    }
}
