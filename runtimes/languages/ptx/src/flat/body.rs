//! Reads the statements of a body.

use super::code::*;
use super::opcode::Opcode;
use super::reader::{Binding, Cells, Reader, Scope, too_large};
use crate::Result;
use crate::signature::Signature;
use crate::syntax::{Function, Space, Token, Tokens, Variable, invalid_at};

/// How deep braces may nest in one function.
const MAX_SCOPES: usize = 64;
/// The text that one kernel may take, where a function counts once for each call of it.
const MAX_BYTES_READ: usize = 256 << 20;

impl<'a> Reader<'a> {
    pub fn kernel(mut self, function: &'a Function, signature: &Signature) -> Result<Flat<'a>> {
        let (space, bytes, kind) = (Space::Param, Some(signature.bytes()), SymbolKind::Parameters);
        self.add_symbol(Symbol { name: "parameters", space, bytes, align: 16, kind });
        let mut scope = Scope::default();
        for (variable, offset) in function.parameters.iter().zip(signature.offsets()) {
            scope.names.insert(
                &variable.name,
                Binding::Operand(Operand::Symbol(PARAMETERS, offset as i64)),
            );
        }
        self.body(function, scope)?;
        self.push(None, Opcode::Exit, Vec::new(), Vec::new())?;
        Ok(self.flat)
    }

    /// Reads a function's body, whose `parameters` are in scope.
    pub fn body(&mut self, function: &'a Function, parameters: Scope<'a>) -> Result<()> {
        let body = function.body.clone().unwrap_or_default();
        self.bytes_read += body.len();
        if self.bytes_read > MAX_BYTES_READ {
            return Err(too_large());
        }
        self.stack.push(function);
        self.own.scopes.push(parameters);
        let tokens = &mut Tokens::new(&self.flat.module.text[..body.end], body.start);
        while tokens.next != Token::End {
            self.statement(tokens)?;
        }
        self.stack.pop();
        match self.scope().waiting.first().copied() {
            Some((name, at)) => Err(self.flat.invalid(
                &self.flat.code[at],
                format_args!("there is no label {}", Token::Word(name)),
            )),
            None => Ok(()),
        }
    }

    fn statement(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let before = tokens.clone();
        self.own.span = tokens.span.clone();
        // LLVM counts the lines of inline assembly on from that of its statement, so only a `.loc` at its very start is true.
        let mark = self.flat.module.text[tokens.passed..tokens.span.start]
            .rsplit_once(" inline asm")
            .map(|(before, _)| before.ends_with("// begin"));
        let is_past_a_start = mark.is_none() && self.own.is_in_assembly;
        self.own.is_in_assembly = mark.unwrap_or(self.own.is_in_assembly);
        match tokens.take() {
            Token::Mark(';') => {}
            Token::Mark('{') if self.own.scopes.len() > MAX_SCOPES => {
                return Err(before.invalid(format_args!("braces nest more than {MAX_SCOPES} deep")));
            }
            Token::Mark('{') => self.own.scopes.push(Scope::default()),
            Token::Mark('}') if self.own.scopes.len() > 1 => self.close_scope(),
            Token::Dot("loc") => {
                let before = (self.own.frame, self.own.is_merged);
                self.location(tokens)?;
                if is_past_a_start {
                    (self.own.frame, self.own.is_merged) = before;
                }
            }
            Token::Dot("pragma") => tokens.skip_statement()?,
            Token::Dot("reg") => self.registers(tokens)?,
            Token::Dot(word) if let Ok(space) = word.parse() => self.variables(tokens, space)?,
            Token::Word(name) if tokens.eat(':') => self.labelled(tokens, name)?,
            Token::Word(opcode) => self.instruction(tokens, None, opcode)?,
            Token::Mark('@') => {
                let guard = match self.operand(tokens)? {
                    Operand::Register(predicate) => Guard { predicate, holds: true },
                    Operand::Negated(inner) if let Operand::Register(predicate) = *inner => {
                        Guard { predicate, holds: false }
                    }
                    _ => return Err(before.invalid("a guard must be a predicate")),
                };
                let opcode = tokens.word("an instruction")?;
                self.instruction(tokens, Some(guard), opcode)?
            }
            _ => return before.expected("an instruction"),
        }
        Ok(())
    }

    /// Gives each branch of the innermost scope its label, or leaves it to the scope around.
    fn close_scope(&mut self) {
        let scope = self.own.scopes.pop().unwrap_or_default();
        for (name, at) in scope.waiting {
            match scope.labels.get(name) {
                Some(&label) => self.flat.code[at].operands = vec![Operand::Label(label)],
                None => self.scope().waiting.push((name, at)),
            }
        }
    }

    fn location(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let triple = |tokens: &mut Tokens| Ok([tokens.count()?, tokens.count()?, tokens.count()?]);
        let (place @ [file, line, column], mut caller) = (triple(tokens)?, self.own.caller);
        while tokens.eat(',') {
            if tokens.word("`function_name` or `inlined_at`")? == "inlined_at" {
                let at @ [file, line, column] = triple(tokens)?;
                let known = self.own.latest.get(&at).copied();
                caller =
                    Some(known.unwrap_or_else(|| self.frame(Frame { file, line, column, caller })));
            } else {
                tokens.take();
                tokens.offset()?;
            }
        }
        for [file, line, column] in
            self.flat.module.calls_in_a_comment(tokens.passed..tokens.span.start)
        {
            caller = Some(self.frame(Frame { file, line, column, caller }));
        }
        let frame = self.frame(Frame { file, line, column, caller });
        self.own.latest.insert(place, frame);
        self.own.is_merged = line == 0;
        if line > 0 {
            self.own.frame = Some(frame);
        }
        Ok(())
    }

    fn registers(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let kind = Variable::kind(tokens, None)?;
        loop {
            let name = tokens.word("a register's name")?;
            if tokens.eat('<') {
                self.scope().families.insert(name, (tokens.count()?, kind.ty));
                tokens.expect('>')?;
            } else {
                let operand = self.declared_as(name, &kind);
                self.scope().names.insert(name, Binding::Operand(operand));
            }
            if !tokens.eat(',') {
                return tokens.expect(';');
            }
        }
    }

    fn variables(&mut self, tokens: &mut Tokens<'a>, space: Space) -> Result<()> {
        let kind = Variable::kind(tokens, Some(space))?;
        loop {
            let (name, at, variable) =
                (tokens.clone().word("a name")?, tokens.span.start, kind.named(tokens)?);
            let binding = match space {
                Space::Param => {
                    let (bytes, align) = (variable.bytes.unwrap_or(0), variable.align);
                    self.cells.push(Cells { name, bytes, align, parts: Vec::new(), copy: None });
                    Binding::Cells(self.cells.len() - 1)
                }
                Space::Shared | Space::Local => Binding::Operand(Operand::Symbol(
                    self.symbol(name, &variable, SymbolKind::Function(at)),
                    0,
                )),
                Space::Global | Space::Const => {
                    return Err(self.unsupported(format_args!(
                        "a global variable that is declared in a function (`{name}`)"
                    )));
                }
            };
            self.scope().names.insert(name, binding);
            if !tokens.eat(',') {
                return tokens.expect(';');
            }
        }
    }

    /// Reads what follows `name:`.
    fn labelled(&mut self, tokens: &mut Tokens<'a>, name: &'a str) -> Result<()> {
        let binding = match tokens.next {
            Token::Dot("callprototype") => {
                tokens.take();
                Binding::Prototype(super::calls::sizes(&Function::header(tokens, false)?))
            }
            Token::Dot("branchtargets" | "calltargets") => {
                tokens.take();
                let mut names = vec![tokens.word("a name")?];
                while tokens.eat(',') {
                    names.push(tokens.word("a name")?);
                }
                Binding::Targets(names)
            }
            _ => {
                let label = self.label();
                self.place(label);
                return match self.scope().labels.insert(name, label) {
                    Some(_) => Err(invalid_at(
                        &self.flat.module.text,
                        self.own.span.start,
                        format_args!("the label {} is defined twice", Token::Word(name)),
                    )),
                    None => Ok(()),
                };
            }
        };
        self.scope().names.insert(name, binding);
        tokens.expect(';')
    }

    fn branch(&mut self, guard: Option<Guard>, label: &'a str) -> Result<()> {
        let at = self.flat.code.len();
        self.scope().waiting.push((label, at));
        self.push(guard, Opcode::Bra, Vec::new(), Vec::new())
    }

    fn instruction(
        &mut self,
        tokens: &mut Tokens<'a>,
        guard: Option<Guard>,
        name: &'a str,
    ) -> Result<()> {
        let modifiers = Vec::from_iter(std::iter::from_fn(|| tokens.dot()));
        let mut ahead = tokens.clone();
        ahead.skip_statement()?;
        self.own.span.end = ahead.passed;
        let opcode = name
            .parse()
            .ok()
            .filter(|_| !modifiers.iter().any(|it| ["bulk", "cluster"].contains(it)));
        let opcode = opcode
            .ok_or_else(|| self.unsupported(left_out(&[&[name], &modifiers[..]].concat())))?;
        match opcode {
            Opcode::Bra => self.branch(guard, tokens.word("a label")?)?,
            Opcode::Ret => match self.own.end {
                Some(end) => self.jump(guard, end)?,
                None => self.push(guard, Opcode::Exit, Vec::new(), Vec::new())?,
            },
            Opcode::Call | Opcode::Brx => {
                let end = self.label();
                if let Some(guard) = guard {
                    self.jump(Some(Guard { holds: !guard.holds, ..guard }), end)?;
                }
                if opcode == Opcode::Call {
                    self.call(tokens, end)?
                } else {
                    self.indexed_branch(tokens)?
                }
                self.place(end);
            }
            Opcode::Ld | Opcode::St if let Some(cells) = self.accessed_cells(tokens.clone()) => {
                return self.move_cells(tokens, (guard, opcode, modifiers), cells);
            }
            _ => {
                let operands = self.operands(tokens)?;
                return self.push(guard, opcode, modifiers, operands);
            }
        }
        tokens.expect(';')
    }

    /// `brx.idx` becomes a chain of branches. An index past the last is undefined, and traps here.
    fn indexed_branch(&mut self, tokens: &mut Tokens<'a>) -> Result<()> {
        let (index, _) = (self.operand(tokens)?, tokens.expect(',')?);
        let (before, list) = (tokens.clone(), tokens.word("a list of labels")?);
        let Some(Binding::Targets(labels)) = self.lookup(list) else {
            return before.expected("a list of labels");
        };
        for (number, label) in (0..).zip(labels) {
            let guard = self.equals(index.clone(), ("u32", number), true)?;
            self.branch(guard, label)?;
        }
        self.push(None, Opcode::Trap, Vec::new(), Vec::new())
    }
}
