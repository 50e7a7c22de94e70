//! Loads a module on a card, and launches one of its kernels.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use crate::driver::{Card, Driver, DriverError};

type Handle = *mut c_void;

/// `CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES`.
const MAX_DYNAMIC_SHARED: c_int = 8;
/// `CU_LAUNCH_PARAM_BUFFER_POINTER`, `CU_LAUNCH_PARAM_BUFFER_SIZE` and `CU_LAUNCH_PARAM_END`.
const EXTRA: [usize; 3] = [1, 2, 0];

/// One kernel of a module, which stays loaded for as long as this lives.
pub struct Function {
    driver: Driver,
    context: Handle,
    module: Handle,
    function: Handle,
}

// SAFETY: the driver's handles belong to a context, which each call makes current on its own thread.
unsafe impl Send for Function {}

/// The sizes of a launch.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
}

impl Function {
    /// Loads an `image`, which is PTX or a cubin, into the card's primary context. CubeCL's memory lies there.
    pub fn load(driver: Driver, card: Card, image: &[u8], name: &str) -> Result<Self, DriverError> {
        type Retain = unsafe extern "system" fn(*mut Handle, c_int) -> c_int;
        type Load = unsafe extern "system" fn(*mut Handle, *const c_void) -> c_int;
        type Get = unsafe extern "system" fn(*mut Handle, Handle, *const c_char) -> c_int;
        let mut loaded =
            Self { driver, context: null_mut(), module: null_mut(), function: null_mut() };
        // SAFETY: `Retain` is the signature in `cuda.h`, and it writes one handle.
        unsafe {
            driver.call("cuDevicePrimaryCtxRetain", |retain: Retain| {
                retain(&mut loaded.context, card.0)
            })
        }?;
        let (image, name) = ([image, &[0]].concat(), CString::new(name).unwrap_or_default());
        let _current = enter(driver, loaded.context)?;
        // SAFETY: `Load` is the signature in `cuda.h`. The image ends in a zero, as PTX must.
        unsafe {
            driver.call("cuModuleLoadData", |load: Load| {
                load(&mut loaded.module, image.as_ptr().cast())
            })
        }?;
        // SAFETY: `Get` is the signature in `cuda.h`, and the module has just been loaded.
        unsafe {
            driver.call("cuModuleGetFunction", |get: Get| {
                get(&mut loaded.function, loaded.module, name.as_ptr())
            })
        }?;
        Ok(loaded)
    }

    /// Runs the kernel to its end. Its `parameters` are one block, each at its own alignment.
    ///
    /// Like any launch on a card, it trusts the kernel with the card's memory. The host's is out of that kernel's reach.
    pub fn run(&self, shape: Shape, parameters: &[u8]) -> Result<(), DriverError> {
        type Set = unsafe extern "system" fn(Handle, c_int, c_int) -> c_int;
        type Launch = unsafe extern "system" fn(
            Handle,
            c_uint,
            c_uint,
            c_uint,
            c_uint,
            c_uint,
            c_uint,
            c_uint,
            Handle,
            *mut Handle,
            *mut *const c_void,
        ) -> c_int;
        type Wait = unsafe extern "system" fn() -> c_int;
        let (
            Self { driver, function, .. },
            Shape { grid: [x, y, z], block: [width, height, depth], dynamic_shared_bytes: shared },
        ) = (self, shape);
        let _current = enter(*driver, self.context)?;
        // SAFETY: `Set` is the signature in `cuda.h`.
        unsafe {
            driver.call("cuFuncSetAttribute", |set: Set| {
                set(*function, MAX_DYNAMIC_SHARED, shared as c_int)
            })
        }?;
        let ([pointer, size, end], len) =
            (EXTRA.map(std::ptr::without_provenance), parameters.len());
        let mut extra = [pointer, parameters.as_ptr().cast(), size, (&raw const len).cast(), end];
        let extra = if len == 0 { null_mut() } else { extra.as_mut_ptr() };
        // SAFETY: `Launch` is the signature in `cuda.h`. The driver is told the block's length, and copies it before it returns.
        unsafe {
            driver.call("cuLaunchKernel", |launch: Launch| {
                launch(
                    *function,
                    x,
                    y,
                    z,
                    width,
                    height,
                    depth,
                    shared,
                    null_mut(),
                    null_mut(),
                    extra,
                )
            })
        }?;
        // SAFETY: `Wait` is the signature in `cuda.h`.
        unsafe { driver.call("cuCtxSynchronize", |wait: Wait| wait()) }
    }
}

/// Makes a context current, until the result is dropped.
fn enter(driver: Driver, context: Handle) -> Result<impl Drop, DriverError> {
    type Push = unsafe extern "system" fn(Handle) -> c_int;
    type Pop = unsafe extern "system" fn(*mut Handle) -> c_int;
    // SAFETY: `Push` is the signature in `cuda.h`, and a primary context that has been retained is never released.
    unsafe { driver.call("cuCtxPushCurrent_v2", |push: Push| push(context)) }?;
    Ok(scopeguard::guard((), move |()| {
        // SAFETY: `Pop` is the signature in `cuda.h`, and it writes one handle.
        drop(unsafe { driver.call("cuCtxPopCurrent_v2", |pop: Pop| pop(&mut null_mut())) })
    }))
}

impl Drop for Function {
    fn drop(&mut self) {
        type Unload = unsafe extern "system" fn(Handle) -> c_int;
        if let (false, Ok(_current)) = (self.module.is_null(), enter(self.driver, self.context)) {
            // SAFETY: `Unload` is the signature in `cuda.h`, and every launch of the module has ended.
            drop(unsafe {
                self.driver.call("cuModuleUnload", |unload: Unload| unload(self.module))
            });
        }
    }
}
