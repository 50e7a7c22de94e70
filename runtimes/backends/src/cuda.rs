//! Launches CUDA C++ and PTX, on the simulator or on a card.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

use cubecl::prelude::*;
use parking_lot::Mutex;
use ruda_test_cubecl_host::{self as host, Carrying, Ptx};
use ruda_test_nvidia::{Architecture, Nvrtc, Request};
use ruda_test_ptx::{Error, Files, Module, Plan, Signature};
use ruda_test_sim::Failure;

use crate::Language;
use crate::source::{Arguments, Code, SourceError, send};

/// Later cards have instructions that the simulator does not run, and libraries use those where they can.
const SIMULATED: Architecture = Architecture::Virtual(80);

/// A source, as it has been compiled and read. Its kernels share that.
pub(crate) struct Built {
    pub module: Arc<Module>,
    /// Empty unless it was compiled for a card.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub cubin: Vec<u8>,
    instance: Option<String>,
    /// By the name that the user gave.
    kernels: Mutex<HashMap<Arc<str>, Arc<Known>>>,
}

/// One kernel of such a source.
pub(crate) struct Known {
    /// Its name in the PTX.
    pub name: String,
    pub signature: Signature,
    files: Files,
    /// What CubeCL is told, by plan.
    sent: Mutex<HashMap<Plan, Code>>,
    #[cfg(feature = "cuda")]
    pub loaded: crate::card::Loaded,
}

fn files(code: &Code) -> Files {
    match code.language {
        Language::CudaCpp => Files {
            name: code.file.clone().unwrap_or_else(|| "kernel.cu".into()),
            source: Some(code.text.clone()),
        },
        _ => Files { name: code.file.clone().unwrap_or_else(|| "ptx".into()), source: None },
    }
}

fn is_an_instance(code: &Code) -> bool {
    code.language == Language::CudaCpp && code.entry.contains('<')
}

fn build(code: &Code, architecture: Architecture) -> Result<Built, Error> {
    let (text, cubin, instance) = match code.language {
        Language::CudaCpp => {
            let (file, instance) = (files(code).name, is_an_instance(code).then_some(&*code.entry));
            let request = Request {
                source: &code.text,
                file: &file,
                instance,
                defines: &code.defines,
                include_paths: &code.include_paths,
                is_optimized: code.is_optimized,
                architecture,
            };
            let compiled =
                Nvrtc::get().map_err(String::from).and_then(|nvrtc| nvrtc.compile(&request));
            let advice = match code.text.contains("<<<") {
                true => {
                    "\nNVRTC compiles no host code; leave that out, or give `SourceKernel::ptx` what `nvcc -ptx` makes"
                }
                false => "",
            };
            let compiled = compiled
                .map_err(|log| Error::Invalid(format!("it does not compile:\n{log}{advice}")))?;
            (compiled.ptx.into(), compiled.cubin, compiled.instance)
        }
        _ => (code.text.clone(), Vec::new(), None),
    };
    Ok(Built { module: Module::new(text)?.into(), cubin, instance, kernels: Mutex::default() })
}

/// A test builds its `SourceKernel` anew for each launch, so only the process can remember what has been compiled.
fn built(code: &Code, architecture: Architecture) -> Result<Arc<Built>, Error> {
    type Slot = Arc<OnceLock<Result<Arc<Built>, Error>>>;
    static BUILT: LazyLock<Mutex<HashMap<(Code, Architecture), Slot>>> =
        LazyLock::new(Mutex::default);
    let entry = if is_an_instance(code) { code.entry.clone() } else { "".into() };
    let source =
        Code { entry, cube_dim: CubeDim::new_single(), dynamic_shared_bytes: 0, ..code.clone() };
    let slot = BUILT.lock().entry((source, architecture)).or_default().clone();
    slot.get_or_init(|| build(code, architecture).map(Arc::new)).clone()
}

impl Built {
    fn kernel(&self, code: &Code) -> Result<Arc<Known>, Error> {
        if let Some(known) = self.kernels.lock().get(&code.entry) {
            return Ok(known.clone());
        }
        let with_advice =
            |error| match code.language == Language::CudaCpp && code.text.contains("template") {
                true => Error::Invalid(format!(
                    "{error}; a template needs its arguments, as in `{}<float>`",
                    code.entry
                )),
                false => error,
            };
        let name = self.instance.as_deref().unwrap_or(&code.entry);
        let (entry, files) = (self.module.entry(name).map_err(with_advice)?, files(code));
        let known = Known {
            name: entry.name().into(),
            signature: Signature::new(entry, &files),
            files,
            sent: Mutex::default(),
            #[cfg(feature = "cuda")]
            loaded: Default::default(),
        };
        Ok(self.kernels.lock().entry(code.entry.clone()).or_insert(known.into()).clone())
    }
}

pub(crate) fn launch(
    code: &Code,
    arguments: &Arguments,
    client: &Client,
    cubes: CubeCount,
) -> Result<(), SourceError> {
    let error = |error: Error| {
        let failure = Failure::untranslated(&code.title(), error);
        if failure.is_refusal() {
            SourceError::Refused(failure.to_string())
        } else {
            SourceError::Wrong(failure.to_string())
        }
    };
    #[cfg(feature = "cuda")]
    let card = (!host::is_simulated(client))
        .then(|| crate::card::Card::of(client))
        .transpose()
        .map_err(error)?;
    #[cfg(feature = "cuda")]
    let architecture = card.as_ref().map_or(SIMULATED, |card| card.architecture);
    #[cfg(not(feature = "cuda"))]
    let architecture = Some(SIMULATED)
        .filter(|_| host::is_simulated(client))
        .ok_or_else(|| error(Error::Refused("a card needs `--features runtime/cuda`".into())))?;

    let built = built(code, architecture).map_err(error)?;
    let known = built.kernel(code).map_err(error)?;
    let (x, y, z) = (code.cube_dim.x, code.cube_dim.y, code.cube_dim.z);
    let mut plan = Plan {
        cube_dim: [x, y, z],
        dynamic_shared_bytes: code.dynamic_shared_bytes,
        ..Plan::default()
    };
    let block =
        known.signature.fit(&arguments.given, &mut plan).map_err(Error::Invalid).map_err(error)?;
    #[cfg(feature = "cuda")]
    if let Some(card) = card {
        return card
            .launch((code, &built, &known), (arguments, &plan, &block), client, cubes)
            .map_err(error);
    }

    // CubeCL hashes what it is told at each launch, so that is a number in place of the text.
    static VARIANTS: AtomicU64 = AtomicU64::new(0);
    let stand_in = || {
        Code::new(
            Language::Ptx,
            &VARIANTS.fetch_add(1, Relaxed).to_string(),
            &code.entry,
            code.cube_dim,
        )
    };
    let kernel = Box::new(known.sent.lock().entry(plan.clone()).or_insert_with(stand_in).clone());
    let load = Ptx {
        module: built.module.clone(),
        entry: known.name.clone(),
        plan,
        files: known.files.clone(),
    };
    send(client, (Box::new(Carrying { kernel, load }), cubes), arguments.tensors.clone(), &block);
    Ok(())
}
