//! One of CubeCL's launches, as one of the device's.

use std::sync::Arc;

use cubecl_core::prelude::CubeKernel;
use cubecl_environment::stream::StreamId;
use cubecl_runtime::poison::DevicePoison;
use cubecl_runtime::server::{CubeCount, KernelArguments};
use ruda_test_sim::engine::fault::FindingKind;
use ruda_test_sim::{Cause, Context, Failure, Grid, Ran, guarded};

use super::compiled::Compiled;
use super::errors::server_error;
use super::inject::InjectedFault;
use super::second_opinion::launch_both;
use super::service::SimServer;

impl SimServer {
    pub(super) fn compiled(
        &mut self,
        kernel: &dyn CubeKernel,
        arguments: &KernelArguments,
    ) -> Arc<Compiled> {
        let compile = || {
            Compiled::new(kernel, arguments.buffers().count(), &self.profile, &self.device).into()
        };
        self.kernels.entry(kernel.id()).or_insert_with(compile).clone()
    }

    pub(super) fn launch_kernel(
        &mut self,
        kernel: &dyn CubeKernel,
        count: &CubeCount,
        arguments: &KernelArguments,
        stream: StreamId,
    ) {
        let buffers = Vec::from_iter(arguments.buffers());
        let owners = self.owners(&buffers, stream);
        let context = self.context(stream, &owners);
        self.device.begin(&context, kernel.name().split('<').next().unwrap_or_default());
        let compiled = self.compiled(kernel, arguments);
        let stored =
            Vec::from_iter(compiled.stored.iter().filter_map(|&at| buffers.get(at).copied()));
        self.share(&stored, &owners);
        let result = guarded("the simulator", &compiled.name, || {
            self.run(&context, (kernel, &compiled), count, arguments)
        });
        let Err(failure) = &result else {
            return self.device.report(&context, &compiled.name, result.as_ref(), &[]);
        };

        let is_illegal =
            failure.findings().iter().any(|finding| finding.kind == FindingKind::OutOfBounds);
        if is_illegal && self.profile.injected == Some(InjectedFault::IllegalAddress) {
            return self.poison =
                Some(DevicePoison::new("cuEventSynchronize failed with status 700"));
        }
        // A launch that stores nowhere must not fail in silence either.
        let choices = [stored, arguments.buffers_written(None).collect(), buffers];
        let outputs = choices.into_iter().find(|outputs| !outputs.is_empty()).unwrap_or_default();
        let outputs = Vec::from_iter(outputs.into_iter().map(|output| self.binding(output)));
        self.device.report(&context, &compiled.name, Err(failure), &outputs);

        let is_shared = self.profile.injected == Some(InjectedFault::SharedWindows);
        for (_, timer) in self.timers.values_mut().filter(|(of, _)| is_shared || *of == stream) {
            let told = context.journal.tell(vec![failure.clone()]);
            *timer = told.map_err(|all| (&server_error(all)).into()).and(timer.clone());
        }
    }

    fn run(
        &mut self,
        context: &Context,
        (kernel, compiled): (&dyn CubeKernel, &Compiled),
        count: &CubeCount,
        arguments: &KernelArguments,
    ) -> Result<Ran, Failure> {
        let runnable = compiled.runnable.as_ref().map_err(Failure::again)?;
        let bindings = Vec::from_iter(arguments.buffers().map(|buffer| self.binding(buffer)));
        let (target, mut built) = (self.profile.compares_with_ptx.or(context.target), None);
        // A shader's bindings have been counted by their kinds, and no real compiler here takes one.
        if matches!(runnable.packing, super::compiled::Packing::Cubecl(_)) {
            built = self.compile_for_targets(context, (kernel, compiled), target)?;
            let (given, most) = (bindings.len(), self.profile.properties.hardware.max_bindings);
            if given > most as usize {
                let reason = format!(
                    "{given} buffers are past {}'s `max_bindings` of {most}",
                    self.device.name
                );
                return Err(Failure::of(&compiled.name, Cause::Refused, reason));
            }
        }
        let grid = match count {
            &CubeCount::Static(x, y, z) => Grid::Direct([x, y, z]),
            CubeCount::Dynamic(binding) => Grid::Indirect(self.binding(binding)),
        };
        let (on, bytes) = ((&self.device, context), bytemuck::cast_slice(&arguments.info.data));
        let second = match (&built, context.target) {
            (Some(built), None) => Some((built.required()?, "PTX")),
            _ => compiled.as_wgsl.as_ref().map(|as_wgsl| (as_wgsl, "WGSL")),
        };
        match second.filter(|_| context.variation.is_none()) {
            Some(second) => launch_both((runnable, second), on, (grid, bindings), bytes),
            None => {
                let as_ptx = built.as_ref().and_then(|built| built.runnable.as_ref());
                as_ptx.filter(|_| context.target.is_some()).unwrap_or(runnable).launch(
                    on,
                    (grid, bindings),
                    bytes,
                )
            }
        }
    }
}
