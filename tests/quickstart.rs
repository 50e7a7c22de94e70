//! The example that the README starts a new user with.

#[path = "../examples/quickstart.rs"]
mod quickstart;

use std::process::Command;

#[test]
#[ignore = "run in a child process by the test below"]
fn example() {
    quickstart::main();
}

#[test]
fn it_prints_what_is_shown_and_warns_of_nothing() {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .args(["--ignored", "--exact", "--nocapture", "example"])
        .env_remove("RUDA_TEST_SAVE_RECORDS");
    let output = child.env("RUDA_TEST_DEVICE", "sim").env("COLUMNS", "120").output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{stderr}");
    let shown = include_str!("../examples/quickstart.txt").replace("\r\n", "\n");
    assert!(stdout.contains(&shown), "{stdout}");
    assert_eq!(
        stderr,
        "ruda-test: device sim:nvidia (a simulated GPU; checks use sim:amd, sim:webgpu too)\n"
    );
}
