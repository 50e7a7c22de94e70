//! The script that runs the packed suite on a GPU box, with a stand-in for the suite.

#![cfg(target_os = "linux")]

use std::fs;
use std::process::{Command, ExitStatus};

/// It lists four tests, and logs how it is called. `SIGNAL` is sent to the script in its second part.
const SUITE: &str = r#"#!/bin/sh
if [ "$1" = --list ]; then
  printf '%s: test\n' api::compares differential::agrees gallery::differential::twin two_devices::agree
  printf '\n4 tests, 0 benchmarks\n'
  exit
fi
echo "arguments: $*"
echo "libraries: $LD_LIBRARY_PATH"
[ -z "$RUDA_TEST_SAVE_RECORDS" ] || echo {} >"$RUDA_TEST_SAVE_RECORDS/$$.records.jsonl"
case "$*" in *crossover) [ -z "$SIGNAL" ] || kill -s "$SIGNAL" $PPID ;; esac
echo "test result: ok."
exit "${STATUS:-0}"
"#;

struct GpuBox(tempfile::TempDir);

impl GpuBox {
    /// `libraries` is what `ldconfig -p` prints there.
    fn new(libraries: &str) -> Self {
        let gpu_box = Self(tempfile::tempdir().unwrap());
        // A shell writes the scripts. A file that this process had open could not run while another test forks.
        let script = r#"mkdir suite bin work && printf %s "$1" >suite/run && printf %s "$2" >suite/suite &&
            printf '#!/bin/sh\necho "%s"\n' "$3" >bin/ldconfig && chmod +x suite/* bin/ldconfig &&
            printf 'differential\ntwo_devices\n' >suite/needs-wgpu"#;
        gpu_box.shell(script, &[include_str!("../benchmarks/run"), SUITE, libraries]);
        gpu_box
    }

    fn shell(&self, script: &str, arguments: &[&str]) -> String {
        let mut shell = Command::new("sh");
        let output = shell.args(["-c", script, "sh"]).args(arguments).current_dir(&self.0).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn run(&self, devices: &[&str], variables: &[(&str, &str)]) -> ExitStatus {
        let root = self.0.path();
        let mut run = Command::new(root.join("suite/run"));
        run.args(devices).current_dir(root.join("work")).env_clear().envs(variables.to_vec());
        let path = format!("{}:{}", root.join("bin").display(), std::env::var("PATH").unwrap());
        run.env("PATH", path).output().unwrap().status
    }

    fn left(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path().join("work")).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    fn archived(&self) -> String {
        self.shell("tar -tf work/records.tar.gz", &[])
    }

    fn log(&self, name: &str) -> String {
        self.shell(r#"tar -xOf work/records.tar.gz "records/$1.log""#, &[name])
    }
}

#[test]
fn only_the_run_on_wgpu_has_the_tests_that_open_it() {
    let gpu_box = GpuBox::new("");
    assert!(gpu_box.run(&[], &[]).success());
    let arguments = |name| gpu_box.log(name).lines().next().unwrap().to_owned();
    assert_eq!(
        ["cuda-tests", "wgpu-tests"].map(arguments),
        ["arguments: --exact api::compares gallery::differential::twin", "arguments: "]
    );
}

#[test]
fn the_packed_vulkan_loader_is_used_only_where_the_machine_has_none() {
    let is_used = |libraries| {
        let gpu_box = GpuBox::new(libraries);
        assert!(gpu_box.run(&["wgpu"], &[]).success());
        gpu_box.log("wgpu-tests").contains("suite/vulkan")
    };
    assert!(is_used("libz.so.1 (libc6,x86-64) => /lib/libz.so.1"));
    assert!(!is_used("libvulkan.so.1 (libc6,x86-64) => /lib/libvulkan.so.1"));
}

#[test]
fn each_run_leaves_one_archive_and_its_status() {
    let gpu_box = GpuBox::new("");
    assert_eq!(gpu_box.run(&["cuda"], &[("STATUS", "101")]).code(), Some(1));
    assert_eq!(gpu_box.left(), ["records.tar.gz"]);
    assert_eq!(gpu_box.run(&["wgpu"], &[]).code(), Some(0));
    assert_eq!(gpu_box.left(), ["records-2.tar.gz", "records.tar.gz"]);
    let first = gpu_box.archived();
    assert_eq!([".log", ".jsonl", "wgpu"].map(|part| first.matches(part).count()), [5, 4, 0]);
}

#[test]
fn an_interrupted_run_leaves_what_it_has() {
    let gpu_box = GpuBox::new("");
    assert_eq!(gpu_box.run(&["cuda"], &[("SIGNAL", "TERM")]).code(), Some(130));
    assert_eq!(gpu_box.left(), ["records.tar.gz"]);
    assert_eq!(gpu_box.archived().matches(".log").count(), 2);
}
