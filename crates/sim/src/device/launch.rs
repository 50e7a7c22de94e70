//! The steps of a launch. The device validates, runs and commits it, and its host then calls `report`.

use std::sync::Arc;

use ruda_test_engine::language::Translation;

use super::validate::{Launch, Locked};
use super::{Device, commit, run};
use crate::buffer::Binding;
use crate::context::Context;
use crate::failure::Failure;
use crate::hook::{Ending, Ran};
use crate::kernel::Kernel;

impl Device {
    /// Prepares a kernel to be launched here, unless its cube is past a limit.
    pub fn load(&self, translation: Translation) -> Result<Arc<Kernel>, Failure> {
        let Translation { title, dialect, program, shared_bytes, .. } = &translation;
        self.check_cube((title, *dialect), program.cube_dim, *shared_bytes)?;
        Kernel::new(translation, &self.gpu).map(Arc::new)
    }

    /// Tells the hooks that a launch has been asked for. A host calls this before it translates the kernel.
    pub fn begin(&self, context: &Context, kernel: &str) {
        context.each_hook(|hook| hook.begins(context.caller.as_deref(), &self.name, kernel));
    }

    /// Runs a launch to its end. One with findings still writes its results, and is an error.
    pub fn launch(&self, context: &Context, launch: Launch) -> Result<Ran, Failure> {
        let Some(shape) = self.validate(context, &launch)? else { return Ok(Ran::NoCube) };
        let mut locked = Locked::new(&launch.bindings);
        let judged = run::run(context, locked.ready(context, &launch, &shape));
        let has_used = |input: &&(usize, Failure)| judged.has_used_unwritten(input.0);
        if let Some((_, failure)) = shape.spoiled.iter().find(has_used) {
            return Err(failure.clone().skipping(&launch.kernel.title));
        }
        commit::commit(context, launch.kernel, &mut locked, judged)
    }

    /// Tells the hooks of a call that launched nothing, and that has failed, needed an allowance, or was computed.
    pub fn report_call(&self, context: &Context, call: &str, result: Result<&Ran, &Failure>) {
        let ending =
            Ending { caller: context.caller.as_deref(), device: &self.name, kernel: call, result };
        context.each_hook(|hook| hook.call_ended(ending));
    }

    /// Tells the hooks and the journals how a launch ended, even one that could not be translated. A failure stays on its
    /// `outputs`, so that every read of them fails and every launch that needs them is skipped.
    pub fn report(
        &self,
        context: &Context,
        kernel: &str,
        result: Result<&Ran, &Failure>,
        outputs: &[Binding],
    ) {
        let ending =
            Ending { caller: context.caller.as_deref(), device: &self.name, kernel, result };
        context.each_hook(|hook| hook.ended(ending));
        let Err(failure) = result else { return };
        match failure.is_refusal() {
            true => context.journal.entries.lock().activity.refusals += 1,
            false => context.journals().for_each(|journal| journal.failed(&self.name, failure)),
        }
        outputs.iter().for_each(|output| output.fail(failure));
    }
}
