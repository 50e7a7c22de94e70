//! What units do together: plane operations, barriers, and the copies that barriers complete.

use cubecl_core::ir::dialect::barrier::{CopyAsyncOp, MemCopyAsyncOp};
use cubecl_core::ir::dialect::plane::BroadcastOp;
use cubecl_core::ir::dialect::synchronization::{SyncOp, SyncScope};
use cubecl_core::ir::features::Plane;
use pliron::value::Value;

use super::operators::{operator, untyped};
use super::value::Target;
use super::{Lowerer, Result, unsupported};
use ruda_test_engine::program::{
    Action, BarrierOp, BarrierRef, Copy, ExprId, Hazard, Instr, Op, PlaneOp, Scalar, Scope, Val,
};

impl Lowerer<'_> {
    fn synchronize(&mut self, scope: Scope, function: &'static str) {
        let text = self.call(function, &[]);
        let site = self.site(text);
        self.program.emit(Instr::Sync { scope, members: None, site });
    }

    pub(super) fn sync(&mut self, name: &str) -> Result<()> {
        match name {
            "sync" => match self.this::<SyncOp>().scope(self.ctx).0 {
                SyncScope::Unit => {}
                SyncScope::Plane if self.is_wgsl() => {
                    let text = self.call("sync_plane", &[]);
                    let site = self.site_at(Action::Undefined(Hazard::PlaneBarrier), None, text);
                    self.program.emit(Instr::Sync { scope: Scope::Cube, members: None, site });
                }
                SyncScope::Plane => self.synchronize(Scope::Plane, "sync_plane"),
                SyncScope::Cube => self.synchronize(Scope::Cube, "sync_cube"),
                SyncScope::Device => self.synchronize(Scope::Storage, "sync_storage"),
            },
            // A simulated copy already sees every earlier write of the unit that starts it, so this fence does nothing.
            "sync_async_proxy" => {}
            _ => return self.unknown(),
        }
        Ok(())
    }

    pub(super) fn plane(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        if name.ends_with("uniform_load") {
            // Every compiler puts a barrier before a uniform load. Only WGSL puts one after it too.
            self.synchronize(Scope::Cube, "workgroup_uniform_load");
            match name {
                "uniform_load" => self.memory("load", operands)?,
                _ => self.atomic("load", operands)?,
            }
            if self.is_wgsl() {
                self.synchronize(Scope::Cube, "workgroup_uniform_load");
            }
            return Ok(());
        }
        self.require(self.properties.features.plane.contains(Plane::Ops), "plane operations")?;
        let (scan, reduction) = name.split_once("clusive_").unwrap_or(("", name));
        let op = match (name, scan, operator(untyped(reduction))) {
            ("elect", ..) => PlaneOp::Elect,
            ("ballot", ..) => PlaneOp::Ballot(0),
            ("all", ..) => PlaneOp::Reduce(Op::And),
            ("any", ..) => PlaneOp::Reduce(Op::Or),
            ("shuffle" | "broadcast", ..) => PlaneOp::Shuffle,
            ("shuffle_xor", ..) => PlaneOp::ShuffleXor,
            ("shuffle_up", ..) => PlaneOp::ShuffleUp,
            ("shuffle_down", ..) => PlaneOp::ShuffleDown,
            (_, "in", Some((op, _))) => PlaneOp::InclusiveScan(op),
            (_, "ex", Some((op, _))) => PlaneOp::ExclusiveScan(op),
            (_, _, Some((op, _))) => PlaneOp::Reduce(op),
            _ => return self.unknown(),
        };
        let lane = match operands.get(1) {
            Some(&lane) => self.scalar_as(Scalar::U32, lane)?,
            None if name == "broadcast" => {
                let lane = self.this::<BroadcastOp>().lane(self.ctx).0;
                self.program.constant(Scalar::U32, lane as i128)
            }
            None => self.program.constant(Scalar::U32, 0),
        };
        let values = operands.first().map(|&value| self.numbers(value)).transpose()?;
        let text =
            self.call(format!("plane_{}", name.replace("f_", "").replace("i_", "")), operands);
        let (site, (ty, count)) = (self.site_at(Action::Shuffle, None, text), self.result_shape()?);
        let lanes = self.program.fresh_lanes(ty, count);
        for (at, &dst) in lanes.iter().enumerate() {
            let op = if op == PlaneOp::Ballot(0) { PlaneOp::Ballot(at as u32) } else { op };
            let value = values.as_ref().map_or(lane, |values| values.lane(at));
            self.program.emit(Instr::Plane { op, ty, dst, value, lane, members: None, site });
        }
        self.define_numbers(ty, lanes, text)
    }

    pub(super) fn barrier(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        let text = self.call(name.to_owned(), operands);
        if name == "copy_async" {
            self.require(self.properties.features.copy_async, "`copy_async`")?;
            let block = self.this::<CopyAsyncOp>().copy_length(self.ctx).0;
            let bytes = self.scalar_as(Scalar::U32, operands[2])?;
            return self.copy_async(operands[0], operands[1], bytes, Some(block), false, text);
        }
        let pointer = self.pointer(operands[0])?;
        let Target::Barrier { declaration, local } = pointer.target else {
            return unsupported("a barrier in a buffer");
        };
        let (barrier, site) =
            (BarrierRef { declaration, index: pointer.index.at, local }, self.site(text));
        let (one, token) = (self.program.constant(Scalar::U32, 1), self.program.fresh(Scalar::U32));
        let mut number = |at: usize| self.scalar_as(Scalar::U32, operands[at]);
        let ops = match name {
            "init" => vec![BarrierOp::Init { arrivals: number(1)? }],
            "arrive" => vec![BarrierOp::Arrive { count: one, token }],
            "arrive_and_wait" => {
                vec![BarrierOp::Arrive { count: one, token }, BarrierOp::Wait { token }]
            }
            "arrive_and_expect_tx" => vec![
                BarrierOp::ExpectBytes { bytes: number(2)? },
                BarrierOp::Arrive { count: number(1)?, token },
            ],
            "expect_tx" => vec![BarrierOp::ExpectBytes { bytes: number(1)? }],
            "commit_copy_async" => vec![BarrierOp::Commit { counted: None }],
            "wait" => vec![BarrierOp::Wait { token: number(1)? }],
            "wait_parity" => vec![BarrierOp::WaitParity { parity: number(1)? }],
            "memcpy_async" | "memcpy_async_tx" => {
                let len = number(3)?;
                let size =
                    self.program.constant(Scalar::U32, self.pointee_bytes(operands[1])? as i128);
                let bytes = self.program.alu(Op::Mul, Scalar::U32, &[len, size], site);
                let cooperative =
                    name == "memcpy_async" && self.this::<MemCopyAsyncOp>().cooperative(self.ctx).0;
                self.copy_async(operands[1], operands[2], bytes, None, cooperative, text)?;
                vec![BarrierOp::Commit { counted: (name == "memcpy_async_tx").then_some(bytes) }]
            }
            _ => return self.unknown(),
        };
        for op in ops {
            self.program.emit(Instr::Barrier { op, barrier, site });
        }
        match name {
            "arrive" | "arrive_and_expect_tx" => {
                self.define_numbers(Scalar::U32, vec![token], text)
            }
            _ => Ok(()),
        }
    }

    fn copy_async(
        &mut self,
        source: Value,
        target: Value,
        bytes: Val,
        block: Option<usize>,
        cooperative: bool,
        text: ExprId,
    ) -> Result<()> {
        let mut address = |pointer: Value, action| {
            let element = self.pointee_bytes(pointer)?;
            self.address(&self.pointer(pointer)?, element, action, text)
        };
        let (from, to) = (address(source, Action::Read)?, address(target, Action::Write)?);
        self.program.emit(Instr::Copy(Box::new(Copy { from, to, bytes, block, cooperative })));
        Ok(())
    }
}
