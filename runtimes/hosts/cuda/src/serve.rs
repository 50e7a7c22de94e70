//! Answers each message of the stand-in.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use ruda_test_sim::{Cause, Failure};
use ruda_test_wire::cuda::{Api, Errand, Message, Whence};

use crate::host::Host;
use crate::objects::Untold;
use crate::status::{Error, Reason, Status};

impl Host {
    /// The program's next message, unless it has ended.
    pub fn receive(&mut self) -> Option<Message> {
        self.program.receive()
    }

    /// Does what a message asks. Whatever that finds is logged before the program goes on.
    pub fn answer(&mut self, message: Message) {
        let value = match message {
            Message::Call { api, name, words, floats, whence } => {
                self.current.floats = floats;
                let plain = name.trim_end_matches("_ptds").trim_end_matches("_ptsz");
                (self.current.api, self.current.is_per_thread) = (api, plain != name);
                self.enter(plain, whence);
                self.call(plain, words)
                    .unwrap_or_else(|error| self.fail(plain, error).number(api).into())
            }
            Message::Fault { address, writes, registers, whence } => {
                self.enter("", whence);
                self.judge_fault(address, writes, &registers).into()
            }
            Message::Compiled { name, source, ptx, cubin } => {
                self.note_compiled(&name, &source.0, [&ptx.0, &cubin.0]);
                0
            }
            Message::Exit => {
                self.end();
                self.report_leaks(|_| true);
                0
            }
        };
        self.report_findings();
        self.program.tell(Errand::Return { value });
    }

    /// What the account calls the thread of the current call.
    fn caller(&mut self, thread: String) -> Arc<str> {
        let read = |name| std::fs::read(self.program.file(name)).unwrap_or_default();
        let is_main = String::from_utf8_lossy(&read("comm")).trim_end() == thread;
        let file = std::fs::read_link(self.program.file("exe")).unwrap_or_default();
        let words = read("cmdline");
        let words = words.split(|&byte| byte == 0).map(|word| Path::new(OsStr::from_bytes(word)));
        let is_python = file.file_name().is_some_and(|name| name.as_bytes().starts_with(b"python"));
        let script =
            words.filter(|_| is_python).find(|word| word.extension() == Some("py".as_ref()));
        let (program, test) = (
            script.unwrap_or(&file).file_name().unwrap_or_default().to_string_lossy(),
            self.places.whole_name(&self.current.site, &thread),
        );
        match self.options.names_programs {
            true => test.map_or(program.to_string(), |test| format!("{program}::{test}")).into(),
            false => test.unwrap_or(if is_main { "main".into() } else { thread }).into(),
        }
    }

    fn enter(&mut self, call: &str, Whence { thread, name, test, frames }: Whence) {
        let has_frames = !frames.is_empty();
        (self.current.thread, self.current.site) =
            (thread, self.places.site(&self.program, call, frames));
        if has_frames && self.thread().caller.is_none() {
            self.thread().caller = Some(self.caller(name));
        }
        self.checking.caller = test.map(Arc::from).or_else(|| self.thread().caller.clone());
    }

    /// Logs why a call has failed, and gives its status.
    fn fail(&mut self, call: &str, Error { status, reason }: Error) -> Status {
        if matches!(self.current.api, Api::Runtime12 | Api::Runtime13) && status != Status::NotReady
        {
            self.thread().last_error = Some(status);
        }
        let (cause, why) = match reason {
            Reason::Quiet | Reason::Unknown => return status,
            Reason::Refused(why) => {
                if call.ends_with("cudaLaunchKernel") {
                    self.note_untold(call, &why);
                }
                (Cause::Refused, why)
            }
            Reason::Unsupported(why) => (Cause::Unsupported, why),
            Reason::Unchecked(why) => {
                (Cause::NotRun(self.places.access("called", &self.current.site).into()), why)
            }
        };
        let (at, name) = (self.places.at(&self.current.site), status.name(self.current.api));
        let failure = match cause {
            Cause::NotRun(_) => Failure::new(
                cause,
                format!(
                    "`{}` cannot be checked: {why}",
                    self.places.caller(&self.current.site).display()
                ),
            ),
            _ => Failure::new(cause, format!("{name}{at}: {why}")),
        };
        self.device.report_call(&self.checking, call, Err(&failure));
        status
    }

    /// Reports what the program has left unasked. It has ended, or is ending.
    pub fn end(&mut self) {
        for thread in self.threads.values_mut() {
            let Some(Untold { kernel, why, site }) = thread.untold.take() else { continue };
            let reason = format!(
                "the launch{} was refused, and the program never called `cudaGetLastError`: {why}",
                self.places.at(&site)
            );
            self.checking.caller = thread.caller.clone();
            self.device.report_call(
                &self.checking,
                &kernel,
                Err(&Failure::new(
                    Cause::NotRun(self.places.access("launched", &site).into()),
                    reason,
                )),
            );
        }
        Vec::from_iter(self.memory.all.keys().copied())
            .into_iter()
            .for_each(|start| self.settle(start));
        self.report_findings();
        if !self.printed.is_empty() {
            self.remarks.insert("a kernel has printed, and that is lost, since the program ended without waiting for it".into());
        }
    }
}
