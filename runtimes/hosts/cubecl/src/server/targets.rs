//! Passes a launch's kernel to the real compilers that the rules ask for, once for each.

use std::sync::Arc;

use cubecl_core::prelude::CubeKernel;
use ruda_test_sim::engine::language::on_deep_stack;
use ruda_test_sim::{Cause, CompileResult, Context, Failure, Target, compilation};

use super::compiled::{Built, Compiled};
use super::registry::REGISTRY;
use super::service::SimServer;

impl SimServer {
    #[cfg_attr(not(feature = "ptx"), expect(unused_variables, unused_mut))]
    fn build(
        &self,
        (kernel, compiled): (&dyn CubeKernel, &Compiled),
        target: Target,
    ) -> Result<Built, String> {
        let compile = REGISTRY.lock().compile;
        let compile =
            compile.ok_or("to compile for a target, open the device through ruda-test")?;
        let (result, shared_bytes) = compile(kernel, target)?;
        let (mut compilation, mut runnable) = (compilation(&compiled.name, target, result), None);
        #[cfg(feature = "ptx")]
        if let (CompileResult::Compiled(text), Ok(ir)) = (&compilation.result, &compiled.runnable)
            && let super::compiled::Packing::Cubecl(metadata) = ir.packing
            && ruda_test_sim::has_ptx(target)
            && self.profile.runs_ptx()
        {
            let (name, as_ir) = (&*compiled.name, (ir, metadata));
            let generated =
                super::generated_ptx::Generated { name, target, text, shared_bytes, as_ir };
            match generated.load(&self.device, self.profile.compares_with_ptx.is_some()) {
                Ok(loaded) => runnable = Some(loaded),
                Err(error) => {
                    compilation.not_run = Some(format!("the simulator cannot run {error}"))
                }
            }
        }
        Ok(Built { compilation: compilation.into(), runnable })
    }

    /// Gives what was built for the target that is `wanted`, if there is one.
    pub(super) fn compile_for_targets(
        &mut self,
        context: &Context,
        (kernel, compiled): (&dyn CubeKernel, &Compiled),
        wanted: Option<Target>,
    ) -> Result<Option<Arc<Built>>, Failure> {
        let (mut rejections, mut chosen, plane_size) = (Vec::new(), None, self.profile.plane_size);
        let targets =
            context.rules.compile_for.iter().copied().chain(self.profile.compares_with_ptx);
        for target in targets.filter(|it| it.plane_size() == plane_size) {
            let key = (kernel.id(), target);
            if !self.compilations.contains_key(&key) {
                let built = on_deep_stack(|| self.build((kernel, compiled), target).map(Arc::new));
                self.compilations.insert(key.clone(), built);
            }
            let built = self.compilations[&key].as_ref().map_err(|why| {
                Failure::new(Cause::Failed, format!("cannot compile for {target}: {why}"))
            })?;
            let compilation = &built.compilation;
            context.journal.compiled(compilation);
            if matches!(compilation.result, CompileResult::Rejected(_)) {
                rejections.push(compilation.to_string());
            }
            chosen = (wanted == Some(target)).then(|| built.clone()).or(chosen);
        }
        match rejections.is_empty() {
            true => Ok(chosen),
            false => Err(Failure::new(Cause::Refused, rejections.join("\n"))),
        }
    }
}
