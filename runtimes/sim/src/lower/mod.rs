//! Translates CubeCL's IR into a [`Program`]. This folder is the only code that reads the IR.
//!
//! No optimisation pass of CubeCL's runs first, since dead-code removal would delete an
//! out-of-bounds load. An operation that is not known here is an error, never a guess.

mod arithmetic;
mod atomic;
mod collective;
mod control;
mod declare;
mod inject;
mod inputs;
mod matrix;
mod memory;
mod metadata;
mod operators;
mod outputs;
mod polyfills;
mod scope;
mod shared;
mod short_circuit;
mod target;
mod types;
mod value;
mod vector;

use std::collections::{HashMap, HashSet};

use cubecl_core::ir::DeviceProperties;
use cubecl_core::ir::dialect::OperationPtrExt;
use cubecl_core::prelude::KernelDefinition;
use pliron::basic_block::BasicBlock;
use pliron::builtin::ops::FuncOp;
use pliron::context::{Context, Ptr};
use pliron::linked_list::ContainsLinkedList;
use pliron::op::Op as _;
use pliron::operation::Operation;
use pliron::value::Value;

pub(crate) use self::metadata::MetadataLayout;
use self::outputs::all_operations;
pub(crate) use self::outputs::stored_buffers;
use self::value::Lowered;
use crate::language::Language;
use crate::profile::{Compiler, Profile};
use ruda_test_engine::program::{
    ArrayId, Builder, ExprId, Instr, Invalid, MemoryId, Program, Role, Scalar,
};

/// How deep branches and loops may nest. CubeCL opens a level after each `break` or `terminate!`,
/// so unrolling adds many.
const MAX_NESTING: usize = 4096;
/// The stack that lowering needs at that depth, unoptimised.
pub(crate) const STACK_BYTES: usize = 256 << 20;

/// Why a kernel cannot run.
#[derive(Debug, Clone)]
pub(crate) enum LowerError {
    /// The profile lacks a feature that it uses.
    Missing(String),
    /// The profile's GPU would not compile it for another reason.
    Refused(String),
    /// That GPU would run it, but the simulator cannot.
    Unsupported(String),
}

type Result<T> = std::result::Result<T, LowerError>;
type Op = Ptr<Operation>;

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(LowerError::Unsupported(what.into()))
}

struct Lowerer<'a> {
    ctx: &'a Context,
    definition: &'a KernelDefinition,
    properties: &'a DeviceProperties,
    compiler: Compiler,
    /// `None` where each launch may have another.
    plane_size: Option<u32>,
    /// The operations that a formula stands for, each with its result.
    formulas: HashMap<Op, Value>,
    /// The operations of those formulas, and whether one is being lowered.
    generated: HashSet<Op>,
    is_generated: bool,
    /// The operations that read a scalar argument, each with its place among those and any name.
    scalars: HashMap<Op, (usize, Option<String>)>,
    /// The variables by which CubeCL skips what follows a `break` or a `terminate!`.
    flags: HashSet<ArrayId>,
    /// What `usize` is in this kernel.
    index: Scalar,
    program: Builder,
    values: HashMap<Value, (Lowered, ExprId)>,
    /// The shared arrays in order, each with its alignment.
    shared: Vec<(MemoryId, usize)>,
    barriers: u32,
    /// The variables named so far.
    variables: usize,
    /// The operation being lowered, and what encloses it.
    current: Op,
    nesting: usize,
    loops: usize,
}

/// A kernel as a program, with what else a launch needs to know of it.
pub(crate) struct Translation {
    pub program: Program,
    pub metadata: MetadataLayout,
    /// The shared memory that counts against the limit.
    pub shared_bytes: usize,
}

/// `scalars` are the names of the kernel's scalar parameters, as far as they are known.
pub(crate) fn lower(
    definition: &KernelDefinition,
    profile: &Profile,
    scalars: &[String],
) -> Result<Translation> {
    let errors = definition.body.pop_errors();
    if !errors.is_empty() {
        return Err(LowerError::Refused(errors.join("\n")));
    }
    let written = HashSet::<Op>::from_iter(all_operations(definition));
    let formulas = polyfills::expand(definition, profile);
    let generated = match formulas.is_empty() {
        true => HashSet::new(),
        false => {
            all_operations(definition).into_iter().filter(|op| !written.contains(op)).collect()
        }
    };
    let (ctx, settings) = (definition.body.ctx(), &definition.settings);
    let entry: FuncOp = definition.body.state().entry_func;
    let mut lowerer = Lowerer {
        ctx,
        definition,
        properties: &profile.properties,
        compiler: profile.compiler,
        formulas,
        generated,
        is_generated: false,
        scalars: HashMap::new(),
        flags: HashSet::new(),
        plane_size: Some(profile.plane_size)
            .filter(|&size| profile.plane_sizes(Language::Cubecl) == (size..=size)),
        index: if settings.address_type.size() == 8 { Scalar::U64 } else { Scalar::U32 },
        program: Builder::new([settings.cube_dim.x, settings.cube_dim.y, settings.cube_dim.z]),
        values: HashMap::new(),
        shared: Vec::new(),
        barriers: 0,
        variables: 0,
        current: entry.get_operation(),
        nesting: 0,
        loops: 0,
    };
    let features = &profile.properties.features;
    lowerer.require(features.supports_address(settings.address_type), "64-bit addresses")?;
    if settings.cluster_dim.is_some() {
        lowerer.require(features.cube_cluster, "cube clusters")?;
        return unsupported("cube clusters");
    }
    lowerer.name_scalars(entry, scalars);
    lowerer.arguments(entry)?;
    lowerer.operations(entry.get_entry_block(ctx))?;
    lowerer.program.emit(Instr::Exit);
    let shared_bytes = shared::place(&mut lowerer.program, &lowerer.shared, profile.compiler);

    let inject = |program| profile.injected.into_iter().try_fold(program, inject::inject);
    let program = lowerer.program.finish().and_then(inject).map_err(|invalid| {
        LowerError::Unsupported(match invalid {
            Invalid::TooLarge => invalid.to_string(),
            _ => format!("this kernel, which it translated wrongly ({invalid})"),
        })
    })?;
    Ok(Translation { program, metadata: MetadataLayout::of(definition), shared_bytes })
}

impl Lowerer<'_> {
    /// Refuses the kernel unless the profile `has` a feature.
    fn require(&self, has: bool, feature: impl std::fmt::Display) -> Result<()> {
        match has {
            true => Ok(()),
            false => Err(LowerError::Missing(format!(
                "{} does not support {feature}",
                self.properties.identity.name
            ))),
        }
    }

    fn operations(&mut self, block: Ptr<BasicBlock>) -> Result<()> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return unsupported(format!("branches and loops nested more than {MAX_NESTING} deep"));
        }
        let operations: Vec<Op> = block.deref(self.ctx).iter(self.ctx).collect();
        for op in operations {
            let (start, was_generated) = (self.program.here(), self.is_generated);
            self.is_generated = self.generated.contains(&op);
            self.operation(op)?;
            if std::mem::replace(&mut self.is_generated, was_generated) {
                self.program.statement(start, ExprId::default(), Role::Formula);
            }
        }
        self.nesting -= 1;
        Ok(())
    }

    fn operation(&mut self, op: Op) -> Result<()> {
        self.current = op;
        let id = Operation::get_opid(op, self.ctx).to_string();
        let (dialect, name) = id.split_once('.').unwrap_or_default();
        let operands = op.operands(self.ctx);
        let known = match dialect {
            "math" | "cmp" | "bitwise" => self.arithmetic(name, &operands)?,
            "composite" | "vector" => self.vector(name, &operands)?,
            "memory" => self.memory(name, &operands)?,
            "atomic" => self.atomic(name, &operands)?,
            "branch" => self.control(name, &operands)?,
            "plane" => self.plane(name, &operands)?,
            "sync" => self.sync(name)?,
            "barrier" => self.barrier(name, &operands)?,
            "matrix" => self.matrix(name, &operands)?,
            "builtin" | "cube" => {
                self.input_value(name, &operands)? || self.general(name, &operands)?
            }
            "tma" => {
                self.require(!self.properties.features.tma.is_empty(), "TMA").map(|()| false)?
            }
            _ => false,
        };
        match (known, name) {
            (true, _) => Ok(()),
            (false, "asm") => unsupported(format!("inline assembly (`{id}`)")),
            (false, _) => unsupported(format!("the operation `{id}`")),
        }
    }

    /// The current operation, as the type that its name promises.
    fn this<T: pliron::op::Op>(&self) -> T {
        self.current.as_op(self.ctx).expect("an operation's name fixes its type")
    }
}
