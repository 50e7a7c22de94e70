//! Experiments on any computation: oracles, a runner, a shrinker and crossovers. Nothing here knows a tensor or a device.

pub use ruda_test_experiment::{
    Case, Counterexample, CrossoverResult, ExecutionOutcome, Implementation, Label, OracleSpec,
    ReferenceOracle, RelationalOracle, Report, Runner, ScaleDomain, Shrinker, Step, Validation,
    ValidationStatus, comparator_label, crossover_from_labels, shrink, validate_reference,
};

/// The statistics of [`timing`](crate::timing), with no device and no records.
pub mod timing {
    pub use ruda_test_experiment::timing::{
        Clock, Comparator, Conditions, CrossoverSearch, Estimate, Interval, MeasurementResult,
        Observed, Phase, Run, RunStatus, Scale, Seconds, SizedSearch, Suite, SuiteResult,
        TimeComparison, TimeExperiment, Timed, Verdict, batch_size, ratio_between,
        relative_margin_of_error, timed,
    };
}
