//! `printf` and `assert`, whose strings are variables of the module.

use ruda_test_engine::program::{Action, Flavor, Instr, Op, Scalar};

use super::access::Purpose;
use super::state::Lowerer;
use super::step::Step;
use crate::Result;
use crate::flat::{Operand, SymbolId, SymbolKind};
use crate::flow::Root;
use crate::syntax::Type;

/// A card prints this many arguments, and leaves any further conversion as it is.
const MAX_ARGUMENTS: usize = 32;
/// The bytes of a variable that are taken for a string.
const MAX_TEXT: usize = 64 << 10;

/// The type of each argument that a format takes. Narrow ones have been widened, as in any call with `...`.
fn arguments(format: &str) -> Vec<Scalar> {
    let (mut types, mut letters) = (Vec::new(), format.chars());
    while letters.any(|letter| letter == '%') {
        let mut is_long = false;
        for letter in letters.by_ref() {
            let [signed, unsigned] =
                if is_long { [Scalar::I64, Scalar::U64] } else { [Scalar::I32, Scalar::U32] };
            match letter {
                'l' | 'z' | 'j' | 't' => is_long = true,
                '*' | 'd' | 'i' => types.push(signed),
                'u' | 'x' | 'X' | 'o' | 'c' => types.push(unsigned),
                'p' | 's' => types.push(Scalar::U64),
                'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => types.push(Scalar::F64),
                _ => {}
            }
            if !(letter.is_ascii_digit() || "-+ #.*hlzjt".contains(letter)) {
                break;
            }
        }
    }
    types.truncate(MAX_ARGUMENTS);
    types
}

impl Lowerer<'_> {
    /// The string that starts at this byte of a variable, with its address.
    fn string(&self, (symbol, offset): (SymbolId, i64)) -> Option<(u64, String)> {
        let SymbolKind::Module(number) = self.kernel.flat.symbols[symbol.0].kind else {
            return None;
        };
        let bytes = self.kernel.flat.module.variables[number]
            .initial
            .get(usize::try_from(offset).ok()?..)?;
        let text = bytes[..bytes.len().min(MAX_TEXT)].split(|&byte| byte == 0).next()?;
        Some((
            self.memories.addresses[symbol.0] + offset as u64,
            String::from_utf8_lossy(text).into(),
        ))
    }

    /// The strings that an operand may point to.
    fn strings(&self, operand: &Operand) -> Vec<(u64, String)> {
        let start = |root| if let Root::Symbol(symbol) = root { Some((symbol, 0)) } else { None };
        let all = || self.kernel.candidates(operand, None).into_iter().filter_map(start).collect();
        self.kernel
            .pointers
            .exact(operand)
            .map_or_else(all, |exact| vec![exact])
            .into_iter()
            .filter_map(|it| self.string(it))
            .collect()
    }

    pub fn print(&mut self, step: &mut Step) -> Result<()> {
        let (result, format, start) = (step.operand()?, step.operand()?, self.program.here());
        let (formats, given, list) =
            (self.strings(format), self.read(step, format, Type::B64)?, self.pointer(step, None)?);
        if formats.is_empty() {
            return Err(step.unsupported("a `printf` whose format is no literal"));
        }
        let mut count = self.bits(Scalar::U32, 0);
        for (address, format) in formats {
            let (is_it, types) =
                (self.calc(Op::Equal, Scalar::U64, given, address as i64), arguments(&format));
            count = self.select(Scalar::U32, is_it, types.len() as i64, count);
            let symbols = (0..self.kernel.flat.symbols.len()).filter(|_| format.contains('s'));
            let texts = symbols.filter_map(|symbol| self.string((SymbolId(symbol), 0))).collect();
            self.only_if(is_it, None, |this| {
                let (mut own, mut end) = (list.clone(), 0usize);
                let args = Vec::from_iter(types.into_iter().map(|ty| {
                    own.displacement = end.next_multiple_of(ty.size()) as i64;
                    end = own.displacement as usize + ty.size();
                    (ty, this.load_scalars(&own, ty, Purpose::plain(Action::Read, ty.size(), 1))[0])
                }));
                this.program.emit(Instr::Print { format, args, texts });
            });
        }
        self.formula(start);
        self.write(step, result, Type::B32, count)
    }

    /// `__assertfail`. Where the source is not at hand, its own arguments say what failed and where.
    pub fn assertion(&mut self, step: &mut Step) -> Result<()> {
        let [condition, file] =
            [step.operand()?, step.operand()?].map(|operand| self.strings(operand).pop());
        let line = self.source(step, Type::B32)?;
        while step.optional().is_some() {}
        if let (None, Some((_, condition)), Some((_, file)), Some(line)) =
            (&self.here().source, condition, file, self.program.known(line))
        {
            self.place = self.places.invent(
                (&file, line as usize),
                &format!("assert({condition})"),
                &mut self.program,
            );
        }
        let site = self.site(Action::Other, Flavor::Assertion);
        self.program.emit(Instr::Unreachable { site });
        Ok(())
    }
}
