//! What `cargo ruda-test` tells a process that it runs.

use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;

/// The variable that holds the orders, with a line for each field.
pub const ORDERS_VARIABLE: &str = "CARGO_RUDA_TEST_ORDERS";

/// The orders of one process. They display as the variable's value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Orders {
    /// The program that is the simulator, for a stand-in that has none of its own.
    pub simulator: PathBuf,
    /// The directory for logs.
    pub log: PathBuf,
    /// The devices and the rules, as JSON. Only a simulator reads them.
    pub settings: String,
}

impl Orders {
    /// The orders of this process, if it has any. They are read before `main`, so a program may clear its environment.
    pub(crate) fn given() -> Option<&'static Self> {
        static ORDERS: OnceLock<Option<Orders>> = OnceLock::new();
        let read = || {
            let text = std::env::var(ORDERS_VARIABLE).ok()?;
            let (simulator, (log, settings)) = text
                .split_once('\n')
                .and_then(|(first, rest)| Some((first, rest.split_once('\n')?)))?;
            Some(Self { simulator: simulator.into(), log: log.into(), settings: settings.into() })
        };
        ORDERS.get_or_init(read).as_ref()
    }

    /// The orders of this process. It panics if there are none, as no device can be opened then.
    pub fn receive() -> &'static Self {
        Self::given().unwrap_or_else(|| {
            panic!("this was built by `cargo ruda-test`, and must be run by it, with {ORDERS_VARIABLE} passed on")
        })
    }
}

impl fmt::Display for Orders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}\n{}", self.simulator.display(), self.log.display(), self.settings)
    }
}
