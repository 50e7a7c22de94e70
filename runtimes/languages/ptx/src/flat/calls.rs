//! Inlines calls. Their arguments and results are held in registers, so that a pointer can be traced through them.

use super::code::*;
use super::opcode::Opcode;
use super::reader::{Activation, Binding, Reader, Scope};
use crate::Result;
use crate::addresses::function_address;
use crate::names::demangled;
use crate::syntax::{Function, Item, Space, Token, Tokens, Type, invalid_at};

/// How deep calls may nest.
const MAX_DEPTH: usize = 100;

/// The sizes of a function's results, and of its parameters.
pub(super) fn sizes(function: &Function) -> [Vec<Option<usize>>; 2] {
    [&function.results, &function.parameters].map(|all| all.iter().map(|it| it.bytes).collect())
}

fn bits(bytes: usize) -> &'static str {
    ["b8", "b16", "b32", "b64"][bytes.ilog2().min(3) as usize]
}

impl<'a> Reader<'a> {
    /// The argument or result that a load or a store names in its brackets, if it does.
    pub fn accessed_cells(&mut self, mut tokens: Tokens<'a>) -> Option<usize> {
        while !matches!(tokens.take(), Token::Mark('[' | ';') | Token::End) {}
        let Token::Word(name) = tokens.next else { return None };
        if let Binding::Cells(cells) = self.lookup(name)? { Some(cells) } else { None }
    }

    /// The register for these bytes, into which a store moves its value.
    fn cell(&mut self, cells: usize, bytes: std::ops::Range<usize>) -> Reg {
        if let Some((_, known)) = self.cells[cells].parts.iter().find(|(part, _)| *part == bytes) {
            return *known;
        }
        let register = self.register(self.cells[cells].name, Type::bits(bytes.len()));
        self.cells[cells].parts.push((bytes, register));
        register
    }

    /// What the stores so far have put in these bytes.
    fn held(&mut self, cells: usize, bytes: std::ops::Range<usize>) -> Operand<'a> {
        let parts = self.cells[cells]
            .parts
            .iter()
            .filter(|(part, _)| part.start < bytes.end && bytes.start < part.end);
        let pieces = Vec::from_iter(parts.map(|&(ref part, register)| {
            let (start, end) = (part.start.max(bytes.start), part.end.min(bytes.end));
            Piece { register, bytes: start - part.start..end - part.start, at: start - bytes.start }
        }));
        match &pieces[..] {
            [] => Operand::Register(self.register(self.cells[cells].name, Type::bits(bytes.len()))),
            [only] if only.bytes == (0..bytes.len()) => Operand::Register(only.register),
            _ => Operand::Pieces(pieces),
        }
    }

    /// Reads an `ld.param` or an `st.param` of an argument or a result, as moves.
    pub fn move_cells(
        &mut self,
        tokens: &mut Tokens<'a>,
        (guard, opcode, modifiers): (Option<Guard>, Opcode, Vec<&'a str>),
        cells: usize,
    ) -> Result<()> {
        let before = tokens.clone();
        let address = |tokens: &mut Tokens| {
            let (_, _, offset) = (tokens.expect('[')?, tokens.take(), tokens.offset()?);
            tokens.expect(']').map(|()| offset as usize)
        };
        let (values, offset) = match opcode {
            Opcode::Ld => {
                (self.operand(tokens)?, tokens.expect(',').and_then(|()| address(tokens))?)
            }
            _ => address(tokens).and_then(|offset| {
                Ok((tokens.expect(',').and_then(|()| self.operand(tokens))?, offset))
            })?,
        };
        let typed = modifiers.iter().find_map(|&word| Some((word, word.parse::<Type>().ok()?)));
        let (word, ty) = typed.ok_or_else(|| before.invalid("it needs a type"))?;
        let (word, size) = if ty == Type::B128 { ("b64", 8) } else { (word, ty.bytes()) };
        if offset.saturating_add(size * values.elements().len()) > self.cells[cells].bytes {
            return Err(before
                .invalid(format_args!("it reaches past the end of `{}`", self.cells[cells].name)));
        }
        for (start, value) in (offset..).step_by(size).zip(values.elements()) {
            let operands = match opcode {
                Opcode::Ld => vec![value.clone(), self.held(cells, start..start + size)],
                _ => vec![Operand::Register(self.cell(cells, start..start + size)), value.clone()],
            };
            self.push(guard, Opcode::Mov, vec![word], operands)?;
        }
        tokens.expect(';')
    }

    /// Copies an argument to local memory, as a card does when its address is taken.
    pub fn copy_to_memory(&mut self, cells: usize) -> Result<SymbolId> {
        let own = self.cells[cells].clone();
        let (bytes, kind) = (Some(own.bytes), SymbolKind::Part(0));
        let symbol = own.copy.unwrap_or_else(|| {
            self.add_symbol(Symbol {
                name: own.name,
                space: Space::Local,
                bytes,
                align: own.align,
                kind,
            })
        });
        self.cells[cells].copy = Some(symbol);
        for (part, register) in own.parts {
            let address = Operand::Address(Box::new(Operand::Symbol(symbol, 0)), part.start as i64);
            self.push(
                None,
                Opcode::St,
                vec!["local", bits(part.len())],
                vec![address, Operand::Register(register)],
            )?;
        }
        Ok(symbol)
    }

    /// A list of arguments or results in brackets.
    fn list(&mut self, tokens: &mut Tokens<'a>) -> Result<Vec<Binding<'a>>> {
        let mut all = Vec::new();
        while !tokens.eat(')') {
            all.push(match tokens.next {
                Token::Word(name) if let Some(cells @ Binding::Cells(_)) = self.lookup(name) => {
                    tokens.take();
                    cells
                }
                _ => Binding::Operand(self.operand(tokens)?),
            });
            if tokens.next != Token::Mark(')') {
                tokens.expect(',')?;
            }
        }
        Ok(all)
    }

    /// Reads a call's operands, and puts the function in its place. It returns to `end`.
    pub fn call(&mut self, tokens: &mut Tokens<'a>, end: Label) -> Result<()> {
        let results = if tokens.eat('(') {
            self.list(tokens).and_then(|all| tokens.expect(',').map(|()| all))?
        } else {
            Vec::new()
        };
        let (before, name, module) = (tokens.clone(), tokens.word("a function")?, self.flat.module);
        let arguments =
            if tokens.eat(',') && tokens.eat('(') { self.list(tokens)? } else { Vec::new() };
        let number_of = |name: &str| {
            if let Item::Function(number) = module.items.get(name)? { Some(*number) } else { None }
        };
        let Some(Binding::Operand(pointer)) = self.lookup(name) else {
            let Some(number) = number_of(name) else {
                return Err(before.invalid(format_args!("{} is not declared", before.next)));
            };
            return self.inline(&module.functions[number], [&results, &arguments], end);
        };
        tokens.eat(',');
        let (before, list) = (tokens.clone(), tokens.word("a prototype")?);
        let may_be = |wanted: Option<_>| {
            let all = module.pointed_to().iter().copied();
            Vec::from_iter(all.filter(|&it| {
                let (function, own) = (&module.functions[it], sizes(&module.functions[it]));
                let has_the_counts =
                    own[0].len() == results.len() && own[1].len() == arguments.len();
                !function.is_entry
                    && function.body.is_some()
                    && has_the_counts
                    && wanted.as_ref().is_none_or(|it| *it == own)
            }))
        };
        let candidates = match self.lookup(list) {
            Some(Binding::Prototype(wanted)) => may_be(Some(wanted)),
            Some(Binding::Targets(names)) => names.into_iter().filter_map(number_of).collect(),
            None if module.items.contains_key(list) => may_be(None),
            _ => return before.expected("a prototype"),
        };
        for number in candidates {
            let (guard, next) = (
                self.equals(pointer.clone(), ("u64", function_address(number)), false)?,
                self.label(),
            );
            self.jump(guard, next)?;
            // A function is often among its own candidates, and never calls itself.
            match self.is_open(&module.functions[number]) {
                true => self.push(None, Opcode::Recursion, Vec::new(), Vec::new())?,
                false => self.inline(&module.functions[number], [&results, &arguments], end)?,
            }
            self.jump(None, end)?;
            self.place(next);
        }
        self.push(None, Opcode::WildCall, Vec::new(), vec![pointer])
    }

    /// Whether a function's body is being read.
    fn is_open(&self, function: &Function) -> bool {
        self.stack.iter().any(|other| std::ptr::eq(*other, function))
    }

    fn inline(
        &mut self,
        function: &'a Function,
        [results, arguments]: [&[Binding<'a>]; 2],
        end: Label,
    ) -> Result<()> {
        if (results.len(), arguments.len()) != (function.results.len(), function.parameters.len()) {
            let problem = format!("the call does not fit the declaration of `{}`", function.name);
            return Err(invalid_at(&self.flat.module.text, self.own.span.start, problem));
        }
        if function.body.is_none() {
            return self.driver_call(function, [results, arguments]);
        }
        if self.is_open(function) {
            return Err(
                self.unsupported(format_args!("recursion (`{}`)", demangled(&function.name)))
            );
        }
        if self.stack.len() > MAX_DEPTH {
            return Err(
                self.unsupported(format_args!("calls that nest more than {MAX_DEPTH} deep"))
            );
        }
        let (mut scope, mut copies_back) = (Scope::default(), Vec::new());
        let formals = function.results.iter().zip(results).map(|pair| (pair, true));
        for ((formal, given), is_result) in
            formals.chain(function.parameters.iter().zip(arguments).map(|pair| (pair, false)))
        {
            let binding = match given {
                Binding::Operand(operand) => {
                    let own = self.declared_as(&formal.name, formal);
                    let ty = if formal.ty == Type::Pred { "pred" } else { bits(formal.ty.bytes()) };
                    for (own, given) in
                        own.elements().iter().cloned().zip(operand.elements().iter().cloned())
                    {
                        match is_result {
                            true => copies_back.push((ty, vec![given, own])),
                            false => self.push(None, Opcode::Mov, vec![ty], vec![own, given])?,
                        }
                    }
                    Binding::Operand(own)
                }
                _ => given.clone(),
            };
            scope.names.insert(&formal.name, binding);
        }
        let (returned, frame) =
            (if copies_back.is_empty() { end } else { self.label() }, self.own.frame);
        let outer = std::mem::replace(
            &mut self.own,
            Activation { end: Some(returned), caller: frame, frame, ..Activation::default() },
        );
        self.body(function, scope)?;
        self.own = outer;
        if returned != end {
            self.place(returned);
        }
        copies_back
            .into_iter()
            .try_for_each(|(ty, operands)| self.push(None, Opcode::Mov, vec![ty], operands))
    }

    /// A call of a function that the module only declares.
    fn driver_call(
        &mut self,
        function: &Function,
        [results, arguments]: [&[Binding<'a>]; 2],
    ) -> Result<()> {
        let opcode = match (&*function.name, results.len(), arguments.len()) {
            ("vprintf", 1, 2) => Opcode::Print,
            ("__assertfail", 0, 5) => Opcode::Assert,
            (name, ..) => {
                return Err(self.unsupported(format_args!(
                    "a call of `{}`, which the module does not define",
                    demangled(name)
                )));
            }
        };
        let mut operands = Vec::new();
        for (at, binding) in results.iter().chain(arguments).enumerate() {
            operands.push(match *binding {
                Binding::Cells(cells) if at < results.len() => {
                    Operand::Register(self.cell(cells, 0..4))
                }
                Binding::Cells(cells) => self.held(cells, 0..self.cells[cells].bytes.clamp(1, 8)),
                Binding::Operand(ref operand) => operand.clone(),
                _ => Operand::Sink,
            });
        }
        if opcode == Opcode::Print {
            operands[2] = Operand::Address(Box::new(operands[2].clone()), 0);
        }
        self.push(None, opcode, Vec::new(), operands)
    }
}
