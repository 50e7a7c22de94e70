//! Translates CubeCL's IR into a [`Program`]. This folder is the only code that reads the IR.
//!
//! No optimisation pass of CubeCL's runs first, since dead-code removal would delete an
//! out-of-bounds load. An operation that is not known here is an error, never a guess.

mod arithmetic;
mod atomic;
mod collective;
mod control;
mod declare;
mod dialect;
mod inputs;
mod matrix;
mod memory;
mod metadata;
mod offer;
mod operators;
mod outputs;
mod polyfills;
mod scope;
mod shared;
mod short_circuit;
mod signature;
mod target;
mod types;
mod value;
mod vector;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use cubecl_core::ir::DeviceProperties;
use cubecl_core::ir::dialect::OperationPtrExt;
use cubecl_core::prelude::{CubeKernel, KernelDefinition};
use pliron::basic_block::BasicBlock;
use pliron::builtin::ops::FuncOp;
use pliron::context::{Context, Ptr};
use pliron::linked_list::ContainsLinkedList;
use pliron::op::Op as _;
use pliron::operation::Operation;
use pliron::value::Value;
use ruda_test_engine::language::{Family, TranslateError, Translation};
use ruda_test_engine::program::{ArrayId, Builder, ExprId, Instr, Invalid, MemoryId, Role, Scalar};

pub use self::dialect::Compiler;
pub use self::metadata::MetadataLayout;
pub use self::offer::Offer;
use self::outputs::all_operations;
pub use self::outputs::stored_buffers;
use self::signature::Signature;
pub use self::signature::short_name;
use self::value::Lowered;

/// How deep branches and loops may nest. CubeCL opens a level after each `break` or `terminate!`,
/// so unrolling adds many.
const MAX_NESTING: usize = 4096;

type Result<T> = std::result::Result<T, TranslateError>;
type Op = Ptr<Operation>;

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(TranslateError::Unsupported(what.into()))
}

struct Lowerer<'a> {
    ctx: &'a Context,
    definition: &'a KernelDefinition,
    properties: &'a DeviceProperties,
    compiler: Compiler,
    /// The units in a plane, or `None` where each launch may have another size.
    plane_size: Option<u32>,
    /// The operations that CubeCL replaces with a formula (see [`polyfills`]), each with the formula's result.
    formulas: HashMap<Op, Value>,
    /// The operations inside formulas. The author did not write them, so no mutant changes them.
    generated: HashSet<Op>,
    /// Whether the current operation is in `generated`.
    is_generated: bool,
    /// The operations that read a scalar argument, each with that scalar's position and, if known, its name.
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
    /// How many unnamed variables have been declared. The count goes into the next made-up name, such as `v3`.
    variables: usize,
    /// The operation being lowered, and how many blocks and how many loops enclose it.
    current: Op,
    nesting: usize,
    loops: usize,
}

/// Translates a kernel, given the `definition` that it expands to. Nested blocks recurse, so call this on a deep stack.
pub fn translate(
    kernel: &dyn CubeKernel,
    definition: &KernelDefinition,
    offer: &Offer,
) -> Result<(Translation, MetadataLayout)> {
    let errors = definition.body.pop_errors();
    if !errors.is_empty() {
        return Err(TranslateError::Refused(errors.join("\n")));
    }
    let written = HashSet::<Op>::from_iter(all_operations(definition));
    let formulas = polyfills::expand(definition, offer);
    let mut generated = if formulas.is_empty() { Vec::new() } else { all_operations(definition) };
    generated.retain(|op| !written.contains(op));
    let (ctx, settings) = (definition.body.ctx(), &definition.settings);
    let (hardware, Signature { choices, scalars }) =
        (&offer.properties.hardware, Signature::of(&kernel.id()));
    let entry: FuncOp = definition.body.state().entry_func;
    let mut lowerer = Lowerer {
        ctx,
        definition,
        properties: offer.properties,
        compiler: offer.compiler,
        formulas,
        generated: HashSet::from_iter(generated),
        is_generated: false,
        scalars: HashMap::new(),
        flags: HashSet::new(),
        plane_size: Some(hardware.plane_size_min).filter(|&size| size == hardware.plane_size_max),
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
    let features = &offer.properties.features;
    lowerer.require(features.supports_address(settings.address_type), "64-bit addresses")?;
    if settings.cluster_dim.is_some() {
        lowerer.require(features.cube_cluster, "cube clusters")?;
        return unsupported("cube clusters");
    }
    lowerer.name_scalars(entry, &scalars);
    lowerer.arguments(entry)?;
    lowerer.operations(entry.get_entry_block(ctx))?;
    lowerer.program.emit(Instr::Exit);
    let shared_bytes = shared::place(&mut lowerer.program, &lowerer.shared, offer.compiler);

    let program = lowerer.program.finish().map_err(|invalid| {
        TranslateError::Unsupported(match invalid {
            Invalid::TooLarge => invalid.to_string(),
            _ => format!("this kernel, which it translated wrongly ({invalid})"),
        })
    })?;
    // The variants of a generic kernel differ only in their type parameters, so drop those to get one family.
    let function = kernel.name().split('<').next();
    let translation = Translation {
        name: short_name(kernel.name()).into(),
        title: short_name(kernel.name()).into(),
        family: Family(BuildHasherDefault::<DefaultHasher>::new().hash_one(function)),
        choices,
        program,
        shared_bytes,
        is_portable: false,
        dialect: offer.compiler.dialect(),
    };
    Ok((translation, MetadataLayout::of(definition)))
}

impl Lowerer<'_> {
    /// Refuses the kernel unless the device `has` a feature.
    fn require(&self, has: bool, feature: impl std::fmt::Display) -> Result<()> {
        let device = &self.properties.identity.name;
        match has {
            true => Ok(()),
            false => Err(TranslateError::Missing(format!("{device} does not support {feature}"))),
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
        match dialect {
            "math" | "cmp" | "bitwise" => self.arithmetic(name, &operands),
            "composite" | "vector" => self.vector(name, &operands),
            "memory" => self.memory(name, &operands),
            "atomic" => self.atomic(name, &operands),
            "branch" => self.control(name, &operands),
            "plane" => self.plane(name, &operands),
            "sync" => self.sync(name),
            "barrier" => self.barrier(name, &operands),
            "matrix" => self.matrix(name, &operands),
            "builtin" | "cube" => self.input_value(name, &operands),
            "tma" if self.properties.features.tma.is_empty() => self.require(false, "TMA"),
            _ => self.unknown(),
        }
    }

    /// The error for a current operation that the simulator does not implement.
    fn unknown(&self) -> Result<()> {
        let id = Operation::get_opid(self.current, self.ctx).to_string();
        match id.split_once('.') {
            Some((_, "asm")) => unsupported(format!("inline assembly (`{id}`)")),
            _ => unsupported(format!("the operation `{id}`")),
        }
    }

    /// The current operation, as the type that its name promises.
    fn this<T: pliron::op::Op>(&self) -> T {
        self.current.as_op(self.ctx).expect("an operation's name fixes its type")
    }
}
