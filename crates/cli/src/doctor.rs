//! `ruda-test doctor`.

use clap::Args;
use ruda_test_config::{DeviceName, Loaded, Origin, Setting};
use ruda_test_probe::{Adapter, Backend};
use ruda_test_sim::Gpu;
use ruda_test_tensor::DType;

use crate::text::{inert, table};
use crate::{Answer, Exit, Trouble};

/// List this machine's devices, what is missing for the others, and the settings in effect
#[derive(Args)]
#[command(
    after_help = "Example:\n  cd my-kernels && ruda-test doctor\n\nExit status: 1 if the settings cannot be read, or choose a missing device."
)]
pub struct Doctor;

fn simulated(gpu: Gpu) -> Adapter {
    let is_held = |dtype: &DType| gpu.types.iter().any(|ty| ty.to_string() == dtype.to_string());
    Adapter {
        device: format!("sim:{}", gpu.name),
        model: "a simulated GPU".into(),
        dtypes: DType::ALL.into_iter().filter(is_held).collect(),
        planes: Some([*gpu.plane_sizes.start(), *gpu.plane_sizes.end()]),
        units: gpu.limits.units,
        shared_bytes: Some(gpu.limits.shared_bytes as u64),
        cube_count: Some(gpu.limits.cube_count),
    }
}

fn describe(adapter: &Adapter) -> String {
    let dtypes: Vec<String> = adapter.dtypes.iter().map(DType::to_string).collect();
    let planes = match adapter.planes {
        Some([least, most]) if least == most => format!("planes of {least}"),
        Some([least, most]) => format!("planes of {least} to {most}"),
        None => "no plane operations".into(),
    };
    let mut limits = vec![planes, format!("{} units a cube", adapter.units)];
    limits.extend(adapter.shared_bytes.map(|bytes| format!("{} KiB shared", bytes >> 10)));
    limits.extend(adapter.cube_count.map(|[x, y, z]| format!("{x}×{y}×{z} cubes")));
    format!(
        "  {}: {}\n    {}\n    {}\n",
        adapter.device,
        inert(&adapter.model),
        dtypes.join(" "),
        limits.join(", ")
    )
}

fn row(Setting { section, name, value, origin }: Setting) -> [String; 3] {
    let (value, origin) = match origin {
        // It depends on the features of the tests, not on this program's.
        Origin::Default if name == "device" => ("the first enabled".into(), String::new()),
        Origin::Default => (value, String::new()),
        Origin::File(path) => (value, format!("from {}", path.display())),
        Origin::Variable(variable) => (value, format!("from {variable}")),
    };
    [format!("  [{section}] {name}"), inert(&value), inert(&origin)]
}

/// What the probe calls the backend of a device that needs a driver.
fn backend(device: &DeviceName) -> Option<&'static str> {
    match device {
        DeviceName::Cuda(_) => Some("cuda"),
        DeviceName::Hip(_) => Some("hip"),
        DeviceName::Wgpu(_) => Some("wgpu"),
        _ => None,
    }
}

impl Doctor {
    pub fn run(self) -> Result<Answer, Trouble> {
        let mut text = format!(
            "sim: cargo test\n{}",
            Gpu::usual().map(simulated).iter().map(describe).collect::<String>()
        );
        let mut absent = Vec::new();
        for Backend { name, adapters, advice } in ruda_test_probe::backends() {
            absent.extend(adapters.is_empty().then_some(name));
            text += &format!("{name}: cargo test --features runtime/{name}\n");
            text.extend(adapters.iter().map(describe));
            text.extend(advice.iter().map(|advice| format!("  {advice}\n")));
        }
        let loaded = ruda_test_config::load();
        let is_absent =
            |device: &&DeviceName| backend(device).is_some_and(|name| absent.contains(&name));
        let is_chosen =
            |setting: &Setting| setting.name == "device" && setting.origin != Origin::Default;
        let chosen = loaded.as_ref().ok().filter(|it| it.settings.iter().any(is_chosen));
        let missing = chosen.map(|it| &it.config.device).filter(is_absent);
        let warning = missing
            .map(|device| format!("\nthe settings choose {device}, which this machine lacks\n"));
        let is_fine = loaded.is_ok() && warning.is_none();
        text += &match loaded {
            Ok(Loaded { settings, .. }) => format!(
                "\nsettings, which are defaults unless marked:\n{}",
                table(&settings.into_iter().map(row).collect::<Vec<_>>())
            ),
            Err(error) => format!("\nthe settings cannot be read: {}\n", inert(&error.to_string())),
        };
        text.extend(warning);
        Ok(Answer { text, exit: Exit::fine_if(is_fine) })
    }
}
