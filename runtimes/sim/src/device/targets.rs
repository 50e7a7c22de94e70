//! Passes a launch's kernel to the real compilers that the settings ask for, once for each.

use cubecl_core::prelude::CubeKernel;
use cubecl_environment::stream::StreamId;

use super::SimServer;
use super::compiled::on_deep_stack;
use super::failure::Failure;
use super::journal;
use crate::{CompileResult, target};

impl SimServer {
    pub(super) fn compile_for_targets(
        &mut self,
        kernel: &dyn CubeKernel,
        name: &str,
        stream: StreamId,
    ) -> Result<(), Failure> {
        let mut rejections = Vec::new();
        for &target in &self.settings(stream).compile_for {
            if target.plane_size() != self.profile.plane_size || kernel.source().is_some() {
                continue;
            }
            let compile = || {
                on_deep_stack(|| target::compile(kernel, name, target))
                    .unwrap_or(Err("its compiler could not be started".into()))
            };
            let compilation =
                self.compilations.entry((kernel.id(), target)).or_insert_with(compile);
            let compilation = compilation
                .as_ref()
                .map_err(|why| Failure::fault(format!("cannot compile for {target}: {why}")))?;
            journal::with(stream, |journal| {
                journal.compilations.insert((kernel.id(), target), compilation.clone())
            });
            if matches!(compilation.result, CompileResult::Rejected(_)) {
                rejections.push(compilation.to_string());
            }
        }
        if rejections.is_empty() { Ok(()) } else { Err(Failure::refusal(rejections.join("\n"))) }
    }
}
