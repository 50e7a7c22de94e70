//! The results of timing, as records.

use ruda_test_records::{self as records, Event};

use super::{failed, record, refused};
use crate::timing::{
    Conditions, Interval, Observed, RunStatus, SizedSearch, TimeComparison, Verdict,
};

fn interval(Interval { value, low, high }: Interval) -> records::Interval {
    records::Interval { value, low, high }
}

fn comparison(comparison: &TimeComparison) -> Option<records::Comparison> {
    let verdict = match comparison.verdict {
        Verdict::Faster => records::Verdict::Faster,
        Verdict::Slower => records::Verdict::Slower,
        Verdict::Same => records::Verdict::Same,
        Verdict::Inconclusive | Verdict::NoTime(_) => records::Verdict::Inconclusive,
    };
    Some(records::Comparison {
        text: comparison.to_string(),
        ratio: interval(comparison.ratio?),
        verdict,
    })
}

pub(crate) fn crossover(
    SizedSearch { points, boundary, conclusion }: SizedSearch,
) -> records::Crossover {
    let ratio = |(_, first): &(f64, &TimeComparison)| {
        format!("{} / {} ({})", first.names[0], first.names[1], first.clock_names())
    };
    records::Crossover {
        ratio: points.first().map_or(String::new(), ratio),
        conclusion,
        points: points
            .iter()
            .filter_map(|&(scale, point)| Some((scale, comparison(point)?)))
            .collect(),
        boundary,
    }
}

/// Records a result that was timed under these conditions.
pub(crate) fn observe(conditions: &Conditions, observed: Observed) {
    record(Some(&conditions.device), || match observed {
        Observed::Measurement(result) => {
            match (result.estimate, result.activity.last().map(|run| &run.status)) {
                (Some(estimate), _) => Event::Timing(records::Timing {
                    title: crate::timing::title(&result.name, &conditions.parameters),
                    method: crate::timing::method(conditions.clock, conditions.cold_cache),
                    seconds: interval(estimate.mean),
                    samples: result.samples.len(),
                }),
                (None, Some(RunStatus::Failed(_))) => {
                    Event::Outcome(failed(&result.to_string(), None))
                }
                (None, _) => Event::Outcome(refused(result.to_string())),
            }
        }
        Observed::Comparison(result) => comparison(result)
            .map_or_else(|| Event::Outcome(refused(result.to_string())), Event::Comparison),
        Observed::Crossover(search) => Event::Crossover(crossover(search)),
    });
}
