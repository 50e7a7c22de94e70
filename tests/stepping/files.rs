//! A state in a file.

use cubecl::std::tensor::TensorHandle;
use ruda_test::dtype::{F16, U64};
use ruda_test::stepping::{Context, Fields, Network, Node, NodeResult, StateDict, run};
use ruda_test::{HostData, StrideSpec, TestInput, client};
use ruda_test_kernels::faulty::Twin;
use ruda_test_kernels::stateful::adam::{Adam, HostAdam};

use super::{Noise, chain, device, leaky, noisy_chain, read, stepped};

const FILE: &str = "STEPPING_TEST_FILE";

#[test]
#[ignore = "run in a child process by `a_state_resumes_in_another_process`"]
fn ten_more_steps() {
    let path = std::env::var(FILE).unwrap();
    let run = run(noisy_chain()).with_state(&StateDict::load(&path).unwrap());
    stepped(run, 10).state_dict().unwrap().save(path).unwrap();
}

#[test]
fn a_state_resumes_in_another_process() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("state.safetensors");
    let mut run = stepped(run(noisy_chain()).with_seed(3), 10);
    run.state_dict().unwrap().save(&path).unwrap();

    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    assert!(
        child
            .args(["--ignored", "files::ten_more_steps"])
            .env(FILE, &path)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(StateDict::load(&path).unwrap(), stepped(run, 10).state_dict().unwrap());
    assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 1);
}

#[derive(Debug)]
struct Assorted(TensorHandle, HostData, Vec<u64>, bool);

impl Node for Assorted {
    fn update(&mut self, _: &mut Context) -> NodeResult {
        Ok(())
    }

    fn state(&mut self, fields: &mut Fields) {
        fields
            .field("strided", &mut self.0)
            .field("nan", &mut self.1)
            .field("grows", &mut self.2)
            .field("flag", &mut self.3);
    }
}

#[test]
fn every_kind_of_field_keeps_its_bits() {
    let network = |seed: u64| {
        let strided = TestInput::builder(client(), [2, 3])
            .dtype(F16)
            .stride(StrideSpec::ColMajor)
            .uniform(seed, -1, 1)
            .generate();
        let nan = HostData::from_vec([2], vec![f32::from_bits(0x7f80_0001 + seed as u32), -0.0]);
        run(Network::new(&client())
            .node("n", Assorted(strided, nan, vec![u64::MAX - 1; seed as usize], seed > 0)))
    };
    let (file, state) = (tempfile::NamedTempFile::new().unwrap(), network(2).state_dict().unwrap());
    state.save(&file).unwrap();
    assert_eq!(
        network(0).with_state(&StateDict::load(&file).unwrap()).state_dict().unwrap(),
        state
    );
    assert_ne!(network(0).state_dict().unwrap(), state);
    assert_eq!(state.field("n", "grows").unwrap().dtype(), U64);
}

/// A state of version 1, of `noisy_chain` after 3 steps. Users have such files, so it must always
/// open.
const STORED: &[u8] = include_bytes!("stored/version-1.safetensors");

fn load(bytes: &[u8]) -> Result<StateDict, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    StateDict::load(&file).map_err(|error| {
        error.to_string().replace(file.path().to_str().unwrap(), "state.safetensors")
    })
}

#[test]
fn version_1_still_opens() {
    let (resumed, unbroken) = (
        stepped(run(noisy_chain()).with_state(&load(STORED).unwrap()), 2),
        stepped(run(noisy_chain()), 5),
    );
    assert_eq!(
        (resumed.timer().now(), read(&resumed, "noise.out")),
        (5_000_000, read(&unbroken, "noise.out"))
    );
    assert!((read(&resumed, "chain.b.x") - read(&unbroken, "chain.b.x")).abs() < 1e-15);
}

fn replaced(from: &str, to: &str) -> Vec<u8> {
    let at = STORED.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
    [&STORED[..at], to.as_bytes(), &STORED[at + from.len()..]].concat()
}

#[test]
fn a_damaged_or_newer_file_says_so() {
    assert!((0..STORED.len()).all(|end| load(&STORED[..end]).unwrap_err().contains("cut short")));
    let files = [
        STORED[..STORED.len() - 1].to_vec(),
        replaced("state\":\"1", "state\":\"2"),
        replaced("ruda-test-state", "something-other"),
    ];
    insta::assert_snapshot!(files.map(|bytes| load(&bytes).unwrap_err()).join("\n"), @r"
    state.safetensors: it is cut short: its header claims 158 bytes of data, and it holds 157
    state.safetensors: its version is 2, but this ruda-test reads 1; upgrade it
    state.safetensors: it holds tensors, but not the state of a run
    ");

    // No changed byte gives a panic.
    for at in (0..STORED.len()).step_by(3) {
        let mut bytes = STORED.to_vec();
        bytes[at] ^= 1 << (at % 7);
        if let Err(error) = load(&bytes).and_then(|state| {
            run(noisy_chain()).with_state(&state).check().map_err(|error| error.to_string())
        }) {
            assert!(!error.contains("panicked"), "{error}");
        }
    }
}

#[test]
fn a_state_from_another_network_names_the_node_and_the_field() {
    let one = |name: &str, len| {
        Network::new(&client()).node(name, Adam::new(&client(), len, Twin::Corrected))
    };
    let unwired =
        Network::new(&device()).node("a", leaky(&device(), 0.01)).node("b", leaky(&device(), 0.01));
    let pairs = [
        (one("adam", 5), one("adam", 6)),
        (one("adam", 5), Network::new(&client()).node("adam", HostAdam::new(5))),
        (Network::new(&client()).node("adam", Noise), one("adam", 5)),
        (one("adam", 5), one("other", 5)),
        (one("adam", 5).node("more", Noise), one("adam", 5)),
        (chain(&device()), unwired),
    ];
    let message = |(saved, other)| {
        run(other).with_state(&run(saved).state_dict().unwrap()).check().unwrap_err().to_string()
    };
    insta::assert_snapshot!(pairs.map(message).join("\n"), @r"
    node `adam`: its field `weights` is f32 [6], but the state's is f32 [5]
    node `adam`: its field `weights` is f64 [any], but the state's is f32 [5]
    node `adam`: the state has no field `weights`
    node `other`: the state has no number `other/updated`, so it is from another network
    node `more`: the state has `more/drawn`, which this network lacks
    node `b`: its inputs are wired otherwise than in the state
    ");
}
