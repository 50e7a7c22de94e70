//! A tree of nodes, and the wires between their ports.

use std::fmt::Debug;

use cubecl::client::Client;

use super::fields::sealed::Field;
use super::node::Port;
use super::{Context, Fields, Generator, Node, NodeResult};

/// A [`Node`] of any type.
pub(super) trait AnyNode: Debug {
    fn update(&mut self, context: &mut Context) -> NodeResult;
    fn each_field(&mut self, visit: &mut dyn FnMut(&str, &mut dyn Field));
    fn shutdown(&mut self) -> NodeResult;
}

impl<N: Node> AnyNode for N {
    fn update(&mut self, context: &mut Context) -> NodeResult {
        Node::update(self, context)
    }

    fn each_field(&mut self, visit: &mut dyn FnMut(&str, &mut dyn Field)) {
        self.state(&mut Fields(visit));
    }

    fn shutdown(&mut self) -> NodeResult {
        Node::shutdown(self)
    }
}

/// A node in a run. Its ports are given by name and position among the run's.
pub(super) struct Member {
    pub path: String,
    pub node: Box<dyn AnyNode>,
    pub client: Client,
    pub inputs: Vec<(&'static str, usize)>,
    pub outputs: Vec<(&'static str, usize)>,
    pub updated: u64,
    pub generator: Generator,
}

/// A tree of nodes, in the order declared. A path joins names with dots: `layer.cell.output`.
#[must_use]
pub struct Network {
    client: Client,
    members: Vec<Member>,
    wires: Vec<(String, String)>,
    names: Vec<String>,
    problem: Option<String>,
}

/// Whether `path` is `prefix`, or lies under it.
pub(super) fn is_under(path: &str, prefix: &str) -> bool {
    path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
}

impl Network {
    /// An empty network, whose nodes keep their tensors on this device.
    pub fn new(client: &Client) -> Self {
        Self {
            client: client.clone(),
            members: Vec::new(),
            wires: Vec::new(),
            names: Vec::new(),
            problem: None,
        }
    }

    fn claim(&mut self, name: &str) {
        if !is_name(name) || self.names.iter().any(|taken| taken == name) {
            self.problem.get_or_insert(format!(
                "`{name}` must be letters, digits, `_` and `-`, and name one node"
            ));
        }
        self.names.push(name.into());
    }

    /// Adds a node.
    pub fn node<N: Node>(mut self, name: &str, node: N) -> Self {
        self.claim(name);
        let ports = [N::INPUTS, N::OUTPUTS].concat();
        if let Some(at) =
            (0..ports.len()).find(|&at| !is_name(ports[at]) || ports[..at].contains(&ports[at]))
        {
            self.problem.get_or_insert(format!(
                "`{}` must be letters, digits, `_` and `-`, and name one port of `{name}`",
                ports[at]
            ));
        }
        let [inputs, outputs] =
            [N::INPUTS, N::OUTPUTS].map(|names| names.iter().map(|&name| (name, 0)).collect());
        let (client, generator) = (self.client.clone(), Generator::new(0, name, 0));
        self.members.push(Member {
            path: name.into(),
            node: Box::new(node),
            client,
            inputs,
            outputs,
            updated: 0,
            generator,
        });
        self
    }

    /// Adds another network's nodes and wires, under a name.
    pub fn nest(mut self, name: &str, inner: Network) -> Self {
        self.claim(name);
        let within = |path: String| format!("{name}.{path}");
        self.members.extend(
            inner.members.into_iter().map(|member| Member { path: within(member.path), ..member }),
        );
        self.wires.extend(inner.wires.into_iter().map(|(from, to)| (within(from), within(to))));
        Self { problem: self.problem.or(inner.problem), ..self }
    }

    /// Feeds an input from an output, as in `.connect("a.y", "b.x")`.
    pub fn connect(mut self, output: &str, input: &str) -> Self {
        self.wires.push((output.into(), input.into()));
        self
    }

    /// The nodes in tree order, with their ports.
    pub(super) fn wired(mut self) -> Result<(Vec<Member>, Vec<Port>), String> {
        self.problem.map_or(Ok(()), Err)?;
        if self.members.is_empty() {
            return Err("the network has no node".into());
        }
        let mut ports = Vec::new();
        for (member, Member { path, outputs, .. }) in self.members.iter_mut().enumerate() {
            for (name, port) in outputs {
                *port = ports.len();
                let path = format!("{path}.{name}");
                ports.push(Port { path, member, value: None, sent: None });
            }
        }
        let outputs = ports.len();
        for (member, Member { path, inputs, .. }) in self.members.iter_mut().enumerate() {
            for (name, port) in inputs {
                let path = format!("{path}.{name}");
                let wires = Vec::from_iter(self.wires.extract_if(.., |(_, to)| *to == path));
                *port = match &wires[..] {
                    [] => {
                        ports.push(Port { path, member, value: None, sent: None });
                        ports.len() - 1
                    }
                    [(from, _)] => ports[..outputs]
                        .iter()
                        .position(|port| port.path == *from)
                        .ok_or(format!("there is no output `{from}` to connect"))?,
                    _ => return Err(format!("the input `{path}` is connected twice")),
                };
            }
        }
        match self.wires.first() {
            Some((_, to)) => Err(format!("there is no input `{to}` to connect")),
            None => Ok((self.members, ports)),
        }
    }
}
