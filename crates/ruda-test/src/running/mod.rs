//! The running test, and what it leaves behind when the settings ask: records and tensors.

mod evidence;
mod file;
mod outputs;
mod reading;
mod record;
mod state;
mod traced;
mod watch;

pub(crate) use self::evidence::{Diff, inputs, remember_input};
pub(crate) use self::file::name;
pub(crate) use self::outputs::accounts_for;
pub(crate) use self::reading::Look;
pub(crate) use self::record::{
    check_refused, compared, compilations, enforced, excuse, fail, failed, failure, is_recording,
    open, record, refused, uses,
};
pub(crate) use self::state::{
    alive, check_owner, gives_input, hands_back, hands_error, has_only_taken, have_one_lineage,
    is_muted, is_of_flat_inputs, looks_at, muted, note_shader, reads_back, shader_launches,
    take_error, takes_back,
};
pub(crate) use self::traced::{explanation, keep_read};
pub(crate) use self::watch::{OutputWatch, as_launcher, read_in_place, take_start};
