//! Where each instruction stands in its author's source.
//!
//! That is its innermost frame which lies in none of the toolkit's headers. With no line information, it is its own line of the PTX.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use ruda_test_engine::program::{BlockId, Builder, Expr, ExprId, Header, Listing, SiteId, Span};

use crate::files::{Files, Maker};
use crate::flat::{Flat, Frame, FrameId, Instruction};

/// The bytes of a line that are kept. A generated file may be one line.
const MAX_LINE: usize = 2000;
/// The frames that are followed from one instruction.
const MAX_FRAMES: usize = 256;
/// The characters of a statement that stand for it in a sentence.
const BRIEF: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct PlaceId(pub usize);

#[derive(Clone)]
pub(super) struct Place {
    pub span: Span,
    /// The calls that lead to it.
    pub block: Option<BlockId>,
    /// Its line of source, and the byte of that where it starts. `None` where the line is not at hand, or is PTX.
    pub source: Option<(Rc<str>, usize)>,
    /// Its file and line, and then those of each call that leads to it.
    pub lines: Vec<(usize, usize)>,
    /// Who wrote the code that was inlined here.
    pub maker: Maker,
    /// Its statement, as text.
    pub text: ExprId,
    /// Sites that stand for no one operation: for arithmetic, for that which wraps on purpose, and for shuffles.
    pub sites: [Option<SiteId>; 3],
}

/// Where a line lies in the listing, and its text if that is at hand.
type Line = (Span, Option<Rc<str>>);

struct File {
    name: String,
    maker: Maker,
    /// Its text, with the first byte of each line.
    text: Option<(Arc<str>, Vec<usize>)>,
}

pub(super) struct Places<'a> {
    flat: &'a Flat<'a>,
    sources: &'a Files,
    pub listing: Listing,
    pub all: Vec<Place>,
    files: HashMap<usize, File>,
    lines: HashMap<(usize, usize), Line>,
    by_frame: HashMap<FrameId, PlaceId>,
    /// By the first byte of an instruction that has no frame.
    by_byte: HashMap<usize, PlaceId>,
    calls: HashMap<FrameId, Option<BlockId>>,
    /// The first byte of each line of the PTX, once that is needed.
    ptx_lines: Vec<usize>,
}

fn line_starts(text: &str) -> Vec<usize> {
    [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect()
}

fn line_from(text: &str, start: usize) -> &str {
    let rest = &text[start..text.floor_char_boundary(start + MAX_LINE)];
    rest.lines().next().unwrap_or_default().trim_start_matches('\u{feff}').trim_end()
}

impl<'a> Places<'a> {
    pub fn new(flat: &'a Flat<'a>, sources: &'a Files) -> Self {
        let (all, files, lines, by_frame, by_byte, calls, ptx_lines) = Default::default();
        let listing = Listing::new(&sources.name, "");
        Self { flat, sources, listing, all, files, lines, by_frame, by_byte, calls, ptx_lines }
    }

    fn file(&mut self, number: usize) -> &File {
        self.files.entry(number).or_insert_with(|| {
            let path = self.flat.module.files.get(&number).map_or("?", String::as_str);
            let (name, text) = self.sources.read(path);
            let maker = if *name == *self.sources.name { Maker::Author } else { Maker::of(path) };
            // After a `#line`, the compiler's numbers are no longer those of the text.
            let text = text
                .filter(|text| !text.lines().any(|line| line.trim_start().starts_with("#line ")));
            File { name, maker, text: text.map(|text| (text.clone(), line_starts(&text))) }
        })
    }

    fn is_the_authors(&mut self, frame: FrameId) -> bool {
        let Frame { file, line, .. } = self.flat.frames[frame.0];
        line > 0 && self.file(file).maker == Maker::Author
    }

    fn chain(&self, innermost: FrameId) -> Vec<FrameId> {
        std::iter::successors(Some(innermost), |frame| self.flat.frames[frame.0].caller)
            .take(MAX_FRAMES)
            .collect()
    }

    /// A frame's span, from its column to the end of its line.
    fn span(&mut self, frame: FrameId) -> (Span, Option<(Rc<str>, usize)>) {
        let Frame { file, line, column, .. } = self.flat.frames[frame.0];
        self.file(file);
        let (span, text) = self.lines.entry((file, line)).or_insert_with(|| {
            let File { name, text, .. } = &self.files[&file];
            let text = text.as_ref().and_then(|(text, starts)| {
                Some(line_from(text, *starts.get(line.checked_sub(1)?)?))
            });
            (self.listing.add(name, line, text.unwrap_or("…")), text.map(Rc::from))
        });
        let Some(text) = text else { return (span.clone(), None) };
        let indent = text.len() - text.trim_start().len();
        let start = Some(column.saturating_sub(1))
            .filter(|&at| (indent..text.len()).contains(&at))
            .map_or(indent, |at| text.floor_char_boundary(at));
        let len = text[start..].split("//").next().unwrap_or_default().trim_end().len();
        (span.start + start..span.start + start + len, Some((text.clone(), start)))
    }

    /// The block that stands for these calls, innermost first.
    fn calls(&mut self, frames: &[FrameId], program: &mut Builder) -> Option<BlockId> {
        let (&call, outer) = frames.split_first()?;
        if let Some(&block) = self.calls.get(&call) {
            return block;
        }
        let (outer, (span, _)) = (self.calls(outer, program), self.span(call));
        let text = program.expr_at(Expr::Text(self.listing.text(&span, BRIEF).into()), span);
        program.leave(outer);
        program.enter(Header::Call(text));
        *self.calls.entry(call).or_insert(program.block())
    }

    fn add(
        &mut self,
        (span, source): (Span, Option<(Rc<str>, usize)>),
        block: Option<BlockId>,
        maker: Maker,
        program: &mut Builder,
    ) -> PlaceId {
        let brief = self.listing.text(&span, BRIEF).trim_end_matches([';', '{', ' ']).to_owned();
        let text = program.expr_at(Expr::Text(brief.into()), span.clone());
        self.all.push(Place {
            span,
            block,
            source,
            lines: Vec::new(),
            maker,
            text,
            sites: [None; 3],
        });
        PlaceId(self.all.len() - 1)
    }

    /// A place for a line that only the kernel's own data tells of.
    pub fn invent(
        &mut self,
        (file, line): (&str, usize),
        text: &str,
        program: &mut Builder,
    ) -> PlaceId {
        let span = self.listing.add(file, line, line_from(text, 0));
        self.add((span, None), None, Maker::Author, program)
    }

    pub fn of(&mut self, instruction: &Instruction, program: &mut Builder) -> PlaceId {
        let Some(innermost) = instruction.frame else {
            return self.in_the_ptx(&instruction.span, program);
        };
        if let Some(&known) = self.by_frame.get(&innermost) {
            return known;
        }
        let mut chain = self.chain(innermost);
        let own = chain.iter().position(|&frame| self.is_the_authors(frame));
        let inlined = chain[..own.unwrap_or(0)]
            .iter()
            .map(|frame| self.files.get(&self.flat.frames[frame.0].file));
        let maker = inlined.flatten().map(|file| file.maker).max().unwrap_or(Maker::Author);
        chain.retain(|&frame| own.is_none() || self.is_the_authors(frame));
        let (block, span) = (self.calls(&chain[1..], program), self.span(chain[0]));
        let place =
            self.add(span, block, if own.is_some() { maker } else { Maker::Library }, program);
        let frames = chain.iter().map(|frame| self.flat.frames[frame.0]);
        self.all[place.0].lines = frames.map(|frame| (frame.file, frame.line)).collect();
        *self.by_frame.entry(innermost).or_insert(place)
    }

    fn in_the_ptx(&mut self, span: &Span, program: &mut Builder) -> PlaceId {
        if let Some(&known) = self.by_byte.get(&span.start) {
            return known;
        }
        let text = &self.flat.module.text;
        if self.ptx_lines.is_empty() {
            self.ptx_lines = line_starts(text);
        }
        let number = self.ptx_lines.partition_point(|&start| start <= span.start);
        let start = Some(self.ptx_lines[number - 1])
            .filter(|start| span.start - start < BRIEF)
            .unwrap_or(span.start);
        let own = line_from(&text[..span.end], span.start);
        let name = if self.sources.source.is_some() { "ptx" } else { &self.sources.name };
        let line = self.listing.add(name, number, &text[start..span.start + own.len()]);
        let place = self.add((line.end - own.len()..line.end, None), None, Maker::Author, program);
        *self.by_byte.entry(span.start).or_insert(place)
    }
}
