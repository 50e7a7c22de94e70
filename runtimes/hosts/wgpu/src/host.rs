//! Answers the requests of one device.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::time::Instant;

use ruda_test_sim::{Cause, Context, Device, Failure, Gpu, Grid};
use ruda_test_wgsl::enables_subgroups;
use ruda_test_wire::{self as wire, Adapter, Bytes, Command, Id, Reply, Request, Span};

use crate::dispatch::Dispatch;
use crate::memory::Memory;
use crate::pipeline::{Pipeline, Recent};
use crate::{adapter, paint};

/// One simulated device, with its memory and its pipelines.
pub struct Host {
    device: Device,
    adapter: Adapter,
    context: Context,
    memory: Memory,
    pipelines: HashMap<Id, Rc<Pipeline>>,
    recent: Recent,
    /// What timestamps count from.
    opened: Instant,
    /// The invocations since a query began to count them, if one is counting.
    invocations: Option<u64>,
    remarks: BTreeSet<String>,
    /// Why memory could not be allocated. Only the next submission names a test to tell.
    unallocated: Vec<Failure>,
}

impl Host {
    /// A device on this GPU, as wgpu offers it. Its launches are checked and logged as `context` says.
    pub fn new(gpu: Gpu, context: Context) -> Self {
        let device = Device::new(gpu.under_wgpu());
        let (memory, pipelines, recent, remarks, unallocated) = Default::default();
        let (adapter, opened) = (adapter::describe(&device), Instant::now());
        Self {
            device,
            adapter,
            context,
            memory,
            pipelines,
            recent,
            opened,
            invocations: None,
            remarks,
            unallocated,
        }
    }

    /// Does what a request asks, and gives its reply if it has one.
    pub fn answer(&mut self, request: Request) -> Option<Reply> {
        let (device, context) = (&self.device, &self.context);
        match request {
            Request::Describe => return Some(Reply::Adapter { adapter: self.adapter.clone() }),
            Request::Allocate { id, bytes } => {
                self.unallocated.extend(self.memory.allocate(device, id, bytes).err())
            }
            Request::Load { id, shader } => {
                if self.adapter.is_native && enables_subgroups(&shader.text) {
                    let label = &shader.label;
                    self.remarks.insert(format!("`{label}` has `enable subgroups;`, which a browser needs and native wgpu rejects"));
                }
                let pipeline = self.recent.load(shader);
                let failure = pipeline.shader.as_ref().err().filter(|_| pipeline.is_unreadable);
                let reply = failure
                    .map_or(Reply::Done, |failure| Reply::Failed { message: failure.to_string() });
                self.pipelines.insert(id, pipeline);
                return Some(reply);
            }
            Request::Free { id } => {
                self.memory.free(id);
                self.pipelines.remove(&id);
            }
            Request::Write { memory, start, bytes } => {
                self.memory.write(device, context, (memory, start), &bytes.0)
            }
            Request::Read { span } => {
                return Some(match self.memory.read(device, context, &span) {
                    Ok(bytes) => Reply::Data { bytes: Bytes(bytes) },
                    Err(failures) => Reply::Failed { message: message(&failures) },
                });
            }
            Request::Submit { caller, commands } => {
                self.context.caller = caller.map(Into::into);
                for failure in self.unallocated.drain(..) {
                    self.device.report(&self.context, "(memory)", Err(&failure), &[]);
                }
                commands.into_iter().for_each(|command| self.run(command));
                return Some(Reply::Done);
            }
        }
        None
    }

    /// Facts for the account, since the last call. Each is something that ran here and would not on the card.
    pub fn take_remarks(&mut self) -> BTreeSet<String> {
        std::mem::take(&mut self.remarks)
    }

    fn run(&mut self, command: Command) {
        match command {
            Command::Clear { span } => self.device.fill(&self.memory.binding(&span), &[0]),
            Command::Fill { span, format, color } => {
                let texel = paint::texel(&self.device, &mut self.recent, format, color);
                self.device.fill(&self.memory.binding(&span), &texel);
            }
            Command::Copy { from, to, size } => self.memory.copy(&self.device, [&from, &to], size),
            Command::Dispatch { pipeline, grid, bindings, immediates } => {
                let pipeline = self.pipelines[&pipeline].clone();
                self.count_invocations(&pipeline, &grid);
                let grid = match grid {
                    wire::Grid::Direct { count } => Grid::Direct(count),
                    wire::Grid::Indirect { span } => Grid::Indirect(self.memory.binding(&span)),
                };
                let (pipeline, memory) = (&*pipeline, &self.memory);
                let dispatch = Dispatch {
                    pipeline,
                    grid,
                    bindings: &bindings,
                    immediates: &immediates.0,
                    memory,
                };
                // The log and the outputs have any failure.
                let _ = dispatch.run(&self.device, &self.context);
            }
            Command::NotRun { name, what, outputs } => {
                let reason =
                    format!("the simulator does not run {what}, so what that writes is not known");
                let failure = Failure::of(&name, Cause::Unsupported, reason);
                let outputs = Vec::from_iter(outputs.iter().map(|span| self.memory.binding(span)));
                self.device.report(&self.context, &name, Err(&failure), &outputs);
            }
            Command::Timestamp { to } => {
                self.write_number(&to, self.opened.elapsed().as_nanos() as u64)
            }
            Command::StartCount => self.invocations = Some(0),
            Command::EndCount { to } => {
                let counted = self.invocations.take().unwrap_or(0);
                self.write_number(&to, counted);
            }
        }
    }

    fn count_invocations(&mut self, pipeline: &Pipeline, grid: &wire::Grid) {
        let (Some(counted), Ok(shader)) = (&mut self.invocations, &pipeline.shader) else { return };
        let count = match grid {
            wire::Grid::Direct { count } => count.to_vec(),
            wire::Grid::Indirect { span } => {
                let bytes =
                    self.memory.read(&self.device, &self.context, span).unwrap_or(vec![0; 4]);
                bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
            }
        };
        let extents = count.into_iter().chain(shader.cube_dim()).map(u64::from);
        *counted = counted.saturating_add(extents.fold(1, u64::saturating_mul));
    }

    fn write_number(&self, to: &Span, number: u64) {
        self.device.fill(&self.memory.binding(to), &number.to_le_bytes());
    }
}

/// Why a read fails, with each cause once.
fn message(failures: &[Failure]) -> String {
    let mut causes = Vec::from_iter(failures.iter().map(|failure| match failure.skipped.first() {
        Some(kernel) => {
            format!("`{kernel}` was skipped, since its input has this failure:\n{failure}")
        }
        None => failure.to_string(),
    }));
    causes.dedup();
    causes.join("\n")
}
