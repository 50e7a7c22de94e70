//! A network that moves only when it is told to.

use std::time::Duration;

use ruda_test_cubecl_host as host;

use super::network::{Member, is_under};
use super::node::Port;
use super::{Context, Generator, Network, NetworkError, NodeResult, PortValue, VirtualTimer};
use crate::HostData;
use crate::experiment::ExecutionOutcome;

/// Starts a run at time 0. Nothing updates until it is stepped. A mistake in the network or in the
/// run's settings comes back from its first call.
pub fn run(root: Network) -> ManualRun {
    let (members, ports, error) = match root.wired() {
        Ok((members, ports)) => (members, ports, None),
        Err(problem) => (Vec::new(), Vec::new(), Some(NetworkError::misuse(problem))),
    };
    ManualRun {
        members,
        ports,
        timer: VirtualTimer::default(),
        steps: 0,
        seed: 0,
        has_begun: false,
        error,
    }
    .with_seed(0)
}

/// A running network. Once a node has failed, every call returns that error.
#[must_use]
pub struct ManualRun {
    pub(super) members: Vec<Member>,
    pub(super) ports: Vec<Port>,
    pub(super) timer: VirtualTimer,
    pub(super) steps: u64,
    pub(super) seed: u64,
    /// It was stepped, or restored from a state.
    pub(super) has_begun: bool,
    error: Option<NetworkError>,
}

/// Runs a node's code, and turns a panic in it into an error.
pub(super) fn guarded<T>(body: impl FnOnce() -> NodeResult<T>) -> NodeResult<T> {
    match ExecutionOutcome::catch(|| ExecutionOutcome::Value(body())) {
        ExecutionOutcome::Value(result) => result,
        ExecutionOutcome::Failed(panic) | ExecutionOutcome::Unsupported(panic) => Err(panic.into()),
    }
}

impl ManualRun {
    pub(super) fn set_up(
        mut self,
        what: &str,
        change: impl FnOnce(&mut Self) -> Result<(), NetworkError>,
    ) -> Self {
        if self.error.is_none() {
            let late = format!("`{what}` must come before `with_state` and the first step");
            self.error = if self.has_begun {
                Some(NetworkError::misuse(late))
            } else {
                change(&mut self).err()
            };
        }
        self
    }

    /// The seed that each node's generator derives from. The default is 0.
    pub fn with_seed(self, seed: u64) -> Self {
        self.set_up("with_seed", |run| {
            run.seed = seed;
            run.members
                .iter_mut()
                .for_each(|member| member.generator = Generator::new(seed, &member.path, 0));
            Ok(())
        })
    }

    /// A timer to share with other runs. This run begins at its present time.
    pub fn with_timer(self, timer: &VirtualTimer) -> Self {
        self.set_up("with_timer", |run| {
            run.timer = timer.clone();
            run.members.iter_mut().for_each(|member| member.updated = timer.now());
            Ok(())
        })
    }

    /// The value that a port has until one is sent. On a wired input, it is its output's too.
    pub fn with_input(self, port: &str, value: impl PortValue) -> Self {
        self.set_up("with_input", |run| run.set(run.port(port)?, value, None))
    }

    /// The error that has ended the run, if one has.
    pub fn check(&self) -> Result<(), NetworkError> {
        self.error.clone().map_or(Ok(()), Err)
    }

    /// The run's timer.
    pub fn timer(&self) -> &VirtualTimer {
        &self.timer
    }

    /// Advances the timer, then updates each node once, in tree order. A node whose time has not
    /// advanced is skipped.
    pub fn step(&mut self, dt: Duration) -> Result<(), NetworkError> {
        self.update(dt, (0..self.members.len()).collect())
    }

    /// [`step`](Self::step), for these nodes in this order. A nested network stands for its nodes,
    /// and a node listed twice updates once.
    pub fn step_nodes(&mut self, dt: Duration, nodes: &[&str]) -> Result<(), NetworkError> {
        self.check()?;
        let mut order = Vec::new();
        for path in nodes {
            let before = order.len();
            order.extend(
                (0..self.members.len()).filter(|&at| is_under(&self.members[at].path, path)),
            );
            if order.len() == before {
                let known: Vec<&str> = self.members.iter().map(|member| &*member.path).collect();
                return Err(NetworkError::misuse(format!(
                    "there is no node `{path}`, only {known:?}"
                )));
            }
        }
        self.update(dt, order)
    }

    fn update(&mut self, dt: Duration, order: Vec<usize>) -> Result<(), NetworkError> {
        self.check()?;
        let now = self.timer.advance(dt).ok_or_else(|| {
            NetworkError::misuse(format!("a step of {dt:?} passes 2⁶⁴ nanoseconds"))
        })?;
        (self.steps, self.has_begun) = (self.steps + 1, true);
        for at in order {
            let Member { path, node, client, inputs, outputs, updated, generator } =
                &mut self.members[at];
            if *updated >= now {
                continue;
            }
            let dt = Duration::from_nanos(now - std::mem::replace(updated, now));
            let result = guarded(|| {
                let ports = &mut self.ports;
                let mut context = Context { client, now, dt, generator, inputs, outputs, ports };
                let (updated, watched) = host::watch(client, || node.update(&mut context));
                updated?;
                // On a real device, a fault shows only on the buffers that it should have written.
                let mut handles = Vec::new();
                node.each_field(&mut |_, field| handles.extend(field.handle().cloned()));
                if let Some(fault) = watched.and_then(|watched| watched.fault) {
                    return Err(crate::ReadError::Fault(fault.to_string()).into());
                }
                let fields = if handles.is_empty() { Ok(()) } else { client.check(&handles) };
                Ok(fields.map_err(|error| crate::lost::blame(client, error))?)
            });
            if let Err(cause) = result {
                self.error = Some(NetworkError::new(Some(path), Some(self.steps), cause));
                break;
            }
        }
        self.check()
    }

    fn port(&self, path: &str) -> Result<usize, NetworkError> {
        self.check()?;
        let mut known = Vec::new();
        for Member { path: node, inputs, outputs, .. } in &self.members {
            for &(name, port) in inputs.iter().chain(outputs) {
                if path.rsplit_once('.') == Some((node, name)) {
                    return Ok(port);
                }
                known.push(format!("{node}.{name}"));
            }
        }
        Err(NetworkError::misuse(format!("there is no port `{path}`, only {known:?}")))
    }

    fn set(
        &mut self,
        port: usize,
        value: impl PortValue,
        sent: Option<u64>,
    ) -> Result<(), NetworkError> {
        let port = &mut self.ports[port];
        let client = &self.members[port.member].client;
        let value = value.into_host(client).map_err(NetworkError::misuse)?;
        (port.value, port.sent) = (Some(value), sent);
        Ok(())
    }

    /// Sends a value, now, on an input that no wire feeds.
    pub fn write(&mut self, port: &str, value: impl PortValue) -> Result<(), NetworkError> {
        let at = self.port(port)?;
        let Port { path, member, .. } = &self.ports[at];
        if self.members[*member].outputs.iter().any(|&(_, output)| output == at) {
            return Err(NetworkError::misuse(format!(
                "`{port}` cannot be written, since a node writes it as `{path}`"
            )));
        }
        self.set(at, value, Some(self.timer.now()))
    }

    /// A port's value. It is an error if it has none yet.
    pub fn read(&self, port: &str) -> Result<HostData, NetworkError> {
        self.read_with_time(port).map(|(value, _)| value)
    }

    /// A port's value, and the nanosecond at which it was sent. An initial value was never sent.
    pub fn read_with_time(&self, port: &str) -> Result<(HostData, Option<u64>), NetworkError> {
        let Port { value, sent, .. } = &self.ports[self.port(port)?];
        let missing = || NetworkError::misuse(format!("`{port}` has no value yet"));
        Ok((value.clone().ok_or_else(missing)?, *sent))
    }

    /// Shuts each node down, in tree order, up to the first that fails.
    pub fn shutdown(mut self) -> Result<(), NetworkError> {
        self.check()?;
        let shut = |member: &mut Member| {
            guarded(|| member.node.shutdown())
                .map_err(|cause| NetworkError::new(Some(&member.path), None, cause))
        };
        self.members.iter_mut().try_for_each(shut)
    }
}
