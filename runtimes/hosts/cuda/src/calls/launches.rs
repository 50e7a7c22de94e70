//! The ways to launch a kernel, and the launches that a card refuses.

use std::rc::Rc;

use ruda_test_ptx::Cuda;
use ruda_test_sim::{Cause, Failure};
use ruda_test_wire::cuda::WORDS;

use crate::card;
use crate::host::Host;
use crate::modules::Function;
use crate::objects::{Launch, Triton, Work};
use crate::order::Handle;
use crate::status::{Result, Status, require, unknown};

/// The keys in the list of extras: its end, the block of parameters, and that block's size.
const END: u64 = 0;
const BUFFER: u64 = 1;
const BUFFER_SIZE: u64 = 2;
/// The bytes of a `CUlaunchAttribute`.
const ATTRIBUTE_BYTES: u64 = 72;

/// What a launch asks for.
pub(super) struct Asked {
    pub function: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u64,
    pub stream: u64,
    /// Something that the simulator lacks.
    pub lacks: Option<&'static str>,
}

fn dim3(xy: u64, z: u64) -> [u32; 3] {
    [xy as u32, (xy >> 32) as u32, z as u32]
}

impl Host {
    /// The block of a kernel's parameters, from a list of pointers to its arguments.
    fn listed_parameters(&self, function: &Function, list: u64) -> Option<Vec<u8>> {
        let mut block = vec![0; function.signature.bytes()];
        let pointers =
            self.program.read(list, 8 * function.signature.places().count() as u64).ok()?;
        let mut pairs = function.signature.places().zip(pointers.as_chunks().0);
        pairs
            .try_for_each(|(place, &pointer)| {
                self.program.read_into(u64::from_le_bytes(pointer), &mut block[place])
            })
            .ok()?;
        Some(block)
    }

    fn parameters(&mut self, function: Handle, [list, mut extra]: [u64; 2]) -> Result<Vec<u8>> {
        let function = &self.functions[&function];
        let (mut block, mut given) = (vec![0; function.signature.bytes()], [0, 0]);
        require(list == 0 || extra == 0, "it has both a list of arguments and a block of them")?;
        if list != 0 || block.is_empty() {
            let (title, count) = (function.title.clone(), function.signature.places().count());
            return self
                .listed_parameters(function, list)
                .ok_or_else(|| self.found_short_list(&title, count));
        }
        loop {
            match self.program.get(extra)? {
                END => break,
                BUFFER => given[0] = self.program.get(extra + 8)?,
                BUFFER_SIZE => given[1] = self.program.get(self.program.get(extra + 8)?)?,
                _ => {
                    return Err(
                        Status::InvalidValue.because("its list of extras has an unknown key")
                    );
                }
            }
            extra += 16;
        }
        require(
            given[1] >= block.len() as u64,
            &format!(
                "`{}` takes {} bytes of arguments, and is given {}",
                function.title,
                block.len(),
                given[1]
            ),
        )?;
        self.program.read_into(given[0], &mut block).map(|()| block)
    }

    /// Why a card would refuse a launch, or the simulator cannot run it, with its status.
    fn refusal(&self, function: &Function, asked: &Asked) -> Option<(Failure, Status)> {
        let (title, limits, shared) =
            (&*function.title, self.device.gpu.limits, asked.dynamic_shared_bytes);
        let misshapen =
            if self.is_runtime() { Status::InvalidConfiguration } else { Status::InvalidValue };
        let refused = |why: String, status| Some((Failure::of(title, Cause::Refused, why), status));
        if let Some(what) = asked.lacks {
            Some((
                Failure::untranslated(title, ruda_test_ptx::Error::Unsupported(what.into())),
                Status::NotSupported,
            ))
        } else if asked
            .grid
            .iter()
            .zip(limits.cube_count)
            .any(|(&count, most)| count == 0 || count > most)
        {
            refused(
                format!(
                    "a grid of {:?} blocks must have from 1 to {:?}",
                    asked.grid, limits.cube_count
                ),
                misshapen,
            )
        } else if let Err(failure) = self.device.check_cube((title, &Cuda), asked.block, 0) {
            Some((failure, misshapen))
        } else if asked.block.iter().product::<u32>() > function.most_threads() {
            refused(
                format!(
                    "a block of {:?} is past the {} threads that it was compiled for",
                    asked.block,
                    function.most_threads()
                ),
                Status::LaunchOutOfResources,
            )
        } else if shared > 0 && shared > function.dynamic_shared_limit() as u64 {
            let (limit, most) = (function.dynamic_shared_limit(), card::MOST_SHARED_BYTES);
            let why = format!(
                "{shared} bytes of dynamic shared memory are past its limit of {limit}, which `cudaFuncAttributeMaxDynamicSharedMemorySize` raises as far as {most}"
            );
            refused(why, Status::InvalidValue)
        } else {
            None
        }
    }

    /// Runs a launch that a card would take. Its `arguments` are read only then.
    pub(super) fn ask_for(
        &mut self,
        asked: Asked,
        arguments: impl FnOnce(&mut Self, Handle) -> Result<(Vec<u8>, Option<Rc<Triton>>)>,
    ) -> Result {
        let (stream, handle) = (self.stream(asked.stream)?, self.function(asked.function)?);
        let function = &self.functions[&handle];
        if let Some((failure, status)) = self.refusal(function, &asked) {
            return self.not_launched(&function.title.clone(), &failure, status);
        }
        let (Asked { grid, block, .. }, (parameters, triton)) = (&asked, arguments(self, handle)?);
        let launch = Launch {
            function: handle,
            grid: *grid,
            block: *block,
            dynamic_shared_bytes: asked.dynamic_shared_bytes as usize,
            parameters,
            triton,
        };
        self.submit(stream, Work::Launch(launch))
    }

    /// What a list of a launch's attributes asks for that the simulator lacks. The others are hints, or let work overlap that need not.
    fn lacking_attribute(&self, list: u64, count: u64) -> Result<Option<&'static str>> {
        for at in 0..u64::from(count as u32) {
            match self.program.get::<[u32; 5]>(list + at * ATTRIBUTE_BYTES)? {
                [4, _, x, y, z] if [x, y, z].iter().any(|&extent| extent > 1) => {
                    return Ok(Some("clusters"));
                }
                [7 | 12 | 13, ..] => {
                    return Ok(Some("a launch that records an event, or that a kernel can change"));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    pub(super) fn launch_call(
        &mut self,
        name: &str,
        [a, b, c, d, e, f, g, h, i, j, k, ..]: [u64; WORDS],
    ) -> Result {
        // A cooperative launch differs only for a kernel that waits for its whole grid, which is refused as it does.
        // Each comes with its list of pointers to its arguments, and its list of extras.
        let (asked, lists) = match name {
            "__cudaLaunchKernel" | "cudaLaunchKernel" | "cudaLaunchCooperativeKernel" => (
                Asked {
                    function: a,
                    grid: dim3(b, c),
                    block: dim3(d, e),
                    dynamic_shared_bytes: g,
                    stream: h,
                    lacks: None,
                },
                [f, 0],
            ),
            "cuLaunchKernel" | "cuLaunchCooperativeKernel" => {
                let ([grid, block], extra) = (
                    [[b, c, d], [e, f, g]].map(|dim| dim.map(|it| it as u32)),
                    if name == "cuLaunchKernel" { k } else { 0 },
                );
                let dynamic_shared_bytes = (h as u32).into();
                (
                    Asked {
                        function: a,
                        grid,
                        block,
                        dynamic_shared_bytes,
                        stream: i,
                        lacks: None,
                    },
                    [j, extra],
                )
            }
            "cuLaunchKernelEx" | "cudaLaunchKernelExC" => {
                let ([grid, block], [shared, stream, attributes, count]) =
                    (self.program.get::<[[u32; 3]; 2]>(a)?, self.program.get::<[u64; 4]>(a + 24)?);
                let (dynamic_shared_bytes, extra) =
                    if self.is_runtime() { (shared, 0) } else { ((shared as u32).into(), d) };
                let lacks = self.lacking_attribute(attributes, count)?;
                (
                    Asked { function: b, grid, block, dynamic_shared_bytes, stream, lacks },
                    [c, extra],
                )
            }
            _ => return Err(unknown()),
        };
        self.ask_for(asked, |host, function| Ok((host.parameters(function, lists)?, None)))
    }
}
