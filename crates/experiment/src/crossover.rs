//! The scale from which one of two implementations wins.

use std::cmp::Ordering;
use std::fmt;

type Order<'a, Scale> = dyn Fn(&Scale, &Scale) -> Ordering + 'a;

/// Scales in the order given, with their ordering and their text.
pub struct ScaleDomain<'a, Scale> {
    scales: Vec<Scale>,
    order: Box<Order<'a, Scale>>,
    text: Box<dyn Fn(&Scale) -> String + 'a>,
}

impl<'a, Scale> ScaleDomain<'a, Scale> {
    /// Scales with their own ordering and text.
    pub fn new(scales: impl IntoIterator<Item = Scale>) -> Self
    where
        Scale: Ord + fmt::Display + 'a,
    {
        Self::with(scales, Scale::cmp, Scale::to_string)
    }

    /// Scales of any type, such as shapes ordered by their elements.
    pub fn with(
        scales: impl IntoIterator<Item = Scale>,
        order: impl Fn(&Scale, &Scale) -> Ordering + 'a,
        text: impl Fn(&Scale) -> String + 'a,
    ) -> Self {
        Self { scales: scales.into_iter().collect(), order: Box::new(order), text: Box::new(text) }
    }

    /// The scales, in the order given.
    pub fn scales(&self) -> &[Scale] {
        &self.scales
    }

    /// Which of two scales is the smaller.
    pub fn compare(&self, a: &Scale, b: &Scale) -> Ordering {
        (self.order)(a, b)
    }

    /// A scale as text.
    pub fn text(&self, scale: &Scale) -> String {
        (self.text)(scale)
    }
}

/// Which of two implementations wins at one scale.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Label {
    /// The candidate.
    A,
    /// The baseline.
    B,
    /// Neither, by enough.
    Unknown,
}

/// The winner, given A's `difference` relative to the baseline B, where less is better.
pub fn comparator_label(difference: f64, threshold: f64) -> Label {
    match (difference <= -threshold, difference >= threshold) {
        (true, _) => Label::A,
        (_, true) => Label::B,
        _ => Label::Unknown,
    }
}

/// How the winner changes with the scale. A transition is two neighbours with different winners.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum CrossoverResult<Scale> {
    /// There is not one label for each scale.
    Inconclusive { labels: Vec<Label> },
    /// There is no transition.
    NoCrossover { labels: Vec<Label> },
    /// There is one, between the smaller scale `below` and the larger `at_or_above`.
    Found { below: Scale, at_or_above: Scale, labels: Vec<Label> },
    /// There are several.
    NonMonotonic { labels: Vec<Label> },
}

impl<Scale> CrossoverResult<Scale> {
    /// Why the result is what it is.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Inconclusive { .. } => "label/domain length mismatch",
            Self::NoCrossover { .. } => "no stable label transition",
            Self::Found { .. } => "piecewise-confirmed",
            Self::NonMonotonic { .. } => "more than one label transition",
        }
    }

    /// The labels that it was read from.
    pub fn labels(&self) -> &[Label] {
        let (Self::Inconclusive { labels }
        | Self::NoCrossover { labels }
        | Self::Found { labels, .. }
        | Self::NonMonotonic { labels }) = self;
        labels
    }
}

/// Finds the transitions among one label for each scale.
pub fn crossover_from_labels<Scale: Clone>(
    domain: &ScaleDomain<Scale>,
    labels: &[Label],
) -> CrossoverResult<Scale> {
    let is_transition = |&at: &usize| {
        labels[at - 1] != labels[at] && !labels[at - 1..=at].contains(&Label::Unknown)
    };
    let (transitions, labels): (Vec<usize>, _) =
        ((1..labels.len()).filter(is_transition).collect(), labels.to_vec());
    match transitions[..] {
        _ if labels.is_empty() || labels.len() != domain.scales.len() => {
            CrossoverResult::Inconclusive { labels }
        }
        [] => CrossoverResult::NoCrossover { labels },
        [at] => {
            let mut ends = [domain.scales[at - 1].clone(), domain.scales[at].clone()];
            ends.sort_by(|a, b| domain.compare(a, b));
            let [below, at_or_above] = ends;
            CrossoverResult::Found { below, at_or_above, labels }
        }
        _ => CrossoverResult::NonMonotonic { labels },
    }
}
