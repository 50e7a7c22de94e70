//! A compute pipeline: its shader, and a kernel for each set of textures and samplers that it has been given.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use ruda_test_sim::engine::language::Translation;
use ruda_test_sim::{Device, Failure, GENERATED_SUFFIX, Kernel, guarded};
use ruda_test_wgsl::{Author, Error, Offer, Plan, Shader, Source, Wgsl, translate};
use ruda_test_wire as wire;

/// The pipelines that are kept after their last use, for programs that make the same one for each dispatch.
const KEPT_PIPELINES: usize = 64;
/// The kernels of one pipeline. A program may bind textures of ever new sizes.
const KEPT_KERNELS: usize = 64;
const CUBECL_HASH_DIGITS: usize = 8;

pub(crate) struct Pipeline {
    given: wire::Shader,
    /// Such as `blur.wgsl:main`.
    pub title: String,
    pub shader: Result<Shader, Failure>,
    /// Whether the simulator's naga rejects a text that the program's naga has taken.
    pub is_unreadable: bool,
    kernels: RefCell<HashMap<Plan, Result<Arc<Kernel>, Failure>>>,
}

/// The kernel's name, if CubeCL has generated this shader. CubeCL calls both a module and its entry point by that name and a hash.
fn cubecl_kernel(wire::Shader { label, entry, .. }: &wire::Shader) -> Option<&str> {
    let (kernel, end) = label.rsplit_once('_').filter(|_| label == entry)?;
    (end.len() == CUBECL_HASH_DIGITS && end.chars().all(|it| it.is_ascii_hexdigit()))
        .then_some(kernel)
}

/// What messages and allowances call a shader's text.
fn file(shader: &wire::Shader) -> String {
    let generated = cubecl_kernel(shader).or(shader.is_generated.then_some(&shader.label));
    generated.map_or(shader.label.clone(), |name| format!("{name}{GENERATED_SUFFIX}"))
}

impl Pipeline {
    pub fn new(given: wire::Shader) -> Self {
        let source = Source {
            text: given.text.as_str().into(),
            entry: given.entry.as_str().into(),
            file: Some(file(&given).into()),
            overrides: given.overrides.iter().map(|each| (each.name.clone(), each.value)).collect(),
            zeroes_workgroup_memory: given.zeroes_workgroup_memory,
        };
        let (title, mut is_unreadable) = (source.title(), false);
        let shader = guarded("the simulator", &title, || {
            Shader::to_simulate(source).map_err(|error| {
                is_unreadable = matches!(error, Error::Invalid(_));
                untranslated(&title, error)
            })
        });
        Self { given, title, shader, is_unreadable, kernels: RefCell::default() }
    }

    /// The kernel for a plan of this pipeline's `shader`.
    pub fn kernel(
        &self,
        shader: &Shader,
        plan: &Plan,
        device: &Device,
    ) -> Result<Arc<Kernel>, Failure> {
        let mut kernels = self.kernels.borrow_mut();
        if !kernels.contains_key(plan) {
            if kernels.len() == KEPT_KERNELS {
                kernels.clear();
            }
            let load = || {
                device.check_cube(
                    (&self.title, &Wgsl),
                    shader.cube_dim(),
                    shader.shared_bytes(),
                )?;
                // A native build of CubeCL declares its inputs writable too, and its build for a browser does not. So two
                // inputs that overlap here would be no fault there.
                let is_native = device.gpu.vendor.is_some() || cubecl_kernel(&self.given).is_some();
                let translation = translate(
                    shader,
                    plan,
                    &Offer::behind_wgpu(&device.name, is_native),
                    Author::Person,
                );
                let translation = translation.map_err(|error| untranslated(&self.title, error))?;
                // Most entry points of a program are called `main`, so a finding has the label too.
                device.load(Translation { name: self.title.clone(), ..translation })
            };
            kernels.insert(plan.clone(), guarded("the simulator", &self.title, load));
        }
        kernels[plan].clone().map_err(|failure| failure.again())
    }
}

/// wgpu has accepted the shader, so whatever the simulator finds invalid is a limit of its own.
fn untranslated(title: &str, error: Error) -> Failure {
    match error {
        Error::Invalid(why) => Failure::untranslated(
            title,
            Error::Unsupported(format!("this shader: {}", why.trim_end())),
        ),
        error => Failure::untranslated(title, error),
    }
}

/// The pipelines that were made last, latest last.
#[derive(Default)]
pub(crate) struct Recent(Vec<Rc<Pipeline>>);

impl Recent {
    pub fn load(&mut self, shader: wire::Shader) -> Rc<Pipeline> {
        let known =
            self.0.iter().position(|known| known.given == shader).map(|at| self.0.remove(at));
        let pipeline = known.unwrap_or_else(|| Rc::new(Pipeline::new(shader)));
        self.0.drain(..(self.0.len() + 1).saturating_sub(KEPT_PIPELINES));
        self.0.push(pipeline.clone());
        pipeline
    }
}
