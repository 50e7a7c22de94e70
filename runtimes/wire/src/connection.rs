//! A stand-in's end of the pipes to one simulator's process.

use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use crate::codec::Wire;
use crate::protocol::{Reply, Request};

/// The argument that makes the command a simulator, which serves its stdin and stdout.
pub const SIMULATOR_FLAG: &str = "--as-simulator";

/// One simulated device. Its process ends when this is dropped, or when it finds that the program has ended.
#[derive(Debug)]
pub struct Connection {
    requests: BufWriter<ChildStdin>,
    replies: BufReader<ChildStdout>,
    process: Child,
}

impl Connection {
    /// Starts `program` as a simulator, with this variable in its environment.
    pub fn open(program: &Path, variable: (&str, &str)) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.arg(SIMULATOR_FLAG).envs([variable]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn()?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (requests, replies) = pipes.expect("both were asked for");
        Ok(Self { requests: BufWriter::new(requests), replies: BufReader::new(replies), process })
    }

    /// Sends a request that has no reply. It may wait here until one that has.
    pub fn tell(&mut self, request: &Request) -> io::Result<()> {
        request.put(&mut self.requests)
    }

    /// Sends a request, and waits for its reply.
    pub fn ask(&mut self, request: &Request) -> io::Result<Reply> {
        self.tell(request)?;
        self.requests.flush()?;
        Reply::get(&mut self.replies)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // The simulator has logged all that it ran, so nothing is lost. Both calls fail only if it has ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
