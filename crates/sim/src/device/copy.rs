//! Copies between the host and a device, and the waits through which a host learns of failures.

use std::ops::{DerefMut, Range};

use ruda_test_engine::memory::state;

use super::Device;
use crate::buffer::Binding;
use crate::context::Context;
use crate::failure::{Cause, Failure};
use crate::hook::Read;
use crate::view::View;

impl Device {
    /// Writes the host's packed elements to a view. If they do not fit, the failure stays on the view.
    pub fn write(&self, context: &Context, view: &View, bytes: &[u8]) {
        context.each_hook(|hook| hook.host_writes(view.binding.buffer.id));
        let write = || {
            let (mut buffer, mut bytes) = (view.binding.buffer.lock(), bytes);
            let runs = view.runs(buffer.memory.data.len())?;
            let whole = runs.first().zip(runs.last()).map(|(first, last)| first.start..last.end);
            buffer.clear_failures(&whole.unwrap_or_default());
            for run in runs {
                let too_short = || format!("the data is too short for shape {:?}", view.shape);
                let head = bytes.split_off(..run.len()).ok_or_else(too_short)?;
                buffer.memory.data[run.clone()].copy_from_slice(head);
                buffer.memory.states.change(run, |flags| flags & state::PADDING);
            }
            Ok::<_, String>(())
        };
        if let Err(reason) = write() {
            let reason = format!("a write from the host failed: {reason}");
            view.binding.fail(&Failure::new(Cause::Failed, reason));
        }
    }

    /// The elements of a view, packed. It is an error if a launch that should have written them failed.
    /// `concat` joins the runs of bytes in the host's own kind of memory, so that they are copied only once.
    pub fn read<B: DerefMut<Target = [u8]>>(
        &self,
        context: &Context,
        view: &View,
        concat: impl FnOnce(&[&[u8]]) -> B,
    ) -> Result<B, Vec<Failure>> {
        let (Binding { buffer, .. }, failed) =
            (&view.binding, |why| vec![Failure::new(Cause::Failed, why)]);
        let allocated = buffer.lock().memory.data.len();
        buffer.lock().note_read();
        let runs = view.runs(allocated);
        self.report_deferred(context, &view.binding, runs.as_deref().unwrap_or_default());
        context.journal.tell(view.binding.failures())?;

        let (runs, state) = (runs.map_err(failed)?, buffer.lock());
        let mut bytes =
            concat(&Vec::from_iter(runs.iter().map(|run| &state.memory.data[run.clone()])));
        let mut read = Read {
            buffer: buffer.id,
            memory: &state.memory,
            label: &state.label,
            runs: &runs,
            bytes: &mut bytes,
            is_by_launcher: context.is_in_launcher,
        };
        let mut result = Ok(());
        context.each_hook(|hook| result = result.clone().and(hook.host_reads(&mut read)));
        result.map(|()| bytes).map_err(failed)
    }

    /// Asks whether the launches that should have written these bindings did, with no copy.
    pub fn check(&self, context: &Context, bindings: &[Binding]) -> Result<(), Vec<Failure>> {
        let mut failures: Vec<Failure> = Vec::new();
        for binding in bindings {
            self.report_deferred(context, binding, std::slice::from_ref(&binding.window));
            for failure in binding.failures() {
                failures
                    .extend((!failures.iter().any(|it| it.is_same(&failure))).then_some(failure));
            }
        }
        context.journal.tell(failures)
    }

    /// Waits for the whole device. A wait names no buffer, so it gives every fault that no read has reported.
    pub fn wait(&self, context: &Context) -> Result<(), Vec<Failure>> {
        context.journal.tell(context.journal.unreported(Some(&self.name)))
    }

    /// Reports the findings that have waited for a use of this buffer, if these `runs` of it are still unwritten.
    fn report_deferred(&self, context: &Context, binding: &Binding, runs: &[Range<usize>]) {
        let mut buffer = binding.buffer.lock();
        if buffer.deferred.is_empty()
            || runs.iter().all(|run| buffer.memory.states.is_sound(run.clone()))
        {
            return;
        }
        let findings = std::mem::take(&mut buffer.deferred);
        drop(buffer);
        let (kernel, failure) = (findings[0].kernel.clone(), Failure::found(findings));
        self.report(context, &kernel, Err(&failure), std::slice::from_ref(binding));
    }
}
