//! Launches a hand-written kernel, whatever its language.

use cubecl::prelude::*;

use crate::Language;
use crate::source::{Arguments, Code, SourceError, send};

/// The device must take the kernel's language.
pub fn launch_source(
    code: &Code,
    arguments: &Arguments,
    client: &Client,
    cubes: CubeCount,
) -> Result<(), SourceError> {
    #[cfg(feature = "wgsl")]
    if code.language == Language::Wgsl {
        return crate::shaders::launch(code, arguments, client, cubes);
    }
    if *code != Code::new(Language::CudaCpp, &code.text, &code.entry, code.cube_dim)
        || arguments.names().next().is_some()
    {
        return Err(SourceError::Wrong(format!(
            "`{}` is {}, which takes only tensors and scalars, in order",
            code.entry, code.language
        )));
    }
    send(client, (Box::new(code.clone()), cubes), arguments.tensors.clone(), &arguments.scalars);
    Ok(())
}
