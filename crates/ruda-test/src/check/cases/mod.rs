//! From a declaration to the cases that are run.

mod case;
mod devices;
mod draw;
mod fitting;
mod form;
mod line;
mod saved;
mod schedule;
mod shrink;
mod sweep;
mod widths;

pub(super) use self::case::{Case, Exclusion};
pub(super) use self::devices::{Device, Devices, clients};
pub(super) use self::form::Form;
pub(super) use self::line::{layout_name, line, planted_name, settings, special_name, values_name};
pub(super) use self::saved::SavedFile;
pub(super) use self::schedule::{Origin, Schedule};
pub(super) use self::shrink::candidates;
pub(super) use self::sweep::{Sweep, Unreached, WhyUnreached};
