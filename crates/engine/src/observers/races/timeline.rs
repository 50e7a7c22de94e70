//! Which cube ran at each time.

/// Cubes of consecutive turns that each took the same time.
struct Stretch {
    start: u32,
    turn: u64,
    /// 0 while it has one cube.
    period: u32,
    count: u32,
}

#[derive(Default)]
pub(super) struct Timeline(Vec<Stretch>);

impl Timeline {
    #[inline]
    pub fn begin(&mut self, start: u32, turn: u64) {
        if let Some(last) =
            self.0.last_mut().filter(|last| last.turn + u64::from(last.count) == turn)
        {
            if last.count == 1 {
                last.period = start - last.start;
            }
            if u64::from(last.period) * u64::from(last.count) == u64::from(start - last.start) {
                last.count += 1;
                return;
            }
        }
        self.0.push(Stretch { start, turn, period: 0, count: 1 });
    }

    /// The turn of the cube that ran at `time`.
    #[inline]
    pub fn turn_at(&self, time: u32) -> u64 {
        let stretch = &self.0[self.0.partition_point(|stretch| stretch.start <= time) - 1];
        let number =
            (time - stretch.start).checked_div(stretch.period).unwrap_or(0).min(stretch.count - 1);
        stretch.turn + u64::from(number)
    }
}
