//! cuRAND's generators of pseudorandom numbers. Their values have the distribution that is asked for, and are not NVIDIA's.

use ruda_test_sim::engine::program::Scalar;
use ruda_test_wire::cuda::WORDS;

use crate::computations::{Distribution, Draws};
use crate::host::Host;
use crate::objects::{Generator, Rows, Side, Work};
use crate::order::Handle;
use crate::status::{Result, Status, unknown};

/// The members of `curandRngType` that are pseudorandom.
const PSEUDORANDOM: std::ops::Range<u32> = 100..200;

impl Host {
    fn generator(&mut self, handle: u64) -> Result<&mut Generator> {
        self.generators.get_mut(&Handle(handle)).ok_or_else(|| {
            Status::InvalidResourceHandle.because("that generator has been destroyed, or is none")
        })
    }

    fn generate(
        &mut self,
        [handle, address, count]: [u64; 3],
        scalar: Scalar,
        distribution: Distribution,
    ) -> Result {
        let generator = self.generator(handle)?;
        if matches!(distribution, Distribution::Normal(_) | Distribution::LogNormal(_))
            && count % 2 == 1
        {
            return Err(Status::InvalidConfiguration
                .because("normal values come in pairs, so their count must be even"));
        }
        let Generator { stream, seed, offset, is_on_host } = *generator;
        generator.offset = offset.wrapping_add(count);
        let to = Rows::at(address, if is_on_host { Side::Host } else { Side::Device });
        let draws = Draws { to, count, scalar, distribution, seed, offset };
        match () {
            () if count == 0 => Ok(()),
            () if is_on_host => self.write_draws(&draws).map(drop),
            () => self.stream(stream).and_then(|stream| self.submit(stream, Work::Draw(draws))),
        }
    }

    pub(super) fn random_call(&mut self, name: &str, [a, b, c, ..]: [u64; WORDS]) -> Result {
        let (floats, doubles) = (
            self.current.floats.map(|it| f32::from_bits(it as u32).into()),
            self.current.floats.map(f64::from_bits),
        );
        match name {
            "curandCreateGenerator" | "curandCreateGeneratorHost" => {
                if !PSEUDORANDOM.contains(&(b as u32)) {
                    return Err(self.lacking("generators that are not pseudorandom"));
                }
                let handle = self.new_handle();
                self.generators.insert(
                    handle,
                    Generator { is_on_host: name.ends_with("Host"), ..Generator::default() },
                );
                self.program.put(a, handle.0)
            }
            "curandDestroyGenerator" => {
                self.generator(a).map(drop).map(|()| _ = self.generators.remove(&Handle(a)))
            }
            "curandSetStream" => self.generator(a).map(|it| it.stream = b),
            "curandSetPseudoRandomGeneratorSeed" => {
                self.generator(a).map(|it| (it.seed, it.offset) = (b, 0))
            }
            "curandSetGeneratorOffset" => self.generator(a).map(|it| it.offset = b),
            "curandSetGeneratorOrdering" | "curandGenerateSeeds" => self.generator(a).map(drop),
            "curandGenerate" => self.generate([a, b, c], Scalar::U32, Distribution::Bits),
            "curandGenerateUniform" => self.generate([a, b, c], Scalar::F32, Distribution::Uniform),
            "curandGenerateUniformDouble" => {
                self.generate([a, b, c], Scalar::F64, Distribution::Uniform)
            }
            "curandGenerateNormal" => {
                self.generate([a, b, c], Scalar::F32, Distribution::Normal(floats))
            }
            "curandGenerateNormalDouble" => {
                self.generate([a, b, c], Scalar::F64, Distribution::Normal(doubles))
            }
            "curandGenerateLogNormal" => {
                self.generate([a, b, c], Scalar::F32, Distribution::LogNormal(floats))
            }
            "curandGenerateLogNormalDouble" => {
                self.generate([a, b, c], Scalar::F64, Distribution::LogNormal(doubles))
            }
            _ => Err(unknown()),
        }
    }
}
