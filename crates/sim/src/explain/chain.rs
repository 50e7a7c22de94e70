//! Lists the statements that a value went through, latest first. A statement that ran many times is listed once.

use std::collections::{HashMap, HashSet};

use ruda_test_engine::trace::Kind;
use ruda_test_words::and_more;

use super::slice::Step;
use super::words::operands;

/// The most statements that a whole chain lists.
const MOST: usize = 100;

/// One statement of a chain. `step` is the last time that it ran.
pub(super) struct Link<'a> {
    step: &'a Step<'a>,
    times: usize,
    /// Whether the statement worked on a loaded value at least once.
    is_loaded: bool,
    units: HashSet<(u32, u16)>,
}

pub(super) fn links<'a>(steps: &'a [Step<'a>]) -> Vec<Link<'a>> {
    let (mut links, mut positions, mut exprs) =
        (Vec::<Link>::new(), HashMap::new(), HashMap::new());
    for step in steps.iter().rev().filter(|step| step.is_statement()) {
        let launch = std::ptr::from_ref(step.launch);
        let expr = *exprs.entry((launch, step.node.at)).or_insert_with(|| step.expr());
        let at = *positions.entry((launch, expr)).or_insert(links.len());
        if at == links.len() {
            links.push(Link { step, times: 0, is_loaded: false, units: HashSet::new() });
        }
        links[at].times += 1;
        links[at].is_loaded |= step.node.is_loaded;
        links[at].units.insert((step.node.cube, step.node.unit));
    }
    links
}

impl Link<'_> {
    fn line(&self) -> String {
        let what = if self.step.is_a_lane() { "lanes" } else { "times" };
        match (self.times, self.units.len()) {
            (1, _) => self.step.line(),
            // The steps inside a plane's or a matrix's sum are not separate runs of the statement, so they are not counted.
            _ if self.step.node.kind == Kind::Computed => self.step.line(),
            (times, 1) => format!("{}  ({times} {what})", self.step.line()),
            (times, units) => {
                let unit = self.step.launch.kernel.dialect.nouns().unit;
                format!("{}  ({times} {what}, in {units} {unit}s)", self.step.line())
            }
        }
    }
}

/// The result of a statement and its operands, such as `gave 3.0, from x[0] = 1.5`.
pub(super) fn values(steps: &[Step], step: &Step) -> Option<String> {
    let (value, operands) = (step.value()?, operands(steps, step));
    match step.node.kind == Kind::Computed || operands.is_empty() {
        true => Some(format!("gave {value}")),
        false => Some(format!("gave {value}, from {operands}")),
    }
}

/// Lines for at most `count` statements before the store. If there are more, only those that used a loaded value are shown.
pub(super) fn brief(links: &[Link], count: usize) -> Vec<String> {
    let (last, mut links) = (std::ptr::from_ref(links[0].step.launch), Vec::from_iter(&links[1..]));
    if links.len() > count {
        links.retain(|link| link.is_loaded);
    }
    let line = |link: &Link| match std::ptr::eq(link.step.launch, last) {
        true => format!("  after: {}", link.line()),
        false => format!("  after, in `{}`: {}", link.step.launch.kernel.name, link.line()),
    };
    links.into_iter().take(count).map(line).collect()
}

pub(super) fn whole(steps: &[Step], links: &[Link]) -> Vec<String> {
    let (mut lines, mut launch) = (Vec::new(), std::ptr::null());
    for link in links.iter().take(MOST) {
        if !std::ptr::eq(std::mem::replace(&mut launch, link.step.launch), link.step.launch) {
            lines.push(format!("  in {}:", link.step.author()));
        }
        lines.push(format!("    {}", link.line()));
        let which = if link.times > 1 { "the last " } else { "" };
        lines.extend(values(steps, link.step).map(|values| format!("      {which}{values}")));
    }
    lines.extend(
        (links.len() > MOST).then(|| format!("  {} statements", and_more(links.len() - MOST))),
    );
    lines
}
