//! What an entry point in WGSL takes, and which tensors wgpu can bind to it together.

use cubecl::client::Client;
use cubecl::server::Handle;

/// The interface of one entry point.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WgslInterface {
    /// Its `@workgroup_size`.
    pub cube_dim: [u32; 3],
    /// The bindings that it uses, which are those of group 0 from 0.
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
#[cfg(feature = "wgsl")]
pub fn wgsl_interface(source: &str, entry: &str) -> Result<WgslInterface, String> {
    use ruda_test_wgsl::{Access, Shader, Source};

    let source = Source { text: source.into(), entry: entry.into(), ..Source::default() };
    let shader = Shader::new(source).map_err(|error| error.to_string())?;
    let mut numbered = shader.bindings.iter().zip(0..);
    if let Some((binding, number)) = numbered.find(|(binding, at)| binding.slot != Some((0, *at))) {
        let name = &binding.name;
        return Err(format!("`{name}` comes where binding {number} of group 0 should"));
    }
    let bindings = shader.bindings.iter().map(|binding| WgslBinding {
        name: binding.name.clone(),
        is_uniform: binding.access == Access::Uniform,
        is_writable: binding.access == Access::Write,
        least_bytes: binding.least_bytes() as u64,
    });
    Ok(WgslInterface { cube_dim: shader.cube_dim(), bindings: bindings.collect() })
}

/// This build cannot read WGSL.
#[cfg(not(feature = "wgsl"))]
pub fn wgsl_interface(_: &str, _: &str) -> Result<WgslInterface, String> {
    Err("it needs the feature `wgsl`".into())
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
