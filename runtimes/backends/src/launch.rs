//! Launches a hand-written kernel, whatever its language.

use cubecl::prelude::*;

use crate::Language;
use crate::source::{Arguments, Code, SourceError};

/// The device must take the kernel's language.
pub fn launch_source(
    code: &Code,
    arguments: &Arguments,
    client: &Client,
    cubes: CubeCount,
) -> Result<(), SourceError> {
    let plain = Code {
        file: code.file.clone(),
        is_optimized: code.is_optimized,
        ..Code::new(code.language, &code.text, &code.entry, code.cube_dim)
    };
    let (defines, include_paths, dynamic_shared_bytes) =
        (code.defines.clone(), code.include_paths.clone(), code.dynamic_shared_bytes);
    let wrong = |what: &str| {
        Err(SourceError::Wrong(format!(
            "`{}` is {}, which takes {what}",
            code.title(),
            code.language
        )))
    };
    match code.language {
        Language::Wgsl if dynamic_shared_bytes > 0 => wrong("no dynamic shared memory"),
        Language::Wgsl if arguments.given.contains(&crate::Given::Null) => wrong("no null pointer"),
        Language::Wgsl | Language::Ptx if !defines.is_empty() || !include_paths.is_empty() => {
            wrong("no defines and no include paths")
        }
        Language::Wgsl | Language::Ptx if !code.is_optimized => wrong("no `.unoptimized()`"),
        #[cfg(feature = "wgsl")]
        Language::Wgsl => crate::shaders::launch(code, arguments, client, cubes),
        _ if *code != (Code { defines, include_paths, dynamic_shared_bytes, ..plain })
            || arguments.names().next().is_some() =>
        {
            wrong("only tensors and scalars, in order")
        }
        _ => crate::cuda::launch(code, arguments, client, cubes),
    }
}
