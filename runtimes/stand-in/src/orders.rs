//! What `cargo ruda-test` tells a process that it runs.

use std::path::PathBuf;

use ruda_test_sim::Rules;
use serde::{Deserialize, Serialize};

/// The variable that holds the orders, as JSON.
pub const ORDERS_VARIABLE: &str = "CARGO_RUDA_TEST_ORDERS";

/// The devices and rules of one process, and where it logs.
#[derive(Debug, Serialize, Deserialize)]
pub struct Orders {
    /// The directory for its log.
    pub log: PathBuf,
    /// The profile of every runtime, if one was chosen.
    pub profile: Option<String>,
    /// Otherwise, the profile of a runtime that has none of its own.
    pub first_profile: String,
    /// How its launches are run and checked.
    pub rules: Rules,
}
