//! One compute entry point, as naga has read it and with its overrides filled in.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::proc::TypeResolution;
use naga::valid::{Capabilities, GlobalUse, ModuleInfo, ValidationFlags, Validator};
use naga::{
    AddressSpace, GlobalVariable, Handle, ImageClass, Module, ShaderStage, StorageAccess, TypeInner,
};
use ruda_test_engine::language::{Family, on_deep_stack};
use ruda_test_engine::program::{Layout, Listing, Parts, Scalar};

use crate::error::{Error, Result, unsupported};
use crate::layouts::{Layouts, scalar};
use crate::textures::{Dimension, SamplerBinding, TextureBinding};
use crate::tokens::tokens;
use crate::walk::is_measured;
use crate::{bitcasts, directives, frexp, limits};

/// A shader as its user gives it.
#[derive(Debug, Clone, Default)]
pub struct Source {
    /// The WGSL.
    pub text: Arc<str>,
    /// The name of the entry point.
    pub entry: Arc<str>,
    /// What messages call the text, in place of `wgsl`.
    pub file: Option<Arc<str>>,
    /// The values of overrides, by name.
    pub overrides: Vec<(String, f64)>,
    /// Workgroup memory starts as zeros, as WGSL says. CubeCL's own launches turn that off.
    pub zeroes_workgroup_memory: bool,
}

/// How an entry point may use a binding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// `var<uniform>` or `var<immediate>`.
    Uniform,
    /// `var<storage>`.
    Read,
    /// `var<storage, read_write>`.
    Write,
}

/// A buffer that an entry point uses.
#[derive(Debug, Clone)]
pub struct Binding {
    /// The name of the binding's variable.
    pub name: String,
    /// The `@group` and the `@binding`. An immediate has none.
    pub slot: Option<(u32, u32)>,
    /// How the entry point may use the binding.
    pub access: Access,
    /// Whether the shader calls `arrayLength` on the binding.
    pub is_measured: bool,
    /// Whether the entry point writes the binding.
    pub is_written: bool,
    pub(crate) variable: Handle<GlobalVariable>,
    pub(crate) layout: Arc<Layout>,
}

impl Binding {
    /// The size of the smallest buffer that fits the binding.
    pub fn least_bytes(&self) -> usize {
        self.layout.bytes
    }

    /// Whether the binding is a `var<uniform>`.
    pub fn is_uniform_buffer(&self) -> bool {
        self.access == Access::Uniform && self.slot.is_some()
    }

    /// Whether the binding ends in an array whose length comes from its buffer.
    pub fn is_unsized(&self) -> bool {
        self.layout.tail().is_some()
    }

    /// The length of the array that ends the binding, in a buffer of this many bytes.
    pub fn length(&self, bytes: usize) -> Option<usize> {
        self.layout.tail().map(|(start, stride)| bytes.saturating_sub(start) / stride)
    }

    /// The name and the first byte of each field, if the binding is a struct.
    pub fn fields(&self) -> Vec<(&str, usize)> {
        let Parts::Fields(fields) = &self.layout.parts else { return Vec::new() };
        fields.iter().map(|field| (&*field.name, field.offset)).collect()
    }
}

/// A compute entry point that naga accepts.
#[derive(Debug)]
pub struct Shader {
    /// The source that the shader was read from.
    pub source: Source,
    /// The buffers that the entry point uses, by group and then by number.
    pub bindings: Vec<Binding>,
    /// The textures that it uses.
    pub textures: Vec<TextureBinding>,
    /// The samplers that it uses.
    pub samplers: Vec<SamplerBinding>,
    /// The names of all the buffers, textures and samplers that the source declares, used or not.
    pub declared: Vec<String>,
    /// The text that naga parsed, with any `frexp` of an f16 renamed and some directives blanked. Every token has the same offset as in the source.
    pub text: String,
    /// The values of the overrides, under the keys that wgpu takes.
    pub constants: Vec<(String, f64)>,
    /// naga's IR, with only this entry point, and with a value for every override.
    pub(crate) module: Module,
    pub(crate) info: ModuleInfo,
    pub(crate) layouts: Layouts,
    pub(crate) override_types: HashMap<String, Scalar>,
}

impl Source {
    /// The WGSL without its byte order mark, which some editors add and naga rejects.
    pub(crate) fn text(&self) -> &str {
        self.text.strip_prefix('\u{feff}').unwrap_or(&self.text)
    }

    pub(crate) fn file(&self) -> &str {
        self.file.as_deref().unwrap_or("wgsl")
    }

    /// What a refusal calls the shader: `main`, or `blur.wgsl:main` if it has a file.
    pub fn title(&self) -> String {
        self.file
            .as_ref()
            .map_or_else(|| self.entry.to_string(), |file| format!("{file}:{}", self.entry))
    }

    /// Sources that differ only in their numbers and numeric types, as those of one template do, are variants of one kernel.
    pub(crate) fn family(&self) -> Family {
        const TYPES: [&str; 10] =
            ["f16", "f32", "f64", "i32", "u32", "i64", "u64", "vec2", "vec3", "vec4"];
        let is_number = |token: &str| token.starts_with(|first: char| first.is_ascii_digit());
        let mut hasher = DefaultHasher::new();
        (&self.file, &self.entry).hash(&mut hasher);
        for (_, token) in tokens(self.text()) {
            (!is_number(token) && !TYPES.contains(&token)).then_some(token).hash(&mut hasher);
        }
        Family(hasher.finish())
    }

    pub(crate) fn listing(&self) -> Listing {
        Listing::new(self.file(), self.text())
    }

    /// Parses `text`, whose tokens must have the same offsets as in the source, since errors quote the source.
    fn parse(&self, text: &str) -> Result<Module> {
        naga::front::wgsl::parse_str(text).map_err(|error| {
            let message = error.emit_to_string_with_path(self.text(), self.file());
            Error::Invalid(message.trim_end().to_owned() + bitcasts::caveat(text))
        })
    }

    /// Validates a module for a device with these capabilities. An `Err` holds naga's message.
    fn validate(
        &self,
        module: &Module,
        capabilities: Capabilities,
    ) -> std::result::Result<ModuleInfo, String> {
        Validator::new(ValidationFlags::all(), capabilities)
            .validate(module)
            .map_err(|error| error.emit_to_string_with_path(self.text(), self.file()))
    }

    /// Leaves a module with only this entry point, and gives its overrides their values.
    fn specialise(&self, module: &Module) -> Result<(Module, ModuleInfo)> {
        let info = self.validate(module, Capabilities::all()).map_err(Error::Invalid)?;
        let points = module.entry_points.iter().filter(|point| point.stage == ShaderStage::Compute);
        let entries = Vec::from_iter(points.map(|point| &*point.name));
        if !entries.contains(&&*self.entry) {
            return Err(Error::Invalid(format!(
                "the source has no such compute entry point, only {entries:?}"
            )));
        }
        let keys =
            module.overrides.iter().filter_map(|(_, each)| each.name.as_ref().zip(key(each)));
        let keys = Vec::from_iter(keys);
        let keyed = |(name, value): &(String, f64)| match keys.iter().find(|key| key.0 == name) {
            Some((_, key)) => Ok((key.clone(), *value)),
            None => Err(Error::Invalid(format!(
                "the source has no override `{name}`, only {:?}",
                Vec::from_iter(keys.iter().map(|key| key.0))
            ))),
        };
        let values = self.overrides.iter().map(keyed).collect::<Result<_>>()?;
        let entry = Some((ShaderStage::Compute, &*self.entry));
        let (module, info) = process_overrides(module, &info, entry, &values).map_err(|error| {
            Error::Invalid(match error {
                PipelineConstantError::MissingValue(missing) => {
                    let name = keys.iter().find(|key| key.1 == missing).map_or(&missing, |key| key.0);
                    format!("the override `{name}` has no default, so give it a value with `.override_value(..)`")
                }
                PipelineConstantError::ValidationError(error) => {
                    error.emit_to_string_with_path(self.text(), self.file())
                }
                error => format!("with the overrides {:?}: {error}", self.overrides),
            })
        })?;
        Ok((module.into_owned(), info.into_owned()))
    }
}

impl Shader {
    /// Parses and validates a source, as wgpu does on a device that has every feature.
    pub fn new(source: Source) -> Result<Self> {
        limits::check_depth(source.text(), source.file())?;
        on_deep_stack(|| Self::read(source))
    }

    /// As [`Self::new`], but first refuses a source that is too large for the simulator.
    pub fn to_simulate(source: Source) -> Result<Self> {
        limits::check_size(source.text())?;
        Self::new(source)
    }

    fn read(mut source: Source) -> Result<Self> {
        let mut text = source.text().to_owned();
        if let Some(mended) = frexp::mend(&text) {
            source.text = (text.clone() + &mended[text.len()..]).into();
            text = mended;
        }
        let text = directives::without_implied(&text);
        let whole = source.parse(&text)?;
        bitcasts::check(&whole, source.text(), source.file())?;
        limits::check_immediates(&whole)?;
        let (module, info) = source.specialise(&whole)?;
        let is_bound = |each: &GlobalVariable| each.binding.is_some() || access(each).is_some();
        let bound = whole.global_variables.iter().filter(|(_, each)| is_bound(each));
        let declared = bound.filter_map(|(_, variable)| variable.name.clone()).collect();
        let types = whole.overrides.iter().filter_map(|(_, each)| {
            Some((each.name.clone()?, scalar(whole.types[each.ty].inner.scalar()?)))
        });
        let constants = whole.overrides.iter().filter_map(|(_, each)| {
            let &(_, value) =
                source.overrides.iter().find(|(name, _)| Some(name) == each.name.as_ref())?;
            Some((key(each)?, value))
        });
        let constants = constants.collect();
        let (layouts, override_types) = (Layouts::new(&module)?, types.collect());
        let mut shader = Self {
            source,
            bindings: Vec::new(),
            textures: Vec::new(),
            samplers: Vec::new(),
            declared,
            text,
            constants,
            module,
            info,
            layouts,
            override_types,
        };
        let used = Vec::from_iter(shader.globals().map(|(handle, _)| handle));
        used.into_iter().try_for_each(|variable| shader.add_binding(variable))?;
        shader.bindings.sort_by_key(|binding| (binding.slot.is_none(), binding.slot));
        Ok(shader)
    }

    /// Lists a variable that the entry point uses, if something must be bound to it.
    fn add_binding(&mut self, variable: Handle<GlobalVariable>) -> Result<()> {
        let declared = &self.module.global_variables[variable];
        let name = declared.name.clone().unwrap_or_default();
        let slot = declared.binding.map(|at| (at.group, at.binding));
        let is_written =
            self.info.get_entry_point(0)[variable].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC);
        let opaque = match self.module.types[declared.ty].inner {
            TypeInner::Image { class, .. } if class.is_multisampled() => "multisampled texture",
            TypeInner::Image { class: ImageClass::External, .. } => "external texture",
            TypeInner::Image { dim, arrayed, class } => {
                let (slot, dimension) = (slot.unwrap_or_default(), Dimension::of(dim, arrayed));
                self.textures.push(TextureBinding {
                    name,
                    slot,
                    dimension,
                    is_written,
                    class,
                    variable,
                });
                return Ok(());
            }
            TypeInner::Sampler { comparison: compares } => {
                self.samplers.push(SamplerBinding {
                    name,
                    slot: slot.unwrap_or_default(),
                    compares,
                    variable,
                });
                return Ok(());
            }
            TypeInner::BindingArray { .. } => "binding array",
            TypeInner::AccelerationStructure { .. } => "acceleration structure",
            _ => {
                let Some(access) = access(declared) else { return Ok(()) };
                let layout = self.layout(declared.ty)?;
                let is_measured = is_measured(&self.module, variable);
                self.bindings.push(Binding {
                    name,
                    slot,
                    access,
                    is_measured,
                    is_written,
                    variable,
                    layout,
                });
                return Ok(());
            }
        };
        let span = self.module.global_variables.get_span(variable).to_range().unwrap_or_default();
        let location = self.source.listing().location(&span);
        unsupported(format!("the {opaque} `{name}`, declared at {location}"))
    }

    /// The global variables that the entry point uses.
    pub(crate) fn globals(
        &self,
    ) -> impl Iterator<Item = (Handle<GlobalVariable>, &GlobalVariable)> {
        let uses = self.info.get_entry_point(0);
        self.module.global_variables.iter().filter(|&(handle, _)| !uses[handle].is_empty())
    }

    /// The workgroup variables that the entry point uses.
    pub(crate) fn workgroup_variables(&self) -> impl Iterator<Item = &GlobalVariable> {
        self.globals().map(|(_, each)| each).filter(|each| each.space == AddressSpace::WorkGroup)
    }

    pub(crate) fn layout(&self, ty: Handle<naga::Type>) -> Result<Arc<Layout>> {
        self.layouts.resolved(&self.module, &TypeResolution::Handle(ty))
    }

    /// Refuses the shader if it needs a feature that the device lacks, and names the missing features.
    pub(crate) fn check_features(&self, offered: Capabilities) -> Result<()> {
        let Err(why) = self.source.validate(&self.module, offered) else { return Ok(()) };
        let is_needed =
            |feature: Capabilities| self.source.validate(&self.module, !feature).is_err();
        let needed = (!offered).iter_names().filter(|&(_, feature)| is_needed(feature));
        let needed = Vec::from_iter(needed.map(|(name, _)| name)).join(", ");
        Err(Error::Missing(format!("it needs what this device lacks ({needed}): {why}")))
    }

    /// The entry point's `@workgroup_size`.
    pub fn cube_dim(&self) -> [u32; 3] {
        self.module.entry_points[0].workgroup_size
    }

    /// The size of the shader's `var<immediate>`, or 0.
    pub fn immediate_bytes(&self) -> usize {
        self.bindings.iter().filter(|each| each.slot.is_none()).map(Binding::least_bytes).sum()
    }

    /// The workgroup memory that counts against WebGPU's limit, which rounds each variable up to 16 bytes.
    pub fn shared_bytes(&self) -> usize {
        let layouts = self.workgroup_variables().filter_map(|each| self.layout(each.ty).ok());
        layouts.map(|layout| layout.bytes.next_multiple_of(16)).sum()
    }
}

/// naga looks up an override that has an `@id` by that id, and not by its name.
fn key(declared: &naga::Override) -> Option<String> {
    declared.id.map(|id| id.to_string()).or_else(|| declared.name.clone())
}

fn access(variable: &GlobalVariable) -> Option<Access> {
    match variable.space {
        AddressSpace::Uniform | AddressSpace::Immediate => Some(Access::Uniform),
        AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => {
            Some(Access::Write)
        }
        AddressSpace::Storage { .. } => Some(Access::Read),
        _ => None,
    }
}
