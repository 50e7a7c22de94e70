//! Passes a launch's kernel to the real compilers that the rules ask for, once for each.

use std::sync::Arc;

use cubecl_core::prelude::CubeKernel;
use ruda_test_sim::engine::language::on_deep_stack;
use ruda_test_sim::{Cause, CompileResult, Context, Failure, compilation};

use super::registry::REGISTRY;
use super::service::SimServer;

impl SimServer {
    pub(super) fn compile_for_targets(
        &mut self,
        context: &Context,
        kernel: &dyn CubeKernel,
        name: &str,
    ) -> Result<(), Failure> {
        let mut rejections = Vec::new();
        for &target in
            context.rules.compile_for.iter().filter(|it| it.plane_size() == self.profile.plane_size)
        {
            let compile = || {
                let compile = REGISTRY.lock().compile;
                let compile =
                    compile.ok_or("to compile for a target, open the device through ruda-test")?;
                Ok(Arc::new(compilation(name, target, on_deep_stack(|| compile(kernel, target))?)))
            };
            let compiled =
                self.compilations.entry((kernel.id(), target)).or_insert_with(compile).as_ref();
            let compiled = compiled.map_err(|why| {
                Failure::new(Cause::Failed, format!("cannot compile for {target}: {why}"))
            })?;
            context.journal.compiled(compiled);
            rejections.extend(
                matches!(compiled.result, CompileResult::Rejected(_)).then(|| compiled.to_string()),
            );
        }
        if rejections.is_empty() {
            Ok(())
        } else {
            Err(Failure::new(Cause::Refused, rejections.join("\n")))
        }
    }
}
