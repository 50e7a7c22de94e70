//! NVIDIA's cards, through the driver.

use std::path::PathBuf;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::{DriverError, result, sys};
use ruda_test_tensor::DType;

use crate::{Adapter, Backend};

/// Where CubeCL looks for the toolkit, unless `CUDA_PATH` is set.
const TOOLKITS: [&str; 4] = ["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda", "/usr"];

fn describe(index: i32) -> Result<Adapter, DriverError> {
    let card = result::device::get(index)?;
    let get = |attribute| {
        // SAFETY: `card` came from `device::get`.
        unsafe { result::device::get_attribute(card, attribute) }.map(|value| value as u32)
    };
    let (major, minor) = (
        get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
        get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
    );
    Ok(Adapter {
        device: format!("cuda:{index}"),
        model: format!("{}, sm_{major}{minor}", result::device::get_name(card)?),
        dtypes: DType::ALL.into(),
        planes: Some([get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?; 2]),
        units: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        shared_bytes: Some(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?.into()),
        cube_count: Some([
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ]),
    })
}

fn cards() -> Result<Vec<Adapter>, String> {
    // SAFETY: it only loads NVIDIA's driver library, whose initialisers any CUDA program runs.
    if !unsafe { sys::is_culib_present() } {
        return Err("no driver: install NVIDIA's (libcuda)".into());
    }
    let cards =
        || result::init().and_then(|()| (0..result::device::get_count()?).map(describe).collect());
    cards().map_err(|error: DriverError| {
        format!("the driver gives {:?}: check the card with `nvidia-smi`", error.0)
    })
}

pub(crate) fn probe() -> Backend {
    let (adapters, mut advice) =
        cards().map_or_else(|problem| (Vec::new(), vec![problem]), |cards| (cards, Vec::new()));
    let roots = std::env::var_os("CUDA_PATH")
        .map_or(TOOLKITS.map(PathBuf::from).into(), |root| vec![root.into()]);
    if !roots.iter().any(|root: &PathBuf| root.join("nvvm/libdevice/libdevice.10.bc").is_file()) {
        advice.push("no libdevice, which `exp` and its like need: install the CUDA toolkit, or set CUDA_PATH".into());
    }
    Backend { name: "cuda", adapters, advice }
}
