//! The few words that are changed in copies of published crates, so that wgpu takes our backend.

/// One change to a file of a crate: the first `old` becomes `new`.
#[derive(Debug, Hash)]
pub struct Edit {
    pub file: &'static str,
    pub old: &'static str,
    pub new: &'static str,
}

/// A published crate that is patched with a changed copy.
#[derive(Debug, Hash)]
pub struct Changed {
    pub name: &'static str,
    pub needs: Option<Ours>,
    pub edits: &'static [Edit],
}

/// A crate of ours that a copy calls.
#[derive(Debug, Clone, Copy, Hash)]
pub enum Ours {
    /// The backend for the copy's series, as `ruda_test_backend`.
    Backend,
    Process,
}

const fn edit(file: &'static str, old: &'static str, new: &'static str) -> Edit {
    Edit { file, old, new }
}

const INSTANCE: &str = "src/instance.rs";

/// The crates of one series of wgpu, which all have its number.
pub const WGPU: [Changed; 4] = [
    Changed {
        name: "wgpu",
        needs: None,
        // wgpu never maps a buffer again once that has failed. A pool would then pass one test's finding on to others.
        edits: &[edit(
            "src/api/buffer.rs",
            "self.offset..end, Box::new(callback))",
            "self.offset..end, { let context = self.buffer.map_context.clone(); \
             Box::new(move |result| { if result.is_err() { context.lock().reset(); } callback(result) }) })",
        )],
    },
    Changed {
        name: "wgpu-hal",
        needs: None,
        // A backend in another crate could not see which buffer is bound.
        edits: &[edit("src/lib.rs", "pub(crate) buffer:", "pub buffer:")],
    },
    Changed {
        name: "wgpu-core",
        needs: Some(Ours::Backend),
        edits: &[
            edit(
                INSTANCE,
                "let mut this =",
                "let mut instance_desc = ruda_test_backend::adjusted(instance_desc); let mut this =",
            ),
            // Ours takes Metal's line on every system, and no other real backend starts.
            edit(
                INSTANCE,
                "#[cfg(metal)]\n        this.try_add_hal(hal::api::Metal",
                "\n        this.try_add_hal(ruda_test_backend::Api",
            ),
            edit(
                INSTANCE,
                "this.try_add_hal(hal::api::Vulkan",
                "#[cfg(false)] this.try_add_hal(hal::api::Vulkan",
            ),
            edit(
                INSTANCE,
                "this.try_add_hal(hal::api::Dx12",
                "#[cfg(false)] this.try_add_hal(hal::api::Dx12",
            ),
            edit(
                INSTANCE,
                "this.try_add_hal(hal::api::Gles",
                "#[cfg(false)] this.try_add_hal(hal::api::Gles",
            ),
            // Tests ask for a software adapter so as to run in CI, and ours is one.
            edit(INSTANCE, "if desc.force_fallback_adapter {", "if false {"),
            // A program that asks for the real backend's own instance is told that there is none, and not stopped by a panic.
            edit(
                INSTANCE,
                "self.raw(A::VARIANT).map(",
                "self.raw(A::VARIANT).filter(|raw| raw.as_any().is::<A::Instance>()).map(",
            ),
            // A finding fails one mapping. It must not lose the device, which other tests may share.
            edit(
                "src/device/mod.rs",
                "|e| buffer.device.handle_hal_error(e)",
                "|_| BufferAccessError::Failed",
            ),
        ],
    },
    Changed {
        name: "naga",
        needs: Some(Ours::Process),
        edits: &[
            edit(
                "src/front/wgsl/mod.rs",
                "self.inner(source)",
                "ruda_test_process::note_parsed(source); self.inner(source)",
            ),
            edit(
                "src/front/wgsl/parse/mod.rs",
                "let kind = EnableExtension::",
                "if ident == \"subgroups\" { return Ok(()); } let kind = EnableExtension::",
            ),
        ],
    },
];

const HANDLE: &str = "src/device/handle/mod.rs";

/// CubeCL queues its work for a thread of its own. On wgpu each task must name its test, and must run before its call returns.
pub const CUBECL: Changed = Changed {
    name: "cubecl-common",
    needs: Some(Ours::Process),
    edits: &[
        edit(
            HANDLE,
            "self.handle.submit_blocking(",
            "let task = ruda_test_process::for_caller(task); self.handle.submit_blocking(",
        ),
        edit(
            HANDLE,
            "self.handle.submit(",
            "let task = ruda_test_process::for_caller(task); _ = self.handle.submit_blocking(",
        ),
        edit(
            HANDLE,
            "self.handle.exclusive(task)",
            "let task = ruda_test_process::for_caller(|(): &mut ()| task()); self.handle.exclusive(|| task(&mut ()))",
        ),
    ],
};
