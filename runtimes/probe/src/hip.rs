//! AMD's cards, from what Linux's KFD driver lists.

use std::path::Path;

use ruda_test_tensor::DType;

use crate::{Adapter, Backend};

const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";
/// HIP's limit on every card. KFD does not list it.
const MAX_UNITS: u32 = 1024;

/// Each node has a file of `name value` lines. A CPU's has no SIMDs.
fn cards(nodes: &Path) -> Vec<Adapter> {
    let files =
        (0..).map(|node| nodes.join(format!("{node}/properties"))).take_while(|path| path.exists());
    let card = |text: String| {
        let get = |name: &str| {
            text.lines().find_map(|line| {
                line.strip_prefix(name)?.strip_prefix(' ')?.trim().parse::<u32>().ok()
            })
        };
        let version =
            get("simd_count").filter(|&count| count > 0).and(get("gfx_target_version"))?;
        Some(Adapter {
            device: String::new(),
            model: format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100),
            dtypes: DType::ALL.into(),
            planes: Some([get("wave_front_size")?; 2]),
            units: MAX_UNITS,
            shared_bytes: get("lds_size_in_kb").map(|size| u64::from(size) << 10),
            cube_count: None,
        })
    };
    let cards = files.filter_map(|path| card(std::fs::read_to_string(path).ok()?));
    cards
        .enumerate()
        .map(|(index, card)| Adapter { device: format!("hip:{index}"), ..card })
        .collect()
}

pub(crate) fn probe() -> Backend {
    let (adapters, mut advice) = (cards(Path::new(NODES)), Vec::new());
    if adapters.is_empty() {
        advice.push("no card: it needs Linux's amdgpu driver".into());
    }
    // CubeCL runs `hipconfig` to find ROCm.
    if std::process::Command::new("hipconfig").arg("--version").output().is_err() {
        advice.push("no `hipconfig` on PATH: install ROCm (libamdhip64)".into());
    }
    Backend { name: "hip", adapters, advice }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cpu_node_is_passed_over_and_versions_are_hexadecimal() {
        let nodes = tempfile::tempdir().unwrap();
        for (node, (simds, version, plane)) in
            [(0, 0, 0), (416, 90_010, 64), (192, 110_000, 32)].into_iter().enumerate()
        {
            let directory = nodes.path().join(node.to_string());
            let text = format!(
                "simd_count {simds}\nlds_size_in_kb 64\nwave_front_size {plane}\ngfx_target_version {version}\n"
            );
            std::fs::create_dir(&directory).unwrap();
            std::fs::write(directory.join("properties"), text).unwrap();
        }
        let cards = super::cards(nodes.path());
        let found: Vec<_> = cards
            .iter()
            .map(|card| (&*card.device, &*card.model, card.planes, card.shared_bytes))
            .collect();
        assert_eq!(
            found,
            [
                ("hip:0", "gfx90a", Some([64; 2]), Some(65_536)),
                ("hip:1", "gfx1100", Some([32; 2]), Some(65_536))
            ]
        );
    }
}
