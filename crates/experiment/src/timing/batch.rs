//! How many launches to time at once.

use crate::ExecutionOutcome::{self, Failed, Unsupported, Value};

/// The most that the clock's step and the cost of synchronising may be of a batch.
const OVERHEAD_SHARE: f64 = 0.01;
/// If this many launches still take too little time, the subject is taken to launch nothing.
const MAX_BATCH: u64 = 1 << 20;

/// The launches that make `overhead` seconds under 1% of a batch. `time` runs a batch of some size,
/// and gives its seconds.
pub fn batch_size(
    overhead: f64,
    mut time: impl FnMut(u64) -> ExecutionOutcome<f64>,
) -> ExecutionOutcome<u64> {
    let (wanted, mut batch) = (overhead / OVERHEAD_SHARE, 1);
    loop {
        // The faster of two, so that one slow run does not end the search.
        let mut seconds = f64::INFINITY;
        for _ in 0..2 {
            match time(batch) {
                Value(taken) => seconds = seconds.min(taken),
                Unsupported(reason) => return Unsupported(reason),
                Failed(reason) => return Failed(reason),
            }
        }
        if seconds > wanted {
            return Value(batch);
        }
        if batch == MAX_BATCH {
            return Unsupported(format!(
                "{MAX_BATCH} launches took no time that the clock can tell"
            ));
        }
        let growth = (1.2 * wanted / seconds).clamp(1.2, 16.0);
        batch = ((batch as f64 * growth).ceil() as u64).min(MAX_BATCH);
    }
}
