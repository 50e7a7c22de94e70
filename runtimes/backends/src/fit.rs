//! Which binding of a shader each argument is for. wgpu meets a launch that does not fit by panicking on its
//! device's thread, so a launch is held to this first.

use ruda_test_wgsl::{Access, Binding, Plan, Shader};
use ruda_test_words::first_few;

use crate::source::{Argument, Arguments};

/// The fields of a struct that an error lists.
const FIELDS: usize = 12;
/// The size of a storage binding is a multiple of this.
const BOUND_BYTES: usize = 4;

/// The argument for each binding. A binding that was named takes that argument, and the rest take the tensors in order
/// and the scalars.
pub(crate) fn fit(
    shader: &Shader,
    given @ Arguments { tensors, scalars, named, .. }: &Arguments,
) -> Result<Vec<Argument>, String> {
    for (at, name) in given.names().enumerate() {
        if !shader.declared.contains(name) {
            return Err(format!("the source has no buffer `{name}`, only {:?}", shader.declared));
        } else if given.names().take(at).any(|earlier| earlier == name) {
            return Err(format!("`{name}` is given twice"));
        }
    }
    let own = |binding: &Binding| named.iter().find(|(name, _)| *name == binding.name);
    let open = Vec::from_iter(shader.bindings.iter().filter(|binding| own(binding).is_none()));
    if open.len() != tensors.len() + usize::from(!scalars.is_empty()) {
        let others = if named.is_empty() { "" } else { " beside those that are named" };
        let scalars = if scalars.is_empty() { "no scalar" } else { "a struct of scalars" };
        let (names, given) = (Vec::from_iter(open.iter().map(|it| &it.name)), tensors.len());
        return Err(format!(
            "it uses the bindings {names:?}{others}, but was given {given} tensors and {scalars}"
        ));
    }
    // The scalars go to a uniform wherever that stands, and else to the last.
    let last = open.iter().max_by_key(|binding| binding.access == Access::Uniform);
    let for_scalars = last.filter(|_| !scalars.is_empty()).map(|binding| &binding.name);
    let mut tensors = tensors.iter().cloned();
    let argument = |binding: &Binding| {
        let name = &binding.name;
        let argument = match own(binding) {
            Some((_, argument)) => argument.clone(),
            None if for_scalars == Some(name) => return check_scalars(binding, scalars),
            None if binding.access == Access::Uniform => {
                return Err(format!("`{name}` is a uniform, so give it as scalars, or by name"));
            }
            None => Argument::Tensor(tensors.next().expect("they have been counted")),
        };
        check(binding, &argument).map(|()| argument)
    };
    shader.bindings.iter().map(argument).collect()
}

/// Where WGSL puts the fields of a struct, for a message.
fn offsets(binding: &Binding) -> String {
    let fields = binding.fields();
    let offsets = fields.iter().map(|(name, offset)| format!("`{name}` at {offset}"));
    if fields.is_empty() {
        String::new()
    } else {
        format!("; WGSL puts {}", first_few(offsets, FIELDS, ", "))
    }
}

fn check_scalars(binding: &Binding, scalars: &[u8]) -> Result<Argument, String> {
    let (name, least, given) = (&binding.name, binding.least_bytes(), scalars.len());
    if binding.access == Access::Write {
        Err(format!("`{name}` takes the scalars, so it cannot be `read_write`"))
    } else if least.next_multiple_of(4) != given.next_multiple_of(4) {
        Err(format!(
            "`{name}` takes {least} bytes, but its scalars have {given}; check their types, and its padding{}",
            offsets(binding)
        ))
    } else {
        Ok(Argument::Bytes(scalars.into()))
    }
}

fn size(argument: &Argument) -> usize {
    match argument {
        Argument::Bytes(bytes) => bytes.len(),
        Argument::Tensor(tensor) => tensor.size_in_used() as usize,
    }
}

fn check(binding: &Binding, argument: &Argument) -> Result<(), String> {
    let (name, least, given) = (&binding.name, binding.least_bytes(), size(argument));
    match argument {
        Argument::Bytes(_) if binding.access == Access::Write => {
            Err(format!("`{name}` is `read_write`, so give it a tensor"))
        }
        // An empty tensor can be bound, though never read.
        Argument::Tensor(_) if given == 0 => Ok(()),
        _ if given < least => Err(format!(
            "`{name}` takes {least} bytes or more, but was given {given}{}",
            offsets(binding)
        )),
        _ => Ok(()),
    }
}

/// Refuses a launch in which `arrayLength` would not be that of its argument on wgpu.
pub(crate) fn check_lengths(shader: &Shader, arguments: &[Argument]) -> Result<(), String> {
    let all = shader.bindings.iter().zip(arguments);
    for (binding, argument) in all.filter(|(binding, _)| binding.is_measured) {
        let bytes = size(argument);
        let why = match binding.length(bytes) {
            _ if bytes == 0 => "is empty, and WebGPU binds no empty range",
            own if own != binding.length(bytes.next_multiple_of(BOUND_BYTES)) => {
                "ends inside a word, and WebGPU binds only whole words"
            }
            _ => continue,
        };
        return Err(format!(
            "`{}` {why}, so `arrayLength` would count too many elements; pass the length as a scalar, or leave such sizes out",
            binding.name
        ));
    }
    Ok(())
}

/// CubeCL passes one run of bytes, which it pads, after the buffers. Any others need buffers of their own.
pub(crate) fn plan(shader: &Shader, arguments: &[Argument]) -> Plan {
    let is_bytes = |at: &usize| {
        matches!(arguments[*at], Argument::Bytes(_)) && !shader.bindings[*at].is_unsized()
    };
    let bytes = (0..arguments.len()).rfind(is_bytes);
    Plan {
        buffers: (0..arguments.len()).filter(|&at| Some(at) != bytes).map(Some).collect(),
        bytes,
        ..Plan::default()
    }
}
