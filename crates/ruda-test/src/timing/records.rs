//! The results of timing, as records.

use ruda_test_experiment::timing::{
    Conditions, CrossoverSearch, Interval, Observed, RunStatus, Scale, SizedSearch, TimeComparison,
    Timed, Verdict, clock_names, method, title,
};
use ruda_test_records::{self as records, Event};

use crate::experiment::ExecutionOutcome;
use crate::running::{failed, record, refused};

/// A closure that gives its own times.
pub fn timed(name: impl Into<String>, run: impl FnMut() -> ExecutionOutcome<f64>) -> impl Timed {
    struct Recorded<T>(T);
    impl<T: Timed> Timed for Recorded<T> {
        fn name(&self) -> String {
            self.0.name()
        }

        fn run(&mut self) -> ExecutionOutcome<f64> {
            self.0.run()
        }

        fn observe(&self, result: Observed) {
            observe(&self.conditions(), result);
        }
    }
    Recorded(ruda_test_experiment::timing::timed(name, run))
}

/// An SVG image of A's time over B's at each scale, with the intervals and the boundary.
pub fn plot_crossover<S: Scale>(search: &CrossoverSearch<S>) -> String {
    ruda_test_records::plot::crossover(&crossover(search.into()))
}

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

fn crossover(SizedSearch { points, boundary, conclusion, .. }: SizedSearch) -> records::Crossover {
    let ratio = |(_, first): &(f64, &TimeComparison)| {
        format!("{} / {} ({})", first.names[0], first.names[1], clock_names(first))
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
pub(super) fn observe(conditions: &Conditions, observed: Observed) {
    record(Some(&conditions.device), || match observed {
        Observed::Measurement(result) => {
            match (result.estimate, result.activity.last().map(|run| &run.status)) {
                (Some(estimate), _) => Event::Timing(records::Timing {
                    title: title(&result.name, &conditions.parameters),
                    method: method(conditions.clock, conditions.cold_cache),
                    seconds: interval(estimate.mean),
                    samples: result.samples.len(),
                }),
                (None, Some(RunStatus::Failed(_))) => {
                    Event::Outcome(failed(&result.to_string(), None))
                }
                (None, _) => Event::Outcome(refused(&result.to_string())),
            }
        }
        Observed::Comparison(result) => comparison(result)
            .map_or_else(|| Event::Outcome(refused(&result.to_string())), Event::Comparison),
        Observed::Crossover(search) => Event::Crossover(crossover(search)),
    });
}
