//! The first step of a launch: holds it to the device's limits, and makes the engine's job of it.

use std::sync::Arc;

use parking_lot::MutexGuard;
use ruda_test_engine::fault::FindingKind;
use ruda_test_engine::language::{Dialect, Limit, Nouns};
use ruda_test_engine::memory::Strided;
use ruda_test_engine::{Hardware, Job, Window};

use super::Device;
use crate::buffer::{Binding, Buffer, State};
use crate::context::Context;
use crate::failure::{Cause, Failure};
use crate::hook::Ready;
use crate::kernel::Kernel;

/// The cubes of a launch, on each axis.
#[derive(Debug, Clone)]
pub enum Grid {
    /// The host gives them.
    Direct([u32; 3]),
    /// They are three u32 in a buffer, which are read when the launch runs.
    Indirect(Binding),
}

/// All that a host gives for one launch.
#[derive(Debug, Clone)]
pub struct Launch<'a> {
    /// What to run.
    pub kernel: &'a Arc<Kernel>,
    /// How many cubes of it.
    pub grid: Grid,
    /// One for each buffer of its program.
    pub bindings: Vec<Binding>,
    /// Its scalars, laid out as its language says.
    pub arguments: &'a [u8],
    /// The shape and the strides of each of its tensors.
    pub tensors: Vec<[Vec<u64>; 2]>,
    /// By binding, the bytes that it has, if it is a view with gaps. The list may end early.
    pub views: Vec<Option<Strided>>,
}

/// A kernel's title and its language, for a refusal.
type Subject<'a> = (&'a str, &'a dyn Dialect);

/// What validation settles of a launch.
pub(super) struct Shape {
    cube_count: [u32; 3],
    hardware: Hardware,
    /// The inputs that have a failure on some bytes, each by its position. The launch runs, and may turn out not to use those.
    pub spoiled: Vec<(usize, Failure)>,
}

fn on_first_axis(value: usize) -> [u64; 3] {
    [value as u64, 0, 0]
}

impl Device {
    /// Refuses what is `requested` of a limit, if it is more on any axis. `what` says what that is, in words.
    fn check_limit(
        &self,
        (title, dialect): Subject,
        (limit, what): (Limit, impl FnOnce() -> String),
        [requested, most]: [[u64; 3]; 2],
    ) -> Result<(), Failure> {
        if requested.iter().zip(most).all(|(&requested, most)| requested <= most) {
            return Ok(());
        }
        let has_axes = matches!(limit, Limit::CubeCount | Limit::CubeDim);
        let shown = if has_axes { format!("{most:?}") } else { most[0].to_string() };
        let reason =
            format!("{} is past {}'s `{}` of {shown}", what(), self.name, dialect.limit(limit));
        Err(Failure::of(title, Cause::PastLimit { limit, requested, most }, reason))
    }

    /// Refuses a cube that this device cannot hold. A language may ask before it spends time on a translation.
    pub fn check_cube(
        &self,
        subject: Subject,
        dim: [u32; 3],
        shared_bytes: usize,
    ) -> Result<(), Failure> {
        let (limits, Nouns { unit, cube, .. }) = (&self.gpu.limits, subject.1.nouns());
        let units = dim.into_iter().fold(1, u32::saturating_mul) as usize;
        let what = || format!("a {cube} of {dim:?}");
        let dims = [dim, limits.cube_dim].map(|it| it.map(u64::from));
        self.check_limit(subject, (Limit::CubeDim, what), dims)?;
        let what = || format!("a {cube} of {units} {unit}s");
        let counts = [units, limits.units as usize].map(on_first_axis);
        self.check_limit(subject, (Limit::Units, what), counts)?;
        let what = || format!("a {cube} that shares {shared_bytes} bytes");
        let bytes = [shared_bytes, limits.shared_bytes].map(on_first_axis);
        self.check_limit(subject, (Limit::SharedBytes, what), bytes)?;
        if units == 0 {
            let reason = format!("a {cube} of {dim:?} has no {unit}s");
            return Err(Failure::of(subject.0, Cause::Refused, reason));
        }
        Ok(())
    }

    /// `None` if the launch has no cube.
    pub(super) fn validate(
        &self,
        context: &Context,
        launch: &Launch,
    ) -> Result<Option<Shape>, Failure> {
        let kernel = &**launch.kernel;
        let cube_count = self.cube_count(kernel, &launch.grid)?;
        let spoiled = self.check_bindings(context, kernel, &launch.bindings)?;
        if cube_count.contains(&0) {
            return Ok(None);
        }
        let (usual, plane_size) = (self.gpu.hardware, self.plane_size(kernel, context.plane_size)?);
        let hardware =
            Hardware { plane_size, plane_height: usual.plane_height.min(plane_size), ..usual };
        Ok(Some(Shape { cube_count, hardware, spoiled }))
    }

    fn cube_count(&self, kernel: &Kernel, grid: &Grid) -> Result<[u32; 3], Failure> {
        let cube = kernel.dialect.nouns().cube;
        let count: [u32; 3] = match grid {
            Grid::Direct(count) => *count,
            Grid::Indirect(binding @ Binding { window, .. }) => {
                skip_if_failed(kernel, binding)?;
                let (mut buffer, bytes) =
                    (binding.buffer.lock(), window.start..window.start + size_of::<[u32; 3]>());
                buffer.note_read();
                if bytes.end > window.end || !buffer.memory.states.is_sound(bytes.clone()) {
                    let reason = format!(
                        "[uninitialized] in `{}`: its dynamic {cube} count must be three u32 that were written",
                        kernel.title
                    );
                    return Err(Failure::new(Cause::Failed, reason));
                }
                bytemuck::pod_read_unaligned(&buffer.memory.data[bytes])
            }
        };
        let what = || format!("a {cube} count of {count:?}");
        let counts = [count, self.gpu.limits.cube_count].map(|it| it.map(u64::from));
        self.check_limit((&kernel.title, kernel.dialect), (Limit::CubeCount, what), counts)?;
        Ok(count)
    }

    /// Gives [`Shape::spoiled`].
    fn check_bindings(
        &self,
        context: &Context,
        kernel: &Kernel,
        bindings: &[Binding],
    ) -> Result<Vec<(usize, Failure)>, Failure> {
        let (taken, given) = (kernel.program.buffers().count(), bindings.len());
        if given != taken {
            let reason = format!("it takes {taken} buffers, but was given {given}");
            return Err(Failure::of(&kernel.title, Cause::Failed, reason));
        }
        let alignment = self.gpu.limits.binding_alignment as usize;
        let (parameters, mut spoiled) = (bindings.iter().zip(kernel.program.buffers()), Vec::new());
        for (position, (binding, memory)) in parameters.enumerate() {
            let start = binding.window.start;
            if !start.is_multiple_of(alignment) {
                let reason = format!(
                    "buffer {position} starts at byte {start}, but {} binds only at multiples of {alignment}",
                    self.name
                );
                return Err(Failure::of(&kernel.title, Cause::Refused, reason));
            }
            let state = binding.buffer.lock();
            let (is_missing, is_recycled) = (state.is_missing(), state.is_recycled);
            drop(state);
            // The failed bytes of a recycled buffer count as unwritten, so the checker for those sees whether they are used.
            if memory.read
                && is_recycled
                && !context.rules.allows(FindingKind::Uninitialized, kernel)
            {
                spoiled.extend(binding.failures().pop().map(|failure| (position, failure)));
            } else if is_missing || memory.read {
                skip_if_failed(kernel, binding)?;
            }
        }
        Ok(spoiled)
    }

    /// The units in a plane. A kernel that cannot tell gets the usual size, whichever is `wanted`.
    fn plane_size(&self, kernel: &Kernel, wanted: Option<u32>) -> Result<usize, Failure> {
        match wanted.zip(kernel.plane_sizes.as_ref()) {
            None => Ok(self.gpu.hardware.plane_size),
            Some((size, sizes)) if sizes.contains(&size) => Ok(size as usize),
            Some((size, sizes)) => {
                let (Nouns { unit, plane, .. }, (least, most)) =
                    (kernel.dialect.nouns(), sizes.clone().into_inner());
                let reason = format!(
                    "{} has {plane}s of {least} to {most} {unit}s, and none of {size}",
                    self.name
                );
                Err(Failure::of(&kernel.title, Cause::Missing, reason))
            }
        }
    }
}

/// A launch does not run on an input that a failed launch should have written. It passes that failure on.
fn skip_if_failed(kernel: &Kernel, input: &Binding) -> Result<(), Failure> {
    input.failures().pop().map_or(Ok(()), |failure| Err(failure.skipping(&kernel.title)))
}

/// The buffers of a launch, each locked once, though several bindings may lie in it.
pub(super) struct Locked<'a> {
    pub buffers: Vec<(&'a Buffer, MutexGuard<'a, State>)>,
    /// By binding.
    pub windows: Vec<Window>,
}

impl<'a> Locked<'a> {
    pub fn new(bindings: &'a [Binding]) -> Self {
        let mut buffers: Vec<(&Buffer, _)> = Vec::new();
        let window = |Binding { buffer, window }: &'a Binding| {
            let known = buffers.iter().position(|(other, _)| other.is_same(buffer));
            let region = known.unwrap_or(buffers.len());
            buffers.extend(known.is_none().then(|| (buffer, buffer.lock())));
            Window { region, start: window.start, len: window.len() }
        };
        let windows = bindings.iter().map(window).collect();
        Self { buffers, windows }
    }

    pub fn ready(&'a self, context: &Context, launch: &'a Launch, shape: &Shape) -> Ready<'a> {
        let job = Job {
            executable: launch.kernel.varied(context.variation),
            hardware: shape.hardware,
            options: context.rules.options.clone(),
            cube_count: shape.cube_count,
            arguments: launch.arguments,
            tensors: launch.tensors.clone(),
            allocations: self.buffers.iter().map(|(_, state)| &state.memory).collect(),
            buffers: self.windows.clone(),
            views: launch.views.clone(),
        };
        let buffers =
            self.buffers.iter().map(|(buffer, state)| (buffer.id, &state.label)).collect();
        Ready { kernel: launch.kernel, job, buffers }
    }
}
