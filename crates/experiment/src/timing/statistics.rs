//! Estimates and their intervals.

use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};

/// The share of values that a robust estimate ignores at each end. A busy machine makes some runs
/// far slower.
const TRIMMED: f64 = 0.2;

/// An estimate, with the two ends of its confidence interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    /// The estimate.
    pub value: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Interval {
    fn around(value: f64, margin: f64) -> Self {
        Self { value, low: value - margin, high: value + margin }
    }

    pub(super) fn exp(self) -> Self {
        Self { value: self.value.exp(), low: self.low.exp(), high: self.high.exp() }
    }
}

/// The mean and the standard deviation of some samples, with two-sided intervals.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean.
    pub mean: Interval,
    /// The sample standard deviation.
    pub deviation: Interval,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() as f64 - 1.0)
}

#[track_caller]
pub(super) fn check_confidence(confidence: f64) {
    assert!(
        0.5 < confidence && confidence < 1.0,
        "a confidence must lie between 0.5 and 1, but is {confidence}"
    );
}

fn student(probability: f64, freedom: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom)
        .map_or(f64::INFINITY, |distribution| distribution.inverse_cdf(probability))
}

/// `t⁻¹(confidence, n - 1) · s / (mean · √n)`, with the one-sided quantile. It is infinite for
/// fewer than two samples.
///
/// # Panics
/// Unless `confidence` lies between 0.5 and 1.
#[track_caller]
pub fn relative_margin_of_error(samples: &[f64], confidence: f64) -> f64 {
    check_confidence(confidence);
    let count = samples.len() as f64;
    if count < 2.0 {
        return f64::INFINITY;
    }
    student(confidence, count - 1.0) * (variance(samples) / count).sqrt() / mean(samples)
}

impl Estimate {
    /// `None` for fewer than two samples.
    ///
    /// # Panics
    /// Unless `confidence` lies between 0.5 and 1.
    #[track_caller]
    pub fn of(samples: &[f64], confidence: f64) -> Option<Self> {
        check_confidence(confidence);
        let (count, upper) = (samples.len() as f64, (1.0 + confidence) / 2.0);
        let (squares, variance) = (ChiSquared::new(count - 1.0).ok()?, variance(samples));
        let end =
            |probability| (variance * (count - 1.0) / squares.inverse_cdf(probability)).sqrt();
        Some(Self {
            mean: Interval::around(
                mean(samples),
                student(upper, count - 1.0) * (variance / count).sqrt(),
            ),
            deviation: Interval { value: variance.sqrt(), low: end(upper), high: end(1.0 - upper) },
        })
    }
}

/// The trimmed mean, its squared standard error from the winsorized values, and their degrees of
/// freedom, as in Yuen's test.
pub(super) fn trimmed(values: &[f64]) -> (f64, f64, f64) {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    let cut = (values.len() as f64 * TRIMMED) as usize;
    let kept = &values[cut..values.len() - cut];
    let winsorized: Vec<f64> =
        values.iter().map(|value| value.clamp(kept[0], kept[kept.len() - 1])).collect();
    let (all, count) = (values.len() as f64, kept.len() as f64);
    (mean(kept), variance(&winsorized) * (all - 1.0) / (count * (count - 1.0)), count - 1.0)
}

/// The trimmed mean of at least two values, with its interval.
pub(super) fn trimmed_interval(values: &[f64], confidence: f64) -> Interval {
    let (mean, error, freedom) = trimmed(values);
    Interval::around(mean, student((1.0 + confidence) / 2.0, freedom) * error.sqrt())
}

/// The ratio of the typical times of two sets of samples that were not taken together. `None` unless
/// each has two, and all are above zero.
#[track_caller]
pub fn ratio_between(samples: &[f64], baseline: &[f64], confidence: f64) -> Option<Interval> {
    check_confidence(confidence);
    let of_logs = |times: &[f64]| {
        let logs: Vec<f64> = times.iter().map(|time| time.ln()).collect();
        (logs.len() >= 2 && logs.iter().all(|log| log.is_finite())).then(|| trimmed(&logs))
    };
    let (a, b) = (of_logs(samples)?, of_logs(baseline)?);
    let (error, freedom) =
        (a.1 + b.1, (a.1 + b.1).powi(2) / (a.1.powi(2) / a.2 + b.1.powi(2) / b.2));
    let margin =
        if error > 0.0 { student((1.0 + confidence) / 2.0, freedom) * error.sqrt() } else { 0.0 };
    Some(Interval::around(a.0 - b.0, margin).exp())
}

/// The chance with which steady times are taken to fall.
const FALSE_TREND: f64 = 0.001;

/// The share of their mean by which a line through the values falls, if it surely does.
pub(super) fn falls_surely(values: &[f64]) -> Option<f64> {
    let (count, level) = (values.len() as f64, mean(values));
    let points = || values.iter().enumerate().map(|(at, y)| (at as f64 - (count - 1.0) / 2.0, y));
    let spread: f64 = points().map(|(x, _)| x * x).sum();
    let slope = points().map(|(x, y)| x * y).sum::<f64>() / spread;
    let residue: f64 = points().map(|(x, y)| (y - level - slope * x).powi(2)).sum();
    let error = (residue / (count - 2.0) / spread).sqrt();
    (slope + student(1.0 - FALSE_TREND, count - 2.0) * error < 0.0)
        .then(|| -slope * (count - 1.0) / level)
}
