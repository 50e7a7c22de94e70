//! Shader modules and pipelines. The simulator may have another naga than the program, so only text goes to it.

use std::sync::Arc;

use naga::back::pipeline_constants::process_overrides;
use naga::back::wgsl::{WriterFlags, write_string};
use ruda_test_wire::{Override, Reply, Request, Shader};

use super::binding::PipelineLayout;
use super::link::{Link, Owned};
use super::{Unused, hal, wgt};

/// How many of the texts that a module could have come from are parsed again, to find out.
const CANDIDATES: usize = 4;
/// What messages call a shader or a pipeline that has no label.
const UNLABELLED: &str = "shader";

#[derive(Debug)]
pub struct Module {
    label: Option<String>,
    naga: hal::NagaShader,
    /// What the author wrote, if that is known. It may be GLSL.
    text: Option<String>,
}

/// The WGSL that gives this very module, if the program has had naga parse that.
fn parsed_from(module: &naga::Module) -> Option<String> {
    let could_be = |text: &str| {
        module.global_variables.iter().all(|(handle, variable)| {
            let declaration = module
                .global_variables
                .get_span(handle)
                .to_range()
                .and_then(|bytes| text.get(bytes));
            declaration.zip(variable.name.as_ref()).is_some_and(|(text, name)| text.contains(name))
        }) && module.entry_points.iter().all(|entry| text.contains(&entry.name))
    };
    // naga's modules have no equality, but what they print has all their parts and spans.
    let gives_it = |text: &&Arc<str>| {
        naga::front::wgsl::parse_str(text)
            .is_ok_and(|other| format!("{other:?}") == format!("{module:?}"))
    };
    ruda_test_process::parsed_texts(CANDIDATES, could_be)
        .iter()
        .find(gives_it)
        .map(|text| text.to_string())
}

impl Module {
    pub fn new(label: hal::Label, input: hal::ShaderInput) -> Result<Self, hal::ShaderError> {
        let hal::ShaderInput::Naga(mut naga) = input else {
            return Err(hal::ShaderError::Compilation(
                "the simulator takes no shader that bypasses naga".into(),
            ));
        };
        let given = naga.debug_source.take().map(|source| source.source_code.into_owned());
        let text = given.or_else(|| parsed_from(&naga.module));
        Ok(Self { label: label.filter(|label| !label.is_empty()).map(String::from), naga, text })
    }
}

#[derive(Debug)]
pub struct ComputePipeline {
    pub loaded: Owned,
    pub layout: PipelineLayout,
}

impl ComputePipeline {
    pub fn new(
        link: &Arc<Link>,
        desc: &hal::ComputePipelineDescriptor<PipelineLayout, Module, Unused>,
    ) -> Result<Self, hal::PipelineError> {
        let (stage, compute) = (&desc.stage, wgt::ShaderStages::COMPUTE);
        let Module { label, naga: hal::NagaShader { module, info, .. }, text } = stage.module;
        let specialised = || {
            process_overrides(
                module,
                info,
                Some((naga::ShaderStage::Compute, stage.entry_point)),
                stage.constants,
            )
            .map_err(|error| hal::PipelineError::PipelineConstants(compute, error.to_string()))
        };
        // It is a backend that finds a missing or unfit override.
        if !(module.overrides.is_empty() && stage.constants.is_empty()) {
            specialised()?;
        }
        let overrides = module.overrides.iter().filter_map(|(_, declared)| {
            let name = declared.name.clone()?;
            let key = declared.id.map_or(name.clone(), |id| id.to_string());
            Some(Override { name, value: *stage.constants.get(&key)? })
        });
        let mut shader = Shader {
            label: label
                .as_deref()
                .or(desc.label)
                .filter(|label| !label.is_empty())
                .unwrap_or(UNLABELLED)
                .into(),
            text: text.clone().unwrap_or_default(),
            is_generated: false,
            entry: stage.entry_point.into(),
            overrides: overrides.collect(),
            zeroes_workgroup_memory: stage.zero_initialize_workgroup_memory,
        };
        let loaded = link.reserve();
        let load =
            |shader: &Shader| link.ask(&Request::Load { id: loaded.id, shader: shader.clone() });
        if load(&shader)? != Reply::Done {
            let (module, info) = specialised()?;
            // If naga cannot write it either, the simulator keeps the first failure and gives it to each dispatch.
            if let Ok(text) = write_string(&module, &info, WriterFlags::empty()) {
                shader.entry = entry_name(&text).unwrap_or(stage.entry_point).into();
                load(&Shader { text, is_generated: true, overrides: Vec::new(), ..shader })?;
            }
        }
        Ok(Self { loaded, layout: desc.layout.clone() })
    }
}

/// The name of the one entry point of a text that naga has written. naga changes some, such as those that end in a digit.
fn entry_name(text: &str) -> Option<&str> {
    Some(text.split_once("@compute")?.1.split_once("fn ")?.1.split_once('(')?.0)
}

#[derive(Debug, Clone, Default)]
pub struct RenderPipeline {
    pub name: String,
    pub layout: PipelineLayout,
}

impl RenderPipeline {
    pub fn new(desc: &hal::RenderPipelineDescriptor<PipelineLayout, Module, Unused>) -> Self {
        let of_module =
            desc.fragment_stage.as_ref().and_then(|stage| stage.module.label.as_deref());
        let name = desc.label.filter(|label| !label.is_empty()).or(of_module).unwrap_or(UNLABELLED);
        Self { name: name.into(), layout: desc.layout.clone() }
    }
}
