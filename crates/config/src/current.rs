//! The settings in effect on a thread. The simulator is given its part of them whenever they change.

use std::cell::RefCell;
use std::sync::{Arc, LazyLock};

use ruda_test_cubecl_host as host;
use ruda_test_sim::Context;
use scopeguard::guard;

use crate::load::{Loaded, Weakening, load};
use crate::settings::{Config, ConfigError};
use crate::simulator::{Settings, rules};

/// The file and the environment are read once, and hold for the whole process.
static LOADED: LazyLock<Result<Loaded, ConfigError>> = LazyLock::new(|| {
    let loaded = load()?;
    let rules = Arc::new(rules(&loaded.config.sim));
    host::change_process_context(|context| context.rules = rules.clone());
    loaded.announce_weakenings();
    Ok(loaded)
});

// A scope holds for one thread, and `Config::current` is given nothing else to find it by.
thread_local!(static SCOPED: RefCell<Option<Config>> = const { RefCell::new(None) });

/// The variables that make this process check less.
pub fn weakenings() -> &'static [Weakening] {
    LOADED.as_ref().map_or(&[], |loaded| &loaded.weakenings)
}

/// As [`Config::scope`], with one more change to the simulator's context.
pub fn scope_with<T>(
    config: Config,
    change: impl FnOnce(&mut Context),
    body: impl FnOnce() -> T,
) -> T {
    let rules = Arc::new(rules(&config.sim));
    let _restore = guard(SCOPED.replace(Some(config)), |outer| SCOPED.set(outer));
    let enter = |context: &mut Context| {
        context.rules = rules;
        change(context);
    };
    host::scope(enter, body)
}

impl Config {
    /// The settings in effect on this thread: those of the innermost [`scope`](Self::scope), or
    /// else those that [`load`](Self::load) gave on first use.
    ///
    /// # Panics
    /// If they cannot be loaded.
    #[track_caller]
    pub fn current() -> Self {
        match (SCOPED.try_with(|scoped| scoped.borrow().clone()), LOADED.as_ref()) {
            (Ok(Some(config)), _) => config,
            (_, Ok(loaded)) => loaded.config.clone(),
            (_, Err(error)) => panic!("ruda-test: {error}"),
        }
    }

    /// Runs `test` with these settings in effect on this thread alone.
    pub fn scope<T>(&self, test: impl FnOnce() -> T) -> T {
        scope_with(self.clone(), |_| (), test)
    }
}

impl Settings {
    /// Runs `launches` with these settings in effect on this thread alone.
    pub fn scope<T>(&self, launches: impl FnOnce() -> T) -> T {
        scope_with(Config { sim: self.clone(), ..Config::current() }, |_| (), launches)
    }
}
