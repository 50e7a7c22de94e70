//! One launch: from its block of parameters to the simulator's bindings, and from its effects to its uses of memory.

use std::collections::BTreeMap;
use std::rc::Rc;

use ruda_test_ptx::{Extra, Plan};
use ruda_test_sim::engine::language::TranslateError;
use ruda_test_sim::engine::observers::{Touch, Touched};
use ruda_test_sim::engine::program::{MemoryId, Place};
use ruda_test_sim::{
    self as sim, Binding, Buffer, BufferId, Cause, Effects, Failure, Grid, Installed, Ran, guarded,
};

use super::reach::MOST_REACHED;
use super::turn::Turn;
use super::verdict::lasting_error;
use crate::findings::Later;
use crate::host::Host;
use crate::memory::Allocation;
use crate::modules::Variant;
use crate::objects::{Launch, Untold};
use crate::status::{Result, Status};
use crate::tensors::Tensor;
use crate::uses::Use;

/// The number of the buffer that holds a launch's parameters. No allocation has that address.
const PARAMETERS: BufferId = BufferId(0);

/// A launch with its memory.
struct Bound {
    plan: Plan,
    variant: Rc<Variant>,
    /// The allocation of each binding. The block of parameters has none.
    starts: Vec<Option<u64>>,
    /// The tensor that each of the first bindings is held to, if any. The others are whole allocations.
    tensors: Vec<Option<Tensor>>,
}

impl Launch {
    fn word(&self, at: usize) -> u64 {
        bytemuck::pod_read_unaligned(&self.parameters[at..at + size_of::<u64>()])
    }
}

impl Host {
    /// The first byte of each parameter's word that points into an allocation, with that allocation.
    fn pointers(&self, launch: &Launch) -> Vec<(usize, u64)> {
        let words = self.functions[&launch.function].signature.possible_pointers();
        words.filter_map(|at| Some((at, self.memory.find(launch.word(at))?.start))).collect()
    }

    /// Each pointer gets a binding of its own, even to an allocation that another has, so that messages can use its name.
    fn bind(&mut self, launch: &Launch) -> std::result::Result<Bound, Failure> {
        let (offsets, mut starts): (Vec<_>, Vec<_>) = self.pointers(launch).into_iter().unzip();
        let mut tensors = Vec::from_iter(
            offsets.iter().map(|at| launch.triton.as_ref()?.tensors.get(at).cloned()),
        );
        let mut plan = Plan {
            cube_dim: launch.block,
            dynamic_shared_bytes: launch.dynamic_shared_bytes,
            buffers: tensors.iter().map(|it| it.as_ref().map(|it| it.scalar())).collect(),
            triton_names: launch.triton.as_ref().map(|it| it.names.clone()),
            pointers: offsets.into_iter().zip(0..).collect(),
            variables: self.functions[&launch.function].code.variables.clone(),
            ..Plan::default()
        };
        let variant = |host: &mut Self, plan: &Plan| {
            host.functions
                .get_mut(&launch.function)
                .expect("its caller has looked")
                .variant(&host.device, plan)
        };
        let kept = |extra: &Extra| if let Extra::Kept(start) = extra { Some(*start) } else { None };
        let mut own = variant(self, &plan)?;
        if own.follows_pointers {
            let roots =
                Vec::from_iter(starts.iter().copied().chain(own.extras.iter().filter_map(kept)));
            let too_many = || {
                TranslateError::Unsupported(format!(
                    "a launch whose pointers lead to more than {MOST_REACHED} allocations"
                ))
            };
            let reached = self
                .reached_from(&roots)
                .ok_or_else(|| Failure::untranslated(&own.kernel.title, too_many()))?;
            let is_whole = |start: &u64| {
                starts.iter().zip(&tensors).any(|(own, tensor)| own == start && tensor.is_none())
            };
            starts.extend(Vec::from_iter(reached.into_iter().filter(|it| !is_whole(it))));
            plan.buffers.resize(starts.len(), None);
            own = variant(self, &plan)?;
        }
        for (tensor, _) in
            tensors.iter_mut().zip(own.kernel.program.buffers()).filter(|(_, memory)| memory.atomic)
        {
            tensor.iter_mut().for_each(|tensor| tensor.has_atomics = true);
        }
        let starts = starts.into_iter().map(Some).chain(own.extras.iter().map(kept)).collect();
        Ok(Bound { plan, variant: own, starts, tensors })
    }

    fn execute(
        &mut self,
        launch: &Launch,
        bound: &Bound,
        turn: &Turn,
    ) -> (std::result::Result<Ran, Failure>, Effects) {
        let (mut effects, mut bindings) = (Effects::default(), Vec::new());
        for (at, &start) in bound.starts.iter().enumerate() {
            start.into_iter().for_each(|start| self.refresh(start));
            let allocation = start.map(|start| &self.memory.all[&start]);
            let parameters = || Binding {
                buffer: Buffer::scratch(PARAMETERS, &launch.parameters),
                window: 0..launch.parameters.len(),
            };
            let tensor = bound.tensors.get(at).and_then(Option::as_ref);
            bindings.push(allocation.map_or_else(parameters, |it| {
                tensor.map_or_else(|| it.whole(), |tensor| tensor.binding(it))
            }));
            let is_contested = |it: &&Allocation| {
                it.uses
                    .beside(&self.order, turn.clock)
                    .any(|it| !it.touched[Touch::Write as usize].is_empty())
            };
            effects
                .changed
                .extend(allocation.filter(is_contested).map(|it| (it.buffer.id, Vec::new())));
        }
        let buffers = bindings[..bound.plan.buffers.len()]
            .iter()
            .map(|it| [(it.buffer.id.0 + it.window.start) as u64, it.window.len() as u64]);
        let arguments = &Plan::arguments(buffers, &launch.parameters);
        let (effects, mut checking) = (Installed::new(effects), self.checking.clone());
        checking.install(&effects);
        let launch = sim::Launch {
            kernel: &bound.variant.kernel,
            grid: Grid::Direct(launch.grid),
            bindings,
            arguments,
            tensors: Vec::new(),
            views: bound.tensors.iter().map(|it| it.as_ref()?.gaps()).collect(),
        };
        (self.device.launch(&checking, launch), effects.take())
    }

    /// Such as `x[3]`, for a byte of an allocation that a kernel has accessed.
    fn element(bound: &Bound, start: u64, byte: usize) -> Option<String> {
        let program = &bound.variant.kernel.program;
        let size = |at: usize| {
            program
                .sites
                .iter()
                .filter_map(|site| site.place)
                .find(|it| it.0 == Place::Memory(MemoryId(at)))
        };
        let mut own = (0..bound.starts.len()).filter(|&at| bound.starts[at] == Some(start));
        let (at, None) = (own.next()?, own.next()) else { return None };
        Some(format!("{}[{}]", program.memories[at].name.as_ref()?, byte / size(at)?.1))
    }

    /// Holds a launch to the work beside it, notes its uses, and passes its writes on to the program's pages.
    fn note_effects(
        &mut self,
        launch: &Launch,
        bound: &Bound,
        (touched, effects): (BTreeMap<u64, Touched>, &Effects),
        turn: &Turn,
    ) {
        let has_fences = bound.variant.kernel.program.fences;
        let beside = touched.iter().flat_map(|(start, runs)| {
            self.memory.all[start]
                .uses
                .beside(&self.order, turn.clock)
                .filter(|it| it.signals(runs))
        });
        let signalled = Vec::from_iter(beside.filter(|_| has_fences).map(|it| it.stamp));
        // A kernel that sets a flag in the program's memory may have the program read its results while it still runs.
        let signals = |(start, runs): (&u64, &Touched)| {
            self.memory.all[start].kind.is_shared()
                && Touch::ALL.iter().any(|&it| it.is_atomic() && !runs[it as usize].is_empty())
        };
        let is_guarded =
            !(self.functions[&launch.function].may_signal_the_host && touched.iter().any(signals));
        for (start, runs) in touched {
            let changed = effects.changed.get(&BufferId(start as usize)).map(Vec::as_slice);
            if let Some((earlier, touches, byte)) =
                self.first_conflict(start, turn, (&runs, changed), &signalled)
            {
                self.found_race(
                    (&earlier, Later::Work(&turn.actor)),
                    touches,
                    (start, byte),
                    Self::element(bound, start, byte),
                );
            }
            if let Some(triton) = &launch.triton {
                triton.written.update(|bytes| {
                    bytes + runs[Touch::Write as usize].iter().map(|run| run.len()).sum::<usize>()
                });
            }
            // The next configuration must not find this one's results where it has failed to write its own.
            let is_an_output =
                Touch::ALL.iter().all(|&it| it == Touch::Write || runs[it as usize].is_empty());
            if !(is_an_output && launch.triton.as_ref().is_some_and(|it| it.is_trial)) {
                self.write_back(start, &runs);
            }
            self.add_use(
                start,
                Use { is_guarded, has_fences, ..Use::new(turn.stamp, &turn.actor, runs) },
            );
        }
    }

    /// Notes how the kernel stores to each allocation, for a later copy to the host.
    fn note_stores(&mut self, launch: &Launch, bound: &Bound, turn: &Turn) {
        let is_a_number = |at: usize| {
            !bound
                .plan
                .pointers
                .iter()
                .any(|&(pointer, _)| (pointer..pointer + size_of::<u64>()).contains(&at))
        };
        let words = (0..).step_by(size_of::<u32>()).zip(launch.parameters.as_chunks().0);
        let counts = Vec::from_iter(
            words
                .filter(|&(at, _)| is_a_number(at))
                .map(|(_, &word)| u32::from_le_bytes(word))
                .filter(|&count| count > 0),
        );
        let blocks = launch.grid.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        for (&start, &stores) in bound.starts.iter().zip(&bound.variant.stores) {
            let Some(allocation) = start.map(|start| self.memory.at(start)) else { continue };
            allocation.is_cached &= !allocation.is_open();
            if stores.widest > 0 {
                allocation.writing.add(&turn.actor, stores, (&counts, blocks));
            }
        }
    }

    /// What a launch that did not run to its end should have written is no fault of later work, so all of its memory counts as written.
    fn excuse(&mut self, launch: &Launch) {
        self.pointers(launch)
            .into_iter()
            .for_each(|(_, start)| self.memory.at(start).whole().overwrite(|_| ()));
    }

    fn judge(&mut self, launch: &Launch, turn: &Turn) -> std::result::Result<Ran, Failure> {
        let bound = self.bind(launch)?;
        let (result, mut effects) = self.execute(launch, &bound, turn);
        match &result {
            Err(failure) if effects.is_unsupported && failure.findings().is_empty() => {
                return Err(Failure::new(Cause::Unsupported, failure.reason.clone()));
            }
            Err(failure) if failure.is_refusal() => return result,
            _ => self.launch_count += 1,
        }
        self.printed += &effects.printed;
        let own = result.as_ref().map_or_else(Failure::findings, |_| &[]);
        let findings =
            Vec::from_iter(own.iter().map(|finding| {
                self.explain(finding.clone(), launch, (&bound.starts, &bound.tensors))
            }));
        self.state_of(turn.context).fault = lasting_error(&findings, &effects);
        let touched = effects
            .touched
            .drain()
            .filter(|(id, runs)| *id != PARAMETERS && runs.iter().any(|it| !it.is_empty()));
        let touched = touched.map(|(id, runs)| (id.0 as u64, runs)).collect();
        let mut findings = if effects.is_stopped {
            findings
        } else {
            self.defer(findings, &bound.starts, &touched)
        };
        self.note_effects(launch, &bound, (touched, &effects), turn);
        self.note_stores(launch, &bound, turn);
        if effects.is_stopped {
            self.excuse(launch);
        }
        let mut allowed = match &result {
            Ok(Ran::Checked(allowed)) => allowed.clone(),
            Err(failure) if failure.findings().is_empty() => return result,
            _ => Vec::new(),
        };
        findings.append(&mut self.current.findings);
        allowed.extend(self.sift(&mut findings));
        if findings.is_empty() { Ok(Ran::Checked(allowed)) } else { Err(Failure::found(findings)) }
    }

    /// A launch that was written with `<<<..>>>` gives no status, so its program does not know of a refusal until it asks.
    pub(crate) fn note_untold(&mut self, name: &str, why: &str) {
        let site = self.current.site.clone();
        if self.is_runtime() && self.places.is_chevron(&site) {
            self.thread().untold.get_or_insert(Untold {
                kernel: name.into(),
                why: why.into(),
                site,
            });
        }
    }

    /// Logs a launch that did not run, and gives its error.
    pub(crate) fn not_launched(
        &mut self,
        title: &Rc<str>,
        failure: &Failure,
        status: Status,
    ) -> Result {
        let mut failure = failure.clone();
        if failure.is_refusal() {
            self.note_untold(title, &failure.reason);
        } else {
            failure.cause =
                Cause::NotRun(self.places.access("launched", &self.current.site).into());
        }
        self.device.report(&self.checking, title, Err(&failure), &[]);
        Err(status.quietly())
    }

    pub(super) fn launch(&mut self, launch: &Launch, mut turn: Turn) -> Result {
        let function = self.functions.get(&launch.function).ok_or_else(|| {
            Status::InvalidResourceHandle.because("a kernel of the graph has been unloaded")
        })?;
        let (title, launches) = (function.title.clone(), self.launch_count);
        turn.actor.name = title.clone();
        self.report_findings();
        self.device.begin(&self.checking, &title);
        match guarded("the simulator", &title, || self.judge(launch, &turn)) {
            Err(failure) if failure.is_refusal() => {
                self.not_launched(&title, &failure, Status::InvalidValue)
            }
            Err(failure) if self.launch_count == launches => {
                self.excuse(launch);
                self.not_launched(&title, &failure, Status::NotSupported)
            }
            result => {
                self.device.report(&self.checking, &title, result.as_ref(), &[]);
                Ok(())
            }
        }
    }
}
