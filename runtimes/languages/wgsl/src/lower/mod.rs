//! Translates naga's IR into a [`Program`].
//!
//! Every value is split into its scalars, each call becomes a copy of its function, and variables of a
//! function or an invocation live in registers.

mod access;
mod builtins;
mod collective;
mod constants;
mod control;
mod cubes;
mod expressions;
mod frame;
mod functions;
mod geometry;
mod globals;
mod lanes;
mod math;
mod nans;
mod open;
mod operators;
mod packing;
mod pointers;
mod sampling;
mod texels;
mod text;
mod textures;
mod value;

use std::collections::HashMap;

use naga::{Expression, GlobalVariable, Handle};
use ruda_test_engine::language::{Translation, on_deep_stack};
use ruda_test_engine::program::{Builder, Instr, Invalid, MemoryId, Program, SiteId, Span, Val};

use self::frame::Frame;
use self::nans::Nans;
use self::value::{Lanes, Value};
use crate::dialect::Wgsl;
use crate::error::{Result, unsupported};
use crate::limits;
use crate::offer::Offer;
use crate::plan::Plan;
use crate::shader::Shader;

/// Who wrote a shader.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Author {
    /// A person wrote the shader, so it is checked against every rule of WGSL.
    Person,
    /// CubeCL generated the shader from a kernel that is checked separately, so it need only give that kernel's bits.
    Cubecl {
        /// Whether `fma` rounds once. WGSL also lets it round the product.
        fuses: bool,
    },
}

struct Lowerer<'a> {
    shader: &'a Shader,
    plan: &'a Plan,
    author: Author,
    program: Builder,
    globals: HashMap<Handle<GlobalVariable>, Value>,
    /// The values of the module's constant expressions, so far.
    constants: HashMap<Handle<Expression>, Lanes>,
    /// For each buffer that ends in an array with no fixed length, that array's length.
    lengths: HashMap<MemoryId, Val>,
    /// The buffer whose bytes the launch also passes by value, and their offset among the program's arguments.
    by_value: Option<(MemoryId, usize)>,
    /// The function being lowered.
    frame: Frame<'a>,
    /// The last place in the source that is known, and the site of the operation being lowered.
    span: Span,
    site: SiteId,
    /// How many blocks and calls enclose the current statement.
    depth: usize,
    /// A count of the jumps that leave a block early. A branch across which it changes is not a select.
    escapes: usize,
    /// The scalars that have been handled so far, whether or not that took an instruction.
    scalars: usize,
    nans: Nans,
}

/// Translates a shader. Its buffers are those of the plan, and [`arguments`](crate::arguments) gives the rest.
pub fn translate(
    shader: &Shader,
    plan: &Plan,
    offer: &Offer,
    author: Author,
) -> Result<Translation> {
    offer.check_bindings(shader)?;
    let source = &shader.source;
    let choices = source.overrides.iter().map(|(name, value)| (name.clone(), value.to_string()));
    Ok(Translation {
        name: source.entry.to_string(),
        title: source.title(),
        family: source.family(),
        choices: choices.collect(),
        program: lower(shader, plan, offer, author)?,
        shared_bytes: shader.shared_bytes(),
        is_portable: true,
        dialect: &Wgsl,
    })
}

fn lower(shader: &Shader, plan: &Plan, offer: &Offer, author: Author) -> Result<Program> {
    on_deep_stack(|| {
        let entry = &shader.module.entry_points[0].function;
        limits::check_calls(&shader.module, entry)?;
        if (plan.textures.len(), plan.samplers.len())
            != (shader.textures.len(), shader.samplers.len())
        {
            return unsupported("a texture or a sampler that the launch does not bind");
        }
        shader.check_features(offer.capabilities)?;
        let mut lowerer = Lowerer {
            shader,
            plan,
            author,
            program: Builder::new(shader.cube_dim()),
            globals: HashMap::new(),
            constants: HashMap::new(),
            lengths: HashMap::new(),
            by_value: None,
            frame: Frame::new(entry, shader.info.get_entry_point(0), Vec::new()),
            span: Span::default(),
            site: SiteId::default(),
            depth: 0,
            escapes: 0,
            scalars: 0,
            nans: Nans::default(),
        };
        lowerer.program.quote(shader.source.listing());
        lowerer.program.permit(ruda_test_engine::program::Liberty::Robust);
        lowerer.declare_globals(offer)?;
        lowerer.entry_point()?;
        lowerer.program.emit(Instr::Exit);
        lowerer.program.finish().or_else(|invalid| match invalid {
            Invalid::TooLarge => limits::too_many_operations(),
            _ => unsupported(format!("this shader, which it translated wrongly ({invalid})")),
        })
    })
}

impl Lowerer<'_> {
    /// Counts the scalars of a value that is about to be made, and refuses the shader if the value or the total is too
    /// large.
    fn spend(&mut self, scalars: usize) -> Result<()> {
        if scalars > limits::MAX_SCALARS {
            let (limit, at) = (limits::MAX_SCALARS, self.location());
            return unsupported(format!(
                "a value of {scalars} scalars, at {at}; the limit is {limit}"
            ));
        }
        self.scalars += scalars;
        match self.program.here().max(self.scalars / 8) > limits::MAX_OPERATIONS {
            true => limits::too_many_operations(),
            false => Ok(()),
        }
    }
}
