//! The running test, and what it leaves behind when the settings ask: records and tensors.

mod ending;
mod evidence;
mod file;
mod outcomes;
mod outputs;
mod record;
mod results;
mod sink;
mod state;
mod traced;
mod watch;

pub(crate) use self::evidence::{Diff, inputs, remember_input};
pub(crate) use self::file::name;
pub(crate) use self::outcomes::{
    compared, compilations, enforced, not_compiled, notice_compilations,
};
pub(crate) use self::outputs::mark_read;
pub(crate) use self::record::{
    check_refused, excuse, fail, failed, failure, is_recording, open, record, refused, ruled_out,
    uses,
};
pub(crate) use self::sink::{notice, notices};
pub(crate) use self::state::{
    alive, are_one_result, aside, check_owner, clear_unenforced, hand_written_launches, is_muted,
    mark_seen, muted, note_error, note_hand_written, note_result, note_unenforced, take_error,
};
pub(crate) use self::traced::{explanation, keep_read};
pub(crate) use self::watch::{OutputWatch, as_launcher, read_in_place, take_start};
