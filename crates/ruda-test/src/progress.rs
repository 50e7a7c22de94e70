//! A progress bar for work that turns out to be long. It is drawn only on a terminal.

use std::cell::OnceCell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

/// Work that ends sooner shows nothing.
const DELAY: Duration = Duration::from_secs(1);

/// Tests run side by side, and each gets a line.
// All the tests of a process draw on one terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub(crate) struct Progress {
    bar: ProgressBar,
    started: Instant,
    shown: OnceCell<()>,
}

impl Progress {
    pub fn new(name: &str, steps: usize) -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} cases, {eta} left")
            .expect("the template is valid");
        let bar = ProgressBar::hidden().with_style(style).with_prefix(name.to_owned());
        bar.set_length(steps as u64);
        Self { bar, started: Instant::now(), shown: OnceCell::new() }
    }

    pub fn step(&self) {
        if self.started.elapsed() > DELAY {
            self.shown.get_or_init(|| drop(BARS.add(self.bar.clone())));
        }
        self.bar.inc(1);
    }

    pub fn shrinking(&self) {
        self.bar.set_style(
            ProgressStyle::with_template("{prefix} failed; shrinking {spinner}")
                .expect("the template is valid"),
        );
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        self.shown.get().into_iter().for_each(|()| BARS.remove(&self.bar));
    }
}
