//! What a kernel is given: buffers, scalars, shapes, positions and constants.

use cubecl_core::ir::attributes::{
    ATTR_BUFFER_BINDING, BufferBindingAttr, FuncInterface, ZeroAttr,
};
use cubecl_core::ir::dialect::OperationPtrExt;
use cubecl_core::ir::dialect::general::{
    BufferLenOp, ReadBuiltinOp, ReadScalarOp, ShapeOp, StrideOp,
};
use cubecl_core::ir::interfaces::ConstantAttr;
use cubecl_core::ir::types::PointerType;
use cubecl_core::ir::{Builtin, ConstantValue};
use pliron::attribute::{Attribute, attr_cast};
use pliron::builtin::given_names::get_block_arg_name;
use pliron::builtin::ops::{ConstantOp, FuncOp};
use pliron::linked_list::ContainsLinkedList;
use pliron::r#type::Typed;
use pliron::value::Value;

use super::value::{Lowered, Target};
use super::{Lowerer, Result, unsupported};
use ruda_test_engine::program::{
    Action, AxisList, Expr, Input, Instr, MemoryId, Number, Place, Position, Scalar,
};

impl Lowerer<'_> {
    pub(super) fn arguments(&mut self, entry: FuncOp) -> Result<()> {
        let block = entry.get_entry_block(self.ctx);
        let arguments: Vec<Value> = block.deref(self.ctx).arguments().collect();
        for (position, argument) in arguments.into_iter().enumerate() {
            if self.inspect(argument.get_type(self.ctx), |_: &PointerType| ()).is_none() {
                self.require(!self.properties.features.tma.is_empty(), "tensor maps")?;
                return unsupported("tensor maps");
            }
            let binding =
                entry.get_arg_attr::<BufferBindingAttr>(self.ctx, position, &ATTR_BUFFER_BINDING);
            let tensor = binding.and_then(|binding| binding.ext_meta_pos);
            let (elem, _) = self.flatten(self.pointee(argument))?;

            let name = get_block_arg_name(self.ctx, block, position).map(|name| name.to_string());
            let size = elem.expand_size(self.definition.settings.address_type);
            let memory = self.program.buffer(name, size, tensor);
            let pointer = self.pointer_to(Target::Memory(memory));
            let text = self.program.expr(Expr::Place(Place::Memory(memory)));
            self.values.insert(argument, (Lowered::Pointer(pointer), text));
        }
        Ok(())
    }

    /// Pairs each scalar argument with its name. A kernel starts by reading its scalars in the order of its parameters, so
    /// `names` match by position. They are ignored unless there is exactly one for each read.
    pub(super) fn name_scalars(&mut self, entry: FuncOp, names: &[String]) {
        let block = entry.get_entry_block(self.ctx);
        let reads = Vec::from_iter(
            block.deref(self.ctx).iter(self.ctx).filter(|op| op.is_op::<ReadScalarOp>(self.ctx)),
        );
        let name = |at: usize| (names.len() == reads.len()).then(|| names[at].clone());
        self.scalars = reads.iter().enumerate().map(|(at, &op)| (op, (at, name(at)))).collect();
    }

    /// The value of a constant attribute.
    pub(super) fn literal(&self, attribute: &dyn Attribute) -> Result<Number> {
        if attribute.downcast_ref::<ZeroAttr>().is_some() {
            return Ok(Number::Int(0));
        }
        match attr_cast::<dyn ConstantAttr>(attribute)
            .map(|constant| constant.as_const_val(self.ctx))
        {
            Some(ConstantValue::Int(n)) => Ok(Number::Int(n.into())),
            Some(ConstantValue::UInt(n)) => Ok(Number::Int(n.into())),
            Some(ConstantValue::Bool(b)) => Ok(Number::Int(b.into())),
            Some(ConstantValue::Float(x)) => Ok(Number::Float(x)),
            _ => unsupported(format!("the constant `{}`", attribute.get_attr_id())),
        }
    }

    pub(super) fn input_value(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        let (ctx, info) = (self.ctx, &self.definition.info);
        let (input, text) = match name {
            "constant" => {
                let (ty, _) = self.result_shape()?;
                let number = self.literal(&*self.this::<ConstantOp>().get_value(ctx))?;
                let text = match number {
                    Number::Int(n) if ty == Scalar::Bool => self.program.word((n != 0).to_string()),
                    Number::Int(n) => self.program.varying(n),
                    Number::Float(x) => self.program.varying(format_args!("{:?}", x as f32)),
                };
                (Input::Constant(ty.encode(number)), text)
            }
            "read_builtin" => {
                let (input, name) = self.builtin(self.this::<ReadBuiltinOp>().builtin(ctx).0);
                (input, self.program.word(name))
            }
            "read_scalar" => {
                let (elem, _) = self.flatten(self.result().get_type(ctx))?;
                let (ty, number) = (self.scalar_of(elem)?, self.this::<ReadScalarOp>().id(ctx).0);
                let Some(field) = info.scalars.iter().find(|field| field.ty == elem) else {
                    return unsupported(format!(
                        "a scalar of type {elem} that the launch does not pass"
                    ));
                };
                let (position, name) = self.scalars.get(&self.current).cloned().unwrap_or_default();
                let text = self.named(self.given_name().or(name), format_args!("scalar{position}"));
                let input =
                    Input::Argument { offset: field.offset + number * ty.size(), size: ty.size() };
                self.program.name(input, text);
                (input, text)
            }
            "buffer_len" => {
                let (buffer, size) =
                    (self.this::<BufferLenOp>().buffer_idx(ctx).0, self.index.size());
                let offset = info.sized_meta.map_or(0, |field| field.offset)
                    + size * info.metadata.buffer_len_index(buffer);
                let list = self.program.expr(Expr::Place(Place::Memory(MemoryId(buffer))));
                let text = self.program.expr(Expr::Method(list, "len", Vec::new()));
                (Input::Argument { offset, size }, text)
            }
            "shape" | "stride" => return self.shape_or_stride(name, operands[0]),
            _ => return self.general(name, operands),
        };
        let (ty, count) = self.result_shape()?;
        let value = self.program.input(ty, input);
        self.define_numbers(ty, vec![value; count], text)
    }

    fn shape_or_stride(&mut self, name: &str, axis: Value) -> Result<()> {
        let (method, list, tensor) = match name {
            "shape" => ("shape", AxisList::Shape, self.this::<ShapeOp>().buffer_idx(self.ctx).0),
            _ => ("stride", AxisList::Stride, self.this::<StrideOp>().buffer_idx(self.ctx).0),
        };
        let (place, _) =
            self.program.place_of_tensor(tensor).unwrap_or((Place::Memory(MemoryId(0)), 1));
        let receiver = self.program.expr(Expr::Place(place));
        let text = self.program.expr(Expr::Method(receiver, method, vec![self.text(axis)]));
        let site = self.site_at(Action::Metadata, Some((place, 1)), text);
        let (axis, dst) = (self.scalar_as(self.index, axis)?, self.program.fresh(self.index));
        self.program.emit(Instr::Metadata { dst, tensor, list, axis, site });
        self.define_numbers(self.index, vec![dst], text)
    }

    /// The value of a builtin, and its name in the source.
    fn builtin(&self, builtin: Builtin) -> (Input, String) {
        use Builtin::*;
        let (cube_dim, units) = (self.program.so_far().cube_dim, self.program.so_far().units());
        let families = [
            ("UNIT_POS", [UnitPos, UnitPosX, UnitPosY, UnitPosZ]),
            ("CUBE_POS", [CubePos, CubePosX, CubePosY, CubePosZ]),
            ("ABSOLUTE_POS", [AbsolutePos, AbsolutePosX, AbsolutePosY, AbsolutePosZ]),
            ("CUBE_COUNT", [CubeCount, CubeCountX, CubeCountY, CubeCountZ]),
            ("CUBE_DIM", [CubeDim, CubeDimX, CubeDimY, CubeDimZ]),
            (
                "CUBE_CLUSTER_DIM",
                [CubeClusterDim, CubeClusterDimX, CubeClusterDimY, CubeClusterDimZ],
            ),
            (
                "CUBE_POS_CLUSTER",
                [CubePosCluster, CubePosClusterX, CubePosClusterY, CubePosClusterZ],
            ),
            ("PLANE_POS", [PlanePos; 4]),
            ("UNIT_POS_PLANE", [UnitPosPlane; 4]),
            ("PLANE_DIM", [PlaneDim; 4]),
        ];
        let find = |(stem, all): (_, [Builtin; 4])| {
            Some((stem, all[0], all.iter().position(|&each| each == builtin)?))
        };
        let (stem, whole, at) =
            families.into_iter().find_map(find).expect("the table has every builtin");
        let axis = at.checked_sub(1);
        let input = match whole {
            UnitPos => Input::Position(Position::Unit, axis),
            CubePos => Input::Position(Position::Cube, axis),
            AbsolutePos => Input::Position(Position::Absolute, axis),
            CubeCount => Input::Position(Position::CubeCount, axis),
            PlanePos => Input::Position(Position::Plane, None),
            UnitPosPlane => Input::Position(Position::Lane, None),
            PlaneDim if let Some(size) = self.plane_size => Input::Constant(size.into()),
            PlaneDim => Input::Position(Position::PlaneSize, None),
            CubeDim => Input::Constant(axis.map_or(units as u64, |axis| cube_dim[axis].into())),
            // Clusters are not simulated, so each cube is a cluster of one, at position 0.
            CubeClusterDim => Input::Constant(1),
            _ => Input::Constant(0),
        };
        (input, stem.to_owned() + ["", "_X", "_Y", "_Z"][at])
    }
}
