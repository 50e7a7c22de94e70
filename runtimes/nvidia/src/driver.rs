//! NVIDIA's driver, and the calls that describe its cards.

use std::ffi::{CStr, c_char, c_int, c_uint};

use libloading::Library;

/// The driver's file on Linux, as a toolkit's link and as the driver installs it, and on Windows.
const FILES: [&str; 3] = ["libcuda.so", "libcuda.so.1", "nvcuda.dll"];
/// The bytes of a card's name, as in CUDA's own `cudaDeviceProp`.
const NAME_BYTES: usize = 256;

/// What can be asked of a card, by its number in `cuda.h`.
#[derive(Clone, Copy)]
pub enum Attribute {
    MaxThreadsPerBlock = 1,
    MaxGridX = 5,
    MaxGridY = 6,
    MaxGridZ = 7,
    WarpSize = 10,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
    MaxSharedBytesOptIn = 97,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum DriverError {
    #[error("no driver: install NVIDIA's (libcuda)")]
    Absent,
    #[error("the driver has no `{0}`: install NVIDIA's (libcuda) again")]
    Lacks(&'static str),
    #[error("the driver's `{call}` gives error {status}: check the card with `nvidia-smi`")]
    Failed { call: &'static str, status: c_int },
}

/// A card, as the driver numbers it.
#[derive(Clone, Copy)]
pub struct Card(pub(crate) c_int);

/// The driver stays loaded for good, since it starts threads of its own.
#[derive(Clone, Copy)]
pub struct Driver(&'static Library);

impl Driver {
    pub fn open() -> Result<Self, DriverError> {
        static OPENED: std::sync::OnceLock<Result<Driver, DriverError>> =
            std::sync::OnceLock::new();
        OPENED.get_or_init(Self::load).clone()
    }

    fn load() -> Result<Self, DriverError> {
        // SAFETY: it only loads NVIDIA's driver library, whose initialisers any CUDA program runs.
        let library = FILES.into_iter().find_map(|file| unsafe { Library::new(file) }.ok());
        let driver = Self(Box::leak(Box::new(library.ok_or(DriverError::Absent)?)));
        type Init = unsafe extern "system" fn(c_uint) -> c_int;
        // SAFETY: `Init` is the signature in `cuda.h`, and 0 is the only flag that it takes.
        unsafe { driver.call("cuInit", |init: Init| init(0)) }?;
        Ok(driver)
    }

    /// Gives the function of this name to `call`, which returns its status.
    ///
    /// # Safety
    /// `F` must be the type of that function.
    pub(crate) unsafe fn call<F: Copy>(
        &self,
        name: &'static str,
        call: impl FnOnce(F) -> c_int,
    ) -> Result<(), DriverError> {
        // SAFETY: the caller vouches for `F`, and the library is never unloaded.
        let function = unsafe { self.0.get::<F>(name.as_bytes()) };
        match call(*function.map_err(|_| DriverError::Lacks(name))?) {
            0 => Ok(()),
            status => Err(DriverError::Failed { call: name, status }),
        }
    }

    pub fn cards(&self) -> Result<Vec<Card>, DriverError> {
        type Count = unsafe extern "system" fn(*mut c_int) -> c_int;
        type Get = unsafe extern "system" fn(*mut c_int, c_int) -> c_int;
        let mut count = 0;
        // SAFETY: `Count` is the signature in `cuda.h`, and it writes one int.
        unsafe { self.call("cuDeviceGetCount", |get: Count| get(&mut count)) }?;
        let card = |index| {
            let mut card = 0;
            // SAFETY: `Get` is the signature in `cuda.h`, and it writes one int.
            unsafe { self.call("cuDeviceGet", |get: Get| get(&mut card, index)) }?;
            Ok(Card(card))
        };
        (0..count).map(card).collect()
    }

    pub fn name(&self, card: Card) -> Result<String, DriverError> {
        type Get = unsafe extern "system" fn(*mut c_char, c_int, c_int) -> c_int;
        let mut name = [0u8; NAME_BYTES];
        let (start, len) = (name.as_mut_ptr().cast(), NAME_BYTES as c_int);
        // SAFETY: `Get` is the signature in `cuda.h`, and it writes at most `len` bytes.
        unsafe { self.call("cuDeviceGetName", |get: Get| get(start, len, card.0)) }?;
        let name = CStr::from_bytes_until_nul(&name).map_or(&name[..], CStr::to_bytes);
        Ok(String::from_utf8_lossy(name).into())
    }

    pub fn attribute(&self, card: Card, attribute: Attribute) -> Result<u32, DriverError> {
        type Get = unsafe extern "system" fn(*mut c_int, c_int, c_int) -> c_int;
        let (mut value, number) = (0, attribute as c_int);
        // SAFETY: `Get` is the signature in `cuda.h`, and it writes one int.
        unsafe { self.call("cuDeviceGetAttribute", |get: Get| get(&mut value, number, card.0)) }?;
        Ok(value as u32)
    }
}
