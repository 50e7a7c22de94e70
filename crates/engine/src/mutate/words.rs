//! A change as a small diff of pseudo-source.

use super::change::{Mutation, Rewrite};
use crate::program::{Expr, Namer, Program, Source};

/// A change in words.
#[derive(Debug, Clone)]
pub struct Diff {
    /// On one line, such as `i < n -> i <= n`.
    pub name: String,
    /// The author's line, or the branches and loops around it, and then its statement after a `-` and after a `+`.
    pub lines: Vec<String>,
}

/// Words the changes to one program.
pub struct Wording {
    source: Source,
    /// By expression, the first statement that holds it.
    holders: Vec<Option<usize>>,
}

impl Wording {
    pub fn new(program: &Program) -> Self {
        let source = Source::clone(&program.source);
        let mut holders = vec![None; source.exprs.len()];
        let mut order = Vec::from_iter(
            source.statements.iter().enumerate().filter(|(_, each)| each.role.is_a_line()),
        );
        order.sort_by_key(|(_, each)| each.code.start);
        for (number, statement) in order {
            let mut open = vec![statement.expr];
            while let Some(expr) = open.pop() {
                if holders[expr.0].is_none() {
                    holders[expr.0] = Some(number);
                    open.extend(source.expr(expr).parts());
                }
            }
        }
        Self { source, holders }
    }

    pub fn diff(&mut self, mutation: &Mutation, name: Namer) -> Diff {
        let mut diff = self.diff_of_parts(mutation, name);
        if self.source.is_quoted() {
            let line = self.source.render(mutation.expr, None, name);
            diff.lines.splice(..0, line);
        }
        diff
    }

    fn diff_of_parts(&mut self, mutation: &Mutation, name: Namer) -> Diff {
        let &Mutation { expr, block, .. } = mutation;
        let holder = self.holders[expr.0].map(|number| &self.source.statements[number]);
        let holder = holder.map_or((expr, block), |statement| (statement.expr, statement.block));
        let texts = |source: &Source| {
            let lines = |(expr, block)| match source.is_quoted() {
                true => vec![source.spelled(expr, name)],
                false => source.render(expr, block, name),
            };
            (source.brief(expr, name), [holder, (expr, block)].map(lines))
        };
        let (old_name, old) = texts(&self.source);
        let Some(changed) = self.rewritten(mutation, name) else {
            return Diff { name: format!("drop {old_name}"), lines: marked(&old[1], None) };
        };
        let kept = std::mem::replace(&mut self.source.exprs[expr.0], changed);
        let (new_name, new) = texts(&self.source);
        self.source.exprs[expr.0] = kept;
        // A long statement is cut short, perhaps before the change.
        let shown = usize::from(old[0].last() == new[0].last());
        Diff {
            name: format!("{old_name} -> {new_name}"),
            lines: marked(&old[shown], new[shown].last()),
        }
    }

    fn rewritten(&mut self, mutation: &Mutation, name: Namer) -> Option<Expr> {
        let mut expr = self.source.expr(mutation.expr).clone();
        let (part, text) = match (&mutation.rewrite, expr.parts()) {
            (Rewrite::Dropped, _) => return None,
            (&Rewrite::Only(part), parts) => return Some(self.source.expr(parts[part]).clone()),
            (&Rewrite::Word(word), _) => {
                match &mut expr {
                    Expr::Call(function, _) => *function = word.into(),
                    Expr::Infix(old, ..) | Expr::Method(_, old, _) => *old = word,
                    _ => {}
                }
                return Some(expr);
            }
            (Rewrite::Part(part, text), _) => (Some(*part), text.clone()),
            (Rewrite::Around(part, before, after), parts) => {
                let inner = self.source.brief(part.map_or(mutation.expr, |part| parts[part]), name);
                (*part, format!("{before}{inner}{after}"))
            }
        };
        let Some(part) = part else { return Some(Expr::Text(text.into())) };
        let (text, mut parts) = (self.source.add(Expr::Text(text.into())), 0..);
        expr.visit(|each| {
            if parts.next() == Some(part) {
                *each = text;
            }
        });
        Some(expr)
    }
}

fn marked(old: &[String], new: Option<&String>) -> Vec<String> {
    let mark = |(at, line): (usize, &String)| {
        format!("{} {line}", if at + 1 == old.len() { '-' } else { ' ' })
    };
    old.iter().enumerate().map(mark).chain(new.map(|line| format!("+ {line}"))).collect()
}
