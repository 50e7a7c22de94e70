//! Copies and fills, and how long each keeps its program waiting.

use ruda_test_wire::cuda::{REGISTER_WORDS, WORDS};

use super::devices::check_device;
use crate::host::Host;
use crate::memory::Kind;
use crate::objects::Work;
use crate::rows::Side::{Device, Either, Host as OnHost};
use crate::rows::{Extent, Rows, Side};
use crate::status::{Result, Status, require, unknown, unsupported};

/// The sides of the source and of the destination, for a `cudaMemcpyKind`.
fn sides(kind: u64) -> Result<[Side; 2]> {
    let all =
        [[OnHost, OnHost], [OnHost, Device], [Device, OnHost], [Device, Device], [Either, Either]];
    all.get(kind as u32 as usize)
        .copied()
        .ok_or_else(|| Status::InvalidMemcpyDirection.because("there is no such kind of copy"))
}

/// The rows that start at this position in pitched memory, whose slices have `height` rows.
fn rows_at(address: u64, [x, y, z]: [u64; 3], [pitch, height]: [u64; 2], side: Side) -> Rows {
    let slice = pitch.wrapping_mul(height);
    Rows {
        address: address
            .wrapping_add(x)
            .wrapping_add(y.wrapping_mul(pitch))
            .wrapping_add(z.wrapping_mul(slice)),
        pitches: [pitch, slice],
        side,
    }
}

/// One end of a `CUDA_MEMCPY2D` or `3D`: its `CUmemorytype`, its host pointer and its device pointer.
fn driver_end(
    [kind, host, device]: [u64; 3],
    position: [u64; 3],
    pitches: [u64; 2],
) -> Result<Rows> {
    match kind as u32 {
        1 => Ok(rows_at(host, position, pitches, OnHost)),
        2 => Ok(rows_at(device, position, pitches, Device)),
        3 => Err(unsupported("arrays")),
        4 => Ok(rows_at(device, position, pitches, Either)),
        _ => Err(Status::InvalidValue.because("there is no such type of memory")),
    }
}

impl Host {
    fn kind_at(&self, rows: Rows) -> Option<Kind> {
        self.memory.find(rows.address).map(|it| it.kind)
    }

    /// A call with no `stream` uses the default one. NVIDIA's "API synchronization behavior" says when the program waits.
    ///
    /// It also lets a synchronous copy from pageable memory return a little before its end. So many programs count on that copy having
    /// ended that it counts as ended here.
    pub(super) fn submit_copy(
        &mut self,
        [from, to]: [Rows; 2],
        extent: Extent,
        stream: Option<u64>,
    ) -> Result {
        let (queue, kinds) =
            (self.stream(stream.unwrap_or(0))?, [from, to].map(|end| self.kind_at(end)));
        let waits = match stream {
            None => !kinds.iter().all(|kind| kind.is_some_and(|it| !it.is_shared())),
            Some(_) => {
                self.streams[&queue].front.is_none()
                    && (kinds[1].is_none()
                        || kinds.iter().all(|kind| kind.is_none_or(Kind::is_host)))
            }
        };
        if extent.contains(&0) {
            return Ok(());
        }
        self.submit(queue, Work::Copy { from, to, extent })?;
        if waits { self.wait_for_stream(queue) } else { Ok(()) }
    }

    fn copy_bytes(
        &mut self,
        [to, from, bytes]: [u64; 3],
        sides: [Side; 2],
        stream: Option<u64>,
    ) -> Result {
        self.submit_copy([Rows::at(from, sides[0]), Rows::at(to, sides[1])], [bytes, 1, 1], stream)
    }

    /// The address of a byte of a variable, for a copy whose side there is `side`.
    fn in_symbol(&mut self, symbol: u64, offset: u64, side: Side) -> Result<u64> {
        if side == OnHost {
            return Err(
                Status::InvalidMemcpyDirection.because("its kind takes the symbol for host memory")
            );
        }
        Ok(self.symbol(symbol)?[0].wrapping_add(offset))
    }

    /// Only a fill of pinned or managed memory keeps the program waiting. The extent counts elements of `size` bytes.
    fn submit_fill(
        &mut self,
        to: Rows,
        extent: Extent,
        (value, size): (u64, u64),
        stream: Option<u64>,
    ) -> Result {
        let queue = self.stream(stream.unwrap_or(0))?;
        require(
            (to.address | to.pitches[0]).is_multiple_of(size),
            "its destination is not aligned to its elements",
        )?;
        if extent.contains(&0) {
            return Ok(());
        }
        let (element, extent) = (
            value.to_le_bytes()[..size as usize].into(),
            [extent[0].saturating_mul(size), extent[1], extent[2]],
        );
        self.submit(queue, Work::Fill { to, extent, element })?;
        if stream.is_none() && self.kind_at(to).is_some_and(Kind::is_shared) {
            self.wait_for_stream(queue)
        } else {
            Ok(())
        }
    }

    pub(super) fn copy_call(
        &mut self,
        name: &str,
        words @ [a, b, c, d, e, f, g, h, ..]: [u64; WORDS],
    ) -> Result {
        // Each function has a twin that takes a stream after its other arguments.
        let (plain, stream) =
            (name.replacen("Async", "", 1), |word| name.contains("Async").then_some(word));
        let size = || {
            if name.contains("32") {
                4
            } else if name.contains("16") {
                2
            } else {
                1
            }
        };
        match &*plain {
            "cudaMemcpy" => self.copy_bytes([a, b, c], sides(d)?, stream(e)),
            "cuMemcpy" => self.copy_bytes([a, b, c], [Either, Either], stream(d)),
            "cuMemcpyHtoD_v2" => self.copy_bytes([a, b, c], [OnHost, Device], stream(d)),
            "cuMemcpyDtoH_v2" => self.copy_bytes([a, b, c], [Device, OnHost], stream(d)),
            "cuMemcpyDtoD_v2" => self.copy_bytes([a, b, c], [Device, Device], stream(d)),
            "cuMemcpyPeer" => self.copy_bytes([a, c, e], [Device, Device], stream(f)),
            "cudaMemcpyPeer" => check_device(b)
                .and(check_device(d))
                .and_then(|()| self.copy_bytes([a, c, e], [Device, Device], stream(f))),
            "cudaMemcpyToSymbol" => self
                .in_symbol(a, d, sides(e)?[1])
                .and_then(|to| self.copy_bytes([to, b, c], sides(e)?, stream(f))),
            "cudaMemcpyFromSymbol" => self
                .in_symbol(b, d, sides(e)?[0])
                .and_then(|from| self.copy_bytes([a, from, c], sides(e)?, stream(f))),
            "cudaMemcpy2D" => {
                let [source, target] = sides(g)?;
                self.submit_copy(
                    [rows_at(c, [0; 3], [d, f], source), rows_at(a, [0; 3], [b, f], target)],
                    [e, f, 1],
                    stream(h),
                )
            }
            "cudaMemcpy3D" => {
                // Each end has an array, a position, and a pointer with its pitch, its width and its height.
                let (ends, [width, height, depth, kind]) =
                    (self.program.get::<[[u64; 8]; 2]>(a)?, self.program.get::<[u64; 4]>(a + 128)?);
                if ends.iter().any(|end| end[0] != 0) {
                    return Err(unsupported("arrays"));
                }
                let end = |[_, x, y, z, address, pitch, _, rows]: [u64; 8], side| {
                    rows_at(address, [x, y, z], [pitch, rows], side)
                };
                self.submit_copy(
                    [end(ends[0], sides(kind)?[0]), end(ends[1], sides(kind)?[1])],
                    [width, height, depth],
                    stream(b),
                )
            }
            "cuMemcpy2D_v2" | "cuMemcpy2DUnaligned_v2" => {
                let ([from, to], [width, height]) =
                    (self.program.get::<[[u64; 7]; 2]>(a)?, self.program.get::<[u64; 2]>(a + 112)?);
                let end = |[x, y, kind, host, device, _, pitch]: [u64; 7]| {
                    driver_end(
                        [kind, host, device],
                        [x, y, 0],
                        [if pitch == 0 { width } else { pitch }, height],
                    )
                };
                self.submit_copy([end(from)?, end(to)?], [width, height, 1], stream(b))
            }
            "cuMemcpy3D_v2" => {
                let ([from, to], extent) =
                    (self.program.get::<[[u64; 11]; 2]>(a)?, self.program.get::<Extent>(a + 176)?);
                let or = |given, packed| if given == 0 { packed } else { given };
                let end = |[x, y, z, _, kind, host, device, _, _, pitch, rows]: [u64; 11]| {
                    driver_end(
                        [kind, host, device],
                        [x, y, z],
                        [or(pitch, extent[0]), or(rows, extent[1])],
                    )
                };
                self.submit_copy([end(from)?, end(to)?], extent, stream(b))
            }
            "cudaMemset" | "cuMemsetD8" | "cuMemsetD8_v2" | "cuMemsetD16" | "cuMemsetD16_v2"
            | "cuMemsetD32" | "cuMemsetD32_v2" => {
                self.submit_fill(Rows::at(a, Device), [c, 1, 1], (b, size()), stream(d))
            }
            "cudaMemset2D" | "cuMemsetD2D8" | "cuMemsetD2D8_v2" | "cuMemsetD2D16"
            | "cuMemsetD2D16_v2" | "cuMemsetD2D32" | "cuMemsetD2D32_v2" => self.submit_fill(
                rows_at(a, [0; 3], [b, e], Device),
                [d, e, 1],
                (c, size()),
                stream(f),
            ),
            "cudaMemset3D" => {
                let [address, pitch, _, rows, width, height, depth] =
                    std::array::from_fn(|at| words[REGISTER_WORDS + at]);
                self.submit_fill(
                    rows_at(address, [0; 3], [pitch, rows], Device),
                    [width, height, depth],
                    (a, 1),
                    stream(b),
                )
            }
            _ => Err(unknown()),
        }
    }
}
