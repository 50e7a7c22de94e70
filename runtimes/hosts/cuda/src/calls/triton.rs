//! The calls of the command's own Python, which stands as Triton's driver.

use std::rc::Rc;

use ruda_test_sim::engine::program::Scalar;
use ruda_test_wire::cuda::WORDS;
use serde::Deserialize;

use super::launches::Asked;
use crate::card;
use crate::host::Host;
use crate::objects::Triton;
use crate::order::Handle;
use crate::places::Site;
use crate::status::{Result, Status, require, unknown};
use crate::tensors::Tensor;
use crate::trials::{Output, Trial, odd_one_out};

/// Triton adds up to this many pointers to scratch memory, after a kernel's own parameters.
const SCRATCH_POINTERS: usize = 2;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Argument {
    Bits(u64),
    Tensor(Tensor),
}

/// A launch, as `driver.py` writes it.
#[derive(Deserialize)]
struct Request {
    function: u64,
    grid: [u32; 3],
    threads: u32,
    shared_bytes: u64,
    is_cooperative: bool,
    is_trial: bool,
    /// Each comes with its name.
    arguments: Vec<(String, Argument)>,
    constants: String,
    /// For a kernel that makes pointers of integers: the start and the bytes of tensors' storages, and whether those are all that there are.
    storages: Option<(Vec<[u64; 2]>, bool)>,
    lines: Vec<(String, usize)>,
    test: Option<String>,
}

impl Host {
    /// Lends the tensors, and gives the block of parameters.
    fn take_arguments(&mut self, function: Handle, request: Request) -> Result<(Vec<u8>, Triton)> {
        let Request { arguments, constants, storages, is_trial, .. } = request;
        let signature = &self.functions[&function].signature;
        let (count, mut block, mut words) =
            (signature.places().count(), vec![0; signature.bytes()], Vec::new());
        require(
            (arguments.len()..=arguments.len() + SCRATCH_POINTERS).contains(&count),
            &format!("its PTX takes {count} arguments, and Triton gives {}", arguments.len()),
        )?;
        let mut triton = Triton {
            names: Vec::new(),
            tensors: Default::default(),
            constants,
            is_trial,
            written: Default::default(),
        };
        for (place, (name, argument)) in signature.places().zip(arguments) {
            let word = match argument {
                Argument::Bits(bits) => *words.push_mut(bits),
                Argument::Tensor(tensor) => {
                    triton.tensors.entry(place.start).or_insert(tensor).address
                }
            };
            block[place].iter_mut().zip(word.to_le_bytes()).for_each(|(to, byte)| *to = byte);
            triton.names.push(name);
        }
        let tables = triton
            .tensors
            .values()
            .filter(|it| matches!(it.scalar(), Scalar::I64 | Scalar::U64))
            .map(Tensor::span)
            .collect();
        let others = match storages
            .map(|(storages, are_all)| (self.pointed_to(&storages, words, tables), are_all))
        {
            // A search for all of them is slow, so the launch is asked for again only if it needs that.
            Some(((_, true), false)) => return Err(Status::NotReady.quietly()),
            Some(((others, _), _)) => others,
            None => Default::default(),
        };
        // It is not known yet which tensors the kernel has atomics on.
        let widest = |tensor: &Tensor| {
            let mut tensor = tensor.clone();
            tensor.has_atomics = true;
            tensor.reach()
        };
        self.lend(triton.tensors.values().map(widest).chain(others))?;
        Ok((block, triton))
    }

    /// Keeps what a configuration has left in the tensors that it stores to.
    fn note_trial(&mut self, function: Handle, triton: &Triton) {
        let function = &self.functions[&function];
        let output = |(at, name): (usize, &String)| {
            let tensor = triton.tensors.get(&at)?;
            let allocation =
                self.memory.find(tensor.address).filter(|it| it.writing.kernel.is_some())?;
            Some(Output {
                name: name.clone(),
                scalar: tensor.scalar(),
                bytes: tensor.binding(allocation).inspect(<[u8]>::to_vec),
            })
        };
        let outputs = function
            .signature
            .offsets()
            .into_iter()
            .zip(&triton.names)
            .filter_map(output)
            .collect();
        let trial = Trial {
            kernel: function.title.to_string(),
            constants: triton.constants.clone(),
            outputs,
            written: triton.written.get(),
        };
        self.thread().trials.push(trial);
    }

    /// Runs a launch to its end, since the program reads its tensors with no wait.
    fn launch_for_triton(&mut self, mut request: Request) -> Result {
        self.current.site =
            Rc::new(Site::in_a_script(&self.current.site.call, std::mem::take(&mut request.lines)));
        self.checking.caller = request.test.take().map(Into::into).or(self.checking.caller.take());
        let asked = Asked {
            function: request.function,
            grid: request.grid,
            block: [request.threads, 1, 1],
            dynamic_shared_bytes: request.shared_bytes,
            stream: 0,
            lacks: request.is_cooperative.then_some("a cooperative launch"),
        };
        let (context, mut trial) = (self.context()?, None);
        let launched = self.ask_for(asked, |host, function| {
            let (block, triton) = host.take_arguments(function, request)?;
            let triton = Rc::new(triton);
            trial = triton.is_trial.then(|| (function, triton.clone()));
            Ok((block, Some(triton)))
        });
        // What would stop a card fails this launch alone, so that the tests after it are still checked.
        let fault = self.state_of(context).fault.take();
        let ended = launched.and(self.stream(0).and_then(|stream| self.wait_for_stream(stream)));
        let result = ended.and(fault.map_or(Ok(()), |status| Err(status.quietly())));
        if let Some((function, triton)) = trial.filter(|_| result.is_ok()) {
            self.note_trial(function, &triton);
        }
        self.give_back();
        result
    }

    pub(super) fn triton_call(&mut self, name: &str, [a, b, c, ..]: [u64; WORDS]) -> Result {
        match name {
            "rudaTestLaunchTriton" => {
                let request = serde_json::from_slice(&self.program.read(a, b)?);
                self.launch_for_triton(
                    request.map_err(|error| Status::InvalidValue.because(error.to_string()))?,
                )
            }
            // It takes PTX and a kernel's name, and gives the handles of the module and of that kernel.
            "rudaTestLoadTriton" => {
                let module = self.load(&[self.program.bytes_until_zero(b)?], None, (None, None))?;
                let function = self.function_in(module, &self.program.text(c)?)?;
                self.functions
                    .entry(function)
                    .and_modify(|it| it.most_dynamic_shared_bytes = Some(card::MOST_SHARED_BYTES));
                self.program.put(a, [module.0, function.0])
            }
            // It gives the winner's position among this thread's trials, and forgets them.
            "rudaTestChooseTrial" => {
                let (winner, remark) =
                    odd_one_out(&std::mem::take(&mut self.thread().trials)).unwrap_or_default();
                self.remarks.extend(remark);
                self.program.put(a, winner as u64)
            }
            _ => Err(unknown()),
        }
    }
}
