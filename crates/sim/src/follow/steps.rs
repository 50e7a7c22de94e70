//! Observes a launch, and updates the shadows for each instruction on registers.

use ruda_test_engine::compute;
use ruda_test_engine::event::{Event, Now, Observer};
use ruda_test_engine::fault::Faults;
use ruda_test_engine::program::{Instr, Op, Scalar, Val};

use super::numbers::Numbers;
use super::run::{Compared, Cube, Run, plain_if, shadow};
use super::shadow::{Origin, Shadow};

/// The most constants that are recorded as compared with an input.
const MAX_COMPARED: usize = 16;

impl Observer for Run<'_> {
    fn observe(&mut self, event: Event<'_>, now: Now<'_>, _: &mut Faults<'_>) {
        match (event, now.instr) {
            _ if self.is_lost => {}
            (Event::Cube { .. }, _) => self.enter(),
            (Event::Swap { slot }, _) => {
                self.aside.resize_with(self.aside.len().max(slot + 1), Cube::default);
                std::mem::swap(&mut self.cube, &mut self.aside[slot]);
            }
            (Event::Step, _) => self.step(now),
            (Event::Index(indexing), _) => self.note_decision(indexing.index.at, now),
            (Event::CopyStarts { .. }, _) => self.copied.clear(),
            (Event::Read(batch), _) => self.read(batch, now),
            (Event::Write(batch, change), _) => self.write(batch, change.new, now),
            (Event::Atomic(batch, change), Instr::Atomic(atomic)) => {
                self.atomic(atomic, batch, change, now)
            }
            _ => {}
        }
    }
}

impl Run<'_> {
    fn step(&mut self, now: Now) {
        let first = now.active.span.start;
        match *now.instr {
            Instr::Move { dst, src } | Instr::UndefineIf { dst, src, .. } => {
                self.copy(dst, src, now)
            }
            Instr::Alu { op, ty, dst, args, site, .. } => {
                if op.is_test() && op.arity() == 2 {
                    self.compare(op, ty, [args[0], args[1]], now);
                }
                match ty.is_float() {
                    true => self.alu(op, ty, dst, args, now),
                    false => self.integer(dst, &args[..op.arity()], now),
                }
                self.note_narrow_sums(self.get(dst, first), site);
            }
            Instr::Cast { from, to, dst, src, site, .. } => {
                self.cast([from, to], dst, src, now);
                self.note_narrow_sums(self.get(dst, first), site);
            }
            Instr::Select { dst, yes, no, .. } if yes == no => self.copy(dst, yes, now),
            Instr::Select { dst, condition, yes, no } => self.each(dst, now, |this, unit| {
                match (this.get(condition, unit).is_sound(), now.registers.get(condition, unit)) {
                    (false, _) => Shadow::Lost,
                    (_, holds) => this.get(if holds != 0 { yes } else { no }, unit),
                }
            }),
            Instr::Metadata { dst, axis, .. } => self.integer(dst, &[axis], now),
            Instr::Element { dst, start, index, .. } => self.integer(dst, &[start, index.at], now),
            Instr::Branch { condition, .. } => self.note_decision(condition, now),
            // A load that is dropped as out of bounds gives zeros. Any other load overwrites these shadows when it reads.
            Instr::Load { ref dst, address, .. } => {
                self.note_decision(address.index.at, now);
                dst.iter().for_each(|&dst| self.fill(dst, Shadow::Raw(Origin::Constant, 0), now))
            }
            Instr::LoadLocal { dst: ref values, array, index, .. }
            | Instr::StoreLocal { src: ref values, array, index, .. } => {
                let places = &self.job.program().arrays[array.0].values;
                for unit in now.active.iter() {
                    let at =
                        (now.registers.get(index.at, unit) as usize).saturating_mul(values.len());
                    for (&value, &place) in values.iter().zip(places.get(at..).unwrap_or_default())
                    {
                        let stores = matches!(now.instr, Instr::StoreLocal { .. });
                        let (to, from) = if stores { (place, value) } else { (value, place) };
                        self.set(to, unit, self.get(from, unit));
                    }
                }
            }
            Instr::Plane { op, ty, dst, value, lane, site, .. } => {
                self.plane(op, ty, [dst, value, lane], now);
                self.note_narrow_sums(self.get(dst, first), site);
            }
            Instr::Matrix { ref op, site } => self.matrix(op, site, now),
            // Its elements are packed in words, and no shadow follows a part of one.
            Instr::Product(ref product) => {
                product.dst.iter().for_each(|&dst| self.fill(dst, Shadow::Lost, now))
            }
            Instr::Barrier { .. } => {
                let [_, results] = now.instr.clone().values();
                results.into_iter().for_each(|token| self.fill(token, Shadow::Plain, now));
            }
            _ => {}
        }
    }

    fn copy(&mut self, dst: Val, src: Val, now: Now) {
        match self.all(src) {
            Some(&all) => self.fill(dst, all, now),
            None => self.each(dst, now, |this, unit| this.get(src, unit)),
        }
    }

    /// Notes a constant that an input is compared with.
    fn compare(&mut self, op: Op, ty: Scalar, [a, b]: [Val; 2], now: Now) {
        let unit = now.active.span.start;
        for (data, constant) in [(a, b), (b, a)] {
            if let Some(Shadow::Raw(Origin::Constant, _)) = self.all(constant)
                && let Some(input) = self.get(data, unit).input()
            {
                let value = ty.decode(now.registers.get(constant, unit)).to_f64();
                let compared =
                    Compared { input, value, is_equality: matches!(op, Op::Equal | Op::NotEqual) };
                if value.is_finite()
                    && self.compared.len() < MAX_COMPARED
                    && !self.compared.contains(&compared)
                {
                    self.compared.push(compared);
                }
            }
        }
    }

    fn alu(&mut self, op: Op, ty: Scalar, dst: Val, args: [Val; 3], now: Now) {
        let arity = op.arity();
        // An operand that is the same in all units is decoded once.
        let shared = args.map(|arg| {
            let (&all, bits) = self.all(arg).zip(now.registers.uniform(arg))?;
            Some(self.numbers.float(all, ty, || bits))
        });
        let result = |this: &Self, unit: usize| {
            let arg = |at: usize| shared[at].unwrap_or_else(|| this.float(args[at], ty, unit, now));
            let mut numbers = [arg(0)?; 3];
            for (at, number) in numbers.iter_mut().enumerate().take(arity).skip(1) {
                *number = arg(at)?;
            }
            if op.is_test() {
                let actual = compute(op, ty, args.map(|arg| now.registers.get(arg, unit)));
                return Some(plain_if(Numbers::agrees(op, [numbers[0], numbers[1]], actual)));
            }
            let number = this.numbers.apply(op, &numbers[..arity])?;
            this.numbers.stored(number, ty, || f64::NAN).map(Shadow::Float)
        };
        match shared.iter().all(Option::is_some) {
            true => {
                self.fill(dst, result(self, now.active.span.start).unwrap_or(Shadow::Lost), now)
            }
            false => self.each(dst, now, |this, unit| result(this, unit).unwrap_or(Shadow::Lost)),
        }
    }

    fn cast(&mut self, [from, to]: [Scalar; 2], dst: Val, src: Val, now: Now) {
        let actual = |unit| from.decode(now.registers.get(src, unit)).to_f64();
        match (from.is_float(), to.is_float()) {
            (false, false) if let Some(Shadow::Raw(..)) = self.all(src) => self.copy(dst, src, now),
            (false, false) => self.integer(dst, &[src], now),
            (true, false) => self.each(dst, now, |this, unit| {
                let number = this.float(src, from, unit, now);
                plain_if(number.is_some_and(|number| match to {
                    Scalar::Bool => (number.real.value() == 0.0) == (actual(unit) == 0.0),
                    _ => Numbers::truncates_alike(number, actual(unit)),
                }))
            }),
            (is_float, true) => self.each(dst, now, |this, unit| {
                let number = match is_float {
                    true => this.float(src, from, unit, now),
                    false => {
                        this.get(src, unit).is_sound().then(|| this.numbers.whole(actual(unit)))
                    }
                };
                shadow(number.and_then(|number| this.numbers.stored(number, to, || actual(unit))))
            }),
        }
    }
}
