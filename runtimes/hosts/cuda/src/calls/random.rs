//! cuRAND's generators of pseudorandom numbers. Their values have the distribution that is asked for, and are not NVIDIA's.

use std::ops::RangeInclusive;

use ruda_test_sim::engine::program::Scalar;
use ruda_test_wire::cuda::WORDS;

use crate::computations::{Distribution, Draws};
use crate::host::Host;
use crate::objects::{Algorithm, Generator, Work};
use crate::order::Handle;
use crate::rows::{Rows, Side};
use crate::status::{Result, Status, require, unknown};

/// The members of `curandRngType` that are quasirandom, and those of `curandOrdering` that are for the others.
const QUASIRANDOM: RangeInclusive<u32> = 200..=204;
const ORDERINGS: RangeInclusive<u32> = 100..=104;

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
            && generator.algorithm != Algorithm::Philox
        {
            return Err(Status::InvalidConfiguration
                .because("normal values come in pairs, so their count must be even"));
        }
        let Generator { stream, seed, offset, is_on_host, .. } = *generator;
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
                if QUASIRANDOM.contains(&(b as u32)) {
                    return Err(self.lacking("quasirandom generators"));
                }
                let algorithm = Algorithm::from_repr(b as u32).ok_or_else(|| {
                    Status::NotSupported.because("there is no such type of generator")
                })?;
                let handle = self.new_handle();
                self.generators.insert(
                    handle,
                    Generator {
                        algorithm,
                        is_on_host: name.ends_with("Host"),
                        ..Generator::default()
                    },
                );
                self.program.put(a, handle.0)
            }
            "curandDestroyGenerator" => {
                self.generator(a).map(drop).map(|()| _ = self.generators.remove(&Handle(a)))
            }
            "curandSetStream" => self.generator(a).map(|it| it.stream = b),
            "curandSetPseudoRandomGeneratorSeed" => self.generator(a).map(|it| it.seed = b),
            "curandSetGeneratorOffset" => match self.generator(a)? {
                Generator { algorithm: Algorithm::Mtgp32 | Algorithm::Mt19937, .. } => {
                    Err(Status::NotSupported.because("a Mersenne twister takes no offset"))
                }
                generator => {
                    generator.offset = b;
                    Ok(())
                }
            },
            "curandSetGeneratorOrdering" => self
                .generator(a)
                .and(require(ORDERINGS.contains(&(b as u32)), "there is no such ordering")),
            "curandGenerateSeeds" => self.generator(a).map(drop),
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
