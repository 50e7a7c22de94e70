//! A module's declarations. A body is read only when a kernel needs it, so what the simulator lacks refuses only that kernel.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::tokens::{Token, Tokens};
use super::types::Space;
use super::variable::Variable;
use crate::names::{bare, demangled};
use crate::{Error, Result};

/// The largest module. The largest that we know of, with hundreds of kernels, has a tenth of this.
const MAX_BYTES: usize = 256 << 20;
/// What CUDA lets a kernel's parameters take.
const MAX_PARAMETER_BYTES: usize = 32_764;
/// The first values of all variables, as they are held.
const MAX_INITIAL_BYTES: usize = 512 << 20;
/// The kernels that a message lists.
const LISTED: usize = 8;
/// The bytes of a kernel's name that still fit a line with a message.
const LONG_TITLE: usize = 120;

#[derive(Debug, Default)]
pub(crate) struct Function {
    pub name: String,
    pub is_entry: bool,
    pub results: Vec<Variable>,
    pub parameters: Vec<Variable>,
    /// Where it lies in the text, with its braces. `None` if the module only declares it.
    pub body: Option<Range<usize>>,
    /// The size that its blocks must have, and the most threads that they may have.
    pub required_dim: Option<[u32; 3]>,
    pub most_units: Option<u64>,
    /// A directive for clusters.
    pub cluster: Option<String>,
}

/// What a name of the module stands for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Item {
    Variable(usize),
    Function(usize),
    /// A texture, a sampler or a surface.
    Texture,
}

/// A PTX module.
#[derive(Debug, Default)]
pub struct Module {
    pub(crate) text: Arc<str>,
    /// The architecture that it is for, as in 80 for `sm_80`.
    pub target: u32,
    pub(crate) variables: Vec<Variable>,
    pub(crate) functions: Vec<Function>,
    pub(crate) items: HashMap<String, Item>,
    /// The paths that `.loc` refers to by number.
    pub(crate) files: HashMap<usize, String>,
    /// Those numbers by the last part of each path.
    file_numbers: HashMap<String, usize>,
    pointed_to: OnceLock<BTreeSet<usize>>,
}

/// One kernel of a module.
#[derive(Debug, Clone, Copy)]
pub struct Entry<'a> {
    pub(crate) module: &'a Module,
    number: usize,
}

fn parameters(tokens: &mut Tokens) -> Result<Vec<Variable>> {
    let mut all = Vec::new();
    if tokens.eat('(') {
        while !tokens.eat(')') {
            let space = match tokens.next {
                Token::Dot("param") => Some(Space::Param),
                Token::Dot("reg") => None,
                _ => return tokens.expected("`.param`"),
            };
            tokens.take();
            all.push(Variable::kind(tokens, space)?.named(tokens)?);
            if tokens.next != Token::Mark(')') {
                tokens.expect(',')?;
            }
        }
    }
    Ok(all)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Function {
    /// Reads what follows `.entry`, `.func` or `.callprototype`, up to a body or a `;`.
    pub fn header(tokens: &mut Tokens, is_entry: bool) -> Result<Self> {
        let (results, name) = (parameters(tokens)?, tokens.word("a name")?.into());
        let mut function =
            Self { name, is_entry, results, parameters: parameters(tokens)?, ..Self::default() };
        let bytes = function
            .parameters
            .iter()
            .fold(0usize, |end, it| end.next_multiple_of(it.align) + it.bytes.unwrap_or(0));
        if is_entry && bytes > MAX_PARAMETER_BYTES {
            return Err(tokens.invalid(format_args!(
                "`{}` has more than {MAX_PARAMETER_BYTES} bytes of parameters",
                function.name
            )));
        }
        while let Some(directive) = tokens.dot() {
            let mut numbers = Vec::new();
            while matches!(tokens.next, Token::Number(_)) || tokens.eat(',') {
                numbers.push(tokens.count()? as u32);
            }
            let dim = [0, 1, 2].map(|axis| numbers.get(axis).copied().unwrap_or(1));
            match directive {
                "reqntid" => function.required_dim = Some(dim),
                "maxntid" => {
                    function.most_units =
                        Some(dim.into_iter().map(u64::from).fold(1, u64::saturating_mul))
                }
                "reqnctapercluster" | "explicitcluster" => {
                    function.cluster = Some(directive.into())
                }
                "pragma" => tokens.skip_statement()?,
                // The rest only tune a card's use of its registers.
                _ => {}
            }
        }
        Ok(function)
    }
}

impl Module {
    /// Reads a module's declarations.
    pub fn new(text: Arc<str>) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::Invalid(format!(
                "the PTX has {} bytes, and the limit is {} MiB",
                text.len(),
                MAX_BYTES >> 20
            )));
        }
        let mut module = Self { text: text.clone(), ..Self::default() };
        // Editors put a byte order mark before the text, and NVRTC puts a zero after it.
        let start = text.len() - text.trim_start_matches('\u{feff}').len();
        let tokens = &mut Tokens::new(&text[..text.trim_end_matches('\0').len().max(start)], start);
        if tokens.next != Token::Dot("version") {
            return tokens.expected("`.version`, which a module of PTX starts with");
        }
        let mut held = 0;
        while tokens.next != Token::End {
            let known = module.variables.len();
            module.directive(tokens)?;
            held += module.variables[known..].iter().map(|it| it.initial.len()).sum::<usize>();
            if held > MAX_INITIAL_BYTES {
                return Err(tokens.invalid(format_args!(
                    "its variables have more than {} MiB of values",
                    MAX_INITIAL_BYTES >> 20
                )));
            }
        }
        Ok(module)
    }

    fn directive(&mut self, tokens: &mut Tokens) -> Result<()> {
        let linkage = match tokens.next {
            Token::Dot("visible" | "extern" | "weak" | "common") => tokens.dot(),
            _ => None,
        };
        let before = tokens.clone();
        match tokens.dot().unwrap_or_default() {
            "version" => drop(tokens.literal()?),
            "target" => loop {
                let number =
                    tokens.word("a target")?.trim_matches(|letter: char| !letter.is_ascii_digit());
                self.target = number.parse().unwrap_or(self.target);
                if !tokens.eat(',') {
                    break;
                }
            },
            "address_size" if tokens.count()? != 64 => {
                return Err(Error::Unsupported("PTX with addresses of 32 bits".into()));
            }
            "address_size" => {}
            "pragma" => tokens.skip_statement()?,
            "file" => {
                let number = tokens.count()?;
                let mut parts = Vec::new();
                while let Token::Text(part) = tokens.next {
                    parts.push(unescaped(part));
                    tokens.take();
                }
                self.file_numbers.entry(file_name(&parts.join("/")).into()).or_insert(number);
                self.files.insert(number, parts.join("/"));
                while tokens.eat(',') {
                    tokens.int()?;
                }
            }
            "section" => {
                tokens.take();
                tokens.skip_block()?;
            }
            "alias" => {
                let (alias, _, target) =
                    (tokens.word("a name")?, tokens.expect(',')?, tokens.word("a name")?);
                self.items.extend(self.items.get(target).map(|&item| (alias.into(), item)));
                tokens.expect(';')?;
            }
            kind @ ("entry" | "func") => self.function(tokens, kind == "entry")?,
            "global" | "tex"
                if let Token::Dot("texref" | "samplerref" | "surfref" | "u32" | "u64") =
                    tokens.next
                    && (before.next == Token::Dot("tex")
                        || !matches!(tokens.next, Token::Dot("u32" | "u64"))) =>
            {
                tokens.take();
                self.items.insert(tokens.word("a name")?.into(), Item::Texture);
                tokens.skip_statement()?;
            }
            space => {
                let space = space.parse().ok().filter(|&space| space != Space::Param);
                let kind = Variable::kind(
                    tokens,
                    Some(space.map_or_else(|| before.expected("a declaration"), Ok)?),
                )?;
                loop {
                    let variable =
                        Variable { is_private: linkage.is_none(), ..kind.named(tokens)? };
                    // In modules that have been linked, one may declare what an earlier one has defined.
                    if linkage != Some("extern") || !self.items.contains_key(&variable.name) {
                        self.items
                            .insert(variable.name.clone(), Item::Variable(self.variables.len()));
                        self.variables.push(variable);
                    }
                    if !tokens.eat(',') {
                        break tokens.expect(';')?;
                    }
                }
            }
        }
        Ok(())
    }

    fn function(&mut self, tokens: &mut Tokens, is_entry: bool) -> Result<()> {
        let (before, mut function) = (tokens.clone(), Function::header(tokens, is_entry)?);
        function.body = (!tokens.eat(';')).then(|| tokens.skip_block()).transpose()?;
        match self.items.get(&function.name) {
            Some(Item::Function(_)) if function.body.is_none() => {}
            Some(&Item::Function(number)) if self.functions[number].body.is_none() => {
                self.functions[number] = function
            }
            Some(_) => {
                return Err(before.invalid(format_args!("`{}` is defined twice", function.name)));
            }
            None => {
                self.items.insert(function.name.clone(), Item::Function(self.functions.len()));
                self.functions.push(function);
            }
        }
        Ok(())
    }

    /// Whether it has global variables that a launch could change. Compilers start the names of strings with `$`.
    pub fn has_variables(&self) -> bool {
        self.variables.iter().any(|it| it.space == Some(Space::Global) && !it.name.starts_with('$'))
    }

    /// Whether it says which lines of source its instructions come from.
    pub fn has_lines(&self) -> bool {
        !self.files.is_empty()
    }

    /// Its kernels, in order.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let numbers = (0..self.functions.len())
            .filter(|&at| self.functions[at].is_entry && self.functions[at].body.is_some());
        numbers.map(|number| Entry { module: self, number })
    }

    /// The kernel of this name: as it is in the PTX, or as it is in C++, with or without its scopes and its template's arguments.
    pub fn entry(&self, name: &str) -> Result<Entry<'_>> {
        if let Some(entry) = self.entries().find(|entry| entry.name() == name) {
            return Ok(entry);
        }
        let titled = Vec::from_iter(self.entries().map(|entry| (entry, entry.title())));
        let matching = |is_it: &dyn Fn(&str) -> bool| {
            Vec::from_iter(titled.iter().filter(|(_, title)| is_it(title)))
        };
        let whole = matching(&|title| title.replace(' ', "") == name.replace(' ', ""));
        let found = if whole.is_empty() { matching(&|title| bare(title) == name) } else { whole };
        let list = |names: Vec<&str>| {
            let more = if names.len() > LISTED {
                format!(", and {} more", names.len() - LISTED)
            } else {
                String::new()
            };
            format!("`{}`{more}", names[..names.len().min(LISTED)].join("`, `"))
        };
        Err(Error::Invalid(match found[..] {
            [(entry, _)] => return Ok(*entry),
            [] if titled.is_empty() => format!("there is no kernel `{name}`, nor any other"),
            [] => {
                let mut titles = Vec::from_iter(titled.iter().map(|(_, title)| &**title));
                titles.sort_by_key(|title| {
                    Reverse(title.bytes().zip(name.bytes()).take_while(|(a, b)| a == b).count())
                });
                format!("there is no kernel `{name}`; choose from {}", list(titles))
            }
            _ => format!(
                "several kernels are called `{name}`; choose from {}",
                list(found.iter().map(|(entry, _)| entry.name()).collect())
            ),
        }))
    }

    /// The file, line and column of each call that a `.loc` was inlined into, outermost first. clang gives them only in the comment
    /// that follows it, as in `// a.h:5:1 @[ b.cu:9:3 ]`.
    pub(crate) fn calls_in_a_comment(&self, gap: Range<usize>) -> Vec<[usize; 3]> {
        let call = |text: &str| {
            let mut parts = text.trim_end_matches([' ', ']']).rsplitn(3, ':');
            let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
            Some([*self.file_numbers.get(file_name(parts.next()?))?, line, column])
        };
        let comment = self.text[gap].lines().next().and_then(|line| line.split_once(" @[ "));
        comment.into_iter().flat_map(|(_, calls)| calls.rsplit(" @[ ")).filter_map(call).collect()
    }

    /// The functions whose address is taken anywhere, which a call through a pointer may reach.
    pub(crate) fn pointed_to(&self) -> &BTreeSet<usize> {
        self.pointed_to.get_or_init(|| {
            let mut names = Vec::from_iter(
                self.variables.iter().flat_map(|it| &it.addresses).map(|it| &*it.target),
            );
            for body in self.functions.iter().filter_map(|function| function.body.clone()) {
                let (mut tokens, mut is_in_a_call) =
                    (Tokens::new(&self.text[..body.end], body.start), false);
                loop {
                    match tokens.take() {
                        Token::Word("call") => is_in_a_call = true,
                        Token::Mark(';') => is_in_a_call = false,
                        Token::Word(word) if !is_in_a_call && self.items.contains_key(word) => {
                            names.push(word)
                        }
                        Token::End => break,
                        _ => {}
                    }
                }
            }
            let function = |name: &str| {
                if let Item::Function(number) = self.items.get(name)? {
                    Some(*number)
                } else {
                    None
                }
            };
            names.into_iter().filter_map(function).collect()
        })
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn function(self) -> &'a Function {
        &self.module.functions[self.number]
    }

    /// As it is in the PTX.
    pub fn name(self) -> &'a str {
        &self.function().name
    }

    /// As it is in the source.
    pub fn title(self) -> String {
        demangled(self.name())
    }

    /// The same, for messages. A template's arguments are left out where they would fill lines, as those of Thrust's kernels do.
    pub fn short_title(self) -> String {
        let title = self.title();
        match title.split_once('<') {
            Some((template, _)) if title.len() > LONG_TITLE => format!("{template}<…>"),
            _ => title,
        }
    }

    /// The size that its blocks must have, if it says.
    pub fn required_dim(self) -> Option<[u32; 3]> {
        self.function().required_dim
    }

    /// The most threads that its blocks may have, if it says.
    pub fn most_units(self) -> Option<u64> {
        self.function().most_units
    }

    fn tokens(self) -> impl Iterator<Item = Token<'a>> {
        let body = self.function().body.clone().unwrap_or_default();
        let mut tokens = Tokens::new(&self.module.text[..body.end], body.start);
        std::iter::from_fn(move || Some(tokens.take()).filter(|&token| token != Token::End))
    }

    /// Whether it has a volatile access or one of system scope, through which it could talk to the host while it runs.
    pub fn may_signal_the_host(self) -> bool {
        self.tokens().any(|token| matches!(token, Token::Dot("sys" | "volatile")))
    }

    pub(crate) fn mentions(self, name: &str) -> bool {
        self.tokens().any(|token| token == Token::Word(name))
    }

    /// The file and the line where its source starts.
    pub(crate) fn first_line(self) -> Option<(&'a str, usize)> {
        let mut rest = self.tokens().skip_while(|&token| token != Token::Dot("loc")).skip(1);
        let mut number =
            || if let Token::Number(text) = rest.next()? { text.parse().ok() } else { None };
        Some((self.module.files.get(&number()?)?, number()?))
    }
}

/// A path as it was before its compiler wrote each backslash twice, and each byte outside ASCII as three octal digits.
fn unescaped(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let [first, after @ ..] = rest {
        let (byte, len) = match (first, after) {
            (b'\\', [own @ (b'\\' | b'"'), ..]) => (*own, 1),
            (b'\\', [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..]) => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 3)
            }
            _ => (*first, 0),
        };
        bytes.push(byte);
        rest = &after[len..];
    }
    String::from_utf8_lossy(&bytes).into()
}
