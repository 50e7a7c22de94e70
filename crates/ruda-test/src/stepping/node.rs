//! A node, and what it is given in a step.

use std::fmt::Debug;
use std::time::Duration;

use chacha20::ChaCha8Rng;
use chacha20::rand_core::{Rng, SeedableRng};
use cubecl::client::Client;
use cubecl::std::tensor::TensorHandle;

use super::{Fields, NodeResult};
use crate::{DataKind, Element, HostData, TestInput};

/// Something with state that a run steps. The resume check reads its `Debug` text, to name a field
/// that [`state`](Self::state) leaves out.
pub trait Node: Debug + 'static {
    /// The names of its input ports.
    const INPUTS: &[&str] = &[];
    /// The names of its output ports.
    const OUTPUTS: &[&str] = &[];

    /// Does one step.
    fn update(&mut self, context: &mut Context) -> NodeResult;

    /// Lists all that it carries from step to step. The one list serves to save and to restore.
    fn state(&mut self, _fields: &mut Fields) {}

    /// Called by [`ManualRun::shutdown`](super::ManualRun::shutdown).
    fn shutdown(&mut self) -> NodeResult {
        Ok(())
    }
}

/// What a port takes: [`HostData`], a number, a `Vec` of numbers, or a `&TensorHandle`, which is
/// read back there and then.
pub trait PortValue: sealed::PortValue {}

impl<T: sealed::PortValue> PortValue for T {}

pub(super) mod sealed {
    pub trait PortValue {
        fn into_host(self, client: &cubecl::client::Client) -> super::NodeResult<crate::HostData>;
    }
}

impl sealed::PortValue for HostData {
    fn into_host(self, _: &Client) -> NodeResult<HostData> {
        Ok(self)
    }
}

impl sealed::PortValue for &TensorHandle {
    fn into_host(self, client: &Client) -> NodeResult<HostData> {
        Ok(HostData::download(client, self)?)
    }
}

impl<T: Element> sealed::PortValue for Vec<T> {
    fn into_host(self, _: &Client) -> NodeResult<HostData> {
        Ok(HostData::from_vec([self.len()], self))
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl sealed::PortValue for $ty {
            fn into_host(self, _: &Client) -> NodeResult<HostData> {
                Ok(HostData::from_vec([], vec![self]))
            }
        }
    )*};
}

numbers!(f64, f32, i32, i64, u32, u64, bool);

/// A node's random numbers. They depend only on the run's seed, the node's path and how many were
/// drawn, which a saved state holds.
#[derive(Debug)]
pub struct Generator(ChaCha8Rng);

impl Generator {
    pub(super) fn new(seed: u64, path: &str, drawn: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&crate::seed::named(seed, path).to_le_bytes());
        let mut stream = ChaCha8Rng::from_seed(key);
        stream.set_word_pos(2 * u128::from(drawn));
        Self(stream)
    }

    pub(super) fn drawn(&self) -> u64 {
        (self.0.get_word_pos() / 2) as u64
    }

    /// 64 random bits, as a seed for a tensor or a kernel.
    pub fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number from 0 up to, but not including, 1.
    pub fn uniform(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }
}

/// An output, or an input that no wire feeds.
pub(super) struct Port {
    pub path: String,
    pub member: usize,
    pub value: Option<HostData>,
    pub sent: Option<u64>,
}

/// One node's view of one step.
pub struct Context<'a> {
    pub(super) client: &'a Client,
    pub(super) now: u64,
    pub(super) dt: Duration,
    pub(super) generator: &'a mut Generator,
    pub(super) inputs: &'a [(&'static str, usize)],
    pub(super) outputs: &'a [(&'static str, usize)],
    pub(super) ports: &'a mut [Port],
}

fn find(what: &str, ports: &[(&str, usize)], name: &str) -> NodeResult<usize> {
    let found = ports.iter().find(|(known, _)| *known == name).map(|&(_, port)| port);
    let known = || Vec::from_iter(ports.iter().map(|&(known, _)| known));
    found.ok_or_else(|| format!("it has no {what} `{name}`, only {:?}", known()).into())
}

impl Context<'_> {
    /// The device of the node's network.
    pub fn client(&self) -> &Client {
        self.client
    }

    /// The time, in nanoseconds.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// The time since this node's last update, or since the run began.
    pub fn dt(&self) -> Duration {
        self.dt
    }

    /// The node's own random numbers.
    pub fn random(&mut self) -> &mut Generator {
        self.generator
    }

    /// An input's value, or `None` if it has none yet.
    pub fn try_read(&self, input: &str) -> NodeResult<Option<HostData>> {
        Ok(self.ports[find("input", self.inputs, input)?].value.clone())
    }

    /// An input's value. It is an error if it has none yet.
    pub fn read(&self, input: &str) -> NodeResult<HostData> {
        Ok(self.try_read(input)?.ok_or_else(|| {
            format!(
                "its input `{input}` has no value yet; give it one with `with_input` or `write`"
            )
        })?)
    }

    /// An input's value, uploaded as a contiguous tensor of its own.
    pub fn tensor(&self, input: &str) -> NodeResult<TensorHandle> {
        let host = self.read(input)?;
        Ok(TestInput::builder(self.client.clone(), host.shape())
            .name(input)
            .dtype(host.dtype())
            .data(DataKind::Host(host))
            .generate())
    }

    /// Sends a value on an output.
    pub fn write(&mut self, output: &str, value: impl PortValue) -> NodeResult {
        let port = &mut self.ports[find("output", self.outputs, output)?];
        (port.value, port.sent) = (Some(value.into_host(self.client)?), Some(self.now));
        Ok(())
    }
}
