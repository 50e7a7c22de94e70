//! Finds the scale at which the faster of two implementations changes.

use std::fmt;

use super::{Comparator, Interval, Observed, Seconds, TimeComparison, Timed, Verdict, clock_names};
use crate::{CrossoverResult, Label, ScaleDomain, crossover_from_labels};

/// Bisection ends once the two ends lie within this ratio.
const NARROW: f64 = 1.1;

/// A scale that a search can bisect and plot.
pub trait Scale: Clone {
    /// Its size, above zero.
    fn size(&self) -> f64;

    /// A scale between this and a larger one, if there is any.
    fn between(&self, larger: &Self) -> Option<Self>;
}

macro_rules! integer_scales {
    ($($int:ty),*) => {$(
        impl Scale for $int {
            fn size(&self) -> f64 {
                (*self as f64).max(0.5)
            }

            /// The geometric mean.
            fn between(&self, larger: &Self) -> Option<Self> {
                Some((self.size() * larger.size()).sqrt().round() as $int).filter(|middle| self < middle && middle < larger)
            }
        }
    )*};
}

integer_scales!(usize, u32, u64);

/// What a search found. It displays as a table and a conclusion.
#[must_use]
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CrossoverSearch<S> {
    /// What the labels of the domain's own scales say.
    pub result: CrossoverResult<S>,
    /// If the winner changes once: the last scale at which the first wins, and the first at which
    /// the other does. Any scale tried between them has no winner.
    pub boundary: Option<(S, S)>,
    /// Every scale tried, smallest first, with its text and its comparison.
    pub points: Vec<(S, String, TimeComparison)>,
}

fn label(comparison: &TimeComparison) -> Label {
    match comparison.verdict {
        Verdict::Faster => Label::A,
        Verdict::Slower => Label::B,
        _ => Label::Unknown,
    }
}

/// The two points across which the winner changes, if it changes just once.
fn change<S>(points: &[(S, String, TimeComparison)]) -> Option<[usize; 2]> {
    let won: Vec<usize> =
        (0..points.len()).filter(|&at| label(&points[at].2) != Label::Unknown).collect();
    let mut changes =
        won.windows(2).filter(|pair| label(&points[pair[0]].2) != label(&points[pair[1]].2));
    changes.next().filter(|_| changes.next().is_none()).map(|pair| [pair[0], pair[1]])
}

impl Comparator {
    /// Compares the pair that `subjects` gives at each scale, and narrows a boundary by bisection.
    pub fn crossover<S: Scale, A: Timed, B: Timed>(
        &self,
        domain: &ScaleDomain<S>,
        mut subjects: impl FnMut(&S) -> (A, B),
    ) -> CrossoverSearch<S> {
        let mut latest = None;
        let mut point = |scale: S| {
            latest = None;
            let ((a, mut b), text) = (subjects(&scale), domain.text(&scale));
            (scale, text, self.pair(latest.insert(a), &mut b))
        };
        let mut points: Vec<_> = domain.scales().iter().cloned().map(&mut point).collect();
        let labels = Vec::from_iter(points.iter().map(|point| label(&point.2)));
        let result = crossover_from_labels(domain, &labels);
        points.sort_by(|a, b| domain.compare(&a.0, &b.0));

        // Once there is a band with no winner, each of its two edges is narrowed.
        while let Some([low, high]) = change(&points) {
            let middle = |at: usize| {
                let (smaller, larger) = (&points[at].0, &points[at + 1].0);
                smaller
                    .between(larger)
                    .filter(|_| larger.size() > NARROW * smaller.size())
                    .map(|middle| (at + 1, middle))
            };
            let Some((at, middle)) = middle(low).or_else(|| middle(high - 1)) else { break };
            points.insert(at, point(middle));
        }
        let boundary =
            change(&points).map(|[low, high]| (points[low].0.clone(), points[high].0.clone()));
        let search = CrossoverSearch { result, boundary, points };
        latest.iter().for_each(|a| a.observe(Observed::Crossover((&search).into())));
        search
    }
}

/// A search, with the size of each scale in its place.
#[non_exhaustive]
pub struct SizedSearch<'a> {
    /// The comparison at each size.
    pub points: Vec<(f64, &'a TimeComparison)>,
    /// The sizes between which the winner changes.
    pub boundary: Option<(f64, f64)>,
    /// What it found, in one sentence.
    pub conclusion: String,
}

impl<'a, S: Scale> From<&'a CrossoverSearch<S>> for SizedSearch<'a> {
    fn from(search: &'a CrossoverSearch<S>) -> Self {
        Self {
            points: search
                .points
                .iter()
                .map(|(scale, _, comparison)| (scale.size(), comparison))
                .collect(),
            boundary: search.boundary.as_ref().map(|(low, high)| (low.size(), high.size())),
            conclusion: search.conclusion(),
        }
    }
}

impl<S> CrossoverSearch<S> {
    /// Panics, with the table, unless there are scales and both sides have a time at each.
    #[track_caller]
    pub fn expect_valid(&self) -> &Self {
        assert!(!self.points.is_empty() && self.untimed() == 0, "{self}");
        self
    }

    fn untimed(&self) -> usize {
        self.points.iter().filter(|point| matches!(point.2.verdict, Verdict::NoTime(_))).count()
    }

    /// What it found, in one sentence.
    pub fn conclusion(&self) -> String {
        match (self.untimed(), self.points.len()) {
            (_, 0) => "no scale was given".into(),
            (0, _) => self.winners(),
            (untimed, all) => {
                format!("{}; but a side has no time at {untimed} of {all} scales", self.winners())
            }
        }
    }

    fn winners(&self) -> String {
        let winner = |comparison: &TimeComparison| {
            comparison.names[usize::from(label(comparison) == Label::B)].clone()
        };
        let mut won = self
            .points
            .iter()
            .map(|point| &point.2)
            .filter(|comparison| label(comparison) != Label::Unknown);
        match (change(&self.points), won.next()) {
            (Some([low, high]), _) => {
                let ((_, last, before), (_, first, after)) =
                    (&self.points[low], &self.points[high]);
                let band = if high > low + 1 { ", and neither in the band between" } else { "" };
                format!(
                    "{} wins up to {last}, {} from {first}{band}",
                    winner(before),
                    winner(after)
                )
            }
            (None, Some(first)) if won.all(|other| label(other) == label(first)) => {
                format!("no crossover: only {} ever wins", winner(first))
            }
            (None, Some(_)) => "the winner changes more than once".into(),
            (None, None) => "neither wins at any scale".into(),
        }
    }
}

impl<S> fmt::Display for CrossoverSearch<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((_, _, first)) = self.points.first() {
            let ([a, b], clock) = (&first.names, clock_names(first));
            writeln!(
                f,
                "A is {a}, B is {b}; {clock}\n{:>9}  {:>9}  {:>9}  {:>6}  {:14}  A is",
                "scale", "A", "B", "A/B", "interval"
            )?;
        }
        for (_, scale, comparison) in &self.points {
            write!(f, "{scale:>9}  ")?;
            if let Some((Interval { value, low, high }, [a, b])) =
                comparison.ratio.zip(comparison.seconds)
            {
                write!(
                    f,
                    "{:>9}  {:>9}  {value:6.2}  {:14}  ",
                    Seconds(a),
                    Seconds(b),
                    format!("[{low:.2}, {high:.2}]")
                )?;
            }
            writeln!(f, "{}", comparison.verdict)?;
        }
        f.write_str(&self.conclusion())
    }
}
