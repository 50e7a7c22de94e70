//! From a run to its [`StateDict`], and back. The keys here are those of version 1 of its file.

use std::collections::BTreeMap;

use super::fields::sealed::Field;
use super::manual_run::guarded;
use super::network::Member;
use super::node::Port;
use super::state_dict::Bits;
use super::{Generator, ManualRun, NetworkError, NodeResult, StateDict, VirtualTimer};
use crate::{HostData, dtype};

fn number(value: u64) -> HostData {
    HostData::from_vec([], vec![value])
}

/// The node that an entry belongs to. The run's own have none.
pub(super) fn owner(key: &str) -> Option<&str> {
    key.split_once('/').map(|(node, _)| node)
}

impl Member {
    fn key(&self, part: &str) -> String {
        format!("{}/{part}", self.path)
    }

    /// The output that feeds each input, as text.
    fn wiring(&self, ports: &[Port]) -> HostData {
        let wires = self.inputs.iter().map(|&(name, port)| format!("{name}={}", ports[port].path));
        let bytes = Vec::from_iter(wires).join(" ").into_bytes();
        HostData::from_vec([bytes.len()], bytes)
    }

    /// Calls `visit` with each field's name, up to its first error.
    fn try_fields(
        &mut self,
        mut visit: impl FnMut(&str, &mut dyn Field, &cubecl::client::Client) -> NodeResult,
    ) -> Result<(), NetworkError> {
        let mut result = Ok(());
        let visited = guarded(|| {
            self.node.each_field(&mut |name, field| {
                if result.is_ok() {
                    result = visit(name, field, &self.client);
                }
            });
            result
        });
        visited.map_err(|cause| NetworkError::new(Some(&self.path), None, cause))
    }
}

impl Port {
    fn key(&self, part: &str) -> String {
        let (node, name) = self.path.rsplit_once('.').expect("a port's path has its node's");
        format!("{node}/{part}/{name}")
    }
}

impl ManualRun {
    /// Goes on from a saved state, bit for bit. Unless the run's timer stands at the state's time,
    /// the run gets a timer of its own that does.
    pub fn with_state(self, state: &StateDict) -> Self {
        self.set_up("with_state", |run| {
            run.has_begun = true;
            run.restore(state)
        })
    }

    /// All that a new instance needs to go on from here.
    pub fn state_dict(&mut self) -> Result<StateDict, NetworkError> {
        self.check()?;
        let own = [("time", self.timer.now()), ("steps", self.steps), ("seed", self.seed)];
        let mut entries: BTreeMap<String, HostData> =
            own.into_iter().map(|(key, value)| (key.into(), number(value))).collect();
        for member in &mut self.members {
            entries.insert(member.key("updated"), number(member.updated));
            entries.insert(member.key("drawn"), number(member.generator.drawn()));
            entries.insert(member.key("wiring"), member.wiring(&self.ports));
            let prefix = member.key("field/");
            member.try_fields(|name, field, client| {
                match entries.insert(format!("{prefix}{name}"), field.save(client)?) {
                    Some(_) => Err(format!("it lists the field `{name}` twice").into()),
                    None => Ok(()),
                }
            })?;
        }
        for port in &self.ports {
            entries.extend(port.value.clone().map(|value| (port.key("port"), value)));
            entries.extend(port.sent.map(|sent| (port.key("sent"), number(sent))));
        }
        Ok(StateDict(entries.into_iter().map(|(key, value)| (key, Bits(value))).collect()))
    }

    fn restore(&mut self, state: &StateDict) -> Result<(), NetworkError> {
        let mut left = state.0.clone();
        let mut take = |key: &str| left.remove(key).map(|bits| bits.0);
        let mismatch = |key: &str, problem: String| NetworkError::new(owner(key), None, problem);
        let as_number = |key: &str, value: Option<HostData>| match value {
            Some(value) if value.shape().is_empty() && value.dtype() == dtype::U64 => {
                Ok(value.get::<u64>(&[]))
            }
            _ => Err(mismatch(
                key,
                format!("the state has no number `{key}`, so it is from another network"),
            )),
        };
        let time = as_number("time", take("time"))?;
        (self.steps, self.seed) =
            (as_number("steps", take("steps"))?, as_number("seed", take("seed"))?);
        if self.timer.now() != time {
            self.timer = VirtualTimer::at(time);
        }
        for member in &mut self.members {
            let [updated, drawn] = ["updated", "drawn"]
                .map(|part| as_number(&member.key(part), take(&member.key(part))));
            (member.updated, member.generator) =
                (updated?, Generator::new(self.seed, &member.path, drawn?));
            let prefix = member.key("field/");
            member.try_fields(|name, field, client| {
                let value = take(&format!("{prefix}{name}"))
                    .ok_or(format!("the state has no field `{name}`"))?;
                let (dtype, shape) = field.form();
                if crate::element::host_dtype(dtype)? != value.0.dtype()
                    || !has_shape(&shape, &value)
                {
                    let shape = shape.map_or("[any]".into(), |shape| format!("{shape:?}"));
                    return Err(format!(
                        "its field `{name}` is {dtype} {shape}, but the state's is {} {:?}",
                        value.dtype(),
                        value.shape()
                    )
                    .into());
                }
                field.restore(&value, client);
                Ok(())
            })?;
            if take(&member.key("wiring")).map(Bits) != Some(Bits(member.wiring(&self.ports))) {
                let problem = "its inputs are wired otherwise than in the state";
                return Err(NetworkError::new(Some(&member.path), None, problem));
            }
        }
        for port in &mut self.ports {
            port.value = take(&port.key("port"));
            let key = port.key("sent");
            port.sent = take(&key).map(|sent| as_number(&key, Some(sent))).transpose()?;
        }
        match left.keys().next() {
            Some(key) => {
                Err(mismatch(key, format!("the state has `{key}`, which this network lacks")))
            }
            None => Ok(()),
        }
    }

    /// Takes on the fields and outputs that another network's state has too, in its own dtypes.
    pub(super) fn imitate(&mut self, state: &StateDict) -> Result<(), NetworkError> {
        for member in &mut self.members {
            let path = member.path.clone();
            member.try_fields(|name, field, client| {
                if let Some(value) =
                    state.field(&path, name).filter(|it| has_shape(&field.form().1, it))
                {
                    field.restore(value, client);
                }
                Ok(())
            })?;
        }
        for port in &mut self.ports {
            if let Some((own, other)) = port.value.as_ref().zip(state.get(&port.key("port"))) {
                port.value = Some(other.cast(own.dtype()));
            }
        }
        Ok(())
    }
}

fn has_shape(shape: &Option<Vec<usize>>, value: &HostData) -> bool {
    shape.as_ref().map_or(value.shape().len() == 1, |shape| shape == value.shape())
}
