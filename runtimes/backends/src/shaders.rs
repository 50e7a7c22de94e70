//! Launches hand-written WGSL, on the simulator or on wgpu.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl_runtime::memory_management::ManagedMemoryId;
use parking_lot::Mutex;
use ruda_test_cubecl_host::{self as host, Carrying, MAX_IMMEDIATE_BYTES};
use ruda_test_wgsl::{Access, Error, Plan, Shader, Source};

use crate::fit::{check_lengths, fit, plan};
use crate::source::{Argument, Arguments, Code, SourceError, send};
use crate::textures::fit_textures;
#[cfg(feature = "wgpu")]
use crate::wgpu_textures::{self, Given};

/// What is kept of a source between launches.
struct Known {
    shader: Result<Arc<Shader>, Error>,
    /// What CubeCL is given, by plan.
    sent: HashMap<Plan, Code>,
    /// The last tensors that were found to be apart, which a timed loop repeats.
    apart: Vec<ManagedMemoryId>,
    #[cfg(feature = "wgpu")]
    pipelines: wgpu_textures::Pipelines,
}

/// A source, and whether it is for the simulator.
type Key = (Code, bool);

fn read((code, is_simulated): &Key) -> Known {
    let overrides = code.overrides.iter().map(|(name, bits)| (name.clone(), f64::from_bits(*bits)));
    let new = if *is_simulated { Shader::to_simulate } else { Shader::new };
    let shader = new(Source {
        text: code.text.clone(),
        entry: code.entry.clone(),
        file: code.file.clone(),
        overrides: overrides.collect(),
        zeroes_workgroup_memory: code.zeroes_workgroup_memory,
    });
    Known {
        shader: shader.map(Arc::new),
        sent: HashMap::new(),
        apart: Vec::new(),
        #[cfg(feature = "wgpu")]
        pipelines: Default::default(),
    }
}

pub(crate) fn launch(
    code: &Code,
    arguments: &Arguments,
    client: &Client,
    cubes: CubeCount,
) -> Result<(), SourceError> {
    // A test builds its `SourceKernel` anew for each launch, so only the process can remember what has been parsed.
    static KNOWN: LazyLock<Mutex<HashMap<Key, Arc<Mutex<Known>>>>> = LazyLock::new(Mutex::default);
    let is_simulated = host::is_simulated(client);
    let key = (code.clone(), is_simulated);
    let all = || KNOWN.lock();
    let known = all().get(&key).cloned();
    let known = known.unwrap_or_else(|| {
        let new = Arc::new(Mutex::new(read(&key)));
        all().entry(key).or_insert(new).clone()
    });
    let mut known = known.lock();
    let titled = |why: String| format!("`{}`: {}", code.title(), why.trim_end());
    let (wrong, refused) =
        (|why| SourceError::Wrong(titled(why)), |why| SourceError::Refused(titled(why)));
    let error = |error| match error {
        Error::Unsupported(what) => SourceError::Wrong(format!(
            "[unsupported] in `{}`: a `SourceKernel` cannot run {what}. This is no fault of the shader.",
            code.title()
        )),
        Error::Refused(why) => refused(why),
        Error::Invalid(why) | Error::Missing(why) => wrong(why),
    };
    let shader = known.shader.clone().map_err(error)?;
    // wgpu is given an immediate as a buffer, and so would take any size. A profile has a limit of its own.
    if !is_simulated && shader.immediate_bytes() > MAX_IMMEDIATE_BYTES as usize {
        return Err(refused(format!(
            "{} bytes in an immediate are past WebGPU's limit of {MAX_IMMEDIATE_BYTES}",
            shader.immediate_bytes()
        )));
    }
    let (textures, samplers) = fit_textures(&shader, arguments).map_err(|error| match error {
        SourceError::Wrong(why) => wrong(why),
        SourceError::Refused(why) => refused(why),
    })?;
    let arguments = fit(&shader, arguments).map_err(wrong)?;
    check_apart(&shader, &arguments, client, &mut known.apart).map_err(wrong)?;
    if !matches!(cubes, CubeCount::Static(x, y, z) if [x, y, z].contains(&0)) {
        check_lengths(&shader, &arguments).map_err(refused)?;
    }

    #[cfg(feature = "wgpu")]
    if !is_simulated && !textures.is_empty() {
        let given = Given { buffers: &arguments, textures: &textures, samplers: &samplers, cubes };
        let result = wgpu_textures::launch(&shader, &mut known.pipelines, given, client);
        return result.map_err(|why| refused(why.to_string()));
    }

    let views = textures.iter().map(|texture| texture.view.clone()).collect();
    let plan = Plan { textures: views, samplers, ..plan(&shader, &arguments) };
    if !known.sent.contains_key(&plan) {
        let [x, y, z] = shader.cube_dim();
        let mut sent =
            Code { cube_dim: CubeDim::new_3d(x, y, z), plan: Some(plan.clone()), ..code.clone() };
        if !is_simulated && !textures.is_empty() {
            return Err(refused("textures on wgpu need the feature `runtime/wgpu`".into()));
        } else if !is_simulated {
            sent.text = ruda_test_wgsl::for_cubecl(&shader, &plan).map_err(error)?.into();
        }
        known.sent.insert(plan.clone(), sent);
    }
    let sent = known.sent[&plan].clone();
    drop(known);

    let (mut buffers, mut last) = (Vec::new(), Vec::new());
    for (at, argument) in arguments.into_iter().enumerate() {
        match argument {
            Argument::Tensor(tensor) => buffers.push(tensor),
            Argument::Bytes(bytes) if plan.bytes == Some(at) => last = bytes,
            // These bytes get a buffer of their own. In a pool, they could share one with a tensor that is written.
            Argument::Bytes(bytes) => buffers.push(
                client.memory_dedicated_allocation(bytes, |bytes| client.create_from_slice(&bytes)),
            ),
        }
    }
    buffers.extend(textures.into_iter().map(|texture| texture.handle));
    let kernel: Box<dyn CubeKernel> = Box::new(sent);
    let kernel =
        if is_simulated { Box::new(Carrying { kernel, load: (shader, plan) }) } else { kernel };
    send(client, (kernel, cubes), buffers, &last);
    Ok(())
}

/// wgpu cannot bind one buffer both read-only and writable.
fn check_apart(
    shader: &Shader,
    arguments: &[Argument],
    client: &Client,
    apart: &mut Vec<ManagedMemoryId>,
) -> Result<(), String> {
    let tensors =
        Vec::from_iter(shader.bindings.iter().zip(arguments).filter_map(|(binding, argument)| {
            let Argument::Tensor(tensor) = argument else { return None };
            Some((binding, tensor, tensor.memory.descriptor().id))
        }));
    let ids = Vec::from_iter(tensors.iter().map(|&(.., id)| id));
    let (written, read): (Vec<_>, Vec<_>) =
        tensors.into_iter().partition(|(binding, ..)| binding.access == Access::Write);
    for (binding, tensor, id) in read.into_iter().filter(|_| ids != *apart) {
        let is_pooled = |other| crate::is_wgpu(client) && share_a_buffer(client, [other, tensor]);
        if written.iter().any(|&(_, other, other_id)| other_id == id || is_pooled(other)) {
            let name = &binding.name;
            return Err(format!(
                "`{name}` shares its wgpu buffer with a tensor that is written, so it must be `read_write` too"
            ));
        }
    }
    *apart = ids;
    Ok(())
}

/// Whether two handles lie in one of wgpu's buffers, as those of one of CubeCL's pools can. It waits
/// for the device's thread.
#[cfg_attr(not(feature = "wgpu"), expect(unused_variables))]
fn share_a_buffer(client: &Client, handles: [&Handle; 2]) -> bool {
    #[cfg(feature = "wgpu")]
    {
        use cubecl::wgpu::{AutoCompiler, WgpuServer};
        let resources =
            handles.map(|handle| client.get_resource::<WgpuServer<AutoCompiler>>(handle.clone()));
        matches!(resources, [Ok(a), Ok(b)] if a.resource().buffer == b.resource().buffer)
    }
    #[cfg(not(feature = "wgpu"))]
    false
}
