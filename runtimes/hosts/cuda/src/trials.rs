//! Which configuration of an autotuned kernel gives the program its results.
//!
//! On a card the fastest wins, and that may be any of them. A program checks only the winner's values. So the winner here is the one
//! whose values are least like the others': if one of them is wrong, the program's own comparison then sees it.

use ruda_test_sim::engine::memory::unpack;
use ruda_test_sim::engine::program::Scalar;

/// Past this distance, the account says that configurations disagree. Sums in another order, even of 8-bit floats, stay well below it.
const NOTABLE: f64 = 0.05;

/// What a tensor that the kernel stores to held after one launch.
pub(crate) struct Output {
    pub name: String,
    pub scalar: Scalar,
    pub bytes: Vec<u8>,
}

/// The launch of one configuration.
pub(crate) struct Trial {
    pub kernel: String,
    pub constants: String,
    pub outputs: Vec<Output>,
    /// The bytes that it has written, over all of its tensors.
    pub written: usize,
}

impl Output {
    fn values(&self) -> impl Iterator<Item = f64> {
        let size = self.scalar.size();
        self.bytes
            .chunks_exact(size)
            .map(move |bytes| self.scalar.decode(unpack(bytes, size)).to_f64())
    }
}

/// The two middle ones of each element's finite values, or NaN where it has none. They are the same if the count is odd.
fn medians(outputs: &[&Output]) -> Vec<[f64; 2]> {
    let (mut all, mut column) = (Vec::from_iter(outputs.iter().map(|it| it.values())), Vec::new());
    Vec::from_iter(std::iter::from_fn(|| {
        column.clear();
        for values in &mut all {
            column.extend(Some(values.next()?).filter(|it| it.is_finite()));
        }
        column.sort_unstable_by(f64::total_cmp);
        Some(
            [column.len().saturating_sub(1) / 2, column.len() / 2]
                .map(|at| column.get(at).copied().unwrap_or(f64::NAN)),
        )
    }))
}

/// An output's largest difference from the medians, as a share of the largest of those. A NaN or an infinity where others have a number is
/// furthest, as it may be an element that was never written.
fn distance(output: &Output, medians: &[[f64; 2]]) -> f64 {
    let (mut difference, mut scale) = (0f64, f64::MIN_POSITIVE);
    for (value, &[low, high]) in
        output.values().zip(medians).filter(|(_, [low, _])| low.is_finite())
    {
        difference = difference.max(if value.is_nan() {
            f64::INFINITY
        } else {
            (value - low).max(high - value)
        });
        scale = scale.max(low.abs()).max(high.abs());
    }
    difference / scale
}

/// The position of the winner, with a remark if it is far from the rest. Of those that are as far, as two always are, the one that has
/// written least wins, and then the last.
pub(crate) fn odd_one_out(trials: &[Trial]) -> Option<(usize, Option<String>)> {
    let mut furthest = vec![(0.0, ""); trials.len()];
    for Output { name, bytes, .. } in &trials.first()?.outputs {
        let alike = trials.iter().map(|it| {
            it.outputs.iter().find(|it| it.name == *name && it.bytes.len() == bytes.len())
        });
        let Some(outputs) = Option::<Vec<_>>::from_iter(alike)
            .filter(|all| all.iter().any(|it| it.bytes != *bytes))
        else {
            continue;
        };
        let medians = medians(&outputs);
        for (known, output) in furthest.iter_mut().zip(outputs) {
            let own = distance(output, &medians);
            *known = if own > known.0 { (own, name) } else { *known };
        }
    }
    let (at, &(distance, name)) = furthest.iter().enumerate().max_by(|(i, a), (j, b)| {
        a.0.total_cmp(&b.0).then(trials[*j].written.cmp(&trials[*i].written))
    })?;
    let Trial { kernel, constants, .. } = &trials[at];
    let remark = (distance > NOTABLE).then(|| {
        format!("the configurations of `{kernel}` give different values of `{name}`, and the program was given those of {constants}")
    });
    Some((at, remark))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn winner(all: &[[f32; 2]]) -> (usize, bool) {
        let trial = |values: &[f32; 2]| Trial {
            kernel: String::new(),
            constants: String::new(),
            written: 0,
            outputs: vec![Output {
                name: "y".into(),
                scalar: Scalar::F32,
                bytes: bytemuck::bytes_of(values).into(),
            }],
        };
        odd_one_out(&Vec::from_iter(all.iter().map(trial)))
            .map(|(at, remark)| (at, remark.is_some()))
            .unwrap()
    }

    #[test]
    fn the_configuration_that_differs_wins_wherever_it_stands() {
        let (right, rounded) = ([1.0, 2.0], [1.0001, 2.0]);
        for wrong in [[1.0, 0.0], [1.0, 9.0], [f32::NAN, 2.0]] {
            assert_eq!(winner(&[wrong, right, rounded]), (0, true));
            assert_eq!(winner(&[right, wrong, rounded]), (1, true));
        }
        assert_eq!(winner(&[[f32::NAN, 2.0], right]), (0, true));
        assert_eq!(winner(&[right, rounded, right]), (1, false));
        assert_eq!(winner(&[[f32::NAN, 2.0]; 3]), (2, false));
    }
}
