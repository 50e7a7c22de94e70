#[cfg(test)]
use outsider::moved;
use outsider::{client, launch};

fn main() {
    let (client, waits) = (client(), std::env::args().nth(1).is_none());
    launch(&client, 64, waits);
    println!("launched on {}", client.properties().identity.name);
}

#[test]
fn sound_reverses() {
    use cubecl::prelude::CubeElement;

    let client = client();
    assert_eq!(u32::from_bytes(&client.read_one(launch(&client, 64, true)).unwrap())[0], 63);
}

#[test]
fn sound_adds_on_the_host() {
    assert_eq!((1..4).sum::<u32>(), 6);
    assert!(std::env::var("RUSTC_BOOTSTRAP").unwrap_or_default().is_empty());
}

#[test]
fn sound_is_refused() {
    let client = client();
    assert!(client.read_one(launch(&client, 2048, true)).is_err());
}

#[test]
fn racy_ignores_its_error() {
    let client = client();
    let _ = client.read_one(launch(&client, 64, false));
}

#[test]
fn racy_never_looks() {
    launch(&client(), 64, false);
}

#[test]
#[ignore = "the command's tests run it by name"]
fn wrong_expects_too_much() {
    let client = client();
    assert_eq!(client.read_one(launch(&client, 64, true)).unwrap()[0], 64);
}

#[test]
#[ignore = "the command's tests run it by name"]
fn crash_follows_a_race() {
    racy_ignores_its_error();
    std::process::abort();
}

#[cfg(feature = "every-runtime")]
#[test]
fn each_runtime_has_a_device() {
    use cubecl::{cpu::CpuRuntime, cuda::CudaRuntime, hip::HipRuntime};

    fn on<R: cubecl::__private::Runtime>() -> String {
        let client = R::client(&Default::default());
        client.read_one(launch(&client, 64, true)).unwrap();
        client.properties().identity.name.clone()
    }
    println!("devices: {} {} {}", on::<CudaRuntime>(), on::<HipRuntime>(), on::<CpuRuntime>());
}

#[test]
#[ignore = "the command's tests run it by name"]
fn fresh_memory_is_moved() {
    moved(&client());
}

#[test]
#[ignore = "the command's tests run it by name"]
fn fresh_memory_is_used() {
    let client = client();
    let _ = client.read_one(moved(&client));
}
