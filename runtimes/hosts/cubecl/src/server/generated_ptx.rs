//! The PTX that CubeCL's own compiler makes of a kernel, launched as CubeCL's CUDA runtime launches it.

use ruda_test_cubecl::MetadataLayout;
use ruda_test_ptx::{Error, Files, Lowered, Module, Plan, Signature, translate};
use ruda_test_sim::engine::program::{Atomic, AtomicOp, Instr, Op};
use ruda_test_sim::{
    Binding, Buffer, BufferId, Context, Device, Failure, GENERATED_SUFFIX, Launch, Ran, Target,
};

use super::compiled::{Packing, Runnable};
use super::ptx::Parameters;
use super::second_opinion::library_call;

/// The number of the buffer that holds a launch's bytes. No handle has it, and no variable of a module.
const LAUNCH_BYTES: BufferId = BufferId(usize::MAX / 2);

/// Where a kernel takes CubeCL's bytes, after a pointer for each buffer. Since sm_70 it takes their start by value, and only
/// shapes and strides through one more pointer. Before that, it takes a pointer to them all.
pub(super) struct Convention {
    parameters: Parameters,
    /// The bytes of all its parameters, and the first of those that it takes by value.
    bytes: usize,
    by_value: usize,
    /// The first byte that it takes through a pointer, if it has that.
    in_memory: Option<usize>,
}

/// One kernel's PTX, and the same kernel from its IR.
pub(super) struct Generated<'a> {
    pub name: &'a str,
    pub target: Target,
    pub text: &'a [u8],
    pub shared_bytes: usize,
    pub as_ir: (&'a Runnable, MetadataLayout),
}

impl Generated<'_> {
    /// If it is to give the `same_bytes` as the IR, an `fma` that CubeCL has made of `a * b + c` rounds twice.
    pub fn load(&self, device: &Device, same_bytes: bool) -> Result<Runnable, Error> {
        let (ir, metadata) = (&self.as_ir.0.kernel, self.as_ir.1);
        let module = Module::new(String::from_utf8_lossy(self.text).into())?;
        let entry = module.entries().next().ok_or(Error::Invalid("it has no kernel".into()))?;
        let files =
            Files { name: format!("{}.ptx{GENERATED_SUFFIX}", self.target).into(), source: None };
        let signature = Signature::new(entry, &files);
        let (mut pointers, bytes) = (signature.offsets(), signature.bytes());
        let by_value = pointers.pop_if(|_| signature.ends_in_a_struct());
        let in_memory = (pointers.len() > ir.program.buffers().count())
            .then(|| by_value.map_or(0, |_| metadata.entries));
        let fuses = |instr: &Instr| matches!(instr, Instr::Alu { op: Op::Fma | Op::Rem, ty, .. } if ty.is_float());
        let needs_fma = ir.program.code.iter().any(fuses) || library_call(&ir.program).is_some();
        let plan = Plan {
            cube_dim: ir.program.cube_dim,
            dynamic_shared_bytes: self.shared_bytes,
            buffers: vec![None; pointers.len()],
            pointers: pointers.into_iter().zip(0..).collect(),
            splits_fma: same_bytes && !needs_fma,
        };
        let Lowered { mut translation, extras } = translate(entry, &plan, &files)?;
        // LLVM reaches past a tensor of odd length then, which is harmless only as CubeCL pads its allocations.
        let is_narrow = |it: &Atomic| it.ty.size() < size_of::<u32>();
        let swaps_a_word = |it: &Atomic| it.op == AtomicOp::CompareExchange && !is_narrow(it);
        if ir.program.atomics().any(is_narrow) && translation.program.atomics().any(swaps_a_word) {
            return Err(Error::Unsupported("a narrow atomic that swaps its whole word".into()));
        }
        (translation.name, translation.title) = (self.name.into(), ir.title.clone());
        let kernel = device.load(translation).map_err(|it| Error::Refused(it.to_string()))?;
        let (parameters, by_value) = (Parameters { plan, extras }, by_value.unwrap_or(bytes));
        let convention = Convention { parameters, bytes, by_value, in_memory };
        Ok(Runnable { kernel, packing: Packing::GeneratedPtx(convention) })
    }
}

impl Convention {
    /// Launches a kernel whose arguments are CubeCL's bytes.
    pub fn launch(
        &self,
        device: &Device,
        context: &Context,
        mut launch: Launch,
    ) -> Result<Ran, Failure> {
        let mut block = [&vec![0; self.by_value], launch.arguments].concat();
        block.resize(self.bytes, 0);
        if let Some(start) = self.in_memory {
            let bytes = launch.arguments.get(start..).unwrap_or_default();
            let buffer = Buffer::scratch(LAUNCH_BYTES, bytes);
            launch.bindings.push(Binding { buffer, window: 0..bytes.len() });
        }
        self.parameters.launch(device, context, Launch { arguments: &block, ..launch })
    }
}
