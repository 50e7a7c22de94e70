//! The user's workspace, and the Cargo command that builds it with the stand-ins.
//!
//! Nothing here writes outside `ruda-test` in the target directory. Cargo is pointed at copies of the
//! lockfile there: a plain one, which shows what CubeCL the workspace asks for, and a patched one.

use std::ffi::OsString;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::semver::Version;
use cargo_metadata::{Metadata, MetadataCommand};
use toml::{Table, toml};

use crate::arguments::{Arguments, Mode};
use crate::crates::{self, HOT, RUNTIMES};
use crate::lockfile::Lockfile;
use crate::{Trouble, runner};

/// An earlier Cargo would pass over `resolver.lockfile-path`, and patch the user's own lockfile.
const LEAST_CARGO: Version = Version::new(1, 95, 0);
/// From this Cargo on, `resolver.lockfile-path` needs no unstable feature.
const STABLE_LOCKFILE_PATH: Version = Version::new(1, 97, 0);
/// The version of a stand-in whose real crate is not in the lockfile.
const ANY_VERSION: &str = "0.11.99";
/// What the README optimises for tests that use `ruda-test` itself.
const OWN_HOT: [&str; 2] = ["ruda-test-sim", "ruda-test-tensor"];
const AUTOTUNE_LEVEL: &str = "CUBECL_AUTOTUNE_LEVEL";

pub struct Project {
    /// Our own target directory, inside the user's.
    pub target: PathBuf,
    metadata: Metadata,
    cargo_version: Version,
    host: String,
}

fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// What a command prints, or else what it says on stderr.
fn output(command: &mut Command) -> Result<String, Trouble> {
    let output = command.output().map_err(|error| format!("cannot run cargo: {error}"))?;
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout)?),
        false => Err(String::from_utf8_lossy(&output.stderr).trim().into()),
    }
}

fn text(path: &Path) -> Result<&str, String> {
    path.to_str().ok_or_else(|| {
        format!("Cargo cannot be configured with {}, which is not UTF-8", path.display())
    })
}

/// Makes `copy` a copy of `original` again, if that has changed since last time. Cargo changes the copy.
fn follow(original: &Path, copy: &Path) -> Result<(), Trouble> {
    let contents = if original.exists() { std::fs::read(original)? } else { Vec::new() };
    let seen = copy.with_extension("seen");
    if !copy.exists() || !std::fs::read(&seen).is_ok_and(|seen| seen == contents) {
        crates::write(copy, &contents)?;
        crates::write(&seen, &contents)?;
    }
    Ok(())
}

impl Project {
    pub fn find(arguments: &Arguments) -> Result<Self, Trouble> {
        let metadata = output(
            cargo()
                .args(["metadata", "--no-deps", "--format-version=1"])
                .args(arguments.of_resolving()),
        )?;
        let (metadata, about) = (MetadataCommand::parse(metadata)?, output(cargo().arg("-vV"))?);
        let field = |name| {
            about
                .lines()
                .find_map(|line| line.strip_prefix(name))
                .ok_or("`cargo -vV` is not as expected")
        };
        let cargo_version = Version { pre: Default::default(), ..field("release: ")?.parse()? };
        if cargo_version < LEAST_CARGO {
            return Err(format!(
                "this is Cargo {cargo_version}, and `cargo ruda-test` needs {LEAST_CARGO} or later"
            )
            .into());
        }
        let usual = arguments
            .target_directory
            .clone()
            .map_or(metadata.target_directory.clone().into(), PathBuf::from);
        Ok(Self {
            target: std::path::absolute(usual)?.join("ruda-test"),
            metadata,
            cargo_version,
            host: field("host: ")?.into(),
        })
    }

    /// Cargo's `subcommand`, with this configuration and the lockfile in `directory`.
    fn cargo(
        &self,
        subcommand: &[OsString],
        directory: &Path,
        mut config: Table,
    ) -> Result<Command, Trouble> {
        let (mut cargo, lockfile, file) =
            (cargo(), directory.join("Cargo.lock"), directory.join("config.toml"));
        let (lockfile, target) = (text(&lockfile)?, text(&self.target)?);
        config.extend(toml! {
            resolver.lockfile-path = lockfile
            build.build-dir = target
        });
        if self.cargo_version < STABLE_LOCKFILE_PATH {
            // Only Cargo takes itself for nightly. What it starts sees the variable as it was.
            let before = std::env::var("RUSTC_BOOTSTRAP").unwrap_or_default();
            config.extend(toml! {
                unstable.lockfile-path = true
                env.RUSTC_BOOTSTRAP = { value = before, force = true }
            });
            cargo.env("RUSTC_BOOTSTRAP", "1");
        }
        crates::write(&file, toml::to_string(&config)?.as_bytes())?;
        cargo.args(subcommand).arg("--config").arg(file).env("CARGO_TARGET_DIR", &self.target);
        Ok(cargo)
    }

    /// Runs `cargo update` with these words, on the lockfile in `directory`.
    fn resolve(
        &self,
        arguments: &Arguments,
        (directory, config): (&Path, &Table),
        words: &[String],
    ) -> Result<Lockfile, Trouble> {
        let mut cargo = self.cargo(&["update".into()], directory, config.clone())?;
        output(cargo.args(arguments.of_resolving()).args(words))?;
        Lockfile::read(&directory.join("Cargo.lock"))
    }

    /// Writes all that the build needs, and gives the command that builds and runs.
    pub fn prepare(&self, arguments: &Arguments, validates_wgsl: bool) -> Result<Command, Trouble> {
        let mut hasher = DefaultHasher::new();
        (&self.metadata.workspace_root, validates_wgsl).hash(&mut hasher);
        let own = self.target.join(format!("workspaces/{:016x}", hasher.finish()));
        let (plain, patched, sources) =
            (own.join("plain"), own.join("patched"), self.target.join("crates"));
        std::fs::create_dir_all(&own)
            .map_err(|error| format!("{}: {error}", self.target.display()))?;
        let turn = File::create(self.target.join("preparing.lock"))?;
        turn.lock()?;

        if arguments.is_locked() && plain.exists() {
            std::fs::remove_dir_all(&plain)?;
        }
        follow(
            self.metadata.workspace_root.join("Cargo.lock").as_std_path(),
            &plain.join("Cargo.lock"),
        )?;
        let workspace = ["--workspace", "--locked"].map(String::from);
        let mut lockfile = self.resolve(
            arguments,
            (&plain, &Table::new()),
            &workspace[..1 + usize::from(arguments.is_locked())],
        )?;
        if let outdated @ [_, ..] = &lockfile.outdated()[..] {
            lockfile = self.resolve(arguments, (&plain, &Table::new()), outdated)?;
            lockfile.check()?;
            eprintln!(
                "ruda-test: the lockfile's CubeCL is older than the simulator needs, so a copy of it is updated"
            );
        }
        lockfile.check()?;

        crates::write_simulator(&sources)?;
        let mut patches = Table::new();
        for runtime in RUNTIMES {
            let name = format!("cubecl-{runtime}");
            let version = lockfile.version(&name).unwrap_or(ANY_VERSION.into());
            let directory = crates::write_runtime(&sources, runtime, &version, validates_wgsl)?;
            let path = text(&directory)?;
            patches.insert(name, toml!(path = path).into());
        }
        let mut config = toml!(patch.crates - io = patches);
        follow(&plain.join("Cargo.lock"), &patched.join("Cargo.lock"))?;
        let lockfile = self.resolve(arguments, (&patched, &config), &workspace[..1])?;
        if let Some(runtime) =
            RUNTIMES.iter().find(|runtime| lockfile.has_published(&format!("cubecl-{runtime}")))
        {
            return Err(format!("Cargo would not take the simulator for cubecl-{runtime}; is that crate patched already?").into());
        }

        let fast = || {
            toml! {
                opt-level = 3
                debug = false
                debug-assertions = false
                overflow-checks = false
                incremental = false
            }
        };
        let hot = HOT.iter().chain(&OWN_HOT).filter(|name| lockfile.has(name));
        let packages = Table::from_iter(hot.map(|name| (name.to_string(), fast().into())));
        let runner = vec![text(&std::env::current_exe()?)?.to_owned(), runner::FLAG.into()];
        let target = arguments
            .values("--target")
            .pop()
            .map_or(self.host.clone(), |name| name.to_string_lossy().into());
        // The variable replaces a runner of the user's, but Cargo splits it at spaces. The table serves any target.
        let variable = (!runner[0].contains(char::is_whitespace)).then(|| runner.join(" "));
        let runners = Table::from_iter([("cfg(all())".into(), toml!(runner = runner).into())]);
        config.extend(toml! {
            profile.dev.package = packages
            target = runners
        });
        let mut cargo = self.cargo(&arguments.command, &patched, config)?;
        cargo.envs(variable.map(|runner| {
            (
                format!("CARGO_TARGET_{}_RUNNER", target.to_uppercase().replace(['-', '.'], "_")),
                runner,
            )
        }));
        if arguments.mode == Mode::Nextest {
            // It starts Cargo several times, and may not give each our configuration.
            cargo.env("CARGO_RESOLVER_LOCKFILE_PATH", patched.join("Cargo.lock"));
            cargo.envs(
                (self.cargo_version < STABLE_LOCKFILE_PATH)
                    .then_some(("CARGO_UNSTABLE_LOCKFILE_PATH", "true")),
            );
        }
        // At any other level Burn measures the device's peak speed, which takes a simulator far too long. The level also
        // changes an autotuner's keys, which others' tests may rely on.
        if lockfile.has("burn-cubecl") && std::env::var_os(AUTOTUNE_LEVEL).is_none() {
            cargo.env(AUTOTUNE_LEVEL, "full");
        }
        cargo.args(&arguments.options).args(&arguments.trailing);
        Ok(cargo)
    }

    /// The features that would turn a runtime on, as `--features` takes them.
    pub fn hint(&self, arguments: &Arguments) -> String {
        let names_a_runtime = |feature: &str| {
            feature
                .rsplit('/')
                .next()
                .is_some_and(|last| RUNTIMES.contains(&last) || last == "rocm")
        };
        let chosen = [arguments.values("-p"), arguments.values("--package")].concat();
        let mut members = self.metadata.workspace_packages();
        members.sort_by_key(|member| !chosen.iter().any(|name| name == member.name.as_str()));
        let features = members.iter().flat_map(|member| &member.features);
        let mut own = Vec::from_iter(
            features.filter(|(_, enables)| enables.iter().any(|each| names_a_runtime(each))),
        );
        own.sort_by_key(|(_, enables)| {
            (!enables.iter().any(|each| each.ends_with("cuda")), enables.len())
        });
        let depends_on = |name: &&str| {
            members.iter().flat_map(|member| &member.dependencies).any(|each| each.name == **name)
        };
        let theirs = ["burn", "cubecl"].into_iter().find(depends_on).unwrap_or("cubecl");
        own.first().map_or(format!("{theirs}/cuda"), |(name, _)| name.to_string())
    }
}
