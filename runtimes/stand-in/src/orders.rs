//! What `cargo ruda-test` tells a process that it runs.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use ruda_test_sim::{Allowance, Settings};
use serde::{Deserialize, Serialize};

/// The variable that holds the orders, as JSON.
pub const ORDERS_VARIABLE: &str = "CARGO_RUDA_TEST_ORDERS";

/// The devices and settings of one process, and where it logs.
#[derive(Debug, Serialize, Deserialize)]
pub struct Orders {
    pub(crate) log: PathBuf,
    /// The profile of every runtime, if one was chosen.
    pub(crate) profile: Option<String>,
    profiles: Vec<String>,
    seed: u64,
    limits: [u64; 3],
    allow: Vec<String>,
    allowances: Vec<[String; 3]>,
    report_same_value_writes: bool,
    report_narrow_offsets: bool,
    threads: NonZeroUsize,
}

impl Orders {
    /// `compile_for` is left out, as it needs the real runtimes.
    pub fn new(log: PathBuf, profile: Option<String>, settings: &Settings) -> Self {
        let allowance =
            |each: &Allowance| [each.finding.to_string(), each.kernel.clone(), each.reason.clone()];
        Self {
            log,
            profile,
            profiles: settings.profiles.clone(),
            seed: settings.seed,
            limits: [settings.step_limit, settings.cube_limit, settings.print_limit],
            allow: settings.allow.iter().map(ToString::to_string).collect(),
            allowances: settings.allowances.iter().map(allowance).collect(),
            report_same_value_writes: settings.report_same_value_writes,
            report_narrow_offsets: settings.report_narrow_offsets,
            threads: settings.threads,
        }
    }

    pub(crate) fn settings(&self) -> Settings {
        let kind =
            |code: &String| code.parse().expect("a finding's code is one that it displays as");
        let allowance =
            |[code, kernel, reason]: &[String; 3]| Allowance::new(kind(code), kernel, reason);
        let mut settings = Settings::default();
        (settings.profiles, settings.seed, settings.threads) =
            (self.profiles.clone(), self.seed, self.threads);
        [settings.step_limit, settings.cube_limit, settings.print_limit] = self.limits;
        settings.allow = self.allow.iter().map(kind).collect();
        settings.allowances = self.allowances.iter().map(allowance).collect();
        settings.report_same_value_writes = self.report_same_value_writes;
        settings.report_narrow_offsets = self.report_narrow_offsets;
        settings
    }
}

#[cfg(test)]
mod tests {
    use ruda_test_sim::FindingKind::{Misaligned, Race};

    use super::*;

    #[test]
    fn the_settings_arrive_whole() {
        let mut settings = Settings::default();
        (settings.seed, settings.step_limit, settings.cube_limit, settings.print_limit) =
            (1, 2, 3, u64::MAX);
        (settings.allow, settings.allowances) =
            (vec![Race], vec![Allowance::new(Misaligned, "load", "known")]);
        (settings.report_same_value_writes, settings.report_narrow_offsets) = (true, true);
        (settings.profiles, settings.threads) = (vec!["amd".into()], NonZeroUsize::MAX);
        let text = serde_json::to_string(&Orders::new("log".into(), None, &settings)).unwrap();
        assert_eq!(serde_json::from_str::<Orders>(&text).unwrap().settings(), settings);
    }
}
