//! The settings in effect.
//!
//! The simulator runs launches on a thread of its own, so it keeps the `[sim]` settings, and they are
//! read back from it. A scope of its settings and a scope of ours therefore cannot disagree.

use std::cell::RefCell;
use std::sync::LazyLock;

use runtime::sim::harness;

use super::load::{Loaded, Weakening, load};
use super::settings::{Config, ConfigError};
use crate::or_panic::or_panic;
use crate::terminal;

static LOADED: LazyLock<Result<Loaded, ConfigError>> = LazyLock::new(|| {
    let loaded = load()?;
    harness::set_default_settings(loaded.config.sim.clone());
    for Weakening { variable, value, effect } in &loaded.weakenings {
        terminal::announce(format_args!("{variable}={value} is set, so {effect}"));
    }
    Ok(loaded)
});

thread_local! {
    static SCOPED: RefCell<Option<Config>> = const { RefCell::new(None) };
}

/// The variables that make this process check less.
pub(crate) fn weakenings() -> &'static [Weakening] {
    LOADED.as_ref().map_or(&[], |loaded| &loaded.weakenings)
}

impl Config {
    /// The settings in effect on this thread: those of the innermost [`scope`](Self::scope), or
    /// else those that [`load`](Self::load) gave on first use.
    ///
    /// # Panics
    /// If they cannot be loaded.
    #[track_caller]
    pub fn current() -> Self {
        let loaded = LOADED.as_ref();
        let config = match SCOPED.with_borrow(Clone::clone) {
            Some(config) => config,
            None => or_panic("ruda-test", loaded).config.clone(),
        };
        Self { sim: harness::current_settings(), ..config }
    }

    /// Runs `test` with these settings in effect on this thread alone.
    ///
    /// ```
    /// use ruda_test::{Config, Policy, TestOutcome};
    ///
    /// let mut config = Config::current();
    /// config.policy = Policy::FailIfRun;
    /// config.scope(|| TestOutcome::CompileError("needs bf16".into()).enforce());
    /// ```
    pub fn scope<T>(&self, test: impl FnOnce() -> T) -> T {
        struct Restore(Option<Config>);

        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPED.set(self.0.take());
            }
        }

        let _restore = Restore(SCOPED.replace(Some(self.clone())));
        self.sim.scope(test)
    }
}
