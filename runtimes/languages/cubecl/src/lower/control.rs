//! Branches and loops.

use cubecl_core::ir::dialect::OperationPtrExt;
use cubecl_core::ir::dialect::branch::{IfOp, RangeLoopOp, SwitchOp, WhileOp, YieldOp};
use pliron::basic_block::BasicBlock;
use pliron::context::Ptr;
use pliron::linked_list::ContainsLinkedList;
use pliron::value::Value;

use super::value::{Lowered, Numbers};
use super::{Lowerer, Result, unsupported};
use ruda_test_engine::program::{
    Expr, ExprId, Header, Instr, Op, Place, Role, Scalar, SiteId, Val,
};

impl Lowerer<'_> {
    pub(super) fn control(&mut self, name: &str, operands: &[Value]) -> Result<()> {
        let ctx = self.ctx;
        if !self.current.results(ctx).is_empty() {
            return unsupported("a branch or loop with results");
        }
        match name {
            // These operations end a block. The branch or loop that owns the block reads their operands.
            "yield" | "condition" => {}
            "return" if !operands.is_empty() => {}
            "return" => drop(self.program.emit(Instr::Exit)),
            "unreachable" => {
                let text = self.program.word("unreachable_unchecked()");
                let site = self.site(text);
                self.program.emit(Instr::Unreachable { site });
            }
            "if" => {
                let (op, condition) =
                    (self.this::<IfOp>(), self.scalar_as(Scalar::Bool, operands[0])?);
                let (own, text) = (self.current, self.text(operands[0]));
                let start = (self.program.here(), self.program.so_far().source.statements.len());
                self.choose(vec![(condition, text, op.then_block(ctx))], op.else_block(ctx))?;
                self.short_circuit(own, text, start);
            }
            "switch" => {
                let (op, value) = (self.this::<SwitchOp>(), self.numbers(operands[0])?);
                let mut arms = Vec::new();
                for (label, block) in op.cases(ctx) {
                    let label = self.literal(&label)?.to_int();
                    let (constant, label) =
                        (self.program.constant(value.ty, label), self.program.varying(label));
                    let text = self.program.expr(Expr::Infix("==", self.text(operands[0]), label));
                    let (site, pair) = (self.site(text), [value.lanes[0], constant]);
                    let is_taken = self.program.alu(Op::Equal, value.ty.widened(), &pair, site);
                    arms.push((is_taken, text, block));
                }
                self.choose(arms, op.default_block(ctx))?;
            }
            "while" => self.while_loop(self.this())?,
            "range_loop" => self.range_loop(self.this())?,
            _ => return self.unknown(),
        }
        Ok(())
    }

    fn inside(&mut self, header: Header, block: Ptr<BasicBlock>) -> Result<()> {
        let outer = self.program.enter(header);
        self.operations(block)?;
        self.program.leave(outer);
        Ok(())
    }

    /// A site whose text is the head of a statement, such as `if i < n`.
    fn header_site(&mut self, keyword: &'static str, text: ExprId) -> SiteId {
        let statement = self.program.expr(Expr::Statement(keyword, text));
        self.site(statement)
    }

    /// Runs the first arm whose condition holds, or else `otherwise`.
    fn choose(
        &mut self,
        arms: Vec<(Val, ExprId, Ptr<BasicBlock>)>,
        otherwise: Ptr<BasicBlock>,
    ) -> Result<()> {
        // An empty block holds only its terminator.
        let last = otherwise.deref(self.ctx).iter(self.ctx).last();
        let is_empty = otherwise.deref(self.ctx).get_head() == last
            && last.is_none_or(|op| op.is_op::<YieldOp>(self.ctx));
        let (start, registers) = (self.program.here(), self.program.so_far().registers);
        let (mut exits, mut last_text) = (Vec::new(), ExprId::default());
        for (number, &(condition, text, block)) in arms.iter().enumerate() {
            let site = self.header_site("if", text);
            let branch =
                self.program.emit(Instr::Branch { condition, otherwise: 0, site: Some(site) });
            let has_else = !is_empty || number + 1 < arms.len();
            if !matches!(self.program.so_far().source.expr(text), Expr::Place(Place::Array(array)) if self.flags.contains(array))
            {
                self.statement(branch, self.text_at(site), Role::If { has_else });
            }
            self.inside(Header::If(text), block)?;
            if has_else {
                exits.push(self.program.emit(Instr::Jump { target: 0 }));
            }
            self.program.land(branch);
            last_text = text;
        }
        self.inside(Header::Else(last_text), otherwise)?;
        exits.into_iter().for_each(|exit| self.program.land(exit));
        let conditions = Vec::from_iter(arms.iter().map(|arm| arm.0));
        self.program.treat_as_select(start, registers, &conditions);
        Ok(())
    }

    /// Lowers a loop. `test` lowers the condition, and returns its value and its site.
    pub(super) fn repeat(
        &mut self,
        role: Role,
        test: impl FnOnce(&mut Self) -> Result<(Val, SiteId)>,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let start = self.program.here();
        self.loops += 1;
        let (condition, site) = test(self)?;
        let branch = self.program.emit(Instr::Branch { condition, otherwise: 0, site: Some(site) });
        body(self)?;
        self.loops -= 1;
        self.program.emit(Instr::Repeat { start, polls: false, site });
        self.statement(branch, self.text_at(site), role);
        self.program.land(branch);
        Ok(())
    }

    /// The operand of the operation that ends `block`.
    pub(super) fn block_result(&self, block: Ptr<BasicBlock>) -> Result<Value> {
        let last = block.deref(self.ctx).get_tail();
        last.and_then(|op| op.operands(self.ctx).first().copied())
            .map_or_else(|| unsupported("a block with no result"), Ok)
    }

    fn while_loop(&mut self, op: WhileOp) -> Result<()> {
        let (before, after) = (op.before_block(self.ctx), op.after_block(self.ctx));
        let condition = self.block_result(before)?;
        self.repeat(
            Role::While,
            |this| {
                this.operations(before)?;
                let holds = this.scalar_as(Scalar::Bool, condition)?;
                Ok((holds, this.header_site("while", this.text(condition))))
            },
            |this| this.inside(Header::While(this.text(condition)), after),
        )
    }

    fn range_loop(&mut self, op: RangeLoopOp) -> Result<()> {
        let ctx = self.ctx;
        let Numbers { ty, lanes } = self.numbers(op.start(ctx))?;
        let (end, step) = (self.scalar_as(ty, op.end(ctx))?, self.scalar_as(ty, op.step(ctx))?);
        let counter = self.program.copy_of(ty, lanes[0]);

        let name = match ["i", "j", "k"].get(self.loops) {
            Some(&letter) => self.program.word(letter),
            None => self.program.word(format!("i{}", self.loops)),
        };
        let mut range = self.infix("..", op.start(ctx), op.end(ctx));
        if self.program.known(step) != Some(1) {
            range =
                self.program.expr(Expr::Method(range, "step_by", vec![self.text(op.step(ctx))]));
        }
        let header = self.program.expr(Expr::Infix("in", name, range));
        let site = self.header_site("for", header);
        self.repeat(
            Role::For,
            |this| Ok((this.on(Op::Less, ty, [counter, end], site), site)),
            |this| {
                let variable = Lowered::Numbers(Numbers { ty, lanes: vec![counter] });
                this.values.insert(op.iter_var(ctx), (variable, name));
                this.inside(Header::For(header), op.loop_body(ctx))?;
                let src = this.on(Op::Add, ty, [counter, step], site);
                this.program.emit(Instr::Move { dst: counter, src });
                Ok(())
            },
        )
    }
}
