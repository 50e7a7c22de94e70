//! What an entry point in WGSL takes. wgpu meets a launch that does not fit by panicking on its
//! device's thread, so a launch is held to this first.

use cubecl::client::Client;
use cubecl::server::Handle;

/// The interface of one entry point.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WgslInterface {
    /// Its `@workgroup_size`.
    pub cube_dim: [u32; 3],
    /// Its bindings, from 0.
    pub bindings: Vec<WgslBinding>,
}

/// One binding that an entry point uses.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct WgslBinding {
    pub name: String,
    pub is_uniform: bool,
    pub is_writable: bool,
    /// The fewest bytes that it can be bound to.
    pub least_bytes: u64,
}

/// An `Err` holds the compiler's own message, or says what cannot be launched.
#[cfg(feature = "wgpu")]
pub fn wgsl_interface(source: &str, entry: &str) -> Result<WgslInterface, String> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    use naga::{AddressSpace, ShaderStage, StorageAccess};

    let module =
        naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(source))?;

    let entries = || {
        module
            .entry_points
            .iter()
            .enumerate()
            .filter(|(_, point)| point.stage == ShaderStage::Compute)
    };
    let Some((at, point)) = entries().find(|(_, point)| point.name == entry) else {
        let names: Vec<_> = entries().map(|(_, point)| &point.name).collect();
        return Err(format!("the source has no such compute entry point, only {names:?}"));
    };
    let used = module
        .global_variables
        .iter()
        .filter(|&(handle, _)| !info.get_entry_point(at)[handle].is_empty());
    let mut used: Vec<_> =
        used.filter_map(|(_, variable)| Some((variable.binding?, variable))).collect();
    used.sort_by_key(|(binding, _)| (binding.group, binding.binding));

    let mut bindings = Vec::new();
    for (expected, (binding, variable)) in (0..).zip(used) {
        let name = variable.name.clone().unwrap_or_default();
        if (binding.group, binding.binding) != (0, expected) {
            return Err(format!(
                "it must use the bindings of group 0 from 0 with no gap, but `{name}` comes where binding {expected} should; `_ = &x;` uses one"
            ));
        }
        let (is_uniform, is_writable) = match variable.space {
            AddressSpace::Uniform => (true, false),
            AddressSpace::Storage { access } => (false, access.contains(StorageAccess::STORE)),
            _ => return Err(format!("`{name}` is no buffer")),
        };
        let least_bytes = module.types[variable.ty].inner.size(module.to_ctx()).into();
        bindings.push(WgslBinding { name, is_uniform, is_writable, least_bytes });
    }
    Ok(WgslInterface { cube_dim: point.workgroup_size, bindings })
}

/// Without wgpu, no device takes WGSL.
#[cfg(not(feature = "wgpu"))]
pub fn wgsl_interface(_: &str, _: &str) -> Result<WgslInterface, String> {
    Err("it needs `--features runtime/wgpu`".into())
}

/// Whether two handles lie in one of wgpu's buffers, as those of one of CubeCL's pools can. It waits
/// for the device's thread.
#[cfg_attr(not(feature = "wgpu"), expect(unused_variables))]
pub fn share_a_buffer(client: &Client, handles: [&Handle; 2]) -> bool {
    #[cfg(feature = "wgpu")]
    {
        use cubecl::wgpu::{AutoCompiler, WgpuServer};
        let resources =
            handles.map(|handle| client.get_resource::<WgpuServer<AutoCompiler>>(handle.clone()));
        matches!(resources, [Ok(a), Ok(b)] if a.resource().buffer == b.resource().buffer)
    }
    #[cfg(not(feature = "wgpu"))]
    false
}
