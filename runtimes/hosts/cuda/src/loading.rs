//! Loads device code, and finds its kernels and variables.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;
use std::sync::Arc;

use ruda_test_ptx::{self as ptx, Files, Global};

use crate::host::Host;
use crate::images;
use crate::memory::Kind;
use crate::modules::{Code, Function, Module};
use crate::order::Handle;
use crate::rows::{Rows, Side};
use crate::status::{Error, Reason, Result, Status};

/// What messages call PTX that has no file.
const UNNAMED: &str = "ptx";

/// What NVRTC's output is known by. The zeros at its end may or may not reach the driver.
fn fingerprint(image: &[u8]) -> u64 {
    let len = image.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    BuildHasherDefault::<DefaultHasher>::new().hash_one(&image[..len])
}

fn unreadable(error: ptx::Error) -> Error {
    Error {
        status: Status::InvalidPtx,
        reason: Reason::Unchecked(format!("its PTX cannot be read: {error}")),
    }
}

impl Host {
    pub(crate) fn note_compiled(&mut self, name: &str, source: &[u8], outputs: [&[u8]; 2]) {
        let (text, files) = (
            Arc::<str>::from(images::text(outputs[0])),
            Files { name: name.into(), source: Some(images::text(source).into()) },
        );
        for output in outputs.into_iter().filter(|_| !text.is_empty()) {
            self.compiled.insert(fingerprint(output), (text.clone(), files.clone()));
        }
    }

    fn read_module(&self, images: &[Vec<u8>], name: Option<&str>) -> Result<(ptx::Module, Files)> {
        let files = Files { name: name.unwrap_or(UNNAMED).into(), source: None };
        let (text, files) = match images {
            [image] if let Some(known) = self.compiled.get(&fingerprint(image)) => known.clone(),
            [image] => (images::ptx(image)?.into(), files),
            _ => {
                // A part may be one of NVIDIA's libraries, with no PTX. Only a kernel that calls into that cannot run.
                let (texts, errors): (Vec<_>, Vec<_>) =
                    images.iter().map(|image| images::ptx(image)).partition(Result::is_ok);
                let texts = if texts.is_empty() { errors } else { texts }
                    .into_iter()
                    .collect::<Result<Vec<_>>>()?;
                (ptx::link(&texts).map_err(unreadable)?.into(), files)
            }
        };
        Ok((ptx::Module::new(text).map_err(unreadable)?, files))
    }

    /// Gives a variable its memory, and says whether that is new. A `__managed__` one that a program has registered outlives its
    /// context, since the program has its address.
    fn place(
        &mut self,
        global: Global,
        (context, binary): (Option<Handle>, Option<u64>),
    ) -> Result<(u64, bool)> {
        let key = binary
            .map(|binary| (binary, global.name.to_owned()))
            .filter(|key| self.registry.managed.contains_key(key));
        if let Some(&(_, Some(address))) =
            key.as_ref().and_then(|key| self.registry.managed.get(key))
        {
            return Ok((address, false));
        }
        let kind = if global.is_managed { Kind::Managed } else { Kind::Device };
        let allocation =
            self.allocate(global.bytes as u64, kind, context.filter(|_| key.is_none()))?;
        allocation.variable = Some(global.title());
        allocation.whole().overwrite(|_| ());
        let start = allocation.start;
        if global.is_managed {
            self.repeat(None, Rows::at(start, Side::Host), [global.bytes as u64, 1, 1], &[0])?;
        }
        if let Some((pointer, address)) = key.and_then(|key| self.registry.managed.get_mut(&key)) {
            *address = Some(start);
            self.program.put(*pointer, start)?;
        }
        Ok((start, true))
    }

    /// `binary` is the address of code that is registered with the runtime, and `name` that of a file.
    pub(crate) fn load(
        &mut self,
        images: &[Vec<u8>],
        context: Option<Handle>,
        (binary, name): (Option<u64>, Option<&str>),
    ) -> Result<Handle> {
        let (ptx, files) = self.read_module(images, name)?;
        let (mut variables, mut new) = (BTreeMap::new(), Vec::new());
        for global in ptx.globals() {
            let (start, is_new) = self.place(global, (context, binary))?;
            variables.insert(global.number, start);
            new.extend(is_new.then_some((global.number, start)));
        }
        for (number, start) in new {
            let bytes = ptx
                .first_bytes(number, |other| variables.get(&other).copied().unwrap_or(0))
                .map_err(unreadable)?;
            self.store(Some(start), start, &bytes)?;
        }
        let (handle, code) =
            (self.new_handle(), Rc::new(Code { ptx, files, variables: Arc::new(variables) }));
        self.modules.insert(handle, Module { context, code, functions: HashMap::new() });
        Ok(handle)
    }

    pub(crate) fn unload(&mut self, handle: Handle) {
        let Some(Module { code, functions, .. }) = self.modules.remove(&handle) else { return };
        functions.values().for_each(|function| drop(self.functions.remove(function)));
        for &start in code.variables.values() {
            if !self.registry.managed.values().any(|&(_, kept)| kept == Some(start)) {
                self.release(start);
            }
        }
    }

    pub(crate) fn module(&self, handle: u64) -> Result<Handle> {
        let is_known = self.modules.contains_key(&Handle(handle));
        is_known.then_some(Handle(handle)).ok_or_else(|| {
            Status::InvalidResourceHandle.because("that module has been unloaded, or is none")
        })
    }

    /// The kernel of this name in the PTX.
    pub(crate) fn function_in(&mut self, module: Handle, name: &str) -> Result<Handle> {
        let Module { code, functions, .. } = &self.modules[&module];
        if let Some(&known) = functions.get(name) {
            return Ok(known);
        }
        let function = match code.ptx.entry(name) {
            Ok(entry) if entry.name() == name => Function::new(code, entry),
            Ok(entry) => {
                return Err(Status::SymbolNotFound.because(format!(
                    "`{name}` is called `{}` in the module; declare it `extern \"C\"`",
                    entry.name()
                )));
            }
            Err(error) => return Err(Status::SymbolNotFound.because(error.to_string())),
        };
        let handle = self.new_handle();
        self.functions.insert(handle, function);
        self.modules
            .entry(module)
            .and_modify(|module| _ = module.functions.insert(name.into(), handle));
        Ok(handle)
    }

    /// The address and the bytes of the variable of this name in the PTX.
    pub(crate) fn variable_in(&self, module: Handle, name: &str) -> Option<[u64; 2]> {
        let code = &self.modules[&module].code;
        code.ptx
            .globals()
            .find(|it| it.name == name)
            .map(|it| [code.variables[&it.number], it.bytes as u64])
    }

    /// The module of registered code in the current context. The runtime loads it at its first use.
    pub(crate) fn binary(&mut self, address: u64) -> Result<Handle> {
        let context = self.context()?;
        if let Some(&module) = self.contexts[&context].binaries.get(&address) {
            return Ok(module);
        }
        let module = self.load(
            &images::read(&self.program, address)?,
            Some(context),
            (Some(address), None),
        )?;
        self.state_of(context).binaries.insert(address, module);
        Ok(module)
    }

    /// The kernel that a call names: by a handle, or in the runtime by its function on the host.
    pub(crate) fn function(&mut self, handle: u64) -> Result<Handle> {
        match self.registry.functions.get(&handle).cloned() {
            Some((binary, name)) => {
                self.binary(binary).and_then(|module| self.function_in(module, &name))
            }
            None if self.functions.contains_key(&Handle(handle)) => Ok(Handle(handle)),
            None if self.is_runtime() => {
                Err(Status::InvalidDeviceFunction.because("that function is no kernel"))
            }
            None => Err(Status::InvalidResourceHandle
                .because("that function's module has been unloaded, or it is none")),
        }
    }

    /// The address and the bytes of the variable that this one of the host stands for.
    pub(crate) fn symbol(&mut self, address: u64) -> Result<[u64; 2]> {
        let variable = match self.registry.variables.get(&address).cloned() {
            Some((binary, name)) => {
                self.binary(binary).map(|module| self.variable_in(module, &name))?
            }
            None => self
                .memory
                .all
                .get(&address)
                .filter(|it| it.variable.is_some() && it.kind == Kind::Managed)
                .map(|it| [it.start, it.bytes as u64]),
        };
        variable.ok_or_else(|| Status::InvalidSymbol.because("its symbol is no `__device__` or `__constant__` variable; pass the variable itself, with no `&` and no quotes"))
    }
}
