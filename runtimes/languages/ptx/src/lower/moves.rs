//! Moves between registers, and between an address of one state space and a generic one.

use ruda_test_engine::program::{Op, Scalar};

use super::state::Lowerer;
use super::step::Step;
use crate::Result;
use crate::addresses::{LOCAL_WINDOW, PARAMETERS, SHARED_WINDOW};
use crate::flat::Operand;
use crate::syntax::{Space, Type};

/// What a generic address has beyond one of this space.
pub(super) fn window(space: Space) -> u64 {
    match space {
        Space::Shared => SHARED_WINDOW,
        Space::Local => LOCAL_WINDOW,
        Space::Global | Space::Const | Space::Param => 0,
    }
}

impl Lowerer<'_> {
    pub fn mov(&mut self, step: &mut Step) -> Result<()> {
        let (ty, result, source) = (step.ty(|_| true)?, step.operand()?, step.operand()?);
        let is_a_vector = ["v2", "v4", "v8"].into_iter().any(|word| step.has(word));
        let counts = [result, source].map(|it| it.elements().len());
        let total = ty.bytes() * if is_a_vector { counts[0] } else { 1 };
        if counts
            .iter()
            .any(|&count| total % count != 0 || ![1, 2, 4, 8].contains(&(total / count)))
        {
            return Err(step.invalid("its operands do not fill its type"));
        }
        let [to, from] = counts
            .map(|count| if total / count == ty.bytes() { ty } else { Type::bits(total / count) });
        let values = source
            .elements()
            .iter()
            .map(|it| self.read(step, it, from))
            .collect::<Result<Vec<_>>>()?;
        let values = match to.bytes() > from.bytes() {
            true => Vec::from_iter(
                values
                    .chunks(to.bytes() / from.bytes())
                    .map(|parts| self.pack(parts, from.bytes())),
            ),
            false => values
                .into_iter()
                .flat_map(|value| self.unpack(value, from.bytes(), to.bytes()))
                .collect(),
        };
        self.write_all(step, result, to, &values)
    }

    pub fn convert_address(&mut self, step: &mut Step) -> Result<()> {
        let (space, op) = (
            step.pick().ok_or_else(|| step.refusal())?,
            if step.has("to") { Op::Sub } else { Op::Add },
        );
        let (ty, result) = (step.ty(|ty| ty == Type::U64)?, step.operand()?);
        let (address, offset) = (self.source(step, ty)?, self.bits(Scalar::I64, window(space)));
        let value = self.step(op, Scalar::I64, &[address, offset], false);
        self.name_after(value, address);
        self.write(step, result, ty, value)
    }

    pub fn test_space(&mut self, step: &mut Step) -> Result<()> {
        let (space, result, operand): (Space, _, &Operand) =
            (step.pick().ok_or_else(|| step.refusal())?, step.operand()?, step.operand()?);
        let address = self.read(step, operand, Type::U64)?;
        let high = self.calc(Op::ShiftRight, Scalar::U64, address, 32);
        let is_at = |this: &mut Self, start: u64| {
            this.calc(Op::Equal, Scalar::U64, high, (start >> 32) as i64)
        };
        let holds = match space {
            Space::Shared | Space::Local => is_at(self, window(space)),
            Space::Param => is_at(self, PARAMETERS),
            Space::Global | Space::Const => {
                let constants = self
                    .kernel
                    .flat
                    .symbols
                    .iter()
                    .enumerate()
                    .filter(|(_, symbol)| symbol.space == Space::Const);
                let mut starts =
                    Vec::from_iter(constants.map(|(number, _)| self.memories.addresses[number]));
                starts.extend(
                    [SHARED_WINDOW, LOCAL_WINDOW].into_iter().filter(|_| space == Space::Global),
                );
                let any = starts.into_iter().fold(self.bits(Scalar::Bool, 0), |any, start| {
                    let is_there = is_at(self, start);
                    self.calc(Op::Or, Scalar::U32, any, is_there)
                });
                if space == Space::Global { self.not(any) } else { any }
            }
        };
        self.write(step, result, Type::Pred, holds)
    }
}
