//! How coverage, recordings, mutants and logs learn what a device does.
//!
//! A hook is told of each step, and only looks: its observer adds no fault. So installing one changes no verdict.
//! The one exception is a mutant, which is there to put a wrong kernel in place of the right one.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use ruda_test_engine::event::Observer;
use ruda_test_engine::memory::Allocation;
use ruda_test_engine::{Executable, Job, Limits, Outcome};

use crate::buffer::BufferId;
use crate::failure::Failure;
use crate::kernel::Kernel;
use crate::label::Label;
use crate::rules::Allowance;

/// A launch that has been validated. Its memory is as it was before the launch.
pub struct Ready<'a> {
    pub(crate) kernel: &'a Arc<Kernel>,
    pub(crate) job: Job<'a>,
    /// The number and the label of each of the job's allocations.
    pub(crate) buffers: Vec<(BufferId, &'a Label)>,
}

impl Ready<'_> {
    /// By parameter, the name of the test tensor that it is given.
    pub(crate) fn tensor_names(&self) -> Vec<Option<String>> {
        self.job.buffers.iter().map(|window| self.buffers[window.region].1.name.clone()).collect()
    }
}

/// What a mutant runs in place of a launch.
pub struct Substitute {
    /// `None` if the mutant leaves this kernel as it is.
    pub(crate) executable: Option<Arc<Executable>>,
    pub(crate) limits: Limits,
}

/// One read by the host.
pub struct Read<'a> {
    pub(crate) buffer: BufferId,
    pub(crate) memory: &'a Allocation,
    pub(crate) label: &'a Label,
    /// The bytes of the buffer that it takes, in its order.
    pub(crate) runs: &'a [Range<usize>],
    pub(crate) bytes: &'a mut [u8],
    /// The launcher under test asks for it, and not the test that then judges the outputs.
    pub(crate) is_by_launcher: bool,
}

/// A launch that did not fail.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ran {
    /// It had no cube to run.
    NoCube,
    /// It had no finding, except for those that these allow.
    Checked(Vec<Allowance>),
    /// It was a call of a library, whose host has worked out the result with no kernel.
    Computed,
}

/// How a launch ended.
#[derive(Clone, Copy)]
pub struct Ending<'a> {
    /// The name of the thread that asked for it, if its host knows that.
    pub caller: Option<&'a str>,
    /// Such as `sim:nvidia`.
    pub device: &'a str,
    /// The kernel's name.
    pub kernel: &'a str,
    /// What became of it.
    pub result: Result<&'a Ran, &'a Failure>,
}

/// What is told of a device's work. The methods for a launch are called in the order in which they stand here.
#[allow(unused_variables)]
pub trait Hook: Any + Send {
    /// A host has been asked for a launch, and has yet to translate its kernel.
    fn begins(&mut self, caller: Option<&str>, device: &str, kernel: &str) {}

    /// What to run in place of this launch. Only a mutant gives anything.
    fn substitute(&mut self, launch: &Ready) -> Option<Substitute> {
        None
    }

    /// Lets the hook see each instruction: `run` runs the launch with one more observer.
    fn observe(&mut self, launch: &Ready, run: &mut dyn FnMut(&mut (dyn Observer + Send))) {}

    /// The launch has run, and its writes are yet to be committed.
    fn ran(&mut self, launch: &Ready, outcome: &Outcome) {}

    /// The launch is over, whether or not it ran. A finding that waited for its output to be used is told here too.
    fn ended(&mut self, ending: Ending) {}

    /// A call that launched nothing has failed, has a finding, or was computed. The ending's kernel is the name of that call.
    fn call_ended(&mut self, ending: Ending) {}

    /// The host reads a buffer. Only a mutant changes the bytes, or gives a reason why there are none.
    fn host_reads(&mut self, read: &mut Read) -> Result<(), String> {
        Ok(())
    }

    /// The host writes a buffer.
    fn host_writes(&mut self, buffer: BufferId) {}
}

/// A hook where contexts can reach it. It is empty once the hook has been taken back, since a context may outlive that
/// in an idle device's queue.
pub(crate) type Slot = Arc<Mutex<Option<Box<dyn Hook>>>>;

/// A hook that can be put into contexts, and taken back. It is told nothing once this is dropped.
pub struct Installed<H>(pub(crate) Slot, PhantomData<H>);

impl<H> Drop for Installed<H> {
    fn drop(&mut self) {
        self.0.lock().take();
    }
}

impl<H: Hook> Installed<H> {
    /// It is told nothing until a context has it.
    pub fn new(hook: H) -> Self {
        Self(Arc::new(Mutex::new(Some(Box::new(hook)))), PhantomData)
    }

    /// Looks at the hook as it is now.
    pub fn inspect<T>(&self, look: impl FnOnce(&H) -> T) -> T {
        let hook = self.0.lock();
        let hook: &dyn Any = hook.as_deref().expect("only `take` and `drop` empty the slot");
        look(hook.downcast_ref().expect("it is ours"))
    }

    /// Takes the hook back. It is told nothing more.
    pub fn take(self) -> H {
        let hook: Box<dyn Any> = self.0.lock().take().expect("only this takes it");
        *hook.downcast().expect("it is ours")
    }
}
