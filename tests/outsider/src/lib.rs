//! ```
//! outsider::launch(&outsider::client(), 64, true);
//! ```

use cubecl::prelude::*;

#[cube(launch)]
fn reverse(x: &mut [u32], #[comptime] waits: bool) {
    let mut shared = Shared::<[u32]>::new_slice(64usize);
    shared[UNIT_POS as usize] = x[UNIT_POS as usize];
    if waits {
        sync_cube();
    }
    x[UNIT_POS as usize] = shared[63 - UNIT_POS as usize];
}

pub fn launch(client: &Client, units: u32, waits: bool) -> cubecl::server::Handle {
    let x = client.create_from_slice(u32::as_bytes(&Vec::from_iter(0..64)));
    // SAFETY: the buffer holds 64 elements.
    let arg = unsafe { BufferArg::from_raw_parts(x.clone(), 64) };
    reverse::launch(client, CubeCount::new_single(), CubeDim::new_1d(units), arg, waits);
    x
}

pub fn client() -> Client {
    cubecl::Device::cuda(0).expect("there is a card").client()
}

#[cube(launch)]
fn copy(x: &[u32], y: &mut [u32]) {
    y[0] = x[0];
}

/// A copy of memory that nothing has written.
pub fn moved(client: &Client) -> cubecl::server::Handle {
    let buffers = [client.empty(4), client.empty(4)];
    // SAFETY: each holds one element.
    let [x, y] = buffers.clone().map(|buffer| unsafe { BufferArg::from_raw_parts(buffer, 1) });
    copy::launch(client, CubeCount::new_single(), CubeDim::new_single(), x, y);
    buffers[1].clone()
}

#[cfg(all(test, feature = "both"))]
mod on_wgpu {
    use super::*;

    fn wgpu() -> Client {
        cubecl::Device::wgpu(Default::default()).expect("there is an adapter").client()
    }

    #[test]
    fn agrees_with_cuda() {
        let [a, b] =
            [wgpu(), client()].map(|it| it.read_one(launch(&it, 64, true)).unwrap().to_vec());
        assert_eq!((a[0], &a), (63, &b));
    }

    #[test]
    fn races_and_never_looks() {
        launch(&wgpu(), 64, false);
    }
}
