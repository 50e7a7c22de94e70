//! Whether samples are independent draws from a distribution.
//!
//! Each test counts something whose count is binomial for a right generator, and applies Chernoff's bound,
//! which holds for any number of samples. So a right generator fails one test with a chance under 1e-14. A call of
//! [`Samples::judge`] makes at most 32 tests.
//!
//! It sees a wrong range, a wrong shape, a stream that repeats, and elements or seeds that go together. It is
//! no test of a generator's quality: it looks at independence through one bit of each sample.

use crate::Distribution;

/// `ln(2 / 1e-14)`, rounded up.
const SURPRISE: f64 = 33.0;
/// The points at which a distribution is looked at: shares of a uniform range, and deviations from a normal mean.
/// The median comes first.
const SHARES: [f64; 11] =
    [0.5, 0.25, 0.75, 0.125, 0.875, 0.375, 0.625, 0.015625, 0.984375, 0.001, 0.999];
const DEVIATIONS: [f64; 11] = [0.0, -1.0, 1.0, -0.5, 0.5, -1.5, 1.5, -2.0, 2.0, -3.0, 3.0];
/// A normal sample lies this far out with a chance of 2e-23.
const MOST_DEVIATIONS: f64 = 10.0;
/// The distances at which elements are compared, beside that of a row: neighbours, vectors, planes and cubes.
const LAGS: [usize; 12] = [1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 512, 1024];

/// What a kernel drew.
pub struct Samples<'a> {
    /// In row-major order.
    pub values: &'a [f64],
    /// The length of a row.
    pub row: usize,
    /// What they should follow.
    pub distribution: Distribution,
    /// How coarsely they may have been rounded, as a share of their size.
    pub epsilon: f64,
    /// They are integers, so a uniform distribution gives each of its whole numbers equally often.
    pub is_whole: bool,
}

/// The least and the most that a chance may be, given rounding.
type Chance = [f64; 2];

/// Whether `hits` of `tries` are too few or too many for that chance.
fn is_surprising(hits: usize, tries: usize, [least, most]: Chance) -> bool {
    let share = hits as f64 / tries.max(1) as f64;
    let chance = share.clamp(least, most);
    let part =
        |share: f64, chance: f64| if share == 0.0 { 0.0 } else { share * (share / chance).ln() };
    tries > 0 && tries as f64 * (part(share, chance) + part(1.0 - share, 1.0 - chance)) > SURPRISE
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

impl Samples<'_> {
    /// Points, each with the chance that a sample lies under it.
    fn points(&self) -> Vec<(f64, Chance)> {
        let around = |point: f64, blur: f64, under: &dyn Fn(f64) -> f64| {
            (point, [-blur, blur].map(|by| under(point + by).clamp(0.0, 1.0)))
        };
        match self.distribution {
            Distribution::Uniform(lo, hi) if self.is_whole => {
                let (first, count) = (lo.ceil(), hi.floor() - lo.ceil() + 1.0);
                let point = |share: f64| (share * count).round().max(1.0).min(count - 1.0);
                let chance =
                    |under: f64| (first + under, around(under / count, self.epsilon, &|x| x).1);
                SHARES.into_iter().filter(|_| count > 1.0).map(point).map(chance).collect()
            }
            Distribution::Uniform(lo, hi) if lo < hi => {
                let blur = 2.0 * self.epsilon * lo.abs().max(hi.abs());
                SHARES
                    .map(|share| around(lo + share * (hi - lo), blur, &|x| (x - lo) / (hi - lo)))
                    .into()
            }
            Distribution::Normal { mean, std } if std > 0.0 => {
                let under = |x: f64| 0.5 * libm::erfc((mean - x) / std / std::f64::consts::SQRT_2);
                let blur = 2.0 * self.epsilon * (mean.abs() + 3.0 * std);
                DEVIATIONS.map(|far| around(mean + far * std, blur, &under)).into()
            }
            Distribution::Bernoulli(chance) if chance > 0.0 && chance < 1.0 => {
                vec![(0.5, around(1.0 - chance, self.epsilon, &|x| x).1)]
            }
            _ => Vec::new(),
        }
    }

    fn is_possible(&self, value: f64) -> bool {
        let within = |lo: f64, hi: f64| {
            (lo - self.epsilon * lo.abs()..=hi + self.epsilon * hi.abs()).contains(&value)
        };
        match self.distribution {
            Distribution::Uniform(lo, hi) if self.is_whole => (lo..=hi).contains(&value),
            Distribution::Uniform(lo, hi) => within(lo, hi),
            Distribution::Normal { mean, std } => {
                within(mean - MOST_DEVIATIONS * std, mean + MOST_DEVIATIONS * std)
            }
            Distribution::Bernoulli(chance) => {
                value == 1.0 && chance > 0.0 || value == 0.0 && chance < 1.0
            }
        }
    }

    /// Whether they are so many that a constant would fail, unless a constant is right.
    pub fn are_enough(&self) -> bool {
        let count = self.values.len();
        let rejects = |&(_, chance): &(f64, Chance)| {
            is_surprising(0, count, chance) && is_surprising(count, count, chance)
        };
        count > 0 && self.points().first().is_none_or(rejects)
    }

    /// Says what is wrong with them. `next` are those of the same launch under the next seed.
    pub fn judge(&self, next: &[f64]) -> Result<(), String> {
        let (values, points) = (self.values, self.points());
        if let Some((at, value)) =
            values.iter().enumerate().find(|(_, value)| !self.is_possible(**value))
        {
            return Err(format!("sample {at} is {value}, which it never gives"));
        }
        for &(point, chance) in &points {
            let under = values.iter().filter(|&&value| value < point).count();
            if is_surprising(under, values.len(), chance) {
                let [got, expected] =
                    [under as f64 / values.len() as f64, chance[0].midpoint(chance[1])]
                        .map(percent);
                return Err(format!(
                    "{got} of {} samples are under {point}, where {expected} should be",
                    values.len()
                ));
            }
        }
        let Some(&(median, chance)) = points.first() else { return Ok(()) };
        let [sides, next] =
            [values, next].map(|values| Vec::from_iter(values.iter().map(|&value| value < median)));
        let agreeing = |chance: f64| chance * chance + (1.0 - chance) * (1.0 - chance);
        let agreement = [
            agreeing(0.5f64.clamp(chance[0], chance[1])),
            agreeing(chance[0]).max(agreeing(chance[1])),
        ];
        let dependence = |pairs: &mut dyn Iterator<Item = (&bool, &bool)>| {
            let (same, all) =
                pairs.fold((0, 0), |(same, all), (a, b)| (same + usize::from(a == b), all + 1));
            let [got, expected] = [same as f64 / all as f64, agreement[0]].map(percent);
            is_surprising(same, all, agreement).then(|| {
                format!("{got} of {all} pairs lie on one side of {median}, where {expected} should")
            })
        };
        let period = sides.len() - repeated(&sides);
        let likeliest = chance[1].max(1.0 - chance[0]);
        if (sides.len() - period) as f64 * -likeliest.ln() + (1.0 - likeliest).ln() > SURPRISE {
            return Err(format!(
                "they repeat after every {period}, as when units or cubes share a stream"
            ));
        }
        for lag in LAGS.into_iter().chain([self.row.max(1)]) {
            // No sample is in two pairs.
            let mut pairs =
                sides.chunks(2 * lag).flat_map(|block| block.iter().zip(block.iter().skip(lag)));
            dependence(&mut pairs).map_or(Ok(()), |how| {
                Err(format!("samples that lie {lag} apart go together: {how}"))
            })?;
        }
        for (own, other, shifted) in
            [(0, 0, ""), (1, 0, ", shifted by one"), (0, 1, ", shifted by one")]
        {
            let how = dependence(&mut sides.iter().skip(own).zip(next.iter().skip(other)));
            how.map_or(Ok(()), |how| {
                Err(format!("they go with those of the next seed{shifted}: {how}"))
            })?;
        }
        Ok(())
    }
}

/// The length of the longest proper start of `sides` that is also its end, as in Knuth, Morris and Pratt's search.
fn repeated(sides: &[bool]) -> usize {
    let mut longest = vec![0; sides.len()];
    for at in 1..sides.len() {
        let mut len = longest[at - 1];
        while len > 0 && sides[at] != sides[len] {
            len = longest[len - 1];
        }
        longest[at] = len + usize::from(sides[at] == sides[len]);
    }
    longest.last().copied().unwrap_or(0)
}
