//! What a schedule seed decides. Under seed 0, everything goes in order.

/// Random choices within one cube. They depend only on the seed and the cube's position.
#[derive(Debug, Default)]
pub(crate) struct Schedule(Option<u64>);

/// SplitMix64's output function.
#[inline]
fn mix(state: u64) -> u64 {
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}

impl Schedule {
    #[inline]
    pub fn new(seed: u64, cube: u64) -> Self {
        Self((seed != 0).then(|| mix(mix(seed) ^ cube)))
    }

    /// A random number, unless everything goes in order.
    #[inline]
    pub fn draw(&mut self) -> Option<u64> {
        let state = self.0.as_mut()?;
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        Some(mix(*state))
    }

    #[inline]
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            let Some(random) = self.draw() else { return };
            items.swap(last, (random % (last as u64 + 1)) as usize);
        }
    }
}

/// The order in which cubes run: each turn steps a fixed distance, coprime to their count.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct CubeOrder {
    count: u64,
    first: u64,
    step: u64,
}

impl CubeOrder {
    #[inline]
    pub fn new(seed: u64, count: u64) -> Self {
        #[inline]
        fn gcd(a: u64, b: u64) -> u64 {
            if b == 0 { a } else { gcd(b, a % b) }
        }
        let mut schedule = Schedule::new(seed, u64::MAX);
        let [first, step] = [(); 2].map(|()| schedule.draw().unwrap_or(0) % count);
        Self {
            count,
            first,
            step: (step.max(1)..).find(|&step| gcd(step, count) == 1).unwrap_or(1),
        }
    }

    /// From the last cube to the first.
    #[inline]
    pub fn backwards(count: u64) -> Self {
        Self { count, first: count - 1, step: count - 1 }
    }

    /// The position of the cube that runs in this turn.
    #[inline]
    pub fn cube(self, turn: u64) -> u64 {
        if (self.first, self.step) == (0, 1) {
            return turn;
        }
        ((u128::from(self.first) + u128::from(turn) * u128::from(self.step))
            % u128::from(self.count)) as u64
    }
}
