//! A package whose CubeCL is an empty vendored crate. It builds in a second, and launches nothing.

use std::fs;
use std::process::Command;

use super::{command, write};
use crate::{Place, Ran};

const MANIFEST: &str = "\
[package]
name = 'tiny'
edition = '2024'
[dependencies]
cubecl-core = '0.11'
";
const VENDORING: &str = "\
source.crates-io.replace-with = 'vendored'
source.vendored.directory = 'vendor'
";

pub struct Tiny(pub Place);

impl Tiny {
    pub fn new(library: &str) -> Self {
        let tiny = Self(Place::new());
        write(&tiny.0, &[("Cargo.toml", MANIFEST), ("src/lib.rs", library)]);
        tiny.vendor("cubecl-core");
        tiny.configure("");
        tiny
    }

    pub fn vendor(&self, name: &str) {
        let manifest = format!("[package]\nname = '{name}'\nversion = '0.11.4'\nedition = '2024'");
        let files = [
            ("Cargo.toml", &*manifest),
            ("src/lib.rs", ""),
            (".cargo-checksum.json", r#"{"files":{}}"#),
        ];
        files
            .iter()
            .for_each(|(path, text)| write(&self.0, &[(&format!("vendor/{name}/{path}"), text)]));
    }

    pub fn depend_on(&self, line: &str) {
        write(&self.0, &[("Cargo.toml", &format!("{MANIFEST}{line}\n"))]);
    }

    pub fn configure(&self, config: &str) {
        write(&self.0, &[(".cargo/config.toml", &format!("{VENDORING}{config}\n"))]);
    }

    pub fn command(&self, arguments: &str) -> Command {
        command(&self.0, arguments)
    }

    /// What a command prints. It must exit with `status`, and make no lockfile of the user's.
    #[track_caller]
    pub fn finish(&self, status: i32, command: &mut Command) -> String {
        let Ran { status: got, text } = self.0.finish(command);
        assert_eq!(got, status, "{command:?}\n{text}");
        assert!(!fs::exists(self.0.path("Cargo.lock")).unwrap());
        text
    }

    #[track_caller]
    pub fn run(&self, status: i32, arguments: &str) -> String {
        self.finish(status, &mut self.command(arguments))
    }
}
