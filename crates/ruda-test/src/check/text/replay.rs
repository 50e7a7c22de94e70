//! The shell command that runs one case again.

use crate::{Config, DeviceName};

/// The command that runs one case of the running test.
pub(super) fn command(name: &str, line: &str, config: &Config) -> String {
    let quoted = |text: &str| shlex::try_quote(text).map_or_else(|_| text.into(), String::from);
    let mut words = vec![format!("RUDA_TEST_REPLAY={}", quoted(&format!("{name} {line}")))];
    words.extend((config.sim.seed != 0).then(|| format!("RUDA_TEST_SIM_SEED={}", config.sim.seed)));
    let targets: Vec<String> = config.sim.compile_for.iter().map(ToString::to_string).collect();
    if !targets.is_empty() {
        words.push(format!("RUDA_TEST_DEVICE=sim RUDA_TEST_SIM_COMPILE_FOR={}", targets.join(",")));
    }
    words.push("cargo test".into());
    words.extend(std::env::var("CARGO_PKG_NAME").map(|package| format!("-p {}", quoted(&package))));
    let cuda = if runtime::has_nvrtc() { "cuda-cpp" } else { "cuda" };
    let backends = [
        (cuda, DeviceName::Cuda(0), cfg!(feature = "cuda")),
        ("hip", DeviceName::Hip(0), cfg!(feature = "hip")),
        ("wgpu", DeviceName::Wgpu(None), cfg!(feature = "wgpu")),
        ("cpu", DeviceName::Cpu, cfg!(feature = "cpu")),
    ];
    let feature = |(name, _, is_ours): (_, _, bool)| {
        format!("{}/{name}", if is_ours { "ruda-test" } else { "runtime" })
    };
    let features: Vec<String> =
        backends.into_iter().filter(|(_, device, _)| device.is_enabled()).map(feature).collect();
    words.extend((!features.is_empty()).then(|| format!("--features {}", features.join(","))));
    if let Some(test) = std::thread::current().name().filter(|&test| test != "main") {
        words.push(format!("-- --exact {} --include-ignored", quoted(test)));
    }
    words.join(" ")
}
