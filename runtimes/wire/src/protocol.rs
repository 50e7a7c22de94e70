//! The messages. The simulator knows only memory and kernels: a texture and a set of queries are memory too.

use std::ops::Range;

use ruda_test_texels::{Sampler, TexelFormat, View};

use crate::codec::Bytes;

/// The number that a stand-in has given to some memory or to a pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(pub u64);
fields!(Id { 0 });

messages! {
    /// What a stand-in sends. Only those that name a [`Reply`] get one, so that the others need not wait.
    pub enum Request {
        /// Gets [`Reply::Adapter`].
        Describe,
        /// Makes memory that holds zeros.
        Allocate { id: Id, bytes: u64 },
        /// Makes a pipeline, or replaces one. Gets [`Reply::Done`], or [`Reply::Failed`] if the simulator cannot read its text.
        Load { id: Id, shader: Shader },
        /// Frees memory or a pipeline.
        Free { id: Id },
        /// Writes bytes from the host.
        Write { memory: Id, start: u64, bytes: Bytes },
        /// Gets [`Reply::Data`], or [`Reply::Failed`] if something that should have written these bytes failed.
        Read { span: Span },
        /// Runs commands for the thread of this name. Gets [`Reply::Done`] once all have run and are logged.
        Submit { caller: Option<String>, commands: Vec<Command> },
    }

    /// What the simulator answers.
    pub enum Reply {
        Adapter { adapter: Adapter },
        Done,
        Data { bytes: Bytes },
        Failed { message: String },
    }

    /// What a device offers, beyond what is the same for all of its kind.
    pub struct Adapter {
        /// Such as `sim:nvidia`.
        pub name: String,
        /// Whether it is a card under native wgpu. Otherwise it has only what a browser gives.
        pub is_native: bool,
        /// Its maker's PCI number, or 0.
        pub vendor: u32,
        /// The least and the most invocations of a subgroup.
        pub subgroup_sizes: [u32; 2],
        /// The most invocations of a workgroup, on each axis.
        pub workgroup_size: [u32; 3],
        /// The most invocations of a workgroup in all.
        pub invocations: u32,
        /// The most memory of a workgroup.
        pub workgroup_bytes: u32,
    }

    /// One compute entry point.
    pub struct Shader {
        /// What messages call the text.
        pub label: String,
        /// The WGSL.
        pub text: String,
        /// Whether naga wrote the text, since the author's is not known or cannot be read.
        pub is_generated: bool,
        /// The name of the entry point.
        pub entry: String,
        /// The overrides that the program has set.
        pub overrides: Vec<Override>,
        /// Whether workgroup memory starts as zeros.
        pub zeroes_workgroup_memory: bool,
    }

    /// The value of an `override`.
    pub struct Override {
        /// Its name, even if it has an `@id`.
        pub name: String,
        /// Its value.
        pub value: f64,
    }

    /// Some bytes of one memory.
    pub struct Span {
        /// The memory.
        pub memory: Id,
        /// Where they lie there.
        pub bytes: Range<u64>,
    }

    /// One end of a copy: slices of rows.
    pub struct Rows {
        /// The memory.
        pub memory: Id,
        /// Where the first row starts.
        pub start: u64,
        /// The bytes from one row to the next, and from one slice to the next.
        pub pitches: [u64; 2],
    }

    /// One step of a submission.
    pub enum Command {
        /// Writes zeros.
        Clear { span: Span },
        /// Gives every texel one colour.
        Fill { span: Span, format: TexelFormat, color: [f64; 4] },
        /// `size` has the bytes of a row, the rows of a slice, and the slices.
        Copy { from: Rows, to: Rows, size: [u64; 3] },
        /// Runs a pipeline. The bindings may be more than it uses.
        Dispatch { pipeline: Id, grid: Grid, bindings: Vec<Binding>, immediates: Bytes },
        /// Stands for work that the simulator cannot do, such as a draw. What it would have written is not known.
        NotRun { name: String, what: String, outputs: Vec<Span> },
        /// Writes the time in nanoseconds, as a u64.
        Timestamp { to: Span },
        /// Starts to count the invocations of dispatches from 0.
        StartCount,
        /// Writes that count, as a u64.
        EndCount { to: Span },
    }

    /// The workgroups of a dispatch.
    pub enum Grid {
        Direct { count: [u32; 3] },
        /// Three u32, which are read when the dispatch runs.
        Indirect { span: Span },
    }

    /// What is bound at one `@group` and `@binding`.
    pub struct Binding {
        /// The group, and the number in it.
        pub slot: [u32; 2],
        /// What is bound there.
        pub resource: Resource,
        /// Whether its layout lets a shader write it.
        pub is_writable: bool,
    }

    /// What can be bound.
    pub enum Resource {
        Buffer { span: Span },
        Texture { span: Span, view: View },
        Sampler { sampler: Sampler },
        /// Something that no shader can use on the simulator, in words.
        Unsupported { what: String },
    }
}

impl Resource {
    /// The memory that it covers, if any.
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::Buffer { span } | Self::Texture { span, .. } => Some(span),
            Self::Sampler { .. } | Self::Unsupported { .. } => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use ruda_test_texels::{AddressMode, Compare, Filter, Level};

    use super::*;
    use crate::Wire;

    #[test]
    fn a_request_comes_back_whole_and_a_part_of_one_is_an_error() {
        let span = Span { memory: Id(7), bytes: 4..1 << 40 };
        let view = View {
            format: TexelFormat::Depth32Float,
            levels: vec![Level { start: 1, size: [2, 3, 4] }],
        };
        let sampler = Sampler {
            compare: Some(Compare::Always),
            ..Sampler::new(Filter::Linear, AddressMode::WhiteBorder)
        };
        let resources =
            [Resource::Texture { span: span.clone(), view }, Resource::Sampler { sampler }];
        let bindings =
            resources.map(|resource| Binding { slot: [1, 2], resource, is_writable: true }).into();
        let dispatch = Command::Dispatch {
            pipeline: Id(1),
            grid: Grid::Indirect { span },
            bindings,
            immediates: Bytes(vec![1, 2]),
        };
        let request = Request::Submit {
            caller: Some("é".into()),
            commands: vec![Command::StartCount, dispatch],
        };

        let mut bytes = Vec::new();
        request.put(&mut bytes).unwrap();
        assert_eq!(Request::get(&mut &bytes[..]).unwrap(), request);
        assert!((0..bytes.len()).all(|len| Request::get(&mut &bytes[..len]).is_err()));
    }
}
