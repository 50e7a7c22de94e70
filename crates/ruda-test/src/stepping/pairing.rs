//! Which fields and outputs of a network are compared with those of its reference.

use super::ManualRun;
use super::network::is_under;

/// The names that one node has.
#[derive(Debug)]
pub(super) struct Outline {
    pub path: String,
    pub fields: Vec<String>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Field,
    Output,
}

#[derive(Debug, Default)]
pub(super) struct Pairing<'a> {
    /// What to compare, by node and name, in tree order.
    pub pairs: Vec<(&'a str, Part, &'a str)>,
    /// The nodes and outputs that only the network has.
    pub unmatched: Vec<String>,
    /// The reference has state that the network cannot give it.
    pub has_own_fields: bool,
}

/// Each node, in tree order.
pub(super) fn outline(run: &mut ManualRun) -> Vec<Outline> {
    let names = |ports: &[(&str, usize)]| ports.iter().map(|port| port.0.to_owned()).collect();
    let outlines = run.members.iter_mut().map(|member| {
        let mut fields = Vec::new();
        member.node.each_field(&mut |name, _| fields.push(name.to_owned()));
        fields.sort();
        let (inputs, outputs) = (names(&member.inputs), names(&member.outputs));
        Outline { path: member.path.clone(), fields, inputs, outputs }
    });
    outlines.collect()
}

/// Pairs the two sides by name, but for what is `left_out`. A field on one side only is an error,
/// since a misspelt name would otherwise go uncompared.
pub(super) fn pair<'a>(
    network: &'a [Outline],
    reference: &'a [Outline],
    left_out: &[String],
) -> Result<Pairing<'a>, String> {
    let paths = || {
        network.iter().chain(reference).flat_map(|node| {
            let names = node.fields.iter().chain(&node.outputs);
            names.map(|name| format!("{}.{name}", node.path)).chain([node.path.clone()])
        })
    };
    if let Some(unknown) = left_out.iter().find(|name| !paths().any(|path| is_under(&path, name))) {
        return Err(format!(
            "`{unknown}` is left out, but is no node, field or output of either side"
        ));
    }
    let is_kept = |path: &str| !left_out.iter().any(|name| is_under(path, name));
    let find = |side: &'a [Outline], path: &str| side.iter().find(|node| node.path == path);

    let mut pairing = Pairing::default();
    for theirs in reference {
        let ours = find(network, &theirs.path);
        if ours.is_none() && is_kept(&theirs.path) {
            return Err(format!(
                "the reference has a node `{}`, which the network lacks",
                theirs.path
            ));
        }
        let is_shared = |field| ours.is_some_and(|ours| ours.fields.contains(field));
        pairing.has_own_fields |= !theirs.fields.iter().all(is_shared);
    }
    let mut one_sided = Vec::new();
    for ours in network.iter().filter(|node| is_kept(&node.path)) {
        let Some(theirs) = find(reference, &ours.path) else {
            pairing.unmatched.push(ours.path.clone());
            continue;
        };
        let path = |name: &String| format!("{}.{name}", ours.path);
        let kept = |names: &'a [String]| names.iter().filter(|name| is_kept(&path(name)));
        for (side, has, lacks) in [("network", ours, theirs), ("reference", theirs, ours)] {
            let own = kept(&has.fields).filter(|field| !lacks.fields.contains(field));
            one_sided.extend(
                own.map(|field| format!("only the {side} has the field `{}`", path(field))),
            );
        }
        let own = kept(&ours.outputs).filter(|output| !theirs.outputs.contains(output));
        pairing.unmatched.extend(own.map(path));
        for (part, names) in [(Part::Field, &theirs.fields), (Part::Output, &theirs.outputs)] {
            pairing.pairs.extend(kept(names).map(|name| (&*ours.path, part, &**name)));
        }
    }
    match one_sided.is_empty() {
        true => Ok(pairing),
        false => Err(format!(
            "{}; give a field one name on both sides, or say `.leave_out(..)`",
            one_sided.join(", and ")
        )),
    }
}
