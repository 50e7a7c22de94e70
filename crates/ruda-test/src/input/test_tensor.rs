//! A tensor on a device that knows what it was given.

use std::fmt;
use std::panic::Location;

use cubecl::client::Client;
use cubecl::prelude::{BufferArg, TensorArg, TensorBinding};
use cubecl::server::Handle;
use cubecl::std::tensor::TensorHandle;
use ruda_test_cubecl_host as host;
use ruda_test_sim::Contents;
use ruda_test_tensor::{GuardedImage, Role, Run, Violation};

use super::spec::Spec;
use crate::running::OutputWatch;
use crate::{HostData, NoticeCode, ReadError, lost, running};

/// A tensor on a device, with its host copy and its guards.
pub struct TestTensor {
    /// The tensor, for a launcher. Its buffer does not include the guards.
    pub handle: TensorHandle,
    /// What the tensor held when it was made.
    pub host: HostData,
    client: Client,
    /// What this crate's messages call the tensor.
    name: String,
    /// The name that the test gave it, which the simulator's findings use.
    label: Option<String>,
    allow_padding_writes: bool,
    image: GuardedImage,
    /// The buffer with its guards.
    whole: Handle,
    watch: Option<OutputWatch>,
}

impl TestTensor {
    pub(super) fn new(spec: Spec, made_at: &Location, image: GuardedImage, whole: Handle) -> Self {
        let (buffer, host) = (image.buffer(), image.tensor());
        let after = image.bytes().len() - buffer.end;
        let window = whole.clone().offset_start(buffer.start as u64).offset_end(after as u64);
        let mut tensor = Self {
            handle: TensorHandle::new(window, host.shape(), host.layout().strides(), spec.dtype),
            host: HostData(host),
            client: spec.client,
            name: spec
                .name
                .as_ref()
                .map_or_else(|| format!("made at {made_at}"), |name| format!("`{name}`")),
            label: spec.name,
            allow_padding_writes: spec.allow_padding_writes,
            image,
            whole,
            watch: None,
        };
        tensor.describe(&[]);
        if tensor.is_output() {
            let watch = || OutputWatch::new(&tensor.client, &tensor.handle, tensor.name.clone());
            tensor.watch = (!tensor.host.is_empty()).then(watch);
        } else {
            running::remember_input(tensor.label.as_deref(), &tensor.host.0);
        }
        tensor
    }

    /// Tells a simulated device the tensor's name, and that its poison counts as never written. So do the
    /// elements that are `poisoned`, in row-major order.
    pub(crate) fn describe(&self, poisoned: &[bool]) {
        let layout = self.host.0.layout();
        let runs = || {
            let contents = |run: &Run| match run.holds_elements {
                true if !self.is_output() => Contents::Data,
                false if layout.is_row_padding(run.start) => Contents::Padding,
                _ => Contents::Poison,
            };
            let runs = self.image.runs().into_iter().map(|run| (run.len, contents(&run)));
            if poisoned.is_empty() {
                return runs.collect();
            }
            let mut places =
                Vec::from_iter(runs.flat_map(|(len, kind)| std::iter::repeat_n(kind, len)));
            let mut poisoned = poisoned.iter();
            layout.for_each_place(|place| {
                if poisoned.next() == Some(&true) {
                    places[place] = Contents::Poison;
                }
            });
            places.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0])).collect()
        };
        host::describe_tensor(
            &self.client,
            &self.handle.handle,
            (self.label.as_deref(), layout.shape(), layout.strides()),
            self.handle.dtype.size(),
            &runs,
        );
    }

    /// The argument for a kernel's `Tensor` parameter.
    pub fn arg(&self) -> TensorArg {
        self.argument().into_arg()
    }

    /// The argument for a kernel's slice parameter.
    pub fn buffer_arg(&self) -> BufferArg {
        self.binding().into_buffer_arg()
    }

    /// The argument for a launcher that takes a `TensorBinding`.
    pub fn binding(&self) -> TensorBinding {
        self.argument().binding()
    }

    fn argument(&self) -> TensorHandle {
        self.watch.iter().for_each(OutputWatch::add_argument);
        self.handle.clone()
    }

    /// Reads the tensor back, and checks its memory.
    ///
    /// It is an error if a kernel wrote into a gap or a guard, left an element of an output
    /// unwritten, or changed an input.
    pub fn read(&self) -> Result<HostData, ReadError> {
        self.read_whole().inspect_err(running::note_error)
    }

    fn read_whole(&self) -> Result<HostData, ReadError> {
        let (host, violations) = self.inspect()?;
        if !violations.is_empty() {
            return Err(ReadError::Violations { tensor: self.name.clone(), violations });
        }
        if matches!(self.image.role(), Role::InPlace(_)) {
            running::read_in_place(&self.host.0, &host.0);
        }
        if matches!(self.image.role(), Role::Output | Role::InPlace(_)) {
            running::keep_read(&self.client, &self.handle, &host.0);
            running::note_result(&host.0, format!("the tensor {}", self.name));
        }
        Ok(host)
    }

    /// The tensor as it is now, and what a kernel should not have done to it.
    pub(crate) fn inspect(&self) -> Result<(HostData, Vec<Violation>), ReadError> {
        let after = self.download()?;
        let ask = || host::unwritten(&self.client, &self.handle.handle, self.handle.dtype.size());
        let unwritten = self.is_output().then(ask).flatten();
        let inspection = self.image.inspect(after, unwritten.as_deref(), self.allow_padding_writes);
        if inspection.all_poison && inspection.violations.is_empty() {
            let evidence = "every element equals the poison that it started with; call `repoison` and launch again to show that it is written";
            running::notice(NoticeCode::StartPasses, &format!("tensor {}", self.name), evidence);
        }
        Ok((HostData(inspection.tensor), inspection.violations))
    }

    /// Refills an output with different poison, for a second launch of the same kernel.
    ///
    /// In bool, fp8 and integers under 32 bits, any poison could also be a right result. After a
    /// second launch, [`read`](Self::read) reports the elements that kept their poison both times.
    ///
    /// # Panics
    /// If the tensor was not made with `output()`.
    #[track_caller]
    pub fn repoison(&mut self) -> Result<(), ReadError> {
        assert!(self.is_output(), "repoison: tensor {} is not an output", self.name);
        self.image = self.image.repoisoned(&self.download()?);
        self.client.write(&self.whole, super::upload::shared_bytes(&self.image));
        self.describe(&[]);
        Ok(())
    }

    fn is_output(&self) -> bool {
        matches!(self.image.role(), Role::Output)
    }

    fn download(&self) -> Result<Vec<u8>, ReadError> {
        running::uses(&self.client);
        running::mark_read(&self.handle);
        Ok(lost::watch(&self.client, self.client.read_one(self.whole.clone()))?.to_vec())
    }
}

impl fmt::Debug for TestTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TestTensor({}: {:?})", self.name, self.host.0)
    }
}
