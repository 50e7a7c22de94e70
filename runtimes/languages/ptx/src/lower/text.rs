//! The text of values, for mutants and explanations, and what a line of source shows its author to have written.
//!
//! A compiler adds operations and branches of its own. Those count as the author's only if their line has the operator or the keyword.

use ruda_test_engine::program::{Action, Expr, ExprId, Flavor, Number, Scalar, SiteId, Val};

use super::places::Place;
use super::state::Lowerer;
use crate::files::Maker;
use crate::names::{is_word, last_word, words};

const KEYWORDS: [&str; 7] = ["if", "for", "while", "switch", "case", "else", "elif"];

impl Place {
    /// Whether its line has one of these. A line that is not at hand may have any.
    pub fn spells(&self, symbols: &[&str]) -> bool {
        self.maker != Maker::Library
            && self
                .source
                .as_ref()
                .is_none_or(|(line, _)| symbols.iter().any(|it| line.contains(it)))
    }

    pub fn is_a_loop(&self) -> bool {
        let code =
            self.source.iter().filter_map(|(line, _)| line.split("//").next()?.split('#').next());
        code.flat_map(words).any(|word| ["for", "while"].contains(&word))
    }

    /// Whether its line lacks the size of a constant. Any line can give 0 and 1, as `i++` does.
    pub fn lacks(&self, constant: i64) -> bool {
        let size = constant.unsigned_abs();
        size > 1
            && self
                .source
                .as_ref()
                .is_some_and(|(line, _)| !words(line).any(|it| it == size.to_string()))
    }

    /// Whether a branch here is one that its author wrote.
    pub fn branches(&self) -> bool {
        let Some((line, start)) = &self.source else { return self.maker == Maker::Author };
        let (before, own) = line.split_at(*start);
        let is_in_a_header = words(before).any(|word| KEYWORDS.contains(&word))
            && (before.matches('(').count() > before.matches(')').count() || line.ends_with(':'));
        let opens = words(own).next().is_some_and(|word| KEYWORDS.contains(&word));
        self.maker == Maker::Author
            && (opens || is_in_a_header || ["?", "&&", "||"].iter().any(|it| own.contains(it)))
    }

    /// The variable that its statement assigns.
    pub fn assigned(&self) -> Option<&str> {
        let (line, start) = self.source.as_ref()?;
        let from = line[..*start].rfind([';', '{', ')']).map_or(0, |at| at + 1);
        let (target, value) = line[from..].split_once('=')?;
        let target = target.trim_end_matches(['+', '-', '*', '/', '%', '&', '|', '^']);
        let is_plain =
            target.chars().all(|it| is_word(it) || " \t:".contains(it)) && !value.starts_with('=');
        last_word(target)
            .filter(|_| is_plain && !words(target).any(|word| KEYWORDS.contains(&word)))
    }
}

impl Lowerer<'_> {
    pub fn here(&self) -> &Place {
        &self.places.all[self.place.0]
    }

    /// An expression that stands at the current place.
    pub fn expr(&mut self, expr: Expr) -> ExprId {
        self.program.expr_at(expr, self.here().span.clone())
    }

    /// A site of its own, which shows the whole statement.
    pub fn site(&mut self, action: Action, flavor: Flavor) -> SiteId {
        let site = self.program.site(action, None, self.here().text, None);
        self.program.flavor(site, flavor);
        site
    }

    /// The site that the steps towards an instruction's result share.
    pub fn shared_site(&mut self, wraps: bool) -> SiteId {
        let known = self.here().sites[usize::from(wraps)];
        let site = known.unwrap_or_else(|| {
            self.site(Action::Other, if wraps { Flavor::Wrapping } else { Flavor::Usual })
        });
        *self.places.all[self.place.0].sites[usize::from(wraps)].insert(site)
    }

    /// The site that an instruction's own shuffles share.
    pub fn shuffle_site(&mut self) -> SiteId {
        let site =
            self.here().sites[2].unwrap_or_else(|| self.site(Action::Shuffle, Flavor::Usual));
        *self.places.all[self.place.0].sites[2].insert(site)
    }

    pub fn text(&mut self, value: Val, ty: Scalar) -> ExprId {
        let Some(bits) = self.program.known(value) else {
            return self.texts.get(&value).copied().unwrap_or_default();
        };
        let (text, size) = match ty.decode(bits) {
            Number::Int(number) => (number.to_string(), number.unsigned_abs() as f64),
            Number::Float(number) => (format!("{:?}", number as f32), number.abs()),
        };
        let is_it = |word: &str| {
            let digits = word.trim_end_matches(['f', 'F', 'u', 'U', 'l', 'L']);
            digits.starts_with(|it: char| it.is_ascii_digit() || it == '.')
                && digits.parse() == Ok(size as f32)
        };
        let is_spelled = self
            .here()
            .source
            .as_ref()
            .is_none_or(|(line, _)| line.split(|it| !is_word(it) && it != '.').any(is_it));
        self.program.expr(if is_spelled { Expr::Varying(text) } else { Expr::Derived(text) })
    }

    /// Gives a value its text, unless it has one.
    pub fn name(&mut self, value: Val, text: ExprId) -> Val {
        self.texts.entry(value).or_insert(text);
        value
    }

    /// Gives a value the text of the one that it was converted from.
    pub fn name_after(&mut self, value: Val, source: Val) -> Val {
        for texts in [&mut self.texts, &mut self.indices] {
            if let Some(&text) = texts.get(&source) {
                texts.entry(value).or_insert(text);
            }
        }
        value
    }
}
